//! Where a resource may add to the common lifecycle. Every tree here is normalized, and has no secret wrappers.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json};

use super::{Call, Context, Definition, Error, NextStep, Notice, Projection, Replacement, Run, Update, Views};
use super::{create_object, delete_object};
use crate::google::{self, Address, Api, Request};
use crate::property::{Findings, Place, Sides};
use crate::value::{Path, Secrets, Value};

/// A plain resource needs only `definition`. To go beyond that, implement one of the four traits below, and return
/// `self` from the method of its name. Without that second step the trait's methods are never called.
pub trait Resource: Send + Sync {
    fn definition(&self) -> &Definition;

    /// Adds to checked inputs what others among them imply.
    fn complete(&self, _inputs: &mut Value) {}

    /// Rules across properties. `settings` have their defaults filled in; a rule that meets an unknown stays silent.
    /// `before` is null for a new object, and unknown where the caller cannot tell.
    fn validate(&self, _settings: &Value, _before: &Value, _findings: &mut Findings) {}

    fn mapping(&self) -> &dyn Mapping {
        &Plain
    }

    fn requests(&self) -> &dyn Requests {
        &Plain
    }

    fn preview(&self) -> &dyn Preview {
        &Plain
    }

    fn workflow(&self) -> &dyn Workflow {
        &Plain
    }
}

/// For values that the table cannot map between the program and the API by itself. No I/O.
pub trait Mapping: Sync {
    /// A key of the provider's configuration that these inputs depend on, beyond those of the resource's own address.
    fn also_placed_by(&self, _inputs: &Value) -> Option<&'static str> {
        None
    }

    /// Folds derived rows, and the provider's `defaults`, into the rows that an insert sends.
    fn fold(&self, _inputs: &mut Value, _place: &Place, _defaults: &Value) {}

    /// Takes out of a new object's inputs what an insert cannot carry. The create then goes on as an update.
    fn defer(&self, _inputs: &mut Value) {}

    /// Reads derived rows out of a decoded reply. `previous` are the outputs that state holds.
    fn unfold(&self, _decoded: &mut Value, _applied: &Value, _previous: &Value, _defaults: &Value) {}

    /// For an object of which the resource manages only a part: brings the views down to that part. Unlike `align`, it
    /// holds for every comparison, also that of an update or a refresh.
    fn narrow(&self, _views: &mut Views, _defaults: &Value) {}

    /// Before Diff compares them, brings to one spelling what can be said through more than one row.
    fn align(&self, _views: &mut Views, _place: &Place, _defaults: &Value) {}

    /// Puts into normalized outputs what the resource has asked of another, for the properties that it leaves to that
    /// other. Diff and a refresh then find no change in them.
    fn overlay_delegated(&self, _outputs: &mut Value) {}

    /// Corrects the result of an update's merge.
    fn refine(&self, _desired: &mut Value, _sides: Sides, _place: &Place) {}

    /// Removes from an import's inputs the defaults that a table cannot state.
    fn trim_import(&self, _inputs: &mut Value) {}

    /// The outputs that repeat one of the `secrets` under another name.
    fn copies_of(&self, _secrets: &Secrets) -> Vec<Path> {
        Vec::new()
    }

    /// The places in `outputs` that may hold a secret which a killed run sent, and of which state knows nothing.
    fn possible_secrets(&self, _run: &Run, _saved: &Value, _outputs: &Value) -> Vec<Path> {
        Vec::new()
    }
}

/// For an object that is not simply read, inserted, patched and deleted at its own URL.
#[async_trait]
pub trait Requests: Sync {
    /// The object in the form that the table describes, or `None` if it is gone.
    async fn fetch(&self, api: &Api, address: &Address) -> Result<Option<Json>, google::Error> {
        api.get(address).await
    }

    /// Every object in the collection of `address`.
    async fn fetch_all(&self, api: &Api, address: &Address) -> Result<Vec<Json>, google::Error> {
        api.list(&Request::list(address)).await
    }

