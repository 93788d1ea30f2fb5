//! State that a release of the provider wrote opens in this one. `tests/fixtures` has an export of each format.

use crate::support::*;

/// An export with `--show-secrets` holds each secret as JSON text.
fn as_sent(exported: &Json) -> Json {
    match (exported, exported["plaintext"].as_str()) {
        (_, Some(text)) => secret(serde_json::from_str::<Json>(text).unwrap()),
        (Json::Array(items), _) => items.iter().map(as_sent).collect(),
        (Json::Object(members), _) => members.iter().map(|(key, value)| (key, as_sent(value))).collect(),
        _ => exported.clone(),
    }
}

/// Diff of each resource against the program that its inputs in state came from.
async fn plans(export: &str) -> Vec<(Json, Plan)> {
    let (_cloud, plugin) = start().await;
    let export = as_sent(&serde_json::from_str(export).unwrap());
    let mut plans = Vec::new();
    for resource in export["deployment"]["resources"].as_array().unwrap() {
        let token = resource["type"].as_str().unwrap();
        if token.starts_with("mig:") {
            let (id, inputs) = (resource["id"].as_str().unwrap().into(), resource["inputs"].clone());
            let mut deployment = plugin.resource(token, "any");
            let outputs = resource["outputs"].clone();
            deployment.saved = Some(Saved { id, inputs: inputs.clone(), outputs, has_init_errors: false });
            let program = if inputs["__autonamed"] == true { with(&inputs, json!({ "name": null })) } else { inputs };
            plans.push((resource["outputs"].clone(), deployment.plan(&program).await.unwrap()));
        }
    }
    plans
}

#[tokio::test(start_paused = true)]
async fn format_1_shows_no_diff_but_for_the_release_that_was_held() {
    let plans = plans(include_str!("../fixtures/export-format-1.json")).await;
    assert!(plans.len() >= 5 && plans.iter().all(|(outputs, _)| outputs["__mig"]["version"] == 1));
    let changed: Vec<_> = plans.iter().filter(|(_, plan)| *plan != Plan::default()).collect();
    let [(outputs, plan)] = changed[..] else { panic!("{changed:?}") };
    assert!(outputs["rolloutStatus"]["phase"] == "HELD" && !plan.replaces);
}

#[tokio::test(start_paused = true)]
async fn a_later_format_is_refused_and_not_misread() {
    let (_cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    web.saved.as_mut().unwrap().outputs["__mig"]["version"] = json!(2);
    assert_mentions(&web.plan(&group(json!({}))).await.unwrap_err(), &["format 2", "Upgrade the provider"]);
}
