//! What Cloud Monitoring's alerts say of a release. No I/O.

use jiff::Timestamp;

use super::tally::{Measurement, Outcome};
use crate::google::last_segment;
use crate::google::monitoring::{Alert, AlertPolicy, PolicyName, Snooze};

/// `policy` is `None` if it does not exist. The `alerts` and `snoozes` are those of its whole project.
pub fn judge(
    name: &PolicyName,
    policy: Option<&AlertPolicy>,
    alerts: &[Alert],
    snoozes: &[Snooze],
    now: Timestamp,
) -> Measurement {
    let title = match policy.map(|policy| &policy.display_name).filter(|title| !title.is_empty()) {
        Some(title) => format!("policy {title:?}"),
        None => format!("policy {} of project {}", name.id, name.project),
    };
    let is_this = |path: &String| last_segment(path) == name.id;
    if let Some(alert) = alerts.iter().find(|alert| alert.state == "OPEN" && is_this(&alert.policy.name)) {
        let labels: Vec<_> = alert.resource.labels.iter().map(|(name, value)| format!(", {name}={value}")).collect();
        let detail = format!("The alert opened at {}{}.", alert.open_time, labels.concat());
        return Measurement::new(Outcome::Fail, format!("has an open alert of {title}")).with_details([detail]);
    }

    let silences = |snooze: &Snooze| {
        let has_begun = snooze.interval.start_time.is_none_or(|start| start <= now);
        has_begun
            && snooze.interval.end_time.is_none_or(|end| now < end)
            && snooze.criteria.policies.iter().any(is_this)
    };
    let problem = match policy {
        None => "does not exist".to_owned(),
        Some(policy) if policy.enabled == Some(false) => "is disabled".to_owned(),
        Some(policy) if policy.enabled.is_none() => "is not reported as enabled".to_owned(),
        Some(policy) if policy.validity.code != 0 => format!("is not valid ({})", policy.validity.message),
        Some(_) if snoozes.iter().any(silences) => "is snoozed".to_owned(),
        Some(_) => return Measurement::new(Outcome::Pass, "has no open alert"),
    };
    Measurement::new(Outcome::NoData, format!("can get no alert, since {title} {problem}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, from_value, json};

    use super::*;

    const PATH: &str = "projects/123456789/alertPolicies/7";

    fn measure(policy: Json, alerts: Json, snoozes: Json) -> (Outcome, String) {
        let name = PolicyName { project: "shop".into(), id: "7".into() };
        let policy: Option<AlertPolicy> = from_value(policy).unwrap();
        let (alerts, snoozes): (Vec<_>, Vec<_>) = (from_value(alerts).unwrap(), from_value(snoozes).unwrap());
        let measured = judge(&name, policy.as_ref(), &alerts, &snoozes, "2026-01-01T12:00:00Z".parse().unwrap());
        (measured.outcome, measured.text)
    }

    #[test]
    fn only_an_open_alert_of_that_policy_fails() {
        let policy = || json!({ "displayName": "Errors", "enabled": true });
        let alert = |state, path| json!([{ "state": state, "policy": { "name": path } }]);
        let expected = (Outcome::Fail, r#"has an open alert of policy "Errors""#.into());
        assert_eq!(measure(policy(), alert("OPEN", PATH), json!([])), expected);
        assert_eq!(measure(policy(), alert("CLOSED", PATH), json!([])).0, Outcome::Pass);
        assert_eq!(measure(policy(), alert("OPEN", "projects/shop/alertPolicies/77"), json!([])).0, Outcome::Pass);
    }

    #[test]
    fn a_policy_that_can_open_no_alert_does_not_pass() {
        let snooze = |from: &str| {
            let interval =
                json!({ "startTime": format!("2026-01-01T{from}:00:00Z"), "endTime": "2026-01-02T00:00:00Z" });
            json!([{ "criteria": { "policies": [PATH] }, "interval": interval }])
        };
        for (policy, snoozes, problem) in [
            (json!(null), json!([]), "does not exist"),
            (json!({ "enabled": false }), json!([]), "is disabled"),
            (
                json!({ "enabled": true, "validity": { "code": 3, "message": "no metric" } }),
                json!([]),
                "is not valid (no metric)",
            ),
            (json!({}), json!([]), "is not reported as enabled"),
            (json!({ "enabled": true }), snooze("11"), "is snoozed"),
        ] {
            let (outcome, text) = measure(policy, json!([]), snoozes);
            assert!(outcome == Outcome::NoData && text.ends_with(problem), "{text}");
        }
        assert_eq!(measure(json!({ "enabled": true }), json!([]), snooze("13")).0, Outcome::Pass);
    }
}
