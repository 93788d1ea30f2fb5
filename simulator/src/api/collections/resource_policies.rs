//! Resource policies.

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{children_mut, fill};
use crate::api::link::Link;
use crate::api::shape::Shape::{self, Beta, Bool, Enum, Int32, List, Marker, Object, OutputOnly, Text};
use crate::api::shape::{TEXT_MAP, TEXTS};
use crate::api::store::Cloud;

pub const COLLECTION: Collection = Collection {
    name: "resourcePolicies",
    kind: "compute#resourcePolicy",
    noun: "resource_policy",
    homes: &[Home::Region(Some("compute#resourcePolicyList"))],
    insert_operation: "insert",
    patching: Patching::Masked,
    shape: Object(&[
        ("name", Text),
        ("description", Text),
        ("diskConsistencyGroupPolicy", Marker(&[])),
        ("groupPlacementPolicy", PLACEMENT),
        ("instanceSchedulePolicy", INSTANCE_SCHEDULE),
        ("snapshotSchedulePolicy", SNAPSHOT_SCHEDULE),
        ("workloadPolicy", WORKLOAD),
        ("resourceStatus", OutputOnly),
        ("status", OutputOnly),
    ]),
    complete,
};

/// Each kind of policy, and whether a patch may change it.
const KINDS: [(&str, bool); 5] = [
    ("diskConsistencyGroupPolicy", false),
    ("groupPlacementPolicy", false),
    ("instanceSchedulePolicy", true),
    ("snapshotSchedulePolicy", true),
    ("workloadPolicy", false),
];

const TOPOLOGY_MODE: (&str, Shape) = ("acceleratorTopologyMode", Enum(&["AUTO_CONNECT", "PROVISION_ONLY"]));

const PLACEMENT: Shape = Object(&[
    TOPOLOGY_MODE,
    ("availabilityDomainCount", Int32),
    ("collocation", Enum(&["COLLOCATED", "UNSPECIFIED_COLLOCATION"])),
    ("gpuTopology", Text),
    ("maxDistance", Beta(&Int32)),
    ("sliceCount", Beta(&Int32)),
    ("tpuTopology", Beta(&Text)),
    ("vmCount", Int32),
]);

const WORKLOAD: Shape = Object(&[
    TOPOLOGY_MODE,
    ("acceleratorTopology", Text),
    ("maxTopologyDistance", Enum(&["BLOCK", "CLUSTER", "SUBBLOCK"])),
    ("type", Enum(&["HIGH_AVAILABILITY", "HIGH_THROUGHPUT"])),
]);

const INSTANCE_SCHEDULE: Shape = Object(&[
    ("expirationTime", Text),
    ("startTime", Text),
    ("timeZone", Text),
    ("vmStartSchedule", Object(&[("schedule", Text)])),
    ("vmStopSchedule", Object(&[("schedule", Text)])),
]);

const SNAPSHOT_SCHEDULE: Shape = Object(&[
    (
        "retentionPolicy",
        Object(&[
            ("maxRetentionDays", Int32),
            ("onSourceDiskDelete", Enum(&["APPLY_RETENTION_POLICY", "KEEP_AUTO_SNAPSHOTS"])),
        ]),
    ),
    (
        "schedule",
        Object(&[
            ("dailySchedule", Object(&[("daysInCycle", Int32), ("startTime", Text), ("duration", OutputOnly)])),
            ("hourlySchedule", Object(&[("hoursInCycle", Int32), ("startTime", Text), ("duration", OutputOnly)])),
            ("weeklySchedule", Object(&[("dayOfWeeks", List(&DAY))])),
        ]),
    ),
    (
        "snapshotProperties",
        Object(&[
            ("chainName", Text),
            ("guestFlush", Bool),
            ("labels", TEXT_MAP),
            ("region", Beta(&Text)),
            ("storageLocations", TEXTS),
        ]),
    ),
]);

const DAY: Shape = Object(&[
    ("day", Enum(&["FRIDAY", "MONDAY", "SATURDAY", "SUNDAY", "THURSDAY", "TUESDAY", "WEDNESDAY"])),
    ("duration", OutputOnly),
    ("startTime", Text),
]);

fn complete(policy: &mut Value, link: &Link, cloud: &Cloud) -> Result<()> {
    fill(policy, json!({"status": "READY"}));
    let kinds = KINDS.iter().filter(|(kind, _)| policy.get(kind).is_some()).count();
    ensure(kinds <= 1, "resource", &link.name, "A resource policy can be of one kind only.")?;
    if let Ok((_, stored)) = cloud.object(link) {
        for (kind, is_mutable) in KINDS {
            let before = &stored.document[kind];
            let after = &policy[kind];
            let is_allowed = before == after || (is_mutable && !before.is_null() && !after.is_null());
            ensure(is_allowed, &format!("resource.{kind}"), after, "It cannot be changed.")?;
        }
    }
    check_workload(&policy["workloadPolicy"])?;
    if let Some(schedule) = policy.get("instanceSchedulePolicy") {
        let missing = |field: &str| ApiError::required(&format!("resource.instanceSchedulePolicy.{field}"));
        schedule.get("timeZone").ok_or_else(|| missing("timeZone"))?;
        schedule.get("vmStartSchedule").or(schedule.get("vmStopSchedule")).ok_or_else(|| missing("vmStartSchedule"))?;
    }
    policy.get_mut("snapshotSchedulePolicy").map_or(Ok(()), complete_snapshots)
}

fn check_workload(workload: &Value) -> Result<()> {
    let shapes = ["acceleratorTopology", "maxTopologyDistance"].iter().filter_map(|field| workload.get(field)).count();
    let detail = "One of acceleratorTopology and maxTopologyDistance can be set, with type HIGH_THROUGHPUT.";
    ensure(shapes <= usize::from(workload["type"] == "HIGH_THROUGHPUT"), "resource.workloadPolicy", workload, detail)
}

fn complete_snapshots(snapshots: &mut Value) -> Result<()> {
    const FIELD: &str = "resource.snapshotSchedulePolicy.schedule";
    let cycles = children_mut(snapshots, "/schedule");
    ensure(cycles.len() == 1, FIELD, cycles.len(), "Exactly one of the three schedules must be specified.")?;
    for cycle in cycles {
        let windows = if cycle.get("dayOfWeeks").is_some() { children_mut(cycle, "/dayOfWeeks") } else { vec![cycle] };
        for window in windows {
            let start = window["startTime"].as_str().unwrap_or_default();
            let hour = start.strip_suffix(":00").and_then(|hour| hour.parse::<u8>().ok()).filter(|hour| *hour < 24);
            let hour = hour.ok_or_else(|| ApiError::invalid(FIELD, start, "The start time must be a whole hour."))?;
            window["startTime"] = json!(format!("{hour:02}:00"));
            window["duration"] = json!("PT14400S");
        }
    }
    Ok(())
}
