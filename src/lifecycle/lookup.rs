//! A function that reads one object of a resource's kind: by name, by link or by a filter.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::identity::location_row;
use super::state::State;
use super::{Context, Definition, Error, Failure, Function, NAME, PROJECT, Resource, Run, Signature};
use crate::google::{Address, Api, Request};
use crate::property::{Property, Table, Type, lookup_result, lookup_table};
use crate::value::Value;

pub struct Lookup {
    resource: &'static dyn Resource,
    signature: Signature,
}

impl Lookup {
    pub fn new(token: &'static str, description: &'static str, resource: &'static dyn Resource) -> Self {
        Self::taking(resource.definition().locating_rows(), token, description, resource)
    }

    /// `arguments` may be any of the locating rows, the search rows and `selfLinkUnique`. The result repeats them.
    pub fn taking(
        arguments: Table,
        token: &'static str,
        description: &'static str,
        resource: &'static dyn Resource,
    ) -> Self {
        let is_argument = |name: &str| arguments.iter().any(|row| row.name == name);
        let mut result = lookup_table(&resource.definition().table, &is_argument);
        result.extend(search_rows().into_iter().filter(|row| is_argument(&row.name)));
        result.push(Property::new("id", Type::Text, "Its path from `projects/` on.").output().always());
        Self { resource, signature: Signature { token, description, arguments, result } }
    }

    /// The object's address, and its numeric id if the arguments insist on one.
    async fn locate<'a>(&self, context: &Context, arguments: &'a Value) -> Result<(Address, Option<&'a str>), Error> {
        let definition = self.resource.definition();
        let defaults = &context.defaults;
        if let Some(link) = arguments.get("selfLinkUnique").as_str() {
            let (link, id) = link.split_once("?uniqueId=").map_or((link, None), |(link, id)| (link, Some(id)));
            return Ok((definition.parse_id(link, defaults)?, id));
        }
        if arguments.get("filter").is_set() {
            let mut unnamed = arguments.clone();
            unnamed.set("name", "");
            let collection = definition.address(&unnamed, defaults)?;
            let found = search(&context.api, &collection, arguments).await?;
            return Ok((collection.sibling(definition.collection, found["name"].as_str().unwrap_or_default()), None));
        }
        let others = ["selfLink", "selfLinkUnique", "filter"];
        let offered = others.into_iter().filter(|name| self.signature.arguments.iter().any(|row| row.name == *name));
        match arguments.get("name").or(arguments.get("selfLink")) {
            Value::Null => Err(Error::missing("name", &offered.collect::<Vec<_>>())),
            _ => Ok((definition.locate(arguments, defaults)?, None)),
        }
    }
}

/// The arguments by which a function is told to search a collection.
pub fn search_rows() -> Table {
    vec![
        Property::new("filter", Type::Text, "An expression in Google's list syntax, such as `name eq web-.*`."),
        Property::new("mostRecent", Type::Bool, "Takes the newest of several that match, in place of failing."),
    ]
}

/// The one object that the search rows among `arguments` pick from the collection that holds `collection`.
pub async fn search(api: &Api, collection: &Address, arguments: &Value) -> Result<Json, Error> {
    let filter = arguments.get("filter").as_str().unwrap_or_default();
    let matches: Vec<Json> = api.list(&Request::list(collection).with_query("filter", filter)).await?;
    if matches.len() > 1 && !arguments.get("mostRecent").is_true() {
        return Err(Error::Ambiguous(matches.len()));
    }
    let created = |object: &Json| object["creationTimestamp"].as_str()?.parse::<jiff::Timestamp>().ok();
    matches.into_iter().max_by_key(created).ok_or(Error::NoMatch)
}

#[async_trait]
impl Function for Lookup {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let definition = self.resource.definition();
        let located = self.locate(context, arguments).await;
        let (address, unique_id) =
            located.map_err(|cause| Failure::new(format!("look up the {}", definition.noun), cause))?;
        let mut run = Run::new(context, self.resource, State::new(address.clone()), Value::Null);
        let is_meant = |object: &Json| unique_id.is_none_or(|id| object["id"] == id);
        let object = context.api.get(&address).await.map_err(Error::from);
        let object = object.and_then(|found| found.filter(is_meant).ok_or(Error::NotFound));
        object.and_then(|object| run.accept(object)).map_err(|cause| definition.failure("look up", &address, cause))?;

        let mut result = lookup_result(&definition.table, &run.outputs());
        result.set("id", address.to_string());
        for row in &search_rows() {
            result.set(&row.name, arguments.get(&row.name).clone());
        }
        Ok(result)
    }
}

impl Definition {
    /// The arguments by which a function is told which object it is about.
    pub fn locating_rows(&self) -> Table {
        let mut rows = vec![
            Property::new("name", Type::Formatted(&NAME), "Its name."),
            Property::new("selfLink", Type::Text, "Its self link or id, which then decides over all other arguments."),
            Property::new("project", Type::Formatted(&PROJECT), "Its project. Without one, the provider's is taken."),
        ];
        rows.extend(location_row(self.reach));
        rows
    }

    pub fn locate(&self, arguments: &Value, defaults: &Value) -> Result<Address, Error> {
        match arguments.get("selfLink").as_str() {
            Some(link) => self.parse_id(link, defaults),
            None if arguments.get("name").is_set() => self.address(arguments, defaults),
            None => Err(Error::missing("name", &["selfLink"])),
        }
    }
}
