//! Managed instance groups, zonal and regional.

mod configs;
mod definition;
mod instances;
mod methods;
mod render;
pub mod resize_requests;
mod rules;
mod shape;

use serde_json::Value;

pub use self::instances::link as instance_link;
use super::answer::Answer;
use super::error::{ApiError, Result};
use super::link::{MANAGERS, Scope};
use super::listing::{Page, aggregated, requested_size, sort_key};
use super::locations;
use super::request::{Call, Request};
use super::store::{Cloud, within};

pub fn answer(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let request = call.request;
    let (method, name, verb) = call.route();
    let group = match (method, name) {
        _ if call.place.scope == Scope::Global => return Err(request.unserved()),
        (_, Some(name)) => cloud.group(&call.link(name))?,
        ("POST", None) => return methods::insert(cloud, call).map(Answer::from),
        ("GET", None) => return list(cloud, call).map(Answer::Reply),
        _ => return Err(request.unserved()),
    };
    let mutate = match (method, verb) {
        ("GET", None) => return Ok(Answer::Reply(render::manager(cloud, group, request.version))),
        ("GET", Some("listErrors")) => return instances::list_errors(cloud, group, request).map(Answer::Reply),
        ("POST", Some("listManagedInstances")) => return instances::list(cloud, group, request).map(Answer::Reply),
        ("POST", Some("listPerInstanceConfigs")) => return configs::list(group, request).map(Answer::Reply),
        ("PATCH", None) => methods::patch,
        ("DELETE", None) => match cloud.services_of(&group.link).next() {
            Some((service, _)) => return Err(ApiError::in_use("instance_group_manager", &group.link, service)),
            None => methods::delete,
        },
        ("POST", Some("resize")) => methods::resize,
        ("POST", Some("setInstanceTemplate")) => methods::set_instance_template,
        ("POST", Some("applyUpdatesToInstances")) => methods::apply_updates,
        ("POST", Some("createInstances")) => configs::create_instances,
        ("POST", Some("deleteInstances")) => configs::delete_instances,
        ("POST", Some("updatePerInstanceConfigs")) => configs::update,
        ("POST", Some("deletePerInstanceConfigs")) => configs::delete,
        _ => return Err(request.unserved()),
    };
    group.check_ready()?;
    mutate(cloud, group, request).map(Answer::from)
}

/// Serves the instance group that each manager owns.
pub fn answer_instance_group(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let find =
        |name| cloud.groups.get(&call.place.link(MANAGERS, name)).ok_or_else(|| ApiError::not_found(call.link(name)));
    match call.route() {
        ("GET", Some(name), None) => {
            Ok(Answer::Reply(render::instance_group(cloud, find(name)?, call.request.version)))
        }
        ("POST", Some(name), Some("setNamedPorts")) => {
            let group = find(name)?;
            group.check_ready()?;
            methods::set_named_ports(group, call.request).map(Answer::from)
        }
        _ => Err(call.request.unserved()),
    }
}

fn list(cloud: &Cloud, call: &Call) -> Result<Value> {
    let request = call.request;
    let entries = within(&cloud.groups, &call.place, MANAGERS)
        .map(|(link, group)| (sort_key(request, &link.name, group.identity.created), group));
    let page =
        Page::of(request, requested_size(request)?, entries, |group| render::manager(cloud, group, request.version))?;
    let kind = match call.place.scope {
        Scope::Region(_) => "compute#regionInstanceGroupManagerList",
        _ => "compute#instanceGroupManagerList",
    };
    Ok(page.into_list(request, Some(kind)))
}

pub fn aggregated_list(cloud: &Cloud, request: &Request) -> Result<Value> {
    let groups = cloud.groups.values().filter(|group| group.link.place.project == request.project);
    let entries = groups.map(|group| (&group.link, group.identity.created, group));
    let render = |group| render::manager(cloud, group, request.version);
    aggregated(request, MANAGERS, "compute#instanceGroupManagerAggregatedList", locations::scopes(), entries, render)
}
