//! The group's methods by which a config is read, stored, applied and removed.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map as JsonMap, Value as Json, json};

use super::CAP;
use super::disruption::applies_configs;
use crate::fleet::{UpdatePolicy, Vm};
use crate::google::{self, Address, Api, Request};
use crate::lifecycle::{Error, Run, Step};
use crate::value::Value;

pub const LIST_CONFIGS: &str = "listPerInstanceConfigs";

/// A VM of the group.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Member {
    #[serde(flatten)]
    pub vm: Vm,
    pub preserved_state_from_config: JsonMap<String, Json>,
}

/// A group that is gone lists nothing.
async fn list<T: DeserializeOwned + Send>(api: &Api, at: &Address, method: &str) -> Result<Vec<T>, google::Error> {
    match api.list(&Request::post(&at.owner(), method)).await {
        Err(error) if error.means_gone(at) => Ok(Vec::new()),
        listed => listed,
    }
}

pub async fn members(api: &Api, at: &Address) -> Result<Vec<Member>, google::Error> {
    list(api, at, "listManagedInstances").await
}

async fn member(api: &Api, at: &Address) -> Result<Option<Member>, google::Error> {
    Ok(members(api, at).await?.into_iter().find(|member| member.vm.name() == at.name))
}

/// Google lists a deleted config until the VM has lost its state.
pub async fn listed(api: &Api, at: &Address) -> Result<Option<Json>, google::Error> {
    let configs: Vec<Json> = list(api, at, LIST_CONFIGS).await?;
    Ok(configs.into_iter().find(|config| config["name"] == *at.name))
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
    let (api, at) = (run.api(), run.address());
    if member(api, at).await?.is_none() {
        return Ok(Request::post(&at.owner(), "createInstances").with_body(json!({ "instances": [config] })));
    }
    // Google would overwrite a config that the member has.
    if fetch(api, at).await?.is_some() { Err(run.name_in_use()) } else { Ok(store(at, &config)) }
}

pub fn store(at: &Address, config: &Json) -> Request {
    Request::post(&at.owner(), "updatePerInstanceConfigs").with_body(json!({ "perInstanceConfigs": [config] }))
}

pub async fn application(run: &Run) -> Result<Step, Error> {
    let policy = UpdatePolicy::deserialize(&run.object()["updatePolicy"]).unwrap_or_default();
    if run.object()["status"] != "UNAPPLIED" || applies_configs(&policy) {
        return Ok(Step::Done);
    }
    // A VM that is yet to be made gets its config then.
    let vm = member(run.api(), run.address()).await?.filter(|member| member.vm.current_action != "CREATING");
    let (least, cap) = (run.wanted.get("minimalAction"), run.wanted.get(CAP));
    Ok(vm.map_or(Step::Done, |member| Step::Last(apply(run.address(), &member.vm, least, cap))))
}

pub fn apply(at: &Address, vm: &Vm, least: &Value, cap: &Value) -> Request {
    let body = json!({
        "instances": [vm.instance],
        "minimalAction": least.as_str().unwrap_or("NONE"),
        CAP: cap.as_str().unwrap_or("REPLACE"),
    });
    Request::post(&at.owner(), "applyUpdatesToInstances").with_body(body).without_id()
}

pub async fn removal(api: &Api, at: &Address, exists: bool, settings: &Value) -> Result<Step, Error> {
    let post = |method, body| Request::post(&at.owner(), method).with_body(body);
    let forget = post("deletePerInstanceConfigs", json!({ "names": [at.name] })).without_id();
    let removes_vm = settings.get("removeInstanceOnDestroy").is_true();
    let concerns_vm = removes_vm || settings.get("removeInstanceStateOnDestroy").is_true();
    let vm = if concerns_vm { member(api, at).await? } else { None };
    Ok(match vm {
        Some(member) if member.vm.current_action == "DELETING" => Step::Wait("the VM is being deleted".into()),
        Some(member) if exists && removes_vm => {
            Step::Prepare(post("deleteInstances", json!({ "instances": [member.vm.instance] })), "deleting the VM")
        }
        Some(_) if exists => Step::Prepare(forget, "deleting the config"),
        Some(member) if !removes_vm => match listed(api, at).await? {
            Some(config) if config["status"] == "DELETING" => Step::Wait("the VM is losing its state".into()),
            _ if member.preserved_state_from_config.is_empty() => Step::Done,
            _ => Step::Prepare(apply(at, &member.vm, &Value::Null, settings.get(CAP)), "taking the state from the VM"),
        },
        _ if exists => Step::Last(forget),
        _ => Step::Done,
    })
}
