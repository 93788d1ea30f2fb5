//! The properties for a cluster's network, and for the ways to its control plane.

use super::formats::{NETWORK, SUBNETWORK};
use crate::lifecycle::NAME;
use crate::property::{Form, Property, Table, Type};
use crate::resources::container::formats::Range;
use crate::resources::container::rows::{block, choice, enabled, feature, flag, text};
use crate::value::Value;

pub fn rows() -> Table {
    let datapaths = &["LEGACY_DATAPATH", "ADVANCED_DATAPATH"];
    let fixed = [
        Property::new("subnetwork", Type::Formatted(&SUBNETWORK), "The subnetwork of its nodes."),
        range("clusterIpv4Cidr", "The address range of its pods. Set it only for the `networkingMode` `ROUTES`."),
        choice(
            "networkingMode",
            &["VPC_NATIVE", "ROUTES"],
            "Whether pods get alias addresses or routes. A new cluster is `VPC_NATIVE` unless it sets `clusterIpv4Cidr`.",
        ),
        choice("datapathProvider", datapaths, "kube-proxy, or Dataplane V2, which Autopilot always has.")
            .at("networkConfig.datapathProvider")
            .default("LEGACY_DATAPATH")
            .computed(),
        Property::new("defaultMaxPodsPerNode", Type::COUNT, "How many pods a node may run, unless its pool says.")
            .at("defaultMaxPodsConstraint.maxPodsPerNode")
            .form(Form::Int64)
            .none_if_zero(),
    ];
    let channels = &["CHANNEL_STANDARD", "CHANNEL_EXPERIMENTAL", "CHANNEL_DISABLED"];
    let channel = choice("channel", channels, "Which of its resources.").required().default("CHANNEL_DISABLED");
    let kept = [
        block("ipAllocationPolicy", "The address ranges of a `VPC_NATIVE` cluster.", allocation()),
        block("controlPlaneEndpointsConfig", "The ways to reach the control plane.", endpoints()),
        block("privateClusterConfig", "Keeps the nodes and the control plane off the internet.", privacy()).inline(),
        block("gatewayApiConfig", "Installs the Gateway API.", vec![channel]).at("networkConfig.gatewayApiConfig"),
        flag("enableIntranodeVisibility", "Sends traffic within a node through the VPC. A change recreates all nodes.")
            .at("networkConfig.enableIntraNodeVisibility")
            .computed(),
    ];
    let provider = choice("provider", &["CALICO"], "What enforces them.").keeps_live();
    let others = [
        Property::new("network", Type::Formatted(&NETWORK), "Its VPC network; for a new cluster by default `default`.")
            .replaces()
            .keeps_live(),
        block("networkPolicy", "Enforces network policies. A change recreates all nodes.", vec![enabled(), provider])
            .rewritten(without_idle_provider),
        block(
            "masterAuthorizedNetworksConfig",
            "Lets only these networks reach the control plane's addresses.",
            authorized(),
        )
        .at("controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig")
        .form(Form::Switched)
        .counts_when_empty()
        .keeps_live(),
    ];
    let kept = fixed.into_iter().map(Property::replaces).chain(kept);
    kept.map(|row| row.keeps_live().always()).chain(others).collect()
}

fn range(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Formatted(&Range), description)
}

fn without_idle_provider(mut policy: Value) -> Value {
    if *policy.get("enabled") == false.into() {
        policy.set("provider", Value::Null);
    }
    policy
}

