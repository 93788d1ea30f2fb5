//! The VMs of one group, as a deterministic function of what was asked and when.
//!
//! Nothing ticks. Each VM holds at most one timer, and [`Fleet::advance`] replays the timers that have fallen due in
//! order, so the outcome does not depend on how often anyone looks.

mod balancing;
mod conditions;
mod config;
mod flaws;
mod incidents;
mod journal;
mod late_list;
mod lifecycle;
mod listing;
mod naming;
mod rolling;
mod sizing;
mod spec;
#[cfg(test)]
mod tests;
mod timing;
mod vm;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use self::conditions::{Conditions, DownVmAtBalancer, NewVmHealth, Pace, ScaleInOrder};
pub use self::config::{Behavior, Config, Disruption, Obstacle, Template};
pub use self::flaws::{Area, Flaw};
pub use self::incidents::Incident;
pub use self::journal::{Cause, Event, EventKind, Failure, Journal};
use self::late_list::LateList;
pub use self::listing::{Listed, Status};
use self::naming::Namer;
pub use self::rolling::Update;
pub use self::spec::{Amount, Healing, Spec, Spread, UpdatePolicy, Version};
pub use self::vm::{Action, Health, Power, Target, Vm};
use crate::clock::Time;

pub struct Fleet {
    spec: Spec,
    vms: Vec<Vm>,
    journal: Journal,
    namer: Namer,
    conditions: Conditions,
    /// Draws durations. It is apart from the namer's, so that the pace has no effect on ids.
    random: fastrand::Rng,
    /// Makes every creation fail, whatever the template.
    obstacle: Option<Obstacle>,
    flaws: Vec<Flaw>,
    draining: Duration,
    /// The health check gives no verdict before this.
    first_report_at: Time,
    /// Kept only while the list lags.
    late_list: Option<LateList>,
    now: Time,
    next_timer: Option<Time>,
}

/// How far the VMs are from what the group asks.
#[derive(Debug, PartialEq)]
pub struct Progress {
    pub stable: bool,
    pub versions_reached: bool,
    pub all_instances_effective: bool,
}

