//! What a resource or a function declares, and where it may add to the common lifecycle.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::{Map as JsonMap, Value as Json};

use super::naming::LONGEST_NAME;
use super::{Context, Error, Failure, Notice, Projection, Replacement, Run, Step, Update, Views};
use crate::google::{self, Address, Api, Reach, Request};
use crate::property::{Findings, Place, Property, Sides, Table};
use crate::value::{Path, Value};

pub struct Definition {
    pub token: &'static str,
    /// What messages call it.
    pub noun: &'static str,
    pub description: &'static str,
    /// The path to its objects within a location. `{property}` stands for the input that names their group.
    pub collection: &'static str,
    pub reach: Reach,
    /// For each of create, update and delete, unless the program sets `customTimeouts`.
    pub timeout: Duration,
    pub table: Table,
}

/// Top-level properties whose live value something else controls, each with what that is.
pub type Steered = BTreeMap<String, String>;

/// One mutation of an update.
#[derive(Debug)]
pub struct Call {
    pub request: Request,
    /// The top-level fields of the API's object that it changes.
    pub fields: Vec<String>,
}

impl Call {
    pub(super) fn changes(&self, property: &Property) -> bool {
        property.is_input() && self.fields.iter().any(|field| property.root_field() == Some(field))
    }

    pub fn new(field: &str, request: Request) -> Self {
        Self { request, fields: vec![field.to_owned()] }
    }

    /// `None` if there is nothing in the patch.
    pub fn patch(address: &Address, patch: JsonMap<String, Json>) -> Option<Self> {
        Self::covering(patch, |body| Request::patch(address, body))
    }

    /// One request for all of a patch, made from it. `None` if there is nothing in the patch.
    pub fn covering(patch: JsonMap<String, Json>, request: impl FnOnce(Json) -> Request) -> Option<Self> {
        let fields: Vec<_> = patch.keys().cloned().collect();
        (!fields.is_empty()).then(|| Self { request: request(patch.into()), fields })
    }
}

/// A plain resource needs only `definition`. Every tree here is clean and has no secret wrappers.
pub trait Resource: Send + Sync {
    fn definition(&self) -> &Definition;

    /// Whether pulumi-gcp has an input at this path that the table lacks.
    fn leaves_out(&self, _path: &Path) -> bool {
        false
    }

    /// The limit for a generated name.
    fn longest_name(&self) -> usize {
        LONGEST_NAME
    }

    /// Adds to checked inputs what others among them imply.
    fn complete(&self, _inputs: &mut Value) {}

    /// Rules across properties. `settings` have their defaults filled in; a rule that meets an unknown stays silent.
    /// `before` is null for a new object, and unknown where the caller cannot tell.
    fn judge(&self, _settings: &Value, _before: &Value, _findings: &mut Findings) {}

