//! What else has a say in a group's size.

use serde_json::Value as Json;

use crate::google::{self, Address, Api, Condition, Request, last_segment};
use crate::lifecycle::{Error, Run, Steered};

pub async fn steered(run: &Run) -> Result<Steered, Error> {
    let (api, address, group) = (run.api(), run.address(), run.object());
    let autoscaler = group["status"]["autoscaler"].as_str().map(last_segment).filter(|name| !name.is_empty());
    // Growing is harmless. When a group shrinks, Google chooses the VMs, and may take one that was asked for by name.
    let would_shrink =
        run.asked("targetSize").as_integer().is_some_and(|size| Some(size) < group["targetSize"].as_i64());
    let (controller, found) = match autoscaler {
        Some(name) => (format!("autoscaler {name}"), is_active(api, &address.sibling("autoscalers", name)).await),
        None if would_shrink => {
            ("a per-instance config or resize request".into(), has_added_vms(api, address, group).await)
        }
        None => return Ok(Steered::new()),
    };
    // Someone who may not look is safer not resizing.
    let steers = found.or_else(|error| if error.is(Condition::Forbidden) { Ok(true) } else { Err(error) })?;
    Ok(steers.then(|| ("targetSize".into(), controller)).into_iter().collect())
}

async fn is_active(api: &Api, autoscaler: &Address) -> Result<bool, google::Error> {
    Ok(api.get(autoscaler).await?.is_some_and(|autoscaler| autoscaler["autoscalingPolicy"]["mode"] != "OFF"))
}

/// The group's status cannot tell: a config that only names its VM does not make the group stateful.
async fn has_added_vms(api: &Api, address: &Address, group: &Json) -> Result<bool, google::Error> {
    if !api.list::<Json>(&Request::post(address, "listPerInstanceConfigs")).await?.is_empty() {
        return Ok(true);
    }
    // Only a group that repairs nothing takes resize requests.
    if group["instanceLifecyclePolicy"]["defaultActionOnFailure"] != "DO_NOTHING" {
        return Ok(false);
    }
    let requests: Vec<Json> = api.list(&Request::get_part(address, "resizeRequests")).await?;
    Ok(requests.iter().any(|request| !matches!(request["state"].as_str(), Some("CANCELLED" | "FAILED"))))
}
