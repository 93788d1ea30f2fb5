//! Autoscalers. They see no load: they keep a group within their bounds, and move it when a control route says so.

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{children_mut, fill, items, required_text};
use crate::api::link::{Link, MANAGERS};
use crate::api::shape::Shape::{
    self, Beta, Bool, Enum, Float, Int32, LinkTo, List, MapOf, Object as Fields, OutputOnly, Text,
};
use crate::api::store::{AUTOSCALERS, Cloud};

pub const COLLECTION: Collection = Collection {
    name: AUTOSCALERS,
    kind: "compute#autoscaler",
    noun: "autoscaler",
    homes: &[Home::Zone(Some("compute#autoscalerList")), Home::Region(Some("compute#regionAutoscalerList"))],
    insert_operation: "insert",
    patching: Patching::AtCollection("autoscaler"),
    shape: Fields(&[
        ("name", Text),
        ("description", Text),
        ("target", LinkTo(MANAGERS)),
        ("autoscalingPolicy", POLICY),
        ("recommendedSize", OutputOnly),
        ("scalingScheduleStatus", OutputOnly),
        ("status", OutputOnly),
        ("statusDetails", OutputOnly),
    ]),
    complete,
};

const POLICY: Shape = Fields(&[
    ("coolDownPeriodSec", Int32),
    (
        "cpuUtilization",
        Fields(&[("predictiveMethod", Enum(&["NONE", "OPTIMIZE_AVAILABILITY"])), ("utilizationTarget", Float)]),
    ),
    ("customMetricUtilizations", List(&METRIC)),
    ("loadBalancingUtilization", Fields(&[("utilizationTarget", Float)])),
    ("maxNumReplicas", Int32),
    ("minNumReplicas", Int32),
    ("mode", Enum(&["OFF", "ON", "ONLY_SCALE_OUT", "ONLY_UP"])),
    ("scaleDownControl", Beta(&Fields(&[("maxScaledDownReplicas", AMOUNT), ("timeWindowSec", Int32)]))),
    ("scaleInControl", Fields(&[("maxScaledInReplicas", AMOUNT), ("timeWindowSec", Int32)])),
    ("scalingSchedules", MapOf(&SCHEDULE)),
    ("stabilizationPeriodSec", Int32),
]);

const AMOUNT: Shape = Fields(&[("calculated", OutputOnly), ("fixed", Int32), ("percent", Int32)]);

const METRIC: Shape = Fields(&[
    ("filter", Text),
    ("metric", Text),
    ("singleInstanceAssignment", Float),
    ("utilizationTarget", Float),
    ("utilizationTargetType", Enum(&["DELTA_PER_MINUTE", "DELTA_PER_SECOND", "GAUGE"])),
]);

const SCHEDULE: Shape = Fields(&[
    ("description", Text),
    ("disabled", Bool),
    ("durationSec", Int32),
    ("minRequiredReplicas", Int32),
    ("schedule", Text),
    ("timeZone", Text),
]);

const FIELD: &str = "resource.autoscalingPolicy";

const SIGNALS: [&str; 4] =
    ["cpuUtilization", "customMetricUtilizations", "loadBalancingUtilization", "scalingSchedules"];

