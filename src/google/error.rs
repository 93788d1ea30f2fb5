//! Why a call to Google did not succeed, whether to try again, and what the user can do.

use std::time::Duration;

use super::{Address, Condition, CredentialsError, Refusal, Service};
use crate::http::{self, Rejection};
use crate::runtime::{Interrupt, Interrupted, Retry, Retryable, Stalled};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Box<Refusal>),
    #[error(transparent)]
    Http(#[from] http::Error),
    /// For a mutation without a request id, which must not simply be sent again.
    #[error("it is not known whether the request took effect")]
    Unanswered(#[source] Box<Error>),
    #[error("Google could not reach {0}, so the list would be incomplete. Try again later")]
    PartialList(String),
    #[error("{0:?} cannot be part of a URL")]
    UnsafeSegment(String),
    #[error("Google no longer knows operation {0}, so its outcome is unknown")]
    OperationLost(String),
    #[error("lost track of operation {name}")]
    Following { name: String, source: Box<Error> },
    /// With the refusal that closed the throttle, which another resource may have got.
    #[error("holding requests back, since {0}")]
    Throttled(String),
    #[error(
        "mig:{} must be an https URL, or an http one on a loopback address, ending in {}",
        .0.endpoint_key,
        .0.endpoint_path()
    )]
    BadEndpoint(&'static Service),
    #[error("the provider changes nothing through the {} API", .0.name)]
    ReadOnly(&'static Service),
    #[error(transparent)]
    Credentials(#[from] Box<CredentialsError>),
    #[error("could not impersonate {account}")]
    Impersonation { account: String, source: Box<Error> },
    #[error(transparent)]
    Interrupted(#[from] Interrupted<Error>),
    #[error(transparent)]
    Stalled(#[from] Stalled),
}

impl From<Interrupt> for Error {
    fn from(interrupt: Interrupt) -> Self {
        Interrupted::bare(interrupt).into()
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        Self::Refused(Box::new(Refusal::from_reply(&rejection)))
    }
}

impl Error {
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    pub fn is(&self, condition: Condition) -> bool {
        self.refusal().is_some_and(|refusal| refusal.condition() == condition)
    }

    /// Whether Google failed for a reason of its own, at once or at the end of an operation.
    pub fn is_internal(&self) -> bool {
        self.refusal().is_some_and(|refusal| refusal.status >= 500)
    }

    pub fn means_gone(&self, address: &Address) -> bool {
        self.refusal().is_some_and(|refusal| refusal.means_gone(address))
    }

    /// Whether a request that ended so may have taken effect all the same.
    pub(super) fn leaves_doubt(&self) -> bool {
        match self {
            Self::Refused(refusal) => refusal.status >= 500 || refusal.status == 408,
            Self::Http(http::Error::Unreachable { .. } | http::Error::Unsendable(_)) => false,
            _ => true,
        }
    }

    /// Whether nothing but a fresh read can tell if the mutation took effect.
    pub fn leaves_outcome_unknown(&self) -> bool {
        matches!(self, Self::Unanswered(_) | Self::OperationLost(_))
    }

    /// Whether an operation has failed or is lost, so that there is nothing left to wait for.
    pub fn ended_operation(&self) -> bool {
        matches!(self, Self::OperationLost(_)) || self.refusal().is_some_and(|refusal| refusal.operation.is_some())
    }

    /// Whether Google answered the last request, so that no request of ours is still on its way.
    pub fn was_answered(&self) -> bool {
        match self {
            Self::Interrupted(Interrupted { interrupt: Interrupt::TimedOut(_), cause: Some(cause) }) => {
                cause.was_answered()
            }
            _ => self.refusal().is_some(),
        }
    }

    /// Whether the change is worth a new request, planned from a fresh read.
    pub fn calls_for_new_plan(&self) -> Retry {
        match self {
            Self::OperationLost(_) => Retry::Within(Duration::from_secs(30)),
            Self::Unanswered(cause) => cause.retry(),
            Self::Refused(refusal) => match refusal.condition() {
                Condition::ClusterBusy => Retry::Yes,
                Condition::StaleFingerprint => Retry::Within(Duration::from_secs(30)),
                Condition::NotReady | Condition::RateLimited if refusal.operation.is_some() => Retry::Yes,
                Condition::InUse => Retry::Within(Duration::from_secs(8)),
                _ => Retry::No,
            },
            _ => Retry::No,
        }
    }

    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Refused(refusal) => refusal.advice(),
            Self::Http(http::Error::Unreachable { .. }) => Some(
                "Check the network, any proxy, and mig:computeCustomEndpoint, mig:containerCustomEndpoint or \
                 mig:monitoringCustomEndpoint if set.",
            ),
            Self::Throttled(_) => Some(super::refusal::SLOW_DOWN),
            Self::Http(error) => error.advice(),
            Self::Credentials(_) => Some(
                "Run `gcloud auth application-default login`, or set mig:credentials or GOOGLE_APPLICATION_CREDENTIALS \
                 to a key file, or GOOGLE_OAUTH_ACCESS_TOKEN to a token.",
            ),
            Self::Impersonation { source, .. } if source.is(Condition::Forbidden) => {
                Some("Grant the caller roles/iam.serviceAccountTokenCreator on that service account.")
            }
            Self::Impersonation { source, .. }
            | Self::Following { source, .. }
            | Self::Unanswered(source)
            | Self::Interrupted(Interrupted { cause: Some(source), .. }) => source.advice(),
            _ => None,
        }
    }
}

/// Whether to send the same request again.
impl Retryable for Error {
    fn retry(&self) -> Retry {
        match self {
            Self::Refused(refusal) => match refusal.condition() {
                Condition::NotReady | Condition::RateLimited | Condition::ServerFault => Retry::Yes,
                Condition::Unauthenticated => http::RETRY_WITH_FRESH_CREDENTIALS,
                _ => Retry::No,
            },
            Self::Http(error) => error.retry(),
            Self::Credentials(cause) if cause.is_transient() => Retry::Within(Duration::from_secs(20)),
            Self::Impersonation { source, .. } => source.retry(),
            _ => Retry::No,
        }
    }

    fn bare_interrupt(&self) -> Option<Interrupt> {
        if let Self::Interrupted(interrupted) = self { interrupted.if_bare() } else { None }
    }
}
