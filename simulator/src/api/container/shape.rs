//! The bodies that GKE takes.

mod config;
mod system;

pub use self::config::CONFIG;
use self::config::{ACCELERATOR, BOOT_DISK, CONFIDENTIAL, LOGGING, TAINT, TAINT_CONFIG, WINDOWS, WORKLOAD_METADATA};
pub use self::system::{CONTAINERD, KUBELET, LINUX};
use crate::api::shape::Shape::{
    self, Beta, Bool, Enum, Float, InputOnly, Int32, Int64, List, Object, OutputOnly, Seconds, Text,
};
use crate::api::shape::{TEXT_MAP, TEXTS};

pub const SWITCH: Shape = Object(&[("enabled", Bool)]);

pub const DATAPATH_PROVIDER: Shape = Enum(&[
    "DATAPATH_PROVIDER_UNSPECIFIED",
    "LEGACY_DATAPATH",
    "ADVANCED_DATAPATH",
    "MIGRATE_TO_ADVANCED_DATAPATH",
    "MIGRATE_TO_LEGACY_DATAPATH",
]);

pub const AUTOSCALING: Shape = Object(&[
    ("autoprovisioned", Bool),
    ("enabled", Bool),
    ("locationPolicy", Enum(&["LOCATION_POLICY_UNSPECIFIED", "BALANCED", "ANY"])),
    ("maxNodeCount", Int32),
    ("minNodeCount", Int32),
    ("totalMaxNodeCount", Int32),
    ("totalMinNodeCount", Int32),
]);

pub const MANAGEMENT: Shape = Object(&[("autoRepair", Bool), ("autoUpgrade", Bool), ("upgradeOptions", OutputOnly)]);

const BLUE_GREEN: Shape = Object(&[
    ("autoscaledRolloutPolicy", Object(&[("waitForDrainDuration", Seconds)])),
    ("nodePoolSoakDuration", Seconds),
    (
        "standardRolloutPolicy",
        Object(&[("batchNodeCount", Int32), ("batchPercentage", Float), ("batchSoakDuration", Seconds)]),
    ),
]);

pub const UPGRADE_SETTINGS: Shape = Object(&[
    ("blueGreenSettings", BLUE_GREEN),
    ("maxSurge", Int32),
    ("maxUnavailable", Int32),
    ("strategy", Enum(&["NODE_POOL_UPDATE_STRATEGY_UNSPECIFIED", "BLUE_GREEN", "SURGE", "SHORT_LIVED"])),
]);

const DRAIN: Shape = Object(&[
    ("graceTerminationDuration", Seconds),
    ("pdbTimeoutDuration", Seconds),
    ("respectPdbDuringNodePoolDeletion", Bool),
]);

const MAINTENANCE: Shape = Object(&[(
    "exclusionUntilEndOfSupport",
    Object(&[("enabled", Bool), ("endTime", OutputOnly), ("startTime", OutputOnly)]),
)]);

const MAX_PODS: Shape = Object(&[("maxPodsPerNode", Int64)]);

const NETWORK: Shape = Object(&[
    ("acceleratorNetworkProfile", Text),
    (
        "additionalNodeNetworkConfigs",
        List(&Object(&[
            ("network", Text),
            ("stackType", Beta(&Enum(&["STACK_TYPE_UNSPECIFIED", "IPV4", "IPV4_IPV6", "IPV6"]))),
            ("subnetwork", Text),
        ])),
    ),
    (
        "additionalPodNetworkConfigs",
        List(&Object(&[
            ("maxPodsPerNode", MAX_PODS),
            ("networkAttachment", Text),
            ("secondaryPodRange", Text),
            ("subnetwork", Text),
        ])),
    ),
    ("createPodRange", InputOnly(&Bool)),
    ("datapathProvider", DATAPATH_PROVIDER),
    ("enablePrivateNodes", Bool),
    ("network", Text),
    (
        "networkPerformanceConfig",
        Object(&[
            ("externalIpEgressBandwidthTier", Beta(&Enum(&["TIER_UNSPECIFIED", "TIER_1"]))),
            ("totalEgressBandwidthTier", Enum(&["TIER_UNSPECIFIED", "TIER_1"])),
        ]),
    ),
    ("networkTierConfig", OutputOnly),
    ("podCidrOverprovisionConfig", Object(&[("disable", Bool)])),
    ("podIpv4CidrBlock", Text),
    ("podIpv4RangeUtilization", OutputOnly),
    ("podRange", Text),
    ("subnetwork", Text),
]);

