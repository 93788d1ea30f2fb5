//! Every example through its whole life.

use std::path::Path;

use crate::support::*;

const EXAMPLES: [&str; 11] = [
    "auto-healing",
    "canary",
    "cluster",
    "look-up",
    "node-pool",
    "rollout-plan",
    "staged-rollout",
    "standby",
    "stateful",
    "workload-policy",
    "yandex",
];

/// `tests/packages` runs these.
const LANGUAGE_EXAMPLES: [&str; 7] = ["fleet", "fleet-typescript", "go", "java", "python", "typescript", "yaml"];

/// An edit to the program, and what Google's object holds at a JSON pointer before and after it.
struct Change {
    edit: (&'static str, &'static str),
    field: &'static str,
    before: Json,
    after: Json,
}

fn folder() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"))
}

/// What an example's first `up` made.
struct Deployed {
    outputs: Json,
    /// Google's objects, by their names in the program.
    objects: Json,
}

/// Starts from an empty project.
async fn live_whole_life(example: &str, change: Change) -> Deployed {
    live_whole_life_in(&Cloud::empty(100.0).await, example, change).await
}

/// The `change` is to the example's group, or else to its first resource.
async fn live_whole_life_in(cloud: &Cloud, example: &str, change: Change) -> Deployed {
    let program = std::fs::read_to_string(folder().join(example).join("Pulumi.yaml")).unwrap();
    let stack = Stack::new(cloud, &program);
    let text = |resource: &Json, key: &str| resource[key].as_str().unwrap().to_owned();
    let changing = |resources: &[Json]| {
        let group = resources.iter().find(|resource| text(resource, "type").ends_with("InstanceGroupManager"));
        ["type", "id"].map(|key| text(group.unwrap_or(&resources[0]), key))
    };

    stack.run(&["up"]);
    let (first, mut deployed) = (stack.resources(), Deployed { outputs: stack.outputs(), objects: json!({}) });
    for resource in &first {
        deployed.objects[text(resource, "urn").rsplit("::").next().unwrap()] = cloud.get(&text(resource, "id")).await;
    }
    assert_eq!(cloud.get(&changing(&first)[1]).await.pointer(change.field), Some(&change.before));
    stack.assert_no_changes();

    assert!(program.contains(change.edit.0));
    stack.write("Pulumi.yaml", &program.replace(change.edit.0, change.edit.1));
    stack.run(&["up"]);
    let [token, id] = changing(&stack.resources());
    assert_eq!(cloud.get(&id).await.pointer(change.field), Some(&change.after));

    cloud.take_requests().await;
    stack.run(&["refresh", "--skip-preview", "--expect-no-changes"]);
    stack.assert_no_changes();

    let second = Stack::blank(cloud);
    let generated = second.import(&token, &id);
    second.assert_no_changes();

    for noise in [
        "selfLink",
        "fingerprint",
        "uniqueId",
        "statuses",
        "PAGELESS",
        "SUBSTITUTE",
        "INDIVIDUAL",
        "REPAIR",
        "EVEN",
        "waitFor",
        "deletionPolicy",
        "number",
        "__",
    ] {
        assert!(!generated.contains(noise), "{noise} in:\n{generated}");
    }
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);

    stack.run(&["destroy", "--skip-preview"]);
    for id in first.iter().map(|resource| text(resource, "id")).chain([id]) {
        assert!(cloud.get(&id).await.is_null(), "{id} is left");
    }
    assert!(stack.resources().is_empty());
    deployed
}

#[test]
fn no_example_goes_untested() {
    let folders = folder().read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let mut found: Vec<_> = folders.map(|entry| entry.file_name()).collect();
    found.sort();
    // `make lint` checks the workflow, and the guides run theirs.
    let of_guides = ["changing-zones", "first-fleet", "load-balancer", "rehearsal", "safe-release"];
    let tested_elsewhere = [&LANGUAGE_EXAMPLES[..], &of_guides, &["github-actions"]].concat();
    found.retain(|name| !tested_elsewhere.iter().any(|other| name == other));
    assert_eq!(found, EXAMPLES);
}

#[tokio::test]
async fn staged_rollout() {
    let change =
        Change { edit: ("targetSize: 4", "targetSize: 5"), field: "/targetSize", before: json!(4), after: json!(5) };
    live_whole_life("staged-rollout", change).await;
}

#[tokio::test]
async fn auto_healing() {
    let change =
        Change { edit: ("8888", "9999"), field: "/namedPorts/0/port", before: json!(8888), after: json!(9999) };
    let Deployed { outputs, objects } = live_whole_life("auto-healing", change).await;
    let instance_groups = link("projects/shop/zones/us-central1-a/instanceGroups/shop-");
    assert!(outputs["instanceGroup"].as_str().unwrap().starts_with(&instance_groups), "{outputs}");

    let (group, check) = (&objects["shop"], &objects["alive"]);
    assert_eq!(group["instanceTemplate"], objects["machine"]["selfLink"]);
    assert_eq!(group["targetPools"], json!([objects["pool"]["selfLink"]]));
    assert_eq!(group["autoHealingPolicies"], json!([{ "healthCheck": check["selfLink"], "initialDelaySec": 300 }]));
    assert_eq!((&check["unhealthyThreshold"], &check["httpHealthCheck"]["port"]), (&json!(10), &json!(8080)));
}

