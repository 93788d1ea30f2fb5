//! A group's update policy: its rows, and the defaults that depend on other settings.

use super::table::UP_TO_AN_HOUR;
use crate::fleet::Action;
use crate::google::Reach;
use crate::property::{Property, Type};
use crate::value::Value;

/// Each limit as a count and as a percentage.
pub const SURGE: (&str, &str) = ("maxSurgeFixed", "maxSurgePercent");
pub const UNAVAILABLE: (&str, &str) = ("maxUnavailableFixed", "maxUnavailablePercent");

pub fn row(reach: Reach) -> Property {
    let fixed = |(name, percent), field, description| {
        Property::new(name, Type::COUNT, description).at(field).excludes(&[percent]).keeps_live()
    };
    let percent = |(_, name), field, description| Property::new(name, Type::Integer(0..=100), description).at(field);
    let types = Type::Choice(&["PROACTIVE", "OPPORTUNISTIC"]);
    let methods = Type::Choice(&["SUBSTITUTE", "RECREATE"]);
    let mut rows = vec![
        Property::new(
            "type",
            types,
            "Whether a change is rolled out to existing VMs (`PROACTIVE`), or reaches only new ones.",
        )
        .required()
        .default("OPPORTUNISTIC"),
        Property::new("minimalAction", Type::Choice(Action::NAMES), "The least that a rollout does to each VM.")
            .required()
            .default("REPLACE"),
        Property::new(
            "mostDisruptiveAllowedAction",
            Type::Choice(Action::NAMES),
            "The most that a rollout may do to a VM.",
        ),
        Property::new(
            "replacementMethod",
            methods,
            "Whether a replaced VM gets a new name, or keeps its own (`RECREATE`).",
        )
        .default("SUBSTITUTE"),
        fixed(
            SURGE,
            "maxSurge.fixed",
            "How many VMs a rollout may add for a time. At first one a zone, or 0 under `RECREATE`.",
        ),
        percent(SURGE, "maxSurge.percent", "The surge as a percentage of a group of 10 VMs or more."),
        fixed(
            UNAVAILABLE,
            "maxUnavailable.fixed",
            "How many VMs may be out of service during a rollout. At first one a zone.",
        ),
        percent(UNAVAILABLE, "maxUnavailable.percent", "The unavailable VMs as a percentage of a group of 10 or more."),
        Property::new(
            "minReadySec",
            UP_TO_AN_HOUR,
            "Seconds that an updated VM must be ready before it counts as available.",
        )
        .default(0),
    ];
    if reach == Reach::Regional {
        let description = "Whether the group moves VMs between zones to keep them even.";
        rows.push(
            Property::new("instanceRedistributionType", Type::Choice(&["PROACTIVE", "NONE"]), description)
                .default("PROACTIVE"),
        );
    }
    Property::new("updatePolicy", Type::Object(rows), "How changes reach the VMs.").keeps_live().always()
}

pub fn complete(policy: &mut Value) {
    // Google reads a percentage of 0 as none given, and would apply its default.
    for (fixed, percent) in [SURGE, UNAVAILABLE] {
        if policy.get(percent).as_integer() == Some(0) && policy.get(fixed).is_null() {
            policy.set(percent, Value::Null);
            policy.set(fixed, 0);
        }
    }
    // Google's default surge is one that it refuses under RECREATE.
    if policy.get("replacementMethod").is("RECREATE") && policy.get(SURGE.0).is_null() && policy.get(SURGE.1).is_null()
    {
        policy.set(SURGE.0, 0);
    }
}

/// An imported policy without the limits that Google chose, or null if nothing else in it is the user's.
pub fn without_defaults(mut policy: Value, zone_count: usize) -> Value {
    for (fixed, _) in [SURGE, UNAVAILABLE] {
        if policy.get(fixed).as_integer() == Some(zone_count as i64) {
            policy.set(fixed, Value::Null);
        }
    }
    let default = Value::object([("type", "OPPORTUNISTIC".into()), ("minimalAction", "REPLACE".into())]);
    if policy == default { Value::Null } else { policy }
}
