//! The simulator without a thread or a socket.

use std::io;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, Request};
use axum::http::header::{AUTHORIZATION, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use tower_service::Service;

use crate::api::ApiError;
use crate::clock::Clock;
use crate::server::{self, Archive, Line, RequestLog};

/// A simulator that runs in its caller's task, on tokio's clock. Clones share one world.
///
/// Under a paused clock, the same requests at the same times get the same replies, byte for byte.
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
    /// An empty world at speed 1, whose timestamps start at 2026-01-01T00:00:00Z. It keeps no request log.
    ///
    /// Call it inside the runtime whose clock it is to follow.
    pub fn new() -> Self {
        Self { router: server::router(Clock::on_tokio(), None) }
    }

    /// An empty world that keeps its request log as a [`Simulator`](crate::Simulator) does. Its timestamps start at `now`.
    ///
    /// # Errors
    /// If the speed is out of range, or the file for the log cannot be made.
    pub fn with_log(speed: f64, now: jiff::Timestamp) -> io::Result<Self> {
        let clock =
            Clock::on_tokio_from(now, speed).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        let log = RequestLog::new(Archive::from_environment()?);
        Ok(Self { router: server::router(clock, Some(log)) })
    }

    /// Serves one request. `target` is the path and any `?query`, percent-encoded as on the wire.
    ///
    /// `None` stands for a dropped connection, and under a `hang` fault the call never returns.
    /// A request that HTTP could not carry gets a 400.
    pub async fn send(&self, method: &str, target: &str, authorization: Option<&str>, body: &[u8]) -> Option<Reply> {
        let mut request = Request::builder().method(method).uri(target);
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        match request.body(body.to_vec()) {
            Ok(request) => self.serve(request).await,
            Err(error) => {
                Reply::read(ApiError::bad_request(format!("Invalid request: {error}.")).into_response()).await
            }
        }
    }

    /// As `send`, for a request with any headers.
    pub async fn serve(&self, request: Request<Vec<u8>>) -> Option<Reply> {
        let line = Line::default();
        let mut request = request.map(Body::from);
        request.extensions_mut().insert(ConnectInfo(line.clone()));
        let response = self.router.clone().call(request).await.into_response();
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
