//! What runs, commands and everyone else do to the group.

use serde_json::{Value as Json, json};

use super::{Model, number, release_of, text};
use crate::scenario::{Edit, Event, Fault, Victim};
use crate::trace::Request;
use crate::world::journal_of;

fn shape_of(group: &Json) -> Json {
    let version =
        |version: &Json| json!([version["name"], version["instanceTemplate"], version["targetSize"]["fixed"]]);
    json!([version(&group["versions"][0]), version(&group["versions"][1]), group["updatePolicy"]["type"]])
}

impl Model {
    pub(super) fn apply_request(&mut self, request: &Request) {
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
        if journal.is_null() && self.journal.is_object() {
            self.vms.values_mut().for_each(|vm| vm.was_owed_at_close = vm.is_owed);
        }
        if journal["phase"] == "ROLLING_BACK" || journal["superseded"].is_array() {
            let is_recalled = |vm: &&mut super::Vm| {
                journal["phase"] == "ROLLING_BACK" || release_of(&vm.version) != journal["release"].as_str()
            };
            self.vms.values_mut().filter(is_recalled).for_each(|vm| vm.is_recalled = true);
        }
        self.resize(request, &journal, program.size);
        self.set_group(&request.group);
        self.stage.runs.insert(request.run);
    }

    pub(super) fn apply_command(&mut self, request: &Request) {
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

    pub(super) fn apply_outside(&mut self, event: Event, instance: Option<&str>, group: &Json) {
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
}
