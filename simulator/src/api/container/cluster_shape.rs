//! The bodies of the calls for a cluster, as Google's discovery document has them.

use super::shape::{
    AUTOSCALING, CONFIG, CONTAINERD, DATAPATH_PROVIDER, KUBELET, MANAGEMENT, POOL, SWITCH, UPGRADE_SETTINGS,
};
use crate::api::shape::Shape::{self, Beta, Bool, Enum, Int32, Int64, List, MapOf, Object, OutputOnly, Seconds, Text};
use crate::api::shape::{TEXT_MAP, TEXTS};

pub const CREATE_CLUSTER: Shape = Object(&[("cluster", CLUSTER), ("parent", Text)]);
pub const UPDATE_CLUSTER: Shape = Object(&[("name", Text), ("update", UPDATE)]);
pub const SET_LABELS: Shape = Object(&[("labelFingerprint", Text), ("name", Text), ("resourceLabels", TEXT_MAP)]);
pub const SET_LEGACY_ABAC: Shape = Object(&[("enabled", Bool), ("name", Text)]);
pub const SET_MAINTENANCE_POLICY: Shape = Object(&[("maintenancePolicy", MAINTENANCE_POLICY), ("name", Text)]);
pub const SET_NETWORK_POLICY: Shape = Object(&[("name", Text), ("networkPolicy", NETWORK_POLICY)]);

const OFF_SWITCH: Shape = Object(&[("disabled", Bool)]);

pub const CLUSTER: Shape = Object(&[
    ("addonsConfig", ADDONS),
    ("alphaClusterFeatureGates", TEXTS),
    ("anonymousAuthenticationConfig", Object(&[("mode", Enum(&["MODE_UNSPECIFIED", "ENABLED", "LIMITED"]))])),
    ("authenticatorGroupsConfig", AUTHENTICATOR_GROUPS),
    ("autopilot", AUTOPILOT),
    ("autoscaling", CLUSTER_AUTOSCALING),
    ("binaryAuthorization", BINARY_AUTHORIZATION),
    ("clusterIpv4Cidr", Text),
    ("clusterTelemetry", Beta(&CLUSTER_TELEMETRY)),
    ("compliancePostureConfig", COMPLIANCE_POSTURE),
    ("conditions", List(&STATUS_CONDITION)),
    ("confidentialNodes", CONFIDENTIAL_NODES),
    ("controlPlaneEgress", CONTROL_PLANE_EGRESS),
    ("controlPlaneEndpointsConfig", CONTROL_PLANE_ENDPOINTS),
    ("costManagementConfig", SWITCH),
    ("createTime", OutputOnly),
    ("currentEmulatedVersion", OutputOnly),
    ("currentMasterVersion", OutputOnly),
    ("currentNodeCount", OutputOnly),
    ("currentNodeVersion", OutputOnly),
    ("databaseEncryption", DATABASE_ENCRYPTION),
    ("defaultMaxPodsConstraint", Object(&[("maxPodsPerNode", Int64)])),
    ("description", Text),
    ("enableK8sBetaApis", Object(&[("enabledApis", TEXTS)])),
    ("enableKubernetesAlpha", Bool),
    ("enableTpu", Bool),
    ("endpoint", OutputOnly),
    ("enterpriseConfig", ENTERPRISE),
    ("etag", Text),
    ("expireTime", OutputOnly),
    ("fleet", FLEET),
    ("gkeAutoUpgradeConfig", Object(&[("patchMode", Enum(&["PATCH_MODE_UNSPECIFIED", "ACCELERATED"]))])),
    ("id", OutputOnly),
    ("identityServiceConfig", SWITCH),
    ("initialClusterVersion", Text),
    ("initialNodeCount", Int32),
    ("instanceGroupUrls", OutputOnly),
    ("ipAllocationPolicy", IP_ALLOCATION_POLICY),
    ("labelFingerprint", Text),
    ("legacyAbac", SWITCH),
    ("location", OutputOnly),
    ("locations", TEXTS),
    ("loggingConfig", LOGGING),
    ("loggingService", Text),
    ("maintenancePolicy", MAINTENANCE_POLICY),
    ("managedMachineLearningDiagnosticsConfig", SWITCH),
    ("managedOpentelemetryConfig", MANAGED_OPEN_TELEMETRY),
    ("master", Beta(&Object(&[("compatibilityStatus", OutputOnly)]))),
    ("masterAuth", MASTER_AUTH),
    ("masterAuthorizedNetworksConfig", MASTER_AUTHORIZED_NETWORKS),
    ("masterIpv4CidrBlock", Beta(&Text)),
    ("meshCertificates", Object(&[("enableCertificates", Bool)])),
    ("monitoringConfig", MONITORING),
    ("monitoringService", Text),
    ("name", Text),
    ("network", Text),
    ("networkConfig", NETWORK),
    ("networkPolicy", NETWORK_POLICY),
    ("nodeConfig", CONFIG),
    ("nodeCreationConfig", NODE_CREATION),
    ("nodeIpv4CidrSize", OutputOnly),
    ("nodePoolAutoConfig", NODE_POOL_AUTO),
    ("nodePoolDefaults", Object(&[("nodeConfigDefaults", NODE_CONFIG_DEFAULTS)])),
    ("nodePoolUpgradeConcurrencyConfig", Beta(&Object(&[("maxCount", Int64)]))),
    ("nodePools", List(&POOL)),
    ("notificationConfig", NOTIFICATION),
    ("parentProductConfig", Object(&[("labels", TEXT_MAP), ("productName", Text)])),
    ("podAutoscaling", POD_AUTOSCALING),
    ("podSecurityPolicyConfig", Beta(&SWITCH)),
    ("privateCluster", Beta(&Bool)),
    ("privateClusterConfig", PRIVATE_CLUSTER),
    ("protectConfig", Beta(&PROTECT)),
    ("rbacBindingConfig", RBAC_BINDING),
    ("releaseChannel", RELEASE_CHANNEL),
    ("resourceLabels", TEXT_MAP),
    ("resourceUsageExportConfig", RESOURCE_USAGE_EXPORT),
    ("rollbackSafeUpgrade", Object(&[("controlPlaneSoakDuration", Seconds)])),
    ("satisfiesPzi", OutputOnly),
    ("satisfiesPzs", OutputOnly),
    ("scheduleUpgradeConfig", SWITCH),
    ("secretManagerConfig", SECRET_MANAGER),
    ("secretSyncConfig", SECRET_SYNC),
    ("securityPostureConfig", SECURITY_POSTURE),
    ("selfLink", OutputOnly),
    ("servicesIpv4Cidr", OutputOnly),
    ("shieldedNodes", SWITCH),
    ("status", OutputOnly),
    ("statusMessage", OutputOnly),
    ("subnetwork", Text),
    ("targetNodeVersion", Beta(&Text)),
    ("tpuConfig", Beta(&TPU)),
    ("tpuIpv4CidrBlock", OutputOnly),
    ("userManagedKeysConfig", USER_MANAGED_KEYS),
    ("verticalPodAutoscaling", SWITCH),
    ("workloadAltsConfig", Beta(&Object(&[("enableAlts", Bool)]))),
    ("workloadCertificates", Beta(&Object(&[("enableCertificates", Bool)]))),
    ("workloadIdentityConfig", WORKLOAD_IDENTITY),
    ("zone", OutputOnly),
]);

