//! Links that a program gives by their numeric ids, which Google reports by name.

use std::time::Duration;

use crate::support::*;

async fn number_of(cloud: &Cloud, path: &str) -> String {
    cloud.get(path).await["id"].as_str().unwrap().to_owned()
}

fn pool(name: &str) -> String {
    format!("projects/shop/regions/us-central1/targetPools/pool-{name}")
}

async fn with_pools(cloud: &Cloud, names: &[&str]) -> Json {
    let mut numbers = Vec::new();
    for name in names {
        numbers.push(number_of(cloud, &pool(name)).await);
    }
    group(json!({ "targetPools": numbers }))
}

async fn on_first_template(cloud: &Cloud, size: usize) -> Json {
    let versions = json!([{ "instanceTemplate": number_of(cloud, &template("web-v1")).await }]);
    group(json!({ "versions": versions, "targetSize": size, "waitForInstances": true }))
}

async fn change_template(cloud: &Cloud, group: &str) {
    cloud.patch(group, json!({ "versions": [{ "instanceTemplate": template("web-v2") }] })).await;
}

#[tokio::test(start_paused = true)]
async fn a_set_of_numbers_follows_the_program_and_is_put_back_after_drift() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &with_pools(&cloud, &["a"]).await).await;
    let links = |names: &[&str]| Json::from_iter(names.iter().map(|name| link(&pool(name))));
    for names in [&["b"][..], &["a", "b"], &["b"]] {
        let program = with_pools(&cloud, names).await;
        web.up(&program).await.unwrap();
        assert_eq!(web.outputs()["targetPools"], links(names));
        web.refresh().await.unwrap();
        web.assert_no_changes(&program).await;
    }

    let both = with_pools(&cloud, &["a", "b"]).await;
    web.up(&both).await.unwrap();
    web.assert_no_changes(&with_pools(&cloud, &["b", "a"]).await).await;
    cloud.patch(web.id(), json!({ "targetPools": [pool("b")] })).await;
    web.refresh().await.unwrap();
    web.up(&both).await.unwrap();
    assert_eq!(web.outputs()["targetPools"], links(&["a", "b"]));
}

#[tokio::test(start_paused = true)]
async fn ignored_drift_is_no_change_and_is_put_right_once_it_is_no_longer_ignored() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &on_first_template(&cloud, 2).await).await;
    web.ignore_changes = vec!["versions[*].instanceTemplate".into()];
    change_template(&cloud, web.id()).await;
    web.refresh().await.unwrap();
    web.assert_no_changes(&on_first_template(&cloud, 2).await).await;

    let larger = on_first_template(&cloud, 3).await;
    web.up(&larger).await.unwrap();
    assert_eq!(web.outputs()["versions"][0]["instanceTemplate"], link(&template("web-v2")));
    web.ignore_changes.clear();
    web.up(&larger).await.unwrap();
    assert_eq!(web.outputs()["versions"][0]["instanceTemplate"], link(&template("web-v1")));
    web.assert_no_changes(&larger).await;
}

#[tokio::test(start_paused = true)]
async fn drift_during_the_wait_of_an_update_is_put_right_by_the_next() {
    let cloud = Cloud::at_speed(1.0).await;
    let plugin = Plugin::start(&cloud).await;
    let mut web = plugin.deploy(ZONAL, &on_first_template(&cloud, 2).await).await;
    let (id, larger) = (web.id().to_owned(), on_first_template(&cloud, 3).await);
    cloud.set(json!({ "pace": "google" })).await;
    web.timeout = 600.0;
    let drift = async {
        tokio::time::sleep(Duration::from_secs(15)).await;
        change_template(&cloud, &id).await;
    };
    tokio::join!(web.up(&larger), drift).0.unwrap();
    assert_eq!(web.outputs()["versions"][0]["instanceTemplate"], link(&template("web-v2")));
    web.up(&larger).await.unwrap();
    assert_eq!(web.outputs()["versions"][0]["instanceTemplate"], link(&template("web-v1")));
}

#[tokio::test(start_paused = true)]
async fn drift_is_put_right_once_although_something_beside_the_link_is_ignored() {
    let (cloud, plugin) = start().await;
    let program = on_first_template(&cloud, 2).await;
    let mut web = plugin.deploy(ZONAL, &program).await;
    web.ignore_changes = vec!["versions[*].name".into()];
    change_template(&cloud, web.id()).await;
    web.refresh().await.unwrap();
    web.up(&program).await.unwrap();
    assert_eq!(web.outputs()["versions"][0]["instanceTemplate"], link(&template("web-v1")));
    web.assert_no_changes(&program).await;
}

#[tokio::test(start_paused = true)]
async fn the_drift_of_a_set_whose_elements_are_ignored_is_no_change() {
    let (cloud, plugin) = start().await;
    let program = with_pools(&cloud, &["a"]).await;
    let mut web = plugin.deploy(ZONAL, &program).await;
    web.ignore_changes = vec!["targetPools[*]".into()];
    cloud.patch(web.id(), json!({ "targetPools": [pool("b")] })).await;
    web.refresh().await.unwrap();
    web.assert_no_changes(&program).await;
}
