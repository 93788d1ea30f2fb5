//! Every property of a group that can change in place is set, changed and removed.

use std::collections::BTreeSet;

use crate::support::*;

const BOTH: &[&str] = &[ZONAL, REGIONAL];
const HEALTH_CHECKS: &str = "https://www.googleapis.com/compute/beta/projects/shop/global/healthChecks";
const TEMPLATES: &str = "https://www.googleapis.com/compute/beta/projects/shop/global/instanceTemplates";
const IN_REGION: &str = "https://www.googleapis.com/compute/beta/projects/shop/regions/us-central1";

struct Case {
    tokens: &'static [&'static str],
    /// What the property needs around it.
    around: Json,
    /// JSON pointers: into the program, and into the simulator's object.
    input: &'static str,
    field: &'static str,
    /// Each input, with what the object must then hold.
    set: (Json, Json),
    changed: (Json, Json),
    removed: Removed,
}

enum Removed {
    Leaves(Json),
    KeepsLive,
    /// It is required, or its removal replaces the group, so only its block can go.
    NotAlone,
}

/// A property that Google stores as the program spells it.
fn plain(input: &'static str, field: &'static str, set: Json, changed: Json, removed: Removed) -> Case {
    mapped(input, field, (set.clone(), set), (changed.clone(), changed), removed)
}

fn mapped(
    input: &'static str,
    field: &'static str,
    set: (Json, Json),
    changed: (Json, Json),
    removed: Removed,
) -> Case {
    Case { tokens: BOTH, around: json!({}), input, field, set, changed, removed }
}

fn same_name(pointer: &'static str, set: Json, changed: Json, removed: Removed) -> Case {
    plain(pointer, pointer, set, changed, removed)
}

impl Case {
    fn around(self, around: Json) -> Self {
        Self { around, ..self }
    }

    fn only(self, tokens: &'static [&'static str]) -> Self {
        Self { tokens, ..self }
    }
}

fn gone() -> Removed {
    Removed::Leaves(Json::Null)
}

fn policy(more: Json) -> Json {
    json!({ "updatePolicy": with(&json!({ "type": "OPPORTUNISTIC", "minimalAction": "REFRESH" }), more) })
}

fn top_level() -> Vec<Case> {
    let ports = |port| json!([{ "name": "http", "port": port }]);
    let size = |pointer| same_name(pointer, json!(2), json!(0), Removed::KeepsLive);
    vec![
        same_name("/description", json!("one"), json!("two"), Removed::Leaves(json!(""))),
        same_name(
            "/listManagedInstancesResults",
            json!("PAGINATED"),
            json!("PAGELESS"),
            Removed::Leaves(json!("PAGELESS")),
        ),
        same_name("/namedPorts", ports(80), ports(8080), gone()),
        same_name("/targetSize", json!(2), json!(4), Removed::KeepsLive),
        size("/targetStoppedSize"),
        size("/targetSuspendedSize"),
        mapped(
            "/targetPools",
            "/targetPools",
            (json!(["pool-a"]), json!([format!("{IN_REGION}/targetPools/pool-a")])),
            (json!(["pool-b"]), json!([format!("{IN_REGION}/targetPools/pool-b")])),
            gone(),
        ),
        mapped(
            "/resourcePolicies/workloadPolicy",
            "/resourcePolicies/workloadPolicy",
            (json!("fast"), json!(format!("{IN_REGION}/resourcePolicies/fast"))),
            (json!("close"), json!(format!("{IN_REGION}/resourcePolicies/close"))),
            Removed::NotAlone,
        ),
        plain(
            "/distributionPolicyTargetShape",
            "/distributionPolicy/targetShape",
            json!("BALANCED"),
            json!("ANY"),
            Removed::KeepsLive,
        )
        .around(policy(json!({ "instanceRedistributionType": "NONE" })))
        .only(&[REGIONAL]),
    ]
}

