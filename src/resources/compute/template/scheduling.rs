//! The rows of a template's `scheduling`.

use super::formats::Instant;
use crate::property::{Form, Property, Table, Type};

/// Ten thousand years, which is the most that Google's durations hold.
const MOST_SECONDS: i64 = 315_576_000_000;

pub fn table() -> Table {
    let flag = |name, description| Property::new(name, Type::Bool, description).default(false);
    let count = |name, description| Property::new(name, Type::COUNT, description).zero_means_unset();
    let choice = |name, choices, description| Property::new(name, Type::Choice(choices), description);
    let span = |name, description| Property::new(name, Type::Object(duration()), description);
    let affinity = vec![
        Property::new("key", Type::Text, "A label of sole-tenant nodes.").required(),
        choice("operator", &["IN", "NOT_IN"], "Whether a node must have one of the values, or none.").required(),
        Property::new("values", Type::set(Type::Text), "Values of that label.").required(),
    ];
    let shutdown = vec![
        flag("enabled", "Whether the guest is given that time.").required(),
        span("maxDuration", "The most that it is given."),
    ];
    let on_stop = vec![flag("discardLocalSsd", "Whether the contents of local SSDs are dropped.")];
    vec![
        choice(
            "provisioningModel",
            &["STANDARD", "SPOT", "FLEX_START", "RESERVATION_BOUND"],
            "How capacity is obtained.",
        )
        .default("STANDARD")
        .computed(),
        flag("preemptible", "Whether Google may end a VM at any time, for a lower price."),
        Property::new("automaticRestart", Type::Bool, "Whether a VM starts again after a failure of its host.")
            .computed()
            .chosen_by_google(),
        choice("onHostMaintenance", &["MIGRATE", "TERMINATE"], "What maintenance of its host does to a VM.")
            .computed()
            .chosen_by_google(),
        choice("maintenanceInterval", &["AS_NEEDED", "PERIODIC", "RECURRENT"], "How maintenance is timed."),
        count("hostErrorTimeoutSeconds", "How long a host may be silent before it counts as failed: 90 to 330."),
        Property::new(
            "localSsdRecoveryTimeouts",
            Type::list_of(duration()),
            "How long to wait for local SSDs after that.",
        )
        .at("localSsdRecoveryTimeout")
        .form(Form::OnlyElement),
        count("availabilityDomain", "The domain of a spread placement policy to run in."),
        Property::new("nodeAffinities", Type::set(Type::Object(affinity)), "The sole-tenant nodes that qualify."),
        count("minNodeCpus", "The fewest CPUs that a VM takes on an overcommitted node."),
        span("maxRunDuration", "How long a VM may run."),
        Property::new("terminationTime", Type::Formatted(&Instant), "When a VM's run ends."),
        choice("instanceTerminationAction", &["STOP", "DELETE"], "What preemption or the end of its run does to a VM.")
            .none_if_unspecified()
            .chosen_by_google(),
        Property::new("onInstanceStopAction", Type::Object(on_stop), "What happens when that action is `STOP`."),
        span("preemptionNoticeDuration", "How long before preemption a Spot VM is told."),
        Property::new(
            "gracefulShutdown",
            Type::Object(shutdown),
            "Time for the guest to finish its work before it stops.",
        ),
        flag("skipGuestOsShutdown", "Whether a VM is stopped without waiting for its system to shut down."),
    ]
}

fn duration() -> Table {
    vec![
        Property::new("seconds", Type::Integer(0..=MOST_SECONDS), "Whole seconds.")
            .form(Form::Int64)
            .required()
            .default(0),
        Property::new("nanos", Type::Integer(0..=999_999_999), "Nanoseconds on top of those.").zero_means_unset(),
    ]
}
