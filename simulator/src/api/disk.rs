//! The shape of a disk, as templates and instance selections describe one.

use super::shape::Shape::{self, Beta, Bool, Enum, InputOnly, Int64, List, Object, Open, OutputOnly, Text};
use super::shape::{TEXT_MAP, TEXTS};

const ARCHITECTURE: Shape = Enum(&["ARCHITECTURE_UNSPECIFIED", "ARM64", "X86_64"]);
const GUEST_OS_FEATURES: Shape = List(&Object(&[("type", Enum(OS_FEATURES))]));
const OS_FEATURES: &[&str] = &[
    "BARE_METAL_LINUX_COMPATIBLE",
    "BMSAI_CAPABLE",
    "CCA_CAPABLE",
    "GVNIC",
    "IDPF",
    "MULTI_IP_SUBNET",
    "SECURE_BOOT",
    "SEV_CAPABLE",
    "SEV_LIVE_MIGRATABLE",
    "SEV_LIVE_MIGRATABLE_V2",
    "SEV_SNP_CAPABLE",
    "SNP_SVSM_CAPABLE",
    "SUSPEND_SAFE_FPR",
    "TDX_CAPABLE",
    "UEFI_COMPATIBLE",
    "VIRTIO_SCSI_MULTIQUEUE",
    "WINDOWS",
];

const ENCRYPTION_KEY: Shape = Object(&[
    ("kmsKeyName", Text),
    ("kmsKeyServiceAccount", Text),
    ("rawKey", InputOnly(&Text)),
    ("rsaEncryptedKey", InputOnly(&Text)),
    ("sha256", OutputOnly),
]);

const INITIALIZE_PARAMS: Shape = Object(&[
    ("architecture", ARCHITECTURE),
    ("description", Text),
    ("diskName", Text),
    ("diskSizeGb", Int64),
    ("diskType", Text),
    ("enableConfidentialCompute", Bool),
    ("guestOsFeatures", Beta(&GUEST_OS_FEATURES)),
    ("labels", TEXT_MAP),
    ("licenses", TEXTS),
    ("multiWriter", Beta(&Bool)),
    ("onUpdateAction", Enum(&["RECREATE_DISK", "RECREATE_DISK_IF_SOURCE_CHANGED", "USE_EXISTING_DISK"])),
    ("provisionedIops", Int64),
    ("provisionedThroughput", Int64),
    ("replicaZones", TEXTS),
    ("resourceManagerTags", TEXT_MAP),
    ("resourcePolicies", TEXTS),
    ("sourceImage", Text),
    ("sourceImageEncryptionKey", ENCRYPTION_KEY),
    ("sourceInstantSnapshot", Beta(&Text)),
    ("sourceSnapshot", Text),
    ("sourceSnapshotEncryptionKey", ENCRYPTION_KEY),
    ("storagePool", Text),
]);

pub const DISK: Shape = Object(&[
    ("architecture", ARCHITECTURE),
    ("autoDelete", Bool),
    ("boot", Bool),
    ("deviceName", Text),
    ("diskEncryptionKey", ENCRYPTION_KEY),
    ("diskSizeGb", Int64),
    ("forceAttach", Bool),
    ("guestOsFeatures", GUEST_OS_FEATURES),
    ("index", OutputOnly),
    ("initializeParams", INITIALIZE_PARAMS),
    ("interface", Enum(&["NVME", "SCSI"])),
    ("kind", OutputOnly),
    ("licenses", TEXTS),
    ("locked", Beta(&Bool)),
    ("mode", Enum(&["READ_ONLY", "READ_WRITE"])),
    ("savedState", OutputOnly),
    ("shieldedInstanceInitialState", Open(&[])),
    ("source", Text),
    ("type", Enum(&["PERSISTENT", "SCRATCH"])),
]);