fn blocks() -> Vec<Case> {
    let healing = |check: &str, delay| {
        let stored = json!([{ "healthCheck": format!("{HEALTH_CHECKS}/{check}"), "initialDelaySec": delay }]);
        (json!({ "healthCheck": check, "initialDelaySec": delay }), stored)
    };
    let (two, one) = (json!({ "a": "1", "b": "2" }), json!({ "a": "3" }));
    let other_map = json!({ "allInstancesConfig": { "labels": { "x": "y" }, "metadata": { "x": "y" } } });
    let repairs = |more| json!({ "instanceLifecyclePolicy": more });
    let repair = |pointer, set: &str, changed: &str, default: &str, other| {
        same_name(pointer, json!(set), json!(changed), Removed::Leaves(json!(default))).around(repairs(other))
    };
    let mut movable = policy(json!({ "instanceRedistributionType": "NONE" }));
    movable = with(&movable, json!({ "distributionPolicyTargetShape": "BALANCED" }));
    vec![
        mapped("/autoHealingPolicies", "/autoHealingPolicies", healing("alive", 300), healing("ready", 0), gone()),
        plain("/allInstancesConfig/labels", "/allInstancesConfig/properties/labels", two.clone(), one.clone(), gone()),
        plain("/allInstancesConfig/metadata", "/allInstancesConfig/properties/metadata", two, one, gone())
            .around(other_map),
        same_name("/standbyPolicy/mode", json!("SCALE_OUT_POOL"), json!("MANUAL"), Removed::KeepsLive),
        same_name("/standbyPolicy/initialDelaySec", json!(30), json!(60), Removed::KeepsLive),
        repair(
            "/instanceLifecyclePolicy/defaultActionOnFailure",
            "DO_NOTHING",
            "REPAIR",
            "REPAIR",
            json!({ "forceUpdateOnRepair": "NO" }),
        ),
        repair(
            "/instanceLifecyclePolicy/forceUpdateOnRepair",
            "YES",
            "NO",
            "NO",
            json!({ "defaultActionOnFailure": "REPAIR" }),
        ),
        repair(
            "/instanceLifecyclePolicy/onFailedHealthCheck",
            "REPAIR",
            "DO_NOTHING",
            "DEFAULT_ACTION",
            json!({ "forceUpdateOnRepair": "NO" }),
        ),
        same_name("/instanceLifecyclePolicy/onRepair/allowChangingZone", json!("YES"), json!("NO"), Removed::KeepsLive)
            .around(with(&movable, repairs(json!({ "forceUpdateOnRepair": "YES" }))))
            .only(&[REGIONAL]),
    ]
}

fn update_policy() -> Vec<Case> {
    let large = || with(&policy(json!({})), json!({ "targetSize": 12 }));
    let member = |pointer, set, changed, removed| same_name(pointer, set, changed, removed).around(large());
    let limit = |input, field, removed| plain(input, field, json!(30), json!(50), removed).around(large());
    vec![
        member("/updatePolicy/type", json!("PROACTIVE"), json!("OPPORTUNISTIC"), Removed::NotAlone),
        member("/updatePolicy/minimalAction", json!("RESTART"), json!("REPLACE"), Removed::NotAlone),
        member("/updatePolicy/mostDisruptiveAllowedAction", json!("RESTART"), json!("REPLACE"), gone()),
        member(
            "/updatePolicy/replacementMethod",
            json!("RECREATE"),
            json!("SUBSTITUTE"),
            Removed::Leaves(json!("SUBSTITUTE")),
        ),
        member("/updatePolicy/minReadySec", json!(60), json!(0), Removed::Leaves(json!(0))),
        member(
            "/updatePolicy/instanceRedistributionType",
            json!("NONE"),
            json!("PROACTIVE"),
            Removed::Leaves(json!("PROACTIVE")),
        )
        .only(&[REGIONAL]),
        limit("/updatePolicy/maxSurgeFixed", "/updatePolicy/maxSurge/fixed", Removed::KeepsLive),
        limit("/updatePolicy/maxSurgePercent", "/updatePolicy/maxSurge/percent", gone()),
        limit("/updatePolicy/maxUnavailableFixed", "/updatePolicy/maxUnavailable/fixed", Removed::KeepsLive),
        limit("/updatePolicy/maxUnavailablePercent", "/updatePolicy/maxUnavailable/percent", gone()),
        mapped(
            "/updatePolicy",
            "/updatePolicy/minimalAction",
            (json!({ "type": "PROACTIVE", "minimalAction": "RESTART" }), json!("RESTART")),
            (json!({ "type": "PROACTIVE", "minimalAction": "REFRESH" }), json!("REFRESH")),
            Removed::KeepsLive,
        ),
    ]
}

