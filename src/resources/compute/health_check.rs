//! `HealthCheck` and `RegionHealthCheck`.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json};

use crate::fleet::{some_of, vms};
use crate::google::compute::list_everywhere;
use crate::google::{Address, COMPUTE, Reach, Request};
use crate::lifecycle::{
    Call, Definition, Error, Options, PREVIEW_TIMEOUT, Preview, Requests, Resource, Run, Update, deletion_policy_row,
    identity_rows,
};
use crate::property::{Findings, Property, Shaped, Table, Type};
use crate::resources::compute::{creation_timestamp_row, self_link_row};
use crate::runtime::Level;
use crate::value::{Path, Value};

pub struct HealthCheck(Definition);

pub static GLOBAL: LazyLock<HealthCheck> = LazyLock::new(|| {
    let description = "A probe by which a group or a load balancer tells whether a VM works.";
    HealthCheck::new(Reach::Global, "mig:compute/healthCheck:HealthCheck", description)
});

pub static REGIONAL: LazyLock<HealthCheck> = LazyLock::new(|| {
    let description = "A probe by which a group or a load balancer in one region tells whether a VM works.";
    HealthCheck::new(Reach::Regional, "mig:compute/regionHealthCheck:RegionHealthCheck", description)
});

static REGION_NAME: Shaped = Shaped::new("[a-z][a-z0-9-]*[0-9]", "a region's name, such as us-central1");

struct Protocol {
    /// The API's `type`.
    name: &'static str,
    block: &'static str,
    description: &'static str,
    usual_port: Option<i64>,
}

const PROTOCOLS: [Protocol; 7] = [
    Protocol::new("HTTP", "httpHealthCheck", "Probes with an HTTP request, which must get 200.", Some(80)),
    Protocol::new("HTTPS", "httpsHealthCheck", "Probes with an HTTPS request, which must get 200.", Some(443)),
    Protocol::new("HTTP2", "http2HealthCheck", "Probes with an HTTP/2 request, which must get 200.", Some(443)),
    Protocol::new("TCP", "tcpHealthCheck", "Probes by opening a TCP connection.", Some(80)),
    Protocol::new("SSL", "sslHealthCheck", "Probes with a TLS handshake.", Some(443)),
    Protocol::new("GRPC", "grpcHealthCheck", "Asks gRPC's health service, without TLS.", None),
    Protocol::new("GRPC_WITH_TLS", "grpcTlsHealthCheck", "Asks gRPC's health service, over TLS.", None),
];

impl HealthCheck {
    fn new(reach: Reach, token: &'static str, description: &'static str) -> Self {
        Self(Definition {
            token,
            noun: "health check",
            description,
            service: &COMPUTE,
            collection: "healthChecks",
            reach,
            timeout: Duration::from_mins(20),
            table: table(reach),
            options: Options::default(),
        })
    }
}

impl Resource for HealthCheck {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn complete(&self, inputs: &mut Value) {
        for protocol in &PROTOCOLS {
            if let Some((probe, port)) = inputs.get_mut(protocol.block).zip(protocol.usual_port)
                && lacks_port(probe)
            {
                probe.set("port", port);
            }
        }
    }

    fn validate(&self, check: &Value, _before: &Value, findings: &mut Findings) {
        if PROTOCOLS.iter().all(|protocol| check.get(protocol.block).is_null()) {
            findings.refuse("httpHealthCheck", "or the block of another protocol is required, such as { port: 8080 }");
        }
        let timeout = check.get("timeoutSec").as_integer();
        let interval = check.get("checkIntervalSec").as_integer();
        if timeout.zip(interval).is_some_and(|(timeout, interval)| timeout > interval) {
            findings.refuse("timeoutSec", "must not be above checkIntervalSec; each is 5 unless it is set");
        }
        for protocol in PROTOCOLS.iter().filter(|protocol| check.get(protocol.block).is_set()) {
            validate_port(protocol.block, check.get(protocol.block), findings);
        }
        if check.get("sourceRegions").is_set() {
            validate_source_regions(check, findings);
        }
    }

    fn requests(&self) -> &dyn Requests {
        self
    }

    fn preview(&self) -> &dyn Preview {
        self
    }
}

#[async_trait]
impl Requests for HealthCheck {
    async fn insertion(&self, run: &Run, mut body: Json) -> Result<Request, Error> {
        if let Some(protocol) = type_of(&run.wanted) {
            body["type"] = protocol.into();
        }
        Ok(Request::insert(run.address(), body))
    }

