//! The cases in `configurations.json`, each as a Pulumi resource and as a Terraform resource.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::*;

pub const STEPS: [&str; 3] = ["create", "change", "remove"];

/// Blocks that Terraform names in the singular.
const SINGULARS: [(&str, &str); 6] = [
    ("namedPorts", "named_port"),
    ("statefulDisks", "stateful_disk"),
    ("statefulExternalIps", "stateful_external_ip"),
    ("statefulInternalIps", "stateful_internal_ip"),
    ("targetSizePolicies", "target_size_policy"),
    ("versions", "version"),
];
/// Maps, whose keys are the user's.
const MAPS: [&str; 2] = ["labels", "metadata"];

pub struct Kind {
    /// How `configurations.json` refers to it.
    name: &'static str,
    pub token: &'static str,
    pub terraform_type: &'static str,
    /// What every configuration of this kind starts from.
    base: fn() -> Json,
}

pub const KINDS: [Kind; 2] = [
    Kind {
        name: "zonal",
        token: ZONAL,
        terraform_type: "google_compute_instance_group_manager",
        base: || group(json!({ "project": PROJECT, "zone": ZONE })),
    },
    Kind {
        name: "regional",
        token: REGIONAL,
        terraform_type: "google_compute_region_instance_group_manager",
        base: || group(json!({ "project": PROJECT, "region": REGION })),
    },
];

/// Each step is a JSON merge patch to the Pulumi inputs of the step before.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    kinds: Vec<String>,
    create: Json,
    change: Json,
    remove: Json,
    #[serde(default)]
    differs: BTreeMap<String, BTreeMap<String, [Json; 2]>>,
}

pub struct Configuration {
    pub name: String,
    pub kind: &'static Kind,
    /// For each of the steps.
    pub inputs: [Json; 3],
    /// By step and field, what Terraform and `mig` leave there, where they differ on purpose.
    pub differs: BTreeMap<String, BTreeMap<String, [Json; 2]>>,
}

pub fn all() -> Vec<Configuration> {
    let cases: BTreeMap<String, Case> = serde_json::from_str(include_str!("configurations.json")).unwrap();
    let configure = |title: &str, case: &Case, kind: &str| {
        let kind = KINDS.iter().find(|known| known.name == kind).unwrap();
        let name = format!("{title}-{}", kind.name);
        let mut current = with(&(kind.base)(), json!({ "name": name }));
        let inputs = [&case.create, &case.change, &case.remove].map(|patch| {
            merge(&mut current, patch);
            current.clone()
        });
        Configuration { name, kind, inputs, differs: case.differs.clone() }
    };
    cases.iter().flat_map(|(title, case)| case.kinds.iter().map(|kind| configure(title, case, kind))).collect()
}

fn merge(target: &mut Json, patch: &Json) {
    let (Some(members), true) = (target.as_object_mut(), patch.is_object()) else { return target.clone_from(patch) };
    for (name, value) in entries(patch) {
        merge(members.entry(name).or_insert(Json::Null), value);
    }
    members.retain(|_, value| !value.is_null());
}

/// Pulumi inputs in Terraform's JSON syntax.
pub fn for_terraform(inputs: &Json) -> Json {
    let member = |(name, value): (&String, &Json)| {
        (terraform_name(name), if MAPS.contains(&name.as_str()) { value.clone() } else { for_terraform(value) })
    };
    match inputs {
        Json::Object(members) => members.iter().map(member).collect(),
        Json::Array(items) => items.iter().map(for_terraform).collect(),
        _ => inputs.clone(),
    }
}

fn terraform_name(name: &str) -> String {
    match SINGULARS.iter().find(|(plural, _)| *plural == name) {
        Some((_, singular)) => (*singular).to_owned(),
        None => regex_lite::Regex::new("[A-Z]").unwrap().replace_all(name, "_$0").to_lowercase(),
    }
}