fn versions() -> Vec<Case> {
    let template = |name: &str| (json!(name), json!(format!("{TEMPLATES}/{name}")));
    let canary_of = |size: Json, calculated| {
        (json!({ "instanceTemplate": "web-v2", "targetSize": size }), with(&size, json!({ "calculated": calculated })))
    };
    vec![
        mapped(
            "/versions/0/instanceTemplate",
            "/versions/0/instanceTemplate",
            template("web-v2"),
            template("web-v3"),
            Removed::NotAlone,
        ),
        same_name("/versions/0/name", json!("blue"), json!("green"), gone()),
        mapped(
            "/versions/1",
            "/versions/1/targetSize",
            canary_of(json!({ "fixed": 0 }), 0),
            canary_of(json!({ "percent": 50 }), 6),
            gone(),
        )
        .around(json!({ "targetSize": 12 })),
    ]
}

fn preserved_state() -> Vec<Case> {
    type Outcome = (Json, Json);
    const DELETED: &str = "ON_PERMANENT_INSTANCE_DELETION";
    let disks = (
        (
            json!([{ "deviceName": "logs" }, { "deviceName": "data" }]),
            json!({ "data": { "autoDelete": "NEVER" }, "logs": { "autoDelete": "NEVER" } }),
        ),
        (json!([{ "deviceName": "data", "deleteRule": DELETED }]), json!({ "data": { "autoDelete": DELETED } })),
    );
    let addresses = (
        (json!([{}]), json!({ "nic0": { "autoDelete": "NEVER" } })),
        (json!([{ "interfaceName": "nic0", "deleteRule": DELETED }]), json!({ "nic0": { "autoDelete": DELETED } })),
    );
    let lists = [
        ("/statefulDisks", "/statefulPolicy/preservedState/disks", disks),
        ("/statefulInternalIps", "/statefulPolicy/preservedState/internalIPs", addresses.clone()),
        ("/statefulExternalIps", "/statefulPolicy/preservedState/externalIPs", addresses),
    ];
    let both_kinds = |(input, field, (set, changed)): (_, _, (Outcome, Outcome))| {
        let regional = mapped(input, field, set.clone(), changed.clone(), gone()).only(&[REGIONAL]);
        [
            mapped(input, field, set, changed, gone()).only(&[ZONAL]),
            regional.around(policy(json!({ "instanceRedistributionType": "NONE" }))),
        ]
    };
    lists.into_iter().flat_map(both_kinds).collect()
}

