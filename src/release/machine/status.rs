//! How the machine's release stands: as an output, and as a line for the user.

use std::time::Duration;

use super::{Counts, Ending, Machine, Mode};
use crate::fleet::vms;
use crate::release::status::{time_left, whole_seconds};
use crate::release::{Goal, Phase, Status};

impl Machine {
    pub fn status(&self) -> Status {
        let phase = match &self.mode {
            Mode::Closing(Ending::RolledBack { .. }) | Mode::Ended(Ending::RolledBack { .. }) if self.is_closed => {
                Phase::RolledBack
            }
            _ if self.is_closed => Phase::Complete,
            _ => self.journal.phase,
        };
        let approval = self.current_stage().approval_value(self.journal.public_id());
        Status {
            phase,
            release: self.journal.release.clone(),
            stage: self.journal.passed + 1,
            stage_count: self.spec.stages.len(),
            updated: self.counts.with_release,
            healthy: self.counts.healthy,
            total: self.counts.size,
            bake_left_sec: if phase == Phase::Baking { whole_seconds(self.stage.baking.left()) } else { 0 },
            approval: approval.filter(|_| phase == Phase::AwaitingApproval).unwrap_or_default(),
            message: self.failure.as_ref().map(|failure| failure.reason.clone()).unwrap_or_default(),
        }
    }

    pub fn status_line(&self) -> String {
        let Counts { size, serving, booted, healthy, .. } = self.counts;
        let mut parts = Vec::new();
        if self.is_going_back() {
            parts.push(format!(
                "rolling back: {} to go, {}/{size} healthy",
                vms(self.rollback.left),
                serving.min(size)
            ));
        } else if self.spec.goal == Goal::Stop {
            parts.push("seeing that the group is stopped".into());
        } else if self.spec.goal != Goal::Release {
            parts.push("ending the unfinished release".into());
        } else {
            let stage = self.journal.passed + 1;
            let stages = self.spec.stages.len();
            parts.push(format!("stage {stage}/{stages}: {booted}/{size} updated, {healthy} healthy"));
            if self.health.failure_count() > 0 {
                parts.push(format!("{} failed", self.health.failure_count()));
            }
        }
        if self.mode == Mode::Forward && self.stage.awaiting_since.is_some() {
            parts.push(format!("awaiting approval, {} left", time_left(self.approval_wait_left(self.last_look))));
        } else if self.journal.waits {
            parts.push("waiting for other groups".into());
        } else if self.is_baking() {
            parts.push(match self.bake_left() {
                Duration::ZERO => "checking".into(),
                left => format!("baking, {} left", time_left(left)),
            });
        }
        let is_in_remark = |measured: &&String| self.remark.as_ref().is_some_and(|remark| remark.ends_with(*measured));
        parts.extend(self.readings.measurements.iter().filter(|one| self.is_baking() && !is_in_remark(one)).cloned());
        // A narrow terminal cuts the end off, so what holds things up comes first.
        let error = self.read_error.as_ref().or(self.command_error.as_ref());
        let cause = error.map(|error| format!("retrying: {error}")).or(self.remark.clone());
        cause.into_iter().chain([parts.join(", ")]).collect::<Vec<_>>().join("; ")
    }

    pub fn is_going_back(&self) -> bool {
        self.mode == Mode::RollingBack || self.journal.phase == Phase::RollingBack
    }
}
