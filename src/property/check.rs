//! Checks a tree against its table, and brings it into one normalized form.

use std::borrow::Cow;

use super::api::document;
use super::compare::{alike, key_of};
use super::table::{Order, Role, row};
use super::{Findings, Form, Place, Property, Type};
use crate::value::{Path, Value};

/// Four times Google's limit on metadata. After a failure, state travels in a gRPC trailer and holds the inputs twice.
const LARGEST_INPUTS: usize = 2 << 20;
/// Sets are compared element by element, each with each.
const LARGEST_SET: usize = 1000;

/// The normalized form of a program's inputs; every problem goes to `findings`.
///
/// Scalars get their declared type, identifiers lose stray spaces, choices get their proper case, and what is null or
/// empty is dropped. List elements stay where they are, so paths into the inputs hold for the result.
pub fn check(table: &[Property], inputs: &Value, findings: &mut Findings) -> Value {
    if inputs.size() > LARGEST_INPUTS {
        let largest = inputs.members().iter().max_by_key(|(_, value)| value.size()).map_or("", |(name, _)| name);
        // The CLI would print the whole value of a property that the path names.
        findings.refuse("inputs", format!("are above the limit of {} MiB; shorten {largest}", LARGEST_INPUTS >> 20));
        return Value::Unknown;
    }
    Cleaner { findings, place: &Place::anywhere(), is_check: true }.object(table, inputs, &Path::default())
}

/// The normalized form of inputs or outputs from state, whoever wrote them. A set loses its repeats.
pub fn normalize(table: &[Property], tree: &Value, place: &Place) -> Value {
    Cleaner { findings: &mut Findings::default(), place, is_check: false }.object(table, tree, &Path::default())
}

struct Cleaner<'a> {
    findings: &'a mut Findings,
    place: &'a Place,
    is_check: bool,
}

impl Cleaner<'_> {
    fn object(&mut self, table: &[Property], given: &Value, path: &Path) -> Value {
        let mut normalized = Value::Object(Default::default());
        // Keys with two leading underscores are some provider's private notes.
        for (name, value) in given.members().iter().filter(|(name, value)| !name.starts_with("__") && !value.is_null())
        {
            match row(table, name) {
                Some(property) if self.is_check && !property.is_input() => {
                    self.findings.refuse(path.key(name), "is set by Google; remove it from the program");
                }
                Some(property) => normalized.set(name, self.property(property, value, &path.key(name))),
                None if self.is_check => self.findings.refuse(path.key(name), unknown_property(table, name)),
                None => {}
            }
        }
        self.settle_alternatives(table, &mut normalized, path);
        let is_required =
            |row: &&Property| row.role == Role::Required && !row.excused.is_some_and(|test| test(&normalized));
        for property in table.iter().filter(is_required).filter(|row| normalized.get(&row.name).is_null()) {
            self.findings.refuse(path.key(&property.name), format!("is required: {}", expected(&property.kind)));
        }
        normalized
    }

    fn property(&mut self, property: &Property, given: &Value, path: &Path) -> Value {
        let is_none = |row: &Property, value: &Value| row.means_none.is_some_and(|test| test(value));
        let is_left_out = |(name, value): (&String, &Value)| {
            value.is_null() || row(property.kind.members(), name).is_some_and(|member| is_none(member, value))
        };
        let is_blank = match (&property.kind, given) {
            _ if is_none(property, given) => true,
            (Type::Text, _) => false,
            (_, Value::String(text)) => text.trim().is_empty(),
            (Type::Object(_), Value::Object(members)) => members.iter().all(is_left_out),
            _ => false,
        };
        if is_blank {
            let defaults = property.kind.members().iter().map(|member| (&member.name, member.default.clone()));
            let counts = property.counts_when_empty && matches!(given, Value::Object(_));
            return if counts { Value::object(defaults).unless_empty() } else { Value::Null };
        }
        let mut normalized = self.value(&property.kind, given, path);
        if let Some(rewrite) = property.rewrite.filter(|_| !self.is_check) {
            normalized = rewrite(normalized);
        }
        let normalized = if normalized == property.default { normalized } else { normalized.unless_empty() };
        if self.is_check {
            self.check_fits_form(property, &normalized, path);
        }
        if property.form == Form::Documents { self.documents(normalized, path) } else { normalized }
    }

    /// Gives each JSON text the one spelling that a reply's gets.
    fn documents(&mut self, mut map: Value, path: &Path) -> Value {
        for (key, text) in map.members().clone() {
            match text.as_str().map(document) {
                Some(Some(object)) => map.set(&key, object.to_string()),
                Some(None) => self.findings.refuse(path.key(&key), "must be a JSON object, written as text"),
                None => {}
            }
        }
        map
    }

    fn value(&mut self, kind: &Type, given: &Value, path: &Path) -> Value {
        let normalized = match (kind, given) {
            (_, Value::Unknown) => Some(Value::Unknown),
            // Valid or not, it would stay as it is, and only Check has to say which.
            (Type::Formatted(_), Value::String(text)) if !self.is_check && text.trim() == text => Some(given.clone()),
            (Type::Object(table), Value::Object(_)) => Some(self.object(table, given, path)),
            (Type::List(element, order), Value::List(items)) => Some(self.list(element, *order, items, path)),
            (Type::Map, Value::Object(entries)) => {
                let present = entries.iter().filter(|(_, value)| !value.is_null());
                Some(Value::object(present.map(|(key, value)| (key, self.value(&Type::Text, value, &path.key(key))))))
            }
            _ => scalar(kind, given, self.place),
        };
        normalized.unwrap_or_else(|| {
            self.findings.refuse(path.clone(), format!("must be {}", expected(kind)));
            given.clone()
        })
    }

    fn list(&mut self, element: &Type, order: Order, items: &[Value], path: &Path) -> Value {
        if self.is_check && order != Order::Significant && items.len() > LARGEST_SET {
            self.findings.refuse(path.clone(), format!("has more than the limit of {LARGEST_SET} elements"));
            return Value::Unknown;
        }
        let drops_repeats = order != Order::Significant && !self.is_check;
        let mut normalized: Vec<Value> = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let item = self.value(element, item, &path.index(index));
            if !(drops_repeats && normalized.iter().any(|earlier| alike(element, earlier, &item, self.place))) {
                normalized.push(item);
            }
        }
        Value::List(normalized)
    }

    /// Refuses a list that its API form could hold only in part.
    fn check_fits_form(&mut self, property: &Property, list: &Value, path: &Path) {
        let items = list.items();
        match (&property.form, &property.kind) {
            (Form::OnlyElement, _) if items.len() > 1 => {
                self.findings.refuse(path.clone(), "takes one element at most")
            }
            (Form::Keyed(key) | Form::Entries(key, _), Type::List(element, _)) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| !item.has_unknown()) {
                    let clashes = |earlier: &Value| {
                        !earlier.has_unknown()
                            && key_of(element, key, earlier) == key_of(element, key, item)
                            && !alike(element, earlier, item, self.place)
                    };
                    if let Some(earlier) = items[..index].iter().position(clashes) {
                        let message = format!("repeats that of {}; give each its own", path.index(earlier));
                        self.findings.refuse(path.index(index).key(key), message);
                    }
                }
            }
            _ => {}
        }
    }

    /// Of two alternatives, a zero gives way: pulumi-gcp stores one for whichever is not in use.
    fn settle_alternatives(&mut self, table: &[Property], object: &mut Value, path: &Path) {
        for property in table {
            for other in &property.excludes {
                let own_value = object.get(&property.name);
                let other_value = object.get(other);
                if !own_value.is_set() || !other_value.is_set() {
                    continue;
                }
                match (own_value.as_integer(), other_value.as_integer()) {
                    (_, Some(0)) => object.set(other, Value::Null),
                    (Some(0), _) => object.set(&property.name, Value::Null),
                    _ => {
                        let message = format!("cannot be set together with {}; remove one of them", property.name);
                        self.findings.refuse(path.key(other), message);
                    }
                }
            }
        }
    }
}

