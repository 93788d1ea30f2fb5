//! From a plan to the typed spec that the machine runs on.

use std::time::Duration;

use serde_json::{Map as JsonMap, Value as Json};

use super::plan::Plan;
use super::proposal::Proposal;
use super::{RELEASED, bits_of, journal, max_unhealthy};
use crate::fleet::{Action, GroupSettings, Pool, Version};
use crate::google::compute::Balancer;
use crate::lifecycle::{Error, Run, Update, patch_between};
use crate::release::checks::Check;
use crate::release::{Configuration, Goal, HealthCheck, Journal, Setup, Spec, Timing, version_name};
use crate::resources::compute::group::calls::ordered_patches;
use crate::resources::compute::group::lists::status_of;
use crate::value::Value;

/// How long a health check may take to report on a group that has just begun to use it.
const FIRST_HEALTH_REPORT: Duration = Duration::from_secs(600);

impl Plan {
    pub async fn spec(&self, update: &Update, proposal: &Proposal) -> Result<Spec, Error> {
        let Proposal { good, live, desired, wanted, change, .. } = proposal;
        let run = &update.run;
        // A revert goes back to what the program now asks for, which may differ in what disrupts no VM.
        let (back, back_outputs) = if self.is_revert { (&change.desired, desired) } else { (&change.good, good) };
        let mut target = setup(run, &change.desired, desired, [live, good]).await?;
        if let Some(version) = self.version(proposal) {
            target.versions = vec![version];
        } else if let ([version], Some(template)) = (&mut target.versions[..], &proposal.template) {
            // Without a release's name, only the template tells two versions apart, and Google reports it by name.
            version.template.clone_from(template);
        }

        let has_autoscaler = status_of(run.object())?.has_autoscaler();
        let check_of = |outputs| GroupSettings(outputs).health_check();
        let changes_health_check = check_of(desired) != check_of(good) || check_of(desired) != check_of(live);
        let health_check =
            |name: &str| HealthCheck { name: name.to_owned(), initial_delay: GroupSettings(desired).healing_delay() };
        let now = run.api().now();
        let deadline = progress_deadline(proposal, changes_health_check);
        let moves_vms = matches!(self.goal, Goal::Release | Goal::RollBack);
        Ok(Spec {
            goal: self.goal,
            journal: Journal {
                run: Some(Journal::new_run_id()),
                began: self.journal.began.or(now.round(jiff::Unit::Second).ok()),
                asks_balancers: self.balancing.is_watched() || (!moves_vms && self.journal.asks_balancers),
                changed: self.journal.changed | bits_of(|name| good.get(name) != desired.get(name)),
                secret: self.journal.secret | bits_of(|name| update.has_secret_in(name)),
                ..self.journal.clone()
            },
            found_release: journal::of(run.object()).map(|journal| journal.release),
            planned_for: proposal.group.clone().filter(|_| self.goal == Goal::Release),
            follows_a_run: change.open.is_some(),
            rolls_back_superseded: self.rolls_back_superseded,
            target,
            last_good: setup(run, back, back_outputs, [live, desired]).await?,
            least_action: self.release.as_ref().map_or(Action::None, |release| release.least_action),
            most_action: self.release.as_ref().map_or(Action::Replace, |release| release.most_action),
            stages: self.stages.clone(),
            approval: wanted.at("rollout.approval").as_str().map(|approval| approval.trim().to_owned()),
            approval_wait: proposal.approval_wait(),
            same_content: self.direction.same_content.clone(),
            superseded_restore: change.open.as_ref().filter(|open| open.restores).map(|open| open.release.clone()),
            keeps_journal: false,
            rolls_back: self.rolls_back,
            most_unavailable: change.most_unavailable(),
            can_surge: self.can_surge,
            can_name_vms: self.release.as_ref().is_some_and(|release| change.can_name_vms(release, self.can_surge)),
            wants_no_vms: GroupSettings(wanted).size(Pool::Running) == Some(0)
                && wanted.get("targetSize").is_set()
                && !has_autoscaler,
            health_check: check_of(desired).map(health_check),
            changes_health_check,
            is_preemptible: self.is_preemptible,
            max_unhealthy: max_unhealthy(wanted),
            balancer_wait: (self.balancing.is_watched() && moves_vms).then_some(deadline / 2),
            has_final_measurement: !self.checks.is_empty(),
            refusal_keys: self.refusal_keys.clone(),
            timing: Timing::new(now, run.api().pace(), deadline + self.outside_delays()),
        })
    }

