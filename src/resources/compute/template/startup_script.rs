//! `metadataStartupScript`, which is one entry of `metadata` under another name.

use crate::lifecycle::Views;
use crate::value::Value;

pub const ENTRY: &str = "startup-script";
const PROPERTY: &str = "metadataStartupScript";

pub fn move_into_metadata(template: &mut Value) {
    let mut metadata = template.get("metadata").clone();
    let script = template.get(PROPERTY).clone();
    if !script.is_null() {
        metadata.set(ENTRY, script);
        template.set("metadata", metadata);
        template.set(PROPERTY, Value::Null);
    }
}

pub fn move_out_of_metadata(template: &mut Value) {
    let mut metadata = template.get("metadata").clone();
    if metadata.get(ENTRY).is_set() {
        template.set(PROPERTY, metadata.get(ENTRY).clone());
        metadata.set(ENTRY, Value::Null);
        template.set("metadata", metadata.unless_empty());
    }
}

/// Puts the old script where the program now has its own.
pub fn align(views: &mut Views) {
    for old in [&mut views.applied, &mut views.seen] {
        if !views.wanted.get(PROPERTY).is_null() {
            move_out_of_metadata(old);
        } else if views.wanted.get("metadata").get(ENTRY).is_set() {
            move_into_metadata(old);
        }
    }
}
