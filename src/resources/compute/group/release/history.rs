//! The output `rolloutHistory`: the latest releases, the newest first.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::properties_of;
use crate::lifecycle::Run;
use crate::release::{Cause, Journal, Phase};
use crate::value::Value;

const OUTPUT: &str = "rolloutHistory";
const LENGTH: usize = 10;
const LONGEST_REASON: usize = 300;

/// The one outcome that is no phase.
pub const SUPERSEDED: &str = "SUPERSEDED";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    pub template: String,
    pub changes: String,
    pub started_at: String,
    pub ended_at: String,
    pub outcome: String,
    pub reason: String,
    pub measurements: String,
}

#[derive(Debug, Default)]
pub struct History(Vec<Entry>);

/// To the second.
pub fn time(timestamp: Timestamp) -> String {
    format!("{timestamp:.0}")
}

impl Entry {
    pub fn is_open(&self) -> bool {
        ![&Phase::Complete.name(), &Phase::RolledBack.name(), SUPERSEDED].contains(&self.outcome.as_str())
    }

    /// An empty `reason` leaves the one that it has.
    fn end(&mut self, outcome: &str, reason: &str, now: Timestamp) {
        outcome.clone_into(&mut self.outcome);
        self.ended_at = time(now);
        if !reason.is_empty() {
            self.reason = reason.chars().take(LONGEST_REASON).collect();
        }
    }
}

impl History {
    /// One that someone has damaged starts anew, since nothing is decided by it.
    pub fn in_outputs(outputs: &Value) -> Self {
        Self(serde_json::from_value(outputs.get(OUTPUT).to_json().unwrap_or_default()).unwrap_or_default())
    }

    pub fn of(run: &Run) -> Self {
        Self::in_outputs(&run.outputs())
    }

    pub fn to_output(&self) -> Value {
        serde_json::to_value(&self.0).unwrap_or_default().into()
    }

    pub fn store(&self, run: &mut Run) {
        run.state.set_output(OUTPUT, self.to_output());
    }

    pub fn latest(&self) -> Option<&Entry> {
        self.0.first()
    }

    pub fn remove(run: &mut Run) {
        run.state.set_output(OUTPUT, Value::Null);
    }

    fn add(&mut self, entry: Entry) {
        self.0.insert(0, entry);
        self.0.truncate(LENGTH);
    }

    /// For an open release, whose run may have been killed before it could save anything.
    pub fn note_found(&mut self, open: &Journal, phase: Phase, template: String) {
        if self.0.first().is_none_or(|latest| latest.id != open.release) {
            let started_at = open.began.map(time).unwrap_or_default();
            let changed: Vec<_> = properties_of(open.changed).map(|name| format!("{name} changed")).collect();
            let changes = if open.content.is_empty() { String::new() } else { changed.join(", ") };
            self.add(Entry { id: open.release.clone(), template, changes, started_at, ..Entry::default() });
        }
        let latest = &mut self.0[0];
        if latest.is_open() {
            latest.outcome = phase.name();
        }
        if latest.reason.is_empty() || open.cause == Some(Cause::Abort) {
            latest.reason = open.message();
        }
    }

    /// A run has taken up a release, which `is_resumed` or new. Those that it finds open end as `of_others`.
    pub fn begin(&mut self, entry: Entry, is_resumed: bool, of_others: &str, now: Timestamp) {
        let has_entry = is_resumed && self.0.first().is_some_and(|latest| latest.id == entry.id);
        let earlier = has_entry.then(|| self.0.remove(0));
        for other in self.0.iter_mut().filter(|other| other.is_open()) {
            let reason =
                if other.reason.is_empty() { format!("release {} took its place", entry.id) } else { String::new() };
            other.end(of_others, &reason, now);
        }
        let Entry { started_at, measurements, .. } = earlier.unwrap_or_default();
        let started_at = if started_at.is_empty() { entry.started_at } else { started_at };
        let measurements = if entry.measurements.is_empty() { measurements } else { entry.measurements };
        self.add(Entry { started_at, measurements, ..entry });
    }

    /// How a run has left the latest release.
    pub fn end_latest(&mut self, outcome: &str, reason: &str, now: Timestamp) {
        if let Some(latest) = self.0.first_mut() {
            latest.end(outcome, reason, now);
        }
    }

    pub fn latest_has_reason(&self) -> bool {
        self.0.first().is_some_and(|latest| !latest.reason.is_empty())
    }

    /// The latest release has gone back from the complete one before it.
    pub fn note_way_back(&mut self) {
        let Some((latest, earlier)) = self.0.split_first_mut() else { return };
        if let Some(left) = earlier.iter_mut().find(|entry| entry.outcome == Phase::Complete.name()) {
            left.reason = format!("release {} went back from it", latest.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(history: &mut History, id: &str, second: i64, outcome: Phase) {
        let now = Timestamp::from_second(second).unwrap();
        let is_resumed = history.0.first().is_some_and(Entry::is_open);
        history.begin(Entry { id: id.into(), started_at: time(now), ..Entry::default() }, is_resumed, SUPERSEDED, now);
        history.end_latest(&outcome.name(), "", now);
    }

    #[test]
    fn a_resumed_release_keeps_its_entry_and_a_retried_one_gets_another() {
        let mut history = History::default();
        run(&mut history, "a", 1, Phase::Baking);
        run(&mut history, "a", 2, Phase::RolledBack);
        run(&mut history, "a", 3, Phase::Held);
        run(&mut history, "b", 4, Phase::Complete);
        let shown: Vec<_> = history.0.iter().map(|one| (&*one.id, &one.started_at[17..], &*one.outcome)).collect();
        assert_eq!(shown, [("b", "04Z", "COMPLETE"), ("a", "03Z", SUPERSEDED), ("a", "01Z", "ROLLED_BACK")]);
    }

    #[test]
    fn only_the_last_ten_are_kept() {
        let mut history = History::default();
        (0..12).for_each(|number| run(&mut history, &number.to_string(), number, Phase::Complete));
        assert_eq!((history.0.len(), &*history.0[0].id, &*history.0[9].id), (10, "11", "2"));
    }
}
