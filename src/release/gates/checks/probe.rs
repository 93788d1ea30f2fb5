//! Takes one measurement of a check.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value as Json;
use url::Url;

use super::alerts;
use super::placeholders::{compares_with_old_vms, fill};
use super::prometheus::Reply;
use super::spec::{Bounds, Server, Source};
use super::tally::{Measurement, Outcome};
use crate::google::monitoring::{self, PolicyName};
use crate::google::{self, Api};
use crate::http;
use crate::release::gates::{OwnServers, Subject};
use crate::runtime::{Interrupt, Interrupted, Retry, Retryable, explain, retry};

const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const HTTP_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_QUOTE: usize = 200;
/// How much of a reply is masked before its start is quoted, so that no cut falls within a secret.
const MASKED_BYTES: usize = 64 << 10;
/// A shorter part of a URL is no token, and masking it would garble the quote.
const SHORTEST_TOKEN: usize = 8;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Google(#[from] google::Error),
    #[error(transparent)]
    Http(#[from] http::Error),
    #[error("the server answered {status}{quote}")]
    Rejected { status: StatusCode, quote: String },
    #[error("the query must give numbers, and not text or histograms")]
    NotNumbers,
    #[error(transparent)]
    Interrupted(#[from] Interrupted<Error>),
}

impl Retryable for Error {
    fn retry(&self) -> Retry {
        match self {
            Self::Google(error) => error.retry(),
            Self::Http(error) => error.retry(),
            Self::Rejected { status, .. } if http::is_transient(status.as_u16()) => Retry::Yes,
            _ => Retry::No,
        }
    }

    fn bare_interrupt(&self) -> Option<Interrupt> {
        if let Self::Interrupted(interrupted) = self { interrupted.if_bare() } else { None }
    }
}

/// The means to ask any check of one group.
#[derive(Clone)]
pub struct Probe {
    pub api: Api,
    /// The group's.
    pub project: String,
    pub own_servers: OwnServers,
}

impl Probe {
    /// The measurement borrows nothing, so that it can go on beside the release. A failure that may pass is retried for
    /// as long as the `patience`.
    pub fn measure(
        &self,
        source: &Source,
        subject: &Subject,
        patience: Duration,
    ) -> impl Future<Output = Measurement> + Send + use<> {
        let lacks_old_vms = subject.old.is_empty()
            && matches!(source, Source::Prometheus { query, .. } if compares_with_old_vms(query));
        let source = filled(source, subject);
        let probe = self.clone();
        async move {
            match retry(&probe.api.task.retrying_for(patience), &mut || probe.ask(&source)).await {
                Ok(measured) if measured.outcome == Outcome::NoData && lacks_old_vms => {
                    Measurement::new(Outcome::NoData, "has no data, and no old VM is left to compare with")
                }
                Ok(measured) => measured,
                Err(error) => {
                    let advice = if let Error::Google(error) = &error { error.advice() } else { None };
                    let outcome =
                        if matches!(source, Source::Http(_)) { Outcome::FailWithoutBlame } else { Outcome::Unanswered };
                    Measurement::new(outcome, format!("could not be asked: {}", explain(&error).trim_end_matches('.')))
                        .with_details(advice.map(str::to_owned))
                }
            }
        }
    }

    async fn ask(&self, source: &Source) -> Result<Measurement, Error> {
        match source {
            Source::Prometheus { query, bounds, server } => self.query(query, *bounds, server.as_ref()).await,
            Source::Alerts(policies) => self.alerts(policies).await,
            Source::Http(server) => self.get(server).await,
        }
    }

    fn google(&self) -> Api {
        self.api.within(self.api.task.at_most(QUERY_TIMEOUT).retrying_for(Duration::ZERO))
    }

    async fn query(&self, query: &str, bounds: Bounds, server: Option<&Server>) -> Result<Measurement, Error> {
        let reply: Reply = match server {
            Some(server) => self.query_own_server(query, server).await?,
            None => monitoring::query(&self.google(), &self.project, query).await?,
        };
        reply.judge(bounds).ok_or(Error::NotNumbers)
    }

    async fn query_own_server(&self, query: &str, server: &Server) -> Result<Reply, Error> {
        let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("query", query).finish();
        let request = self.own_servers.request(Method::POST, &query_url(&server.url), QUERY_TIMEOUT);
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
        let reply = self.own_servers.send(with_headers(request, server)).await?;
        let status = reply.status();
        if status.is_success() {
            return Ok(http::parse_body(&http::read_body(reply).await?)?);
        }
        let text = start_of(reply).await;
        let envelope: Json = serde_json::from_str(&text).unwrap_or_default();
        Err(Error::Rejected { status, quote: self.quote(envelope["error"].as_str().unwrap_or(&text), server) })
    }

    async fn alerts(&self, policies: &[PolicyName]) -> Result<Measurement, Error> {
        let api = self.google();
        let mut by_project = BTreeMap::new();
        let mut measurements = Vec::new();
        for name in policies {
            let project = &name.project;
            if !by_project.contains_key(project) {
                let lists = (monitoring::open_alerts(&api, project).await?, monitoring::snoozes(&api, project).await?);
                by_project.insert(project, lists);
            }
            let (open, snoozes) = &by_project[project];
            let policy = monitoring::alert_policy(&api, name).await?;
            measurements.push(alerts::judge(name, policy.as_ref(), open, snoozes, api.now()));
        }
        let gravity = |measured: &Measurement| (measured.outcome == Outcome::Fail, measured.outcome != Outcome::Pass);
        Ok(measurements.into_iter().max_by_key(gravity).unwrap_or(Measurement::new(Outcome::NoData, "has no policy")))
    }

    async fn get(&self, server: &Server) -> Result<Measurement, Error> {
        let request = self.own_servers.request(Method::GET, &server.url, HTTP_TIMEOUT);
        let reply = self.own_servers.send(with_headers(request, server)).await?;
        let status = reply.status();
        if status.is_success() {
            return Ok(Measurement::new(Outcome::Pass, format!("answered {}", status.as_u16())));
        }
        // These are about the request, as when it lacks a valid token or names too many VMs.
        let was_not_heard = matches!(status.as_u16(), 401 | 403 | 407 | 414 | 429 | 431);
        let outcome = if was_not_heard { Outcome::FailWithoutBlame } else { Outcome::Fail };
        Ok(Measurement::new(outcome, format!("answered {status}{}", self.quote(&start_of(reply).await, server))))
    }

    /// The start of a reply, on one line and after a colon. It may echo the request, so that is masked.
    fn quote(&self, reply: &str, server: &Server) -> String {
        let masked = tokens_of(server).iter().fold(reply.to_owned(), |text, token| text.replace(token, "[secret]"));
        let line = self.api.task.reporter.safe(&masked).split_whitespace().collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(LONGEST_QUOTE) {
            _ if line.is_empty() => line,
            Some((end, _)) => format!(": {}…", &line[..end]),
            None => format!(": {line}"),
        }
    }
}

fn filled(source: &Source, subject: &Subject) -> Source {
    let fill_server = |server: &Server| Server {
        url: fill(&server.url, subject, "%7C"),
        headers: server.headers.iter().map(|(name, value)| (name.clone(), fill(value, subject, "|"))).collect(),
    };
    match source {
        Source::Prometheus { query, bounds, server } => Source::Prometheus {
            query: fill(query, subject, "|"),
            bounds: *bounds,
            server: server.as_ref().map(fill_server),
        },
        Source::Alerts(_) => source.clone(),
        Source::Http(server) => Source::Http(fill_server(server)),
    }
}

fn with_headers(request: RequestBuilder, server: &Server) -> RequestBuilder {
    server.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
}

/// People also give the URL of the API, or of its method, for the server's `base`.
fn query_url(base: &str) -> String {
    let (base, parameters) = base.split_at(base.find('?').unwrap_or(base.len()));
    let base = base.trim_end_matches('/');
    let base = base.strip_suffix("/api/v1/query").or(base.strip_suffix("/api/v1")).unwrap_or(base);
    format!("{base}/api/v1/query{parameters}")
}

/// What may be a credential in a request to this server.
fn tokens_of(server: &Server) -> Vec<String> {
    let mut tokens: Vec<_> =
        server.headers.iter().flat_map(|(_, value)| value.split([' ', ';', '='])).map(str::to_owned).collect();
    if let Ok(url) = Url::parse(&server.url) {
        let as_sent = url.query().unwrap_or_default().split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
        tokens.extend(as_sent.chain(url.password()).map(str::to_owned));
        tokens.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
    }
    tokens.retain(|token| token.len() >= SHORTEST_TOKEN);
    tokens
}

/// The status is the verdict, so a body that breaks off is quoted as far as it came.
async fn start_of(mut reply: Response) -> String {
    let mut body = Vec::new();
    while body.len() < MASKED_BYTES
        && let Ok(Some(chunk)) = reply.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_servers_url_leads_to_its_query_method() {
        for end in ["", "/", "/api/v1", "/api/v1/", "/api/v1/query"] {
            assert_eq!(query_url(&format!("http://host/prom{end}?org=1")), "http://host/prom/api/v1/query?org=1");
        }
    }
}
