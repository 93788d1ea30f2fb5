//! How often each phase, event and ending has occurred. A simulation that never reaches one proves nothing about it.

use std::collections::BTreeMap;
use std::fmt;

use crate::scenario::{Edit, End, Event, Fault};
use crate::trace::{Ended, Entry, Request, Trace};
use crate::world::journal_of;

const PHASES: [&str; 9] = [
    "COMPLETE",
    "UPDATING",
    "BAKING",
    "AWAITING_APPROVAL",
    "PAUSED",
    "HELD",
    "ROLLING_BACK",
    "ROLLED_BACK",
    "INTERRUPTED",
];

/// Each with the words of its message.
const ENDINGS: [(&str, &str); 24] = [
    ("rolled back", "It was rolled back"),
    ("held", "The release is held"),
    ("blamed", "refused from now on"),
    ("not blamed", "tries it again"),
    ("refused", "has failed its gate before"),
    ("cannot surge", "cannot surge"),
    ("vetoed", "rollout.checkUrls"),
    ("out of bounds", "errors 0.072 > 0.01"),
    ("alert", "has an open alert"),
    ("http check", "errors answered 500"),
    ("no data", "The check errors has no data"),
    ("failed its trial", "its checks failed their trial"),
    ("not ready", "UNHEALTHY in backend service"),
    ("stalled", "nothing has advanced"),
    ("awaits approval", "awaits approval"),
    ("cancelled", "cancelled"),
    ("timed out", "timed out after"),
    ("paused", "and not resumed"),
    ("not stopped", "could not be stopped"),
    ("rollback unfinished", "is unfinished"),
    ("rolled back to VMs that do not serve", "some VMs do not serve"),
    ("no way back", "there is no way back"),
    ("overruled", "someone else"),
    ("taken over", "later run"),
];

/// Each with the words of its preview.
const WAYS_BACK: [(&str, &str); 5] = [
    ("restore", "the last good content"),
    ("switch", "makes it a way back"),
    ("window", "within rollbackWindow"),
    ("recognized", "an earlier good release"),
    ("no restart", "not be restarted"),
];

const OTHERS: &str = "command: pause obeyed, command: resume obeyed, command: promote obeyed, command: abort obeyed, \
    command: pause alone, command: promote alone, command: abort alone, command: rollback, \
    ending: succeeded, ending: killed, event: scale, event: stop, event: preempt, event: sicken, \
    event: delete, event: stockout, event: quota, event: no data, event: outage, event: conflict, event: lost reply, event: hang, \
    event: flip type, event: old template, event: label, event: lose template, event: erase journal, event: damage journal, event: pause, \
    event: resume, event: abort, event: hook retry, event: second run, event: refresh, event: template deletion, \
    move: second version, move: by name, move: surge, move: supersede, group: Plain, group: Stateful, group: Standby, \
    group: Autoscaled, group: Flexible, group: regional, group: empty";

#[derive(Default)]
pub struct Coverage(BTreeMap<String, usize>);

impl Coverage {
    pub fn count(&mut self, trace: &Trace) {
        let first = &trace.scenario.first;
        self.add("group", &format!("{:?}", first.kind));
        self.add_if(first.is_regional, "group", "regional");
        self.add_if(first.size == 0, "group", "empty");
        let steps = &trace.scenario.steps;
        self.add_if(steps.iter().any(|step| matches!(step.end, End::SecondRun(_))), "event", "second run");
        for (_, entry) in &trace.entries {
            match entry {
                Entry::Request(request) if request.landed => self.count_request(request),
                Entry::Outside { event, .. } => self.add("event", name_of(*event)),
                Entry::Answered { verb, outcome: Ok(done), .. } => {
                    self.add(
                        "command",
                        &format!("{verb} {}", if done.contains("obeyed") { "obeyed" } else { "alone" }),
                    );
                    self.add_if(done.contains("closes it"), "command", "rollback");
                }
                Entry::RunBegan(run) => self.count_preview(run.preview.as_deref().unwrap_or_default()),
                Entry::HookRetries { .. } => self.add("event", "hook retry"),
                Entry::TemplateDeleted { .. } => self.add("event", "template deletion"),
                Entry::Refreshed(_) => self.add("event", "refresh"),
                Entry::RunEnded(end) => self.count_end(end),
                _ => {}
            }
        }
    }

    fn count_request(&mut self, request: &Request) {
        let journal = journal_of(&request.body);
        journal["phase"].as_str().inspect(|phase| self.add("phase", phase));
        self.add_if(request.body["versions"][1].is_object(), "move", "second version");
        self.add_if(request.verb == "applyUpdatesToInstances", "move", "by name");
        self.add_if(request.verb == "deleteInstances", "move", "surge");
        self.add_if(journal["superseded"].is_array(), "move", "supersede");
    }

    fn count_preview(&mut self, preview: &str) {
        for (name, words) in WAYS_BACK {
            self.add_if(preview.contains(words), "way back", name);
        }
    }

    fn count_end(&mut self, end: &Ended) {
        end.status()["phase"].as_str().inspect(|phase| self.add("phase", phase));
        self.add_if(end.succeeded(), "ending", "succeeded");
        self.add_if(end.outcome.is_none(), "ending", "killed");
        for (name, words) in ENDINGS {
            self.add_if(end.error().contains(words), "ending", name);
        }
    }

    fn add(&mut self, kind: &str, name: &str) {
        *self.0.entry(format!("{kind}: {name}")).or_default() += 1;
    }

    fn add_if(&mut self, occurred: bool, kind: &str, name: &str) {
        if occurred {
            self.add(kind, name);
        }
    }

    pub fn missing(&self) -> Vec<String> {
        let phases = PHASES.map(|phase| format!("phase: {phase}"));
        let endings = ENDINGS.map(|(name, _)| format!("ending: {name}"));
        let ways_back = WAYS_BACK.map(|(name, _)| format!("way back: {name}"));
        let expected = phases.into_iter().chain(endings).chain(ways_back).chain(OTHERS.split(", ").map(str::to_owned));
        expected.filter(|name| !self.0.contains_key(name)).collect()
    }
}

fn name_of(event: Event) -> &'static str {
    match event {
        Event::Scale(_) => "scale",
        Event::Vm(name, _) | Event::Command(name) | Event::Obstacle(name, _) | Event::Operator(Edit::Request(name)) => {
            name
        }
        Event::NoData(_) => "no data",
        Event::Outage(_, Fault::Conflict, _) => "conflict",
        Event::Outage(_, Fault::DropReply, _) => "lost reply",
        Event::Outage(_, Fault::Hang, _) => "hang",
        Event::Outage(..) => "outage",
        Event::Operator(Edit::FlipType) => "flip type",
        Event::Operator(Edit::OldTemplate) => "old template",
        Event::Operator(Edit::Label) => "label",
        Event::Operator(Edit::DeleteTemplate) => "lose template",
        Event::Operator(Edit::EraseJournal) => "erase journal",
        Event::Operator(Edit::DamageJournal) => "damage journal",
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, count)| writeln!(f, "{count:>8}  {name}"))
    }
}
