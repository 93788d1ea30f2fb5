//! The properties for logs, metrics and usage.

use crate::property::{Property, Table, Type};
use crate::resources::container::rows::{block, choice, enabled, flag, text};
use crate::value::Value;

const LOGS: &[&str] = &[
    "SYSTEM_COMPONENTS",
    "WORKLOADS",
    "APISERVER",
    "SCHEDULER",
    "CONTROLLER_MANAGER",
    "KCP_SSHD",
    "KCP_CONNECTION",
    "KCP_HPA",
    "KCP_VPA",
];
const METRICS: &[&str] = &[
    "SYSTEM_COMPONENTS",
    "WORKLOADS",
    "APISERVER",
    "SCHEDULER",
    "CONTROLLER_MANAGER",
    "STORAGE",
    "HPA",
    "POD",
    "DAEMONSET",
    "DEPLOYMENT",
    "STATEFULSET",
    "CADVISOR",
    "KUBELET",
    "DCGM",
    "JOBSET",
];

pub fn rows() -> Table {
    let kind = choice("type", &["ENABLED", "SYSTEM_ONLY", "DISABLED"], "All, only the system's, or none.").required();
    let loggers = &["logging.googleapis.com/kubernetes", "logging.googleapis.com", "none"];
    let monitors = &["monitoring.googleapis.com/kubernetes", "monitoring.googleapis.com", "none"];
    let kept = [
        block("clusterTelemetry", "An older way to choose the logs and metrics together.", vec![kind]),
        choice("loggingService", loggers, "Where its logs go."),
        choice("monitoringService", monitors, "Where its metrics go."),
        block("loggingConfig", "Which logs are collected.", vec![components(LOGS).required()]),
        block("monitoringConfig", "Which metrics are collected.", monitoring()),
    ];
    let export = block("resourceUsageExportConfig", "Exports what each namespace uses to BigQuery.", usage());
    kept.into_iter().map(|row| row.keeps_live().always()).chain([export]).collect()
}

fn components(choices: &'static [&'static str]) -> Property {
    Property::new(
        "enableComponents",
        Type::set(Type::Choice(choices)),
        "The sources, such as `SYSTEM_COMPONENTS`. An empty list turns all off.",
    )
    .at("componentConfig.enableComponents")
    .default(Value::List(Vec::new()))
}

fn monitoring() -> Table {
    let scope = choice("scope", &["ALL", "NONE"], "Which of them.").required().default("NONE");
    let prometheus = vec![
        enabled(),
        block("autoMonitoringConfig", "Collects from well-known workloads unasked.", vec![scope]).keeps_live(),
    ];
    let datapath = vec![
        flag("enableMetrics", "Collects metrics of the flows.").required(),
        flag("enableRelay", "Runs Hubble Relay, which shows the flows.").required(),
    ];
    vec![
        components(METRICS).computed().keeps_live(),
        block("managedPrometheus", "Managed Service for Prometheus.", prometheus)
            .at("managedPrometheusConfig")
            .keeps_live(),
        block("advancedDatapathObservabilityConfig", "Insight into the traffic of Dataplane V2.", datapath)
            .keeps_live(),
    ]
}

fn usage() -> Table {
    vec![
        block("bigqueryDestination", "Where it goes.", vec![text("datasetId", "The dataset's id.").required()])
            .required(),
        flag("enableNetworkEgressMetering", "Also measures outgoing traffic, with an agent on each node."),
        Property::new(
            "enableResourceConsumptionMetering",
            Type::Bool,
            "Exports what pods use, beside what they request.",
        )
        .at("consumptionMeteringConfig.enabled")
        .sent_default(true)
        .unreported_means(false),
    ]
}
