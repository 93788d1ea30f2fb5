//! Alert policies, their alerts, and the snoozes that silence them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::MONITORING;
use crate::google::{Api, Condition, Error, Request, is_safe_segment};
use crate::http::Page;

#[derive(Clone, Debug, PartialEq)]
pub struct PolicyName {
    pub project: String,
    pub id: String,
}

impl PolicyName {
    /// Reads a policy's name, its link in the API or in the console, or its bare id in `project`.
    pub fn parse(text: &str, project: &str) -> Option<Self> {
        let text = text.trim();
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        let segments: Vec<_> = path.trim_end_matches('/').split('/').collect();
        let (project, id) = match segments[..] {
            [id] if id.bytes().all(|digit| digit.is_ascii_digit()) => (project, id),
            [.., "projects", project, "alertPolicies", id] => (project, id),
            [.., "alerting", "policies", id] => {
                (query.split('&').find_map(|pair| pair.strip_prefix("project=")).unwrap_or(project), id)
            }
            _ => return None,
        };
        (is_safe_segment(project) && is_safe_segment(id)).then(|| Self { project: project.into(), id: id.into() })
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AlertPolicy {
    pub display_name: String,
    pub enabled: Option<bool>,
    /// Set if Google cannot evaluate the policy.
    pub validity: Validity,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Validity {
    pub code: i64,
    pub message: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Alert {
    pub state: String,
    #[serde(alias = "open_time")]
    pub open_time: String,
    pub policy: Named,
    pub resource: Labelled,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Named {
    /// It may hold the project's id or its number.
    pub name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Labelled {
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Snooze {
    pub criteria: Criteria,
    pub interval: Interval,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Criteria {
    pub policies: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interval {
    pub start_time: Option<Timestamp>,
    pub end_time: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListPage<T> {
    #[serde(default = "Vec::new", alias = "alerts", alias = "snoozes")]
    items: Vec<T>,
    #[serde(default)]
    next_page_token: String,
}

impl<T> From<ListPage<T>> for Page<Vec<T>> {
    fn from(page: ListPage<T>) -> Self {
        Self { items: page.items, next_page_token: page.next_page_token }
    }
}

/// `None` if it does not exist.
pub async fn alert_policy(api: &Api, name: &PolicyName) -> Result<Option<AlertPolicy>, Error> {
    match api.read(&request(&name.project, &["alertPolicies", &name.id])).await {
        Err(error) if error.is(Condition::NotFound) => Ok(None),
        policy => policy.map(Some),
    }
}

pub async fn open_alerts(api: &Api, project: &str) -> Result<Vec<Alert>, Error> {
    list(api, request(project, &["alerts"]).with_query("filter", "state=OPEN")).await
}

/// Those that have not ended.
pub async fn snoozes(api: &Api, project: &str) -> Result<Vec<Snooze>, Error> {
    let filter = format!("interval.end_time > \"{:.0}\"", api.now());
    list(api, request(project, &["snoozes"]).with_query("filter", filter)).await
}

async fn list<T: DeserializeOwned + Send>(api: &Api, request: Request) -> Result<Vec<T>, Error> {
    let pages = api.pages::<ListPage<T>, Vec<T>>(&request.with_query("pageSize", 1000)).await?;
    Ok(pages.into_iter().flatten().collect())
}

fn request(project: &str, path: &[&str]) -> Request {
    Request::in_project(&MONITORING, project, path).in_version("v3")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_is_found_by_its_id_its_name_or_a_link() {
        for text in [
            " 123\n",
            "projects/shop/alertPolicies/123",
            "https://monitoring.googleapis.com/v3/projects/shop/alertPolicies/123/",
            "https://console.cloud.google.com/monitoring/alerting/policies/123?hl=en&project=shop",
        ] {
            assert_eq!(PolicyName::parse(text, "shop"), Some(PolicyName { project: "shop".into(), id: "123".into() }));
        }
        for text in ["", "High error rate", "errors", "projects/shop/alertPolicies/..", "projects/shop/alerts/1"] {
            assert_eq!(PolicyName::parse(text, "shop"), None, "{text}");
        }
    }
}
