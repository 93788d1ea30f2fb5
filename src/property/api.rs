//! Between a property tree and the API's JSON.

use serde_json::{Map as JsonMap, Value as Json, json};

use super::table::{DefaultSent, Order, Traffic, row};
use super::{Place, Property, Type, apply_patch};
use crate::value::{Path, Value};

/// How the API's shape for a property differs from the program's.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// A 64-bit integer, which travels as a string.
    Int64,
    /// A single value here, a list of one there.
    InList,
    /// A list of one here, a single value there.
    OnlyElement,
    /// A list of objects here, a map by this member there.
    Keyed(&'static str),
    /// A list of objects with these two members here, a plain map there.
    Entries(&'static str, &'static str),
    /// A list of scalars here, a list of objects with this one field there.
    Wrapped(&'static str),
    /// A map here, a list of objects with `key` and `value` there.
    Items,
    /// A map of JSON texts here, a map of the objects that they spell there.
    Documents,
    /// Text here, a number there.
    Numeral,
    /// `TRUE` or `FALSE` here, a boolean there.
    Flag,
    /// True here, false there.
    Negated,
    /// A block that is present or absent here, and that has `enabled` there.
    Switched,
}

#[derive(Debug, thiserror::Error)]
pub enum ApiFormError {
    #[error("{0} is still unknown")]
    Unknown(Path),
    #[error("{0} has a value that did not pass the provider's check")]
    Unchecked(Path),
    #[error("the reply has a value of an unexpected type for {0}")]
    Mistyped(Path),
}

/// The request body for a normalized tree. It refuses unknowns.
pub fn encode(table: &[Property], tree: &Value, place: &Place) -> Result<Json, ApiFormError> {
    encode_object(table, tree, place, &Path::default())
}

/// The outputs that a reply holds, with defaults filled in.
pub fn decode(table: &[Property], reply: &Json, place: &Place) -> Result<Value, ApiFormError> {
    decode_object(table, reply, place, &Path::default())
}

/// The row at a dotted path, and the keys that lead to its value in the API's object.
pub fn locate<'a>(table: &'a [Property], dotted: &str) -> Option<(&'a Property, Vec<&'static str>)> {
    let (name, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
    let outer = row(table, name)?;
    let (found, inner_keys) = if rest.is_empty() { (outer, Vec::new()) } else { locate(outer.kind.members(), rest)? };
    Some((found, keys_of(outer.fields.first()?).chain(inner_keys).collect()))
}

fn encode_object(table: &[Property], tree: &Value, place: &Place, path: &Path) -> Result<Json, ApiFormError> {
    let mut body = json!({});
    for property in table.iter().filter(|row| row.is_input() && row.traffic != Traffic::None) {
        let value = match (property.default_sent, tree.get(&property.name)) {
            (DefaultSent::Always, given) => given.or(&property.default),
            (DefaultSent::Never, given) if *given == property.default => &Value::Null,
            (_, given) => given,
        };
        if !value.is_null() {
            let json = property.form.to_api(encode_value(&property.kind, value, place, &path.key(&property.name))?);
            for field in &property.fields {
                apply_patch(keys_of(field).fold(&mut body, |object, key| &mut object[key]), &json);
            }
        }
    }
    Ok(body)
}

fn keys_of(field: &str) -> impl Iterator<Item = &str> {
    field.split('.').filter(|key| !key.is_empty())
}

fn encode_value(kind: &Type, value: &Value, place: &Place, path: &Path) -> Result<Json, ApiFormError> {
    match (kind, value) {
        (_, Value::Unknown) => Err(ApiFormError::Unknown(path.clone())),
        (Type::Object(table), Value::Object(_)) => encode_object(table, value, place, path),
        (Type::List(element, order), Value::List(items)) => {
            let encoded =
                items.iter().enumerate().map(|(at, item)| encode_value(element, item, place, &path.index(at)));
            let mut encoded = encoded.collect::<Result<Vec<_>, _>>()?;
            if *order != Order::Significant {
                // Equal sets must give equal JSON, or a patch would resend them.
                encoded.sort_by_cached_key(Json::to_string);
            }
            Ok(encoded.into())
        }
        (Type::Object(_) | Type::List(..), _) => Err(ApiFormError::Unchecked(path.clone())),
        (Type::Formatted(format), Value::String(text)) => {
            Ok(format.canonical(text, place).unwrap_or_else(|| text.clone()).into())
        }
        _ => value.to_json().ok_or_else(|| ApiFormError::Unknown(path.clone())),
    }
}

fn decode_object(table: &[Property], reply: &Json, place: &Place, path: &Path) -> Result<Value, ApiFormError> {
    let mut outputs = Value::Object(Default::default());
    for property in table.iter().filter(|row| row.is_readable()) {
        let path = path.key(&property.name);
        let mut found = property.fields.iter().map(|field| keys_of(field).fold(reply, |object, key| &object[key]));
        let json = match found.find(|json| !json.is_null()) {
            Some(json) => {
                let read = property.reader.map_or_else(|| property.form.to_program(json), |reader| reader(json));
                read.ok_or_else(|| ApiFormError::Mistyped(path.clone()))?
            }
            None if property.always_output && matches!(property.kind, Type::Object(_)) => json!({}),
            None => Json::Null,
        };
        let value = decode_value(&property.kind, &json, place, &path)?.unless_empty();
        outputs.set(
            &property.name,
            value.or(&property.unreported).or(&property.default).or(&property.least_output()).clone(),
        );
    }
    Ok(outputs)
}

fn decode_value(kind: &Type, json: &Json, place: &Place, path: &Path) -> Result<Value, ApiFormError> {
    let mistyped = || ApiFormError::Mistyped(path.clone());
    match (kind, json) {
        (Type::Object(table), Json::Object(_)) => decode_object(table, json, place, path),
        (Type::List(element, _), Json::Array(items)) => {
            let present = items.iter().filter(|item| !item.is_null()).enumerate();
            present.map(|(at, item)| decode_value(element, item, place, &path.index(at))).collect()
        }
        (Type::Formatted(format), Json::String(text)) => Ok(format.stored(text, place).into()),
        (Type::Integer(_) | Type::Number, Json::String(digits)) => {
            digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Number).ok_or_else(mistyped)
        }
        (Type::Map, Json::Object(entries)) if entries.values().all(Json::is_string) => Ok(json.clone().into()),
        (_, Json::Null)
        | (Type::Integer(_) | Type::Number, Json::Number(_))
        | (Type::Text | Type::Choice(_), Json::String(_))
        | (Type::Bool, Json::Bool(_)) => Ok(json.clone().into()),
        _ => Err(mistyped()),
    }
}

