//! The functions that find templates, images and zones.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_template_by_name_by_unique_link_and_by_filter() {
    let (cloud, plugin) = start().await;
    let program = |name| machine(json!({ "name": name, "labels": { "app": "till" }, "metadataStartupScript": "echo" }));
    for (token, function) in [(REGION_TEMPLATE, "getRegionInstanceTemplate"), (TEMPLATE, "getInstanceTemplate")] {
        let older = plugin.deploy(token, &program("till-b")).await;
        let newer = plugin.deploy(token, &program("till-a")).await;
        let found = plugin.invoke(function, json!({ "name": "till-b" })).await.unwrap();
        assert_eq!((&found["id"], &found["labels"]), (&json!(older.id()), &json!({ "app": "till" })));
        assert_eq!(found["schedulings"][0]["onHostMaintenance"], "MIGRATE");
        assert_eq!(found["metadata"], json!({ "startup-script": "echo" }));
        assert_eq!((&found["reservationAffinities"], &found["resourcePolicies"]), (&json!([]), &json!([])));

        let labelled = json!({ "filter": "properties.labels.app = till" });
        assert_mentions(&plugin.invoke(function, labelled.clone()).await.unwrap_err(), &["matches 2", "mostRecent"]);
        let newest = plugin.invoke(function, with(&labelled, json!({ "mostRecent": true }))).await.unwrap();
        assert_eq!((&newest["id"], &newest["filter"]), (&json!(newer.id()), &labelled["filter"]));
        for (arguments, problem) in [
            (json!({ "filter": "name = absent" }), "matches nothing"),
            (json!({ "name": "absent" }), "does not exist"),
            (json!({ "name": "till-a", "filter": "name = till-b" }), "cannot be set together"),
            (json!({}), "or filter is required"),
        ] {
            assert_mentions(&plugin.invoke(function, arguments).await.unwrap_err(), &[problem]);
        }
    }

    let found = plugin.invoke("getInstanceTemplate", json!({ "name": "web-v1" })).await.unwrap();
    let unique = json!({ "selfLinkUnique": found["selfLinkUnique"] });
    assert_eq!(plugin.invoke("getInstanceTemplate", unique.clone()).await.unwrap(), found);
    cloud.delete(&template("web-v1")).await;
    cloud.add_template("web-v1", json!({})).await;
    assert_mentions(&plugin.invoke("getInstanceTemplate", unique).await.unwrap_err(), &["does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn an_image_by_name_by_family_and_by_filter() {
    let (cloud, plugin) = start().await;
    let public = plugin.invoke("getImage", json!({ "family": "debian-11", "project": "debian-cloud" })).await.unwrap();
    let path = "projects/debian-cloud/global/images/debian-11-bullseye-v20260101";
    let expected = json!({ "id": path, "selfLink": link(path), "diskSizeGb": 10, "status": "READY", "sourceDisk": "" });
    assert_eq!(public, with(&public, expected));

    for (name, state) in [("app-b", "ACTIVE"), ("app-a", "ACTIVE"), ("app-c", "DEPRECATED")] {
        cloud.insert("global/images", json!({ "name": name, "family": "app", "deprecated": { "state": state } })).await;
    }
    for (arguments, name) in [
        (json!({ "name": "app-b" }), "app-b"),
        (json!({ "family": "app" }), "app-a"),
        (json!({ "filter": "family = app", "mostRecent": true }), "app-c"),
    ] {
        assert_eq!(plugin.invoke("getImage", arguments).await.unwrap()["name"], name);
    }
    for (arguments, problem) in [
        (json!({ "family": "debian-11" }), "image debian-11: it does not exist"),
        (json!({ "filter": "family = app" }), "matches 3"),
        (json!({}), "name or family or filter is required"),
    ] {
        assert_mentions(&plugin.invoke("getImage", arguments).await.unwrap_err(), &[problem]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_zones_of_a_region_through_all_pages() {
    let (cloud, plugin) = start().await;
    cloud.set(json!({ "pageSize": 50 })).await;
    for (arguments, names) in [
        (json!({}), json!(["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"])),
        (
            json!({ "region": "europe-west1", "status": "UP" }),
            json!(["europe-west1-b", "europe-west1-c", "europe-west1-d"]),
        ),
        (json!({ "status": "DOWN" }), json!([])),
    ] {
        assert_eq!(plugin.invoke("getZones", arguments).await.unwrap()["names"], names);
    }
    assert_mentions(&plugin.invoke("getZones", json!({ "region": "mars-north1" })).await.unwrap_err(), &["not exist"]);
}