fn scalar(kind: &Type, given: &Value, place: &Place) -> Option<Value> {
    let text = match given {
        Value::String(text) => Cow::from(text),
        Value::Number(number) => number.to_string().into(),
        Value::Bool(flag) => flag.to_string().into(),
        _ => return None,
    };
    let word = text.trim();
    let number = || word.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Number);
    match kind {
        Type::Text => Some(text.into_owned().into()),
        Type::Bool => word.to_ascii_lowercase().parse().ok().map(Value::Bool),
        Type::Number => number(),
        Type::Integer(range) => number().filter(|n| n.as_integer().is_some_and(|n| range.contains(&n))),
        Type::Choice(choices) => {
            // YAML 1.1 tools read an unquoted YES or NO as a boolean.
            let word = match given {
                Value::Bool(true) => "YES",
                Value::Bool(false) => "NO",
                _ => word,
            };
            choices.iter().find(|choice| choice.eq_ignore_ascii_case(word)).map(|choice| (*choice).into())
        }
        Type::Formatted(format) => format.canonical(word, place).map(|_| word.into()),
        Type::Map | Type::List(..) | Type::Object(_) => None,
    }
}

fn expected(kind: &Type) -> String {
    match kind {
        Type::Bool => "true or false".into(),
        Type::Integer(range) => format!("a whole number from {} to {}", range.start(), range.end()),
        Type::Number => "a number".into(),
        Type::Text => "text".into(),
        Type::Choice(choices) => format!("one of {}", choices.join(", ")),
        Type::Formatted(format) => format.expected(),
        Type::Map => "a map of text values".into(),
        Type::List(element, _) => format!("a list, each element {}", expected(element)),
        Type::Object(table) => {
            let required: Vec<_> = table.iter().filter(|row| row.is_required()).map(|row| row.name.as_str()).collect();
            if required.is_empty() { "an object".into() } else { format!("an object with {}", required.join(" and ")) }
        }
    }
}

fn unknown_property(table: &[Property], name: &str) -> String {
    let simplified = |name: &str| name.chars().take(100).filter(char::is_ascii_alphanumeric).collect::<String>();
    let likeness =
        |row: &Property| strsim::jaro_winkler(&simplified(name).to_ascii_lowercase(), &row.name.to_ascii_lowercase());
    let inputs = || table.iter().filter(|row| row.is_input());
    match inputs().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|row| likeness(row) > 0.8) {
        Some(closest) => format!("is not a property; did you mean {}?", closest.name),
        None => {
            let names: Vec<_> = inputs().map(|row| row.name.as_str()).collect();
            format!("is not a property; those here are {}", names.join(", "))
        }
    }
}
