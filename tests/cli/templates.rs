//! The order in which the real engine replaces a template that a group uses.

use crate::support::*;

fn fleet(template: Json) -> Json {
    let web = group(json!({ "name": "web", "versions": [{ "instanceTemplate": "${machine.selfLinkUnique}" }] }));
    json!({ "resources": {
        "machine": { "type": TEMPLATE, "properties": machine(template) },
        "web": { "type": ZONAL, "properties": web },
    } })
}

/// Each mutation since the last call, as its method and collection.
async fn steps(cloud: &Cloud) -> Vec<String> {
    let step = |request: &Json| {
        let collection = request["path"].as_str().unwrap().split('/').find(|part| part.starts_with("instance"));
        format!("{} {}", request["method"].as_str().unwrap(), collection.unwrap())
    };
    cloud.take_mutations().await.iter().map(step).collect()
}

async fn assert_runs_the_only_template(cloud: &Cloud, size: &str) {
    let templates = cloud.get(&format!("projects/{PROJECT}/global/instanceTemplates")).await;
    let [only] = templates["items"].as_array().unwrap().as_slice() else { panic!("{templates}") };
    assert_eq!(only["properties"]["machineType"], size);
    assert_eq!(cloud.get(&cloud.groups().await[0]).await["instanceTemplate"], only["selfLink"]);
}

#[tokio::test]
async fn a_change_creates_then_repoints_then_deletes_also_after_a_failed_update() {
    let cloud = Cloud::empty(100.0).await;
    let stack = Stack::blank(&cloud);
    let size = |size| stack.program(&fleet(json!({ "namePrefix": "web-", "machineType": size })));
    let [create, repoint, delete] =
        ["POST instanceTemplates", "PATCH instanceGroupManagers", "DELETE instanceTemplates"];
    size("e2-small");
    stack.up();
    cloud.take_requests().await;

    size("e2-medium");
    assert_mentions(&stack.run(&["preview"]), &["replaces the template (machineType changed)", "RESTART"]);
    stack.up();
    assert_eq!(steps(&cloud).await, [create, repoint, delete]);
    assert_runs_the_only_template(&cloud, "e2-medium").await;

    size("e2-standard-2");
    cloud.inject(json!({ "method": "PATCH", "fault": { "kind": "status", "code": 400 } })).await;
    stack.fail(&["up", "--skip-preview"]);
    assert_eq!(steps(&cloud).await, [create, repoint]);
    stack.up();
    assert_eq!(steps(&cloud).await, [repoint, delete]);
    assert_runs_the_only_template(&cloud, "e2-standard-2").await;
}

#[tokio::test]
async fn a_fixed_name_is_explained_in_the_preview_and_a_prefix_is_the_way_out() {
    let cloud = Cloud::empty(100.0).await;
    let stack = Stack::blank(&cloud);
    stack.program(&fleet(json!({ "name": "web" })));
    stack.up();

    stack.program(&fleet(json!({ "name": "web", "machineType": "e2-medium" })));
    assert_mentions(&stack.run(&["preview"]), &["cannot work while a group uses the template", "namePrefix"]);
    assert_mentions(&stack.fail(&["up", "--skip-preview"]), &["the name is taken", "namePrefix"]);
    assert_runs_the_only_template(&cloud, "e2-small").await;

    stack.program(&fleet(json!({ "namePrefix": "web-", "machineType": "e2-medium" })));
    stack.up();
    assert_runs_the_only_template(&cloud, "e2-medium").await;
}

#[tokio::test]
async fn an_import_has_no_diff_until_a_default_label_is_added() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    stack.import(TEMPLATE, &template("web-v1"));
    stack.assert_no_changes();

    stack.run(&["config", "set", "--path", "mig:defaultLabels.env", "live"]);
    assert_mentions(&stack.run(&["preview", "--diff"]), &["replaces the template (labels changed)", "REFRESH"]);
}
