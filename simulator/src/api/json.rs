//! Small operations on JSON documents.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::{ApiError, Result};

/// JSON merge patch (RFC 7386): objects merge, null removes, and anything else replaces.
pub fn merge_patch(target: &mut Value, patch: Value) {
    let Value::Object(changes) = patch else { return *target = patch };
    if !target.is_object() {
        *target = Value::Object(Map::new());
    }
    for (key, change) in changes {
        if change.is_null() {
            take(target, &key);
        } else {
            merge_patch(&mut target[key], change);
        }
    }
}

/// Adds what `target` lacks of `defaults`, at any depth.
pub fn fill(target: &mut Value, defaults: Value) {
    match (target, defaults) {
        (Value::Object(fields), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill(fields.entry(key).or_insert(Value::Null), default);
            }
        }
        (target @ Value::Null, default) => *target = default,
        _ => {}
    }
}

/// Removes a field. Null stands for one that was absent.
pub fn take(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.remove(key)).unwrap_or_default()
}

/// The place at a dotted path, with the objects on the way made if need be.
pub fn at_mut<'v>(document: &'v mut Value, path: &str) -> &'v mut Value {
    path.split('.').fold(document, |object, key| &mut object[key])
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The elements of the list, or the values of the map, at a JSON pointer.
pub fn children_mut<'v>(document: &'v mut Value, pointer: &str) -> Vec<&'v mut Value> {
    match document.pointer_mut(pointer) {
        Some(Value::Array(items)) => items.iter_mut().collect(),
        Some(Value::Object(entries)) => entries.values_mut().collect(),
        _ => Vec::new(),
    }
}

pub fn required_text<'v>(object: &'v Value, key: &str) -> Result<&'v str> {
    object[key].as_str().filter(|text| !text.is_empty()).ok_or_else(|| ApiError::required(&format!("resource.{key}")))
}

/// A typed view of a document that its shape has already accepted.
pub fn view<T: DeserializeOwned>(document: &Value) -> Result<T> {
    T::deserialize(document).map_err(|error| ApiError::new(400, "invalid", format!("Invalid resource: {error}.")))
}

pub fn digest(content: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}

pub fn fingerprint(content: impl Hash) -> String {
    URL_SAFE.encode(digest(content).to_be_bytes())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_merges_objects_replaces_lists_and_removes_nulls() {
        let mut document = json!({"map": {"a": 1, "b": 2}, "list": [1, 2], "kept": true});
        merge_patch(&mut document, json!({"map": {"b": null, "c": 3}, "list": [3], "new": {"gone": null}}));
        assert_eq!(document, json!({"map": {"a": 1, "c": 3}, "list": [3], "kept": true, "new": {}}));
    }

    #[test]
    fn defaults_never_overwrite_a_zero_or_false() {
        let mut document = json!({"policy": {"count": 0, "on": false}});
        fill(&mut document, json!({"policy": {"count": 5, "on": true, "mode": "A"}}));
        assert_eq!(document, json!({"policy": {"count": 0, "on": false, "mode": "A"}}));
    }
}
