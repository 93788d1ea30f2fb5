//! The methods that change a group.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{instances, render, rules, shape};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{items, merge_patch, required_text, take, view};
use crate::api::link::{INSTANCE_GROUPS, Link, check_name};
use crate::api::request::{Call, Request};
use crate::api::shape::Shape;
use crate::api::store::{Change, Cloud, Definition, Effect, Group, Mutation, count};
use crate::fleet::Disruption;

const MAX_INSTANCES_PER_REQUEST: usize = 1000;

pub fn insert(cloud: &Cloud, call: &Call) -> Result<Mutation> {
    let mut document = read_tidy(call.request, &shape::MANAGER)?;
    let link = call.link(required_text(&document, "name")?);
    check_name("resource.name", &link.name)?;
    if cloud.groups.contains_key(&link) {
        return Err(ApiError::already_exists(link));
    }
    take(&mut document, "fingerprint");
    let template = take(&mut document, "instanceTemplate");
    if document["versions"].is_null() {
        if template.is_null() {
            return Err(ApiError::required("resource.instanceTemplate"));
        }
        document["versions"] = json!([{"instanceTemplate": template}]);
    }
    let effect = Effect::CreateGroup(Box::new(Definition::new(cloud, &link, document, None)?));
    Ok(Mutation { operation_type: qualified("insert"), target: link, identity: cloud.new_identity(), effect })
}

pub fn patch(cloud: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let mut patch = request.read(&shape::MANAGER)?;
    check_fingerprint(&take(&mut patch, "fingerprint"), &group.fingerprint())?;
    fold_template_into_versions(group, &mut patch)?;
    redefine(cloud, group, "patch".to_owned(), patch)
}

pub fn set_instance_template(cloud: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let body = request.read(&shape::SET_INSTANCE_TEMPLATE)?;
    let versions = json!([{"instanceTemplate": required_text(&body, "instanceTemplate")?}]);
    let patch = json!({"versions": versions, "updatePolicy": {"type": "OPPORTUNISTIC"}});
    redefine(cloud, group, qualified("setInstanceTemplate"), patch)
}

pub fn delete(_: &Cloud, group: &Group, _: &Request) -> Result<Mutation> {
    Ok(mutation(group, qualified("delete"), Change::Delete))
}

pub fn resize(_: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    let text = request.parameter("size").ok_or_else(|| ApiError::required("size"))?;
    let size = text.parse::<i32>().map_err(|_| ApiError::invalid("size", text, "Must be an integer."))?.into();
    if group.link.place.scope.is_regional() && group.autoscaling_bounds().is_some() {
        return Err(autoscaled_resize());
    }
    group.check_resizable()?;
    rules::check_size(&group.link, &group.settings, "size", group.settings.target_size, size)?;
    Ok(mutation(group, qualified("resize"), Change::Resize(count(size))))
}

fn autoscaled_resize() -> ApiError {
    let message = "Resizing of autoscaled regional managed instance groups is not allowed. If you want to \
        manually adjust target size remove the autoscaler or set autoscaling policy mode to OFF.";
    ApiError::new(412, "conditionNotMet", message)
}

