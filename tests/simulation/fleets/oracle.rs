//! Judges a fleet's runs by what was done to the VMs. It shares no code with the provider.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::program::{Group, Kind, Program, SIZE, STAGES, is_good};
use super::stack::{Event, Run, Stack};
use crate::support::{MARKER, in_the_open};
use crate::world::journal_of;

/// A stop, or a request that was under way, may take so many milliseconds to have its effect.
const GRACE: u64 = 10_000;

pub struct Oracle<'a> {
    pub first: &'a Program,
    pub runs: &'a [Run],
    pub commands: &'a [(u64, &'static str)],
    /// Of each group.
    pub histories: Vec<Vec<Json>>,
}

fn at(event: &Json) -> u64 {
    event["atMs"].as_u64().unwrap()
}

fn text<'a>(event: &'a Json, key: &str) -> &'a str {
    event[key].as_str().unwrap_or_default()
}

/// Whether a release has begun something for a VM.
pub fn is_move(event: &Json, group: &Group) -> bool {
    let is_ours = event["cause"] == "update" || (event["cause"] == "resize" && group.kind != Kind::Autoscaled);
    is_ours && ["create", "recreate", "restart"].contains(&text(event, "event"))
}

impl<'a> Oracle<'a> {
    pub async fn of(stack: &'a Stack) -> Self {
        Self { first: &stack.first, runs: &stack.runs, commands: &stack.commands, histories: stack.histories().await }
    }

    pub fn breaches(&self) -> Vec<String> {
        let mut breaches = Vec::new();
        for index in 0..self.histories.len() {
            breaches.extend(self.capacity(index));
            breaches.extend(self.moves(index).find_map(|(place, event)| self.judge_move(index, place, event)));
        }
        for (number, run) in self.runs.iter().enumerate() {
            breaches.extend(self.judge_ending(number, run).map(|breach| format!("run {number}: {breach}")));
        }
        breaches
    }

    /// Each with its place in the history.
    fn moves(&self, index: usize) -> impl Iterator<Item = (usize, &Json)> {
        let is_due = move |(_, event): &(usize, &Json)| {
            at(event) >= self.runs[0].began && is_move(event, &self.first.groups[index])
        };
        self.histories[index].iter().enumerate().filter(is_due)
    }

    /// The program that had last succeeded before this run.
    fn last_good(&self, run: usize) -> &Program {
        self.runs[..run].iter().rfind(|run| run.succeeded()).map_or(self.first, |run| &run.program)
    }

    /// VMs that sicken by themselves, and an autoscaler, are not judged here.
    fn capacity(&self, index: usize) -> Option<String> {
        let group = &self.first.groups[index];
        let sours = |event: &Json| text(event, "template").starts_with("sours");
        if group.kind == Kind::Autoscaled || self.histories[index].iter().any(sours) {
            return None;
        }
        let mut serving = BTreeSet::new();
        self.histories[index].iter().find_map(|event| {
            if event["event"] == "available" {
                serving.insert(text(event, "instance"));
                return None;
            }
            let dips = serving.remove(text(event, "instance")) && serving.len() + group.unavailable() < SIZE;
            dips.then(|| format!("capacity: group {index} has {} serving VMs after {event}", serving.len()))
        })
    }

    /// When the group first had so many serving VMs with the template.
    fn first_had(&self, index: usize, template: &str, count: usize) -> Option<u64> {
        let mut serving = BTreeSet::new();
        self.histories[index].iter().find_map(|event| {
            serving.remove(text(event, "instance"));
            serving.extend(
                (event["event"] == "available" && event["template"] == template).then(|| text(event, "instance")),
            );
            (serving.len() >= count).then(|| at(event))
        })
    }

    fn judge_move(&self, index: usize, place: usize, event: &Json) -> Option<String> {
        let number = self.runs.iter().rposition(|run| run.began <= at(event))?;
        let (run, template, good) = (&self.runs[number], text(event, "template"), self.last_good(number));
        let breach = |what: &str| Some(format!("{what}: group {index}, {event}"));
        let is_under_command =
            self.commands.iter().any(|(time, verb)| *verb == "abort" && (run.began..=at(event)).contains(time));
        let has_let_go = run.outcome.is_some()
            && !run.error().contains("could not be stopped")
            && !run.error().contains("unavailable");
        if has_let_go && at(event) > run.ended + GRACE && !is_under_command {
            return breach("stop: a VM moves after the run");
        }
        let before = &self.histories[index][..place];
        if template == good.groups[index].template {
            let since = self.runs[..number].iter().rfind(|run| run.succeeded()).map_or(0, |run| run.ended);
            let had_release = before.iter().any(|earlier| at(earlier) >= since && earlier["template"] != template);
            return if had_release { None } else { breach("minimality: a group without a release is touched") };
        }

        // A killed run's canary may go on moving into the next run.
        let owner = self.runs[..=number].iter().rposition(|run| run.program.groups[index].template == template)?;
        let program = &self.runs[owner].program;
        let was_refused =
            |earlier: &Run| earlier.program == *program && earlier.error().contains("refused from now on");
        if self.runs[..owner].iter().any(was_refused)
            && !self.runs[..=owner].iter().any(|run| run.options.switches == "retry")
        {
            return breach("blame: a refused release moves");
        }
        let mut templates = BTreeMap::new();
        for earlier in &self.histories[index][..=place] {
            templates
                .insert(text(earlier, "instance"), (earlier["event"] != "delete").then(|| text(earlier, "template")));
        }
        let is_scaled = program.groups[index].kind == Kind::Autoscaled;
        let count = if is_scaled { 1 } else { templates.values().filter(|had| **had == Some(template)).count() };
        self.lacking_evidence(program, self.last_good(owner), index, count, at(event)).and_then(|what| breach(&what))
    }

