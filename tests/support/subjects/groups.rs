//! Zonal and regional groups.

use super::{Dice, Subject};
use crate::support::*;

const KEPT: &[(&str, &str)] = &[
    ("/targetSize", "/targetSize"),
    ("/targetStoppedSize", "/targetStoppedSize"),
    ("/targetSuspendedSize", "/targetSuspendedSize"),
    ("/targetSizePolicies", "/targetSizePolicy"),
    ("/standbyPolicy/mode", "/standbyPolicy/mode"),
    ("/standbyPolicy/initialDelaySec", "/standbyPolicy/initialDelaySec"),
    ("/updatePolicy", "/updatePolicy"),
    ("/updatePolicy/maxSurgeFixed", "/updatePolicy/maxSurge/fixed"),
    ("/updatePolicy/maxUnavailableFixed", "/updatePolicy/maxUnavailable/fixed"),
    ("/instanceLifecyclePolicy", "/instanceLifecyclePolicy"),
    ("/instanceLifecyclePolicy/onRepair", "/instanceLifecyclePolicy/onRepair"),
    ("/distributionPolicyZones", "/distributionPolicy/zones"),
    ("/distributionPolicyTargetShape", "/distributionPolicy/targetShape"),
];

pub fn zonal() -> Subject {
    let generate = |dice: &Dice| with(&common(dice), json!({ "zone": dice.seldom([ZONE]) }));
    subject(ZONAL, &format!("zones/{ZONE}"), generate)
}

pub fn regional() -> Subject {
    subject(REGIONAL, &format!("regions/{REGION}"), spread)
}

fn subject(token: &'static str, location: &str, generate: fn(&Dice) -> Json) -> Subject {
    // A change that rolls VMs would take the size into its patch, and leave no resize to test.
    let after = json!({
        "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 300 },
        "namedPorts": [{ "name": "http", "port": 8080 }],
        "targetSize": 2,
    });
    Subject {
        token,
        collection: format!("projects/{PROJECT}/{location}/instanceGroupManagers"),
        before: group(json!({ "targetSize": 1, "namedPorts": [{ "name": "http", "port": 80 }] })),
        after: group(after),
        generate,
        kept: KEPT,
        yielding: &["/versions/name"],
        incidental: &["calculated", "currentActions", "fingerprint", "instanceGroup", "status"],
        assumed: json!({ "allowChangingZone": "NO", "boot": false, "initialDelaySec": 0, "mode": "READ_WRITE", "rank": 0, "type": "PERSISTENT" }),
    }
}

fn common(dice: &Dice) -> Json {
    let port = |name| json!({ "name": name, "port": dice.pick([80, 8080]) });
    let map = || dice.maybe([json!({ "tier": dice.pick(["web", "api"]), "team": dice.maybe(["red", ""]) })]);
    let waits = dice.one_in(8);
    json!({
        "name": dice.seldom(["front"]),
        "project": dice.seldom([PROJECT]),
        "baseInstanceName": if dice.one_in(12) { "vm" } else { "web" },
        "description": dice.maybe(["one", " two\n", ""]),
        "versions": versions(dice),
        "updatePolicy": dice.maybe([update_policy(dice)]),
        "allInstancesConfig": dice.maybe([json!({ "labels": map(), "metadata": map() })]),
        "autoHealingPolicies": dice.maybe([
            json!({ "healthCheck": dice.pick(["alive", "global/healthChecks/ready"]), "initialDelaySec": dice.pick([0, 300]) }),
        ]),
        "instanceLifecyclePolicy": dice.maybe([json!({
            "defaultActionOnFailure": dice.maybe(["REPAIR", "DO_NOTHING"]),
            "forceUpdateOnRepair": dice.maybe(["YES", "NO"]),
            "onFailedHealthCheck": dice.maybe(["DEFAULT_ACTION", "REPAIR", "DO_NOTHING"]),
            "onRepair": dice.maybe([json!({ "allowChangingZone": "NO" })]),
        })]),
        "targetSize": dice.pick([json!(null), json!(0), json!(2), json!(10), json!(12)]),
        "targetStoppedSize": dice.seldom([0, 1]),
        "targetSuspendedSize": dice.seldom([0, 1]),
        "standbyPolicy": dice.maybe([
            json!({ "mode": dice.maybe(["MANUAL", "SCALE_OUT_POOL"]), "initialDelaySec": dice.maybe([0, 5]) }),
        ]),
        "targetSizePolicies": dice.seldom([[json!({ "mode": "INDIVIDUAL" })]]),
        "listManagedInstancesResults": dice.maybe(["PAGELESS", "PAGINATED"]),
        "statefulDisks": preserved(dice, "deviceName", ["data", "logs"]),
        "statefulInternalIps": preserved(dice, "interfaceName", ["nic0"]),
        "statefulExternalIps": preserved(dice, "interfaceName", ["nic0"]),
        "namedPorts": dice.maybe([dice.some([port("http"), port("http"), port("admin")]), json!([])]),
        "targetPools": dice.maybe([dice.some(["pool-a", "regions/us-central1/targetPools/pool-b"])]),
        "resourcePolicies": dice.seldom([json!({ "workloadPolicy": dice.pick(["fast", "close"]) })]),
        "params": dice.seldom([json!({ "resourceManagerTags": { "tagKeys/1": "tagValues/2" } })]),
        "deletionPolicy": dice.maybe(["DELETE"]),
        "waitForInstances": dice.maybe([waits]),
        "progressDeadlineSec": dice.maybe([600]),
        "rollout": if dice.one_in(8) { rollout(dice) } else { Json::Null },
        "restartTrigger": dice.seldom(["same"]),
        "recreateTrigger": dice.seldom(["same"]),
        // An opportunistic group never becomes UPDATED by itself.
        "waitForInstancesStatus": dice.maybe([if waits { "STABLE" } else { "UPDATED" }]),
        // With true, Google does not get all that the program asks for. The simulation of fleets has that case.
        "releasedByFleet": dice.seldom([false]),
    })
}

