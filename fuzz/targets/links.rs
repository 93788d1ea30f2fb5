//! A link that is accepted equals itself, and means the same as the spellings that are sent and stored for it.

#![no_main]

use mig::google::{Link, Location, Reach, Reference, SelfLink};
use mig::property::{Format, Place};

static TEMPLATE: Link = Link { collection: "instanceTemplates", reaches: &[Reach::Global, Reach::Regional] };
static ZONE: Location = Location::zone();
static REGION: Location = Location::region();

libfuzzer_sys::fuzz_target!(|text: &str| {
    let place = Place::anywhere();
    for format in [&TEMPLATE as &dyn Format, &ZONE, &REGION, &SelfLink, &Reference] {
        let stored = format.stored(text, &place);
        if let Some(sent) = format.canonical(text, &place) {
            assert!(!sent.contains(['?', '#', '%']) && !sent.contains("/../"), "{sent}");
            assert_eq!(format.canonical(&sent, &place).as_ref(), Some(&sent));
            assert!(format.same(text, &stored, Some(text), &place), "{stored}");
        }
    }
});
