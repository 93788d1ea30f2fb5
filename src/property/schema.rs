//! Tables in the notation of a Pulumi package schema.

use serde_json::{Map as JsonMap, Value as Json, json};

use super::table::{Absence, Replacement};
use super::{Property, Type};

/// Collects the named object types that the properties rendered so far refer to.
#[derive(Default)]
pub struct SchemaTypes(JsonMap<String, Json>);

impl SchemaTypes {
    /// A `properties` object. `owner` is the token after which nested types are named, as pulumi-gcp names them.
    pub fn properties<'a>(&mut self, owner: &str, rows: impl IntoIterator<Item = &'a Property>) -> Json {
        rows.into_iter().map(|row| (row.name.as_str(), self.property(owner, row))).collect()
    }

    /// An object type, in which a member is required if the program must set it or outputs always hold it.
    pub fn object(&mut self, owner: &str, rows: &[Property]) -> Json {
        let mut object = json!({ "type": "object", "properties": self.properties(owner, rows) });
        let required: Vec<_> =
            rows.iter().filter(|row| row.is_required() || row.always_output).map(|row| row.name.as_str()).collect();
        if !required.is_empty() {
            object["required"] = required.into();
        }
        object
    }

    pub fn into_json(self) -> Json {
        self.0.into()
    }

    fn property(&mut self, owner: &str, row: &Property) -> Json {
        let stem = if matches!(row.kind, Type::List(..)) { singular(&row.name) } else { row.name.clone() };
        let mut spec = self.type_spec(&nested_token(owner, &stem), &row.kind, row.description);
        spec["description"] = description(row).into();
        if row.secret {
            spec["secret"] = true.into();
        }
        if row.replacement == Replacement::OnChange {
            spec["willReplaceOnChanges"] = true.into();
        }
        spec
    }

    fn type_spec(&mut self, token: &str, kind: &Type, description: &str) -> Json {
        match kind {
            Type::Bool => json!({ "type": "boolean" }),
            Type::Integer(_) => json!({ "type": "integer" }),
            Type::Number => json!({ "type": "number" }),
            // A choice is a plain string, as in pulumi-gcp, so that its programs still compile.
            Type::Text | Type::Choice(_) | Type::Formatted(_) => json!({ "type": "string" }),
            Type::Map => json!({ "type": "object", "additionalProperties": { "type": "string" } }),
            Type::List(element, _) => json!({ "type": "array", "items": self.type_spec(token, element, description) }),
            Type::Object(rows) => {
                if !self.0.contains_key(token) {
                    let mut object = self.object(token, rows);
                    object["description"] = description.into();
                    self.0.insert(token.to_owned(), object);
                }
                json!({ "$ref": format!("#/types/{token}") })
            }
        }
    }
}

/// `mig:compute/x:Owner` and `part` give `mig:compute/OwnerPart:OwnerPart`.
fn nested_token(owner: &str, part: &str) -> String {
    let module = owner.split('/').next().unwrap_or_default();
    let mut name = owner.rsplit(':').next().unwrap_or_default().to_owned();
    let mut letters = part.chars();
    name.extend(letters.next().map(|initial| initial.to_ascii_uppercase()));
    name.extend(letters);
    format!("{module}/{name}:{name}")
}

fn singular(plural: &str) -> String {
    let endings = [("ies", "y"), ("uses", "us"), ("s", "")];
    let shortened = endings.iter().find_map(|(many, one)| Some(format!("{}{one}", plural.strip_suffix(many)?)));
    shortened.unwrap_or_else(|| plural.to_owned())
}

/// The row's own words, then what the rest of the row implies.
fn description(row: &Property) -> String {
    let mut sentences = vec![row.description.to_owned()];
    if let Type::Choice(choices) = &row.kind {
        sentences.push(format!("One of `{}`.", choices.join("`, `")));
    }
    if let Some(default) =
        row.default.to_json().filter(|json| !row.is_required() && !json.is_null() && !json.is_array())
    {
        sentences.push(format!("Defaults to `{}`.", default.to_string().trim_matches('"')));
    }
    if !row.excludes.is_empty() {
        sentences.push(format!("Excludes `{}`.", row.excludes.join("`, `")));
    }
    match row.replacement {
        Replacement::OnChange => sentences.push("Changing it replaces the resource.".into()),
        Replacement::OnRemoval => sentences.push("Removing it replaces the resource.".into()),
        Replacement::Never => {}
    }
    if row.absence == Absence::KeepsLive && !row.drops_by_member {
        sentences.push("Removing it from a program keeps the live value.".into());
    }
    sentences.join(" ")
}
