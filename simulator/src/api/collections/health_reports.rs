//! `getHealth` of backend services and target pools.

use serde_json::{Value, json};

use crate::api::error::{ApiError, Result, ensure};
use crate::api::groups::instance_link;
use crate::api::link::{Link, MANAGERS};
use crate::api::request::Request;
use crate::api::shape::Shape::{LinkTo, Object};
use crate::api::store::{BACKEND_SERVICES, Cloud, Group, backend_groups};
use crate::fleet::{Health, Vm};

pub fn get_health(cloud: &Cloud, link: &Link, request: &Request) -> Result<Value> {
    match link.collection.as_str() {
        BACKEND_SERVICES => of_service(cloud, link, request),
        "targetPools" => of_pool(cloud, link, request),
        _ => Err(request.unserved()),
    }
}

fn of_service(cloud: &Cloud, link: &Link, request: &Request) -> Result<Value> {
    let (_, service) = cloud.object(link)?;
    let asked = link_in(&request.read(&Object(&[("group", LinkTo("instanceGroups"))]))?, "group")?;
    let manager = asked.place.link(MANAGERS, &asked.name);
    let is_backend = backend_groups(&service.document).any(|group| group == manager);
    ensure(is_backend, "resource.group", &asked, "The group is not a backend of the backend service.")?;
    let group = cloud.group(&manager)?;
    let statuses = group.fleet.vms().iter().filter_map(|vm| {
        let mut status = status(group, vm, group.fleet.balancer_health(vm)?, request);
        status["port"] = json!(80);
        Some(status)
    });
    Ok(reply("compute#backendServiceGroupHealth", statuses.collect()))
}

/// A pool without a health check calls every VM unhealthy, although it sends them traffic.
fn of_pool(cloud: &Cloud, link: &Link, request: &Request) -> Result<Value> {
    let (link, pool) = cloud.object(link)?;
    let asked = link_in(&request.read(&Object(&[("instance", LinkTo("instances"))]))?, "instance")?;
    let groups = cloud.groups.values().filter(|group| group.settings.target_pools.contains(&link.to_string()));
    let mut members = groups.flat_map(|group| group.fleet.vms().iter().map(move |vm| (group, vm)));
    let (group, vm) = members
        .find(|(group, vm)| vm.name == asked.name && instance_link(group, vm) == asked)
        .ok_or_else(|| ApiError::not_found(&asked))?;
    let is_checked = pool.document["healthChecks"].is_array();
    let health = group.fleet.balancer_health(vm).map(|health| if is_checked { health } else { Health::Unhealthy });
    Ok(reply(
        "compute#targetPoolInstanceHealth",
        Vec::from_iter(health.map(|health| status(group, vm, health, request))),
    ))
}

fn link_in(body: &Value, field: &str) -> Result<Link> {
    let link = body[field].as_str().and_then(|path| Link::parse(path, ""));
    link.ok_or_else(|| ApiError::required(&format!("resource.{field}")))
}

fn status(group: &Group, vm: &Vm, health: Health, request: &Request) -> Value {
    let [.., high, low] = vm.id.to_be_bytes();
    json!({
        "instance": request.version.url(instance_link(group, vm)),
        "ipAddress": format!("10.128.{high}.{low}"),
        "healthState": health,
    })
}

fn reply(kind: &str, statuses: Vec<Value>) -> Value {
    if statuses.is_empty() { json!({"kind": kind}) } else { json!({"kind": kind, "healthStatus": statuses}) }
}
