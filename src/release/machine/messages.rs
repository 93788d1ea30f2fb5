//! What the driver and the machine tell each other.

use std::time::Duration;

use serde_json::Value as Json;

use crate::fleet::{Action, Group, Vm};
use crate::release::Verdict;

pub struct Observation<'a> {
    pub group: &'a Group,
    /// Listed after the group was read, and perhaps late.
    pub vms: &'a [Vm],
    /// Those of the gates that follow VM health.
    pub verdicts: &'a [Verdict],
    /// Why the load balancers could not be asked.
    pub balancer_problem: Option<&'a str>,
    pub now: Duration,
    /// The most time between two looks that counts as having watched.
    pub usual_gap: Duration,
}

/// What the gates have to show, beside their verdicts.
#[derive(Default)]
pub struct Readings {
    /// Such as `errors 0.003 <= 0.01`.
    pub measurements: Vec<String>,
    /// For the message of a stall.
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Patch(Json),
    /// Sends [`super::Machine::stop_patch`], or failing that [`super::Machine::bare_stop`].
    Stop,
    /// Updates the VMs with these links.
    Update {
        vms: Vec<String>,
        least: Action,
        most: Action,
    },
    Delete(Vec<String>),
    /// Asks whether these templates exist.
    FindTemplates(Vec<String>),
    Wait,
    End(Ending),
    /// Ends the run with Google's latest error.
    GiveUp,
}

/// What became of a command or a read. The texts are Google's errors.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// It may have taken effect, and another try may succeed.
    Unknown(String),
    /// The group had changed since it was read.
    Conflict(String),
    Refused(String),
    /// The template of this name does not exist.
    Missing(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Complete,
    /// `unready` describes the successors of the release's VMs that did not come to serve in time.
    RolledBack {
        unready: Vec<String>,
    },
    Unstaged,
    AwaitsApproval,
    Held,
    /// An operator paused it, and nobody resumed it within the progress deadline.
    Paused,
    /// The run of another group in its fleet has ended.
    Stopped,
    /// It is held, because the last good template of this name is gone.
    NoWayBack(String),
    /// A rollback, or the removal of a surge, has got no further within the progress deadline.
    Stalled {
        reason: String,
        details: Vec<String>,
    },
    /// Someone else made this change to the group.
    Overruled(String),
    /// A later run has the release.
    TakenOver,
    /// The group no longer exists.
    Vanished,
}

impl Outcome {
    pub(super) fn into_error(self) -> Option<String> {
        match self {
            Self::Unknown(error) | Self::Conflict(error) | Self::Refused(error) => Some(error),
            Self::Done | Self::Missing(_) => None,
        }
    }
}
