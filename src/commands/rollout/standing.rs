//! How a group's release stands, from its journal and its VMs. No I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::fleet::{Group, Pool, Vm};
use crate::google::last_segment;
use crate::release::lockstep::{GroupStatus, fleet_status};
use crate::release::{Cause, Journal, Phase, Request, Status, release_of};
use crate::report::PlannedStage;
use crate::runtime::TimeScale;

/// What `status --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    #[serde(flatten)]
    pub status: Status,
    pub group: String,
    pub state: State,
    /// Whether the journal names a run. One that was killed is still named.
    pub has_run: bool,
    /// One that the run has yet to answer.
    pub request: Option<Request>,
    pub started_at: Option<Timestamp>,
    /// The bakes that are left, this one included.
    pub least_time_left_sec: u64,
    pub stages: Vec<PlannedStage>,
    pub versions: Vec<VersionSummary>,
    /// For a fleet as a whole. The stages and versions are then those of the group that is at work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<FleetStanding>,
    /// For a group of a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<usize>,
    #[serde(skip)]
    pub journal: Option<Journal>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FleetStanding {
    pub id: String,
    /// In the order of their waves.
    pub groups: Vec<Standing>,
}

/// Each has its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Complete = 0,
    Running = 3,
    /// For a person: it is paused, awaits approval, or has no run.
    Waiting = 4,
    Failed = 5,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VersionSummary {
    pub name: String,
    pub template: String,
    pub has_release: bool,
    /// How many VMs each zone has in each condition.
    pub zones: BTreeMap<String, BTreeMap<Health, usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Healthy,
    /// It is being made, changed or verified.
    Starting,
    Unhealthy,
    Standby,
    Leaving,
}

impl Health {
    fn of(vm: &Vm) -> Self {
        match vm.pool() {
            None => Self::Leaving,
            Some(Pool::Stopped | Pool::Suspended) => Self::Standby,
            Some(Pool::Running) if vm.is_serving() => Self::Healthy,
            Some(Pool::Running) if vm.is_idle() || vm.last_error().is_some() => Self::Unhealthy,
            Some(Pool::Running) => Self::Starting,
        }
    }
}

impl Standing {
    pub fn of(
        id: String,
        group: &Group,
        journal: Option<Journal>,
        vms: &[Vm],
        now: Timestamp,
        scale: TimeScale,
    ) -> Self {
        let settled = group.versions.iter().find_map(|version| release_of(&version.name));
        let release = journal.as_ref().map(|journal| journal.release.as_str()).or(settled).unwrap_or_default();
        let has_release = |name: &str| release_of(name) == Some(release);
        // A group that has never had a release is as its program asks.
        let is_updated =
            |vm: &&Vm| vm.pool() == Some(Pool::Running) && (release.is_empty() || has_release(&vm.version.name));
        let open = journal.clone().unwrap_or_default();
        let stages = stages_of(&open);
        let bake_left_sec = bake_left(&open, now, scale);
        let status = Status {
            phase: open.phase,
            release: release.to_owned(),
            stage: if journal.is_some() { open.passed + 1 } else { 0 },
            stage_count: if journal.is_some() { stages.len().max(open.passed + 1) } else { 0 },
            updated: vms.iter().filter(is_updated).count(),
            healthy: vms.iter().filter(is_updated).filter(|vm| vm.is_serving()).count(),
            total: group.target_size - open.extra_vms(group.target_size),
            bake_left_sec,
            approval: open.approval_value(),
            message: open.message(),
        };
        let state = journal.as_ref().map_or(State::Complete, state_of);
        let has_begun = bake_left_sec > 0 || open.promoted || (open.phase, open.run.is_some()) == (Phase::Baking, true);
        let is_baked = has_begun || open.phase == Phase::AwaitingApproval;
        let ahead = stages.iter().skip(open.passed + usize::from(is_baked)).filter(|_| state != State::Failed);
        Self {
            status,
            group: id,
            state,
            has_run: open.run.is_some(),
            request: open.request,
            started_at: open.began,
            least_time_left_sec: ahead.map(|stage| stage.bake_sec).fold(bake_left_sec, u64::saturating_add),
            stages,
            versions: versions_of(vms, has_release),
            fleet: None,
            wave: None,
            journal,
        }
    }

