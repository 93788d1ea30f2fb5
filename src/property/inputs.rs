//! Input trees that no program wrote: for an import, after a refresh, after a failure, and as rules see them.

use super::additions::without_googles_entries;
use super::compare::{counterparts, partners};
use super::table::{Absence, Order};
use super::{Comparison, Place, Property, Type};
use crate::value::{Path, Value};

/// The least that a program must say to get these outputs: no output and no default.
pub fn importable(table: &[Property], outputs: &Value) -> Value {
    let needed = |row: &&Property| row.is_input() && (row.is_required() || !row.is_default(outputs.get(&row.name)));
    let input = |row: &Property| (row.name.clone(), importable_value(&row.kind, outputs.get(&row.name)));
    Value::object(table.iter().filter(needed).map(input))
}

fn importable_value(kind: &Type, value: &Value) -> Value {
    match (kind, value) {
        (Type::Object(table), Value::Object(_)) => importable(table, value),
        (Type::List(element, _), Value::List(items)) => {
            items.iter().map(|item| importable_value(element, item)).collect()
        }
        _ => value.clone(),
    }
}

/// `inputs` with the live value in place of each that has drifted. The others keep their spelling.
pub fn refreshed(table: &[Property], inputs: &Value, live: &Value, comparison: &Comparison) -> Value {
    refreshed_object(table, inputs, live, comparison, &Path::default())
}

fn refreshed_object(table: &[Property], inputs: &Value, live: &Value, comparison: &Comparison, path: &Path) -> Value {
    Value::object(table.iter().map(|row| {
        let given = inputs.get(&row.name);
        let live = &without_googles_entries(row, live.get(&row.name), given, comparison.place);
        let path = path.key(&row.name);
        let value = match (&row.kind, given, live) {
            _ if !comparison.drifted(&row.beside(inputs), given, live, &path) => given.clone(),
            (Type::Object(table), Value::Object(_), Value::Object(_)) => {
                refreshed_object(table, given, live, comparison, &path)
            }
            (Type::List(element, order), Value::List(_), Value::List(items)) => {
                let given = counterparts(element, *order, items, given, comparison.place);
                let element = |(index, (live, given)): (usize, (&Value, &Value))| match (&**element, given) {
                    (Type::Object(table), Value::Object(_)) => {
                        refreshed_object(table, given, live, comparison, &path.index(index))
                    }
                    (_, Value::String(_)) if *order != Order::Significant => given.clone(),
                    _ => importable_value(element, live),
                };
                items.iter().zip(given).enumerate().map(element).collect()
            }
            _ => importable_value(&row.kind, live),
        };
        (row.name.as_str(), value)
    }))
}

/// `applied`, and also what `attempted` adds: a call whose outcome is unknown may have made those ours to clear.
/// A remembered property is left out, since for it "applied" would mean that there is nothing more to send.
pub fn claimed(property: &Property, applied: &Value, attempted: &Value, place: &Place) -> Value {
    let may_be_remembered = property.remembered || property.remembered_if.is_some();
    if may_be_remembered { applied.clone() } else { claimed_value(&property.kind, applied, attempted, place) }
}

fn claimed_value(kind: &Type, applied: &Value, attempted: &Value, place: &Place) -> Value {
    match (kind, applied, attempted) {
        (Type::Object(table), _, Value::Object(_)) => Value::object(
            table.iter().map(|row| (&row.name, claimed(row, applied.get(&row.name), attempted.get(&row.name), place))),
        ),
        (Type::List(element, order), Value::List(before), Value::List(attempted)) => {
            let mut items = before.clone();
            for (item, partner) in attempted.iter().zip(partners(element, *order, attempted, before, place)) {
                match partner {
                    Some(at) => items[at] = claimed_value(element, &before[at], item, place),
                    None => items.push(item.clone()),
                }
            }
            Value::List(items)
        }
        (Type::Map, Value::Object(before), Value::Object(attempted)) => {
            Value::object(attempted.iter().chain(before).map(|(key, value)| (key, value.clone())))
        }
        (Type::Formatted(format), Value::String(before), _) if applied != attempted => {
            format.in_doubt(before, place).into()
        }
        _ => applied.or(attempted).clone(),
    }
}

/// The inputs as they will take effect, for rules to validate. Of an object that `exists`, an omitted property that keeps
/// its live value is unknown; any other has its default.
pub fn with_defaults(table: &[Property], inputs: &Value, exists: bool) -> Value {
    Value::object(table.iter().map(|row| {
        let given = inputs.get(&row.name);
        let displaced = || table.iter().any(|other| other.conflicts_with(row) && inputs.get(&other.name).is_set());
        let keeps_live = row.absence == Absence::KeepsLive;
        let value = match (&row.kind, given) {
            (_, Value::Null) if keeps_live && exists && !displaced() => Value::Unknown,
            (Type::Object(members), Value::Null) if keeps_live => with_defaults(members, given, exists),
            (Type::Object(members), Value::Object(_)) => with_defaults(members, given, exists),
            (Type::List(element, _), Value::List(items)) if !element.members().is_empty() => {
                let filled = |item: &Value| match item {
                    Value::Object(_) => with_defaults(element.members(), item, exists),
                    _ => item.clone(),
                };
                items.iter().map(filled).collect()
            }
            // What Google chooses may depend on the other properties.
            _ if row.computed => given.clone(),
            _ => row.value_in(inputs).clone(),
        };
        (row.name.as_str(), value)
    }))
}
