//! What a run does when an operator has written a request into its journal. Rewriting the journal is its answer.

use std::time::Duration;

use super::{Ending, Machine, Mode};
use crate::release::status::whole_seconds;
use crate::release::{Cause, Failure, Goal, Journal, Phase, Request};

impl Machine {
    /// `live` is this run's journal as the group has it. A request may be seen at several looks, and acts once.
    pub(super) fn obey(&mut self, live: &Journal, now: Duration) {
        let Some(request) = live.request.filter(|_| !self.in_fleet.is_complete()) else { return };
        match (request, self.mode.clone()) {
            (Request::Pause, Mode::Forward | Mode::RollingBack) => self.pause(now),
            (Request::Pause, _) if self.awaits_other_rollbacks() => self.pause(now),
            (Request::Abort, _) if self.awaits_other_rollbacks() => self.refuse_release(),
            (Request::Resume, Mode::Paused { since, resumes }) => self.resume(*resumes, since, now),
            (Request::Promote, Mode::Forward) => self.promote(live),
            (Request::Abort, _) if self.can_abort() => self.abort(),
            (Request::Abort, Mode::RollingBack) => self.refuse_release(),
            // There is nothing to do, but the operator waits for an answer.
            (_, Mode::Paused { .. }) => self.has_stopped = false,
            _ => {}
        }
    }

    fn pause(&mut self, now: Duration) {
        self.journal.bake_left = self.is_baking().then(|| whole_seconds(self.bake_left()));
        self.journal.mark_paused();
        self.stage.baking.interrupt();
        self.has_stopped = false;
        self.warnings.push("an operator has paused the release".into());
        self.mode = Mode::Paused { since: now, resumes: Box::new(self.mode.clone()) };
    }

    fn resume(&mut self, mode: Mode, paused_since: Duration, now: Duration) {
        let was_going_forward = self.journal.phase == Phase::Paused;
        self.journal.mark_resumed();
        if let Some(since) = self.stage.awaiting_since.as_mut().filter(|_| was_going_forward) {
            *since += now - paused_since;
            self.journal.phase = Phase::AwaitingApproval;
        } else if was_going_forward && self.stage.baking.has_begun() {
            self.note_bake(now);
        }
        self.warnings.push("an operator has resumed the release".into());
        self.distrust_lists(now);
        self.enter(mode);
    }

    /// It is meant for the bake or the approval that the operator saw, and the run may have moved on since.
    fn promote(&mut self, live: &Journal) {
        if (live.passed, live.phase) != (self.journal.passed, self.journal.phase) || self.journal.promoted {
            return;
        }
        let stage = self.journal.passed + 1;
        let done = match self.journal.phase {
            Phase::Baking => format!("ended the bake of stage {stage}"),
            Phase::AwaitingApproval => format!("approved stage {stage}"),
            _ => return,
        };
        self.warnings.push(format!("an operator has promoted the release, and so {done}"));
        self.stage.baking.cut_short();
        self.journal.bake_ends = None;
        self.journal.promoted = true;
    }

    pub(super) fn can_abort(&self) -> bool {
        match &self.mode {
            Mode::Forward | Mode::Paused { .. } => true,
            Mode::RollingBack => self.rollback.rolls_back_superseded,
            Mode::Stopping(Ending::AwaitsApproval | Ending::Held | Ending::Paused | Ending::Stopped)
            | Mode::Closing(Ending::Complete) => !self.is_closed && self.spec.goal == Goal::Release,
            Mode::Stopping(_) | Mode::Closing(_) | Mode::Ended(_) => false,
        }
    }

    fn abort(&mut self) {
        if self.journal.phase != Phase::RollingBack && self.failure.is_none() {
            let reason = Cause::Abort.describe().to_owned();
            self.failure = Some(Failure { reason, details: Vec::new(), blames_release: true });
        }
        self.refuse_release();
        self.warnings.push("an operator has aborted the release".into());
        self.begin_rollback();
    }

    /// An abort gets a release refused, whatever it had failed for.
    fn refuse_release(&mut self) {
        self.journal.mark_aborted();
        if let Some(failure) = &mut self.failure {
            failure.blames_release = true;
        }
    }
}
