//! Property bags from the engine and replies from Google, through every table.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mig::plugin::wire::{from_struct, to_struct};
use mig::property::{Findings, Place, Type, check, decode, encode, normalize};
use mig::value::{Secrets, Value};
use prost::Message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let place = Place::anywhere();
    let decoded = from_struct(prost_types::Struct::decode(bytes).ok());
    for resource in mig::resources::resources() {
        let table = &resource.definition().table;
        let Ok(shaped) = tree(&Type::Object(table.clone()), &mut Unstructured::new(bytes)) else { continue };
        for given in [decoded.clone(), from_struct(Some(to_struct(&shaped)))] {
            let (plain, _) = Secrets::split(given);
            let mut findings = Findings::default();
            let inputs = normalize(table, &check(table, &plain, &mut findings), &place);
            let body = encode(table, &inputs, &place);
            if findings.errors.is_empty() && !inputs.has_unknown() {
                decode(table, &body.unwrap(), &place).unwrap();
            }
            resource.judge(&inputs, &Value::Null, &mut findings);
            decode(table, &plain.to_json().unwrap_or_default(), &place).ok();
        }
    }
});

/// A tree that mostly has the declared shape, since random bytes would not get past the first key.
fn tree(kind: &Type, bytes: &mut Unstructured) -> Result<Value> {
    Ok(match (bytes.int_in_range(0..=15)?, kind) {
        (0, _) => Value::Null,
        (1, _) => Value::Unknown,
        (2, _) => Value::Secret(Box::new(tree(kind, bytes)?)),
        (3, _) => Value::Number(bytes.arbitrary()?),
        (4, _) | (_, Type::Text | Type::Formatted(_)) => bytes.arbitrary::<&str>()?.into(),
        (5, _) | (_, Type::Bool) => Value::Bool(bytes.arbitrary()?),
        (6, _) | (_, Type::Map) => Value::object([(bytes.arbitrary::<&str>()?, tree(&Type::Text, bytes)?)]),
        (_, Type::Integer(_) | Type::Number) => i64::from(bytes.arbitrary::<i8>()?).into(),
        (_, Type::Choice(choices)) => (*bytes.choose(choices)?).into(),
        (_, Type::List(element, _)) => {
            (0..bytes.int_in_range(0..=3)?).map(|_| tree(element, bytes)).collect::<Result<_>>()?
        }
        (_, Type::Object(rows)) => {
            let members = rows.iter().map(|row| Ok((&row.name, tree(&row.kind, bytes)?)));
            Value::object(members.collect::<Result<Vec<_>>>()?)
        }
    })
}
