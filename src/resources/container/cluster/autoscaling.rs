//! `clusterAutoscaling`.

use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::template::formats::{LastName, OAuthScope, is_automatic, with_scope_sets_expanded};
use crate::resources::container::formats::ZONE_NAME;
use crate::resources::container::rows::{block, choice, flag, text};
use crate::resources::container::{additions, node_config, table};
use crate::value::MAX_EXACT_INTEGER;

pub fn row() -> Property {
    let amount =
        |name, description| Property::new(name, Type::Integer(0..=MAX_EXACT_INTEGER), description).form(Form::Int64);
    let limit = vec![
        text("resourceType", "`cpu`, `memory` or a GPU's model.").required(),
        amount("minimum", "The least of it: cores, GB or GPUs.").zero_means_unset(),
        amount("maximum", "The most of it.").required().unreported_means(0),
    ];
    let members = vec![
        flag(
            "enabled",
            "Has GKE make and delete node pools as pods need them. It needs limits for `cpu` and `memory`.",
        )
        .at("enableNodeAutoprovisioning")
        .keeps_live(),
        Property::new("resourceLimits", Type::set_by("resourceType", limit), "Limits for all nodes together."),
        choice("autoscalingProfile", &["BALANCED", "OPTIMIZE_UTILIZATION"], "How eagerly idle nodes are removed.")
            .default("BALANCED"),
        block("autoProvisioningDefaults", "What the pools that GKE makes are like.", defaults())
            .at("autoprovisioningNodePoolDefaults")
            .keeps_live(),
        Property::new("autoProvisioningLocations", Type::set(Type::Formatted(&ZONE_NAME)), "The zones of those pools.")
            .at("autoprovisioningLocations")
            .keeps_live(),
        flag("defaultComputeClassEnabled", "Gives pods that name no compute class the one called `default`.")
            .at("defaultComputeClassConfig.enabled"),
    ];
    block("clusterAutoscaling", "The cluster autoscaler, and node auto-provisioning.", members)
        .at("autoscaling")
        .keeps_live()
        .always()
}

fn defaults() -> Table {
    let upgrade = vec![
        text("autoUpgradeStartTime", "About when it will start.").output(),
        text("description", "What it will do.").output(),
    ];
    let management = vec![
        flag("autoRepair", "Recreates a node that stays unhealthy.").keeps_live(),
        flag("autoUpgrade", "Upgrades the nodes to follow the control plane.").keeps_live(),
        Property::new("upgradeOptions", Type::list_of(upgrade), "An upgrade that is about to start.")
            .form(Form::OnlyElement)
            .output(),
    ];
    vec![
        text("bootDiskKmsKey", "The id of the Cloud KMS key that encrypts the boot disks.").replaces(),
        Property::new("diskSize", Type::Integer(10..=65_536), "The size of a boot disk, in GB.")
            .at("diskSizeGb")
            .none_if_zero()
            .sent_default(100),
        Property::new("diskType", Type::Formatted(&LastName), "The type of a boot disk.").sent_default("pd-standard"),
        Property::new("imageType", Type::Formatted(&node_config::IMAGE_TYPE), "The node image.")
            .sent_default("COS_CONTAINERD"),
        block("management", "What GKE does to the nodes unasked.", management).keeps_live(),
        text("minCpuPlatform", "The oldest CPU platform that a node may get.").none_if(is_automatic),
        Property::new("oauthScopes", Type::set(Type::Formatted(&OAuthScope)), "The OAuth scopes of the VMs.")
            .rewritten(with_scope_sets_expanded)
            .always_added_by_google(additions::is_scope)
            .keeps_live(),
        text("serviceAccount", "The address of the VMs' service account.").sent_default("default"),
        block("shieldedInstanceConfig", "Shielded VM features.", node_config::shielding()).chosen_by_google(),
        block("upgradeSettings", "How GKE goes about recreating the nodes.", table::upgrade_settings()).keeps_live(),
    ]
}
