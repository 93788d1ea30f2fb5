//! A template's network interfaces, and subnetworks that are given by name alone.

use super::formats::Ipv6Address;
use super::items_mut;
use crate::google::{Address, Link, Reach, Reference, is_safe_segment, last_segment};
use crate::lifecycle::{PROJECT, Views};
use crate::property::{Form, Format, Place, Property, Table, Type};
use crate::value::Value;

const INTERFACES: &str = "networkInterfaces";
const NETWORK: Link = Link { collection: "networks", reaches: &[Reach::Global] };
const SUBNETWORK: Link = Link { collection: "subnetworks", reaches: &[Reach::Regional] };

pub fn table() -> Table {
    let text = |name, description| Property::new(name, Type::Text, description);
    let count = |name, description| Property::new(name, Type::COUNT, description).zero_means_unset();
    let ranges = |name, description| {
        let range = vec![
            text("ipCidrRange", "Its size as a netmask, such as `/24`.").required(),
            text("subnetworkRangeName", "The subnetwork's secondary range to take it from, in place of the primary."),
        ];
        Property::new(name, Type::set(Type::Object(range)), description)
    };
    let cards = Type::Choice(&["GVNIC", "VIRTIO_NET", "IDPF", "IRDMA", "MRDMA"]);
    let stacks = Type::Choice(&["IPV4_ONLY", "IPV4_IPV6", "IPV6_ONLY"]);
    let igmp = Type::Choice(&["IGMP_QUERY_DISABLED", "IGMP_QUERY_V2"]);
    vec![
        text("name", "What Google calls it, such as `nic0`.").output(),
        Property::new("network", Type::Formatted(&NETWORK), "Its network, by name or link.").computed(),
        Property::new("subnetwork", Type::Formatted(&Subnetwork), "Its subnetwork, by name or link."),
        Property::new("subnetworkProject", Type::Formatted(&PROJECT), "The project of a subnetwork given by name.")
            .derived()
            .computed(),
        Property::new(
            "networkAttachment",
            Type::Formatted(&Reference),
            "A Private Service Connect attachment to join.",
        ),
        text("serviceClassId", "The producer's service class for that attachment."),
        text("networkIp", "A fixed internal IPv4 address.").at("networkIP"),
        Property::new("nicType", cards, "The kind of virtual card."),
        count("queueCount", "How many receive and transmit queues it has."),
        Property::new("stackType", stacks, "The IP versions that it speaks.").default("IPV4_ONLY").chosen_by_google(),
        Property::new("igmpQuery", igmp, "Whether it is sent multicast membership queries.")
            .default("IGMP_QUERY_DISABLED"),
        Property::new("enableVpcScopedDns", Type::Bool, "Whether it resolves names in its attachment's network.")
            .default(false),
        count("vlan", "A VLAN tag from 2 to 255, which makes it a dynamic interface."),
        text("parentNicName", "The interface that carries a dynamic one.").output(),
        Property::new(
            "accessConfigs",
            Type::list_of(ipv4_access()),
            "An element, even an empty one, gives an external address.",
        ),
        ranges("aliasIpRanges", "More IPv4 ranges to route to it."),
        Property::new("ipv6Address", Type::Formatted(&Ipv6Address), "A fixed internal IPv6 address.")
            .chosen_by_google(),
        count("internalIpv6PrefixLength", "The length of that address's prefix.").chosen_by_google(),
        text("ipv6AccessType", "Whether its IPv6 addresses are `INTERNAL` or `EXTERNAL`.").output(),
        Property::new("ipv6AccessConfigs", Type::list_of(ipv6_access()), "An element gives an external IPv6 range."),
        ranges("aliasIpv6Ranges", "More IPv6 ranges to route to it."),
    ]
}

fn tier() -> Property {
    let tiers = Type::Choice(&["PREMIUM", "STANDARD", "FIXED_STANDARD"]);
    Property::new("networkTier", tiers, "The service tier of the address.").default("PREMIUM")
}

