//! The plugin as the engine meets it: start and exit, configuration, previews, unknowns and secrets.

use std::time::Duration;

use mig::plugin::proto::*;

use crate::support::*;

async fn assert_exits_promptly(plugin: &mut Plugin) {
    let exit = tokio::time::timeout(Duration::from_secs(2), plugin.child().wait()).await;
    assert!(exit.expect("the provider is still running").unwrap().success());
}

#[cfg(unix)]
#[tokio::test]
async fn sigint_ends_it_promptly() {
    let (_cloud, mut plugin) = start().await;
    // Waiting for a child closes its input, which must not be what ends it here.
    let _input = plugin.child().stdin.take();
    let pid = plugin.process().child.id().unwrap().to_string();
    assert!(std::process::Command::new("sh").args(["-c", "kill -INT $0", &pid]).status().unwrap().success());
    assert_exits_promptly(&mut plugin).await;
}

#[tokio::test]
async fn it_exits_when_its_engine_is_gone_whatever_flags_it_was_given() {
    let cloud = Cloud::empty(1.0).await;
    let flags = |engine: &str| ["--logtostderr", "-v=9", "--tracing", "file:trace", engine].map(String::from).into();
    let mut plugin = Plugin::launch(&cloud, &[], flags).await;
    plugin.client().get_plugin_info(()).await.unwrap();
    drop(plugin.child().stdin.take());
    assert_exits_promptly(&mut plugin).await;
}

#[tokio::test]
async fn an_attached_provider_serves_one_engine_after_another() {
    let cloud = Cloud::start().await;
    let mut plugin = Plugin::launch(&cloud, &[], |_| Vec::new()).await;
    drop(plugin.child().stdin.take());
    for _ in 0..2 {
        plugin.client().attach(PluginAttach { address: plugin.process().engine_address.clone() }).await.unwrap();
        plugin.configure(&cloud, json!({})).await.unwrap();
        plugin.deploy(ZONAL, &group(json!({}))).await;
        assert!(!plugin.take_log().is_empty());
        plugin.client().cancel(()).await.unwrap();
    }
}

#[tokio::test]
async fn cancel_ends_a_running_create_with_the_group_in_state() {
    let (cloud, plugin) = start().await;
    cloud.inject(json!({ "fault": { "kind": "operation-slow", "seconds": 60 } })).await;
    let (mut web, program) = (plugin.resource(ZONAL, "web"), group(json!({})));
    let cancel = async {
        eventually("the group exists", async || !cloud.groups().await.is_empty()).await;
        plugin.client().cancel(()).await.unwrap();
    };
    let (outcome, ()) = tokio::join!(web.up(&program), cancel);
    assert_mentions(&outcome.unwrap_err(), &["cancelled"]);
    assert_eq!(cloud.groups().await, [web.id()]);
}

#[tokio::test]
async fn check_config_echoes_its_input_hides_credentials_and_reports_every_problem() {
    let cloud = Cloud::empty(1.0).await;
    let plugin = Plugin::launch(&cloud, &[("GOOGLE_OAUTH_ACCESS_TOKEN", "ambient")], |_| Vec::new()).await;
    let check = async |news: &Json| {
        plugin.client().check_config(CheckRequest { news: bag(news), ..Default::default() }).await.unwrap().into_inner()
    };
    let good = json!({
        "version": "0.1.0", "project": unknown(), "credentials": "key.json", "userProjectOverride": "true",
        "scopes": "[\"a\"]", "impersonateServiceAccountDelegates": ["a@b.example"], "defaultLabels": "{\"a\":\"b\"}",
        "requestTimeout": "1m30s", "storageCustomEndpoint": "anything", "batching": "",
    });
    let reply = check(&good).await;
    assert_eq!(reply.failures, []);
    assert_eq!(json_of(reply.inputs), with(&good, json!({ "credentials": secret("key.json") })));

    let bad =
        json!({ "projcet": "p", "pollInterval": "10", "computeCustomEndpoint": "http://example.com/compute/beta/" });
    let reasons: Vec<_> = check(&bad).await.failures.into_iter().map(|failure| failure.reason).collect();
    assert_mentions(
        &reasons.join("\n"),
        &["did you mean project?", "pollInterval must be a span", "computeCustomEndpoint must be an https URL"],
    );
}

