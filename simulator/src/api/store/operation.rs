//! The operations that mutations have started.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::link::{Link, Version};
use crate::clock::{Clock, Time};

const MAX_KEPT: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Notice {
    pub code: String,
    pub message: String,
}

/// Something that goes wrong with an accepted mutation.
#[derive(Clone, Debug)]
pub enum Mishap {
    /// The mutation has no effect.
    Error(Notice),
    Warning(Notice),
    /// The operation cannot be looked up.
    Lost,
    /// The operation lasts this long.
    Slow(Duration),
}

pub struct Operation {
    pub link: Link,
    pub id: u64,
    pub operation_type: String,
    pub target: Link,
    pub target_id: u64,
    pub request_id: Option<String>,
    pub started: Time,
    pub ends: Time,
    pub mishap: Option<Mishap>,
}

#[derive(Default)]
pub struct Operations {
    pub all: BTreeMap<Link, Operation>,
    oldest_first: VecDeque<Link>,
    /// Keyed by project and `requestId`.
    by_request: HashMap<(String, String), Link>,
}

impl Operations {
    pub fn started_by(&self, project: &str, request_id: &str) -> Option<&Operation> {
        self.all.get(self.by_request.get(&(project.to_owned(), request_id.to_owned()))?)
    }

    pub fn add(&mut self, operation: Operation) {
        if self.all.len() == MAX_KEPT {
            let oldest = self.oldest_first.pop_front().and_then(|link| self.all.remove(&link));
            if let Some(key) = oldest.and_then(|oldest| oldest.request_key()) {
                self.by_request.remove(&key);
            }
        }
        self.by_request.extend(operation.request_key().map(|key| (key, operation.link.clone())));
        self.oldest_first.push_back(operation.link.clone());
        self.all.insert(operation.link.clone(), operation);
    }
}

impl Operation {
    pub fn render(&self, clock: &Clock, now: Time, version: Version) -> Value {
        let started = clock.timestamp(self.started);
        let mut reply = json!({
            "kind": "compute#operation",
            "id": self.id.to_string(),
            "name": self.link.name,
            "selfLink": version.url(&self.link),
            "operationType": self.operation_type,
            "targetLink": version.url(&self.target),
            "targetId": self.target_id.to_string(),
            "user": "user@example.com",
            "insertTime": started,
            "startTime": started,
            "status": "RUNNING",
            "progress": 0,
        });
        if let Some(field) = self.link.place.scope.field() {
            reply[field] = json!(version.url(&self.link.place));
        }
        if let Some(request_id) = &self.request_id {
            reply["clientOperationId"] = json!(request_id);
        }
        if now >= self.ends {
            self.render_outcome(clock, &mut reply);
        }
        reply
    }

    fn render_outcome(&self, clock: &Clock, reply: &mut Value) {
        reply["status"] = json!("DONE");
        reply["progress"] = json!(100);
        reply["endTime"] = json!(clock.timestamp(self.ends));
        match &self.mishap {
            Some(Mishap::Warning(Notice { code, message })) => {
                reply["warnings"] = json!([{"code": code, "message": message}]);
            }
            Some(Mishap::Error(Notice { code, message })) => {
                let (status, text) = http_equivalent(code);
                reply["error"] = json!({"errors": [{"code": code, "message": message}]});
                reply["httpErrorStatusCode"] = json!(status);
                reply["httpErrorMessage"] = json!(text);
            }
            Some(Mishap::Lost | Mishap::Slow(_)) | None => {}
        }
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.mishap, Some(Mishap::Lost))
    }

    fn request_key(&self) -> Option<(String, String)> {
        self.request_id.clone().map(|id| (self.link.place.project.clone(), id))
    }
}

fn http_equivalent(code: &str) -> (u16, &'static str) {
    match code {
        "RESOURCE_NOT_FOUND" | "NOT_FOUND" => (404, "NOT FOUND"),
        "RESOURCE_ALREADY_EXISTS" | "ALREADY_EXISTS" => (409, "CONFLICT"),
        "CONDITION_NOT_MET" => (412, "PRECONDITION FAILED"),
        "QUOTA_EXCEEDED" | "RATE_LIMIT_EXCEEDED" | "PERMISSIONS_ERROR" => (403, "FORBIDDEN"),
        "INTERNAL_ERROR" | "ZONE_RESOURCE_POOL_EXHAUSTED" => (503, "SERVICE UNAVAILABLE"),
        _ => (400, "BAD REQUEST"),
    }
}
