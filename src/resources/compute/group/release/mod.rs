//! Staged rollouts of a group: from Pulumi's property trees to a release's spec, and from its end to state.

mod balancing;
mod checks;
mod direction;
mod gates;
pub(super) mod history;
mod identity;
pub mod journal;
pub(super) mod member;
mod outcome;
pub(super) mod plan;
pub(super) mod preview;
pub(super) mod proposal;
pub(super) mod publication;
mod reader;
pub(super) mod record;
mod replacement;
mod save;
mod spec;
mod stages;
mod switches;
pub mod table;
mod warnings;

pub use plan::changes_shared_script;
pub use preview::{Staged, staged};
pub use record::{after_read, conclude};
pub use replacement::check_replacement;
pub use switches::Switches;
pub use table::max_unhealthy;

use self::plan::{Admission, Plan, Purpose};
use self::proposal::Proposal;
use super::lists::{group_of, list_vms};
use super::report;
use crate::fleet::Pool;
use crate::lifecycle::{Error, Run, Update};
use crate::release::lockstep::Participant;
use crate::release::{Goal, Port, UpdateKind, drive};
use crate::runtime::explain;
use crate::value::Value;

/// What a release brings in together and a rollback restores together. Sizes, ports and pools do not wait for it.
///
/// A journal stands for each by the bit of its place here, so add to the end only.
pub const RELEASED: &[&str] = &[
    "updatePolicy",
    "allInstancesConfig",
    "statefulDisks",
    "statefulInternalIps",
    "statefulExternalIps",
    "autoHealingPolicies",
    "instanceLifecyclePolicy",
    "instanceFlexibilityPolicy",
    "distributionPolicyTargetShape",
    "standbyPolicy",
    "versions",
    "restartTrigger",
    "recreateTrigger",
];

/// The journal's bits for the released properties that pass the `test`.
fn bits_of(test: impl Fn(&str) -> bool) -> u32 {
    (0..).zip(RELEASED).filter(|(_, name)| test(name)).map(|(bit, _)| 1 << bit).sum()
}

pub fn properties_of(bits: u32) -> impl Iterator<Item = &'static str> {
    (0..).zip(RELEASED).filter(move |(bit, _)| bits & (1 << bit) != 0).map(|(_, name)| *name)
}

/// Whether the releases of a group with these inputs go through gates, its own or its fleet's.
pub fn is_staged(inputs: &Value) -> bool {
    !inputs.get("rollout").is_null() || member::is_member(inputs)
}

pub async fn apply(update: &mut Update) -> Result<(), Error> {
    if member::is_member(&update.run.wanted) {
        return update.converge().await;
    }
    let proposal = Proposal::of(update).await?;
    let kind = proposal.change.update_kind();
    if let Some(warning) = proposal.failed_before_warning() {
        update.run.context().reporter().warn(&warning);
    }
    if kind == UpdateKind::Plain {
        return update.converge().await;
    }
    let vms = list_vms(update.run.api(), update.run.address()).await?;
    let plan = match Plan::make(update, &proposal, &kind, &vms, Purpose::Update).await? {
        Admission::Admitted(plan) => plan,
        Admission::Refused { reason, clean_up: None, .. } => return Err(Error::Halted(reason)),
        Admission::Refused { reason, clean_up: Some(plan), .. } => {
            let outcome = carry_out(update, &proposal, &plan, None).await;
            return Err(
                Error::Halted(reason).with_details(outcome.err().map(|error| explain(&error)).into_iter().collect())
            );
        }
    };
    carry_out_with_rest(update, &proposal, &plan, None).await
}

/// Carries out the plan, and the other changes of the update before or after it.
pub(super) async fn carry_out_with_rest(
    update: &mut Update,
    proposal: &Proposal,
    plan: &Plan,
    in_fleet: Option<Participant>,
) -> Result<(), Error> {
    for warning in &plan.warnings {
        update.run.api().task.reporter.warn(warning);
    }

    let release = plan.release.is_some().then_some(plan.journal.release.as_str());
    if proposal.must_stop_before_shrinking(release) {
        carry_out(update, proposal, &Plan::for_open_release(Goal::Hold, proposal, false), None).await?;
    }
    let growing = proposal.sizes_that_must_wait(release);
    let is_locked = proposal.is_locked_by_percentages(&growing);
    if !is_locked {
        update.converge_except(&[RELEASED, &growing].concat()).await?;
    }
    carry_out(update, proposal, plan, in_fleet).await?;
    if growing.is_empty() && !is_locked {
        return Ok(());
    }
    let mut settled = RELEASED.to_vec();
    // A group that grows may take the percentages of its update policy again.
    if growing.contains(&Pool::Running.property()) {
        settled.retain(|name| *name != "updatePolicy");
        update.note_in_doubt(&["updatePolicy"]);
        update.look().await?;
    }
    update.converge_except(&settled).await
}

/// For the wait after a staged update, whose success would otherwise be that of somebody else's change. `versions` are
/// those that the update left.
pub fn check_left_alone(run: &Run, versions: &Value) -> Result<(), Error> {
    if run.wanted.get("rollout").is_null() {
        return Ok(());
    }
    let problem = if journal::of(run.object()).is_some() {
        "a later run has taken the group over"
    } else if run.outputs().get("versions") != versions {
        "someone else changed the group's versions"
    } else {
        return Ok(());
    };
    Err(Error::Halted(format!("{problem} while this run was waiting for its VMs")))
}

pub(super) async fn carry_out(
    update: &mut Update,
    proposal: &Proposal,
    plan: &Plan,
    in_fleet: Option<Participant>,
) -> Result<(), Error> {
    let api = update.run.api().clone();
    let gates = plan.gates(&update.run)?;
    let mut spec = plan.spec(update, proposal).await?;
    let slowdown = in_fleet.as_ref().map_or(1, Participant::slowdown);
    spec.journal.poll_sec = Some((api.pace().tick() * slowdown).as_secs()).filter(|seconds| *seconds > 1);
    let group = group_of(update.run.object())?;
    let mut port = Port::new(api, update.run.address().clone());

    update.note_in_doubt(RELEASED);
    let report = drive(&mut port, group, spec, gates, in_fleet).await;
    save::save(update, proposal, plan, &report);
    report::note_ending(update.run.context(), &report);
    if let Some(latest) = port.into_latest() {
        update.run.accept(latest)?;
    }
    outcome::of(report, plan, &update.run.address().id())
}
