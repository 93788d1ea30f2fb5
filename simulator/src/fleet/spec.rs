//! What a group asks of its VMs, and the counts that follow from it.

use std::sync::Arc;
use std::time::Duration;

use super::{Config, Disruption, Target};

/// The API's rules guarantee at least one zone, and exactly one version without a size.
#[derive(Clone, Debug)]
pub struct Spec {
    pub base_name: String,
    pub zones: Vec<String>,
    pub spread: Spread,
    pub versions: Vec<Version>,
    pub running: usize,
    pub stopped: usize,
    pub suspended: usize,
    /// Whether growth wakes standby VMs before it creates any.
    pub scales_out_from_standby: bool,
    /// How long a new standby VM runs before it is parked.
    pub standby_delay: Duration,
    pub healing: Option<Healing>,
    /// Whether a VM that has stopped by itself is recreated.
    pub repairs_failures: bool,
    pub updates_on_repair: bool,
    pub policy: UpdatePolicy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    SingleZone,
    /// New VMs go to the emptiest zone.
    Even,
    /// As `Even`, and existing VMs are moved to even the zones out.
    Rebalanced,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub config: Arc<Config>,
    pub size: Option<Amount>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Healing {
    /// The health check's path.
    pub check: Arc<str>,
    pub initial_delay: Duration,
    pub repairs: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct UpdatePolicy {
    pub proactive: bool,
    pub least: Disruption,
    pub most: Disruption,
    /// Whether a replaced VM gives way to one with a new name.
    pub substitutes: bool,
    pub surge: Amount,
    pub unavailable: Amount,
    pub min_ready: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Fixed(usize),
    Percent(usize),
}

/// What a rolling update may do to one zone.
#[derive(Debug, PartialEq, Eq)]
pub struct Budget {
    pub surge: usize,
    pub unavailable: usize,
}

impl Spec {
    pub fn size_of(&self, pool: Target) -> usize {
        match pool {
            Target::Running => self.running,
            Target::Stopped => self.stopped,
            Target::Suspended => self.suspended,
            Target::Deleted => 0,
        }
    }

    /// The version that takes the VMs which no other one claims.
    pub fn primary(&self) -> &Arc<Config> {
        &self.versions[self.versions.iter().position(|version| version.size.is_none()).unwrap_or(0)].config
    }

    /// The index of the version that a VM with `config` belongs to, even if its other settings are behind.
    pub fn version_of(&self, config: &Config) -> Option<usize> {
        self.versions.iter().position(|version| version.config.is_same_version(config))
    }

    /// The newest configuration for a VM that stays in its version, if that still exists.
    pub fn latest_for(&self, config: &Config) -> &Arc<Config> {
        self.version_of(config).map_or_else(|| self.primary(), |index| &self.versions[index].config)
    }

    /// How many running VMs each version should have.
    pub fn version_sizes(&self) -> Vec<usize> {
        let claimed = |version: &Version| match version.size? {
            Amount::Fixed(count) => Some(count.min(self.running)),
            Amount::Percent(percent) => Some((self.running * percent + 50) / 100),
        };
        let rest = self.running.saturating_sub(self.versions.iter().filter_map(claimed).sum());
        self.versions.iter().map(|version| claimed(version).unwrap_or(rest)).collect()
    }

    /// The budget of the zone at `index`, which holds `size` running VMs.
    pub fn budget(&self, index: usize, size: usize) -> Budget {
        let Budget { surge, unavailable } = self.rounded_budget(index, size);
        Budget { surge, unavailable: if surge == 0 { unavailable.max(1) } else { unavailable } }
    }

    /// The policy's `calculated` values: the zones' budgets added up, once the group has its size.
    pub fn total_budget(&self) -> Budget {
        let used = if self.spread == Spread::SingleZone { 1 } else { self.zones.len() };
        (0..self.zones.len())
            .map(|index| self.rounded_budget(index, if index < used { share(self.running, used, index) } else { 0 }))
            .fold(Budget { surge: 0, unavailable: 0 }, |sum, zone| Budget {
                surge: sum.surge + zone.surge,
                unavailable: sum.unavailable + zone.unavailable,
            })
    }

    fn rounded_budget(&self, index: usize, size: usize) -> Budget {
        let resolve = |amount, round_up: usize| match amount {
            Amount::Fixed(count) => share(count, self.zones.len(), index),
            Amount::Percent(percent) => (size * percent + round_up) / 100,
        };
        Budget { surge: resolve(self.policy.surge, 99), unavailable: resolve(self.policy.unavailable, 0) }
    }
}

/// Part `index` of `total` split into `parts`, the first ones taking the remainder.
fn share(total: usize, parts: usize, index: usize) -> usize {
    total / parts + usize::from(index < total % parts)
}
