//! What happens in one simulation: a group, a series of runs, and all that gets in their way.

use serde_json::{Value as Json, json};

use crate::program::Program;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub conditions: Conditions,
    pub first: Program,
    pub steps: Vec<Step>,
    /// The program that must converge once the faults stop. `None` is the last one that succeeded.
    pub last: Option<Program>,
}

#[derive(Clone, Debug)]
pub struct Conditions {
    /// `mig:pollInterval`, in seconds. `None` is the provider's own pace.
    pub poll: Option<u64>,
    pub is_spot: bool,
    /// The draining timeout of a backend service that uses the group, if one does.
    pub draining: Option<u64>,
    /// For `/sim/settings`, beside Google's pace.
    pub settings: Json,
}

/// One `pulumi up`.
#[derive(Clone, Debug)]
pub struct Step {
    pub program: Program,
    /// `MIG_ROLLOUT`.
    pub switches: &'static str,
    pub refreshes_first: bool,
    /// Gives the approval that the run before asked for, if it asked for one.
    pub approves: bool,
    pub events: Vec<(Moment, Event)>,
    pub end: End,
    /// A verb of the `rollout` command, for when the run has ended.
    pub then_command: Option<&'static str>,
    /// Afterwards the engine tries to delete the last good template, as under `--continue-on-error`.
    pub deletes_template: bool,
    /// Seconds until the next step.
    pub pause: u64,
}

/// Within a run.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Second(u64),
    /// When Google has taken this many of the run's mutations, and has yet to answer the last.
    Mutation(usize),
    /// So many seconds after the status line first holds these words.
    Status(&'static str, u64),
    /// So many seconds after Google has taken the patch that removes the journal.
    Closed(u64),
}

#[derive(Clone, Copy, Debug)]
pub enum End {
    ByItself,
    CtrlC(Moment),
    Kill(Moment),
    /// `customTimeouts`, in seconds.
    Timeout(u64),
    /// An error hook has a failure tried once more.
    HookRetry,
    /// The same program is started again elsewhere.
    SecondRun(Moment),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// The autoscaler chooses this size.
    Scale(usize),
    /// A control event of the simulator's, such as `stop`, or `delete` for an operator's deletion.
    Vm(&'static str, Victim),
    /// No VM can be created, for so many seconds.
    Obstacle(&'static str, u64),
    /// Requests whose method and path hold these words fail so, for so many seconds.
    Outage(&'static str, Fault, u64),
    /// Queries have no data and the alert policy is snoozed, for so many seconds.
    NoData(u64),
    Operator(Edit),
    /// An operator runs the `rollout` command with this verb.
    Command(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    Released,
    Old,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Status(u16),
    DropRequest,
    DropReply,
    Hang,
    /// Any patch that has a fingerprint gets a 412.
    Conflict,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    FlipType,
    /// Puts the last good template back.
    OldTemplate,
    /// Adds a label of their own to the all-instances config.
    Label,
    /// Deletes the last good template, and makes it again after the run.
    DeleteTemplate,
    EraseJournal,
    DamageJournal,
    /// Writes `pause`, `resume` or `abort` into the journal.
    Request(&'static str),
}

impl Scenario {
    /// At Google's pace, with a look every five seconds.
    pub fn of(first: Program, steps: impl Into<Vec<Step>>) -> Self {
        let conditions = Conditions { poll: Some(5), is_spot: false, draining: None, settings: json!({}) };
        Self { seed: 0, conditions, first, steps: steps.into(), last: None }
    }

    pub fn behind_balancer(mut self, draining: u64) -> Self {
        self.conditions.draining = Some(draining);
        self
    }

    pub fn under(mut self, settings: Json) -> Self {
        self.conditions.settings = settings;
        self
    }
}

impl Conditions {
    /// How long after it happens the provider may learn of something, in milliseconds.
    pub fn delay(&self) -> u64 {
        let seconds = |name: &str| self.settings[name].as_f64().unwrap_or(0.0).ceil() as u64;
        1000 * (self.poll.unwrap_or(4) + seconds("listLagSec") + seconds("versionLeadSec") + 3)
    }
}

impl Step {
    pub fn up(program: &Program) -> Self {
        Self {
            program: program.clone(),
            switches: "",
            refreshes_first: false,
            approves: false,
            events: Vec::new(),
            end: End::ByItself,
            then_command: None,
            deletes_template: false,
            pause: 0,
        }
    }

    pub fn with(mut self, moment: Moment, event: Event) -> Self {
        self.events.push((moment, event));
        self
    }

    pub fn ending(self, end: End) -> Self {
        Self { end, ..self }
    }

    pub fn refreshed(self) -> Self {
        Self { refreshes_first: true, ..self }
    }

    pub fn then_pause(self, pause: u64) -> Self {
        Self { pause, ..self }
    }
}
