//! What only a table can tell about the secrets in a tree.

use super::{Property, Type};
use crate::value::{Path, Secrets, Segment, Value};

/// The places in `tree` that the table declares secret.
pub fn secret_paths(table: &[Property], tree: &Value) -> Vec<Path> {
    places(table, tree, |property| property.secret)
}

/// The keys of the maps that lie in a secret. Unlike the names of properties, they are the user's own text.
pub fn secret_keys<'a>(table: &[Property], tree: &'a Value, secrets: &Secrets) -> Vec<&'a str> {
    if secrets.paths().next().is_none() {
        return Vec::new();
    }
    let maps = places(table, tree, |property| matches!(property.kind, Type::Map));
    let secret_maps = maps.iter().filter(|path| secrets.around(path).is_some());
    secret_maps.flat_map(|path| tree.find(path).members().keys()).map(String::as_str).collect()
}

fn places(table: &[Property], tree: &Value, is_sought: fn(&Property) -> bool) -> Vec<Path> {
    let mut found = Vec::new();
    for (index, item) in tree.items().iter().enumerate() {
        found.extend(places(table, item, is_sought).into_iter().map(|path| path.under(Segment::Index(index))));
    }
    // Few rows are sought or have members, so most need no look into the tree.
    for row in table.iter().filter(|row| is_sought(row) || !row.kind.members().is_empty()) {
        let Some(value) = tree.members().get(&row.name) else { continue };
        let within = if is_sought(row) { vec![Path::default()] } else { places(row.kind.members(), value, is_sought) };
        found.extend(within.into_iter().map(|path| path.under(Segment::Key(row.name.clone()))));
    }
    found
}
