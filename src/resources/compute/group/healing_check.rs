//! The link to the check by which a group heals its VMs, which may be of a legacy kind.

use crate::google::{Link, Reach};
use crate::property::{Format, Place};

/// A bare name is of the first kind.
static KINDS: [Link; 3] = [
    Link { collection: "healthChecks", reaches: &[Reach::Global, Reach::Regional] },
    Link { collection: "httpHealthChecks", reaches: &[Reach::Global] },
    Link { collection: "httpsHealthChecks", reaches: &[Reach::Global] },
];

pub struct HealingCheck;

fn kind_of(text: &str, place: &Place) -> &'static Link {
    KINDS.iter().find(|kind| kind.address(text, place).is_some()).unwrap_or(&KINDS[0])
}

impl Format for HealingCheck {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        kind_of(text, place).canonical(text, place)
    }

    fn expected(&self) -> String {
        KINDS[0].expected()
    }

    fn stored(&self, text: &str, place: &Place) -> String {
        kind_of(text, place).stored(text, place)
    }

    fn in_doubt(&self, applied: &str, place: &Place) -> String {
        kind_of(applied, place).in_doubt(applied, place)
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, place: &Place) -> bool {
        kind_of(wanted, place).same(wanted, seen, applied, place)
    }
}
