//! The calls that change a cluster.

use serde_json::{Value as Json, json};

use super::{CLUSTER, pool_changes, versions, wire};
use crate::lifecycle::{Call, Error, Resource, Run};
use crate::resources::container::steps::Effect::{InterruptsControlPlane as Restarts, RecreatesNodes, Resizes};
use crate::resources::container::steps::{self, Due, Forms, Step, laid_over};
use crate::value::Value;

/// What disturbs nothing goes first. The control plane is upgraded after the channel is set, which offers the version,
/// and before the rest, which may need it. Zones are added last, so that their nodes are made only once.
static STEPS: &[Step] = &[
    Step::post("setResourceLabels", &[("resourceLabels", "resourceLabels")]).finished_by(add_fingerprint),
    Step::put(&[("releaseChannel", "update.desiredReleaseChannel")]),
    Step::put(&[
        ("controlPlaneEndpointsConfig", "update"),
        ("masterAuthorizedNetworksConfig", "update"),
        ("privateClusterConfig.enablePrivateEndpoint", "update"),
        ("privateClusterConfig.masterGlobalAccessConfig.enabled", "update"),
    ])
    .finished_by(send_all_endpoints),
    Step::put(&[("privateClusterConfig.enablePrivateNodes", "update.desiredDefaultEnablePrivateNodes")]),
    Step::put(&[("ipAllocationPolicy.additionalPodRangesConfig", "update")]).finished_by(add_and_remove_ranges),
    Step::put(&[(
        "ipAllocationPolicy.additionalIpRangesConfigs",
        "update.desiredAdditionalIpRangesConfig.additionalIpRangesConfigs",
    )]),
    Step::put(&[("ipAllocationPolicy.autoIpamConfig", "update.desiredAutoIpamConfig")]),
    Step::put(&[("ipAllocationPolicy.networkTierConfig", "update.desiredNetworkTierConfig")]),
    Step::put(&[("minMasterVersion", "update.desiredMasterVersion")]).with(Restarts),
    // GKE checks an exclusion against the version.
    Step::post("setMaintenancePolicy", &[("maintenancePolicy", "maintenancePolicy")]),
    Step::put(&[("ipAllocationPolicy.stackType", "update.desiredStackType")]).with(Restarts),
    Step::put(&[("gatewayApiConfig", "update.desiredGatewayApiConfig")]).with(Restarts),
    Step::put(&[("authenticatorGroupsConfig", "update.desiredAuthenticatorGroupsConfig")]).with(Restarts),
    Step::put(&[("binaryAuthorization", "update.desiredBinaryAuthorization")]).with(Restarts),
    Step::put(&[("databaseEncryption", "update.desiredDatabaseEncryption")]).with(Restarts),
    Step::post("setLegacyAbac", &[("enableLegacyAbac", "enabled")]).with(Restarts),
    Step::put(&[("podSecurityPolicyConfig", "update.desiredPodSecurityPolicyConfig")]).with(Restarts),
    Step::put(&[("workloadIdentityConfig", "update.desiredWorkloadIdentityConfig")]).with(Restarts),
    Step::put(&[("clusterAutoscaling", "update.desiredClusterAutoscaling")]).with(Restarts).finished_by(free_platform),
    Step::put(&[("verticalPodAutoscaling", "update.desiredVerticalPodAutoscaling")]).with(Restarts),
    Step::put(&[("loggingService", "update"), ("monitoringService", "update")])
        .with(Restarts)
        .finished_by(send_both_services),
    Step::put(&[("loggingConfig", "update.desiredLoggingConfig")]).with(Restarts),
    Step::put(&[("monitoringConfig", "update.desiredMonitoringConfig")]).with(Restarts),
    Step::put(&[("clusterTelemetry", "update.desiredClusterTelemetry")]).with(Restarts),
    Step::put(&[("resourceUsageExportConfig", "update.desiredResourceUsageExportConfig")]).with(Restarts),
    Step::put(ADDONS).with(Restarts),
    Step::put(ADDONS_OF_NODES).with(RecreatesNodes),
    Step::post("setNetworkPolicy", &[("networkPolicy", "networkPolicy")]).with(RecreatesNodes),
    Step::put(&[("enableShieldedNodes", "update.desiredShieldedNodes.enabled")]).with(RecreatesNodes),
    Step::put(&[("enableIntranodeVisibility", "update.desiredIntraNodeVisibilityConfig.enabled")]).with(RecreatesNodes),
    Step::put(&[("nodeLocations", "update.desiredLocations")]).with(Resizes),
];

