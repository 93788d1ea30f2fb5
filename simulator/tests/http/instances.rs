//! The VMs of a group.

use serde_json::{Value, json};

use crate::support::*;

fn count(events: &Value, kind: &str, cause: &str) -> usize {
    events.as_array().unwrap().iter().filter(|event| event["event"] == kind && event["cause"] == cause).count()
}

#[tokio::test]
async fn a_new_group_has_reached_its_version_but_is_not_stable_and_its_vms_have_no_ids() {
    let sim = Sim::at_speed(0.01).await;
    sim.post(ZONAL, group(json!({"baseInstanceName": "vm-###[7]"}))).await.ok();
    let group = sim.get(ZONAL_WEB).await.ok();
    assert_eq!(group["currentActions"]["creating"], 2);
    assert_eq!(
        (&group["status"]["isStable"], &group["status"]["versionTarget"]["isReached"]),
        (&json!(false), &json!(true))
    );
    let expected = json!({
        "name": "vm-007",
        "instance": format!("{BETA}zones/us-central1-a/instances/vm-007"),
        "currentAction": "CREATING",
        "targetStatus": "RUNNING",
        "version": {"instanceTemplate": format!("{BETA}global/instanceTemplates/one")},
    });
    assert_eq!(sim.vms(ZONAL_WEB).await[0], expected);
}

#[tokio::test]
async fn a_proactive_group_rolls_for_every_kind_of_change() {
    let sim = Sim::start().await;
    let policy = json!({"type": "PROACTIVE", "replacementMethod": "RECREATE", "maxSurge": {"fixed": 0}});
    sim.deploy(ZONAL, json!({"updatePolicy": policy, "autoHealingPolicies": healing()})).await;
    let changes = [
        json!({"versions": versions("two")}),
        json!({"versions": [with(versions("two")[0].clone(), json!({"name": "again"}))]}),
        json!({"allInstancesConfig": {"properties": {"metadata": {"a": "b"}}}}),
    ];
    for (done, change) in changes.into_iter().enumerate() {
        sim.patch(ZONAL_WEB, change).await.ok();
        sim.stable(ZONAL_WEB).await;
        assert_eq!(count(&sim.history(ZONAL_WEB).await, "recreate", "update"), 2 * (done + 1));
    }
    assert_eq!(column(&sim.vms(ZONAL_WEB).await, "/instanceHealth/0/detailedHealthState"), ["HEALTHY"; 2]);
}

#[tokio::test]
async fn a_change_beyond_the_most_disruptive_action_is_refused() {
    let sim = Sim::start().await;
    sim.template("large", json!({"machineType": "e2-medium"})).await;
    let policy = json!({"type": "PROACTIVE", "minimalAction": "REFRESH", "mostDisruptiveAllowedAction": "REFRESH"});
    sim.deploy(ZONAL, json!({"updatePolicy": policy})).await;
    let message = sim.patch(ZONAL_WEB, json!({"versions": versions("large")})).await.refused(400, "invalid");
    assert!(message.contains("requires the action RESTART"), "{message}");
}

#[tokio::test]
async fn applying_updates_moves_only_the_named_vms_by_the_least_action() {
    let sim = Sim::start().await;
    sim.deploy(REGIONAL, json!({"targetSize": 3})).await;
    sim.patch(REGIONAL_WEB, json!({"versions": versions("two")})).await.ok();
    let (apply, first) = (format!("{REGIONAL_WEB}/applyUpdatesToInstances"), sim.vms(REGIONAL_WEB).await[0].take());

    sim.post(&apply, json!({"instances": ["zones/us-central1-b/instances/stranger"]})).await.refused(400, "invalid");
    sim.post(&apply, json!({"allInstances": true, "mostDisruptiveAllowedAction": "NONE"}))
        .await
        .refused(400, "invalid");
    sim.post(&apply, json!({"instances": [first["instance"]]})).await.ok();
    assert_eq!(sim.stable(REGIONAL_WEB).await["status"]["versionTarget"]["isReached"], false);
    assert_eq!(count(&sim.history(REGIONAL_WEB).await, "refresh", "update"), 1);

    sim.post(&apply, json!({"allInstances": true, "minimalAction": "RESTART"})).await.ok();
    assert_eq!(sim.stable(REGIONAL_WEB).await["status"]["versionTarget"]["isReached"], true);
    assert_eq!(count(&sim.history(REGIONAL_WEB).await, "restart", "update"), 3);
}

