//! The Terraform provider and ours, given the same configurations in a project each, leave the same objects.

use std::collections::{BTreeMap, BTreeSet};

use crate::client::Client;
use crate::configurations::{self, Configuration, KINDS, STEPS, for_terraform};
use crate::support::*;

const IDS_AND_TIMES: [&str; 4] =
    ["/id", "/fingerprint", "/creationTimestamp", "/status/allInstancesConfig/currentRevision"];

/// Terraform's own arguments, for which Pulumi has resource options.
const NOT_PROPERTIES: [&str; 2] = ["id", "timeouts"];

fn write_module(tofu: &Client, configurations: &[Configuration], step: usize) {
    let mut module = json!({ "provider": { "google": { "project": PROJECT, "poll_interval": "50ms" } } });
    for Configuration { name, kind, inputs, .. } in configurations {
        module["resource"][kind.terraform_type][name] = for_terraform(&inputs[step]);
    }
    tofu.write("main.tf.json", &module.to_string());
}

fn write_program(stack: &Stack, configurations: &[Configuration], step: usize) {
    let mut program = json!({});
    for Configuration { name, kind, inputs, .. } in configurations {
        program["resources"][name] = json!({ "type": kind.token, "properties": inputs[step] });
    }
    stack.program(&program);
}

/// One simulator's objects by name, once they are at rest.
struct Project {
    cloud: Cloud,
    objects: BTreeMap<String, Json>,
}

impl Project {
    async fn start(configurations: &[Configuration]) -> Self {
        let cloud = Cloud::start().await;
        for Configuration { name, kind, inputs, .. } in configurations.iter().filter(|one| one.has_own_group) {
            let location = if inputs[0]["zone"].is_null() { ["regions", REGION] } else { ["zones", ZONE] }.join("/");
            let on_failure = if kind.token == RESIZE_REQUEST { "DO_NOTHING" } else { "REPAIR" };
            let group = json!({
                "name": name, "instanceTemplate": template("web-v1"), "targetSize": 0,
                "instanceLifecyclePolicy": { "defaultActionOnFailure": on_failure },
            });
            cloud.insert(&format!("{location}/instanceGroupManagers"), group).await;
        }
        Self { cloud, objects: BTreeMap::new() }
    }

    /// A per-instance config has no URL, so what its VM got from it stands in.
    async fn get(&self, id: &str) -> Json {
        let [PROJECT, zone, group, _] = id.split('/').collect::<Vec<_>>()[..] else { return self.cloud.get(id).await };
        let group = format!("projects/{PROJECT}/zones/{zone}/instanceGroupManagers/{group}");
        self.cloud.settle(&group).await;
        let [vm] = self.cloud.vms(&group).await.try_into().unwrap();
        vm
    }

    /// The object without its ids and times. `id` says instead whether this step made it.
    async fn observe(&mut self, name: &str, id: &str) -> Json {
        let is_at_rest = |object: Json| object["status"]["isStable"] != false && object["state"] != "ACCEPTED";
        eventually(&format!("{id} is at rest"), async || is_at_rest(self.get(id).await)).await;
        let object = self.get(id).await;
        assert!(object.is_object(), "{id} is missing");
        let before = self.objects.insert(name.to_owned(), object.clone()).unwrap_or_default();
        let identity = if before["id"] == object["id"] { "kept" } else { "new" };
        let mut object = with(&masked(object, &IDS_AND_TIMES), json!({ "id": identity }));
        // The one listed difference that nearly every configuration meets.
        if object["description"] == "" {
            object["description"] = Json::Null;
        }
        // Terraform sends these sets in the order of its own hashes.
        for set in ["/namedPorts", "/targetPools", "/distributionPolicy/zones"] {
            if let Some(Json::Array(items)) = object.pointer_mut(set) {
                items.sort_by_key(Json::to_string);
            }
        }
        object
    }
}

