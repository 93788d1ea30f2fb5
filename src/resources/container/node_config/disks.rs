//! A node's boot disk, secondary disks and local SSDs.

use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::template::formats::LastName;
use crate::resources::container::rows::{amount, block, blocks, choice, filled_in, flag, long_amount, text, texts};
use crate::value::Value;

/// Pairs of a pool's inputs that are one setting. GKE returns both, and an update sends the first.
pub const ALIASES: [[&str; 2]; 2] =
    [["nodeConfig.diskType", "nodeConfig.bootDisk.diskType"], ["nodeConfig.diskSizeGb", "nodeConfig.bootDisk.sizeGb"]];

/// Where an update changes one of a pair, the other follows.
pub fn join_aliases(desired: &mut Value, live: &Value) {
    for pair in ALIASES {
        if let Some(changed) = pair.into_iter().find(|path| desired.at(path) != live.at(path)) {
            let value = desired.at(changed).clone();
            for path in pair {
                desired.set_at(path, value.clone());
            }
        }
    }
}

pub fn table() -> Table {
    boot_disk().into_iter().chain(fixed().into_iter().map(Property::replaces)).collect()
}

fn boot_disk() -> Table {
    let kind = |description| Property::new("diskType", Type::Formatted(&LastName), description).keeps_live();
    let size = |name, description| Property::new(name, Type::Integer(10..=65_536), description).keeps_live();
    let disk = vec![
        kind("Another name for `nodeConfig.diskType`."),
        size("sizeGb", "Another name for `nodeConfig.diskSizeGb`.").form(Form::Int64),
        long_amount("provisionedIops", "The operations a second of a Hyperdisk.").keeps_live(),
        long_amount("provisionedThroughput", "The MiB a second of a Hyperdisk.").keeps_live(),
    ];
    vec![
        kind("The type of the boot disk, such as `pd-ssd`. A change recreates the nodes."),
        size("diskSizeGb", "The size of the boot disk. A change recreates the nodes."),
        block("bootDisk", "The boot disk. A change recreates the nodes.", disk).keeps_live(),
        // An update cannot tell an empty list from none.
        texts("storagePools", "The ids of the storage pools for boot disks. A change recreates the nodes.")
            .replaces_on_removal(),
    ]
}

fn fixed() -> Table {
    // For a machine type that comes with SSDs, GKE returns their number in place of a zero.
    let count = || {
        Property::new("localSsdCount", Type::COUNT, "How many a node has; 0 leaves it to the machine type.")
            .required()
            .default(0)
            .remembered()
    };
    let cache = amount("dataCacheCount", "How many more serve as a cache for persistent disks.");
    let secondary = vec![
        text("diskImage", "The id of the image that it is made from.").required(),
        choice("mode", &["CONTAINER_IMAGE_CACHE"], "What it holds, if not plain data."),
    ];
    let modes = &["STANDARD_ENCRYPTION", "EPHEMERAL_KEY_ENCRYPTION"];
    vec![
        Property::new("bootDiskKmsKey", Type::Text, "The id of the Cloud KMS key that encrypts the boot disk."),
        flag("enableConfidentialStorage", "Makes the boot disk a Hyperdisk in confidential mode."),
        blocks("secondaryBootDisks", "Disks with data or container images that a node starts with.", secondary),
        Property::new("localSsdCount", Type::COUNT, "The local SSDs of each node.").default(0).keeps_live(),
        filled_in(choice("localSsdEncryptionMode", modes, "Which keys encrypt the local SSDs.")),
        filled_in(block("ephemeralStorageLocalSsdConfig", "Local SSDs for ephemeral storage.", vec![count(), cache])),
        filled_in(block("ephemeralStorageConfig", "An older form of `ephemeralStorageLocalSsdConfig`.", vec![count()])),
        filled_in(block("localNvmeSsdBlockConfig", "Local SSDs as raw block devices.", vec![count()])),
    ]
}
