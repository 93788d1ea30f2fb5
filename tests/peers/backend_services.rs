//! The Terraform provider manages backend services in the simulator, and a release finds them.

use crate::client::Client;
use crate::support::*;

#[tokio::test]
async fn terraform_puts_a_group_behind_two_services_and_a_release_finds_both() {
    let (cloud, plugin) = start().await;
    let program = |name| {
        let versions = json!([{ "instanceTemplate": template(name) }]);
        group(json!({ "targetSize": 1, "versions": versions, "rollout": { "loadBalancerHealth": true } }))
    };
    let web = plugin.deploy(ZONAL, &program("web-v1")).await;
    let tofu = Client::tofu(&cloud);
    for timeout in [10, 20] {
        let service = |name, balancing_mode| {
            json!({
                "name": name, "timeout_sec": timeout,
                "health_checks": [link(&format!("projects/{PROJECT}/global/healthChecks/ready"))],
                "backend": [{ "group": web.outputs()["instanceGroup"], "balancing_mode": balancing_mode }],
            })
        };
        let module = json!({
            "provider": { "google": { "project": PROJECT, "region": REGION, "poll_interval": "50ms" } },
            "resource": {
                "google_compute_backend_service": { "outer": service("outer", "UTILIZATION") },
                "google_compute_region_backend_service": { "inner": service("inner", "CONNECTION") },
            },
        });
        tofu.write("main.tf.json", &module.to_string());
        tofu.run("apply -auto-approve -no-color");
        tofu.run("plan -detailed-exitcode -no-color -concise");
    }

    web.preview(&program("web-v2")).await.unwrap();
    let said = format!("{:?}", plugin.take_log());
    assert_mentions(&said, &["backend service outer and backend service inner in us-central1", "replaced VM for 5m"]);
    tofu.run("destroy -auto-approve -no-color");
    assert!(cloud.get(&format!("projects/{PROJECT}/global/backendServices/outer")).await.is_null());
}
