//! Errors that the API returns at once, in Google's shape and, where it is known, Google's words.

use std::fmt::Display;

use serde_json::{Value, json};

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

const CREDENTIAL_HINT: &str = "Expected OAuth 2 access token, login cookie or other valid authentication credential. \
    See https://developers.google.com/identity/sign-in/web/devconsole-project.";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: u16,
    pub reason: String,
    pub message: String,
}

impl ApiError {
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { code, reason: reason.to_owned(), message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "badRequest", message)
    }

    pub fn invalid(field: &str, value: impl Display, detail: impl Display) -> Self {
        Self::new(400, "invalid", format!("Invalid value for field '{field}': '{value}'. {detail}"))
    }

    pub fn malformed_link(field: &str, link: &str) -> Self {
        Self::invalid(field, link, "The URL is malformed.")
    }

    pub fn required(field: &str) -> Self {
        Self::new(400, "required", format!("Required field '{field}' not specified"))
    }

    pub fn not_found(path: impl Display) -> Self {
        Self::new(404, "notFound", format!("The resource '{path}' was not found"))
    }

    pub fn already_exists(path: impl Display) -> Self {
        Self::new(409, "alreadyExists", format!("The resource '{path}' already exists"))
    }

    pub fn not_ready(path: impl Display) -> Self {
        Self::new(400, "resourceNotReady", format!("The resource '{path}' is not ready"))
    }

    pub fn in_use(noun: &str, path: impl Display, user: impl Display) -> Self {
        let message = format!("The {noun} resource '{path}' is already being used by '{user}'");
        Self::new(400, "resourceInUseByAnotherResource", message)
    }

    pub fn stale_fingerprint() -> Self {
        Self::new(412, "conditionNotMet", "Invalid fingerprint.")
    }

    pub fn missing_token() -> Self {
        Self::new(401, "required", format!("Request is missing required authentication credential. {CREDENTIAL_HINT}"))
    }

    pub fn invalid_token() -> Self {
        Self::new(401, "authError", format!("Request had invalid authentication credentials. {CREDENTIAL_HINT}"))
    }

    pub fn rate_limited(code: u16) -> Self {
        let message = "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service \
            'compute.googleapis.com'.";
        Self::new(code, "rateLimitExceeded", message)
    }

    pub fn body(&self) -> Value {
        let domain = if self.reason == "rateLimitExceeded" { "usageLimits" } else { "global" };
        let entry = json!({"message": self.message, "domain": domain, "reason": self.reason});
        let mut error = json!({"code": self.code, "message": self.message, "errors": [entry]});
        if self.code == 401 {
            error["status"] = json!("UNAUTHENTICATED");
        }
        json!({"error": error})
    }
}

/// Refuses the value of `field` unless the rule `holds`.
pub fn ensure(holds: bool, field: &str, value: impl Display, detail: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(ApiError::invalid(field, value, detail)) }
}
