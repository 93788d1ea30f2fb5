//! The collections whose objects have no life of their own. A new one is a file here and a line in [`ALL`].

pub mod autoscalers;
mod health_checks;
pub mod images;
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
use super::shape::{Reader, Shape};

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
    /// At the object's URL and without PUT. An `updateMask` names the fields to replace.
    Masked,
    /// By POSTs to the object's own methods. The function changes the document, and returns the operation's type.
    ByMethods(fn(&mut Value, &str, &Request) -> Result<&'static str>),
}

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

impl Collection {
    fn render(&self, cloud: &Cloud, link: &Link, object: &Object, version: Version) -> Value {
        let mut reply = self.shape.write(&object.document, version);
        object.identity.describe(&mut reply, cloud, self.kind, link, version);
        reply
    }

    fn read(&self, request: &Request) -> Result<Value> {
        let mut body = request.body.clone();
        for field in COMMON_OUTPUTS {
            take(&mut body, field);
        }
        Reader { project: &request.project, version: request.version }.read(&self.shape, &body, "resource")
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
        let (mut document, body) = (object.document.clone(), self.read(request)?);
        let is_whole = request.method == "PUT";
        match request.parameter("updateMask").filter(|_| matches!(self.patching, Patching::Masked)) {
            Some(mask) => self.replace_masked(&mut document, &body, mask)?,
            None if is_whole => document = body,
            None => merge_patch(&mut document, body),
        }
        let name = required_text(&document, "name")?;
        ensure(name == link.name, "resource.name", name, "The name cannot be changed.")?;
        self.store(cloud, if is_whole { "update" } else { "patch" }, link.clone(), object.identity, document)
    }

    fn replace_masked(&self, document: &mut Value, body: &Value, mask: &str) -> Result<()> {
        for path in mask.split(',') {
            ensure(self.shape.has_field(path), "updateMask", mask, format_args!("There is no field '{path}'."))?;
            let value = path.split('.').fold(body, |object, key| &object[key]);
            *path.split('.').fold(&mut *document, |object, key| &mut object[key]) = value.clone();
        }
        Ok(())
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
        let mut siblings = within(&cloud.objects, &link.place, self.name);
        if let Some((user, _)) = siblings.find(|(_, sibling)| sibling.document["backupPool"] == path) {
            return Err(ApiError::in_use(self.noun, link, user));
        }
        let (target, identity) = (link.clone(), object.identity);
        Ok(Mutation { operation_type: "delete".to_owned(), target, identity, effect: Effect::Remove })
    }
}
