//! Serves every API: logs each request, lets any fault strike it, and hands it to the service that its path names.

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::extract::{ConnectInfo, Query, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, LOCATION, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::Value;

use super::connection::Line;
use super::faults::{Fault, status_error};
use super::request_log::Entry;
use super::settings::RepeatedRequestId;
use super::{Shared, World};
use crate::api::{self, Answer, ApiError, Gke, Monitoring, Request, Result};
use crate::yandex;

const HTML_PAGE: &str = "<!DOCTYPE html>\n<html><title>Error</title><body>Something went wrong.</body></html>\n";

#[derive(Clone, Copy)]
enum Service {
    Compute,
    Container,
    Monitoring,
    /// A server of the user's own, with the same scripted answers.
    Prometheus,
    Yandex,
}

impl Service {
    fn at(path: &str) -> Option<Self> {
        match path.split('/').nth(1)? {
            "compute" => Some(Self::Compute),
            "container" => Some(Self::Container),
            "monitoring" => Some(Self::Monitoring),
            "prometheus" => Some(Self::Prometheus),
            "yandex" => Some(Self::Yandex),
            _ => None,
        }
    }

    async fn execute(self, shared: &Shared, incoming: &Incoming) -> Result<Value> {
        match self {
            Self::Compute => compute(shared, incoming).await,
            Self::Container => container(shared, incoming),
            Self::Monitoring => monitoring(shared, incoming),
            Self::Prometheus => prometheus(shared, incoming),
            Self::Yandex => yandex(shared, incoming),
        }
    }

    fn error_body(self, error: &ApiError) -> Value {
        match self {
            Self::Compute => error.body(),
            Self::Container => Gke::error_body(error),
            Self::Monitoring | Self::Prometheus => Monitoring::query_error_body(error).unwrap_or_else(|| error.body()),
            Self::Yandex => yandex::error_body(error),
        }
    }

    /// The message of an injected error that gives none, unless Google's will do.
    fn fault_message(self) -> Option<String> {
        matches!(self, Self::Yandex).then(|| "An injected fault".into())
    }
}

/// A request as it came off the wire.
struct Incoming {
    method: Method,
    uri: Uri,
    query: BTreeMap<String, String>,
    headers: HeaderMap,
    body: Bytes,
}

struct Reply {
    status: u16,
    content_type: &'static str,
    header: Option<(HeaderName, String)>,
    body: Bytes,
}

impl Reply {
    fn json(service: Service, result: Result<Value>) -> Self {
        let (status, body) = result.map_or_else(|error| (error.code, service.error_body(&error)), |body| (200, body));
        // Writing a `Value` cannot fail.
        let body = serde_json::to_vec(&body).unwrap_or_default().into();
        Self { status, content_type: "application/json; charset=UTF-8", header: None, body }
    }

    fn html(status: u16) -> Self {
        Self { status, content_type: "text/html; charset=UTF-8", header: None, body: HTML_PAGE.into() }
    }
}

pub async fn handle(
    State(shared): State<Shared>,
    ConnectInfo(line): ConnectInfo<Line>,
    Query(query): Query<BTreeMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let incoming = Incoming { method, uri, query, headers, body };
    let path = incoming.uri.path();
    let Some(service) = Service::at(path) else {
        let served = "The simulator serves /compute/v1/, /compute/beta/, /container/v1/, /container/v1beta1/, /monitoring/, /prometheus/, /yandex/ and /sim/.";
        return ApiError::new(404, "notFound", served).into_response();
    };
    let (ticket, fault) = {
        let mut world = shared.world();
        let fault = world.faults.for_request(incoming.method.as_str(), path, &shared.clock);
        let corrupted = matches!(fault, Some(Fault::Truncated | Fault::Garbage | Fault::Redirect { .. }));
        let entry = || incoming.log_entry(shared.clock.millis(shared.clock.now()), line.number, corrupted);
        (world.log.as_mut().map(|log| log.open(entry())), fault)
    };
    let result = if fault.as_ref().is_none_or(Fault::lets_through) {
        service.execute(&shared, &incoming).await
    } else {
        Ok(Value::Null)
    };
    let reply = match fault {
        Some(Fault::Hang { .. }) => std::future::pending().await,
        Some(Fault::Drop { .. }) => {
            line.cut();
            return ().into_response();
        }
        Some(Fault::Status { code, reason, message, retry_after, .. }) => Reply {
            header: retry_after.map(|seconds| (RETRY_AFTER, seconds.to_string())),
            ..Reply::json(service, Err(status_error(code, reason, message.or(service.fault_message()), path)))
        },
        Some(Fault::Truncated) => {
            let whole = Reply::json(service, result);
            Reply { status: 200, body: whole.body.slice(..whole.body.len() / 2), ..whole }
        }
        Some(Fault::Garbage) => Reply::html(200),
        Some(Fault::Redirect { location }) => Reply { header: Some((LOCATION, location)), ..Reply::html(307) },
        _ => Reply::json(service, result),
    };
    if let Some(ticket) = ticket
        && let Some(log) = &mut shared.world().log
    {
        log.complete(ticket, reply.status, reply.body.clone());
    }
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, [(CONTENT_TYPE, reply.content_type)], AppendHeaders(reply.header), reply.body).into_response()
}

