//! Features of the protocol that only the real engine can show to work.

use crate::support::*;

#[tokio::test]
async fn bad_input_fails_the_preview_with_every_problem_and_sends_nothing() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    let policy =
        json!({ "type": "PROACTIVE", "minimalAction": "REPLACE", "replacementMethod": "RECREATE", "maxSurgeFixed": 2 });
    stack.declare(ZONAL, &group(json!({ "name": "Bad_Name", "targetSize": -1, "updatePolicy": policy })), json!({}));
    let printed = stack.fail(&["up"]);
    assert_mentions(
        &printed,
        &["name must be 1 to 63", "targetSize must be a whole number", "updatePolicy.maxSurgeFixed must be 0"],
    );
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}

#[tokio::test]
async fn a_failed_wait_is_saved_with_a_large_secret_and_the_next_up_continues() {
    let cloud = Cloud::start().await;
    cloud.add_faulty_template("stuck", "stockout").await;
    let stack = Stack::blank(&cloud);
    let script = json!({ "fn::secret": "echo hush\n".repeat(25_000) });
    let program = group(json!({
        "targetSize": 1, "waitForInstances": true, "versions": [{ "instanceTemplate": "stuck" }],
        "allInstancesConfig": { "metadata": { "startup-script": script } },
    }));
    stack.declare(ZONAL, &program, json!({ "customTimeouts": { "create": "3s" } }));
    let printed = stack.fail(&["up", "--skip-preview", "--debug"]);
    assert_mentions(&printed, &["timed out after 3s", "/instanceGroupManagers?requestId=", "status=200 duration_ms="]);
    let [saved] = stack.resources().try_into().unwrap();
    assert_eq!(cloud.groups().await, [saved["id"].as_str().unwrap()]);
    assert!(!printed.contains("hush") && !printed.contains("token-from"), "{printed}");
    // A megabyte of base64 ciphertext can spell a short word by chance, but holds no space.
    assert!(!saved.to_string().contains(" hush"));

    stack.declare(ZONAL, &with(&program, json!({ "targetSize": 0 })), json!({}));
    stack.up();
    assert_eq!(stack.resources()[0]["id"], saved["id"]);
    stack.assert_no_changes();
}

#[tokio::test]
async fn verbatim_naming_replaces_by_deleting_first_and_ignore_changes_holds() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    stack.run(&["config", "set", "--path", "pulumi:autonaming.mode", "verbatim"]);
    let id = "projects/shop/zones/us-central1-a/instanceGroupManagers/web";
    let declare = |more| stack.declare(ZONAL, &group(more), json!({ "ignoreChanges": ["targetSize"] }));
    declare(json!({ "targetSize": 1 }));
    stack.up();
    cloud.patch(id, json!({ "targetSize": 4 })).await;
    declare(json!({ "targetSize": 2, "description": "new" }));
    stack.run(&["up", "--skip-preview", "--refresh"]);
    let live = cloud.get(id).await;
    assert_eq!([&live["targetSize"], &live["description"]], [&json!(4), &json!("new")]);

    declare(json!({ "targetSize": 2, "baseInstanceName": "other" }));
    assert_mentions(&stack.run(&["up"]), &["1 replaced"]);
    assert_eq!(cloud.get(id).await["baseInstanceName"], "other");
}

#[tokio::test]
async fn an_explicit_provider_unknown_inputs_get_and_the_import_option_work_together() {
    let cloud = Cloud::start().await;
    let body = json!({ "name": "old", "instanceTemplate": template("web-v2"), "targetSize": 0 });
    cloud.insert(&format!("zones/{ZONE}/instanceGroupManagers"), body).await;
    cloud
        .insert(
            &format!("zones/{ZONE}/instanceGroupManagers"),
            json!({ "name": "foreign", "instanceTemplate": template("web-v3"), "targetSize": 0 }),
        )
        .await;
    let stack = Stack::blank(&cloud);
    let east =
        json!({ "zone": "us-east1-b", "accessToken": "token-of-east", "userProjectOverride": true, "scopes": ["a"] });
    stack.program(&json!({ "resources": {
        "east": { "type": "pulumi:providers:mig", "properties": east },
        "foreign": { "type": ZONAL, "get": { "id": "foreign" } },
        "old": {
            "type": ZONAL, "options": { "import": "old" },
            "properties": { "name": "old", "baseInstanceName": "old", "versions": [{ "instanceTemplate": "web-v2" }] },
        },
        "first": {
            "type": ZONAL, "options": { "provider": "${east}" },
            "properties": group(json!({ "name": "first", "versions": [{ "instanceTemplate": "${foreign.versions[0].instanceTemplate}" }] })),
        },
        "second": { "type": ZONAL, "properties": group(json!({ "name": "second", "allInstancesConfig": { "metadata": { "peer": "${first.uniqueId}" } } })) },
    } }));
    assert_mentions(&stack.run(&["up"]), &["1 imported"]);

    let first = cloud.get("projects/shop/zones/us-east1-b/instanceGroupManagers/first").await;
    let second = cloud.get("projects/shop/zones/us-central1-a/instanceGroupManagers/second").await;
    assert!(first["instanceTemplate"].as_str().unwrap().ends_with("/web-v3"));
    assert_eq!(second["allInstancesConfig"]["properties"]["metadata"]["peer"], first["id"]);
    let tokens: Vec<_> =
        cloud.take_mutations().await.iter().map(|request| request["headers"]["authorization"].clone()).collect();
    assert_eq!(tokens, ["Bearer token-of-east", "Bearer token-from-the-environment"]);
    assert!(!stack.export().to_string().contains("token-"));
    stack.assert_no_changes();
}

#[tokio::test]
async fn a_program_that_asks_for_a_registry_is_told_of_its_shutdown() {
    let cloud = Cloud::empty(100.0).await;
    let stack = Stack::blank(&cloud);
    stack.declare("mig:container:Registry", &json!({ "location": "EU" }), json!({}));
    assert_mentions(&stack.fail(&["preview"]), &["mig does not offer", "shut down in March 2025"]);
}

#[tokio::test]
async fn a_protected_cluster_that_was_replaced_by_force_goes_once_the_program_lifts_the_protection() {
    let cloud = Cloud::empty(1000.0).await;
    let stack = Stack::blank(&cloud);
    let clusters =
        async || cloud.get(&format!("projects/{PROJECT}/locations/{ZONE}/clusters")).await["clusters"].take();
    let cluster = json!({ "initialNodeCount": 1, "location": ZONE });
    stack.declare(GKE_CLUSTER, &cluster, json!({}));
    stack.up();
    let urn = stack.resources()[0]["urn"].as_str().unwrap().to_owned();
    for arguments in [&["up", "--replace", &urn][..], &["up"]] {
        assert_mentions(&stack.fail(arguments), &["deletionProtection is on"]);
        assert_eq!(clusters().await.as_array().unwrap().len(), 2);
    }
    stack.declare(GKE_CLUSTER, &with(&cluster, json!({ "deletionProtection": false })), json!({}));
    stack.up();
    assert_eq!(clusters().await.as_array().unwrap().len(), 1);
}
