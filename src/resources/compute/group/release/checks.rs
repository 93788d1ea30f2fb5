//! `rollout.checks`: the rows, the offline rules, and the way from a program to typed checks.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};

use super::table::WebUrl;
use crate::fleet::count;
use crate::google::monitoring::PolicyName;
use crate::property::{Findings, Format, Place, Property, Shaped, Table, Type};
use crate::release::checks::{Bounds, Check, FailureLimit, OnNoData, Server, Source, placeholders};
use crate::runtime::span;
use crate::value::{Path, Value};

const KINDS: [&str; 3] = ["prometheus", "alerts", "http"];
/// The longest for which Cloud Monitoring hides a sample of the usual metrics of VMs and load balancers.
const MONITORING_DELAY: Duration = Duration::from_secs(240);
const A_DAY_SEC: i64 = 86_400;

static NAME: Shaped = Shaped::new(r"[^\s;]([^\n;]{0,61}[^\s;])?", "one line of up to 63 characters, such as errors");

pub fn rows() -> Table {
    let headers = |description| Property::new("headers", Type::Map, description).secret();
    let prometheus = vec![
        Property::new("query", Type::Text, "The PromQL query, with placeholders such as `{{newNames}}`.").required(),
        Property::new("min", Type::Number, "The least value that every series may have."),
        Property::new("max", Type::Number, "The greatest value that every series may have."),
        Property::new("url", Type::Formatted(&WebUrl), "A Prometheus server's base URL. By default Cloud Monitoring."),
        headers("Headers for the server at `url`, which gets no Google credentials."),
    ];
    let policies = Type::list(Type::Formatted(&AlertPolicy));
    let alerts = vec![Property::new("policies", policies, "The alert policies, by name or by id.").required()];
    let http = vec![
        Property::new("url", Type::Formatted(&WebUrl), "The URL, with placeholders such as `{{release}}`.").required(),
        headers("Headers for the request, with the same placeholders."),
    ];
    vec![
        Property::new("name", Type::Formatted(&NAME), "What the status line and the messages call it.").required(),
        Property::new("prometheus", Type::Object(prometheus), "A query whose results must stay within bounds.")
            .excludes(&["alerts", "http"]),
        Property::new("alerts", Type::Object(alerts), "Cloud Monitoring alert policies that must have no open alert.")
            .excludes(&["http"]),
        Property::new("http", Type::Object(http), "A GET that must answer 2xx."),
        Property::new(
            "intervalSec",
            Type::Integer(1..=A_DAY_SEC),
            "Seconds between measurements. By default 30, and 5 for `http`.",
        ),
        Property::new(
            "initialDelaySec",
            Type::Integer(0..=A_DAY_SEC),
            "Seconds that each bake waits before the first measurement. They are added to the bake.",
        )
        .default(0),
        Property::new(
            "failureLimit",
            Type::COUNT,
            "How many measurements may fail in one bake. By default none, and for `http` two in a row.",
        ),
        Property::new("dryRun", Type::Bool, "Whether it is only measured and shown, and stops nothing.").default(false),
        Property::new(
            "onNoData",
            Type::Choice(&["WAIT", "PASS", "FAIL"]),
            "What a measurement without data counts as.",
        )
        .default("WAIT"),
    ]
}

pub fn validate(rollout: &Value, findings: &mut Findings) {
    let mut names = BTreeSet::new();
    for (index, check) in rollout.get("checks").items().iter().enumerate().filter(|(_, check)| check.is_set()) {
        let path = Path::from("rollout.checks").index(index);
        if check.get("name").as_str().is_some_and(|name| !names.insert(name)) {
            findings.refuse(path.clone().key("name"), "is also the name of an earlier check; give each its own");
        }
        if KINDS.iter().all(|kind| check.get(kind).is_null()) {
            findings.refuse(path.clone(), "needs prometheus with a query, alerts with policies, or http with a url");
        }
        validate_query(check, &path.clone().key("prometheus"), findings);
        for kind in ["prometheus", "http"] {
            validate_texts(check.get(kind), &path.clone().key(kind), findings);
        }
        if let Some(warning) = shortest_listed_bake(rollout).and_then(|bake| short_bake_warning(check, bake)) {
            findings.warn(path, warning);
        }
    }
}

fn validate_query(check: &Value, path: &Path, findings: &mut Findings) {
    let prometheus = check.get("prometheus");
    let Some(query) = prometheus.get("query").as_str() else { return };
    if prometheus.get("min").is_null() && prometheus.get("max").is_null() {
        findings.refuse(path.clone(), "needs min or max, such as { max: 0.01 }");
    }
    let Bounds { min, max } = bounds(prometheus);
    if min.zip(max).is_some_and(|(min, max)| min > max) {
        findings.refuse(path.clone().key("min"), "is above max, so no value could pass");
    }
    if prometheus.get("url").is_null() && !prometheus.get("headers").members().is_empty() {
        findings.refuse(path.clone().key("headers"), "needs url; Cloud Monitoring gets the provider's credentials");
    }
    let can_fail_without_data = !check.get("dryRun").is_true() && !check.get("onNoData").is("PASS");
    let allows_for_none = query.contains(placeholders::NO_VM) || query.contains("absent");
    if can_fail_without_data && placeholders::compares_with_old_vms(query) && !allows_for_none {
        let message = "compares with the old VMs, so it may have no data in the last stage, when none is left, and fail \
                       the release there. Give the query a value for when the list is NO_VM, or set onNoData to PASS";
        findings.warn(path.clone().key("query"), message);
    }
}

