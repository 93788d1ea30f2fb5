//! Resize requests. One is accepted, and so can be cancelled, until all of its VMs have been created.

use serde_json::{Value, json};

use super::methods::read_tidy;
use super::{instances, rules, shape};
use crate::api::answer::Answer;
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::required_text;
use crate::api::link::{Link, MANAGERS, Version, check_name};
use crate::api::listing::{Page, requested_size, sort_key};
use crate::api::request::{Call, Request};
use crate::api::store::{Change, Cloud, Effect, Group, Identity, Mutation, ResizeRequest};

pub const RESIZE_REQUESTS: &str = "resizeRequests";

/// `call` is to the collection below the group.
pub fn answer(cloud: &Cloud, group: &str, call: &Call) -> Result<Answer> {
    let request = call.request;
    let group = cloud.group(&call.place.link(MANAGERS, group))?;
    let render = |(name, found): (&String, _)| render(cloud, group, name, found, request.version);
    let find = |name| group.resize_requests.get_key_value(name).ok_or_else(|| ApiError::not_found(link(group, name)));
    let end = |name, verb, change: fn(String) -> Change| {
        let (name, found) = find(name)?;
        let detail = "Only an accepted resize request can be cancelled, and only one that has ended can be deleted.";
        ensure(found.is_accepted(group) == (verb == "cancel"), "resizeRequest", name, detail)?;
        mutation(group, verb, name, found.identity, change(name.clone()))
    };
    match call.route() {
        ("GET", Some(name), None) => Ok(Answer::Reply(render(find(name)?))),
        ("GET", None, None) => {
            let entries = group.resize_requests.iter();
            let entries = entries.map(|entry| (sort_key(request, entry.0, entry.1.identity.created), entry));
            let kind = if call.place.scope.is_regional() {
                "compute#regionInstanceGroupManagerResizeRequestList"
            } else {
                "compute#instanceGroupManagerResizeRequestList"
            };
            Ok(Answer::Reply(
                Page::of(request, requested_size(request)?, entries, render)?.into_list(request, Some(kind)),
            ))
        }
        ("POST", None, None) => insert(cloud, group, request),
        ("POST", Some(name), Some("cancel")) => end(name, "cancel", Change::CancelResize),
        ("DELETE", Some(name), None) => end(name, "delete", Change::ForgetResize),
        _ => Err(request.unserved()),
    }
}

fn insert(cloud: &Cloud, group: &Group, request: &Request) -> Result<Answer> {
    let document = read_tidy(request, &shape::RESIZE_REQUEST)?;
    let name = required_text(&document, "name")?.to_owned();
    check_name("resource.name", &name)?;
    if group.resize_requests.contains_key(&name) {
        return Err(ApiError::already_exists(link(group, &name)));
    }
    let settings = &group.settings;
    let count = document["resizeBy"].as_i64().unwrap_or(0);
    ensure(count > 0, "resource.resizeBy", count, "Must be at least 1.")?;
    if let Some(duration) = document.get("requestedRunDuration") {
        let seconds = duration["seconds"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0);
        let detail = "Must be between 10 minutes and 7 days.";
        ensure((600..=604_800).contains(&seconds), "resource.requestedRunDuration", seconds, detail)?;
    }
    for (holds, need) in [
        (!settings.repairs_failures(), "defaultActionOnFailure DO_NOTHING"),
        (settings.standby_policy.mode == "MANUAL", "standby mode MANUAL"),
        (settings.shape().is_none_or(|shape| shape == "ANY_SINGLE_ZONE"), "target shape ANY_SINGLE_ZONE"),
        (!settings.is_bulk(), "target size mode INDIVIDUAL"),
        (!settings.is_flexible(), "no instance flexibility policy"),
    ] {
        ensure(holds, "instanceGroupManager", &group.link.name, format_args!("A resize request needs {need}."))?;
    }
    rules::check_size(&group.link, settings, "resource.resizeBy", settings.target_size, settings.target_size + count)?;
    let identity = cloud.new_identity();
    let accepted = ResizeRequest { identity, document, vms: Vec::new(), is_cancelled: false };
    mutation(group, "insert", &name, identity, Change::RequestResize(name.clone(), accepted))
}

fn render(cloud: &Cloud, group: &Group, name: &str, request: &ResizeRequest, version: Version) -> Value {
    let mut reply = request.document.clone();
    let awaited = request.awaited(group);
    let kind = "compute#instanceGroupManagerResizeRequest";
    request.identity.describe(&mut reply, &cloud.clock, kind, &link(group, name), version);
    reply["state"] = json!(match awaited {
        Some(_) => "ACCEPTED",
        None if request.is_cancelled => "CANCELLED",
        None => "SUCCEEDED",
    });
    reply["status"] = match awaited.and_then(|vm| instances::last_error(group, vm)) {
        Some(error) => json!({"lastAttempt": {"error": {"errors": [error]}}}),
        None => json!({}),
    };
    reply
}

fn link(group: &Group, name: &str) -> Link {
    group.link.place.link(&format!("{MANAGERS}/{}/{RESIZE_REQUESTS}", group.link.name), name)
}

fn mutation(group: &Group, verb: &str, name: &str, identity: Identity, change: Change) -> Result<Answer> {
    group.check_ready()?;
    let operation_type = format!("compute.instanceGroupManagerResizeRequests.{verb}");
    let effect = Effect::ChangeGroup(group.link.clone(), change);
    Ok(Mutation { operation_type, target: link(group, name), identity, effect }.into())
}