#[tokio::test]
async fn both_providers_leave_the_same_objects() {
    let configurations = configurations::all();
    let (mut theirs, mut ours) = (Project::start(&configurations).await, Project::start(&configurations).await);
    let supporting = ours.cloud.groups().await;
    let (tofu, stack) = (Client::tofu(&theirs.cloud), Stack::blank(&ours.cloud));
    let mut problems = Vec::new();
    for (step, title) in STEPS.into_iter().enumerate() {
        write_module(&tofu, &configurations, step);
        tofu.run("apply -auto-approve -no-color -parallelism=64");
        tofu.run("plan -detailed-exitcode -no-color -concise");
        write_program(&stack, &configurations, step);
        stack.up();
        stack.assert_no_changes();

        let resources = stack.resources();
        for Configuration { name, differs, .. } in &configurations {
            let resource = resources.iter().find(|resource| resource["inputs"]["name"] == **name).unwrap();
            let id = resource["id"].as_str().unwrap();
            let found = differing_fields(&theirs.observe(name, id).await, &ours.observe(name, id).await);
            if found != differs.get(title).cloned().unwrap_or_default() {
                problems.push(format!("{name} after {title}: {}", json!(found)));
            }
        }
    }
    println!("{} configurations", configurations.len());
    assert!(problems.is_empty(), "not as `differs` has it, as [Terraform's, ours]:\n{}", problems.join("\n"));

    tofu.run("destroy -auto-approve -no-color -parallelism=64");
    stack.run(&["destroy", "--skip-preview"]);
    assert_eq!((theirs.cloud.groups().await, ours.cloud.groups().await), (supporting.clone(), supporting));
}

#[test]
fn every_expected_difference_is_in_the_docs() {
    let rows = listed_differences("Behaviour");
    let listed: Vec<_> = rows.iter().flat_map(|row| row[3].split(", ")).filter(|field| !field.is_empty()).collect();
    for Configuration { name, differs, .. } in configurations::all() {
        for field in differs.values().flat_map(BTreeMap::keys) {
            assert!(listed.iter().any(|start| field.starts_with(start)), "{name}: docs/differences.md lacks {field}");
        }
    }
}

#[test]
fn every_configuration_changes_something_and_then_removes_something() {
    let configurations = configurations::all();
    assert!(configurations.len() >= 15);
    for Configuration { name, inputs: [created, changed, removed], .. } in configurations {
        assert_ne!(created, changed, "{name}");
        let is_removal =
            |[before, after]: &[Json; 2]| after.is_null() || paths("", after).len() < paths("", before).len();
        assert!(differing_fields(&changed, &removed).values().any(is_removal), "{name} removes nothing");
    }
}

/// The path of each value in a configuration, without list indices.
pub fn paths(path: &str, node: &Json) -> Vec<String> {
    let within: Vec<_> = match node {
        Json::Array(items) => items.iter().flat_map(|item| paths(path, item)).collect(),
        _ => entries(node).flat_map(|(name, member)| paths(&format!("{path}.{name}"), member)).collect(),
    };
    [vec![path.to_owned()], within].concat()
}

/// The path of each argument in a block of Terraform's schema.
pub fn arguments(path: &str, block: &Json) -> Vec<String> {
    let is_property = |(name, _): &(&String, &Json)| !path.is_empty() || !NOT_PROPERTIES.contains(&name.as_str());
    let attributes = entries(&block["attributes"]).filter(is_property);
    let settable = attributes.filter(|(_, attribute)| attribute["optional"] == true || attribute["required"] == true);
    let blocks = entries(&block["block_types"]).filter(is_property);
    let nested = blocks.flat_map(|(name, nested)| arguments(&format!("{path}.{name}"), &nested["block"]));
    settable.map(|(name, _)| format!("{path}.{name}")).chain(nested).collect()
}

#[tokio::test]
async fn the_configurations_use_every_property_that_terraform_has() {
    let (cloud, configurations) = (Cloud::empty(1.0).await, configurations::all());
    let tofu = Client::tofu(&cloud);
    write_module(&tofu, &configurations, 0);
    let printed: Json = tofu.run("providers schema -json").parse().unwrap();
    let (_, provider) = entries(&printed["provider_schemas"]).next().unwrap();
    let mut missed = Vec::new();
    for kind in &KINDS {
        let programs = configurations.iter().filter(|one| one.kind.token == kind.token).flat_map(|one| &one.inputs);
        let used: BTreeSet<_> = programs.flat_map(|inputs| paths("", &for_terraform(inputs))).collect();
        let mut unused = arguments("", &provider["resource_schemas"][kind.terraform_type]["block"]);
        assert!(!unused.is_empty(), "Terraform has no {}", kind.terraform_type);
        unused.retain(|argument| !used.contains(argument));
        missed.extend(unused.iter().map(|argument| format!("{}{argument}", kind.terraform_type)));
    }
    assert_eq!(missed, [""; 0]);
}
