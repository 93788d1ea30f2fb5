//! Read: for a refresh, an import and `.get`. It never waits for health.

use super::ownership::{Inserted, confirm_insert, is_ours, unproven};
use super::state::{AUTONAMED, ONCE_AUTONAMED, State, programs_own};
use super::steering::steered;
use super::{Context, Error, Existing, Failure, Resource, Run, Saved, Views};
use crate::property::{importable, normalize, refreshed};
use crate::value::{Secrets, Value};

pub struct Found {
    pub saved: Saved,
    pub inputs: Value,
}

/// `None` if the object is gone. An import has nothing but the id.
pub async fn read(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
) -> Result<Option<Found>, Failure> {
    let definition = resource.definition();
    let id = existing.id.clone();
    context.note_refresh(true);
    let old_inputs = existing.inputs.clone();
    let is_import = existing.outputs.members().is_empty() && old_inputs.members().is_empty();
    let state = State::open(context, definition, existing).map_err(|cause| definition.failure("read", id, cause))?;

    let mut run = Run::new(context, resource, state, Value::Null);
    // An import and `.get` start without outputs, which is no loss.
    run.state.lacks_outputs &= !old_inputs.members().is_empty();
    run.state.record.imported |= is_import;
    if !look_up(&mut run).await.map_err(|cause| definition.failure("read", run.address(), cause))? {
        return Ok(None);
    }
    run.watch_for_drift(run.saved_outputs());
    resource.workflow().after_read(&mut run).await.map_err(|cause| definition.failure("read", run.address(), cause))?;
    let outputs = run.outputs_to_save();
    let mut live = normalize(&definition.table, &outputs, &run.state.place);
    resource.mapping().overlay_delegated(&mut live);
    let inputs = if is_import { imported_inputs(&run, &live) } else { refreshed_inputs(&run, old_inputs, &live) };
    Ok(Some(Found { saved: run.state.save(outputs), inputs }))
}

/// Whether state should go on holding the resource.
async fn look_up(run: &mut Run) -> Result<bool, Error> {
    if let Some(receipt) = run.state.pending_insert() {
        let inserted = confirm_insert(run, &receipt).await?;
        if inserted == Inserted::Unproven {
            run.context.reporter().warn(&format!("{}: {}", run.address(), unproven(run)));
        }
        return Ok(inserted != Inserted::Absent);
    }
    let Some(object) = run.fetch().await? else { return Ok(false) };
    if is_ours(run, &object) == Some(false) {
        let warning = format!("{} was deleted and made again elsewhere; state now holds the new one", run.address());
        run.context.reporter().warn(&warning);
    }
    run.accept(object)?;
    run.state.record.steered = steered(run).await?;
    Ok(true)
}

fn imported_inputs(run: &Run, live: &Value) -> Value {
    let mut inputs = importable(&run.definition().table, live);
    inputs.set("deletionPolicy", Value::Null);
    for property in run.state.record.steered.keys() {
        inputs.set(property, Value::Null);
    }
    run.resource.mapping().trim_import(&mut inputs);
    run.state.secrets.widened().mark(inputs)
}

fn refreshed_inputs(run: &Run, old_inputs: Value, live: &Value) -> Value {
    let table = &run.definition().table;
    let state = &run.state;
    let (old, secrets) = Secrets::split(old_inputs);
    let written = programs_own(table, &old, &state.place);
    let Views { wanted, seen, .. } = run.views(&written, &state.applied, live.clone());
    let mut inputs = refreshed(table, &wanted, &seen, &state.comparison(&[]));
    // What has not drifted stays as the program wrote it, however it was narrowed.
    for name in table.iter().map(|row| &row.name).filter(|name| wanted.get(name) != written.get(name)) {
        if inputs.get(name) == wanted.get(name) {
            inputs.set(name, written.get(name).clone());
        }
    }
    if inputs.get("name").is_null() || old.get(AUTONAMED).is_true() {
        inputs.set("name", old.get("name").clone());
        inputs.set(AUTONAMED, true);
    }
    inputs.set(ONCE_AUTONAMED, old.get(ONCE_AUTONAMED).clone());
    // An element of a list that has drifted may be anywhere in it now.
    let moved = |root: &str| inputs.get(root) != old.get(root);
    let marks = secrets.paths().map(|path| if moved(path.root()) { path.outside_lists() } else { path.clone() });
    // After a failed update the engine keeps the old inputs, so the live object may hold secrets that they lack.
    let known = state.secrets.widened();
    let drifted = known.paths().filter(|path| inputs.find(path) != old.find(path)).cloned();
    marks.chain(drifted).collect::<Secrets>().mark(inputs)
}
