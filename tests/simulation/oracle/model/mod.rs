//! The fleet and its release at one point of a trace.

mod changes;
mod runs;
mod vms;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

pub use self::runs::RunState;
use self::vms::Vm;
use crate::program::{Content, Program};
use crate::scenario::Scenario;
use crate::trace::Entry;
use crate::world::journal_of;

/// What has been seen of the stage that the journal says is under way.
#[derive(Default)]
pub struct StageWatch {
    /// For how long a run could have seen a VM serve with the release, in milliseconds.
    pub watched: u64,
    pub most_vms: usize,
    pub has_served: bool,
    pub has_passed_check: bool,
    pub is_bake_waived: bool,
    pub is_approved: bool,
    pub smallest_size: usize,
    /// The runs that have worked on it.
    pub runs: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Model {
    pub now: u64,
    /// How long after it happens the provider may learn of something.
    pub delay: u64,
    pub vms: BTreeMap<String, Vm>,
    pub group: Json,
    pub journal: Json,
    /// How many VMs should run, without a surge, and the most that should have since the release began.
    pub size: usize,
    pub largest_size: usize,
    pub extra: usize,
    pub runs: BTreeMap<usize, RunState>,
    /// The program whose patch the group last took, and those of all runs since the release began.
    pub author: Option<Program>,
    pub programs: Vec<Program>,
    pub author_may_restore: bool,
    first: Option<Program>,
    /// The content of each run that has left its template on the group, and no journal.
    completed: Vec<Content>,
    has_unsuccessful_run: bool,
    /// The only run so far has been rolled back.
    is_first_again: bool,
    pub was_aborted: bool,
    /// The group before the open release, and its id and those of the releases that it supersedes.
    pub before_release: Json,
    pub open_releases: BTreeSet<String>,
    /// Those that the latest run closed, which the state of a second run knows nothing of.
    closed_releases: BTreeSet<String>,
    pub contents: BTreeMap<String, Content>,
    pub most_vms: BTreeMap<String, usize>,
    pub stage: StageWatch,
    /// When a VM last served with each release.
    pub last_served: BTreeMap<String, u64>,
    /// Since when no VM may begin to move.
    pub stopped: Option<u64>,
    /// An operator has set the versions or the type, and no run has set them since.
    pub is_overruled: bool,
    /// An operator has changed the all-instances config or made a template anew, which a PROACTIVE group rolls out.
    pub has_outside_change: bool,
    pub has_lost_journal: bool,
    pub outage_until: u64,
    blind_until: u64,
    pub obstacle_until: u64,
    pub last_incident: Option<u64>,
    pub is_calm: bool,
    pub has_converged: bool,
    pub is_last_run: bool,
    /// Whether something has made a VM with a release fail its health check.
    pub has_sickened: bool,
    /// Whether an incident has made a successor sick, or a VM with the release, whose successor may inherit it.
    pub has_stuck_vm: bool,
    pub has_failed_check_url: bool,
    /// When the latest request of a run or a command landed.
    last_request: u64,
    /// When we last added or deleted VMs for a surge.
    surged: Option<u64>,
    /// When an update last deleted a VM, and that VM.
    deleted: Option<(u64, Vm)>,
}

/// The id of the release that a version's name holds.
pub fn release_of(version: &str) -> Option<&str> {
    version.rsplit_once("mig-").map(|(_, id)| id)
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Json) -> usize {
    value.as_u64().unwrap_or_default() as usize
}

impl Model {
    pub fn new(scenario: &Scenario) -> Self {
        let size = scenario.first.size;
        let programs = vec![scenario.first.clone()];
        Self {
            delay: scenario.conditions.delay(),
            size,
            largest_size: size,
            programs,
            first: Some(scenario.first.clone()),
            is_calm: true,
            ..Self::default()
        }
    }

    pub fn running(&self) -> impl Iterator<Item = &Vm> {
        self.vms.values().filter(|vm| vm.runs)
    }

    pub fn with_release<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Vm> {
        self.running().filter(move |vm| release_of(&vm.version) == Some(id))
    }

    /// Whether an update, or a surge of ours, caused this event of a VM's.
    pub fn is_by_update(&self, event: &Json) -> bool {
        event["cause"] == "update" || (event["cause"] == "resize" && self.surged == Some(self.now))
    }

    /// Whether the event gives a VM a configuration.
    pub fn is_move(&self, event: &Json) -> bool {
        self.is_by_update(event) && ["create", "recreate", "restart", "refresh"].contains(&text(&event["event"]))
    }

    pub fn takes_down(&self, event: &Json) -> bool {
        let served = self
            .vms
            .get(text(&event["instance"]))
            .is_some_and(|vm| vm.serves && vm.runs && !vm.has_failed && !vm.is_sick);
        served
            && self.is_by_update(event)
            && ["delete", "recreate", "restart", "refresh"].contains(&text(&event["event"]))
    }

