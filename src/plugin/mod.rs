//! The gRPC edge: Pulumi's messages in, lifecycle calls out, and back.

mod configure;
mod engine;
mod list;
mod package;
mod replies;
mod server;
mod service;
mod takeover;
pub mod wire;

pub use package::Package;
pub use server::{ServeError, serve};

#[allow(clippy::all, clippy::unwrap_used, reason = "generated")]
pub mod proto {
    tonic::include_proto!("pulumirpc");
}
