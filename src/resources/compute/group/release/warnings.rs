//! What a plan warns of.

use std::time::Duration;

use super::checks;
use super::proposal::Proposal;
use crate::fleet::{Action, Vm};
use crate::release::{Change, Journal, Method, Stage, total_bake};
use crate::runtime::span;

pub const WITHOUT_BALANCER: &str =
    "Until a load balancer can be asked, no release begins. Mend that first, or turn the setting off";
pub const EARLY_REMOVAL: &str = "under this surge Google removes an old VM as soon as its substitute passes the group's own \
    health check, before a load balancer sends it traffic; set updatePolicy.minReadySec to the time that this takes";

pub fn unused_approval_warning(proposal: &Proposal, stages: &[Stage]) -> Option<String> {
    let is_unused =
        proposal.change.follows_plan && !stages.is_empty() && stages.iter().all(|stage| stage.approval.is_none());
    (is_unused && proposal.wanted.at("rollout.approval").is_set()).then(|| {
        "rollout.approval is set, but the plan has no manual wave for this group, so the release will not stop for one".into()
    })
}

/// For the waves of a plan. The stages that a program lists are warned of offline.
pub fn short_wave_warnings<'a>(proposal: &'a Proposal, stages: &[Stage]) -> impl Iterator<Item = String> + 'a {
    let bakes = stages.iter().map(|stage| stage.bake).filter(|bake| !bake.is_zero());
    let shortest = bakes.min().unwrap_or_default();
    let checks = proposal.wanted.at("rollout.checks").items().iter().filter(|_| proposal.change.follows_plan);
    let is_known = !stages.is_empty();
    checks.enumerate().filter(move |_| is_known).filter_map(move |(index, check)| {
        Some(format!("rollout.checks[{index}] {}", checks::short_bake_warning(check, shortest)?))
    })
}

/// For how long this run may bake and wait. Without an `approval_wait`, the first approval ends it. Each bake
/// begins with the `delay`.
pub fn least_time(stages: &[Stage], delay: Duration, approval_wait: Duration) -> Duration {
    let total_bake = |stages: &[Stage]| total_bake(stages).saturating_add(delay * stages.len() as u32);
    if !approval_wait.is_zero() && stages.iter().any(|stage| stage.approval.is_some()) {
        return total_bake(stages).saturating_add(approval_wait);
    }
    let in_this_run = stages.split_inclusive(|stage| stage.approval.is_some()).next().unwrap_or_default();
    total_bake(in_this_run)
}

pub fn credentials_warning(least_time: Duration, credentials_last: Option<Duration>) -> Option<String> {
    /// For the VMs to move, and for a rollback.
    const MARGIN: Duration = Duration::from_mins(10);
    let left = credentials_last.filter(|left| least_time.saturating_add(MARGIN) > *left)?;
    Some(format!(
        "the release bakes for {}, and its credentials expire within {} and cannot be renewed. It could then be neither \
         stopped nor rolled back. Use credentials that renew themselves, such as a credentials file, or shorter bakes",
        span(least_time),
        span(Duration::from_mins(left.as_secs().div_ceil(60)))
    ))
}

/// For a rollback that cannot surge by name, under an OPPORTUNISTIC policy that allows no VM down.
pub fn no_surge_warning(proposal: &Proposal, journal: &Journal, can_surge: bool) -> Option<String> {
    if proposal.change.desired.policy.is_proactive || !proposal.needs_surge() {
        return None;
    }
    let warning = match journal.method {
        Method::SecondVersion if proposal.needs_google_to_roll_back(journal, can_surge) => {
            "to take no VM down, the group is PROACTIVE until the rollback ends, and Google then also updates any VM \
             that has fallen behind for other reasons"
        }
        Method::ByName if !can_surge && journal.undo == Action::Replace => {
            "this group cannot surge by name, so the rollback takes one VM down at a time, although the update policy \
             allows none"
        }
        _ => return None,
    };
    Some(warning.into())
}

pub fn untried_warning(change: &Change, journal: &Journal, vms: &[Vm]) -> Option<String> {
    let open = change.open.as_ref().filter(|open| open.release == journal.release && open.was_passed_empty(vms))?;
    let promotion = if open.promoted { ", and its promotion no longer counts" } else { "" };
    Some(format!(
        "release {} has only been tried while the group ran no VM, so it starts again at the first stage{promotion}",
        open.public_id()
    ))
}
