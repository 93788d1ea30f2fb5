//! The first step of a way back: VMs that already have the release's content get its version without a restart.

use std::collections::BTreeSet;

use super::layout::Side;
use super::moves::{LARGEST_BATCH, Move};
use super::vm_list::{VmList, is_in_service};
use super::{Command, Machine, Mode, Observation, Outcome};
use crate::fleet::{Action, Vm};
use crate::release::Spec;

pub struct Relabelling {
    is_over: bool,
    /// The VMs that did not serve when they were relabelled. That says nothing of the release, so no gate counts them.
    down: BTreeSet<String>,
}

impl Relabelling {
    pub fn new(spec: &Spec) -> Self {
        Self { is_over: spec.same_content.templates.is_empty(), down: BTreeSet::new() }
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
        let batch = if is_trusted { self.next_to_relabel(due, look, list) } else { Vec::new() };
        let down = batch.iter().filter(|vm| is_in_service(vm) && !vm.is_serving());
        self.relabelling.down.extend(down.map(|vm| vm.name().to_owned()));
        let next = if batch.is_empty() { Move::Wait } else { Move::Update(batch) };
        let layout = self.layout(Side::Target, self.target_policy).stopped();
        Some(self.make_move(next, layout, look.group, [Action::None, Action::Refresh]).unwrap_or(Command::Wait))
    }

    /// A new name costs no budget. A VM that also gets somebody's change to the all-instances config is really refreshed.
    fn next_to_relabel<'a>(&self, due: Vec<&'a Vm>, look: &Observation, list: &VmList) -> Vec<&'a Vm> {
        let is_refreshed = |vm: &&Vm| is_in_service(vm) && look.group.status.has_older_settings(vm);
        let (refreshed, mut batch): (Vec<_>, Vec<_>) = due.into_iter().partition(is_refreshed);
        let is_moving =
            |vm: &&Vm| self.has_release(vm) && !self.health.is_settled(vm) && !self.relabelling.was_down(vm);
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

    /// For a request that Google has refused twice. Returns whether it was a relabelling, which the release can do without.
    pub(super) fn give_up_relabelling(&mut self, outcome: &Outcome) -> bool {
        let Outcome::Refused(error) = outcome else { return false };
        if self.relabelling.is_over || self.mode != Mode::Forward {
            return false;
        }
        self.relabelling = Relabelling { is_over: true, down: BTreeSet::new() };
        self.warnings.push(format!(
            "Google refuses to update the VMs that already have this content without disrupting them, so they roll as \
             usual: {error}"
        ));
        true
    }
}
