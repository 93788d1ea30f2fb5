//! Sends the calls of an update, and records in state which of them have been made.

use serde_json::{Map as JsonMap, Value as Json};

use super::resolve::resolve_references;
use super::steps::follow_up;
use super::{Error, Run, Update};
use crate::google::{Address, Request};
use crate::property::{Property, claimed, merge_patch};
use crate::runtime::{Repeat, retry};

/// One mutation of an update.
#[derive(Debug)]
pub struct Call {
    pub request: Request,
    /// What it changes: top-level fields of the API's object, or the names of properties.
    pub fields: Vec<String>,
}

impl Call {
    fn changes(&self, property: &Property) -> bool {
        let is_in = |field: &String| property.is_input() && property.root_field() == Some(field);
        self.fields.contains(&property.name) || self.fields.iter().any(is_in)
    }

    pub fn new(field: &str, request: Request) -> Self {
        Self { request, fields: vec![field.to_owned()] }
    }

    /// `None` if there is nothing in the patch.
    pub fn patch(address: &Address, patch: JsonMap<String, Json>) -> Option<Self> {
        Self::covering(patch, |body| Request::patch(address, body))
    }

    /// One request for all of a patch, made from it. `None` if there is nothing in the patch.
    pub fn covering(patch: JsonMap<String, Json>, request: impl FnOnce(Json) -> Request) -> Option<Self> {
        let fields: Vec<_> = patch.keys().cloned().collect();
        (!fields.is_empty()).then(|| Self { request: request(patch.into()), fields })
    }
}

impl Update {
    /// Takes the live object to what the program asks for.
    pub async fn converge(&mut self) -> Result<(), Error> {
        self.converge_except(&[]).await
    }

    /// As `converge`, but these top-level properties are neither sent nor counted as applied.
    pub async fn converge_except(&mut self, held_back: &[&str]) -> Result<(), Error> {
        let task = self.run.api().task.clone();
        self.run.state.mark_unfinished();
        retry(&task, &mut Converge { update: self, held_back, is_fresh: true }).await?;
        self.run.state.unfinished().in_doubt.clear();
        follow_up(&mut self.run).await
    }
}

/// One pass from the live object to the desired one. A conflict or a lost operation leads to another.
struct Converge<'a> {
    update: &'a mut Update,
    held_back: &'a [&'a str],
    /// The run has just read the object.
    is_fresh: bool,
}

impl Repeat for Converge<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_fresh) {
            self.update.run.observe().await?;
        }
        let held_back = self.held_back;
        let mut merged = self.update.merged();
        merged.changes.retain(|change| !held_back.contains(&change.path.root()));
        let run = &mut self.update.run;
        resolve_references(run, &mut merged.desired).await?;
        let patch = merge_patch(&run.definition().table, &run.managed(run.live()), &merged, &run.state.place)?;
        let calls = run.resource.requests().calls(run, patch, &merged.desired)?;

        note_applied(run, &calls, held_back);
        for (index, call) in calls.iter().enumerate() {
            note_attempt(run, call, held_back);
            let request = run.resource.requests().guarded(run, call.request.clone());
            let started = run.api().mutate(run.address(), &request).await?;
            run.first_change = run.first_change.or(started);
            note_applied(run, &calls[index + 1..], held_back);
            run.observe().await?;
        }
        Ok(())
    }
}

/// Every property counts as applied unless one of the `pending` calls is for it.
fn note_applied(run: &mut Run, pending: &[Call], held_back: &[&str]) {
    for row in run.definition().table.iter().filter(|row| !held_back.contains(&row.name.as_str())) {
        if !pending.iter().any(|call| call.changes(row)) {
            run.state.applied.set(&row.name, run.wanted.get(&row.name).clone());
        }
    }
}

/// From here on, Google may have either the old or the new value of what the `call` changes.
fn note_attempt(run: &mut Run, call: &Call, held_back: &[&str]) {
    for row in run.definition().table.iter().filter(|row| call.changes(row)) {
        if !held_back.contains(&row.name.as_str()) {
            let ours = claimed(row, run.state.applied.get(&row.name), run.wanted.get(&row.name), &run.state.place);
            run.state.applied.set(&row.name, ours);
        }
        let in_doubt = &mut run.state.unfinished().in_doubt;
        if !in_doubt.contains(&row.name) {
            in_doubt.push(row.name.clone());
        }
    }
}
