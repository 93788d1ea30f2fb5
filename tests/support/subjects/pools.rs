//! Target pools.

use super::{Dice, Subject};
use crate::support::*;

pub fn target_pool() -> Subject {
    let after = json!({
        "healthChecks": "new",
        "instances": ["us-central1-a/web-1"],
        "backupPool": "pool-b",
        "failoverRatio": 0.5,
        "securityPolicy": "armor",
    });
    Subject {
        token: TARGET_POOL,
        collection: format!("projects/{PROJECT}/regions/{REGION}/targetPools"),
        before: json!({ "instances": [], "healthChecks": "old", "backupPool": "pool-a", "failoverRatio": 0.5 }),
        after,
        generate,
        kept: &[("/instances", "/instances")],
        yielding: &[],
        incidental: &[],
        assumed: json!({}),
    }
}

fn generate(dice: &Dice) -> Json {
    let far = "projects/till/zones/us-central1-b/instances/web-2";
    json!({
        "name": dice.seldom(["front"]),
        "project": dice.seldom([PROJECT]),
        "region": dice.seldom([REGION]),
        "description": dice.seldom(["the shop"]),
        "backupPool": dice.maybe(["pool-a", "pool-b"]),
        "failoverRatio": dice.seldom([0.25]),
        "healthChecks": dice.pick(["old", "new", "global/httpHealthChecks/other", ""]),
        "instances": dice.maybe([dice.some(["us-central1-a/web-1", far])]),
        "securityPolicy": dice.pick(["armor", "shield", ""]),
        "sessionAffinity": dice.seldom(["NONE", "CLIENT_IP"]),
        "deletionPolicy": dice.maybe(["DELETE"]),
    })
}
