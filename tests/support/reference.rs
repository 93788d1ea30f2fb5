//! What the comparisons with outside references share.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

/// The members of an object, and none of anything else.
pub fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// The rows of the table under a heading of `docs/differences.md`, without their backticks.
pub fn listed_differences(heading: &str) -> Vec<Vec<String>> {
    let (_, rest) = include_str!("../../docs/differences.md").split_once(&format!("\n## {heading}\n")).unwrap();
    let table = rest.lines().skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    let cells = |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().replace('`', "")).collect();
    table.skip(2).map(cells).collect()
}

/// Each path, such as `versions[0].name`, at which two documents differ, with both values. Null stands for absent.
pub fn differing_fields(left: &Json, right: &Json) -> BTreeMap<String, [Json; 2]> {
    let mut found = BTreeMap::new();
    compare("", left, right, &mut found);
    found
}

fn compare(path: &str, left: &Json, right: &Json, found: &mut BTreeMap<String, [Json; 2]>) {
    match (left, right) {
        (Json::Object(ones), Json::Object(others)) => {
            for name in ones.keys().chain(others.keys()).collect::<BTreeSet<_>>() {
                compare(format!("{path}.{name}").trim_start_matches('.'), &left[name], &right[name], found);
            }
        }
        (Json::Array(ones), Json::Array(others)) if ones.len() == others.len() => {
            for (index, (one, other)) in ones.iter().zip(others).enumerate() {
                compare(&format!("{path}[{index}]"), one, other, found);
            }
        }
        _ if left != right => drop(found.insert(path.to_owned(), [left.clone(), right.clone()])),
        _ => {}
    }
}

/// Replaces the values at these JSON pointers, so that only their presence is compared.
pub fn masked(mut document: Json, pointers: &[&str]) -> Json {
    for pointer in pointers {
        if let Some(value) = document.pointer_mut(pointer) {
            *value = "masked".into();
        }
    }
    document
}
