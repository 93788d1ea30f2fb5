//! Sends requests: to the configured endpoint alone, with credentials, within the quota, and again if need be.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Map as JsonMap, Value as Json};
use tokio::time::Instant;

use super::credentials::Credentials;
use super::impersonation::Grant;
use super::shared_poll::{SharedPolls, Waiter};
use super::{
    Address, Condition, CredentialSource, CredentialsError, Error, GoogleConfig, Quota, Refusal, Request, Scope,
    is_safe_segment,
};
use crate::http::{self, REQUEST_TIMEOUT, Transport, exchange_over};
use crate::runtime::{Clock, Interrupted, Pace, Reporter, Task, Throttle, lock, retry};

/// Unless an organization policy allows more.
const ACCESS_TOKEN_LIFE: Duration = Duration::from_secs(3600);
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(150);

type ThrottleKey = (&'static str, String, Scope);

/// What all calls of one configured provider share. Making one costs nothing until the first request.
pub struct Client {
    config: GoogleConfig,
    transport: Transport,
    clock: Clock,
    session: tokio::sync::Mutex<Session>,
    /// Google counts requests by service, project and location.
    throttles: Mutex<HashMap<ThrottleKey, Arc<Throttle>>>,
    shared_polls: SharedPolls,
    /// The names of the services that have answered at least once.
    have_answered: Mutex<HashSet<&'static str>>,
}

#[derive(Default)]
struct Session {
    /// By the service's name, since whether a proxy is used depends on the endpoint.
    http: HashMap<&'static str, reqwest::Client>,
    credentials: Option<Credentials>,
    grant: Option<Grant>,
    /// The latest attempt to get a grant failed, so there is no other until this one has expired.
    cannot_renew: bool,
    /// Looking for credentials that are not there takes seconds, which the next resource need not spend again.
    has_no_credentials: bool,
}

impl Client {
    pub fn new(config: GoogleConfig, transport: Transport, clock: Clock) -> Self {
        Self {
            config,
            transport,
            clock,
            session: Default::default(),
            throttles: Mutex::default(),
            shared_polls: SharedPolls::default(),
            have_answered: Mutex::default(),
        }
    }

    async fn authorized(&self, request: &Request, reporter: &Reporter) -> Result<RequestBuilder, Error> {
        let config = &self.config;
        let segments = request.segments();
        let endpoint = config.endpoint_of(request.service)?;
        if let Some(segment) = segments.iter().find(|segment| !is_safe_segment(segment)) {
            return Err(Error::UnsafeSegment((*segment).to_owned()));
        }

        let mut session = self.session.lock().await;
        let http = match session.http.get(request.service.name) {
            Some(http) => http.clone(),
            None => session.http.entry(request.service.name).or_insert(endpoint.http_client()?).clone(),
        };
        let token = session.token(config, reporter).await?;
        let quota_project = match &config.quota {
            // The service account may have no right to use the quota project of the one who acts as it.
            Quota::OfCredentials if config.impersonation.is_some() => None,
            Quota::OfCredentials => session.credentials.as_ref().and_then(|own| own.quota_project.as_ref()),
            Quota::OfResource => Some(&request.project),
            Quota::Project(project) => Some(project),
        };

        let usual_timeout = if request.is_long_poll { LONG_POLL_TIMEOUT } else { REQUEST_TIMEOUT };
        let timeout = config.request_timeout.unwrap_or(usual_timeout);
        let mut builder = http.request(request.method.clone(), endpoint.url(segments));
        builder = builder.query(&request.query).bearer_auth(token).timeout(timeout);
        if let Some(project) = quota_project {
            builder = builder.header("x-goog-user-project", project);
        }
        if let Some(reason) = &config.request_reason {
            builder = builder.header("x-goog-request-reason", reason);
        }
        Ok(match &request.body {
            Some(body) => builder.json(body),
            // Google's front end answers 411 to a POST that does not state its length.
            None if request.method == Method::POST => builder.header(CONTENT_LENGTH, 0),
            None => builder,
        })
    }

    fn throttle(&self, request: &Request) -> Arc<Throttle> {
        let scope = request.scope.clone().unwrap_or(Scope::Global);
        lock(&self.throttles).entry((request.service.name, request.project.clone(), scope)).or_default().clone()
    }
}

impl Session {
    /// An impersonated token serves for its whole life, even if the credentials that got it have expired.
    async fn token(&mut self, config: &GoogleConfig, reporter: &Reporter) -> Result<String, Error> {
        let Some(impersonation) = &config.impersonation else { return self.own_token(config, reporter).await };
        let grant = match self.grant.clone() {
            Some(grant) if grant.is_fresh() || (grant.is_valid() && self.cannot_renew) => grant,
            old => {
                let renewed = async {
                    let own_token = self.own_token(config, reporter).await?;
                    impersonation.grant(&own_token, &config.scopes_or_default()).await
                };
                let renewed = renewed.await;
                self.cannot_renew = renewed.is_err();
                renewed.or_else(|error| old.filter(Grant::is_valid).ok_or(error))?
            }
        };
        if let Some(credentials) = &self.credentials {
            credentials.conceal(reporter);
        }
        reporter.conceal(&grant.access_token);
        Ok(self.grant.insert(grant).access_token.clone())
    }

    async fn own_token(&mut self, config: &GoogleConfig, reporter: &Reporter) -> Result<String, Error> {
        let credentials = match self.credentials.take() {
            Some(credentials) => credentials,
            None if self.has_no_credentials => return Err(Box::new(CredentialsError::NoneFound(None)).into()),
            None => {
                let loaded = Credentials::load(config, reporter).await;
                self.has_no_credentials = matches!(loaded, Err(CredentialsError::NoneFound(_)));
                loaded.map_err(Box::new)?
            }
        };
        // The library remembers a failure, so only credentials that worked are kept.
        let own_token = credentials.token(reporter).await.map_err(Box::new)?;
        self.credentials = Some(credentials);
        Ok(own_token)
    }
}

/// Gives a line on how the work on an object stands, if it can.
pub type DescribeProgress = for<'a> fn(&'a Api, &'a Address) -> BoxFuture<'a, Option<String>>;

/// The client, as one task uses it: within that task's deadline, and reporting to its user.
#[derive(Clone)]
pub struct Api {
    client: Arc<Client>,
    pub task: Task,
    /// For the status line of an operation that has no long poll.
    pub progress: Option<DescribeProgress>,
}

impl Api {
    pub fn new(client: Arc<Client>, task: Task) -> Self {
        Self { client, task, progress: None }
    }

    pub fn within(&self, task: Task) -> Self {
        Self { client: self.client.clone(), task, progress: self.progress }
    }

    pub(super) async fn describe_progress(&self, target: &Address) -> Option<String> {
        self.progress?(self, target).await
    }

    pub fn transport(&self) -> &Transport {
        &self.client.transport
    }

    pub fn now(&self) -> Timestamp {
        (self.client.clock)()
    }

    pub fn pace(&self) -> Pace {
        self.client.config.pace
    }

    /// For how long, at the most, requests can still be authorized. `None` if the credentials renew themselves.
    pub async fn credentials_last(&self) -> Option<Duration> {
        let config = &self.client.config;
        let left = |end: Timestamp| end.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        let own = match &config.credentials {
            CredentialSource::External(identity) => left(identity.expiry()?),
            CredentialSource::Token { .. } => ACCESS_TOKEN_LIFE,
            CredentialSource::Key { .. } | CredentialSource::ApplicationDefault => return None,
        };
        let granted = self.client.session.lock().await.grant.as_ref().map(|grant| left(grant.expire_time));
        Some(own.max(granted.unwrap_or(ACCESS_TOKEN_LIFE)))
    }

    /// Makes a wait for this object known to the others in its location.
    pub fn join_shared_poll(&self, address: &Address) -> Waiter {
        self.client.shared_polls.join(address)
    }

    /// The object, or `None` if Google says that it does not exist.
    pub async fn get(&self, address: &Address) -> Result<Option<Json>, Error> {
        #[derive(serde::Deserialize)]
        struct Named {
            name: String,
            #[serde(flatten)]
            rest: JsonMap<String, Json>,
        }
        match self.read::<Named>(&Request::get(address)).await {
            Ok(Named { name, rest }) => Ok(Some(rest.into_iter().chain([("name".into(), name.into())]).collect())),
            Err(error) if error.means_gone(address) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// For requests that change nothing.
    pub async fn read<T: DeserializeOwned + Send>(&self, request: &Request) -> Result<T, Error> {
        let in_doubt = AtomicBool::new(false);
        retry(&self.task, &mut || self.attempt(request, &in_doubt)).await
    }

    /// One try. `in_doubt` is set, and never cleared, if the request may have taken effect without our hearing so.
    pub(super) async fn attempt<T: DeserializeOwned>(
        &self,
        request: &Request,
        in_doubt: &AtomicBool,
    ) -> Result<T, Error> {
        let client = &self.client;
        let task = &self.task;
        let throttle = client.throttle(request);
        let throttled = || throttle.cause().map(Error::Throttled);
        if let Some(error) = throttled() {
            task.reporter.status(&error.to_string());
        }
        let admitted = task.bounded(throttle.admit()).await;
        admitted.map_err(|interrupt| Interrupted { interrupt, cause: throttled().map(Box::new) })?;
        let builder = task.bounded(client.authorized(request, &task.reporter)).await??;

        let sent = Instant::now();
        let exchanged = task.bounded(exchange_over(&client.transport, builder)).await;
        let mut outcome = exchanged.unwrap_or_else(|interrupt| Err(interrupt.into()));
        if let Err(Error::Refused(refusal)) = &mut outcome {
            refusal.service = request.service;
        }
        if outcome.as_ref().is_err_and(Error::leaves_doubt) {
            in_doubt.store(true, Ordering::Relaxed);
        }
        match outcome {
            Err(Error::Http(http::Error::Unreachable { source, .. })) => {
                let first_contact = !lock(&client.have_answered).contains(request.service.name);
                Err(http::Error::Unreachable { first_contact, source }.into())
            }
            Ok(_) | Err(Error::Refused(_)) => {
                lock(&client.have_answered).insert(request.service.name);
                self.learn_from(outcome.as_ref().err().and_then(Error::refusal), &throttle, sent).await;
                outcome
            }
            Err(_) => outcome,
        }
    }

    async fn learn_from(&self, refusal: Option<&Refusal>, throttle: &Throttle, sent: Instant) {
        match refusal {
            Some(refusal) if refusal.condition() == Condition::RateLimited || refusal.retry_after.is_some() => {
                // Other tasks will show this text, and they do not know our secrets.
                throttle.close(self.task.reporter.safe(&refusal.to_string()), refusal.retry_after);
            }
            Some(refusal) if refusal.condition() == Condition::Unauthenticated => {
                let mut session = self.client.session.lock().await;
                session.credentials = None;
                session.grant = None;
            }
            _ => throttle.open(sent),
        }
    }
}
