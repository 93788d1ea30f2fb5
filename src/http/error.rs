//! Why a request got no reply that can be used, whoever it was sent to.

use std::time::Duration;

use crate::runtime::Retry;

/// After a 401. The next attempt loads the credentials again, which helps at once or not at all.
pub const RETRY_WITH_FRESH_CREDENTIALS: Retry = Retry::Within(Duration::from_millis(500));

/// Whether the same request may well succeed later.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `first_contact`: this endpoint has never answered, so a wrong address is likelier than an outage.
    #[error("could not connect")]
    Unreachable { first_contact: bool, source: reqwest::Error },
    #[error("the reply was lost")]
    ReplyLost { timed_out: bool, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("the reply is not the JSON that was expected")]
    Malformed(#[source] serde_json::Error),
    #[error("the reply is larger than the limit of {} MiB", super::exchange::LARGEST_REPLY >> 20)]
    ReplyTooLarge,
    #[error("the reply holds more than the limit of {} values", super::exchange::MOST_VALUES)]
    TooManyValues,
    #[error("the list holds more than the limit of {} items", super::paging::MOST_ITEMS)]
    TooManyItems,
    #[error("the reply is nested deeper than the limit of 127 levels")]
    ReplyTooDeep,
    #[error("the list goes on past the limit of {} pages", super::paging::MOST_PAGES)]
    TooManyPages,
    #[error("could not set up an HTTP client")]
    NoClient(#[source] reqwest::Error),
    #[error("could not form the request")]
    Unsendable(#[source] reqwest::Error),
}

impl Error {
    pub(super) fn lost(source: reqwest::Error) -> Self {
        Self::ReplyLost { timed_out: source.is_timeout(), source: source.without_url().into() }
    }

    /// Whether to send the same request again.
    pub fn retry(&self) -> Retry {
        match self {
            Self::Unreachable { first_contact: true, .. } => Retry::Within(Duration::from_secs(5)),
            Self::Unreachable { .. } | Self::ReplyLost { .. } => Retry::Yes,
            Self::Malformed(_) => Retry::Within(Duration::from_secs(20)),
            _ => Retry::No,
        }
    }

    pub fn advice(&self) -> Option<&'static str> {
        matches!(self, Self::NoClient(_)).then_some("Check that the system's CA certificates are installed.")
    }
}