fn allocation() -> Table {
    let named = |name, description| Property::new(name, Type::Formatted(&NAME), description);
    let names = |name, description| Property::new(name, Type::set(Type::Formatted(&NAME)), description);
    let disabled = flag("disabled", "Whether it is off.").required().at("disable").replaces();
    let fixed = [
        range("clusterIpv4CidrBlock", "A range for pods that GKE adds to the subnetwork, or its size, such as `/14`."),
        range("servicesIpv4CidrBlock", "The same for services."),
        named("clusterSecondaryRangeName", "A secondary range of the subnetwork, for pods."),
        named("servicesSecondaryRangeName", "The same for services."),
        block(
            "podCidrOverprovisionConfig",
            "Gives each node twice as many addresses as it may run pods.",
            vec![disabled],
        ),
    ];
    let subnetwork = vec![
        Property::new("subnetwork", Type::Formatted(&SUBNETWORK), "The subnetwork.").required(),
        names("podIpv4RangeNames", "Its secondary ranges for pods."),
        choice("status", &["ACTIVE", "DRAINING"], "`DRAINING` keeps new pools out of it.").default("ACTIVE"),
    ];
    let tiers = &["NETWORK_TIER_DEFAULT", "NETWORK_TIER_PREMIUM", "NETWORK_TIER_STANDARD"];
    let tier = choice("networkTier", tiers, "The tier.").required().default("NETWORK_TIER_DEFAULT");
    let others = [
        choice("stackType", &["IPV4", "IPV4_IPV6"], "Whether pods and services also get IPv6 addresses.")
            .default("IPV4"),
        block(
            "additionalPodRangesConfig",
            "More secondary ranges of the subnetwork, for pods.",
            vec![names("podRangeNames", "Their names.").required()],
        ),
        Property::new("additionalIpRangesConfigs", Type::list_of(subnetwork), "More subnetworks for nodes and pods."),
        feature("autoIpamConfig", "Has GKE add ranges as the cluster grows.").keeps_live(),
        block("networkTierConfig", "The network tier of external addresses.", vec![tier]).keeps_live(),
    ];
    fixed.into_iter().map(|row| row.replaces().keeps_live()).chain(others).collect()
}

fn endpoints() -> Table {
    let dns = vec![
        flag("allowExternalTraffic", "Lets users reach it, and not only Google's services."),
        flag("enableK8sCertsViaDns", "Takes client certificates there."),
        flag("enableK8sTokensViaDns", "Takes the tokens of Kubernetes service accounts there."),
        text("endpoint", "The name, which GKE chooses. A value in a program is ignored.").keeps_live(),
    ];
    let ip = Property::new("enabled", Type::Bool, "Whether it has any.").default(true);
    vec![
        block("dnsEndpointConfig", "Its DNS name.", dns).keeps_live(),
        block("ipEndpointsConfig", "Its IP addresses.", vec![ip]).keeps_live(),
    ]
}

/// The API has moved most of these out of its own `privateClusterConfig`.
fn privacy() -> Table {
    let global = enabled().at("controlPlaneEndpointsConfig.ipEndpointsConfig.globalAccess");
    vec![
        flag("enablePrivateNodes", "Gives the nodes of new pools no external address.")
            .at("networkConfig.defaultEnablePrivateNodes"),
        flag("enablePrivateEndpoint", "Takes the external address from the control plane.")
            .at("controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint")
            .form(Form::Negated),
        block("masterGlobalAccessConfig", "Lets other regions reach its internal address.", vec![global])
            .inline()
            .keeps_live(),
        range("masterIpv4CidrBlock", "A `/28` range for the control plane's internal address.")
            .at("privateClusterConfig.masterIpv4CidrBlock")
            .replaces()
            .keeps_live(),
        Property::new("privateEndpointSubnetwork", Type::Formatted(&SUBNETWORK), "A subnetwork for that address.")
            .at("controlPlaneEndpointsConfig.ipEndpointsConfig.privateEndpointSubnetwork")
            .chosen_by_google()
            .replaces(),
        text("peeringName", "The VPC peering with the control plane, in older clusters.")
            .at("privateClusterConfig.peeringName")
            .output(),
        text("privateEndpoint", "The control plane's internal address.")
            .at("controlPlaneEndpointsConfig.ipEndpointsConfig.privateEndpoint")
            .output(),
        text("publicEndpoint", "Its external address.")
            .at("controlPlaneEndpointsConfig.ipEndpointsConfig.publicEndpoint")
            .output(),
    ]
}

fn authorized() -> Table {
    let network = vec![range("cidrBlock", "Its address range.").required(), text("displayName", "What it is called.")];
    // With a default, an empty block would set them.
    let kept = |name, description| Property::new(name, Type::Bool, description).unreported_means(false).keeps_live();
    vec![
        Property::new("cidrBlocks", Type::set_by("cidrBlock", network), "The networks.")
            .default(Value::List(Vec::new()))
            .absent_means_none(),
        kept("gcpPublicCidrsAccessEnabled", "Also admits all of Google Cloud's external addresses."),
        kept("privateEndpointEnforcementEnabled", "Applies the list to the internal address too."),
    ]
}