const UPDATE: Shape = Object(&[
    ("additionalPodRangesConfig", ADDITIONAL_POD_RANGES),
    ("desiredAdditionalIpRangesConfig", Object(&[("additionalIpRangesConfigs", List(&ADDITIONAL_IP_RANGES))])),
    ("desiredAddonsConfig", ADDONS),
    ("desiredAuthenticatorGroupsConfig", AUTHENTICATOR_GROUPS),
    ("desiredAutoIpamConfig", SWITCH),
    ("desiredBinaryAuthorization", BINARY_AUTHORIZATION),
    ("desiredClusterAutoscaling", CLUSTER_AUTOSCALING),
    ("desiredClusterTelemetry", Beta(&CLUSTER_TELEMETRY)),
    ("desiredControlPlaneEndpointsConfig", CONTROL_PLANE_ENDPOINTS),
    ("desiredCostManagementConfig", SWITCH),
    ("desiredDatabaseEncryption", DATABASE_ENCRYPTION),
    ("desiredDefaultEnablePrivateNodes", Bool),
    ("desiredDnsConfig", DNS),
    ("desiredFleet", FLEET),
    ("desiredGatewayApiConfig", GATEWAY_API),
    (
        "desiredInTransitEncryptionConfig",
        Enum(&[
            "IN_TRANSIT_ENCRYPTION_CONFIG_UNSPECIFIED",
            "IN_TRANSIT_ENCRYPTION_DISABLED",
            "IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT",
        ]),
    ),
    ("desiredIntraNodeVisibilityConfig", SWITCH),
    ("desiredLocations", TEXTS),
    ("desiredLoggingConfig", LOGGING),
    ("desiredLoggingService", Text),
    ("desiredMasterVersion", Text),
    ("desiredMonitoringConfig", MONITORING),
    ("desiredMonitoringService", Text),
    ("desiredNetworkTierConfig", NETWORK_TIER),
    ("desiredNodePoolAutoscaling", AUTOSCALING),
    ("desiredNodePoolId", Text),
    ("desiredNodeVersion", Text),
    ("desiredPodSecurityPolicyConfig", Beta(&SWITCH)),
    ("desiredReleaseChannel", RELEASE_CHANNEL),
    ("desiredResourceUsageExportConfig", RESOURCE_USAGE_EXPORT),
    ("desiredShieldedNodes", SWITCH),
    ("desiredStackType", Enum(&["STACK_TYPE_UNSPECIFIED", "IPV4", "IPV4_IPV6"])),
    ("desiredVerticalPodAutoscaling", SWITCH),
    ("desiredWorkloadIdentityConfig", WORKLOAD_IDENTITY),
    ("etag", Text),
    ("removedAdditionalPodRangesConfig", ADDITIONAL_POD_RANGES),
]);

