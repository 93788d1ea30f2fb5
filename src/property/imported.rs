//! After an import it is unknown whether a program or Google chose a value. Where Google may have, we assume so.

use super::compare::counterparts;
use super::table::Replacement;
use super::{Place, Property, Type};
use crate::value::{Path, Value};

/// Takes out of `applied` what Google may have chosen, where `wanted` leaves it out. Returns those places.
///
/// It also takes out the spelling of each link whose change would replace the object, since that may be Google's too.
pub fn forget_googles_choices(table: &[Property], applied: &mut Value, wanted: &Value, place: &Place) -> Vec<Path> {
    let mut walk = Walk { place, forgotten: Vec::new() };
    walk.members(table, applied, wanted, &Path::default(), false);
    walk.forgotten
}

struct Walk<'a> {
    place: &'a Place,
    forgotten: Vec<Path>,
}

impl Walk<'_> {
    fn members(&mut self, table: &[Property], applied: &mut Value, wanted: &Value, path: &Path, replaces: bool) {
        for row in table {
            let asked = wanted.get(&row.name);
            let path = path.key(&row.name);
            let replaces = replaces || row.replacement == Replacement::OnChange;
            let Some(value) = applied.get_mut(&row.name).filter(|_| !row.remembered) else { continue };
            let is_forgotten = match &row.kind {
                _ if row.chosen_by_google && row.is_unset(asked) => {
                    self.forgotten.push(path);
                    true
                }
                Type::Formatted(_) => replaces && asked.is_set(),
                Type::Object(members) if value.is_set() => {
                    self.members(members, value, asked, &path, replaces);
                    value.members().is_empty()
                }
                Type::List(element, order) => {
                    let asked = counterparts(element, *order, value.items(), asked, self.place);
                    for (index, (item, asked)) in value.items_mut().iter_mut().zip(asked).enumerate() {
                        if asked.is_set() {
                            self.members(element.members(), item, asked, &path.index(index), replaces);
                        }
                    }
                    false
                }
                _ => false,
            };
            if is_forgotten {
                applied.set(&row.name, Value::Null);
            }
        }
    }
}
