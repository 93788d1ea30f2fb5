//! What only a table can tell about the secrets in a tree.

use super::table::row;
use super::{Property, Type};
use crate::value::{Path, Secrets, Value};

/// The places in `tree` that the table declares secret.
pub fn secret_paths(table: &[Property], tree: &Value) -> Vec<Path> {
    places(table, tree, &Path::default(), |property| property.secret)
}

/// The keys of the maps that lie in a secret. Unlike the names of properties, they are the user's own text.
pub fn secret_keys<'a>(table: &[Property], tree: &'a Value, secrets: &Secrets) -> Vec<&'a str> {
    let maps = places(table, tree, &Path::default(), |property| matches!(property.kind, Type::Map));
    let secret_maps = maps.iter().filter(|path| secrets.around(path).is_some());
    secret_maps.flat_map(|path| tree.find(path).members().keys()).map(String::as_str).collect()
}

fn places(table: &[Property], tree: &Value, path: &Path, is_sought: fn(&Property) -> bool) -> Vec<Path> {
    let in_items =
        tree.items().iter().enumerate().flat_map(|(index, item)| places(table, item, &path.index(index), is_sought));
    let in_members = tree.members().iter().flat_map(|(name, value)| match row(table, name) {
        Some(property) if is_sought(property) => vec![path.key(name)],
        Some(property) => places(property.kind.members(), value, &path.key(name), is_sought),
        None => Vec::new(),
    });
    in_items.chain(in_members).collect()
}
