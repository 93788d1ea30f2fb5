//! Outputs beyond what a reply holds: those that only we know, and those that a preview predicts.

use super::compare::{counterparts, partners};
use super::table::Absence;
use super::{Place, Property, Type};
use crate::value::Value;

/// Completes decoded outputs. From `applied` come the values that Google does not return and the order of sets; from
/// `previous` outputs comes the spelling of each link that still names the same object.
pub fn with_known(table: &[Property], live: &Value, applied: &Value, previous: &Value, place: &Place) -> Value {
    Value::object(table.iter().map(|row| {
        let value = if row.is_readable() {
            known_value(&row.kind, live.get(&row.name), applied.get(&row.name), previous.get(&row.name), place)
        } else {
            row.value_in(applied).or(&row.least_output()).clone()
        };
        (row.name.as_str(), value)
    }))
}

fn known_value(kind: &Type, live: &Value, applied: &Value, previous: &Value, place: &Place) -> Value {
    match (kind, live, previous) {
        (Type::Object(table), Value::Object(_), _) => with_known(table, live, applied, previous, place),
        (Type::Object(table), Value::Null, _) => with_known(table, live, applied, previous, place).unless_empty(),
        (Type::List(element, order), Value::List(items), _) => {
            let in_applied = partners(element, *order, items, applied.items(), place);
            let previous = counterparts(element, *order, items, previous, place);
            let mut elements: Vec<_> = items.iter().zip(in_applied).zip(previous).collect();
            elements.sort_by_key(|((_, position), _)| position.unwrap_or(usize::MAX));
            let complete = |((item, position), previous): ((&Value, Option<usize>), &Value)| {
                known_value(element, item, position.map_or(&Value::Null, |at| applied.item(at)), previous, place)
            };
            elements.into_iter().map(complete).collect()
        }
        (Type::Formatted(format), Value::String(now), Value::String(before))
            if !format.is_short(before) && format.same(before, now, Some(now), place) =>
        {
            previous.clone()
        }
        _ => live.clone(),
    }
}

/// The outputs of an object that is yet to be made from `inputs`. `pending` stands for what Google will choose,
/// and for links while the `place` that they may be relative to is unknown.
pub fn predicted(table: &[Property], inputs: &Value, pending: &Value, place: Option<&Place>) -> Value {
    Value::object(table.iter().map(|row| {
        let chosen_by_google = !row.is_input() || row.absence == Absence::KeepsLive;
        let value = match row.value_in(inputs) {
            _ if row.computed && inputs.get(&row.name).is_null() => pending.clone(),
            Value::Null if chosen_by_google => pending.clone(),
            value => predicted_value(&row.kind, value, pending, place),
        };
        (row.name.as_str(), value)
    }))
}

fn predicted_value(kind: &Type, value: &Value, pending: &Value, place: Option<&Place>) -> Value {
    match (kind, value) {
        (Type::Object(table), Value::Object(_)) => predicted(table, value, pending, place),
        (Type::List(element, _), Value::List(items)) => {
            items.iter().map(|item| predicted_value(element, item, pending, place)).collect()
        }
        (Type::Formatted(format), Value::String(text)) => match place {
            _ if format.is_short(text) => pending.or(value).clone(),
            Some(place) => format.stored(text, place).into(),
            None if format.stored(text, &Place::anywhere()) == *text => value.clone(),
            None => pending.clone(),
        },
        _ => value.clone(),
    }
}

impl Property {
    /// This output after an update that is yet to be made. `desired` is `None` if the update does not touch it.
    pub fn after_update(&self, before: &Value, desired: Option<&Value>, place: &Place) -> Value {
        match desired {
            _ if self.volatile => Value::Unknown,
            Some(desired) => {
                let stored = predicted_value(&self.kind, desired, &Value::Null, Some(place));
                known_value(&self.kind, &stored, desired, before, place)
            }
            None => before.clone(),
        }
    }
}
