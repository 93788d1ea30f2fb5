//! Whatever is taken for an id names one object of the resource's own kind, and reads back as itself.

#![no_main]

use mig::google::is_safe_segment;
use mig::value::Value;

libfuzzer_sys::fuzz_target!(|id: &str| {
    let defaults = [("project", "shop"), ("region", "us-central1"), ("zone", "us-central1-a")];
    let defaults = Value::object(defaults.map(|(key, value)| (key, value.into())));
    for definition in mig::resources::resources().into_iter().map(|resource| resource.definition()) {
        if let Ok(address) = definition.parse_id(id, &defaults) {
            assert_eq!(address.collection, definition.collection);
            assert!(address.to_string().split('/').all(is_safe_segment));
            assert_eq!(definition.parse_id(&address.to_string(), &Value::Null).ok(), Some(address));
        }
    }
});
