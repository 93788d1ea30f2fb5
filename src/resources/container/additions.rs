//! What GKE adds to a pool's maps and sets by itself. Outputs show it, and no program has to repeat it.

use crate::value::Value;

const SANDBOX: &str = "sandbox.gke.io/runtime";

pub fn is_label(key: &Value) -> bool {
    key.is(SANDBOX)
}

pub fn is_resource_label(key: &Value) -> bool {
    key.as_str().is_some_and(|key| key.starts_with("goog-gke-"))
}

pub fn is_metadata(key: &Value) -> bool {
    key.is("disable-legacy-endpoints") || key.is("serial-port-logging-enable")
}

pub fn is_taint(taint: &Value) -> bool {
    let keys = [SANDBOX, "nvidia.com/gpu", "google.com/tpu", "kubernetes.io/arch", "node.kubernetes.io/os"];
    keys.iter().any(|key| taint.get("key").is(key))
}

/// Those that a cluster's logging and monitoring need.
pub fn is_scope(scope: &Value) -> bool {
    let name = scope.as_str().and_then(|scope| scope.strip_prefix("https://www.googleapis.com/auth/"));
    matches!(name, Some("logging.write" | "monitoring" | "monitoring.write"))
}

/// Takes out of a `nodeConfig` what GKE would add again, and may refuse to be sent, unless it is `asked` for.
pub fn remove(config: &mut Value, asked: &Value) {
    for (name, is_added) in [("labels", is_label as fn(&Value) -> bool), ("resourceLabels", is_resource_label)] {
        let is_own = |key: &str| !is_added(&key.into()) || !asked.get(name).get(key).is_null();
        let own = config.get(name).members().iter().filter(|(key, _)| is_own(key));
        config.set(name, Value::object(own.map(|(key, value)| (key, value.clone()))).unless_empty());
    }
    let is_asked = |taint: &Value| asked.get("taints").items().iter().any(|own| own.get("key") == taint.get("key"));
    let own = config.get("taints").items().iter().filter(|taint| !is_taint(taint) || is_asked(taint));
    config.set("taints", own.cloned().collect::<Value>().unless_empty());
}
