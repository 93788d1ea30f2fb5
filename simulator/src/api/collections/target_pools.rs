//! Target pools.

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{fill, items, take};
use crate::api::link::Link;
use crate::api::request::Request;
use crate::api::shape::Shape::{self, Enum, Float, LinkTo, List, Object, Text};
use crate::api::store::Cloud;

pub const COLLECTION: Collection = Collection {
    name: "targetPools",
    kind: "compute#targetPool",
    noun: "target_pool",
    homes: &[Home::Region(Some("compute#targetPoolList"))],
    insert_operation: "insert",
    patching: Patching::ByMethods(change),
    shape: Object(&[
        ("name", Text),
        ("description", Text),
        ("backupPool", POOL),
        ("failoverRatio", Float),
        ("healthChecks", List(&CHECK)),
        ("instances", List(&INSTANCE)),
        ("securityPolicy", SECURITY_POLICY),
        ("sessionAffinity", Enum(&["CLIENT_IP", "CLIENT_IP_PROTO", "NONE"])),
    ]),
    complete,
};

const POOL: Shape = LinkTo("targetPools");
const CHECK: Shape = LinkTo("httpHealthChecks");
const INSTANCE: Shape = LinkTo("instances");
const SECURITY_POLICY: Shape = LinkTo("securityPolicies");

const CHECKS: Shape = Object(&[("healthChecks", List(&Object(&[("healthCheck", CHECK)])))]);
const INSTANCES: Shape = Object(&[("instances", List(&Object(&[("instance", INSTANCE)])))]);

fn change(pool: &mut Value, method: &str, request: &Request) -> Result<&'static str> {
    // The Terraform provider sends an empty list whenever it only adds or only removes.
    let mut edit = |shape: &Shape, field: &str, member: &str| {
        let body = request.read(shape)?;
        let named: Vec<_> = items(&body[field]).map(|reference| reference[member].clone()).collect();
        let kept: Vec<_> = items(&pool[field]).filter(|link| !named.contains(link)).cloned().collect();
        pool[field] = if method.starts_with("add") { [kept, named].concat() } else { kept }.into();
        Ok(())
    };
    match method {
        "addHealthCheck" => edit(&CHECKS, "healthChecks", "healthCheck").map(|()| "AddHealthCheck"),
        "removeHealthCheck" => edit(&CHECKS, "healthChecks", "healthCheck").map(|()| "RemoveHealthCheck"),
        "addInstance" => edit(&INSTANCES, "instances", "instance").map(|()| "AddInstance"),
        "removeInstance" => edit(&INSTANCES, "instances", "instance").map(|()| "RemoveInstance"),
        "setBackup" => {
            pool["backupPool"] = request.read(&Object(&[("target", POOL)]))?["target"].take();
            if let Some(text) = request.parameter("failoverRatio") {
                let ratio = text.parse::<f64>().ok().filter(|ratio| ratio.is_finite());
                pool["failoverRatio"] =
                    json!(ratio.ok_or_else(|| ApiError::invalid("failoverRatio", text, "Must be a number."))?);
            }
            Ok("SetBackup")
        }
        "setSecurityPolicy" => {
            let mut body = request.read(&Object(&[("securityPolicy", SECURITY_POLICY)]))?;
            pool["securityPolicy"] = body["securityPolicy"].take();
            Ok("setSecurityPolicy")
        }
        _ => Err(request.unserved()),
    }
}

fn complete(pool: &mut Value, link: &Link, cloud: &Cloud) -> Result<()> {
    fill(pool, json!({"description": "", "sessionAffinity": "NONE"}));
    if cloud.object(link).is_err() {
        // It is output only, except to its own method.
        take(pool, "securityPolicy");
    }
    if let Some(Value::Array(instances)) = pool.get_mut("instances") {
        instances.sort_by_cached_key(Value::to_string);
    }
    let checks = &pool["healthChecks"];
    ensure(items(checks).count() <= 1, "resource.healthChecks", checks, "Only one health check may be specified.")?;

    let parse = |path: &Value| Link::parse(path.as_str()?, "");
    let check_near = |field, other: &Link| {
        ensure(other.place.scope.region() == link.place.scope.region(), field, other, "Must be in the pool's region.")
    };
    items(&pool["instances"]).filter_map(parse).try_for_each(|instance| check_near("resource.instances", &instance))?;
    let backup = parse(&pool["backupPool"]);
    if let Some(backup) = &backup {
        check_near("resource.backupPool", backup)?;
        cloud.object(backup)?;
    }
    let ratio = pool["failoverRatio"].as_f64().unwrap_or(0.0);
    ensure((0.0..=1.0).contains(&ratio), "resource.failoverRatio", ratio, "Must be in the range [0, 1].")?;
    ensure(ratio == 0.0 || backup.is_some(), "resource.failoverRatio", ratio, "The backupPool must also be set.")
}
