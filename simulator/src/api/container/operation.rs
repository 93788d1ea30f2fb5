//! GKE's operations.

use std::time::Duration;

use serde_json::{Value, json};

use super::replies::{HOST, error_info, location_of, path_of};
use crate::api::json::digest;
use crate::api::link::Place;
use crate::api::store::{Cloud, Mishap, Notice};
use crate::clock::Time;

const INTERNAL: u8 = 13;

pub struct Operation {
    pub name: String,
    place: Place,
    kind: &'static str,
    /// Its path within the location.
    target: String,
    started: Time,
    /// The earliest time at which it can end.
    due: Time,
    ended: Option<Time>,
    failure: Option<Notice>,
    is_lost: bool,
}

impl Operation {
    pub fn new(
        cloud: &Cloud,
        serial: usize,
        place: &Place,
        kind: &'static str,
        target: String,
        mishap: Option<Mishap>,
    ) -> Self {
        let millis = cloud.clock.wall(cloud.now).as_millisecond();
        let name = format!("operation-{millis}-{}", uuid_of(("operation", serial)));
        let due = cloud.now + cloud.operation_time(mishap.as_ref());
        let is_lost = matches!(mishap, Some(Mishap::Lost));
        let failure = if let Some(Mishap::Error(notice)) = mishap { Some(notice) } else { None };
        // One that changes nothing needs nobody to end it.
        let ended = failure.is_some().then_some(due);
        Self { name, place: place.clone(), kind, target, started: cloud.now, due, ended, failure, is_lost }
    }

    pub fn is_doomed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn is_for_pool(&self) -> bool {
        self.target.contains("/nodePools/")
    }

    pub fn is_due(&self, now: Time) -> bool {
        now >= self.due
    }

    pub fn age(&self, now: Time) -> Duration {
        now.saturating_sub(self.started)
    }

    pub fn end(&mut self, now: Time, failure: Option<Notice>) {
        self.ended.get_or_insert(now);
        self.failure = self.failure.take().or(failure);
    }

    pub fn is_listed_in(&self, place: &Place) -> bool {
        self.place == *place && !self.is_lost
    }

    pub fn render(&self, cloud: &Cloud) -> Value {
        let number = 100_000_000_000 + digest(&self.place.project) % 900_000_000_000;
        let location = path_of(&Place { project: number.to_string(), scope: self.place.scope.clone() });
        let mut reply = json!({
            "name": self.name,
            "zone": location_of(&self.place),
            "operationType": self.kind,
            "status": "RUNNING",
            "selfLink": format!("{HOST}/{location}/operations/{}", self.name),
            "targetLink": format!("{HOST}/{location}/{}", self.target),
            "startTime": format!("{:.9}", cloud.clock.wall(self.started)),
        });
        let Some(ended) = self.ended.filter(|ended| *ended <= cloud.now) else { return reply };
        reply["status"] = json!("DONE");
        reply["endTime"] = json!(format!("{:.9}", cloud.clock.wall(ended)));
        if let Some(Notice { code, message }) = &self.failure {
            reply["statusMessage"] = json!(message);
            reply["error"] = json!({"code": INTERNAL, "message": message, "details": [error_info(code)]});
        }
        reply
    }
}

/// Text in the form of a UUID, the same for the same seed.
pub fn uuid_of(seed: impl std::hash::Hash) -> String {
    let high = digest(seed);
    let hex = format!("{high:016x}{:016x}", digest(high));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
