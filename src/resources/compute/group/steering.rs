//! What controls a group's size besides the program: an autoscaler, per-instance configs or resize requests.

use serde_json::Value as Json;

use crate::google::{self, Address, Api, Condition, Request, last_segment};
use crate::lifecycle::{Error, Run, Steered};

const INHERITED: &str = "the replaced group's autoscaler ";

pub async fn steered(run: &Run) -> Result<Steered, Error> {
    let api = run.api();
    let address = run.address();
    let group = run.object();
    // Growing is harmless. When a group shrinks, Google chooses the VMs, and may take one that was asked for by name.
    let would_shrink =
        run.asked("targetSize").as_integer().is_some_and(|size| Some(size) < group["targetSize"].as_i64());
    let controller = match autoscaler_of(group) {
        Some(_) => active_autoscaler(api, address, group).await?.map(|found| format!("autoscaler {}", found.name)),
        None if awaits_autoscaler(run).await? => run.state.steered_by("targetSize").map(str::to_owned),
        None if would_shrink => unless_forbidden(has_added_vms(api, address, group).await)?
            .then(|| "a per-instance config or resize request".into()),
        None => None,
    };
    Ok(controller.map(|controller| ("targetSize".into(), controller)).into_iter().collect())
}

/// How state names the autoscaler of the group that this one has replaced.
pub fn inherited_controller(autoscaler: &Address) -> String {
    format!("{INHERITED}{autoscaler}")
}

/// A run may stop after it has made a successor and before it has moved the autoscaler there. The size is still that one's.
async fn awaits_autoscaler(run: &Run) -> Result<bool, google::Error> {
    let path = run.state.steered_by("targetSize").and_then(|controller| controller.strip_prefix(INHERITED));
    let Some(autoscaler) = path.and_then(|path| Address::parse(path, None)) else { return Ok(false) };
    Ok(run.state.is_unfinished() || unless_forbidden(is_active(run.api(), &autoscaler).await)?)
}

/// What, outside the group's settings, keeps a release from adding VMs and deleting old ones.
///
/// Google refuses to resize a regional group under an active autoscaler, and in a zonal one the autoscaler would undo
/// it. A VM that was asked for by name must keep that name.
pub async fn surge_obstacle(run: &Run) -> Result<Option<&'static str>, Error> {
    let api = run.api();
    let address = run.address();
    let group = run.object();
    let (obstacle, found) = match autoscaler_of(group) {
        Some(name) => ("an active autoscaler", is_active(api, &address.sibling("autoscalers", name)).await),
        None => ("per-instance configs or resize requests", has_added_vms(api, address, group).await),
    };
    Ok(unless_forbidden(found)?.then_some(obstacle))
}

pub async fn active_autoscaler(api: &Api, address: &Address, group: &Json) -> Result<Option<Address>, google::Error> {
    let Some(name) = autoscaler_of(group) else { return Ok(None) };
    let autoscaler = address.sibling("autoscalers", name);
    Ok(unless_forbidden(is_active(api, &autoscaler).await)?.then_some(autoscaler))
}

pub fn configs_of(group: &Address) -> Request {
    Request::post(group, "listPerInstanceConfigs")
}

fn autoscaler_of(group: &Json) -> Option<&str> {
    group["status"]["autoscaler"].as_str().map(last_segment).filter(|name| !name.is_empty())
}

/// Without permission to look, we assume that something controls the size, and leave it alone.
fn unless_forbidden(found: Result<bool, google::Error>) -> Result<bool, google::Error> {
    found.or_else(|error| if error.is(Condition::Forbidden) { Ok(true) } else { Err(error) })
}

async fn is_active(api: &Api, autoscaler: &Address) -> Result<bool, google::Error> {
    Ok(api.get(autoscaler).await?.is_some_and(|autoscaler| autoscaler["autoscalingPolicy"]["mode"] != "OFF"))
}

/// The group's status cannot tell: a config that only names its VM does not make the group stateful.
async fn has_added_vms(api: &Api, address: &Address, group: &Json) -> Result<bool, google::Error> {
    if !api.list::<Json>(&configs_of(address)).await?.is_empty() {
        return Ok(true);
    }
    // Only a group that repairs nothing takes resize requests.
    if group["instanceLifecyclePolicy"]["defaultActionOnFailure"] != "DO_NOTHING" {
        return Ok(false);
    }
    let requests: Vec<Json> = api.list(&Request::get_part(address, "resizeRequests")).await?;
    Ok(requests.iter().any(|request| !matches!(request["state"].as_str(), Some("CANCELLED" | "FAILED"))))
}