#[tokio::test]
async fn a_bad_environment_variable_is_named() {
    let cloud = Cloud::empty(1.0).await;
    let plugin = Plugin::launch(&cloud, &[("GCLOUD_ZONE", "us-central1")], |_| Vec::new()).await;
    assert_mentions(
        plugin.configure(&cloud, json!({ "zone": null })).await.unwrap_err().message(),
        &["GCLOUD_ZONE must be a zone"],
    );
}

#[tokio::test]
async fn a_time_scale_needs_an_endpoint_on_loopback() {
    let cloud = Cloud::empty(1.0).await;
    let plugin = Plugin::launch(&cloud, &[("MIG_TIME_SCALE", " 120 ")], |_| Vec::new()).await;
    plugin.configure(&cloud, json!({})).await.unwrap();
    plugin.configure(&cloud, json!({ "computeCustomEndpoint": null, "timeScale": 1 })).await.unwrap();
    for (settings, problem) in [
        (json!({ "computeCustomEndpoint": null }), "MIG_TIME_SCALE shortens bakes"),
        (json!({ "computeCustomEndpoint": null, "timeScale": "60" }), "timeScale shortens bakes"),
        (json!({ "computeCustomEndpoint": "https://localhost.example.invalid/compute/beta/" }), "must be on loopback"),
        (json!({ "timeScale": 0.01 }), "timeScale must be from 1 to 1000"),
    ] {
        assert_mentions(plugin.configure(&cloud, settings).await.unwrap_err().message(), &[problem]);
    }
}

#[tokio::test]
async fn diff_config_reports_a_changed_value_and_never_replaces() {
    let (_cloud, plugin) = start().await;
    let old = json!({ "version": "0.0.1", "project": "a", "accessToken": secret("one") });
    for (change, keys) in [
        (json!({ "accessToken": "one" }), &[][..]),
        (json!({ "version": "9.0.0" }), &["version"]),
        (
            json!({ "project": "b", "accessToken": secret("two"), "zone": unknown() }),
            &["accessToken", "project", "zone"],
        ),
    ] {
        let request = DiffRequest { old_inputs: bag(&old), news: bag(&with(&old, change)), ..Default::default() };
        let reply = plugin.client().diff_config(request).await.unwrap().into_inner();
        assert_eq!(reply.diffs, keys);
        assert_eq!(reply.changes() == diff_response::DiffChanges::DiffSome, !keys.is_empty());
        assert!(
            reply.replaces.is_empty()
                && reply.detailed_diff.values().all(|diff| !diff.kind().as_str_name().contains("REPLACE"))
        );
    }
}

#[tokio::test]
async fn a_preview_of_create_sends_nothing_and_predicts_what_it_can() {
    let (cloud, plugin) = start().await;
    let program =
        group(json!({ "name": "web", "targetSize": "3", "namedPorts": [{ "name": "http", "port": unknown() }] }));
    let predicted = plugin.resource(ZONAL, "web").preview(&program).await.unwrap();
    assert_eq!(
        [&predicted["name"], &predicted["zone"], &predicted["targetSize"]],
        [&json!("web"), &json!(ZONE), &json!(3)]
    );
    assert_eq!(predicted["namedPorts"], program["namedPorts"]);
    for output in ["selfLink", "instanceGroup", "uniqueId", "statuses", "updatePolicy"] {
        assert_eq!(predicted[output], unknown(), "{output}");
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}

#[tokio::test]
async fn a_preview_of_update_changes_nothing_and_keeps_the_links_that_others_depend_on() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    cloud.take_requests().await;
    let pending = group(json!({ "versions": [{ "instanceTemplate": unknown() }] }));
    assert_eq!(web.plan(&pending).await.unwrap().lines(), ["versions[0].instanceTemplate UPDATE"]);
    assert_eq!(web.preview(&pending).await.unwrap()["versions"][0]["instanceTemplate"], unknown());

    let program = group(json!({ "targetSize": 2, "versions": [{ "instanceTemplate": "web-v2" }] }));
    let predicted = web.preview(&program).await.unwrap();
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
    web.up(&program).await.unwrap();
    let volatile = json!({ "fingerprint": unknown(), "statuses": unknown(), "rolloutStatus": unknown(), "rolloutHistory": unknown(), "__mig": null });
    assert_eq!(predicted, with(web.outputs(), volatile));
}

