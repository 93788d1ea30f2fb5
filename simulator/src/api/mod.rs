//! The Compute Engine API as pure functions.
//!
//! [`answer`] only reads the [`Cloud`]. A request that would change it comes back as a validated [`Mutation`], which
//! the caller then commits.

mod assumptions;
mod cloud;
mod collections;
mod container;
mod control;
mod disk;
mod error;
mod filter;
mod groups;
mod json;
mod link;
mod listing;
mod locations;
mod operations;
mod reordering;
mod request;
mod shape;

use serde_json::Value;

pub use self::assumptions::Assumptions;
pub use self::cloud::{Cloud, Mutation};
pub use self::container::Gke;
pub use self::error::{ApiError, Result};
use self::groups::resize_requests::{self, RESIZE_REQUESTS};
pub use self::link::Link;
use self::link::{Place, Scope};
pub use self::operations::{Mishap, Notice};
use self::request::Call;
pub use self::request::Request;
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

pub fn answer(cloud: &Cloud, request: &Request) -> Result<Answer> {
    Ok(match route(cloud, request)? {
        Answer::Reply(reply) => Answer::Reply(reordering::as_set_up(cloud, reply)),
        other => other,
    })
}

fn route(cloud: &Cloud, request: &Request) -> Result<Answer> {
    let segments: Vec<_> = request.segments.iter().map(String::as_str).collect();
    let (scope, rest) = match (request.method.as_str(), segments.as_slice()) {
        ("GET", [kind @ ("zones" | "regions")]) => return locations::list(cloud, request, kind).map(Answer::Reply),
        ("GET", [kind @ ("zones" | "regions"), name]) => {
            return locations::get(cloud, request, kind, name).map(Answer::Reply);
        }
        ("GET", ["aggregated", groups::MANAGERS]) => return groups::aggregated_list(cloud, request).map(Answer::Reply),
        (_, segments) => Scope::split(segments).ok_or_else(|| request.unserved())?,
    };
    locations::check(&scope)?;
    let place = Place { project: request.project.clone(), scope };
    let (owner, rest) = match rest {
        [groups::MANAGERS, group, below @ ..] if below.first() == Some(&RESIZE_REQUESTS) => (Some(*group), below),
        _ => (None, rest),
    };
    let call = match *rest {
        [collection] => Call { request, place, collection, name: None, verb: None },
        [collection, name] => Call { request, place, collection, name: Some(name), verb: None },
        [collection, name, verb] => Call { request, place, collection, name: Some(name), verb: Some(verb) },
        _ => return Err(request.unserved()),
    };
    if let Some(first) = request.request_id()?.and_then(|id| cloud.operations.started_by(&request.project, &id)) {
        return Ok(Answer::Repeat {
            operation: first.render(cloud, request.version),
            target: first.target.to_string(),
        });
    }
    if let Some(group) = owner {
        return resize_requests::answer(cloud, group, &call);
    }
    match call.collection {
        "operations" => operations::answer(cloud, &call),
        groups::MANAGERS => groups::answer(cloud, &call),
        groups::INSTANCE_GROUPS => groups::answer_instance_group(cloud, &call),
        _ => collections::answer(cloud, &call),
    }
}