pub fn set_named_ports(group: &Group, request: &Request) -> Result<Mutation> {
    let mut body = read_tidy(request, &shape::SET_NAMED_PORTS)?;
    check_fingerprint(&body["fingerprint"], &group.ports_fingerprint())?;
    rules::check_named_ports(&body["namedPorts"])?;
    Ok(Mutation {
        operation_type: "compute.instanceGroups.setNamedPorts".to_owned(),
        target: Link { collection: INSTANCE_GROUPS.to_owned(), ..group.link.clone() },
        identity: render::instance_group_identity(group),
        effect: Effect::ChangeGroup(group.link.clone(), Change::SetNamedPorts(take(&mut body, "namedPorts"))),
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ApplyUpdates {
    all_instances: bool,
    instances: Vec<String>,
    minimal_action: Option<Disruption>,
    most_disruptive_allowed_action: Option<Disruption>,
}

pub fn apply_updates(_: &Cloud, group: &Group, request: &Request) -> Result<Mutation> {
    const FIELD: &str = "resource.instances";
    let body: ApplyUpdates = view(&read_tidy(request, &shape::APPLY_UPDATES)?)?;
    let detail = "Exactly one of instances and allInstances must be set.";
    ensure(body.all_instances == body.instances.is_empty(), FIELD, body.instances.join(", "), detail)?;
    check_instance_count(body.instances.len())?;

    let chosen = if body.all_instances {
        (0..group.fleet.vms().len()).collect()
    } else {
        find_members(group, body.instances.iter().map(String::as_str))?
    };
    let least = body.minimal_action.unwrap_or(Disruption::None);
    let updates = group.fleet.plan_updates(chosen, least);
    let needed = updates.iter().map(|update| update.disruption).max().unwrap_or(least);
    let most = body.most_disruptive_allowed_action.unwrap_or(Disruption::Replace);
    check_allowed("resource.mostDisruptiveAllowedAction", needed, most)?;
    Ok(mutation(group, qualified("applyUpdatesToInstances"), Change::UpdateVms(updates)))
}

/// The places among the group's VMs of those with these paths.
pub fn find_members<'p>(group: &Group, paths: impl Iterator<Item = &'p str>) -> Result<BTreeSet<usize>> {
    let vms = group.fleet.vms().iter().enumerate();
    let members: HashMap<_, _> = vms.map(|(index, vm)| (instances::link(group, vm).to_string(), index)).collect();
    let detail = "The instance is not a member of the managed instance group.";
    let find = |path| members.get(path).copied().ok_or_else(|| ApiError::invalid("resource.instances", path, detail));
    paths.map(find).collect()
}

fn redefine(cloud: &Cloud, group: &Group, operation_type: String, patch: Value) -> Result<Mutation> {
    let mut document = group.document.clone();
    merge_patch(&mut document, patch);
    let definition = Definition::new(cloud, &group.link, document, Some(group))?;
    if definition.settings.target_size != group.settings.target_size {
        if cloud.assumptions.refuses_autoscaled_size_patch && group.autoscaling_bounds().is_some() {
            return Err(autoscaled_resize());
        }
        group.check_resizable()?;
    }
    let policy = definition.spec.policy;
    if policy.proactive {
        let needed = group.fleet.disruption_for(&definition.spec);
        check_allowed("resource.updatePolicy.mostDisruptiveAllowedAction", needed, policy.most)?;
    }
    Ok(mutation(group, operation_type, Change::Redefine(Box::new(definition))))
}

/// Of the top-level `instanceTemplate` and `versions`, the one that asks for something new wins.
fn fold_template_into_versions(group: &Group, patch: &mut Value) -> Result<()> {
    let templates = |versions: &Value| items(versions).map(|one| one["instanceTemplate"].clone()).collect::<Vec<_>>();
    let template = take(patch, "instanceTemplate");
    let current = templates(&group.document["versions"]);
    let listed = templates(&patch["versions"]);
    if template.is_null() || listed.contains(&template) {
        return Ok(());
    }
    if current == [template.clone()] {
        if listed.is_empty() {
            take(patch, "versions");
        }
        return Ok(());
    }
    let detail = "instanceTemplate and versions name different new templates.";
    let text = template.as_str().unwrap_or_default();
    ensure(listed.is_empty() || listed == current, "resource.instanceTemplate", text, detail)?;
    patch["versions"] = json!([{"instanceTemplate": template}]);
    Ok(())
}

/// A request without a fingerprint skips the check.
pub fn check_fingerprint(sent: &Value, current: &str) -> Result<()> {
    match sent.as_str() {
        Some(sent) if !sent.is_empty() && sent != current => Err(ApiError::stale_fingerprint()),
        _ => Ok(()),
    }
}

fn check_allowed(field: &str, needed: Disruption, most: Disruption) -> Result<()> {
    let detail = format!("The update requires the action {}, which is more disruptive than allowed.", needed.name());
    ensure(needed <= most, field, most.name(), detail)
}

pub fn check_instance_count(count: usize) -> Result<()> {
    let detail = format!("A request can name at most {MAX_INSTANCES_PER_REQUEST} instances.");
    ensure(count <= MAX_INSTANCES_PER_REQUEST, "resource.instances", count, detail)
}

pub fn read_tidy(request: &Request, shape: &Shape) -> Result<Value> {
    let mut body = request.read(shape)?;
    shape.tidy(&mut body);
    Ok(body)
}

pub fn qualified(method: &str) -> String {
    format!("compute.instanceGroupManagers.{method}")
}

pub fn mutation(group: &Group, operation_type: String, change: Change) -> Mutation {
    let effect = Effect::ChangeGroup(group.link.clone(), change);
    Mutation { operation_type, target: group.link.clone(), identity: group.identity, effect }
}