/// An update holds only the addons that change.
const ADDONS: &[(&str, &str)] = &[
    ("addonsConfig.agentSandboxConfig", "update.desiredAddonsConfig.agentSandboxConfig"),
    ("addonsConfig.cloudrunConfig", "update.desiredAddonsConfig.cloudRunConfig"),
    ("addonsConfig.configConnectorConfig", "update.desiredAddonsConfig.configConnectorConfig"),
    ("addonsConfig.gcePersistentDiskCsiDriverConfig", "update.desiredAddonsConfig.gcePersistentDiskCsiDriverConfig"),
    ("addonsConfig.gcpFilestoreCsiDriverConfig", "update.desiredAddonsConfig.gcpFilestoreCsiDriverConfig"),
    ("addonsConfig.gcsFuseCsiDriverConfig", "update.desiredAddonsConfig.gcsFuseCsiDriverConfig"),
    ("addonsConfig.gkeBackupAgentConfig", "update.desiredAddonsConfig.gkeBackupAgentConfig"),
    ("addonsConfig.highScaleCheckpointingConfig", "update.desiredAddonsConfig.highScaleCheckpointingConfig"),
    ("addonsConfig.horizontalPodAutoscaling", "update.desiredAddonsConfig.horizontalPodAutoscaling"),
    ("addonsConfig.httpLoadBalancing", "update.desiredAddonsConfig.httpLoadBalancing"),
    ("addonsConfig.istioConfig", "update.desiredAddonsConfig.istioConfig"),
    ("addonsConfig.kalmConfig", "update.desiredAddonsConfig.kalmConfig"),
    ("addonsConfig.networkPolicyConfig", "update.desiredAddonsConfig.networkPolicyConfig"),
    ("addonsConfig.nodeReadinessConfig", "update.desiredAddonsConfig.nodeReadinessConfig"),
    ("addonsConfig.parallelstoreCsiDriverConfig", "update.desiredAddonsConfig.parallelstoreCsiDriverConfig"),
    ("addonsConfig.podSnapshotConfig", "update.desiredAddonsConfig.podSnapshotConfig"),
    ("addonsConfig.rayOperatorConfigs", "update.desiredAddonsConfig.rayOperatorConfig"),
    ("addonsConfig.sliceControllerConfig", "update.desiredAddonsConfig.sliceControllerConfig"),
    ("addonsConfig.slurmOperatorConfig", "update.desiredAddonsConfig.slurmOperatorConfig"),
    ("addonsConfig.statefulHaConfig", "update.desiredAddonsConfig.statefulHaConfig"),
];

const ADDONS_OF_NODES: &[(&str, &str)] = &[
    ("addonsConfig.dnsCacheConfig", "update.desiredAddonsConfig.dnsCacheConfig"),
    ("addonsConfig.lustreCsiDriverConfig", "update.desiredAddonsConfig.lustreCsiDriverConfig"),
];

/// The other properties that change with an input, and so are in doubt while its call is.
const FOLLOWERS: [(&str, &str); 4] = [
    ("minMasterVersion", "masterVersion"),
    ("nodeLocations", "nodePools"),
    ("resourceLabels", "effectiveLabels"),
    ("resourceLabels", "pulumiLabels"),
];

fn add_fingerprint(body: &mut Json, forms: &Forms) {
    body["labelFingerprint"] = forms.reply["labelFingerprint"].clone();
}

/// The API holds all of these inputs in one block.
fn send_all_endpoints(body: &mut Json, Forms { reply, live, desired }: &Forms) {
    let [reply, live, desired] = [reply, live, desired].map(|form| &form["controlPlaneEndpointsConfig"]);
    body["update"] = json!({ "desiredControlPlaneEndpointsConfig": laid_over(reply, live, desired) });
}

fn send_both_services(body: &mut Json, Forms { desired, .. }: &Forms) {
    body["update"] = json!({
        "desiredLoggingService": desired["loggingService"],
        "desiredMonitoringService": desired["monitoringService"],
    });
}

