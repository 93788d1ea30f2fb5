//! A group's VMs and their errors as the API returns them.

use serde_json::{Value, json};

use super::shape::PRESERVED_STATE;
use crate::api::error::Result;
use crate::api::link::{Link, Place, Version};
use crate::api::listing::{Page, requested_size};
use crate::api::request::Request;
use crate::api::store::{Cloud, Group};
use crate::fleet::{Action, Config, Failure, Listed, Obstacle, Power, Status, Vm};

pub fn link(group: &Group, vm: &Vm) -> Link {
    link_in(group, &group.fleet.spec().zones[vm.zone], &vm.name)
}

fn link_in(group: &Group, zone: &str, name: &str) -> Link {
    Place::zone(&group.link.place.project, zone).link("instances", name)
}

pub fn list(cloud: &Cloud, group: &Group, request: &Request) -> Result<Value> {
    let size = if group.settings.is_paginated() { requested_size(request)? } else { usize::MAX };
    let entries = group.fleet.listed().into_iter().map(|vm| (vm.name.to_owned(), vm));
    Ok(Page::of(request, size, entries, |vm| render(cloud, group, &vm, request.version))?
        .into_reply("managedInstances"))
}

/// Newest first.
pub fn list_errors(cloud: &Cloud, group: &Group, request: &Request) -> Result<Value> {
    let render = |Failure { action, obstacle, event, .. }: &Failure| {
        json!({
            "error": error(*obstacle, &event.instance, &event.zone, &event.config),
            "timestamp": cloud.clock.timestamp(event.at),
            "instanceActionDetails": {
                "action": action,
                "instance": request.version.url(link_in(group, &event.zone, &event.instance)),
                "version": version_of(&event.config, request.version),
            },
        })
    };
    let is_of_the_bulk = |failure: &&Failure| group.settings.is_bulk() && failure.action == Action::Creating;
    let failures = group.fleet.journal().failures.iter().filter(|failure| !is_of_the_bulk(failure));
    let entries = failures.map(|failure| (format!("{:020}", u64::MAX - failure.serial), failure));
    Ok(Page::of(request, requested_size(request)?, entries, render)?.into_reply("items"))
}

/// Clients poll this, so each string is moved into the reply. `json!` would copy it.
fn render(cloud: &Cloud, group: &Group, vm: &Listed, version: Version) -> Value {
    let spec = group.fleet.spec();
    let status = &vm.status;
    let zone = &spec.zones[vm.zone];
    let project = &group.link.place.project;
    let mut reply = json!({"name": vm.name, "currentAction": status.action, "targetStatus": vm.target});
    reply["instance"] = version.url(format_args!("projects/{project}/zones/{zone}/instances/{}", vm.name)).into();
    if status.action != Action::Deleting {
        reply["version"] = version_of(vm.config, version);
    }
    if let Some(instance_status) = instance_status(status) {
        reply["id"] = status.id.to_string().into();
        reply["instanceStatus"] = instance_status.into();
    }
    if let Some(check) = status.check.as_ref().filter(|_| status.power == Power::Running) {
        let mut health = json!({"detailedHealthState": status.health});
        health["healthCheck"] = version.url(check).into();
        reply["instanceHealth"] = vec![health].into();
    }
    if let Some((obstacle, attempted)) =
        status.failure.as_ref().filter(|_| !(group.settings.is_bulk() && status.action == Action::Creating))
    {
        reply["lastAttempt"] = json!({"errors": {"errors": [error(*obstacle, vm.name, zone, attempted)]}});
    }
    if version == Version::Beta && !vm.config.all_instances.is_null() {
        let is_current = vm.config.all_instances == spec.primary().all_instances;
        let revised = group.revised.filter(|_| is_current).unwrap_or(group.identity.created);
        reply["allInstancesConfig"] = json!({"revision": format!("{:.6}", cloud.clock.wall(revised))});
    }
    if let Some(state) = vm.state {
        reply["preservedStateFromConfig"] = PRESERVED_STATE.write(state, version);
    }
    if let Some(policy) = group.settings.stateful_policy.get("preservedState") {
        reply["preservedStateFromPolicy"] = without_overridden(policy.clone(), vm.state);
    }
    let selections = group.settings.instance_flexibility_policy.instance_selections.values();
    if let Some(machine) = selections.min_by_key(|selection| selection.rank).and_then(|best| best.machine_types.first())
    {
        reply["propertiesFromFlexibilityPolicy"] = json!({"machineType": machine});
    }
    reply
}

