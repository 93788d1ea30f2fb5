//! The shape in which pulumi-gcp's functions return a resource: every block is a list with a plural name, and every
//! property is present, if only as a zero.

use super::{Form, Property, Table, Type};
use crate::value::Value;

/// The schema promises all but the `optional` top-level properties.
pub fn lookup_table(table: &[Property], optional: &dyn Fn(&str) -> bool) -> Table {
    let result_row = |row: &Property| {
        let kind = match &row.kind {
            kind if is_lone_element(row) => Type::list(kind.clone()),
            kind if kind.members().is_empty() => kind.clone(),
            kind => Type::list_of(lookup_table(kind.members(), &|_| false)),
        };
        let plain = Property::new("", kind, row.description).output();
        // A map of outputs is secret only because a program's secrets may be in it.
        let secret = row.secret && (row.is_input() || !matches!(row.kind, Type::Map));
        Property { name: result_name(row), always_output: !optional(&row.name), secret, ..plain }
    };
    table.iter().map(result_row).collect()
}

pub fn lookup_result(table: &[Property], outputs: &Value) -> Value {
    Value::object(table.iter().map(|row| {
        let value = match (&row.kind, row.value_in(outputs)) {
            (_, Value::Null) if is_lone_element(row) => Value::List(Vec::new()),
            (_, value) if is_lone_element(row) => Value::List(vec![value.clone()]),
            (Type::Object(_), Value::Null) => Value::List(Vec::new()),
            (kind, Value::Null) => kind.zero(),
            (Type::Object(members), block) => Value::List(vec![lookup_result(members, block)]),
            (kind, Value::List(items)) if !kind.members().is_empty() => {
                items.iter().map(|item| lookup_result(kind.members(), item)).collect()
            }
            (_, value) => value.clone(),
        };
        (result_name(row), value)
    }))
}

/// A plain value that the API holds in a list of one, which a function shows as that list.
fn is_lone_element(row: &Property) -> bool {
    row.form == Form::InList && row.kind.members().is_empty()
}

fn result_name(row: &Property) -> String {
    match row.name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        // As in pulumi-gcp. It is no rule, since programs have a check's `prometheus` by that name.
        _ if row.name == "managedPrometheus" => "managedPrometheuses".into(),
        _ if !matches!(row.kind, Type::Object(_)) || row.name.ends_with('s') => row.name.clone(),
        Some(stem) => format!("{stem}ies"),
        None => format!("{}s", row.name),
    }
}
