//! Every example through its whole life.

use std::path::Path;

use crate::support::*;

const EXAMPLES: [&str; 7] =
    ["auto-healing", "canary", "look-up", "rollout-plan", "standby", "stateful", "workload-policy"];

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

/// Returns the stack's outputs as they were after the first `up`.
async fn live_whole_life(cloud: &Cloud, example: &str, config: &[(&str, &str)], change: Change) -> Json {
    let program = std::fs::read_to_string(folder().join(example).join("Pulumi.yaml")).unwrap();
    let stack = Stack::new(cloud, &program);
    config.iter().for_each(|(key, value)| drop(stack.run(&["config", "set", key, value])));
    let only_resource = || {
        let [resource] = stack.resources().try_into().unwrap();
        (resource["type"].as_str().unwrap().to_owned(), resource["id"].as_str().unwrap().to_owned())
    };

    stack.run(&["up"]);
    let outputs = stack.outputs();
    assert_eq!(cloud.get(&only_resource().1).await.pointer(change.field), Some(&change.before));
    stack.assert_no_changes();

    assert!(program.contains(change.edit.0));
    stack.write("Pulumi.yaml", &program.replace(change.edit.0, change.edit.1));
    stack.run(&["up"]);
    let (token, id) = only_resource();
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
    assert!(cloud.get(&id).await.is_null() && cloud.groups().await.is_empty());
    assert!(stack.resources().is_empty());
    outputs
}

#[test]
fn no_example_goes_untested() {
    let folders = folder().read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let mut found: Vec<_> = folders.map(|entry| entry.file_name()).collect();
    found.sort();
    assert_eq!(found, EXAMPLES);
}

#[tokio::test]
async fn auto_healing() {
    let cloud = Cloud::start().await;
    let id = cloud.get(&template("web-v1")).await["id"].as_str().unwrap().to_owned();
    let unique_link = format!("{}?uniqueId={id}", link(&template("web-v1")));
    let config = [
        ("template", unique_link.as_str()),
        ("healthCheck", "projects/shop/global/healthChecks/alive"),
        ("targetPool", "projects/shop/regions/us-central1/targetPools/pool-a"),
    ];
    let change =
        Change { edit: ("8888", "9999"), field: "/namedPorts/0/port", before: json!(8888), after: json!(9999) };
    let outputs = live_whole_life(&cloud, "auto-healing", &config, change).await;
    let instance_groups = link("projects/shop/zones/us-central1-a/instanceGroups/shop-");
    assert!(outputs["instanceGroup"].as_str().unwrap().starts_with(&instance_groups), "{outputs}");
}

#[tokio::test]
async fn canary() {
    let edit = ("fixed: 1", "fixed: 3");
    let change = Change { edit, field: "/versions/0/targetSize/calculated", before: json!(4), after: json!(2) };
    live_whole_life(&Cloud::start().await, "canary", &[("template", "web-v1"), ("nextTemplate", "web-v2")], change)
        .await;
}

#[tokio::test]
async fn standby() {
    let edit = ("targetSuspendedSize: 2", "targetSuspendedSize: 0");
    let change = Change { edit, field: "/targetSuspendedSize", before: json!(2), after: json!(0) };
    live_whole_life(&Cloud::start().await, "standby", &[("template", &link(&template("web-v1")))], change).await;
}

#[tokio::test]
async fn workload_policy() {
    let cloud = Cloud::start().await;
    let boot = json!({ "diskType": "hyperdisk-balanced", "sourceImage": "projects/debian-cloud/global/images/family/debian-11" });
    let disks = json!([{ "boot": true, "autoDelete": true, "initializeParams": boot }]);
    cloud.add_template("gpu", json!({ "machineType": "a4-highgpu-8g", "canIpForward": false, "disks": disks })).await;
    let policy = link("projects/shop/regions/us-central1/resourcePolicies/fast");
    let (before, after) = (json!("GPU machines for training runs"), json!("GPU machines for tuning runs"));
    let change = Change { edit: ("for training", "for tuning"), field: "/description", before, after };
    live_whole_life(&cloud, "workload-policy", &[("template", "gpu"), ("workloadPolicy", &policy)], change).await;
}

#[tokio::test]
async fn stateful() {
    let change = Change {
        edit: ("data, deleteRule: NEVER", "data, deleteRule: ON_PERMANENT_INSTANCE_DELETION"),
        field: "/statefulPolicy/preservedState/disks/data/autoDelete",
        before: json!("NEVER"),
        after: json!("ON_PERMANENT_INSTANCE_DELETION"),
    };
    live_whole_life(&Cloud::start().await, "stateful", &[("template", "web-v1")], change).await;
}

#[tokio::test]
async fn look_up() {
    let change =
        Change { edit: ("targetSize: 3", "targetSize: 6"), field: "/targetSize", before: json!(3), after: json!(6) };
    let outputs = live_whole_life(&Cloud::start().await, "look-up", &[("template", "web-v1")], change).await;
    let read = json!({ "updateType": "OPPORTUNISTIC", "standbyMode": "MANUAL", "labels": { "tier": "api" }, "isStateful": false });
    assert_eq!(outputs, read);
}

#[tokio::test]
async fn rollout_plan() {
    let cloud = Cloud::start().await;
    let change = Change {
        edit: ("us-central1-a", "us-central1-b"),
        field: "/waves/0/selectors/0/locationSelector/includedLocations/0",
        before: json!("us-central1-a"),
        after: json!("us-central1-b"),
    };
    live_whole_life(&cloud, "rollout-plan", &[], change).await;
    assert!(cloud.get("projects/shop/global/rolloutPlans").await["items"].is_null(), "the replaced plan is gone too");
}
