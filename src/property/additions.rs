//! The entries that Google adds to a map or a set by itself.

use super::compare::alike;
use super::table::{Absence, Replacement};
use super::{Place, Property, Sides, Type};
use crate::value::Value;

/// What the program asks for together with what Google has added to it, if Google has. An entry that the program has
/// dropped was the program's, however much it looks like one of Google's.
pub(super) fn with_googles_entries(property: &Property, sides: Sides, place: &Place) -> Option<Value> {
    let is_added = property.added_by_google?;
    let wanted = sides.wanted;
    let applied = if property.always_added { &Value::Null } else { sides.applied };
    let is_cleared = wanted.is_null() && !sides.applied.is_null() && property.absence != Absence::KeepsLive;
    let completed = match (&property.kind, sides.seen) {
        _ if !wanted.is_set() && !is_cleared => return None,
        (Type::Map, Value::Object(entries)) => {
            let added = entries.iter().filter(|(key, _)| is_added(&key.as_str().into()) && applied.get(key).is_null());
            Value::object(added.chain(wanted.members()).map(|(key, value)| (key, value.clone())))
        }
        (Type::List(element, _), Value::List(items)) => {
            let is_own = |item| holds(element, wanted, item, place) || holds(element, applied, item, place);
            let added = items.iter().filter(|item| is_added(item) && !is_own(item));
            wanted.items().iter().chain(added).cloned().collect()
        }
        _ => return None,
    };
    Some(completed.unless_empty())
}

/// `value` without the entries that Google may have added, other than those that are `given`.
pub(super) fn without_googles_entries(property: &Property, value: &Value, given: &Value, place: &Place) -> Value {
    match (property.added_by_google, &property.kind, value) {
        (Some(is_added), Type::Map, Value::Object(entries)) => {
            let own = entries.iter().filter(|(key, _)| !is_added(&key.as_str().into()) || !given.get(key).is_null());
            Value::object(own.map(|(key, value)| (key, value.clone()))).unless_empty()
        }
        (Some(is_added), Type::List(element, _), Value::List(items)) => {
            let own = items.iter().filter(|item| !is_added(item) || holds(element, given, item, place));
            own.cloned().collect::<Value>().unless_empty()
        }
        _ => value.clone(),
    }
}

/// For inputs that may have been copied from the object: takes out Google's entries, where dropping one would replace it.
pub fn forget_googles_entries(table: &[Property], applied: &mut Value, place: &Place) {
    for row in table {
        match applied.get_mut(&row.name) {
            Some(value) if row.added_by_google.is_some() && row.replacement == Replacement::OnChange => {
                let own = without_googles_entries(row, value, &Value::Null, place);
                applied.set(&row.name, own);
            }
            Some(block) => forget_googles_entries(row.kind.members(), block, place),
            None => {}
        }
    }
}

fn holds(element: &Type, list: &Value, item: &Value, place: &Place) -> bool {
    list.items().iter().any(|own| alike(element, own, item, place))
}
