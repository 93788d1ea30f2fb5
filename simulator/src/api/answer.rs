//! What a collection makes of a request.

use serde_json::Value;

use super::store::Mutation;
use crate::clock::Time;

pub enum Answer {
    Reply(Value),
    Mutation(Box<Mutation>),
    /// The `requestId` has been seen: `operation` is the one that it started.
    Repeat {
        operation: Value,
        target: String,
    },
    /// A long poll: ask again at this time.
    NotBefore(Time),
}

impl From<Mutation> for Answer {
    fn from(mutation: Mutation) -> Self {
        Self::Mutation(Box::new(mutation))
    }
}
