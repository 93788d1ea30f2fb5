//! Update: sends what the preview showed, laid over the live object, and can be run again from any point.

use super::create::Inserted;
use super::delete::deletion_policy;
use super::state::{State, open_inputs};
use super::{Call, Context, Error, Existing, Failure, Resource, Run, Saved, Steered};
use crate::property::{Findings, Merged, Sides, claimed, merge_patch, normalize, predicted, with_defaults};
use crate::runtime::{Repeat, Reporter, retry};
use crate::value::{Pattern, Secrets, Value};

pub fn preview_update(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<Value, Failure> {
    let (mut run, mut merged, secrets) = begin(context, resource, existing, news, ignored)?;
    leave_steered(&mut merged, &run.state.record.steered, context.reporter());

    let (table, state) = (&run.definition().table, &run.state);
    let mut outputs = match run.pending_insert() {
        Some(_) => predicted(table, &merged.desired, &Value::Unknown, Some(&state.place)),
        None => Value::object(table.iter().map(|row| {
            let desired = merged.changes(&row.name).then(|| merged.desired.get(&row.name));
            (&row.name, row.after_update(state.outputs.get(&row.name), desired, &state.place))
        })),
    };
    outputs.set("deletionPolicy", deletion_policy(&run.wanted, &context.defaults));
    run.state.adopt_secrets(&run.wanted, &secrets);
    Ok(run.state.secrets.widened().mark(outputs))
}

pub async fn update(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<Saved, Failure> {
    let (mut run, _, secrets) = begin(context, resource, existing, news, ignored)?;
    match run.update(ignored).await {
        Ok(()) => Ok(run.succeed(&secrets)),
        // Nothing was sent, so state stays true as it is.
        Err(cause) if run.state.record.unfinished.is_none() => {
            Err(run.definition().failure("update", run.address(), cause))
        }
        Err(cause) => {
            if !run.unfinished().in_doubt.is_empty() && run.pending_insert().is_none() {
                run.enter_overtime();
                if let Err(error) = run.observe().await {
                    tracing::debug!(%error, "no last look at the object");
                }
            }
            Err(run.fail("update", cause, &secrets))
        }
    }
}

fn begin(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<(Run, Merged, Secrets), Failure> {
    let definition = resource.definition();
    let id = existing.id.clone();
    let failure = |cause| definition.failure("update", &id, cause);
    let state = State::open(context, definition, existing).map_err(failure)?;
    let (wanted, secrets) = open_inputs(context, definition, news, &state.place);
    let merged = state.merge_offline(definition, &wanted, ignored);
    judge_with_kept_values(resource, &state.seen(definition), &merged.desired).map_err(failure)?;
    Ok((Run::new(context, resource, state, wanted), merged, secrets))
}

/// Check cannot see the live values that a program leaves alone. Here the rules can, and a fault that Google has
/// already let pass is not held against the change.
fn judge_with_kept_values(resource: &dyn Resource, before: &Value, after: &Value) -> Result<(), Error> {
    let errors = |settings: &Value| {
        let mut findings = Findings::default();
        resource.judge(&with_defaults(&resource.definition().table, settings, true), before, &mut findings);
        findings.errors
    };
    let old_errors = errors(before);
    let new_errors: Vec<_> = errors(after).into_iter().filter(|error| !old_errors.contains(error)).collect();
    if new_errors.is_empty() { Ok(()) } else { Err(Error::Invalid(new_errors)) }
}

fn leave_steered(merged: &mut Merged, steered: &Steered, reporter: &Reporter) {
    for (property, controller) in steered {
        if merged.changes(property) {
            reporter.warn(&format!(
                "{property} is left as it is: {controller} controls it, so it is only the initial value"
            ));
            merged.changes.retain(|change| change.path.root() != property);
        }
    }
}

impl Run {
    async fn update(&mut self, ignored: &[Pattern]) -> Result<(), Error> {
        let (resource, task) = (self.resource, self.api().task.clone());
        let mut seen = self.state.seen(self.definition());
        if let Some(request) = self.pending_insert() {
            match self.confirm_insert(&request).await? {
                Inserted::Ours => {}
                Inserted::Unproven => return Err(self.unproven()),
                Inserted::Absent => self.insert().await?,
            }
            seen = self.live();
        } else {
            self.observe().await?;
        }
        let steered = resource.steered(self.api(), self.address(), self.object()).await?;
        let live = self.live();
        self.unfinished().in_doubt.iter().for_each(|property| seen.set(property, live.get(property).clone()));

        retry(&task, &mut Converge { run: self, seen, ignored, steered: &steered, is_fresh: true }).await?;
        self.unfinished().in_doubt.clear();
        self.state.record.steered = steered;
        resource.settle(self).await
    }

    fn live(&self) -> Value {
        normalize(&self.definition().table, &self.outputs(), &self.state.place)
    }

    /// Every property counts as applied unless one of the `pending` calls is for it.
    fn note_applied(&mut self, pending: &[Call]) {
        for row in &self.definition().table {
            if !pending.iter().any(|call| call.changes(row)) {
                self.state.applied.set(&row.name, self.wanted.get(&row.name).clone());
            }
        }
    }

    fn note_attempt(&mut self, call: &Call) {
        for row in self.definition().table.iter().filter(|row| call.changes(row)) {
            let ours = claimed(row, self.state.applied.get(&row.name), self.wanted.get(&row.name), &self.state.place);
            self.state.applied.set(&row.name, ours);
            let in_doubt = &mut self.unfinished().in_doubt;
            if !in_doubt.contains(&row.name) {
                in_doubt.push(row.name.clone());
            }
        }
    }
}

/// One pass from the live object to the desired one. A conflict or a lost operation leads to another.
struct Converge<'a> {
    run: &'a mut Run,
    /// What the preview compared the program with.
    seen: Value,
    ignored: &'a [Pattern],
    steered: &'a Steered,
    is_fresh: bool,
}

impl Converge<'_> {
    fn plan(&self) -> Result<Vec<Call>, Error> {
        let Run { resource, state, wanted, context, .. } = &*self.run;
        let (table, live) = (&resource.definition().table, self.run.live());
        let sides = Sides { wanted, applied: &state.applied, seen: &self.seen, live: &live };
        let mut merged = state.compare(self.ignored, |comparison| comparison.merge(table, sides));
        leave_steered(&mut merged, self.steered, context.reporter());
        resource.refine(&mut merged.desired, sides, &state.place);
        Ok(resource.calls(&state.address, merge_patch(table, &live, &merged, &state.place)?, &merged.desired))
    }
}

impl Repeat for Converge<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_fresh) {
            self.run.observe().await?;
        }
        let calls = self.plan()?;
        let run = &mut *self.run;
        run.note_applied(&calls);
        for (index, call) in calls.iter().enumerate() {
            run.note_attempt(call);
            let request = call.request.clone().guarded_by(run.object()["fingerprint"].as_str());
            run.api().mutate(run.address(), &request).await?;
            run.note_applied(&calls[index + 1..]);
            run.observe().await?;
        }
        Ok(())
    }
}
