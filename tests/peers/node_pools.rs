//! The Terraform provider and ours, given the node pools of `node_pools.json`, leave the same pools.

use std::collections::{BTreeMap, BTreeSet};

use crate::client::Client;
use crate::configurations::{STEPS, for_terraform, merge};
use crate::support::*;
use crate::terraform::{arguments, paths};

const TERRAFORM_TYPE: &str = "google_container_node_pool";
const LOCATION: &str = "europe-west1-b";

/// Where Terraform's name is not Pulumi's in snake case.
const RENAMED: [(&str, &str); 12] = [
    ("cas", "ca"),
    ("certificate_authority_domain_configs", "certificate_authority_domain_config"),
    ("clients", "client"),
    ("guest_accelerators", "guest_accelerator"),
    ("headers", "header"),
    ("hugepage_size1g", "hugepage_size_1g"),
    ("hugepage_size2m", "hugepage_size_2m"),
    ("node_affinities", "node_affinity"),
    ("node_drain_configs", "node_drain_config"),
    ("node_pools", "node_pool"),
    ("taints", "taint"),
    // A header's values alone, told by the key before them.
    ("X-Team\",\"values", "X-Team\",\"value"),
];

/// Each pool has a cluster of its own, of the same name, since a cluster runs one operation at a time.
struct Pool {
    name: String,
    /// For each of the steps.
    inputs: [Json; 3],
    /// By step and field, what Terraform and `mig` leave there, where they differ on purpose.
    differs: Json,
}

fn pools() -> Vec<Pool> {
    let cases: BTreeMap<String, Json> = serde_json::from_str(include_str!("node_pools.json")).unwrap();
    let pool = |(name, case): (String, Json)| {
        let mut current = json!({ "name": name, "cluster": name, "project": PROJECT, "location": LOCATION });
        let inputs = STEPS.map(|step| {
            merge(&mut current, &case[step]);
            current.clone()
        });
        Pool { name, inputs, differs: case["differs"].clone() }
    };
    cases.into_iter().map(pool).collect()
}

fn cluster_id(name: &str) -> String {
    format!("projects/{PROJECT}/locations/{LOCATION}/clusters/{name}")
}

pub fn in_terraform(inputs: &Json) -> Json {
    let rename = |text: String, (ours, theirs)| text.replace(&format!("\"{ours}\":"), &format!("\"{theirs}\":"));
    RENAMED.into_iter().fold(for_terraform(inputs).to_string(), rename).parse().unwrap()
}

fn write_module(tofu: &Client, pools: &[Pool], step: usize) {
    let mut module = json!({ "provider": { "google": { "project": PROJECT, "poll_interval": "50ms" } } });
    for Pool { name, inputs, .. } in pools {
        module["resource"][TERRAFORM_TYPE][name] = in_terraform(&inputs[step]);
    }
    tofu.write("main.tf.json", &module.to_string());
}

/// Without its random parts and what says nothing. `groups` has its first group from now on, to tell a replacement by.
async fn observe(cloud: &Cloud, name: &str, groups: &mut BTreeSet<String>) -> Json {
    let pool = cloud.get(&format!("{}/nodePools/{name}", cluster_id(name))).await;
    let is_new = groups.insert(pool["instanceGroupUrls"][0].as_str().unwrap().to_owned());
    let mut pool = pruned(&pool, &|key, value| ["etag", "instanceGroupUrls"].contains(&key) || *value == json!({}));
    // Terraform sends this set in the order of its own hashes.
    pool["config"]["oauthScopes"].as_array_mut().unwrap().sort_by_key(Json::to_string);
    pool["locations"].as_array_mut().unwrap().sort_by_key(Json::to_string);
    with(&pool, json!({ "id": if is_new { "new" } else { "kept" } }))
}

#[tokio::test]
async fn both_providers_leave_the_same_pools() {
    let (pools, theirs, ours) = (pools(), Cloud::empty(100.0).await, Cloud::empty(100.0).await);
    for Pool { name, .. } in &pools {
        theirs.add_cluster(&cluster_id(name)).await;
        ours.add_cluster(&cluster_id(name)).await;
    }
    let (tofu, stack) = (Client::tofu(&theirs), Stack::blank(&ours));
    let (mut their_groups, mut our_groups, mut problems) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for (step, title) in STEPS.into_iter().enumerate() {
        write_module(&tofu, &pools, step);
        tofu.run("apply -auto-approve -no-color -parallelism=64");
        let declared = |pool: &Pool| (pool.name.clone(), json!({ "type": NODE_POOL, "properties": pool.inputs[step] }));
        stack.program(&json!({ "resources": pools.iter().map(declared).collect::<Json>() }));
        stack.up();
        stack.assert_no_changes();

        for Pool { name, differs, .. } in &pools {
            let both = [observe(&theirs, name, &mut their_groups).await, observe(&ours, name, &mut our_groups).await];
            let found = json!(differing_fields(&both[0], &both[1]));
            if found != *differs.get(title).unwrap_or(&json!({})) {
                problems.push(format!("{name} after {title}: {found}"));
            }
        }
    }
    assert!(problems.is_empty(), "not as `differs` has it, as [Terraform's, ours]:\n{}", problems.join("\n"));
}

#[tokio::test]
async fn each_of_terraforms_pools_imports_without_a_diff() {
    let (pools, cloud) = (pools(), Cloud::empty(100.0).await);
    for Pool { name, .. } in &pools {
        cloud.add_cluster(&cluster_id(name)).await;
    }
    let (tofu, plugin) = (Client::tofu(&cloud), Plugin::start(&cloud).await);
    write_module(&tofu, &pools, 1);
    tofu.run("apply -auto-approve -no-color -parallelism=64");
    for Pool { name, inputs, .. } in &pools {
        let mut imported = plugin.resource(NODE_POOL, name);
        let generated = imported.import(&format!("{}/nodePools/{name}", cluster_id(name))).await.unwrap();
        imported.assert_no_changes(&generated).await;
        imported.assert_no_changes(&inputs[1]).await;
    }
}

#[test]
fn every_expected_difference_is_in_the_docs() {
    let rows = listed_differences("Behaviour");
    let listed: Vec<_> = rows.iter().flat_map(|row| row[3].split(", ")).filter(|field| !field.is_empty()).collect();
    for Pool { name, differs, .. } in pools() {
        for (field, _) in entries(&differs).flat_map(|(_, fields)| entries(fields)) {
            assert!(listed.iter().any(|start| field.starts_with(start)), "{name}: docs/differences.md lacks {field}");
        }
    }
}

#[tokio::test]
async fn the_pools_use_every_property_that_terraform_has() {
    let (cloud, pools) = (Cloud::empty(1.0).await, pools());
    let tofu = Client::tofu(&cloud);
    write_module(&tofu, &pools, 0);
    let printed: Json = tofu.run("providers schema -json").parse().unwrap();
    let (_, provider) = entries(&printed["provider_schemas"]).next().unwrap();
    let programs = pools.iter().flat_map(|pool| &pool.inputs);
    let used: BTreeSet<_> = programs.flat_map(|inputs| paths("", &in_terraform(inputs))).collect();
    let mut unused = arguments("", &provider["resource_schemas"][TERRAFORM_TYPE]["block"]);
    unused.retain(|argument| !used.contains(argument));
    // The first makes a random name. This build of the provider declares the second, and its API, v1, lacks it.
    assert_eq!(unused, [".name_prefix", ".node_config.host_maintenance_policy.maintenance_interval"]);
}
