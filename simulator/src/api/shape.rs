//! The declared form of a document, which drives reading a body, tidying it for storage and writing a reply.

use serde_json::{Map, Value, json};

use super::error::{ApiError, Result};
use super::link::{Link, Place, Scope, Version};

pub type Fields = &'static [(&'static str, Shape)];

pub enum Shape {
    Text,
    Bool,
    Int32,
    /// Stored and returned as a string.
    Int64,
    Float,
    /// Seconds with an `s`, such as `1.5s`.
    Seconds,
    Enum(&'static [&'static str]),
    /// A link to an object of this collection, or of any of several with `|` between them.
    LinkTo(&'static str),
    ZoneLink,
    List(&'static Shape),
    MapOf(&'static Shape),
    /// Refuses fields that it does not list.
    Object(Fields),
    /// An object that stays even when empty: its presence is a setting, or Google returns it as it was sent.
    Marker(Fields),
    /// Keeps fields that it does not list as they come.
    Open(Fields),
    /// A field that v1 neither takes nor returns.
    Beta(&'static Shape),
    /// Taken, and never returned.
    InputOnly(&'static Shape),
    /// Ignored in a request.
    OutputOnly,
}

pub const TEXTS: Shape = Shape::List(&Shape::Text);
pub const TEXT_MAP: Shape = Shape::MapOf(&Shape::Text);

/// The shape of whatever an open object does not list.
const UNLISTED: Shape = Shape::Open(&[]);

fn listed(fields: Fields, name: &str) -> Option<&'static Shape> {
    fields.iter().find(|(field, _)| *field == name).map(|(_, shape)| shape)
}

pub struct Reader<'a> {
    pub project: &'a str,
    pub version: Version,
}

impl Reader<'_> {
    /// Checks `value` and returns its canonical form. Nulls in objects stay, because a patch needs them.
    pub fn read(&self, shape: &Shape, value: &Value, path: &str) -> Result<Value> {
        let mistyped = |expected: &str| {
            let message = format!("Invalid JSON payload received. Invalid value at '{path}' ({expected}), {value}");
            ApiError::new(400, "invalid", message)
        };
        match (shape, value) {
            (Shape::Beta(inner) | Shape::InputOnly(inner), _) => self.read(inner, value, path),
            (Shape::OutputOnly, _) => Ok(Value::Null),
            (Shape::Text, Value::String(_)) | (Shape::Bool, Value::Bool(_)) | (Shape::Float, Value::Number(_)) => {
                Ok(value.clone())
            }
            (Shape::Text, _) => Err(mistyped("TYPE_STRING")),
            (Shape::Bool, _) => Err(mistyped("TYPE_BOOL")),
            (Shape::Float, _) => Err(mistyped("TYPE_DOUBLE")),
            (Shape::Int32, _) => integer(value)
                .and_then(|n| i32::try_from(n).ok())
                .map(Value::from)
                .ok_or_else(|| mistyped("TYPE_INT32")),
            (Shape::Int64, _) => integer(value).map(|n| json!(n.to_string())).ok_or_else(|| mistyped("TYPE_INT64")),
            (Shape::Seconds, Value::String(text)) if is_seconds(text) => Ok(value.clone()),
            (Shape::Seconds, _) => Err(mistyped("type.googleapis.com/google.protobuf.Duration")),
            // Clients send an empty string for a choice or a link that is not set.
            (Shape::Enum(_) | Shape::LinkTo(_), Value::String(text)) if text.is_empty() => Ok(Value::Null),
            (Shape::Enum(names), Value::String(name)) if names.contains(&name.as_str()) => Ok(value.clone()),
            (Shape::Enum(names), _) => Err(mistyped(&format!("one of {}", names.join(", ")))),
            (Shape::LinkTo(collection), Value::String(text)) => Link::parse(text, self.project)
                .filter(|link| collection.split('|').any(|one| link.collection == one))
                .map(|link| json!(link.to_string()))
                .ok_or_else(|| ApiError::malformed_link(path, text)),
            (Shape::ZoneLink, Value::String(text)) => Place::parse(text, self.project)
                .filter(|place| matches!(place.scope, Scope::Zone(_)))
                .map(|place| json!(place.to_string()))
                .ok_or_else(|| ApiError::malformed_link(path, text)),
            (Shape::LinkTo(_) | Shape::ZoneLink, _) => Err(mistyped("TYPE_STRING")),
            (Shape::List(element), Value::Array(items)) => (items.iter().enumerate())
                .filter(|(_, item)| !item.is_null())
                .map(|(index, item)| self.read(element, item, &format!("{path}[{index}]")))
                .collect(),
            (Shape::List(_), _) => Err(mistyped("a list")),
            (Shape::MapOf(entry), Value::Object(entries)) => (entries.iter())
                .map(|(key, value)| Ok((key.clone(), self.read_member(entry, value, path, key)?)))
                .collect(),
            (Shape::Object(fields) | Shape::Marker(fields), Value::Object(members)) => {
                self.read_object(fields, false, members, path)
            }
            (Shape::Open(fields), Value::Object(members)) => self.read_object(fields, true, members, path),
            (Shape::MapOf(_) | Shape::Object(_) | Shape::Marker(_) | Shape::Open(_), _) => {
                Err(mistyped("TYPE_MESSAGE"))
            }
        }
    }

    fn read_object(&self, fields: Fields, is_open: bool, members: &Map<String, Value>, path: &str) -> Result<Value> {
        let mut object = Map::new();
        for (name, value) in members {
            let shape = listed(fields, name);
            let is_beta_in_v1 = matches!(shape, Some(Shape::Beta(_))) && self.version == Version::V1;
            let value = match shape {
                Some(Shape::OutputOnly) => continue,
                Some(shape) if !is_beta_in_v1 => self.read_member(shape, value, path, name)?,
                None if is_open => value.clone(),
                _ => {
                    let problem = format!("Unknown name \"{name}\" at '{path}': Cannot find field.");
                    return Err(ApiError::new(400, "invalid", format!("Invalid JSON payload received. {problem}")));
                }
            };
            object.insert(name.clone(), value);
        }
        Ok(Value::Object(object))
    }

    fn read_member(&self, shape: &Shape, value: &Value, parent: &str, name: &str) -> Result<Value> {
        if value.is_null() { Ok(Value::Null) } else { self.read(shape, value, &format!("{parent}.{name}")) }
    }
}

/// JSON for protocol buffers lets any integer be written as a number or as a string.
fn integer(value: &Value) -> Option<i64> {
    match value {
        Value::Number(number) => number.as_i64().or_else(|| number.to_string().strip_suffix(".0")?.parse().ok()),
        Value::String(text) => text.parse().ok(),
        _ => None,
    }
}

fn is_seconds(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_suffix('s').is_some_and(|number| number.splitn(2, '.').all(is_digits))
}

impl Shape {
    /// Drops what says nothing: nulls, empty lists and maps, and empty blocks other than markers and open ones.
    pub fn tidy(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.retain_mut(|item| {
                self.child("").tidy(item);
                !item.is_null()
            }),
            Value::Object(members) => members.retain(|name, member| {
                let shape = self.child(name);
                shape.tidy(member);
                let may_be_empty =
                    matches!(self.bare(), Self::MapOf(_)) || matches!(shape.bare(), Self::Open(_) | Self::Marker(_));
                match member {
                    Value::Null => false,
                    Value::Array(items) => !items.is_empty(),
                    Value::Object(members) => may_be_empty || !members.is_empty(),
                    _ => true,
                }
            }),
            _ => {}
        }
    }

    /// A stored document as `version` of the API returns it.
    pub fn write(&self, value: &Value, version: Version) -> Value {
        match (self.bare(), value) {
            (Self::LinkTo(_) | Self::ZoneLink, Value::String(path)) => version.url(path).into(),
            (_, Value::Array(items)) => items.iter().map(|item| self.child("").write(item, version)).collect(),
            (_, Value::Object(members)) => (members.iter())
                .map(|(name, member)| (name, member, self.child(name)))
                .filter(|(.., shape)| shape.is_returned(version))
                .map(|(name, member, shape)| (name.clone(), shape.write(member, version)))
                .collect(),
            _ => value.clone(),
        }
    }

    /// Whether a dotted path leads through declared objects to a field.
    pub fn has_field(&self, path: &str) -> bool {
        let member = |shape: &Self, name| match shape.bare() {
            Self::Object(fields) | Self::Marker(fields) => listed(fields, name),
            _ => None,
        };
        path.split('.').try_fold(self, member).is_some()
    }

    fn is_returned(&self, version: Version) -> bool {
        match self {
            Self::InputOnly(_) => false,
            Self::Beta(inner) => version == Version::Beta && inner.is_returned(version),
            _ => true,
        }
    }

    fn bare(&self) -> &Self {
        match self {
            Self::Beta(inner) | Self::InputOnly(inner) => inner.bare(),
            _ => self,
        }
    }

    /// The shape of a member, an entry or an element.
    fn child(&self, name: &str) -> &'static Self {
        match self.bare() {
            Self::List(inner) | Self::MapOf(inner) => inner,
            Self::Object(fields) | Self::Marker(fields) | Self::Open(fields) => {
                listed(fields, name).unwrap_or(&UNLISTED)
            }
            _ => &UNLISTED,
        }
    }
}
