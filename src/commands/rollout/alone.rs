//! A request when no run is alive. The command drives the release machine itself, as far as the journal allows.
//!
//! Going forward takes the program's gates, and most ways back take the stack's state. The command has neither.

use std::time::Duration;

use super::Error;
use super::target::Target;
use crate::commands::session::Session;
use crate::fleet::{Action, Amount, DEFAULT_PROGRESS_DEADLINE, Group, UpdatePolicy, Version, Vm};
use crate::google::compute::Balancer;
use crate::google::last_segment;
use crate::release::{
    Ending, Goal, HealthCheck, Journal, Method, Phase, Port, Report, Request, SameContent, Setup, Spec, Stage, Timing,
    drive,
};
use crate::resources::compute::group::released_properties;
use crate::runtime::{explain, span};

/// A person is waiting, and had better hear that Google does not take the stop.
const STOP_DEADLINE: Duration = Duration::from_secs(60);

/// `journal` is what the request leads to. `waited` is the time in which a run that the journal named did not answer.
pub async fn act(
    session: &Session,
    target: Target,
    request: Request,
    journal: Journal,
    waited: Option<Duration>,
) -> Result<String, Error> {
    let vms = target.vms(session).await?;
    let obstacle = (request == Request::Abort).then(|| obstacle_to_rollback(&target.group, &journal, &vms));
    let goal = if obstacle == Some(None) { Goal::RollBack } else { Goal::Stop };
    let done = describe(request, &journal, obstacle.flatten());
    let mut spec = spec(session, &target, journal.clone(), goal);
    if goal == Goal::RollBack {
        spec.timing.progress_deadline += draining(session, &target).await;
    }
    let mut port = Port::new(session.api.clone(), target.address.clone());
    let report = drive(&mut port, target.group, spec, Vec::new(), None).await;

    let lead = match waited {
        Some(time) => format!("No run has answered within {}, so none is taken to be alive.", span(time)),
        None => "No run is alive.".into(),
    };
    if let Some(problem) = problem(&report) {
        return Err(Error::Unfinished(session.reporter().safe(&problem)));
    }
    // A stop goes out without the journal if it must.
    let written = Target::read(session, &target.address).await?.journal;
    let summary = |journal: &Journal| (journal.run.is_some(), journal.phase, journal.promoted, journal.is_paused());
    if goal == Goal::Stop && written.as_ref().map(summary) != Some(summary(&journal)) {
        let release = journal.public_id();
        return Err(Error::Unfinished(format!(
            "release {release} is stopped, but its journal could not be written. Run the command again"
        )));
    }
    Ok(format!("{lead} {done}"))
}

/// The most that connection draining adds to a VM's replacement. A rollback must not depend on its being known.
async fn draining(session: &Session, target: &Target) -> Duration {
    let api = session.api.within(session.api.task.at_most(Balancer::SEARCH_LIMIT).retrying_for(Duration::ZERO));
    Balancer::longest_delay(&Balancer::backend_services_of(&api, &target.address).await.unwrap_or_default())
}

/// Why the journal and the group are not enough for a safe rollback, if they are not.
fn obstacle_to_rollback(group: &Group, journal: &Journal, vms: &[Vm]) -> Option<String> {
    let is_in_journal = |name: &&str| ["versions", "restartTrigger", "recreateTrigger"].contains(name);
    let others: Vec<_> = released_properties(journal.changed).filter(|name| !is_in_journal(name)).collect();
    if !others.is_empty() {
        return Some(format!("only the stack's state has the last good {}", others.join(" and ")));
    }
    let [good] = &last_good_versions(journal)[..] else {
        return Some("the last good configuration has a canary".into());
    };
    let has_release = |vm: &Vm| journal.is_open_version(&vm.version.name);
    let is_good = |vm: &Vm| vm.version.name == good.name && vm.template() == good.template;
    if vms.iter().any(|vm| vm.pool().is_some() && !has_release(vm) && !is_good(vm)) {
        return Some("some VMs have neither the release nor the last good version".into());
    }
    let must_surge = journal.method == Method::ByName && group.update_policy.unavailable == Amount::Fixed(0);
    let can_surge = journal.undo == Action::Replace && !group.status.has_autoscaler() && !group.status.is_stateful();
    (must_surge && !can_surge).then(|| "the update policy lets no VM be taken down, and none can be added".into())
}

fn last_good_versions(journal: &Journal) -> Vec<Version> {
    let good = &journal.last_good;
    let version = |template: &String| Version { template: template.clone(), name: good.version.clone(), size: None };
    good.templates.iter().map(version).collect()
}

