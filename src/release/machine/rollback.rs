//! The way back to the last good configuration. Only VMs that an open release has reached are touched.

use std::collections::BTreeSet;
use std::time::Duration;

use super::layout::Side;
use super::moves::{Move, Need};
use super::successors::Successors;
use super::vm_list::{VmList, is_in_service};
use super::{Command, Ending, Machine, Mode, Observation};
use crate::fleet::{Action, Amount, Group, Vm, vms};
use crate::release::{Method, Pacing, Phase};
use crate::runtime::span;

#[derive(Default)]
pub struct Rollback {
    /// This rollback clears the way for a new release, which begins once the superseded ones are off the VMs.
    pub rolls_back_superseded: bool,
    /// `None` before the first look.
    successors: Option<Successors>,
    /// Every VM that it has seen an action on. Google may work on others before the release's.
    worked_on: BTreeSet<String>,
    /// At its first look, VMs were down with a template that is neither the last good one nor a release's.
    has_broken_strays: bool,
    /// By how many VMs in each zone Google's unavailable budget is raised, to make up for unaffected VMs that are down.
    allowance: usize,
    blocked_since: Option<Duration>,
    /// How many VMs still have an open release.
    pub left: usize,
}

impl Machine {
    pub(super) fn begin_rollback_of_superseded(&mut self) {
        self.rollback = Rollback { rolls_back_superseded: true, ..Rollback::default() };
        self.enter(Mode::RollingBack);
    }

    pub(super) fn begin_rollback(&mut self) {
        self.rollback = Rollback::default();
        self.journal.phase = Phase::RollingBack;
        self.journal.rollback_paused = false;
        self.journal.waits = false;
        self.journal.bake_ends = None;
        self.has_found_way_back = false;
        self.enter(Mode::RollingBack);
    }

    /// `None` when it is over.
    pub(super) fn roll_back(&mut self, look: &Observation, list: &VmList) -> Option<Command> {
        let outdated: Vec<_> = list.members.iter().copied().filter(|vm| self.must_go_back(vm)).collect();
        if self.rollback.successors.is_none() {
            self.rollback.has_broken_strays = list.running().any(|vm| self.is_broken_stray(vm));
        }
        let awaited = self.awaited_successors(look, list);
        self.rollback.left = outdated.len() + list.named.len();
        let booted = awaited.iter().filter(|vm| vm.is_verifying()).count();
        let to_do = 4 * (self.rollback.left + list.unlisted) + 2 * awaited.len() + list.leaving + list.extra;
        // Google may move other VMs that are behind first.
        let behind: usize = list.members.iter().map(|vm| self.count_lags(vm, look.group)).sum();
        let worked_on = &mut self.rollback.worked_on;
        worked_on.extend(list.members.iter().filter(|vm| !vm.is_idle()).map(|vm| vm.name().to_owned()));
        let recovered = list.running().filter(|vm| vm.is_serving() && worked_on.contains(vm.name())).count();
        if self.is_stalled(booted + recovered, to_do + behind, look.now) {
            return self.give_up_rollback(look.group, list);
        }
        if !self.has_found_way_back {
            return Some(Command::FindTemplates(self.journal.last_good.templates.clone()));
        }

        if let Some(command) = self.relabel_back(look, list) {
            return Some(command);
        }

        let is_by_google = self.is_rollback_by_google(look, list);
        let command = if !is_by_google {
            self.roll_back_by_name(&outdated, awaited.len(), look, list)
        } else if list.extra > 0 {
            Some(self.remove_extra_vms(look, list))
        } else {
            self.let_google_roll_back(&outdated, awaited.len(), look, list)
        };
        if command.is_some() {
            return command;
        }

        let is_quiet = awaited.is_empty() && list.unlisted == 0 && list.leaving == 0 && list.extra == 0;
        let google_agrees = !is_by_google || look.group.status.has_reached_versions();
        if !self.is_surely_done(self.rollback.left == 0 && is_quiet && google_agrees, list, look.now) {
            return Some(Command::Wait);
        }
        let is_incurable = |vm: &Vm| self.rollback.successors.as_ref().is_some_and(|all| all.is_incurable(vm));
        let is_still_down = list.running().any(|vm| !vm.is_serving() && is_incurable(vm));
        let unready = if is_still_down { self.describe_unready(list) } else { Vec::new() };
        self.finish_rollback(unready, look.group, list);
        None
    }

    pub(super) fn is_good(&self, vm: &Vm) -> bool {
        self.spec.last_good.versions.iter().any(|good| good.name == vm.version.name)
    }

