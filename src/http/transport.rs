//! What carries a request: the network, or a server in the same process.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::{Client, Request, Response};

use super::Error;

/// Gives `None` for a connection that broke.
type Server = dyn Fn(Request) -> BoxFuture<'static, Option<Response>> + Send + Sync;

/// The default is the network.
#[derive(Clone, Default)]
pub struct Transport(Option<Arc<Server>>);

impl Transport {
    /// Without sockets, time can be virtual and a run can be repeated exactly.
    pub fn in_process(
        server: impl Fn(Request) -> BoxFuture<'static, Option<Response>> + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Arc::new(server)))
    }

    pub async fn send(&self, client: &Client, request: Request) -> Result<Response, Error> {
        let Some(server) = &self.0 else {
            return client.execute(request).await.map_err(|source| match source {
                _ if source.is_connect() => Error::Unreachable { first_contact: true, source },
                _ => Error::lost(source),
            });
        };
        let limit = request.timeout().copied().unwrap_or(super::REQUEST_TIMEOUT);
        match tokio::time::timeout(limit, server(request)).await {
            Ok(Some(response)) => Ok(response),
            Ok(None) => Err(Error::ReplyLost { timed_out: false, source: "connection closed".into() }),
            Err(elapsed) => Err(Error::ReplyLost { timed_out: true, source: elapsed.into() }),
        }
    }
}
