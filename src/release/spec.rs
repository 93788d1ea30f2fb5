//! All that the machine is told about a release. It does not change during a run.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Journal, Stage, release_of};
use crate::fleet::{Action, Amount, Group, UpdatePolicy, Version, Vm};
use crate::runtime::{Pace, TimeScale};

/// What a run sets out to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// Takes the release through its stages. It supersedes any other that is open.
    Release,
    /// Takes every open release off the VMs.
    RollBack,
    /// Sees that a failed release is stopped, and has left no extra VM.
    Hold,
    /// Stops the release in the phase that the spec's journal has, and leaves no extra VM.
    Stop,
    /// Closes the open release, and leaves the VMs to the update policy.
    Unstage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The release is a canary that grows, and Google moves the VMs.
    SecondVersion,
    /// The group is OPPORTUNISTIC for the time being, and we say which VMs move.
    #[default]
    ByName,
}

/// How the group is set up at one end of a release.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub versions: Vec<Version>,
    pub policy: UpdatePolicy,
    /// The patches that bring in its other settings, in order. The last goes with the versions.
    pub settings: Vec<Json>,
}

/// On a way back: the VMs that have what the release brings, and so need only its name.
#[derive(Clone, Debug, Default)]
pub struct SameContent {
    /// The paths of their templates.
    pub templates: BTreeSet<String>,
    /// The open releases whose VMs have another all-instances config, whatever their template.
    pub except_releases: BTreeSet<String>,
    /// The names of the VMs that lack the all-instances config. Relabelling would bring them that past the stages.
    pub except_vms: BTreeSet<String>,
}

impl SameContent {
    pub fn includes(&self, vm: &Vm) -> bool {
        let is_excepted = release_of(&vm.version.name).is_some_and(|id| self.except_releases.contains(id));
        self.templates.contains(vm.template()) && !is_excepted && !self.except_vms.contains(vm.name())
    }
}

#[derive(Clone, Debug)]
pub struct HealthCheck {
    pub name: String,
    /// How long a new VM has to pass it.
    pub initial_delay: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The time of day when the run began. Every other time is counted from there.
    pub began: Timestamp,
    pub scale: TimeScale,
    pub progress_deadline: Duration,
    /// How late a list of VMs may be.
    pub list_lag: Duration,
    /// For how long a VM may show its new version before anything is done to it.
    pub version_lead: Duration,
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub goal: Goal,
    /// The journal that the run starts from, with the run's own id in it.
    pub journal: Journal,
    /// The release of the journal that the group had when the spec was made.
    pub found_release: Option<String>,
    /// The group as it was when a release was planned, which may be a while before its first patch.
    pub planned_for: Option<Group>,
    /// An earlier run may have moved VMs that no list shows yet.
    pub follows_a_run: bool,
    /// The superseded releases are rolled back first.
    pub rolls_back_superseded: bool,
    /// What the program asks for. Its policy applies in both directions.
    pub target: Setup,
    pub last_good: Setup,
    /// The least and the most that the release does to a VM.
    pub least_action: Action,
    pub most_action: Action,
    /// Never empty: the last is for the whole group.
    pub stages: Vec<Stage>,
    pub approval: Option<String>,
    /// For how long the run waits for an operator's approval before it ends.
    pub approval_wait: Duration,
    pub same_content: SameContent,
    /// A superseded release that had only brought the last good content back.
    pub superseded_restore: Option<String>,
    /// A rollback leaves the journal on the group, since the stack's state has yet to learn of it.
    pub keeps_journal: bool,
    pub rolls_back: bool,
    /// A limit on the VMs that we take down at once, below that of the policy.
    pub most_unavailable: Option<usize>,
    /// Whether we may add VMs, and delete the ones that they stand in for.
    pub can_surge: bool,
    /// Whether naming VMs keeps to the budget, should Google be unable to move them.
    pub can_name_vms: bool,
    /// The program itself asks for no running VM.
    pub wants_no_vms: bool,
    pub health_check: Option<HealthCheck>,
    /// The release brings another health check, whose verdict on an old VM does not say that the VM is down.
    pub changes_health_check: bool,
    /// Google may stop the release's VMs at any time.
    pub is_preemptible: bool,
    /// A percentage is of the VMs that the current stage gives the release.
    pub max_unhealthy: Amount,
    /// If a VM serves only once the load balancers call it healthy: how long it has for that.
    pub balancer_wait: Option<Duration>,
    /// Some gate measures once more when a bake's time is up.
    pub has_final_measurement: bool,
    /// For each gate, VM health first, the key under which a release that it blames is refused.
    pub refusal_keys: Vec<String>,
    pub timing: Timing,
}

impl Timing {
    pub fn list_lag(tick: Duration) -> Duration {
        (tick * 15).clamp(Duration::from_millis(2500), Duration::from_secs(30))
    }

    /// By how much a load balancer and a list of VMs may be out of step.
    pub fn balancer_lag(&self) -> Duration {
        self.list_lag * 2
    }

    pub fn new(began: Timestamp, pace: Pace, progress_deadline: Duration) -> Self {
        let tick = pace.program_tick();
        Self {
            began,
            scale: pace.scale,
            progress_deadline,
            list_lag: Self::list_lag(tick),
            version_lead: (tick * 5).min(Duration::from_secs(5)),
        }
    }
}
