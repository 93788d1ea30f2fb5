//! Taking a release through its stages.

use std::collections::BTreeSet;
use std::time::Duration;

use super::bake::{Baking, first_pending};
use super::layout::{Layout, Side};
use super::moves::{Move, Need};
use super::vm_list::{VmList, is_in_service};
use super::{Command, Ending, Machine, Mode, Observation};
use crate::fleet::{Action, Amount, UpdatePolicy, Version, Vm, describe_unready};
use crate::release::status::time_left;
use crate::release::{Cause, Extent, Failure, Journal, Method, Phase, Stage, Verdict, digest_of_passed};
use crate::runtime::span;

/// Another tool that keeps resetting the description would otherwise keep a release going for ever.
const MOST_LOST_JOURNALS: usize = 2;

/// How far the current stage has got.
#[derive(Default)]
pub struct StageProgress {
    start: Option<Start>,
    /// The size of the second version. It is never less than the VMs that have it, or Google would move some back.
    share: usize,
    /// The VMs that still had the release when an unfinished rollback had taken it out of the group's versions.
    recalled: BTreeSet<String>,
    pub baking: Baking,
    /// It has passed because the group ran no VM.
    pub passed_empty: bool,
    /// In a fleet: its bake is over.
    pub is_baked: bool,
    /// In a fleet: it is the last, and is baked and approved.
    pub is_done: bool,
    /// When this run began to wait for the stage's approval.
    pub awaiting_since: Option<Duration>,
    /// The group's size when the last of the stage's VMs began to move.
    size_when_moved: Option<usize>,
    /// Some VM has had the release during this stage.
    has_had_vms: bool,
    batch: Option<Batch>,
}

/// As of the stage's start, so that an autoscaler does not move the goal.
#[derive(Clone, Copy)]
struct Start {
    size: usize,
    target: usize,
}

struct Batch {
    began: Duration,
    ended: Option<Duration>,
    finishes_location: bool,
}

/// The VMs that the current stage covers.
pub struct StageVms<'a> {
    pub updated: Vec<&'a Vm>,
    outdated: Vec<&'a Vm>,
    /// How many more must begin to move.
    to_move: usize,
    /// Those on their way that have neither proved themselves nor failed.
    unsettled: usize,
    pub has_arrived: bool,
}

impl StageProgress {
    pub fn resuming(journal: &Journal) -> Self {
        Self { baking: Baking::resuming(journal), ..Self::default() }
    }

    /// What is left of a plan's delay after the last batch.
    fn delay_left(&mut self, stage: &Stage, now: Duration) -> Option<Duration> {
        let batch = self.batch.as_mut()?;
        let ended = *batch.ended.get_or_insert(now);
        let delays = stage.pacing.delays.iter().filter(|delay| batch.finishes_location || !delay.between_locations);
        let ends = delays.map(|delay| if delay.is_minimum { batch.began } else { ended }.saturating_add(delay.length));
        Some(ends.max()?.saturating_sub(now)).filter(|left| !left.is_zero())
    }
}

impl Machine {
    pub(super) fn current_stage(&self) -> Stage {
        self.spec.stages.get(self.journal.passed).cloned().unwrap_or_default()
    }

