//! Per-instance configs, and the methods that add and delete VMs by name.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::methods::{check_fingerprint, check_instance_count, find_members, mutation, qualified, read_tidy};
use super::{rules, shape};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{children_mut, fill, fingerprint, items};
use crate::api::link::check_name;
use crate::api::listing::{Page, requested_size};
use crate::api::request::Request;
use crate::api::shape::Shape;
use crate::api::store::{Change, Cloud, Group, Mutation};
use crate::fleet::{Action, Vm};

pub fn list(group: &Group, request: &Request) -> Result<Value> {
    let configured = group.fleet.vms().iter().filter(|vm| vm.preserved.is_some() || !vm.has_its_state());
    let render = |vm: &Vm| {
        let mut config = json!({"name": vm.name, "status": status(vm), "fingerprint": fingerprint(&vm.preserved)});
        if let Some(state) = vm.wanted_state() {
            config["preservedState"] = shape::PRESERVED_STATE.write(state, request.version);
        }
        config
    };
    let entries = configured.map(|vm| (vm.name.clone(), vm));
    Ok(Page::of(request, requested_size(request)?, entries, render)?.into_reply("items"))
}

fn status(vm: &Vm) -> &'static str {
    match vm.action {
        Action::Deleting => "DELETING",
        _ if vm.preserved.is_none() => "UNAPPLIED_DELETION",
        _ if !vm.has_its_state() => "UNAPPLIED",
        Action::Creating | Action::Recreating | Action::Refreshing | Action::Restarting => "APPLYING",
        _ => "EFFECTIVE",
    }
}

pub fn create_instances(_: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let configs = read_list(request, &shape::CREATE_INSTANCES, "instances")?;
    let mut taken: HashSet<_> = group.fleet.vms().iter().map(|vm| vm.name.as_str()).collect();
    let mut named = Vec::new();
    let mut size = group.settings.target_size;
    for (index, config) in configs.iter().enumerate() {
        let name = config["name"].as_str().unwrap_or_default();
        check_name(&format!("resource.instances[{index}].name"), name)?;
        if !taken.insert(name) {
            return Err(ApiError::already_exists(group.link.place.link("instances", name)));
        }
        named.push((name.to_owned(), Some(preserved_state(group, config)?)));
        size += 1;
    }
    group.check_resizable()?;
    rules::check_size(&group.link, &group.settings, "resource.instances", group.settings.target_size, size)?;
    Ok(mutation(group, qualified("createInstances"), Change::AddVms(named)))
}

pub fn delete_instances(_: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let links = read_list(request, &shape::DELETE_INSTANCES, "instances")?;
    let chosen = find_members(group, links.iter().filter_map(Value::as_str))?;
    let vms = chosen.into_iter().filter_map(|index| group.fleet.vms().get(index));
    let name = |vm: &Vm| {
        ensure(vm.is_member(), "resource.instances", &vm.name, "The instance is already being deleted.")?;
        Ok(vm.name.clone())
    };
    Ok(mutation(group, qualified("deleteInstances"), Change::RemoveVms(vms.map(name).collect::<Result<_>>()?)))
}

pub fn update(_: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let change = |config: &Value| {
        let vm = member(group, &config["name"])?;
        if vm.preserved.is_some() {
            check_fingerprint(&config["fingerprint"], &fingerprint(&vm.preserved))?;
        }
        Ok((vm.name.clone(), Some(preserved_state(group, config)?)))
    };
    let configs = read_list(request, &shape::UPDATE_CONFIGS, "perInstanceConfigs")?;
    let changes = configs.iter().map(change).collect::<Result<_>>()?;
    Ok(mutation(group, qualified("updatePerInstanceConfigs"), Change::Configure(changes)))
}

pub fn delete(_: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let names = read_list(request, &shape::DELETE_CONFIGS, "names")?;
    let changes = names.iter().map(|name| Ok((member(group, name)?.name.clone(), None))).collect::<Result<_>>()?;
    Ok(mutation(group, qualified("deletePerInstanceConfigs"), Change::Configure(changes)))
}

fn read_list(request: &Request, shape: &Shape, field: &str) -> Result<Vec<Value>> {
    let list: Vec<_> = items(&read_tidy(request, shape)?[field]).cloned().collect();
    check_instance_count(list.len())?;
    if list.is_empty() { Err(ApiError::required(&format!("resource.{field}"))) } else { Ok(list) }
}

fn member<'g>(group: &'g Group, name: &Value) -> Result<&'g Vm> {
    let name = name.as_str().unwrap_or_default();
    let found = group.fleet.vms().iter().find(|vm| vm.name == name && vm.is_member());
    found.ok_or_else(|| ApiError::invalid("resource.name", name, "The instance is not a member of the group."))
}

/// A config's state with the server's defaults. It is an empty object if the config only names its VM.
fn preserved_state(group: &Group, config: &Value) -> Result<Value> {
    if group.autoscaler.is_some() {
        return Err(ApiError::bad_request("Named instances cannot be created in an autoscaled group."));
    }
    let Some(mut state) = config.get("preservedState").cloned() else { return Ok(json!({})) };
    rules::check_fit_for_state(&group.settings)?;
    rules::check_no_shared_metadata(&group.settings, &state)?;
    for disk in children_mut(&mut state, "/disks") {
        fill(disk, json!({"autoDelete": "NEVER", "mode": "READ_WRITE"}));
        disk.get("source").ok_or_else(|| ApiError::required("resource.preservedState.disks.source"))?;
        let may_go = disk["mode"] == "READ_WRITE" || disk["autoDelete"] == "NEVER";
        ensure(may_go, "resource.preservedState.disks", &disk["source"], "A read-only disk cannot be auto-deleted.")?;
    }
    for kind in ["/internalIPs", "/externalIPs"] {
        for address in children_mut(&mut state, kind) {
            fill(address, json!({"autoDelete": "NEVER"}));
        }
    }
    Ok(state)
}
