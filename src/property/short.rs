//! Short references, which only Google can turn into links.

use super::table::row;
use super::{Place, Property, Type};
use crate::value::{Path, Value};

/// Each such reference in `tree`, with the paths that it may stand for.
pub fn short_references(table: &[Property], tree: &Value, place: &Place) -> Vec<(Path, Vec<String>)> {
    let mut found = Vec::new();
    let members = |table, tree, path: &Path| -> Vec<(&Type, &Value, Path)> {
        let typed = |(name, value): (&String, _)| Some((&row(table, name)?.kind, value, path.key(name)));
        Value::members(tree).iter().filter_map(typed).collect()
    };
    let mut pending = members(table, tree, &Path::default());
    while let Some((kind, value, path)) = pending.pop() {
        match (kind, value) {
            (Type::Object(table), _) => pending.extend(members(table, value, &path)),
            (Type::List(element, _), Value::List(items)) => {
                pending.extend(items.iter().enumerate().map(|(index, item)| (&**element, item, path.index(index))));
            }
            (Type::Formatted(format), Value::String(text)) if format.is_short(text) => {
                let candidates = format.candidates(text, place);
                if !candidates.is_empty() {
                    found.push((path, candidates));
                }
            }
            _ => {}
        }
    }
    found
}
