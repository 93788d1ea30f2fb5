//! Creating, reading, changing and deleting groups.

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_regional_group_gets_the_servers_defaults() {
    let sim = Sim::start().await;
    let group = sim.deploy(REGIONAL, json!({})).await;
    let zones = ["b", "c", "f"].map(|zone| json!({"zone": format!("{BETA}zones/us-central1-{zone}")}));
    let template = format!("{BETA}global/instanceTemplates/one");
    let expected = json!({
        "kind": "compute#instanceGroupManager",
        "baseInstanceName": "web",
        "region": format!("{BETA}regions/us-central1"),
        "instanceGroup": format!("{BETA}regions/us-central1/instanceGroups/web"),
        "instanceTemplate": template,
        "versions": [{"instanceTemplate": template, "targetSize": {"calculated": 2}}],
        "distributionPolicy": {"targetShape": "EVEN", "zones": zones},
        "listManagedInstancesResults": "PAGELESS",
        "standbyPolicy": {"mode": "MANUAL"},
        "targetSizePolicy": {"mode": "INDIVIDUAL"},
        "targetStoppedSize": 0,
        "instanceLifecyclePolicy":
            {"defaultActionOnFailure": "REPAIR", "forceUpdateOnRepair": "NO", "onFailedHealthCheck": "DEFAULT_ACTION"},
        "updatePolicy": {
            "type": "OPPORTUNISTIC",
            "instanceRedistributionType": "PROACTIVE",
            "minimalAction": "REPLACE",
            "replacementMethod": "SUBSTITUTE",
            "maxSurge": {"fixed": 3, "calculated": 3},
            "maxUnavailable": {"fixed": 3, "calculated": 3},
            "minReadySec": 0,
        },
    });
    assert_eq!(group, with(group.clone(), expected));
    assert_eq!(group["currentActions"]["none"], 2);
    assert!(text(&group["id"]).parse::<u64>().unwrap() > 1 << 53);
}

#[tokio::test]
async fn empty_blocks_and_params_are_taken_and_not_returned() {
    let sim = Sim::start().await;
    let unset = json!({
        "params": {"resourceManagerTags": {"tagKeys/1": "tagValues/2"}},
        "resourcePolicies": {"workloadPolicy": null},
        "statefulPolicy": {"preservedState": {}},
        "instanceFlexibilityPolicy": {},
        "targetPools": [],
    });
    let group = sim.deploy(ZONAL, with(unset.clone(), json!({"updatePolicy": {"replacementMethod": ""}}))).await;
    assert!(unset.as_object().unwrap().keys().all(|field| group.get(field).is_none()), "{group}");
    assert_eq!(group["updatePolicy"]["replacementMethod"], "SUBSTITUTE");
}

#[tokio::test]
async fn links_come_back_by_name_in_the_version_of_the_request() {
    let sim = Sim::start().await;
    let id = sim.template("three", json!({})).await["targetId"].take();
    let link = format!("{}/compute/v1/projects/p/global/instanceTemplates/{}", sim.url(), text(&id));
    let beta = sim.deploy(ZONAL, json!({"versions": [{"instanceTemplate": link}]})).await;
    assert_eq!(beta["instanceTemplate"], format!("{BETA}global/instanceTemplates/three"));

    let v1 = |method| sim.bare(method, &format!("/compute/v1/projects/p/{ZONAL_WEB}")).bearer_auth("token");
    let reply = send(v1("GET")).await.ok().to_string();
    assert!(["/beta/", "minReadySec", "serviceAccount", "isStateful"].iter().all(|beta| !reply.contains(beta)));
    let refusal = send(v1("PATCH").json(&json!({"updatePolicy": {"minReadySec": 1}}))).await.refused(400, "invalid");
    assert!(refusal.contains("Unknown name \"minReadySec\""), "{refusal}");
}

#[tokio::test]
async fn a_patch_merges_maps_and_null_removes() {
    let sim = Sim::start().await;
    let labels = |labels: Value| json!({"allInstancesConfig": {"properties": {"labels": labels}}});
    sim.deploy(ZONAL, with(labels(json!({"a": "1", "b": "2"})), json!({"autoHealingPolicies": healing()}))).await;

    let rest = json!({"autoHealingPolicies": [], "updatePolicy": {"maxSurge": {"fixed": null, "percent": 60}}});
    sim.patch(ZONAL_WEB, with(labels(json!({"b": null, "c": ""})), rest)).await.ok();
    let group = sim.stable(ZONAL_WEB).await;
    assert_eq!(group["allInstancesConfig"]["properties"]["labels"], json!({"a": "1", "c": ""}));
    assert_eq!(group["updatePolicy"]["maxSurge"], json!({"percent": 60, "calculated": 2}));
    assert_eq!(group.get("autoHealingPolicies"), None);
    assert_eq!(group["status"]["allInstancesConfig"]["effective"], false);
}

#[tokio::test]
async fn a_group_as_it_was_read_is_a_valid_patch_until_its_fingerprint_is_stale() {
    let sim = Sim::start().await;
    let read = sim.deploy(REGIONAL, json!({"namedPorts": [{"name": "http", "port": 80}]})).await;
    sim.patch(REGIONAL_WEB, with(read.clone(), json!({"versions": versions("two")}))).await.ok();
    assert_eq!(sim.get(REGIONAL_WEB).await.ok()["instanceTemplate"], format!("{BETA}global/instanceTemplates/two"));
    assert_eq!(sim.patch(REGIONAL_WEB, read).await.refused(412, "conditionNotMet"), "Invalid fingerprint.");
}

