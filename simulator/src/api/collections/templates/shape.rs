//! Every field of an instance template's `properties`.

use crate::api::disk::DISK;
use crate::api::shape::Shape::{
    self, Beta, Bool, Enum, InputOnly, Int32, Int64, LinkTo, List, MapOf, Marker, Object, Open, OutputOnly, Text,
};
use crate::api::shape::{TEXT_MAP, TEXTS};

pub const PROPERTIES: Shape = Object(&[
    ("advancedMachineFeatures", MACHINE_FEATURES),
    ("canIpForward", Bool),
    ("confidentialInstanceConfig", CONFIDENTIALITY),
    ("description", Text),
    ("disks", List(&DISK)),
    ("displayDevice", Beta(&Object(&[("enableDisplay", Bool)]))),
    ("guestAccelerators", List(&Object(&[("acceleratorCount", Int32), ("acceleratorType", Text)]))),
    ("keyRevocationActionType", Enum(&["KEY_REVOCATION_ACTION_TYPE_UNSPECIFIED", "NONE", "STOP"])),
    ("labels", TEXT_MAP),
    ("localSsdEncryptionMode", LOCAL_SSD_ENCRYPTION),
    ("machineType", Text),
    ("metadata", METADATA),
    ("minCpuPlatform", Text),
    ("networkInterfaces", List(&NETWORK_INTERFACE)),
    ("networkPerformanceConfig", Object(&[("totalEgressBandwidthTier", Enum(&["DEFAULT", "TIER_1"]))])),
    ("partnerMetadata", Beta(&MapOf(&Object(&[("entries", Open(&[]))])))),
    ("postKeyRevocationActionType", Beta(&Enum(&["NOOP", "POST_KEY_REVOCATION_ACTION_TYPE_UNSPECIFIED", "SHUTDOWN"]))),
    ("privateIpv6GoogleAccess", PRIVATE_IPV6_ACCESS),
    ("reservationAffinity", Object(&[("consumeReservationType", RESERVATION_TYPE), ("key", Text), ("values", TEXTS)])),
    ("resourceManagerTags", InputOnly(&TEXT_MAP)),
    ("resourcePolicies", TEXTS),
    ("scheduling", SCHEDULING),
    ("serviceAccounts", List(&Object(&[("email", Text), ("scopes", TEXTS)]))),
    ("shieldedInstanceConfig", SHIELDING),
    ("shieldedVmConfig", Beta(&SHIELDING)),
    ("tags", Marker(&[("fingerprint", OutputOnly), ("items", TEXTS)])),
    ("workloadIdentityConfig", WORKLOAD_IDENTITY),
]);

const MACHINE_FEATURES: Shape = Object(&[
    ("enableNestedVirtualization", Bool),
    ("enableUefiNetworking", Bool),
    (
        "performanceMonitoringUnit",
        Enum(&["ARCHITECTURAL", "ENHANCED", "PERFORMANCE_MONITORING_UNIT_UNSPECIFIED", "STANDARD"]),
    ),
    ("threadsPerCore", Int32),
    ("turboMode", Text),
    ("visibleCoreCount", Int32),
]);

const CONFIDENTIALITY: Shape = Object(&[
    (
        "confidentialInstanceType",
        Enum(&["BMSAI", "CCA", "CONFIDENTIAL_INSTANCE_TYPE_UNSPECIFIED", "SEV", "SEV_SNP", "TDX"]),
    ),
    ("enableConfidentialCompute", Bool),
]);

const LOCAL_SSD_ENCRYPTION: Shape = Enum(&[
    "CMEK_ENCRYPTION",
    "EPHEMERAL_KEY_ENCRYPTION",
    "LOCAL_SSD_ENCRYPTION_MODE_UNSPECIFIED",
    "STANDARD_ENCRYPTION",
]);

const METADATA: Shape = Object(&[
    ("fingerprint", OutputOnly),
    ("items", List(&Object(&[("key", Text), ("value", Text)]))),
    ("kind", OutputOnly),
]);

const PRIVATE_IPV6_ACCESS: Shape =
    Enum(&["ENABLE_BIDIRECTIONAL_ACCESS_TO_GOOGLE", "ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE", "INHERIT_FROM_SUBNETWORK"]);

const RESERVATION_TYPE: Shape = Enum(&[
    "ANY_RESERVATION",
    "ANY_RESERVATION_THEN_FAIL",
    "NO_RESERVATION",
    "SPECIFIC_RESERVATION",
    "SPECIFIC_THEN_ANY_RESERVATION",
    "SPECIFIC_THEN_NO_RESERVATION",
    "UNSPECIFIED",
]);