const ADDITIONAL_IP_RANGES: Shape = Object(&[
    ("podIpv4RangeNames", TEXTS),
    ("status", Enum(&["STATUS_UNSPECIFIED", "ACTIVE", "DRAINING"])),
    ("subnetwork", Text),
]);

const ADDITIONAL_POD_RANGES: Shape = Object(&[("podRangeInfo", OutputOnly), ("podRangeNames", TEXTS)]);

const ADDONS: Shape = Object(&[
    ("agentSandboxConfig", SWITCH),
    ("cloudRunConfig", CLOUD_RUN),
    ("configConnectorConfig", SWITCH),
    ("dnsCacheConfig", SWITCH),
    ("gcePersistentDiskCsiDriverConfig", SWITCH),
    ("gcpFilestoreCsiDriverConfig", SWITCH),
    ("gcsFuseCsiDriverConfig", SWITCH),
    ("gkeBackupAgentConfig", SWITCH),
    ("highScaleCheckpointingConfig", SWITCH),
    ("horizontalPodAutoscaling", OFF_SWITCH),
    ("httpLoadBalancing", OFF_SWITCH),
    ("istioConfig", Beta(&ISTIO)),
    ("kalmConfig", Beta(&SWITCH)),
    ("kubernetesDashboard", OFF_SWITCH),
    ("lustreCsiDriverConfig", LUSTRE_CSI_DRIVER),
    ("networkPolicyConfig", OFF_SWITCH),
    ("nodeReadinessConfig", SWITCH),
    ("parallelstoreCsiDriverConfig", SWITCH),
    ("podSnapshotConfig", SWITCH),
    ("rayOperatorConfig", RAY_OPERATOR),
    ("sliceControllerConfig", SWITCH),
    ("slurmOperatorConfig", SWITCH),
    ("statefulHaConfig", SWITCH),
    ("wizSensorConfig", WIZ_SENSOR),
]);

const ADVANCED_DATAPATH_OBSERVABILITY: Shape = Object(&[
    ("enableMetrics", Bool),
    ("enableRelay", Bool),
    ("relayMode", Enum(&["RELAY_MODE_UNSPECIFIED", "DISABLED", "INTERNAL_VPC_LB", "EXTERNAL_LB"])),
]);

const AUTHENTICATOR_GROUPS: Shape = Object(&[("enabled", Bool), ("securityGroup", Text)]);

const AUTOPILOT: Shape = Object(&[
    ("clusterPolicyConfig", CLUSTER_POLICY),
    ("conversionStatus", Beta(&OutputOnly)),
    ("enabled", Bool),
    ("privilegedAdmissionConfig", Object(&[("allowlistPaths", TEXTS)])),
    ("workloadPolicyConfig", WORKLOAD_POLICY),
]);

const AUTOPROVISIONING_NODE_POOL_DEFAULTS: Shape = Object(&[
    ("bootDiskKmsKey", Text),
    ("diskSizeGb", Int32),
    ("diskType", Text),
    ("imageType", Text),
    ("insecureKubeletReadonlyPortEnabled", Bool),
    ("management", MANAGEMENT),
    ("minCpuPlatform", Text),
    ("oauthScopes", TEXTS),
    ("serviceAccount", Text),
    ("shieldedInstanceConfig", Object(&[("enableIntegrityMonitoring", Bool), ("enableSecureBoot", Bool)])),
    ("upgradeSettings", UPGRADE_SETTINGS),
]);

