//! The cases in the JSON files here, each as a Pulumi resource and as a Terraform resource.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::*;

pub const STEPS: [&str; 3] = ["create", "change", "remove"];

/// Blocks that Terraform names in the singular.
const SINGULARS: [(&str, &str); 10] = [
    ("disks", "disk"),
    ("externalIps", "external_ip"),
    ("internalIps", "internal_ip"),
    ("metrics", "metric"),
    ("namedPorts", "named_port"),
    ("statefulDisks", "stateful_disk"),
    ("statefulExternalIps", "stateful_external_ip"),
    ("statefulInternalIps", "stateful_internal_ip"),
    ("targetSizePolicies", "target_size_policy"),
    ("versions", "version"),
];
/// Lists of one element at most, which Pulumi gives as that element.
const LISTS_OF_ONE: [&str; 2] = ["healthChecks", "storageLocations"];
/// Maps, whose keys are the user's.
const MAPS: [&str; 2] = ["labels", "metadata"];

/// In a kind's base, stands for a group that is made beforehand, and named as the configuration is.
const OWN_GROUP: &str = "OWN_GROUP";

pub struct Kind {
    /// How `configurations.json` refers to it.
    name: &'static str,
    pub token: &'static str,
    pub terraform_type: &'static str,
    /// What every configuration of this kind starts from.
    base: fn() -> Json,
}

pub const KINDS: [Kind; 10] = [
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
    Kind {
        name: "check",
        token: HEALTH_CHECK,
        terraform_type: "google_compute_health_check",
        base: || json!({ "project": PROJECT }),
    },
    Kind {
        name: "region-check",
        token: REGION_HEALTH_CHECK,
        terraform_type: "google_compute_region_health_check",
        base: || json!({ "project": PROJECT, "region": REGION }),
    },
    Kind {
        name: "scaler",
        token: AUTOSCALER,
        terraform_type: "google_compute_autoscaler",
        base: || json!({ "project": PROJECT, "zone": ZONE, "target": link(&format!("projects/{PROJECT}/zones/{ZONE}/instanceGroupManagers/{OWN_GROUP}")) }),
    },
    Kind {
        name: "region-scaler",
        token: REGION_AUTOSCALER,
        terraform_type: "google_compute_region_autoscaler",
        base: || json!({ "project": PROJECT, "region": REGION, "target": link(&format!("projects/{PROJECT}/regions/{REGION}/instanceGroupManagers/{OWN_GROUP}")) }),
    },
    Kind {
        name: "pool",
        token: TARGET_POOL,
        terraform_type: "google_compute_target_pool",
        base: || json!({ "project": PROJECT, "region": REGION }),
    },
    Kind {
        name: "policy",
        token: RESOURCE_POLICY,
        terraform_type: "google_compute_resource_policy",
        base: || json!({ "project": PROJECT, "region": REGION }),
    },
    Kind {
        name: "config",
        token: CONFIG,
        terraform_type: "google_compute_per_instance_config",
        base: || json!({ "project": PROJECT, "zone": ZONE, "instanceGroupManager": OWN_GROUP }),
    },
    Kind {
        name: "request",
        token: RESIZE_REQUEST,
        terraform_type: "google_compute_resize_request",
        base: || json!({ "project": PROJECT, "zone": ZONE, "instanceGroupManager": OWN_GROUP }),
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
    pub has_own_group: bool,
    /// For each of the steps.
    pub inputs: [Json; 3],
    /// By step and field, what Terraform and `mig` leave there, where they differ on purpose.
    pub differs: BTreeMap<String, BTreeMap<String, [Json; 2]>>,
}

pub fn all() -> Vec<Configuration> {
    let read = |text| serde_json::from_str::<BTreeMap<String, Case>>(text).unwrap();
    let files = [include_str!("configurations.json"), include_str!("supporting.json")];
    let cases: Vec<_> = files.into_iter().flat_map(read).collect();
    let configure = |title: &str, case: &Case, kind: &str| {
        let kind = KINDS.iter().find(|known| known.name == kind).unwrap();
        let name = format!("{title}-{}", kind.name);
        let base = (kind.base)().to_string();
        let has_own_group = base.contains(OWN_GROUP);
        let mut current = with(&base.replace(OWN_GROUP, &name).parse().unwrap(), json!({ "name": name }));
        let inputs = [&case.create, &case.change, &case.remove].map(|patch| {
            merge(&mut current, patch);
            current.clone()
        });
        Configuration { name, kind, has_own_group, inputs, differs: case.differs.clone() }
    };
    cases.iter().flat_map(|(title, case)| case.kinds.iter().map(|kind| configure(title, case, kind))).collect()
}

pub fn merge(target: &mut Json, patch: &Json) {
    let (Some(members), true) = (target.as_object_mut(), patch.is_object()) else { return target.clone_from(patch) };
    for (name, value) in entries(patch) {
        merge(members.entry(name).or_insert(Json::Null), value);
    }
    members.retain(|_, value| !value.is_null());
}

/// Pulumi inputs in Terraform's JSON syntax.
pub fn for_terraform(inputs: &Json) -> Json {
    let member = |(name, value): (&String, &Json)| {
        let value = match name.as_str() {
            name if MAPS.contains(&name) => value.clone(),
            name if LISTS_OF_ONE.contains(&name) => json!([value]),
            _ => for_terraform(value),
        };
        (terraform_name(name), value)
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