#[tokio::test]
async fn canary() {
    let edit = ("fixed: 1", "fixed: 3");
    let change = Change { edit, field: "/versions/0/targetSize/calculated", before: json!(4), after: json!(2) };
    live_whole_life("canary", change).await;
}

#[tokio::test]
async fn standby() {
    let edit = ("targetSuspendedSize: 2", "targetSuspendedSize: 0");
    let change = Change { edit, field: "/targetSuspendedSize", before: json!(2), after: json!(0) };
    live_whole_life("standby", change).await;
}

#[tokio::test]
async fn workload_policy() {
    let (before, after) = (json!("GPU machines for training runs"), json!("GPU machines for tuning runs"));
    let change = Change { edit: ("for training", "for tuning"), field: "/description", before, after };
    let objects = live_whole_life("workload-policy", change).await.objects;
    assert_eq!(objects["training"]["resourcePolicies"]["workloadPolicy"], objects["close"]["selfLink"]);

    let machine = &objects["machine"]["properties"];
    let image = "projects/debian-cloud/global/images/debian-11-bullseye-v20260101";
    assert_eq!(
        machine["disks"][0]["initializeParams"],
        json!({ "diskType": "hyperdisk-balanced", "sourceImage": image })
    );
    let scopes = ["compute.readonly", "devstorage.read_only", "userinfo.email"];
    let scopes = scopes.map(|scope| format!("https://www.googleapis.com/auth/{scope}"));
    assert_eq!(machine["serviceAccounts"][0]["scopes"], json!(scopes));
}

#[tokio::test]
async fn stateful() {
    let change = Change {
        edit: ("data, deleteRule: NEVER", "data, deleteRule: ON_PERMANENT_INSTANCE_DELETION"),
        field: "/statefulPolicy/preservedState/disks/data/autoDelete",
        before: json!("NEVER"),
        after: json!("ON_PERMANENT_INSTANCE_DELETION"),
    };
    live_whole_life("stateful", change).await;
}

#[tokio::test]
async fn look_up() {
    let change =
        Change { edit: ("targetSize: 3", "targetSize: 6"), field: "/targetSize", before: json!(3), after: json!(6) };
    let outputs = live_whole_life("look-up", change).await.outputs;
    let read = json!({ "updateType": "OPPORTUNISTIC", "standbyMode": "MANUAL", "labels": { "tier": "api" }, "isStateful": false });
    assert_eq!(outputs, read);
}

#[tokio::test]
async fn cluster() {
    let field = "/maintenancePolicy/window/dailyMaintenanceWindow/startTime";
    let change = Change { edit: ("03:00", "04:30"), field, before: json!("03:00"), after: json!("04:30") };
    let Deployed { outputs, objects } = live_whole_life("cluster", change).await;
    let cluster = &objects["main"];
    assert_eq!(cluster["nodePools"], json!([objects["work"]]));
    assert_eq!(cluster["currentNodeCount"], 2);
    assert_eq!(
        outputs,
        json!({ "endpoint": "192.0.2.1", "certificate": cluster["masterAuth"]["clusterCaCertificate"] })
    );
}

#[tokio::test]
async fn node_pool() {
    let cloud = Cloud::empty(100.0).await;
    cloud.add_cluster(&format!("projects/{PROJECT}/locations/{ZONE}/clusters/main")).await;
    let (before, after) = (json!("e2-standard-2"), json!("e2-standard-4"));
    let change = Change { edit: ("e2-standard-2", "e2-standard-4"), field: "/config/machineType", before, after };
    let Deployed { outputs, objects } = live_whole_life_in(&cloud, "node-pool", change).await;
    let (pool, version) = (&objects["batch"], "1.33.5-gke.1201000");
    let expected = json!({ "groups": pool["instanceGroupUrls"], "version": version, "newestVersion": version, "endpoint": "192.0.2.1" });
    assert_eq!(outputs, expected);
    assert_eq!((&pool["autoscaling"]["enabled"], &pool["config"]["spot"]), (&json!(true), &json!(true)));
}

#[tokio::test]
async fn rollout_plan() {
    let change = Change {
        edit: ("us-central1-a", "us-central1-b"),
        field: "/waves/0/selectors/0/locationSelector/includedLocations/0",
        before: json!("us-central1-a"),
        after: json!("us-central1-b"),
    };
    live_whole_life("rollout-plan", change).await;
}