#[tokio::test]
async fn vms_that_cannot_be_created_say_why_in_both_places() {
    let sim = Sim::start().await;
    for (name, code, words) in [
        ("quota", "QUOTA_EXCEEDED", "Quota 'CPUS' exceeded."),
        ("stockout", "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "does not have enough resources"),
        (
            "bad-image",
            "RESOURCE_NOT_FOUND",
            "The resource 'projects/cos-cloud/global/images/family/cos-stable' was not found",
        ),
    ] {
        sim.template(name, behavior(name)).await;
        let operation =
            sim.post(ZONAL, group(json!({"name": name, "targetSize": 1, "versions": versions(name)}))).await;
        assert_eq!(sim.wait(&operation.ok()).await.ok().get("error"), None);

        let errors = sim.until(&format!("{ZONAL}/{name}/listErrors"), |list| list["items"].get(1).is_some()).await;
        let (latest, vm) = (&errors["items"][0], sim.vms(&format!("{ZONAL}/{name}")).await[0].take());
        assert_eq!(
            (&latest["error"]["code"], &latest["instanceActionDetails"]["action"]),
            (&json!(code), &json!("CREATING"))
        );
        assert!(text(&latest["error"]["message"]).contains(words), "{latest}");
        assert_eq!(vm["lastAttempt"]["errors"]["errors"], json!([latest["error"]]));
    }
}

#[tokio::test]
async fn unhealthy_vms_stay_in_verification() {
    let sim = Sim::start().await;
    sim.template("sick", behavior("unhealthy")).await;
    sim.post(ZONAL, group(json!({"versions": versions("sick"), "autoHealingPolicies": healing()}))).await.ok();
    sim.until(ZONAL_WEB, |group| group["currentActions"]["verifying"] == 2).await;
    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    let vms = sim.vms(ZONAL_WEB).await;
    assert_eq!(column(&vms, "/instanceHealth/0/detailedHealthState"), ["UNHEALTHY"; 2]);
    assert_eq!(column(&vms, "/currentAction"), ["VERIFYING"; 2]);
}

#[tokio::test]
async fn standby_vms_end_up_stopped_and_suspended() {
    let sim = Sim::start().await;
    let sizes = json!({"targetSize": 1, "targetStoppedSize": 1, "targetSuspendedSize": 1, "baseInstanceName": "vm-#"});
    sim.deploy(ZONAL, sizes).await;
    assert_eq!(column(&sim.vms(ZONAL_WEB).await, "/instanceStatus"), ["RUNNING", "SUSPENDED", "TERMINATED"]);
}

#[tokio::test]
async fn only_a_paginated_group_pages_its_vms() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({})).await;
    sim.post(&format!("{ZONAL_WEB}/resize?size=600"), json!({})).await.ok();
    assert_eq!(column(&sim.vms(ZONAL_WEB).await, "/name").len(), 600);

    sim.patch(ZONAL_WEB, json!({"listManagedInstancesResults": "PAGINATED"})).await.ok();
    let list = format!("{ZONAL_WEB}/listManagedInstances");
    let first = sim.post(&list, json!({})).await.ok();
    let second = sim.post(&format!("{list}?pageToken={}", text(&first["nextPageToken"])), json!({})).await.ok();
    assert_eq!([first, second].map(|page| column(&page["managedInstances"], "/name").len()), [500, 100]);
}

#[tokio::test]
async fn a_named_vm_raises_the_size_and_makes_the_group_stateful() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({"targetSize": 0})).await;
    let (create, state) = (format!("{ZONAL_WEB}/createInstances"), json!({"metadata": {"role": "primary"}}));
    let body = json!({"instances": [{"name": "primary", "preservedState": state}]});
    sim.post(&create, body.clone()).await.ok();
    sim.post(&create, body).await.refused(409, "alreadyExists");

    let group = sim.stable(ZONAL_WEB).await;
    assert_eq!((&group["targetSize"], &group["status"]["stateful"]["hasStatefulConfig"]), (&json!(1), &json!(true)));
    assert_eq!(column(&sim.vms(ZONAL_WEB).await, "/preservedStateFromConfig"), [state]);
}