fn container(shared: &Shared, incoming: &Incoming) -> Result<Value> {
    let request = admit(shared, incoming)?;
    let World { cloud, gke, faults, .. } = &mut *shared.world();
    gke.serve(cloud, &request, || faults.for_operation(&request.method, incoming.uri.path(), &shared.clock))
}

fn monitoring(shared: &Shared, incoming: &Incoming) -> Result<Value> {
    let request = admit(shared, incoming)?;
    let version = incoming.uri.path().split('/').nth(2).unwrap_or_default();
    let World { cloud, monitoring, .. } = &mut *shared.world();
    monitoring.serve(cloud, version, &request)
}

/// Like Prometheus, it takes a query in the URL or in a form, and not as JSON.
fn prometheus(shared: &Shared, incoming: &Incoming) -> Result<Value> {
    if incoming.uri.path() != "/prometheus/api/v1/query" {
        return Err(ApiError::not_found(incoming.uri.path()));
    }
    let in_form = form_urlencoded::parse(&incoming.body).find(|(name, _)| name == "query").map(|(_, query)| query);
    let query = in_form.as_deref().or(incoming.query.get("query").map(String::as_str));
    let world = shared.world();
    world.monitoring.query(&world.cloud, query)
}

fn yandex(shared: &Shared, incoming: &Incoming) -> Result<Value> {
    let header = |name| incoming.headers.get(name).and_then(|value| value.to_str().ok());
    let World { yandex, settings, .. } = &mut *shared.world();
    yandex.answer(&yandex::Request {
        method: incoming.method.as_str(),
        path: incoming.uri.path(),
        query: &incoming.query,
        host: header(HOST).unwrap_or_default(),
        authorization: header(AUTHORIZATION),
        body: &incoming.body,
        expired_tokens: &settings.expired_tokens,
        page_cap: settings.page_size.map(usize::from),
        now: shared.clock.wall(shared.clock.now()),
    })
}

async fn compute(shared: &Shared, incoming: &Incoming) -> Result<Value> {
    let request = admit(shared, incoming)?;
    loop {
        // One hold of the lock covers the checks and the commit, so nothing can change between them.
        let resume_at = {
            let mut world = shared.world();
            world.cloud.provide_stand_ins(&request);
            match api::answer(&world.cloud, &request)? {
                Answer::Reply(reply) => return Ok(reply),
                Answer::Mutation(mutation) => {
                    let mishap = world.faults.for_operation(&request.method, incoming.uri.path(), &shared.clock);
                    return world.cloud.commit(&request, *mutation, mishap);
                }
                Answer::Repeat { operation, target } => {
                    return match world.settings.repeated_request_id {
                        RepeatedRequestId::FirstOperation => Ok(operation),
                        RepeatedRequestId::Conflict => Err(ApiError::already_exists(target)),
                    };
                }
                Answer::NotBefore(time) => time,
            }
        };
        tokio::time::sleep(shared.clock.real(resume_at.saturating_sub(shared.clock.now()))).await;
    }
}

fn admit(shared: &Shared, incoming: &Incoming) -> Result<Request> {
    let world = &mut *shared.world();
    let now = shared.clock.now();
    world.settings.authenticate(incoming.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()))?;
    world.quota.spend(world.settings.requests_per_minute, now)?;
    let Incoming { method, uri, query, body, .. } = incoming;
    let request = Request::parse(method.as_str(), uri.path(), query.clone(), body, now)?;
    Ok(Request { page_cap: world.settings.page_size.map(usize::from), ..request })
}

impl Incoming {
    fn log_entry(&self, at_ms: u64, connection: u64, corrupted: bool) -> Entry {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Entry {
            method: self.method.to_string(),
            path: self.uri.path().to_owned(),
            query: self.query.clone(),
            headers: self.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect(),
            // A copy, because the original keeps the connection's whole read buffer alive.
            body: Bytes::copy_from_slice(&self.body),
            at_ms,
            connection,
            reply: None,
            corrupted,
        }
    }
}