fn rollout(dice: &Dice) -> Json {
    let stages = json!([{ "instances": 1, "bakeSec": 0, "requireApproval": false }, { "percent": 50 }]);
    // As dry runs they need nothing to answer them.
    let dry_run = |source| {
        let settings =
            json!({ "dryRun": true, "intervalSec": 60, "initialDelaySec": 0, "failureLimit": 1, "onNoData": "PASS" });
        with(&settings, source)
    };
    let server = json!({ "url": "http://checks.example/prometheus", "headers": { "X-Team": "shop-front" } });
    let checks = json!([
        dry_run(
            json!({ "name": "errors", "prometheus": with(&server, json!({ "query": "errors_total", "min": 0, "max": 0.5 })) })
        ),
        dry_run(json!({ "name": "pages", "alerts": { "policies": ["1234567890"] } })),
        dry_run(json!({ "name": "smoke", "http": server })),
    ]);
    let rollout = json!({
        "bakeSec": dice.maybe([0]),
        "loadBalancerHealth": dice.maybe([false]),
        "checks": dice.maybe([checks]),
        // The simulator is the provider's proxy, so it is what answers this.
        "checkUrls": dice.maybe([["http://checks.example/sim/settings"]]),
        "onFailure": dice.maybe(["ROLLBACK", "HOLD"]),
        "approval": dice.maybe(["none"]),
        "approvalWaitSec": dice.maybe([0]),
        "rollbackWindow": dice.maybe([0, 1]),
    });
    let rollout = with(
        &rollout,
        dice.pick([json!({ "maxUnhealthy": dice.maybe([0, 1]) }), json!({ "maxUnhealthyPercent": 10 })]),
    );
    with(&rollout, dice.pick([json!({ "stages": stages }), json!({ "plan": "waves" })]))
}

fn versions(dice: &Dice) -> Json {
    let spelled = |name: &str| dice.pick([name.to_owned(), template(name), link(&template(name))]);
    let main = json!({
        "instanceTemplate": dice.pick([spelled("web-v1"), spelled("web-v2")]),
        "name": dice.maybe(["blue", "green"]),
    });
    let size = dice.pick([json!({ "fixed": dice.pick([0, 1]) }), json!({ "percent": 50 })]);
    let canary = json!({ "instanceTemplate": spelled("web-v3"), "name": dice.maybe(["canary"]), "targetSize": size });
    dice.pick([json!([main]), json!([main]), json!([main, canary]), json!([canary, main])])
}