    /// `None` when the stage is passed, or the release has failed.
    pub(super) fn go_forward(&mut self, look: &Observation, list: &VmList) -> Option<Command> {
        if self.stage.is_done && self.in_fleet.is_complete() {
            let awaited = first_pending(look.verdicts);
            self.warnings.extend(awaited.map(|awaited| {
                format!("its wave had passed, but its gates had no fresh pass when the fleet completed: {awaited}")
            }));
            self.enter(Mode::Closing(Ending::Complete));
            return None;
        }
        let health = self.health_verdict(list);
        if self.fail_if_any(&health, look.verdicts) {
            return None;
        }
        if list.size > 0 && std::mem::take(&mut self.journal.is_empty) {
            self.restart_at(0);
            self.distrust_lists(look.now);
        }
        let is_empty = list.size == 0 && (self.journal.is_empty || self.spec.wants_no_vms);
        if is_empty {
            let mut ahead = self.journal.passed..self.spec.stages.len();
            let manual = ahead.find(|index| self.spec.stages[*index].approval.is_some());
            self.pass_stages_up_to(manual.unwrap_or(self.spec.stages.len().saturating_sub(1)));
        }

        let stage = self.current_stage();
        self.reopen_bake_without_evidence(&stage, &health, look.verdicts);
        if self.stage.is_baked && !self.has_gained_untried_vms(list) {
            return self.finish_stage_with_fleet(&stage, look);
        }
        // A stage begins when the journal says so, and the group may grow while that patch is held up.
        if self.written.journal().is_none_or(|written| written.passed != self.journal.passed) {
            self.stage.start = None;
        }
        self.note_stages(list);
        if let Some(command) = self.wait_for_turn(look) {
            return Some(command);
        }
        self.follow_scale_in(&stage, list, look.now);
        let start = self.start_stage(&stage, list);
        let stage_vms = self.stage_vms(&stage, start, list);
        if health != Verdict::Pass && look.balancer_problem.is_none() {
            self.stop_baking();
        }
        if self.has_stalled(&stage_vms, list, look.now) {
            return self.fail_for_stall(look, list);
        }
        if let Some(problem) = look.balancer_problem {
            self.remark = Some(problem.to_owned());
            self.stage.baking.interrupt();
            return Some(self.wait_unchanged(look.group));
        }
        if self.spec.rolls_back && !self.has_found_way_back {
            return Some(Command::FindTemplates(self.journal.last_good.templates.clone()));
        }
        let command = self.relabel(look, list).or_else(|| self.move_vms(&stage, start, &stage_vms, look, list));
        if let Some(command) = command {
            self.stage.baking.interrupt();
            return Some(command);
        }

        // A wave that never had a VM passes at once. One that has lost its VMs must not.
        self.stage.has_had_vms |= !stage_vms.updated.is_empty();
        let has_no_vms = matches!(stage.extent, Extent::Zones(_)) && !self.stage.has_had_vms && list.size > 0;
        let is_baked =
            if is_empty || has_no_vms { stage_vms.has_arrived } else { self.bake(&stage, &stage_vms, &health, look) };
        if !self.is_surely_done(is_baked, list, look.now) {
            return Some(Command::Wait);
        }
        self.stage.passed_empty = is_empty;
        let is_news = self.stage.awaiting_since.is_none();
        if is_news && is_empty {
            self.warnings.push("the group runs no VM, so the release passes without having been tried".into());
        } else if is_news && has_no_vms {
            self.warnings.push(format!("stage {} has no VM, so it passes without its bake", self.journal.passed + 1));
        }
        self.stage.is_baked = self.in_fleet.is_member();
        if self.stage.is_baked { None } else { self.finish_stage(&stage, look.now) }
    }

    /// `verdicts` are those of the gates that follow VM health.
    pub(super) fn fail_if_any(&mut self, health: &Verdict, verdicts: &[Verdict]) -> bool {
        let failed = std::iter::once(health).chain(verdicts).enumerate().find_map(|(gate, verdict)| match verdict {
            Verdict::Fail(failure) => Some((gate, failure.clone())),
            _ => None,
        });
        let Some((gate, failure)) = failed else { return false };
        self.fail(gate, if gate == 0 { Cause::VmHealth } else { Cause::Check }, failure);
        true
    }

    fn fail(&mut self, gate: usize, cause: Cause, failure: Failure) {
        self.note_failure(gate, cause, failure);
        if self.spec.rolls_back { self.begin_rollback() } else { self.begin_stop(Ending::Held) }
    }

    pub(super) fn health_verdict(&self, list: &VmList) -> Verdict {
        let updated: Vec<_> = list.running().filter(|vm| self.has_release(vm)).collect();
        self.health.verdict(&updated, self.current_stage().extent.target(list.size, list.running()))
    }

    pub(super) fn note_failure(&mut self, gate: usize, cause: Cause, failure: Failure) {
        self.journal.cause = Some(cause);
        self.journal.promoted = false;
        self.journal.refusal = self.spec.refusal_keys.get(gate).filter(|_| failure.blames_release).cloned();
        self.failure = Some(failure);
    }

    /// Says in the journal what the stages are, until the current one has begun.
    fn note_stages(&mut self, list: &VmList) {
        // An autoscaler must not cause a patch with each VM that it adds to a group which waits.
        if self.stage.start.is_some() || (self.journal.waits && !self.journal.stages.is_empty()) {
            return;
        }
        let stages = &self.spec.stages;
        self.journal.stages = stages.iter().map(|stage| stage.extent.target(list.size, list.listed())).collect();
        self.journal.bakes = stages.iter().map(|stage| stage.bake.as_secs()).collect();
        let needs_approval = |number: &usize| stages[number - 1].approval.is_some();
        self.journal.approvals = (1..=stages.len()).filter(needs_approval).collect();
        self.journal.stage_digest = digest_of_passed(stages, self.journal.passed + 1);
    }

