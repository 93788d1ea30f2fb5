//! The Terraform provider and ours make the same templates, and we import its templates without a diff.

use std::collections::{BTreeMap, BTreeSet};

use crate::client::Client;
use crate::configurations::for_terraform;
use crate::support::*;
use crate::terraform::{arguments, paths};

const KINDS: [(&str, &str, &str); 2] = [
    (TEMPLATE, "google_compute_instance_template", "global"),
    (REGION_TEMPLATE, "google_compute_region_instance_template", "regions/us-central1"),
];

/// Terraform's name for each block that Pulumi names in the plural.
const SINGULARS: [&str; 7] = [
    "access_config",
    "alias_ip_range",
    "disk",
    "guest_accelerator",
    "ipv6_access_config",
    "local_ssd_recovery_timeout",
    "network_interface",
];

/// Fields that Terraform sends at their default, or empty, where we send nothing.
const SAYS_NOTHING: [&str; 5] = ["false", "0", "\"\"", "[]", "{}"];

fn programs() -> BTreeMap<String, Json> {
    serde_json::from_str(include_str!("templates.json")).unwrap()
}

fn in_terraforms_words(node: &Json) -> Json {
    let member = |(name, value): (&String, &Json)| match name.as_str() {
        "resource_policies" => (name.clone(), json!([value])),
        _ => {
            let singular = name.strip_suffix('s').filter(|singular| SINGULARS.contains(singular));
            (singular.unwrap_or(name).to_owned(), in_terraforms_words(value))
        }
    };
    match node {
        Json::Object(members) => members.iter().map(member).collect(),
        Json::Array(items) => items.iter().map(in_terraforms_words).collect(),
        _ => node.clone(),
    }
}

fn write_module(tofu: &Client) -> Json {
    let provider = json!({
        "project": PROJECT, "region": REGION, "poll_interval": "50ms",
        "default_labels": { "env": "live" }, "add_terraform_attribution_label": false,
    });
    let mut module = json!({ "provider": { "google": provider } });
    for (name, program) in programs() {
        for (_, kind, _) in KINDS {
            module["resource"][kind][&name] = in_terraforms_words(&for_terraform(&program));
        }
        // Its global template has none.
        module["resource"][KINDS[1].1][&name]["deletion_policy"] = json!("DELETE");
    }
    tofu.write("main.tf.json", &module.to_string());
    module
}

/// Without its identity, and with sets in one order.
fn settings(template: &Json) -> Json {
    let mut template = pruned(template, &|key, value| {
        ["id", "name", "selfLink", "creationTimestamp", "fingerprint"].contains(&key)
            || SAYS_NOTHING.contains(&value.to_string().as_str())
    });
    for set in ["tags/items", "metadata/items", "serviceAccounts/0/scopes", "scheduling/nodeAffinities/0/values"] {
        if let Some(Json::Array(items)) = template.pointer_mut(&format!("/properties/{set}")) {
            items.sort_by_key(Json::to_string);
        }
    }
    // Terraform spells this as a link on its endpoint.
    if let Some(Json::String(pool)) = template.pointer_mut("/properties/disks/0/initializeParams/storagePool") {
        *pool = path_of(pool).to_owned();
    }
    template
}

#[tokio::test]
async fn both_providers_make_the_same_templates() {
    let (theirs, ours) = (Cloud::empty(100.0).await, Cloud::empty(100.0).await);
    let tofu = Client::tofu(&theirs);
    write_module(&tofu);
    tofu.run("apply -auto-approve -no-color -parallelism=64");
    let config = json!({ "defaultLabels": { "env": "live" } });
    let (maker, importer) =
        (Plugin::start_with(&ours, config.clone(), &[]).await, Plugin::start_with(&theirs, config, &[]).await);

    let mut problems = Vec::new();
    for (token, _, location) in KINDS {
        let made = theirs.get(&format!("projects/{PROJECT}/{location}/instanceTemplates")).await;
        for (name, program) in programs() {
            let is_named = |template: &&Json| template["name"].as_str().unwrap().starts_with(&name);
            let their_template = made["items"].as_array().unwrap().iter().find(is_named).unwrap();
            let our_template = ours.get(maker.deploy(token, &program).await.id()).await;
            let found = differing_fields(&settings(their_template), &settings(&our_template));
            problems.extend((!found.is_empty()).then(|| format!("{name} in {location}: {}", json!(found))));

            let mut imported = importer.resource(token, &name);
            imported.import(their_template["selfLink"].as_str().unwrap()).await.unwrap();
            let plan = imported.plan(&program).await.unwrap();
            problems.extend(plan.changes.then(|| format!("{name} in {location}, imported: {:?}", plan.lines())));
        }
    }
    assert!(problems.is_empty(), "as [Terraform's, ours]:\n{}", problems.join("\n"));
}

#[tokio::test]
async fn the_templates_use_every_property_that_terraform_has() {
    let cloud = Cloud::empty(1.0).await;
    let tofu = Client::tofu(&cloud);
    let module = write_module(&tofu);
    let printed: Json = tofu.run("providers schema -json").parse().unwrap();
    let (_, provider) = entries(&printed["provider_schemas"]).next().unwrap();
    for (_, kind, _) in KINDS {
        let used: BTreeSet<_> = entries(&module["resource"][kind]).flat_map(|(_, block)| paths("", block)).collect();
        let mut unused = arguments("", &provider["resource_schemas"][kind]["block"]);
        assert!(!unused.is_empty(), "Terraform has no {kind}");
        unused.retain(|argument| !used.contains(argument));
        assert_eq!(unused, [""; 0], "{kind}");
    }
}
