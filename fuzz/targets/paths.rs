//! Any text is a pattern or an error, and the path of any key reads back as a pattern that covers it.

#![no_main]

use mig::value::{Path, Pattern};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let path = Path::from("labels").key(text).index(0);
    if let Ok(pattern) = text.parse::<Pattern>() {
        pattern.covers(&path);
    }
    // Pulumi's notation has no way to write a key that ends in a backslash.
    if !text.ends_with('\\') {
        assert!(path.to_string().parse::<Pattern>().unwrap().covers(&path));
    }
});
