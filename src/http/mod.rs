//! What calling any cloud's JSON API takes: a safe endpoint, one bounded exchange, pages, and credentials as text.

pub mod credential_setting;
mod endpoint;
mod error;
mod exchange;
mod paging;
mod transport;

pub use endpoint::{Endpoint, EndpointError};
pub use error::{Error, RETRY_WITH_FRESH_CREDENTIALS, is_transient};
pub use exchange::{REQUEST_TIMEOUT, Rejection, exchange, exchange_over, parse_body, read_body};
pub use paging::{MOST_PAGES, Page, all_pages};
pub use transport::Transport;
