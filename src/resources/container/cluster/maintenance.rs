//! `maintenancePolicy`.

use super::formats::{Recurrence, TimeOfDay};
use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::template::formats::Instant;
use crate::resources::container::rows::{block, choice, span, text};
use crate::value::Value;

pub fn row() -> Property {
    let start = Property::new("startTime", Type::Formatted(&TimeOfDay), "When it opens, as `HH:MM` in UTC.").required();
    let daily = vec![start, text("duration", "How long it lasts, in ISO 8601.").output()];
    let recurring = vec![
        instant("startTime", "When it first opens.").required().at("window.startTime"),
        instant("endTime", "When it first closes.").required().at("window.endTime"),
        recurrence(),
    ];
    let budget = vec![
        span("minorVersionDisruptionInterval", "The least time between two upgrades to a new minor version."),
        span("patchVersionDisruptionInterval", "The least time between two upgrades to a new patch."),
        text("lastDisruptionTime", "When GKE last disrupted the control plane.").output(),
        text("lastMinorVersionDisruptionTime", "When it last did so for a minor version.").output(),
    ];
    let members = vec![
        block("dailyMaintenanceWindow", "A window on every day.", daily).at("window.dailyMaintenanceWindow"),
        block("recurringWindow", "A window that repeats, given by its first occurrence.", recurring)
            .at("window.recurringWindow")
            .excludes(&["dailyMaintenanceWindow"]),
        block("recurringMaintenanceWindow", "A window that repeats, given by its time of day.", by_time_of_day())
            .at("window.recurringMaintenanceWindow")
            .excludes(&["dailyMaintenanceWindow", "recurringWindow"]),
        Property::new("maintenanceExclusions", Type::set_by("exclusionName", exclusion()), "Times without upgrades.")
            .at("window.maintenanceExclusions")
            .form(Form::Keyed("exclusionName"))
            .rewritten(without_open_ends),
        block("disruptionBudget", "How often GKE may upgrade the control plane.", budget),
    ];
    block("maintenancePolicy", "When GKE may upgrade the cluster and recreate its nodes.", members).drops_by_member()
}

fn instant(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Formatted(&Instant), description)
}

fn recurrence() -> Property {
    Property::new("recurrence", Type::Formatted(&Recurrence), "When it repeats, as a rule of RFC 5545.").required()
}

fn by_time_of_day() -> Table {
    let part =
        |name, most, description| Property::new(name, Type::Integer(0..=most), description).required().default(0);
    let time =
        vec![part("hours", 23, "The hour."), part("minutes", 59, "The minute."), part("seconds", 59, "The second.")];
    let date = vec![part("year", 9999, "The year."), part("month", 12, "The month."), part("day", 31, "The day.")];
    vec![
        block("windowStartTime", "When it opens, in UTC.", time).required(),
        span("windowDuration", "How long it lasts.").required(),
        recurrence(),
        block("delayUntil", "The first day on which it may open.", date),
    ]
}

fn exclusion() -> Table {
    let scopes = &["NO_UPGRADES", "NO_MINOR_UPGRADES", "NO_MINOR_OR_NODE_UPGRADES"];
    let options = vec![
        choice("scope", scopes, "Which upgrades it holds back.").required().default("NO_UPGRADES"),
        choice("endTimeBehavior", &["UNTIL_END_OF_SUPPORT"], "Lets GKE choose the end, in place of `endTime`."),
    ];
    vec![
        text("exclusionName", "Its name.").required(),
        instant("startTime", "When it begins.").required(),
        instant("endTime", "When it ends."),
        block("exclusionOptions", "What it holds back, and for how long.", options).at("maintenanceExclusionOptions"),
    ]
}

/// GKE moves the end of an exclusion that lasts until the end of support.
fn without_open_ends(mut exclusions: Value) -> Value {
    for exclusion in exclusions.items_mut() {
        if exclusion.at("exclusionOptions.endTimeBehavior").is_set() {
            exclusion.set("endTime", Value::Null);
        }
    }
    exclusions
}
