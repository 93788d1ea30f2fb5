//! `PerInstanceConfig` and `RegionPerInstanceConfig`. Google gives them no URL: all goes through the group's methods.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map as JsonMap, Value as Json, json};

use crate::fleet::Action;
use crate::google::{self, Address, Api, Link, Reach, Request, last_segment};
use crate::lifecycle::{Call, Definition, Error, Resource, Run, Step, deletion_policy_row, group_row, identity_rows};
use crate::property::{Findings, Form, Property, Table, Type, encode};
use crate::value::{Path, Value};

const CAP: &str = "mostDisruptiveAllowedAction";
const LIST_CONFIGS: &str = "listPerInstanceConfigs";

static ZONAL_DISK: Link = Link { collection: "disks", reaches: &[Reach::Zonal, Reach::Regional] };
static REGIONAL_DISK: Link = Link { collection: "disks", reaches: &[Reach::Regional, Reach::Zonal] };
static RESERVED_ADDRESS: Link = Link { collection: "addresses", reaches: &[Reach::Regional] };

pub struct PerInstanceConfig(Definition);

pub static ZONAL: LazyLock<PerInstanceConfig> = LazyLock::new(|| {
    PerInstanceConfig(Definition {
        token: "mig:compute/perInstanceConfig:PerInstanceConfig",
        noun: "per-instance config",
        description: "One named VM of a zonal group, and what it keeps. The VM is added unless it is a member already.",
        collection: "instanceGroupManagers/{instanceGroupManager}",
        reach: Reach::Zonal,
        timeout: Duration::from_secs(20 * 60),
        table: table(Reach::Zonal, "instanceGroupManager", &ZONAL_DISK),
    })
});

pub static REGIONAL: LazyLock<PerInstanceConfig> = LazyLock::new(|| {
    PerInstanceConfig(Definition {
        token: "mig:compute/regionPerInstanceConfig:RegionPerInstanceConfig",
        description: "One named VM of a regional group, and what it keeps. The VM is added unless it is a member already.",
        collection: "instanceGroupManagers/{regionInstanceGroupManager}",
        reach: Reach::Regional,
        table: table(Reach::Regional, "regionInstanceGroupManager", &REGIONAL_DISK),
        ..ZONAL.0
    })
});

impl Resource for PerInstanceConfig {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn judge(&self, config: &Value, before: &Value, findings: &mut Findings) {
        let cap = Action::named(config.get(CAP));
        if Action::named(config.get("minimalAction")).zip(cap).is_some_and(|(least, cap)| least > cap) {
            findings.refuse(CAP, "must not be milder than minimalAction");
        }
        for (index, disk) in config.at("preservedState.disks").items().iter().enumerate() {
            if disk.get("mode").is("READ_ONLY") && disk.get("deleteRule").is("ON_PERMANENT_INSTANCE_DELETION") {
                let path = Path::from("preservedState.disks").index(index).key("deleteRule");
                findings.refuse(path, "must be NEVER for a READ_ONLY disk");
            }
        }
        // Google would store the config and refuse only to apply it, which leaves it for the next repair to apply.
        if before.is_set() && moves_internal_address(before, config) {
            let path = "preservedState.internalIps";
            match cap {
                Some(Action::Replace) => findings.warn(path, "changes, which recreates the VM"),
                Some(_) => findings.refuse(path, format!("changes, which needs the action REPLACE; raise {CAP}")),
                None => {}
            }
        }
    }

    fn fetch<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Option<Json>, google::Error>> {
        fetch(api, at).boxed()
    }

    fn fetch_all<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Vec<Json>, google::Error>> {
        async {
            let configs: Vec<Json> = api.list(&Request::post(&at.owner(), LIST_CONFIGS)).await?;
            Ok(configs.into_iter().filter(|config| !is_deleted(config)).collect())
        }
        .boxed()
    }

    fn insertion<'a>(&'a self, run: &'a Run, body: Json) -> BoxFuture<'a, Result<Request, Error>> {
        insertion(run, body).boxed()
    }

    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let mut config = encode(&self.0.table, desired, &run.address().place())?;
        if let Some(fingerprint) = run.object().get("fingerprint") {
            config["fingerprint"] = fingerprint.clone();
        }
        Ok(Call::covering(patch, |_| store(run.address(), &config)).into_iter().collect())
    }

    fn follow_up<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Step, Error>> {
        application(run).boxed()
    }

    fn removal<'a>(
        &'a self,
        run: &'a Run,
        config: Option<&'a Json>,
        settings: &'a Value,
    ) -> BoxFuture<'a, Result<Step, Error>> {
        removal(run.api(), run.address(), config.is_some(), settings).boxed()
    }
}

