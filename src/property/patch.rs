//! The JSON merge patch that takes an object from what it is to what it should be.

use serde_json::{Map as JsonMap, Value as Json};

use super::{ApiFormError, Form, Merged, Place, Property, Type, encode};
use crate::value::Value;

/// Holds only what differs, and only for the properties that changed. It is empty if `live` is as desired.
pub fn merge_patch(
    table: &[Property],
    live: &Value,
    merged: &Merged,
    place: &Place,
) -> Result<JsonMap<String, Json>, ApiFormError> {
    let mut desired = live.clone();
    for property in table.iter().filter(|row| merged.changes(&row.name)) {
        desired.set(&property.name, merged.desired.get(&property.name).clone());
    }
    blank_removed(table, live, &mut desired);
    let mut patch = difference(&encode(table, live, place)?, &encode(table, &desired, place)?);
    for property in table.iter().filter(|row| row.form == Form::InList) {
        if let Some(removed @ Json::Null) = property.root_field().and_then(|field| patch.get_mut(field)) {
            *removed = Json::Array(Vec::new());
        }
    }
    Ok(patch)
}

/// Objects merge, a null removes a member, and anything else takes the place of what was there.
pub fn apply_patch(target: &mut Json, patch: &Json) {
    let Json::Object(changes) = patch else { return target.clone_from(patch) };
    let mut members = if let Json::Object(members) = target.take() { members } else { JsonMap::new() };
    for (key, change) in changes {
        if change.is_null() {
            members.remove(key);
        } else {
            apply_patch(members.entry(key).or_insert(Json::Null), change);
        }
    }
    *target = members.into();
}

/// Google is known to clear text with `""`, a list with `[]` and a map key by key. All else is cleared with null.
fn blank_removed(table: &[Property], live: &Value, desired: &mut Value) {
    for property in table.iter().filter(|row| !live.get(&row.name).is_null()) {
        match (&property.kind, desired.get_mut(&property.name)) {
            (Type::Object(members), Some(block)) => blank_removed(members, live.get(&property.name), block),
            (Type::Text | Type::List(..) | Type::Map, None) => desired.set(&property.name, property.kind.zero()),
            _ => {}
        }
    }
}

fn difference(before: &Json, after: &Json) -> JsonMap<String, Json> {
    let keys = [before, after].into_iter().filter_map(Json::as_object).flat_map(JsonMap::keys);
    keys.filter(|key| before[key] != after[key])
        .map(|key| match (&before[key], &after[key]) {
            (before @ Json::Object(_), after @ Json::Object(_)) => (key.clone(), difference(before, after).into()),
            (_, after) => (key.clone(), after.clone()),
        })
        .collect()
}
