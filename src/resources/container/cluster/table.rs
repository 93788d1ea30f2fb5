//! The properties of a cluster, but for those that have a file of their own.

use super::{addons, autoscaling, labels, maintenance, network, pools, telemetry};
use crate::google::Reach;
use crate::lifecycle::{deletion_policy_row, deletion_protection_row, identity_rows};
use crate::property::{Property, Table, Type};
use crate::resources::container::formats::{NAME, Range, Version};
use crate::resources::container::rows::{block, choice, feature, flag, text};

pub fn table() -> Table {
    let location = "A zone for a cluster with one control plane, or a region for one with three. Without one, the \
                    provider's zone is taken.";
    let adapted = |row: Property| match row.name.as_str() {
        "name" => row.of_type(Type::Formatted(&NAME)),
        "location" => row.described(location),
        "uniqueId" => row.described("The id by which GKE tells it from earlier clusters of the same name."),
        _ => row,
    };
    [
        identity_rows(Reach::Located).into_iter().map(adapted).collect(),
        vec![deletion_policy_row(), deletion_protection_row(), addons::row(), autoscaling::row(), maintenance::row()],
        general(),
        security(),
        network::rows(),
        telemetry::rows(),
        labels::rows(),
        pools::rows(),
        outputs(),
    ]
    .concat()
}

fn general() -> Table {
    let channels = &["RAPID", "REGULAR", "STABLE", "EXTENDED", "UNSPECIFIED"];
    let channel =
        choice("channel", channels, "The channel; `UNSPECIFIED` leaves it.").required().default("UNSPECIFIED");
    vec![
        text("description", "Free text about the cluster.").replaces(),
        flag("enableAutopilot", "Has GKE manage the nodes altogether.").at("autopilot.enabled").replaces(),
        flag("enableKubernetesAlpha", "Turns on the alpha APIs. GKE deletes such a cluster after 30 days.").replaces(),
        flag("enableTpu", "Lets pods use Cloud TPU nodes, which TPU node pools have superseded.")
            .replaces()
            .keeps_live()
            .always(),
        Property::new(
            "minMasterVersion",
            Type::Formatted(&Version),
            "The oldest Kubernetes version that the control plane may run. An older one is upgraded, and a newer one stays.",
        )
        .at("initialClusterVersion")
        .write_only(),
        block("releaseChannel", "How soon GKE upgrades it to new versions.", vec![channel]).keeps_live().always(),
        feature("verticalPodAutoscaling", "Adjusts what pods request to what they use.").keeps_live().always(),
    ]
}

fn security() -> Table {
    let group =
        Property::new("securityGroup", Type::Text, "The address `gke-security-groups@DOMAIN`, or empty for none.");
    let modes = &[
        "DISABLED",
        "PROJECT_SINGLETON_POLICY_ENFORCE",
        "POLICY_BINDINGS",
        "POLICY_BINDINGS_AND_PROJECT_SINGLETON_POLICY_ENFORCE",
    ];
    let authorization = vec![
        flag("enabled", "An older way to enforce the project's policy."),
        choice("evaluationMode", modes, "Which policies apply.").excludes(&["enabled"]),
    ];
    let states = &["ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED", "DECRYPTED"];
    let encryption = vec![
        choice("state", states, "Whether secrets, all objects or nothing is encrypted.")
            .required()
            .default("DECRYPTED"),
        text("keyName", "The id of the Cloud KMS key."),
    ];
    let pool = Property::new("workloadPool", Type::Text, "`PROJECT.svc.id.goog`, or empty to turn it off.").default("");
    let kept = [
        block("authenticatorGroupsConfig", "Lets RBAC rules name Google Groups.", vec![group.required().default("")]),
        block("databaseEncryption", "Encrypts what etcd holds with a key of your own.", encryption),
        block("masterAuth", "What a client needs to trust the control plane, and to be trusted by it.", master_auth()),
        block("workloadIdentityConfig", "Workload Identity, which gives pods IAM identities.", vec![pool]),
    ];
    let others = [
        block("binaryAuthorization", "Admits only the images that a policy allows.", authorization),
        flag("enableLegacyAbac", "Grants permissions by ABAC, beyond those of RBAC and IAM.").at("legacyAbac.enabled"),
        Property::new(
            "enableShieldedNodes",
            Type::Bool,
            "Verifies each node's identity. A change recreates all nodes.",
        )
        .at("shieldedNodes.enabled")
        .sent_default(true)
        .unreported_means(false),
        feature("podSecurityPolicyConfig", "The PodSecurityPolicy controller, which Kubernetes 1.25 removed."),
    ];
    kept.into_iter().map(|row| row.keeps_live().always()).chain(others).collect()
}

fn master_auth() -> Table {
    // Only the certificate shows it, and only to those who may read credentials.
    let issue = flag("issueClientCertificate", "Whether GKE issues one.").required().remembered().replaces();
    vec![
        block("clientCertificateConfig", "A client certificate, which cannot be revoked.", vec![issue]).required(),
        text("clientCertificate", "The client's certificate, in PEM and then Base64.").output(),
        text("clientKey", "The client's private key, in PEM and then Base64.").output().secret(),
        text("clusterCaCertificate", "The certificate of its CA, in PEM and then Base64.").output(),
    ]
}

fn outputs() -> Table {
    let rows = [
        text("selfLink", "Its full URL in the GKE API."),
        text("endpoint", "The IP address of its control plane."),
        text("masterVersion", "The Kubernetes version of its control plane.").at("currentMasterVersion"),
        text("emulatedVersion", "The older version that its control plane behaves as, during an upgrade in two steps.")
            .at("currentEmulatedVersion"),
        Property::new("servicesIpv4Cidr", Type::Formatted(&Range), "The address range of its services."),
        text("tpuIpv4CidrBlock", "The address range of its Cloud TPU nodes."),
        Property::new(
            "unmanagedSettings",
            Type::list(Type::Text),
            "The settings that it has and that this resource has no property for. A replacement would lack them.",
        ),
    ];
    rows.into_iter().map(|row| row.output().always()).collect()
}
