//! For a resource that brings a change in by itself, over several runs, and may have to take it back.

use serde_json::{Map as JsonMap, Value as Json};

use super::resolve::resolve_references;
use super::state::State;
use super::{Error, Run, Update};
use crate::property::{Change, ChangeKind, Merged, merge_patch, normalize};
use crate::value::Value;

impl State {
    /// What the resource keeps in state for itself. It must hold no secret.
    pub fn memo(&self) -> &Json {
        &self.record.memo
    }

    pub fn set_memo(&mut self, memo: Json) {
        self.record.memo = memo;
    }

    /// For an output that comes from the provider, and not from Google.
    pub fn set_output(&mut self, name: &str, value: Value) {
        self.outputs.set(name, value);
    }

    /// Whether state has a secret anywhere in this top-level property.
    pub fn has_secret_in(&self, property: &str) -> bool {
        self.secrets.paths().any(|path| path.root() == property)
    }

    /// The inputs that were last applied, normalized.
    pub fn applied(&self) -> &Value {
        &self.applied
    }

    /// Null if there is none.
    pub fn checkpoint(&self) -> &Value {
        &self.checkpoint
    }

    /// From now on, state keeps these `properties` of `outputs` with their secrets, and Diff reports a change.
    pub fn set_checkpoint(&mut self, outputs: &Value, properties: &[&str]) {
        self.mark_unfinished();
        self.checkpoint = Value::object(properties.iter().map(|name| (*name, outputs.get(name).clone())));
    }

    pub fn clear_checkpoint(&mut self) {
        self.checkpoint = Value::Null;
    }
}

/// The merge patch that changes these `properties` from what the outputs `from` have to what `to` has.
pub async fn patch_between(
    run: &Run,
    from: &Value,
    to: &Value,
    properties: &[&str],
) -> Result<JsonMap<String, Json>, Error> {
    let table = &run.definition().table;
    let place = &run.state.place;
    let change = |name: &&str| Change { path: (*name).into(), kind: ChangeKind::Update, replaces: false };
    let mut merged = Merged { desired: normalize(table, to, place), changes: properties.iter().map(change).collect() };
    resolve_references(run, &mut merged.desired).await?;
    Ok(merge_patch(table, &normalize(table, from, place), &merged, place)?)
}

impl Update {
    /// The resource may have changed these properties without `converge`, so a failure ends with a last read.
    pub fn note_in_doubt(&mut self, properties: &[&str]) {
        let in_doubt = &mut self.run.state.unfinished().in_doubt;
        in_doubt.retain(|name| !properties.contains(&name.as_str()));
        in_doubt.extend(properties.iter().map(|name| (*name).to_owned()));
    }

    /// The object now has these properties as the program asks for them, even if the step goes on to fail.
    pub fn note_applied(&mut self, properties: &[&str]) {
        for name in properties {
            self.run.state.applied.set(name, self.run.wanted.get(name).clone());
        }
    }

    /// Whether the program gives a secret anywhere in this top-level property.
    pub fn has_secret_in(&self, property: &str) -> bool {
        self.secrets.paths().any(|path| path.root() == property)
    }
}
