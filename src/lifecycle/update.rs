//! Update: sends what the preview showed, laid over the live object, and can be run again from any point.

use super::create::insert_again;
use super::delete::deletion_policy;
use super::diff::differences;
use super::ownership::{Inserted, confirm_insert, unproven};
use super::state::{State, open_inputs};
use super::steering::steered;
use super::steps::settle;
use super::{Context, Error, Existing, Failure, PlannedChanges, Resource, Run, Saved, Steered, Steering, Views};
use crate::property::{Findings, Merged, Sides, normalize, predicted, with_defaults};
use crate::runtime::lock;
use crate::value::{Pattern, Secrets, Value};

pub struct Update {
    pub run: Run,
    /// What the program is compared with: the outputs that the preview saw, and the live value of any that were in doubt.
    pub(super) seen: Value,
    pub(super) ignored: Vec<Pattern>,
    steered: Steered,
    pub(super) secrets: Secrets,
}

/// The outputs before and after an update. Unknown inputs make unknown outputs.
pub struct Projection {
    pub before: Value,
    pub after: Value,
    /// The top-level inputs that differ between the two.
    pub changed: Vec<String>,
}

pub async fn preview_update(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<Value, Failure> {
    let mut update = Update::begin(context, resource, existing, news, ignored)?;
    lock(&context.memory.of::<PlannedChanges>().0).insert(update.run.address().to_string());
    let state = &update.run.state;
    let is_unconfirmed = state.pending_insert().is_some() || state.lacks_outputs;
    let mut outputs = if is_unconfirmed {
        predicted(&resource.definition().table, &update.merged().desired, &Value::Unknown, Some(&state.place))
    } else {
        resource.preview().predict(update.projection())
    };
    outputs.set("deletionPolicy", deletion_policy(&update.run.wanted, &context.defaults));

    if !is_unconfirmed {
        let announced = resource.preview().announce_update(&mut update).await;
        announced.map_err(|cause| resource.definition().failure("update", update.run.address(), cause))?;
    }
    // The announcement may have worked these out.
    for row in resource.definition().table.iter().filter(|row| row.is_own_output()) {
        if outputs.get(&row.name).is_set() {
            outputs.set(&row.name, update.run.outputs().get(&row.name).clone());
        }
    }
    update.warn_of_steered();
    let Update { mut run, secrets, .. } = update;
    run.state.adopt_secrets(&run.wanted, &secrets);
    run.hide_copies();
    Ok(run.state.secrets.widened().mark(outputs))
}

pub async fn update(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<Saved, Failure> {
    let mut update = Update::begin(context, resource, existing, news, ignored)?;
    context.note_predecessor(None);
    let outcome = update.carry_out().await;
    update.finish(outcome).await
}

impl Update {
    /// For a resource that updates this one's object in its place, and has its own state of it. Nothing is validated.
    pub fn open(
        context: &Context,
        resource: &'static dyn Resource,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Self, Failure> {
        let definition = resource.definition();
        let id = existing.id.clone();
        let failure = |cause| definition.failure("update", &id, cause);
        let mut state = State::open(context, definition, existing).map_err(failure)?;
        let (wanted, secrets) = open_inputs(context, definition, news, &state.place);
        state.note_steering(definition, &wanted);
        state.allow_for_import(definition, &wanted);
        let seen = state.seen(definition);
        let steered = state.record.steered.clone();
        let run = Run::new(context, resource, state, wanted);
        Ok(Self { run, seen, ignored: ignored.to_vec(), steered, secrets })
    }

    /// For what an insert has left undone.
    pub(super) fn after_insert(run: Run) -> Self {
        let steered = run.state.record.steered.clone();
        Self { seen: run.live(), run, ignored: Vec::new(), steered, secrets: Secrets::default() }
    }

    fn begin(
        context: &Context,
        resource: &'static dyn Resource,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Self, Failure> {
        let id = existing.id.clone();
        let update = Self::open(context, resource, existing, news, ignored)?;
        let findings = validate_with_kept_values(resource, &update.seen, &update.merged().desired);
        if !findings.errors.is_empty() {
            return Err(resource.definition().failure("update", id, Error::Invalid(findings.errors)));
        }
        for warning in &findings.warnings {
            context.reporter().warn(&warning.to_string());
        }
        Ok(update)
    }

    /// The state that this `outcome` leaves.
    pub async fn finish(mut self, outcome: Result<(), Error>) -> Result<Saved, Failure> {
        if outcome.is_ok() {
            self.forget_drift();
        }
        let Update { mut run, secrets, .. } = self;
        match outcome {
            Ok(()) => Ok(run.succeed(&secrets)),
            // Nothing was sent, so state stays true as it is.
            Err(cause) if run.state.record.unfinished.is_none() => {
                Err(run.definition().failure("update", run.address(), cause))
            }
            Err(cause) => {
                if !run.state.unfinished().in_doubt.is_empty() && run.state.pending_insert().is_none() {
                    run.enter_grace_period();
                    if let Err(error) = run.observe().await {
                        tracing::debug!(%error, "no last look at the object");
                    }
                }
                Err(run.fail("update", cause, &secrets))
            }
        }
    }

    async fn carry_out(&mut self) -> Result<(), Error> {
        let resource = self.run.resource;
        let run = &mut self.run;
        let lacked_outputs = run.state.lacks_outputs;
        match run.state.pending_insert() {
            None => {
                run.observe().await?;
                if run.state.record.unfinished.as_ref().is_some_and(|earlier| !earlier.in_doubt.is_empty()) {
                    settle(run).await?;
                }
                self.learn_from_live_object().await?;
            }
            Some(receipt) => {
                match confirm_insert(run, &receipt).await? {
                    Inserted::Ours => {}
                    Inserted::Unproven => return Err(unproven(run)),
                    Inserted::Absent => insert_again(run, receipt).await?,
                }
                self.seen = run.live();
                self.learn_from_live_object().await?;
            }
        }
        if lacked_outputs {
            self.go_on_from_live_object()?;
        }
        self.warn_of_steered();
        self.record_steering();
        resource.workflow().update(self).await?;
        self.run.watch_for_drift(self.run.live());
        resource.workflow().after_change(&mut self.run).await
    }

    /// Diff knew nothing of the object, and so could not ask for a replacement.
    fn go_on_from_live_object(&mut self) -> Result<(), Error> {
        self.seen = self.run.live();
        self.run.state.mark_unfinished();
        let (Merged { changes, .. }, _) = differences(&self.run, &self.ignored);
        if changes.iter().any(|change| change.replaces) {
            let problem =
                "state had lost its outputs, and has them again. The program replaces it: run `pulumi up` again";
            return Err(Error::Halted(problem.into()));
        }
        Ok(())
    }

    fn record_steering(&mut self) {
        let is_changed = |property: &String| self.merge(&self.seen, &self.run.live()).changes(property);
        let is_asked = |property: &String| self.run.wanted.get(property).is_set();
        let was_withheld = self.run.state.record.has_withheld_change && self.steered.keys().any(is_asked);
        // Otherwise Diff knows offline when the steering has ended.
        let needs_look_up = matches!(self.run.definition().options.steering, Steering::ByLookUp(_));
        let is_withheld = needs_look_up && (was_withheld || self.steered.keys().any(is_changed));
        let record = &mut self.run.state.record;
        record.has_withheld_change = is_withheld;
        record.steered = self.steered.clone();
    }

    /// Reads the live object. Until then, state stands in for it.
    pub async fn look(&mut self) -> Result<(), Error> {
        self.run.observe().await?;
        self.learn_from_live_object().await
    }

    async fn learn_from_live_object(&mut self) -> Result<(), Error> {
        let run = &self.run;
        self.steered = steered(run).await?;
        let live = run.live();
        // So that a preview counts what is due now that the steering has ended.
        for property in run.state.record.steered.keys().filter(|key| !self.steered.contains_key(*key)) {
            self.seen.set(property, live.get(property).clone());
        }
        for property in run.state.record.unfinished.iter().flat_map(|unfinished| &unfinished.in_doubt) {
            self.seen.set(property, live.get(property).clone());
        }
        for input in run.state.unseen_among(&self.merge(&self.seen, &self.seen).changes) {
            self.seen.set_at(input, live.at(input).clone());
        }
        self.run.state.record.steered.retain(|property, _| self.steered.contains_key(property));
        self.run.watch_update_for_drift(&self.seen);
        Ok(())
    }

    /// Whether the program sets a property that something else was last seen to steer.
    pub fn asks_for_steered(&self) -> bool {
        self.steered.keys().any(|property| self.run.wanted.get(property).is_set())
    }

    /// Whether an earlier run left work unfinished.
    pub fn is_resumed(&self) -> bool {
        self.run.state.is_unfinished()
    }

    pub fn projection(&self) -> Projection {
        self.projection_from(&Value::Null, &[])
    }

    /// As if `properties` were still as `earlier` outputs have them.
    pub fn projection_from(&self, earlier: &Value, properties: &[&str]) -> Projection {
        let rewound = |mut tree: Value, earlier: &Value| {
            for name in properties {
                tree.set(name, earlier.get(name).clone());
            }
            tree
        };
        let clean = normalize(&self.run.definition().table, earlier, &self.run.state.place);
        let merged = self.unsteered(&rewound(self.seen.clone(), &clean), &rewound(self.run.live(), &clean));
        let before = rewound(self.run.outputs(), earlier);
        let table = &self.run.definition().table;
        let place = &self.run.state.place;
        let after = Value::object(table.iter().map(|row| {
            let desired = merged.changes(&row.name).then(|| merged.desired.get(&row.name));
            (&row.name, row.after_update(before.get(&row.name), desired, place))
        }));
        let names = table.iter().map(|row| row.name.clone());
        let changed = names.filter(|name| merged.changes(name) && before.get(name) != after.get(name)).collect();
        Projection { before, after, changed }
    }

    /// The program's changes over the live object, less those to what something else steers.
    pub(super) fn merged(&self) -> Merged {
        self.unsteered(&self.seen, &self.run.live())
    }

    fn unsteered(&self, seen: &Value, live: &Value) -> Merged {
        let mut merged = self.merge(seen, live);
        merged.changes.retain(|change| !self.steered.contains_key(change.path.root()));
        for property in self.steered.keys() {
            merged.desired.set(property, live.get(property).clone());
        }
        merged
    }

    pub(super) fn merge(&self, seen: &Value, live: &Value) -> Merged {
        let Run { resource, state, wanted, .. } = &self.run;
        let Views { wanted, applied, seen, .. } = &self.run.views(wanted, &state.applied, seen.clone());
        let sides = Sides { wanted, applied, seen, live: &self.run.managed(live.clone()) };
        let mut merged = state.comparison(&self.ignored).merge(&resource.definition().table, sides);
        resource.mapping().refine(&mut merged.desired, sides, &state.place);
        merged
    }

    fn warn_of_steered(&self) {
        for (property, controller) in &self.steered {
            if self.merge(&self.seen, &self.seen).changes(property) {
                let warning = format!(
                    "{property} is left as it is: {controller} controls it, so it is only the initial value. Once that \
                     has ended, the next `pulumi up` applies it"
                );
                self.run.context.reporter().warn(&warning);
            }
        }
    }
}

/// Runs the rules again with the live values that the program leaves alone, which Check cannot see. A finding that
/// the object already had before the change is dropped, since Google has accepted it.
fn validate_with_kept_values(resource: &dyn Resource, before: &Value, after: &Value) -> Findings {
    let [old, mut new] = [before, after].map(|settings| {
        let mut findings = Findings::default();
        resource.validate(&with_defaults(&resource.definition().table, settings, true), before, &mut findings);
        findings
    });
    new.errors.retain(|error| !old.errors.contains(error));
    new.warnings.retain(|warning| !old.warnings.contains(warning));
    new
}
