//! The collections whose objects have no life of their own. A new one is a file here and a line in [`ALL`].

mod autoscalers;
mod backend_services;
mod collection;
mod health_checks;
mod health_reports;
pub mod images;
mod plain;
mod resource_policies;
mod rollout_plans;
mod target_pools;
mod templates;

use serde_json::Value;

use self::collection::{Collection, Home, Patching};
use super::answer::Answer;
use super::error::{ApiError, Result};
use super::json::required_text;
use super::link::Scope;
use super::listing::{Page, aggregated, requested_size, sort_key};
use super::request::{Call, Request};
use super::store::{Cloud, within};

const ALL: [&Collection; 8] = [
    &autoscalers::COLLECTION,
    &backend_services::COLLECTION,
    &health_checks::COLLECTION,
    &images::COLLECTION,
    &resource_policies::COLLECTION,
    &rollout_plans::COLLECTION,
    &target_pools::COLLECTION,
    &templates::COLLECTION,
];

/// The simulator holds none of these, and takes any link to one.
pub const LEGACY_CHECKS: [&str; 2] = ["httpHealthChecks", "httpsHealthChecks"];

pub fn is_modelled(collection: &str) -> bool {
    ALL.iter().any(|known| known.name == collection)
}

pub fn answer(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let request = call.request;
    if cloud.assumptions.is_lenient && !is_modelled(call.collection) {
        return plain::answer(cloud, call);
    }
    if let ("GET", Some(name), None) = call.route()
        && LEGACY_CHECKS.contains(&call.collection)
    {
        return Err(ApiError::not_found(call.link(name)));
    }
    let collection = ALL.into_iter().find(|known| known.name == call.collection).ok_or_else(|| request.unserved())?;
    let list_kind = collection.homes.iter().find_map(|home| match (home, &call.place.scope) {
        (Home::Global(kind), Scope::Global)
        | (Home::Region(kind), Scope::Region(_))
        | (Home::Zone(kind), Scope::Zone(_)) => Some(*kind),
        _ => None,
    });
    let list_kind = list_kind.ok_or_else(|| request.unserved())?;
    let render = |(link, object)| templates::in_view(collection.render(cloud, link, object, request.version), request);
    Ok(match (call.route(), &collection.patching) {
        (("GET", Some(name), None), _) => Answer::Reply(render(cloud.object(&call.link(name))?)),
        (("GET", Some("family"), Some(family)), _) if collection.name == images::COLLECTION.name => {
            Answer::Reply(render(images::newest(cloud, &call.place, family)?))
        }
        (("GET", None, None), _) => {
            let entries = within(&cloud.objects, &call.place, call.collection)
                .map(|(link, object)| (sort_key(request, &link.name, object.identity.created), (link, object)));
            Answer::Reply(Page::of(request, requested_size(request)?, entries, render)?.into_list(request, list_kind))
        }
        (("POST", Some(name), Some("getHealth")), _) => {
            Answer::Reply(health_reports::get_health(cloud, &call.link(name), request)?)
        }
        (("POST", None, None), _) => collection.insert(cloud, call)?.into(),
        (("DELETE", Some(name), None), _) => collection.delete(cloud, &call.link(name))?.into(),
        (("PATCH" | "PUT", Some(name), None), Patching::AtObject) | (("PATCH", Some(name), None), Patching::Masked) => {
            collection.patch(cloud, request, &call.link(name))?.into()
        }
        (("POST", Some(name), Some(method)), Patching::ByMethods(change)) => {
            let (link, object) = cloud.object(&call.link(name))?;
            let mut document = object.document.clone();
            let verb = change(&mut document, method, request)?;
            collection.store(cloud, verb, link.clone(), object.identity, document)?.into()
        }
        (("PATCH" | "PUT", None, None), Patching::AtCollection(parameter)) => {
            let name = request.parameter(parameter).map_or_else(|| required_text(&request.body, "name"), Ok)?;
            collection.patch(cloud, request, &call.link(name))?.into()
        }
        _ => return Err(request.unserved()),
    })
}

pub fn all_backend_services(cloud: &Cloud, request: &Request) -> Result<Value> {
    let collection = &backend_services::COLLECTION;
    let in_project = cloud.objects.iter().filter(|(link, _)| link.place.project == request.project);
    let services = in_project.filter(|(link, _)| link.collection == collection.name);
    let entries = services.map(|(link, object)| (link, object.identity.created, (link, object)));
    let render = |(link, object)| collection.render(cloud, link, object, request.version);
    let scopes = super::locations::scopes().filter(Scope::is_regional).chain([Scope::Global]);
    aggregated(request, collection.name, "compute#backendServiceAggregatedList", scopes, entries, render)
}