/// What a VM has from its per-instance config, it no longer has from the policy.
fn without_overridden(mut policy: Value, config: Option<&Value>) -> Value {
    for (kind, entries) in policy.as_object_mut().into_iter().flatten() {
        if let Some((entries, config)) = entries.as_object_mut().zip(config) {
            entries.retain(|device, _| config[kind].get(device).is_none());
        }
    }
    policy
}

/// Why a `BULK` group has none of its VMs yet. They are made together, so none has an error of its own.
pub fn bulk_operation(cloud: &Cloud, group: &Group) -> Value {
    let mut waiting = group.fleet.vms().iter().filter(|vm| vm.action == Action::Creating);
    let mut operation = json!({"inProgress": waiting.clone().next().is_some()});
    if let Some((obstacle, vm)) = waiting.find_map(|vm| Some((vm.obstacle?, vm))) {
        let (code, message) = reason(obstacle, &group.fleet.spec().zones[vm.zone], &vm.config);
        let error = json!({"errors": [{"code": code, "message": message}]});
        operation["lastProgressCheck"] = json!({"timestamp": cloud.clock.timestamp(cloud.now), "error": error});
    }
    operation
}

/// Why the latest attempt to create the VM failed.
pub fn last_error(group: &Group, vm: &Vm) -> Option<Value> {
    Some(error(vm.obstacle?, &vm.name, &group.fleet.spec().zones[vm.zone], &vm.config))
}

fn instance_status(status: &Status) -> Option<&'static str> {
    Some(match (status.power, status.action) {
        (Power::Absent, _) => return None,
        (Power::Stopping, _) | (_, Action::Deleting | Action::Stopping | Action::Restarting) => "STOPPING",
        (_, Action::Suspending) => "SUSPENDING",
        (_, Action::Starting | Action::Resuming) => "STAGING",
        (Power::Running, _) => "RUNNING",
        (Power::Stopped, _) => "TERMINATED",
        (Power::Suspended, _) => "SUSPENDED",
    })
}

fn version_of(config: &Config, version: Version) -> Value {
    let mut reply = Value::from_iter([("instanceTemplate", version.url(&config.template.path))]);
    if let Some(name) = &config.version {
        reply["name"] = json!(name);
    }
    reply
}

fn error(obstacle: Obstacle, instance: &str, zone: &str, config: &Config) -> Value {
    let (code, reason) = reason(obstacle, zone, config);
    json!({"code": code, "message": format!("Instance '{instance}' creation failed: {reason}")})
}

fn reason(obstacle: Obstacle, zone: &str, config: &Config) -> (&'static str, String) {
    match obstacle {
        Obstacle::Quota => ("QUOTA_EXCEEDED", format!("Quota 'CPUS' exceeded.  Limit: 24.0 in zone {zone}.")),
        Obstacle::Stockout => (
            "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS",
            format!(
                "The zone '{zone}' does not have enough resources available to fulfill the request.  \
                 '(resource type:compute)'."
            ),
        ),
        Obstacle::BadImage => {
            let image = config.template.boot_disk().and_then(|disk| disk["initializeParams"]["sourceImage"].as_str());
            ("RESOURCE_NOT_FOUND", format!("The resource '{}' was not found", image.unwrap_or("global/images/missing")))
        }
    }
}
