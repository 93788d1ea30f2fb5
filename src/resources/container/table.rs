//! The properties of a node pool.

use serde_json::json;

use super::formats::{Cluster, NAME, PREFIX, Version, ZONE_NAME};
use super::rows::{amount, block, blocks, choice, enabled, feature, filled_in, flag, span, text};
use super::{network_config, node_config};
use crate::google::{Reach, SelfLink};
use crate::lifecycle::{deletion_policy_row, identity_rows, name_prefix_row, parent_row};
use crate::property::{Form, Property, Table, Type};
use crate::value::Value;

pub fn table() -> Table {
    let adapted = |row: Property| match row.name.as_str() {
        "name" => Some(row.of_type(Type::Formatted(&NAME))),
        "location" => {
            Some(row.described("The zone or region of the cluster. Without one, the provider's zone is taken."))
        }
        // GKE gives a node pool no number.
        "uniqueId" => None,
        _ => Some(row),
    };
    let cluster = "The cluster that it belongs to: its name, or its id, which also gives the project and location.";
    let mut rows: Table = identity_rows(Reach::Located).into_iter().filter_map(adapted).collect();
    rows.extend([
        name_prefix_row().of_type(Type::Formatted(&PREFIX)),
        parent_row("cluster", cluster).of_type(Type::Formatted(&Cluster)),
        deletion_policy_row(),
    ]);
    rows.extend(settings());
    rows
}

/// All but which pool it is.
pub fn settings() -> Table {
    let links = |name, description| Property::new(name, Type::list(Type::Formatted(&SelfLink)), description).output();
    let live = [
        // GKE overwrites it when the pool is resized.
        Property::new("initialNodeCount", Type::COUNT, "The nodes that it starts with in each zone.")
            .remembered()
            .replaces(),
        Property::new(
            "nodeCount",
            Type::COUNT,
            "The nodes in each zone. Under `autoscaling` it is only the initial number.",
        )
        .remembered_if("ignoreNodeCountChanges"),
        Property::new(
            "nodeLocations",
            Type::set(Type::Formatted(&ZONE_NAME)),
            "The zones of its nodes; by default the cluster's.",
        )
        .at("locations"),
        Property::new(
            "version",
            Type::Formatted(&Version),
            "The Kubernetes version of its nodes; by default the control plane's. `1.33` stands for any 1.33 release. A change recreates the nodes.",
        ),
        Property::new("maxPodsPerNode", Type::COUNT, "How many pods a node may run.")
            .at("maxPodsConstraint.maxPodsPerNode")
            .form(Form::Int64)
            .none_if_zero()
            .chosen_by_google()
            .replaces(),
        Property::new("management", Type::Object(management()), "What GKE does to the nodes unasked."),
        Property::new("upgradeSettings", Type::Object(upgrade_settings()), "How GKE goes about recreating the nodes."),
        block("nodeConfig", "What each node is like.", node_config::table()).at("config").drops_by_member(),
        block("networkConfig", "Where its network differs from the cluster's.", network_config::table())
            .drops_by_member(),
    ];
    let others = [
        Property::new(
            "autoscaling",
            Type::Object(autoscaling()),
            "Lets the cluster autoscaler size the pool, within limits for each zone or for all.",
        )
        .counts_when_empty(),
        Property::new(
            "ignoreNodeCountChanges",
            Type::Bool,
            "Leaves a resize that was made elsewhere alone. A new `nodeCount` in the program still applies.",
        )
        .default(false)
        .client_side(),
        drain(),
        maintenance(),
        links("instanceGroupUrls", "The links of its managed instance groups, one in each zone.").always(),
        links(
            "managedInstanceGroupUrls",
            "The links of the instance groups that those manage, as a load balancer takes them.",
        )
        .always(),
    ];
    live.into_iter().map(|row| row.keeps_live().always()).chain(others).chain(provisioning()).collect()
}

/// How its VMs are obtained.
fn provisioning() -> Table {
    let is_implied = |policy: &Value| !policy.get("policyName").or(policy.get("tpuTopology")).is_null();
    let placement = vec![
        choice("type", &["COMPACT"], "`COMPACT` puts the nodes close together.")
            .required_unless(is_implied)
            .keeps_live(),
        filled_in(text("policyName", "A resource policy in the pool's project and region.")),
        filled_in(text("tpuTopology", "The shape of a TPU slice, such as `2x2x2`.")),
    ];
    let best_effort = vec![enabled(), amount("minProvisionNodes", "The nodes that must start for it to succeed.")];
    let rows = [
        filled_in(block("placementPolicy", "Where the nodes are in relation to each other.", placement)),
        feature("queuedProvisioning", "Gets nodes only all at once, by a Kubernetes ProvisioningRequest."),
        block("bestEffortProvisioning", "Lets the creation succeed although a zone is out of stock.", best_effort),
    ];
    rows.map(Property::replaces).into()
}

