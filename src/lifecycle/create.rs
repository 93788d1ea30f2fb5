//! Create: it never adopts an object, and never loses one that it may have made.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delete::deletion_policy;
use super::state::{AUTONAMED, State, reveal};
use super::unnumbered::Attempt;
use super::{Context, Error, Failure, Resource, Run, Saved, Steered};
use crate::google::{self, Condition, RequestId, Service};
use crate::property::{Place, normalize, predicted};
use crate::runtime::{Interrupt, Repeat, retry};
use crate::value::Value;

/// Pulumi waits for it.
const CLEAN_UP_AFTER_CANCEL: Duration = Duration::from_secs(30);

pub async fn preview_create(context: &Context, resource: &dyn Resource, inputs: Value) -> Value {
    let definition = resource.definition();
    let (inputs, secrets) = reveal(context, definition, inputs);
    let place = definition.address(&inputs, &context.defaults).map(|address| address.place());
    let mut wanted = normalize(&definition.table, &inputs, place.as_ref().unwrap_or(&Place::anywhere()));
    resource.forecast_create(context, &mut wanted).await;
    let mut outputs = predicted(&definition.table, &wanted, &Value::Unknown, place.as_ref().ok());
    outputs.set("deletionPolicy", deletion_policy(&wanted, &context.defaults));

    secrets.widened().mark(outputs)
}

pub async fn create(context: &Context, resource: &'static dyn Resource, inputs: Value) -> Result<Saved, Failure> {
    let definition = resource.definition();
    let (inputs, secrets) = reveal(context, definition, inputs);
    let address = definition.address(&inputs, &context.defaults);
    let state = State::new(address.map_err(|cause| definition.failure("create", &context.logical_name, cause))?);
    let wanted = normalize(&definition.table, &inputs, &state.place);
    let mut run = Run::new(context, resource, state, wanted);
    run.is_new = true;
    run.has_generated_name = inputs.get(AUTONAMED).is_true();

    let outcome = match resource.create(&mut run).await {
        Err(cause) if !run.may_exist_after(&cause).await => {
            return Err(definition.failure("create", run.address(), cause));
        }
        outcome => outcome,
    };
    context.note_created(run.address());
    match outcome {
        Ok(()) => Ok(run.succeed(&secrets)),
        Err(cause) => Err(run.fail("create", cause, &secrets)),
    }
}

/// What is on record of an insert that is not known to have made the object.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum PendingInsert {
    Numbered(RequestId),
    Unnumbered(Attempt),
}

/// What became of an insert whose outcome we had not seen.
#[derive(PartialEq)]
pub(super) enum Inserted {
    Ours,
    Absent,
    /// The name is taken, and nothing shows that we took it.
    Unproven,
}

impl Run {
    /// All of a create.
    pub async fn make(&mut self) -> Result<(), Error> {
        self.insert().await?;
        if let Err(cause) = self.follow_up().await {
            // Its request may have set what the last look did not show.
            self.unfinished().in_doubt = self.wanted.members().keys().cloned().collect();
            return Err(cause);
        }
        self.resource.settle(self).await
    }

    /// As `make`, with other values than the program's for some top-level properties. `steered` says what will keep
    /// those that the program sets from going back to its values.
    pub async fn make_with(&mut self, values: &Value, steered: Steered) -> Result<(), Error> {
        let asked = self.wanted.clone();
        values.members().iter().for_each(|(name, value)| self.wanted.set(name, value.clone()));
        let outcome = self.make().await;
        for name in values.members().keys() {
            self.wanted.set(name, asked.get(name).clone());
            self.state.applied.set(name, asked.get(name).clone());
        }
        self.state.record.steered = steered;
        outcome
    }

    /// Deletes what a failed create has made, also after Ctrl-C or the deadline. Whether or not that succeeds, state
    /// will not hold it. Returns whether there may have been anything to delete.
    pub async fn discard(&mut self) -> Result<bool, Error> {
        if self.pending_insert().is_none() && self.object().is_null() {
            return Ok(false);
        }
        let task = &self.api().task;
        let task = match task.interruption() {
            Some(Interrupt::Cancelled) => task.uncancellable(CLEAN_UP_AFTER_CANCEL),
            _ => task.limited_to(self.definition().timeout),
        };
        self.context.api = self.api().within(task);
        let outcome = self.remove(self.wanted.clone()).await;
        self.forget_object();
        outcome.map(|()| true)
    }

    /// Makes the object from `wanted`. While that is in doubt, the record holds the request's id.
    async fn insert(&mut self) -> Result<(), Error> {
        let task = self.api().task.clone();
        retry(&task, &mut Insert(self)).await
    }

    /// State already holds the resource, and a failure cannot take it out. So it stays unconfirmed, or else a later step
    /// would miss the object, or take for ours whichever has the name.
    pub(super) async fn insert_again(&mut self, earlier: PendingInsert) -> Result<(), Error> {
        self.insert().await.inspect_err(|_| {
            self.unfinished().insert.get_or_insert(earlier);
        })
    }

