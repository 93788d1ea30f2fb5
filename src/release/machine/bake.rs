//! The bake of a stage: a clock that runs only between two looks at which every gate passed.

use std::time::Duration;

use super::forward::StageVms;
use super::{MOST_EXTENSIONS, Machine, Observation};
use crate::fleet::{StallTimer, Vm, vms};
use crate::release::{Journal, Phase, Stage, Subject, Verdict};

#[derive(Default)]
pub struct Baking {
    bake: Option<Bake>,
    /// An earlier run baked the stage and stopped for the approval, or an operator has ended the bake.
    was_baked: bool,
    lost_bakes: usize,
}

struct Bake {
    length: Duration,
    watched: Duration,
    /// The previous look, if every gate passed at it.
    last_pass: Option<Duration>,
}

impl Baking {
    pub fn resuming(journal: &Journal) -> Self {
        Self { was_baked: journal.phase == Phase::AwaitingApproval || journal.promoted, ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.bake.is_some()
    }

    pub fn was_baked(&self) -> bool {
        self.was_baked
    }

    pub fn watched(&self) -> Duration {
        self.bake.as_ref().map_or(Duration::ZERO, |bake| bake.watched)
    }

    pub fn left(&self) -> Duration {
        self.bake.as_ref().map_or(Duration::ZERO, |bake| bake.length.saturating_sub(bake.watched))
    }

    /// No more time is needed. The gates must still pass once.
    pub fn cut_short(&mut self) {
        if let Some(bake) = &mut self.bake {
            bake.length = bake.watched;
        }
    }

    /// The time until the next look does not count towards the bake.
    pub fn interrupt(&mut self) {
        if let Some(bake) = &mut self.bake {
            bake.last_pass = None;
        }
    }
}

/// What the first gate that is pending waits for.
pub fn first_pending<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Option<String> {
    verdicts.into_iter().find_map(|verdict| match verdict {
        Verdict::Pending(awaited) => Some(awaited.clone()),
        _ => None,
    })
}

impl Machine {
    /// What the gates are asked about during a bake.
    pub fn subject<'a>(&'a self, group: &'a str, vms: &'a [Vm]) -> Subject<'a> {
        let baking = &self.stage.baking;
        let was_baked = baking.was_baked;
        Subject { was_baked, is_time_up: baking.left().is_zero(), ..Subject::of(group, &self.journal, vms) }
    }

    /// Counts the time since the previous look if every gate passed at both. Returns whether the bake is over.
    pub(super) fn bake(&mut self, stage: &Stage, stage_vms: &StageVms, health: &Verdict, look: &Observation) -> bool {
        let pending = first_pending(std::iter::once(health).chain(look.verdicts));
        let Some(bake) = &mut self.stage.baking.bake else {
            if stage_vms.has_arrived && *health == Verdict::Pass {
                self.start_baking(stage, look.now);
                return self.stage.baking.left().is_zero() && look.verdicts.is_empty();
            }
            let preempted =
                stage_vms.updated.iter().filter(|vm| self.health.outside_cause(vm) == Some("preempted")).count();
            if preempted > 0 {
                self.remark = Some(format!("{} preempted", vms(preempted)));
            } else if let Some(rejection) = stage_vms.updated.iter().find_map(|vm| vm.rejection()) {
                let rejected = stage_vms.updated.iter().filter(|vm| vm.rejection().is_some()).count();
                self.remark = Some(format!("{} {rejection}", vms(rejected)));
            } else if stage_vms.has_arrived {
                self.remark = pending;
            }
            return false;
        };
        let is_measured = bake.watched >= bake.length || !self.spec.has_final_measurement;
        if let Some(last_pass) = bake.last_pass.filter(|_| pending.is_none()) {
            bake.watched = bake.length.min(bake.watched + (look.now - last_pass).min(look.usual_gap));
        }
        bake.last_pass = pending.is_none().then_some(look.now);
        let is_over = bake.watched >= bake.length && is_measured && pending.is_none() && stage_vms.has_arrived;
        self.remark = pending.or(self.remark.take());
        is_over
    }

    fn start_baking(&mut self, stage: &Stage, now: Duration) {
        let length = if self.stage.baking.was_baked { Duration::ZERO } else { stage.bake };
        self.stage.baking.bake = Some(Bake { length, watched: Duration::ZERO, last_pass: None });
        if !self.stage.baking.was_baked {
            self.note_bake(now);
        }
    }

    /// Says in the journal that the bake runs, and when it should end.
    pub(super) fn note_bake(&mut self, now: Duration) {
        self.journal.phase = Phase::Baking;
        self.journal.bake_ends = self.time_of_day(now.saturating_add(self.stage.baking.left()));
    }

    /// A release that turns unhealthy after some minutes must not pass on a series of fresh VMs, so the bake will start anew.
    pub(super) fn stop_baking(&mut self) {
        if self.stage.baking.bake.take().is_some() {
            self.journal.phase = Phase::Updating;
            self.journal.bake_ends = None;
            self.journal.promoted = false;
            self.stage.awaiting_since = None;
            self.stage.baking.was_baked = false;
            self.stage.baking.lost_bakes += 1;
            if self.stage.baking.lost_bakes <= MOST_EXTENSIONS {
                self.progress = StallTimer::default();
            }
        }
    }

    fn time_of_day(&self, time: Duration) -> Option<jiff::Timestamp> {
        let timing = &self.spec.timing;
        timing.began.checked_add(timing.scale.to_real(time)).ok()?.round(jiff::Unit::Second).ok()
    }
}