#[tokio::test]
async fn named_ports_change_through_the_instance_group_under_its_own_fingerprint() {
    const INSTANCE_GROUP: &str = "zones/us-central1-a/instanceGroups/web";
    let sim = Sim::start().await;
    let manager = sim.deploy(ZONAL, json!({})).await;
    let ports = json!([{"name": "http", "port": 8080}]);
    sim.patch(ZONAL_WEB, json!({"namedPorts": ports})).await.refused(400, "invalid");

    let set = format!("{INSTANCE_GROUP}/setNamedPorts");
    let under = |owner: &Value| json!({"namedPorts": ports, "fingerprint": owner["fingerprint"]});
    sim.post(&set, under(&manager)).await.refused(412, "conditionNotMet");
    sim.post(&set, under(&sim.get(INSTANCE_GROUP).await.ok())).await.ok();
    assert_eq!(sim.get(ZONAL_WEB).await.ok()["namedPorts"], ports);
    sim.post(&set, json!({})).await.ok();
    assert_eq!(sim.get(ZONAL_WEB).await.ok().get("namedPorts"), None);
}

#[tokio::test]
async fn setting_the_template_makes_the_group_opportunistic() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({"updatePolicy": {"type": "PROACTIVE"}})).await;
    sim.post(&format!("{ZONAL_WEB}/setInstanceTemplate"), versions("two")[0].clone()).await.ok();
    let group = sim.stable(ZONAL_WEB).await;
    assert_eq!(group["updatePolicy"]["type"], "OPPORTUNISTIC");
    assert_eq!(group["status"]["versionTarget"]["isReached"], false);
}

#[tokio::test]
async fn flexibility_disks_come_back_without_their_raw_keys() {
    let sim = Sim::start().await;
    let policy = |disk: Value| json!({"instanceSelections": {"first": {"machineTypes": ["n2"], "disks": [disk]}}});
    let sent = json!({"diskSizeGb": 20, "diskEncryptionKey": {"rawKey": "secret", "kmsKeyServiceAccount": "a"}});
    let flexible = json!({
        "distributionPolicy": {"targetShape": "ANY"},
        "instanceLifecyclePolicy": {"forceUpdateOnRepair": "YES"},
        "instanceFlexibilityPolicy": policy(sent),
    });
    let returned = json!({"diskSizeGb": "20", "diskEncryptionKey": {"kmsKeyServiceAccount": "a"}});
    assert_eq!(sim.deploy(REGIONAL, flexible).await["instanceFlexibilityPolicy"], policy(returned));
}

#[tokio::test]
async fn a_deletion_lasts_until_the_vms_are_gone_and_frees_the_template() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({})).await;
    let message = sim.delete("global/instanceTemplates/one").await.refused(400, "resourceInUseByAnotherResource");
    let template = "projects/p/global/instanceTemplates/one";
    assert_eq!(
        message,
        format!("The instance_template resource '{template}' is already being used by 'projects/p/{ZONAL_WEB}'")
    );

    let operation = sim.delete(ZONAL_WEB).await.ok();
    assert_eq!(sim.wait(&operation).await.ok()["status"], "DONE");
    let message = sim.get(ZONAL_WEB).await.refused(404, "notFound");
    assert_eq!(message, format!("The resource 'projects/p/{ZONAL_WEB}' was not found"));
    sim.delete("global/instanceTemplates/one").await.ok();
}

#[tokio::test]
async fn a_group_that_is_being_deleted_shows_it_and_takes_no_changes() {
    let sim = Sim::at_speed(0.01).await;
    sim.post(ZONAL, group(json!({}))).await.ok();
    sim.post(ZONAL, group(json!({}))).await.refused(409, "alreadyExists");
    sim.delete(ZONAL_WEB).await.ok();
    assert_eq!(sim.get(ZONAL_WEB).await.ok()["currentActions"]["deleting"], 2);
    sim.patch(ZONAL_WEB, json!({"description": "late"})).await.refused(400, "resourceNotReady");
}

#[tokio::test]
async fn lists_page_by_name_and_the_aggregated_one_covers_both_scopes() {
    let sim = Sim::start().await;
    assert_eq!(sim.get(ZONAL).await.ok().get("items"), None);
    for (collection, name) in [(ZONAL, "c"), (ZONAL, "a"), (ZONAL, "b"), (REGIONAL, "d")] {
        sim.post(collection, group(json!({"name": name}))).await.ok();
    }
    let first = sim.get(&format!("{ZONAL}?maxResults=2")).await.ok();
    let second = sim.get(&format!("{ZONAL}?maxResults=2&pageToken={}", text(&first["nextPageToken"]))).await.ok();
    assert_eq!(column(&first["items"], "/name"), ["a", "b"]);
    assert_eq!((column(&second["items"], "/name"), second.get("nextPageToken")), (vec![json!("c")], None));
    let newest = sim.get(&format!("{ZONAL}?orderBy=creationTimestamp desc")).await.ok();
    assert_eq!(column(&newest["items"], "/name"), ["b", "a", "c"]);
    sim.get(&format!("{ZONAL}?maxResults=501")).await.refused(400, "invalid");

    let scopes = sim.get("aggregated/instanceGroupManagers").await.ok()["items"].take();
    assert_eq!(column(&scopes["zones/us-central1-a"]["instanceGroupManagers"], "/name"), ["a", "b", "c"]);
    assert_eq!(column(&scopes["regions/us-central1"]["instanceGroupManagers"], "/name"), ["d"]);
    assert_eq!(scopes["zones/us-east1-b"]["warning"]["code"], "NO_RESULTS_ON_PAGE");
}
