//! Health checks.

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{fill, items, required_text};
use crate::api::link::{Link, Scope};
use crate::api::locations;
use crate::api::shape::Shape::{self, Bool, Enum, Int32, Marker, Object, Text};
use crate::api::shape::TEXTS;
use crate::api::store::Cloud;

const LIST_KIND: Option<&str> = Some("compute#healthCheckList");

pub const COLLECTION: Collection = Collection {
    name: "healthChecks",
    kind: "compute#healthCheck",
    noun: "health_check",
    homes: &[Home::Global(LIST_KIND), Home::Region(LIST_KIND)],
    insert_operation: "insert",
    patching: Patching::AtObject,
    shape: Object(&[
        ("name", Text),
        ("description", Text),
        ("type", Enum(&["GRPC", "GRPC_WITH_TLS", "HTTP", "HTTP2", "HTTPS", "SSL", "TCP"])),
        ("checkIntervalSec", Int32),
        ("timeoutSec", Int32),
        ("healthyThreshold", Int32),
        ("unhealthyThreshold", Int32),
        ("logConfig", Object(&[("enable", Bool)])),
        ("sourceRegions", TEXTS),
        ("grpcHealthCheck", Marker(&[PORT, PORT_CHOICE, ("portName", Text), ("grpcServiceName", Text)])),
        ("grpcTlsHealthCheck", Marker(&[PORT, PORT_CHOICE, ("grpcServiceName", Text)])),
        ("httpHealthCheck", WEB),
        ("http2HealthCheck", WEB),
        ("httpsHealthCheck", WEB),
        ("sslHealthCheck", STREAM),
        ("tcpHealthCheck", STREAM),
    ]),
    complete,
};

const PORT: (&str, Shape) = ("port", Int32);
const PORT_CHOICE: (&str, Shape) =
    ("portSpecification", Enum(&["USE_FIXED_PORT", "USE_NAMED_PORT", "USE_SERVING_PORT"]));
const PROXY: (&str, Shape) = ("proxyHeader", Enum(&["NONE", "PROXY_V1"]));

const WEB: Shape =
    Marker(&[PORT, PORT_CHOICE, PROXY, ("portName", Text), ("host", Text), ("requestPath", Text), ("response", Text)]);
const STREAM: Shape = Marker(&[PORT, PORT_CHOICE, PROXY, ("portName", Text), ("request", Text), ("response", Text)]);

/// Each type with the block that configures it, and its default port.
const PROTOCOLS: [(&str, &str, Option<u16>); 7] = [
    ("GRPC", "grpcHealthCheck", None),
    ("GRPC_WITH_TLS", "grpcTlsHealthCheck", None),
    ("HTTP", "httpHealthCheck", Some(80)),
    ("HTTP2", "http2HealthCheck", Some(443)),
    ("HTTPS", "httpsHealthCheck", Some(443)),
    ("SSL", "sslHealthCheck", Some(443)),
    ("TCP", "tcpHealthCheck", Some(80)),
];

fn complete(check: &mut Value, link: &Link, _: &Cloud) -> Result<()> {
    fill(check, json!({"checkIntervalSec": 5, "timeoutSec": 5, "healthyThreshold": 2, "unhealthyThreshold": 2}));
    for field in ["checkIntervalSec", "timeoutSec", "healthyThreshold", "unhealthyThreshold"] {
        ensure(check[field].as_i64() > Some(0), &format!("resource.{field}"), &check[field], "Must be at least 1.")?;
    }
    let timeout = &check["timeoutSec"];
    let fits = timeout.as_i64() <= check["checkIntervalSec"].as_i64();
    ensure(fits, "resource.timeoutSec", timeout, "The timeout must not be greater than checkIntervalSec.")?;

    let protocol = required_text(check, "type")?.to_owned();
    for (name, block, default_port) in PROTOCOLS {
        let agrees = (name == protocol) == check.get(block).is_some();
        ensure(agrees, "resource.type", &protocol, "Exactly one health check block must be set, that of the type.")?;
        let Some(probe) = check.get_mut(block) else { continue };
        settle_port(probe, block, default_port)?;
        if !name.starts_with("GRPC") {
            fill(probe, json!({"proxyHeader": "NONE"}));
        }
        if name.starts_with("HTTP") {
            fill(probe, json!({"requestPath": "/"}));
        }
        check_source_regions(check, block, link)?;
    }
    Ok(())
}

fn settle_port(probe: &mut Value, block: &str, default_port: Option<u16>) -> Result<()> {
    let field = |name: &str| format!("resource.{block}.{name}");
    let has_port = probe.get("port").is_some();
    let has_name = required_text(probe, "portName").is_ok();
    let choice = probe["portSpecification"].as_str().unwrap_or_default();
    let agrees = match choice {
        "USE_FIXED_PORT" => !has_name,
        "USE_NAMED_PORT" => has_name && !has_port,
        "USE_SERVING_PORT" => !has_name && !has_port,
        _ => true,
    };
    ensure(agrees, &field("portSpecification"), choice, "Does not agree with port and portName.")?;
    if !has_port && !has_name && choice != "USE_SERVING_PORT" {
        probe["port"] = json!(default_port.ok_or_else(|| ApiError::required(&field("port")))?);
    }
    let port = &probe["port"];
    ensure(port.as_i64().is_none_or(|port| (1..=65535).contains(&port)), &field("port"), port, "Must be 1 to 65535.")
}

fn check_source_regions(check: &Value, block: &str, link: &Link) -> Result<()> {
    let Some(regions) = check.get("sourceRegions") else { return Ok(()) };
    let require = |holds, detail| ensure(holds, "resource.sourceRegions", regions, detail);
    let probe = &check[block];
    require(link.place.scope == Scope::Global, "Only a global health check can have source regions.")?;
    require(items(regions).count() == 3, "Exactly 3 regions must be specified.")?;
    require(matches!(check["type"].as_str(), Some("HTTP" | "HTTPS" | "TCP")), "The protocol is not supported.")?;
    let is_plain = required_text(probe, "request").is_err() && probe["proxyHeader"] == "NONE";
    require(is_plain, "The request and proxyHeader fields are not supported.")?;
    require(check["checkIntervalSec"].as_i64() >= Some(30), "The checkIntervalSec must be at least 30.")?;
    items(regions).filter_map(Value::as_str).try_for_each(|name| locations::check(&Scope::Region(name.to_owned())))
}
