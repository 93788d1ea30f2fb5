//! The property tree that Pulumi exchanges, and paths into it.

mod path;
mod secrets;

use std::collections::BTreeMap;

use serde_json::Value as Json;

pub use path::{Path, Pattern, Segment};
pub use secrets::Secrets;

pub type Map = BTreeMap<String, Value>;

/// `Null` also stands for "absent". Logic works on trees without `Secret`: see [`Secrets`].
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Value>),
    Object(Map),
    /// Not known until the preview is over. It may stand for any value, or for none.
    Unknown,
    Secret(Box<Value>),
}

/// The largest whole number up to which a double is exact.
pub const MAX_EXACT_INTEGER: i64 = 1 << 53;

static NO_MEMBERS: Map = Map::new();

impl Value {
    /// An object of the members that are not null.
    pub fn object<K: Into<String>>(members: impl IntoIterator<Item = (K, Value)>) -> Self {
        let present = members.into_iter().filter(|(_, value)| !value.is_null());
        Self::Object(present.map(|(key, value)| (key.into(), value)).collect())
    }

    /// A member. Whatever lies inside an unknown is unknown.
    pub fn get(&self, key: &str) -> &Value {
        match self {
            Self::Unknown => self,
            _ => self.members().get(key).unwrap_or(&Self::Null),
        }
    }

    /// A nested member, such as `updatePolicy.type`.
    pub fn at(&self, dotted: &str) -> &Value {
        dotted.split('.').fold(self, Self::get)
    }

    pub fn item(&self, index: usize) -> &Value {
        match self {
            Self::Unknown => self,
            _ => self.items().get(index).unwrap_or(&Self::Null),
        }
    }

    pub fn find(&self, path: &Path) -> &Value {
        path.segments().iter().fold(self, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.item(*index),
        })
    }

    /// Whether there is a value at `segments`, in whichever element of each list on the way.
    pub fn has_like(&self, segments: &[Segment]) -> bool {
        match segments.split_first() {
            None => !self.is_null(),
            Some((Segment::Key(key), rest)) => self.get(key).has_like(rest),
            Some((Segment::Index(_), rest)) => self.items().iter().any(|item| item.has_like(rest)),
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        match self {
            Self::Object(members) => members.get_mut(key),
            _ => None,
        }
    }

    /// An object with just these members of this one.
    pub fn only(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::object(keys.into_iter().map(|key| (key.as_ref().to_owned(), self.get(key.as_ref()).clone())))
    }

    pub fn find_mut(&mut self, path: &Path) -> Option<&mut Value> {
        path.segments().iter().try_fold(self, |value, segment| match segment {
            Segment::Key(key) => value.get_mut(key),
            Segment::Index(index) => value.items_mut().get_mut(*index),
        })
    }

    /// Sets a member of an object or of null; a null value removes it.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        match (self, value.into()) {
            (Self::Object(members), Self::Null) => drop(members.remove(key)),
            (Self::Object(members), value) => drop(members.insert(key.to_owned(), value)),
            (this @ Self::Null, value) if !value.is_null() => *this = Self::object([(key, value)]),
            _ => {}
        }
    }

    /// As `set`, for a nested member. It makes the objects on the way.
    pub fn set_at(&mut self, dotted: &str, value: Value) {
        let Some((key, rest)) = dotted.split_once('.') else { return self.set(dotted, value) };
        let mut member = self.get(key).clone();
        member.set_at(rest, value);
        self.set(key, member);
    }

    pub fn members(&self) -> &Map {
        match self {
            Self::Object(members) => members,
            _ => &NO_MEMBERS,
        }
    }

    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Value] {
        match self {
            Self::List(items) => items,
            _ => &mut [],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Number(n) if n.fract() == 0.0 && n.abs() <= MAX_EXACT_INTEGER as f64 => Some(n as i64),
            _ => None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }

    pub fn is_true(&self) -> bool {
        *self == Self::Bool(true)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    /// Known to be present.
    pub fn is_set(&self) -> bool {
        !self.is_null() && !self.is_unknown()
    }

    pub fn has_unknown(&self) -> bool {
        match self {
            Self::Unknown => true,
            Self::Secret(inner) => inner.has_unknown(),
            _ => self.items().iter().chain(self.members().values()).any(Self::has_unknown),
        }
    }

    /// About how many bytes it takes on the wire.
    pub fn size(&self) -> usize {
        const FRAMING: usize = 8;
        FRAMING
            + match self {
                Self::String(text) => text.len(),
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Object(members) => members.iter().map(|(key, value)| key.len() + value.size()).sum(),
                Self::Secret(inner) => inner.size(),
                _ => 0,
            }
    }

    pub fn or<'a>(&'a self, fallback: &'a Value) -> &'a Value {
        if self.is_null() { fallback } else { self }
    }

    /// Null in place of an empty string, list or object. Zero and false are values.
    pub fn unless_empty(self) -> Value {
        match &self {
            Self::String(text) if text.is_empty() => Self::Null,
            Self::List(items) if items.is_empty() => Self::Null,
            Self::Object(members) if members.is_empty() => Self::Null,
            _ => self,
        }
    }

    /// Plain JSON, with secrets in the clear; `None` if anything is unknown.
    pub fn to_json(&self) -> Option<Json> {
        Some(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::from(*flag),
            Self::Number(n) => self.as_integer().map_or_else(|| Json::from(*n), Json::from),
            Self::String(text) => Json::from(text.as_str()),
            Self::List(items) => items.iter().map(Self::to_json).collect::<Option<Json>>()?,
            Self::Object(members) => {
                members.iter().map(|(key, value)| Some((key, value.to_json()?))).collect::<Option<Json>>()?
            }
            Self::Secret(inner) => inner.to_json()?,
            Self::Unknown => return None,
        })
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(n) => n.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => items.into_iter().map(Self::from).collect(),
            Json::Object(members) => Self::Object(members.into_iter().map(|(key, json)| (key, json.into())).collect()),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number as f64)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}
