//! What the groups of a fleet tell the user goes through the fleet's row, once however many groups say it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::runtime::{Level, Reporter, lock};

const NAMES_SHOWN: usize = 10;

/// Such as `a, b and 12 more`.
pub fn names(labels: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = labels.iter().take(NAMES_SHOWN).map(AsRef::as_ref).collect();
    match labels.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[derive(Clone)]
pub struct Messages {
    fleet: Reporter,
    /// With the groups that have said each.
    said: Arc<Mutex<BTreeMap<String, Vec<String>>>>,
}

impl Messages {
    pub fn new(fleet: Reporter) -> Self {
        Self { fleet, said: Arc::default() }
    }

    pub fn reporter_for(&self, label: &str) -> Reporter {
        let (messages, label) = (self.clone(), label.to_owned());
        Reporter::new(move |level, text| match level {
            Level::Status => messages.fleet.status(&text),
            _ if messages.is_first_to_say(&label, &text) => messages.fleet.say(level, &format!("{label}: {text}")),
            _ => {}
        })
    }

    fn is_first_to_say(&self, label: &str, text: &str) -> bool {
        let mut said = lock(&self.said);
        let groups = said.entry(text.to_owned()).or_default();
        if groups.iter().all(|group| group != label) {
            groups.push(label.to_owned());
        }
        groups[0] == label
    }

    /// Names the groups whose message was left out.
    pub fn finish(&self) {
        for (text, groups) in std::mem::take(&mut *lock(&self.said)).iter().filter(|(_, groups)| groups.len() > 1) {
            self.fleet.warn(&format!("also {}: {text}", names(&groups[1..])));
        }
    }
}