    /// What must have happened elsewhere before the group gets its `count`th VM with the release.
    fn lacking_evidence(
        &self,
        program: &Program,
        good: &Program,
        index: usize,
        count: usize,
        now: u64,
    ) -> Option<String> {
        let wave = program.groups[index].wave;
        let is_promoted = self.commands.iter().any(|(time, verb)| *verb == "promote" && *time <= now);
        let releasing = program
            .groups
            .iter()
            .enumerate()
            .filter(|(other, group)| group.wave > 0 && group.template != good.groups[*other].template);
        for (other, group) in releasing {
            let stage = STAGES.into_iter().rfind(|(vms, _)| count > *vms).filter(|_| group.wave == wave);
            let Some((vms, bake)) = (group.wave < wave).then_some((SIZE, program.wave_bake)).or(stage) else {
                continue;
            };
            let bake = if is_promoted { 0 } else { bake * 1000 };
            if self.first_had(other, &group.template, vms).is_none_or(|time| time + bake > now) {
                return Some(format!("order: group {other} has not baked {vms} VMs"));
            }
            let has_value = program.more.as_ref().is_some_and(|more| more["approval"].is_string());
            if group.wave < wave && program.approved_wave == Some(group.wave) && !is_promoted && !has_value {
                return Some(format!("approval: wave {} has none", group.wave));
            }
        }
        None
    }

    fn judge_ending(&self, number: usize, run: &Run) -> Option<String> {
        if format!("{}{}{}", in_the_open(&run.state), run.text(), run.error()).contains(MARKER) {
            return Some("truth: a secret is in the open".into());
        }
        let has_fleets_error = run.error().contains("could not release fleet");
        let expected = match run.outcome {
            Some(Ok(())) => &run.program,
            Some(Err(_)) if has_fleets_error && run.status()["phase"] == "ROLLED_BACK" => self.last_good(number),
            _ => return self.judge_failure(number, run),
        };
        for (index, (group, live)) in
            expected.groups.iter().zip(&run.groups).enumerate().filter(|(_, (group, _))| group.wave > 0)
        {
            let secret = group.secret.map(|number| format!("{MARKER}-{number}"));
            let has_all = |vm: &Json| {
                vm["template"] == group.template
                    && vm["allInstancesConfig"]["properties"]["metadata"]["token"].as_str() == secret.as_deref()
            };
            let has_size = group.kind == Kind::Autoscaled || live.vms.len() == SIZE;
            let is_closed =
                journal_of(&live.group).is_null() && live.group["updatePolicy"]["type"] == group.policy_type();
            if !(live.vms.iter().all(has_all) && has_size && is_closed) {
                return Some(format!(
                    "all or nothing: group {index} is not as {group:?}: {} {:?}",
                    live.group, live.vms
                ));
            }
        }
        let has_bad =
            |group: &Group| group.wave > 0 && !is_good(&group.template) && !group.template.starts_with("sours");
        if run.succeeded() && (run.program.groups.iter().any(has_bad) || run.status()["phase"] != "COMPLETE") {
            return Some(format!("evidence: it has succeeded with {}", run.status()));
        }
        self.judge_failure(number, run)
    }

    fn judge_failure(&self, number: usize, run: &Run) -> Option<String> {
        let so_far = || self.runs[..=number].iter();
        let is_disturbed = |run: &Run| run.options.events.iter().any(|(_, event)| !matches!(event, Event::Scale(..)));
        let has_cause =
            |run: &Run| is_disturbed(run) || run.program.groups.iter().any(|group| !is_good(&group.template));
        let has_failed = run.error().contains("failed at stage");
        if has_failed && !so_far().any(has_cause) && self.commands.is_empty() {
            return Some(format!("blame: a good release has failed: {}", run.error()));
        }
        let phase = if run.program.holds { "HELD" } else { "ROLLED_BACK" };
        let has_soured = so_far().any(|run| run.program.groups.iter().any(|group| group.template.starts_with("sours")));
        (has_failed
            && !is_disturbed(run)
            && !has_soured
            && run.status()["phase"] != phase
            && run.options.switches.is_empty())
        .then(|| format!("way back: it should be {phase}: {}", run.error()))
    }
}
