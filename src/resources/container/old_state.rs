//! State from 0.1.0, in which a pool had fewer properties.

use crate::value::Value;

const ADDED_SINCE: &[&str] = &[
    "bestEffortProvisioning",
    "maintenancePolicies",
    "networkConfig",
    "nodeDrainConfigs",
    "placementPolicy",
    "queuedProvisioning",
    "nodeConfig.advancedMachineFeatures",
    "nodeConfig.bootDisk",
    "nodeConfig.confidentialNodes",
    "nodeConfig.containerdConfig",
    "nodeConfig.enableConfidentialStorage",
    "nodeConfig.ephemeralStorageConfig",
    "nodeConfig.ephemeralStorageLocalSsdConfig",
    "nodeConfig.fastSocket",
    "nodeConfig.flexStart",
    "nodeConfig.gcfsConfig",
    "nodeConfig.gpudirectStrategy",
    "nodeConfig.gvnic",
    "nodeConfig.hostMaintenancePolicy",
    "nodeConfig.kubeletConfig",
    "nodeConfig.linuxNodeConfig",
    "nodeConfig.localNvmeSsdBlockConfig",
    "nodeConfig.localSsdEncryptionMode",
    "nodeConfig.loggingVariant",
    "nodeConfig.maxRunDuration",
    "nodeConfig.nodeGroup",
    "nodeConfig.nodeImageConfigs",
    "nodeConfig.reservationAffinity",
    "nodeConfig.resourceManagerTags",
    "nodeConfig.secondaryBootDisks",
    "nodeConfig.soleTenantConfig",
    "nodeConfig.storagePools",
    "nodeConfig.taintConfig",
    "nodeConfig.windowsNodeConfig",
];

/// The inputs of which these outputs say nothing. Those that pulumi-gcp or a later version wrote have a `networkConfig`.
pub fn unseen(outputs: &Value) -> &'static [&'static str] {
    if outputs.get("networkConfig").is_null() { ADDED_SINCE } else { &[] }
}
