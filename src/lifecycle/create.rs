//! Create: it never adopts an object, and never loses one that it may have made.

use std::time::Duration;

use super::delete::deletion_policy;
use super::ownership::{Inserted, confirm_insert, name_taken, unproven};
use super::resolve::insert_body;
use super::state::{AUTONAMED, State, reveal};
use super::steps::follow_up;
use super::{Context, Error, Failure, Resource, Run, Saved, Steered, Update, delete_object};
use crate::google::{self, Condition, Receipt, Submission};
use crate::property::{Place, normalize, predicted};
use crate::runtime::{Interrupt, Repeat, retry};
use crate::value::Value;

/// Pulumi does not exit until the clean-up has ended.
const CLEAN_UP_AFTER_CANCEL: Duration = Duration::from_secs(30);

pub async fn preview_create(context: &Context, resource: &dyn Resource, inputs: Value) -> Value {
    let definition = resource.definition();
    let (inputs, secrets) = reveal(context, definition, inputs);
    let place = definition.address(&inputs, &context.defaults).map(|address| address.place());
    let mut wanted = normalize(&definition.table, &inputs, place.as_ref().unwrap_or(&Place::anywhere()));
    resource.preview().announce_create(context, &mut wanted).await;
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
    run.state.secrets = secrets.clone();
    run.has_generated_name = inputs.get(AUTONAMED).is_true();

    let mut outcome = match resource.workflow().create(&mut run).await {
        Err(cause) if !may_exist_after(&mut run, &cause).await => {
            return Err(definition.failure("create", run.address(), cause));
        }
        outcome => outcome,
    };
    context.note_created(run.address());
    if outcome.is_ok() && insertable(&run) != run.wanted {
        let mut update = Update::after_insert(run);
        outcome = update.converge().await;
        run = update.run;
    }
    match outcome {
        Ok(()) => Ok(run.succeed(&secrets)),
        Err(cause) => Err(run.fail("create", cause, &secrets)),
    }
}

/// What the run wants, less what an insert cannot carry.
fn insertable(run: &Run) -> Value {
    let mut inputs = run.wanted.clone();
    run.resource.mapping().defer(&mut inputs);
    inputs
}

/// The usual work of a create.
pub async fn create_object(run: &mut Run) -> Result<(), Error> {
    insert(run).await?;
    if let Err(cause) = follow_up(run).await {
        // Its request may have set what the last read did not show.
        run.state.unfinished().in_doubt = run.wanted.members().keys().cloned().collect();
        return Err(cause);
    }
    run.watch_for_drift(run.live());
    run.resource.workflow().after_change(run).await
}

/// As `create_object`, with other `values` than the program's for some top-level properties. `steered` says what will
/// keep those that the program sets from going back to its values.
pub async fn create_object_with(run: &mut Run, values: &Value, steered: Steered) -> Result<(), Error> {
    let asked = run.wanted.clone();
    for (name, value) in values.members() {
        run.wanted.set(name, value.clone());
    }
    let outcome = create_object(run).await;
    for name in values.members().keys() {
        run.wanted.set(name, asked.get(name).clone());
        run.state.applied.set(name, asked.get(name).clone());
    }
    let earlier = run.context().predecessor().map_or(Value::Null, |old| old.applied);
    let is_new_value = |name: &String| asked.get(name).is_set() && asked.get(name) != earlier.get(name);
    let is_withheld = |name: &String| is_new_value(name) && asked.get(name) != values.get(name);
    run.state.record.has_withheld_change = steered.keys().any(is_withheld);
    run.state.record.steered = steered;
    outcome
}

/// Deletes what a failed create has made, also after Ctrl-C or the deadline. Whether or not that succeeds, state will
/// not hold it. Returns whether there may have been anything to delete.
pub async fn discard_object(run: &mut Run) -> Result<bool, Error> {
    if run.state.pending_insert().is_none() && run.object().is_null() {
        return Ok(false);
    }
    let task = &run.api().task;
    let task = match task.interruption() {
        Some(Interrupt::Cancelled) => task.uncancellable(CLEAN_UP_AFTER_CANCEL),
        _ => task.limited_to(run.definition().timeout),
    };
    run.context.api.task = task;
    let outcome = delete_object(run, run.wanted.clone()).await;
    run.forget_object();
    outcome.map(|()| true)
}

