//! The group's methods by which a config is read, stored, applied and removed.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::CAP;
use super::disruption::applies_configs;
use crate::fleet::{Action, UpdatePolicy, Vm};
use crate::google::{self, Address, Api, Request, compute};
use crate::lifecycle::{Error, NextStep, Run, name_taken};
use crate::value::Value;

pub const LIST_CONFIGS: &str = "listPerInstanceConfigs";

/// A group that is gone lists nothing.
fn none_if_gone<T>(listed: Result<Vec<T>, google::Error>, at: &Address) -> Result<Vec<T>, google::Error> {
    match listed {
        Err(error) if error.means_gone(at) => Ok(Vec::new()),
        listed => listed,
    }
}

pub async fn group_vms(api: &Api, at: &Address) -> Result<Vec<Vm>, google::Error> {
    none_if_gone(compute::list_vms(api, &at.owner()).await, at)
}

pub async fn own_vm(api: &Api, at: &Address) -> Result<Option<Vm>, google::Error> {
    Ok(group_vms(api, at).await?.into_iter().find(|vm| vm.name() == at.name))
}

/// Google lists a deleted config until the VM has lost its state.
pub async fn listed(api: &Api, at: &Address) -> Result<Option<Json>, google::Error> {
    // Without the filter, each of a group's configs would read them all. gcloud sends the same one.
    let request = Request::post(&at.owner(), LIST_CONFIGS).with_query("filter", format!("name eq {}", at.name));
    let configs: Vec<Json> = none_if_gone(api.list(&request).await, at)?;
    Ok(configs.into_iter().find(|config| config["name"] == *at.name))
}

/// Whether its VM is yet to get it.
pub fn is_pending(config: &Json) -> bool {
    matches!(config["status"].as_str(), Some("UNAPPLIED" | "APPLYING"))
}

pub fn is_deleted(config: &Json) -> bool {
    matches!(config["status"].as_str(), Some("DELETING" | "UNAPPLIED_DELETION"))
}

/// A config has no id, and its operations carry the group's, so that stands in. It also gets the group's policy.
pub async fn fetch(api: &Api, at: &Address) -> Result<Option<Json>, google::Error> {
    let Some(mut config) = listed(api, at).await?.filter(|config| !is_deleted(config)) else { return Ok(None) };
    Ok(api.get(&at.owner()).await?.map(|mut group| {
        config["id"] = group["id"].take();
        config["updatePolicy"] = group["updatePolicy"].take();
        config
    }))
}

pub async fn insertion(run: &Run, config: Json) -> Result<Request, Error> {
    let api = run.api();
    let at = run.address();
    if own_vm(api, at).await?.is_none() {
        return Ok(Request::post(&at.owner(), "createInstances").with_body(json!({ "instances": [config] })));
    }
    // Google would overwrite a config that the member has.
    if fetch(api, at).await?.is_some() { Err(name_taken(run, None)) } else { Ok(store(at, &config)) }
}

pub fn store(at: &Address, config: &Json) -> Request {
    Request::post(&at.owner(), "updatePerInstanceConfigs").with_body(json!({ "perInstanceConfigs": [config] }))
}

pub async fn application(run: &Run) -> Result<NextStep, Error> {
    let policy = UpdatePolicy::deserialize(&run.object()["updatePolicy"]).unwrap_or_default();
    if run.object()["status"] != "UNAPPLIED" || applies_configs(&policy) {
        return Ok(NextStep::Done);
    }
    // A VM that is yet to be made gets its config then.
    let vm = own_vm(run.api(), run.address()).await?.filter(|vm| vm.current_action != "CREATING");
    let own = run.wanted.get("minimalAction");
    // What goes beyond a PROACTIVE group's own action is added once the VM is back, so it must not be done here too.
    let is_added_later = policy.is_proactive && Action::named(own) > Some(policy.minimal_action);
    let least = if is_added_later { &Value::Null } else { own };
    let cap = run.wanted.get(CAP);
    Ok(vm.map_or(NextStep::Done, |vm| NextStep::Last(apply(run.address(), &vm, least, cap))))
}

pub fn apply(at: &Address, vm: &Vm, least: &Value, cap: &Value) -> Request {
    let body = json!({
        "instances": [vm.instance],
        "minimalAction": least.as_str().unwrap_or("NONE"),
        CAP: cap.as_str().unwrap_or("REPLACE"),
    });
    Request::post(&at.owner(), "applyUpdatesToInstances").with_body(body).without_id()
}

pub async fn removal(api: &Api, at: &Address, exists: bool, settings: &Value) -> Result<NextStep, Error> {
    let post = |method, body| Request::post(&at.owner(), method).with_body(body);
    let forget = post("deletePerInstanceConfigs", json!({ "names": [at.name] })).without_id();
    let removes_vm = settings.get("removeInstanceOnDestroy").is_true();
    let concerns_vm = removes_vm || settings.get("removeInstanceStateOnDestroy").is_true();
    let vm = if concerns_vm { own_vm(api, at).await? } else { None };
    Ok(match vm {
        Some(vm) if vm.current_action == "DELETING" => NextStep::Wait("the VM is being deleted".into()),
        Some(vm) if exists && removes_vm => {
            NextStep::Prepare(post("deleteInstances", json!({ "instances": [vm.instance] })), "deleting the VM")
        }
        Some(_) if exists => NextStep::Prepare(forget, "deleting the config"),
        Some(vm) if !removes_vm => match listed(api, at).await? {
            Some(config) if config["status"] == "DELETING" => NextStep::Wait("the VM is losing its state".into()),
            _ if vm.preserved_state_from_config.is_empty() => NextStep::Done,
            _ => NextStep::Prepare(apply(at, &vm, &Value::Null, settings.get(CAP)), "taking the state from the VM"),
        },
        _ if exists => NextStep::Last(forget),
        _ => NextStep::Done,
    })
}
