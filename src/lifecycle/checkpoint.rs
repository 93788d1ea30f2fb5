//! For a resource that brings a change in by itself, over several runs, and may have to take it back.

use serde_json::{Map as JsonMap, Value as Json};

use super::{Error, Run, Update};
use crate::property::{Change, ChangeKind, Merged, merge_patch, normalize};
use crate::value::Value;

impl Run {
    /// What the resource keeps in state for itself. It must hold no secret.
    pub fn memo(&self) -> &Json {
        &self.state.record.memo
    }

    pub fn set_memo(&mut self, memo: Json) {
        self.state.record.memo = memo;
    }

    /// For an output that comes from the provider, and not from Google.
    pub fn set_output(&mut self, name: &str, value: Value) {
        self.state.outputs.set(name, value);
    }

    /// The outputs that state held when this step began.
    pub fn saved_outputs(&self) -> Value {
        self.state.seen(self.definition())
    }

    /// Null if there is none.
    pub fn checkpoint(&self) -> &Value {
        &self.state.checkpoint
    }

    /// From now on, state keeps these `properties` of `outputs` with their secrets, and Diff reports a change.
    pub fn set_checkpoint(&mut self, outputs: &Value, properties: &[&str]) {
        self.unfinished();
        self.state.checkpoint = Value::object(properties.iter().map(|name| (*name, outputs.get(name).clone())));
    }

    pub fn clear_checkpoint(&mut self) {
        self.state.checkpoint = Value::Null;
    }

    /// The merge patch that changes these `properties` from what the outputs `from` have to what `to` has.
    pub async fn patch_between(
        &self,
        from: &Value,
        to: &Value,
        properties: &[&str],
    ) -> Result<JsonMap<String, Json>, Error> {
        let (table, place) = (&self.definition().table, &self.state.place);
        let change = |name: &&str| Change { path: (*name).into(), kind: ChangeKind::Update, replaces: false };
        let mut merged =
            Merged { desired: normalize(table, to, place), changes: properties.iter().map(change).collect() };
        self.resolve(&mut merged.desired).await?;
        Ok(merge_patch(table, &normalize(table, from, place), &merged, place)?)
    }
}

impl Update {
    /// The resource may have changed these properties without `converge`, so a failure ends with a last read.
    pub fn note_in_doubt(&mut self, properties: &[&str]) {
        let in_doubt = &mut self.run.unfinished().in_doubt;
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
