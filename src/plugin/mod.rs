//! The gRPC edge: Pulumi's messages in, lifecycle calls out, and back.

mod configure;
mod engine;
mod host;
mod list;
mod package;
mod replies;
mod retries;
mod server;
mod service;
mod takeover;
pub mod wire;

pub use host::Host;
pub use package::Package;
pub use server::{ServeError, serve};
pub use service::Provider;

#[allow(clippy::all, clippy::unwrap_used, reason = "generated")]
pub mod proto {
    tonic::include_proto!("pulumirpc");
}
