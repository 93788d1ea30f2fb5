//! Spellings that only templates have.

use jiff::Timestamp;

use crate::google::{Reference, last_segment};
use crate::property::{Format, Place};
use crate::value::Value;

const SCOPE_BASE: &str = "https://www.googleapis.com/auth/";

/// The short names that pulumi-gcp takes.
const SCOPES: [(&str, &str); 24] = [
    ("bigquery", "bigquery"),
    ("cloud-platform", "cloud-platform"),
    ("cloud-source-repos", "source.full_control"),
    ("cloud-source-repos-ro", "source.read_only"),
    ("compute-ro", "compute.readonly"),
    ("compute-rw", "compute"),
    ("datastore", "datastore"),
    ("logging-write", "logging.write"),
    ("monitoring", "monitoring"),
    ("monitoring-read", "monitoring.read"),
    ("monitoring-write", "monitoring.write"),
    ("pubsub", "pubsub"),
    ("service-control", "servicecontrol"),
    ("service-management", "service.management.readonly"),
    ("sql", "sqlservice"),
    ("sql-admin", "sqlservice.admin"),
    ("storage-full", "devstorage.full_control"),
    ("storage-ro", "devstorage.read_only"),
    ("storage-rw", "devstorage.read_write"),
    ("taskqueue", "taskqueue"),
    ("trace", "trace.append"),
    ("useraccounts-ro", "cloud.useraccounts.readonly"),
    ("useraccounts-rw", "cloud.useraccounts"),
    ("userinfo-email", "userinfo.email"),
];

/// gcloud's names for several scopes at once, by their short names.
const SCOPE_SETS: [(&str, &[&str]); 2] = [
    (
        "default",
        &[
            "storage-ro",
            "logging-write",
            "monitoring-write",
            "pubsub",
            "service-management",
            "service-control",
            "trace",
        ],
    ),
    (GKE_SCOPES, &["storage-ro", "logging-write", "monitoring", "service-management", "service-control", "trace"]),
];
pub const GKE_SCOPES: &str = "gke-default";

fn scope_set(name: &Value) -> Option<&'static [&'static str]> {
    SCOPE_SETS.iter().find(|(own, _)| name.is(own)).map(|(_, scopes)| *scopes)
}

pub fn with_scope_sets_expanded(scopes: Value) -> Value {
    let Value::List(scopes) = scopes else { return scopes };
    let (sets, mut expanded): (Vec<_>, Vec<_>) = scopes.into_iter().partition(|scope| scope_set(scope).is_some());
    let url = |scope: &str| OAuthScope.stored(scope, &Place::anywhere());
    for scope in sets.iter().filter_map(scope_set).flatten().map(|short| url(short)) {
        if !expanded.iter().filter_map(Value::as_str).any(|other| url(other) == scope) {
            expanded.push(scope.into());
        }
    }
    Value::List(expanded)
}

pub fn is_known_scope(scope: &Value) -> bool {
    let is_url = |text: &str| OAuthScope.stored(text, &Place::anywhere()).starts_with("https://");
    scope_set(scope).is_some() || scope.as_str().is_none_or(is_url)
}

/// gcloud's word for no least CPU platform.
pub fn is_automatic(platform: &Value) -> bool {
    platform.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("automatic"))
}

pub struct OAuthScope;

impl Format for OAuthScope {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        (!text.is_empty() && !text.contains([' ', ','])).then(|| self.stored(text, place))
    }

    fn expected(&self) -> String {
        "one scope, as a URL or a short name such as cloud-platform".into()
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        let known = SCOPES.iter().find(|(short, _)| *short == text);
        known.map_or_else(|| text.to_owned(), |(_, scope)| format!("{SCOPE_BASE}{scope}"))
    }
}

/// An object that a template holds by its name alone, since it belongs to no zone. A link gives its last part.
pub struct LastName;

impl Format for LastName {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        Reference.canonical(text, place).map(|_| self.stored(text, place))
    }

    fn expected(&self) -> String {
        "a name or a self link".into()
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        last_segment(text).to_owned()
    }
}

/// It is sent as typed, and compared as an address.
pub struct Ipv6Address;

impl Format for Ipv6Address {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        Some(text.to_owned())
    }

    fn expected(&self) -> String {
        "an IPv6 address".into()
    }

    fn same(&self, wanted: &str, seen: &str, _applied: Option<&str>, _place: &Place) -> bool {
        wanted == seen || wanted.parse::<std::net::Ipv6Addr>().is_ok_and(|address| seen.parse() == Ok(address))
    }
}

pub struct Instant;

impl Format for Instant {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.parse::<Timestamp>().ok().map(|instant| instant.to_string())
    }

    fn expected(&self) -> String {
        "a time in RFC 3339, such as 2030-01-31T18:00:00Z".into()
    }
}
