//! A resource that is in state although nobody knows whether its insert arrived.

use crate::support::*;

fn program() -> Json {
    group(json!({ "name": "web" }))
}

/// The insert is lost on its way, and then nothing can be looked up.
async fn unconfirmed(cloud: &Cloud, plugin: &Plugin) -> Deployment {
    cloud.inject(json!({ "fault": { "kind": "drop" } })).await;
    cloud.inject(json!({ "times": 0, "fault": { "kind": "status", "code": 403, "reason": "forbidden" } })).await;
    let mut web = plugin.resource(ZONAL, "web");
    assert_mentions(&web.up(&program()).await.unwrap_err(), &["is in the stack's state"]);
    cloud.clear_faults().await;
    web
}

async fn fail_second_insert(cloud: &Cloud, web: &mut Deployment, code: u16) {
    cloud.inject(json!({ "method": "POST", "fault": { "kind": "status", "code": code } })).await;
    assert_mentions(&web.up(&program()).await.unwrap_err(), &[&code.to_string()]);
}

#[tokio::test(start_paused = true)]
async fn it_is_still_made_after_a_second_insert_was_refused() {
    let (cloud, plugin) = start().await;
    let mut web = unconfirmed(&cloud, &plugin).await;
    fail_second_insert(&cloud, &mut web, 400).await;
    web.up(&program()).await.unwrap();
    assert_eq!(cloud.groups().await, [web.id()]);
}

#[tokio::test(start_paused = true)]
async fn it_never_takes_over_or_deletes_a_group_that_got_the_name_first() {
    let (cloud, plugin) = start().await;
    let mut web = unconfirmed(&cloud, &plugin).await;
    fail_second_insert(&cloud, &mut web, 409).await;
    let theirs = plugin.deploy(ZONAL, &program()).await;

    assert_mentions(&web.up(&program()).await.unwrap_err(), &["left alone", "pulumi import"]);
    assert_mentions(&web.destroy().await.unwrap_err(), &["left alone"]);
    assert_eq!(cloud.groups().await, [theirs.id()]);
}
