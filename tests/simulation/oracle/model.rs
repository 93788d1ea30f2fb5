//! The fleet and its release at one point of a trace.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use crate::program::{Content, Program, TWIN, original};
use crate::scenario::{Edit, Event, Fault, Scenario, Victim};
use crate::trace::{Ended, Entry, Request, Run};
use crate::world::journal_of;

#[derive(Clone, Default)]
pub struct Vm {
    /// The name of its version.
    pub version: String,
    pub template: String,
    /// It is meant to run, not to stand by.
    pub runs: bool,
    pub serves: bool,
    /// It has failed its check, and only the check's removal has made it count as serving again.
    has_failed: bool,
    /// An incident has made it sick, so it serves nobody even if no check says so.
    is_sick: bool,
    /// Its template makes it fail after a while.
    sours: bool,
    /// It does not serve yet, and stands for a VM that did, or was added for a surge.
    pub is_owed: bool,
    /// It was added for a surge, and stands for a VM that did not serve.
    is_excused: bool,
    /// Google gave it its version unasked, in a scale-out or a repair.
    pub is_googles: bool,
    /// A rollback has been under way since it got its version.
    pub is_recalled: bool,
}

pub struct RunState {
    pub run: Run,
    pub is_alive: bool,
    pub was_killed: bool,
    /// When its first patch with a journal landed.
    pub took_over: Option<u64>,
    pub has_tried_to_patch: bool,
    /// When someone else changed the versions or the type, or a later run took over.
    pub overruled: Option<u64>,
    /// The versions and the type that its latest patch left.
    left: Json,
    /// A hook has retried it after it had ended a release.
    pub must_not_repeat: bool,
    /// The VMs that an update has moved during it.
    pub moves: usize,
    /// Nothing has gone wrong since before it began.
    pub is_undisturbed: bool,
    /// It has the content that the group had before a run that did not succeed, so it needs no gate.
    pub may_restore: bool,
    /// Nothing but the template's name sets it apart from the program that a rollback has just gone back to.
    pub must_move_nothing: bool,
    /// It has a `rollbackWindow`, and the content of a release that another one has followed.
    pub may_be_in_window: bool,
    pub has_waived_balancer: bool,
    pub began_at_rest: bool,
    pub began_with_bad_vms: bool,
    pub began: u64,
}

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
    pub last_request: u64,
    /// When we last added or deleted VMs for a surge.
    surged: Option<u64>,
    /// When an update last deleted a VM, and whether its substitute is owed.
    deleted: Option<(u64, bool)>,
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

