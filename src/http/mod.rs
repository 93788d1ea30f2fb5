//! What calling any cloud's JSON API takes: a safe endpoint, one bounded exchange, pages, and credentials as text.

mod endpoint;
mod error;
mod exchange;
mod paging;
pub mod pasted;
mod transport;

pub use endpoint::{Endpoint, EndpointError};
pub use error::Error;
pub use exchange::{REQUEST_TIMEOUT, Rejection, exchange, exchange_over};
pub use paging::{MOST_PAGES, Page, all_pages};
pub use transport::Transport;
