//! Autoscalers. They see no load: they keep a group within their bounds, and move it when a control route says so.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Collection, Home, Object, Patching};
use crate::api::cloud::{Cloud, within};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::groups::{Autoscaler, MANAGERS};
use crate::api::json::{fill, required_text};
use crate::api::link::Link;
use crate::api::shape::Shape::{self, Beta, Enum, Float, Int32, LinkTo, Open, OutputOnly, Text};

pub const COLLECTION: Collection = Collection {
    name: "autoscalers",
    kind: "compute#autoscaler",
    noun: "autoscaler",
    homes: &[Home::Zone(Some("compute#autoscalerList")), Home::Region(Some("compute#regionAutoscalerList"))],
    insert_operation: "insert",
    patching: Patching::AtCollection("autoscaler"),
    shape: Open(&[
        ("name", Text),
        ("description", Text),
        ("target", LinkTo(MANAGERS)),
        ("autoscalingPolicy", POLICY),
        ("status", OutputOnly),
    ]),
    complete,
};

const POLICY: Shape = Open(&[
    ("coolDownPeriodSec", Int32),
    ("cpuUtilization", Open(&[("utilizationTarget", Float)])),
    ("maxNumReplicas", Int32),
    ("minNumReplicas", Int32),
    ("mode", Enum(&["OFF", "ON", "ONLY_SCALE_OUT", "ONLY_UP"])),
    ("scaleDownControl", Beta(&Open(&[]))),
]);

const SIGNALS: [&str; 4] =
    ["cpuUtilization", "customMetricUtilizations", "loadBalancingUtilization", "scalingSchedules"];

pub fn target(autoscaler: &Object) -> Option<Link> {
    Link::parse(autoscaler.document["target"].as_str()?, "")
}

/// The autoscaler that points at `group`.
pub fn of_group(objects: &BTreeMap<Link, Object>, group: &Link) -> Option<Autoscaler> {
    let path = group.to_string();
    let (link, object) =
        within(objects, &group.place, COLLECTION.name).find(|(_, object)| object.document["target"] == path)?;
    let policy = &object.document["autoscalingPolicy"];
    let count = |field: &str| policy[field].as_u64().and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
    let bounds = (policy["mode"] != "OFF").then(|| count("minNumReplicas")..=count("maxNumReplicas"));
    Some(Autoscaler { link: link.clone(), bounds })
}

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
    ensure(is_ordered, "resource.autoscalingPolicy.minNumReplicas", least, "Must be between 0 and maxNumReplicas.")
}
