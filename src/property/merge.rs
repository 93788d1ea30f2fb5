//! The one comparison behind both Diff and Update, so that an update does what its preview showed.

use super::additions::with_googles_entries;
use super::compare::{alike, counterparts, is_sent_whole, key_of, partners, same_elements};
use super::table::{Absence, Order, Replacement};
use super::{Form, Place, Property, Type};
use crate::value::{Path, Pattern, Value};

/// Four normalized views of one resource, or of one place in it.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    /// What the program asks for.
    pub wanted: &'a Value,
    /// What it asked for when we last applied it.
    pub applied: &'a Value,
    /// What state last saw. Changes are found against this.
    pub seen: &'a Value,
    /// What Google has now. Changes are laid over this, which leaves other people's changes alone.
    pub live: &'a Value,
}

impl<'a> Sides<'a> {
    fn are_null(self) -> bool {
        [self.wanted, self.applied, self.seen, self.live].into_iter().all(Value::is_null)
    }

    pub(super) fn get(self, key: &str) -> Self {
        let Self { wanted, applied, seen, live } = self;
        Self { wanted: wanted.get(key), applied: applied.get(key), seen: seen.get(key), live: live.get(key) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Add,
    Update,
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: Path,
    pub kind: ChangeKind,
    pub replaces: bool,
}

pub struct Merged {
    /// `live` with the changes made.
    pub desired: Value,
    pub changes: Vec<Change>,
}

impl Merged {
    pub fn changes(&self, property: &str) -> bool {
        self.changes.iter().any(|change| change.path.root() == property)
    }
}

pub struct Comparison<'a> {
    pub place: &'a Place,
    pub ignored: &'a [Pattern],
    /// The object was imported, so nobody knows what was applied to it that Google does not return.
    pub imported: bool,
    /// Top-level properties that something else steers for now, and that therefore compare with `applied`.
    pub steered: Vec<&'a str>,
}

impl Comparison<'_> {
    pub fn merge(&self, table: &[Property], sides: Sides) -> Merged {
        let mut walk = Walk { comparison: self, changes: Vec::new() };
        let desired = walk.members(table, sides, &Path::default());
        Merged { desired, changes: walk.changes }
    }

    /// Whether `live` is other than a program that was applied as `given` asks for at `path`.
    pub(super) fn drifted(&self, property: &Property, given: &Value, live: &Value, path: &Path) -> bool {
        let mut walk = Walk { comparison: self, changes: Vec::new() };
        walk.property(property, Sides { wanted: given, applied: given, seen: live, live }, path);
        !walk.changes.is_empty()
    }

    fn ignores(&self, path: &Path) -> bool {
        self.ignored.iter().any(|pattern| pattern.covers(path))
    }
}

struct Walk<'a> {
    comparison: &'a Comparison<'a>,
    changes: Vec<Change>,
}

