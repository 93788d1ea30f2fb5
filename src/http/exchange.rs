//! One request and its reply.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::{Error, Transport};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
pub(super) const LARGEST_REPLY: usize = 64 << 20;
/// A value of three bytes can take hundreds once it is parsed. A list of 4,000 VMs has a tenth of this.
pub(super) const MOST_VALUES: usize = 1_000_000;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
const LONGEST_FOREIGN_REPLY: usize = 200;

/// A reply whose status is not a success. What its body means is for each API to say.
pub struct Rejection {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

impl Rejection {
    /// A body that is not in the API's shape, as a proxy's would not be, on one line.
    pub fn foreign_text(&self) -> String {
        let text = String::from_utf8_lossy(&self.body).split_whitespace().collect::<Vec<_>>().join(" ");
        // A cut could leave part of an echoed secret unmasked, so a long one is dropped whole.
        if text.len() <= LONGEST_FOREIGN_REPLY { text } else { String::new() }
    }
}

/// Sends a request and reads its reply. The trace holds neither headers nor bodies.
pub async fn exchange<T: DeserializeOwned, E: From<Error> + From<Rejection>>(builder: RequestBuilder) -> Result<T, E> {
    exchange_over(&Transport::default(), builder).await
}

pub async fn exchange_over<T: DeserializeOwned, E: From<Error> + From<Rejection>>(
    transport: &Transport,
    builder: RequestBuilder,
) -> Result<T, E> {
    let (http, request) = builder.build_split();
    let request = request.map_err(Error::Unsendable)?;
    let call = format!("{} {}", request.method(), request.url());
    let started = Instant::now();
    let sent = transport.send(&http, request).await;
    let status = sent.as_ref().map_or("none".to_owned(), |response| response.status().as_str().to_owned());
    tracing::debug!(status, duration_ms = started.elapsed().as_millis(), "{call}");

    let response = sent?;
    let status = response.status();
    let retry_after = retry_after(&response);
    let body = read_body(response).await?;
    if !status.is_success() {
        return Err(Rejection { status: status.as_u16(), retry_after, body }.into());
    }
    Ok(parse_body(&body)?)
}

pub fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| {
        if error.to_string().starts_with("recursion limit") { Error::ReplyTooDeep } else { Error::Malformed(error) }
    })
}

/// About how many values JSON text holds, found without building them.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for byte in json {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = is_in_string,
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER))
}

/// The whole body, if it is within the limits.
pub async fn read_body(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Error::lost)? {
        if body.len() + chunk.len() > LARGEST_REPLY {
            return Err(Error::ReplyTooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    if count_values(&body) > MOST_VALUES {
        return Err(Error::TooManyValues);
    }
    Ok(body)
}
