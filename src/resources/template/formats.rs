//! Spellings that only templates have.

use jiff::Timestamp;

use crate::google::{Reference, last_segment};
use crate::property::{Format, Place};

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

pub struct Instant;

impl Format for Instant {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.parse::<Timestamp>().ok().map(|instant| instant.to_string())
    }

    fn expected(&self) -> String {
        "a time in RFC 3339, such as 2030-01-31T18:00:00Z".into()
    }
}
