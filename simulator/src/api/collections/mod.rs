//! The collections whose objects have no life of their own. A new one is a file here and a line in [`ALL`].

mod autoscalers;
mod collection;
mod health_checks;
pub mod images;
mod resource_policies;
mod rollout_plans;
mod target_pools;
mod templates;

use self::collection::{Collection, Home, Patching};
use super::answer::Answer;
use super::error::{ApiError, Result};
use super::json::required_text;
use super::link::Scope;
use super::listing::{Page, requested_size, sort_key};
use super::request::Call;
use super::store::{Cloud, within};

const ALL: [&Collection; 7] = [
    &autoscalers::COLLECTION,
    &health_checks::COLLECTION,
    &images::COLLECTION,
    &resource_policies::COLLECTION,
    &rollout_plans::COLLECTION,
    &target_pools::COLLECTION,
    &templates::COLLECTION,
];

/// The simulator holds none of these, and takes any link to one.
pub const LEGACY_CHECKS: [&str; 2] = ["httpHealthChecks", "httpsHealthChecks"];

pub fn answer(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let request = call.request;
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
