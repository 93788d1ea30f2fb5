//! gcloud takes a group through its life in the simulator, and Pulumi imports it on the way.

use crate::client::Client;
use crate::support::*;

/// `scope` is `zone` or `region`.
async fn whole_life(token: &str, scope: &str, location: &str) {
    let cloud = Cloud::at_speed(20.0).await;
    let gcloud = Client::gcloud(&cloud);
    let id = format!("projects/{PROJECT}/{scope}s/{location}/instanceGroupManagers/web");
    let managed = |command: &str, flags: &str| {
        gcloud.run(&format!("compute instance-groups managed {command} web --{scope}={location} --format=json {flags}"))
    };
    let assert_vms_run = |name: &str| {
        let vms: Vec<Json> = serde_json::from_str(&managed("list-instances", "")).unwrap();
        assert_eq!(vms.len(), 3, "{vms:?}");
        for vm in vms {
            assert_eq!(vm["version"]["instanceTemplate"], link(&template(name)), "{vm}");
            assert_eq!(vm["instanceStatus"], "RUNNING", "{vm}");
            assert_eq!(vm["instanceHealth"][0]["detailedHealthState"], "HEALTHY", "{vm}");
        }
    };
    let assert_imports = |parts: &[&str]| {
        let stack = Stack::blank(&cloud);
        assert_mentions(&stack.import(token, &id), parts);
        stack.assert_no_changes();
    };

    managed("create", "--template=web-v1 --size=3 --health-check=alive --initial-delay=600 --description=storefront");
    managed("wait-until", "--stable --timeout=60");
    let described: Json = managed("describe", "").parse().unwrap();
    assert_eq!(described["selfLink"], link(&id));
    assert_eq!((&described["targetSize"], &described["status"]["isStable"]), (&json!(3), &json!(true)));
    assert_vms_run("web-v1");
    assert_imports(&["web-v1", "alive", "storefront"]);

    managed("rolling-action start-update", "--version=template=web-v2 --max-surge=3 --max-unavailable=0");
    managed("wait-until", "--version-target-reached --timeout=60");
    managed("wait-until", "--stable --timeout=60");
    assert_vms_run("web-v2");
    assert_imports(&["web-v2", "PROACTIVE"]);

    managed("delete", "");
    assert_eq!(cloud.groups().await, [""; 0]);
}

#[tokio::test]
async fn zonal_group() {
    whole_life(ZONAL, "zone", ZONE).await;
}

#[tokio::test]
async fn regional_group() {
    whole_life(REGIONAL, "region", REGION).await;
}
