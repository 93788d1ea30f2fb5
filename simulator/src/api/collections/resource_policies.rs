//! Resource policies.

use serde_json::{Value, json};

use super::{Collection, Home, Patching};
use crate::api::cloud::Cloud;
use crate::api::error::Result;
use crate::api::json::fill;
use crate::api::link::Link;
use crate::api::shape::Shape::{Beta, Enum, Int32, Open, OutputOnly, Text};

pub const COLLECTION: Collection = Collection {
    name: "resourcePolicies",
    kind: "compute#resourcePolicy",
    noun: "resource_policy",
    homes: &[Home::Region(Some("compute#resourcePolicyList"))],
    insert_operation: "insert",
    patching: Patching::Never,
    shape: Open(&[
        ("name", Text),
        ("description", Text),
        ("status", OutputOnly),
        (
            "groupPlacementPolicy",
            Open(&[("maxDistance", Beta(&Int32)), ("sliceCount", Beta(&Int32)), ("tpuTopology", Beta(&Text))]),
        ),
        ("workloadPolicy", Open(&[("type", Enum(&["HIGH_AVAILABILITY", "HIGH_THROUGHPUT"]))])),
    ]),
    complete,
};

fn complete(policy: &mut Value, _: &Link, _: &Cloud) -> Result<()> {
    fill(policy, json!({"status": "READY"}));
    for period in ["hourlySchedule", "dailySchedule"] {
        if let Some(schedule) = policy.pointer_mut(&format!("/snapshotSchedulePolicy/schedule/{period}")) {
            fill(schedule, json!({"duration": "PT14400S"}));
        }
    }
    Ok(())
}
