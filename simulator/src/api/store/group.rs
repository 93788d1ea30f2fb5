//! A group that exists: its configuration and its VMs.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::autoscaler::Autoscaler;
use super::object::Identity;
use super::settings::GroupSettings;
use crate::api::assumptions::Assumptions;
use crate::api::error::{ApiError, Result};
use crate::api::json::{fingerprint, merge_patch};
use crate::api::link::Link;
use crate::clock::Time;
use crate::fleet::{Action, Conditions, Fleet, Journal, Spec, Update, Vm};

pub struct Group {
    pub link: Link,
    pub identity: Identity,
    pub document: Value,
    pub settings: GroupSettings,
    pub fleet: Fleet,
    pub autoscaler: Option<Autoscaler>,
    pub resize_requests: BTreeMap<String, ResizeRequest>,
    /// When the all-instances config last changed.
    pub revised: Option<Time>,
    /// When its last operation ends.
    pub busy_until: Time,
    /// Set once it is being deleted.
    pub gone_at: Option<Time>,
    /// Stands for `targetSize` in the fingerprint, which need not follow an autoscaler.
    fingerprinted_size: i64,
}

/// One configuration in the three forms that the simulator needs.
pub struct Definition {
    /// As it is stored: with defaults, and without anything that is computed for a reply.
    pub document: Value,
    pub settings: GroupSettings,
    pub spec: Spec,
}

pub struct ResizeRequest {
    pub identity: Identity,
    pub document: Value,
    /// The names of the VMs that it added.
    pub vms: Vec<String>,
    pub is_cancelled: bool,
}

impl ResizeRequest {
    pub fn awaited<'g>(&self, group: &'g Group) -> Option<&'g Vm> {
        group.fleet.vms().iter().find(|vm| vm.action == Action::Creating && self.vms.contains(&vm.name))
    }

    pub fn is_accepted(&self, group: &Group) -> bool {
        self.awaited(group).is_some()
    }
}

pub enum Change {
    Redefine(Box<Definition>),
    Resize(usize),
    /// The new list, or null for none.
    SetNamedPorts(Value),
    UpdateVms(Vec<Update>),
    /// Names, each with the preserved state of its per-instance config.
    AddVms(Vec<(String, Option<Value>)>),
    RemoveVms(Vec<String>),
    /// Names, each with the preserved state of its new per-instance config, or with none to delete the config.
    Configure(Vec<(String, Option<Value>)>),
    RequestResize(String, ResizeRequest),
    CancelResize(String),
    ForgetResize(String),
    Delete,
}

impl Group {
    pub fn new(
        link: Link,
        identity: Identity,
        definition: Definition,
        conditions: Conditions,
        journal: Journal,
        busy_until: Time,
    ) -> Self {
        let Definition { document, settings, spec } = definition;
        let fleet = Fleet::new(spec, conditions, identity.id, journal, identity.created);
        let revised = (!settings.all_instances_config.is_null()).then_some(identity.created);
        Self {
            link,
            identity,
            document,
            fingerprinted_size: settings.target_size,
            settings,
            fleet,
            autoscaler: None,
            resize_requests: BTreeMap::new(),
            revised,
            busy_until,
            gone_at: None,
        }
    }

    pub fn fingerprint(&self) -> String {
        let fields = self.document.as_object().into_iter().flatten();
        let others: Vec<_> = fields.filter(|(name, _)| *name != "targetSize").collect();
        fingerprint((self.identity.id, self.fingerprinted_size, others))
    }

    /// The fingerprint of its instance group, which covers the named ports alone.
    pub fn ports_fingerprint(&self) -> String {
        fingerprint(&self.document["namedPorts"])
    }

    /// A config that only names its VM does not count.
    pub fn has_per_instance_configs(&self) -> bool {
        self.fleet.vms().iter().any(|vm| vm.wanted_state().is_some() && vm.is_member())
    }

    /// The sizes that an active autoscaler allows.
    pub fn autoscaling_bounds(&self) -> Option<&RangeInclusive<usize>> {
        self.autoscaler.as_ref()?.bounds.as_ref()
    }

    /// Refuses changes to a group that is being deleted.
    pub fn check_ready(&self) -> Result<()> {
        self.gone_at.map_or(Ok(()), |_| Err(ApiError::not_ready(&self.link)))
    }

    pub fn check_resizable(&self) -> Result<()> {
        if self.resize_requests.values().any(|request| request.is_accepted(self)) {
            Err(ApiError::bad_request("A group with an accepted resize request cannot be resized."))
        } else {
            Ok(())
        }
    }

