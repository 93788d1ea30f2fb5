//! The stages of a release.

use std::collections::BTreeSet;
use std::time::Duration;

use super::digest;
use crate::fleet::{Pool, Vm, vms};
use crate::runtime::span;

/// Which VMs have the release once a stage has moved.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Extent {
    /// Of the whole group, earlier stages included.
    Count(usize),
    Percent(usize),
    Zones(BTreeSet<String>),
    /// Standby VMs too.
    #[default]
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub extent: Extent,
    pub bake: Duration,
    pub approval: Option<Approval>,
    pub pacing: Pacing,
}

/// What a person must approve after a stage's bake, by its number in the program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    Wave(usize),
    Stage(usize),
    /// In a fleet.
    StageOfWave {
        wave: usize,
        stage: usize,
    },
}

impl Approval {
    /// Such as `stage-2`.
    pub fn name(self) -> String {
        match self {
            Self::Wave(number) => format!("wave-{number}"),
            Self::Stage(number) => format!("stage-{number}"),
            Self::StageOfWave { wave, stage } => format!("wave-{wave}-stage-{stage}"),
        }
    }

    fn number(self) -> usize {
        let (Self::Wave(number) | Self::Stage(number) | Self::StageOfWave { stage: number, .. }) = self;
        number
    }
}

/// A wave's `orchestrationOptions`.
#[derive(Clone, Debug, Default)]
pub struct Pacing {
    /// The plan counts the group's whole region as one location.
    pub by_region: bool,
    pub locations: Option<usize>,
    pub per_location: Option<usize>,
    pub delays: Vec<Delay>,
}

#[derive(Clone, Debug)]
pub struct Delay {
    pub length: Duration,
    /// It follows only a batch that finishes a location.
    pub between_locations: bool,
    /// It counts from the batch's start, not from its end.
    pub is_minimum: bool,
}

impl Extent {
    /// How many of the group's `size` running VMs that is. A percentage rounds up.
    pub fn target<'a>(&self, size: usize, vms: impl IntoIterator<Item = &'a Vm>) -> usize {
        match self {
            Self::Count(count) => size.min(*count),
            Self::Percent(percent) => (size * percent).div_ceil(100),
            Self::Zones(_) => vms.into_iter().filter(|vm| self.covers(vm)).count(),
            Self::All => size,
        }
    }

    /// Whether the stage may move this VM.
    pub fn covers(&self, vm: &Vm) -> bool {
        match (self, vm.pool()) {
            (Self::All, pool) => pool.is_some(),
            (Self::Zones(zones), pool) => pool == Some(Pool::Running) && zones.contains(vm.zone()),
            (_, pool) => pool == Some(Pool::Running),
        }
    }

    /// Whether it takes only some of the VMs that it covers.
    pub fn is_share(&self) -> bool {
        matches!(self, Self::Count(_) | Self::Percent(_))
    }
}

impl Stage {
    /// The value that approves it. It names one stage of one release, so it approves nothing later.
    pub fn approval_value(&self, release: &str) -> Option<String> {
        self.approval.map(|approval| format!("{release}-{}", approval.name()))
    }
}

impl Pacing {
    pub fn location_of<'v>(&self, vm: &'v Vm) -> &'v str {
        if self.by_region { "" } else { vm.zone() }
    }

    /// Whether one batch must end before the next begins.
    pub fn moves_in_batches(&self) -> bool {
        self.locations.is_some() || self.per_location.is_some() || !self.delays.is_empty()
    }
}

/// Stands for the VMs and approvals of the first `passed` stages. A bake may change without undoing its stage.
pub fn digest_of_passed(stages: &[Stage], passed: usize) -> String {
    let stage = |stage: &Stage| {
        let extent = match &stage.extent {
            Extent::Count(count) => count.to_string(),
            Extent::Percent(percent) => format!("{percent}%"),
            Extent::Zones(zones) => zones.iter().cloned().collect::<Vec<_>>().join("+"),
            Extent::All => "all".into(),
        };
        format!("{extent}/{};", stage.approval.map_or(0, Approval::number))
    };
    digest(&stages.iter().take(passed).map(stage).collect::<String>())
}

/// For a hotfix. An approval is not a wait for time, so it stays.
pub fn skip_bakes(stages: &mut [Stage]) {
    for stage in stages {
        stage.bake = Duration::ZERO;
        stage.pacing.delays.clear();
    }
}

pub fn total_bake(stages: &[Stage]) -> Duration {
    stages.iter().fold(Duration::ZERO, |sum, stage| sum.saturating_add(stage.bake))
}

/// For a preview: the stages from the one at `first` on, with their VMs and the least time that they take.
/// `waits` is the time that they take beside their bakes.
pub fn describe(stages: &[Stage], first: usize, size: usize, fleet: &[Vm], waits: Duration) -> String {
    let stage = |stage: &Stage| {
        let count = vms(stage.extent.target(size, fleet));
        let mut words = vec![match &stage.extent {
            Extent::All => format!("all {count}"),
            Extent::Zones(zones) => format!("{count} in {}", zones.iter().cloned().collect::<Vec<_>>().join(" and ")),
            _ => count,
        }];
        if !stage.bake.is_zero() {
            words.push(format!("bake {}", span(stage.bake)));
        }
        words.extend(stage.approval.map(|_| "await approval".into()));
        words.join(", ")
    };
    let ahead = stages.get(first..).unwrap_or_default();
    let lead = match (first, stages.len()) {
        (0, 1) => "in one stage".into(),
        (0, count) => format!("in {count} stages"),
        (_, count) => format!("from stage {} of {count}", first + 1),
    };
    let least = total_bake(ahead).saturating_add(waits);
    let time = if least.is_zero() { String::new() } else { format!(", taking at least {}", span(least)) };
    format!("{lead}{time}: {}", ahead.iter().map(stage).collect::<Vec<_>>().join("; "))
}
