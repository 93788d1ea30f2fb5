//! Health checks.

use serde_json::{Value, json};

use super::{Collection, Home, Patching};
use crate::api::cloud::Cloud;
use crate::api::error::{Result, ensure};
use crate::api::json::{fill, required_text};
use crate::api::link::Link;
use crate::api::shape::Shape::{self, Enum, Int32, Open, Text};

const LIST_KIND: Option<&str> = Some("compute#healthCheckList");

pub const COLLECTION: Collection = Collection {
    name: "healthChecks",
    kind: "compute#healthCheck",
    noun: "health_check",
    homes: &[Home::Global(LIST_KIND), Home::Region(LIST_KIND)],
    insert_operation: "insert",
    patching: Patching::AtObject,
    shape: Open(&[
        ("name", Text),
        ("description", Text),
        ("type", Enum(&["GRPC", "GRPC_WITH_TLS", "HTTP", "HTTP2", "HTTPS", "SSL", "TCP"])),
        ("checkIntervalSec", Int32),
        ("timeoutSec", Int32),
        ("healthyThreshold", Int32),
        ("unhealthyThreshold", Int32),
        ("grpcHealthCheck", PROBE),
        ("grpcTlsHealthCheck", PROBE),
        ("httpHealthCheck", PROBE),
        ("http2HealthCheck", PROBE),
        ("httpsHealthCheck", PROBE),
        ("sslHealthCheck", PROBE),
        ("tcpHealthCheck", PROBE),
    ]),
    complete,
};

const PROBE: Shape = Open(&[
    ("port", Int32),
    ("portSpecification", Enum(&["USE_FIXED_PORT", "USE_NAMED_PORT", "USE_SERVING_PORT"])),
    ("proxyHeader", Enum(&["NONE", "PROXY_V1"])),
    ("requestPath", Text),
]);

/// Each type with the block that configures it.
const PROTOCOLS: [(&str, &str); 7] = [
    ("GRPC", "grpcHealthCheck"),
    ("GRPC_WITH_TLS", "grpcTlsHealthCheck"),
    ("HTTP", "httpHealthCheck"),
    ("HTTP2", "http2HealthCheck"),
    ("HTTPS", "httpsHealthCheck"),
    ("SSL", "sslHealthCheck"),
    ("TCP", "tcpHealthCheck"),
];

fn complete(check: &mut Value, _: &Link, _: &Cloud) -> Result<()> {
    fill(check, json!({"checkIntervalSec": 5, "timeoutSec": 5, "healthyThreshold": 2, "unhealthyThreshold": 2}));
    let timeout = &check["timeoutSec"];
    let fits = timeout.as_i64() <= check["checkIntervalSec"].as_i64();
    ensure(fits, "resource.timeoutSec", timeout, "The timeout must not be greater than checkIntervalSec.")?;

    let protocol = required_text(check, "type")?.to_owned();
    for (name, block) in PROTOCOLS {
        let agrees = (name == protocol) == check.get(block).is_some();
        ensure(agrees, "resource.type", &protocol, "Exactly one health check block must be set, that of the type.")?;
        if let Some(probe) = check.get_mut(block).filter(|_| !name.starts_with("GRPC")) {
            fill(probe, json!({"proxyHeader": "NONE"}));
            if name.starts_with("HTTP") {
                fill(probe, json!({"requestPath": "/"}));
            }
        }
    }
    Ok(())
}
