//! The faults that the matrix injects.

use crate::support::*;

#[derive(Clone, Debug)]
pub struct Fault {
    /// As the simulator takes it.
    pub strike: Json,
    /// What then happens to every later request of the step.
    pub aftermath: Option<Json>,
    /// The step must succeed in spite of it.
    pub is_survivable: bool,
}

impl Fault {
    pub fn is(&self, kind: &str) -> bool {
        self.strike["kind"] == kind
    }

    pub fn strikes_operation(&self) -> bool {
        self.is("operation-error") || self.is("operation-lost")
    }
}

fn status(code: u16, more: Json) -> Json {
    with(&json!({ "kind": "status", "code": code }), more)
}

pub fn faults() -> Vec<Fault> {
    let (before, after) = (|| json!({}), || json!({ "after": true }));
    let lost_reply = json!({ "kind": "drop", "after": true });
    let forbidden = status(403, json!({ "reason": "forbidden" }));
    let survivable = [
        json!({ "kind": "drop" }),
        lost_reply.clone(),
        status(500, after()),
        status(502, before()),
        status(503, before()),
        status(503, after()),
        status(504, after()),
        status(429, json!({ "retryAfter": 1 })),
        status(403, json!({ "reason": "rateLimitExceeded" })),
        json!({ "kind": "hang" }),
        json!({ "kind": "hang", "after": true }),
        json!({ "kind": "truncated" }),
        json!({ "kind": "garbage" }),
        status(401, before()),
        status(400, json!({ "reason": "resourceNotReady" })),
        json!({ "kind": "operation-error", "code": "RESOURCE_NOT_READY" }),
        json!({ "kind": "operation-lost" }),
    ];
    // A fault that is retried away says nothing about the state that a failed step leaves, so these last.
    let fatal = [
        (status(412, before()), None),
        (json!({ "kind": "operation-error" }), None),
        (status(401, before()), Some(status(401, before()))),
        (json!({ "kind": "drop" }), Some(forbidden.clone())),
        (lost_reply, Some(forbidden)),
    ];
    let survivable = survivable.map(|strike| Fault { strike, aftermath: None, is_survivable: true });
    let fatal = fatal.map(|(strike, aftermath)| Fault { strike, aftermath, is_survivable: false });
    survivable.into_iter().chain(fatal).collect()
}