    fn calls(&self, run: &Run, mut patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        // An empty `portName` or `host` might count as one, so what a probe loses is removed and not blanked.
        let members = patch.values_mut().filter_map(Json::as_object_mut).flat_map(JsonMap::values_mut);
        for member in members.filter(|member| **member == "") {
            *member = Json::Null;
        }
        clear_other_choices_of_port(&mut patch, &run.wanted, run.object());
        if let Some(protocol) = type_of(desired).filter(|protocol| run.object()["type"] != *protocol) {
            patch.insert("type".into(), protocol.into());
        }
        Ok(Call::patch(run.address(), patch).into_iter().collect())
    }
}

#[async_trait]
impl Preview for HealthCheck {
    async fn announce_update(&self, update: &mut Update) -> Result<(), Error> {
        forecast(update).await;
        Ok(())
    }
}

/// Auto-healing keeps to no budget, so a probe that the VMs do not answer can take them all down.
async fn forecast(update: &mut Update) {
    let changed = update.projection().changed;
    if changed.iter().all(|name| ["deletionPolicy", "description", "logConfig"].contains(&name.as_str())) {
        return;
    }
    update.run.limit_to(PREVIEW_TIMEOUT);
    let api = update.run.api();
    let check = update.run.address();
    let healed = match list_everywhere(api, &check.project, "instanceGroupManagers").await {
        Ok(groups) => healed_vms(&groups, check),
        Err(_) => Some("the VMs that it heals".into()),
    };
    let Some(healed) = healed else { return };
    let effect = format!("recreates any of {healed} that fail the changed check");
    if PROTOCOLS.iter().any(|protocol| changed.iter().any(|name| name == protocol.block)) {
        api.task.reporter.warn(&format!(
            "{effect}, outside any budget or stage. See that they answer the new probe before you change the check"
        ));
    } else {
        api.task.reporter.say(Level::Info, &effect);
    }
}

/// Such as `the 12 VMs of web`. `None` if no VM is healed by the `check`.
fn healed_vms(groups: &[Json], check: &Address) -> Option<String> {
    let check_of = |group: &Json| Address::parse(group["autoHealingPolicies"][0]["healthCheck"].as_str()?, None);
    let healed: Vec<_> = groups.iter().filter(|group| check_of(group).as_ref() == Some(check)).collect();
    let sizes = healed.iter().filter_map(|group| group["targetSize"].as_u64());
    let count = sizes.fold(0, u64::saturating_add) as usize;
    let names = healed.iter().map(|group| group["name"].as_str().unwrap_or_default());
    (count > 0).then(|| format!("the {} of {}", vms(count), some_of(names)))
}

fn type_of(check: &Value) -> Option<&'static str> {
    PROTOCOLS.iter().find(|protocol| check.get(protocol.block).is_set()).map(|protocol| protocol.name)
}

/// Someone else may have set a port or its name, which Google refuses beside the program's `portSpecification`.
fn clear_other_choices_of_port(patch: &mut JsonMap<String, Json>, wanted: &Value, live: &Json) {
    for (block, changes) in patch.iter_mut().filter(|(_, changes)| changes["portSpecification"].is_string()) {
        for member in ["port", "portName"] {
            if wanted.get(block).get(member).is_null() && !live[block][member].is_null() {
                changes[member] = Json::Null;
            }
        }
    }
}

/// Whether the probe goes to a fixed port, and does not say which.
fn lacks_port(probe: &Value) -> bool {
    let choice = probe.get("portSpecification");
    probe.get("port").is_null() && (choice.is("USE_FIXED_PORT") || choice.or(probe.get("portName")).is_null())
}

fn validate_port(block: &str, probe: &Value, findings: &mut Findings) {
    let at = |member| Path::from(block).key(member);
    let choice = probe.get("portSpecification");
    if block.starts_with("grpc") && lacks_port(probe) {
        findings.refuse(at("port"), "is required, since gRPC has no usual port");
    }
    if choice.is("USE_NAMED_PORT") && probe.get("portName").is_null() {
        findings.doubt(at("portName"), "should be set when portSpecification is USE_NAMED_PORT");
    }
    for (member, own_choice) in [("port", "USE_FIXED_PORT"), ("portName", "USE_NAMED_PORT")] {
        if !probe.get(member).is_set() || !choice.is_set() || choice.is(own_choice) {
            continue;
        }
        if choice.is("USE_SERVING_PORT") {
            findings.refuse(at(member), format!("needs the portSpecification {own_choice}, or none"));
        } else {
            findings.doubt(at(member), format!("should have the portSpecification {own_choice}, or none"));
        }
    }
}

