//! What `make live` runs. A scenario names all that it makes with `Project::name`, in a collection that `cleanup` lists.

mod node_pools;
mod supporting;

use reqwest::Method;

use crate::project::{Project, live};
use crate::support::*;

/// Returns the id of the program's one resource, once a refresh and a preview have found nothing to do.
fn deploy(stack: &Stack, token: &str, inputs: &Json) -> String {
    stack.declare(token, inputs, json!({}));
    stack.up();
    stack.run(&["preview", "--refresh", "--diff", "--expect-no-changes"]);
    stack.resources()[0]["id"].as_str().unwrap().to_owned()
}

fn assert_imports(project: &Project, token: &str, id: &str) {
    let second = project.stack();
    second.import(token, id);
    second.assert_no_changes();
}

async fn import_and_destroy(project: &Project, stack: &Stack, token: &str, id: &str) {
    assert_imports(project, token, id);
    stack.run(&["destroy", "--skip-preview"]);
    assert!(project.get(id).await.is_null());
}

/// One VM, and a second for the time of the rollout.
async fn group_lifecycle(project: &Project, token: &str, placement: Json) {
    let (first, second) = (project.add_template("one").await, project.add_template("two").await);
    let stack = project.stack();
    let assert_vm_runs = async |id: &str, template: &str| {
        let list = project.call(Method::POST, &format!("{id}/listManagedInstances"), json!({})).await.unwrap();
        let [vm] = list["managedInstances"].as_array().unwrap().as_slice() else { panic!("not one VM: {list}") };
        assert_eq!(vm["instanceStatus"], "RUNNING");
        assert_eq!(path_of(vm["version"]["instanceTemplate"].as_str().unwrap()), template);
    };

    let created = json!({
        "name": project.name("web"), "baseInstanceName": project.name("vm"), "targetSize": 1,
        "versions": [{ "instanceTemplate": first }],
        "namedPorts": [{ "name": "http", "port": 80 }],
        "allInstancesConfig": { "labels": { "made-by": "mig-live" } },
        "updatePolicy": { "type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 1, "maxUnavailableFixed": 0 },
        "waitForInstances": true, "waitForInstancesStatus": "UPDATED",
    });
    let created = with(&created, placement);
    let id = deploy(&stack, token, &created);
    assert_vm_runs(&id, &first).await;

    let ports = json!([{ "name": "http", "port": 8080 }]);
    let changed = with(&created, json!({ "versions": [{ "instanceTemplate": second }], "namedPorts": ports }));
    deploy(&stack, token, &changed);
    assert_vm_runs(&id, &second).await;
    assert_eq!(project.get(&id).await["namedPorts"], ports);

    deploy(&stack, token, &with(&changed, json!({ "targetSize": 0, "namedPorts": null, "allInstancesConfig": null })));
    let emptied = project.get(&id).await;
    assert_eq!(emptied["targetSize"], 0);
    assert!(emptied["namedPorts"].is_null() && emptied["allInstancesConfig"]["properties"]["labels"].is_null());

    import_and_destroy(project, &stack, token, &id).await;
}

#[tokio::test]
async fn zonal_group() {
    live(async |project| group_lifecycle(project, ZONAL, json!({})).await).await;
}

#[tokio::test]
async fn regional_group() {
    live(async |project| {
        group_lifecycle(project, REGIONAL, json!({ "distributionPolicyZones": [project.zone] })).await
    })
    .await;
}

/// Two VMs, of which the first stage moves one. Without a health check, the gate asks only that they run.
#[tokio::test]
async fn staged_rollout() {
    live(async |project| {
        let (first, second) = (project.add_template("one").await, project.add_template("two").await);
        let program = |template: &str, restart: &str| {
            json!({
                "name": project.name("staged"), "baseInstanceName": project.name("vm"), "targetSize": 2,
                "versions": [{ "instanceTemplate": template }], "waitForInstances": true, "restartTrigger": restart,
                "updatePolicy": { "type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 1, "maxUnavailableFixed": 1 },
                "rollout": { "stages": [{ "instances": 1, "bakeSec": 1 }] },
            })
        };
        let (stack, mut releases) = (project.stack(), Vec::new());
        stack.declare(ZONAL, &program(&first, "1"), json!({}));
        stack.up();
        // A new template goes through a second version, and a restart names its VMs.
        for restart in ["1", "2"] {
            let id = deploy(&stack, ZONAL, &program(&second, restart));
            let list = project.call(Method::POST, &format!("{id}/listManagedInstances"), json!({})).await.unwrap();
            let version = &project.get(&id).await["versions"][0];
            assert_eq!(path_of(version["instanceTemplate"].as_str().unwrap()), second);
            let names: Vec<_> = list["managedInstances"].as_array().unwrap().iter().map(|vm| &vm["version"]["name"]).collect();
            assert_eq!(names, [&version["name"]; 2]);
            releases.push(version["name"].clone());
        }
        assert_ne!(releases[0], releases[1]);
        stack.run(&["destroy", "--skip-preview"]);
    })
    .await;
}

#[tokio::test]
async fn rollout_plan() {
    live(async |project| {
        let selector = json!({ "locationSelector": { "includedLocations": [project.zone] } });
        let waves = json!([{ "selectors": [selector], "validation": { "type": "manual" } }]);
        let stack = project.stack();
        let id = deploy(&stack, PLAN, &json!({ "name": project.name("plan"), "waves": waves }));
        assert_eq!(project.get(&id).await["waves"][0]["selectors"][0], selector);
        import_and_destroy(project, &stack, PLAN, &id).await;
    })
    .await;
}