    /// `None` if the fleet has no group. Those without an open release count only if all are so.
    pub fn of_fleet(fleet: FleetStanding) -> Option<Self> {
        let is_complete = fleet.groups.iter().all(|group| group.state == State::Complete);
        let counted: Vec<_> =
            fleet.groups.iter().filter(|group| is_complete || group.state != State::Complete).collect();
        let (lead, status) = fleet_status(&Vec::from_iter(counted.iter().map(|group| group.in_fleet())))?;
        let lead = counted[lead].clone();
        let has_failed = counted.iter().any(|group| group.state == State::Failed);
        let mut by_wave = BTreeMap::new();
        for group in &counted {
            let longest: &mut u64 = by_wave.entry(group.wave).or_default();
            *longest = group.least_time_left_sec.max(*longest);
        }
        Some(Self {
            status: Status { release: lead.journal.as_ref().map_or("", Journal::public_id).to_owned(), ..status },
            state: if has_failed { State::Failed } else { lead.state },
            has_run: counted.iter().any(|group| group.has_run),
            request: counted.iter().find_map(|group| group.request),
            least_time_left_sec: by_wave.into_values().fold(0, u64::saturating_add),
            fleet: Some(fleet),
            ..lead
        })
    }

    pub fn waits_for_others(&self) -> bool {
        self.journal.as_ref().is_some_and(|journal| journal.waits)
    }

    fn in_fleet(&self) -> GroupStatus {
        let cause = self.journal.as_ref().and_then(|journal| journal.cause);
        GroupStatus {
            wave: self.wave.unwrap_or_default(),
            status: self.status.clone(),
            is_waiting: self.waits_for_others(),
            is_cause: cause.is_some_and(|cause| cause != Cause::OtherGroup),
        }
    }

    /// For a release that was `earlier` seen open. Once the journal is gone, only the versions tell how it ended.
    pub fn after(mut self, earlier: &Self) -> Self {
        let was_rolled_back = self.status.release != earlier.status.release;
        if self.journal.is_none() && earlier.state != State::Complete && was_rolled_back {
            self.status = Status {
                phase: Phase::RolledBack,
                updated: 0,
                healthy: 0,
                bake_left_sec: 0,
                approval: String::new(),
                ..earlier.status.clone()
            };
            self.state = State::Failed;
            for version in &mut self.versions {
                version.has_release = false;
            }
        }
        self
    }
}

fn state_of(journal: &Journal) -> State {
    match journal.phase {
        Phase::Held | Phase::RollingBack | Phase::RolledBack => State::Failed,
        Phase::Updating | Phase::Baking if journal.run.is_some() => State::Running,
        Phase::AwaitingApproval if journal.run.is_some() && journal.promoted && journal.waits => State::Running,
        _ => State::Waiting,
    }
}

fn bake_left(journal: &Journal, now: Timestamp, scale: TimeScale) -> u64 {
    let until = |end: Timestamp| {
        let real = u64::try_from(end.as_second() - now.as_second()).unwrap_or_default();
        scale.to_program(Duration::from_secs(real)).as_secs()
    };
    match journal.phase {
        Phase::Baking => journal.bake_ends.map_or(0, until),
        Phase::Paused => journal.bake_left.unwrap_or_default(),
        _ => 0,
    }
}

fn stages_of(journal: &Journal) -> Vec<PlannedStage> {
    let stage = |(index, vms): (usize, &usize)| PlannedStage {
        vms: *vms,
        bake_sec: journal.bakes.get(index).copied().unwrap_or_default(),
        require_approval: journal.approvals.contains(&(index + 1)),
    };
    journal.stages.iter().enumerate().map(stage).collect()
}

/// The release's comes first.
fn versions_of(vms: &[Vm], has_release: impl Fn(&str) -> bool) -> Vec<VersionSummary> {
    let mut versions = BTreeMap::new();
    for vm in vms {
        let name = &vm.version.name;
        let version = versions.entry((!has_release(name), vm.template(), name)).or_insert_with(|| VersionSummary {
            name: name.clone(),
            template: last_segment(vm.template()).to_owned(),
            has_release: has_release(name),
            zones: BTreeMap::new(),
        });
        *version.zones.entry(vm.zone().to_owned()).or_default().entry(Health::of(vm)).or_default() += 1;
    }
    versions.into_values().collect()
}
