//! The way from a test to a provider: a socket, or a call within the test's own task.

use std::task::{Context, Poll};

use mig::plugin::proto::resource_provider_client::ResourceProviderClient;
use mig::plugin::proto::resource_provider_server::ResourceProviderServer;
use mig::plugin::{Host, Package, Provider};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{BoxFuture, Service, http};
use tonic::transport::Channel;

/// The engine's own limit.
const LARGEST_MESSAGE: usize = 400 << 20;

pub type Client = ResourceProviderClient<Connection>;

#[derive(Clone)]
pub enum Connection {
    Socket(Channel),
    /// Cancelling the token drops every call, as the end of a process would.
    Embedded(ResourceProviderServer<Provider>, CancellationToken),
}

impl Connection {
    pub fn embedded(host: Host) -> Self {
        let server = ResourceProviderServer::new(Provider::new(Package::Mig, host));
        Self::Embedded(server.max_decoding_message_size(LARGEST_MESSAGE), CancellationToken::new())
    }

    pub fn client(&self) -> Client {
        ResourceProviderClient::new(self.clone()).max_decoding_message_size(LARGEST_MESSAGE)
    }
}

impl Service<http::Request<Body>> for Connection {
    type Response = http::Response<Body>;
    type Error = Status;
    type Future = BoxFuture<Self::Response, Status>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Status>> {
        match self {
            Self::Socket(channel) => channel.poll_ready(context).map_err(|error| Status::from_error(error.into())),
            Self::Embedded(..) => Poll::Ready(Ok(())),
        }
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        match self {
            Self::Socket(channel) => {
                let reply = channel.call(request);
                Box::pin(async { reply.await.map_err(|error| Status::from_error(error.into())) })
            }
            Self::Embedded(server, killed) => {
                let reply = killed.clone().run_until_cancelled_owned(server.call(request));
                Box::pin(async {
                    let Ok(response) = reply.await.ok_or_else(|| Status::unavailable("the provider was killed"))?;
                    Ok(response)
                })
            }
        }
    }
}
