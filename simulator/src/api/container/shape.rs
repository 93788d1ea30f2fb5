//! The bodies that GKE takes.

use crate::api::shape::Shape::{self, Bool, Enum, Float, Int32, Int64, List, Object, Open, OutputOnly, Seconds, Text};
use crate::api::shape::{TEXT_MAP, TEXTS};

const ACCELERATORS: Shape = List(&Object(&[
    ("acceleratorCount", Int64),
    ("acceleratorType", Text),
    ("gpuPartitionSize", Text),
    (
        "gpuDriverInstallationConfig",
        Object(&[(
            "gpuDriverVersion",
            Enum(&["GPU_DRIVER_VERSION_UNSPECIFIED", "INSTALLATION_DISABLED", "DEFAULT", "LATEST"]),
        )]),
    ),
    (
        "gpuSharingConfig",
        Object(&[("gpuSharingStrategy", Enum(&["TIME_SHARING", "MPS"])), ("maxSharedClientsPerGpu", Int64)]),
    ),
]));

const TAINTS: Shape = List(&Object(&[
    ("key", Text),
    ("value", Text),
    ("effect", Enum(&["NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"])),
]));

const WORKLOAD_METADATA: Shape = Object(&[("mode", Enum(&["MODE_UNSPECIFIED", "GCE_METADATA", "GKE_METADATA"]))]);

const CONFIG: Shape = Object(&[
    ("accelerators", ACCELERATORS),
    ("bootDiskKmsKey", Text),
    ("diskSizeGb", Int32),
    ("diskType", Text),
    ("imageType", Text),
    ("kubeletConfig", Open(&[])),
    ("labels", TEXT_MAP),
    ("localSsdCount", Int32),
    ("loggingConfig", Open(&[])),
    ("machineType", Text),
    ("metadata", TEXT_MAP),
    ("minCpuPlatform", Text),
    ("oauthScopes", TEXTS),
    ("preemptible", Bool),
    ("resourceLabels", TEXT_MAP),
    ("sandboxConfig", Object(&[("type", Enum(&["GVISOR", "MICROVM"]))])),
    ("serviceAccount", Text),
    ("shieldedInstanceConfig", Object(&[("enableIntegrityMonitoring", Bool), ("enableSecureBoot", Bool)])),
    ("spot", Bool),
    ("tags", TEXTS),
    ("taints", TAINTS),
    ("workloadMetadataConfig", WORKLOAD_METADATA),
]);

const AUTOSCALING: Shape = Object(&[
    ("enabled", Bool),
    ("locationPolicy", Enum(&["BALANCED", "ANY"])),
    ("maxNodeCount", Int32),
    ("minNodeCount", Int32),
    ("totalMaxNodeCount", Int32),
    ("totalMinNodeCount", Int32),
]);

const MANAGEMENT: Shape = Object(&[("autoRepair", Bool), ("autoUpgrade", Bool)]);

const BLUE_GREEN: Shape = Object(&[
    ("autoscaledRolloutPolicy", Object(&[("waitForDrainDuration", Seconds)])),
    ("nodePoolSoakDuration", Seconds),
    (
        "standardRolloutPolicy",
        Object(&[("batchNodeCount", Int32), ("batchPercentage", Float), ("batchSoakDuration", Seconds)]),
    ),
]);

const UPGRADE_SETTINGS: Shape = Object(&[
    ("blueGreenSettings", BLUE_GREEN),
    ("maxSurge", Int32),
    ("maxUnavailable", Int32),
    ("strategy", Enum(&["BLUE_GREEN", "SURGE", "SHORT_LIVED"])),
]);

pub const POOL: Shape = Object(&[
    ("autoscaling", AUTOSCALING),
    ("config", CONFIG),
    ("etag", OutputOnly),
    ("initialNodeCount", Int32),
    ("instanceGroupUrls", OutputOnly),
    ("locations", TEXTS),
    ("management", MANAGEMENT),
    ("maxPodsConstraint", Object(&[("maxPodsPerNode", Int64)])),
    ("name", Text),
    ("networkConfig", Open(&[])),
    ("selfLink", OutputOnly),
    ("status", OutputOnly),
    ("upgradeSettings", UPGRADE_SETTINGS),
    ("version", Text),
]);

pub const CREATE_POOL: Shape = Object(&[("nodePool", POOL), ("parent", Text)]);

pub const UPDATE_POOL: Shape = Object(&[
    ("accelerators", ACCELERATORS),
    ("diskSizeGb", Int64),
    ("diskType", Text),
    ("etag", Text),
    ("imageType", Text),
    ("labels", Object(&[("labels", TEXT_MAP)])),
    ("locations", TEXTS),
    ("machineType", Text),
    ("name", Text),
    ("nodeVersion", Text),
    ("resourceLabels", Object(&[("labels", TEXT_MAP)])),
    ("tags", Object(&[("tags", TEXTS)])),
    ("taints", Object(&[("taints", TAINTS)])),
    ("upgradeSettings", UPGRADE_SETTINGS),
    ("workloadMetadataConfig", WORKLOAD_METADATA),
]);

pub const SET_AUTOSCALING: Shape = Object(&[("autoscaling", AUTOSCALING), ("name", Text)]);
pub const SET_MANAGEMENT: Shape = Object(&[("management", MANAGEMENT), ("name", Text)]);
pub const SET_SIZE: Shape = Object(&[("nodeCount", Int32), ("name", Text)]);

/// A cluster keeps, unchecked, whatever has no bearing on its pools.
pub const CLUSTER: Shape = Open(&[
    ("initialClusterVersion", Text),
    ("initialNodeCount", Int32),
    ("locations", TEXTS),
    ("name", Text),
    ("network", Text),
    ("nodeConfig", CONFIG),
    ("nodePools", List(&POOL)),
    ("subnetwork", Text),
]);

pub const CREATE_CLUSTER: Shape = Object(&[("cluster", CLUSTER), ("parent", Text)]);

pub const UPDATE_CLUSTER: Shape = Object(&[
    ("name", Text),
    ("update", Object(&[("desiredNodePoolAutoscaling", AUTOSCALING), ("desiredNodePoolId", Text)])),
]);
