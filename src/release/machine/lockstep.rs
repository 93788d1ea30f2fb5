//! A group in a fleet: it waits for the others, and follows them when one fails or stops.

use std::time::Duration;

use super::bake::first_pending;
use super::layout::Layout;
use super::{Command, Ending, Machine, Mode, Observation};
use crate::fleet::StallTimer;
use crate::release::lockstep::{Clearance, Halt, Position};
use crate::release::{Cause, Failure, Journal, Phase, Request, Stage, Verdict};

#[derive(Default)]
pub struct InFleet {
    /// `None` for a group that is released by itself.
    clearance: Option<Clearance>,
    /// The journals of other groups with requests that this one has yet to obey.
    relayed: Vec<Journal>,
    /// Its own journal with a request that the others have yet to hear of.
    pub request: Option<Journal>,
    obeyed_halt: Option<Halt>,
}

impl InFleet {
    pub fn is_member(&self) -> bool {
        self.clearance.is_some()
    }

    /// Every group is done, so neither a gate nor an operator stops the release any more.
    pub fn is_complete(&self) -> bool {
        self.clearance.is_some_and(|clearance| clearance.may_complete)
    }

    /// `stage` counts from 0.
    fn may_begin(&self, stage: usize) -> bool {
        self.clearance.is_none_or(|clearance| stage < clearance.stages)
    }
}

impl Machine {
    /// Before each look.
    pub(in crate::release) fn instruct(&mut self, clearance: Clearance, requests: Vec<Journal>) {
        self.in_fleet.clearance = Some(clearance);
        self.in_fleet.relayed.extend(requests);
    }

    pub(in crate::release) fn take_request(&mut self) -> Option<Journal> {
        self.in_fleet.request.take()
    }

    pub(in crate::release) fn position(&self) -> Position {
        let is_paused = matches!(self.mode, Mode::Paused { .. });
        let is_rolled_back = matches!(self.mode, Mode::Closing(Ending::RolledBack { .. }));
        Position {
            has_opened: self.written.journal().is_some(),
            passed: self.journal.passed,
            is_baked: self.stage.is_baked,
            is_in_last_stage: self.is_in_last_stage(),
            is_done: self.stage.is_done && !is_paused,
            is_waiting: self.journal.waits || is_rolled_back,
            is_rolled_back,
            has_refusal: self.journal.refusal.is_some(),
            halt: self.halt_for_others().filter(|_| !is_paused),
            awaits_approval: self.journal.phase == Phase::AwaitingApproval && !self.journal.promoted,
            has_ended: false,
        }
    }

    fn halt_for_others(&self) -> Option<Halt> {
        self.failure.as_ref().filter(|_| self.journal.cause != Some(Cause::OtherGroup))?;
        let is_held = matches!(self.mode, Mode::Stopping(Ending::Held) | Mode::Ended(Ending::Held));
        Some(match self.journal.refusal == Some(Journal::abort_key(&self.journal.release)) {
            true => Halt::Abort,
            false if is_held => Halt::Hold,
            false => Halt::RollBack,
        })
    }

    /// Does what the operator has asked of another group, and what the failure or the end of one calls for.
    pub(super) fn follow_fleet(&mut self, now: Duration) {
        for other in std::mem::take(&mut self.in_fleet.relayed) {
            let approves = other.request == Some(Request::Promote) && other.phase == Phase::AwaitingApproval;
            let is_due = self.stage.is_baked && other.passed == self.journal.passed && self.mode == Mode::Forward;
            // The other group may have been the quicker to ask for it.
            if approves && is_due && self.journal.phase == Phase::Baking && self.current_stage().approval.is_some() {
                self.journal.phase = Phase::AwaitingApproval;
                self.journal.promoted = false;
            }
            self.obey(&other, now);
        }
        let halt = self.in_fleet.clearance.and_then(|clearance| clearance.halt);
        if let Some(halt) = halt.filter(|halt| Some(*halt) > self.in_fleet.obeyed_halt) {
            self.in_fleet.obeyed_halt = Some(halt);
            self.halt(halt);
        }
    }