    /// For how long connection draining and the checks can delay a release that is making progress.
    fn outside_delays(&self) -> Duration {
        let of_checks = self.checks.iter().map(Check::longest_wait).max();
        Balancer::longest_delay(&self.balancing.balancers) + of_checks.unwrap_or_default()
    }

    /// The release's own version. A release that is no longer staged keeps it if some VMs have it.
    pub fn version(&self, proposal: &Proposal) -> Option<Version> {
        let [desired] = &proposal.change.desired.versions[..] else { return None };
        let id = match self.goal {
            Goal::Release => self.journal.release.clone(),
            Goal::Unstage => {
                proposal.identity().map(|identity| identity.id).filter(|id| proposal.change.is_live(id))?
            }
            Goal::RollBack | Goal::Hold | Goal::Stop => return None,
        };
        let own_name = proposal.wanted.get("versions").item(0).get("name").as_str().unwrap_or_default();
        Some(Version { template: desired.template.clone(), name: version_name(own_name, &id), size: None })
    }
}

/// It allows for the delays that the group declares on the way there, and on the way back.
fn progress_deadline(proposal: &Proposal, changes_health_check: bool) -> Duration {
    let own = proposal.wanted.get("progressDeadlineSec");
    let deadline_of = |outputs: &Value| {
        let mut outputs = outputs.clone();
        outputs.set("progressDeadlineSec", own.clone());
        GroupSettings(&outputs).progress_deadline()
    };
    let first_report = if changes_health_check && own.is_null() { FIRST_HEALTH_REPORT } else { Duration::ZERO };
    deadline_of(&proposal.desired).max(deadline_of(&proposal.good)) + first_report
}

/// Its patches lead to `outputs` from either of the `origins`, and touch nothing on which all three agree.
async fn setup(
    run: &Run,
    configuration: &Configuration,
    outputs: &Value,
    origins: [&Value; 2],
) -> Result<Setup, Error> {
    let properties: Vec<_> = RELEASED.iter().copied().filter(|name| *name != "versions").collect();
    let mut patch = JsonMap::new();
    for origin in origins {
        merge(&mut patch, patch_between(run, origin, outputs, &properties).await?);
    }
    // The machine sets the policy itself, but for the member on which other settings depend.
    const REDISTRIBUTION: &str = "instanceRedistributionType";
    if let Some(redistribution) = patch.remove("updatePolicy").and_then(|policy| policy.get(REDISTRIBUTION).cloned()) {
        patch.insert("updatePolicy".into(), serde_json::json!({ REDISTRIBUTION: redistribution }));
    }
    let [first, main] = ordered_patches(patch, outputs, true);
    let is_needed = |patch: &Json| patch.as_object().is_some_and(|members| !members.is_empty());
    let settings = [first].into_iter().filter(is_needed).chain([main]).collect();
    Ok(Setup { versions: configuration.versions.clone(), policy: configuration.policy, settings })
}

fn merge(patch: &mut JsonMap<String, Json>, more: JsonMap<String, Json>) {
    for (key, value) in more {
        match (patch.get_mut(&key), value) {
            (Some(Json::Object(members)), Json::Object(more)) => merge(members, more),
            (_, value) => drop(patch.insert(key, value)),
        }
    }
}
