//! The collections whose objects have no life of their own. A new one is a file here and a line in [`ALL`].

pub mod autoscalers;
mod health_checks;
mod resource_policies;
mod rollout_plans;
mod target_pools;
mod templates;

use serde_json::Value;

use super::Answer;
use super::cloud::{Cloud, Effect, Identity, Mutation, within};
use super::error::{ApiError, Result, ensure};
use super::json::{merge_patch, required_text, take};
use super::link::{Link, Scope, Version, check_name};
use super::listing::{Page, requested_size, sort_key};
use super::request::{Call, Request};
use super::shape::Shape;

const ALL: [&Collection; 6] = [
    &autoscalers::COLLECTION,
    &health_checks::COLLECTION,
    &resource_policies::COLLECTION,
    &rollout_plans::COLLECTION,
    &target_pools::COLLECTION,
    &templates::COLLECTION,
];

/// The fields that the server adds to every object, and ignores in a request.
const COMMON_OUTPUTS: [&str; 7] = ["creationTimestamp", "id", "kind", "region", "selfLink", "selfLinkWithId", "zone"];

pub struct Object {
    pub identity: Identity,
    pub document: Value,
}

pub struct Collection {
    /// Its segment in a path.
    pub name: &'static str,
    kind: &'static str,
    /// What error messages call one of its objects.
    noun: &'static str,
    homes: &'static [Home],
    insert_operation: &'static str,
    patching: Patching,
    shape: Shape,
    /// Refuses a document that breaks a rule, and otherwise fills in the server's defaults.
    complete: fn(&mut Value, &Link, &Cloud) -> Result<()>,
}

/// A kind of scope that holds the collection, with the `kind` of its list there.
enum Home {
    Global(Option<&'static str>),
    Region(Option<&'static str>),
    Zone(Option<&'static str>),
}

enum Patching {
    Never,
    AtObject,
    /// At the collection's URL, with the object's name in this parameter.
    AtCollection(&'static str),
}

pub fn answer(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let request = call.request;
    let collection = ALL.into_iter().find(|known| known.name == call.collection).ok_or_else(|| request.unserved())?;
    let list_kind = collection.homes.iter().find_map(|home| match (home, &call.place.scope) {
        (Home::Global(kind), Scope::Global)
        | (Home::Region(kind), Scope::Region(_))
        | (Home::Zone(kind), Scope::Zone(_)) => Some(*kind),
        _ => None,
    });
    let list_kind = list_kind.ok_or_else(|| request.unserved())?;
    let render = |(link, object)| collection.render(cloud, link, object, request.version);
    Ok(match (call.route(), &collection.patching) {
        (("GET", Some(name), None), _) => Answer::Reply(render(cloud.object(&call.link(name))?)),
        (("GET", None, None), _) => {
            let entries = within(&cloud.objects, &call.place, call.collection)
                .map(|(link, object)| (sort_key(request, &link.name, object.identity.created), (link, object)));
            Answer::Reply(Page::of(request, requested_size(request)?, entries, render)?.into_list(request, list_kind))
        }
        (("POST", None, None), _) => collection.insert(cloud, call)?.into(),
        (("DELETE", Some(name), None), _) => collection.delete(cloud, &call.link(name))?.into(),
        (("PATCH", Some(name), None), Patching::AtObject) => collection.patch(cloud, request, &call.link(name))?.into(),
        (("PATCH", None, None), Patching::AtCollection(parameter)) => {
            let name = request.parameter(parameter).map_or_else(|| required_text(&request.body, "name"), Ok)?;
            collection.patch(cloud, request, &call.link(name))?.into()
        }
        _ => return Err(request.unserved()),
    })
}

impl Collection {
    fn render(&self, cloud: &Cloud, link: &Link, object: &Object, version: Version) -> Value {
        let mut reply = self.shape.write(&object.document, version);
        object.identity.describe(&mut reply, cloud, self.kind, link, version);
        reply
    }

    fn read(&self, request: &Request) -> Result<Value> {
        let mut body = request.read(&self.shape)?;
        for field in COMMON_OUTPUTS {
            take(&mut body, field);
        }
        Ok(body)
    }

    fn insert(&self, cloud: &Cloud, call: &Call) -> Result<Mutation> {
        let document = self.read(call.request)?;
        let link = call.link(required_text(&document, "name")?);
        check_name("resource.name", &link.name)?;
        if cloud.objects.contains_key(&link) {
            return Err(ApiError::already_exists(link));
        }
        self.store(cloud, self.insert_operation, link, cloud.new_identity(), document)
    }

    fn patch(&self, cloud: &Cloud, request: &Request, link: &Link) -> Result<Mutation> {
        let (link, object) = cloud.object(link)?;
        let mut document = object.document.clone();
        merge_patch(&mut document, self.read(request)?);
        let name = required_text(&document, "name")?;
        ensure(name == link.name, "resource.name", name, "The name cannot be changed.")?;
        self.store(cloud, "patch", link.clone(), object.identity, document)
    }

    fn store(
        &self,
        cloud: &Cloud,
        verb: &str,
        link: Link,
        identity: Identity,
        mut document: Value,
    ) -> Result<Mutation> {
        self.shape.tidy(&mut document);
        (self.complete)(&mut document, &link, cloud)?;
        Ok(Mutation { operation_type: verb.to_owned(), target: link, identity, effect: Effect::Store(document) })
    }

    fn delete(&self, cloud: &Cloud, link: &Link) -> Result<Mutation> {
        let (link, object) = cloud.object(link)?;
        let path = link.to_string();
        if let Some(user) = cloud.groups.values().find(|group| group.settings.refers_to(&path)) {
            return Err(ApiError::in_use(self.noun, link, &user.link));
        }
        let (target, identity) = (link.clone(), object.identity);
        Ok(Mutation { operation_type: "delete".to_owned(), target, identity, effect: Effect::Remove })
    }
}
