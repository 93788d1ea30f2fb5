//! What a preview says will happen to the VMs, and whether that is what then happens.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use futures_util::future::join_all;

use crate::support::*;

fn fleet(policy: Json, more: Json) -> Json {
    let usual =
        json!({ "type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 3, "maxUnavailableFixed": 0 });
    group(with(&json!({ "targetSize": 12, "updatePolicy": with(&usual, policy) }), more))
}

fn running(template: impl Into<Json>) -> Json {
    json!({ "versions": [{ "instanceTemplate": template.into() }] })
}

fn gentle(more: Json) -> Json {
    with(&json!({ "minimalAction": "REFRESH", "maxUnavailableFixed": 3 }), more)
}

async fn start_with_templates() -> (Cloud, Plugin) {
    let (cloud, plugin) = start().await;
    let disk = |device| json!({ "deviceName": device, "initializeParams": { "diskSizeGb": "10" } });
    let boot = json!({ "boot": true, "initializeParams": { "sourceImage": "projects/debian-cloud/global/images/family/debian-13" } });
    cloud.add_template("new-image", json!({ "disks": [boot, disk("data"), disk("logs")] })).await;
    cloud.add_template("bigger", json!({ "machineType": "e2-medium" })).await;
    (cloud, plugin)
}

/// Deploys each program in turn, and returns what the preview of the last one says.
async fn preview_of(token: &str, deployed: &[Json], next: Json) -> String {
    let (cloud, plugin) = start_with_templates().await;
    let mut web = plugin.resource(token, "web");
    for program in deployed {
        web.up(program).await.unwrap();
        cloud.settle(web.id()).await;
    }
    plugin.take_log();
    cloud.take_requests().await;
    web.preview(&next).await.unwrap();
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
    plugin.take_diagnostics()
}

async fn zonal_change(policy: Json, change: Json) -> String {
    preview_of(ZONAL, &[fleet(policy.clone(), json!({}))], fleet(policy, change)).await
}

#[tokio::test(start_paused = true)]
async fn a_newer_image_says_how_many_vms_it_replaces() {
    let said = zonal_change(json!({}), with(&running("new-image"), json!({ "description": "unrelated" }))).await;
    assert_eq!(said, "replaces 12 of 12 VMs, up to 3 extra and 0 unavailable at a time (template changed)");
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_change_is_told_in_a_line_or_two() {
    let canary = json!({ "versions": [{ "instanceTemplate": "web-v1" }, { "instanceTemplate": "new-image", "targetSize": { "percent": 25 } }] });
    let labelled = json!({ "allInstancesConfig": { "labels": { "a": "b" } } });
    let opportunistic = json!({ "type": "OPPORTUNISTIC" });
    let percents = json!({ "maxSurgeFixed": null, "maxUnavailableFixed": null, "maxSurgePercent": 10, "maxUnavailablePercent": 30 });
    let healed = json!({ "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 60 } });
    for (policy, change, said) in [
        (json!({}), json!({ "description": "new" }), "no VM is touched"),
        (json!({}), json!({ "targetSize": 8 }), "deletes 4 of 12 VMs"),
        (json!({}), json!({ "targetSize": 13, "targetStoppedSize": 2 }), "creates 1 VM, creates 2 standby VMs"),
        (json!({}), json!({ "targetSize": 9, "targetSuspendedSize": 2 }), "deletes 1 of 12 VMs, suspends 2 of 12 VMs"),
        (json!({}), json!({ "targetSize": unknown() }), "a size is not known yet; at worst it deletes all 12 VMs"),
        (json!({}), canary, "replaces 3 of 12 VMs, up to 3 extra and 0 unavailable at a time (canary added)"),
        (json!({}), healed, "recreates any VM that fails health check alive, at worst all 12 at once"),
        (
            percents,
            running("new-image"),
            "replaces 12 of 12 VMs, up to 2 extra and 3 unavailable at a time (template changed)",
        ),
        (gentle(json!({})), labelled.clone(), "refreshes 12 of 12 VMs, up to 3 at a time (allInstancesConfig changed)"),
        (gentle(json!({})), running("bigger"), "restarts 12 of 12 VMs, up to 3 at a time (template changed)"),
        (
            opportunistic.clone(),
            running("web-v2"),
            "no VM is touched now; 12 stay on web-v1 because the policy is OPPORTUNISTIC",
        ),
        (
            opportunistic,
            labelled,
            "no VM is touched now; 12 keep the old configuration because the policy is OPPORTUNISTIC",
        ),
    ] {
        assert_eq!(zonal_change(policy, change).await, said);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_template_gets_the_worst_case_which_is_named_only_where_it_matters() {
    let certain = "replaces 12 of 12 VMs, up to 3 extra and 0 unavailable at a time (template changed)";
    assert_eq!(zonal_change(json!({}), running(unknown())).await, certain);
    let guessed = zonal_change(gentle(json!({})), running(unknown())).await;
    assert_mentions(&guessed, &["at worst replaces 12 of 12 VMs", "the template's content is not known yet"]);
}

#[tokio::test(start_paused = true)]
async fn a_switch_to_proactive_counts_the_vms_that_are_behind() {
    let opportunistic = |more| fleet(json!({ "type": "OPPORTUNISTIC" }), more);
    let grown = with(&running("new-image"), json!({ "targetSize": 15 }));
    let said =
        preview_of(ZONAL, &[opportunistic(json!({})), opportunistic(grown.clone())], fleet(json!({}), grown)).await;
    assert_eq!(said, "replaces 12 of 15 VMs, up to 3 extra and 0 unavailable at a time (the policy becomes PROACTIVE)");
}

#[tokio::test(start_paused = true)]
async fn settings_that_defeat_a_change_are_warned_of() {
    let waiting = with(&running("web-v2"), json!({ "waitForInstances": true, "waitForInstancesStatus": "UPDATED" }));
    let capped = || gentle(json!({ "mostDisruptiveAllowedAction": "RESTART" }));
    for (policy, change, warning) in [
        (json!({}), running("web-v2"), "minimalAction REPLACE does more than this change needs: REFRESH would do"),
        (
            capped(),
            running("new-image"),
            "mostDisruptiveAllowedAction RESTART will block this change, which needs REPLACE",
        ),
        (
            capped(),
            running(unknown()),
            "mostDisruptiveAllowedAction RESTART will block this change if the new template needs more",
        ),
        (
            json!({}),
            json!({ "targetPools": ["pool-a"] }),
            "targetPools reaches only new VMs, not the 12 VMs that run now",
        ),
        (json!({ "type": "OPPORTUNISTIC" }), waiting, "waiting for UPDATED can never end"),
    ] {
        assert_mentions(&zonal_change(policy, change).await, &[warning]);
    }
}

#[tokio::test(start_paused = true)]
async fn removing_the_last_stateful_disk_warns_that_it_is_no_longer_preserved() {
    let stateful = group(json!({ "targetSize": 2, "statefulDisks": [{ "deviceName": "data" }] }));
    let said = preview_of(ZONAL, &[stateful], group(json!({ "targetSize": 2 }))).await;
    assert_mentions(&said, &["disk data is no longer preserved"]);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_warns_once_and_not_in_a_refresh() {
    let (cloud, plugin) = start().await;
    for (name, order) in [(json!("web"), "before the new group exists"), (Json::Null, "once the new group exists")] {
        let program = fleet(json!({}), json!({ "name": name }));
        let mut web = plugin.deploy(REGIONAL, &program).await;
        cloud.take_requests().await;
        web.preview(&with(&program, json!({ "distributionPolicyZones": ["us-central1-a"] }))).await.unwrap();
        let notice = format!("replaces the group: its 12 VMs are deleted {order} (distributionPolicyZones changed)");
        assert_eq!(plugin.take_diagnostics().matches(&notice).count(), 1);
        assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);

        cloud.patch(web.id(), json!({ "baseInstanceName": "other" })).await;
        assert!(web.refresh().await.unwrap().replaces);
        assert_eq!(plugin.take_diagnostics(), "");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unchanged_group_costs_no_request_and_says_nothing() {
    let (cloud, plugin) = start().await;
    let web = plugin.deploy(ZONAL, &fleet(json!({}), json!({}))).await;
    cloud.take_requests().await;
    plugin.take_log();
    web.preview(&fleet(json!({}), json!({}))).await.unwrap();
    assert_eq!((cloud.take_requests().await.len(), plugin.take_log().len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn without_google_the_preview_is_prompt_and_from_state() {
    let (cloud, plugin) = start().await;
    let web = plugin.deploy(ZONAL, &fleet(json!({}), json!({}))).await;
    cloud.inject(json!({ "times": 0, "fault": { "kind": "hang" } })).await;
    let started = Instant::now();
    web.preview(&fleet(json!({}), running("web-v2"))).await.unwrap();
    assert!(started.elapsed() < Duration::from_secs(8));
    assert_mentions(
        &plugin.take_diagnostics(),
        &["replaces 12 of 12 VMs", "this is from state, as the group could not be read"],
    );
}

fn generated(random: &mut fastrand::Rng, token: &str) -> Json {
    let mut pick = |choices: &[Json]| random.choice(choices).unwrap().clone();
    let templates = ["web-v1", "web-v1", "web-v2", "bigger", "new-image"].map(Json::from);
    let mut versions =
        vec![json!({ "instanceTemplate": pick(&templates), "name": pick(&[Json::Null, Json::Null, json!("named")]) })];
    let size = pick(&[
        Json::Null,
        Json::Null,
        Json::Null,
        json!({ "fixed": 2 }),
        json!({ "fixed": 5 }),
        json!({ "percent": 25 }),
    ]);
    let has_canary = !size.is_null();
    if has_canary {
        versions.push(json!({ "instanceTemplate": pick(&templates), "name": "canary", "targetSize": size }));
    }
    let disks = pick(&[Json::Null, Json::Null, Json::Null, json!([{ "deviceName": "data" }])]);
    let mut policy = json!({
        "type": pick(&["PROACTIVE", "PROACTIVE", "OPPORTUNISTIC"].map(Json::from)),
        "minimalAction": pick(&["NONE", "REFRESH", "RESTART", "REPLACE"].map(Json::from)),
        "replacementMethod": "RECREATE", "maxUnavailableFixed": 6,
    });
    if disks.is_null() {
        policy = with(&policy, pick(&[json!({}), json!({ "replacementMethod": "SUBSTITUTE", "maxSurgeFixed": 3 })]));
    }
    if token == REGIONAL {
        policy["instanceRedistributionType"] = json!("NONE");
    }
    let mode = if has_canary { json!("MANUAL") } else { pick(&["MANUAL", "MANUAL", "SCALE_OUT_POOL"].map(Json::from)) };
    group(json!({
        "versions": versions, "updatePolicy": policy, "statefulDisks": disks, "standbyPolicy": { "mode": mode },
        "targetSize": pick(&[12, 12, 12, 10, 16].map(Json::from)),
        "targetStoppedSize": pick(&[0, 0, 0, 0, 2].map(Json::from)),
        "targetSuspendedSize": pick(&[0, 0, 0, 0, 1].map(Json::from)),
        "allInstancesConfig": pick(&[Json::Null, Json::Null, json!({ "labels": { "a": "1" } }), json!({ "labels": { "a": "2" } })]),
    }))
}

/// How many VMs each verb of a forecast is about, and whether the count of those that roll is only a bound.
fn predicted(said: &str) -> (BTreeMap<String, usize>, bool) {
    let phrase =
        r"(?:^|\n|, )(replaces|restarts|refreshes|deletes|creates) (up to )?(\d+)(?: of \d+ VMs and (\d+) on standby)?";
    let (mut counts, mut is_bound) = (BTreeMap::new(), false);
    for found in regex_lite::Regex::new(phrase).unwrap().captures_iter(said) {
        let number = |group| found.get(group).map_or(0, |digits| digits.as_str().parse::<usize>().unwrap());
        *counts.entry(found[1].to_owned()).or_default() += number(3) + number(4);
        is_bound |= found.get(2).is_some();
    }
    (counts, is_bound)
}

fn happened(events: &[Json]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for event in events {
        let verb = match (event["event"].as_str().unwrap(), event["cause"] == "update") {
            ("recreate", _) | ("delete", true) => "replaces",
            ("restart", _) => "restarts",
            ("refresh", _) => "refreshes",
            ("delete", false) => "deletes",
            ("create", false) => "creates",
            _ => continue,
        };
        *counts.entry(verb.to_owned()).or_default() += 1;
    }
    counts
}

#[tokio::test(start_paused = true)]
async fn for_generated_changes_the_prediction_is_what_the_simulator_then_does() {
    let cloud = start_with_templates().await.0;
    let chain = async |seed: u64| {
        let (plugin, mut random) = (Plugin::start(&cloud).await, fastrand::Rng::with_seed(seed));
        let token = [ZONAL, REGIONAL][seed as usize % 2];
        let mut program = generated(&mut random, token);
        let mut web = plugin.resource(token, &format!("web-{seed}"));
        web.up(&program).await.unwrap();
        let mut exact = 0;
        for _ in 0..25 {
            cloud.settle(web.id()).await;
            let (earlier, before) = (cloud.history(web.id()).await.len(), program);
            program = generated(&mut random, token);
            plugin.take_log();
            web.preview(&program).await.unwrap();
            let said = plugin.take_diagnostics();
            web.up(&program).await.unwrap();
            cloud.settle(web.id()).await;

            let ((foretold, is_bound), done) = (predicted(&said), happened(&cloud.history(web.id()).await[earlier..]));
            let context = format!("seed {seed}\n{before}\n{program}\n{said}\n{done:?}");
            // How many VMs get the worst action, one of the two worst, and any of the three.
            let rolled = |counts: &BTreeMap<String, usize>| {
                let count = |verb: &str| counts.get(verb).copied().unwrap_or_default();
                let (replaced, restarted) = (count("replaces"), count("restarts"));
                [replaced, replaced + restarted, replaced + restarted + count("refreshes")]
            };
            if is_bound {
                assert!(rolled(&done).iter().zip(rolled(&foretold)).all(|(done, bound)| *done <= bound), "{context}");
                assert!(["creates", "deletes"].iter().all(|verb| done.get(*verb) == foretold.get(*verb)), "{context}");
            } else {
                assert_eq!(foretold, done, "{context}");
            }
            exact += usize::from(!is_bound && rolled(&done)[2] > 0);
        }
        exact
    };
    let exact: usize = join_all((0..6).map(chain)).await.into_iter().sum();
    assert!(exact >= 50, "only {exact} changes had an exact count of rolled VMs");
}
