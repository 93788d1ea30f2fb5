//! All that happened in a simulation, in order. The oracle reads nothing else.

use std::fmt::Write;

use serde_json::Value as Json;

use crate::program::Program;
use crate::scenario::{Event, Scenario};

/// In the error of a run whose wave cannot begin within the budget.
pub const BLOCKED_WAVE: &str = "VMs outside this wave are down";

/// In place of a run's number, for the requests of the `rollout` command.
pub const OPERATOR: usize = usize::MAX;

pub struct Trace {
    pub scenario: Scenario,
    /// Each with its time, in milliseconds.
    pub entries: Vec<(u64, Entry)>,
}

#[derive(Clone, Debug)]
pub enum Entry {
    /// From the simulator's history.
    Vm(Json),
    RunBegan(Box<Run>),
    Request(Box<Request>),
    /// A mutation of the `rollout` command's that Google has carried out.
    Steered(Box<Request>),
    /// The command has ended, and has left the group so.
    Answered {
        verb: &'static str,
        outcome: Result<String, String>,
        group: Json,
    },
    CheckAsked {
        passed: bool,
    },
    Said {
        run: usize,
        text: String,
    },
    /// With the group as it was afterwards.
    Outside {
        event: Event,
        instance: Option<String>,
        group: Json,
    },
    /// An outage or an obstacle is over, or a VM has been cured or started.
    Recovered(String),
    Interrupted {
        run: usize,
        is_kill: bool,
    },
    HookRetries {
        run: usize,
        error: String,
    },
    RunEnded(Box<Ended>),
    /// State as a refresh has left it.
    Refreshed(Json),
    TemplateDeleted {
        name: String,
        outcome: Result<(), String>,
    },
    /// The faults have stopped, and every VM has had time to recover.
    Calm,
    /// Whether the last program still shows a change.
    FinalDiff(bool),
}

#[derive(Clone, Debug)]
pub struct Run {
    pub number: usize,
    pub program: Program,
    pub switches: &'static str,
    pub was_refreshed: bool,
    /// It starts from the state that the run before it started from.
    pub is_second: bool,
    /// What the preview said, or why it failed.
    pub preview: Result<String, String>,
    pub group: Json,
}

/// A mutation that the provider sent.
#[derive(Clone, Debug)]
pub struct Request {
    pub run: usize,
    /// `patch`, or the method's name.
    pub verb: String,
    pub body: Json,
    /// Whether Google carried it out.
    pub landed: bool,
    pub vms_before: Vec<Json>,
    /// The group as it was afterwards.
    pub group: Json,
}

#[derive(Clone, Debug)]
pub struct Ended {
    pub run: usize,
    /// `None` if it was killed.
    pub outcome: Option<Result<(), String>>,
    /// The resource's inputs and outputs in state.
    pub state: Json,
    pub group: Json,
    pub vms: Vec<Json>,
}

impl Ended {
    pub fn status(&self) -> &Json {
        &self.state["outputs"]["rolloutStatus"]
    }

    pub fn error(&self) -> &str {
        self.outcome.as_ref().and_then(|outcome| outcome.as_ref().err()).map_or("", String::as_str)
    }

    pub fn succeeded(&self) -> bool {
        self.outcome == Some(Ok(()))
    }
}

impl Trace {
    pub fn timeline(&self) -> String {
        let Scenario { seed, conditions, first, .. } = &self.scenario;
        let mut text = format!("seed {seed}\n{conditions:?}\n{}\n", shown(first));
        for (at, entry) in &self.entries {
            let line = describe(entry).replace('\n', "\n           ");
            writeln!(text, "{:>4}:{:02}.{}  {line}", at / 60_000, at / 1000 % 60, at / 100 % 10).unwrap();
        }
        text
    }
}

fn shown(program: &Program) -> String {
    let inputs = crate::support::revealed(&program.inputs(program.content.template));
    let inputs = crate::support::pruned(&inputs, &|key, value| {
        value.is_null() || ["name", "baseInstanceName"].contains(&key) && *value == "web"
    });
    format!("{:?}{}: {inputs}", program.kind, if program.is_regional { ", regional" } else { "" })
}

fn describe(entry: &Entry) -> String {
    let text = |value: &Json| value.as_str().unwrap_or("-").to_owned();
    match entry {
        Entry::Vm(event) => {
            let [name, what, cause, template, version] =
                ["instance", "event", "cause", "template", "version"].map(|key| text(&event[key]));
            format!("    {name} {what} ({cause}): {template}, {version}")
        }
        Entry::RunBegan(run) => {
            let preview = run.preview.clone().unwrap_or_else(|error| format!("fails: {error}"));
            let refresh = if run.was_refreshed { " --refresh" } else { "" };
            format!("RUN {}: {} up{refresh}\n{}\npreview: {preview}", run.number, run.switches, shown(&run.program))
        }
        Entry::Answered { verb, outcome, .. } => format!("COMMAND {verb}: {outcome:?}"),
        Entry::Request(request) | Entry::Steered(request) => {
            let sender = if request.run == OPERATOR { "the command".into() } else { format!("run {}", request.run) };
            let lost = if request.landed { "" } else { " (not carried out)" };
            let body =
                request.body.to_string().replace("\\\"", "").replace("projects/shop/global/instanceTemplates/", "");
            format!("  {sender} sends {}{lost}: {body}", request.verb)
        }
        Entry::CheckAsked { passed } => format!("  a check {}", if *passed { "passes" } else { "fails" }),
        Entry::Said { run, text } => format!("  run {run} says: {text}"),
        Entry::Outside { event, instance, .. } => format!("EVENT {event:?} {}", instance.as_deref().unwrap_or("")),
        Entry::Recovered(what) => format!("OVER {what}"),
        Entry::Interrupted { run, is_kill } => format!("{} run {run}", if *is_kill { "KILL" } else { "CTRL-C" }),
        Entry::HookRetries { run, error } => format!("HOOK retries run {run} after: {error}"),
        Entry::RunEnded(end) => format!(
            "END {}: {}\nstatus {}",
            end.run,
            if end.succeeded() { "succeeded" } else { end.error() },
            end.status()
        ),
        Entry::Refreshed(state) => format!("REFRESH: status {}", state["outputs"]["rolloutStatus"]),
        Entry::TemplateDeleted { name, outcome } => format!("DELETE template {name}: {outcome:?}"),
        Entry::Calm => "CALM".into(),
        Entry::FinalDiff(changes) => format!("a last preview shows {} change", if *changes { "a" } else { "no" }),
    }
}
