//! The Terraform provider and ours leave the same GKE clusters. Each case in `clusters.json` is three merge patches.

use std::collections::BTreeMap;

use crate::client::Client;
use crate::configurations::{STEPS, merge};
use crate::node_pools::in_terraform;
use crate::support::*;

/// These derive from ids, times and generated names.
const INCIDENTAL: [&str; 7] =
    ["createTime", "endpoint", "etag", "id", "instanceGroupUrls", "labelFingerprint", "resourceVersion"];

/// Terraform spells out two defaults, and sends an empty block for what is not set. Limits have no order.
fn significant(cluster: &Json) -> Json {
    let defaults = json!({ "stackType": "IPV4", "privateEndpointEnforcementEnabled": false });
    let says_nothing = |key: &str, value: &Json| *value == json!({}) || defaults.get(key) == Some(value);
    let mut pruned = pruned(cluster, &|key, value| INCIDENTAL.contains(&key) || says_nothing(key, value));
    if let Some(Json::Array(limits)) = pruned.pointer_mut("/autoscaling/resourceLimits") {
        limits.sort_by_key(Json::to_string);
    }
    pruned
}

#[tokio::test]
async fn both_providers_leave_the_same_clusters() {
    let cases: BTreeMap<String, [Json; 3]> = serde_json::from_str(include_str!("clusters.json")).unwrap();
    let (theirs, ours) = (Cloud::empty(1000.0).await, Cloud::empty(1000.0).await);
    let (tofu, stack) = (Client::tofu(&theirs), Stack::blank(&ours));
    let base = |name| json!({ "name": name, "project": PROJECT, "location": ZONE, "deletionProtection": false });
    let mut programs: BTreeMap<_, _> = cases.keys().map(|name| (name, base(name))).collect();
    let mut problems = Vec::new();
    for (step, title) in STEPS.into_iter().enumerate() {
        let provider = json!({ "project": PROJECT, "poll_interval": "50ms", "add_terraform_attribution_label": false });
        let (mut module, mut program) = (json!({ "provider": { "google": provider } }), json!({}));
        for (name, inputs) in &mut programs {
            merge(inputs, &cases[*name][step]);
            module["resource"]["google_container_cluster"][name] = in_terraform(inputs);
            program["resources"][name] = json!({ "type": GKE_CLUSTER, "properties": inputs });
        }
        tofu.write("main.tf.json", &module.to_string());
        tofu.run("apply -auto-approve -no-color");
        tofu.run("plan -detailed-exitcode -no-color -concise");
        stack.program(&program);
        stack.up();
        stack.assert_no_changes();

        for id in stack.resources().iter().map(|resource| resource["id"].as_str().unwrap()) {
            let (their_cluster, our_cluster) = (theirs.get(id).await, ours.get(id).await);
            assert!(their_cluster.is_object(), "Terraform has not made {id}");
            let found = differing_fields(&significant(&their_cluster), &significant(&our_cluster));
            problems.extend((!found.is_empty()).then(|| format!("{id} after {title}: {}", json!(found))));
        }
    }
    assert!(problems.is_empty(), "as [Terraform's, ours]:\n{}", problems.join("\n"));

    tofu.run("destroy -auto-approve -no-color");
    stack.run(&["destroy", "--skip-preview"]);
    assert_eq!((theirs.groups().await, ours.groups().await), (vec![], vec![]));
}
