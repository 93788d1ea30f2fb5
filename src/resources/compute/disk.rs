//! The rows of a VM's disk, as an instance selection has them. A template varies some.

use crate::google::{Image, Reference};
use crate::property::{Form, Format, Place, Property, Table, Type};
use crate::value::MAX_EXACT_INTEGER;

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

pub fn table() -> Table {
    let reference = |name, description| Property::new(name, Type::Formatted(&Reference), description);
    let amount =
        |name, description| Property::new(name, Type::Integer(0..=MAX_EXACT_INTEGER), description).form(Form::Int64);
    let entries = |name, description| {
        let entry = vec![
            Property::new("key", Type::Text, "The entry's key.").required(),
            Property::new("value", Type::Text, "The entry's value.").required().default(""),
        ];
        Property::new(name, Type::set_by("key", entry), description).form(Form::Entries("key", "value"))
    };
    let key = |name, description| Property::new(name, Type::Object(encryption_key()), description);
    vec![
        Property::new("deviceName", Type::Text, "The name under which the guest sees the disk."),
        Property::new("boot", Type::Bool, "Whether the VM starts from it.").default(false),
        Property::new("autoDelete", Type::Bool, "Whether it is deleted with its VM.")
            .sent_default(true)
            .unreported_means(false),
        Property::new("interface", Type::Choice(&["SCSI", "NVME"]), "How it is attached."),
        Property::new("mode", Type::Choice(&["READ_WRITE", "READ_ONLY"]), "What the VM may do with it.")
            .default("READ_WRITE"),
        Property::new("type", Type::Choice(&["PERSISTENT", "SCRATCH"]), "Whether it is a network disk or a local SSD.")
            .default("PERSISTENT"),
        reference("source", "An existing disk to attach, in place of a new one.").excludes(&[
            "diskName",
            "diskSizeGb",
            "diskType",
            "labels",
            "provisionedIops",
            "provisionedThroughput",
            "sourceImage",
            "sourceSnapshot",
        ]),
        key("diskEncryptionKey", "The key that encrypts the disk."),
        Property::new("architecture", Type::Choice(&["X86_64", "ARM64"]), "The CPU architecture that it is for.")
            .at("initializeParams.architecture")
            .also_at("architecture"),
        Property::new("diskName", Type::Text, "The new disk's name.").at("initializeParams.diskName"),
        amount("diskSizeGb", "The new disk's size in GiB.").at("initializeParams.diskSizeGb").also_at("diskSizeGb"),
        reference("diskType", "The new disk's type, such as `pd-balanced`.").at("initializeParams.diskType"),
        amount("provisionedIops", "Operations a second to provision for it.").at("initializeParams.provisionedIops"),
        amount("provisionedThroughput", "MiB a second to provision for it.")
            .at("initializeParams.provisionedThroughput"),
        Property::new(
            "sourceImage",
            Type::Formatted(&Image),
            "The image or image family to fill it from, such as `debian-cloud/debian-12`.",
        )
        .at("initializeParams.sourceImage"),
        key("sourceImageEncryptionKey", "The key that decrypts that image.")
            .at("initializeParams.sourceImageEncryptionKey"),
        reference("sourceSnapshot", "The snapshot to fill it from.").at("initializeParams.sourceSnapshot"),
        key("sourceSnapshotEncryptionKey", "The key that decrypts that snapshot.")
            .at("initializeParams.sourceSnapshotEncryptionKey"),
        entries("labels", "Labels for the new disk.").at("initializeParams.labels"),
        entries("resourceManagerTags", "Resource Manager tags to bind to the new disk.")
            .at("initializeParams.resourceManagerTags")
            .write_only(),
        Property::new("guestOsFeatures", Type::list(Type::Choice(OS_FEATURES)), "Features that its system supports.")
            .at("initializeParams.guestOsFeatures")
            .form(Form::Wrapped("type")),
        reference("resourcePolicies", "A snapshot schedule for the new disk.")
            .at("initializeParams.resourcePolicies")
            .form(Form::InList),
    ]
}

fn encryption_key() -> Table {
    let own_key = |name, description| Property::new(name, Type::Text, description).write_only().secret();
    vec![
        Property::new("kmsKeySelfLink", Type::Formatted(&KmsKey), "A key in Cloud KMS.").at("kmsKeyName"),
        Property::new("kmsKeyServiceAccount", Type::Text, "The service account that uses that key."),
        own_key("rawKey", "A 256-bit key of your own, in base64."),
        own_key("rsaEncryptedKey", "A key of your own, wrapped with Google's RSA certificate, in base64."),
    ]
}

/// Google may answer with the version of the key that it used.
struct KmsKey;

impl Format for KmsKey {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        Reference.canonical(text, place)
    }

    fn expected(&self) -> String {
        Reference.expected()
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, place: &Place) -> bool {
        let key = seen.split_once("/cryptoKeyVersions/").map_or(seen, |(key, _)| key);
        [seen, key].into_iter().any(|seen| Reference.same(wanted, seen, applied, place))
    }
}
