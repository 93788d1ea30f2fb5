//! Target pools.

use serde_json::{Value, json};

use super::{Collection, Home, Patching};
use crate::api::cloud::Cloud;
use crate::api::error::Result;
use crate::api::json::fill;
use crate::api::link::Link;
use crate::api::shape::Shape::{Float, LinkTo, List, Open, Text};

pub const COLLECTION: Collection = Collection {
    name: "targetPools",
    kind: "compute#targetPool",
    noun: "target_pool",
    homes: &[Home::Region(Some("compute#targetPoolList"))],
    insert_operation: "insert",
    patching: Patching::Never,
    shape: Open(&[
        ("name", Text),
        ("description", Text),
        ("backupPool", LinkTo("targetPools")),
        ("failoverRatio", Float),
        ("healthChecks", List(&LinkTo("httpHealthChecks"))),
        ("instances", List(&LinkTo("instances"))),
        ("sessionAffinity", Text),
    ]),
    complete,
};

fn complete(pool: &mut Value, _: &Link, _: &Cloud) -> Result<()> {
    fill(pool, json!({"description": "", "sessionAffinity": "NONE"}));
    Ok(())
}
