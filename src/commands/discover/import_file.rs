//! The file that `pulumi import --file` reads, and the names that it gives to resources.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::google::Address;
use crate::lifecycle::Definition;

pub struct Entry {
    pub definition: &'static Definition,
    pub address: Address,
}

/// `entries` are distinct objects.
pub fn import_file(entries: &[Entry]) -> Json {
    let resource = |(entry, name): (&Entry, String)| {
        let id = entry.address.to_string();
        json!({ "type": entry.definition.token, "name": name, "id": id })
    };
    json!({ "resources": entries.iter().zip(names(entries)).map(resource).collect::<Json>() })
}

/// Each object's own name. Those that share one get more and more of their address, until they differ.
fn names(entries: &[Entry]) -> Vec<String> {
    let qualifiers: [fn(&Entry) -> &str; 3] = [
        |entry| entry.definition.noun,
        |entry| entry.address.scope.location().unwrap_or("global"),
        |entry| &entry.address.project,
    ];
    let mut names: Vec<_> = entries.iter().map(|entry| entry.address.name.clone()).collect();
    for qualifier in qualifiers {
        for same_name in clashes(&names) {
            if same_name.windows(2).any(|pair| qualifier(&entries[pair[0]]) != qualifier(&entries[pair[1]])) {
                for at in same_name {
                    names[at] += &format!("-{}", qualifier(&entries[at]).replace([' ', '.', ':'], "-"));
                }
            }
        }
    }
    // A lengthened name may be another object's own.
    while let Some(same_name) = clashes(&names).into_iter().min() {
        for (count, at) in (1..).zip(same_name).skip(1) {
            names[at] += &format!("-{count}");
        }
    }
    names
}

/// The positions of each name that occurs more than once.
fn clashes(names: &[String]) -> Vec<Vec<usize>> {
    let mut positions = HashMap::<_, Vec<_>>::new();
    for (at, name) in names.iter().enumerate() {
        positions.entry(name).or_default().push(at);
    }
    positions.into_values().filter(|same_name| same_name.len() > 1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::listing::definition_at;

    #[test]
    fn a_name_grows_only_by_what_tells_it_from_another() {
        let (ids, expected): (Vec<_>, Vec<_>) = [
            ("projects/a/zones/z-1/instanceGroupManagers/api", "api"),
            ("projects/a/zones/z-1/instanceGroupManagers/db", "db-z-1"),
            ("projects/a/regions/z/instanceGroupManagers/db", "db-z"),
            ("projects/a/zones/z-1/instanceGroupManagers/web", "web-group"),
            ("projects/a/global/healthChecks/web", "web-health-check-a"),
            ("projects/b/global/healthChecks/web", "web-health-check-b"),
            ("projects/a/zones/z-1/instanceGroupManagers/web-health-check-b", "web-health-check-b-2"),
        ]
        .into_iter()
        .unzip();
        let addresses = ids.iter().map(|id| Address::parse(id, None).unwrap());
        let entries: Vec<_> =
            addresses.map(|address| Entry { definition: definition_at(&address).unwrap(), address }).collect();
        assert_eq!(names(&entries), expected);
    }
}