const AUTOPROVISIONING_RESTRICTION: Shape = Object(&[
    ("authorizedServiceAccounts", TEXTS),
    ("serviceAccountPermissionCheck", Enum(&["PERMISSION_CHECK_MODE_UNSPECIFIED", "DISABLED", "ENABLED"])),
]);

const BINARY_AUTHORIZATION: Shape = Object(&[
    ("enabled", Bool),
    (
        "evaluationMode",
        Enum(&[
            "EVALUATION_MODE_UNSPECIFIED",
            "DISABLED",
            "PROJECT_SINGLETON_POLICY_ENFORCE",
            "POLICY_BINDINGS",
            "POLICY_BINDINGS_AND_PROJECT_SINGLETON_POLICY_ENFORCE",
        ]),
    ),
    ("policyBindings", Beta(&List(&Object(&[("name", Text)])))),
]);

const CLOUD_RUN: Shape = Object(&[
    ("disabled", Bool),
    (
        "loadBalancerType",
        Enum(&["LOAD_BALANCER_TYPE_UNSPECIFIED", "LOAD_BALANCER_TYPE_EXTERNAL", "LOAD_BALANCER_TYPE_INTERNAL"]),
    ),
]);

const CLUSTER_AUTOSCALING: Shape = Object(&[
    ("autopilotGeneralProfile", Enum(&["AUTOPILOT_GENERAL_PROFILE_UNSPECIFIED", "NO_PERFORMANCE", "NONE"])),
    ("autoprovisioningLocations", TEXTS),
    ("autoprovisioningNodePoolDefaults", AUTOPROVISIONING_NODE_POOL_DEFAULTS),
    ("autoprovisioningRestrictionConfig", AUTOPROVISIONING_RESTRICTION),
    ("autoscalingProfile", Enum(&["PROFILE_UNSPECIFIED", "OPTIMIZE_UTILIZATION", "BALANCED"])),
    ("defaultComputeClassConfig", SWITCH),
    ("enableNodeAutoprovisioning", Bool),
    ("resourceLimits", List(&Object(&[("maximum", Int64), ("minimum", Int64), ("resourceType", Text)]))),
]);

const CLUSTER_NETWORK_PERFORMANCE: Shape =
    Object(&[("totalEgressBandwidthTier", Enum(&["TIER_UNSPECIFIED", "TIER_1"]))]);

const CLUSTER_POLICY: Shape = Object(&[
    ("noStandardNodePools", Bool),
    ("noSystemImpersonation", Bool),
    ("noSystemMutation", Bool),
    ("noUnsafeWebhooks", Bool),
]);

const CLUSTER_TELEMETRY: Shape = Object(&[("type", Enum(&["UNSPECIFIED", "DISABLED", "ENABLED", "SYSTEM_ONLY"]))]);

const COMPLIANCE_POSTURE: Shape = Object(&[
    ("complianceStandards", List(&Object(&[("standard", Text)]))),
    ("mode", Enum(&["MODE_UNSPECIFIED", "DISABLED", "ENABLED"])),
]);

const CONFIDENTIAL_NODES: Shape = Object(&[
    ("confidentialInstanceType", Enum(&["CONFIDENTIAL_INSTANCE_TYPE_UNSPECIFIED", "SEV", "SEV_SNP", "TDX"])),
    ("enabled", Bool),
]);

const CONTROL_PLANE_EGRESS: Shape = Object(&[("mode", Enum(&["MODE_UNSPECIFIED", "VIA_CONTROL_PLANE", "NONE"]))]);

const CONTROL_PLANE_ENDPOINTS: Shape =
    Object(&[("dnsEndpointConfig", DNS_ENDPOINT), ("ipEndpointsConfig", IP_ENDPOINTS)]);

const DNS: Shape = Object(&[
    ("additiveVpcScopeDnsDomain", Text),
    ("clusterDns", Enum(&["PROVIDER_UNSPECIFIED", "PLATFORM_DEFAULT", "CLOUD_DNS", "KUBE_DNS"])),
    ("clusterDnsDomain", Text),
    ("clusterDnsScope", Enum(&["DNS_SCOPE_UNSPECIFIED", "CLUSTER_SCOPE", "VPC_SCOPE"])),
]);

const DNS_ENDPOINT: Shape = Object(&[
    ("allowExternalTraffic", Bool),
    ("enableK8sCertsViaDns", Bool),
    ("enableK8sTokensViaDns", Bool),
    ("endpoint", OutputOnly),
]);

