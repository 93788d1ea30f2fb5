//! The first step of a way back: VMs that already have the release's content get its version without a restart.

use std::collections::BTreeSet;

use super::layout::{Layout, Side};
use super::moves::{LARGEST_BATCH, Move};
use super::vm_list::{VmList, is_in_service};
use super::{Command, Machine, Observation, Outcome};
use crate::fleet::{Action, Vm};
use crate::release::{Extent, Spec, release_of};

#[derive(Default)]
pub struct Relabelling {
    is_over: bool,
    /// The latest request for VMs was a relabelling.
    is_asked: bool,
    is_refused: bool,
    /// The VMs that did not serve when they were relabelled. That says nothing of the release, so no gate counts them.
    down: BTreeSet<String>,
    /// The VMs that were alive when a rollback relabelled them. Nothing was done to them, so they are no successors.
    pub spared: BTreeSet<String>,
}

impl Relabelling {
    pub fn new(spec: &Spec) -> Self {
        Self { is_over: spec.same_content.templates.is_empty(), ..Self::default() }
    }

    pub fn was_down(&self, vm: &Vm) -> bool {
        self.down.contains(vm.name())
    }

    pub fn forget_recovered(&mut self, updated: &[&Vm]) {
        for vm in updated.iter().filter(|vm| vm.is_serving()) {
            self.down.remove(vm.name());
        }
    }
}

impl Machine {
    /// `None` once no such VM is left. Google refuses it rather than disrupt a VM.
    pub(super) fn relabel(&mut self, look: &Observation, list: &VmList) -> Option<Command> {
        if self.relabelling.is_over {
            return None;
        }
        let is_due = |vm: &&Vm| !self.has_release(vm) && self.spec.same_content.includes(vm);
        let due: Vec<_> = list.members.iter().copied().filter(is_due).collect();
        let is_trusted = look.now >= self.lists_trusted_from;
        if is_trusted && due.is_empty() && list.named.is_empty() && !self.may_have_unlisted_vms(look, list) {
            self.relabelling.is_over = true;
            return None;
        }
        // Google leaves a VM as it is while a substitute for it is on its way. Such VMs roll as usual.
        if is_trusted && due.is_empty() && list.surplus > 0 && self.requested.forget_settled(look.now) {
            self.relabelling.is_over = true;
            return Some(Command::Wait);
        }
        let broken = self.to_mend_first(&due, look, list);
        if is_trusted && !broken.is_empty() {
            let layout = self.layout(Side::Target, self.target_policy).stopped();
            let actions = [self.spec.least_action, self.spec.most_action];
            self.relabelling.is_asked = false;
            return self.make_move(Move::Update(broken), layout, look.group, actions);
        }
        let batch = if is_trusted { self.next_to_relabel(due, look, list) } else { Vec::new() };
        // One that a superseded release has left down with this very content does say something of it.
        let is_evidence = |vm: &Vm| !self.journal.restores && self.journal.is_open_version(&vm.version.name);
        let down = batch.iter().filter(|vm| is_in_service(vm) && !vm.is_serving() && !is_evidence(vm));
        let down: Vec<_> = down.map(|vm| vm.name().to_owned()).collect();
        self.relabelling.down.extend(down);
        Some(self.ask_to_relabel(batch, Side::Target, look))
    }

    /// The same for a rollback of a release that had only brought the last good content back.
    pub(super) fn relabel_back(&mut self, look: &Observation, list: &VmList) -> Option<Command> {
        let own = self.journal.restores.then_some(self.journal.release.as_str());
        let restoring = [own, self.spec.superseded_restore.as_deref()];
        let has_good_content = |vm: &&Vm| {
            let id = release_of(&vm.version.name);
            id.is_some() && restoring.contains(&id) && !look.group.status.has_older_settings(vm)
        };
        let mut due: Vec<_> = list.members.iter().copied().filter(has_good_content).collect();
        // One that has just been relabelled may still be listed with the last good version.
        let is_on_its_way = |vm: &&Vm| has_good_content(vm) || (self.journal.restores && self.is_good(vm));
        if self.relabelling.is_refused || (due.is_empty() && !list.named.iter().any(is_on_its_way)) {
            return None;
        }
        due.truncate(if look.now >= self.lists_trusted_from { LARGEST_BATCH } else { 0 });
        self.relabelling.spared.extend(due.iter().filter(|vm| vm.is_alive()).map(|vm| vm.name().to_owned()));
        Some(self.ask_to_relabel(due, Side::LastGood, look))
    }