fn flexibility() -> Vec<Case> {
    let key = |name: &str| json!({ "kmsKeySelfLink": format!("projects/shop/locations/us/keyRings/r/cryptoKeys/{name}"), "kmsKeyServiceAccount": "kms@shop.example" });
    let stored_key =
        |name: &str| json!({ "kmsKeyName": key(name)["kmsKeySelfLink"], "kmsKeyServiceAccount": "kms@shop.example" });
    let image = "projects/debian-cloud/global/images/family/debian-12";
    let disks = json!([
        {
            "boot": true, "deviceName": "root", "autoDelete": false, "interface": "NVME", "mode": "READ_WRITE",
            "type": "PERSISTENT", "architecture": "ARM64", "diskName": "root", "diskSizeGb": 50,
            "diskType": "hyperdisk-balanced", "provisionedIops": 3000, "provisionedThroughput": 140,
            "sourceImage": image, "sourceImageEncryptionKey": key("image"), "diskEncryptionKey": key("disk"),
            "labels": [{ "key": "b", "value": "2" }, { "key": "a", "value": "" }], "guestOsFeatures": ["GVNIC"],
            "resourceManagerTags": [{ "key": "tagKeys/1", "value": "tagValues/2" }], "resourcePolicies": "nightly",
        },
        { "sourceSnapshot": "global/snapshots/seed", "sourceSnapshotEncryptionKey": key("snapshot") },
        { "source": "shared", "mode": "READ_ONLY", "autoDelete": false },
    ]);
    let keyed_disks = |key: &str, text: &str| {
        let keys = json!({ key: text });
        json!([
            { "boot": true, "sourceImage": image, "sourceImageEncryptionKey": keys, "diskEncryptionKey": keys },
            { "sourceSnapshot": "global/snapshots/seed", "sourceSnapshotEncryptionKey": keys },
        ])
    };
    let boot_disk = json!({
        "diskName": "root", "diskSizeGb": "50", "diskType": "hyperdisk-balanced", "provisionedIops": "3000",
        "provisionedThroughput": "140", "architecture": "ARM64", "sourceImage": image,
        "sourceImageEncryptionKey": stored_key("image"), "labels": { "a": "", "b": "2" },
        "guestOsFeatures": [{ "type": "GVNIC" }], "resourcePolicies": ["nightly"],
        "resourceManagerTags": { "tagKeys/1": "tagValues/2" },
    });
    let selections = |list| json!({ "instanceSelections": list });
    let around = with(
        &policy(json!({ "instanceRedistributionType": "NONE" })),
        json!({ "distributionPolicyTargetShape": "BALANCED", "instanceLifecyclePolicy": { "forceUpdateOnRepair": "YES" } }),
    );
    let arm = json!({ "instanceFlexibilityPolicy": selections(json!([{ "name": "arm", "machineTypes": ["c4a-standard-2"] }])) });
    vec![
        mapped(
            "/instanceFlexibilityPolicy",
            "/instanceFlexibilityPolicy/instanceSelections",
            (
                selections(json!([{ "name": "small", "machineTypes": ["n2-standard-2", "e2-small"], "rank": 1 }, { "name": "big", "machineTypes": ["n2-standard-8"] }])),
                json!({ "small": { "machineTypes": ["e2-small", "n2-standard-2"], "rank": 1 }, "big": { "machineTypes": ["n2-standard-8"] } }),
            ),
            (
                selections(json!([{ "name": "small", "machineTypes": ["n2-standard-2"], "rank": 2, "minCpuPlatform": "Intel Ice Lake" }])),
                json!({ "small": { "machineTypes": ["n2-standard-2"], "rank": 2, "minCpuPlatform": "Intel Ice Lake" } }),
            ),
            gone(),
        )
        .around(around.clone())
        .only(&[REGIONAL]),
        mapped(
            "/instanceFlexibilityPolicy/instanceSelections/0/disks",
            "/instanceFlexibilityPolicy/instanceSelections/arm/disks/0/initializeParams",
            (disks, boot_disk),
            (json!([{ "boot": true, "sourceImage": image, "diskSizeGb": 80 }]), json!({ "sourceImage": image, "diskSizeGb": "80" })),
            gone(),
        )
        .around(with(&around, arm.clone()))
        .only(&[REGIONAL]),
        // Google does not return these keys, so it is the mutation that shows each change.
        mapped(
            "/instanceFlexibilityPolicy/instanceSelections/0/disks",
            "/instanceFlexibilityPolicy/instanceSelections/arm/disks/0/boot",
            (keyed_disks("rawKey", "b3duLWtleQ=="), json!(true)),
            (keyed_disks("rsaEncryptedKey", "d3JhcHBlZA=="), json!(true)),
            gone(),
        )
        .around(with(&around, arm))
        .only(&[REGIONAL]),
    ]
}