    /// A key of the provider's configuration that these inputs depend on, beyond those of the resource's own address.
    fn also_placed_by(&self, _inputs: &Value) -> Option<&'static str> {
        None
    }

    /// Folds derived rows, and the provider's `defaults`, into the rows that an insert sends.
    fn fold(&self, _inputs: &mut Value, _place: &Place, _defaults: &Value) {}

    /// Reads derived rows out of a decoded reply. `previous` are the outputs that state holds.
    fn unfold(&self, _decoded: &mut Value, _applied: &Value, _previous: &Value) {}

    /// Before Diff compares them, brings to one spelling what can be said through more than one row.
    fn align(&self, _views: &mut Views, _place: &Place, _defaults: &Value) {}

    /// Whether other objects hold on to it until they have its replacement, so that it cannot be deleted first.
    fn outlasts_its_replacement(&self) -> bool {
        false
    }

    /// Removes from an import's inputs the defaults that a table cannot state.
    fn trim_import(&self, _inputs: &mut Value) {}

    /// Judged by how the run last saw the object.
    fn steered<'a>(&'a self, _run: &'a Run) -> BoxFuture<'a, Result<Steered, Error>> {
        ready(Ok(Steered::new())).boxed()
    }

    /// In place of `steered`, for a resource whose own settings tell, so that Diff can know it offline.
    fn steered_by_settings(&self, _wanted: &Value, _applied: &Value, _seen: &Value) -> Option<Steered> {
        None
    }

    /// For an object without an id or a time of creation: whether it is the one of which the outputs are `known`.
    fn recognises(&self, _known: &Value, _object: &Json) -> Option<bool> {
        None
    }

    /// A line on how its VMs stand, while an operation without a long poll runs.
    fn progress<'a>(&'a self, _api: &'a Api, _at: &'a Address) -> BoxFuture<'a, Option<String>> {
        ready(None).boxed()
    }

    /// Corrects what the merge of an update arrived at.
    fn refine(&self, _desired: &mut Value, _sides: Sides, _place: &Place) {}

    /// The object in the form that the table describes, or `None` if it is gone.
    fn fetch<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Option<Json>, google::Error>> {
        api.get(at).boxed()
    }

    /// Every object in the collection of `at`.
    fn fetch_all<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Vec<Json>, google::Error>> {
        async { api.list(&Request::list(at)).await }.boxed()
    }

    /// Tells a preview what a create will do. It may put in `wanted` the values that the object will get instead.
    fn forecast_create<'a>(&'a self, _context: &'a Context, _wanted: &'a mut Value) -> BoxFuture<'a, ()> {
        ready(()).boxed()
    }

    /// For what has to surround a create.
    fn create<'a>(&'a self, run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        run.make().boxed()
    }

    /// For what has to surround a delete. `settings` are those last applied.
    fn delete<'a>(&'a self, run: &'a mut Run, settings: Value) -> BoxFuture<'a, Result<(), Error>> {
        run.remove(settings).boxed()
    }

    /// The request that makes the object from the table's `body`.
    fn insertion<'a>(&'a self, run: &'a Run, body: Json) -> BoxFuture<'a, Result<Request, Error>> {
        ready(Ok(Request::insert(run.address(), body))).boxed()
    }

    /// The calls that carry out a merge patch, in order.
    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, _desired: &Value) -> Result<Vec<Call>, Error> {
        Ok(Call::patch(run.address(), patch).into_iter().collect())
    }

    /// What the object still needs after an insert or an update, judged by how the run last saw it.
    fn follow_up<'a>(&'a self, _run: &'a Run) -> BoxFuture<'a, Result<Step, Error>> {
        ready(Ok(Step::Done)).boxed()
    }

    /// The next step in deleting it. `object` is as just fetched, and `settings` are those last applied.
    fn removal<'a>(
        &'a self,
        run: &'a Run,
        object: Option<&'a Json>,
        _settings: &'a Value,
    ) -> BoxFuture<'a, Result<Step, Error>> {
        ready(Ok(object.map_or(Step::Done, |_| Step::Last(Request::delete(run.address()))))).boxed()
    }

    /// Whether Google would refuse a replacement under another name while the old object exists.
    fn blocks_successor(&self, _changed: &[&str]) -> bool {
        false
    }

    /// What the user should know of a replacement. It must work offline.
    fn replacement_notice(&self, _replacement: &Replacement) -> Option<Notice> {
        None
    }

    /// The outputs that a preview shows for an update.
    fn predict(&self, projection: Projection) -> Value {
        projection.after
    }

    /// Tells a preview what an update will do. It changes nothing.
    fn forecast<'a>(&'a self, _update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        ready(Ok(())).boxed()
    }

    /// Makes an update's changes.
    fn apply<'a>(&'a self, update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        update.converge().boxed()
    }

    /// The places in `outputs` that may hold a secret which a killed run sent, and of which state knows nothing.
    fn possible_secrets(&self, _run: &Run, _saved: &Value, _outputs: &Value) -> Vec<Path> {
        Vec::new()
    }

    /// Runs when a refresh has read the object.
    fn after_read<'a>(&'a self, _run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        ready(Ok(())).boxed()
    }

    /// The time for a create or an update with these unchecked inputs, unless the program sets `customTimeouts`.
    fn timeout(&self, _inputs: &Value) -> Duration {
        self.definition().timeout
    }

    /// In a step that has no timeout, for how long one request is retried.
    fn retry_limit(&self, _inputs: &Value) -> Duration {
        self.definition().timeout
    }

    /// Runs last in a create or an update, when Google has stored the object.
    fn settle<'a>(&'a self, _run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        ready(Ok(())).boxed()
    }
}

pub struct Signature {
    pub token: &'static str,
    pub description: &'static str,
    pub arguments: Table,
    pub result: Table,
}

pub trait Function: Send + Sync {
    fn signature(&self) -> &Signature;

    /// `arguments` have passed the signature's table.
    fn call<'a>(&'a self, context: &'a Context, arguments: &'a Value) -> BoxFuture<'a, Result<Value, Failure>>;
}