fn spec(session: &Session, target: &Target, journal: Journal, goal: Goal) -> Spec {
    let Target { group, reply, .. } = target;
    let policy = |is_proactive| UpdatePolicy { is_proactive, ..group.update_policy };
    let healing = &reply["autoHealingPolicies"][0];
    let seconds = |delay: &serde_json::Value| Duration::from_secs(delay.as_u64().unwrap_or_default().min(86_400));
    let initial_delay = seconds(&healing["initialDelaySec"]);
    let delays = initial_delay
        + seconds(&reply["standbyPolicy"]["initialDelaySec"])
        + seconds(&reply["updatePolicy"]["minReadySec"]);
    let mut timing = Timing::new(session.api.now(), session.api.pace(), DEFAULT_PROGRESS_DEADLINE + delays);
    // A stop needs a list that is up to date only to remove the VMs of a surge.
    if goal == Goal::Stop && journal.surge.is_none() {
        timing.list_lag = Duration::ZERO;
        timing.progress_deadline = STOP_DEADLINE;
    }
    Spec {
        goal,
        found_release: Some(journal.release.clone()),
        planned_for: None,
        follows_a_run: true,
        rolls_back_superseded: false,
        target: Setup {
            versions: group.versions.clone(),
            policy: policy(journal.method == Method::SecondVersion),
            settings: Vec::new(),
        },
        last_good: Setup {
            versions: last_good_versions(&journal),
            policy: policy(journal.last_good.proactive),
            settings: Vec::new(),
        },
        least_action: Action::None,
        most_action: Action::Replace,
        stages: vec![Stage::default()],
        approval: None,
        approval_wait: Duration::ZERO,
        same_content: SameContent::default(),
        superseded_restore: None,
        keeps_journal: true,
        rolls_back: false,
        most_unavailable: group.status.is_stateful().then_some(1),
        can_surge: !group.status.has_autoscaler() && !group.status.is_stateful() && !group.update_policy.recreates,
        can_name_vms: false,
        wants_no_vms: false,
        health_check: healing["healthCheck"]
            .as_str()
            .map(|link| HealthCheck { name: last_segment(link).into(), initial_delay }),
        changes_health_check: released_properties(journal.changed).any(|name| name == "autoHealingPolicies"),
        is_preemptible: false,
        max_unhealthy: Amount::Fixed(0),
        balancer_wait: (goal == Goal::RollBack && journal.asks_balancers).then_some(timing.progress_deadline / 2),
        has_final_measurement: false,
        refusal_keys: Vec::new(),
        timing,
        journal: Journal { run: (goal == Goal::RollBack).then(Journal::new_run_id), ..journal },
    }
}

/// What a request that succeeds has done, and what it leaves.
fn describe(request: Request, journal: &Journal, obstacle: Option<String>) -> String {
    let release = journal.public_id();
    let stage = journal.passed + 1;
    let afterwards = "Run it with --refresh if you have reverted the program. Otherwise it then fails, since an aborted \
                      release is refused without MIG_ROLLOUT=retry.";
    let is_rolled_back = request == Request::Abort && obstacle.is_none();
    let mut done = match (request, obstacle) {
        (Request::Pause | Request::Resume, _) if journal.phase == Phase::RollingBack => format!(
            "The rollback of release {release} is stopped, and some VMs may still have the release.\nTo finish it, run \
             `rollout abort` or `pulumi up`."
        ),
        (Request::Pause, _) if journal.phase == Phase::AwaitingApproval && !journal.promoted => {
            format!("Release {release} awaits approval, and no VM moves until it gets that.")
        }
        (Request::Pause, _) if journal.phase == Phase::Held => {
            format!("Release {release} is held already, and no VM moves.")
        }
        (Request::Pause, _) => format!(
            "Release {release} is stopped, and no further VM begins to move.\nThe next `pulumi up` goes on with it. To \
             take it back, run `rollout abort`."
        ),
        (Request::Resume, _) => format!(
            "Release {release} is no longer paused, but only a run can move its VMs.\nThe next `pulumi up` goes on with it."
        ),
        (Request::Promote, _) if journal.phase == Phase::Baking => {
            format!(
                "The bake of stage {stage} of release {release} is ended.\nThe next `pulumi up` goes on from there."
            )
        }
        (Request::Promote, _) => {
            format!("Stage {stage} of release {release} is approved.\nThe next `pulumi up` goes on from there.")
        }
        (Request::Abort, None) => {
            format!(
                "Release {release} is rolled back.\nThe next `pulumi up` closes it, and moves no VM for it. {afterwards}"
            )
        }
        (Request::Abort, Some(obstacle)) => format!(
            "Release {release} is stopped and aborted, but not rolled back: {obstacle}.\nThe next `pulumi up` rolls \
             it back. {afterwards}"
        ),
    };
    if !is_rolled_back
        && journal.method == Method::ByName
        && (request == Request::Abort || journal.phase != Phase::RollingBack)
    {
        done += "\nUntil then it is the group's only version, which any VM that Google adds will get.";
    }
    done
}

/// `None` if the machine has done all that it was asked to.
fn problem(report: &Report) -> Option<String> {
    let release = &report.status.release;
    let problem = match &report.ending {
        Ok(Ending::RolledBack { unready }) if !unready.is_empty() => {
            return Some(format!(
                "release {release} is rolled back, but some VMs do not serve:\n{}",
                unready.join("\n")
            ));
        }
        Ok(Ending::RolledBack { .. } | Ending::Paused) => return None,
        Ok(Ending::NoWayBack(template)) => format!("its last good template, {template}, no longer exists"),
        Ok(Ending::Stalled { reason, details }) => [std::slice::from_ref(reason), details].concat().join("\n"),
        Ok(Ending::Overruled(change)) => format!("someone else {change}"),
        Ok(Ending::TakenOver) => "a later run has taken the group over".into(),
        Ok(_) => "the group no longer exists".into(),
        Err(error) => {
            [explain(error)].into_iter().chain(error.advice().map(str::to_owned)).collect::<Vec<_>>().join("\n")
        }
    };
    let rest = match &report.unsent_stop {
        Some(_) => "VMs may still be moving. To stop them, make the group's update policy OPPORTUNISTIC.",
        None => "See `rollout status` for how it stands. Run the command again, or leave the rest to `pulumi up`.",
    };
    Some(format!("could not finish with release {release}: {problem}\n{rest}"))
}
