//! The stage machine: from one look at the group, the next thing to do. Time is an argument.

use std::collections::BTreeSet;
use std::time::Duration;

use super::batch::Room;
use super::gate::Gate;
use super::stages::{Extent, Stage};
use super::{Advance, Method, Phase, Pool, Release, RolloutStatus, Settings, Vm, vms};
use crate::runtime::span;

pub struct Look<'a> {
    pub live: Settings<'a>,
    pub vms: &'a [Vm],
    pub now: Duration,
    /// Whether every check URL has answered in this bake, and answered well the last time.
    pub urls_pass: bool,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// A stage is about to start.
    Begin,
    /// Gives the release's version this many VMs, or with `None` makes it the only one.
    Share(Option<usize>),
    /// Updates the VMs with these links.
    Name(Vec<String>),
    Wait,
    AwaitApproval,
    Fail(String),
    Done,
}

#[derive(Clone)]
pub struct Limits {
    pub max_unhealthy: usize,
    /// How many VMs may be down when we name them.
    pub batch: usize,
    pub progress_deadline: Duration,
    pub approval: Option<String>,
}

pub struct Machine {
    release: Release,
    stages: Vec<Stage>,
    limits: Limits,
    pub gate: Gate,
    pub status: RolloutStatus,
    /// What holds things up, if it is not plain from the counts.
    remark: Option<String>,
    index: usize,
    current: Option<Current>,
}

#[derive(Default)]
struct Current {
    /// As of the stage's start, so that an autoscaler does not move the goal.
    target: usize,
    is_configured: bool,
    advance: Advance,
    baking_since: Option<Duration>,
    batch: Option<Batch>,
}

struct Batch {
    began: Duration,
    ended: Option<Duration>,
    finishes_location: bool,
}

impl Machine {
    pub fn new(release: Release, stages: Vec<Stage>, first: usize, limits: Limits, gate: Gate) -> Self {
        let id = release.id.clone().unwrap_or_default();
        let status = RolloutStatus {
            phase: Phase::Updating,
            release: id,
            stage: first + 1,
            stage_count: stages.len(),
            ..Default::default()
        };
        Self { release, stages, limits, gate, status, remark: None, index: first, current: None }
    }

    pub fn next(&mut self, look: &Look) -> Step {
        let size = look.live.size(Pool::Running).unwrap_or_default();
        self.take_note(look, size);
        if self.gate.failure_count() > self.limits.max_unhealthy {
            return Step::Fail(format!("{} with the release failed", vms(self.gate.failure_count())));
        }
        let Some(stage) = self.stages.get(self.index).cloned() else { return Step::Done };
        let Some(mut current) = self.current.take() else { return self.begin(look, size) };
        let step = self.step_of(&stage, &mut current, look, size);
        if step == Step::Done && self.index + 1 < self.stages.len() {
            self.index += 1;
            return self.begin(look, size);
        }
        self.current = Some(current);
        step
    }

    fn begin(&mut self, look: &Look, size: usize) -> Step {
        let target = self.stages.get(self.index).map_or(size, |stage| stage.extent.target(size, look.vms));
        self.current = Some(Current { target, ..Current::default() });
        (self.status.stage, self.status.phase, self.status.bake_left_sec) = (self.index + 1, Phase::Updating, 0);
        Step::Begin
    }

    fn take_note(&mut self, look: &Look, size: usize) {
        let (updated, others): (Vec<_>, Vec<_>) =
            look.vms.iter().filter(|vm| vm.pool() == Some(Pool::Running)).partition(|vm| self.release.is_on(vm));
        self.gate.note(&updated, &others, look.now);
        self.status.total = size;
        self.status.updated = updated.iter().filter(|vm| vm.is_idle() || vm.is_verifying()).count();
        self.status.healthy = updated.iter().filter(|vm| vm.is_serving()).count();
    }

