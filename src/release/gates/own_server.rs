//! Requests to a team's own servers. They have a client of their own, so no Google credential can reach them.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};

use crate::http::{self, Transport};

#[derive(Clone)]
pub struct OwnServers {
    client: reqwest::Client,
    transport: Transport,
}

impl OwnServers {
    pub fn new<'a>(urls: impl IntoIterator<Item = &'a str>, transport: Transport) -> Result<Self, http::Error> {
        let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // Loading the system's certificates takes longer than all else here.
        if urls.into_iter().all(|url| url.starts_with("http://")) {
            builder = builder.tls_certs_only([]);
        }
        Ok(Self { client: builder.build().map_err(http::Error::NoClient)?, transport })
    }

    pub fn request(&self, method: Method, url: &str, timeout: Duration) -> RequestBuilder {
        self.client.request(method, url).timeout(timeout)
    }

    /// A URL may hold a token of the team's, so no error quotes it.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, http::Error> {
        let request = request.build().map_err(|error| http::Error::Unsendable(error.without_url()))?;
        self.transport.send(&self.client, request).await.map_err(|error| match error {
            http::Error::Unreachable { first_contact, source } => {
                http::Error::Unreachable { first_contact, source: source.without_url() }
            }
            other => other,
        })
    }
}
