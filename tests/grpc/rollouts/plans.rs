//! A RolloutPlan that steers a release.

use super::*;

fn wave(locations: &[&str], validation: Json) -> Json {
    json!({ "selectors": [{ "locationSelector": { "includedLocations": locations } }], "validation": validation })
}

fn timed(duration: &str) -> Json {
    json!({ "type": "time", "timeBasedValidationMetadata": { "waitDuration": duration } })
}

fn following(template: &str, approval: &str) -> Json {
    fleet(
        template,
        json!({ "updatePolicy": policy("PROACTIVE", 0, 6), "rollout": { "plan": "steps", "approval": approval } }),
    )
}

async fn with_plan(waves: Json) -> (Cloud, Plugin, Deployment) {
    let (cloud, plugin, web) = deployed(REGIONAL, &following("web-v1", "")).await;
    cloud.insert("global/rolloutPlans", json!({ "name": "steps", "waves": waves })).await;
    (cloud, plugin, web)
}

/// The zones' last letters, in the order in which their VMs moved.
async fn order(cloud: &Cloud, web: &Deployment) -> String {
    moves(&cloud.history(web.id()).await)
        .iter()
        .map(|event| event["zone"].as_str().unwrap().chars().last().unwrap())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn manual_waves_end_the_run_and_an_approval_continues_just_that_wave_of_that_release() {
    let manual = || json!({ "type": "manual" });
    let waves = json!([
        wave(&["us-central1-f"], manual()),
        wave(&["europe-west1"], manual()),
        wave(&["us-central1-b"], manual())
    ]);
    let (cloud, plugin, mut web) = with_plan(waves).await;
    web.preview(&following("web-v2", "")).await.unwrap();
    let itinerary = "4 VMs in us-central1-f, await approval; 4 VMs in us-central1-b, await approval; all 12 VMs";
    assert_mentions(&plugin.take_diagnostics(), &[itinerary]);

    let stop = async |web: &mut Deployment, template, approval: &str| {
        let error = web.up(&following(template, approval)).await.unwrap_err();
        let approval = web.outputs()["rolloutStatus"]["approval"].as_str().unwrap().to_owned();
        assert_eq!(phase(web), "AWAITING_APPROVAL");
        assert_mentions(&error, &["awaits approval", &format!("set rollout.approval to {approval}")]);
        web.refresh().await.unwrap();
        approval
    };
    let first = stop(&mut web, "web-v2", "").await;
    assert_eq!((stop(&mut web, "web-v2", "").await, order(&cloud, &web).await), (first.clone(), "ffff".into()));
    let second = stop(&mut web, "web-v2", &first).await;
    assert_eq!(
        (stop(&mut web, "web-v2", &first).await, order(&cloud, &web).await),
        (second.clone(), "ffffbbbb".into())
    );
    web.up(&following("web-v2", &second)).await.unwrap();
    assert_eq!(order(&cloud, &web).await, "ffffbbbbcccc");
    assert_eq!(web.outputs()["updatePolicy"]["type"], "PROACTIVE");
    web.assert_no_changes(&following("web-v2", &second)).await;

    assert_ne!(stop(&mut web, "web-v3", &first).await, first);
    assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v2": 8, "web-v3": 4 }));
}

#[tokio::test(start_paused = true)]
async fn concurrency_delays_and_time_validation_pace_a_wave() {
    let delays = json!([{ "delimiter": "DELIMITER_LOCATION", "duration": "1s", "type": "TYPE_OFFSET" }]);
    let pacing = json!({ "maxConcurrentLocations": "1", "maxConcurrentResourcesPerLocation": "2", "delays": delays });
    let first =
        with(&wave(&["us-central1-b", "us-central1-f"], timed("1s")), json!({ "orchestrationOptions": pacing }));
    let (cloud, _plugin, mut web) = with_plan(json!([first])).await;
    web.up(&following("web-v2", "")).await.unwrap();
    assert_eq!(order(&cloud, &web).await, "bbbbffffcccc");

    let requests = cloud.take_mutations().await;
    let batches: Vec<_> = requests.iter().filter(|request| request["body"]["instances"].is_array()).collect();
    assert_eq!(
        batches.iter().map(|batch| batch["body"]["instances"].as_array().unwrap().len()).collect::<Vec<_>>(),
        [2, 2, 2, 2, 4]
    );
    let gap = |batch: usize| batches[batch]["atMs"].as_u64().unwrap() - batches[batch - 1]["atMs"].as_u64().unwrap();
    assert!(gap(2) >= 1000 && gap(4) >= 1000, "after the first zone, and after the wave");
}

#[tokio::test(start_paused = true)]
async fn a_project_selector_is_evaluated_and_any_other_is_refused_before_a_vm_moves() {
    let selecting = |hierarchy: Json, zone: &str| {
        let selectors = json!([{ "resourceHierarchySelector": hierarchy }, { "locationSelector": { "includedLocations": [zone] } }]);
        json!({ "selectors": selectors, "validation": timed("0s") })
    };
    let of_project =
        |project: &str, zone| selecting(json!({ "includedProjects": [format!("projects/{project}")] }), zone);
    let (cloud, _plugin, mut web) =
        with_plan(json!([of_project("other", "us-central1-c"), of_project(PROJECT, "us-central1-f")])).await;
    web.up(&following("web-v2", "")).await.unwrap();
    assert!(order(&cloud, &web).await.starts_with("ffff"));

    let (cloud, _plugin, mut web) =
        with_plan(json!([selecting(json!({ "includedFolders": ["folders/1"] }), REGION)])).await;
    assert_mentions(
        &web.preview(&following("web-v2", "")).await.unwrap_err(),
        &["wave 1 of rollout.plan selects by folder"],
    );
    assert_mentions(&web.up(&following("web-v2", "")).await.unwrap_err(), &["list the project as projects/shop"]);
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}
