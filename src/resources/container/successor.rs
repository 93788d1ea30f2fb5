//! The pool that replaces another starts with as many nodes as that one has, unless the program fixes the number.

use std::collections::HashMap;
use std::sync::Mutex;

use super::groups;
use crate::google::{self, Address, Api};
use crate::lifecycle::{Context, Error, PREVIEW_TIMEOUT, Replacement, Run, Steered, create_object, create_object_with};
use crate::runtime::lock;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct OldPool {
    pub nodes: u64,
    zones: u64,
}

/// By id. A pool with a fixed name is gone by the time that its successor is made.
#[derive(Default)]
struct OldPools(Mutex<HashMap<String, OldPool>>);

impl OldPool {
    async fn read(api: &Api, address: &Address) -> Result<Option<Self>, google::Error> {
        let Some(pool) = api.get(address).await? else { return Ok(None) };
        let pool = groups::completed(api, pool).await?;
        let zones = pool["instanceGroupUrls"].as_array().map_or(0, Vec::len) as u64;
        Ok(Some(Self { nodes: pool["totalNodeCount"].as_u64().unwrap_or_default(), zones }))
    }

    /// How many nodes in each zone the successor takes over. `None` if it starts as the program says.
    pub fn inherited_count(self, wanted: &Value, applied: &Value) -> Option<u64> {
        let number = |path| wanted.at(path).as_integer().and_then(|number| u64::try_from(number).ok());
        let is_sized_elsewhere = wanted.get("autoscaling").is_set() || wanted.get("ignoreNodeCountChanges").is_true();
        let is_fixed = wanted.get("nodeCount").is_set() && !is_sized_elsewhere;
        let is_chosen_anew = ["initialNodeCount", "nodeCount"].iter().any(|name| wanted.get(name) != applied.get(name));
        let named_zones = wanted.get("nodeLocations").items().len() as u64;
        let zones = if named_zones > 0 { named_zones } else { self.zones.max(1) };
        let limits =
            [number("autoscaling.maxNodeCount"), number("autoscaling.totalMaxNodeCount").map(|most| most / zones)];
        let limits = limits.into_iter().flatten().filter(|most| *most > 0);
        let count = limits.fold(self.nodes.div_ceil(zones), u64::min);
        let own = number("nodeCount").or(number("initialNodeCount")).unwrap_or_default();
        (!is_fixed && !is_chosen_anew && count > own).then_some(count)
    }
}

/// `None` if Google does not answer in time.
pub async fn remember_old_pool(context: &Context, replacement: &Replacement<'_>) -> Option<OldPool> {
    let api = context.api.within(context.api.task.at_most(PREVIEW_TIMEOUT));
    let pool = OldPool::read(&api, replacement.address).await.ok()??;
    lock(&context.memory.of::<OldPools>().0).insert(replacement.address.id(), pool);
    Some(pool)
}

pub async fn create(run: &mut Run) -> Result<(), Error> {
    let Some(old) = run.context().predecessor() else { return create_object(run).await };
    let remembered = lock(&run.context().memory.of::<OldPools>().0).remove(&old.address.id());
    let pool = match remembered {
        Some(pool) => Some(pool),
        None => OldPool::read(run.api(), &old.address).await?,
    };
    let Some(count) = pool.and_then(|pool| pool.inherited_count(&run.wanted, &old.applied)) else {
        return create_object(run).await;
    };
    let name = if run.wanted.get("nodeCount").is_set() { "nodeCount" } else { "initialNodeCount" };
    create_object_with(run, &Value::object([(name, (count as i64).into())]), Steered::new()).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_live_count_is_taken_over_within_the_limits_unless_the_program_fixes_or_changes_it() {
        let scaled = |most| json!({ "initialNodeCount": 1, "autoscaling": { "maxNodeCount": most } });
        for (wanted, applied, expected) in [
            (scaled(20), scaled(20), Some(4)),
            (scaled(3), scaled(20), Some(3)),
            (scaled(20), json!({ "initialNodeCount": 2 }), None),
            (json!({ "nodeCount": 1 }), json!({ "nodeCount": 1 }), None),
        ] {
            assert_eq!(OldPool { nodes: 11, zones: 3 }.inherited_count(&wanted.into(), &applied.into()), expected);
        }
    }
}
