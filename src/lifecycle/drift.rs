//! Keeps the drift of a link that the program gives by number from being lost when state takes the new outputs.
//!
//! Diff takes an applied number for whichever name the outputs have. So once that name has changed, the number no
//! longer counts as applied.

use super::Run;
use crate::property::{Sides, with_drift_in_doubt};
use crate::value::Value;

/// What state held of the top-level properties that had drifted so when the step first read the object.
#[derive(Default)]
pub(super) struct Drift {
    applied: Value,
    seen: Value,
}

impl Run {
    /// For the first read of a step. `seen` are the normalized outputs that the program was compared with.
    pub(super) fn note_drift(&mut self, seen: &Value) {
        let mut drift = Drift { applied: self.state.applied.clone(), seen: seen.clone() };
        let in_doubt = self.applied_after(&drift);
        for name in in_doubt.members().keys().filter(|name| in_doubt.get(name) == self.state.applied.get(name)) {
            drift.applied.set(name, Value::Null);
        }
        self.drift = drift;
    }

    /// Unless the step has put it right, the drift leaves an update due.
    pub(super) fn keep_drift(&mut self) {
        if self.drift.applied.members().is_empty() {
            return;
        }
        let applied = self.applied_after(&self.drift);
        if applied != self.state.applied {
            self.state.applied = applied;
            self.state.mark_unfinished();
        }
    }

    fn applied_after(&self, drift: &Drift) -> Value {
        let (table, place) = (&self.definition().table, &self.state.place);
        let [seen, live] = [drift.seen.clone(), self.live()].map(|mut outputs| {
            self.resource.mapping().overlay_delegated(&mut outputs);
            outputs
        });
        let sides = Sides { wanted: &self.state.applied, applied: &drift.applied, seen: &seen, live: &live };
        with_drift_in_doubt(table, sides, place)
    }
}
