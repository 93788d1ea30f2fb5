//! What each node of a pool is like.

use super::{CONTAINERD, KUBELET, LINUX, SWITCH};
use crate::api::shape::Shape::{self, Beta, Bool, Enum, Int32, Int64, List, Object, OutputOnly, Seconds, Text};
use crate::api::shape::{TEXT_MAP, TEXTS};

pub const ACCELERATOR: Shape = Object(&[
    ("acceleratorCount", Int64),
    ("acceleratorType", Text),
    (
        "gpuDriverInstallationConfig",
        Object(&[
            (
                "gpuDriverVersion",
                Enum(&["GPU_DRIVER_VERSION_UNSPECIFIED", "INSTALLATION_DISABLED", "DEFAULT", "LATEST", "SPECIFIC"]),
            ),
            ("specificVersion", Text),
        ]),
    ),
    ("gpuPartitionSize", Text),
    (
        "gpuSharingConfig",
        Object(&[
            ("gpuSharingStrategy", Enum(&["GPU_SHARING_STRATEGY_UNSPECIFIED", "TIME_SHARING", "MPS"])),
            ("maxSharedClientsPerGpu", Int64),
        ]),
    ),
    ("maxTimeSharedClientsPerGpu", Beta(&Int64)),
]);

pub const BOOT_DISK: Shape =
    Object(&[("diskType", Text), ("provisionedIops", Int64), ("provisionedThroughput", Int64), ("sizeGb", Int64)]);

pub const CONFIDENTIAL: Shape = Object(&[
    ("confidentialInstanceType", Enum(&["CONFIDENTIAL_INSTANCE_TYPE_UNSPECIFIED", "SEV", "SEV_SNP", "TDX"])),
    ("enabled", Bool),
]);

const HOST_MAINTENANCE: Shape = Object(&[
    ("maintenanceInterval", Enum(&["MAINTENANCE_INTERVAL_UNSPECIFIED", "AS_NEEDED", "PERIODIC"])),
    (
        "opportunisticMaintenanceStrategy",
        Object(&[
            ("maintenanceAvailabilityWindow", Seconds),
            ("minNodesPerPool", Int64),
            ("nodeIdleTimeWindow", Seconds),
        ]),
    ),
]);

const SOLE_TENANCY: Shape = Object(&[
    ("minNodeCpus", Int32),
    (
        "nodeAffinities",
        List(&Object(&[
            ("key", Text),
            ("operator", Enum(&["OPERATOR_UNSPECIFIED", "IN", "NOT_IN"])),
            ("values", TEXTS),
        ])),
    ),
]);

pub const LOGGING: Shape =
    Object(&[("variantConfig", Object(&[("variant", Enum(&["VARIANT_UNSPECIFIED", "DEFAULT", "MAX_THROUGHPUT"]))]))]);

pub const TAINT: Shape = Object(&[
    ("effect", Enum(&["EFFECT_UNSPECIFIED", "NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"])),
    ("key", Text),
    ("value", Text),
]);

pub const TAINT_CONFIG: Shape =
    Object(&[("architectureTaintBehavior", Enum(&["ARCHITECTURE_TAINT_BEHAVIOR_UNSPECIFIED", "NONE", "ARM"]))]);

pub const WINDOWS: Shape =
    Object(&[("osVersion", Enum(&["OS_VERSION_UNSPECIFIED", "OS_VERSION_LTSC2019", "OS_VERSION_LTSC2022"]))]);

pub const WORKLOAD_METADATA: Shape = Object(&[
    ("mode", Enum(&["MODE_UNSPECIFIED", "GCE_METADATA", "GKE_METADATA"])),
    ("nodeMetadata", Beta(&Enum(&["UNSPECIFIED", "SECURE", "EXPOSE", "GKE_METADATA_SERVER"]))),
]);

