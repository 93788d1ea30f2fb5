//! The properties of a pool's nodes.

mod containerd;
mod disks;
mod kubelet;
mod linux;
mod machine;

pub use self::disks::{ALIASES, join_aliases};
pub use self::machine::shielding;
use super::additions;
use super::formats::Keyword;
use super::rows::{block, blocks, choice, feature, filled_in, required_choice, text};
use crate::lifecycle::NAME;
use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::template::formats::{OAuthScope, with_scope_sets_expanded};
use crate::value::Value;

pub static IMAGE_TYPE: Keyword = Keyword { example: "COS_CONTAINERD", spelling: str::to_ascii_uppercase };
static SANDBOX: Keyword = Keyword { example: "GVISOR", spelling: str::to_ascii_uppercase };
static OLD_SANDBOX: Keyword = Keyword { example: "gvisor", spelling: str::to_ascii_lowercase };

pub fn table() -> Table {
    [machine::table(), disks::table(), software(), marks(), access()].concat()
}

fn software() -> Table {
    let image = vec![text("image", "The image's name."), text("imageProject", "The project that has it.")];
    let windows = &["OS_VERSION_LTSC2019", "OS_VERSION_LTSC2022"];
    let windows = vec![choice("osversion", windows, "The release of Windows Server.").at("osVersion")];
    let variants = &["DEFAULT", "MAX_THROUGHPUT"];
    let sandbox = vec![
        Property::new("type", Type::Formatted(&SANDBOX), "The kind of sandbox, such as `GVISOR`.").keeps_live(),
        Property::new("sandboxType", Type::Formatted(&OLD_SANDBOX), "An older name for `type`.")
            .at("type")
            .keeps_live(),
    ];
    vec![
        Property::new(
            "imageType",
            Type::Formatted(&IMAGE_TYPE),
            "The node image, such as `COS_CONTAINERD`. A change recreates the nodes.",
        )
        .keeps_live(),
        blocks("nodeImageConfigs", "A custom node image; by default GKE's own. A change recreates the nodes.", image)
            .at("nodeImageConfig")
            .form(Form::OnlyElement)
            .rewritten(without_empty_blocks)
            .keeps_live(),
        block("kubeletConfig", "The kubelet's settings. A change recreates the nodes.", kubelet::table())
            .drops_by_member(),
        block("linuxNodeConfig", "The kernel's settings. A change recreates the nodes.", linux::table())
            .drops_by_member(),
        filled_in(block("windowsNodeConfig", "For Windows nodes. A change recreates the nodes.", windows)),
        block("containerdConfig", "The container runtime. A change recreates the nodes.", containerd::table())
            .drops_by_member(),
        feature("gcfsConfig", "Image streaming; by default as in the cluster. A change recreates the nodes.")
            .keeps_live(),
        filled_in(choice("loggingVariant", variants, "The logging agent's throughput. A change recreates the nodes."))
            .default("DEFAULT")
            .at("loggingConfig.variantConfig.variant"),
        block("sandboxConfig", "Runs pods that ask for it in GKE Sandbox.", sandbox).replaces(),
    ]
}

fn without_empty_blocks(list: Value) -> Value {
    match list {
        Value::List(items) => items.into_iter().map(Value::unless_empty).filter(|item| !item.is_null()).collect(),
        unknown => unknown,
    }
}

/// What pods, firewall rules and bills tell the nodes by.
fn marks() -> Table {
    let effects = Type::Choice(&["NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"]);
    let taint = vec![
        Property::new("key", Type::Text, "What a toleration has to name.").required(),
        Property::new("value", Type::Text, "Its value, which may be empty.").required().default(""),
        Property::new("effect", effects, "What happens to a pod that does not tolerate it.").required(),
    ];
    let effective = taint.iter().cloned().map(Property::output).collect();
    let behaviors = &["ARCHITECTURE_TAINT_BEHAVIOR_UNSPECIFIED", "NONE", "ARM"];
    let behavior = required_choice("architectureTaintBehavior", behaviors, "`NONE` leaves Arm nodes untainted.");
    vec![
        Property::new("labels", Type::Map, "Kubernetes labels for the nodes.").shared_with_google(additions::is_label),
        Property::new("taints", Type::set(Type::Object(taint)), "Kubernetes taints, which keep pods off the nodes.")
            .shared_with_google(additions::is_taint),
        Property::new("effectiveTaints", Type::set(Type::Object(effective)), "All its taints, with those of GKE.")
            .at("taints")
            .output(),
        filled_in(block("taintConfig", "The taints that GKE adds.", vec![behavior])),
        Property::new("tags", Type::set(Type::Formatted(&NAME)), "Network tags, by which firewall rules pick the VMs."),
        Property::new("resourceManagerTags", Type::Map, "Tags for the VMs, such as `tagKeys/1` to `tagValues/2`.")
            .at("resourceManagerTags.tags"),
        Property::new("resourceLabels", Type::Map, "Compute Engine labels for the VMs. A change recreates the nodes.")
            .shared_with_google(additions::is_resource_label),
    ]
}

/// What the nodes and their pods may see and do.
fn access() -> Table {
    let mode = Property::new(
        "mode",
        Type::Choice(&["GKE_METADATA", "GCE_METADATA", "MODE_UNSPECIFIED"]),
        "`GKE_METADATA` gives pods Workload Identity; `GCE_METADATA` shows them the VM's own metadata server.",
    );
    let rows = [
        block(
            "workloadMetadataConfig",
            "Which metadata server pods see. A change recreates the nodes.",
            vec![mode.required().unreported_means("MODE_UNSPECIFIED")],
        ),
        Property::new("metadata", Type::Map, "Compute Engine metadata for the VMs.")
            .always_added_by_google(additions::is_metadata)
            .replaces(),
        Property::new(
            "oauthScopes",
            Type::set(Type::Formatted(&OAuthScope)),
            "The OAuth scopes of the VMs, as URLs or short names. A new pool without any gets `gke-default`.",
        )
        .rewritten(with_scope_sets_expanded)
        .shared_with_google(additions::is_scope)
        .replaces(),
        Property::new(
            "serviceAccount",
            Type::Text,
            "The address of the VMs' service account; by default Compute Engine's.",
        )
        .replaces(),
    ];
    rows.map(Property::keeps_live).into()
}