pub const POOL: Shape = Object(&[
    ("autopilotConfig", SWITCH),
    ("autoscaling", AUTOSCALING),
    ("bestEffortProvisioning", Object(&[("enabled", Bool), ("minProvisionNodes", Int32)])),
    ("conditions", OutputOnly),
    ("config", CONFIG),
    ("etag", OutputOnly),
    ("initialNodeCount", Int32),
    ("instanceGroupUrls", OutputOnly),
    ("kubeletCertInfo", OutputOnly),
    ("locations", TEXTS),
    ("maintenancePolicy", MAINTENANCE),
    ("management", MANAGEMENT),
    ("maxPodsConstraint", MAX_PODS),
    ("name", Text),
    ("networkConfig", NETWORK),
    ("nodeDrainConfig", DRAIN),
    (
        "placementPolicy",
        Object(&[("policyName", Text), ("tpuTopology", Text), ("type", Enum(&["TYPE_UNSPECIFIED", "COMPACT"]))]),
    ),
    ("podIpv4CidrSize", OutputOnly),
    ("queuedProvisioning", SWITCH),
    ("selfLink", OutputOnly),
    ("status", OutputOnly),
    ("statusMessage", OutputOnly),
    ("updateInfo", OutputOnly),
    ("upgradeSettings", UPGRADE_SETTINGS),
    ("version", Text),
]);

pub const CREATE_POOL: Shape = Object(&[("nodePool", POOL), ("parent", Text)]);

pub const UPDATE_POOL: Shape = Object(&[
    ("accelerators", List(&ACCELERATOR)),
    ("bootDisk", BOOT_DISK),
    ("confidentialNodes", CONFIDENTIAL),
    ("containerdConfig", CONTAINERD),
    ("diskSizeGb", Int64),
    ("diskType", Text),
    ("etag", Text),
    ("fastSocket", SWITCH),
    ("gcfsConfig", SWITCH),
    ("gvnic", SWITCH),
    ("image", Text),
    ("imageProject", Text),
    ("imageType", Text),
    ("kubeletConfig", KUBELET),
    ("labels", Object(&[("labels", TEXT_MAP)])),
    ("linuxNodeConfig", LINUX),
    ("locations", TEXTS),
    ("loggingConfig", LOGGING),
    ("machineType", Text),
    ("maintenancePolicy", MAINTENANCE),
    ("name", Text),
    ("nodeDrainConfig", DRAIN),
    ("nodeNetworkConfig", NETWORK),
    ("nodePoolId", Text),
    ("nodeVersion", Text),
    ("resourceLabels", Object(&[("labels", TEXT_MAP)])),
    ("resourceManagerTags", Object(&[("tags", TEXT_MAP)])),
    ("storagePools", TEXTS),
    ("tags", Object(&[("tags", TEXTS)])),
    ("taintConfig", TAINT_CONFIG),
    ("taints", Object(&[("taints", List(&TAINT))])),
    ("upgradeSettings", UPGRADE_SETTINGS),
    ("windowsNodeConfig", WINDOWS),
    ("workloadMetadataConfig", WORKLOAD_METADATA),
]);

pub const SET_AUTOSCALING: Shape = Object(&[("autoscaling", AUTOSCALING), ("name", Text)]);
pub const SET_MANAGEMENT: Shape = Object(&[("management", MANAGEMENT), ("name", Text)]);
pub const SET_SIZE: Shape = Object(&[("nodeCount", Int32), ("name", Text)]);
