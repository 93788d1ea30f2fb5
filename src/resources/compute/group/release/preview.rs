//! What a preview says of a release, beyond its effect on the VMs.

use std::time::Duration;

use super::direction::{Direction, changes_config};
use super::member::is_member;
use super::plan::{Admission, Plan, Purpose, changes_shared_script};
use super::proposal::Proposal;
use super::switches::VARIABLE;
use super::table::NO_HEALTH_CHECK;
use crate::fleet::{Action, Budget, GroupSettings, Pool, Vm, vms as counted};
use crate::lifecycle::{Error, Update};
use crate::release::checks::Check;
use crate::release::{Goal, Journal, Method, Phase, Stage, UpdateKind, WayBack, describe, release_of, total_bake};
use crate::report::PlannedStage;
use crate::value::Value;

pub struct Staged {
    /// Settings under which Google would do to the `vms` what the release does.
    pub as_if: Value,
    /// The group's VMs, where those that stay as they are have the version of `as_if`.
    pub vms: Vec<Vm>,
    /// A rollback does to each VM what the release did, so advice on its actions would be of no use.
    pub goes_back: bool,
    /// The group is PROACTIVE at some point, and then also updates the VMs that lack somebody else's change.
    pub moves_others: bool,
    pub causes: String,
    /// A VM that moves gets another all-instances config, although the group may have that already.
    pub changes_shared_config: bool,
    pub changes_shared_script: bool,
    pub follows_unfinished_update: bool,
    /// Those that are still ahead.
    pub stages: Vec<PlannedStage>,
    pub least_time: Duration,
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
}

/// `None` for an ordinary update, which may still add to the `warnings`. It fails as the update would, before any VM moves.
pub async fn staged(update: &Update, vms: &[Vm], warnings: &mut Vec<String>) -> Result<Option<Staged>, Error> {
    if is_member(&update.run.wanted) {
        return Ok(None);
    }
    let proposal = Proposal::of(update).await?;
    let kind = proposal.change.update_kind();
    warnings.extend(proposal.failed_before_warning());
    if matches!(kind, UpdateKind::Plain | UpdateKind::Unstage) {
        return Ok(None);
    }
    let (plan, refusal) = match Plan::make(update, &proposal, &kind, vms, Purpose::Preview).await? {
        Admission::Admitted(plan) => (plan, None),
        Admission::Refused { reason, clean_up: None, .. } => return Err(Error::Halted(reason)),
        // A run that has something to finish must be allowed to start.
        Admission::Refused { reason, clean_up: Some(plan), .. } => {
            (plan, Some(format!("the run will then fail: {reason}")))
        }
    };
    let mut staged = Staged::of(&proposal, &plan, vms);
    staged.warnings.extend(refusal);
    Ok(Some(staged))
}

impl Staged {
    pub fn of(proposal: &Proposal, plan: &Plan, vms: &[Vm]) -> Self {
        if plan.goal == Goal::Release { forward(proposal, plan, vms) } else { back(proposal, plan, vms) }
    }
}

