//! Places in a JSON tree, as JSON pointers.

use super::{Json, is_secret};

/// Every place below the root, each before those inside it.
pub fn pointers(tree: &Json) -> Vec<String> {
    let items = tree.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let members = tree.as_object().into_iter().flatten().map(|(key, value)| (key.replace('/', "~1"), value));
    let with_inner = |(step, value): (String, &Json)| {
        [String::new()].into_iter().chain(pointers(value)).map(move |rest| format!("/{step}{rest}"))
    };
    items.chain(members).flat_map(with_inner).collect()
}

/// The top-level property that a pointer leads into.
pub fn root_of(pointer: &str) -> &str {
    pointer.split('/').nth(1).unwrap()
}

/// `tree` with `value` in a place that it has.
pub fn replaced(tree: &Json, pointer: &str, value: Json) -> Json {
    let mut tree = tree.clone();
    *tree.pointer_mut(pointer).unwrap() = value;
    tree
}

/// `tree` without the members, at any depth, that are `unwanted` once their own have gone.
pub fn pruned(tree: &Json, unwanted: &impl Fn(&str, &Json) -> bool) -> Json {
    match tree {
        Json::Array(items) => items.iter().map(|item| pruned(item, unwanted)).collect(),
        Json::Object(members) => {
            let members = members.iter().map(|(key, value)| (key, pruned(value, unwanted)));
            members.filter(|(key, value)| !unwanted(key, value)).collect()
        }
        _ => tree.clone(),
    }
}

/// What a reader without the stack's key can see.
pub fn in_the_open(tree: &Json) -> Json {
    match tree {
        _ if is_secret(tree) => Json::Null,
        Json::Array(items) => items.iter().map(in_the_open).collect(),
        Json::Object(members) => members.iter().map(|(key, value)| (key, in_the_open(value))).collect(),
        _ => tree.clone(),
    }
}
