//! What the lifecycle lends to a resource that brings a change in by steps, and may have to take it back.

use super::{Run, Update};
use crate::rollout::RolloutRecord;
use crate::value::Value;

impl Run {
    /// Its public part becomes the output `rolloutStatus`.
    pub fn rollout(&mut self) -> &mut RolloutRecord {
        self.state.record.rollout.get_or_insert_default()
    }

    pub fn forget_rollout(&mut self) {
        self.state.record.rollout = None;
    }

    /// The outputs that state held when this step began.
    pub fn saved_outputs(&self) -> Value {
        self.state.seen(self.definition())
    }

    /// Null unless a release is open.
    pub fn last_good(&self) -> &Value {
        &self.state.last_good
    }

    /// From now on, state keeps these `properties` of `good`, and Diff reports a change.
    pub fn open_release(&mut self, good: &Value, properties: &[&str]) {
        self.unfinished();
        self.state.last_good = Value::object(properties.iter().map(|name| (*name, good.get(name).clone())));
    }
}

impl Update {
    pub fn close_release(&mut self) {
        self.run.state.last_good = Value::Null;
        if let Some(record) = &mut self.run.state.record.rollout {
            record.undo = None;
        }
    }

    /// Leaves `properties` to `put`: `converge` neither sends them nor counts them as applied.
    pub fn hold_back(&mut self, properties: &'static [&'static str]) {
        self.held_back = properties;
    }
}
