//! Google's REST APIs: credentials, requests, operations, paging, links and errors, and a folder for each service.

mod address;
mod client;
pub mod compute;
mod config;
mod container;
mod credentials;
mod error;
mod impersonation;
mod link;
pub mod monitoring;
mod operation;
mod paging;
mod refusal;
mod request;
mod service;
mod shared_poll;

pub use address::{Address, Reach, Scope, is_region, is_safe_segment, last_segment, region_of};
pub use client::{Api, Client, DescribeProgress};
pub use compute::{COMPUTE, Image};
pub use config::{GoogleConfig, Impersonation, Quota};
pub use container::CONTAINER;
pub use credentials::{CredentialSource, CredentialsError, ExternalIdentity};
pub use error::Error;
pub use link::{Link, Location, Reference, SelfLink, is_number, is_number_and_name};
pub use operation::{InsertEvidence, Operation, Receipt, Submission};
pub use paging::pages_for;
pub use refusal::{Condition, Refusal};
pub use request::Request;
pub use service::{SERVICES, Service};
pub use shared_poll::Waiter;
