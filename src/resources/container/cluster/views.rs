//! What a cluster's table cannot say by itself: which inputs count when, and which outputs repeat them.

use super::{Cluster, labels, pools, versions};
use crate::lifecycle::{Mapping, Run, Views};
use crate::property::{Place, Sides};
use crate::resources::container::node_pool::NODE_POOL;
use crate::resources::container::rules::drop_other_strategy;
use crate::value::{Path, Secrets, Value};

const PROVISIONED: &str = "clusterAutoscaling.autoProvisioningDefaults";
const DNS_NAME: &str = "controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint";

/// GKE takes these only in an update.
const AFTER_INSERT: [&str; 4] = [
    "ipAllocationPolicy.additionalIpRangesConfigs",
    "ipAllocationPolicy.additionalPodRangesConfig",
    "nodeVersion",
    pools::REMOVAL,
];

/// Autopilot has its own values for these, whatever it is sent.
const OVERRULED_BY_AUTOPILOT: [&str; 8] = [
    "clusterAutoscaling.autoProvisioningDefaults.diskSize",
    "clusterAutoscaling.autoProvisioningDefaults.diskType",
    "clusterAutoscaling.autoProvisioningDefaults.imageType",
    "clusterAutoscaling.autoscalingProfile",
    "clusterAutoscaling.enabled",
    "clusterAutoscaling.resourceLimits",
    "datapathProvider",
    "defaultMaxPodsPerNode",
];

/// An import leaves these out: others say the same, GKE changes them, or they are for `NodePool`s to manage.
const NOT_IMPORTED: [&str; 6] =
    ["clusterTelemetry", "loggingService", "monitoringService", "nodePools", "nodeVersion", DNS_NAME];

/// Each input with the outputs that may repeat it.
const REPEATED: [(&str, &[&str]); 8] = [
    ("clusterIpv4Cidr", &["nodePools"]),
    ("ipAllocationPolicy", &["clusterIpv4Cidr", "nodePools", "servicesIpv4Cidr"]),
    ("minMasterVersion", &["masterVersion"]),
    ("nodeConfig", &["nodePools"]),
    ("nodeLocations", &["nodePools"]),
    ("nodePools", &["nodeConfig", "nodeVersion"]),
    ("nodeVersion", &["nodePools"]),
    ("subnetwork", &["nodePools"]),
];

impl Mapping for Cluster {
    fn fold(&self, inputs: &mut Value, place: &Place, defaults: &Value) {
        inputs.set_at(DNS_NAME, Value::Null);
        labels::fold(inputs, defaults);
        pools::fold(inputs, place, defaults);
    }

    fn defer(&self, inputs: &mut Value) {
        for input in AFTER_INSERT {
            inputs.set_at(input, Value::Null);
        }
        // A new cluster always has this addon.
        let disks = "addonsConfig.gcePersistentDiskCsiDriverConfig";
        if *inputs.at(disks).get("enabled") == false.into() {
            inputs.set_at(disks, Value::Null);
        }
    }

    fn unfold(&self, decoded: &mut Value, applied: &Value, previous: &Value, defaults: &Value) {
        labels::unfold(decoded, applied, previous, defaults);
        pools::unfold(decoded, applied, previous);
    }

    fn narrow(&self, views: &mut Views, defaults: &Value) {
        for input in idle(views) {
            views.wanted.set_at(input, Value::Null);
            views.applied.set_at(input, Value::Null);
        }
        labels::narrow(views, defaults);
        versions::narrow(views);
        pools::narrow(views);
    }

    fn refine(&self, desired: &mut Value, sides: Sides, place: &Place) {
        pools::refine(desired, sides, place);
        let mut provisioned = desired.at(PROVISIONED).clone();
        let (wanted, live) = (sides.wanted.at(PROVISIONED), sides.live.at(PROVISIONED));
        drop_other_strategy(&mut provisioned, Sides { wanted, live, ..sides });
        desired.set_at(PROVISIONED, provisioned);
    }

    fn trim_import(&self, inputs: &mut Value) {
        let is_autopilot = inputs.get("enableAutopilot").is_true();
        let has_default_pool = !is_autopilot && !pools::named(inputs, &pools::DEFAULT.into()).is_null();
        let mut pool = Value::object([("nodeConfig", inputs.get("nodeConfig").clone())]);
        NODE_POOL.trim_import(&mut pool);
        inputs.set("nodeConfig", if has_default_pool { pool.get("nodeConfig").clone() } else { Value::Null });

        let mut trimmed = NOT_IMPORTED.to_vec();
        trimmed.extend(OVERRULED_BY_AUTOPILOT.into_iter().filter(|_| is_autopilot));
        trimmed.extend(inputs.get("networkingMode").is("VPC_NATIVE").then_some("clusterIpv4Cidr"));
        trimmed
            .extend(inputs.at("binaryAuthorization.evaluationMode").is_set().then_some("binaryAuthorization.enabled"));
        // A range goes by its addresses if GKE made it, and by its name otherwise.
        for [name, addresses] in [
            ["ipAllocationPolicy.clusterSecondaryRangeName", "ipAllocationPolicy.clusterIpv4CidrBlock"],
            ["ipAllocationPolicy.servicesSecondaryRangeName", "ipAllocationPolicy.servicesIpv4CidrBlock"],
        ] {
            let is_gkes = inputs.at(name).as_str().is_none_or(|name| name.starts_with("gke-"));
            trimmed.push(if is_gkes { name } else { addresses });
        }
        for input in trimmed {
            inputs.set_at(input, Value::Null);
        }
    }

    fn copies_of(&self, secrets: &Secrets) -> Vec<Path> {
        NODE_POOL.copies_of(secrets)
    }

    fn possible_secrets(&self, run: &Run, _saved: &Value, _outputs: &Value) -> Vec<Path> {
        let has_secret = |input: &str| run.secrets().paths().any(|path| path.root() == input);
        let is_asked = |input: &str| !run.asked(input).is_null();
        let repeated = REPEATED.iter().filter(|(input, _)| has_secret(input) && is_asked(input));
        repeated.flat_map(|(_, outputs)| outputs.iter().copied().map(Path::from)).collect()
    }
}

/// The inputs that have no bearing on this cluster as it is.
fn idle(Views { wanted, seen, .. }: &Views) -> Vec<&'static str> {
    let mut idle = vec![DNS_NAME];
    if seen.get("enableAutopilot").is_true() {
        idle.extend(OVERRULED_BY_AUTOPILOT);
    }
    let has_addresses = "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled";
    if *wanted.at(has_addresses).or(seen.at(has_addresses)) == false.into() {
        idle.extend([
            "masterAuthorizedNetworksConfig",
            "privateClusterConfig.enablePrivateEndpoint",
            "privateClusterConfig.masterGlobalAccessConfig",
            "privateClusterConfig.privateEndpointSubnetwork",
        ]);
    }
    // It encrypts what `ENCRYPTED` asks for, and more.
    let encryption = "databaseEncryption.state";
    if wanted.at(encryption).is("ENCRYPTED") && seen.at(encryption).is("ALL_OBJECTS_ENCRYPTION_ENABLED") {
        idle.push(encryption);
    }
    idle
}
