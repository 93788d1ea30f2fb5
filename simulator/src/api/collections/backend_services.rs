//! Backend services, as far as they bear on a group. Their other fields are kept as they come.

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{fill, fingerprint, items, take};
use crate::api::link::{Link, MANAGERS};
use crate::api::shape::Shape::{Enum, Float, Int32, LinkTo, List, Object, Open, OutputOnly, Text};
use crate::api::store::{BACKEND_SERVICES, Cloud};

const LIST_KIND: Option<&str> = Some("compute#backendServiceList");
/// The SHA-256 of no text.
const HASH_OF_NO_SECRET: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

pub const COLLECTION: Collection = Collection {
    name: BACKEND_SERVICES,
    kind: "compute#backendService",
    noun: "backend_service",
    homes: &[Home::Global(LIST_KIND), Home::Region(LIST_KIND)],
    insert_operation: "insert",
    patching: Patching::AtObject,
    shape: Open(&[
        ("name", Text),
        ("description", Text),
        (
            "backends",
            List(&Open(&[
                ("group", LinkTo("instanceGroups")),
                ("balancingMode", Enum(&["CONNECTION", "CUSTOM_METRICS", "IN_FLIGHT", "RATE", "UTILIZATION"])),
                ("capacityScaler", Float),
            ])),
        ),
        ("connectionDraining", Object(&[("drainingTimeoutSec", Int32)])),
        ("fingerprint", Text),
        ("healthChecks", List(&LinkTo("healthChecks|httpHealthChecks|httpsHealthChecks"))),
        (
            "loadBalancingScheme",
            Enum(&["EXTERNAL", "EXTERNAL_MANAGED", "INTERNAL", "INTERNAL_MANAGED", "INTERNAL_SELF_MANAGED"]),
        ),
        ("portName", Text),
        ("protocol", Enum(&["GRPC", "H2C", "HTTP", "HTTP2", "HTTPS", "SSL", "TCP", "UDP", "UNSPECIFIED"])),
        ("timeoutSec", Int32),
        ("usedBy", OutputOnly),
    ]),
    complete,
};

fn complete(service: &mut Value, link: &Link, cloud: &Cloud) -> Result<()> {
    let sent = take(service, "fingerprint");
    if cloud.object(link).is_ok_and(|(_, live)| !sent.is_null() && live.document["fingerprint"] != sent) {
        return Err(ApiError::stale_fingerprint());
    }
    fill_defaults(service);

    let draining = &service["connectionDraining"]["drainingTimeoutSec"];
    let is_in_range = draining.as_i64().is_some_and(|seconds| (0..=3600).contains(&seconds));
    ensure(is_in_range, "resource.connectionDraining.drainingTimeoutSec", draining, "Must be from 0 to 3600.")?;
    let checks = &service["healthChecks"];
    let expected = usize::from(service["backends"].is_array())..=1;
    let detail = "A backend service with instance groups must have exactly one health check.";
    ensure(expected.contains(&items(checks).count()), "resource.healthChecks", checks, detail)?;

    let parse = |path: &Value| Link::parse(path.as_str()?, "");
    for check in items(checks).filter_map(parse).filter(|check| check.collection == "healthChecks") {
        cloud.object(&check)?;
    }
    for backend in items(&service["backends"]) {
        let group = parse(&backend["group"]).ok_or_else(|| ApiError::required("resource.backends.group"))?;
        cloud.group(&group.place.link(MANAGERS, &group.name)).map_err(|_| ApiError::not_found(&group))?;
        let is_near = link.place.scope.region().is_none_or(|region| group.place.scope.region() == Some(region));
        let is_near = is_near && group.place.project == link.place.project;
        ensure(is_near, "resource.backends.group", &group, "Must be in the service's project, and in its region.")?;
    }
    service["fingerprint"] = json!(fingerprint(&*service));
    Ok(())
}

fn fill_defaults(service: &mut Value) {
    let common = json!({
        "description": "",
        "connectionDraining": {"drainingTimeoutSec": 0},
        "loadBalancingScheme": "EXTERNAL",
        "sessionAffinity": "NONE",
        "timeoutSec": 30,
    });
    fill(service, common);
    let is_passthrough = service["loadBalancingScheme"] == "INTERNAL";
    let (of_scheme, of_backend) = if is_passthrough {
        (json!({"protocol": "TCP"}), json!({"balancingMode": "CONNECTION"}))
    } else {
        let of_proxy =
            json!({"protocol": "HTTP", "port": 80, "portName": "http", "enableCDN": false, "affinityCookieTtlSec": 0});
        (of_proxy, json!({"balancingMode": "UTILIZATION", "capacityScaler": 1}))
    };
    fill(service, of_scheme);
    for backend in service.get_mut("backends").and_then(Value::as_array_mut).into_iter().flatten() {
        fill(backend, of_backend.clone());
    }
    if let Some(iap) = service.get_mut("iap")
        && take(iap, "oauth2ClientSecret") == ""
    {
        iap["oauth2ClientSecretSha256"] = json!(HASH_OF_NO_SECRET);
    }
}
