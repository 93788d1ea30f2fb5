//! A client of a running simulator's control routes.

use reqwest::{Client, Method};
use serde_json::{Value, json};

use super::Error;

pub const URL_VARIABLE: &str = "MIG_SIM_URL";

pub struct Remote {
    url: String,
    client: Client,
}

impl Remote {
    pub fn at(url: &str) -> Result<Self, Error> {
        let client = Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { url: url.trim().trim_end_matches('/').to_owned(), client })
    }

    /// The simulator of the rehearsal that this process is part of.
    pub fn of_rehearsal() -> Result<Self, Error> {
        Self::at(&std::env::var(URL_VARIABLE).map_err(|_| Error::NoRehearsal)?)
    }

    /// Makes it lenient and as slow as Google, with `metric` as the answer to every query.
    pub async fn prepare(&self, metric: f64) -> Result<(), Error> {
        self.send(Method::PATCH, "settings", json!({"lenient": true, "pace": "google"})).await?;
        self.send(Method::PUT, "promql", json!([{"values": [metric.to_string()]}])).await.map(drop)
    }

    pub async fn plan_failure(&self, behavior: &str, area: Option<&str>) -> Result<(), Error> {
        self.send(Method::PUT, "failure", json!({"behavior": behavior, "in": area})).await.map(drop)
    }

    pub async fn clear_failures(&self) -> Result<(), Error> {
        self.send(Method::DELETE, "failure", Value::Null).await.map(drop)
    }

    pub async fn add_balancer(&self) -> Result<(), Error> {
        self.send(Method::POST, "balancer", Value::Null).await.map(drop)
    }

    pub async fn timeline(&self) -> Result<String, Error> {
        self.send(Method::GET, "timeline", Value::Null).await
    }

    async fn send(&self, method: Method, route: &str, body: Value) -> Result<String, Error> {
        let reply = self.client.request(method, format!("{}/sim/{route}", self.url)).json(&body).send().await?;
        if reply.status().is_success() {
            return Ok(reply.text().await?);
        }
        let refusal: Value = reply.json().await?;
        Err(Error::Refused(refusal["error"]["message"].as_str().unwrap_or("the simulator refused").to_owned()))
    }
}
