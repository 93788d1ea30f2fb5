//! What such a collection declares, and the methods that follow from that.

use serde_json::Value;

use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{merge_patch, required_text, take};
use crate::api::link::{Link, Version, check_name};
use crate::api::request::{Call, Request};
use crate::api::shape::{Reader, Shape};
use crate::api::store::{Cloud, Effect, Identity, Mutation, Object, within};

/// The fields that the server adds to every object, and ignores in a request.
const COMMON_OUTPUTS: [&str; 7] = ["creationTimestamp", "id", "kind", "region", "selfLink", "selfLinkWithId", "zone"];

pub struct Collection {
    /// Its segment in a path.
    pub name: &'static str,
    pub kind: &'static str,
    /// What error messages call one of its objects.
    pub noun: &'static str,
    pub homes: &'static [Home],
    pub insert_operation: &'static str,
    pub patching: Patching,
    pub shape: Shape,
    /// Refuses a document that breaks a rule, and otherwise fills in the server's defaults.
    pub complete: fn(&mut Value, &Link, &Cloud) -> Result<()>,
}

/// A kind of scope that holds the collection, with the `kind` of its list there.
pub enum Home {
    Global(Option<&'static str>),
    Region(Option<&'static str>),
    Zone(Option<&'static str>),
}

pub enum Patching {
    Never,
    AtObject,
    /// At the collection's URL, with the object's name in this parameter.
    AtCollection(&'static str),
    /// At the object's URL and without PUT. An `updateMask` names the fields to replace.
    Masked,
    /// By POSTs to the object's own methods. The function changes the document, and returns the operation's type.
    ByMethods(fn(&mut Value, &str, &Request) -> Result<&'static str>),
}

impl Collection {
    pub fn render(&self, cloud: &Cloud, link: &Link, object: &Object, version: Version) -> Value {
        let mut reply = self.shape.write(&object.document, version);
        object.identity.describe(&mut reply, &cloud.clock, self.kind, link, version);
        reply
    }

    fn read(&self, request: &Request) -> Result<Value> {
        let mut body = request.body.clone();
        for field in COMMON_OUTPUTS {
            take(&mut body, field);
        }
        Reader { project: &request.project, version: request.version }.read(&self.shape, &body, "resource")
    }

    pub fn insert(&self, cloud: &Cloud, call: &Call) -> Result<Mutation> {
        let document = self.read(call.request)?;
        let link = call.link(required_text(&document, "name")?);
        check_name("resource.name", &link.name)?;
        if cloud.objects.contains_key(&link) {
            return Err(ApiError::already_exists(link));
        }
        self.store(cloud, self.insert_operation, link, cloud.new_identity(), document)
    }

    pub fn patch(&self, cloud: &Cloud, request: &Request, link: &Link) -> Result<Mutation> {
        let (link, object) = cloud.object(link)?;
        let mut document = object.document.clone();
        let body = self.read(request)?;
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

    pub fn store(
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

    pub fn delete(&self, cloud: &Cloud, link: &Link) -> Result<Mutation> {
        let (link, object) = cloud.object(link)?;
        let path = link.to_string();
        if let Some(user) = cloud.groups.values().find(|group| group.settings.refers_to(&path)) {
            return Err(ApiError::in_use(self.noun, link, &user.link));
        }
        let mut siblings = within(&cloud.objects, &link.place, self.name);
        if let Some((user, _)) = siblings.find(|(_, sibling)| sibling.document["backupPool"] == path) {
            return Err(ApiError::in_use(self.noun, link, user));
        }
        if let Some((user, _)) = cloud.backend_services().find(|(_, service)| service["healthChecks"][0] == path) {
            return Err(ApiError::in_use(self.noun, link, user));
        }
        let target = link.clone();
        let identity = object.identity;
        Ok(Mutation { operation_type: "delete".to_owned(), target, identity, effect: Effect::Remove })
    }
}
