//! The `/sim/` routes, by which tests watch and steer the simulator.

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Shared;
use super::faults::Faults;
use super::settings::{Quota, Settings};
use crate::api::{ApiError, Link, Result};
use crate::fleet::{Incident, Obstacle};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/requests", get(list_requests).delete(clear_requests))
        .route("/faults", get(list_faults).post(add_fault).delete(clear_faults))
        .route("/settings", get(show_settings).patch(change_settings))
        .route("/history/{*group}", get(history))
        .route("/vms/{*group}", get(list_vms))
        .route("/vm/{*group}", post(inflict))
        .route("/capacity/{*group}", post(set_capacity))
        .route("/autoscale/{*group}", post(autoscale))
        .route("/failure", put(plan_failure).delete(clear_failures))
        .route("/balancer", post(add_balancer))
        .route("/timeline", get(timeline))
        .route("/promql", put(script_answers))
        .route("/alerts/{*policy}", put(put_alert_policy))
        .route("/yandex/instanceGroups/{id}", put(put_yandex_group))
}

/// Reads a body whatever its content type, so that a plain `curl -d` works.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(invalid_body)
}

fn invalid_body(error: serde_json::Error) -> ApiError {
    ApiError::bad_request(format!("Invalid body: {error}."))
}

fn group_link(path: &str) -> Result<Link> {
    Link::parse(path, "").ok_or_else(|| ApiError::not_found(path))
}

#[derive(Deserialize)]
struct Window {
    #[serde(default)]
    skip: usize,
}

async fn list_requests(State(shared): State<Shared>, Query(window): Query<Window>) -> Json<Value> {
    Json(shared.world().log.as_ref().map_or_else(|| json!({"requests": []}), |log| log.render(window.skip)))
}

async fn clear_requests(State(shared): State<Shared>) -> Json<Value> {
    if let Some(log) = &mut shared.world().log {
        log.clear();
    }
    Json(json!({}))
}

async fn list_faults(State(shared): State<Shared>) -> Json<Value> {
    Json(json!(shared.world().faults))
}

async fn add_fault(State(shared): State<Shared>, body: Bytes) -> Result<Json<Value>> {
    shared.world().faults.add(parse(&body)?)?;
    Ok(Json(json!({})))
}

async fn clear_faults(State(shared): State<Shared>) -> Json<Value> {
    shared.world().faults = Faults::default();
    Json(json!({}))
}

async fn show_settings(State(shared): State<Shared>) -> Json<Value> {
    Json(json!(shared.world().settings))
}

/// Settings that the body leaves out stay, and null restores a default.
async fn change_settings(State(shared): State<Shared>, body: Bytes) -> Result<Json<Value>> {
    let changes: Map<String, Value> = parse(&body)?;
    let mut world = shared.world();
    let mut merged = json!(world.settings);
    let defaults = json!(Settings::default());
    for (name, value) in &changes {
        merged[name] = if value.is_null() { &defaults[name] } else { value }.clone();
    }
    world.settings = Settings::deserialize(&merged).map_err(invalid_body)?;
    let assumptions = world.settings.assumptions();
    world.cloud.assume(assumptions);
    if changes.contains_key("requestsPerMinute") {
        world.quota = Quota::default();
    }
    Ok(Json(merged))
}

async fn history(
    State(shared): State<Shared>,
    Path(group): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Value>> {
    shared.world().cloud.history(&group_link(&group)?, window.skip).map(Json)
}

async fn list_vms(State(shared): State<Shared>, Path(group): Path<String>) -> Result<Json<Value>> {
    shared.world().cloud.vms(&group_link(&group)?).map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VmEvent {
    instance: String,
    event: Incident,
}

async fn inflict(State(shared): State<Shared>, Path(group): Path<String>, body: Bytes) -> Result<Json<Value>> {
    let VmEvent { instance, event } = parse(&body)?;
    shared.world().cloud.inflict(&group_link(&group)?, &instance, event)?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Capacity {
    /// May be null, but not absent.
    #[serde(deserialize_with = "Option::deserialize")]
    obstacle: Option<Obstacle>,
}

async fn set_capacity(State(shared): State<Shared>, Path(group): Path<String>, body: Bytes) -> Result<Json<Value>> {
    let Capacity { obstacle } = parse(&body)?;
    shared.world().cloud.obstruct(&group_link(&group)?, obstacle)?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Autoscale {
    size: usize,
}

async fn autoscale(State(shared): State<Shared>, Path(group): Path<String>, body: Bytes) -> Result<Json<Value>> {
    let Autoscale { size } = parse(&body)?;
    shared.world().cloud.autoscale(&group_link(&group)?, size)?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlannedFailure {
    behavior: String,
    #[serde(rename = "in")]
    area: Option<String>,
}

async fn plan_failure(State(shared): State<Shared>, body: Bytes) -> Result<Json<Value>> {
    let PlannedFailure { behavior, area } = parse(&body)?;
    shared.world().cloud.plan_failure(&behavior, area)?;
    Ok(Json(json!({})))
}

async fn clear_failures(State(shared): State<Shared>) -> Json<Value> {
    shared.world().cloud.clear_flaws();
    Json(json!({}))
}

async fn add_balancer(State(shared): State<Shared>) -> Result<Json<Value>> {
    match shared.world().cloud.balance_all_groups() {
        0 => Err(ApiError::bad_request("There is no group yet. Deploy the program first.")),
        count => Ok(Json(json!({"groups": count}))),
    }
}

async fn timeline(State(shared): State<Shared>) -> String {
    shared.world().cloud.timeline()
}

async fn script_answers(State(shared): State<Shared>, body: Bytes) -> Result<Json<Value>> {
    shared.world().monitoring.answers = parse(&body)?;
    Ok(Json(json!({})))
}

async fn put_alert_policy(State(shared): State<Shared>, Path(name): Path<String>, body: Bytes) -> Result<Json<Value>> {
    shared.world().monitoring.put_policy(&name, parse(&body)?)?;
    Ok(Json(json!({})))
}

async fn put_yandex_group(State(shared): State<Shared>, Path(id): Path<String>, body: Bytes) -> Result<Json<Value>> {
    shared.world().yandex.put_group(&id, parse(&body)?).map(Json)
}