    /// For an object without an id or a time of creation: whether it is the one of which the outputs are `known`.
    fn recognizes(&self, _known: &Value, _object: &Json) -> Option<bool> {
        None
    }

    /// The request that makes the object from the table's `body`.
    async fn insertion(&self, run: &Run, body: Json) -> Result<Request, Error> {
        Ok(Request::insert(run.address(), body))
    }

    /// The calls that carry out a merge patch, in order.
    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, _desired: &Value) -> Result<Vec<Call>, Error> {
        Ok(Call::patch(run.address(), patch).into_iter().collect())
    }

    /// Makes a call conditional on the object being as the run last read it.
    fn guarded(&self, run: &Run, request: Request) -> Request {
        request.guarded_by(run.object())
    }

    /// For an object that shows a change only when its operation has ended: what to say while one may be running.
    fn work_under_way(&self, _object: &Json) -> Option<String> {
        None
    }

    /// What the object, as the run last read it, still needs after an insert or an update.
    async fn follow_up(&self, _run: &Run) -> Result<NextStep, Error> {
        Ok(NextStep::Done)
    }

    /// The next step in deleting it. `object` is as just fetched, and `settings` are those last applied.
    async fn removal(&self, run: &Run, object: Option<&Json>, _settings: &Value) -> Result<NextStep, Error> {
        Ok(match object {
            Some(_) => NextStep::Last(Request::delete(run.address())),
            None => NextStep::Done,
        })
    }
}

/// For a resource whose changes affect VMs. Nothing here changes anything at Google.
#[async_trait]
pub trait Preview: Sync {
    /// Says what a create will do. It may put in `wanted` the values that the object will get instead.
    async fn announce_create(&self, _context: &Context, _wanted: &mut Value) {}

    /// Says what an update will do.
    async fn announce_update(&self, _update: &mut Update) -> Result<(), Error> {
        Ok(())
    }

    /// The outputs that a preview shows for an update.
    fn predict(&self, projection: Projection) -> Value {
        projection.after
    }

    /// What the user should know although nothing differs. It must do without Google if need be.
    async fn remind(&self, _run: &mut Run) -> Option<Notice> {
        None
    }

    /// What the user should know of a replacement that Diff has found. It must do without Google if need be. An error
    /// refuses the replacement before any of its steps.
    async fn announce_replacement(
        &self,
        _context: &Context,
        _replacement: &Replacement<'_>,
    ) -> Result<Option<Notice>, Error> {
        Ok(None)
    }
}

/// For work around the usual steps, such as waiting for VMs or releasing in stages.
#[async_trait]
pub trait Workflow: Sync {
    async fn create(&self, run: &mut Run) -> Result<(), Error> {
        create_object(run).await
    }

    async fn update(&self, update: &mut Update) -> Result<(), Error> {
        update.converge().await
    }

    /// `settings` are those last applied.
    async fn delete(&self, run: &mut Run, settings: Value) -> Result<(), Error> {
        delete_object(run, settings).await
    }

    /// Runs last in `create_object` and in an update, when Google has stored the object.
    async fn after_change(&self, _run: &mut Run) -> Result<(), Error> {
        Ok(())
    }

    /// Runs when a refresh has read the object.
    async fn after_read(&self, _run: &mut Run) -> Result<(), Error> {
        Ok(())
    }

    /// `inputs` may be unchecked, and are null for a delete. `usual` is the definition's timeout.
    fn time_limits(&self, _inputs: &Value, usual: Duration) -> TimeLimits {
        TimeLimits { step: usual, retries: usual }
    }
}

pub struct TimeLimits {
    /// For the whole step, unless the program sets `customTimeouts`. `Duration::MAX` is no limit.
    pub step: Duration,
    /// In a step without a limit, for how long one request is retried.
    pub retries: Duration,
}

pub fn time_limits(resource: &dyn Resource, inputs: &Value) -> TimeLimits {
    resource.workflow().time_limits(inputs, resource.definition().timeout)
}

struct Plain;

impl Mapping for Plain {}
impl Requests for Plain {}
impl Preview for Plain {}
impl Workflow for Plain {}
