//! The simulator without a thread or a socket.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, Request};
use axum::http::header::{AUTHORIZATION, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use tower_service::Service;

use crate::api::ApiError;
use crate::clock::Clock;
use crate::server::{self, Line};

/// A simulator that runs in its caller's task, on tokio's clock. Clones share one world.
///
/// Under a paused clock, the same requests at the same times get the same replies, byte for byte.
/// It keeps no request log.
#[derive(Clone, Debug)]
pub struct InProcess {
    router: Router,
}

/// What an HTTP client would have received.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The `Retry-After` header, in seconds.
    pub retry_after: Option<u64>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl InProcess {
    /// An empty world at speed 1, whose timestamps start at 2026-01-01T00:00:00Z.
    ///
    /// Call it inside the runtime whose clock it is to follow.
    pub fn new() -> Self {
        Self { router: server::router(Clock::on_tokio(), None) }
    }

    /// Serves one request. `target` is the path and any `?query`, percent-encoded as on the wire.
    ///
    /// `None` stands for a dropped connection, and under a `hang` fault the call never returns.
    /// A request that HTTP could not carry gets a 400.
    pub async fn send(&self, method: &str, target: &str, authorization: Option<&str>, body: &[u8]) -> Option<Reply> {
        let line = Line::default();
        let mut request = Request::builder().method(method).uri(target).extension(ConnectInfo(line.clone()));
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = match request.body(Body::from(body.to_vec())) {
            Ok(request) => self.router.clone().call(request).await.into_response(),
            Err(error) => ApiError::bad_request(format!("Invalid request: {error}.")).into_response(),
        };
        if line.is_cut() { None } else { Reply::read(response).await }
    }
}

impl Default for InProcess {
    fn default() -> Self {
        Self::new()
    }
}

impl Reply {
    async fn read(response: Response) -> Option<Self> {
        let status = response.status().as_u16();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let body = to_bytes(response.into_body(), usize::MAX).await.ok()?;
        Some(Self { status, retry_after, body: body.into() })
    }
}
