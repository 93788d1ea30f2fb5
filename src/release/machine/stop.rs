//! Stopping a release: for a hold, a pause, an approval, or the end of the run.

use std::time::Duration;

use serde_json::{Map as JsonMap, Value as Json};

use super::layout::Layout;
use super::vm_list::{VmList, is_in_service, is_moving_vms};
use super::{Command, Ending, Machine, Mode, Observation};
use crate::fleet::{Amount, Group, Version, Vm};
use crate::release::{Cause, Description, Journal, Method, Phase, Verdict};

impl Machine {
    pub(super) fn begin_stop(&mut self, ending: Ending) {
        self.journal.phase = match ending {
            Ending::AwaitsApproval => Phase::AwaitingApproval,
            Ending::Held | Ending::NoWayBack(_) => Phase::Held,
            _ => self.journal.phase,
        };
        self.journal.bake_ends = None;
        self.has_stopped = !self.has_opened();
        self.enter(Mode::Stopping(ending));
    }

    /// Stops the group, removes any extra VMs, and waits until it is known how many VMs have the release.
    pub(super) fn finish_stop(&mut self, ending: Ending, look: &Observation, list: &VmList) -> Command {
        let is_overdue = self.is_stalled(0, list.extra, look.now);
        if !self.has_stopped {
            // Until the stop lands, Google may begin on a VM that no list shows yet.
            if is_moving_vms(look.group, list) {
                self.distrust_lists(look.now);
            }
            return if is_overdue { Command::GiveUp } else { Command::Stop };
        }
        if is_overdue || !self.has_opened() {
            return self.end(ending);
        }
        if list.extra > 0 {
            return self.remove_extra_vms(look, list);
        }
        if !self.is_surely_done(list.named.is_empty(), list, look.now) {
            return Command::Wait;
        }
        // After a bare stop or a surge, the journal is out of date. It gets one attempt to catch up.
        if self.command_error.is_some() {
            return self.end(ending);
        }
        let layout = Layout::unchanged(look.group, &self.journal);
        self.patch_towards(layout, look.group).unwrap_or_else(|| self.end(ending))
    }

    /// A VM that fails meanwhile fails the release. But nothing moves until it is resumed, or else it is held.
    pub(super) fn stay_paused(&mut self, since: Duration, now: Duration, list: &VmList) -> Option<Command> {
        self.remark = Some("paused".into());
        let is_going_forward = self.journal.phase == Phase::Paused;
        if let Verdict::Fail(failure) = self.health_verdict(list)
            && is_going_forward
            && self.failure.is_none()
        {
            self.warnings.push(format!("the release has failed while it is paused: {}", failure.reason));
            self.note_failure(0, Cause::VmHealth, failure);
            self.has_stopped = false;
        }
        if now - since >= self.spec.timing.progress_deadline {
            self.begin_stop(if is_going_forward && self.failure.is_some() { Ending::Held } else { Ending::Paused });
            return None;
        }
        Some(if self.has_stopped { Command::Wait } else { Command::Stop })
    }

    /// For the end of the run: whether VMs may still be moving for it, or the journal still names it.
    pub fn prepare_to_leave(&mut self) -> bool {
        if let Mode::Paused { resumes, .. } = &self.mode {
            self.mode = *resumes.clone();
        }
        match &self.mode {
            Mode::Ended(Ending::Overruled(_)) => true,
            Mode::Ended(_) | Mode::Closing(_) => false,
            _ => {
                // A patch that Ctrl-C cut off may have arrived.
                self.written.may_have_landed |= self.written.is_in_doubt() && !self.gives_up;
                self.has_opened()
            }
        }
    }

    /// The patch that stops the group and says so in the journal. `None` if it has both, or is no longer ours.
    /// `is_fresh` says that the group has just been read.
    pub fn stop_patch(&mut self, group: &Group, vms: &[Vm], is_fresh: bool) -> Option<Json> {
        if is_fresh && !self.is_still_ours(group) {
            return None;
        }
        if !matches!(self.mode, Mode::Paused { .. }) {
            self.journal.run = None;
            self.journal.bake_left = None;
        }
        self.journal.bake_ends = None;
        match Description::parse(&group.description).journal {
            Some(live) => self.journal.surge = live.surge,
            // A later run may have closed the release, and the journal would open it again.
            None if self.is_overruled() => return None,
            None => {}
        }
        let mut layout = Layout::unchanged(group, &self.journal);
        if !self.is_overruled() {
            layout.versions = self.versions_at_rest(group, vms);
            layout = layout.stopped();
        }
        let body = self.patch_body(layout, group)?;
        // If writing the journal would turn somebody else's percentages into counts, it is not written.
        (!self.is_overruled() || body.get("updatePolicy").is_none()).then_some(body)
    }

    /// A patch with nothing but the stop. `None` if none is needed.
    pub fn bare_stop(&mut self, group: &Group, is_fresh: bool) -> Option<Json> {
        let may_be_moving = group.update_policy.is_proactive || (!is_fresh && self.written.may_be_proactive());
        if (is_fresh && !self.is_still_ours(group)) || self.is_overruled() || !may_be_moving {
            return None;
        }
        let journal = Description::parse(&group.description).journal;
        let mut layout = Layout { journal, ..Layout::unchanged(group, &Journal::default()).stopped() };
        let mut body = JsonMap::new();
        self.add_policy(&mut body, &mut layout, group);
        body.entry("updatePolicy").or_insert(serde_json::json!({}))["type"] = "OPPORTUNISTIC".into();
        self.written.send(layout);
        Some(body.into())
    }

    /// The latest stop has succeeded.
    pub fn confirm_stop(&mut self) {
        self.written.confirm_last();
    }

    /// Only a later run takes the group from us. After a change by someone else we still write the journal.
    fn is_still_ours(&mut self, group: &Group) -> bool {
        let ending = self.check_ownership(group, &Description::parse(&group.description));
        if let Some(ending) = ending {
            self.end(ending);
        }
        self.mode != Mode::Ended(Ending::TakenOver)
    }

    fn is_overruled(&self) -> bool {
        matches!(self.mode, Mode::Ended(Ending::Overruled(_)))
    }

    /// A canary shrinks to the VMs that it has, or each VM that an autoscaler adds would get a release that has stopped.
    pub(super) fn versions_at_rest(&self, group: &Group, vms: &[Vm]) -> Vec<Version> {
        let is_open = |version: &&Version| self.journal.is_open_version(&version.name);
        let is_canary = group.versions.len() > 1 || self.journal.method == Method::SecondVersion;
        let canary = group.versions.iter().find(is_open);
        let base = &self.spec.last_good.versions;
        let Some(canary) = canary.filter(|_| is_canary && base.len() == 1 && !vms.is_empty()) else {
            return group.versions.clone();
        };
        let count = vms.iter().filter(|vm| is_in_service(vm) && vm.version.name == canary.name).count();
        if count >= group.target_size && group.versions.len() == 1 && self.failure.is_none() {
            return group.versions.clone();
        }
        let canary = (count > 0).then(|| Version { size: Some(Amount::Fixed(count)), ..canary.clone() });
        base.iter().cloned().chain(canary).collect()
    }
}