fn add_and_remove_ranges(body: &mut Json, Forms { live, desired, .. }: &Forms) {
    let [old, new] =
        [live, desired].map(|form| &form["ipAllocationPolicy"]["additionalPodRangesConfig"]["podRangeNames"]);
    body["update"] = json!({});
    for (member, these, others) in
        [("additionalPodRangesConfig", new, old), ("removedAdditionalPodRangesConfig", old, new)]
    {
        let names: Vec<_> =
            wire::items(these).filter(|name| !wire::items(others).any(|other| other == *name)).collect();
        if !names.is_empty() {
            body["update"][member] = json!({ "podRangeNames": names });
        }
    }
}

/// GKE keeps the old CPU platform unless it is sent this word.
fn free_platform(body: &mut Json, Forms { live, desired, .. }: &Forms) {
    let has_one = |form: &Json| form["autoscaling"]["autoprovisioningNodePoolDefaults"]["minCpuPlatform"].is_string();
    if has_one(live) && !has_one(desired) {
        let defaults = &mut body["update"]["desiredClusterAutoscaling"]["autoprovisioningNodePoolDefaults"];
        defaults["minCpuPlatform"] = "automatic".into();
    }
}

/// The steps from one normalized cluster to another, without those for its pools.
pub fn plan(before: &Value, after: &Value) -> Vec<Due> {
    let mut plan = steps::due(STEPS, &CLUSTER.definition().table, before, after);
    if !versions::needs_upgrade(before.get("masterVersion"), after.get("minMasterVersion")) {
        plan.retain(|due| due.inputs != ["minMasterVersion"]);
    }
    plan
}

/// What is taken away goes only when nothing needs it any more. So an update passes through two other clusters: one that
/// still has the old zones and the addon for network policy, and one in which the pools can still use Workload Identity.
fn waypoints(before: &Value, after: &Value) -> [Value; 2] {
    let mut settled = after.clone();
    if after.at("workloadIdentityConfig.workloadPool").is("") {
        settled.set("workloadIdentityConfig", before.get("workloadIdentityConfig").clone());
    }
    let mut widened = settled.clone();
    if before.at("networkPolicy.enabled").is_true() {
        let addon = "addonsConfig.networkPolicyConfig";
        widened.set_at(addon, before.at(addon).clone());
    }
    let (old, new) = (before.get("nodeLocations").items(), after.get("nodeLocations").items());
    let zones = old.iter().chain(new.iter().filter(|zone| !old.contains(zone)));
    widened.set("nodeLocations", zones.cloned().collect::<Value>().unless_empty());
    [widened, settled]
}

pub fn calls(run: &Run, desired: &Value) -> Result<Vec<Call>, Error> {
    let live = run.managed(run.live());
    let [widened, settled] = waypoints(&live, desired);
    let calls = [
        calls_between(run, &live, &widened)?,
        calls_between(run, &widened, &settled)?,
        pool_changes::calls(run, desired)?,
        calls_between(run, &settled, desired)?,
    ];
    Ok(calls.into_iter().flatten().collect())
}

fn calls_between(run: &Run, before: &Value, after: &Value) -> Result<Vec<Call>, Error> {
    let plan = plan(before, after);
    if plan.is_empty() {
        return Ok(Vec::new());
    }
    let address = run.address();
    let reply = &wire::sendable(run.object());
    let forms = Forms { reply, live: &wire::encoded(before, address)?, desired: &wire::encoded(after, address)? };
    let call = |due: &Due| {
        let properties = || due.inputs.iter().filter_map(|input| input.split('.').next());
        let followers = FOLLOWERS.into_iter().filter(|(input, _)| due.inputs.contains(input)).map(|(_, name)| name);
        let fields = properties().chain(followers).map(str::to_owned).collect();
        Call { fields, ..due.call(address, &run.definition().table, &forms) }
    };
    Ok(plan.iter().map(call).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_input_that_can_be_updated_has_a_step() {
        let mut uncovered = steps::uncovered(STEPS, &CLUSTER.definition().table);
        // The steps of a pool send these.
        uncovered.retain(|input| !input.starts_with("nodeConfig.") && !input.starts_with("nodePools."));
        assert_eq!(uncovered, ["nodeVersion"]);
    }
}