    pub(super) fn pending_insert(&self) -> Option<PendingInsert> {
        self.state.record.unfinished.as_ref()?.insert.clone()
    }

    pub(super) async fn confirm_insert(&mut self, pending: &PendingInsert) -> Result<Inserted, Error> {
        match pending {
            PendingInsert::Numbered(request) => self.confirm_request(request).await,
            PendingInsert::Unnumbered(attempt) => self.confirm_attempt(attempt).await,
        }
    }

    /// The one proof of ownership is the operation that carries our request's id, or the object id that it gave us.
    async fn confirm_request(&mut self, request: &RequestId) -> Result<Inserted, Error> {
        let (api, address) = (self.api().clone(), self.address().clone());
        let mut object = self.fetch().await?;
        if object.as_ref().and_then(|object| self.is_ours(object)) != Some(true)
            && let Some(operation) = api.find_operation(&address, request).await?
        {
            let target = operation.id_of(&address);
            match api.finish(&address, operation).await {
                Err(error) if error.is(Condition::AlreadyExists) => return Ok(Inserted::Unproven),
                Err(error) if !error.ended_operation() => return Err(error.into()),
                _ => self.state.outputs.set("uniqueId", target.map_or(Value::Null, Value::from)),
            }
            object = self.fetch().await?;
        }
        match object {
            None => Ok(Inserted::Absent),
            Some(object) if self.is_ours(&object) == Some(true) => {
                self.accept(object)?;
                self.unfinished().insert = None;
                Ok(Inserted::Ours)
            }
            Some(_) => Ok(Inserted::Unproven),
        }
    }

    pub(super) fn unproven(&self) -> Error {
        Error::Unproven { import: self.definition().import_command(&self.context, self.address()) }
    }

    /// Takes a last look, and says whether state has to keep the resource.
    async fn may_exist_after(&mut self, cause: &Error) -> bool {
        let Some(request) = self.pending_insert() else { return !self.object().is_null() };
        // A request that Google has not answered may be carried out even after our look.
        let was_answered = matches!(cause, Error::Google(error) if error.was_answered());
        self.enter_overtime();
        !(was_answered && self.confirm_insert(&request).await.is_ok_and(|inserted| inserted != Inserted::Ours))
    }

    pub(super) fn name_taken(&mut self, source: google::Error) -> Error {
        self.unfinished().insert = None;
        if self.resource.outlasts_its_replacement() {
            return Error::NameInUse(source);
        }
        if self.context.predecessor().is_some_and(|old| old.address == *self.address()) {
            return Error::NameOfPredecessor(source);
        }
        Error::NameTaken {
            import: self.definition().import_command(&self.context, self.address()),
            source: Some(source),
        }
    }

    /// For a resource that finds by itself what Google would not refuse.
    pub fn name_in_use(&self) -> Error {
        let import = self.definition().import_command(&self.context, self.address());
        Error::NameTaken { import, source: None }
    }
}

struct Insert<'a>(&'a mut Run);

impl Repeat for Insert<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        let run = &mut *self.0;
        // An operation that failed or got lost may have made the object all the same.
        if let Some(earlier) = run.pending_insert() {
            match run.confirm_insert(&earlier).await? {
                Inserted::Ours => return Ok(()),
                Inserted::Unproven => return Err(run.unproven()),
                Inserted::Absent => {}
            }
        }
        let (api, address, table) = (run.api().clone(), run.address().clone(), &run.definition().table);
        run.wanted.set("name", address.name.as_str());
        let request = run.resource.insertion(run, run.body().await?).await?;
        run.state.applied = run.wanted.clone();
        run.state.outputs = predicted(table, &run.wanted, &Value::Null, Some(&run.state.place));
        run.definition().stamp(&mut run.state.outputs, &address);
        if address.scope.service() == Service::Container {
            return run.insert_unnumbered(&request).await;
        }

        let id = RequestId::random();
        run.unfinished().insert = Some(PendingInsert::Numbered(id.clone()));
        let operation = match api.start(&address, &request, &id).await {
            Ok(operation) => operation,
            Err(unstarted) if unstarted.in_doubt => return Err(unstarted.error.into()),
            Err(unstarted) if unstarted.error.is(Condition::AlreadyExists) => {
                return Err(run.name_taken(unstarted.error));
            }
            Err(unstarted) => {
                run.unfinished().insert = None;
                return Err(unstarted.error.into());
            }
        };
        run.first_change = operation.insert_time;
        run.state.outputs.set("uniqueId", operation.id_of(&address).map_or(Value::Null, Value::from));
        match api.finish(&address, operation).await {
            Err(error) if error.is(Condition::AlreadyExists) => return Err(run.name_taken(error)),
            outcome => outcome?,
        }
        run.observe().await?;
        run.unfinished().insert = None;
        Ok(())
    }
}