    /// With an empty `batch` the group only stays stopped, so that no version spreads while there is nothing to do.
    fn ask_to_relabel(&mut self, batch: Vec<&Vm>, side: Side, look: &Observation) -> Command {
        let (next, layout) = if batch.is_empty() {
            (Move::Wait, Layout::unchanged(look.group, &self.journal))
        } else {
            (Move::Update(batch), self.layout(side, self.target_policy))
        };
        let command = self.make_move(next, layout.stopped(), look.group, [Action::None, Action::Refresh]);
        self.relabelling.is_asked = matches!(command, Some(Command::Update { .. }));
        command.unwrap_or(Command::Wait)
    }

    /// If some of those that are `due` will really be refreshed: the VMs that a superseded release has left down, and
    /// that would use up the budget for that.
    fn to_mend_first<'a>(&self, due: &[&Vm], look: &Observation, list: &VmList<'a>) -> Vec<&'a Vm> {
        let needs_budget = due.iter().any(|vm| is_in_service(vm) && look.group.status.has_older_settings(vm));
        if !needs_budget || self.current_stage().extent != Extent::All {
            return Vec::new();
        }
        let is_superseded = |vm: &Vm| self.journal.is_open_version(&vm.version.name) && !self.has_release(vm);
        let is_broken =
            |vm: &&Vm| is_superseded(vm) && self.failing.contains(vm) && !self.spec.same_content.includes(vm);
        list.running().filter(is_broken).take(LARGEST_BATCH).collect()
    }

    /// A new name costs no budget. A VM that also gets somebody's change to the all-instances config is really refreshed.
    fn next_to_relabel<'a>(&self, due: Vec<&'a Vm>, look: &Observation, list: &VmList) -> Vec<&'a Vm> {
        let is_refreshed = |vm: &&Vm| is_in_service(vm) && look.group.status.has_older_settings(vm);
        let (refreshed, mut batch): (Vec<_>, Vec<_>) = due.into_iter().partition(is_refreshed);
        let is_moving = |vm: &&Vm| {
            let is_refreshing = self.has_release(vm) && !self.health.is_settled(vm) && !self.relabelling.was_down(vm);
            is_refreshing || (!vm.is_idle() && !self.failing.contains(vm))
        };
        let moving = list.named.len() + list.running().filter(is_moving).count();
        let room = self.budget(look.group, list, false).unavailable.saturating_sub(moving);
        batch.extend(refreshed.into_iter().take(room));
        batch.truncate(LARGEST_BATCH);
        batch
    }

    /// A VM that an autoscaler has just added has the same content too.
    fn may_have_unlisted_vms(&self, look: &Observation, list: &VmList) -> bool {
        list.unlisted > 0 && look.now < self.lists_trusted_from + self.spec.timing.list_lag
    }

    /// Takes the outcome of a request for VMs, which `is_refused` if Google has refused it twice. Returns whether that
    /// was a relabelling, which the release can do without.
    pub(super) fn give_up_relabelling(&mut self, outcome: &Outcome, is_refused: bool) -> bool {
        let was_asked = std::mem::take(&mut self.relabelling.is_asked);
        let Outcome::Refused(error) = outcome else { return false };
        if !was_asked || !is_refused {
            return false;
        }
        self.relabelling = Relabelling { is_over: true, is_refused: true, ..Relabelling::default() };
        self.warnings.push(format!(
            "Google refuses to update the VMs that already have this content without disrupting them, so they roll as \
             usual: {error}"
        ));
        true
    }
}