    /// `Done` when this stage is.
    fn step_of(&mut self, stage: &Stage, current: &mut Current, look: &Look, size: usize) -> Step {
        let (updated, waiting): (Vec<_>, Vec<_>) =
            look.vms.iter().filter(|vm| stage.extent.holds(vm)).partition(|vm| self.release.is_on(vm));
        let (target, to_move) = match stage.extent {
            Extent::Count(_) | Extent::Percent(_) => {
                (current.target.min(size), current.target.min(size).saturating_sub(updated.len()))
            }
            _ => (stage.extent.target(size, look.vms), waiting.len()),
        };
        let is_proven = |vm: &Vm| self.gate.is_proven(vm) || (vm.pool() != Some(Pool::Running) && vm.is_idle());
        let proven = updated.iter().filter(|vm| is_proven(vm)).count();
        let settled = updated.iter().filter(|vm| is_proven(vm) || self.gate.has_failed(vm)).count();
        let leaving = look.vms.iter().filter(|vm| vm.pool().is_none()).count();

        if !std::mem::replace(&mut current.is_configured, true) {
            let is_partial = self.release.method == Method::SecondVersion && stage.extent != Extent::All;
            // A share is never taken back.
            return Step::Share(is_partial.then(|| target.max(self.release.share(look.live))));
        }
        let has_arrived = to_move == 0
            && settled >= target
            && settled == updated.len()
            && leaving == 0
            && (proven > 0 || target == 0);
        if to_move == 0 && (has_arrived || current.baking_since.is_some()) {
            return self.bake(stage, current, look, !updated.is_empty());
        }

        (current.baking_since, self.status.phase, self.status.bake_left_sec) = (None, Phase::Updating, 0);
        if current.advance.stagnant_for((settled + updated.len()) as i64, look.now) >= self.limits.progress_deadline {
            let deadline = span(self.limits.progress_deadline);
            return Step::Fail(format!("nothing has advanced for {deadline} ({})", self.summary()));
        }
        self.remark = None;
        if self.release.method == Method::NamingVms && to_move > 0 && settled == updated.len() {
            if let Some(left) = delay_left(stage, current, look.now) {
                self.remark = Some(format!("pausing for {}", rounded(left)));
                current.advance = Advance::default();
                return Step::Wait;
            }
            let room = Room { vms: look.vms, size, limit: self.limits.batch };
            let batch = room.pick(&waiting, to_move, &stage.pacing);
            if !batch.is_empty() {
                let places =
                    |vms: &[&Vm]| vms.iter().map(|vm| stage.pacing.location_of(vm).to_owned()).collect::<BTreeSet<_>>();
                let named: BTreeSet<_> = batch.iter().map(|vm| vm.name()).collect();
                let rest: Vec<_> = waiting.iter().copied().filter(|vm| !named.contains(vm.name())).collect();
                current.batch =
                    Some(Batch { began: look.now, ended: None, finishes_location: places(&rest) != places(&waiting) });
                return Step::Name(batch.iter().map(|vm| vm.instance.clone()).collect());
            }
            self.remark = Some(room.shortage());
        }
        Step::Wait
    }

    fn bake(&mut self, stage: &Stage, current: &mut Current, look: &Look, has_vms: bool) -> Step {
        if !has_vms {
            return Step::Done;
        }
        (self.remark, current.advance) = (None, Advance::default());
        let left = stage.bake.saturating_sub(look.now.saturating_sub(*current.baking_since.get_or_insert(look.now)));
        (self.status.phase, self.status.bake_left_sec) = (Phase::Baking, left.as_secs_f64().ceil() as u64);
        let approval = stage.manual_wave.map(|wave| format!("{}-wave-{wave}", self.status.release));
        match approval {
            Some(_) if approval == self.limits.approval => Step::Done,
            _ if !left.is_zero() || !look.urls_pass => Step::Wait,
            Some(approval) => {
                (self.status.phase, self.status.approval) = (Phase::AwaitingApproval, approval);
                Step::AwaitApproval
            }
            None => Step::Done,
        }
    }

    /// The status line.
    pub fn summary(&self) -> String {
        let RolloutStatus { stage, stage_count, updated, healthy, total, bake_left_sec, phase, .. } = &self.status;
        let mut parts = vec![format!("stage {stage}/{stage_count}: {updated}/{total} updated, {healthy} healthy")];
        parts.extend((self.gate.failure_count() > 0).then(|| format!("{} failed", self.gate.failure_count())));
        parts.extend((*phase == Phase::Baking).then(|| match bake_left_sec {
            0 => "checking".into(),
            _ => format!("baking, {} left", rounded(Duration::from_secs(*bake_left_sec))),
        }));
        parts.extend(self.remark.clone());
        parts.join(", ")
    }
}

fn delay_left(stage: &Stage, current: &mut Current, now: Duration) -> Option<Duration> {
    let batch = current.batch.as_mut()?;
    let ended = *batch.ended.get_or_insert(now);
    let delays = stage.pacing.delays.iter().filter(|delay| batch.finishes_location || !delay.between_locations);
    let until =
        delays.map(|delay| if delay.is_minimum { batch.began } else { ended }.saturating_add(delay.length)).max()?;
    Some(until.saturating_sub(now)).filter(|left| !left.is_zero())
}

/// Coarser the longer it is: a log without a terminal gets a line for each change.
fn rounded(left: Duration) -> String {
    let step = match left.as_secs() {
        0..=10 => 1,
        11..=120 => 10,
        _ => 60,
    };
    span(Duration::from_secs((left.as_secs_f64().ceil() as u64).div_ceil(step).saturating_mul(step)))
}

/// The stage at which a run picks a release up. Without a record, only the size of a second version proves that the
/// stages before it were passed: VMs that a scale-out adds have a release that is moved by name, too.
pub fn first_stage(release: &Release, stages: &[Stage], recorded: &RolloutStatus, live: Settings) -> usize {
    let is_recorded = release.id.as_ref() == Some(&recorded.release) && recorded.stage_count == stages.len();
    let of_record = if is_recorded && release.is_in(live) { recorded.stage.clamp(1, stages.len()) - 1 } else { 0 };
    let (size, share) = (live.size(Pool::Running).unwrap_or_default(), release.share(live));
    let of_group = match release.method {
        Method::SecondVersion if release.is_in(live) && release.is_promoted(live) => stages.len() - 1,
        Method::SecondVersion if release.is_in(live) => {
            stages.iter().position(|stage| stage.extent.target(size, &[]) >= share).unwrap_or_default()
        }
        _ => 0,
    };
    of_record.max(of_group)
}
