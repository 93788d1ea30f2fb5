//! What releases leave for people and pipelines: the history, and the report.

use super::*;

async fn reporting(cloud: &Cloud, folder: &tempfile::TempDir) -> (Plugin, impl Fn() -> Vec<Json> + use<>) {
    let path = folder.path().join("report.jsonl");
    let plugin = Plugin::start_with(cloud, json!({}), &[("MIG_REPORT", path.to_str().unwrap())]).await;
    let parse = |line: &str| serde_json::from_str(line).unwrap();
    (plugin, move || std::fs::read_to_string(&path).unwrap().lines().map(parse).collect())
}

#[tokio::test(start_paused = true)]
async fn neither_the_history_nor_the_report_holds_a_secret() {
    let (cloud, folder) = (start_cloud().await, tempfile::tempdir().unwrap());
    let (plugin, report) = reporting(&cloud, &folder).await;
    let mut web = plugin.deploy(ZONAL, &fleet("web-v1", json!({}))).await;
    assert_eq!(web.outputs()["rolloutHistory"], json!([]));
    let hidden = json!({
        "versions": [{ "instanceTemplate": secret("unhealthy") }],
        "allInstancesConfig": { "metadata": { "token": secret(MARKER) } },
    });
    web.up(&fleet("", hidden)).await.unwrap_err();

    let entry = &web.outputs()["rolloutHistory"][0];
    assert_eq!((&entry["template"], &entry["outcome"]), (&json!("[secret]"), &json!("ROLLED_BACK")));
    assert_eq!(entry["changes"], "template changed, allInstancesConfig changed");
    assert!(entry["startedAt"].as_str() <= entry["endedAt"].as_str() && entry["reason"] != "", "{entry}");
    let line = report().pop().unwrap();
    assert_eq!((&line["outcome"], &line["rolloutStatus"]["phase"]), (&json!("FAILED"), &json!("ROLLED_BACK")));
    assert_mentions(line["message"].as_str().unwrap(), &["It was rolled back"]);
    assert!(!format!("{entry}{line}").contains("unhealthy"), "{entry}{line}");

    let echo = json!({ "kind": "status", "code": 400, "message": format!("bad {MARKER}") });
    cloud.inject(json!({ "path": "applyUpdates", "times": 0, "fault": echo })).await;
    let hidden = json!({ "allInstancesConfig": { "metadata": { "token": secret(MARKER) } } });
    web.up(&fleet("web-v2", with(&hidden, both_ways()[1].clone()))).await.unwrap_err();
    for text in [web.outputs()["rolloutHistory"].to_string(), report().pop().unwrap().to_string()] {
        assert!(text.contains("bad [secret]") && !text.contains(MARKER), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_report_counts_the_vms_that_a_resize_or_a_replacement_deletes() {
    let (cloud, folder) = (start_cloud().await, tempfile::tempdir().unwrap());
    let (plugin, report) = reporting(&cloud, &folder).await;
    let mut web = plugin.deploy(ZONAL, &group(json!({ "targetSize": 5 }))).await;
    web.preview(&group(json!({ "targetSize": 3 }))).await.unwrap();
    let other = group(json!({ "targetSize": 5, "baseInstanceName": "other" }));
    web.preview(&other).await.unwrap();
    web.up(&other).await.unwrap();

    let short = |line: &Json| json!([line["step"], line["operation"], line["vms"]["created"], line["vms"]["deleted"]]);
    let expected = json!([
        ["update", "create", 5, 0],
        ["preview", "update", 0, 2],
        ["preview", "replace", 5, 5],
        ["update", "replace", 5, 5],
    ]);
    assert_eq!(report().iter().map(short).collect::<Json>(), expected);
}