const DATABASE_ENCRYPTION: Shape = Object(&[
    ("currentState", OutputOnly),
    ("decryptionKeys", OutputOnly),
    ("keyName", Text),
    ("lastOperationErrors", OutputOnly),
    ("state", Enum(&["UNKNOWN", "ENCRYPTED", "DECRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED"])),
]);

const DATAPLANE_V2: Shape =
    Object(&[("scalabilityMode", Enum(&["SCALABILITY_MODE_UNSPECIFIED", "DISABLED", "SCALE_OPTIMIZED"]))]);

const DISRUPTION_BUDGET: Shape = Object(&[
    ("lastDisruptionTime", OutputOnly),
    ("lastMinorVersionDisruptionTime", OutputOnly),
    ("minorVersionDisruptionInterval", Seconds),
    ("patchVersionDisruptionInterval", Seconds),
]);

const ENTERPRISE: Shape = Object(&[
    ("clusterTier", OutputOnly),
    ("desiredTier", Enum(&["CLUSTER_TIER_UNSPECIFIED", "STANDARD", "ENTERPRISE"])),
]);

const FILTER: Shape = Object(&[(
    "eventType",
    List(&Enum(&[
        "EVENT_TYPE_UNSPECIFIED",
        "UPGRADE_AVAILABLE_EVENT",
        "UPGRADE_EVENT",
        "SECURITY_BULLETIN_EVENT",
        "UPGRADE_INFO_EVENT",
    ])),
)]);

const FLEET: Shape = Object(&[
    ("membership", OutputOnly),
    ("membershipType", Enum(&["MEMBERSHIP_TYPE_UNSPECIFIED", "LIGHTWEIGHT"])),
    ("preRegistered", OutputOnly),
    ("project", Text),
]);

const GATEWAY_API: Shape = Object(&[(
    "channel",
    Enum(&["CHANNEL_UNSPECIFIED", "CHANNEL_DISABLED", "CHANNEL_EXPERIMENTAL", "CHANNEL_STANDARD"]),
)]);

const HOST_MAINTENANCE_POLICY: Shape = Object(&[
    ("maintenanceInterval", Enum(&["MAINTENANCE_INTERVAL_UNSPECIFIED", "AS_NEEDED", "PERIODIC"])),
    ("opportunisticMaintenanceStrategy", OPPORTUNISTIC_MAINTENANCE_STRATEGY),
]);

const IP_ALLOCATION_POLICY: Shape = Object(&[
    ("additionalIpRangesConfigs", OutputOnly),
    ("additionalPodRangesConfig", OutputOnly),
    ("allowRouteOverlap", Beta(&Bool)),
    ("autoIpamConfig", SWITCH),
    ("clusterIpv4Cidr", Text),
    ("clusterIpv4CidrBlock", Text),
    ("clusterSecondaryRangeName", Text),
    ("createSubnetwork", Bool),
    ("defaultPodIpv4RangeUtilization", OutputOnly),
    ("ipv6AccessType", Enum(&["IPV6_ACCESS_TYPE_UNSPECIFIED", "INTERNAL", "EXTERNAL"])),
    ("networkTierConfig", NETWORK_TIER),
    ("nodeIpv4Cidr", Text),
    ("nodeIpv4CidrBlock", Text),
    ("podCidrOverprovisionConfig", Object(&[("disable", Bool)])),
    ("servicesIpv4Cidr", Text),
    ("servicesIpv4CidrBlock", Text),
    ("servicesIpv6CidrBlock", OutputOnly),
    ("servicesSecondaryRangeName", Text),
    ("stackType", Enum(&["STACK_TYPE_UNSPECIFIED", "IPV4", "IPV4_IPV6"])),
    ("subnetIpv6CidrBlock", OutputOnly),
    ("subnetworkName", Text),
    ("tpuIpv4CidrBlock", Text),
    ("useIpAliases", Bool),
    ("useRoutes", Bool),
]);

const IP_ENDPOINTS: Shape = Object(&[
    ("authorizedNetworksConfig", MASTER_AUTHORIZED_NETWORKS),
    ("enablePublicEndpoint", Bool),
    ("enabled", Bool),
    ("globalAccess", Bool),
    ("privateEndpoint", OutputOnly),
    ("privateEndpointSubnetwork", Text),
    ("publicEndpoint", OutputOnly),
]);

const ISTIO: Shape = Object(&[("auth", Enum(&["AUTH_NONE", "AUTH_MUTUAL_TLS"])), ("disabled", Bool)]);

