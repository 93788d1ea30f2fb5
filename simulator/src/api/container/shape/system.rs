//! The settings of a node's kubelet, kernel and container runtime.

use super::SWITCH;
use crate::api::shape::Shape::{self, Bool, Enum, Int32, Int64, List, Object, OutputOnly, Seconds, Text};
use crate::api::shape::{TEXT_MAP, TEXTS};

const EVICTION: Shape = Object(&[
    ("imagefsAvailable", Text),
    ("imagefsInodesFree", Text),
    ("memoryAvailable", Text),
    ("nodefsAvailable", Text),
    ("nodefsInodesFree", Text),
    ("pidAvailable", Text),
]);

pub const KUBELET: Shape = Object(&[
    ("allowedUnsafeSysctls", TEXTS),
    ("containerLogMaxFiles", Int32),
    ("containerLogMaxSize", Text),
    ("containerLogMaxWorkers", Int32),
    ("containerLogMonitorInterval", Seconds),
    ("cpuCfsQuota", Bool),
    ("cpuCfsQuotaPeriod", Text),
    ("cpuManagerPolicy", Text),
    ("crashLoopBackOff", Object(&[("maxContainerRestartPeriod", Text)])),
    ("evictionMaxPodGracePeriodSeconds", Int32),
    ("evictionMinimumReclaim", EVICTION),
    ("evictionSoft", EVICTION),
    ("evictionSoftGracePeriod", EVICTION),
    ("imageGcHighThresholdPercent", Int32),
    ("imageGcLowThresholdPercent", Int32),
    ("imageMaximumGcAge", Text),
    ("imageMinimumGcAge", Text),
    ("insecureKubeletReadonlyPortEnabled", Bool),
    ("maxParallelImagePulls", Int32),
    ("memoryManager", Object(&[("policy", Text)])),
    ("podPidsLimit", Int64),
    (
        "reservedResourcesConfig",
        Object(&[
            ("cpuReservedMillicore", Int64),
            ("effectiveCpuReservedMillicore", OutputOnly),
            ("effectiveMemoryReservedMib", OutputOnly),
            ("memoryReservedMib", Int64),
        ]),
    ),
    ("reservedSystemCpus", Text),
    ("shutdownGracePeriodCriticalPodsSeconds", Int32),
    ("shutdownGracePeriodSeconds", Int32),
    ("singleProcessOomKill", Bool),
    ("topologyManager", Object(&[("policy", Text), ("scope", Text)])),
]);

const SWAP_SIZE: Shape = Object(&[("swapSizeGib", Int64), ("swapSizePercent", Int32)]);

const SWAP: Shape = Object(&[
    ("bootDiskProfile", SWAP_SIZE),
    ("dedicatedLocalSsdProfile", Object(&[("diskCount", Int64)])),
    ("enabled", Bool),
    ("encryptionConfig", Object(&[("disabled", Bool)])),
    ("ephemeralLocalSsdProfile", SWAP_SIZE),
]);

const KERNEL_OVERRIDES: Shape = Object(&[
    (
        "kernelCommandlineOverrides",
        Object(&[
            ("initOnAlloc", Enum(&["INIT_ON_ALLOC_UNSPECIFIED", "INIT_ON_ALLOC_OFF"])),
            ("specRstackOverflow", Enum(&["SPEC_RSTACK_OVERFLOW_UNSPECIFIED", "SPEC_RSTACK_OVERFLOW_OFF"])),
        ]),
    ),
    ("lruGen", Object(&[("enabled", Bool), ("minTtlMs", Int32)])),
]);

const KEY_AND_VALUES: Shape = Object(&[("key", Text), ("value", TEXTS)]);

