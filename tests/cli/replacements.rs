//! Replacements under the real engine, whichever option asks for them.

use crate::support::*;

const URN: &str = "urn:pulumi:dev::tests::mig:compute/instanceGroupManager:InstanceGroupManager::web";

async fn deployed(token: &str, program: &Json, options: Json) -> (Cloud, Stack) {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    stack.declare(token, program, options);
    stack.up();
    (cloud, stack)
}

#[tokio::test]
async fn a_broken_successor_leaves_the_stack_with_the_group_that_serves() {
    let healing = json!({ "healthCheck": "alive", "initialDelaySec": 20 });
    let program = group(json!({ "targetSize": 2, "autoHealingPolicies": healing, "rollout": { "bakeSec": 0 } }));
    let (cloud, stack) = deployed(ZONAL, &program, json!({})).await;
    let old = cloud.groups().await;
    cloud.add_faulty_template("broken", "unhealthy").await;
    let broken = json!({ "baseInstanceName": "other", "versions": [{ "instanceTemplate": "broken" }], "progressDeadlineSec": 1 });
    stack.declare(ZONAL, &with(&program, broken), json!({}));
    assert_mentions(&stack.fail(&["up"]), &["its 2 VMs are deleted once the new group serves", "was deleted again"]);

    stack.declare(ZONAL, &program, json!({}));
    stack.assert_no_changes();
    assert_eq!(cloud.groups().await, old);
}

#[tokio::test]
async fn an_ignored_generated_name_neither_deletes_first_nor_clashes_with_its_prefix() {
    let ignored = json!({ "ignoreChanges": ["name", "a[b"] });
    let (cloud, stack) = deployed(ZONAL, &group(json!({})), ignored.clone()).await;
    stack.up();
    cloud.take_requests().await;
    stack.declare(ZONAL, &group(json!({ "baseInstanceName": "other" })), ignored.clone());
    stack.up();
    assert_eq!(cloud.take_mutations().await[0]["method"], "POST");

    let (_cloud, stack) = deployed(TEMPLATE, &machine(json!({ "namePrefix": "web-" })), ignored).await;
    stack.assert_no_changes();
}

#[tokio::test]
async fn a_forced_replacement_of_a_fixed_name_says_what_to_do() {
    let program = group(json!({ "name": "web" }));
    let (_cloud, stack) = deployed(ZONAL, &program, json!({})).await;
    assert_mentions(
        &stack.fail(&["up", "--skip-preview", "--replace", URN]),
        &["as under --replace", "deleteBeforeReplace"],
    );

    stack.declare(
        ZONAL,
        &with(&program, json!({ "description": "new" })),
        json!({ "replaceOnChanges": ["description"] }),
    );
    let printed = stack.fail(&["up", "--skip-preview"]);
    assert!(printed.contains("deleteBeforeReplace") && !printed.contains("pulumi import"), "{printed}");
}

#[tokio::test]
async fn no_forced_replacement_moves_a_group_in_silence() {
    let (cloud, mut stack) = deployed(ZONAL, &group(json!({})), json!({})).await;
    let old = cloud.groups().await.remove(0);
    stack.set_variable("GOOGLE_ZONE", "us-central1-b");
    stack.declare(ZONAL, &group(json!({ "description": "new" })), json!({ "replaceOnChanges": ["description"] }));
    assert_mentions(&stack.fail(&["preview"]), &["zone us-central1-b in place of us-central1-a"]);

    stack.declare(ZONAL, &group(json!({})), json!({}));
    let printed = stack.fail(&["up", "--skip-preview", "--replace", URN]);
    assert_mentions(&printed, &["it was kept", "zone us-central1-b in place of us-central1-a"]);
    assert!(cloud.groups().await.contains(&old));
}

#[tokio::test]
async fn a_new_template_is_information_that_shows_once_among_the_rows() {
    let (_cloud, stack) = deployed(TEMPLATE, &machine(json!({})), json!({})).await;
    stack.declare(TEMPLATE, &machine(json!({ "machineType": "e2-medium" })), json!({}));
    let printed = stack.up();
    let (rows, summary) = printed.split_once("Diagnostics:").unwrap();
    assert_eq!([rows, summary].map(|part| part.matches("replaces the template").count()), [1, 1], "{printed}");
    assert!(!printed.contains("warning"), "{printed}");
}

#[tokio::test]
async fn a_group_is_not_lost_when_its_partial_state_exceeds_the_engines_limit_on_trailers() {
    let cloud = Cloud::start().await;
    cloud.add_faulty_template("missing", "bad-image").await;
    let mut stack = Stack::blank(&cloud);
    stack.set_variable("GRPC_GO_EXPERIMENTAL_ENABLE_8KB_DEFAULT_HEADER_LIST_SIZE", "true");
    let declare = |template: &str| {
        let large = json!({ "metadata": { "script": "x".repeat(20_000) } });
        let more = json!({ "targetSize": 1, "waitForInstances": true, "allInstancesConfig": large, "versions": [{ "instanceTemplate": template }] });
        let policy = json!({ "type": "PROACTIVE", "minimalAction": "REPLACE" });
        stack.declare(ZONAL, &with(&group(more), json!({ "updatePolicy": policy })), json!({}));
    };
    declare("missing");
    assert_mentions(&stack.fail(&["up", "--skip-preview"]), &["RESOURCE_NOT_FOUND", "reads it again"]);
    assert_mentions(&stack.fail(&["up", "--skip-preview"]), &["stays as it was"]);
    declare("web-v1");
    stack.run(&["up"]);
    stack.assert_no_changes();
    assert_eq!(cloud.groups().await, [stack.resources()[0]["id"].as_str().unwrap()]);
}

#[tokio::test]
async fn a_forced_replacement_that_deletes_first_keeps_the_zone_and_the_live_size() {
    let program = group(json!({ "name": "web", "targetSize": 2 }));
    let options = json!({ "deleteBeforeReplace": true, "replaceOnChanges": ["description"] });
    let (cloud, mut stack) = deployed(ZONAL, &program, options.clone()).await;
    let id = cloud.groups().await.remove(0);
    cloud.add_autoscaler(&id, json!({ "minNumReplicas": 8, "maxNumReplicas": 8 })).await;
    cloud.take_requests().await;
    stack.declare(ZONAL, &with(&program, json!({ "description": "new" })), options);
    stack.up();
    let mutations = cloud.take_mutations().await;
    assert_eq!((&mutations[0]["method"], &mutations[1]["body"]["targetSize"]), (&json!("DELETE"), &json!(8)));

    stack.set_variable("GOOGLE_ZONE", "us-central1-b");
    let printed = stack.fail(&["up", "--skip-preview", "--replace", URN]);
    assert_mentions(&printed, &["zone us-central1-b in place of us-central1-a"]);
    assert_eq!(cloud.groups().await, [id]);
}
