//! Rollout plans.

use super::{Dice, Subject};
use crate::support::*;

pub fn rollout_plan() -> Subject {
    let plan = |zone| {
        let selectors = json!([{ "locationSelector": { "includedLocations": [zone] } }]);
        json!({ "waves": [{ "selectors": selectors, "validation": { "type": "manual" } }] })
    };
    Subject {
        token: PLAN,
        collection: format!("projects/{PROJECT}/global/rolloutPlans"),
        before: plan("us-central1-a"),
        after: plan("us-central1-b"),
        generate,
        kept: &[],
        yielding: &[],
        incidental: &[],
        assumed: json!({}),
    }
}

fn generate(dice: &Dice) -> Json {
    json!({
        "name": dice.seldom(["careful"]),
        "project": dice.seldom([PROJECT]),
        "description": dice.maybe(["slowly", ""]),
        "locationScope": dice.maybe(["ZONAL", "REGIONAL"]),
        "deletionPolicy": dice.maybe(["DELETE"]),
        "waves": dice.some([wave(dice), wave(dice)]),
    })
}

fn wave(dice: &Dice) -> Json {
    let by_location = json!({ "includedLocations": dice.some(["us-central1-a", "us-central1-b"]) });
    let by_hierarchy = json!({
        "includedOrganizations": dice.maybe([["organizations/1"]]),
        "includedFolders": dice.maybe([["folders/2"]]),
        "includedProjects": dice.some(["projects/shop", "projects/till"]),
    });
    let timing = json!({ "waitDuration": dice.pick(["600s", "10m", "1.5s"]) });
    let delay = json!({
        "delimiter": dice.maybe(["DELIMITER_LOCATION", "DELIMITER_BATCH"]),
        "duration": dice.pick(["0s", "1m"]),
        "type": dice.maybe(["TYPE_OFFSET", "TYPE_MINIMUM"]),
    });
    json!({
        "displayName": dice.maybe(["First", "Rest"]),
        "selectors":
            dice.some([json!({ "locationSelector": by_location }), json!({ "resourceHierarchySelector": by_hierarchy })]),
        "validation":
            dice.pick([json!({ "type": "manual" }), json!({ "type": "time", "timeBasedValidationMetadata": timing })]),
        "orchestrationOptions": dice.maybe([json!({
            "maxConcurrentLocations": dice.maybe([0, 2]),
            "maxConcurrentResourcesPerLocation": dice.maybe([0, 10]),
            "delays": dice.maybe([[delay]]),
        })]),
    })
}
