//! What a VM is built from, and what it takes to move a VM from one configuration to another.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

/// The ways of applying a change to a VM, mildest first.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Disruption {
    None,
    Refresh,
    Restart,
    Replace,
}

impl Disruption {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "NONE",
            Self::Refresh => "REFRESH",
            Self::Restart => "RESTART",
            Self::Replace => "REPLACE",
        }
    }
}

/// Why a VM cannot be created.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Quota,
    Stockout,
    BadImage,
}

/// The meaning of a template's `sim-behavior` metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behavior {
    Healthy,
    /// Fails its health check from this long after each boot.
    UnhealthyAfter(Duration),
    Uncreatable(Obstacle),
    /// Takes this long to create.
    Slow(Duration),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "The sim-behavior must be one of unhealthy, unhealthy-after:SECONDS, slow:SECONDS, quota, stockout and bad-image."
)]
pub struct UnknownBehavior;

impl Behavior {
    pub const METADATA_KEY: &str = "sim-behavior";
}

impl FromStr for Behavior {
    type Err = UnknownBehavior;

    fn from_str(text: &str) -> Result<Self, UnknownBehavior> {
        let seconds_after = |prefix| Duration::try_from_secs_f64(text.strip_prefix(prefix)?.parse().ok()?).ok();
        match text {
            "unhealthy" => Ok(Self::UnhealthyAfter(Duration::ZERO)),
            "quota" => Ok(Self::Uncreatable(Obstacle::Quota)),
            "stockout" => Ok(Self::Uncreatable(Obstacle::Stockout)),
            "bad-image" => Ok(Self::Uncreatable(Obstacle::BadImage)),
            _ => (seconds_after("unhealthy-after:").map(Self::UnhealthyAfter))
                .or(seconds_after("slow:").map(Self::Slow))
                .ok_or(UnknownBehavior),
        }
    }
}

/// An instance template. VMs hold on to it after the template itself is deleted.
#[derive(Debug, Eq)]
pub struct Template {
    pub id: u64,
    /// `projects/…/instanceTemplates/NAME`
    pub path: String,
    pub properties: Value,
}

/// Templates never change, so the id decides.
impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Template {
    pub fn behavior(&self) -> Behavior {
        items(&self.properties["metadata"]["items"])
            .find(|item| item["key"] == Behavior::METADATA_KEY)
            .and_then(|item| item["value"].as_str()?.parse().ok())
            .unwrap_or(Behavior::Healthy)
    }

    pub fn disks(&self) -> impl Iterator<Item = &Value> {
        items(&self.properties["disks"])
    }

    /// The first disk boots unless another one says that it does.
    pub fn boot_disk(&self) -> Option<&Value> {
        self.disks().find(|disk| disk["boot"] == true).or_else(|| self.disks().next())
    }

    /// The network interfaces, less the dynamic ones, which can come and go on a running VM.
    pub fn fixed_interfaces(&self) -> impl Iterator<Item = &Value> {
        items(&self.properties["networkInterfaces"]).filter(|interface| interface["vlan"].is_null())
    }

    fn disruption_to(&self, next: &Self) -> Disruption {
        let keys = [self, next].into_iter().filter_map(|template| template.properties.as_object()).flatten();
        keys.map(|(key, _)| key.as_str())
            .filter(|key| self.properties[key] != next.properties[key])
            .map(|key| match key {
                "metadata" | "labels" | "tags" => Disruption::Refresh,
                "disks" if self.boot_disk() == next.boot_disk() => Disruption::Refresh,
                "networkInterfaces" if self.fixed_interfaces().eq(next.fixed_interfaces()) => Disruption::Refresh,
                "machineType" => Disruption::Restart,
                _ => Disruption::Replace,
            })
            .max()
            .unwrap_or(Disruption::None)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Everything whose change makes a VM out of date.
#[derive(Debug, PartialEq, Eq)]
pub struct Config {
    pub template: Arc<Template>,
    pub version: Option<String>,
    pub all_instances: Value,
    pub stateful: Value,
}

impl Config {
    pub fn is_same_version(&self, other: &Self) -> bool {
        self.template.id == other.template.id && self.version == other.version
    }

    /// The mildest action that gives a VM `next`.
    pub fn disruption_to(&self, next: &Self) -> Disruption {
        let overlays_differ = self.all_instances != next.all_instances || self.stateful != next.stateful;
        let least = if overlays_differ { Disruption::Refresh } else { Disruption::None };
        least.max(self.template.disruption_to(&next.template))
    }
}