const LOGGING_COMPONENT: Shape = Object(&[(
    "enableComponents",
    List(&Enum(&[
        "COMPONENT_UNSPECIFIED",
        "SYSTEM_COMPONENTS",
        "WORKLOADS",
        "APISERVER",
        "SCHEDULER",
        "CONTROLLER_MANAGER",
        "KCP_SSHD",
        "KCP_CONNECTION",
        "KCP_HPA",
        "KCP_VPA",
    ])),
)]);

const LOGGING: Shape = Object(&[("componentConfig", LOGGING_COMPONENT)]);

const LOGGING_VARIANT: Shape = Object(&[("variant", Enum(&["VARIANT_UNSPECIFIED", "DEFAULT", "MAX_THROUGHPUT"]))]);

const LUSTRE_CSI_DRIVER: Shape =
    Object(&[("disableMultiNic", Bool), ("enableLegacyLustrePort", Bool), ("enabled", Bool)]);

const MAINTENANCE_EXCLUSION_OPTIONS: Shape = Object(&[
    ("endTimeBehavior", Enum(&["END_TIME_BEHAVIOR_UNSPECIFIED", "UNTIL_END_OF_SUPPORT"])),
    ("scope", Enum(&["NO_UPGRADES", "NO_MINOR_UPGRADES", "NO_MINOR_OR_NODE_UPGRADES"])),
]);

const MAINTENANCE_POLICY: Shape =
    Object(&[("disruptionBudget", DISRUPTION_BUDGET), ("resourceVersion", Text), ("window", MAINTENANCE_WINDOW)]);

const MAINTENANCE_WINDOW: Shape = Object(&[
    ("dailyMaintenanceWindow", Object(&[("duration", OutputOnly), ("startTime", Text)])),
    ("maintenanceExclusions", MapOf(&TIME_WINDOW)),
    ("recurringMaintenanceWindow", RECURRING_MAINTENANCE_WINDOW),
    ("recurringWindow", Object(&[("recurrence", Text), ("window", TIME_WINDOW)])),
]);

const MANAGED_OPEN_TELEMETRY: Shape =
    Object(&[("scope", Enum(&["SCOPE_UNSPECIFIED", "NONE", "COLLECTION_AND_INSTRUMENTATION_COMPONENTS"]))]);

const MANAGED_PROMETHEUS: Shape = Object(&[
    ("autoMonitoringConfig", Object(&[("scope", Enum(&["SCOPE_UNSPECIFIED", "ALL", "NONE"]))])),
    ("enabled", Bool),
]);

const MASTER_AUTH: Shape = Object(&[
    ("clientCertificate", OutputOnly),
    ("clientCertificateConfig", Object(&[("issueClientCertificate", Bool)])),
    ("clientKey", OutputOnly),
    ("clusterCaCertificate", OutputOnly),
    ("password", Text),
    ("username", Text),
]);

const MASTER_AUTHORIZED_NETWORKS: Shape = Object(&[
    ("cidrBlocks", List(&Object(&[("cidrBlock", Text), ("displayName", Text)]))),
    ("enabled", Bool),
    ("gcpPublicCidrsAccessEnabled", Bool),
    ("privateEndpointEnforcementEnabled", Bool),
]);

const MONITORING_COMPONENT: Shape = Object(&[(
    "enableComponents",
    List(&Enum(&[
        "COMPONENT_UNSPECIFIED",
        "SYSTEM_COMPONENTS",
        "WORKLOADS",
        "APISERVER",
        "SCHEDULER",
        "CONTROLLER_MANAGER",
        "STORAGE",
        "HPA",
        "POD",
        "DAEMONSET",
        "DEPLOYMENT",
        "STATEFULSET",
        "CADVISOR",
        "KUBELET",
        "DCGM",
        "JOBSET",
    ])),
)]);

const MONITORING: Shape = Object(&[
    ("advancedDatapathObservabilityConfig", ADVANCED_DATAPATH_OBSERVABILITY),
    ("componentConfig", MONITORING_COMPONENT),
    ("managedPrometheusConfig", MANAGED_PROMETHEUS),
]);

