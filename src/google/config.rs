//! The provider's configuration as the client needs it.

use std::collections::HashMap;
use std::time::Duration;

use super::{CredentialSource, Error, Service};
use crate::http::Endpoint;
use crate::runtime::Pace;

pub struct GoogleConfig {
    /// By the service's name. One that is not valid is left out, which matters only to those who use that service.
    pub endpoints: HashMap<&'static str, Endpoint>,
    pub universe_domain: String,
    pub credentials: CredentialSource,
    /// `None` leaves them to the kind of credential.
    pub scopes: Option<Vec<String>>,
    pub impersonation: Option<Impersonation>,
    pub quota: Quota,
    pub request_reason: Option<String>,
    pub request_timeout: Option<Duration>,
    pub pace: Pace,
}

pub struct Impersonation {
    pub account: String,
    pub delegates: Vec<String>,
    pub endpoint: Endpoint,
}

/// The project that a request is counted and billed against.
pub enum Quota {
    /// The one that the credentials name, if any.
    OfCredentials,
    OfResource,
    Project(String),
}

impl GoogleConfig {
    pub const DEFAULT_UNIVERSE: &str = "googleapis.com";

    pub(super) fn endpoint_of(&self, service: &'static Service) -> Result<&Endpoint, Error> {
        self.endpoints.get(service.name).ok_or(Error::BadEndpoint(service))
    }

    pub(super) fn scopes_or_default(&self) -> Vec<String> {
        let defaults =
            || ["cloud-platform", "userinfo.email"].map(|name| format!("https://www.googleapis.com/auth/{name}"));
        self.scopes.clone().unwrap_or_else(|| defaults().into())
    }
}
