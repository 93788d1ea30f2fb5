//! The three views of a template's labels: the program's, those with the provider's defaults, and all that Google has.

use crate::lifecycle::Views;
use crate::property::{Property, Type};
use crate::value::Value;

const FIELD: &str = "properties.labels";

/// pulumi-gcp adds it to every template. We never do, and never replace a template to be rid of it.
const ATTRIBUTION: &str = "goog-pulumi-provisioned";

pub fn input_row() -> Property {
    Property::new("labels", Type::Map, "Labels for each VM, over the provider's `defaultLabels`.").at(FIELD)
}

/// They are secret because any label in them may be.
pub fn output_rows() -> [Property; 2] {
    [
        ("pulumiLabels", "`labels` together with the provider's `defaultLabels`."),
        ("effectiveLabels", "Every label that the template has, whoever set it."),
    ]
    .map(|(name, description)| Property::new(name, Type::Map, description).at(FIELD).secret())
}

fn those(labels: &Value, keep: impl Fn(&str) -> bool) -> Value {
    Value::object(labels.members().iter().filter(|(key, _)| keep(key)).map(|(key, value)| (key, value.clone())))
}

fn has(template: &Value, view: &str, key: &str) -> bool {
    !template.get(view).get(key).is_null()
}

pub fn add_defaults(template: &mut Value, defaults: &Value) {
    let mut labels = template.get("labels").clone();
    for (key, value) in defaults.get("defaultLabels").members() {
        labels.set(key, labels.get(key).or(value).clone());
    }
    template.set("labels", labels);
}

pub fn drop_attribution(template: &mut Value) {
    if template.get("labels").is_set() {
        template.set("labels", those(template.get("labels"), |key| key != ATTRIBUTION).unless_empty());
    }
}

/// Of a template that no program has applied, every label is in every view.
pub fn unfold(decoded: &mut Value, applied: &Value, previous: &Value) {
    if applied.members().is_empty() {
        return;
    }
    let all = decoded.get("effectiveLabels").clone();
    let is_ours = |key: &str| has(applied, "labels", key);
    let is_foreign = |key: &str| has(previous, "effectiveLabels", key) && !has(previous, "pulumiLabels", key);
    decoded.set("labels", those(&all, is_ours).unless_empty());
    decoded.set("pulumiLabels", those(&all, |key| is_ours(key) || !is_foreign(key)));
}

/// Compares what a new template would get with what the old one has, whichever of program and provider gives a label.
pub fn align(views: &mut Views, defaults: &Value) {
    let Views { wanted, applied, seen, .. } = views;
    add_defaults(wanted, defaults);
    if seen.get("effectiveLabels").is_null() && seen.get("selfLink").is_null() {
        // Its creation was never confirmed, so state has only what the program asked for.
        add_defaults(seen, defaults);
    } else {
        let counts = |key: &str| has(wanted, "labels", key) || (has(seen, "pulumiLabels", key) && key != ATTRIBUTION);
        seen.set("labels", those(seen.get("effectiveLabels"), counts).unless_empty());
    }
    applied.set("labels", seen.get("labels").clone());
}
