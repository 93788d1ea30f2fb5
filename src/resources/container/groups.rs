//! What only a pool's managed instance groups can tell: how many nodes it has, and how they stand.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::Value as Json;

use crate::fleet::Vm;
use crate::google::{Address, Api, Error, compute, last_segment};
use crate::http;
use crate::value::Value;

/// A status line must not hold the wait up.
const TIMEOUT: Duration = Duration::from_secs(10);

pub fn nodes(count: u64) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}

fn addresses(pool: &Json) -> impl Iterator<Item = Address> {
    pool["instanceGroupUrls"].as_array().into_iter().flatten().filter_map(|link| Address::parse(link.as_str()?, None))
}

/// GKE may still list a group that is gone.
async fn read(api: &Api, pool: &Json) -> Result<Vec<(Address, Json)>, Error> {
    let one = async |address: Address| Ok::<_, Error>(api.get(&address).await?.map(|group| (address, group)));
    Ok(try_join_all(addresses(pool).map(one)).await?.into_iter().flatten().collect())
}

fn total_size(groups: &[(Address, Json)]) -> u64 {
    groups.iter().filter_map(|(_, group)| group["targetSize"].as_u64()).fold(0, u64::saturating_add)
}

/// A pool as GKE returns it, brought into the form that the table describes, with `totalNodeCount` besides.
pub async fn completed(api: &Api, mut pool: Json) -> Result<Json, Error> {
    if !pool.is_object() {
        return Err(http::Error::Malformed(serde::de::Error::custom("a node pool is not an object")).into());
    }
    let groups = read(api, &pool).await?;
    pool["totalNodeCount"] = total_size(&groups).into();
    pool["nodeCount"] = total_size(&groups).checked_div(groups.len() as u64).unwrap_or(0).into();
    pool["instanceGroupUrls"] = groups.iter().map(|(_, group)| group["selfLink"].clone()).collect();
    pool["managedInstanceGroupUrls"] = groups.iter().map(|(_, group)| group["instanceGroup"].clone()).collect();
    if pool["autoscaling"]["enabled"] != true {
        pool["autoscaling"] = Json::Null;
    }
    // GKE may leave the newer spelling out.
    if let Some(config) = pool["config"].as_object_mut() {
        let mut disk = config.get("bootDisk").and_then(Json::as_object).cloned().unwrap_or_default();
        for (old, new) in [("diskType", "diskType"), ("diskSizeGb", "sizeGb")] {
            disk.entry(new).or_insert_with(|| config.get(old).cloned().unwrap_or_default());
        }
        config.insert("bootDisk".into(), disk.into());
    }
    Ok(pool)
}

/// A pool has no id, but the name of each of its groups has a random part. Only a surge upgrade is known to keep the
/// groups, and only a zone that both have can show that one was exchanged.
pub fn are_those_of(known: &Value, pool: &Json) -> Option<bool> {
    let links = known.get("instanceGroupUrls").items().iter().filter_map(Value::as_str);
    let before: Vec<_> = links.filter_map(|link| Address::parse(link, None)).collect();
    let in_both =
        |test: fn(&Address, &Address) -> bool| addresses(pool).any(|new| before.iter().any(|old| test(old, &new)));
    if in_both(|old, new| old.name == new.name) {
        return Some(true);
    }
    let strategies = [known.at("upgradeSettings.strategy").as_str(), pool["upgradeSettings"]["strategy"].as_str()];
    let keeps_groups = strategies.iter().flatten().all(|strategy| *strategy == "SURGE");
    (keeps_groups && in_both(|old, new| old.scope == new.scope)).then_some(false)
}

/// Such as `6 nodes in 3 groups: 3 ready, 2 outdated, 1 creating, 1 deleting`.
pub async fn progress(api: &Api, pool: &Address) -> Option<String> {
    let api = &api.within(api.task.at_most(TIMEOUT));
    let groups = read(api, &api.get(pool).await.ok()??).await.ok().filter(|groups| !groups.is_empty())?;
    let outdated: u64 =
        try_join_all(groups.iter().map(|(at, group)| count_outdated(api, at, group))).await.ok()?.iter().sum();

    let mut actions = BTreeMap::<&str, u64>::new();
    for (action, count) in groups.iter().filter_map(|(_, group)| group["currentActions"].as_object()).flatten() {
        let sum = actions.entry(action).or_default();
        *sum = sum.saturating_add(count.as_u64().unwrap_or(0));
    }
    let ready = actions.remove("none").unwrap_or(0).saturating_sub(outdated);
    let others = [("outdated", outdated)].into_iter().chain(actions).filter(|(_, count)| *count > 0);
    let parts: Vec<_> =
        [("ready", ready)].into_iter().chain(others).map(|(state, count)| format!("{count} {state}")).collect();
    let plural = if groups.len() == 1 { "" } else { "s" };
    Some(format!("{} in {} group{plural}: {}", nodes(total_size(&groups)), groups.len(), parts.join(", ")))
}

/// The VMs that are at rest on another template than their group's.
async fn count_outdated(api: &Api, address: &Address, group: &Json) -> Result<u64, Error> {
    if group["status"]["versionTarget"]["isReached"] != false {
        return Ok(0);
    }
    let template = last_segment(group["instanceTemplate"].as_str().unwrap_or_default());
    let vms: Vec<Vm> = compute::list_vms(api, address).await?;
    let is_outdated = |vm: &&Vm| vm.current_action == "NONE" && last_segment(&vm.version.instance_template) != template;
    Ok(vms.iter().filter(is_outdated).count() as u64)
}
