//! The state of one VM.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::listing::Misreport;
use super::{Cause, Config, Disruption, Obstacle};
use crate::clock::Time;

#[derive(Debug)]
pub struct Vm {
    pub name: String,
    pub id: u64,
    /// An index into the group's zones.
    pub zone: usize,
    /// What the VM is meant to run, from the moment that an action towards it begins.
    pub config: Arc<Config>,
    /// The preserved state of its per-instance config, if it has one.
    pub preserved: Option<Value>,
    /// The preserved state that has been applied to it, unless that is empty.
    pub state: Option<Arc<Value>>,
    pub target: Target,
    pub action: Action,
    pub power: Power,
    pub health: Health,
    /// Why the last attempt to create it failed.
    pub obstacle: Option<Obstacle>,
    /// Whether it counts as serving: running, found healthy and past `minReadySec`.
    pub(super) available: bool,
    /// Its substitute exists already, so it no longer counts towards the group's size.
    pub(super) superseded: bool,
    /// It was stopped or preempted from outside the group, and nothing has started it since.
    pub(super) halted: bool,
    /// It fails the health check for reasons of its own, whatever it runs.
    pub(super) sick: bool,
    /// How long it passes the health check, unless for ever. Read from the template at boot, as a startup script is.
    pub(super) healthy_for: Option<Duration>,
    /// The part of its uptime in which it passes a load balancer's check. Also read at boot.
    pub(super) ready_during: Range<Duration>,
    /// When it last went down while it passed that check.
    pub(super) last_ready: Option<Time>,
    pub(super) booted_at: Time,
    /// When the auto-healing delay began.
    pub(super) watched_since: Time,
    /// Failed creations or repairs in a row.
    pub(super) setbacks: u32,
    /// Why its latest action began.
    pub(super) cause: Cause,
    pub(super) timer: Option<Timer>,
    pub(super) misreport: Misreport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Target {
    Running,
    Stopped,
    Suspended,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Action {
    None,
    Creating,
    Recreating,
    Refreshing,
    Restarting,
    Verifying,
    Stopping,
    Suspending,
    Starting,
    Resuming,
    Deleting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    Absent,
    Running,
    /// Shutting down, though not by an action of the group.
    Stopping,
    Stopped,
    Suspended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Health {
    Unknown,
    Healthy,
    Unhealthy,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timer {
    pub due: Time,
    pub step: Step,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// The current action ends.
    Finish,
    /// The health check gives a verdict.
    Probe,
    /// Verification ends.
    Ready,
    /// Auto-healing loses patience.
    Repair,
    /// A halted VM has shut down.
    Halt,
    /// The group repairs a halted VM.
    Revive,
}

impl Vm {
    pub(super) fn new(name: String, id: u64, zone: usize, config: Arc<Config>, target: Target) -> Self {
        Self {
            name,
            id,
            zone,
            config,
            preserved: None,
            state: None,
            target,
            action: Action::None,
            power: Power::Absent,
            health: Health::Unknown,
            obstacle: None,
            available: false,
            superseded: false,
            halted: false,
            sick: false,
            healthy_for: None,
            ready_during: Range::default(),
            last_ready: None,
            booted_at: Time::ZERO,
            watched_since: Time::ZERO,
            setbacks: 0,
            cause: Cause::Resize,
            timer: None,
            misreport: Misreport::default(),
        }
    }

    /// Whether it counts towards the size of `pool`.
    pub(super) fn is_in(&self, pool: Target) -> bool {
        self.target == pool && !self.superseded
    }

    /// Whether it counts towards any of the group's sizes.
    pub fn is_member(&self) -> bool {
        self.target != Target::Deleted && !self.superseded
    }

    pub fn is_serving(&self) -> bool {
        self.available
    }

    /// Whether it runs with no action under way but verification.
    pub(super) fn is_up(&self) -> bool {
        self.power == Power::Running && matches!(self.action, Action::None | Action::Verifying)
    }

    /// The state that its per-instance config asks for, unless that is empty.
    pub fn wanted_state(&self) -> Option<&Value> {
        self.preserved.as_ref().filter(|state| state.as_object().is_some_and(|items| !items.is_empty()))
    }

    pub fn has_its_state(&self) -> bool {
        self.wanted_state() == self.state.as_deref()
    }

    pub(super) fn take_on_state(&mut self) {
        self.state = self.wanted_state().cloned().map(Arc::new);
    }

    /// The mildest action that applies its per-instance config. Another boot disk or internal address takes a new VM.
    pub(super) fn state_disruption(&self) -> Disruption {
        let boot_device = self.config.template.boot_disk().and_then(|disk| disk["deviceName"].as_str());
        let [wanted, held] = [self.wanted_state(), self.state.as_deref()].map(|state| {
            let state = state.unwrap_or(&Value::Null);
            let addresses = state["internalIPs"].as_object().into_iter().flatten();
            let addresses: Vec<_> = addresses.map(|(interface, kept)| (interface, &kept["ipAddress"])).collect();
            (addresses, &state["disks"][boot_device.unwrap_or_default()]["source"])
        });
        if self.has_its_state() {
            Disruption::None
        } else if wanted == held {
            Disruption::Refresh
        } else {
            Disruption::Replace
        }
    }

    pub(super) fn is_gone(&self) -> bool {
        self.target == Target::Deleted && self.timer.is_none()
    }

    /// When it starts to fail its health check, if ever.
    pub(super) fn sickens_at(&self) -> Option<Time> {
        if self.sick {
            return Some(Time::ZERO);
        }
        self.healthy_for.map(|delay| self.booted_at.saturating_add(delay))
    }

    pub(super) fn schedule(&mut self, due: Time, step: Step) {
        self.timer = Some(Timer { due, step });
    }
}
