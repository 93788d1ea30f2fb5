//! Cloud Monitoring: alerts, and PromQL with scripted answers. No query is evaluated.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{ApiError, Result, ensure};
use super::link::last_segment;
use super::listing::Page;
use super::request::Request;
use super::store::Cloud;
use crate::fleet::{Behavior, Fleet, Power, Target, Vm};

#[derive(Default)]
pub struct Monitoring {
    /// The first that fits a query answers it.
    pub answers: Vec<Answer>,
    /// By name, from `projects/`.
    policies: BTreeMap<String, Policy>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// Any part of the query.
    contains: String,
    /// The query must name a VM whose template's name begins so.
    template: Option<String>,
    /// One series for each: a number, or text such as `NaN`.
    values: Vec<Value>,
    /// In place of values, the message of a 400.
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    display_name: String,
    disabled: bool,
    snoozed: bool,
    open: bool,
    /// It has an open alert while a VM runs whose template's name begins so.
    template: Option<String>,
}

/// The reason of an error that goes out in Prometheus's form.
const BAD_DATA: &str = "bad_data";

impl Monitoring {
    pub fn put_policy(&mut self, name: &str, policy: Policy) -> Result<()> {
        let is_name = matches!(name.split('/').collect::<Vec<_>>()[..], ["projects", _, "alertPolicies", _]);
        ensure(is_name, "name", name, "Must be projects/PROJECT/alertPolicies/ID.")?;
        self.policies.insert(name.to_owned(), policy);
        Ok(())
    }

    /// `version` is that of the path.
    pub fn serve(&mut self, cloud: &Cloud, version: &str, request: &Request) -> Result<Value> {
        let segments: Vec<_> = request.segments.iter().map(String::as_str).collect();
        match (version, request.method.as_str(), &segments[..]) {
            ("v1", "GET" | "POST", ["location", "global", "prometheus", "api", "v1", "query"]) => {
                self.query(cloud, request.body["query"].as_str().or(request.parameter("query")))
            }
            ("v3", "GET", ["alertPolicies", _]) => {
                let name = request.path();
                if cloud.assumptions.is_lenient {
                    let stand_in = Policy { display_name: last_segment(&name).to_owned(), ..Policy::default() };
                    self.policies.entry(name.clone()).or_insert(stand_in);
                }
                let policy = self.policies.get(&name).ok_or_else(|| ApiError::not_found(&name))?;
                Ok(json!({"name": name, "displayName": policy.display_name, "enabled": !policy.disabled}))
            }
            ("v3", "GET", ["alerts"]) => self.list(request, "alerts", |name, policy| policy.alert(cloud, name)),
            ("v3", "GET", ["snoozes"]) => self.list(request, "snoozes", |name, policy| policy.snooze(name)),
            _ => Err(request.unserved()),
        }
    }

    pub fn query(&self, cloud: &Cloud, query: Option<&str>) -> Result<Value> {
        let bad_data = |message: &str| ApiError::new(400, BAD_DATA, message);
        let query = query.ok_or_else(|| bad_data("invalid parameter \"query\": no expression found in input"))?;
        let words: BTreeSet<_> = query.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
        let is_named = |vm: &Vm| words.contains(vm.name.as_str()) || words.contains(vm.id.to_string().as_str());
        let fits = |answer: &&Answer| {
            query.contains(&answer.contains)
                && answer.template.as_ref().is_none_or(|template| running_on(cloud, template).any(is_named))
        };
        // A query that names no VM is about all of them.
        let names_a_vm = running(cloud).any(|(_, vm)| is_named(vm));
        let mut concerned = running(cloud).filter(|(_, vm)| !names_a_vm || is_named(vm));
        let of_a_vm = concerned.find_map(|(fleet, vm)| match fleet.behavior_of(vm) {
            Behavior::Metric(value) => Some(Answer { values: vec![value.into()], ..Answer::default() }),
            _ => None,
        });
        let answer = of_a_vm.as_ref().or_else(|| self.answers.iter().find(fits));
        if let Some(message) = answer.and_then(|answer| answer.error.as_ref()) {
            return Err(bad_data(message));
        }
        let values = answer.map_or(&[][..], |answer| &answer.values);
        let series = values.iter().enumerate().map(|(index, value)| {
            let labels = if values.len() > 1 { json!({"series": index.to_string()}) } else { json!({}) };
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            json!({"metric": labels, "value": [cloud.clock.wall(cloud.now).as_second(), text]})
        });
        Ok(json!({"status": "success", "data": {"resultType": "vector", "result": Value::from_iter(series)}}))
    }

    /// Only open alerts and current snoozes exist, so no filter is applied.
    fn list(&self, request: &Request, field: &str, render: impl Fn(&str, &Policy) -> Option<Value>) -> Result<Value> {
        let in_project = self.policies.iter().filter(|(name, _)| name.split('/').nth(1) == Some(&request.project));
        let entries = in_project.filter_map(|(name, policy)| Some((name.clone(), render(name, policy)?)));
        let size = request.parameter("pageSize").and_then(|size| size.parse().ok()).unwrap_or(50);
        Ok(Page::unfiltered(request, size, entries)?.into_reply(field))
    }

    /// `None` unless the error is about a query.
    pub fn query_error_body(error: &ApiError) -> Option<Value> {
        (error.reason == BAD_DATA).then(|| json!({"status": "error", "errorType": BAD_DATA, "error": error.message}))
    }
}

impl Policy {
    fn alert(&self, cloud: &Cloud, name: &str) -> Option<Value> {
        let alerting = running(cloud).find(|(fleet, vm)| fleet.behavior_of(vm) == Behavior::Alert).map(|(_, vm)| vm);
        let cause = alerting.or_else(|| running_on(cloud, self.template.as_ref()?).next());
        let labels = cause.map_or(json!({}), |vm| json!({"instance_id": vm.id.to_string()}));
        (self.open || (cause.is_some() && !self.disabled && !self.snoozed)).then(|| {
            json!({
                "name": name.replace("/alertPolicies/", "/alerts/"),
                "state": "OPEN",
                "openTime": format!("{:.0}", cloud.clock.wall(cloud.now)),
                "resource": {"type": "gce_instance", "labels": labels},
                "policy": {"name": name, "displayName": self.display_name},
            })
        })
    }

    fn snooze(&self, name: &str) -> Option<Value> {
        self.snoozed.then(|| {
            json!({
                "name": name.replace("/alertPolicies/", "/snoozes/"),
                "criteria": {"policies": [name]},
                "interval": {"startTime": "1970-01-01T00:00:00Z", "endTime": "2999-01-01T00:00:00Z"},
            })
        })
    }
}

fn running(cloud: &Cloud) -> impl Iterator<Item = (&Fleet, &Vm)> {
    let vms = cloud.groups.values().flat_map(|group| group.fleet.vms().iter().map(|vm| (&group.fleet, vm)));
    vms.filter(|(_, vm)| vm.target == Target::Running && vm.power == Power::Running)
}

fn running_on<'a>(cloud: &'a Cloud, template: &'a str) -> impl Iterator<Item = &'a Vm> {
    running(cloud).map(|(_, vm)| vm).filter(move |vm| last_segment(&vm.config.template.path).starts_with(template))
}