    /// Whether a stopped group deletes a VM unasked, since the substitute that an earlier update gave it has come to serve.
    pub fn finishes_substitution(&self, event: &Json) -> bool {
        event["event"] == "delete"
            && self.group["updatePolicy"]["type"] == "OPPORTUNISTIC"
            && self.last_request != self.now
    }

    /// Whether the group has a change that no release has brought, which Google carries out as its policy says.
    pub fn is_unstaged(&self) -> bool {
        self.journal.is_null() && self.author.as_ref().is_some_and(|author| author.rollout.is_none())
    }

    pub fn had_outage_since(&self, time: u64) -> bool {
        self.outage_until > time
    }

    /// Counts the time up to `entry`, and learns of the versions that VMs got without any action.
    pub fn pass_time(&mut self, now: u64, entry: &Entry) {
        let release = text(&self.journal["release"]);
        let (count, serves) = (self.with_release(release).count(), self.with_release(release).any(|vm| vm.serves));
        if serves && self.runs.values().any(|run| run.is_alive) && self.journal["phase"] != "PAUSED" {
            self.stage.watched += now.saturating_sub(self.now.max(self.blind_until));
        }
        if serves {
            self.last_served.insert(release.to_owned(), now);
        }
        self.stage.has_served |= serves;
        self.stage.most_vms = self.stage.most_vms.max(count);
        self.stage.smallest_size = self.stage.smallest_size.min(self.size);
        self.now = now;
        match entry {
            Entry::Request(request) | Entry::Steered(request) => self.learn_versions(&request.vms_before),
            Entry::RunEnded(end) => self.learn_versions(&end.vms),
            _ => {}
        }
        for id in self.open_releases.clone() {
            let count = self.with_release(&id).count();
            let most = self.most_vms.entry(id).or_default();
            *most = count.max(*most);
        }
    }

    fn learn_versions(&mut self, vms: &[Json]) {
        for truth in vms {
            if let Some(vm) = self.vms.get_mut(text(&truth["instance"])) {
                vm.version = text(&truth["version"]).to_owned();
                vm.runs = truth["targetStatus"] == "RUNNING";
            }
        }
        let release = text(&self.journal["release"]);
        let (count, serves) = (self.with_release(release).count(), self.with_release(release).any(|vm| vm.serves));
        self.stage.most_vms = self.stage.most_vms.max(count);
        self.stage.has_served |= serves;
    }

    pub fn apply(&mut self, entry: &Entry) {
        match entry {
            Entry::Vm(event) => self.apply_vm_event(event),
            Entry::RunBegan(run) => self.begin_run(run),
            Entry::Request(request) => self.apply_request(request),
            Entry::Steered(request) => self.apply_command(request),
            Entry::CheckAsked { passed } => {
                self.stage.has_passed_check |= passed;
                self.has_failed_check_url |= !passed;
            }
            Entry::Outside { event, instance, group } => self.apply_outside(*event, instance.as_deref(), group),
            Entry::Interrupted { .. } => self.disturb(),
            Entry::HookRetries { run, error } => {
                self.runs.get_mut(run).unwrap().must_not_repeat =
                    error.contains("failed at stage") || error.contains("someone else");
            }
            Entry::RunEnded(end) => self.end_run(end),
            Entry::Recovered(_) => {
                self.vms.values_mut().for_each(|vm| vm.is_sick = false);
                self.outage_until = self.outage_until.min(self.now);
                self.blind_until = self.blind_until.min(self.now);
                self.obstacle_until = self.obstacle_until.min(self.now);
            }
            Entry::Calm => {
                self.is_calm = true;
                self.is_last_run = true;
            }
            Entry::Said { run, text } if text.contains("so this release does without it") => {
                self.runs.get_mut(run).unwrap().has_waived_balancer = true;
            }
            Entry::Said { run, text } if text.contains("Google goes on to update") => {
                self.runs.entry(*run).and_modify(|run| run.has_warned_of_vms_behind = true);
            }
            Entry::Answered { .. }
            | Entry::Said { .. }
            | Entry::Refreshed(_)
            | Entry::TemplateDeleted { .. }
            | Entry::FinalDiff(_) => {}
        }
    }

    fn set_group(&mut self, group: &Json) {
        let journal = journal_of(group);
        if (&journal["release"], &journal["passed"]) != (&self.journal["release"], &self.journal["passed"]) {
            self.stage = StageWatch { smallest_size: self.size, ..StageWatch::default() };
        }
        self.journal = journal;
        self.group = group.clone();
    }

    fn disturb(&mut self) {
        self.is_calm = false;
        self.last_incident = Some(self.now);
        self.runs.values_mut().for_each(|run| run.is_undisturbed = false);
    }
}