fn drain() -> Property {
    let members = vec![
        filled_in(span("graceTerminationDuration", "The most time that a pod gets to stop.")),
        filled_in(span("pdbTimeoutDuration", "How long a PodDisruptionBudget may hold a drain up.")),
        flag("respectPdbDuringNodePoolDeletion", "Keeps to those budgets when the pool is deleted, too."),
    ];
    filled_in(blocks("nodeDrainConfigs", "How a node is drained.", members))
        .at("nodeDrainConfig")
        .form(Form::OnlyElement)
        .default(json!([{ "respectPdbDuringNodePoolDeletion": false }]))
        .always()
}

fn maintenance() -> Property {
    let members = vec![
        flag("enabled", "Whether it is on."),
        text("startTime", "When it was turned on.").output(),
        text("endTime", "When the support ends.").output(),
    ];
    let off = json!([{ "enabled": false }]);
    let exclusion =
        blocks("exclusionUntilEndOfSupports", "Holds upgrades back while the version is supported.", members)
            .at("exclusionUntilEndOfSupport")
            .form(Form::OnlyElement)
            .default(off.clone());
    blocks("maintenancePolicies", "When GKE may not upgrade the pool by itself.", vec![exclusion])
        .at("maintenancePolicy")
        .form(Form::OnlyElement)
        .default(json!([{ "exclusionUntilEndOfSupports": off }]))
}

fn autoscaling() -> Table {
    let limit =
        |name, description| Property::new(name, Type::COUNT, description).zero_means_unset().absent_means_none();
    let policy = "Whether new nodes are spread evenly over the zones, or go wherever there is room.";
    vec![
        limit("minNodeCount", "The fewest nodes in each zone."),
        limit("maxNodeCount", "The most nodes in each zone."),
        limit("totalMinNodeCount", "The fewest nodes in all zones together."),
        limit("totalMaxNodeCount", "The most nodes in all zones together."),
        Property::new("locationPolicy", Type::Choice(&["BALANCED", "ANY"]), policy).keeps_live(),
    ]
}

fn management() -> Table {
    let switch = |name, description| {
        Property::new(name, Type::Bool, description).sent_default(true).unreported_means(false).absent_means_none()
    };
    vec![
        switch("autoRepair", "Recreates a node that stays unhealthy."),
        switch("autoUpgrade", "Upgrades the nodes to follow the control plane, whatever `version` says."),
    ]
}

pub fn upgrade_settings() -> Table {
    let count = |name, description| Property::new(name, Type::COUNT, description).unreported_means(0).keeps_live();
    let strategy =
        "`SURGE` replaces a few nodes at a time; `BLUE_GREEN` makes a whole new set and then drains the old.";
    vec![
        Property::new("strategy", Type::Choice(&["SURGE", "BLUE_GREEN", "SHORT_LIVED"]), strategy)
            .sent_default("SURGE"),
        count("maxSurge", "Under `SURGE`, the extra nodes that a zone may have meanwhile."),
        count("maxUnavailable", "Under `SURGE`, the nodes that a zone may lack meanwhile."),
        Property::new("blueGreenSettings", Type::Object(blue_green()), "The pace of a `BLUE_GREEN` upgrade.")
            .keeps_live(),
    ]
}

fn blue_green() -> Table {
    let standard = vec![
        Property::new("batchNodeCount", Type::COUNT, "The old nodes in a batch.").keeps_live(),
        Property::new("batchPercentage", Type::Number, "The share of the old nodes in a batch, above 0 and up to 1.")
            .excludes(&["batchNodeCount"])
            .keeps_live(),
        span("batchSoakDuration", "The pause after each batch.").keeps_live(),
    ];
    let autoscaled = vec![
        span("waitForDrainDuration", "How long the old nodes are cordoned before they are drained.")
            .sent_default("259200s"),
    ];
    vec![
        span("nodePoolSoakDuration", "How long the drained nodes are kept, in case of a rollback.").keeps_live(),
        Property::new("standardRolloutPolicy", Type::Object(standard), "Drains the old nodes in batches.").keeps_live(),
        Property::new(
            "autoscaledRolloutPolicy",
            Type::Object(autoscaled),
            "Leaves the size of the new set to the autoscaler.",
        )
        .excludes(&["standardRolloutPolicy"])
        .counts_when_empty(),
    ]
}
