//! What a group's history says of its VMs.

use std::collections::BTreeSet;

use serde_json::Value as Json;

/// What happened to a group's serving VMs after the first `skip` events.
#[derive(Debug, Default)]
pub struct Downtime {
    /// Those that served before, and were taken down.
    pub taken_down: BTreeSet<String>,
    /// How many fewer served at the worst moment.
    pub deepest_dip: usize,
}

impl Downtime {
    pub fn of(events: &[Json], skip: usize) -> Self {
        let (mut serving, mut before, mut downtime) = (BTreeSet::new(), BTreeSet::new(), Self::default());
        for (index, event) in events.iter().enumerate() {
            let name = event["instance"].as_str().unwrap().to_owned();
            if index == skip {
                before.clone_from(&serving);
            }
            if event["event"] == "available" {
                serving.insert(name);
            } else if serving.remove(&name) && before.contains(&name) {
                downtime.taken_down.insert(name);
            }
            downtime.deepest_dip = downtime.deepest_dip.max(before.len().saturating_sub(serving.len()));
        }
        downtime
    }
}
