//! Drift that a comparison with the program cannot find: Google reports a link that was given by number under a name.

use super::compare::{counterparts, is_sent_whole, same_elements};
use super::{Place, Property, Sides, Type};
use crate::value::Value;

/// `sides.wanted`, with each value in doubt that was applied as it is wanted, and whose report has changed all the same
/// from `seen` to `live`.
pub fn with_drift_in_doubt(table: &[Property], sides: Sides, place: &Place) -> Value {
    let mut tree = sides.wanted.clone();
    for row in table.iter().filter(|row| !sides.applied.get(&row.name).is_null()) {
        if let Some(value) = tree.get_mut(&row.name) {
            *value = value_in_doubt(&row.kind, sides.get(&row.name), place);
        }
    }
    tree
}

fn value_in_doubt(kind: &Type, sides: Sides, place: &Place) -> Value {
    match (kind, sides.wanted) {
        (Type::Object(table), Value::Object(_)) => with_drift_in_doubt(table, sides, place),
        (Type::List(element, order), Value::List(items)) => {
            if is_sent_whole(element, *order, items, place)
                && !same_elements(element, *order, items, sides.applied, place)
            {
                return sides.wanted.clone();
            }
            let applied = counterparts(element, *order, items, sides.applied, place);
            let seen = counterparts(element, *order, items, sides.seen, place);
            // A number fits any name, so the live elements are found by the names that were seen.
            let seen: Vec<_> = seen.into_iter().cloned().collect();
            let live = counterparts(element, *order, &seen, sides.live, place);
            let sides = |at| Sides { wanted: &items[at], applied: applied[at], seen: &seen[at], live: live[at] };
            (0..items.len()).map(|at| value_in_doubt(element, sides(at), place)).collect()
        }
        (Type::Formatted(format), Value::String(wanted)) if sides.wanted == sides.applied => {
            let fits = |one: &str, other: &str| format.same(one, other, None, place);
            let is_unchanged = match (sides.seen.as_str(), sides.live.as_str()) {
                (Some(seen), Some(live)) => fits(seen, live) || fits(live, seen),
                (seen, _) => seen.is_none(),
            };
            if is_unchanged { sides.wanted.clone() } else { format.in_doubt(wanted, place).into() }
        }
        _ => sides.wanted.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::google::{Link, Reach};

    static POOL: Link = Link { collection: "targetPools", reaches: &[Reach::Global] };

    /// Whether each of the `wanted` links is in doubt.
    fn in_doubt(wanted: Json, applied: Json, seen: Json, live: Json) -> Vec<bool> {
        let table = [Property::new("pools", Type::set(Type::Formatted(&POOL)), "")];
        let [wanted, applied, seen, live] = [wanted, applied, seen, live].map(|pools| json!({ "pools": pools }).into());
        let sides = Sides { wanted: &wanted, applied: &applied, seen: &seen, live: &live };
        let tree = with_drift_in_doubt(&table, sides, &Place::anywhere());
        tree.get("pools").items().iter().zip(wanted.get("pools").items()).map(|(one, own)| one != own).collect()
    }

    #[test]
    fn a_number_is_in_doubt_once_another_name_is_reported_for_it() {
        let given = json!(["1", "2", "c"]);
        let in_doubt = |live| in_doubt(given.clone(), given.clone(), json!(["a", "b", "c"]), live);
        assert_eq!(in_doubt(json!(["c", "b", "a"])), [false, false, false]);
        assert_eq!(in_doubt(json!(["a", "x", "y"])), [false, true, false]);
    }

    #[test]
    fn a_new_number_explains_a_new_name() {
        assert_eq!(in_doubt(json!(["2"]), json!(["1"]), json!(["a"]), json!(["b"])), [false]);
    }

    #[test]
    fn a_report_that_repeats_the_number_is_no_drift() {
        assert_eq!(in_doubt(json!(["1"]), json!(["1"]), json!(["1"]), json!(["a"])), [false]);
    }
}
