//! Property trees as protobuf `Struct`s, with Pulumi's markers for unknowns and secrets.

use prost_types::value::Kind;
use prost_types::{ListValue, Struct};

use crate::value::Value;

const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const RESOURCE_REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
const OUTPUT: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";

/// One for each type. The first, a string's, serves for any.
const UNKNOWNS: [&str; 7] = [
    "04da6b54-80e4-46f7-96ec-b56ff0331ba9",
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

/// An absent bag is an empty one. The protobuf decoder has already bounded the depth.
pub fn from_struct(bag: Option<Struct>) -> Value {
    Value::Object(bag.unwrap_or_default().fields.into_iter().map(|(key, value)| (key, from_wire(value))).collect())
}

pub fn to_struct(tree: &Value) -> Struct {
    Struct { fields: tree.members().iter().map(|(key, value)| (key.clone(), to_wire(value))).collect() }
}

fn from_wire(value: prost_types::Value) -> Value {
    match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => Value::Bool(flag),
        Some(Kind::NumberValue(number)) => Value::Number(number),
        Some(Kind::StringValue(text)) if UNKNOWNS.contains(&text.as_str()) => Value::Unknown,
        Some(Kind::StringValue(text)) => Value::String(text),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(from_wire).collect(),
        Some(Kind::StructValue(bag)) => from_signed(from_struct(Some(bag))),
    }
}

/// An asset or an archive stays an object, which Check then refuses by its path.
fn from_signed(object: Value) -> Value {
    match object.get(SIGNATURE_KEY).as_str() {
        Some(SECRET) => Value::Secret(Box::new(object.get("value").clone())),
        // A resource where an id is expected means its id, which is empty during a preview.
        Some(RESOURCE_REFERENCE) => match object.get("id") {
            id if id.is("") => Value::Unknown,
            id => id.or(object.get("urn")).clone(),
        },
        Some(OUTPUT) => {
            let value = object.members().get("value").cloned().unwrap_or(Value::Unknown);
            if object.get("secret").is_true() { Value::Secret(Box::new(value)) } else { value }
        }
        _ => object,
    }
}

fn to_wire(value: &Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::Number(number) => Kind::NumberValue(*number),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Unknown => Kind::StringValue(UNKNOWNS[0].into()),
        Value::List(items) => Kind::ListValue(ListValue { values: items.iter().map(to_wire).collect() }),
        Value::Object(_) => Kind::StructValue(to_struct(value)),
        Value::Secret(inner) => {
            let fields = [(SIGNATURE_KEY.into(), SECRET.into()), ("value".into(), to_wire(inner))];
            Kind::StructValue(Struct { fields: fields.into() })
        }
    };
    kind.into()
}
