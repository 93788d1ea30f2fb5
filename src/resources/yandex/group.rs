//! The result's table: the group and its policies.

use serde_json::Value as Json;

use super::rows::{block, choice, count, instant, row, seconds, text};
use super::{ARGUMENT, instance, template};
use crate::property::{Form, Property, Table, Type};

const STATUSES: &[&str] = &["STATUS_UNSPECIFIED", "STARTING", "ACTIVE", "STOPPING", "STOPPED", "DELETING", "PAUSED"];

/// A kind of load balancer: the names of its two rows, and where the API holds their members.
struct Balancer {
    name: &'static str,
    description: &'static str,
    states: &'static str,
    spec_field: &'static str,
    state_field: &'static str,
}

const BALANCERS: [Balancer; 2] = [
    Balancer {
        name: "loadBalancers",
        description: "The target group that it keeps for a network load balancer, if any.",
        states: "loadBalancerStates",
        spec_field: "loadBalancerSpec",
        state_field: "loadBalancerState",
    },
    Balancer {
        name: "applicationLoadBalancers",
        description: "The target group that it keeps for an application load balancer, if any.",
        states: "applicationBalancerStates",
        spec_field: "applicationLoadBalancerSpec",
        state_field: "applicationLoadBalancerState",
    },
];

/// A balancer's row shows its state too, which the API holds beside its settings and not in them.
pub fn join_balancers(reply: &mut Json) {
    for Balancer { spec_field, state_field, .. } in BALANCERS {
        let state = reply[state_field].clone();
        if let Some(spec) = reply.get_mut(spec_field).and_then(Json::as_object_mut) {
            spec.insert("state".into(), state);
        }
    }
}

pub fn table() -> Table {
    let zones = row("zones", Type::list(Type::Text), "The availability zones.").form(Form::Wrapped("zoneId"));
    let mut rows = vec![
        text("id", "The group's id."),
        text(ARGUMENT, "The group's id.").at("id"),
        text("name", "Its name, which is unique in its folder."),
        text("description", "Its description."),
        text("folderId", "The folder that holds it."),
        instant("createdAt", "When it was made, in RFC 3339."),
        choice("status", STATUSES, "What the group as a whole is doing."),
        row("labels", Type::Map, "The labels of the group itself."),
        text("serviceAccountId", "The service account as which the group manages its VMs."),
        row("deletionProtection", Type::Bool, "Whether deleting it is refused."),
        row("variables", Type::Map, "The values for the placeholders in its template.").form(Form::Items),
        block("instanceTemplates", template::table(), "What its VMs are made from.").at("instanceTemplate"),
        block("scalePolicies", scale_policy(), "How many VMs it runs.").at("scalePolicy"),
        block("deployPolicies", deploy_policy(), "How it brings its VMs up to date.").at("deployPolicy"),
        block("allocationPolicies", vec![zones], "Where its VMs run.").at("allocationPolicy"),
        row("healthChecks", Type::list_of(health_check()), "The probes by which it finds VMs to heal.")
            .at("healthChecksSpec.healthCheckSpecs"),
        seconds("maxCheckingHealthDuration", "Seconds that a VM has to become healthy; 0 is no limit.")
            .at("healthChecksSpec.maxCheckingHealthDuration"),
        row("instances", Type::list_of(instance::table()), "Every VM of the group, in the API's order."),
    ];
    rows.extend(BALANCERS.iter().flat_map(Balancer::rows));
    rows
}

impl Balancer {
    fn rows(&self) -> [Property; 2] {
        let id = text("targetGroupId", "The target group's id.");
        let message = text("statusMessage", "What went wrong with the target group, if anything did.");
        let settings = vec![
            text("targetGroupName", "The target group's name.").at("targetGroupSpec.name"),
            text("targetGroupDescription", "The target group's description.").at("targetGroupSpec.description"),
            row("targetGroupLabels", Type::Map, "The target group's labels.").at("targetGroupSpec.labels"),
            seconds("maxOpeningTrafficDuration", "Seconds that a VM has to pass the balancer's check; 0 is no limit."),
            id.clone().at("state.targetGroupId"),
            message.clone().at("state.statusMessage"),
        ];
        [
            block(self.name, settings, self.description).at(self.spec_field),
            block(self.states, vec![id, message], "How that balancer's target group stands, if there is one.")
                .at(self.state_field),
        ]
    }
}

fn scale_policy() -> Table {
    vec![
        block("fixedScales", vec![count("size", "The number of VMs.")], "A size that is set by hand.").at("fixedScale"),
        block("autoScales", auto_scale(), "A size that follows the load.").at("autoScale"),
        block("testAutoScales", auto_scale(), "Autoscaling that only reports the size it would choose.")
            .at("testAutoScale"),
    ]
}

fn auto_scale() -> Table {
    let rule = vec![
        choice(
            "ruleType",
            &["RULE_TYPE_UNSPECIFIED", "UTILIZATION", "WORKLOAD"],
            "Whether the metric measures one VM or the load on all.",
        ),
        choice(
            "metricType",
            &["METRIC_TYPE_UNSPECIFIED", "GAUGE", "COUNTER"],
            "Whether it is a level or a running total.",
        ),
        text("metricName", "The metric's name in Yandex Monitoring."),
        row("labels", Type::Map, "The labels that pick the metric's series."),
        row("target", Type::Number, "The value for each VM that the group aims at."),
        text("folderId", "The folder that holds the metric."),
        text("service", "The service that reports the metric."),
    ];
    vec![
        count("initialSize", "The number of VMs that it starts with."),
        count("minZoneSize", "The fewest VMs in each zone."),
        count("maxSize", "The most VMs in all."),
        seconds("measurementDuration", "Seconds over which a metric is averaged."),
        seconds("warmupDuration", "Seconds for which a new VM's metrics do not count."),
        seconds("stabilizationDuration", "Seconds after growing during which the group does not shrink."),
        row("cpuUtilizationTarget", Type::Number, "The average CPU load to aim at, in percent.")
            .at("cpuUtilizationRule.utilizationTarget"),
        row("customRules", Type::list_of(rule), "Other metrics to scale by."),
    ]
}

fn deploy_policy() -> Table {
    vec![
        count("maxUnavailable", "How many running VMs may be out of service at a time."),
        count("maxExpansion", "How many VMs there may be above the target size."),
        count("maxCreating", "How many VMs may be starting at a time; 0 is no limit."),
        count("maxDeleting", "How many VMs may be stopping at a time; 0 is no limit."),
        seconds("startupDuration", "Seconds after its start before a VM counts as running."),
        choice(
            "strategy",
            &["strategy_unspecified", "proactive", "opportunistic"],
            "Whether the group stops VMs itself, or waits for them to stop.",
        )
        .read_with(|strategy| Some(strategy.as_str()?.to_lowercase().into())),
    ]
}

fn health_check() -> Table {
    let port = count("port", "The port that is probed.");
    vec![
        seconds("interval", "Seconds between probes."),
        seconds("timeout", "Seconds that a probe waits for its answer."),
        count("healthyThreshold", "How many passes in a row make a VM healthy."),
        count("unhealthyThreshold", "How many failures in a row make a VM unhealthy."),
        block("tcpOptions", vec![port.clone()], "Present if the probe only connects."),
        block("httpOptions", vec![port, text("path", "The path that is asked for.")], "Present if the probe is HTTP."),
    ]
}
