//! One VM of a group, as `listManagedInstances` describes it.

use serde::Deserialize;

use super::errors::{Problem, Problems};
use super::{GroupSettings, Unready, path_of};
use crate::google::last_segment;

/// The state that the group keeps a VM in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    Running,
    Suspended,
    Stopped,
}

impl Pool {
    pub const ALL: [Self; 3] = [Self::Running, Self::Suspended, Self::Stopped];
    /// In the order in which a group wakes them.
    pub const STANDBY: [Self; 2] = [Self::Suspended, Self::Stopped];

    pub fn property(self) -> &'static str {
        match self {
            Self::Running => "targetSize",
            Self::Suspended => "targetSuspendedSize",
            Self::Stopped => "targetStoppedSize",
        }
    }

    fn status(self) -> &'static str {
        match self {
            Self::Running => "RUNNING",
            Self::Suspended => "SUSPENDED",
            Self::Stopped => "STOPPED",
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Vm {
    /// Its link.
    pub instance: String,
    /// Empty, like `instance_status`, until the VM exists.
    pub id: String,
    pub instance_status: String,
    pub current_action: String,
    target_status: Option<String>,
    /// The version that it is meant to have, which it may still be getting.
    pub version: VmVersion,
    instance_health: Vec<Health>,
    last_attempt: Attempt,
    pub(super) all_instances_config: Revision,
    /// What it has got from its per-instance config.
    pub preserved_state_from_config: serde_json::Map<String, serde_json::Value>,
    /// No part of Google's list: a release that asks the load balancers marks the VMs that they do not call healthy.
    #[serde(skip)]
    pub unready: Option<Unready>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VmVersion {
    pub name: String,
    pub instance_template: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Health {
    detailed_health_state: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Attempt {
    errors: Problems,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Revision {
    pub revision: String,
}

impl Vm {
    /// The VMs that a group with these settings has once it has settled, for when Google cannot be asked.
    pub fn implied_by(settings: GroupSettings) -> Vec<Self> {
        let size = |pool| settings.size(pool).unwrap_or_default().min(LARGEST_IMPLIED);
        let mut vms = Vec::new();
        for version in settings.versions(size(Pool::Running)) {
            let standby = Pool::STANDBY.map(|pool| (pool, if version.is_canary { 0 } else { size(pool) }));
            for (pool, count) in [(Pool::Running, version.share)].into_iter().chain(standby) {
                let name = version.name.as_str().unwrap_or_default().to_owned();
                let version = VmVersion { name, instance_template: version.template.unwrap_or_default().to_owned() };
                let vm = Self { version, target_status: Some(pool.status().into()), ..Self::default() };
                vms.extend(std::iter::repeat_n(vm, count));
            }
        }
        vms
    }

    pub fn name(&self) -> &str {
        last_segment(&self.instance)
    }

    pub fn zone(&self) -> &str {
        self.instance.rsplit('/').nth(2).unwrap_or_default()
    }

    pub fn template(&self) -> &str {
        path_of(&self.version.instance_template)
    }

    pub fn version_name(&self) -> Option<&str> {
        Some(self.version.name.as_str()).filter(|name| !name.is_empty())
    }

    /// `None` for a VM that is leaving the group.
    pub fn pool(&self) -> Option<Pool> {
        let is_leaving = matches!(self.current_action.as_str(), "DELETING" | "ABANDONING");
        let status = self.target_status.as_deref().unwrap_or("RUNNING");
        Pool::ALL.into_iter().find(|pool| pool.status() == status && !is_leaving)
    }

    /// `None` without a health check, and until the VM runs.
    pub fn health(&self) -> Option<&str> {
        self.instance_health.first().map(|health| health.detailed_health_state.as_str())
    }

    pub fn is_failing_check(&self) -> bool {
        matches!(self.health(), Some("UNHEALTHY" | "TIMEOUT"))
    }

    pub fn is_idle(&self) -> bool {
        self.current_action == "NONE"
    }

    pub fn is_verifying(&self) -> bool {
        self.current_action == "VERIFYING"
    }

    pub fn is_running(&self) -> bool {
        self.instance_status == "RUNNING"
    }

    pub fn is_serving(&self) -> bool {
        self.is_alive() && self.unready.is_none()
    }

    /// The verdict of a load balancer that sends it no traffic, although the group finds nothing wrong with it.
    pub fn rejection(&self) -> Option<&Unready> {
        self.unready.as_ref().filter(|unready| unready.is_verdict() && self.is_alive())
    }

    /// Running with nothing under way, and healthy if there is a check to say so.
    pub fn is_alive(&self) -> bool {
        self.is_idle() && self.is_running() && self.health().is_none_or(|health| health == "HEALTHY")
    }

    pub fn last_error(&self) -> Option<&Problem> {
        self.last_attempt.errors.errors.first()
    }

    /// Such as `verifying, UNHEALTHY`.
    pub fn condition(&self) -> String {
        let action = if self.is_idle() { &self.instance_status } else { &self.current_action };
        let action = action.to_lowercase().replace('_', " ");
        let unready = self.unready.as_ref().filter(|_| self.is_alive()).map(Unready::to_string);
        unready.or(self.health().map(str::to_owned)).map_or(action.clone(), |health| format!("{action}, {health}"))
    }
}

/// Far above any group that Google allows, and a bound on what a damaged state can make us allocate.
const LARGEST_IMPLIED: usize = 100_000;
