//! Sends requests: to the configured endpoints alone, with an IAM token, and again if need be.

use std::sync::OnceLock;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map as JsonMap, Value as Json};

use super::credentials::{Credential, CredentialsError};
use super::{CredentialSource, Error};
use crate::http::{self, Endpoint, Page, all_pages, exchange};
use crate::runtime::{Reporter, Task, retry};

/// The most that the API allows.
const PAGE_SIZE: &str = "1000";
const RENEW_EARLY: SignedDuration = SignedDuration::from_mins(4);

pub struct YandexConfig {
    pub compute: Endpoint,
    pub iam: Endpoint,
    pub credentials: Option<CredentialSource>,
    pub request_timeout: Option<Duration>,
}

/// What all calls of one configured provider share. Making one costs nothing until the first request.
pub struct Client {
    compute: Service,
    iam: Service,
    credentials: Option<CredentialSource>,
    /// Locked during an exchange, so that calls at the same time make one between them.
    grant: tokio::sync::Mutex<Option<Grant>>,
}

struct Service {
    endpoint: Endpoint,
    timeout: Duration,
    http: OnceLock<reqwest::Client>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grant {
    iam_token: String,
    expires_at: Timestamp,
}

impl Client {
    pub fn new(config: YandexConfig) -> Self {
        let YandexConfig { compute, iam, credentials, request_timeout } = config;
        let timeout = request_timeout.unwrap_or(http::REQUEST_TIMEOUT);
        let service = |endpoint| Service { endpoint, timeout, http: OnceLock::new() };
        Self { compute: service(compute), iam: service(iam), credentials, grant: Default::default() }
    }

    pub async fn instance_group(&self, task: &Task, id: &str) -> Result<Json, Error> {
        /// Without an id, some other server's JSON would pass for a group that has nothing set.
        #[derive(Deserialize)]
        struct Identified {
            id: String,
            #[serde(flatten)]
            rest: JsonMap<String, Json>,
        }
        // The default view leaves out the template's metadata.
        let Identified { id, rest } = self.read(task, &["instanceGroups", id], &[("view", "FULL")]).await?;
        Ok(rest.into_iter().chain([("id".into(), id.into())]).collect())
    }

    pub async fn instances(&self, task: &Task, group: &str) -> Result<Vec<Json>, Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Listed {
            instances: Vec<Json>,
            next_page_token: String,
        }
        let page = |token: Option<String>| async move {
            let mut query = vec![("pageSize", PAGE_SIZE)];
            query.extend(token.as_deref().map(|token| ("pageToken", token)));
            let listed: Listed = self.read(task, &["instanceGroups", group, "instances"], &query).await?;
            Ok::<_, Error>(Page { items: listed.instances, next_page_token: listed.next_page_token })
        };
        Ok(all_pages(page).await?.into_iter().flatten().collect())
    }

    async fn read<T: DeserializeOwned + Send>(
        &self,
        task: &Task,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Error> {
        let mut attempt = || async {
            let outcome = task.bounded(self.get(&task.reporter, path, query)).await?;
            if let Some(error) = outcome.as_ref().err()
                && let Some(pause) = error.retry_after()
            {
                task.reporter.status(&format!("holding requests back, since {error}"));
                // The retry loop notices an interruption too, and reports it with this failure as its cause.
                task.sleep(pause).await.ok();
            }
            outcome
        };
        retry(task, &mut attempt).await
    }

    async fn get<T: DeserializeOwned>(
        &self,
        reporter: &Reporter,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Error> {
        let token = self.iam_token(reporter).await?;
        reporter.conceal(&token);
        let outcome = exchange(self.compute.request(Method::GET, path)?.query(query).bearer_auth(&token)).await;
        if outcome.as_ref().is_err_and(Error::is_unauthenticated) {
            self.grant.lock().await.take_if(|grant| grant.iam_token == token);
        }
        outcome
    }

    async fn iam_token(&self, reporter: &Reporter) -> Result<String, Error> {
        let mut grant = self.grant.lock().await;
        let is_fresh = |grant: &&Grant| grant.expires_at.duration_since(Timestamp::now()) > RENEW_EARLY;
        if let Some(grant) = grant.as_ref().filter(is_fresh) {
            return Ok(grant.iam_token.clone());
        }
        let source = self.credentials.as_ref().ok_or(CredentialsError::NoneFound)?;
        let proof = match source.load(&self.iam.endpoint.url(["tokens"]), reporter)? {
            Credential::IamToken(token) => return Ok(token),
            Credential::InsertEvidence(proof) => proof,
        };
        let granted = exchange(self.iam.request(Method::POST, &["tokens"])?.json(&proof)).await;
        let granted =
            granted.map_err(|cause| Error::Exchange { origin: source.origin().into(), source: Box::new(cause) });
        Ok(grant.insert(granted?).iam_token.clone())
    }
}

impl Service {
    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, http::Error> {
        let http = match self.http.get() {
            Some(http) => http,
            None => {
                let made = self.endpoint.http_client()?;
                self.http.get_or_init(|| made)
            }
        };
        Ok(http.request(method, self.endpoint.url(path)).timeout(self.timeout))
    }
}
