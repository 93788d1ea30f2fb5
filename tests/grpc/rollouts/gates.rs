//! Checks and load balancers: what is sent, what is refused, and what is kept secret.

use super::*;

const QUERY: &str = r#"errors{instance_name=~"{{newNames}}"}"#;

fn checking(template: &str, check: Json) -> Json {
    let check = with(&json!({ "name": "errors" }), check);
    fleet(template, json!({ "rollout": { "stages": [{ "instances": 1, "bakeSec": 5 }], "checks": [check] } }))
}

fn promql(more: Json) -> Json {
    json!({ "prometheus": with(&json!({ "query": QUERY, "max": 0.01 }), more) })
}

async fn requests_to(cloud: &Cloud, end: &str) -> Vec<Json> {
    let requests = cloud.take_requests().await.into_iter();
    requests.filter(|request| request["path"].as_str().unwrap().ends_with(end)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_check_that_cannot_work_is_refused_offline_with_its_path() {
    let (_cloud, plugin) = start().await;
    let web = plugin.resource(ZONAL, "web");
    let url = "https://checks.example/";
    for (check, expected) in [
        (json!({}), "rollout.checks[0] needs prometheus"),
        (with(&promql(json!({})), json!({ "http": { "url": url } })), "http"),
        (promql(json!({ "max": null })), "rollout.checks[0].prometheus needs min or max"),
        (promql(json!({ "min": 1 })), "prometheus.min is above max"),
        (
            promql(json!({ "query": "up{a=~'{{newnames}}'}" })),
            "the placeholder {{newnames}}, which is none of {{newNames}}",
        ),
        (promql(json!({ "query": "up{a='{{newNames}}'}" })), "use =~"),
        (promql(json!({ "query": "up{a=~'{newNames}'}" })), "in single braces"),
        (promql(json!({ "headers": { "a": "b" } })), "prometheus.headers needs url"),
        (json!({ "http": { "url": format!("{url}{{{{ .Release }}}}") } }), "url has the placeholder"),
        (json!({ "http": { "url": url, "headers": { "Authorization:": "a" } } }), "headers must have names without"),
        (json!({ "alerts": { "policies": ["High error rate"] } }), "not its display name"),
        (json!({ "alerts": { "policies": [] } }), "policies"),
    ] {
        assert_mentions(&web.check(&checking("web-v1", check)).await.unwrap_err(), &[expected]);
    }
    let mut twice = checking("web-v1", promql(json!({})));
    twice["rollout"]["checks"] = json!([twice["rollout"]["checks"][0], twice["rollout"]["checks"][0]]);
    assert_mentions(&web.check(&twice).await.unwrap_err(), &["checks[1].name is also the name of an earlier check"]);
}

#[tokio::test(start_paused = true)]
async fn a_short_bake_and_a_comparison_that_ends_without_old_vms_are_warned_of() {
    let (_cloud, plugin) = start().await;
    let web = plugin.resource(ZONAL, "web");
    let own = json!({ "url": "https://prometheus.example/" });
    for (check, expected) in [
        (promql(json!({})), Some("can be 4m late, so a bake of 5s")),
        (json!({ "alerts": { "policies": ["1"] } }), Some("can be 4m late")),
        (with(&promql(json!({})), json!({ "initialDelaySec": 235 })), None),
        (promql(own.clone()), None),
        (promql(with(&own, json!({ "query": "up{a=~'{{oldIds}}'}" }))), Some("no data in the last stage")),
    ] {
        web.check(&checking("web-v1", check)).await.unwrap();
        let said = format!("{:?}", plugin.take_log());
        assert!(expected.map_or(!said.contains("rollout.checks"), |words| said.contains(words)), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_could_not_judge_the_release_costs_no_vm_and_skip_bake_skips_the_trial() {
    let alerts = |id: &str| json!({ "alerts": { "policies": [id] } });
    let (cloud, _plugin, mut web) = deployed(ZONAL, &checking("web-v1", promql(json!({})))).await;
    cloud.script_promql(json!([{ "contains": "(", "error": "1:5: parse error: unclosed left parenthesis" }])).await;
    for (id, state) in [("1", "disabled"), ("2", "snoozed"), ("3", "open")] {
        cloud.put_alert_policy(id, json!({ "displayName": "Errors", state: true })).await;
    }
    let denied = json!({ "kind": "status", "code": 403, "reason": "forbidden" });
    cloud.inject(json!({ "path": "/prometheus/api/v1/query", "fault": denied })).await;
    let own = json!({ "query": "sum(", "url": format!("{}/prometheus", cloud.url()) });
    for (check, expected) in [
        (promql(json!({})), "roles/monitoring.viewer"),
        (promql(json!({ "query": "sum(" })), "unclosed left parenthesis"),
        (promql(own), "400 Bad Request: 1:5: parse error"),
        (alerts("1"), r#"policy "Errors" is disabled"#),
        (alerts("2"), "is snoozed"),
        (alerts("3"), "has an open alert"),
        (alerts("4"), "policy 4 of project shop does not exist"),
    ] {
        assert_mentions(&web.up(&checking("web-v2", check)).await.unwrap_err(), &["has moved no VM", expected]);
        assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
    }
    let _hotfix = next_run(&cloud, &mut web, "skip-bake").await;
    web.up(&checking("web-v2", alerts("3"))).await.unwrap();
    assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v2": 12 }));
}

#[tokio::test(start_paused = true)]
async fn the_trial_ignores_values_and_a_refused_release_is_tried_again_under_another_bound() {
    let (cloud, _plugin, mut web) = deployed(ZONAL, &checking("web-v1", promql(json!({})))).await;
    cloud.script_promql(json!([{ "values": [0, 0.072] }])).await;
    let error = web.up(&checking("web-v2", promql(json!({})))).await.unwrap_err();
    assert_mentions(&error, &["failed at stage 1 of 2", "errors 0.072 > 0.01", r#"{series="1"}"#]);
    assert_eq!(moves_to(&cloud, web.id(), "web-v2").await, 1);
    assert_mentions(&web.up(&checking("web-v2", promql(json!({})))).await.unwrap_err(), &["failed its gate before"]);
    web.up(&checking("web-v2", promql(json!({ "max": "0.1" })))).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn nan_passes_only_if_the_program_says_so() {
    let program =
        |template, on_no_data| checking(template, with(&promql(json!({})), json!({ "onNoData": on_no_data })));
    let (cloud, plugin, mut web) = deployed(ZONAL, &program("web-v1", "WAIT")).await;
    web.timeout = 0.0;
    cloud.script_promql(json!([{ "values": ["NaN"] }])).await;
    for (on_no_data, reason) in [("WAIT", "nothing has advanced"), ("FAIL", "a check failed")] {
        let error = web.up(&program("web-v2", on_no_data)).await.unwrap_err();
        assert_mentions(&error, &[reason, "errors has no data (NaN)", "tries it again"]);
    }
    web.up(&program("web-v2", "PASS")).await.unwrap();
    assert_mentions(&format!("{:?}", plugin.take_log()), &["passes because its onNoData is PASS"]);
}

#[tokio::test(start_paused = true)]
async fn a_server_of_ones_own_gets_its_headers_and_no_google_token_and_state_keeps_them_secret() {
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", json!({}))).await;
    cloud.script_promql(json!([{ "values": [0] }])).await;
    let own = json!({ "url": format!("{}/prometheus/", cloud.url()), "headers": { "X-Token": format!("{MARKER}\n") } });
    let program = checking("web-v2", promql(own));
    web.up(&program).await.unwrap();
    let queries = requests_to(&cloud, "/query").await;
    let has_own_alone =
        |query: &Json| query["headers"]["x-token"] == MARKER && query["headers"]["authorization"].is_null();
    assert!(queries.len() > 2 && queries.iter().all(has_own_alone), "{queries:?}");
    assert!(!in_the_open(&json!([web.inputs(), web.outputs()])).to_string().contains(MARKER));
    web.assert_no_changes(&program).await;
}

#[tokio::test(start_paused = true)]
async fn a_query_names_each_of_four_thousand_vms_and_then_none() {
    let query = "{{newNames}} against {{oldNames}} in {{group}} at {{stage}}";
    let large = json!({
        "targetSize": 4000, "listManagedInstancesResults": "PAGINATED", "updatePolicy": policy("PROACTIVE", 0, 3999),
    });
    let program = |template| with(&checking(template, promql(json!({ "query": query }))), large.clone());
    let (cloud, _plugin, mut web) = deployed(REGIONAL, &program("web-v1")).await;
    // A refused trial is read by itself, since the whole release overflows the simulator's log.
    cloud.script_promql(json!([{ "error": "not yet" }])).await;
    web.up(&program("web-v2")).await.unwrap_err();
    let mut queries = requests_to(&cloud, "/query").await;
    cloud.script_promql(json!([{ "values": [0] }])).await;
    web.up(&program("web-v2")).await.unwrap();
    queries.extend(requests_to(&cloud, "/query").await);
    let summary = |request: &Json| {
        let words: Vec<_> = request["body"]["query"].as_str().unwrap().split(' ').collect();
        let size = |list: &str| if list == "NO_VM" { 0 } else { list.split('|').count() };
        format!("{} against {} {}", size(words[0]), size(words[2]), words[3..].join(" "))
    };
    let mut asked: Vec<_> = queries.iter().map(summary).collect();
    asked.dedup();
    assert_eq!(asked, ["0 against 4000 in web at 1", "1 against 3999 in web at 1", "4000 against 0 in web at 2"]);
}

#[tokio::test]
async fn a_failed_http_check_quotes_the_start_of_the_reply_without_secrets_or_escapes() {
    let echo = Stub::start(|request| (500, format!("\u{1b}[2Jbroken:\n{request} {}END", "x".repeat(300)))).await;
    let cloud = start_cloud().await;
    let plugin = Plugin::start_with(&cloud, json!({ "pollInterval": "50ms" }), &[]).await;
    let url = format!("{}/{{{{group}}}}/{{{{stage}}}}?key=key-in-the-url", echo.url);
    let check = json!({ "http": { "url": url, "headers": { "Authorization": format!("Bearer {MARKER}") } } });
    let mut web = plugin.deploy(ZONAL, &checking("web-v1", check.clone())).await;
    let error = web.up(&checking("web-v2", check)).await.unwrap_err();
    assert_mentions(
        &error,
        &["3 times: errors answered 500 Internal Server Error: [2Jbroken: /web/1?key=[secret]", "xx…"],
    );
    let shown = format!("{error}{:?}{}", plugin.take_log(), web.outputs()["rolloutHistory"]);
    for hidden in [MARKER, "key-in-the-url", "\u{1b}", "END"] {
        assert!(!shown.contains(hidden), "{hidden:?} is in {shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_pool_with_a_health_check_and_a_regional_service_are_each_asked() {
    for is_pool in [true, false] {
        let cloud = start_cloud().await;
        cloud.add_faulty_template("not-ready", "not-ready").await;
        let checked = json!({ "name": "checked", "healthChecks": ["global/httpHealthChecks/ready"] });
        cloud.insert(&format!("regions/{REGION}/targetPools"), checked).await;
        let pools = if is_pool { json!(["checked", "pool-a"]) } else { json!(["pool-a"]) };
        let settings = with(&staged(json!({ "loadBalancerHealth": true })), json!({ "targetPools": pools }));
        let plugin = Plugin::start(&cloud).await;
        let mut web = plugin.deploy(REGIONAL, &fleet("web-v1", settings.clone())).await;
        web.timeout = 0.0;
        if !is_pool {
            let service = json!({
                "name": "inner", "loadBalancingScheme": "INTERNAL", "healthChecks": ["global/healthChecks/ready"],
                "backends": [{ "group": web.outputs()["instanceGroup"] }],
            });
            cloud.insert(&format!("regions/{REGION}/backendServices"), service).await;
        }

        web.up(&fleet("web-v2", settings.clone())).await.unwrap();
        assert_mentions(&format!("{:?}", plugin.take_log()), &["target pool pool-a has no health check"]);
        let error = web.up(&fleet("not-ready", settings)).await.unwrap_err();
        let balancer = if is_pool { "target pool checked" } else { "backend service inner in us-central1" };
        assert_mentions(&error, &[&format!("UNHEALTHY in {balancer}"), "It was rolled back"]);
        let is_its = |event: &&Json| event["event"] == "create" && event["template"] == "not-ready";
        assert_eq!(cloud.history(web.id()).await.iter().filter(is_its).count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_token_lifts_no_refusal() {
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", json!({}))).await;
    cloud.script_promql(json!([{ "values": [0.072] }])).await;
    let url = format!("{}/prometheus", cloud.url());
    let program = |token: &str| checking("web-v2", promql(json!({ "url": url, "headers": { "X-Token": token } })));
    assert_mentions(&web.up(&program("first-token")).await.unwrap_err(), &["refused from now on"]);
    assert_mentions(&web.up(&program("second-token")).await.unwrap_err(), &["failed its gate before"]);
}

#[tokio::test(start_paused = true)]
async fn an_alert_that_opens_while_vms_move_keeps_the_next_run_from_moving_more() {
    let (cloud, mut plugin, mut web) = deployed(ZONAL, &fleet("web-v1", json!({}))).await;
    cloud.put_alert_policy("1", json!({ "displayName": "Errors" })).await;
    let program = checking("web-v2", json!({ "alerts": { "policies": ["1"] } }));
    let id = web.id().to_owned();
    let has_spread = async {
        while moves_to(&cloud, &id, "web-v2").await < 2 {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    assert!(interrupt(&mut web, &mut plugin, &program, Interruption::CtrlC, has_spread).await);
    cloud.put_alert_policy("1", json!({ "displayName": "Errors", "open": true })).await;
    let moved = moves_to(&cloud, &id, "web-v2").await;
    let _next = next_run(&cloud, &mut web, "").await;
    assert_mentions(&web.up(&program).await.unwrap_err(), &["has moved no VM", "has an open alert"]);
    assert!(moves_to(&cloud, &id, "web-v2").await == moved && moved < 12);
}

#[tokio::test(start_paused = true)]
async fn failures_within_the_limit_are_warned_of_and_the_deadline_waits_for_the_last() {
    let lenient = with(&promql(json!({})), json!({ "failureLimit": 3, "intervalSec": 300 }));
    let (cloud, plugin, mut web) = deployed(ZONAL, &checking("web-v1", lenient.clone())).await;
    web.timeout = 0.0;
    cloud.script_promql(json!([{ "values": [0.5] }])).await;
    plugin.configure(&cloud, json!({ "pollInterval": "1s" })).await.unwrap();
    assert_mentions(
        &web.up(&checking("web-v2", lenient)).await.unwrap_err(),
        &["failed 4 times", "refused from now on"],
    );
    assert_mentions(&plugin.take_diagnostics(), &["errors 0.5 > 0.01, which is within its failureLimit"]);
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_that_no_bake_has_waited_for_says_so() {
    let late = with(&promql(json!({})), json!({ "dryRun": true, "initialDelaySec": 30 }));
    let (_cloud, plugin, mut web) = deployed(ZONAL, &checking("web-v1", late.clone())).await;
    web.up(&checking("web-v2", late)).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["before the dry run of check errors was measured"]);
    assert_eq!(web.outputs()["rolloutHistory"][0]["measurements"], "errors was not measured (dry run)");
}
