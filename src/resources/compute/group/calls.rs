//! Splits a group's merge patch into the calls that Google wants, in the order that it wants them.

use serde_json::{Map as JsonMap, Value as Json, json};

use crate::fleet::GroupSettings;
use crate::google::{Address, Request};
use crate::lifecycle::Call;
use crate::release::Description;
use crate::value::Value;

pub fn calls(group: &Address, patch: JsonMap<String, Json>, desired: &Value) -> Vec<Call> {
    let changes_versions = patch.contains_key("versions");
    let [first, mut patch] = ordered_patches(patch, desired, changes_versions);

    let ports = take(&mut patch, &["namedPorts"]).map(|ports| {
        let request = Request::post(&group.sibling("instanceGroups", &group.name), "setNamedPorts");
        Call { request: request.with_body(json!({ "namedPorts": ports })), fields: vec!["namedPorts".into()] }
    });
    let has_more_than_size = patch.as_object().is_some_and(|members| members.len() > 1);
    let needs_size = has_more_than_size && GroupSettings(desired).needs_size_for_percentages();
    let size = if needs_size || size_belongs_in(&patch) { None } else { take(&mut patch, &["targetSize"]) };
    let resize = size.map(|size| Call {
        request: Request::post(group, "resize").with_query("size", size),
        fields: vec!["targetSize".into()],
    });
    // A group must be within the lower size limit before it may stop paging.
    let mut last = json!({});
    if (resize.is_some() || !patch["targetSize"].is_null()) && patch["listManagedInstancesResults"] == "PAGELESS" {
        transfer(&mut patch, &mut last, &["listManagedInstancesResults"]);
    }

    let as_call = |patch: Json| Call::patch(group, patch.as_object()?.clone());
    [as_call(first), as_call(patch), ports, resize, as_call(last)].into_iter().flatten().collect()
}

/// What must come first, and the rest. Google documents those as separate steps, and whether one patch may hold both
/// halves is not known.
pub fn ordered_patches(patch: JsonMap<String, Json>, desired: &Value, changes_versions: bool) -> [Json; 2] {
    let mut first = json!({});
    let mut patch = Json::Object(patch);
    resend_machine_types(&mut patch, desired);
    let needs_it_off = !patch["statefulPolicy"].is_null() || !patch["distributionPolicy"]["targetShape"].is_null();
    if patch["updatePolicy"]["instanceRedistributionType"] == "NONE" && needs_it_off {
        transfer(&mut patch, &mut first, &["updatePolicy", "instanceRedistributionType"]);
    }
    let disks = patch["statefulPolicy"]["preservedState"]["disks"].as_object().cloned().unwrap_or_default();
    for (device, _) in disks.iter().filter(|(_, rule)| rule.is_null() && changes_versions) {
        transfer(&mut patch, &mut first, &["statefulPolicy", "preservedState", "disks", device]);
    }
    [first, patch]
}

/// Whether the size must be part of this patch, and not a `resize` of its own. It must go together with:
/// - the standby sizes, so that VMs are parked or woken, and not deleted and made;
/// - flexibility, so that new VMs get the new machine types;
/// - whatever rolls VMs, so that none is rolled only to be deleted;
/// - a percentage, which Google validates against the size in the same patch;
/// - a release's journal, which counts the VMs of a surge.
fn size_belongs_in(patch: &Json) -> bool {
    let limits = ["maxSurge", "maxUnavailable"].map(|limit| &patch["updatePolicy"][limit]);
    let companions = [
        "targetStoppedSize",
        "targetSuspendedSize",
        "instanceFlexibilityPolicy",
        "versions",
        "allInstancesConfig",
        "statefulPolicy",
    ];
    companions.iter().any(|field| patch.get(field).is_some())
        || patch["description"].as_str().is_some_and(|text| text.contains(Description::MARKER))
        || patch["updatePolicy"]["type"] == "PROACTIVE"
        || limits.iter().any(|amount| !amount["percent"].is_null())
}

/// Google wants a selection's machine types with any change to it.
fn resend_machine_types(patch: &mut Json, desired: &Value) {
    let Some(changed) = patch.pointer_mut("/instanceFlexibilityPolicy/instanceSelections") else { return };
    for selection in desired.at("instanceFlexibilityPolicy.instanceSelections").items() {
        if let Some(Json::Object(entry)) = selection.get("name").as_str().and_then(|name| changed.get_mut(name)) {
            entry.entry("machineTypes").or_insert(selection.get("machineTypes").to_json().unwrap_or_default());
        }
    }
}

fn transfer(from: &mut Json, to: &mut Json, path: &[&str]) {
    if let Some(value) = take(from, path) {
        *path.iter().fold(to, |object, key| &mut object[key]) = value;
    }
}

/// Removes a field, and the objects around it that this leaves empty.
fn take(patch: &mut Json, path: &[&str]) -> Option<Json> {
    let (key, rest) = path.split_first()?;
    let members = patch.as_object_mut()?;
    if rest.is_empty() {
        return members.remove(*key);
    }
    let inner = members.get_mut(*key)?;
    let taken = take(inner, rest);
    if inner.as_object().is_some_and(JsonMap::is_empty) {
        members.remove(*key);
    }
    taken
}