fn moves_internal_address(before: &Value, after: &Value) -> bool {
    let [old, new] = [before, after].map(|config| config.at("preservedState.internalIps"));
    let same =
        |one: &Value, other: &Value| ["interfaceName", "ipAddress"].iter().all(|key| one.get(key) == other.get(key));
    let is_kept = |entry: &Value| new.items().iter().any(|other| same(entry, other));
    !new.has_unknown() && (old.items().len() != new.items().len() || !old.items().iter().all(is_kept))
}

/// A VM of the group.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Member {
    /// Its link.
    instance: String,
    current_action: String,
    preserved_state_from_config: JsonMap<String, Json>,
}

/// A group that is gone lists nothing.
async fn list<T: DeserializeOwned + Send>(api: &Api, at: &Address, method: &str) -> Result<Vec<T>, google::Error> {
    match api.list(&Request::post(&at.owner(), method)).await {
        Err(error) if error.means_gone(at) => Ok(Vec::new()),
        listed => listed,
    }
}

async fn member(api: &Api, at: &Address) -> Result<Option<Member>, google::Error> {
    let members: Vec<Member> = list(api, at, "listManagedInstances").await?;
    Ok(members.into_iter().find(|member| last_segment(&member.instance) == at.name))
}

/// Google lists a deleted config until the VM has lost its state.
async fn listed(api: &Api, at: &Address) -> Result<Option<Json>, google::Error> {
    let configs: Vec<Json> = list(api, at, LIST_CONFIGS).await?;
    Ok(configs.into_iter().find(|config| config["name"] == *at.name))
}

fn is_deleted(config: &Json) -> bool {
    matches!(config["status"].as_str(), Some("DELETING" | "UNAPPLIED_DELETION"))
}

/// A config has no id, and its operations carry the group's, so that stands in.
async fn fetch(api: &Api, at: &Address) -> Result<Option<Json>, google::Error> {
    let Some(mut config) = listed(api, at).await?.filter(|config| !is_deleted(config)) else { return Ok(None) };
    Ok(api.get(&at.owner()).await?.map(|mut group| {
        config["id"] = group["id"].take();
        config
    }))
}

async fn insertion(run: &Run, config: Json) -> Result<Request, Error> {
    let (api, at) = (run.api(), run.address());
    if member(api, at).await?.is_none() {
        return Ok(Request::post(&at.owner(), "createInstances").with_body(json!({ "instances": [config] })));
    }
    // Google would overwrite a config that the member has.
    if fetch(api, at).await?.is_some() { Err(run.name_in_use()) } else { Ok(store(at, &config)) }
}

fn store(at: &Address, config: &Json) -> Request {
    Request::post(&at.owner(), "updatePerInstanceConfigs").with_body(json!({ "perInstanceConfigs": [config] }))
}

async fn application(run: &Run) -> Result<Step, Error> {
    if run.object()["status"] != "UNAPPLIED" {
        return Ok(Step::Done);
    }
    // A VM that is yet to be made gets its config then.
    let vm = member(run.api(), run.address()).await?.filter(|vm| vm.current_action != "CREATING");
    let (least, cap) = (run.wanted.get("minimalAction"), run.wanted.get(CAP));
    Ok(vm.map_or(Step::Done, |vm| Step::Last(apply(run.address(), &vm, least, cap))))
}

fn apply(at: &Address, vm: &Member, least: &Value, cap: &Value) -> Request {
    let body = json!({
        "instances": [vm.instance],
        "minimalAction": least.as_str().unwrap_or("NONE"),
        CAP: cap.as_str().unwrap_or("REPLACE"),
    });
    Request::post(&at.owner(), "applyUpdatesToInstances").with_body(body).without_id()
}

