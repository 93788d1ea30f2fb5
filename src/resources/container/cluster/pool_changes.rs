//! What an update of a cluster does to its pools.

use serde_json::Value as Json;

use super::pools::{DEFAULT, REMOVAL, give_names, named};
use super::wire;
use crate::google::{Address, Request, is_region};
use crate::lifecycle::{Call, Error, Run};
use crate::resources::container::calls;
use crate::value::Value;

/// Each pool of the cluster `before`, as it is once the cluster has its new zones, and as it should be `after`.
pub fn changes(before: &Value, after: &Value, wanted: &Value) -> Vec<PoolChange> {
    let mut wanted = wanted.clone();
    give_names(&mut wanted, before);
    let mut changes = Vec::new();
    for old in before.get("nodePools").items() {
        let name = old.get("name");
        let mut change = PoolChange {
            before: old.clone(),
            after: named(after, name).or(old).clone(),
            asked: named(&wanted, name).clone(),
        };
        for (input, own) in [("nodeConfig", "nodeConfig"), ("nodeVersion", "version")] {
            if name.is(DEFAULT) && !after.get(input).is_null() && after.get(input) != before.get(input) {
                change.after.set(own, after.get(input).clone());
                change.asked.set(own, wanted.get(input).clone());
            }
        }
        if let Some(zones) = new_zones(before, after) {
            change.after.set("nodeLocations", change.asked.get("nodeLocations").or(&zones).clone());
            change.before.set("nodeLocations", zones);
        }
        changes.push(change);
    }
    changes
}

pub struct PoolChange {
    pub before: Value,
    pub after: Value,
    asked: Value,
}

impl PoolChange {
    pub fn name(&self) -> &str {
        self.before.get("name").as_str().unwrap_or_default()
    }
}

/// Those to which GKE moves every pool, if the cluster's change.
pub fn new_zones(before: &Value, after: &Value) -> Option<Value> {
    let (old, new) = (before.get("nodeLocations").items(), after.get("nodeLocations"));
    let is_same = old.len() == new.items().len() && old.iter().all(|zone| new.items().contains(zone));
    let own = Some(before.get("location")).filter(|location| location.as_str().is_some_and(|text| !is_region(text)));
    (!is_same && !new.has_unknown()).then(|| new.items().iter().chain(own).cloned().collect())
}

/// Only the run that turns the property on deletes the pool, since a later one of that name is a `NodePool`'s.
pub fn removes_default(before: &Value, after: &Value) -> bool {
    let is_asked = after.get(REMOVAL).is_true() || after.get(REMOVAL).is_unknown();
    is_asked && !before.get(REMOVAL).is_true() && !named(before, &DEFAULT.into()).is_null()
}

pub fn address(cluster: &Address, pool: &str) -> Address {
    cluster.sibling(&format!("clusters/{}/nodePools", cluster.name), pool)
}

pub fn calls(run: &Run, desired: &Value) -> Result<Vec<Call>, Error> {
    let live = run.live();
    let mut listed = desired.get("nodePools").items().iter().map(|pool| pool.get("name"));
    if let Some(gone) = listed.find(|name| named(&live, name).is_null()).and_then(Value::as_str) {
        return Err(Error::Halted(format!(
            "its pool {gone} is gone, and only a new cluster could have it in nodePools again. Take it out of that \
             list, and declare it as a NodePool"
        )));
    }
    let mut all = Vec::new();
    // A run that was killed may have moved every pool, and not given one its own zones back.
    let has_new_zones = new_zones(&run.saved_outputs(), desired).is_some();
    for mut change in changes(&live, desired, &run.wanted) {
        if has_new_zones && change.asked.get("nodeLocations").is_set() {
            change.after.set("nodeLocations", change.asked.get("nodeLocations").clone());
        }
        if change.before == change.after {
            continue;
        }
        let reply = wire::pool(run.object(), change.name()).unwrap_or(&Json::Null);
        let pool = address(run.address(), change.name());
        for call in calls::calls(&pool, reply, &change.before, &change.after, &change.asked)? {
            all.push(Call { fields: ["nodePools", "nodeConfig", "nodeVersion"].map(String::from).into(), ..call });
        }
    }
    let mut before = live;
    before.set(REMOVAL, run.managed(before.clone()).get(REMOVAL).clone());
    if removes_default(&before, desired) {
        all.push(Call::new(REMOVAL, Request::delete(&address(run.address(), DEFAULT))));
    }
    Ok(all)
}

/// The nodes of one pool or of all: as GKE's `reply` has them, or without one as the `outputs` do.
pub fn count_nodes(reply: &Json, outputs: &Value, pool: Option<&str>) -> u64 {
    let counts = |name: Option<&str>| pool.is_none() || name == pool;
    if reply.is_null() {
        let pools = outputs.get("nodePools").items().iter().filter(|own| counts(own.get("name").as_str()));
        return pools.filter_map(calls::size).fold(0, u64::saturating_add);
    }
    let pools = wire::items(&reply["nodePools"]).filter(|own| counts(own["name"].as_str()));
    let in_groups = pools.filter_map(|own| own["totalNodeCount"].as_u64()).fold(0, u64::saturating_add);
    // Autopilot's groups cannot be read.
    in_groups.max(reply["currentNodeCount"].as_u64().filter(|_| pool.is_none()).unwrap_or(0))
}