/// For an update that finds that the `earlier` insert made nothing. State already holds the resource, and a failure
/// cannot take it out. So it stays unconfirmed, or a later step would take for ours whichever object has the name.
pub(super) async fn insert_again(run: &mut Run, earlier: Receipt) -> Result<(), Error> {
    let outcome = insert(run).await;
    if outcome.is_err() {
        run.state.unfinished().insert.get_or_insert(earlier);
    }
    outcome
}

/// Makes the object from `wanted`. While that is in doubt, the record holds the request's receipt.
async fn insert(run: &mut Run) -> Result<(), Error> {
    let task = run.api().task.clone();
    retry(&task, &mut Insert(run)).await
}

/// After a failed create: whether the object may exist, so that state has to keep the resource.
async fn may_exist_after(run: &mut Run, cause: &Error) -> bool {
    let Some(receipt) = run.state.pending_insert() else { return !run.object().is_null() };
    run.enter_grace_period();
    // A request that Google has not answered may be carried out even after our look.
    if !matches!(cause, Error::Google(error) if error.was_answered()) {
        return true;
    }
    !matches!(confirm_insert(run, &receipt).await, Ok(Inserted::Absent | Inserted::Unproven))
}

struct Insert<'a>(&'a mut Run);

impl Repeat for Insert<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        let run = &mut *self.0;
        // An operation that failed or got lost may have made the object all the same.
        if let Some(earlier) = run.state.pending_insert() {
            match confirm_insert(run, &earlier).await? {
                Inserted::Ours => return Ok(()),
                Inserted::Unproven => return Err(unproven(run)),
                Inserted::Absent => {}
            }
        }
        let api = run.api().clone();
        let address = run.address().clone();
        let definition = run.definition();
        run.wanted.set("name", address.name.as_str());
        let inputs = insertable(run);
        let request = run.resource.requests().insertion(run, insert_body(run, inputs.clone()).await?).await?;
        run.state.applied = inputs;
        run.state.outputs = predicted(&definition.table, &run.state.applied, &Value::Null, Some(&run.state.place));
        definition.set_identity(&mut run.state.outputs, &address);

        // An earlier request that may yet arrive stays on record until another takes its place.
        run.state.unfinished().insert.take_if(|earlier| !earlier.may_yet_arrive());
        if !address.service.has_request_ids && run.fetch().await?.is_some() {
            return resolve_name_conflict(run, None).await;
        }
        let operation = match api.submit(&address, &request).await {
            Submission { outcome, receipt: Some(receipt) } => {
                run.state.unfinished().insert = Some(receipt);
                outcome?
            }
            Submission { outcome: Err(error), .. } if error.is(Condition::AlreadyExists) => {
                return resolve_name_conflict(run, Some(error)).await;
            }
            Submission { outcome, .. } => outcome?,
        };

        run.first_change = operation.started;
        run.state.set_unique_id(operation.target_id.as_deref());
        match api.follow(&address, operation).await {
            Err(error) if error.is(Condition::AlreadyExists) => {
                run.state.unfinished().insert = None;
                return Err(name_taken(run, Some(error)));
            }
            outcome => outcome?,
        }
        run.observe().await?;
        run.state.unfinished().insert = None;
        Ok(())
    }
}

/// Succeeds if what has taken the name is our own earlier request, which has arrived late.
async fn resolve_name_conflict(run: &mut Run, refusal: Option<google::Error>) -> Result<(), Error> {
    let Some(earlier) = run.state.pending_insert() else { return Err(name_taken(run, refusal)) };
    match confirm_insert(run, &earlier).await? {
        Inserted::Ours => Ok(()),
        Inserted::Absent | Inserted::Unproven => Err(unproven(run)),
    }
}
