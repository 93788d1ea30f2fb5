//! Why a call to Yandex Cloud did not succeed, whether to try again, and what the user can do.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;

use super::credentials::CredentialsError;
use crate::http::{self, Rejection};
use crate::runtime::{Interrupt, Interrupted, Retry, Retryable};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(Refusal),
    #[error(transparent)]
    Http(#[from] http::Error),
    #[error(transparent)]
    Credentials(#[from] CredentialsError),
    #[error("could not exchange {origin} for an IAM token")]
    Exchange { origin: String, source: Box<Error> },
    #[error(transparent)]
    Interrupted(#[from] Interrupted<Error>),
}

#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    status: u16,
    message: String,
    /// The reply was not in the API's shape, as a proxy's would not be.
    is_foreign: bool,
    retry_after: Option<Duration>,
}

impl From<Interrupt> for Error {
    fn from(interrupt: Interrupt) -> Self {
        Interrupted::bare(interrupt).into()
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        #[derive(Deserialize)]
        struct RpcStatus {
            #[serde(rename = "code")]
            _code: u8,
            #[serde(default)]
            message: String,
        }
        let own = serde_json::from_slice::<RpcStatus>(&rejection.body).ok();
        let is_foreign = own.is_none();
        let message = own.map_or_else(|| rejection.foreign_text(), |own| own.message);
        Self::Refused(Refusal { status: rejection.status, message, is_foreign, retry_after: rejection.retry_after })
    }
}

impl Error {
    pub(super) fn is_unauthenticated(&self) -> bool {
        matches!(self, Self::Refused(Refusal { status: 401, .. }))
    }

    /// How long the server asks to be left alone before the next attempt.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused(refusal) if self.retry() == Retry::Yes => refusal.retry_after,
            Self::Exchange { source, .. } => source.retry_after(),
            _ => None,
        }
    }

    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Refused(refusal) => refusal.advice(),
            Self::Http(http::Error::Unreachable { .. }) => Some(
                "Check the network, any proxy, and mig:yandexComputeEndpoint and mig:yandexIamEndpoint if they are set.",
            ),
            Self::Http(error) => error.advice(),
            Self::Credentials(_) => Some(
                "Set mig:yandexToken or YC_TOKEN to what `yc iam create-token` prints, or \
                 mig:yandexServiceAccountKeyFile or YC_SERVICE_ACCOUNT_KEY_FILE to a file from `yc iam key create`.",
            ),
            Self::Exchange { source, .. } => match **source {
                Self::Refused(Refusal { status: 400..=404, is_foreign: false, .. }) => {
                    Some("Check that the token or key has not been revoked, and that this machine's clock is right.")
                }
                _ => source.advice(),
            },
            Self::Interrupted(interrupted) => interrupted.cause.as_ref()?.advice(),
        }
    }
}

/// Whether to send the same request again.
impl Retryable for Error {
    fn retry(&self) -> Retry {
        match self {
            Self::Refused(refusal) if http::is_transient(refusal.status) => Retry::Yes,
            _ if self.is_unauthenticated() => http::RETRY_WITH_FRESH_CREDENTIALS,
            Self::Http(error) => error.retry(),
            Self::Exchange { source, .. } if !source.is_unauthenticated() => source.retry(),
            _ => Retry::No,
        }
    }

    fn bare_interrupt(&self) -> Option<Interrupt> {
        if let Self::Interrupted(interrupted) = self { interrupted.if_bare() } else { None }
    }
}

impl Refusal {
    fn advice(&self) -> Option<&'static str> {
        Some(match self.status {
            300..=399 => {
                "Redirects are not followed. Check mig:yandexComputeEndpoint, mig:yandexIamEndpoint and any proxy."
            }
            _ if self.is_foreign => {
                "The reply was not Yandex Cloud's. Check any proxy, that mig:yandexComputeEndpoint ends in \
                 /compute/v1/, and that mig:yandexIamEndpoint ends in /iam/v1/."
            }
            400 | 404 => "Give the group's id, not its name: `yc compute instance-group list` shows both.",
            401 => "An IAM token lasts 12 hours at most. Get a new one: yc iam create-token",
            403 => "Grant the identity in use the role compute.viewer on the group's folder.",
            _ => return None,
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.message.is_empty() { "" } else { ": " };
        write!(f, "Yandex Cloud answered {}{separator}{}", self.status, self.message)
    }
}
