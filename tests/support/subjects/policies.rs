//! Resource policies.

use super::{Dice, Subject};
use crate::support::*;

pub fn resource_policy() -> Subject {
    let snapshots = |schedule| json!({ "snapshotSchedulePolicy": { "schedule": schedule } });
    Subject {
        token: RESOURCE_POLICY,
        collection: format!("projects/{PROJECT}/regions/{REGION}/resourcePolicies"),
        before: snapshots(json!({ "hourlySchedule": { "hoursInCycle": 4, "startTime": "00:00" } })),
        after: snapshots(json!({ "dailySchedule": { "daysInCycle": 1, "startTime": "04:00" } })),
        generate,
        kept: &[],
        yielding: &[],
        incidental: &[],
        assumed: json!({ "guestFlush": false }),
    }
}

fn generate(dice: &Dice) -> Json {
    let workload = json!({
        "type": dice.pick(["HIGH_AVAILABILITY", "HIGH_THROUGHPUT"]),
        "acceleratorTopology": dice.maybe(["1x72"]),
        "acceleratorTopologyMode": dice.maybe(["PROVISION_ONLY"]),
        "maxTopologyDistance": dice.maybe(["BLOCK"]),
    });
    let placement = json!({
        "availabilityDomainCount": dice.maybe([2]),
        "collocation": "COLLOCATED",
        "vmCount": dice.maybe([4]),
        "maxDistance": dice.maybe([2]),
        "gpuTopology": dice.maybe(["1x72"]),
        "tpuTopology": dice.maybe(["4x4"]),
    });
    let hours = json!({
        "timeZone": dice.pick(["Asia/Tokyo", "Europe/Paris"]),
        "vmStartSchedule": dice.maybe([json!({ "schedule": "0 8 * * *" })]),
        "vmStopSchedule": dice.maybe([json!({ "schedule": "0 20 * * *" })]),
        "startTime": dice.maybe(["2030-01-01T00:00:00Z", "2030-01-01T09:00:00+01:00"]),
        "expirationTime": dice.maybe(["2031-01-01T00:00:00Z"]),
    });
    let fixed = dice.pick([
        json!({ "workloadPolicy": workload }),
        json!({ "groupPlacementPolicy": placement }),
        json!({ "diskConsistencyGroupPolicy": { "enabled": true } }),
    ]);
    let snapshots = || json!({ "snapshotSchedulePolicy": snapshots(dice) });
    let common = json!({
        "name": dice.seldom(["careful"]),
        "project": dice.seldom([PROJECT]),
        "region": dice.seldom([REGION]),
        "description": dice.pick(["nightly", "weekly", "rarely", ""]),
        "deletionPolicy": dice.maybe(["DELETE"]),
    });
    with(&dice.pick([fixed, json!({ "instanceSchedulePolicy": hours }), snapshots(), snapshots()]), common)
}

fn snapshots(dice: &Dice) -> Json {
    let start = || dice.pick(["4:00", "04:00", "20:00"]);
    let day = |day| json!({ "day": day, "startTime": start() });
    json!({
        "schedule": dice.pick([
            json!({ "hourlySchedule": { "hoursInCycle": dice.pick([4, 12]), "startTime": start() } }),
            json!({ "dailySchedule": { "daysInCycle": 1, "startTime": start() } }),
            json!({ "weeklySchedule": { "dayOfWeeks": dice.some([day("MONDAY"), day("FRIDAY")]) } }),
        ]),
        "retentionPolicy": dice.maybe([json!({
            "maxRetentionDays": dice.pick([7, 30]),
            "onSourceDiskDelete": dice.maybe(["KEEP_AUTO_SNAPSHOTS", "APPLY_RETENTION_POLICY"]),
        })]),
        "snapshotProperties": dice.maybe([json!({
            "chainName": dice.maybe(["main"]),
            "guestFlush": dice.maybe([true, false]),
            "labels": dice.maybe([json!({ "tier": "web" }), json!({ "team": "shop" })]),
            "storageLocations": dice.maybe(["us", "us-central1"]),
        })]),
    })
}
