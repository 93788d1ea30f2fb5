//! An error hook makes the engine repeat a failed Update with the outputs from before it. What the failed attempt
//! returned is then known to this process alone.

use std::collections::HashMap;

use crate::lifecycle::{Existing, Failure, Saved};
use crate::value::Value;

/// The latest failure of each URN.
#[derive(Default)]
pub struct FailedUpdates(HashMap<String, FailedUpdate>);

/// The arguments of an Update, as the engine sent them.
#[derive(Clone, PartialEq)]
pub struct Arguments {
    pub outputs: Value,
    pub news: Value,
}

struct FailedUpdate {
    arguments: Arguments,
    saved: Saved,
    explanation: String,
    /// Set if another attempt would undo a decision, as by sending out a release that was rolled back.
    final_reply: Option<tonic::Status>,
}

impl FailedUpdates {
    /// If this Update repeats one that failed, gives `existing` the outputs that it left, or returns its reply.
    pub fn recall(&self, urn: &str, arguments: &Arguments, existing: &mut Existing) -> Result<(), tonic::Status> {
        let is_repeated = |failed: &&FailedUpdate| failed.arguments == *arguments && failed.saved.id == existing.id;
        let Some(failed) = self.0.get(urn).filter(is_repeated) else { return Ok(()) };
        existing.outputs = failed.saved.outputs.clone();
        failed.final_reply.clone().map_or(Ok(()), Err)
    }

    /// The user sees only the last attempt's error. If that attempt got nowhere, it must pass on what the one before it
    /// had to say, such as that a release could not be stopped.
    pub fn add_earlier_error(&self, urn: &str, arguments: &Arguments, failure: &mut Failure) {
        let outputs = failure.saved.as_ref().map(|saved| &saved.outputs);
        let is_unchanged =
            |failed: &&FailedUpdate| failed.arguments == *arguments && outputs == Some(&failed.saved.outputs);
        let earlier = self.0.get(urn).filter(is_unchanged).map(|failed| failed.explanation.clone());
        failure.earlier = earlier.filter(|earlier| *earlier != failure.explanation());
    }

    pub fn remember(&mut self, urn: &str, arguments: Arguments, failure: &Failure, reply: &tonic::Status) {
        let is_news = |saved: &&Saved| failure.is_final() || saved.outputs != arguments.outputs;
        if let Some(saved) = failure.saved.as_deref().filter(is_news).cloned() {
            let final_reply = failure.is_final().then(|| reply.clone());
            let explanation = failure.earlier.clone().unwrap_or_else(|| failure.explanation());
            self.0.insert(urn.to_owned(), FailedUpdate { arguments, saved, explanation, final_reply });
        }
    }

    pub fn forget(&mut self, urn: &str) {
        self.0.remove(urn);
    }
}