impl Walk<'_> {
    fn members(&mut self, table: &[Property], sides: Sides, path: &Path) -> Value {
        let rows = table.iter().map(|row| (row, sides.get(&row.name)));
        let in_play = rows.filter(|(row, sides)| !(sides.are_null() && row.default.is_null()));
        let mut desired = Value::object(
            in_play.map(|(row, own)| (&row.name, self.property(&row.beside(sides.wanted), own, &path.key(&row.name)))),
        );
        for chosen in table.iter().filter(|row| sides.wanted.get(&row.name).is_set()) {
            if !desired.get(&chosen.name).is_null() {
                let displaced = |row: &&Property| row.conflicts_with(chosen) && sides.wanted.get(&row.name).is_null();
                for row in table.iter().filter(displaced) {
                    desired.set(&row.name, Value::Null);
                }
            }
        }
        desired
    }

    fn property(&mut self, property: &Property, sides: Sides, path: &Path) -> Value {
        let Comparison { place, imported, ref steered, .. } = *self.comparison;
        if !property.is_input() || self.comparison.ignores(path) {
            return sides.live.clone();
        }
        let is_emptied = property.drops_by_member && sides.wanted.is_null() && sides.applied.is_set() && !imported;
        let completed =
            if is_emptied { Some(property.kind.zero()) } else { with_googles_entries(property, sides, place) };
        let sides = Sides { wanted: completed.as_ref().unwrap_or(sides.wanted), ..sides };
        let remembered = property.remembered || (path.segments().len() == 1 && steered.contains(&path.root()));
        if sides.wanted.is_null() {
            return self.absent(property, sides, path, remembered && imported);
        }
        let as_applied = || {
            if sides.applied.is_null() { imported } else { alike(&property.kind, sides.wanted, sides.applied, place) }
        };
        if remembered && as_applied() {
            return if property.is_readable() { sides.live } else { sides.wanted }.clone();
        }

        let first = self.changes.len();
        let desired = self.value(&property.kind, Sides { seen: sides.seen.or(&property.default), ..sides }, path);
        if property.form == Form::Switched && sides.seen.is_null() && self.changes.len() == first {
            self.note(path, ChangeKind::Add);
        }
        if property.replacement == Replacement::OnChange {
            for change in &mut self.changes[first..] {
                change.replaces = true;
            }
        }
        match (&property.form, &property.kind) {
            (Form::Keyed(key), Type::List(element, _)) => with_entries_from_elsewhere(element, key, desired, sides),
            // It is no change by itself, but a new block that spells out a default sends it, as a create would.
            _ if *sides.wanted == property.default => desired.or(sides.wanted).clone(),
            _ => desired,
        }
    }

    fn absent(&mut self, property: &Property, sides: Sides, path: &Path, history_unknown: bool) -> Value {
        let ours_to_clear = match property.absence {
            Absence::KeepsLive => false,
            Absence::ClearsOurs => !sides.applied.is_null() && !history_unknown,
            Absence::Clears => true,
        };
        if ours_to_clear && !property.is_default(sides.seen) {
            let replaces = property.replacement != Replacement::Never;
            self.changes.push(Change { path: path.clone(), kind: ChangeKind::Delete, replaces });
        } else if property.absence != Absence::Clears {
            return sides.live.clone();
        }
        property.default.clone()
    }

    fn value(&mut self, kind: &Type, sides: Sides, path: &Path) -> Value {
        let first = self.changes.len();
        let desired = match kind {
            _ if sides.wanted.is_unknown() => {
                self.note(path, ChangeKind::Update);
                Value::Unknown
            }
            Type::Object(table) => self.object(table, sides, path),
            Type::List(element, order) => self.list(element, *order, sides, path),
            Type::Map => self.map(sides, path),
            _ if self.same_scalar(kind, sides) => sides.live.clone(),
            _ => {
                self.note(path, ChangeKind::Update);
                sides.wanted.clone()
            }
        };
        if sides.seen.is_null() {
            self.collapse(first, path, ChangeKind::Add);
        }
        desired
    }

    fn same_scalar(&self, kind: &Type, sides: Sides) -> bool {
        match (kind, sides.wanted, sides.seen) {
            (Type::Formatted(format), Value::String(wanted), Value::String(seen)) => {
                format.same(wanted, seen, sides.applied.as_str(), self.comparison.place)
            }
            _ => sides.wanted == sides.seen,
        }
    }

    fn object(&mut self, table: &[Property], sides: Sides, path: &Path) -> Value {
        let first = self.changes.len();
        // A change to a block that has vanished meanwhile needs the rest of the block around it.
        let desired = self.members(table, Sides { live: sides.live.or(sides.seen), ..sides }, path);
        // No preview has shown a change to it, so it stays as others have left it, even if that is gone.
        let is_untouched = self.changes.len() == first && !sides.live.or(sides.seen).is_null();
        if is_untouched { sides.live.clone() } else { desired.unless_empty() }
    }

    fn map(&mut self, sides: Sides, path: &Path) -> Value {
        let mut desired = sides.live.clone();
        let removed = sides.seen.members().keys().filter(|key| sides.wanted.get(key).is_null());
        for key in sides.wanted.members().keys().chain(removed) {
            let Sides { wanted, seen, .. } = sides.get(key);
            if wanted != seen && !self.comparison.ignores(&path.key(key)) {
                let kind = match (wanted, seen) {
                    (Value::Null, _) => ChangeKind::Delete,
                    (_, Value::Null) => ChangeKind::Add,
                    _ => ChangeKind::Update,
                };
                self.note(&path.key(key), kind);
                desired.set(key, wanted.clone());
            }
        }
        desired
    }

    fn list(&mut self, element: &Type, order: Order, sides: Sides, path: &Path) -> Value {
        let first = self.changes.len();
        let place = self.comparison.place;
        let wanted = sides.wanted.items();
        let seen = sides.seen.items();
        let mut in_seen = partners(element, order, wanted, seen, place);
        let applied = counterparts(element, order, wanted, sides.applied, place);
        let live = counterparts(element, order, wanted, sides.live, place);

        let mut desired = Vec::new();
        for (index, wanted) in wanted.iter().enumerate() {
            let path = path.index(index);
            let ignored = self.comparison.ignores(&path);
            if ignored && in_seen[index].is_none() && index < seen.len() && !in_seen.contains(&Some(index)) {
                in_seen[index] = Some(index);
            }
            match in_seen[index].map(|at| &seen[at]) {
                Some(seen) if ignored => desired.push(live[index].or(seen).clone()),
                Some(seen) => {
                    let sides = Sides { wanted, applied: applied[index], seen, live: live[index].or(seen) };
                    desired.push(self.value(element, sides, &path).or(&element.zero()).clone());
                }
                None if ignored => {}
                None => {
                    self.note_element(element, order, &path, ChangeKind::Add);
                    desired.push(wanted.clone());
                }
            }
        }
        for (index, surplus) in seen.iter().enumerate().filter(|(index, _)| !in_seen.contains(&Some(*index))) {
            if self.comparison.ignores(&path.index(index)) {
                desired.push(surplus.clone());
            } else {
                self.note_element(element, order, &path.index(index), ChangeKind::Delete);
            }
        }

        // The CLI looks a path up on both sides, so an index is of use only where the two lists are in step.
        let in_step = in_seen.iter().enumerate().all(|(index, at)| at.map_or(index >= seen.len(), |at| at == index));
        if !in_step {
            self.collapse(first, path, ChangeKind::Update);
        }
        let is_as_applied = || same_elements(element, order, wanted, sides.applied, place);
        let ignores_some = || (0..wanted.len()).any(|index| self.comparison.ignores(&path.index(index)));
        let is_whole = is_sent_whole(element, order, wanted, place) && !ignores_some();
        if is_whole && (self.changes.len() > first || !is_as_applied()) {
            self.note(path, ChangeKind::Update);
            self.collapse(first, path, ChangeKind::Update);
            return sides.wanted.clone();
        }
        if self.changes.len() == first { sides.live.clone() } else { Value::List(desired) }
    }

    fn note(&mut self, path: &Path, kind: ChangeKind) {
        self.changes.push(Change { path: path.clone(), kind, replaces: false });
    }

    /// An element that comes or goes changes its key and its required members too.
    fn note_element(&mut self, element: &Type, order: Order, path: &Path, kind: ChangeKind) {
        let is_key = |row: &Property| matches!(order, Order::Insignificant { key: Some(key) } if key == row.name);
        let mut changed = element.members().iter().filter(|row| row.is_required() || is_key(row));
        let replaces = changed.any(|row| row.replacement != Replacement::Never);
        self.changes.push(Change { path: path.clone(), kind, replaces });
    }

    /// Turns the changes from `first` on, if any, into one at `path`.
    fn collapse(&mut self, first: usize, path: &Path, kind: ChangeKind) {
        if let Some(replaces) = self.changes.drain(first..).map(|change| change.replaces).reduce(|a, b| a || b) {
            self.changes.push(Change { path: path.clone(), kind, replaces });
        }
    }
}

/// Keeps the entries of a keyed list that appeared after state last looked: no preview showed their removal.
fn with_entries_from_elsewhere(element: &Type, key: &str, mut desired: Value, sides: Sides) -> Value {
    if let Value::List(entries) = &mut desired {
        for entry in sides.live.items() {
            let same_key = |other: &Value| key_of(element, key, other) == key_of(element, key, entry);
            if !sides.seen.items().iter().chain(entries.iter()).any(same_key) {
                entries.push(entry.clone());
            }
        }
    }
    desired
}
