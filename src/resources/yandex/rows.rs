//! The kinds of row in the result. As in pulumi-yandex each is always present, if only as a zero, and a block is a list.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use crate::property::{Form, Property, Table, Type};

const GIBIBYTE: u64 = 1 << 30;

pub fn row(name: &'static str, kind: Type, description: &'static str) -> Property {
    Property::new(name, kind, description).output().always()
}

pub fn text(name: &'static str, description: &'static str) -> Property {
    row(name, Type::Text, description)
}

pub fn count(name: &'static str, description: &'static str) -> Property {
    row(name, Type::COUNT, description)
}

/// The API leaves out the first of `values`, as it does every zero.
pub fn choice(name: &'static str, values: &'static [&'static str], description: &'static str) -> Property {
    row(name, Type::Choice(values), description).unreported_means(values.first().copied().unwrap_or_default())
}

/// A list of one if the API has the object, and otherwise an empty list.
pub fn block(name: &'static str, members: Table, description: &'static str) -> Property {
    row(name, Type::list_of(members), description).form(Form::OnlyElement)
}

/// Whether the API has the object, however empty.
pub fn presence(name: &'static str, description: &'static str) -> Property {
    row(name, Type::Bool, description).read_with(|object| object.is_object().then_some(true.into()))
}

/// Whole seconds, from a duration such as `90.500s`.
pub fn seconds(name: &'static str, description: &'static str) -> Property {
    count(name, description).read_with(|span| Some(span.as_str()?.parse::<SignedDuration>().ok()?.as_secs().into()))
}

/// RFC 3339 in UTC, without fractions of a second.
pub fn instant(name: &'static str, description: &'static str) -> Property {
    text(name, description).read_with(|time| Some(format!("{:.0}", time.as_str()?.parse::<Timestamp>().ok()?).into()))
}

pub fn gibibytes(name: &'static str, description: &'static str) -> Property {
    row(name, Type::Number, description).read_with(|size| Some((bytes(size)? as f64 / GIBIBYTE as f64).into()))
}

pub fn whole_gibibytes(name: &'static str, description: &'static str) -> Property {
    count(name, description).read_with(|size| Some((bytes(size)? / GIBIBYTE).into()))
}

/// Protobuf's JSON writes a 64-bit integer as a string, and allows a number.
fn bytes(size: &Json) -> Option<u64> {
    size.as_u64().or_else(|| size.as_str()?.parse().ok())
}
