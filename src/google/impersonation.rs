//! Acting as a service account. The auth library can do this too, but not through `iamCredentialsCustomEndpoint`.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::{Error, Impersonation};
use crate::http::exchange;

const RENEW_EARLY: Duration = Duration::from_secs(240);
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Grant {
    pub access_token: String,
    pub expire_time: Timestamp,
}

impl Grant {
    pub fn is_fresh(&self) -> bool {
        self.expire_time.duration_since(Timestamp::now()).as_secs_f64() > RENEW_EARLY.as_secs_f64()
    }

    pub fn is_valid(&self) -> bool {
        self.expire_time > Timestamp::now()
    }
}

impl Impersonation {
    pub(super) async fn grant(&self, own_token: &str, scopes: &[String]) -> Result<Grant, Error> {
        let full_name = |account: &String| format!("projects/-/serviceAccounts/{}", super::last_segment(account));
        let delegates: Vec<_> = self.delegates.iter().map(full_name).collect();
        let method = format!("{}:generateAccessToken", super::last_segment(&self.account));
        let url = self.endpoint.url(["projects", "-", "serviceAccounts", &method]);

        let http = self.endpoint.http_client()?;
        let request = http.post(url).bearer_auth(own_token).json(&json!({ "delegates": delegates, "scope": scopes }));
        let granted = exchange(request.timeout(TIMEOUT)).await;
        granted.map_err(|cause| Error::Impersonation { account: self.account.clone(), source: Box::new(cause) })
    }
}