/// These live in state alone, so `field` points into the outputs.
fn client_side() -> Vec<Case> {
    let gates =
        json!({ "bakeSec": 1, "maxUnhealthy": 1, "checkUrls": ["https://checks.example/"], "onFailure": "HOLD" });
    let stages = json!([
        { "instances": 1, "bakeSec": 2, "requireApproval": true },
        { "percent": 50, "bakeSec": 3, "requireApproval": true },
    ]);
    let gates = with(&gates, json!({ "approvalWaitSec": 4, "rollbackWindow": 1 }));
    let headers = secret(json!({ "X-Team": "shop" }));
    let prometheus = json!({ "query": "up", "min": 1, "max": 2, "url": "https://checks.example/", "headers": headers });
    let limits =
        json!({ "intervalSec": 5, "initialDelaySec": 6, "failureLimit": 7, "dryRun": true, "onNoData": "PASS" });
    let checks = json!([
        with(&limits, json!({ "name": "errors", "prometheus": prometheus })),
        with(&limits, json!({ "name": "pages", "alerts": { "policies": ["projects/shop/alertPolicies/1"] } })),
        with(&limits, json!({ "name": "smoke", "http": { "url": "https://checks.example/", "headers": headers } })),
    ]);
    let staged = with(&gates, json!({ "stages": stages, "loadBalancerHealth": true, "checks": checks }));
    let gates = with(&gates, json!({ "maxUnhealthy": null, "maxUnhealthyPercent": 10 }));
    let planned = with(&gates, json!({ "plan": link("projects/shop/global/rolloutPlans/slow"), "approval": "none" }));
    vec![
        same_name("/deletionPolicy", json!("PREVENT"), json!("ABANDON"), Removed::Leaves(json!("DELETE"))),
        same_name("/waitForInstances", json!(true), json!(false), Removed::Leaves(json!(false))),
        same_name("/rollout", staged, planned, gone()),
        same_name("/releasedByFleet", json!(true), json!(false), Removed::Leaves(json!(false))),
        same_name("/progressDeadlineSec", json!(60), json!(90), gone()),
        same_name("/waitForInstancesStatus", json!("UPDATED"), json!("STABLE"), Removed::Leaves(json!("STABLE"))),
    ]
}

/// `tree` with `value` at `pointer`, or without what is there if it is null.
fn put(mut tree: Json, pointer: &str, value: &Json) -> Json {
    let (key, rest) = pointer[1..].split_at(pointer[1..].find('/').unwrap_or(pointer.len() - 1));
    let place = match key.parse::<usize>() {
        Ok(index) => {
            let items = tree.as_array_mut().unwrap();
            items.resize(items.len().max(index + 1), Json::Null);
            &mut items[index]
        }
        Err(_) => &mut tree[key],
    };
    *place = if rest.is_empty() { value.clone() } else { put(place.take(), rest, value) };
    if let Some(items) = tree.as_array_mut() {
        items.retain(|item| !item.is_null());
    }
    tree
}