const SHIELDING: Shape =
    Object(&[("enableIntegrityMonitoring", Bool), ("enableSecureBoot", Bool), ("enableVtpm", Bool)]);

const WORKLOAD_IDENTITY: Shape = Object(&[
    ("identity", Text),
    ("identityCertificateEnabled", Bool),
    ("identityType", Enum(&["AGENT_IDENTITY", "IDENTITY_TYPE_UNSPECIFIED", "SERVICE_ACCOUNT"])),
]);

const NETWORK_INTERFACE: Shape = Object(&[
    ("accessConfigs", List(&ACCESS_CONFIG)),
    ("aliasIpRanges", List(&ALIAS_RANGE)),
    ("aliasIpv6Ranges", List(&ALIAS_RANGE)),
    ("enableVpcScopedDns", Bool),
    ("fingerprint", OutputOnly),
    ("igmpQuery", Enum(&["IGMP_QUERY_DISABLED", "IGMP_QUERY_V2"])),
    ("internalIpv6PrefixLength", Int32),
    ("ipv6AccessConfigs", List(&ACCESS_CONFIG)),
    ("ipv6AccessType", OutputOnly),
    ("ipv6Address", Text),
    ("kind", OutputOnly),
    ("name", OutputOnly),
    ("network", LinkTo("networks")),
    ("networkAttachment", LinkTo("networkAttachments")),
    ("networkIP", Text),
    ("nicType", Enum(&["GVNIC", "IDPF", "IRDMA", "MRDMA", "UNSPECIFIED_NIC_TYPE", "VIRTIO_NET"])),
    ("parentNicName", Text),
    ("queueCount", Int32),
    ("serviceClassId", Text),
    ("stackType", Enum(&["IPV4_IPV6", "IPV4_ONLY", "IPV6_ONLY"])),
    ("subnetwork", LinkTo("subnetworks")),
    ("vlan", Int32),
]);

const ACCESS_CONFIG: Shape = Object(&[
    ("externalIpv6", Text),
    ("externalIpv6PrefixLength", Int32),
    ("kind", OutputOnly),
    ("name", Text),
    ("natIP", Text),
    ("networkTier", Enum(&["FIXED_STANDARD", "PREMIUM", "STANDARD", "STANDARD_OVERRIDES_FIXED_STANDARD"])),
    ("publicPtrDomainName", Text),
    ("securityPolicy", OutputOnly),
    ("setPublicPtr", Bool),
    ("type", Enum(&["DIRECT_IPV6", "ONE_TO_ONE_NAT"])),
]);

const ALIAS_RANGE: Shape = Object(&[("ipCidrRange", Text), ("subnetworkRangeName", Text)]);
const DURATION: Shape = Object(&[("nanos", Int32), ("seconds", Int64)]);

const NODE_AFFINITY: Shape =
    Object(&[("key", Text), ("operator", Enum(&["IN", "NOT_IN", "OPERATOR_UNSPECIFIED"])), ("values", TEXTS)]);

const SCHEDULING: Shape = Object(&[
    ("automaticRestart", Bool),
    ("availabilityDomain", Int32),
    ("gracefulShutdown", Object(&[("enabled", Bool), ("maxDuration", DURATION)])),
    ("hostErrorTimeoutSeconds", Int32),
    ("instanceTerminationAction", Enum(&["DELETE", "INSTANCE_TERMINATION_ACTION_UNSPECIFIED", "STOP"])),
    ("localSsdRecoveryTimeout", DURATION),
    ("locationHint", Text),
    ("maintenanceFreezeDurationHours", Beta(&Int32)),
    ("maintenanceInterval", Beta(&Enum(&["AS_NEEDED", "PERIODIC", "RECURRENT"]))),
    ("maxRunDuration", DURATION),
    ("minNodeCpus", Int32),
    ("nodeAffinities", List(&NODE_AFFINITY)),
    ("onHostMaintenance", Enum(&["MIGRATE", "TERMINATE"])),
    ("onInstanceStopAction", Object(&[("discardLocalSsd", Bool)])),
    ("preemptible", Bool),
    ("preemptionNoticeDuration", DURATION),
    ("provisioningModel", Enum(&["FLEX_START", "RESERVATION_BOUND", "SPOT", "STANDARD"])),
    ("skipGuestOsShutdown", Bool),
    ("terminationTime", Text),
]);
