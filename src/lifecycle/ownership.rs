//! Whether the object that has a resource's name is the stack's own. Nothing is changed, deleted or adopted without that.

use serde_json::Value as Json;

use super::{Error, Run, Views};
use crate::google::{self, Condition, InsertEvidence, Operation, Receipt};
use crate::property::{Sides, decode, normalize, with_known};
use crate::value::Value;

/// What became of an insert whose outcome we had not seen.
#[derive(PartialEq)]
pub(super) enum Inserted {
    Ours,
    Absent,
    /// The name is taken, and nothing shows that we took it.
    Unproven,
}

/// Whether `object` is the one that the run or state knows. `None` if they hold nothing by which to tell.
pub(super) fn is_ours(run: &Run, object: &Json) -> Option<bool> {
    let known = run.known();
    let recorded = |key: &str| known.get(key).as_str().filter(|text| !text.is_empty());
    let instant = |text: &str| text.parse::<jiff::Timestamp>().ok();
    if let Some(id) = recorded("uniqueId") {
        return Some(object["id"] == id);
    }
    if let Some(created) = recorded("creationTimestamp").and_then(instant) {
        return Some(object["creationTimestamp"].as_str().and_then(instant) == Some(created));
    }
    run.resource.requests().recognizes(known, object)
}

/// Finds out what the insert with this `receipt` has done. If it made the object, the run then holds that object.
pub(super) async fn confirm_insert(run: &mut Run, receipt: &Receipt) -> Result<Inserted, Error> {
    // The read comes first: a request that arrives between the two must not look like someone else's.
    let mut object = run.fetch().await?;
    let mut evidence = InsertEvidence::None;
    let is_known = object.as_ref().is_some_and(|object| is_ours(run, object) == Some(true));
    if !is_known {
        evidence = run.api().confirm(run.address(), receipt).await?;
    }
    match &evidence {
        InsertEvidence::None => {}
        InsertEvidence::NameWasTaken => return Ok(Inserted::Unproven),
        InsertEvidence::Id(id) => {
            run.state.set_unique_id(id.as_deref());
            object = run.fetch().await?;
        }
        InsertEvidence::LatestCreation | InsertEvidence::Timing => object = run.fetch().await?,
    }

    let Some(object) = object else { return Ok(Inserted::Absent) };
    let is_proven = match evidence {
        InsertEvidence::LatestCreation => true,
        InsertEvidence::Timing => has_applied_settings(run, &object)?,
        _ => is_ours(run, &object) == Some(true),
    };
    if !is_proven {
        return Ok(Inserted::Unproven);
    }
    run.accept(object)?;
    run.state.unfinished().insert = None;
    Ok(Inserted::Ours)
}

fn has_applied_settings(run: &mut Run, object: &Json) -> Result<bool, Error> {
    let definition = run.definition();
    let state = &mut run.state;
    let mut found = decode(&definition.table, object, &state.place)?;
    found = with_known(&definition.table, &found, &state.applied, &Value::Null, &state.place);
    definition.set_identity(&mut found, &state.address);
    let live = normalize(&definition.table, &found, &state.place);
    let applied: &Value = &state.applied.clone();
    state.note_steering(definition, applied);
    let Views { wanted, applied, seen, .. } = &run.views(applied, applied, live);
    let sides = Sides { wanted, applied, seen, live: seen };
    Ok(run.state.comparison(&[]).merge(&definition.table, sides).changes.is_empty())
}

/// When pulumi-gcp is interrupted in a create, it leaves the operation's name in state and nothing of the object.
///
/// This waits for that operation, since until it ends a 404 does not mean that the object is gone. It returns whether
/// the create found the name taken, in which case the object of that name is someone else's.
pub(super) async fn inherited_create_lost_its_name(run: &Run) -> Result<bool, Error> {
    let operation = run.state.outputs.get("operation").as_str().filter(|name| !name.is_empty());
    let Some(name) = operation.filter(|_| run.object().is_null()) else { return Ok(false) };
    match run.api().follow(run.address(), Operation::named(name)).await {
        Ok(()) | Err(google::Error::OperationLost(_)) => Ok(false),
        Err(error) if error.ended_operation() => Ok(error.is(Condition::AlreadyExists)),
        Err(error) => Err(error.into()),
    }
}

/// The error for `Inserted::Unproven`.
pub(super) fn unproven(run: &Run) -> Error {
    Error::Unproven { import: run.definition().import_command(run.context(), run.address()) }
}

/// The error for a create whose name is taken. `source` is Google's refusal, if that is how we found out.
pub fn name_taken(run: &Run, source: Option<google::Error>) -> Error {
    if run.definition().options.replacement_order == super::ReplacementOrder::CreateFirst {
        return Error::NameInUse(source);
    }
    if run.context().predecessor().is_some_and(|old| old.address == *run.address()) {
        return Error::NameOfPredecessor(source);
    }
    Error::NameTaken { import: run.definition().import_command(run.context(), run.address()), source }
}
