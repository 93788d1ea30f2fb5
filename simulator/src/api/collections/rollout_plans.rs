//! Rollout plans. As at Google, they are stored and steer no group.

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::children_mut;
use crate::api::link::Link;
use crate::api::shape::Shape::{self, Enum, Int64, List, Object, OutputOnly, Seconds, Text};
use crate::api::shape::TEXTS;
use crate::api::store::Cloud;

pub const COLLECTION: Collection = Collection {
    name: "rolloutPlans",
    kind: "compute#rolloutPlan",
    noun: "rollout_plan",
    homes: &[Home::Global(None)],
    insert_operation: "insert",
    patching: Patching::Never,
    shape: Object(&[
        ("name", Text),
        ("description", Text),
        ("locationScope", Enum(&["LOCATION_SCOPE_UNSPECIFIED", "REGIONAL", "ZONAL"])),
        ("waves", List(&WAVE)),
        ("creationTimestamp", OutputOnly),
        ("id", OutputOnly),
        ("kind", OutputOnly),
        ("selfLink", OutputOnly),
        ("selfLinkWithId", OutputOnly),
    ]),
    complete,
};

const WAVE: Shape = Object(&[
    ("displayName", Text),
    ("number", OutputOnly),
    (
        "orchestrationOptions",
        Object(&[
            ("delays", List(&DELAY)),
            ("maxConcurrentLocations", Int64),
            ("maxConcurrentResourcesPerLocation", Int64),
        ]),
    ),
    ("selectors", List(&SELECTOR)),
    ("validation", Object(&[("type", Text), ("timeBasedValidationMetadata", Object(&[("waitDuration", Seconds)]))])),
]);

const DELAY: Shape = Object(&[
    ("delimiter", Enum(&["DELIMITER_BATCH", "DELIMITER_LOCATION", "DELIMITER_UNSPECIFIED"])),
    ("duration", Seconds),
    ("type", Enum(&["TYPE_MINIMUM", "TYPE_OFFSET", "TYPE_UNSPECIFIED"])),
]);

const SELECTOR: Shape = Object(&[
    ("locationSelector", Object(&[("includedLocations", TEXTS)])),
    (
        "resourceHierarchySelector",
        Object(&[("includedFolders", TEXTS), ("includedOrganizations", TEXTS), ("includedProjects", TEXTS)]),
    ),
]);

fn complete(plan: &mut Value, _: &Link, _: &Cloud) -> Result<()> {
    let waves = children_mut(plan, "/waves");
    if waves.is_empty() {
        return Err(ApiError::required("resource.waves"));
    }
    for (index, wave) in waves.into_iter().enumerate() {
        let field = |name: &str| format!("resource.waves[{index}].{name}");
        wave.get("selectors").ok_or_else(|| ApiError::required(&field("selectors")))?;
        let validation = &wave["validation"];
        let kind = validation["type"].as_str().ok_or_else(|| ApiError::required(&field("validation.type")))?;
        ensure(matches!(kind, "manual" | "time"), &field("validation.type"), kind, "Must be 'manual' or 'time'.")?;
        if kind == "time" && validation["timeBasedValidationMetadata"].is_null() {
            return Err(ApiError::required(&field("validation.timeBasedValidationMetadata")));
        }
        wave["number"] = json!((index + 1).to_string());
    }
    Ok(())
}
