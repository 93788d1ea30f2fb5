//! How a pool's nodes and pods are connected.

use super::formats::Range;
use super::rows::{block, blocks, choice, filled_in, flag, long_amount, required_choice, text};
use crate::google::last_segment;
use crate::property::{Format, Place, Property, Table, Type};

pub fn table() -> Table {
    let tiers = &["TIER_UNSPECIFIED", "TIER_1"];
    let tier = required_choice("totalEgressBandwidthTier", tiers, "`TIER_1` raises the limit on outgoing traffic.");
    let changing = [
        flag("enablePrivateNodes", "Gives the nodes no external address. A change recreates the nodes.")
            .computed()
            .keeps_live(),
        filled_in(block("networkPerformanceConfig", "The bandwidth. A change recreates the nodes.", vec![tier])),
    ];
    let disabled = flag("disabled", "Gives a node only as many pod addresses as it may have pods.").required();
    let chosen = [
        flag("createPodRange", "Makes a secondary range for the pods of this pool alone.").write_only(),
        text("podRange", "The name of the secondary range for pods: of the new one, or of one that exists."),
        // GKE ignores it without `createPodRange`.
        text("podIpv4CidrBlock", "The addresses of the new range, such as `10.96.0.0/14`, or only its size, as `/14`.")
            .of_type(Type::Formatted(&Range))
            .remembered(),
        named("subnetwork", "The subnetwork of the nodes, if the cluster has several."),
        block(
            "podCidrOverprovisionConfig",
            "Spare pod addresses; by default as in the cluster.",
            vec![disabled.at("disable")],
        ),
    ];
    let added = [
        text("acceleratorNetworkProfile", "`auto` lets GKE set up the networks between accelerators."),
        blocks("additionalNodeNetworkConfigs", "More network interfaces for each node.", node_network()),
        blocks("additionalPodNetworkConfigs", "More address ranges for the pods.", pod_network()),
    ];
    let fixed = chosen.map(Property::keeps_live).into_iter().chain(added.map(filled_in));
    changing.into_iter().chain(fixed.map(Property::replaces)).collect()
}

fn node_network() -> Table {
    let stacks = &["IPV4", "IPV4_IPV6", "IPV6"];
    vec![
        named("network", "The interface's network."),
        named("subnetwork", "The interface's subnetwork."),
        choice("stackType", stacks, "Its IP versions; by default the subnetwork's.").keeps_live(),
    ]
}

fn pod_network() -> Table {
    vec![
        named("subnetwork", "The subnetwork that has the range."),
        text("secondaryPodRange", "The name of the range."),
        long_amount("maxPodsPerNode", "How many pods of a node may use it.")
            .at("maxPodsPerNode.maxPodsPerNode")
            .keeps_live(),
    ]
}

fn named(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Formatted(&NameOrPath), description)
}

/// It is sent as typed, and GKE may return it in another form.
struct NameOrPath;

impl Format for NameOrPath {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        Some(text.to_owned())
    }

    fn expected(&self) -> String {
        "a name, a path or a self link".into()
    }

    fn same(&self, wanted: &str, seen: &str, _applied: Option<&str>, _place: &Place) -> bool {
        match [wanted, seen].map(|text| text.split_once("projects/")) {
            [Some((_, wanted)), Some((_, seen))] => wanted == seen,
            _ => last_segment(wanted) == last_segment(seen),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_equals_a_path_that_ends_in_it() {
        let same = |wanted| NameOrPath.same(wanted, "projects/a/global/networks/web", None, &Place::anywhere());
        let link = "https://www.googleapis.com/compute/v1/projects/a/global/networks/web";
        assert_eq!(["web", link, "projects/b/global/networks/web", "eb"].map(same), [true, true, false, false]);
    }
}
