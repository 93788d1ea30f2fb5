//! Keeps the drift of a link that the program gives by number from being lost when state takes the new outputs.
//!
//! Diff takes an applied number for whichever name the outputs have. So once that name has changed, the record names
//! the property, and the numbers in it no longer count as applied.

use std::collections::BTreeSet;

use super::Run;
use super::state::State;
use crate::property::{Property, Sides, with_drift_in_doubt};
use crate::value::{Pattern, Value};

/// What state held when a step first read the object.
pub(super) struct Drift {
    /// Only the top-level properties that had drifted by then.
    applied: Value,
    seen: Value,
}

impl State {
    pub(super) fn doubt_drifted_numbers(&mut self, table: &[Property]) {
        let drifted = only(&self.applied, &self.record.drifted);
        // With no live value, each number in them is in doubt.
        let sides = Sides { wanted: &self.applied, applied: &drifted, seen: &drifted, live: &Value::Null };
        self.applied = with_drift_in_doubt(table, sides, &self.place);
    }

    /// For an update that has succeeded, and so has put right all that it does not ignore.
    pub(super) fn forget_drift(&mut self, ignored: &[Pattern]) {
        self.record.drifted.retain(|name| ignored.iter().any(|pattern| pattern.reaches_into(name)));
    }
}

impl Run {
    /// After a read. `seen` are the normalized outputs that the program was compared with.
    pub(super) fn note_drift(&mut self, seen: &Value) {
        if self.drift.is_none() {
            let applied = &self.state.applied;
            let applied = only(applied, &self.drifted_properties(applied, seen));
            self.drift = Some(Drift { applied, seen: seen.clone() });
        }
    }

    /// Records the drift that the step has found, and has not put right.
    pub(super) fn record_drift(&mut self) {
        if let Some(Drift { applied, seen }) = self.drift.take().filter(|drift| !drift.applied.members().is_empty()) {
            let drifted = self.drifted_properties(&applied, &seen);
            self.state.record.drifted.extend(drifted);
        }
    }

    /// Those with a number that is still as it was `applied`, and whose name is no longer the one that was `seen`.
    fn drifted_properties(&self, applied: &Value, seen: &Value) -> BTreeSet<String> {
        let [seen, live] = [seen.clone(), self.live()].map(|mut outputs| {
            self.resource.mapping().overlay_delegated(&mut outputs);
            outputs
        });
        let wanted = &self.state.applied;
        let sides = Sides { wanted, applied, seen: &seen, live: &live };
        let in_doubt = with_drift_in_doubt(&self.definition().table, sides, &self.state.place);
        wanted.members().keys().filter(|name| in_doubt.get(name) != wanted.get(name)).cloned().collect()
    }
}

fn only(tree: &Value, names: &BTreeSet<String>) -> Value {
    Value::object(names.iter().map(|name| (name, tree.get(name).clone())))
}