#[tokio::test]
async fn a_detailed_diff_names_each_path() {
    let (_cloud, plugin) = start().await;
    let program = |metadata, port, more| {
        let ports = json!([{ "name": "http", "port": port }, { "name": "admin", "port": 9090 }]);
        group(with(&json!({ "allInstancesConfig": { "metadata": metadata }, "namedPorts": ports }), more))
    };
    let web =
        plugin.deploy(ZONAL, &program(json!({ "a.b": "1", "gone": "2" }), 80, json!({ "description": "old" }))).await;
    let healing = json!({ "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 0 } });
    assert_eq!(
        web.plan(&program(json!({ "a.b": "3", "new": "" }), 8080, healing)).await.unwrap().lines(),
        [
            "allInstancesConfig.metadata.gone DELETE",
            "allInstancesConfig.metadata.new ADD",
            "allInstancesConfig.metadata[\"a.b\"] UPDATE",
            "autoHealingPolicies ADD",
            "description DELETE",
            "namedPorts[0].port UPDATE",
        ]
    );
}

#[tokio::test]
async fn a_secret_reaches_google_in_the_clear_and_stays_wrapped_in_every_reply() {
    let (cloud, plugin) = start().await;
    let program = |key: &str| {
        let ports = json!([{ "name": "http", "port": secret(8080) }]);
        group(
            json!({ "allInstancesConfig": { "metadata": { "key": secret(key), "open": "text" } }, "namedPorts": ports }),
        )
    };
    let mut web = plugin.resource(ZONAL, "web");
    for key in ["first-key", "second-key"] {
        let predicted = web.preview(&program(key)).await.unwrap();
        web.up(&program(key)).await.unwrap();
        assert_eq!(cloud.get(web.id()).await["allInstancesConfig"]["properties"]["metadata"]["key"], key);
        let saved = web.saved.clone().unwrap();
        web.refresh().await.unwrap();
        for reply in [&predicted, &saved.inputs, &saved.outputs, web.inputs(), web.outputs()] {
            assert_eq!(reply["allInstancesConfig"]["metadata"], json!({ "key": secret(key), "open": "text" }));
            assert!(has_secret(&reply["namedPorts"]));
        }
    }
}

#[tokio::test]
async fn an_ignored_path_keeps_its_live_value_inside_a_list_that_is_sent_whole() {
    let (cloud, plugin) = start().await;
    let canary = |size| {
        let versions = json!([{ "instanceTemplate": "web-v1" }, { "instanceTemplate": "web-v2", "targetSize": { "fixed": size } }]);
        group(json!({ "targetSize": 4, "versions": versions }))
    };
    let mut web = plugin.deploy(ZONAL, &canary(1)).await;
    web.ignore_changes = vec!["versions[*].instanceTemplate".into(), "targetSize".into()];
    let released = json!([{ "instanceTemplate": template("web-v1") }, { "instanceTemplate": template("web-v3"), "targetSize": { "fixed": 1 } }]);
    cloud.patch(web.id(), json!({ "targetSize": 6, "versions": released })).await;
    web.refresh().await.unwrap();
    web.assert_no_changes(&canary(1)).await;

    web.up(&canary(2)).await.unwrap();
    assert_eq!(
        web.outputs()["versions"][1],
        json!({ "instanceTemplate": link(&template("web-v3")), "targetSize": { "fixed": 2 } })
    );
    assert_eq!(web.outputs()["targetSize"], 6);
}
