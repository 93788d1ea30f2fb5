//! `RolloutPlan`. Google cannot update one, so every change replaces it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::SignedDuration;

use crate::google::{COMPUTE, Reach};
use crate::lifecycle::{Definition, Options, Resource, deletion_policy_row, identity_rows};
use crate::property::{Findings, Form, Format, Place, Property, Table, Type};
use crate::resources::compute::self_link_row;
use crate::value::{MAX_EXACT_INTEGER, Path, Value};

pub struct RolloutPlan(Definition);

pub static ROLLOUT_PLAN: LazyLock<RolloutPlan> = LazyLock::new(|| {
    RolloutPlan(Definition {
        token: "mig:compute/rolloutPlan:RolloutPlan",
        noun: "rollout plan",
        description: "An ordered list of waves, each a part of your projects and locations, for a gradual rollout.",
        service: &COMPUTE,
        collection: "rolloutPlans",
        reach: Reach::Global,
        timeout: Duration::from_mins(20),
        table: table(),
        options: Options::default(),
    })
});

impl Resource for RolloutPlan {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn validate(&self, plan: &Value, _before: &Value, findings: &mut Findings) {
        for (index, wave) in plan.get("waves").items().iter().enumerate() {
            if wave.at("validation.type").is("time") && wave.at("validation.timeBasedValidationMetadata").is_null() {
                let path = Path::from("waves").index(index).key("validation").key("timeBasedValidationMetadata");
                findings.refuse(path, "is required when the type is time, such as { waitDuration: 600s }");
            }
        }
    }
}

fn table() -> Table {
    let mut rows = identity_rows(Reach::Global);
    rows.extend([
        Property::new("description", Type::Text, "Free text about the plan.").replaces(),
        Property::new(
            "locationScope",
            Type::Choice(&["ZONAL", "REGIONAL"]),
            "Whether its locations are zones or regions.",
        )
        .default("ZONAL")
        .none_if_unspecified()
        .replaces(),
        Property::new("waves", Type::list_of(wave()), "The waves, in the order in which they run.")
            .required()
            .replaces(),
        deletion_policy_row(),
        self_link_row(),
    ]);
    rows
}

fn wave() -> Table {
    let timing = vec![Property::new("waitDuration", Type::Formatted(&Seconds), "How long to wait, such as `600s`.")];
    let validation = vec![
        Property::new("type", Type::Choice(&["manual", "time"]), "Whether a person or the clock ends the wave.")
            .required(),
        Property::new("timeBasedValidationMetadata", Type::Object(timing), "The wait of a `time` validation."),
    ];
    vec![
        Property::new("displayName", Type::Text, "A name for people to read."),
        Property::new("number", Type::Integer(0..=MAX_EXACT_INTEGER), "Its position in the plan, as Google counts.")
            .output(),
        Property::new(
            "selectors",
            Type::list_of(selector()),
            "What belongs to the wave: whatever matches all of them.",
        )
        .required(),
        Property::new("validation", Type::Object(validation), "What must happen before the next wave starts.")
            .required(),
        Property::new("orchestrationOptions", Type::Object(orchestration()), "How fast the wave goes."),
    ]
}

fn selector() -> Table {
    let names = |name, description| Property::new(name, Type::list(Type::Text), description);
    let locations = vec![names("includedLocations", "Names of zones or regions.")];
    let hierarchy = vec![
        names("includedOrganizations", "Organizations, each as `organizations/NUMBER`."),
        names("includedFolders", "Folders, each as `folders/NUMBER`."),
        names("includedProjects", "Projects, each as `projects/PROJECT`."),
    ];
    vec![
        Property::new("locationSelector", Type::Object(locations), "Matches by zone or region."),
        Property::new(
            "resourceHierarchySelector",
            Type::Object(hierarchy),
            "Matches by organization, folder or project.",
        ),
    ]
}

fn orchestration() -> Table {
    let limit = |name, description| {
        Property::new(name, Type::Integer(0..=MAX_EXACT_INTEGER), description).form(Form::Int64).default(0)
    };
    let delimiters = Type::Choice(&["DELIMITER_UNSPECIFIED", "DELIMITER_LOCATION", "DELIMITER_BATCH"]);
    let types = Type::Choice(&["TYPE_UNSPECIFIED", "TYPE_OFFSET", "TYPE_MINIMUM"]);
    let delay = vec![
        Property::new("delimiter", delimiters, "Whether the pause comes between locations or between batches.")
            .default("DELIMITER_UNSPECIFIED"),
        Property::new("duration", Type::Formatted(&Seconds), "Its length, such as `60s`."),
        Property::new("type", types, "Whether it is added after the work, or is the least time that the work takes.")
            .default("TYPE_UNSPECIFIED"),
    ];
    vec![
        limit("maxConcurrentLocations", "How many locations may be worked on at once."),
        limit("maxConcurrentResourcesPerLocation", "How many resources in one location may be worked on at once."),
        Property::new("delays", Type::list_of(delay), "Pauses within the wave."),
    ]
}

/// A span of time. Google takes seconds alone, so `10m` is sent as `600s`.
pub struct Seconds;

impl Format for Seconds {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        let span = text.parse::<SignedDuration>().ok().filter(|span| !span.is_negative())?;
        Some(format!("{}s", span.as_secs_f64()))
    }

    fn expected(&self) -> String {
        "a span of time with its unit, such as 60s".into()
    }
}
