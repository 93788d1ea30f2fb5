//! How fast Compute Engine acts, and what it does where its guides leave the question open.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A change holds for what begins after it. A step that is under way keeps its duration.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    pub pace: Pace,
    /// Mixed with the fleet's own seed to draw durations.
    pub seed: u64,
    /// How far the list of VMs is behind the VMs.
    pub list_lag: Duration,
    /// How long a newly attached health check gives no verdict.
    pub first_health_report: Duration,
    pub new_vm_health: NewVmHealth,
    pub recreate_keeps_id: bool,
    /// How long the list shows a VM's new version before it shows the action that applies it.
    pub version_lead: Duration,
    pub scale_in_order: ScaleInOrder,
    /// How long a load balancer goes on calling a VM healthy that has gone down.
    pub balancer_lag: Duration,
    pub down_vm_at_balancer: DownVmAtBalancer,
}

/// What a load balancer says of a VM that does not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DownVmAtBalancer {
    #[default]
    Absent,
    Unhealthy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    /// Fixed durations, all under a second.
    #[default]
    Quick,
    /// Durations of the order of Google's, which differ each time.
    Google,
}

/// What a booted VM reads until its first verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NewVmHealth {
    #[default]
    Unknown,
    /// Unhealthy for the first half of the wait, and unknown for the second.
    Unhealthy,
}

/// Which VM a shrinking group gives up, all else being equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScaleInOrder {
    #[default]
    Newest,
    Oldest,
}