fn forward(proposal: &Proposal, plan: &Plan, vms: &[Vm]) -> Staged {
    let Proposal { desired, change, .. } = proposal;
    let size = GroupSettings(desired).size(Pool::Running).unwrap_or(vms.len());
    let remaining = remaining_stages(plan);
    let batches = batches_of_replacements(proposal, plan, size, vms);
    let waits = least_waits(plan, batches);
    let stages =
        plan.unknown_stages.clone().unwrap_or_else(|| describe(&remaining, plan.journal.passed, size, vms, waits));
    let direction = &plan.direction;
    let mut lines = vec![format!("{stages}; a failure {}", if plan.rolls_back { "rolls back" } else { "holds" })];
    lines.extend(describe_checks(&plan.checks));
    lines.extend(plan.balancing.describe(batches));

    let is_rolled_back_first =
        |vm: &Vm| plan.rolls_back_superseded && !direction.restores && change.has_open_release(vm);
    let superseded = vms.iter().filter(|vm| is_rolled_back_first(vm)).count();
    if superseded > 0 {
        lines.push(format!("first it rolls back the {} of the unfinished release", counted(superseded)));
    }
    let is_relabelled = |vm: &Vm| vm.pool().is_some() && direction.same_content.includes(vm);
    lines.extend(describe_direction(direction, vms.iter().filter(|vm| is_relabelled(vm)).count()));
    if plan.switches.names_other_group {
        lines.push(format!("a word of {VARIABLE} names another group, and does not count for this one"));
    }
    let mut warnings = plan.warnings.clone();
    if desired.get("autoHealingPolicies").is_null() && !plan.balancing.is_watched() {
        warnings.push(format!("the release {NO_HEALTH_CHECK}"));
    }

    let mut version = desired.get("versions").item(0).clone();
    let name = plan.version(proposal).filter(|_| !plan.journal.release.is_empty());
    version.set("name", name.map_or(Value::Unknown, |version| version.name.into()));
    // The last good version stands in for one with the same content, whose template may not be known yet.
    if direction.restores {
        version = proposal.good.get("versions").item(0).clone();
    }
    let mut as_moved = vms.to_vec();
    let lacks_settings = |vm: &Vm| direction.restores && direction.same_content.except_vms.contains(vm.name());
    let has_release = |vm: &Vm| direction.restores && release_of(&vm.version.name) == Some(&plan.journal.release);
    // These move even if they have that version.
    for vm in as_moved.iter_mut().filter(|vm| is_rolled_back_first(vm) || (lacks_settings(vm) && !has_release(vm))) {
        vm.version.name.push_str("-outdated");
    }
    for vm in as_moved.iter_mut().filter(|vm| is_relabelled(vm) || has_release(vm)) {
        let template =
            if direction.restores { version.get("instanceTemplate").as_str() } else { proposal.template.as_deref() };
        vm.version.name = version.get("name").as_str().unwrap_or_default().to_owned();
        vm.version.instance_template = template.unwrap_or_default().to_owned();
    }
    let planned = |stage: &Stage| PlannedStage {
        vms: stage.extent.target(size, vms),
        bake_sec: stage.bake.as_secs(),
        require_approval: stage.approval.is_some(),
    };
    let mut as_if = desired.clone();
    as_if.set("versions", Value::List(vec![version]));
    let (least, most) =
        plan.release.as_ref().map_or((Action::None, Action::None), |one| (one.least_action, one.most_action));
    set_policy(&mut as_if, proposal, plan, least, most);
    Staged {
        as_if,
        vms: as_moved,
        goes_back: direction.restores,
        moves_others: change.desired.policy.is_proactive,
        stages: remaining.iter().skip(plan.journal.passed).map(planned).collect(),
        least_time: total_bake(remaining.get(plan.journal.passed..).unwrap_or_default()).saturating_add(waits),
        causes: plan.release.iter().flat_map(|release| release.causes.clone()).collect::<Vec<_>>().join(", "),
        changes_shared_config: change.good.all_instances != change.desired.all_instances
            || (direction.restores && changes_config(&plan.journal))
            || !direction.same_content.except_vms.is_empty(),
        changes_shared_script: changes_shared_script(&proposal.good, desired),
        follows_unfinished_update: follows_unfinished_update(plan),
        lines,
        warnings,
    }
}

fn follows_unfinished_update(plan: &Plan) -> bool {
    !plan.journal.was_rolled_out || !plan.journal.superseded.is_empty()
}

/// In how many batches the release replaces VMs, each of which connection draining holds up. A stage begins a new one.
fn batches_of_replacements(proposal: &Proposal, plan: &Plan, size: usize, vms: &[Vm]) -> usize {
    let replaces = plan.release.as_ref().is_some_and(|release| release.least_action == Action::Replace);
    let Some(budget) = GroupSettings(&proposal.desired).budget(size).filter(|_| replaces) else { return 0 };
    let window = proposal.change.most_unavailable().unwrap_or(budget.window());
    let is_done = |vm: &&Vm| {
        release_of(&vm.version.name) == Some(&plan.journal.release) || plan.direction.same_content.includes(vm)
    };
    let mut done = vms.iter().filter(is_done).count();
    let mut batches = 0;
    for target in plan.stages.iter().map(|stage| stage.extent.target(size, vms)) {
        batches += target.saturating_sub(done).div_ceil(window);
        done = done.max(target);
    }
    batches
}

/// Each bake waits for its checks to start, and the release for its last old VM to be drained.
fn least_waits(plan: &Plan, batches: usize) -> Duration {
    let bakes = plan.stages.len().saturating_sub(plan.journal.passed) as u32;
    let draining = if batches > 0 { plan.balancing.draining() } else { Duration::ZERO };
    Check::longest_initial_delay(&plan.checks) * bakes + draining
}

fn describe_checks(checks: &[Check]) -> Option<String> {
    let name = |check: &Check| format!("{}{}", check.name, if check.is_dry_run { " (dry run)" } else { "" });
    let names: Vec<_> = checks.iter().map(name).collect();
    (!names.is_empty()).then(|| format!("each bake checks: {}", names.join(", ")))
}