    fn start_stage(&mut self, stage: &Stage, list: &VmList) -> Start {
        if let Some(start) = self.stage.start.filter(|start| start.size > 0) {
            return start;
        }
        let target = stage.extent.target(list.size, list.listed()).max(1);
        *self.stage.start.insert(Start { size: list.size, target })
    }

    /// Google keeps to a second version's count however small the group gets, so a percentage is worked out again.
    fn follow_scale_in(&mut self, stage: &Stage, list: &VmList, now: Duration) {
        let is_counted = self.journal.method == Method::SecondVersion && stage.extent.is_share();
        let Some(start) = self.stage.start.as_mut().filter(|_| is_counted) else { return };
        let target = stage.extent.target(list.size, []).max(1);
        if target < start.target {
            start.target = target;
            self.stage.share = 0;
            self.distrust_lists(now);
        }
    }

    fn stage_vms<'a>(&mut self, stage: &Stage, start: Start, list: &VmList<'a>) -> StageVms<'a> {
        let covered = list.members.iter().copied().filter(|vm| stage.extent.covers(vm));
        let (updated, outdated): (Vec<_>, Vec<_>) = covered.partition(|vm| self.has_release(vm));
        // Under a single version, each VM that Google adds has the release.
        let is_single = self.journal.method == Method::ByName || stage.extent == Extent::All;
        let unseen = if is_single { list.unseen() } else { 0 };
        let to_move = match (stage.extent.is_share(), self.journal.method) {
            (true, Method::ByName) => {
                start.target.min(stage.extent.target(list.size, [])).saturating_sub(updated.len() + unseen)
            }
            (true, Method::SecondVersion) => start.target.min(list.size).saturating_sub(updated.len()),
            (false, _) => outdated.len().saturating_sub(list.extra),
        };
        let is_settled = |vm: &Vm| {
            if is_in_service(vm) { self.health.is_settled(vm) || self.relabelling.was_down(vm) } else { vm.is_idle() }
        };
        let unsettled = unseen + updated.iter().filter(|vm| !is_settled(vm)).count();
        // A group that keeps growing always has VMs that are booting. Those that the stage has moved are older.
        self.stage.size_when_moved = (to_move == 0).then(|| self.stage.size_when_moved.unwrap_or(list.size));
        let growth = self.stage.size_when_moved.filter(|_| is_single).map_or(0, |size| list.size.saturating_sub(size));
        let is_tidy = list.extra == 0 && list.named.is_empty() && (stage.extent != Extent::All || list.leaving == 0);
        StageVms { has_arrived: to_move == 0 && unsettled <= growth && is_tidy, updated, outdated, to_move, unsettled }
    }

    fn has_stalled(&mut self, stage_vms: &StageVms, list: &VmList, now: Duration) -> bool {
        let watched = self.stage.baking.watched().as_millis() as usize;
        let healthy = stage_vms.updated.iter().filter(|vm| self.health.is_evidence(vm)).count();
        let idle = stage_vms.updated.iter().filter(|vm| !is_in_service(vm) && vm.is_idle()).count();
        let score = stage_vms.updated.len() + self.counts.booted + 2 * (healthy + idle) + watched;
        // A VM that the list lacks may turn out to be outdated, which must not look like a step back.
        self.is_stalled(score, 2 * (stage_vms.outdated.len() + list.unlisted) + list.leaving, now)
    }

    fn fail_for_stall(&mut self, look: &Observation, list: &VmList) -> Option<Command> {
        if self.is_blocked_by_errors() {
            return Some(Command::GiveUp);
        }
        let is_baking = self.is_baking();
        let awaited = first_pending(look.verdicts).filter(|_| is_baking);
        self.remark = look.balancer_problem.map(str::to_owned).or(awaited).or(self.remark.take());
        let deadline = span(self.spec.timing.progress_deadline);
        let mut details = self.health.report();
        details.extend(self.describe_unready(list));
        details.extend(self.advice_on_blocked_wave(look, list));
        details.extend(self.readings.advice.iter().filter(|_| is_baking).cloned());
        if list.size == 0 && !self.journal.is_empty {
            details.push("The group has been scaled to no VM, so nothing could try the release.".into());
        }
        let reason = format!("nothing has advanced for {deadline} ({})", self.status_line());
        let blames_release = self.health.blames_release() && self.counts.healthy == 0;
        self.fail(0, Cause::Stall, Failure { reason, details, blames_release });
        None
    }

    /// A wave may neither take the VMs of a later one nor exceed the budget, so only the program can end this wait.
    fn advice_on_blocked_wave(&self, look: &Observation, list: &VmList) -> Option<String> {
        let extent = self.current_stage().extent;
        let down = list.running().filter(|vm| !extent.covers(vm) && !vm.is_serving()).count();
        let allowed = self.budget(look.group, list, false).unavailable;
        (down > 0 && down >= allowed).then(|| {
            format!(
                "VMs outside this wave are down, and use up the unavailable budget of {allowed}. Raise that above \
                 {down}, or release without rollout.plan, which moves the VMs that are down first."
            )
        })
    }

    /// The VMs that do not serve, but for those that the health gate reports.
    pub(super) fn describe_unready(&self, list: &VmList) -> Vec<String> {
        let condition = |vm: &Vm| {
            let mut parts = vec![vm.condition()];
            parts.extend(
                vm.last_error().map(|error| format!("{}: {}", error.code, error.reason().trim_end_matches('.'))),
            );
            parts.extend(self.health.outside_cause(vm).map(str::to_owned));
            if !self.has_release(vm) {
                parts.push("without the release".into());
            }
            parts.join(", ")
        };
        let is_reported = |vm: &Vm| self.has_release(vm) && self.health.has_failed(vm);
        let unready = list.running().filter(|vm| !vm.is_serving() && !is_reported(vm));
        describe_unready(unready.map(|vm| (vm.name(), condition(vm))))
    }

    /// `None` if the group is set up for the stage, and no VM is ours to move now.
    fn move_vms(
        &mut self,
        stage: &Stage,
        start: Start,
        stage_vms: &StageVms,
        look: &Observation,
        list: &VmList,
    ) -> Option<Command> {
        if self.journal.method == Method::SecondVersion {
            if list.extra > 0 {
                return Some(self.remove_extra_vms(look, list));
            }
            let layout = self.second_version_layout(stage, start, look, list);
            return self.patch_towards(layout, look.group);
        }

        let next = self.next_by_name(stage, stage_vms, look, list);
        let finishes_location = matches!(&next, Move::Update(batch) if finishes_location(stage, batch, stage_vms));
        let layout = self.layout(Side::Target, self.target_policy).stopped();
        let command = self.make_move(next, layout, look.group, [self.spec.least_action, self.spec.most_action]);
        if matches!(command, Some(Command::Update { .. })) {
            self.stage.batch = Some(Batch { began: look.now, ended: None, finishes_location });
        }
        command
    }

    fn second_version_layout(&mut self, stage: &Stage, start: Start, look: &Observation, list: &VmList) -> Layout {
        // Too small a share would move VMs back, so nothing moves until it is known how many have the release.
        if look.now < self.lists_trusted_from {
            // Until the stop has landed, Google goes on moving them.
            if look.group.update_policy.is_proactive {
                self.distrust_lists(look.now);
            }
            return Layout { versions: look.group.versions.clone(), ..self.layout(Side::Target, self.target_policy) }
                .stopped();
        }
        let mut layout = self.layout(Side::Target, self.policy_for(self.spec.least_action, self.spec.most_action));
        let limit = self.most_that_may_have_release(look, list);
        // In the last stage the release becomes the only version, once that gives Google no more than it may move.
        let is_last_step = limit.max(self.stage.share) >= list.size || look.group.has_versions(&layout.versions);
        if stage.extent.is_share() || !is_last_step {
            let target = if stage.extent.is_share() { start.target.min(limit) } else { limit };
            let replaced = self.count_being_replaced(look, list);
            if self.stage.share == 0 || self.stage.share < target.saturating_sub(replaced) {
                self.stage.share = target.max(self.counts.with_release).saturating_sub(replaced);
            }
            let size = Some(Amount::Fixed(self.stage.share));
            let canary = layout.versions.iter().map(|version| Version { size, ..version.clone() });
            layout.versions = self.spec.last_good.versions.iter().cloned().chain(canary).collect();
        }
        layout
    }

    /// How many of the release's VMs may have a substitute on its way. Google counts those towards no version.
    fn count_being_replaced(&mut self, look: &Observation, list: &VmList) -> usize {
        if !self.is_live(look.group) && list.surplus > 0 {
            let with_release = list.running().filter(|vm| self.has_release(vm));
            self.stage.recalled = with_release.map(|vm| vm.name().to_owned()).collect();
        }
        let recalled = list.running().filter(|vm| self.stage.recalled.contains(vm.name())).count();
        // The surplus may also be a VM with the release that is itself a substitute.
        let substitutes = list.running().filter(|vm| !self.has_release(vm) && !vm.is_alive()).count();
        recalled.min(substitutes).min(list.surplus)
    }

    /// Google moves on as soon as a VM passes the group's own health check. So that it waits for the load balancers
    /// too, the second version grows only as its VMs come to serve.
    fn most_that_may_have_release(&self, look: &Observation, list: &VmList) -> usize {
        if self.spec.balancer_wait.is_none() {
            return usize::MAX;
        }
        let serving = list.running().filter(|vm| self.has_release(vm) && self.health.is_healthy(vm)).count();
        serving + self.target_policy.budget(list.size, look.group.zones_in_use()).window()
    }

    /// The program's policy, PROACTIVE, and with these actions.
    pub(super) fn policy_for(&self, least: Action, most: Action) -> UpdatePolicy {
        let policy = self.target_policy;
        // Google refuses to restart VMs under a policy that takes none down.
        let is_refused = least == Action::Restart && policy.unavailable == Amount::Fixed(0);
        let least = if is_refused { Action::Replace } else { least };
        let most = policy.most_disruptive_action.map(|own| own.max(most).max(least));
        UpdatePolicy { is_proactive: true, minimal_action: least, most_disruptive_action: most, ..policy }
    }

    fn next_by_name<'a>(
        &mut self,
        stage: &'a Stage,
        stage_vms: &'a StageVms<'a>,
        look: &Observation,
        list: &VmList<'a>,
    ) -> Move<'a> {
        if look.now < self.lists_trusted_from {
            return Move::Wait;
        }
        if stage.pacing.moves_in_batches() && stage_vms.to_move > 0 {
            if stage_vms.unsettled > 0 {
                return Move::Wait;
            }
            if let Some(left) = self.stage.delay_left(stage, look.now) {
                self.remark = Some(format!("pausing for {}", time_left(left)));
                self.restart_deadline();
                return Move::Wait;
            }
        }
        // A VM that was failing before the way back must not close it by using up the budget.
        let is_excused = |vm: &Vm| self.relabelling.was_down(vm) && self.failing.contains(vm);
        let serves = |vm: &&Vm| {
            if self.has_release(vm) { self.health.is_healthy(vm) || is_excused(vm) } else { vm.is_serving() }
        };
        let is_in_flight = |vm: &&Vm| match self.has_release(vm) {
            true => !serves(vm),
            false => !stage.extent.covers(vm) && self.may_be_on_its_way_back(vm),
        };
        let need = Need {
            outdated: &stage_vms.outdated,
            wanted: stage_vms.to_move,
            in_flight: list.unseen() + list.running().filter(is_in_flight).count(),
            unavailable: list.size.saturating_sub(list.running().filter(serves).count()),
            budget: self.budget(look.group, list, self.spec.least_action == Action::Replace),
            pacing: &stage.pacing,
        };
        self.choose_move(&need, list)
    }

    pub(super) fn pass_stages_up_to(&mut self, passed: usize) {
        if passed != self.journal.passed {
            self.restart_at(passed);
        }
    }

    pub(super) fn restart_at(&mut self, passed: usize) {
        self.journal.passed = passed;
        self.journal.passed_digest = digest_of_passed(&self.spec.stages, passed);
        self.journal.phase = Phase::Updating;
        self.journal.bake_ends = None;
        self.journal.promoted = false;
        self.journal.waits = false;
        self.journal.approval.clear();
        self.stage = StageProgress::default();
        self.has_found_way_back = false;
        self.restart_deadline();
    }

    /// Goes back to the first stage, since only the journal, which is gone, said that any was passed.
    pub(super) fn start_over(&mut self, now: Duration) {
        self.lost_journals += 1;
        if self.lost_journals > MOST_LOST_JOURNALS {
            self.restart_at(0);
            return self.begin_stop(Ending::Overruled("kept erasing the journal from the group's description".into()));
        }
        self.warnings.push(
            "the release's journal has gone from the group's description, so it starts again at the first stage".into(),
        );
        self.restart_at(0);
        self.distrust_lists(now);
    }
}

/// Whether the batch takes the last outdated VMs of some location.
fn finishes_location(stage: &Stage, batch: &[&Vm], stage_vms: &StageVms) -> bool {
    let named: BTreeSet<_> = batch.iter().map(|vm| vm.name()).collect();
    let rest = stage_vms.outdated.iter().filter(|vm| !named.contains(vm.name()));
    let left: BTreeSet<_> = rest.map(|vm| stage.pacing.location_of(vm)).collect();
    batch.iter().any(|vm| !left.contains(stage.pacing.location_of(vm)))
}