    fn halt(&mut self, halt: Halt) {
        if self.journal.phase == Phase::RollingBack || !self.can_abort() {
            return;
        }
        let is_stopping = matches!(self.mode, Mode::Stopping(_));
        match halt {
            Halt::Stop | Halt::Hold if is_stopping => {}
            Halt::Stop if self.journal.is_paused() => self.begin_stop(Ending::Paused),
            Halt::Stop => self.begin_stop(Ending::Stopped),
            Halt::Hold => {
                self.note_failure_of_other_group();
                self.begin_stop(Ending::Held);
            }
            Halt::RollBack | Halt::Abort => {
                self.note_failure_of_other_group();
                if halt == Halt::Abort {
                    self.journal.mark_aborted();
                }
                // A stop may have let go of the group.
                self.journal.run.clone_from(&self.spec.journal.run);
                self.begin_rollback();
            }
        }
    }

    fn note_failure_of_other_group(&mut self) {
        if self.failure.is_none() {
            let reason = Cause::OtherGroup.describe().to_owned();
            self.note_failure(0, Cause::OtherGroup, Failure { reason, details: Vec::new(), blames_release: false });
        }
    }

    /// Its own rollback is over, and it must not close that yet.
    pub(super) fn awaits_other_rollbacks(&self) -> bool {
        let may_close = self.in_fleet.clearance.is_none_or(|clearance| clearance.may_close_rollback);
        matches!(self.mode, Mode::Closing(Ending::RolledBack { .. })) && !self.is_closed && !may_close
    }

    /// A stage that has waited for others is passed only if its gates still pass. Otherwise its bake is taken up again.
    pub(super) fn reopen_bake_without_evidence(&mut self, stage: &Stage, health: &Verdict, verdicts: &[Verdict]) {
        let would_pass =
            !self.stage.is_done && self.in_fleet.may_begin(self.journal.passed + 1) && self.is_approved(stage);
        if would_pass && self.is_baking() && first_pending(std::iter::once(health).chain(verdicts)).is_some() {
            self.stage.is_baked = false;
        }
    }

    /// `None` if the group may work on its stage. Otherwise no VM of it moves.
    pub(super) fn wait_for_turn(&mut self, look: &Observation) -> Option<Command> {
        let has_release = look.group.versions.iter().any(|version| self.journal.is_open_version(&version.name));
        if self.in_fleet.may_begin(self.journal.passed) {
            if std::mem::take(&mut self.journal.waits) && has_release {
                self.distrust_lists(look.now);
            }
            return None;
        }
        self.journal.waits = true;
        self.stage.baking.interrupt();
        let mut layout = Layout::unchanged(look.group, &self.journal);
        if has_release {
            layout.versions = self.versions_at_rest(look.group, look.vms);
            layout = layout.stopped();
        }
        Some(self.wait_in(layout, look))
    }

    /// After the stage's bake. The gates go on watching. `None` if the machine has moved on.
    pub(super) fn finish_stage_with_fleet(&mut self, stage: &Stage, look: &Observation) -> Option<Command> {
        if !self.stage.is_done && self.in_fleet.may_begin(self.journal.passed + 1) {
            self.journal.waits = false;
            if !self.is_approved(stage) {
                self.await_approval(stage, look.now)?;
                return Some(self.wait_in(Layout::unchanged(look.group, &self.journal), look));
            }
            if !self.is_in_last_stage() {
                self.pass_stages_up_to(self.journal.passed + 1);
                return None;
            }
            self.stage.is_done = true;
            self.stage.awaiting_since = None;
        }

        // The journal says what is over as it does after a promotion, so that the next run repeats none of it.
        if self.stage.is_done && stage.approval.is_some() {
            self.journal.phase = Phase::AwaitingApproval;
            self.journal.promoted = true;
        } else if self.journal.phase != Phase::AwaitingApproval {
            self.journal.phase = Phase::Baking;
            self.journal.promoted = true;
        }
        self.journal.bake_ends = None;
        self.journal.waits = true;
        Some(self.wait_in(Layout::unchanged(look.group, &self.journal), look))
    }

    /// The wait has no deadline, since the groups that it is for have theirs. The patch before it has.
    pub(super) fn wait_in(&mut self, layout: Layout, look: &Observation) -> Command {
        let Some(patch) = self.patch_towards(layout, look.group) else {
            self.progress = StallTimer::default();
            return Command::Wait;
        };
        if self.is_stalled(0, 0, look.now) && self.is_blocked_by_errors() { Command::GiveUp } else { patch }
    }
}
