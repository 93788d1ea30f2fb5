//! Capacity and evidence as a load balancer sees them, for a program with `loadBalancerHealth`.
//!
//! The history does not show readiness, so each request is judged by the VMs as they were when it landed.

use serde_json::Value as Json;

use super::model::{Model, number, release_of, text};
use super::require;
use crate::program::{Amount, NOT_READY, Program};
use crate::trace::{Entry, Request};
use crate::world::journal_of;

/// A request of a run that goes forward under that setting, and the running VMs that had its release before.
fn watched<'a>(model: &'a Model, entry: &'a Entry) -> Option<(&'a Request, &'a Program, Vec<&'a Json>)> {
    let Entry::Request(request) = entry else { return None };
    let state = &model.runs[&request.run];
    let is_going_on = ["UPDATING", "BAKING"].contains(&text(&model.journal["phase"])) && state.took_over.is_some();
    // A way back and a hotfix do without a balancer that cannot be found.
    let is_waived = state.has_waived_balancer;
    let has_release = |vm: &&Json| release_of(text(&vm["version"])) == model.journal["release"].as_str();
    let updated = request.vms_before.iter().filter(|vm| vm["targetStatus"] == "RUNNING").filter(has_release).collect();
    let program = &state.run.program;
    (request.landed && is_going_on && program.asks_balancer() && !is_waived).then_some((request, program, updated))
}

pub fn evidence(model: &Model, entry: &Entry) -> Result<(), String> {
    let Some((request, _, updated)) = watched(model, entry) else { return Ok(()) };
    let after = journal_of(&request.group);
    let completes =
        after.is_null() && release_of(text(&request.group["versions"][0]["name"])) == model.journal["release"].as_str();
    let passes = completes || number(&after["passed"]) > number(&model.journal["passed"]);
    let may_be_unseen = model.last_incident.is_some_and(|at| at + 2 * model.delay > model.now);
    // The pass was decided before an outage, and could not be written until now.
    let may_have_been_ready = updated.iter().any(|vm| vm["template"] != NOT_READY);
    let may_be_late = may_have_been_ready && model.had_outage_since(model.now.saturating_sub(model.delay));
    // Such a VM was ready at the last look, and is not any more.
    let has_soured = updated.iter().any(|vm| vm["template"] == "sours");
    let is_ready = updated.is_empty() || updated.iter().any(|vm| vm["ready"] == true);
    require(!passes || is_ready || may_be_unseen || may_be_late || has_soured || model.has_outside_change, || {
        "a stage passed, and no VM with the release was ready".into()
    })
}

/// In a run that nothing disturbs, the VMs that are not ready are those that the release has moved.
pub fn capacity(model: &Model, entry: &Entry) -> Result<(), String> {
    let Some((request, program, updated)) = watched(model, entry) else { return Ok(()) };
    let state = &model.runs[&request.run];
    let is_forward = journal_of(&request.group)["phase"] == "UPDATING" && model.journal["superseded"].is_null();
    if !state.is_undisturbed
        || !state.began_at_rest
        || !is_forward
        || updated.iter().any(|vm| vm["template"] == "sours")
    {
        return Ok(());
    }
    let serves = |link: &&Json| {
        request.vms_before.iter().any(|vm| vm["ready"] == true && text(link).ends_with(text(&vm["instance"])))
    };
    let named = request.body["instances"].as_array().into_iter().flatten().filter(serves).count();
    let moving = match (request.verb.as_str(), request.body["versions"].as_array()) {
        ("applyUpdatesToInstances", _) if request.body["minimalAction"] != "NONE" => named,
        ("patch", Some(versions)) if request.group["updatePolicy"]["type"] == "PROACTIVE" => {
            let share = versions.get(1).map_or(model.size, |canary| number(&canary["targetSize"]["fixed"]));
            share.min(model.size).saturating_sub(updated.len())
        }
        _ => 0,
    };
    let count = |amount| match amount {
        Amount::Fixed(count) => count,
        Amount::Percent(percent) => (model.size * percent).div_ceil(100) + program.zone_count(),
    };
    // A limit that docs/gates.md states: in a surge of Google's, the surge is what can be missing.
    let allowed = count(program.policy.unavailable).max(count(program.policy.surge)).max(1);
    let unready = updated.iter().filter(|vm| vm["ready"] != true).count();
    require(moving == 0 || moving + unready <= allowed, || {
        format!("{moving} VMs began to move while {unready} were not ready, of {allowed} allowed")
    })
}
