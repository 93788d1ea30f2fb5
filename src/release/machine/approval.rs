//! The end of a stage: its approval, if it needs one, and then the next stage.

use std::time::Duration;

use super::{Command, Ending, Machine, Mode};
use crate::fleet::StallTimer;
use crate::release::{Phase, Stage};

impl Machine {
    /// For a stage whose bake is over. `None` if the machine has moved on.
    pub(super) fn finish_stage(&mut self, stage: &Stage, now: Duration) -> Option<Command> {
        if !self.is_approved(stage) {
            return self.await_approval(stage, now);
        }
        if self.is_in_last_stage() {
            self.enter(Mode::Closing(Ending::Complete));
        } else {
            self.pass_stages_up_to(self.journal.passed + 1);
        }
        None
    }

    pub(super) fn is_in_last_stage(&self) -> bool {
        self.journal.passed + 1 >= self.spec.stages.len()
    }

    pub(super) fn is_approved(&self, stage: &Stage) -> bool {
        let is_promoted = self.journal.phase == Phase::AwaitingApproval && self.journal.promoted;
        stage
            .approval_value(self.journal.public_id())
            .is_none_or(|value| is_promoted || self.spec.approval == Some(value))
    }

    /// The gates go on watching while the run waits.
    pub(super) fn await_approval(&mut self, stage: &Stage, now: Duration) -> Option<Command> {
        let is_announced = self.journal.phase == Phase::AwaitingApproval;
        self.journal.phase = Phase::AwaitingApproval;
        self.journal.approval = stage.approval.map(|approval| approval.name()).unwrap_or_default();
        self.journal.bake_ends = None;
        // Ending a bake gives no approval.
        self.journal.promoted = false;
        self.stage.awaiting_since.get_or_insert(now);
        if self.approval_wait_left(now).is_zero() {
            self.begin_stop(Ending::AwaitsApproval);
            return None;
        }
        self.progress = StallTimer::default();
        is_announced.then_some(Command::Wait)
    }

    pub(super) fn approval_wait_left(&self, now: Duration) -> Duration {
        let waited = self.stage.awaiting_since.map_or(Duration::ZERO, |since| now.saturating_sub(since));
        self.spec.approval_wait.saturating_sub(waited)
    }
}