async fn set_change_and_remove(cases: Vec<Case>, is_at_google: bool) {
    let (cloud, plugin) = start().await;
    for (case, token) in cases.iter().flat_map(|case| case.tokens.iter().map(move |token| (case, token))) {
        let base = group(case.around.clone());
        let mut web = plugin.deploy(token, &base).await;
        let unique_id = web.outputs()["uniqueId"].clone();

        // It is removed from either value, since one of the two may be the default.
        let mut steps = vec![case.set.clone(), case.changed.clone()];
        for (input, stored) in [&case.changed, &case.set] {
            match &case.removed {
                Removed::Leaves(left) => steps.extend([(input.clone(), stored.clone()), (Json::Null, left.clone())]),
                Removed::KeepsLive => steps.extend([(input.clone(), stored.clone()), (Json::Null, stored.clone())]),
                Removed::NotAlone => {}
            }
        }
        for (step, (input, stored)) in steps.iter().enumerate() {
            let context = format!("{token} {} = {input}", case.input);
            let program = put(base.clone(), case.input, input);
            let plan = web.plan(&program).await.expect(&context);
            assert!(!plan.replaces && (plan.changes || step > 1), "{context}: {plan:?}");
            cloud.take_requests().await;

            web.up(&program).await.expect(&context);
            let holder = if is_at_google { cloud.get(web.id()).await } else { web.outputs().clone() };
            assert_eq!(revealed(holder.pointer(case.field).unwrap_or(&Json::Null)), revealed(stored), "{context}");
            assert_eq!(!cloud.take_mutations().await.is_empty(), plan.changes && is_at_google, "{context}");
            assert_eq!(web.outputs()["uniqueId"], unique_id, "{context}");
            web.assert_no_changes(&program).await;
            assert_eq!(web.refresh().await.unwrap(), Plan::default(), "{context}");
            web.assert_no_changes(&program).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn top_level_properties() {
    set_change_and_remove(top_level(), true).await;
}

#[tokio::test(start_paused = true)]
async fn healing_overrides_standby_and_repairs() {
    set_change_and_remove(blocks(), true).await;
}

#[tokio::test(start_paused = true)]
async fn the_update_policy() {
    set_change_and_remove(update_policy(), true).await;
}

#[tokio::test(start_paused = true)]
async fn versions_and_canaries() {
    set_change_and_remove(versions(), true).await;
}

#[tokio::test(start_paused = true)]
async fn stateful_disks_and_addresses() {
    set_change_and_remove(preserved_state(), true).await;
}

#[tokio::test(start_paused = true)]
async fn instance_flexibility_and_its_disks() {
    set_change_and_remove(flexibility(), true).await;
}

#[tokio::test(start_paused = true)]
async fn the_providers_own_settings_cause_no_mutation() {
    set_change_and_remove(client_side(), false).await;
}

/// The dotted paths of the values in a program, without list indexes.
fn given_paths(value: &Json, path: &str, found: &mut BTreeSet<String>) {
    found.insert(path.to_owned());
    value.as_array().into_iter().flatten().for_each(|item| given_paths(item, path, found));
    value.as_object().into_iter().flatten().for_each(|(key, item)| given_paths(item, &format!("{path}.{key}"), found));
}

fn updatable_paths(schema: &Json, properties: &Json, path: &str, found: &mut BTreeSet<String>) {
    for (name, property) in
        properties.as_object().unwrap().iter().filter(|(_, one)| one["willReplaceOnChanges"] != true)
    {
        found.insert(format!("{path}.{name}"));
        if let Some(reference) = property["$ref"].as_str().or(property["items"]["$ref"].as_str()) {
            let members = &schema["types"][reference.strip_prefix("#/types/").unwrap()]["properties"];
            updatable_paths(schema, members, &format!("{path}.{name}"), found);
        }
    }
}

#[test]
fn the_cases_cover_every_updatable_property_in_the_schema() {
    let cases = [top_level(), blocks(), update_policy(), versions(), preserved_state(), flexibility(), client_side()];
    for token in BOTH {
        let (schema, mut updatable, mut covered) = (mig::resources::schema(), BTreeSet::new(), BTreeSet::new());
        updatable_paths(&schema, &schema["resources"][token]["inputProperties"], "", &mut updatable);
        for case in cases.iter().flatten().filter(|case| case.tokens.contains(token)) {
            let steps: Vec<_> = case.input.split('/').filter(|step| step.parse::<usize>().is_err()).collect();
            covered.extend((1..steps.len()).map(|length| steps[..length].join(".")));
            [&case.set.0, &case.changed.0]
                .into_iter()
                .for_each(|input| given_paths(input, &steps.join("."), &mut covered));
        }
        // Google lets only a regional group change it from its default, and the validation tests hold a zonal one to that.
        let is_fixed = |path: &str| *token == ZONAL && path.starts_with(".instanceLifecyclePolicy.onRepair");
        // A trigger is not stored at Google; the rollout tests set, change and remove each.
        let is_elsewhere = |path: &str| is_fixed(path) || path.ends_with("Trigger");
        let missing: Vec<_> = updatable.difference(&covered).filter(|path| !is_elsewhere(path)).collect();
        assert!(missing.is_empty(), "{token}: {missing:#?}");
    }
}
