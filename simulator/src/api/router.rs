//! Hands a request to the collection that its path names.

use super::answer::Answer;
use super::error::Result;
use super::groups::resize_requests::{self, RESIZE_REQUESTS};
use super::link::{INSTANCE_GROUPS, MANAGERS, Place, Scope};
use super::request::{Call, Request};
use super::store::{BACKEND_SERVICES, Cloud};
use super::{collections, groups, locations, operations, reordering};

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
        ("GET", ["aggregated", MANAGERS]) => return groups::aggregated_list(cloud, request).map(Answer::Reply),
        ("GET", ["aggregated", BACKEND_SERVICES]) => {
            return collections::all_backend_services(cloud, request).map(Answer::Reply);
        }
        // Two methods of global proxies have no `global` in their paths.
        ("POST", rest @ ["targetHttpProxies" | "targetHttpsProxies", _, _]) => (Scope::Global, rest),
        (_, segments) => Scope::split(segments).ok_or_else(|| request.unserved())?,
    };
    locations::check(&scope)?;
    let place = Place { project: request.project.clone(), scope };
    let (owner, rest) = match rest {
        [MANAGERS, group, below @ ..] if below.first() == Some(&RESIZE_REQUESTS) => (Some(*group), below),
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
            operation: first.render(&cloud.clock, cloud.now, request.version),
            target: first.target.to_string(),
        });
    }
    if let Some(group) = owner {
        return resize_requests::answer(cloud, group, &call);
    }
    match call.collection {
        "operations" => operations::answer(cloud, &call),
        MANAGERS => groups::answer(cloud, &call),
        INSTANCE_GROUPS => groups::answer_instance_group(cloud, &call),
        _ => collections::answer(cloud, &call),
    }
}
