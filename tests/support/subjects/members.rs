//! What adds VMs to a group: per-instance configs and resize requests.

use super::{Dice, Subject};
use crate::support::*;

/// Groups of these names are in the zone and in the region. The second never gets its VMs, so its requests stay queued.
const NAMED: &str = "named";
const QUEUED: &str = "queued";

pub async fn add_groups(cloud: &Cloud, location: &str) {
    let placing = match location.starts_with("regions") {
        true => json!({
            "updatePolicy": { "instanceRedistributionType": "NONE" },
            "distributionPolicy": { "targetShape": "ANY_SINGLE_ZONE" },
        }),
        false => json!({}),
    };
    let unrepaired = json!({ "defaultActionOnFailure": "DO_NOTHING" });
    for (name, made_from) in [(NAMED, "web-v1"), (QUEUED, "scarce")] {
        let group = json!({
            "name": name, "instanceTemplate": template(made_from), "targetSize": 0, "instanceLifecyclePolicy": unrepaired,
        });
        cloud.insert(&format!("{location}/instanceGroupManagers"), with(&group, placing.clone())).await;
    }
}

pub fn zonal_config() -> Subject {
    let generate =
        |dice: &Dice| with(&config(dice), json!({ "instanceGroupManager": NAMED, "zone": dice.seldom([ZONE]) }));
    config_subject(CONFIG, &format!("zones/{ZONE}"), "instanceGroupManager", generate)
}

pub fn regional_config() -> Subject {
    let generate = |dice: &Dice| {
        with(&config(dice), json!({ "regionInstanceGroupManager": NAMED, "region": dice.seldom([REGION]) }))
    };
    config_subject(REGION_CONFIG, &format!("regions/{REGION}"), "regionInstanceGroupManager", generate)
}

pub fn zonal_request() -> Subject {
    let generate = |dice: &Dice| with(&request(dice), json!({ "zone": dice.seldom([ZONE]) }));
    request_subject(RESIZE_REQUEST, &format!("zones/{ZONE}"), generate)
}

pub fn regional_request() -> Subject {
    let generate = |dice: &Dice| with(&request(dice), json!({ "region": dice.seldom([REGION]) }));
    request_subject(REGION_RESIZE_REQUEST, &format!("regions/{REGION}"), generate)
}

fn config_subject(token: &'static str, location: &str, group: &str, generate: fn(&Dice) -> Json) -> Subject {
    let program = |role| json!({ group: NAMED, "preservedState": { "metadata": { "role": role } }, "removeInstanceOnDestroy": true });
    Subject {
        token,
        collection: format!("projects/{PROJECT}/{location}/instanceGroupManagers/{NAMED}"),
        before: program("replica"),
        after: program("primary"),
        generate,
        kept: &[],
        yielding: &[],
        incidental: &["fingerprint", "status"],
        assumed: json!({}),
    }
}

fn request_subject(token: &'static str, location: &str, generate: fn(&Dice) -> Json) -> Subject {
    Subject {
        token,
        collection: format!("projects/{PROJECT}/{location}/instanceGroupManagers/{QUEUED}/resizeRequests"),
        before: json!({ "instanceGroupManager": QUEUED, "resizeBy": 1 }),
        after: json!({ "instanceGroupManager": QUEUED, "resizeBy": 2 }),
        generate,
        kept: &[],
        yielding: &[],
        incidental: &["status"],
        assumed: json!({}),
    }
}

fn config(dice: &Dice) -> Json {
    let fate = || dice.maybe(["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]);
    let disk = |device: &str| {
        json!({
            "deviceName": device,
            "source": dice.pick([format!("{device}-1"), format!("projects/{PROJECT}/zones/{ZONE}/disks/{device}-2")]),
            "mode": dice.maybe(["READ_ONLY", "READ_WRITE"]),
            "deleteRule": fate(),
        })
    };
    let addresses = || {
        let address = dice.pick([json!({ "address": "reserved" }), json!({ "literal": "10.0.0.5" })]);
        dice.maybe([[json!({ "interfaceName": "nic0", "ipAddress": address, "autoDelete": fate() })]])
    };
    json!({
        "name": dice.seldom(["db-1"]),
        "project": dice.seldom([PROJECT]),
        "minimalAction": dice.maybe(["NONE", "RESTART"]),
        "mostDisruptiveAllowedAction": dice.maybe(["REPLACE"]),
        "removeInstanceOnDestroy": dice.maybe([true, false]),
        "removeInstanceStateOnDestroy": dice.maybe([true, false]),
        "deletionPolicy": dice.maybe(["DELETE"]),
        "preservedState": {
            "metadata": dice.pick([json!({ "role": "primary" }), json!({ "role": "replica", "shard": "two" })]),
            "disks": dice.maybe([dice.some([disk("data"), disk("logs")])]),
            "internalIps": addresses(),
            "externalIps": addresses(),
        },
    })
}

fn request(dice: &Dice) -> Json {
    json!({
        "name": dice.seldom(["more"]),
        "project": dice.seldom([PROJECT]),
        "instanceGroupManager": QUEUED,
        "resizeBy": dice.pick([1, 2]),
        "description": dice.pick(["training", "rendering"]),
        "requestedRunDuration": dice.maybe([json!({ "seconds": dice.pick(["600", "86400"]), "nanos": dice.maybe([5]) })]),
        "deletionPolicy": dice.maybe(["DELETE"]),
    })
}
