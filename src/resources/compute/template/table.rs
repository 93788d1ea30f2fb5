//! The rows of both kinds of template.

use super::formats::{LastName, OAuthScope, is_automatic, with_scope_sets_expanded};
use super::{disks, labels, network, scheduling};
use crate::google::{Link, Reach};
use crate::lifecycle::{NAME, REGION, deletion_policy_row, identity_rows, name_prefix_row};
use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::{accelerator, self_link_row};
use crate::value::Value;

const TEMPLATE: Link = Link { collection: "instanceTemplates", reaches: &[Reach::Global, Reach::Regional] };

pub fn table(reach: Reach) -> Table {
    let mut rows = identity_rows(reach);
    if reach == Reach::Global {
        let description = "The region of the subnetworks that are given by name alone; by default the provider's.";
        rows.push(
            Property::new("region", Type::Formatted(&REGION), description).derived().replaces().keeps_live().always(),
        );
    }
    rows.extend([
        name_prefix_row(),
        Property::new("description", Type::Text, "Free text about the template.").replaces(),
        deletion_policy_row(),
    ]);
    rows.extend([machine(), contents(), security()].concat().into_iter().map(Property::replaces));
    rows.extend(outputs());
    rows
}

fn flag(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Bool, description).default(false)
}

fn machine() -> Table {
    let count = Property::new("count", Type::COUNT, "How many each VM gets; 0 for none.").at("acceleratorCount");
    let tier = Property::new("totalEgressBandwidthTier", Type::Choice(&["DEFAULT", "TIER_1"]), "The bandwidth tier.");
    vec![
        Property::new("machineType", Type::Formatted(&LastName), "The machine type, such as `e2-small`.")
            .at("properties.machineType")
            .required(),
        Property::new("minCpuPlatform", Type::Text, "The oldest CPU platform to accept, such as `Intel Ice Lake`.")
            .at("properties.minCpuPlatform")
            .none_if(is_automatic)
            .chosen_by_google(),
        Property::new("disks", Type::list_of(disks::table()), "Each VM's disks, the boot disk first.")
            .at("properties.disks")
            .required(),
        Property::new("networkInterfaces", Type::list_of(network::table()), "Each VM's network interfaces.")
            .at("properties.networkInterfaces"),
        Property::new(
            "networkPerformanceConfig",
            Type::Object(vec![tier.required().default("DEFAULT")]),
            "How much a VM may send.",
        )
        .at("properties.networkPerformanceConfig"),
        flag("canIpForward", "Whether a VM may route packets of other addresses.").at("properties.canIpForward"),
        flag("enableDisplay", "Whether a VM gets a virtual screen.").at("properties.displayDevice.enableDisplay"),
        accelerator::row(vec![count.required()], "GPUs to attach.").at("properties.guestAccelerators"),
        Property::new("advancedMachineFeatures", Type::Object(features()), "Settings of the CPU and the firmware.")
            .at("properties.advancedMachineFeatures"),
        Property::new("scheduling", Type::Object(scheduling::table()), "Where a VM runs, and what may interrupt it.")
            .at("properties.scheduling")
            .computed()
            .always(),
        Property::new("reservationAffinity", Type::Object(reservation()), "Which reserved capacity a VM may use.")
            .at("properties.reservationAffinity"),
        Property::new("resourcePolicies", Type::Formatted(&LastName), "A resource policy to attach to each VM.")
            .at("properties.resourcePolicies")
            .form(Form::InList),
    ]
}

fn features() -> Table {
    let counters = Type::Choice(&["ARCHITECTURAL", "STANDARD", "ENHANCED"]);
    vec![
        flag("enableNestedVirtualization", "Whether a VM can run VMs of its own."),
        flag("enableUefiNetworking", "Whether the firmware can reach the network."),
        Property::new("performanceMonitoringUnit", counters, "Which of the CPU's counters a VM can read."),
        Property::new("threadsPerCore", Type::COUNT, "Threads on each core; 1 turns multithreading off.")
            .zero_means_unset(),
        Property::new("turboMode", Type::Choice(&["ALL_CORE_MAX"]), "Holds all cores at their turbo frequency."),
        Property::new("visibleCoreCount", Type::COUNT, "How many physical cores a VM sees.").zero_means_unset(),
    ]
}