fn reverse_name() -> Property {
    Property::new("publicPtrDomainName", Type::Text, "The name in its reverse DNS record.").output()
}

fn ipv4_access() -> Table {
    vec![
        Property::new("natIp", Type::Text, "A reserved address to use.").at("natIP"),
        tier().computed().chosen_by_google(),
        reverse_name(),
    ]
}

fn ipv6_access() -> Table {
    let output = |name, description| Property::new(name, Type::Text, description).output();
    vec![
        tier().required(),
        output("name", "What Google calls it."),
        output("externalIpv6", "The first address of the range."),
        output("externalIpv6PrefixLength", "The length of the range's prefix.").form(Form::Numeral),
        reverse_name(),
    ]
}

/// A link, or a name that the interface's `subnetworkProject` and the template's `region` complete.
struct Subnetwork;

impl Format for Subnetwork {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        if self.is_short(text) { Some(text.to_owned()) } else { SUBNETWORK.canonical(text, place) }
    }

    fn expected(&self) -> String {
        SUBNETWORK.expected()
    }

    fn stored(&self, text: &str, place: &Place) -> String {
        SUBNETWORK.stored(text, place)
    }

    fn is_short(&self, text: &str) -> bool {
        is_safe_segment(text)
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, place: &Place) -> bool {
        if self.is_short(wanted) { wanted == last_segment(seen) } else { SUBNETWORK.same(wanted, seen, applied, place) }
    }
}

fn named_subnetwork(interface: &Value) -> Option<&str> {
    interface.get("subnetwork").as_str().filter(|text| Subnetwork.is_short(text))
}

fn linked_subnetwork(interface: &Value) -> Option<Address> {
    Address::parse(interface.get("subnetwork").as_str()?, None)
}

pub fn needs_region(template: &Value) -> bool {
    template.get(INTERFACES).items().iter().any(|interface| named_subnetwork(interface).is_some())
}

/// Makes each subnetwork a path. A `region` counts only for a global template.
pub fn expand_subnetworks(template: &mut Value, place: &Place, region: &Value) {
    let region = place.region.as_deref().or(region.as_str().map(last_segment));
    for interface in items_mut(template, INTERFACES) {
        let project = interface.get("subnetworkProject");
        if project.is_unknown() {
            continue;
        }
        if let Some((name, region)) = named_subnetwork(interface).zip(region) {
            let project = project.as_str().unwrap_or(&place.project);
            interface.set("subnetwork", format!("projects/{project}/regions/{region}/subnetworks/{name}"));
        }
        interface.set("subnetworkProject", Value::Null);
    }
}

pub fn unfold(decoded: &mut Value, applied: &Value) {
    let mut region = applied.get("region").as_str().map(|region| last_segment(region).to_owned());
    for interface in items_mut(decoded, INTERFACES) {
        if let Some(subnetwork) = linked_subnetwork(interface) {
            region = region.or(subnetwork.scope.location().map(str::to_owned));
            interface.set("subnetworkProject", subnetwork.project);
        }
    }
    decoded.set("region", region.unwrap_or_default());
}

/// A project and a region matter only through the subnetworks that they complete, and a network that Google would
/// have chosen anyway may be left out.
pub fn align(views: &mut Views, place: &Place) {
    let region = views.wanted.get("region").or(views.seen.get("region")).clone();
    let old_region = views.seen.get("region").clone();
    expand_subnetworks(&mut views.wanted, place, &region);
    expand_subnetworks(&mut views.applied, place, &old_region);
    expand_subnetworks(&mut views.seen, place, &old_region);
    if place.region.is_none() && !region.is_unknown() {
        views.wanted.set("region", Value::Null);
    }
    for (index, interface) in items_mut(&mut views.applied, INTERFACES).iter_mut().enumerate() {
        let is_default =
            interface.get("network").as_str().is_some_and(|text| NETWORK.same("default", text, None, place));
        if is_default || views.seen.get(INTERFACES).item(index).get("subnetwork").is_set() {
            interface.set("network", Value::Null);
        }
    }
}
