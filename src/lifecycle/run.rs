//! One step's work on one object: what it knows so far, and how that becomes state whether it succeeds or fails.

use serde_json::Value as Json;

use super::delete::deletion_policy;
use super::drift::Baseline;
use super::ownership::{inherited_create_lost_its_name, is_ours};
use super::state::State;
use super::{Context, Definition, Error, Failure, Resource, Saved, Views, time_limits};
use crate::google::{Address, Api};
use crate::property::{decode, normalize, secret_paths, with_known};
use crate::value::{Secrets, Value};

pub struct Run {
    pub(super) context: Context,
    pub(super) resource: &'static dyn Resource,
    pub state: State,
    /// The program's normalized inputs. Null for a read or a delete.
    pub wanted: Value,
    /// When, by its own clock, Google took the first change of this run.
    pub first_change: Option<jiff::Timestamp>,
    /// The step is a create.
    pub is_new: bool,
    /// The program does not choose the name of the new object.
    pub has_generated_name: bool,
    pub(super) baselines: Vec<Baseline>,
    /// The latest reply about the object, and its decoded form.
    latest: Option<(Json, Value)>,
}

impl Run {
    pub(super) fn new(context: &Context, resource: &'static dyn Resource, state: State, wanted: Value) -> Self {
        let mut context = context.clone();
        if context.api.task.is_unlimited() {
            context.api.task = context.api.task.retrying_for(time_limits(resource, &wanted).retries);
        }
        context.api.progress = resource.definition().options.progress;
        Self {
            context,
            resource,
            state,
            wanted,
            first_change: None,
            is_new: false,
            has_generated_name: false,
            baselines: Vec::new(),
            latest: None,
        }
    }

    pub fn api(&self) -> &Api {
        &self.context.api
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn address(&self) -> &Address {
        &self.state.address
    }

    pub fn definition(&self) -> &'static Definition {
        self.resource.definition()
    }

    /// What the program asks for a property, or on a read what it last asked.
    pub fn asked(&self, property: &str) -> &Value {
        self.wanted.or(&self.state.applied).get(property)
    }

    /// Where state has secrets. In a create, where the program has.
    pub fn secrets(&self) -> &Secrets {
        &self.state.secrets
    }

    /// The object as Google last returned it.
    pub fn object(&self) -> &Json {
        self.latest.as_ref().map_or(&Json::Null, |(object, _)| object)
    }

    pub(super) async fn fetch(&self) -> Result<Option<Json>, Error> {
        if inherited_create_lost_its_name(self).await? {
            return Ok(None);
        }
        Ok(self.resource.requests().fetch(self.api(), self.address()).await?)
    }

    /// Reads the object again. It must still be there, and still be the one that state knows.
    pub async fn observe(&mut self) -> Result<(), Error> {
        let object = self.fetch().await?.ok_or(Error::Vanished)?;
        if is_ours(self, &object) == Some(false) {
            return Err(Error::OtherObject);
        }
        self.accept(object)
    }

    /// Takes `object` as the latest reply about it.
    pub fn accept(&mut self, object: Json) -> Result<(), Error> {
        let decoded = decode(&self.definition().table, &object, &self.state.place)?;
        self.state.secrets.extend(secret_paths(&self.definition().table, &decoded));
        self.latest = Some((object, decoded));
        if std::mem::take(&mut self.state.lacks_outputs) {
            let outputs = self.outputs();
            // The step that lost the outputs may have sent secrets, which the old inputs do not mark.
            let unmarked = self.resource.mapping().possible_secrets(self, &self.state.applied, &outputs);
            self.state.secrets.extend(unmarked);
            self.state.outputs = outputs;
        }
        Ok(())
    }

    /// What is known of the object's identity: from the latest reply, or else from state.
    pub(super) fn known(&self) -> &Value {
        self.latest.as_ref().map_or(&self.state.outputs, |(_, decoded)| decoded)
    }

    /// The outputs that state held when this step began, normalized.
    pub fn saved_outputs(&self) -> Value {
        self.state.seen(self.definition())
    }

    /// The outputs as of the latest reply, or as state had them if there was none.
    pub fn outputs(&self) -> Value {
        let State { outputs: previous, applied, place, address, .. } = &self.state;
        let Some((_, decoded)) = &self.latest else { return previous.clone() };
        let mut decoded = decoded.clone();
        self.resource.mapping().unfold(&mut decoded, applied, previous, &self.context.defaults);
        let mut outputs = with_known(&self.definition().table, &decoded, applied, previous, place);
        for row in
            self.definition().table.iter().filter(|row| row.is_own_output() && !previous.get(&row.name).is_null())
        {
            outputs.set(&row.name, previous.get(&row.name).clone());
        }
        self.definition().set_identity(&mut outputs, address);
        outputs.set("deletionPolicy", deletion_policy(applied, &self.context.defaults));
        outputs
    }

    /// The outputs, normalized.
    pub fn live(&self) -> Value {
        normalize(&self.definition().table, &self.outputs(), &self.state.place)
    }

    /// What to compare, given normalized inputs and outputs.
    pub(super) fn views(&self, wanted: &Value, applied: &Value, seen: Value) -> Views {
        let is_imported = self.state.record.imported;
        let mut views = Views { wanted: wanted.clone(), applied: applied.clone(), seen, is_imported };
        self.resource.mapping().narrow(&mut views, &self.context.defaults);
        views
    }

    /// The part of these normalized outputs that the program is compared with.
    pub fn managed(&self, outputs: Value) -> Value {
        self.views(&self.wanted, &self.state.applied, outputs).seen
    }

    pub fn limit_to(&mut self, limit: std::time::Duration) {
        self.context.api.task = self.api().task.at_most(limit);
    }

    /// Takes the object to be gone, so that a failure leaves nothing in state.
    pub(super) fn forget_object(&mut self) {
        self.latest = None;
        self.state.unfinished().insert = None;
    }

    /// Gives the step a little time of its own after the deadline or Ctrl-C.
    pub fn enter_grace_period(&mut self) {
        self.context.api.task = self.api().task.grace_period();
    }

    /// The outputs, once state knows which of them may be secrets that no input marks, and which have drifted unseen.
    pub(super) fn outputs_to_save(&mut self) -> Value {
        let outputs = self.outputs();
        let unmarked = self.resource.mapping().possible_secrets(self, &self.state.outputs, &outputs);
        self.state.secrets.extend(unmarked);
        self.hide_copies();
        self.record_drift();
        outputs
    }

    pub(super) fn hide_copies(&mut self) {
        let copies = self.resource.mapping().copies_of(&self.state.secrets.widened());
        self.state.secrets.extend(copies);
    }

    pub(super) fn succeed(mut self, secrets: &Secrets) -> Saved {
        self.state.applied = self.wanted.clone();
        self.state.adopt_secrets(&self.wanted, secrets);
        self.state.record.unfinished = None;
        self.state.record.imported = false;
        let outputs = self.outputs_to_save();
        self.state.save(outputs)
    }

    /// A failure that keeps the resource in state.
    pub(super) fn fail(mut self, verb: &str, cause: Error, secrets: &Secrets) -> Failure {
        self.state.unfinished().remember_secrets(secrets);
        self.state.secrets.extend(secrets.paths().cloned());
        let mut failure = self.definition().failure(verb, self.address(), cause);
        failure.is_from_create = self.is_new;
        let outputs = self.outputs_to_save();
        failure.saved = Some(Box::new(self.state.save(outputs)));
        failure
    }
}
