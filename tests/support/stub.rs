//! A loopback HTTP server for replies that the simulator would never give.

use axum::http::{HeaderMap, StatusCode, Uri};

pub struct Stub {
    pub url: String,
}

impl Stub {
    /// `answer` gets the whole request as text, and gives a status and a body.
    pub async fn start(answer: impl Fn(&str) -> (u16, String) + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let handler = move |uri: Uri, headers: HeaderMap, body: String| {
            let values: Vec<_> = headers.values().map(|value| value.to_str().unwrap()).collect();
            let (status, reply) = answer(&format!("{uri} {} {body}", values.join(" ")));
            std::future::ready((StatusCode::from_u16(status).unwrap(), reply))
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url }
    }
}