    /// Returns when the change's operation ends, which is no sooner than `ends`.
    pub fn change(&mut self, change: Change, now: Time, mut ends: Time) -> Time {
        let former_size = self.settings.target_size;
        match change {
            Change::Redefine(definition) => {
                let Definition { document, settings, spec } = *definition;
                if settings.all_instances_config != self.settings.all_instances_config {
                    self.revised = (!settings.all_instances_config.is_null()).then_some(now);
                }
                self.document = document;
                self.settings = settings;
                self.reconfigure(spec);
            }
            Change::Resize(size) => self.resize(size),
            Change::SetNamedPorts(ports) => merge_patch(&mut self.document, json!({"namedPorts": ports})),
            Change::UpdateVms(updates) => self.fleet.apply(updates),
            Change::AddVms(named) => {
                self.fleet.add_named(named);
                self.record_size();
            }
            Change::RemoveVms(names) => self.remove_vms(&names),
            Change::Configure(configs) => self.fleet.configure(configs),
            Change::RequestResize(name, mut request) => {
                let known = self.fleet.vms().len();
                self.resize(self.fleet.spec().running + count(request.document["resizeBy"].as_i64().unwrap_or(0)));
                request.vms = self.fleet.vms().iter().skip(known).map(|vm| vm.name.clone()).collect();
                self.resize_requests.insert(name, request);
            }
            Change::CancelResize(name) => {
                if let Some(request) = self.resize_requests.get_mut(&name) {
                    request.is_cancelled = true;
                    let names = std::mem::take(&mut request.vms);
                    self.remove_vms(&names);
                }
            }
            Change::ForgetResize(name) => drop(self.resize_requests.remove(&name)),
            Change::Delete => {
                ends = ends.max(self.fleet.dissolve());
                self.gone_at = Some(ends);
                self.record_size();
            }
        }
        if self.settings.target_size != former_size {
            self.fingerprinted_size = self.settings.target_size;
        }
        self.busy_until = self.busy_until.max(ends);
        ends
    }

    pub fn attach(&mut self, autoscaler: Option<Autoscaler>, assumptions: &Assumptions) {
        self.autoscaler = autoscaler;
        if self.autoscaling_bounds().is_some() && self.gone_at.is_none() {
            self.resize_for_autoscaler(self.fleet.spec().running, assumptions);
        }
    }

    pub fn autoscale(&mut self, size: usize, assumptions: &Assumptions) -> Result<()> {
        self.check_ready()?;
        match self.autoscaling_bounds() {
            Some(bounds) if bounds.contains(&size) => {
                self.resize_for_autoscaler(size, assumptions);
                Ok(())
            }
            Some(bounds) => Err(ApiError::bad_request(format!(
                "The autoscaler of '{}' keeps it between {} and {} VMs, so it cannot choose {size}.",
                self.link,
                bounds.start(),
                bounds.end()
            ))),
            None => Err(ApiError::bad_request(format!("The group '{}' has no active autoscaler.", self.link))),
        }
    }

    fn resize_for_autoscaler(&mut self, size: usize, assumptions: &Assumptions) {
        self.resize(size);
        if !assumptions.autoscaling_keeps_fingerprint {
            self.fingerprinted_size = self.settings.target_size;
        }
    }

    fn remove_vms(&mut self, names: &[String]) {
        self.fleet.remove_named(names);
        let Spec { stopped, suspended, .. } = *self.fleet.spec();
        merge_patch(&mut self.document, json!({"targetStoppedSize": stopped, "targetSuspendedSize": suspended}));
        [self.settings.target_stopped_size, self.settings.target_suspended_size] =
            [stopped, suspended].map(|size| i64::try_from(size).unwrap_or(i64::MAX));
        self.resize(self.fleet.spec().running);
    }

    fn resize(&mut self, running: usize) {
        self.reconfigure(Spec { running, ..self.fleet.spec().clone() });
    }

    /// An active autoscaler has the last word on the size, short of the group's limit.
    fn reconfigure(&mut self, mut spec: Spec) {
        if let Some(bounds) = self.autoscaling_bounds() {
            let room = count(self.settings.size_limit()).saturating_sub(spec.stopped + spec.suspended);
            let scales_in = self.autoscaler.as_ref().is_some_and(|autoscaler| autoscaler.scales_in);
            let most = if scales_in { *bounds.end() } else { spec.running.max(*bounds.end()) };
            spec.running = spec.running.max(*bounds.start()).min(most).min(room);
        }
        self.fleet.reconfigure(spec);
        self.record_size();
    }

    fn record_size(&mut self) {
        let size = self.fleet.spec().running;
        self.document["targetSize"] = json!(size);
        self.settings.target_size = i64::try_from(size).unwrap_or(i64::MAX);
    }
}

/// The rules have refused negative numbers by the time that this is used.
pub fn count(number: i64) -> usize {
    usize::try_from(number).unwrap_or(0)
}
