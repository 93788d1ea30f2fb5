//! Closing a release that is complete, rolled back or no longer staged.

use super::layout::{Layout, Side};
use super::moves::uneven_zones;
use super::vm_list::VmList;
use super::{Command, Ending, Machine, Observation};
use crate::fleet::{Group, SMALLEST_FOR_PERCENT, Vm, vms};
use crate::release::{Journal, Phase};

impl Machine {
    /// The release has passed because the group was empty, and the group has grown before it could be closed.
    pub(super) fn has_gained_untried_vms(&mut self, list: &VmList) -> bool {
        let has_gained = !self.is_closed && list.size > 0 && std::mem::take(&mut self.stage.passed_empty);
        self.stage.is_baked &= !has_gained;
        self.stage.is_done &= !has_gained;
        has_gained
    }

    /// The last patch of a release. It puts the update policy back, and removes the journal.
    pub(super) fn close(&mut self, ending: Ending, look: &Observation, list: &VmList) -> Command {
        // Once it is closed, a surge can only be a later run's.
        let has_extra_vms = list.extra > 0 && !self.is_closed;
        let is_stalled = self.is_stalled(0, list.extra, look.now);
        if is_stalled && self.is_blocked_by_errors() {
            return Command::GiveUp;
        }
        if is_stalled && has_extra_vms {
            let reason = format!("the {} of a surge could not be removed in time", vms(list.extra));
            return self.end(Ending::Stalled { reason, details: self.describe_unready(list) });
        }
        if has_extra_vms {
            return self.remove_extra_vms(look, list);
        }
        if self.awaits_other_rollbacks() {
            self.journal.waits = true;
            return self.wait_in(Layout::unchanged(look.group, &self.journal), look);
        }
        let (side, policy) = match ending {
            Ending::RolledBack { .. } => (Side::LastGood, self.good_policy),
            _ => (Side::Target, self.target_policy),
        };
        let rolled_back = || Journal { phase: Phase::RolledBack, run: None, ..self.journal.clone() };
        let layout = Layout { journal: self.spec.keeps_journal.then(rolled_back), ..self.layout(side, policy) };
        if !self.is_closed
            && let Some(patch) = self.patch_towards(layout, look.group)
        {
            return patch;
        }
        let live = look.group.update_policy;
        if (live.surge, live.unavailable) != (policy.surge, policy.unavailable) {
            self.warnings.push(format!(
                "the update policy has counts in place of its percentages, which Google refuses while a regional \
                 group has fewer than {} VMs; if the group is to stay that small, use maxSurgeFixed and \
                 maxUnavailableFixed",
                SMALLEST_FOR_PERCENT
            ));
        }
        self.warnings.extend(self.requested.has_deleted().then(|| uneven_zones(look.group, list)).flatten());
        self.is_closed = true;
        self.end(ending)
    }

    /// Warns if the PROACTIVE policy that a rollback puts back will update VMs that the rollback has left alone.
    pub(super) fn warn_of_vms_behind(&mut self, group: &Group, list: &VmList) {
        let is_behind = |vm: &&&Vm| {
            let has_version = self.spec.last_good.versions.iter().any(|good| good.is_run_by(vm));
            !has_version || group.status.has_older_settings(vm)
        };
        let behind = list.members.iter().filter(is_behind).count();
        if behind > 0 && self.good_policy.is_proactive {
            self.warnings.push(format!(
                "the group is PROACTIVE, so after the rollback Google goes on to update {} that had fallen behind for \
                 other reasons. No gate watches that",
                vms(behind)
            ));
        }
    }
}
