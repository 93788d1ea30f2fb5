//! Keeps the drift of a link that the program gives by number from being lost when state takes the new outputs.
//!
//! Diff takes an applied number for whichever name the outputs have. So once that name has changed, the record names
//! the property, and the numbers in it no longer count as applied.

use std::collections::BTreeSet;

use super::state::State;
use super::{Run, Update};
use crate::property::{Property, Sides, with_drift_in_doubt};
use crate::value::Value;

/// What was applied at some point of a step, and the normalized outputs that it was known to give.
pub(super) struct Baseline {
    applied: Value,
    seen: Value,
}

impl State {
    pub(super) fn doubt_drifted_numbers(&mut self, table: &[Property]) {
        if self.record.drifted.is_empty() {
            return;
        }
        let drifted = self.applied.only(&self.record.drifted);
        // With no live value, each number in them is in doubt.
        let sides = Sides { wanted: &self.applied, applied: &drifted, seen: &drifted, live: &Value::Null };
        self.applied = with_drift_in_doubt(table, sides, &self.place);
    }
}

impl Update {
    /// For an update that has succeeded. It has put the drift right, but for the links that the program ignores.
    pub(super) fn forget_drift(&mut self) {
        if self.ignored.is_empty() || self.run.state.record.drifted.is_empty() {
            return self.run.state.record.drifted.clear();
        }
        let table = &self.run.definition().table;
        self.run.state.applied = self.run.wanted.clone();
        self.run.state.doubt_drifted_numbers(table);
        let live = self.run.live();
        let unignored = self.merge(&live, &live);
        self.run.state.record.drifted.retain(|name| !unignored.changes(name));
    }
}

impl Run {
    /// A name that differs from the one `seen` at the end of the step is drift, unless its number has changed too.
    pub(super) fn watch_for_drift(&mut self, seen: Value) {
        self.baselines.push(Baseline { applied: self.state.applied.clone(), seen });
    }

    /// The same at an update's first read. A property that is in doubt is compared with its live value, so its drift
    /// must count in this very update.
    pub(super) fn watch_update_for_drift(&mut self, seen: &Value) {
        if !self.baselines.is_empty() {
            return;
        }
        let in_doubt = self.state.record.unfinished.iter().flat_map(|unfinished| unfinished.in_doubt.clone());
        let in_doubt: BTreeSet<_> = in_doubt.collect();
        let drifted = self.drifted_properties(&self.state.applied.only(&in_doubt), &self.saved_outputs());
        self.state.record.drifted.extend(drifted);
        self.state.doubt_drifted_numbers(&self.definition().table);

        let others = self.state.applied.members().keys().filter(|name| !in_doubt.contains(*name));
        self.baselines.push(Baseline { applied: self.state.applied.only(others), seen: seen.clone() });
    }

    pub(super) fn record_drift(&mut self) {
        for Baseline { applied, seen } in std::mem::take(&mut self.baselines) {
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
