//! What a group knows of the autoscaler that points at it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::object::{Object, within};
use crate::api::link::Link;

pub const AUTOSCALERS: &str = "autoscalers";

pub struct Autoscaler {
    pub link: Link,
    /// None while its mode is OFF.
    pub bounds: Option<RangeInclusive<usize>>,
    /// Only in the mode ON does it shrink a group to its maximum.
    pub scales_in: bool,
}

pub fn target(autoscaler: &Object) -> Option<Link> {
    Link::parse(autoscaler.document["target"].as_str()?, "")
}

/// The autoscaler that points at `group`.
pub fn of_group(objects: &BTreeMap<Link, Object>, group: &Link) -> Option<Autoscaler> {
    let path = group.to_string();
    let (link, object) =
        within(objects, &group.place, AUTOSCALERS).find(|(_, object)| object.document["target"] == path)?;
    let policy = &object.document["autoscalingPolicy"];
    let count = |field: &str| policy[field].as_u64().and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
    let bounds = (policy["mode"] != "OFF").then(|| count("minNumReplicas")..=count("maxNumReplicas"));
    let scales_in = policy["mode"].as_str().is_none_or(|mode| mode == "ON");
    Some(Autoscaler { link: link.clone(), bounds, scales_in })
}