fn shape_of(group: &Json) -> Json {
    let version =
        |version: &Json| json!([version["name"], version["instanceTemplate"], version["targetSize"]["fixed"]]);
    json!([version(&group["versions"][0]), version(&group["versions"][1]), group["updatePolicy"]["type"]])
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
            Entry::Answered { .. }
            | Entry::Said { .. }
            | Entry::Refreshed(_)
            | Entry::TemplateDeleted { .. }
            | Entry::FinalDiff(_) => {}
        }
    }

    fn apply_vm_event(&mut self, event: &Json) {
        let (name, what) = (text(&event["instance"]), text(&event["event"]));
        let (is_move, takes_down, is_by_update) =
            (self.is_move(event), self.takes_down(event), self.is_by_update(event));
        let stands_for = self.deleted.take().filter(|(at, _)| *at == self.now && event["cause"] == "update");
        if is_move {
            self.runs.values_mut().filter(|run| run.is_alive).for_each(|run| run.moves += 1);
        }
        if what == "delete" {
            let gone = self.vms.remove(name).unwrap_or_default();
            self.deleted = is_by_update.then_some((self.now, gone.serves || gone.is_owed));
            // The VM that was added for this one now stands for a VM that did not serve.
            if is_by_update && gone.runs && !gone.serves && !gone.is_owed && self.running().count() >= self.size {
                self.excuse_one_owed();
            }
            return;
        }
        if what == "available" && self.vms.get_mut(name).is_some_and(|vm| std::mem::take(&mut vm.is_excused)) {
            self.excuse_one_owed();
        }
        let vm = self.vms.entry(name.to_owned()).or_default();
        let version = text(&event["version"]);
        // It got that version without any action, and has served with it until now.
        let is_relabelled = !is_move && vm.version != version && what != "recreate";
        self.stage.has_served |= is_relabelled && vm.serves && release_of(version) == self.journal["release"].as_str();
        if is_move || what == "create" || vm.version != version {
            vm.is_googles = !is_move;
            vm.is_recalled = false;
        }
        vm.version = version.to_owned();
        vm.template = text(&event["template"]).to_owned();
        vm.runs = event["targetStatus"] == "RUNNING";
        vm.sours = event["template"] == "sours";
        vm.serves = what == "available";
        vm.has_failed = what == "unhealthy" || (vm.has_failed && vm.serves && vm.sours);
        vm.is_owed = match what {
            "available" => false,
            "create" => is_by_update && vm.runs && stands_for.is_none_or(|(_, is_owed)| is_owed),
            _ => vm.is_owed || takes_down,
        };
    }

    /// History does not say which VM was added for which, so it is the last of them to serve that is not owed.
    fn excuse_one_owed(&mut self) {
        if let Some(vm) = self.vms.values_mut().find(|vm| vm.is_owed) {
            (vm.is_owed, vm.is_excused) = (false, true);
        }
    }

    fn begin_run(&mut self, run: &Run) {
        self.set_group(&run.group);
        let closed = std::mem::take(&mut self.closed_releases);
        if run.is_second {
            self.open_releases.extend(closed);
            self.disturb();
        }
        if self.open_releases.is_empty() {
            self.before_release = run.group.clone();
            self.largest_size = self.size;
            self.programs.drain(..self.programs.len().saturating_sub(1));
        }
        self.programs.push(run.program.clone());
        let first = self.first.as_ref().unwrap();
        let earlier: Vec<_> = self.runs.values().map(|earlier| &earlier.run.program).chain([first]).collect();
        let is_earlier_content = earlier.iter().any(|program| program.content.is_like(&run.program.content));
        let has_twins = earlier.into_iter().chain([&run.program]).any(|program| program.content.template == TWIN);
        let completed = [&first.content].into_iter().chain(&self.completed);
        let mut since_then = completed.skip_while(|content| !content.is_like(&run.program.content));
        let is_return = since_then.any(|content| !content.is_like(&run.program.content));
        let is_twin_of_first = run.program.content == Content { template: TWIN, ..first.content.clone() };
        let state = RunState {
            run: run.clone(),
            may_restore: is_earlier_content
                && has_twins
                && original(run.program.content.template) == "v1"
                && (self.has_unsuccessful_run || run.is_second),
            must_move_nothing: self.is_first_again && is_twin_of_first && run.program.rollout.is_some(),
            may_be_in_window: is_return && run.program.rollout.as_ref().is_some_and(|rollout| rollout.window > 0),
            is_alive: true,
            was_killed: false,
            took_over: None,
            has_tried_to_patch: false,
            overruled: None,
            left: Json::Null,
            must_not_repeat: false,
            has_waived_balancer: false,
            moves: 0,
            is_undisturbed: self.is_calm,
            began_at_rest: self.vms.values().all(|vm| vm.serves || !vm.runs)
                && run.group["status"]["isStable"] == true
                && self.extra == 0,
            began_with_bad_vms: self.vms.values().any(|vm| vm.sours),
            began: self.now,
        };
        self.runs.insert(run.number, state);
    }

    fn apply_request(&mut self, request: &Request) {
        let now = self.now;
        let state = self.runs.get_mut(&request.run).unwrap();
        state.has_tried_to_patch |= request.body["description"].is_string();
        let program = state.run.program.clone();
        let may_restore = state.may_restore;
        if !request.landed {
            return;
        }
        let journal = journal_of(&request.group);
        let sets_versions = request.body["versions"].is_array() || request.body["updatePolicy"]["type"].is_string();
        if journal["run"].is_string() && journal["run"] != self.journal["run"] {
            state.took_over.get_or_insert(now);
            let is_open = self.journal.is_object() || self.has_lost_journal;
            let earlier = self.runs.range_mut(..request.run).map(|(_, run)| run);
            let earlier = earlier.filter(|run| run.took_over.is_some() && is_open);
            earlier.for_each(|run| _ = run.overruled.get_or_insert(now));
        }
        if request.verb == "patch" {
            self.runs.get_mut(&request.run).unwrap().left = shape_of(&request.group);
        }
        self.is_overruled &= !sets_versions;
        // The VMs keep their version's name, and get other content.
        let has_unstaged_versions = program.rollout.is_none() && request.body["versions"].is_array();
        if journal.is_null() && (request.body.get("allInstancesConfig").is_some() || has_unstaged_versions) {
            self.contents.clear();
        }
        if request.verb == "patch" {
            self.author = Some(program.clone());
            self.author_may_restore = may_restore;
        }
        if journal["phase"] != "PAUSED" && !(journal.is_object() && journal["run"].is_null()) {
            self.stopped = None;
        }
        if let Some(id) = journal["release"].as_str() {
            self.open_releases.insert(id.to_owned());
            if journal["phase"] == "UPDATING" {
                self.contents.entry(id.to_owned()).or_insert(program.content.clone());
            }
        } else if self.journal.is_object() || request.body["description"].is_string() && sets_versions {
            self.has_lost_journal = false;
        }
        if journal["phase"] == "ROLLING_BACK" || journal["superseded"].is_array() {
            let is_recalled = |vm: &&mut Vm| {
                journal["phase"] == "ROLLING_BACK" || release_of(&vm.version) != journal["release"].as_str()
            };
            self.vms.values_mut().filter(is_recalled).for_each(|vm| vm.is_recalled = true);
        }
        self.resize(request, &journal, program.size);
        self.set_group(&request.group);
        self.stage.runs.insert(request.run);
    }

    fn apply_command(&mut self, request: &Request) {
        self.disturb();
        let journal = journal_of(&request.group);
        if journal["request"] == "promote" || (journal["promoted"] == true && self.journal["promoted"] != true) {
            self.stage.is_bake_waived |= self.journal["phase"] == "BAKING";
            self.stage.is_approved |= self.journal["phase"] == "AWAITING_APPROVAL";
        }
        self.was_aborted |= journal["request"] == "abort" || journal["cause"] == "abort";
        if journal["phase"] == "ROLLING_BACK" {
            self.vms.values_mut().for_each(|vm| vm.is_recalled = true);
        }
        if journal["request"].is_null() {
            let is_stopped = journal["run"].is_null() && request.group["updatePolicy"]["type"] == "OPPORTUNISTIC";
            self.stopped = is_stopped.then_some(self.now);
        }
        self.resize(request, &journal, self.size);
        self.set_group(&request.group);
        if journal["request"].is_string() {
            self.forget_unseen_overruling();
        }
    }

    /// A run cannot know of a change that was undone before its next look.
    fn forget_unseen_overruling(&mut self) {
        let last = self.runs.keys().max().copied();
        let shape = shape_of(&self.group);
        // The patch with such a request stops the group too.
        let is_stopped_anyway =
            ["pause", "abort"].contains(&text(&self.journal["request"])) && shape[2] == "OPPORTUNISTIC";
        let is_as_left =
            |left: &Json| left[0] == shape[0] && left[1] == shape[1] && (left[2] == shape[2] || is_stopped_anyway);
        for run in self.runs.values_mut().filter(|run| run.is_alive && is_as_left(&run.left)) {
            let shows_later_run = self.journal.is_object() && Some(run.run.number) != last;
            run.overruled.take_if(|since| *since + self.delay > self.now && !shows_later_run);
        }
    }

    /// The journal's word for the size counts only where it is the size that the group had, or the program's.
    fn resize(&mut self, request: &Request, journal: &Json, asked: usize) {
        self.last_request = self.now;
        let size = number(&request.group["targetSize"]);
        if size == self.size + self.extra {
            return;
        }
        let claimed = journal["surge"]["size"].as_u64().map(|size| size as usize);
        if request.verb == "deleteInstances" || claimed == Some(self.size) {
            self.surged = Some(self.now);
        } else {
            self.size = claimed.filter(|claimed| *claimed == asked).unwrap_or(size);
        }
        self.extra = size.saturating_sub(self.size);
        self.largest_size = self.largest_size.max(self.size);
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

    fn apply_outside(&mut self, event: Event, instance: Option<&str>, group: &Json) {
        self.disturb();
        let (now, size) = (self.now, number(&group["targetSize"]));
        let is_successor = instance.and_then(|name| self.vms.get(name)).is_some_and(|vm| vm.is_owed);
        self.has_stuck_vm |= matches!(event, Event::Vm("sicken", victim) if victim == Victim::Released || is_successor);
        match event {
            // During a surge, nothing tells an operator's deletion from the one that we were about to make.
            Event::Vm("delete", _) if self.extra > 0 => self.extra -= 1,
            Event::Scale(_) | Event::Vm("delete", _) => self.size = size,
            Event::Vm(what @ ("sicken" | "stop" | "preempt"), _) => {
                self.has_sickened |= what == "sicken";
                // From now on it is down for reasons of its own.
                if let Some(vm) = self.vms.get_mut(instance.unwrap()) {
                    vm.is_owed = false;
                    vm.is_sick |= what == "sicken";
                }
            }
            Event::Vm(..) | Event::NoData(_) => {}
            Event::Obstacle(_, seconds) => self.obstacle_until = self.obstacle_until.max(now + 1000 * seconds),
            Event::Outage(requests, fault, seconds) => {
                // A request that hangs outlasts the outage by the provider's limit for one request.
                let lasts = seconds + if fault == Fault::Hang { 120 } else { 0 };
                self.outage_until = self.outage_until.max(now + 1000 * lasts);
                if fault != Fault::Conflict && ["", "listManaged"].contains(&requests) {
                    self.blind_until = self.blind_until.max(now + 1000 * seconds);
                }
            }
            Event::Operator(Edit::FlipType | Edit::OldTemplate) => {
                self.is_overruled = true;
                self.vms.values_mut().for_each(|vm| vm.is_recalled |= event == Event::Operator(Edit::OldTemplate));
                self.stopped = None;
                let under_way = self.runs.values_mut().filter(|run| run.is_alive && run.took_over.is_some());
                under_way.for_each(|run| _ = run.overruled.get_or_insert(now));
            }
            Event::Operator(Edit::Label | Edit::DeleteTemplate) => self.has_outside_change = true,
            Event::Operator(Edit::EraseJournal | Edit::DamageJournal) => self.has_lost_journal = true,
            Event::Operator(Edit::Request(verb)) => self.was_aborted |= verb == "abort",
            Event::Command(_) => {}
        }
        self.largest_size = self.largest_size.max(self.size);
        self.set_group(group);
        if matches!(event, Event::Operator(_)) {
            self.forget_unseen_overruling();
        }
    }

    fn end_run(&mut self, end: &Ended) {
        self.set_group(&end.group);
        let is_alone = self.runs.iter().all(|(number, run)| *number == end.run || !run.is_alive);
        let state = self.runs.get_mut(&end.run).unwrap();
        state.is_alive = false;
        let took_over = state.took_over.is_some();
        state.was_killed = end.outcome.is_none();
        // A limit that docs/rollouts.md states: only the journal knew that those VMs were extra.
        if state.was_killed && self.journal.is_null() {
            self.size += std::mem::take(&mut self.extra);
            self.largest_size = self.largest_size.max(self.size);
        }
        let is_excused =
            ["could not be stopped", "someone else", "later run"].iter().any(|words| end.error().contains(words));
        let has_failed = !end.error().is_empty() && !is_excused && !self.is_overruled;
        if has_failed && state.has_tried_to_patch && self.journal.is_object() && is_alone {
            self.stopped = Some(self.now);
        }
        let is_closed = end.status()["phase"] == "ROLLED_BACK" || (end.status()["phase"] == "COMPLETE" && took_over);
        // A program that keeps a trigger keeps its status.
        let has_no_open_status = end.status().is_null() || end.status()["phase"] == "COMPLETE";
        let is_closed = is_closed || (state.run.program.rollout.is_none() && has_no_open_status);
        let is_saved = end.outcome.is_some() && self.runs.keys().all(|number| *number <= end.run);
        // After a kill, a run without a refresh can succeed without having asked Google.
        let is_informed = text(&end.state["outputs"]["versions"][0]["name"]) == text(&end.group["versions"][0]["name"]);
        if (is_closed || end.succeeded()) && is_saved && is_informed && self.journal.is_null() {
            self.closed_releases = std::mem::take(&mut self.open_releases);
        }
        self.has_converged = end.succeeded();
        let content = &self.runs[&end.run].run.program.content;
        if self.journal.is_null() && text(&end.group["versions"][0]["instanceTemplate"]).ends_with(content.template) {
            self.completed.push(content.clone());
        }
        self.has_unsuccessful_run |= !end.succeeded();
        self.is_first_again = end.run == 1 && end.error().contains("It was rolled back");
    }
}
