//! The Yandex Cloud REST API, as far as reading an instance group takes. It shares no state with `google`.

mod client;
mod credentials;
mod error;

pub use client::{Client, YandexConfig};
pub use credentials::CredentialSource;
pub use error::Error;