fn reservation() -> Table {
    let kinds = Type::Choice(&[
        "ANY_RESERVATION",
        "ANY_RESERVATION_THEN_FAIL",
        "NO_RESERVATION",
        "SPECIFIC_RESERVATION",
        "SPECIFIC_THEN_ANY_RESERVATION",
        "SPECIFIC_THEN_NO_RESERVATION",
    ]);
    let specific = vec![
        Property::new("key", Type::Text, "A label of reservations, such as `compute.googleapis.com/reservation-name`.")
            .required(),
        Property::new("values", Type::list(Type::Text), "The values of that label that qualify.").required(),
    ];
    vec![
        Property::new("type", kinds, "Which reservations qualify.")
            .at("consumeReservationType")
            .required()
            .default("ANY_RESERVATION"),
        Property::new("specificReservation", Type::Object(specific), "The reservations that a specific type means.")
            .inline(),
    ]
}

fn contents() -> Table {
    vec![
        Property::new("instanceDescription", Type::Text, "Free text about each VM.").at("properties.description"),
        labels::input_row(),
        Property::new("metadata", Type::Map, "Entries that a VM can read from its metadata server.")
            .at("properties.metadata.items")
            .form(Form::Items),
        Property::new(
            "metadataStartupScript",
            Type::Text,
            "A script for each boot: the metadata entry `startup-script`.",
        )
        .derived(),
        Property::new("partnerMetadata", Type::Map, "For each partner's namespace, a JSON object with its `entries`.")
            .at("properties.partnerMetadata")
            .form(Form::Documents),
        Property::new("resourceManagerTags", Type::Map, "Resource Manager tags to bind to each VM.")
            .at("properties.resourceManagerTags")
            .write_only(),
        Property::new(
            "tags",
            Type::set(Type::Formatted(&NAME)),
            "Network tags, which firewall rules and routes match.",
        )
        .at("properties.tags.items"),
    ]
}

fn security() -> Table {
    let account = vec![
        Property::new("email", Type::Text, "Its address. Without one, the project's default account is taken.")
            .computed(),
        Property::new(
            "scopes",
            Type::set(Type::Formatted(&OAuthScope)),
            "What its tokens allow, as URLs or short names such as `cloud-platform`.",
        )
        .required()
        .default(Value::List(Vec::new()))
        .rewritten(with_scope_sets_expanded),
    ];
    let shield = |name, default: bool, description| Property::new(name, Type::Bool, description).sent_default(default);
    let shielding = vec![
        shield("enableSecureBoot", false, "Whether only signed software may boot."),
        shield("enableVtpm", true, "Whether a VM gets a virtual trusted platform module."),
        shield("enableIntegrityMonitoring", true, "Whether each boot is compared with the first."),
    ];
    let technologies = Type::Choice(&["SEV", "SEV_SNP", "TDX", "CCA", "BMSAI"]);
    let confidential = vec![
        flag("enableConfidentialCompute", "Whether memory is encrypted, with `SEV` unless a type is given."),
        Property::new("confidentialInstanceType", technologies, "The technology that protects it.")
            .none_if_unspecified(),
    ];
    let identity = vec![
        Property::new("identity", Type::Text, "The managed workload identity that a VM has."),
        flag("identityCertificateEnabled", "Whether a VM is issued certificates for it."),
    ];
    vec![
        Property::new("serviceAccount", Type::Object(account), "The service account that a VM acts as.")
            .at("properties.serviceAccounts")
            .form(Form::InList)
            .absent_means_none(),
        Property::new("shieldedInstanceConfig", Type::Object(shielding), "Protection of the boot process.")
            .at("properties.shieldedInstanceConfig")
            .chosen_by_google()
            .computed()
            .always(),
        Property::new("confidentialInstanceConfig", Type::Object(confidential), "Protection of memory in use.")
            .at("properties.confidentialInstanceConfig")
            .computed()
            .always(),
        Property::new("workloadIdentityConfig", Type::Object(identity), "An identity for mutual TLS.")
            .at("properties.workloadIdentityConfig"),
        Property::new(
            "keyRevocationActionType",
            Type::Choice(&["NONE", "STOP"]),
            "What a revoked disk key does to a VM.",
        )
        .at("properties.keyRevocationActionType")
        .default("NONE")
        .none_if_unspecified(),
    ]
}

fn outputs() -> Table {
    let text = |name, description| Property::new(name, Type::Text, description);
    let unique = "Its self link with its number, which changes even if it is made again under the same name.";
    let rows = [
        self_link_row(),
        Property::new("selfLinkUnique", Type::Formatted(&TEMPLATE), unique).derived(),
        text("numericId", "The same as `uniqueId`.").at("id"),
        text("creationTimestamp", "When it was made, in RFC 3339."),
        text("metadataFingerprint", "A hash of its metadata.").at("properties.metadata.fingerprint"),
        text("tagsFingerprint", "A hash of its network tags, if Google gives one.").at("properties.tags.fingerprint"),
    ];
    rows.into_iter().chain(labels::output_rows()).map(|row| row.output().always()).collect()
}
