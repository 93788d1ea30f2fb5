//! Delete: only the object that state knows, and done only when it is gone.

use serde_json::Value as Json;

use super::ownership::{Inserted, confirm_insert, is_ours, unproven};
use super::protection::is_protected;
use super::state::State;
use super::steps::{Procedure, run_steps};
use super::{Context, Error, Existing, Failure, NextStep, Resource, Run};
use crate::google;
use crate::property::{Property, Type};
use crate::runtime::{Progress, wait};
use crate::value::Value;

pub const DELETION_POLICIES: Type = Type::Choice(&["DELETE", "PREVENT", "ABANDON"]);

pub fn deletion_policy_row() -> Property {
    let description = "What deleting the resource does: it deletes the object, fails, or forgets the object and leaves \
                       it at Google. Without one, the provider's applies, and without that `DELETE`.";
    Property::new("deletionPolicy", DELETION_POLICIES, description).client_side().always()
}

pub(super) fn deletion_policy(inputs: &Value, defaults: &Value) -> Value {
    inputs.get("deletionPolicy").or(defaults.get("deletionPolicy")).or(&"DELETE".into()).clone()
}

pub async fn delete(context: &Context, resource: &'static dyn Resource, existing: Existing) -> Result<(), Failure> {
    let definition = resource.definition();
    let id = existing.id.clone();
    let failure = |cause| definition.failure("delete", &id, cause);
    let state = State::open(context, definition, existing).map_err(failure)?;
    let settings = state.settings().clone();
    let is_protected =
        is_protected(definition, &state, &context.defaults) && !context.has_unprotected_successor(&state.address);
    match deletion_policy(&settings, &context.defaults).as_str() {
        Some("ABANDON") => {}
        Some("DELETE") if is_protected => return Err(failure(Error::Protected)),
        Some("DELETE") => {
            context.refuse_to_finish_move(&state.address, &state.outputs).map_err(failure)?;
            let mut run = Run::new(context, resource, state, Value::Null);
            resource.workflow().delete(&mut run, settings).await.map_err(failure)?;
        }
        _ => return Err(failure(Error::DeletionPrevented)),
    }
    Ok(())
}

/// The usual work of a delete. `settings` are those last applied.
pub async fn delete_object(run: &mut Run, settings: Value) -> Result<(), Error> {
    run_steps(run, Deletion { settings, object: None }).await
}

struct Deletion {
    settings: Value,
    /// As of the latest step.
    object: Option<Json>,
}

impl Procedure for Deletion {
    async fn next(&mut self, run: &mut Run) -> Result<NextStep, Error> {
        if let Some(receipt) = run.state.pending_insert()
            && confirm_insert(run, &receipt).await? == Inserted::Unproven
        {
            return Err(unproven(run));
        }
        self.object = run.fetch().await?;
        if self.object.as_ref().is_some_and(|object| is_ours(run, object) == Some(false)) {
            return Err(Error::OtherObject);
        }
        run.resource.requests().removal(run, self.object.as_ref(), &self.settings).await
    }

    async fn conclude(&mut self, run: &mut Run, outcome: Result<(), google::Error>) -> Result<(), Error> {
        let run = &*run;
        let deleted = self.object.as_ref().map(|object| &object["id"]);
        match outcome {
            Err(error) if error.means_gone(run.address()) => Ok(()),
            // The delete was accepted, so the object itself can tell how it ends.
            Err(google::Error::OperationLost(name)) => {
                let look = async || match run.fetch().await? {
                    Some(left) if Some(&left["id"]) == deleted => {
                        Ok(Progress::Pending(format!("operation {name} is lost, and the object is still there")))
                    }
                    _ => Ok::<_, Error>(Progress::Done(())),
                };
                wait(&run.api().task, run.api().pace(), &mut || look()).await
            }
            outcome => Ok(outcome?),
        }
    }
}
