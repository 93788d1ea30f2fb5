//! Pulumi's property bags as JSON, markers and all. It uses none of the provider's own conversions.

use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};
use serde_json::{Value as Json, json};

const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

pub fn unknown() -> Json {
    json!("04da6b54-80e4-46f7-96ec-b56ff0331ba9")
}

pub fn secret(value: impl Into<Json>) -> Json {
    json!({ SIGNATURE: SECRET, "value": value.into() })
}

pub fn is_secret(value: &Json) -> bool {
    value[SIGNATURE] == SECRET
}

pub fn has_secret(value: &Json) -> bool {
    value.to_string().contains(SECRET)
}

/// Without its secret wrappers.
pub fn revealed(value: &Json) -> Json {
    match value {
        _ if is_secret(value) => revealed(&value["value"]),
        Json::Array(items) => items.iter().map(revealed).collect(),
        Json::Object(members) => members.iter().map(|(key, value)| (key, revealed(value))).collect(),
        _ => value.clone(),
    }
}

/// `None` for null.
pub fn bag(json: &Json) -> Option<Struct> {
    Some(Struct { fields: json.as_object()?.iter().map(|(key, value)| (key.clone(), to_wire(value))).collect() })
}

pub fn json_of(bag: Option<Struct>) -> Json {
    bag.map_or(Json::Null, |bag| bag.fields.into_iter().map(|(key, value)| (key, from_wire(value))).collect())
}

fn to_wire(json: &Json) -> Value {
    Value::from(match json {
        Json::Null => Kind::NullValue(0),
        Json::Bool(flag) => Kind::BoolValue(*flag),
        Json::Number(number) => Kind::NumberValue(number.as_f64().unwrap()),
        Json::String(text) => Kind::StringValue(text.clone()),
        Json::Array(items) => Kind::ListValue(ListValue { values: items.iter().map(to_wire).collect() }),
        Json::Object(_) => Kind::StructValue(bag(json).unwrap()),
    })
}

fn from_wire(value: Value) -> Json {
    match value.kind.unwrap() {
        Kind::NullValue(_) => Json::Null,
        Kind::BoolValue(flag) => flag.into(),
        Kind::NumberValue(number) if number.fract() == 0.0 && number.abs() < 1e15 => (number as i64).into(),
        Kind::NumberValue(number) => number.into(),
        Kind::StringValue(text) => text.into(),
        Kind::ListValue(list) => list.values.into_iter().map(from_wire).collect(),
        Kind::StructValue(bag) => json_of(Some(bag)),
    }
}