impl Fleet {
    /// `seed` decides the names and ids of the VMs, and with that of the `conditions` how long they take.
    pub fn new(spec: Spec, conditions: Conditions, seed: u64, journal: Journal, now: Time) -> Self {
        let mut fleet = Self {
            spec,
            vms: Vec::new(),
            journal,
            namer: Namer::new(seed),
            conditions,
            random: fastrand::Rng::with_seed(!seed),
            obstacle: None,
            flaws: Vec::new(),
            draining: Duration::ZERO,
            first_report_at: Time::ZERO,
            late_list: None,
            now,
            next_timer: None,
        };
        fleet.set_conditions(conditions);
        fleet.apply_healing(None);
        fleet.resize();
        fleet.react();
        fleet
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn vms(&self) -> &[Vm] {
        &self.vms
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn into_journal(self) -> Journal {
        self.journal
    }

    /// Plays out everything that happens up to `now`. Every other change takes place at the last such moment.
    pub fn advance(&mut self, now: Time) {
        while let Some(due) = self.next_timer.filter(|due| *due <= now) {
            self.now = due;
            for index in 0..self.vms.len() {
                if let Some(timer) = self.vms[index].timer.take_if(|timer| timer.due <= due) {
                    self.fire(index, timer.step);
                }
            }
            self.vms.retain(|vm| !vm.is_gone());
            self.react();
        }
        self.now = now;
        self.catch_up_list();
    }

    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.conditions = conditions;
        if conditions.list_lag.is_zero() {
            self.late_list = None;
        } else if self.late_list.is_none() {
            self.late_list = Some(LateList::new(&self.vms, &self.spec, self.now));
        }
        self.catch_up_list();
    }

    /// Makes every attempt to create a VM fail, or with none lets the next one succeed.
    pub fn obstruct(&mut self, obstacle: Option<Obstacle>) {
        self.obstacle = obstacle;
    }

    pub fn reconfigure(&mut self, spec: Spec) {
        let previous = std::mem::replace(&mut self.spec, spec);
        // Equal configurations share one allocation, which makes comparing thousands of them cheap.
        for vm in &mut self.vms {
            if let Some(version) = self.spec.versions.iter().find(|version| version.config == vm.config) {
                vm.config = Arc::clone(&version.config);
            }
        }
        self.apply_healing(previous.healing.as_ref());
        self.review_halted();
        self.resize();
        if self.spec.spread == Spread::Rebalanced && previous.spread != Spread::Rebalanced {
            self.rebalance();
        }
        self.react();
    }

    /// Adds running VMs with the given names and preserved state, and raises the size to match.
    pub fn add_named(&mut self, named: Vec<(String, Option<Value>)>) {
        self.spec.running += named.len();
        self.grow(Target::Running, named.into_iter().map(Some));
        self.react();
    }

    /// Deletes the members with these names, and lowers the sizes to match.
    pub fn remove_named(&mut self, names: &[String]) {
        for index in 0..self.vms.len() {
            let vm = &self.vms[index];
            if vm.is_member() && names.contains(&vm.name) {
                let size = match vm.target {
                    Target::Stopped => &mut self.spec.stopped,
                    Target::Suspended => &mut self.spec.suspended,
                    Target::Running | Target::Deleted => &mut self.spec.running,
                };
                *size = size.saturating_sub(1);
                self.delete(index, Cause::Resize);
            }
        }
        self.react();
    }

    /// Sets or deletes per-instance configs. A VM takes its own on when it is updated or recreated.
    pub fn configure(&mut self, configs: Vec<(String, Option<Value>)>) {
        for (name, preserved) in configs {
            if let Some(vm) = self.vms.iter_mut().find(|vm| vm.name == name) {
                vm.preserved = preserved;
            }
        }
        self.react();
    }

    /// Updates the chosen VMs at once, whatever the budgets say.
    pub fn apply(&mut self, updates: Vec<Update>) {
        for update in updates {
            self.perform_with_state(update);
        }
        self.react();
    }

    /// Deletes every VM, and returns the time by which they are gone.
    pub fn dissolve(&mut self) -> Time {
        self.spec.running = 0;
        self.spec.stopped = 0;
        self.spec.suspended = 0;
        for index in 0..self.vms.len() {
            if self.vms[index].target != Target::Deleted {
                self.delete(index, Cause::Delete);
            }
        }
        self.react();
        self.timers().max().unwrap_or(self.now)
    }

    pub fn progress(&self) -> Progress {
        let moves = rolling::pending_moves(&self.vms, &self.spec);
        let surging = self.vms.iter().any(|vm| vm.superseded);
        let rolling = self.spec.policy.proactive && !moves.is_empty();
        let wanted = &self.spec.primary().all_instances;
        Progress {
            stable: !surging && !rolling && self.vms.iter().all(|vm| vm.action == Action::None),
            versions_reached: !surging && moves.iter().all(|next| self.vms[next.vm].config.is_same_version(&next.to)),
            all_instances_effective: self.vms.iter().all(|vm| vm.config.all_instances == *wanted),
        }
    }

    /// Takes the decisions that follow from any change to the VMs.
    fn react(&mut self) {
        self.roll();
        self.next_timer = self.timers().min();
        if let Some(late) = &mut self.late_list {
            late.record(&self.vms, &self.spec, self.now);
        }
        self.catch_up_list();
    }

    fn catch_up_list(&mut self) {
        if let Some(late) = &mut self.late_list {
            late.catch_up(self.now, self.conditions.list_lag);
        }
    }

    fn timers(&self) -> impl Iterator<Item = Time> {
        self.vms.iter().filter_map(|vm| vm.timer.map(|timer| timer.due))
    }
}
