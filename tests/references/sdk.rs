//! `schema.json` has every property that pulumi-gcp's SDK has, but for those in `docs/differences.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crate::packages;
use crate::support::*;

/// Such as `input versions[].name` to `optional string`.
pub type Surface = BTreeMap<String, String>;

const PROVIDER_MEMBER: &str = "index/Provider";
const ABSENT: &str = "absent";

pub static SCHEMA: LazyLock<Json> = LazyLock::new(|| serde_json::from_str(include_str!("../../schema.json")).unwrap());
static THEIRS: LazyLock<BTreeMap<String, Surface>> = LazyLock::new(|| {
    let ours = surfaces(&SCHEMA);
    packages::read("pulumi_gcp", "sdk_surface.py", &Vec::from_iter(ours.keys().map(String::as_str)))
});

/// Of the provider and of each resource and function, by `module/name`.
pub fn surfaces(schema: &Json) -> BTreeMap<String, Surface> {
    let member = |token: &str| {
        let parts: Vec<_> = token.split([':', '/']).collect();
        format!("{}/{}", parts[1], parts[parts.len() - 1])
    };
    let mut all = BTreeMap::<String, Surface>::new();
    let resources = entries(&schema["resources"]).map(|(token, resource)| (member(token), resource));
    for (name, resource) in resources.chain([(PROVIDER_MEMBER.into(), &schema["provider"])]) {
        let inputs = json!({ "properties": resource["inputProperties"], "required": resource["requiredInputs"] });
        let surface = all.entry(name).or_default();
        flatten(schema, &inputs, "input ", surface);
        flatten(schema, resource, "output ", surface);
    }
    for (token, function) in entries(&schema["functions"]) {
        let surface = all.entry(member(token)).or_default();
        // A Python SDK does not show which of a function's arguments are required.
        flatten(schema, &json!({ "properties": function["inputs"]["properties"] }), "input ", surface);
        flatten(schema, &function["outputs"], "output ", surface);
    }
    all
}

fn flatten(schema: &Json, object: &Json, prefix: &str, surface: &mut Surface) {
    for (name, property) in entries(&object["properties"]) {
        let is_required = object["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let path = format!("{prefix}{name}");
        let shape = shape(schema, property, &path, surface);
        surface.insert(path, format!("{} {shape}", if is_required { "required" } else { "optional" }));
    }
}

/// The name of a type. The properties within it go into `surface`.
fn shape(schema: &Json, kind: &Json, path: &str, surface: &mut Surface) -> String {
    if let Some(token) = kind["$ref"].as_str().map(|link| link.trim_start_matches("#/types/")) {
        flatten(schema, &schema["types"][token], &format!("{path}."), surface);
        let (initial, rest) = token.rsplit(':').next().unwrap().split_at(1);
        return initial.to_uppercase() + rest;
    }
    match kind["type"].as_str().unwrap() {
        "array" => format!("list of {}", shape(schema, &kind["items"], &format!("{path}[]"), surface)),
        "object" => format!("map of {}", shape(schema, &kind["additionalProperties"], &format!("{path}[]"), surface)),
        scalar => scalar.into(),
    }
}

/// Each difference as the first four cells of a row in the table: owner, property, pulumi-gcp's form and ours.
fn differences(schema: &Json) -> BTreeSet<[String; 4]> {
    let mut found = BTreeSet::new();
    for (member, ours) in surfaces(schema) {
        let owner = member.rsplit('/').next().unwrap();
        let Some(theirs) = THEIRS.get(&member) else {
            found.insert([owner, "*", ABSENT, "added"].map(String::from));
            continue;
        };
        for place in theirs.keys().chain(ours.keys()) {
            let [their_form, our_form] = [theirs, &ours].map(|side| side.get(place).map_or(ABSENT, String::as_str));
            let (side, path) = place.split_once(' ').unwrap();
            let parent = place.rsplit_once('.').map(|(parent, _)| parent.trim_end_matches("[]"));
            let follows_its_parent = parent.is_some_and(|key| !theirs.contains_key(key) || !ours.contains_key(key));
            let is_addition = their_form == ABSENT && (side == "output" || our_form.starts_with("optional"));
            if their_form != our_form && !is_addition && !follows_its_parent {
                found.insert([owner, path, their_form, our_form].map(String::from));
            }
        }
    }
    found
}

/// A cell lists its alternatives with commas, and one that starts with `*` matches by its ending.
fn covers(row: &[String], difference: &[String; 4]) -> bool {
    row.iter().zip(difference).all(|(cell, actual)| {
        cell.split(", ").any(|text| text.strip_prefix('*').map_or(text == actual, |end| actual.ends_with(end)))
    })
}

fn unlisted(schema: &Json) -> Vec<String> {
    let rows = listed_differences("Properties");
    let unlisted = differences(schema).into_iter().filter(|found| !rows.iter().any(|row| covers(row, found)));
    unlisted.map(|cells| cells.join(" | ")).collect()
}

#[test]
fn every_property_is_pulumi_gcps_or_a_listed_exception() {
    let unlisted = unlisted(&SCHEMA);
    assert!(unlisted.is_empty(), "fix these, or list them in docs/differences.md:\n{}", unlisted.join("\n"));
}

#[test]
fn every_listed_exception_is_needed_and_has_a_reason() {
    let found = differences(&SCHEMA);
    for row in listed_differences("Properties") {
        assert!(found.iter().any(|difference| covers(&row, difference)), "no longer a difference: {row:?}");
        assert!(!row[4].is_empty(), "no reason: {row:?}");
    }
}

#[test]
fn a_changed_name_shape_or_requiredness_is_found_at_any_depth() {
    let size = "mig:compute/InstanceGroupManagerVersionTargetSize:InstanceGroupManagerVersionTargetSize";
    let (integer, string) = (json!({ "type": "integer" }), json!({ "type": "string" }));
    for (change, expected) in [
        (json!({ "properties": { "percent": integer } }), "fixed | optional integer | absent"),
        (
            json!({ "properties": { "percent": integer, "fixed": string } }),
            "fixed | optional integer | optional string",
        ),
        (json!({ "required": ["fixed"] }), "fixed | optional integer | required integer"),
        (
            json!({ "properties": { "percent": integer, "fixed": integer, "new": string }, "required": ["new"] }),
            "new | absent | required string",
        ),
    ] {
        let mut schema = SCHEMA.clone();
        schema["types"][size] = with(&schema["types"][size], change);
        assert_eq!(unlisted(&schema), [format!("InstanceGroupManager | versions[].targetSize.{expected}")]);
    }
}
