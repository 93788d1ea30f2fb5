//! The spellings and errors that all of GKE's replies share.

use serde_json::{Value, json};

use crate::api::error::{ApiError, Result};
use crate::api::link::{Place, Scope, Version};

pub const HOST: &str = "https://container.googleapis.com/v1";

pub fn location_of(place: &Place) -> &str {
    match &place.scope {
        Scope::Zone(zone) => zone,
        scope => scope.region().unwrap_or_default(),
    }
}

/// As GKE's own links and messages spell it.
pub fn path_of(place: &Place) -> String {
    let kind = if place.scope.is_regional() { "locations" } else { "zones" };
    format!("projects/{}/{kind}/{}", place.project, location_of(place))
}

/// With GKE's own links as `version` of the API spells them.
pub fn in_version(reply: Value, version: Version) -> Value {
    match reply {
        Value::String(link) if version == Version::Beta && link.starts_with(HOST) => {
            link.replacen("/v1/", "/v1beta1/", 1).into()
        }
        Value::Array(items) => items.into_iter().map(|item| in_version(item, version)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, in_version(field, version))).collect(),
        other => other,
    }
}

pub fn list(field: &str, items: impl Iterator<Item = Value>) -> Value {
    let items: Vec<_> = items.collect();
    if items.is_empty() { json!({}) } else { json!({field: items}) }
}

pub fn error_info(reason: &str) -> Value {
    json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "container.googleapis.com"})
}

pub fn not_found(what: &str) -> ApiError {
    ApiError::new(404, "notFound", format!("Not found: {what}."))
}

pub fn already_exists(path: &str) -> ApiError {
    ApiError::new(409, "alreadyExists", format!("Already exists: {path}."))
}

/// Refuses the request unless the rule `holds`.
pub fn require(holds: bool, message: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(ApiError::bad_request(message)) }
}
