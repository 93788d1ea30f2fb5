//! The inputs of pulumi-gcp's `NodePool` that ours lacks, so that Check can say why it refuses them.

use crate::value::{Path, Segment};

const OF_POOL: &str = "bestEffortProvisioning ignoreNodeCountChanges maintenancePolicies networkConfig \
    nodeDrainConfigs placementPolicy queuedProvisioning";

const OF_NODE_CONFIG: &str = "advancedMachineFeatures bootDisk confidentialNodes containerdConfig effectiveTaints \
    enableConfidentialStorage ephemeralStorageConfig ephemeralStorageLocalSsdConfig fastSocket flexStart gcfsConfig \
    gpudirectStrategy gvnic hostMaintenancePolicy kubeletConfig linuxNodeConfig localNvmeSsdBlockConfig \
    localSsdEncryptionMode loggingVariant maxRunDuration nodeGroup nodeImageConfigs reservationAffinity \
    resourceManagerTags secondaryBootDisks soleTenantConfig storagePools taintConfig windowsNodeConfig";

pub fn includes(path: &Path) -> bool {
    let (names, name) = match path.segments() {
        [Segment::Key(name)] => (OF_POOL, name),
        [_, Segment::Key(name)] if path.root() == "nodeConfig" => (OF_NODE_CONFIG, name),
        _ => return false,
    };
    names.split(' ').any(|listed| listed == name)
}
