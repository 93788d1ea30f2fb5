//! A function that reads one object of a resource's kind, by name or by link.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::identity::{IDENTITY, location_row};
use super::state::State;
use super::{Context, Definition, Error, Failure, Function, NAME, PROJECT, Resource, Run, Signature};
use crate::google::Address;
use crate::property::{Findings, Property, Table, Type, lookup_result, lookup_table};
use crate::value::Value;

pub struct Lookup {
    resource: &'static dyn Resource,
    signature: Signature,
}

impl Lookup {
    pub fn new(token: &'static str, description: &'static str, resource: &'static dyn Resource) -> Self {
        let definition = resource.definition();
        let is_argument = |name: &str| name == "selfLink" || IDENTITY.contains(&name);
        let mut result = lookup_table(&definition.table, is_argument);
        result.push(Property::new("id", Type::Text, "Its path from `projects/` on.").output().always());
        Self { resource, signature: Signature { token, description, arguments: definition.locating_rows(), result } }
    }

    async fn find(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let definition = self.resource.definition();
        let address = definition.locate(arguments, &context.defaults);
        let address = address.map_err(|cause| Failure::new(format!("look up the {}", definition.noun), cause))?;
        let mut run = Run::new(context, self.resource, State::new(address.clone()), Value::Null);
        let object =
            context.api.get(&address).await.map_err(Error::from).and_then(|found| found.ok_or(Error::NotFound));
        object.and_then(|object| run.accept(object)).map_err(|cause| definition.failure("look up", &address, cause))?;

        let mut result = lookup_result(&definition.table, &run.outputs());
        result.set("id", address.to_string());
        Ok(result)
    }
}

impl Function for Lookup {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn call<'a>(&'a self, context: &'a Context, arguments: &'a Value) -> BoxFuture<'a, Result<Value, Failure>> {
        self.find(context, arguments).boxed()
    }
}

impl Definition {
    /// The arguments by which a function is told which object it is about.
    pub fn locating_rows(&self) -> Table {
        let mut rows = vec![
            Property::new("name", Type::Formatted(&NAME), "Its name. Give this or `selfLink`."),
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
            None => {
                let mut findings = Findings::default();
                findings.refuse("name", "or selfLink is required");
                Err(Error::Invalid(findings.errors))
            }
        }
    }
}
