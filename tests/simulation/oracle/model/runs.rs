//! The beginning and the end of a run.

use serde_json::Value as Json;

use super::{Model, text};
use crate::program::{Amount, Content, Program, TWIN, original};
use crate::trace::{Ended, Run};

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
    pub(super) left: Json,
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
    /// It has said that Google goes on to update VMs which never had the release.
    pub has_warned_of_vms_behind: bool,
    pub began_at_rest: bool,
    pub began_with_bad_vms: bool,
    pub began: u64,
}

fn has_budgets_of(group: &Json, program: &Program) -> bool {
    let has = |member: &str, amount: Amount| match amount {
        Amount::Fixed(count) => group["updatePolicy"][member]["fixed"] == count,
        Amount::Percent(percent) => group["updatePolicy"][member]["percent"] == percent,
    };
    has("maxSurge", program.policy.surge) && has("maxUnavailable", program.policy.unavailable)
}

impl Model {
    pub(super) fn begin_run(&mut self, run: &Run) {
        self.set_group(&run.group);
        let closed = std::mem::take(&mut self.closed_releases);
        if run.is_second {
            self.open_releases.extend(closed);
            self.disturb();
        }
        if self.open_releases.is_empty() {
            self.before_release = run.group.clone();
            self.largest_size = self.size;
            // After a rollback or a refusal, the group has the budgets of an earlier program than the last.
            let in_force = self.programs.iter().rposition(|program| has_budgets_of(&run.group, program));
            let kept = self.programs.swap_remove(in_force.unwrap_or(self.programs.len() - 1));
            self.programs = vec![kept];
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
            has_warned_of_vms_behind: false,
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

    pub(super) fn end_run(&mut self, end: &Ended) {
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