/// The stages, less a bake that is over and an approval that an operator has given.
fn remaining_stages(plan: &Plan) -> Vec<Stage> {
    let Journal { passed, phase, promoted, .. } = plan.journal;
    let mut stages = plan.stages.clone();
    if let Some(current) = stages.get_mut(passed).filter(|_| promoted || phase == Phase::AwaitingApproval) {
        current.bake = Duration::ZERO;
        current.approval.take_if(|_| promoted && phase == Phase::AwaitingApproval);
    }
    stages
}

/// `relabelled` VMs have the release's content already.
fn describe_direction(direction: &Direction, relabelled: usize) -> Vec<String> {
    let way_back = direction.way_back.map(|way_back| match way_back {
        WayBack::Restore => "it goes back to the last good content, so it has no bakes, checks or approvals".to_owned(),
        WayBack::Declared => format!("{VARIABLE}=rollback makes it a way back: no bakes, checks or approvals"),
        WayBack::InWindow => "it returns to a good release within rollbackWindow, so it has no bakes or checks".into(),
        WayBack::Recognized => format!(
            "it returns to an earlier good release; with {VARIABLE}=rollback it has no bakes, checks or approvals"
        ),
    });
    let spared = (relabelled > 0).then(|| {
        let verb = if relabelled == 1 { "has" } else { "have" };
        format!("{} already {verb} this content, and will not be restarted or replaced", counted(relabelled))
    });
    let doubt = direction.may_restore.then(|| {
        "if the new template has the last good one's content, the VMs that have that are not restarted or replaced"
            .into()
    });
    [way_back, spared, doubt].into_iter().flatten().collect()
}

/// A rollback moves the VMs that have an open release, and a PROACTIVE policy then any that are behind.
fn back(proposal: &Proposal, plan: &Plan, vms: &[Vm]) -> Staged {
    let (outputs, configuration) = if plan.is_revert {
        (&proposal.desired, &proposal.change.desired)
    } else {
        (&proposal.good, &proposal.change.good)
    };
    let mut as_if = outputs.clone();
    set_policy(&mut as_if, proposal, plan, plan.journal.undo, Action::Replace);
    let mut vms = vms.to_vec();
    let moves_others =
        configuration.policy.is_proactive || proposal.needs_google_to_roll_back(&plan.journal, plan.can_surge);
    let stays = |vm: &Vm| {
        let is_relabelled = plan.journal.restores && release_of(&vm.version.name) == Some(&plan.journal.release);
        plan.goal == Goal::Hold || is_relabelled || !(proposal.change.has_open_release(vm) || moves_others)
    };
    let restores_config = proposal.change.live.all_instances != configuration.all_instances;
    // A VM has the release's config without its version if it was made after someone had put the versions back.
    let has_live_config = |vm: &Vm| proposal.group.as_ref().is_some_and(|group| !group.status.has_older_settings(vm));
    for vm in &mut vms {
        match &configuration.versions[..] {
            [good] if stays(vm) => {
                vm.version.name.clone_from(&good.name);
                vm.version.instance_template.clone_from(&good.template);
            }
            _ if restores_config && has_live_config(vm) => vm.version.name.push_str("-outdated"),
            _ => {}
        }
    }
    let causes = format!("the unfinished release is {}", if plan.is_revert { "reverted" } else { "rolled back" });
    Staged {
        as_if,
        vms,
        goes_back: true,
        moves_others: moves_others && plan.goal != Goal::Hold,
        stages: Vec::new(),
        least_time: Duration::ZERO,
        causes,
        changes_shared_config: restores_config || changes_config(&plan.journal),
        changes_shared_script: false,
        follows_unfinished_update: follows_unfinished_update(plan),
        lines: Vec::new(),
        warnings: plan.warnings.clone(),
    }
}

/// The PROACTIVE policy that has the plan's actions and budget.
fn set_policy(outputs: &mut Value, proposal: &Proposal, plan: &Plan, least: Action, most: Action) {
    let desired = GroupSettings(&proposal.desired);
    let mut policy = proposal.desired.get("updatePolicy").clone();
    policy.set("type", "PROACTIVE");
    policy.set("minimalAction", least.name());
    policy.set("mostDisruptiveAllowedAction", most.name());
    let budget = desired.budget(desired.size(Pool::Running).unwrap_or_default());
    if let Some(budget) = budget.filter(|_| plan.journal.method == Method::ByName) {
        let Budget { surge, unavailable } =
            budget.by_name(proposal.change.most_unavailable(), plan.can_surge && least == Action::Replace);
        policy.set("maxSurgePercent", Value::Null);
        policy.set("maxUnavailablePercent", Value::Null);
        policy.set("maxSurgeFixed", surge as i64);
        policy.set("maxUnavailableFixed", unavailable as i64);
    }
    outputs.set("updatePolicy", policy);
}