pub const LINUX: Shape = Object(&[
    ("accurateTimeConfig", Object(&[("enablePtpKvmTimeSync", Bool)])),
    ("additionalEtcHosts", List(&Object(&[("host", Text), ("ip", Text)]))),
    ("additionalEtcResolvConf", List(&KEY_AND_VALUES)),
    ("additionalEtcSystemdResolvedConf", List(&KEY_AND_VALUES)),
    ("cgroupMode", Enum(&["CGROUP_MODE_UNSPECIFIED", "CGROUP_MODE_V1", "CGROUP_MODE_V2"])),
    (
        "customNodeInit",
        Object(&[(
            "initScript",
            Object(&[("args", TEXTS), ("gcpSecretManagerSecretUri", Text), ("gcsGeneration", Int64), ("gcsUri", Text)]),
        )]),
    ),
    ("diskIoScheduler", Object(&[("nodeAttachedDiskIoScheduler", Text), ("nodeSystemIoScheduler", Text)])),
    ("hugepages", Object(&[("hugepageSize1g", Int32), ("hugepageSize2m", Int32)])),
    ("kernelOverrides", KERNEL_OVERRIDES),
    (
        "nodeKernelModuleLoading",
        Object(&[("policy", Enum(&["POLICY_UNSPECIFIED", "ENFORCE_SIGNED_MODULES", "DO_NOT_ENFORCE_SIGNED_MODULES"]))]),
    ),
    ("nodeVfioConfig", Object(&[("dmaEntryLimit", Int32)])),
    ("swapConfig", SWAP),
    ("sysctls", TEXT_MAP),
    ("timeZone", Text),
    (
        "transparentHugepageDefrag",
        Enum(&[
            "TRANSPARENT_HUGEPAGE_DEFRAG_UNSPECIFIED",
            "TRANSPARENT_HUGEPAGE_DEFRAG_ALWAYS",
            "TRANSPARENT_HUGEPAGE_DEFRAG_DEFER",
            "TRANSPARENT_HUGEPAGE_DEFRAG_DEFER_WITH_MADVISE",
            "TRANSPARENT_HUGEPAGE_DEFRAG_MADVISE",
            "TRANSPARENT_HUGEPAGE_DEFRAG_NEVER",
        ]),
    ),
    (
        "transparentHugepageEnabled",
        Enum(&[
            "TRANSPARENT_HUGEPAGE_ENABLED_UNSPECIFIED",
            "TRANSPARENT_HUGEPAGE_ENABLED_ALWAYS",
            "TRANSPARENT_HUGEPAGE_ENABLED_MADVISE",
            "TRANSPARENT_HUGEPAGE_ENABLED_NEVER",
        ]),
    ),
]);

const CERTIFICATE: Shape = Object(&[("gcpSecretManagerSecretUri", Text)]);

const REGISTRY_HOST: Shape = Object(&[
    ("ca", List(&CERTIFICATE)),
    (
        "capabilities",
        List(&Enum(&[
            "HOST_CAPABILITY_UNSPECIFIED",
            "HOST_CAPABILITY_PULL",
            "HOST_CAPABILITY_RESOLVE",
            "HOST_CAPABILITY_PUSH",
        ])),
    ),
    ("client", List(&Object(&[("cert", CERTIFICATE), ("key", CERTIFICATE)]))),
    ("dialTimeout", Seconds),
    ("header", List(&KEY_AND_VALUES)),
    ("host", Text),
    ("overridePath", Bool),
]);

const PRIVATE_REGISTRIES: Shape = Object(&[
    (
        "certificateAuthorityDomainConfig",
        List(&Object(&[("fqdns", TEXTS), ("gcpSecretManagerCertificateConfig", Object(&[("secretUri", Text)]))])),
    ),
    ("enabled", Bool),
]);

pub const CONTAINERD: Shape = Object(&[
    ("privateRegistryAccessConfig", PRIVATE_REGISTRIES),
    ("registryHosts", List(&Object(&[("hosts", List(&REGISTRY_HOST)), ("server", Text)]))),
    ("writableCgroups", SWITCH),
]);
