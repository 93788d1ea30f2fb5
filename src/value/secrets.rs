//! Where a tree's secrets were, so that logic can work without the wrappers and replies can get them back.

use std::collections::BTreeSet;
use std::mem;

use super::{Path, Segment, Value};

#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeSet<Path>);

impl Secrets {
    /// The tree without its wrappers, and where they were.
    pub fn split(mut value: Value) -> (Value, Self) {
        let secrets = unwrap_all(&mut value).into_iter().collect();
        (value, secrets)
    }

    /// Wraps the secret places that `value` has. A wrapper hides the paths inside it, so the outermost wins.
    pub fn mark(&self, mut value: Value) -> Value {
        for path in &self.0 {
            if let Some(place) = value.find_mut(path).filter(|place| !place.is_null()) {
                *place = Value::Secret(Box::new(mem::take(place)));
            }
        }
        value
    }

    /// Marks for a tree that Google has had its hands on: it may reorder a list, so the whole list is secret.
    pub fn widened(&self) -> Self {
        self.paths().map(Path::outside_lists).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter()
    }

    /// The outermost secret that holds `path`.
    pub fn around(&self, path: &Path) -> Option<&Path> {
        self.paths().find(|secret| path.starts_with(secret))
    }

    /// Every string that the secrets of `value` hold.
    pub fn texts<'a>(&self, value: &'a Value) -> Vec<&'a str> {
        let mut texts = Vec::new();
        let mut pending: Vec<_> = self.paths().map(|path| value.find(path)).collect();
        while let Some(value) = pending.pop() {
            texts.extend(value.as_str());
            pending.extend(value.items().iter().chain(value.members().values()));
        }
        texts
    }
}

fn unwrap_all(value: &mut Value) -> Vec<Path> {
    let mut found = Vec::new();
    match value {
        Value::Secret(inner) => {
            *value = mem::take(inner);
            found = unwrap_all(value);
            found.push(Path::default());
        }
        Value::List(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                found.extend(unwrap_all(item).into_iter().map(|path| path.under(Segment::Index(index))));
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                found.extend(unwrap_all(member).into_iter().map(|path| path.under(Segment::Key(key.clone()))));
            }
        }
        _ => {}
    }
    found
}

impl FromIterator<Path> for Secrets {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

impl Extend<Path> for Secrets {
    fn extend<I: IntoIterator<Item = Path>>(&mut self, paths: I) {
        self.0.extend(paths);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(value: impl Into<Value>) -> Value {
        Value::Secret(Box::new(value.into()))
    }

    #[test]
    fn marks_return_to_their_places_or_to_the_whole_list() {
        let tree = Value::object([("list", Value::List(vec!["open".into(), secret("hidden")]))]);
        let (plain, secrets) = Secrets::split(tree.clone());
        assert_eq!(plain.get("list").item(1), &Value::from("hidden"));
        assert_eq!(secrets.texts(&plain), ["hidden"]);
        assert_eq!(secrets.mark(plain.clone()), tree);
        assert_eq!(secrets.widened().mark(plain.clone()).get("list"), &secret(plain.get("list").clone()));
    }

    #[test]
    fn nested_wrappers_become_one() {
        let (plain, secrets) = Secrets::split(Value::object([("a", secret(Value::object([("b", secret("x"))])))]));
        assert_eq!(secrets.mark(plain).get("a"), &secret(Value::object([("b", "x".into())])));
    }
}
