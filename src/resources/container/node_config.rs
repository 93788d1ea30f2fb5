//! The properties of a pool's nodes.

use super::additions;
use super::formats::Keyword;
use crate::lifecycle::NAME;
use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::accelerator;
use crate::resources::compute::template::formats::{LastName, OAuthScope, is_automatic, with_scope_sets_expanded};

static IMAGE_TYPE: Keyword = Keyword { example: "COS_CONTAINERD", spelling: str::to_ascii_uppercase };
static SANDBOX: Keyword = Keyword { example: "GVISOR", spelling: str::to_ascii_uppercase };
static OLD_SANDBOX: Keyword = Keyword { example: "gvisor", spelling: str::to_ascii_lowercase };

pub fn table() -> Table {
    [recreating(), applied_to_running_nodes(), fixed()].concat()
}

fn recreating() -> Table {
    let mode = Property::new(
        "mode",
        Type::Choice(&["GKE_METADATA", "GCE_METADATA", "MODE_UNSPECIFIED"]),
        "`GKE_METADATA` gives pods Workload Identity; `GCE_METADATA` shows them the VM's own metadata server.",
    );
    let named = |name, description| Property::new(name, Type::Formatted(&LastName), description).keeps_live();
    vec![
        named("machineType", "The machine type; by default `e2-medium`. A change recreates the nodes."),
        named("diskType", "The type of the boot disk, such as `pd-ssd`. A change recreates the nodes."),
        Property::new(
            "diskSizeGb",
            Type::Integer(10..=65_536),
            "The size of the boot disk. A change recreates the nodes.",
        )
        .keeps_live(),
        Property::new(
            "imageType",
            Type::Formatted(&IMAGE_TYPE),
            "The node image, such as `COS_CONTAINERD`. A change recreates the nodes.",
        )
        .keeps_live(),
        accelerator::row(
            accelerator(),
            "The GPUs of each node. Another model, count or partition size replaces the pool.",
        )
        .chosen_by_google()
        .at("accelerators")
        .replaces_on_removal(),
        Property::new(
            "workloadMetadataConfig",
            Type::Object(vec![mode.required().unreported_means("MODE_UNSPECIFIED")]),
            "Which metadata server pods see. A change recreates the nodes.",
        )
        .keeps_live(),
        Property::new("resourceLabels", Type::Map, "Compute Engine labels for the VMs. A change recreates the nodes.")
            .shared_with_google(additions::is_resource_label),
    ]
}

fn applied_to_running_nodes() -> Table {
    let effects = Type::Choice(&["NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"]);
    let taint = vec![
        Property::new("key", Type::Text, "What a toleration has to name.").required(),
        Property::new("value", Type::Text, "Its value, which may be empty.").required().default(""),
        Property::new("effect", effects, "What happens to a pod that does not tolerate it.").required(),
    ];
    vec![
        Property::new("labels", Type::Map, "Kubernetes labels for the nodes.").shared_with_google(additions::is_label),
        Property::new("taints", Type::set(Type::Object(taint)), "Kubernetes taints, which keep pods off the nodes.")
            .shared_with_google(additions::is_taint),
        Property::new("tags", Type::set(Type::Formatted(&NAME)), "Network tags, by which firewall rules pick the VMs."),
    ]
}

fn fixed() -> Table {
    let sandbox = vec![
        Property::new("type", Type::Formatted(&SANDBOX), "The kind of sandbox, such as `GVISOR`.").keeps_live(),
        Property::new("sandboxType", Type::Formatted(&OLD_SANDBOX), "An older name for `type`.")
            .at("type")
            .keeps_live(),
    ];
    let shielding = vec![
        Property::new("enableSecureBoot", Type::Bool, "Boots only signed software.").default(false),
        Property::new("enableIntegrityMonitoring", Type::Bool, "Compares each boot with a baseline.")
            .sent_default(true)
            .unreported_means(false),
    ];
    let optional = [
        Property::new("bootDiskKmsKey", Type::Text, "The id of the Cloud KMS key that encrypts the boot disk."),
        Property::new("preemptible", Type::Bool, "Uses preemptible VMs, which last a day at most.").default(false),
        Property::new("spot", Type::Bool, "Uses Spot VMs, which Google may take back at any time.").default(false),
        Property::new("sandboxConfig", Type::Object(sandbox), "Runs pods that ask for it in GKE Sandbox."),
    ];
    let kept = [
        Property::new("localSsdCount", Type::COUNT, "The local SSDs of each node.").default(0),
        Property::new("metadata", Type::Map, "Compute Engine metadata for the VMs.")
            .shared_with_google(additions::is_metadata),
        Property::new(
            "minCpuPlatform",
            Type::Text,
            "The oldest CPU platform that a node may get, such as `Intel Ice Lake`.",
        )
        .none_if(is_automatic),
        Property::new(
            "oauthScopes",
            Type::set(Type::Formatted(&OAuthScope)),
            "The OAuth scopes of the VMs, as URLs or short names. A new pool without any gets `gke-default`.",
        )
        .rewritten(with_scope_sets_expanded)
        .shared_with_google(additions::is_scope),
        Property::new(
            "serviceAccount",
            Type::Text,
            "The address of the VMs' service account; by default Compute Engine's.",
        ),
        Property::new("shieldedInstanceConfig", Type::Object(shielding), "Shielded VM features."),
    ];
    optional.into_iter().chain(kept.map(Property::keeps_live)).map(Property::replaces).collect()
}

fn accelerator() -> Table {
    let versions = Type::Choice(&["DEFAULT", "LATEST", "INSTALLATION_DISABLED", "GPU_DRIVER_VERSION_UNSPECIFIED"]);
    let driver = Property::new("gpuDriverVersion", versions, "Which driver GKE installs.").required();
    let sharing = vec![
        Property::new("gpuSharingStrategy", Type::Choice(&["TIME_SHARING", "MPS"]), "How containers share a GPU.")
            .required(),
        Property::new("maxSharedClientsPerGpu", Type::COUNT, "How many containers may share one.")
            .required()
            .form(Form::Int64),
    ];
    vec![
        Property::new("count", Type::COUNT, "How many a node has; 0 for none.")
            .replaces()
            .required()
            .at("acceleratorCount")
            .form(Form::Int64),
        Property::new(
            "gpuPartitionSize",
            Type::Text,
            "The size of the partitions that each is split into, such as `1g.5gb`.",
        )
        .replaces(),
        Property::new("gpuSharingConfig", Type::Object(sharing), "Lets several containers use one GPU."),
        Property::new("gpuDriverInstallationConfig", Type::Object(vec![driver]), "The GPU driver.").keeps_live(),
    ]
}