async fn removal(api: &Api, at: &Address, exists: bool, settings: &Value) -> Result<Step, Error> {
    let post = |method, body| Request::post(&at.owner(), method).with_body(body);
    let forget = post("deletePerInstanceConfigs", json!({ "names": [at.name] })).without_id();
    let removes_vm = settings.get("removeInstanceOnDestroy").is_true();
    let concerns_vm = removes_vm || settings.get("removeInstanceStateOnDestroy").is_true();
    let vm = if concerns_vm { member(api, at).await? } else { None };
    Ok(match vm {
        Some(vm) if vm.current_action == "DELETING" => Step::Wait("the VM is being deleted".into()),
        Some(vm) if exists && removes_vm => {
            Step::Prepare(post("deleteInstances", json!({ "instances": [vm.instance] })), "deleting the VM")
        }
        Some(_) if exists => Step::Prepare(forget, "deleting the config"),
        Some(vm) if !removes_vm => match listed(api, at).await? {
            Some(config) if config["status"] == "DELETING" => Step::Wait("the VM is losing its state".into()),
            _ if vm.preserved_state_from_config.is_empty() => Step::Done,
            _ => Step::Prepare(apply(at, &vm, &Value::Null, settings.get(CAP)), "taking the state from the VM"),
        },
        _ if exists => Step::Last(forget),
        _ => Step::Done,
    })
}

fn table(reach: Reach, group: &'static str, disks: &'static Link) -> Table {
    let action = |name, usual: &str, description| {
        let actions = Type::Choice(&["NONE", "REFRESH", "RESTART", "REPLACE"]);
        Property::new(name, actions, description).client_side().default(usual)
    };
    let switch = |name, description| Property::new(name, Type::Bool, description).client_side().default(false);
    let mut rows = identity_rows(reach);
    for row in &mut rows {
        row.description = match row.name.as_str() {
            "name" => "The VM's name. Without one, it is made from the resource's name and a random suffix.",
            "uniqueId" => "The `uniqueId` of its group, since a config has none of its own.",
            _ => row.description,
        };
    }
    rows.extend([
        group_row(group),
        Property::new("preservedState", Type::Object(preserved_state(disks)), "What the VM keeps through any update."),
        action("minimalAction", "NONE", "The least that is done to the VM when the config changes."),
        action(CAP, "REPLACE", "The most that may be done to the VM. A change that needs more fails."),
        switch("removeInstanceOnDestroy", "Whether deleting the config deletes the VM, which shrinks the group."),
        switch(
            "removeInstanceStateOnDestroy",
            "Whether a VM that stays loses its preserved state at once, and not at its next update or repair.",
        ),
        deletion_policy_row(),
    ]);
    rows
}

fn preserved_state(disks: &'static Link) -> Table {
    let fate = |name, description| {
        let rules = Type::Choice(&["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]);
        Property::new(name, rules, description).at("autoDelete").sent_default("NEVER")
    };
    let disk = vec![
        Property::new("deviceName", Type::Text, "The name under which the VM sees the disk.").required(),
        Property::new("source", Type::Formatted(disks), "The existing disk to attach.").required(),
        Property::new("mode", Type::Choice(&["READ_ONLY", "READ_WRITE"]), "Whether the VM may write to it.")
            .sent_default("READ_WRITE"),
        fate("deleteRule", "Whether the disk is deleted when the VM leaves the group for good."),
    ];
    let addresses = |name, field, description| {
        let address = vec![
            Property::new("address", Type::Formatted(&RESERVED_ADDRESS), "The reservation that holds it."),
            Property::new("literal", Type::Text, "The address itself, such as `10.0.0.5`."),
        ];
        let members = vec![
            Property::new("interfaceName", Type::Text, "The network interface, such as `nic0`.").required(),
            Property::new("ipAddress", Type::Object(address), "Which address it is."),
            fate("autoDelete", "Whether the reservation is released when the VM leaves the group for good."),
        ];
        Property::new(name, Type::set_by("interfaceName", members), description)
            .at(field)
            .form(Form::Keyed("interfaceName"))
    };
    vec![
        Property::new("metadata", Type::Map, "Metadata of this VM alone."),
        Property::new("disks", Type::set_by("deviceName", disk), "Its own disks.").form(Form::Keyed("deviceName")),
        addresses("internalIps", "internalIPs", "Its internal addresses. A change of address recreates the VM."),
        addresses("externalIps", "externalIPs", "Its external addresses."),
    ]
}
