//! Read: for a refresh, an import and `.get`. It never waits for health.

use super::create::Inserted;
use super::state::{AUTONAMED, ONCE_AUTONAMED, State, as_written};
use super::{Context, Error, Existing, Failure, Resource, Run, Saved};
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
    let (id, old_inputs) = (existing.id.clone(), existing.inputs.clone());
    let is_import = existing.outputs.members().is_empty() && old_inputs.members().is_empty();
    let state = State::open(context, definition, existing).map_err(|cause| definition.failure("read", id, cause))?;

    let mut run = Run::new(context, resource, state, Value::Null);
    // An import, and `.get`, have no outputs yet, and have lost none.
    run.state.lacks_outputs &= !old_inputs.members().is_empty();
    run.state.record.imported |= is_import;
    if !run.look_up().await.map_err(|cause| definition.failure("read", run.address(), cause))? {
        return Ok(None);
    }
    resource.after_read(&mut run).await.map_err(|cause| definition.failure("read", run.address(), cause))?;
    let outputs = run.outputs_to_save();
    let live = normalize(&definition.table, &outputs, &run.state.place);
    let inputs = if is_import { run.imported_inputs(&live) } else { run.refreshed_inputs(old_inputs, &live) };
    Ok(Some(Found { saved: run.state.save(outputs), inputs }))
}

impl Run {
    /// Whether state should go on holding the resource.
    pub(super) async fn look_up(&mut self) -> Result<bool, Error> {
        if let Some(request) = self.pending_insert() {
            let inserted = self.confirm_insert(&request).await?;
            if inserted == Inserted::Unproven {
                self.context.reporter().warn(&format!("{}: {}", self.address(), self.unproven()));
            }
            return Ok(inserted != Inserted::Absent);
        }
        let Some(object) = self.fetch().await? else { return Ok(false) };
        if self.is_ours(&object) == Some(false) {
            let warning =
                format!("{} was deleted and made again elsewhere; state now holds the new one", self.address());
            self.context.reporter().warn(&warning);
        }
        self.accept(object)?;
        self.state.record.steered = self.steered().await?;
        Ok(true)
    }

    fn imported_inputs(&self, live: &Value) -> Value {
        let mut inputs = importable(&self.definition().table, live);
        inputs.set("deletionPolicy", Value::Null);
        self.state.record.steered.keys().for_each(|property| inputs.set(property, Value::Null));
        self.resource.trim_import(&mut inputs);
        self.state.secrets.widened().mark(inputs)
    }

    fn refreshed_inputs(&self, old_inputs: Value, live: &Value) -> Value {
        let (table, state) = (&self.definition().table, &self.state);
        let (old, secrets) = Secrets::split(old_inputs);
        let written = normalize(table, &as_written(&old), &state.place);
        let mut inputs = state.compare(&[], |comparison| refreshed(table, &written, live, comparison));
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
}
