//! The resources around a group. Only the per-instance config and the resize request make a VM.

use reqwest::Method;

use super::{assert_imports, deploy, import_and_destroy};
use crate::project::{Project, live, variable};
use crate::support::*;

/// Creates, changes in place, imports and destroys one object. Each step gives the inputs that it lays over those before,
/// and what Google must then hold at the JSON pointer `field`.
async fn lifecycle(project: &Project, token: &str, field: &str, steps: [(Json, Json); 2]) {
    let (stack, mut inputs, mut made) = (project.stack(), json!({ "name": project.name("it") }), Vec::new());
    for (change, expected) in steps {
        inputs = with(&inputs, change);
        let id = deploy(&stack, token, &inputs);
        let object = project.get(&id).await;
        assert_eq!(object.pointer(field).map(without_host), Some(expected), "{object}");
        made.push((id, object["id"].clone()));
    }
    assert_eq!(made[0], made[1], "it was replaced");
    import_and_destroy(project, &stack, token, &made[0].0).await;
}

fn without_host(value: &Json) -> Json {
    value.as_str().filter(|text| text.starts_with("https://")).map_or(value.clone(), |link| path_of(link).into())
}

#[tokio::test]
async fn health_check() {
    let http = json!({ "httpHealthCheck": { "port": 8080, "requestPath": "/healthz" }, "unhealthyThreshold": 5 });
    let tcp = json!({ "httpHealthCheck": null, "tcpHealthCheck": { "port": 22 }, "unhealthyThreshold": null });
    live(async |project| lifecycle(project, HEALTH_CHECK, "/type", [(http, json!("HTTP")), (tcp, json!("TCP"))]).await)
        .await;
}

/// It is off, so that the group stays empty.
#[tokio::test]
async fn autoscaler() {
    live(async |project| {
        let group = project.add_empty_group(&project.add_template("one").await, true).await;
        let step = |target: f64| {
            let policy =
                json!({ "mode": "OFF", "minReplicas": 1, "maxReplicas": 2, "cpuUtilization": { "target": target } });
            (json!({ "target": group, "autoscalingPolicy": policy }), json!(target))
        };
        lifecycle(project, AUTOSCALER, "/autoscalingPolicy/cpuUtilization/utilizationTarget", [0.5, 0.75].map(step))
            .await;
    })
    .await;
}

#[tokio::test]
async fn target_pool() {
    live(async |project| {
        let pools = format!("regions/{}/targetPools", project.region());
        let backups = [project.insert(&pools, "one", json!({})).await, project.insert(&pools, "two", json!({})).await];
        let step = |backup| (json!({ "backupPool": backup, "failoverRatio": 0.5 }), json!(backup));
        lifecycle(project, TARGET_POOL, "/backupPool", backups.map(step)).await;
    })
    .await;
}

/// No disk uses it, so it takes no snapshots.
#[tokio::test]
async fn resource_policy() {
    let step = |start: &str| {
        let schedule = json!({ "dailySchedule": { "daysInCycle": 1, "startTime": start } });
        (json!({ "snapshotSchedulePolicy": { "schedule": schedule } }), json!(start))
    };
    let field = "/snapshotSchedulePolicy/schedule/dailySchedule/startTime";
    live(async |project| lifecycle(project, RESOURCE_POLICY, field, ["04:00", "20:00"].map(step)).await).await;
}

#[tokio::test]
async fn per_instance_config() {
    live(async |project| {
        let group = project.add_empty_group(&project.add_template("one").await, true).await;
        let list = async |verb| project.call(Method::POST, &format!("{group}/{verb}"), json!({})).await.unwrap();
        let (stack, mut id) = (project.stack(), String::new());
        for role in ["replica", "primary"] {
            let state = json!({ "metadata": { "role": role } });
            let inputs = json!({
                "name": project.name("db"), "instanceGroupManager": project.name("group"), "preservedState": state,
                "removeInstanceOnDestroy": true,
            });
            id = deploy(&stack, CONFIG, &inputs);
            assert_eq!(list("listPerInstanceConfigs").await["items"][0]["preservedState"], state);
            assert_eq!(list("listManagedInstances").await["managedInstances"][0]["name"], project.name("db"));
        }
        assert_imports(project, CONFIG, &id);
        stack.run(&["destroy", "--skip-preview"]);
        assert!(list("listPerInstanceConfigs").await["items"].is_null());
        assert_eq!(project.get(&group).await["targetSize"], 0);
    })
    .await;
}

/// It does not wait for its VM, so Google may have fulfilled the request or still hold it when it is destroyed.
#[tokio::test]
#[ignore = "it asks for a GPU: make live MIG_LIVE_GPU_MACHINE=g2-standard-4"]
async fn resize_request() {
    live(async |project| {
        let image = "projects/debian-cloud/global/images/family/debian-12";
        let machine = json!({
            "machineType": variable("MIG_LIVE_GPU_MACHINE").expect("name a machine type that has a GPU"),
            // Such machines take no standard disk.
            "disks": [{ "boot": true, "autoDelete": true, "initializeParams": { "sourceImage": image } }],
            "reservationAffinity": { "consumeReservationType": "NO_RESERVATION" },
            "scheduling": {
                "provisioningModel": "FLEX_START", "onHostMaintenance": "TERMINATE",
                "instanceTerminationAction": "DELETE", "maxRunDuration": { "seconds": "600" },
            },
        });
        project.add_empty_group(&project.add_template_with("gpu", machine).await, false).await;
        let inputs = json!({
            "name": project.name("more"), "instanceGroupManager": project.name("group"), "resizeBy": 1,
            "requestedRunDuration": { "seconds": "600" },
        });
        let stack = project.stack();
        let id = deploy(&stack, RESIZE_REQUEST, &inputs);
        let request = project.get(&id).await;
        assert!(request["resizeBy"] == 1 && request["state"] != "FAILED", "{request}");
        import_and_destroy(project, &stack, RESIZE_REQUEST, &id).await;
    })
    .await;
}
