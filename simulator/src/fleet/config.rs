//! What a VM is built from, and what it takes to move a VM from one configuration to another.

use std::ops::Range;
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Obstacle {
    Quota,
    Stockout,
    /// Only a template can have it.
    #[serde(skip)]
    BadImage,
}

/// The meaning of a template's `sim-behavior` metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Behavior {
    Healthy,
    /// Fails its health check from this long after each boot.
    UnhealthyAfter(Duration),
    /// Never passes its health check in the zone of this name.
    UnhealthyIn(String),
    /// Passes the group's health check, and a load balancer's only in this part of its uptime.
    ReadyDuring(Range<Duration>),
    Uncreatable(Obstacle),
    /// Takes this long to create.
    Slow(Duration),
    /// Every PromQL query about it gets this value, as Prometheus writes it.
    Metric(String),
    /// Every alert policy has an open alert while it runs.
    Alert,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "The behavior must be one of unhealthy, unhealthy-after:SECONDS, unhealthy-in:ZONE, not-ready, \
     not-ready-after:SECONDS, ready-after:SECONDS, slow:SECONDS, quota, stockout, bad-image, metric:VALUE and alert."
)]
pub struct UnknownBehavior;

impl Behavior {
    pub const METADATA_KEY: &str = "sim-behavior";

    /// How long after each boot a VM in `zone` starts to fail its health check, if ever.
    pub fn healthy_for(&self, zone: &str) -> Option<Duration> {
        match self {
            Self::UnhealthyAfter(delay) => Some(*delay),
            Self::UnhealthyIn(bad_zone) => (bad_zone == zone).then_some(Duration::ZERO),
            _ => None,
        }
    }

    pub fn ready_during(&self) -> Range<Duration> {
        match self {
            Self::ReadyDuring(uptime) => uptime.clone(),
            _ => Duration::ZERO..Duration::MAX,
        }
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        match self {
            Self::Uncreatable(obstacle) => Some(*obstacle),
            _ => None,
        }
    }
}

impl FromStr for Behavior {
    type Err = UnknownBehavior;

    fn from_str(text: &str) -> Result<Self, UnknownBehavior> {
        if let Some(zone) = text.strip_prefix("unhealthy-in:") {
            return Ok(Self::UnhealthyIn(zone.to_owned()));
        }
        if let Some(value) = text.strip_prefix("metric:").filter(|value| value.parse::<f64>().is_ok()) {
            return Ok(Self::Metric(value.to_owned()));
        }
        let seconds_after = |prefix| Duration::try_from_secs_f64(text.strip_prefix(prefix)?.parse().ok()?).ok();
        match text {
            "unhealthy" => Ok(Self::UnhealthyAfter(Duration::ZERO)),
            "not-ready" => Ok(Self::ReadyDuring(Range::default())),
            "alert" => Ok(Self::Alert),
            "quota" => Ok(Self::Uncreatable(Obstacle::Quota)),
            "stockout" => Ok(Self::Uncreatable(Obstacle::Stockout)),
            "bad-image" => Ok(Self::Uncreatable(Obstacle::BadImage)),
            _ => (seconds_after("unhealthy-after:").map(Self::UnhealthyAfter))
                .or(seconds_after("not-ready-after:").map(|end| Self::ReadyDuring(Duration::ZERO..end)))
                .or(seconds_after("ready-after:").map(|start| Self::ReadyDuring(start..Duration::MAX)))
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
}

impl Config {
    pub fn is_same_version(&self, other: &Self) -> bool {
        self.template.id == other.template.id && self.version == other.version
    }

    /// Whether VMs made from the two would be alike.
    pub fn has_content_of(&self, other: &Self) -> bool {
        (self.template == other.template || self.template.properties == other.template.properties)
            && self.all_instances == other.all_instances
    }

    /// The mildest action that gives a VM `next`.
    pub fn disruption_to(&self, next: &Self) -> Disruption {
        let least = if self.all_instances == next.all_instances { Disruption::None } else { Disruption::Refresh };
        least.max(self.template.disruption_to(&next.template))
    }
}
