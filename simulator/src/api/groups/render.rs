//! A group as the API returns it.

use serde_json::{Value, json};

use super::shape::MANAGER;
use crate::api::json::children_mut;
use crate::api::link::{INSTANCE_GROUPS, Version};
use crate::api::store::{Cloud, Group, Identity, numeric_id};
use crate::fleet::{Action, Power, Vm};

pub fn manager(cloud: &Cloud, group: &Group, version: Version) -> Value {
    let spec = group.fleet.spec();
    let mut reply = MANAGER.write(&group.document, version);
    group.identity.describe(&mut reply, &cloud.clock, "compute#instanceGroupManager", &group.link, version);
    reply["fingerprint"] = json!(group.fingerprint());
    reply["instanceGroup"] = json!(version.url(group.link.place.link(INSTANCE_GROUPS, &group.link.name)));
    reply["satisfiesPzi"] = json!(false);
    reply["satisfiesPzs"] = json!(true);
    if let [only] = &spec.versions[..] {
        reply["instanceTemplate"] = json!(version.url(&only.config.template.path));
    }
    for (entry, size) in children_mut(&mut reply, "/versions").into_iter().zip(spec.version_sizes()) {
        entry["targetSize"]["calculated"] = json!(size);
    }
    let budget = spec.total_budget();
    reply["updatePolicy"]["maxSurge"]["calculated"] = json!(budget.surge);
    reply["updatePolicy"]["maxUnavailable"]["calculated"] = json!(budget.unavailable);
    reply["currentActions"] = current_actions(group);
    reply["status"] = status(cloud, group, version);
    reply
}

pub fn instance_group_identity(group: &Group) -> Identity {
    Identity { id: numeric_id(group.identity.id), ..group.identity }
}

pub fn instance_group(cloud: &Cloud, group: &Group, version: Version) -> Value {
    let link = group.link.place.link(INSTANCE_GROUPS, &group.link.name);
    let mut reply = json!({
        "description": format!("This instance group is controlled by Instance Group Manager '{}'.", link.name),
        "fingerprint": group.ports_fingerprint(),
        "size": group.fleet.vms().iter().filter(|vm| vm.power != Power::Absent).count(),
    });
    instance_group_identity(group).describe(&mut reply, &cloud.clock, "compute#instanceGroup", &link, version);
    if let Some(ports) = group.document.get("namedPorts") {
        reply["namedPorts"] = ports.clone();
    }
    let interface = group.fleet.spec().primary().template.fixed_interfaces().next();
    for field in ["network", "subnetwork"] {
        if let Some(path) = interface.and_then(|interface| interface[field].as_str()) {
            reply[field] = json!(version.url(path));
        }
    }
    reply
}

fn current_actions(group: &Group) -> Value {
    let count = |action| group.fleet.vms().iter().filter(|vm| vm.action == action).count();
    json!({
        "abandoning": 0,
        "creating": count(Action::Creating),
        "creatingWithoutRetries": 0,
        "deleting": count(Action::Deleting),
        "none": count(Action::None),
        "recreating": count(Action::Recreating),
        "refreshing": count(Action::Refreshing),
        "restarting": count(Action::Restarting),
        "resuming": count(Action::Resuming),
        "starting": count(Action::Starting),
        "stopping": count(Action::Stopping),
        "suspending": count(Action::Suspending),
        "verifying": count(Action::Verifying),
    })
}

fn status(cloud: &Cloud, group: &Group, version: Version) -> Value {
    let progress = group.fleet.progress();
    let is_stateful = group.settings.has_stateful_policy() || group.has_per_instance_configs();
    let all_effective = group.fleet.vms().iter().all(Vm::has_its_state);
    let mut status = json!({
        "isStable": progress.stable && cloud.now >= group.busy_until,
        "versionTarget": {"isReached": progress.versions_reached},
        "allInstancesConfig": {"effective": progress.all_instances_effective},
        "stateful": {"hasStatefulConfig": is_stateful, "perInstanceConfigs": {"allEffective": all_effective}},
    });
    if version == Version::Beta {
        status["stateful"]["isStateful"] = json!(is_stateful);
    }
    if let Some(revised) = group.revised {
        status["allInstancesConfig"]["currentRevision"] = json!(format!("{:.6}", cloud.clock.wall(revised)));
    }
    if group.settings.is_bulk() {
        status["bulkInstanceOperation"] = super::instances::bulk_operation(cloud, group);
    }
    if let Some(autoscaler) = &group.autoscaler {
        status["autoscaler"] = json!(version.url(&autoscaler.link));
    }
    status
}