const NETWORK: Shape = Object(&[
    ("ambientNetworkingConfig", SWITCH),
    ("datapathProvider", DATAPATH_PROVIDER),
    ("dataplaneV2Config", DATAPLANE_V2),
    ("defaultEnablePrivateNodes", Bool),
    ("defaultSnatStatus", OFF_SWITCH),
    ("disableL4LbFirewallReconciliation", Bool),
    ("dnsConfig", DNS),
    ("enableCiliumClusterwideNetworkPolicy", Bool),
    ("enableFqdnNetworkPolicy", Bool),
    ("enableIntraNodeVisibility", Bool),
    ("enableL4ilbSubsetting", Bool),
    ("enableMultiNetworking", Bool),
    ("gatewayApiConfig", GATEWAY_API),
    (
        "inTransitEncryptionConfig",
        Enum(&[
            "IN_TRANSIT_ENCRYPTION_CONFIG_UNSPECIFIED",
            "IN_TRANSIT_ENCRYPTION_DISABLED",
            "IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT",
        ]),
    ),
    ("network", OutputOnly),
    ("networkPerformanceConfig", CLUSTER_NETWORK_PERFORMANCE),
    (
        "privateIpv6GoogleAccess",
        Enum(&[
            "PRIVATE_IPV6_GOOGLE_ACCESS_UNSPECIFIED",
            "PRIVATE_IPV6_GOOGLE_ACCESS_DISABLED",
            "PRIVATE_IPV6_GOOGLE_ACCESS_TO_GOOGLE",
            "PRIVATE_IPV6_GOOGLE_ACCESS_BIDIRECTIONAL",
        ]),
    ),
    ("serviceExternalIpsConfig", SWITCH),
    ("subnetwork", OutputOnly),
]);

const NETWORK_POLICY: Shape = Object(&[("enabled", Bool), ("provider", Enum(&["PROVIDER_UNSPECIFIED", "CALICO"]))]);

const NETWORK_TIER: Shape = Object(&[(
    "networkTier",
    Enum(&["NETWORK_TIER_UNSPECIFIED", "NETWORK_TIER_DEFAULT", "NETWORK_TIER_PREMIUM", "NETWORK_TIER_STANDARD"]),
)]);

const NODE_CONFIG_DEFAULTS: Shape = Object(&[
    ("containerdConfig", CONTAINERD),
    ("gcfsConfig", SWITCH),
    ("hostMaintenancePolicy", Beta(&HOST_MAINTENANCE_POLICY)),
    ("loggingConfig", Object(&[("variantConfig", LOGGING_VARIANT)])),
    ("nodeKubeletConfig", KUBELET),
]);

const NODE_CREATION: Shape =
    Object(&[("nodeCreationMode", Enum(&["MODE_UNSPECIFIED", "VIA_KUBELET", "VIA_CONTROL_PLANE"]))]);

const NODE_POOL_AUTO: Shape = Object(&[
    ("linuxNodeConfig", OutputOnly),
    ("networkTags", Object(&[("tags", TEXTS)])),
    ("nodeKubeletConfig", KUBELET),
    ("resourceManagerTags", Object(&[("tags", TEXT_MAP)])),
]);

const NOTIFICATION: Shape = Object(&[("pubsub", Object(&[("enabled", Bool), ("filter", FILTER), ("topic", Text)]))]);

const OPPORTUNISTIC_MAINTENANCE_STRATEGY: Shape =
    Object(&[("maintenanceAvailabilityWindow", Seconds), ("minNodesPerPool", Int64), ("nodeIdleTimeWindow", Seconds)]);

const POD_AUTOSCALING: Shape = Object(&[("hpaProfile", Enum(&["HPA_PROFILE_UNSPECIFIED", "NONE", "PERFORMANCE"]))]);

const PRIVATE_CLUSTER: Shape = Object(&[
    ("enablePrivateEndpoint", Bool),
    ("enablePrivateNodes", Bool),
    ("masterGlobalAccessConfig", SWITCH),
    ("masterIpv4CidrBlock", Text),
    ("peeringName", OutputOnly),
    ("privateEndpoint", OutputOnly),
    ("privateEndpointSubnetwork", Text),
    ("publicEndpoint", OutputOnly),
]);

const PROTECT: Shape = Object(&[
    ("workloadConfig", WORKLOAD),
    ("workloadVulnerabilityMode", Enum(&["WORKLOAD_VULNERABILITY_MODE_UNSPECIFIED", "DISABLED", "BASIC"])),
]);

const RBAC_BINDING: Shape =
    Object(&[("enableInsecureBindingSystemAuthenticated", Bool), ("enableInsecureBindingSystemUnauthenticated", Bool)]);

const RAY_OPERATOR: Shape =
    Object(&[("enabled", Bool), ("rayClusterLoggingConfig", SWITCH), ("rayClusterMonitoringConfig", SWITCH)]);