    /// In how many ways the VM may lag behind the last good configuration.
    fn count_lags(&self, vm: &Vm, group: &Group) -> usize {
        let has_live_template = group.versions.iter().any(|live| live.template == vm.template());
        let lags = [!self.is_good(vm), !has_live_template, group.status.has_older_settings(vm)];
        // Until the group has its last good versions again, what it says of its VMs is about the release.
        if !group.has_versions(&self.spec.last_good.versions) {
            return lags.len();
        }
        lags.into_iter().filter(|lags| *lags).count()
    }

    fn must_go_back(&self, vm: &Vm) -> bool {
        !self.is_good(vm) && self.journal.is_open_version(&vm.version.name)
    }

    fn is_broken_stray(&self, vm: &Vm) -> bool {
        let has_good_template = self.spec.last_good.versions.iter().any(|good| good.template == vm.template());
        self.failing.contains(vm) && !has_good_template && !self.must_go_back(vm)
    }

    /// The VMs that have taken the place of the release's, and have yet to serve.
    fn awaited_successors<'a>(&mut self, look: &Observation, list: &VmList<'a>) -> Vec<&'a Vm> {
        let (outdated, others): (Vec<&Vm>, Vec<&Vm>) = list.members.iter().partition(|vm| self.must_go_back(vm));
        let successors =
            self.rollback.successors.get_or_insert_with(|| Successors::new(&self.spec, &others, look, list));
        successors.catch_up(&others, look.now);
        for vm in outdated.iter().chain(&list.named) {
            successors.expect(vm);
        }
        for vm in others.iter().filter(|vm| self.relabelling.spared.contains(vm.name())) {
            successors.excuse(vm);
        }
        successors.awaited(others, &outdated, &self.health, look.now)
    }

    /// The unaffected VMs that should run and do not serve: those that are failing, and those that are on their way up.
    fn other_vms_down<'a>(&self, list: &VmList<'a>) -> (Vec<&'a Vm>, Vec<&'a Vm>) {
        let is_unaffected = |vm: &&Vm| self.rollback.successors.as_ref().is_some_and(|all| all.is_unaffected(vm));
        let unavailable = list.running().filter(is_unaffected).filter(|vm| !vm.is_serving());
        unavailable.partition(|vm| self.failing.contains(vm))
    }

    /// The VMs go back in the way in which they came, unless naming them would take down more than the policy allows.
    fn is_rollback_by_google(&self, look: &Observation, list: &VmList) -> bool {
        let allowed = self.target_policy.budget(list.size, look.group.zones_in_use()).unavailable;
        let replaces = self.journal.undo == Action::Replace;
        let would_take_down = allowed == 0 && !(self.spec.can_surge && replaces);
        // We name only the release's VMs. Google first mends those that another update has left down.
        let has_own_limits = self.spec.balancer_wait.is_some() || self.spec.most_unavailable.is_some();
        let mends_strays = self.rollback.has_broken_strays && !has_own_limits;
        let is_better = ((would_take_down && replaces) || mends_strays) && self.good_policy.is_proactive;
        match self.journal.method {
            // A revert to OPPORTUNISTIC then takes effect only after Google has rolled back.
            Method::SecondVersion => self.target_policy.is_proactive || would_take_down,
            Method::ByName => self.target_policy.is_proactive && is_better,
        }
    }

    fn roll_back_by_name(
        &mut self,
        outdated: &[&Vm],
        awaited: usize,
        look: &Observation,
        list: &VmList,
    ) -> Option<Command> {
        // An unaffected VM that is failing does not count against the budget, or it could close the way back.
        let (failing, booting) = self.other_vms_down(list);
        // But an earlier run's rollback may have taken it back, to a configuration with which no VM serves.
        let has_proof = list.running().any(|vm| !self.must_go_back(vm) && vm.is_serving());
        let failed_successors =
            if self.spec.journal.phase == Phase::RollingBack && !has_proof { failing.len() } else { 0 };
        // One that this run has never seen serve may be on its way back from an earlier run's move.
        let may_be_ours = |vm: &Vm| self.spec.follows_a_run && !self.has_served(vm);
        let verifying = booting.iter().filter(|vm| vm.is_running() && !may_be_ours(vm)).count();
        let in_flight = awaited + list.unseen() + (booting.len() - verifying);
        // One that has only just got the release may still be listed as it was.
        let is_down = |vm: &Vm| !vm.is_serving() || (self.has_release(vm) && !self.health.is_current(vm));
        let down = outdated.iter().filter(|vm| is_in_service(vm) && is_down(vm)).count();
        let need = Need {
            outdated,
            wanted: outdated.len().saturating_sub(list.extra),
            in_flight,
            unavailable: in_flight + verifying + down + failed_successors,
            budget: self.budget(look.group, list, self.journal.undo == Action::Replace),
            pacing: &Pacing::default(),
        };
        let next = if look.now < self.lists_trusted_from { Move::Wait } else { self.choose_move(&need, list) };
        let layout = self.layout(Side::LastGood, self.target_policy).stopped();
        self.make_move(next, layout, look.group, [self.journal.undo, Action::Replace])
    }

    fn let_google_roll_back(
        &mut self,
        outdated: &[&Vm],
        awaited: usize,
        look: &Observation,
        list: &VmList,
    ) -> Option<Command> {
        // Google divides the budget among the zones, and would not count the VMs that were named in another one.
        if awaited > 0 && !look.group.update_policy.is_proactive && self.follows_release_by_name() {
            return Some(self.wait_unchanged(look.group));
        }
        // If a VM cannot be created, then neither can the successor of one that a higher budget would take down.
        let is_sick = |vm: &&&Vm| !vm.is_alive() && vm.last_error().is_none();
        let down = self.other_vms_down(list).0.iter().filter(is_sick).count();
        // Google takes a VM for available whatever a load balancer says of it.
        let is_waiting = outdated.iter().any(|vm| is_in_service(vm) && vm.is_alive());
        let is_blocked = is_waiting && awaited == 0 && list.leaving == 0 && down > self.rollback.allowance;
        self.raise_allowance_if_blocked(is_blocked, down, look.now);

        let mut policy = self.policy_for(self.journal.undo, Action::Replace);
        if self.rollback.allowance > 0 {
            let zones = look.group.zone_count();
            let own = policy.budget(list.size, look.group.zones_in_use()).unavailable;
            // Google updates one VM a zone in place even if the policy allows none.
            let own = if self.journal.undo < Action::Replace { own.max(zones) } else { own };
            policy.unavailable = Amount::Fixed(own + self.rollback.allowance * zones);
        }
        let layout = self.layout(Side::LastGood, policy);
        self.patch_towards(layout, look.group)
    }

    /// Google counts a VM that is down for reasons of its own against the budget, and may then move nothing.
    /// The budget can only be raised for all zones alike. That is safe, since the zones that were not blocked have finished.
    fn raise_allowance_if_blocked(&mut self, is_blocked: bool, down: usize, now: Duration) {
        let rollback = &mut self.rollback;
        rollback.allowance = rollback.allowance.min(down);
        if !is_blocked {
            rollback.blocked_since = None;
        } else if now - *rollback.blocked_since.get_or_insert(now) >= 2 * self.spec.timing.list_lag {
            rollback.allowance += 1;
            rollback.blocked_since = None;
            self.warnings.push(format!(
                "the rollback is held up by {} that never had the release and is not serving, so the unavailable \
                 budget is raised to allow for that until the rollback ends",
                vms(down)
            ));
        }
    }

    fn give_up_rollback(&mut self, group: &Group, list: &VmList) -> Option<Command> {
        if self.is_blocked_by_errors() {
            return Some(Command::GiveUp);
        }
        // The last good configuration may be what the release is to fix.
        if self.rollback.rolls_back_superseded && self.rollback.left > 0 && self.spec.can_name_vms {
            self.warnings.push(format!(
                "the rollback of the unfinished release has stalled, so the {} that it has left will get this release \
                 directly",
                vms(self.rollback.left)
            ));
            self.journal.method = Method::ByName;
            self.enter(Mode::Forward);
            return None;
        }
        let details = self.describe_unready(list);
        // Once no VM has the release, waiting longer is no reason to keep the group from its own policy.
        if self.rollback.left == 0 && list.extra == 0 && self.written.settings().is_some() {
            self.finish_rollback(details, group, list);
            return None;
        }
        let deadline = span(self.spec.timing.progress_deadline);
        let reason = format!("nothing has advanced for {deadline} ({})", self.status_line());
        self.begin_stop(Ending::Stalled { reason, details });
        None
    }

    fn finish_rollback(&mut self, unready: Vec<String>, group: &Group, list: &VmList) {
        if self.rollback.rolls_back_superseded {
            self.journal.superseded.clear();
            self.enter(Mode::Forward);
        } else {
            self.warn_of_vms_behind(group, list);
            self.enter(Mode::Closing(Ending::RolledBack { unready }));
        }
    }
}