fn complete(autoscaler: &mut Value, link: &Link, cloud: &Cloud) -> Result<()> {
    let text = required_text(autoscaler, "target")?;
    let target = Link::parse(text, "").ok_or_else(|| ApiError::malformed_link("resource.target", text))?;
    ensure(target.place == link.place, "resource.target", text, "The group must be in the autoscaler's location.")?;
    let group = cloud.group(&target)?;
    if let Some(other) = group.autoscaler.as_ref().filter(|attached| attached.link != *link) {
        return Err(ApiError::in_use("instance_group_manager", &group.link, &other.link));
    }
    if let Some(feature) = group.settings.obstacle_to_autoscaling(group.has_per_instance_configs()) {
        return Err(ApiError::invalid(
            "resource.target",
            text,
            format!("A group with {feature} cannot be autoscaled."),
        ));
    }
    autoscaler["target"] = json!(group.link.to_string());

    let most = autoscaler["autoscalingPolicy"]["maxNumReplicas"].as_i64();
    let most = most.ok_or_else(|| ApiError::required("resource.autoscalingPolicy.maxNumReplicas"))?;
    let policy = json!({"coolDownPeriodSec": 60, "minNumReplicas": most.min(1), "mode": "ON"});
    fill(autoscaler, json!({"status": "ACTIVE", "autoscalingPolicy": policy}));
    let policy = &mut autoscaler["autoscalingPolicy"];
    if SIGNALS.iter().all(|signal| policy.get(signal).is_none()) {
        policy["cpuUtilization"] = json!({"utilizationTarget": 0.6});
    }
    let least = &policy["minNumReplicas"];
    let is_ordered = least.as_i64().is_some_and(|least| (0..=most).contains(&least));
    ensure(is_ordered, "resource.autoscalingPolicy.minNumReplicas", least, "Must be between 0 and maxNumReplicas.")?;
    for schedule in children_mut(policy, "/scalingSchedules") {
        fill(schedule, json!({"timeZone": "UTC"}));
    }
    check_signals(policy)?;
    check_controls(policy)?;
    check_schedules(&policy["scalingSchedules"])
}

fn check_signals(policy: &Value) -> Result<()> {
    let cpu = &policy["cpuUtilization"]["utilizationTarget"];
    let is_share = cpu.as_f64().is_none_or(|share| share > 0.0 && share <= 1.0);
    ensure(is_share, &format!("{FIELD}.cpuUtilization.utilizationTarget"), cpu, "Must be in the range (0, 1].")?;
    let check_positive = |field: String, target: &Value| {
        ensure(target.as_f64().is_none_or(|target| target > 0.0), &field, target, "Must be greater than 0.")
    };
    let serving = &policy["loadBalancingUtilization"]["utilizationTarget"];
    check_positive(format!("{FIELD}.loadBalancingUtilization.utilizationTarget"), serving)?;
    for (index, metric) in items(&policy["customMetricUtilizations"]).enumerate() {
        let field = |name: &str| format!("{FIELD}.customMetricUtilizations[{index}].{name}");
        metric.get("metric").ok_or_else(|| ApiError::required(&field("metric")))?;
        let target = &metric["utilizationTarget"];
        let share = &metric["singleInstanceAssignment"];
        check_positive(field("utilizationTarget"), target)?;
        check_positive(field("singleInstanceAssignment"), share)?;
        let detail = "Cannot be set together with singleInstanceAssignment.";
        ensure(target.is_null() || share.is_null(), &field("utilizationTarget"), target, detail)?;
        let kind = &metric["utilizationTargetType"];
        ensure(kind.is_null() || share.is_null(), &field("utilizationTargetType"), kind, detail)?;
    }
    Ok(())
}

fn check_controls(policy: &Value) -> Result<()> {
    for (control, limit) in [("scaleInControl", "maxScaledInReplicas"), ("scaleDownControl", "maxScaledDownReplicas")] {
        let amount = &policy[control][limit];
        let is_valid = match (amount["fixed"].as_i64(), amount["percent"].as_i64()) {
            (Some(_), Some(_)) => false,
            (fixed, percent) => fixed.unwrap_or(0) >= 0 && (0..=100).contains(&percent.unwrap_or(0)),
        };
        let detail = "Must be either a number of instances or a percentage from 0 to 100.";
        ensure(is_valid, &format!("{FIELD}.{control}.{limit}"), amount, detail)?;
    }
    Ok(())
}

fn check_schedules(schedules: &Value) -> Result<()> {
    let Some(schedules) = schedules.as_object() else { return Ok(()) };
    ensure(schedules.len() <= 128, &format!("{FIELD}.scalingSchedules"), schedules.len(), "At most 128 are allowed.")?;
    for (name, schedule) in schedules {
        let field = |member: &str| format!("{FIELD}.scalingSchedules[{name}].{member}");
        for member in ["durationSec", "minRequiredReplicas", "schedule"] {
            schedule.get(member).ok_or_else(|| ApiError::required(&field(member)))?;
        }
        let duration = &schedule["durationSec"];
        ensure(duration.as_i64() >= Some(300), &field("durationSec"), duration, "Must be at least 300.")?;
    }
    Ok(())
}
