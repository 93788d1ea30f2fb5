//! The REST APIs of Compute Engine and GKE: credentials, requests, operations, paging, links and errors.

mod address;
mod client;
mod container;
mod credentials;
mod crowd;
mod error;
mod image;
mod impersonation;
mod link;
mod operation;
mod paging;
mod refusal;
mod request;
mod settings;

pub use address::{Address, Reach, Scope, Service, is_safe_segment, last_segment, region_of};
pub use client::{Api, Client};
pub use credentials::{CredentialSource, CredentialsError, ExternalIdentity};
pub use crowd::Member;
pub use error::Error;
pub use image::Image;
pub use link::{Link, Location, Reference, SelfLink, is_number};
pub use operation::{Operation, RequestId, Unstarted};
pub use paging::pages_for;
pub use refusal::{Condition, Refusal};
pub use request::Request;
pub use settings::{Impersonation, Quota, Settings};