fn validate_source_regions(check: &Value, findings: &mut Findings) {
    if check.get("sourceRegions").items().len() != 3 {
        findings.refuse("sourceRegions", "must list exactly three regions");
    }
    if check.get("checkIntervalSec").as_integer().is_some_and(|interval| interval < 30) {
        findings.refuse("checkIntervalSec", "must be at least 30 with sourceRegions");
    }
    let excluded =
        ["sslHealthCheck", "http2HealthCheck", "grpcHealthCheck", "grpcTlsHealthCheck", "tcpHealthCheck.request"];
    for path in excluded.into_iter().filter(|path| check.at(path).is_set()) {
        findings.refuse(path, "cannot be set together with sourceRegions; remove one of them");
    }
    for Protocol { block, .. } in PROTOCOLS.iter().filter(|one| check.get(one.block).get("proxyHeader").is("PROXY_V1"))
    {
        findings.refuse(Path::from(*block).key("proxyHeader"), "must be NONE with sourceRegions");
    }
}

fn table(reach: Reach) -> Table {
    let count = |name, usual: i64, description| {
        Property::new(name, Type::Integer(1..=i32::MAX.into()), description).sent_default(usual).none_if_zero()
    };
    let logging = vec![Property::new("enable", Type::Bool, "Whether changes of health are logged.").default(false)];
    let mut rows = identity_rows(reach);
    rows.extend([
        Property::new("description", Type::Text, "Free text about the health check."),
        count("checkIntervalSec", 5, "Seconds from the start of one probe to the start of the next."),
        count("timeoutSec", 5, "Seconds after which an unanswered probe has failed. At most `checkIntervalSec`."),
        count("healthyThreshold", 2, "How many probes in a row must pass before a VM counts as healthy."),
        count("unhealthyThreshold", 2, "How many probes in a row must fail before a VM counts as unhealthy."),
        Property::new("logConfig", Type::Object(logging), "What goes to Cloud Logging.").keeps_live().always(),
        Property::new("type", Type::Text, "The protocol, which follows from the block that is set.")
            .volatile()
            .always(),
        creation_timestamp_row(),
        deletion_policy_row(),
        self_link_row(),
    ]);
    let blocks = PROTOCOLS.map(|protocol| protocol.block);
    rows.extend(PROTOCOLS.iter().enumerate().map(|(index, protocol)| {
        let block = Property::new(protocol.block, Type::Object(protocol.members()), protocol.description);
        block.counts_when_empty().excludes(&blocks[..index])
    }));
    rows.push(if reach == Reach::Global {
        let description = "The three regions that probes come from. Such a check cannot serve a group's auto-healing.";
        Property::new("sourceRegions", Type::set(Type::Formatted(&REGION_NAME)), description)
    } else {
        let description = "Its numeric id, rounded. `uniqueId` is exact.";
        Property::new("healthCheckId", Type::Number, description).at("id").output().always()
    });
    rows
}

impl Protocol {
    const fn new(name: &'static str, block: &'static str, description: &'static str, usual_port: Option<i64>) -> Self {
        Self { name, block, description, usual_port }
    }

    fn members(&self) -> Table {
        let text = |name, description| Property::new(name, Type::Text, description);
        let port = match self.usual_port {
            Some(80) => "The port to probe. It is 80 unless the port is chosen in another way.",
            Some(_) => "The port to probe. It is 443 unless the port is chosen in another way.",
            None => "The port to probe. It is required unless the port is chosen in another way.",
        };
        let choices = Type::Choice(&["USE_FIXED_PORT", "USE_NAMED_PORT", "USE_SERVING_PORT"]);
        let mut rows = vec![
            Property::new("port", Type::Integer(1..=65535), port).none_if_zero(),
            Property::new("portSpecification", choices, "Whether `port`, `portName` or the backend gives the port."),
        ];
        if self.name != "GRPC_WITH_TLS" {
            rows.push(text("portName", "The named port of the group to probe. `port` wins over it."));
        }
        if self.name.starts_with("GRPC") {
            rows.push(text("grpcServiceName", "The service to ask about. Without one, it is the whole server."));
            return rows;
        }
        let header = "Whether each connection starts with a PROXY protocol header.";
        rows.push(Property::new("proxyHeader", Type::Choice(&["NONE", "PROXY_V1"]), header).sent_default("NONE"));
        if self.name.starts_with("HTTP") {
            rows.extend([
                text("host", "The Host header. Without one, it is the address that is probed."),
                text("requestPath", "The path to ask for.").sent_default("/"),
                text("response", "ASCII text that the first 1,024 bytes of the body must hold."),
            ]);
        } else {
            rows.extend([
                text("request", "ASCII text to send once the connection is open."),
                text("response", "ASCII text that the answer must match."),
            ]);
        }
        rows
    }
}
