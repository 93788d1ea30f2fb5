//! `FleetRollout`: one release across groups and regions, with one rollback. It has no object at Google.
//!
//! Each group publishes what it would release. The fleet keeps a state for each, updates each as the group itself
//! would, and keeps those updates in lockstep.

mod apply;
mod fleet;
mod member;
mod messages;
mod outcome;
mod preview;
mod refresh;
mod roster;
mod state;
mod table;

use std::time::Duration;

use async_trait::async_trait;

use self::fleet::Fleet;
use self::state::FleetState;
use self::table::TABLE;
use super::release::plan::Purpose;
use super::release::table::NO_TIMEOUT;
use crate::lifecycle::{
    Checked, Context, Difference, Error, Existing, Failure, Found, Lifecycle, Naming, PREVIEW_TIMEOUT, Saved,
};
use crate::property::{self, Findings, Property, secret_paths};
use crate::release::digest;
use crate::value::{Pattern, Secrets, Value};

/// A preview gets its time anew for each so many groups.
const GROUPS_IN_PREVIEW_TIMEOUT: usize = 8;

pub struct FleetRollout;

impl FleetRollout {
    pub const TOKEN: &str = "mig:compute/fleetRollout:FleetRollout";
    pub const DESCRIPTION: &str =
        "Releases several groups in waves, and rolls all of them back if the release fails in one.";

    pub fn table() -> &'static [Property] {
        &TABLE
    }
}

/// The same after a kill, so that the next run finds its groups marked as its own.
fn new_state(context: &Context) -> FleetState {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let name: String = context.logical_name.chars().filter(is_plain).take(40).collect();
    FleetState { id: format!("{name}-{}", digest(&context.urn)), ..FleetState::default() }
}

fn failure(verb: &str, context: &Context, cause: Error) -> Failure {
    Failure::new(format!("{verb} fleet {}", context.logical_name), cause)
}

fn open(context: &Context, existing: Existing) -> Result<FleetState, Failure> {
    FleetState::open(&existing).map_err(|cause| failure("open the state of", context, cause))
}

async fn preview(context: &Context, state: FleetState, mut inputs: Value) -> Result<Value, Failure> {
    let mut context = context.clone();
    let rounds = 2 + table::slots(&Secrets::split(inputs.clone()).0).count() / GROUPS_IN_PREVIEW_TIMEOUT;
    context.api.task = context.api.task.at_most(PREVIEW_TIMEOUT * rounds as u32);
    let fleet = Fleet::open(&context, state, &inputs, Purpose::Preview)?;
    fleet.preview().await.map_err(|cause| failure("release", &context, cause))?;
    for row in TABLE.iter().filter(|row| !row.is_input()) {
        inputs.set(&row.name, Value::Unknown);
    }
    Ok(inputs)
}

async fn apply(context: &Context, state: FleetState, inputs: Value) -> Result<Saved, Failure> {
    apply::note_applied(context, &state.id);
    let is_new = state.inputs.is_null();
    let apply::Finished { state, has_groups, outcome } =
        Fleet::open(context, state, &inputs, Purpose::Update)?.apply().await;
    let saved = FleetState { inputs, ..state }.save();
    let Err(cause) = outcome else { return Ok(saved) };
    let mut failure = failure("release", context, cause);
    // A new fleet that was refused stays out of state, or an alias could not make it the old one.
    failure.saved = (has_groups || !is_new).then(|| Box::new(saved));
    Err(failure)
}

#[async_trait]
impl Lifecycle for FleetRollout {
    fn time_limit(&self, _inputs: &Value) -> Duration {
        NO_TIMEOUT
    }

    fn check(&self, context: &Context, _olds: Value, news: Value, _naming: &Naming) -> Checked {
        let (news, mut secrets) = Secrets::split(news);
        secrets.extend(secret_paths(&TABLE, &news));
        secrets.texts(&news).into_iter().for_each(|text| context.reporter().conceal(text));
        let mut findings = Findings::default();
        let inputs = property::check(&TABLE, &news, &mut findings);
        table::validate(&inputs, &mut findings);
        Checked::of(context, inputs, &secrets, findings)
    }

    async fn diff(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Difference, Failure> {
        refresh::difference(context, open(context, existing)?, news, ignored).await
    }

    async fn preview_create(&self, context: &Context, inputs: Value) -> Result<Value, Failure> {
        preview(context, new_state(context), inputs).await
    }

    async fn create(&self, context: &Context, inputs: Value) -> Result<Saved, Failure> {
        apply(context, new_state(context), inputs).await
    }

    async fn read(&self, context: &Context, existing: Existing) -> Result<Option<Found>, Failure> {
        if existing.outputs.get("waves").is_null() {
            let problem = "a FleetRollout has no object at Google, and cannot be imported. Add it to the program";
            return Err(failure("read", context, Error::Halted(problem.into())));
        }
        let inputs = existing.inputs.clone();
        Ok(Some(Found { saved: refresh::refresh(context, open(context, existing)?).await?.save(), inputs }))
    }

    async fn preview_update(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        _: &[Pattern],
    ) -> Result<Value, Failure> {
        preview(context, open(context, existing)?, news).await
    }

    async fn update(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        _: &[Pattern],
    ) -> Result<Saved, Failure> {
        apply(context, open(context, existing)?, news).await
    }

    /// Every group leaves.
    async fn delete(&self, context: &Context, existing: Existing) -> Result<(), Failure> {
        if apply::was_replaced(context, &existing.id) {
            return Ok(());
        }
        let fleet = Fleet::open(context, open(context, existing)?, &Value::Null, Purpose::Update)?;
        fleet.apply().await.outcome.map_err(|cause| failure("delete", context, cause))
    }
}
