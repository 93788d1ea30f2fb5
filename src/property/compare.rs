//! When two values mean the same, and which elements of two lists belong together.

use super::table::{Order, row};
use super::{Place, Property, Type};
use crate::value::Value;

/// Whether two normalized values are the same but for spelling, set order and defaults. An unknown never equals anything.
pub(super) fn alike(kind: &Type, one: &Value, other: &Value, place: &Place) -> bool {
    match (kind, one, other) {
        (_, Value::Unknown, _) | (_, _, Value::Unknown) => false,
        (Type::Formatted(format), Value::String(one), Value::String(other)) => {
            format.same(one, other, Some(other), place)
        }
        (Type::Object(table), ..) => table
            .iter()
            .filter(|row| row.is_input())
            .all(|row| row.alike(one.get(&row.name), other.get(&row.name), place)),
        (Type::List(element, order), Value::List(one), Value::List(_)) => {
            same_elements(element, *order, one, other, place)
        }
        _ => !one.has_unknown() && one == other,
    }
}

/// Whether the list `others` has just these `items`.
pub(super) fn same_elements(element: &Type, order: Order, items: &[Value], others: &Value, place: &Place) -> bool {
    let mut pairs = items.iter().zip(partners(element, order, items, others.items(), place));
    items.len() == others.items().len()
        && pairs.all(|(item, at)| at.is_some_and(|at| alike(element, item, others.item(at), place)))
}

/// Whether the `items` are a set with a link by number. Nothing tells which of Google's names is the number's, so any
/// change sends the whole set.
pub(super) fn is_sent_whole(element: &Type, order: Order, items: &[Value], place: &Place) -> bool {
    let Type::Formatted(format) = element else { return false };
    let is_by_number = |text: &str| format.in_doubt(text, place) != text;
    order != Order::Significant && items.iter().filter_map(Value::as_str).any(is_by_number)
}

impl Property {
    /// As `alike`, for two values of this row, either of which may be left out.
    pub fn alike(&self, one: &Value, other: &Value, place: &Place) -> bool {
        let comes_or_goes = self.counts_when_empty && one.is_null() != other.is_null();
        !comes_or_goes && alike(&self.kind, one.or(&self.default), other.or(&self.default), place)
    }
}

pub(super) fn key_of<'a>(element: &'a Type, key: &str, item: &'a Value) -> &'a Value {
    row(element.members(), key).map_or(&Value::Null, |row| row.value_in(item))
}

/// For each of `items`, the index in `others` of the same element, changed or not.
pub(super) fn partners(
    element: &Type,
    order: Order,
    items: &[Value],
    others: &[Value],
    place: &Place,
) -> Vec<Option<usize>> {
    let Order::Insignificant { key } = order else {
        return (0..items.len()).map(|index| (index < others.len()).then_some(index)).collect();
    };
    let unchanged = |item: &Value, other: &Value| alike(element, item, other, place);
    let recognisable = |item: &Value, other: &Value| match (key, element, item, other) {
        (Some(key), ..) => key_of(element, key, item) == key_of(element, key, other),
        (None, Type::Formatted(format), Value::String(item), Value::String(other)) => {
            format.same(item, other, None, place)
        }
        _ => false,
    };

    let mut partners = vec![None; items.len()];
    let mut taken = vec![false; others.len()];
    for belong in [&unchanged as &dyn Fn(&Value, &Value) -> bool, &recognisable] {
        for (item, partner) in items.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = (0..others.len()).find(|&at| !taken[at] && belong(item, &others[at]));
            if let Some(at) = *partner {
                taken[at] = true;
            }
        }
    }
    partners
}

/// For each of `items`, its partner in the list `others`, or null.
pub(super) fn counterparts<'a>(
    element: &Type,
    order: Order,
    items: &[Value],
    others: &'a Value,
    place: &Place,
) -> Vec<&'a Value> {
    let partners = partners(element, order, items, others.items(), place);
    partners.into_iter().map(|at| at.map_or(&Value::Null, |at| others.item(at))).collect()
}
