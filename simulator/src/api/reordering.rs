//! For the setting `fillsIn`: Google need not keep the order of a list that is a set.

use std::cmp::Reverse;

use serde_json::Value;

use super::store::Cloud;

/// Each as the name of its parent, or "" for any, and its own.
const SETS: [(&str, &str); 20] = [
    ("", "aliasIpRanges"),
    ("", "aliasIpv6Ranges"),
    ("", "cidrBlocks"),
    ("", "dayOfWeeks"),
    ("", "enableComponents"),
    ("", "locations"),
    ("", "machineTypes"),
    ("", "namedPorts"),
    ("", "nodeAffinities"),
    ("", "oauthScopes"),
    ("", "podRangeNames"),
    ("", "resourceLimits"),
    ("", "scopes"),
    ("", "taints"),
    ("", "targetPools"),
    ("config", "tags"),
    ("distributionPolicy", "zones"),
    ("metadata", "items"),
    ("nodeAffinities", "values"),
    ("tags", "items"),
];

/// Under that setting it sorts each set backwards, as few programs would.
pub fn as_set_up(cloud: &Cloud, mut reply: Value) -> Value {
    if cloud.assumptions.fills_in {
        reorder_within("", &mut reply);
    }
    reply
}

fn reorder_within(parent: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| reorder_within(parent, item)),
        Value::Object(members) => {
            for (name, member) in members {
                reorder_within(name, member);
                let is_set = SETS.iter().any(|(above, own)| own == name && (above.is_empty() || *above == parent));
                if let Some(items) = member.as_array_mut().filter(|_| is_set) {
                    items.sort_by_cached_key(|item| Reverse(item.to_string()));
                }
            }
        }
        _ => {}
    }
}
