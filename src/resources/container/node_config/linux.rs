//! The kernel's settings, and what a Linux node runs when it starts.

use crate::property::{Form, Property, Table, Type};
use crate::resources::container::rows::{block, choice, filled_in, flag, long_amount, text};

const HUGEPAGE_USE: &[&str] = &[
    "TRANSPARENT_HUGEPAGE_ENABLED_ALWAYS",
    "TRANSPARENT_HUGEPAGE_ENABLED_MADVISE",
    "TRANSPARENT_HUGEPAGE_ENABLED_NEVER",
];
const HUGEPAGE_DEFRAG: &[&str] = &[
    "TRANSPARENT_HUGEPAGE_DEFRAG_ALWAYS",
    "TRANSPARENT_HUGEPAGE_DEFRAG_DEFER",
    "TRANSPARENT_HUGEPAGE_DEFRAG_DEFER_WITH_MADVISE",
    "TRANSPARENT_HUGEPAGE_DEFRAG_MADVISE",
    "TRANSPARENT_HUGEPAGE_DEFRAG_NEVER",
];

pub fn table() -> Table {
    let pages = vec![count("hugepageSize2m", "The pages of 2 MiB."), count("hugepageSize1g", "The pages of 1 GiB.")];
    let policies = &["ENFORCE_SIGNED_MODULES", "DO_NOT_ENFORCE_SIGNED_MODULES"];
    let modules = vec![choice("policy", policies, "Whether a module must be signed by Google.")];
    let time = vec![flag("enablePtpKvmTimeSync", "Takes the time from the host.")];
    let script = vec![
        text("gcsUri", "Its object in Cloud Storage, as `gs://BUCKET/NAME`."),
        long_amount("gcsGeneration", "The generation of that object.").keeps_live(),
        text("gcpSecretManagerSecretUri", "The version of a secret that holds it.")
            .excludes(&["gcsUri", "gcsGeneration"]),
    ];
    vec![
        Property::new("sysctls", Type::Map, "Kernel parameters for the node and all its pods."),
        choice("cgroupMode", &["CGROUP_MODE_V1", "CGROUP_MODE_V2"], "The version of cgroups.").keeps_live(),
        block("hugepagesConfig", "The huge pages that are set aside.", pages).at("hugepages"),
        filled_in(choice("transparentHugepageEnabled", HUGEPAGE_USE, "When the kernel uses huge pages unasked.")),
        filled_in(choice("transparentHugepageDefrag", HUGEPAGE_DEFRAG, "When it compacts memory to get one.")),
        filled_in(block("nodeKernelModuleLoading", "Which kernel modules may be loaded.", modules)),
        block("accurateTimeConfig", "How the clock is kept.", time),
        block("swapConfig", "Swap space.", swap()),
        block("customNodeInit", "What a node does before it joins.", vec![block("initScript", "A script.", script)]),
    ]
}

fn count(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::COUNT, description).zero_means_unset()
}

fn swap() -> Table {
    let size = || {
        vec![
            count("swapSizeGib", "Its size.").form(Form::Int64),
            count("swapSizePercent", "Its size as a share of the disk.").excludes(&["swapSizeGib"]),
        ]
    };
    let disks = vec![count("diskCount", "How many.").form(Form::Int64)];
    let profiles = [
        block("bootDiskProfile", "Puts it on the boot disk.", size()),
        block("ephemeralLocalSsdProfile", "Puts it on the local SSDs of ephemeral storage.", size())
            .excludes(&["bootDiskProfile"]),
        block("dedicatedLocalSsdProfile", "Gives it local SSDs of its own.", disks)
            .excludes(&["bootDiskProfile", "ephemeralLocalSsdProfile"]),
    ];
    let encryption = vec![flag("disabled", "Leaves it unencrypted.")];
    let others = [flag("enabled", "Whether the nodes swap."), block("encryptionConfig", "Its encryption.", encryption)];
    others.into_iter().chain(profiles.map(|profile| filled_in(profile.counts_when_empty()))).collect()
}