impl Form {
    fn to_api(self, json: Json) -> Json {
        let name_in = |item: &Json, key: &str| item[key].as_str().unwrap_or_default().to_owned();
        match (self, json) {
            (Self::Int64, Json::Number(number)) => number.to_string().into(),
            (Self::InList, json) => json!([json]),
            (Self::OnlyElement, Json::Array(items)) => items.into_iter().next().unwrap_or_default(),
            (Self::Keyed(key), Json::Array(items)) => {
                let entry = |mut item: Json| {
                    let name = name_in(&item, key);
                    item.as_object_mut().map(|members| members.remove(key));
                    (name, item)
                };
                items.into_iter().map(entry).collect()
            }
            (Self::Entries(key, value), Json::Array(items)) => {
                items.iter().map(|item| (name_in(item, key), name_in(item, value))).collect()
            }
            (Self::Wrapped(field), Json::Array(items)) => {
                items.into_iter().map(|item| json!({ field: item })).collect()
            }
            (Self::Items, Json::Object(entries)) => {
                entries.into_iter().map(|(key, value)| json!({ "key": key, "value": value })).collect()
            }
            (Self::Documents, Json::Object(entries)) => {
                entries.into_iter().map(|(key, text)| (key, text.as_str().and_then(document).unwrap_or(text))).collect()
            }
            (Self::Numeral, Json::String(digits)) => digits.parse::<i64>().map_or(digits.into(), Json::from),
            (Self::Flag, Json::String(word)) => (word == "TRUE").into(),
            (Self::Negated, Json::Bool(flag)) => (!flag).into(),
            (Self::Switched, Json::Object(members)) => {
                members.into_iter().chain([("enabled".into(), true.into())]).collect()
            }
            (_, json) => json,
        }
    }

    fn to_program(self, json: &Json) -> Option<Json> {
        Some(match self {
            Self::Plain | Self::Int64 => json.clone(),
            Self::InList => json.as_array()?.first().cloned().unwrap_or_default(),
            Self::OnlyElement => json!([json]),
            Self::Keyed(key) => {
                let element = |(name, entry): (&String, &Json)| {
                    let mut members: JsonMap<_, _> = entry.as_object()?.clone();
                    members.insert(key.to_owned(), name.as_str().into());
                    Some(members)
                };
                json.as_object()?.iter().map(element).collect::<Option<Json>>()?
            }
            Self::Entries(key, value) => {
                json.as_object()?.iter().map(|(name, entry)| json!({ key: name, value: entry })).collect()
            }
            Self::Wrapped(field) => json.as_array()?.iter().map(|item| item[field].clone()).collect(),
            Self::Items => {
                let entry = |item| Some((Json::as_str(Json::get(item, "key")?)?, item["value"].as_str().unwrap_or("")));
                json.as_array()?.iter().map(entry).collect::<Option<Json>>()?
            }
            Self::Documents => json.as_object()?.iter().map(|(key, entry)| (key, entry.to_string())).collect(),
            Self::Numeral => json.as_i64()?.to_string().into(),
            Self::Flag => json.as_bool()?.to_string().to_ascii_uppercase().into(),
            Self::Negated => (!json.as_bool()?).into(),
            Self::Switched if json["enabled"] == true => json.clone(),
            Self::Switched => Json::Null,
        })
    }
}

/// The JSON object that `text` spells.
pub(super) fn document(text: &str) -> Option<Json> {
    serde_json::from_str(text).ok().filter(Json::is_object)
}
