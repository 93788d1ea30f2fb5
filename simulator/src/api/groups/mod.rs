//! Managed instance groups, zonal and regional.

mod configs;
mod definition;
mod instances;
mod methods;
mod render;
pub mod resize_requests;
mod rules;
mod shape;

use serde_json::{Value, json};

pub use self::instances::link as instance_link;
use super::answer::Answer;
use super::error::{ApiError, Result};
use super::link::{Link, MANAGERS, Scope};
use super::listing::{Page, identify, requested_size, sort_key};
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
        ("DELETE", None) => methods::delete,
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
    let entries = cloud.groups.values().filter(|group| group.link.place.project == request.project).map(|group| {
        (format!("{} {}", group.link.place.scope, sort_key(request, &group.link.name, group.identity.created)), group)
    });
    let mut page =
        Page::of(request, requested_size(request)?, entries, |group| render::manager(cloud, group, request.version))?;

    let mut scopes = serde_json::Map::new();
    for manager in std::mem::take(&mut page.items) {
        let link = manager["selfLink"].as_str().and_then(|url| Link::parse(url, &request.project));
        let scope = link.map(|link| link.place.scope.to_string()).unwrap_or_default();
        if let Value::Array(managers) = &mut scopes.entry(scope).or_insert_with(|| json!({MANAGERS: []}))[MANAGERS] {
            managers.push(manager);
        }
    }
    for scope in locations::scopes().map(|scope| scope.to_string()) {
        let warning = json!({
            "code": "NO_RESULTS_ON_PAGE",
            "message": format!("No results for the scope '{scope}'."),
            "data": [{"key": "scope", "value": scope}],
        });
        scopes.entry(scope).or_insert(json!({"warning": warning}));
    }
    let mut reply = page.into_reply("items");
    reply["items"] = Value::Object(scopes);
    identify(&mut reply, request, Some("compute#instanceGroupManagerAggregatedList"));
    Ok(reply)
}