const RECURRING_MAINTENANCE_WINDOW: Shape = Object(&[
    ("delayUntil", Object(&[("day", Int32), ("month", Int32), ("year", Int32)])),
    ("recurrence", Text),
    ("windowDuration", Seconds),
    ("windowStartTime", TIME_OF_DAY),
]);

const RELEASE_CHANNEL: Shape = Object(&[("channel", Enum(&["UNSPECIFIED", "RAPID", "REGULAR", "STABLE", "EXTENDED"]))]);

const RESOURCE_USAGE_EXPORT: Shape = Object(&[
    ("bigqueryDestination", Object(&[("datasetId", Text)])),
    ("consumptionMeteringConfig", SWITCH),
    ("enableNetworkEgressMetering", Bool),
]);

const SECRET_MANAGER: Shape =
    Object(&[("enabled", Bool), ("rotationConfig", Object(&[("enabled", Bool), ("rotationInterval", Seconds)]))]);

const SECRET_SYNC: Shape =
    Object(&[("enabled", Bool), ("rotationConfig", Object(&[("enabled", Bool), ("rotationInterval", Seconds)]))]);

const SECURITY_POSTURE: Shape = Object(&[
    ("mode", Enum(&["MODE_UNSPECIFIED", "DISABLED", "BASIC", "ENTERPRISE"])),
    (
        "vulnerabilityMode",
        Enum(&[
            "VULNERABILITY_MODE_UNSPECIFIED",
            "VULNERABILITY_DISABLED",
            "VULNERABILITY_BASIC",
            "VULNERABILITY_ENTERPRISE",
        ]),
    ),
]);

const STATUS_CONDITION: Shape = Object(&[
    (
        "canonicalCode",
        Enum(&[
            "OK",
            "CANCELLED",
            "UNKNOWN",
            "INVALID_ARGUMENT",
            "DEADLINE_EXCEEDED",
            "NOT_FOUND",
            "ALREADY_EXISTS",
            "PERMISSION_DENIED",
            "UNAUTHENTICATED",
            "RESOURCE_EXHAUSTED",
            "FAILED_PRECONDITION",
            "ABORTED",
            "OUT_OF_RANGE",
            "UNIMPLEMENTED",
            "INTERNAL",
            "UNAVAILABLE",
            "DATA_LOSS",
        ]),
    ),
    (
        "code",
        Enum(&[
            "UNKNOWN",
            "GCE_STOCKOUT",
            "GKE_SERVICE_ACCOUNT_DELETED",
            "GCE_QUOTA_EXCEEDED",
            "SET_BY_OPERATOR",
            "CLOUD_KMS_KEY_ERROR",
            "CA_EXPIRING",
            "NODE_SERVICE_ACCOUNT_MISSING_PERMISSIONS",
            "CLOUD_KMS_KEY_DESTROYED",
        ]),
    ),
    ("message", Text),
]);

const TIME_OF_DAY: Shape = Object(&[("hours", Int32), ("minutes", Int32), ("nanos", Int32), ("seconds", Int32)]);

const TIME_WINDOW: Shape =
    Object(&[("endTime", Text), ("maintenanceExclusionOptions", MAINTENANCE_EXCLUSION_OPTIONS), ("startTime", Text)]);

const TPU: Shape = Object(&[("enabled", Bool), ("ipv4CidrBlock", Text), ("useServiceNetworking", Bool)]);

const USER_MANAGED_KEYS: Shape = Object(&[
    ("aggregationCa", Text),
    ("clusterCa", Text),
    ("controlPlaneDiskEncryptionKey", Text),
    ("controlPlaneDiskEncryptionKeyVersions", OutputOnly),
    ("etcdApiCa", Text),
    ("etcdPeerCa", Text),
    ("gkeopsEtcdBackupEncryptionKey", Text),
    ("serviceAccountSigningKeys", TEXTS),
    ("serviceAccountVerificationKeys", TEXTS),
]);

const WIZ_SENSOR: Shape =
    Object(&[("apiKeySecretUri", Text), ("enabled", Bool), ("proxySecretUri", Text), ("registrySecretUri", Text)]);

const WORKLOAD: Shape =
    Object(&[("auditMode", Enum(&["MODE_UNSPECIFIED", "DISABLED", "BASIC", "BASELINE", "RESTRICTED"]))]);

const WORKLOAD_IDENTITY: Shape =
    Object(&[("identityNamespace", Beta(&Text)), ("identityProvider", Beta(&Text)), ("workloadPool", Text)]);

const WORKLOAD_POLICY: Shape = Object(&[("allowNetAdmin", Bool), ("autopilotCompatibilityAuditingEnabled", Bool)]);