pub const CONFIG: Shape = Object(&[
    ("accelerators", List(&ACCELERATOR)),
    (
        "advancedMachineFeatures",
        Object(&[
            ("enableNestedVirtualization", Bool),
            (
                "performanceMonitoringUnit",
                Enum(&["PERFORMANCE_MONITORING_UNIT_UNSPECIFIED", "ARCHITECTURAL", "STANDARD", "ENHANCED"]),
            ),
            ("threadsPerCore", Int64),
        ]),
    ),
    ("bootDisk", BOOT_DISK),
    ("bootDiskKmsKey", Text),
    ("confidentialNodes", CONFIDENTIAL),
    ("consolidationDelay", Seconds),
    ("containerdConfig", CONTAINERD),
    ("diskSizeGb", Int32),
    ("diskType", Text),
    ("effectiveCgroupMode", OutputOnly),
    ("enableConfidentialStorage", Bool),
    ("ephemeralStorageConfig", Beta(&Object(&[("localSsdCount", Int32)]))),
    (
        "ephemeralStorageLocalSsdConfig",
        Object(&[("dataCacheCount", Int32), ("ephemeralCapacityGb", Int64), ("localSsdCount", Int32)]),
    ),
    ("fastSocket", SWITCH),
    ("flexStart", Bool),
    ("gcfsConfig", SWITCH),
    ("gpuDirectConfig", Object(&[("gpuDirectStrategy", Enum(&["GPU_DIRECT_STRATEGY_UNSPECIFIED", "RDMA"]))])),
    ("gvnic", SWITCH),
    ("hostMaintenancePolicy", Beta(&HOST_MAINTENANCE)),
    ("imageType", Text),
    ("kubeletConfig", KUBELET),
    ("labels", TEXT_MAP),
    ("linuxNodeConfig", LINUX),
    ("localNvmeSsdBlockConfig", Object(&[("localSsdCount", Int32)])),
    ("localSsdCount", Int32),
    (
        "localSsdEncryptionMode",
        Enum(&["LOCAL_SSD_ENCRYPTION_MODE_UNSPECIFIED", "STANDARD_ENCRYPTION", "EPHEMERAL_KEY_ENCRYPTION"]),
    ),
    ("loggingConfig", LOGGING),
    ("machineType", Text),
    ("maxRunDuration", Seconds),
    ("metadata", TEXT_MAP),
    ("minCpuPlatform", Text),
    ("nodeGroup", Text),
    ("nodeImageConfig", Object(&[("image", Text), ("imageProject", Text)])),
    ("oauthScopes", TEXTS),
    ("preemptible", Bool),
    (
        "reservationAffinity",
        Object(&[
            (
                "consumeReservationType",
                Enum(&[
                    "UNSPECIFIED",
                    "NO_RESERVATION",
                    "ANY_RESERVATION",
                    "SPECIFIC_RESERVATION",
                    "ANY_RESERVATION_THEN_FAIL",
                ]),
            ),
            ("key", Text),
            ("values", TEXTS),
        ]),
    ),
    ("resourceLabels", TEXT_MAP),
    ("resourceManagerTags", Object(&[("tags", TEXT_MAP)])),
    ("sandboxConfig", Object(&[("sandboxType", Beta(&Text)), ("type", Enum(&["UNSPECIFIED", "GVISOR", "MICROVM"]))])),
    ("secondaryBootDiskUpdateStrategy", Object(&[])),
    (
        "secondaryBootDisks",
        List(&Object(&[("diskImage", Text), ("mode", Enum(&["MODE_UNSPECIFIED", "CONTAINER_IMAGE_CACHE"]))])),
    ),
    ("serviceAccount", Text),
    ("shieldedInstanceConfig", Object(&[("enableIntegrityMonitoring", Bool), ("enableSecureBoot", Bool)])),
    ("soleTenantConfig", SOLE_TENANCY),
    ("spot", Bool),
    ("storagePools", TEXTS),
    ("tags", TEXTS),
    ("taintConfig", TAINT_CONFIG),
    ("taints", List(&TAINT)),
    ("windowsNodeConfig", WINDOWS),
    ("workloadMetadataConfig", WORKLOAD_METADATA),
]);
