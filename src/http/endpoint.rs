//! A base URL that credentials may be sent to, and the HTTP client for it.

use std::str::FromStr;
use std::time::Duration;

use url::{Host, Url};

use super::Error;

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint(Url);

#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("it is not a URL")]
    Malformed(#[from] url::ParseError),
    #[error("it must use https, or http on a loopback address")]
    Insecure,
    #[error("it may hold no user, query or fragment")]
    Decorated,
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let endpoint = Self(text.parse()?);
        let url = &endpoint.0;
        if url.scheme() != "https" && !(url.scheme() == "http" && endpoint.is_loopback()) {
            return Err(EndpointError::Insecure);
        }
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            return Err(EndpointError::Decorated);
        }
        Ok(endpoint)
    }
}

impl Endpoint {
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            Some(Host::Domain(name)) => name == "localhost",
            None => false,
        }
    }

    /// Without a last segment such as `v3`.
    pub fn without_version(mut self) -> Self {
        let last = self.0.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if last.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok())
            && let Ok(mut path) = self.0.path_segments_mut()
        {
            path.pop_if_empty().pop();
        }
        self
    }

    /// With `version` in place of a last segment `v1`.
    pub fn with_v1_as(self, version: &str) -> Self {
        let is_v1 = self.0.path().trim_end_matches('/').ends_with("/v1");
        if is_v1 { Self(self.without_version().url([version])) } else { self }
    }

    /// Each segment is percent-encoded, so none can add another or end the path.
    pub fn url(&self, segments: impl IntoIterator<Item = impl AsRef<str>>) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub fn http_client(&self) -> Result<reqwest::Client, Error> {
        let builder = reqwest::Client::builder()
            .user_agent(format!("pulumi-resource-mig/{}", crate::VERSION))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        // A proxy would see a plain request's token, and plain requests need no certificates loaded.
        if self.0.scheme() == "http" { builder.no_proxy().tls_certs_only([]) } else { builder }
            .build()
            .map_err(Error::NoClient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        for url in ["http://127.0.0.1:1/", "http://[::1]:1/", "http://localhost:1", "https://example.com/compute/v1"] {
            assert!(url.parse::<Endpoint>().is_ok(), "{url}");
        }
        for url in
            ["http://example.com/", "http://127.0.0.1.example.com/", "ftp://localhost/", "https://a:b@example.com/"]
        {
            assert!(url.parse::<Endpoint>().is_err(), "{url}");
        }
    }

    #[test]
    fn a_version_at_the_end_can_be_left_out() {
        for url in ["https://example.com/", "https://example.com/v3", "https://example.com/v1/"] {
            let endpoint = url.parse::<Endpoint>().unwrap().without_version();
            assert_eq!(endpoint.url(["v3", "a"]).as_str(), "https://example.com/v3/a");
        }
    }

    #[test]
    fn only_a_last_v1_gives_way_to_another_version() {
        for (given, used) in
            [("v1", "v2"), ("gke/v1/", "gke/v2"), ("v2/", "v2"), ("v1/gke/", "v1/gke"), ("apiv1/", "apiv1")]
        {
            let endpoint = format!("https://example.com/{given}").parse::<Endpoint>().unwrap().with_v1_as("v2");
            assert_eq!(endpoint.url(["a"]).as_str(), format!("https://example.com/{used}/a"));
        }
    }

    #[test]
    fn a_segment_cannot_reach_past_itself() {
        let endpoint: Endpoint = "https://example.com/compute/beta".parse().unwrap();
        assert_eq!(endpoint.url(["a/b?c#d"]).as_str(), "https://example.com/compute/beta/a%2Fb%3Fc%23d");
    }
}
