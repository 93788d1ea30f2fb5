//! What replaces a resource, in which order, and what deleting one does.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn immutable_properties_replace_the_group() {
    let (_cloud, plugin) = start().await;
    let program = group(json!({ "name": "web", "resourcePolicies": { "workloadPolicy": "fast" } }));
    let (zonal, regional) = (plugin.deploy(ZONAL, &program).await, plugin.deploy(REGIONAL, &program).await);
    for (web, change, line, deletes_first) in [
        (&zonal, json!({ "name": "other" }), "name UPDATE_REPLACE", false),
        (&zonal, json!({ "project": "other" }), "project UPDATE_REPLACE", false),
        (&zonal, json!({ "zone": "us-central1-b" }), "zone UPDATE_REPLACE", false),
        (&zonal, json!({ "baseInstanceName": "other" }), "baseInstanceName UPDATE_REPLACE", true),
        (&zonal, json!({ "baseInstanceName": unknown() }), "baseInstanceName UPDATE_REPLACE", true),
        (
            &zonal,
            json!({ "params": { "resourceManagerTags": { "tagKeys/1": "tagValues/2" } } }),
            "params ADD_REPLACE",
            true,
        ),
        (
            &zonal,
            json!({ "targetSizePolicies": [{ "mode": "BULK" }] }),
            "targetSizePolicies[0].mode UPDATE_REPLACE",
            true,
        ),
        (&zonal, json!({ "resourcePolicies": {} }), "resourcePolicies DELETE_REPLACE", true),
        (&regional, json!({ "region": "us-east1" }), "region UPDATE_REPLACE", false),
        (
            &regional,
            json!({ "distributionPolicyZones": ["us-central1-a"] }),
            "distributionPolicyZones UPDATE_REPLACE",
            true,
        ),
    ] {
        let plan = web.plan(&with(&program, change)).await.unwrap();
        assert_eq!((plan.lines(), plan.replaces, plan.deletes_first), (vec![line.to_owned()], true, deletes_first));
    }
    assert_eq!(
        regional.plan(&with(&program, json!({ "description": "new" }))).await.unwrap().lines(),
        ["description ADD"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_generated_name_lets_the_new_group_come_first_and_a_fixed_one_does_not() {
    for (name, order) in [(Json::Null, ["POST", "DELETE"]), (json!("web"), ["DELETE", "POST"])] {
        let (cloud, plugin) = start().await;
        let mut web = plugin.deploy(ZONAL, &group(json!({ "name": name }))).await;
        web.refresh().await.unwrap();
        cloud.take_requests().await;
        web.up(&group(json!({ "name": name, "baseInstanceName": "other" }))).await.unwrap();
        let methods = cloud.take_mutations().await.into_iter().map(|mut request| request["method"].take());
        assert_eq!(methods.filter(|method| method != "PATCH").collect::<Vec<_>>(), order);
        assert_eq!(cloud.groups().await, [web.id()]);
    }
}

#[tokio::test(start_paused = true)]
async fn params_and_the_size_policy_are_sent_once_and_then_compare_equal() {
    let (cloud, plugin) = start().await;
    let params = json!({ "resourceManagerTags": { "tagKeys/1": "tagValues/2" } });
    let program = group(json!({ "params": params, "targetSizePolicies": [{ "mode": "BULK" }] }));
    let mut web = plugin.deploy(ZONAL, &program).await;
    let body = &cloud.take_mutations().await[0]["body"];
    assert_eq!([&body["params"], &body["targetSizePolicy"]["mode"]], [&params, &json!("BULK")]);
    web.refresh().await.unwrap();
    assert_eq!(web.outputs()["params"], params);
    web.assert_no_changes(&program).await;
}

#[tokio::test(start_paused = true)]
async fn a_rollout_plan_keeps_every_property_and_any_change_replaces_it() {
    let (cloud, plugin) = start().await;
    let hierarchy = json!({ "includedOrganizations": ["organizations/1"], "includedFolders": ["folders/2"], "includedProjects": ["projects/3"] });
    let selectors =
        json!([{ "locationSelector": { "includedLocations": [REGION] } }, { "resourceHierarchySelector": hierarchy }]);
    let delays = json!([{ "delimiter": "DELIMITER_BATCH", "duration": "90s", "type": "TYPE_MINIMUM" }]);
    let wave = |wait: &str, limit: Json| {
        json!({
            "displayName": "first", "selectors": selectors,
            "validation": { "type": "time", "timeBasedValidationMetadata": { "waitDuration": wait } },
            "orchestrationOptions": { "maxConcurrentLocations": limit, "maxConcurrentResourcesPerLocation": limit, "delays": delays },
        })
    };
    let program = json!({ "description": "slow", "locationScope": "REGIONAL", "waves": [wave("10m", json!(2))] });
    let mut plan = plugin.deploy(PLAN, &program).await;
    assert_eq!(cloud.get(plan.id()).await["waves"][0], with(&wave("600s", json!("2")), json!({ "number": "1" })));
    assert_eq!(plan.outputs()["waves"][0]["number"], 1);
    assert_eq!(plan.outputs()["selfLink"], link(plan.id()));
    assert_eq!(plan.refresh().await.unwrap(), Plan::default());
    plan.assert_no_changes(&program).await;

    for change in
        [json!({ "description": null }), json!({ "locationScope": null }), json!({ "waves": [wave("11m", json!(2))] })]
    {
        assert!(plan.plan(&with(&program, change)).await.unwrap().replaces);
    }
    cloud.take_requests().await;
    plan.up(&with(&program, json!({ "deletionPolicy": "PREVENT" }))).await.unwrap();
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}

#[tokio::test(start_paused = true)]
async fn the_deletion_policy_of_the_resource_beats_that_of_the_provider() {
    let (cloud, plugin) = start().await;
    for (of_provider, own, in_state, at_google) in [
        (json!(null), json!("PREVENT"), true, true),
        (json!(null), json!("ABANDON"), false, true),
        (json!("PREVENT"), json!(null), true, true),
        (json!("ABANDON"), json!(null), false, true),
        (json!("PREVENT"), json!("DELETE"), false, false),
    ] {
        plugin.configure(&cloud, json!({ "deletionPolicy": of_provider })).await.unwrap();
        for token in [ZONAL, REGIONAL] {
            let mut web = plugin.deploy(token, &group(json!({ "deletionPolicy": own }))).await;
            let id = web.id().to_owned();
            let refusal = web.destroy().await.err();
            assert_eq!(refusal.is_some_and(|error| error.contains("deletionPolicy is PREVENT")), in_state);
            assert_eq!(
                (web.saved.is_some(), !cloud.get(&id).await.is_null()),
                (in_state, at_google),
                "{of_provider} {own}"
            );
        }
    }
}
