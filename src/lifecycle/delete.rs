//! Delete: only the object that state knows, and done only when it is gone.

use super::create::Inserted;
use super::state::State;
use super::{Context, Error, Existing, Failure, Resource, Run};
use crate::google::{self, Request};
use crate::property::{Property, Type};
use crate::runtime::{Progress, Repeat, retry, wait};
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
    // An engine that sends no inputs leaves only the outputs to say.
    let settings = if state.applied.members().is_empty() { &state.outputs } else { &state.applied };
    match deletion_policy(settings, &context.defaults).as_str() {
        Some("ABANDON") => Ok(()),
        Some("DELETE") => {
            let mut run = Run::new(context, resource, state, Value::Null);
            retry(&context.api.task, &mut Delete(&mut run)).await.map_err(failure)
        }
        _ => Err(failure(Error::DeletionPrevented)),
    }
}

struct Delete<'a>(&'a mut Run);

impl Repeat for Delete<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        let run = &mut *self.0;
        if let Some(request) = run.pending_insert()
            && run.confirm_insert(&request).await? == Inserted::Unproven
        {
            return Err(run.unproven());
        }
        let (api, address) = (run.api(), run.address());
        let Some(object) = api.get(address).await? else { return Ok(()) };
        if run.is_ours(&object) == Some(false) {
            return Err(Error::Supplanted);
        }
        match api.mutate(address, &Request::delete(address)).await {
            Err(error) if error.means_gone(address) => Ok(()),
            // The delete was accepted, so the object itself can tell how it ends.
            Err(google::Error::OperationLost(name)) => {
                let look = async || match api.get(address).await? {
                    Some(left) if left["id"] == object["id"] => {
                        Ok(Progress::Pending(format!("operation {name} is lost, and the object is still there")))
                    }
                    _ => Ok::<_, Error>(Progress::Done(())),
                };
                wait(&api.task, api.pace(), &mut || look()).await
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }
}