fn update_policy(dice: &Dice) -> Json {
    let limit = |name: &str| {
        let (fixed, percent) = (format!("{name}Fixed"), format!("{name}Percent"));
        dice.pick([json!({}), json!({ fixed: dice.pick([0, 3, 4]) }), json!({ percent: dice.pick([0, 30, 50]) })])
    };
    let policy = json!({
        "type": dice.pick(["PROACTIVE", "OPPORTUNISTIC"]),
        "minimalAction": dice.pick(["REFRESH", "RESTART", "REPLACE"]),
        "mostDisruptiveAllowedAction": dice.maybe(["RESTART", "REPLACE"]),
        "replacementMethod": dice.maybe(["SUBSTITUTE", "RECREATE"]),
        "minReadySec": dice.maybe([0, 5]),
    });
    with(&with(&policy, limit("maxSurge")), limit("maxUnavailable"))
}

fn preserved<const N: usize>(dice: &Dice, key: &str, names: [&str; N]) -> Json {
    let entry = |name| json!({ key: name, "deleteRule": dice.maybe(["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]) });
    if dice.one_in(4) { dice.some(names.map(entry)) } else { Json::Null }
}

fn spread(dice: &Dice) -> Json {
    let mut program = common(dice);
    program["region"] = dice.seldom([REGION]);
    program["distributionPolicyZones"] = dice.seldom([dice.some(["us-central1-a", "zones/us-central1-b"])]);
    program["distributionPolicyTargetShape"] = dice.maybe(["EVEN", "BALANCED", "ANY"]);
    if program["updatePolicy"].is_object() {
        program["updatePolicy"]["instanceRedistributionType"] = dice.pick([Some("NONE"), Some("PROACTIVE"), None]);
    }
    if dice.one_in(3) {
        let selections =
            [selection(dice, "small", ["e2-small", "e2-medium"]), selection(dice, "big", ["n2-standard-8"])];
        program["instanceFlexibilityPolicy"] = json!({ "instanceSelections": dice.some(selections) });
        program["distributionPolicyTargetShape"] = dice.pick(["BALANCED", "ANY"]);
        program["updatePolicy"] =
            with(&update_policy(dice), json!({ "type": "OPPORTUNISTIC", "instanceRedistributionType": "NONE" }));
        program["instanceLifecyclePolicy"] =
            json!({ "forceUpdateOnRepair": "YES", "onRepair": { "allowChangingZone": dice.maybe(["YES", "NO"]) } });
    }
    program
}

fn selection<const N: usize>(dice: &Dice, name: &str, machine_types: [&str; N]) -> Json {
    let key = || {
        dice.maybe([
            json!({ "kmsKeySelfLink": "projects/shop/locations/us/keyRings/r/cryptoKeys/k", "kmsKeyServiceAccount": "kms@shop.example" }),
            json!({ "rawKey": dice.pick(["b25l", "dHdv"]) }),
            json!({ "rsaEncryptedKey": "d3JhcHBlZA==" }),
        ])
    };
    let entries = |key| dice.maybe([[json!({ "key": key, "value": dice.pick(["one", "two"]) })]]);
    let boot = json!({
        "boot": true,
        "deviceName": dice.maybe(["root"]),
        "autoDelete": dice.maybe([true, false]),
        "interface": dice.maybe(["SCSI", "NVME"]),
        "type": dice.maybe(["PERSISTENT"]),
        "architecture": dice.maybe(["X86_64"]),
        "diskName": dice.maybe(["root"]),
        "diskSizeGb": dice.maybe([20, 50]),
        "diskType": dice.maybe(["hyperdisk-balanced"]),
        "provisionedIops": dice.maybe([3000]),
        "provisionedThroughput": dice.maybe([140]),
        "sourceImage": "projects/debian-cloud/global/images/family/debian-12",
        "sourceImageEncryptionKey": key(),
        "diskEncryptionKey": key(),
        "labels": entries("tier"),
        "resourceManagerTags": entries("tagKeys/1"),
        "guestOsFeatures": dice.maybe([["GVNIC"]]),
        "resourcePolicies": dice.maybe(["nightly"]),
    });
    let second = dice.pick([
        json!({ "sourceSnapshot": "global/snapshots/seed", "sourceSnapshotEncryptionKey": key() }),
        json!({ "source": "shared", "mode": "READ_ONLY", "autoDelete": false }),
    ]);
    json!({
        "name": name,
        "machineTypes": dice.some(machine_types),
        "rank": dice.maybe([0, 1]),
        "minCpuPlatform": dice.maybe(["Intel Ice Lake"]),
        "disks": dice.maybe([json!([boot]), json!([boot, second])]),
    })
}
