//! A cluster's labels. The resource manages those of the program and of the provider, and leaves the others alone.

use crate::lifecycle::Views;
use crate::property::{Property, Table, Type};
use crate::resources::container::rows::text;
use crate::value::Value;

const OWN: &str = "resourceLabels";

pub fn rows() -> Table {
    // They are secret because any label in them may be.
    let view = |name, description| Property::new(name, Type::Map, description).at(OWN).volatile().secret().always();
    vec![
        Property::new(
            OWN,
            Type::Map,
            "Labels for the cluster, over the provider's `defaultLabels`. Other people's stay.",
        ),
        view("pulumiLabels", "`resourceLabels` together with the provider's `defaultLabels`."),
        view("effectiveLabels", "Every label that the cluster has, whoever set it."),
        text("labelFingerprint", "Changes whenever the labels do.").volatile().always(),
    ]
}

fn those(labels: &Value, keep: &dyn Fn(&str) -> bool) -> Value {
    Value::object(labels.members().iter().filter(|(key, _)| keep(key)).map(|(key, value)| (key, value.clone())))
}

fn has(labels: &Value, key: &str) -> bool {
    !labels.get(key).is_null()
}

/// Such as the one that pulumi-gcp adds to all that it makes.
fn is_googles(key: &str) -> bool {
    key.starts_with("goog-")
}

/// Of a cluster that no program has applied, all labels but Google's count as the program's.
pub fn unfold(decoded: &mut Value, applied: &Value, previous: &Value, defaults: &Value) {
    let all = decoded.get("effectiveLabels").clone();
    let is_own = |key: &str| has(applied.get(OWN), key) || (applied.members().is_empty() && !is_googles(key));
    let is_managed =
        |key: &str| is_own(key) || has(defaults.get("defaultLabels"), key) || has(previous.get("pulumiLabels"), key);
    decoded.set(OWN, those(&all, &is_own).unless_empty());
    decoded.set("pulumiLabels", those(&all, &is_managed));
}

/// Adds the provider's labels to a new cluster's.
pub fn fold(inputs: &mut Value, defaults: &Value) {
    let labels = defaults.get("defaultLabels").members().iter().chain(inputs.get(OWN).members());
    inputs.set(OWN, Value::object(labels.map(|(key, value)| (key, value.clone()))).unless_empty());
}

/// Compares the program's labels, those of the provider that are missing, and those that neither gives any more.
pub fn narrow(Views { wanted, applied, seen, .. }: &mut Views, defaults: &Value) {
    let all = seen.get("effectiveLabels");
    let given = defaults.get("defaultLabels");
    let mut labels = wanted.get(OWN).clone();
    for (key, value) in given.members().iter().filter(|(key, value)| all.get(key) != *value) {
        labels.set(key, labels.get(key).or(value).clone());
    }
    let was_ours = |key: &str| has(applied.get(OWN), key) || (has(seen.get("pulumiLabels"), key) && !is_googles(key));
    let compared = those(all, &|key| has(&labels, key) || (was_ours(key) && !has(given, key))).unless_empty();
    wanted.set(OWN, labels);
    applied.set(OWN, compared.clone());
    seen.set(OWN, compared);
}