fn validate_texts(source: &Value, path: &Path, findings: &mut Findings) {
    let headers = source.get("headers").members();
    let texts = [("query", source.get("query")), ("url", source.get("url"))].into_iter();
    for (key, text) in texts.chain(headers.values().map(|value| ("headers", value))) {
        if let Some(mistake) = placeholders::mistake_in(text.as_str().unwrap_or_default()) {
            findings.refuse(path.clone().key(key), mistake);
        }
    }
    let can_be_sent =
        |(name, value): &(String, String)| HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok();
    if !headers_of(source).iter().all(can_be_sent) {
        let message = "must have names without spaces or colons, such as Authorization, and values of one line";
        findings.refuse(path.clone().key("headers"), message);
    }
    if !headers.is_empty() && source.get("url").as_str().is_some_and(is_unencrypted) {
        findings.warn(path.clone().key("headers"), "cross the network unencrypted; use an https URL");
    }
}

fn is_unencrypted(url: &str) -> bool {
    let is_local = |url: &url::Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    url::Url::parse(url).is_ok_and(|url| url.scheme() == "http" && !is_local(&url))
}

/// The last bake counts only if the program gives it a length, or has no other.
fn shortest_listed_bake(rollout: &Value) -> Option<Duration> {
    let stages = rollout.get("stages");
    if !rollout.get("plan").is_null() || stages.has_unknown() || rollout.get("bakeSec").is_unknown() {
        return None;
    }
    let last = Some(seconds(rollout.get("bakeSec"))).filter(|bake| !bake.is_zero() || stages.items().is_empty());
    stages.items().iter().map(|stage| seconds(stage.get("bakeSec"))).chain(last).min()
}

/// Continues a sentence about the check.
pub fn short_bake_warning(check: &Value, bake: Duration) -> Option<String> {
    let asks_google =
        check.get("alerts").is_set() || (check.get("prometheus").is_set() && check.at("prometheus.url").is_null());
    let delay = check.get("initialDelaySec");
    (asks_google && !delay.is_unknown() && bake + seconds(delay) < MONITORING_DELAY).then(|| {
        format!(
            "asks Cloud Monitoring, whose data can be {} late, so a bake of {} may end before it shows the release; \
             lengthen the bake, or set initialDelaySec",
            span(MONITORING_DELAY),
            span(bake)
        )
    })
}

/// `project` is the group's, and `tick` the pause between two looks at it. A preview leaves out what it does not know.
pub fn read(rollout: &Value, project: &str, tick: Duration) -> Vec<Check> {
    let check = |check: &Value| {
        let source = source(check, project);
        let (usual_ticks, usual_limit) = match source {
            Source::Http(_) => (5, FailureLimit::InARow(2)),
            _ => (30, FailureLimit::InAll(0)),
        };
        let usual_interval = tick.min(Duration::from_secs(1)) * usual_ticks;
        Some(Check {
            name: check.get("name").as_str()?.to_owned(),
            source,
            interval: Some(seconds(check.get("intervalSec"))).filter(|own| !own.is_zero()).unwrap_or(usual_interval),
            initial_delay: seconds(check.get("initialDelaySec")),
            failure_limit: count(check.get("failureLimit")).map_or(usual_limit, FailureLimit::InAll),
            is_dry_run: check.get("dryRun").is_true(),
            on_no_data: match check.get("onNoData").as_str() {
                Some("PASS") => OnNoData::Pass,
                Some("FAIL") => OnNoData::Fail,
                _ => OnNoData::Wait,
            },
        })
    };
    rollout.get("checks").items().iter().filter_map(check).collect()
}

fn source(check: &Value, project: &str) -> Source {
    let server = |source: &Value| {
        Some(Server { url: source.get("url").as_str()?.trim().to_owned(), headers: headers_of(source) })
    };
    let prometheus = check.get("prometheus");
    if let Some(query) = prometheus.get("query").as_str() {
        return Source::Prometheus { query: query.to_owned(), bounds: bounds(prometheus), server: server(prometheus) };
    }
    let policies = check.at("alerts.policies").items().iter();
    let policies = policies.filter_map(|policy| PolicyName::parse(policy.as_str()?, project));
    server(check.get("http")).map_or_else(|| Source::Alerts(policies.collect()), Source::Http)
}

/// A token that was read from a file ends in a line break.
fn headers_of(source: &Value) -> Vec<(String, String)> {
    let headers = source.get("headers").members().iter();
    headers.filter_map(|(name, value)| Some((name.trim().to_owned(), value.as_str()?.trim().to_owned()))).collect()
}

fn bounds(prometheus: &Value) -> Bounds {
    let number = |name| prometheus.get(name).to_json()?.as_f64();
    Bounds { min: number("min"), max: number("max") }
}

fn seconds(value: &Value) -> Duration {
    Duration::from_secs(count(value).unwrap_or_default() as u64)
}

struct AlertPolicy;

impl Format for AlertPolicy {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        PolicyName::parse(text, &place.project)
            .map(|name| format!("projects/{}/alertPolicies/{}", name.project, name.id))
    }

    fn expected(&self) -> String {
        "an alert policy's name or id, such as projects/my-project/alertPolicies/1234567890, and not its display name"
            .into()
    }
}
