//! A cluster's settings: what GKE fills in, and what it refuses.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::replies::{location_of, path_of, require};
use super::settings::{check_zones, drop_zeros, text};
use crate::api::error::Result;
use crate::api::json::{at_mut, digest, fill, items, take};
use crate::api::link::{Place, last_segment};
use crate::api::locations::default_zones;

/// What Autopilot turns on, and refuses to have off.
const OF_AUTOPILOT: [&str; 8] = [
    "addonsConfig.dnsCacheConfig.enabled",
    "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled",
    "autoscaling.enableNodeAutoprovisioning",
    "ipAllocationPolicy.useIpAliases",
    "monitoringConfig.managedPrometheusConfig.enabled",
    "networkConfig.enableIntraNodeVisibility",
    "shieldedNodes.enabled",
    "verticalPodAutoscaling.enabled",
];

pub fn is_autopilot(cluster: &Value) -> bool {
    cluster["autopilot"]["enabled"] == true
}

/// Gives each dotted place that holds nothing its default. A block that was sent empty stays so.
fn assume(cluster: &mut Value, defaults: Value) {
    for (place, default) in defaults.as_object().into_iter().flatten() {
        let setting = at_mut(cluster, place);
        if setting.is_null() || *setting == "" {
            setting.clone_from(default);
        }
    }
}

/// Gives a new cluster's document the defaults that it lacks, and checks it.
pub fn complete(cluster: &mut Value, place: &Place) -> Result<()> {
    if is_autopilot(cluster) {
        complete_autopilot(cluster, place)?;
    }
    complete_network(cluster, place)?;
    let location = location_of(place);
    let metrics = "SYSTEM_COMPONENTS STORAGE HPA POD DAEMONSET DEPLOYMENT STATEFULSET CADVISOR KUBELET DCGM JOBSET";
    let defaults = json!({
        "addonsConfig.dnsCacheConfig": {"enabled": true},
        "addonsConfig.kubernetesDashboard": {"disabled": true},
        "addonsConfig.networkPolicyConfig": {"disabled": cluster["networkPolicy"]["enabled"] != true},
        "addonsConfig.nodeReadinessConfig": {},
        "anonymousAuthenticationConfig": {"mode": "LIMITED"},
        "autopilot": {},
        "binaryAuthorization": {},
        "clusterTelemetry": {"type": "ENABLED"},
        "controlPlaneEgress": {"mode": "VIA_CONTROL_PLANE"},
        "databaseEncryption": {"state": "DECRYPTED"},
        "defaultMaxPodsConstraint": {"maxPodsPerNode": "110"},
        "enterpriseConfig.clusterTier": "STANDARD",
        "legacyAbac": {},
        "locations": if place.scope.is_regional() { default_zones(location) } else { vec![location.to_owned()] },
        "loggingConfig.componentConfig": {"enableComponents": ["SYSTEM_COMPONENTS", "WORKLOADS"]},
        "loggingService": "logging.googleapis.com/kubernetes",
        "master": {},
        "monitoringConfig.advancedDatapathObservabilityConfig": {},
        "monitoringConfig.componentConfig": {"enableComponents": Vec::from_iter(metrics.split(' '))},
        "monitoringConfig.managedPrometheusConfig": {"enabled": true},
        "monitoringService": "monitoring.googleapis.com/kubernetes",
        "nodeCreationConfig": {"nodeCreationMode": "VIA_KUBELET"},
        "nodePoolAutoConfig.nodeKubeletConfig": {"insecureKubeletReadonlyPortEnabled": false},
        "nodePoolDefaults.nodeConfigDefaults.loggingConfig": {"variantConfig": {"variant": "DEFAULT"}},
        "nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig": {"insecureKubeletReadonlyPortEnabled": false},
        "notificationConfig.pubsub": {},
        "podAutoscaling": {"hpaProfile": "PERFORMANCE"},
        "protectConfig.workloadConfig": {"auditMode": "BASIC"},
        "protectConfig.workloadVulnerabilityMode": "WORKLOAD_VULNERABILITY_MODE_UNSPECIFIED",
        "rbacBindingConfig.enableInsecureBindingSystemAuthenticated": true,
        "rbacBindingConfig.enableInsecureBindingSystemUnauthenticated": true,
        "releaseChannel": {"channel": "REGULAR"},
        "securityPostureConfig": {"mode": "BASIC", "vulnerabilityMode": "VULNERABILITY_MODE_UNSPECIFIED"},
        "shieldedNodes": {"enabled": true},
        "userManagedKeysConfig": {},
    });
    assume(cluster, defaults);
    // Only an update can turn it off.
    cluster["addonsConfig"]["gcePersistentDiskCsiDriverConfig"] = json!({"enabled": true});
    issue_certificates(cluster, place);
    settle(cluster);
    check(cluster, place)
}

fn complete_autopilot(cluster: &mut Value, place: &Place) -> Result<()> {
    require(place.scope.is_regional(), "Autopilot clusters must be regional clusters.")?;
    for setting in OF_AUTOPILOT {
        *at_mut(cluster, setting) = json!(true);
    }
    let limit = |resource| json!({"resourceType": resource, "maximum": "1000000000"});
    cluster["autoscaling"]["resourceLimits"] = json!(["cpu", "memory"].map(limit));
    cluster["autoscaling"]["autoscalingProfile"] = json!("OPTIMIZE_UTILIZATION");
    cluster["networkConfig"]["datapathProvider"] = json!("ADVANCED_DATAPATH");
    let dns =
        json!({"clusterDns": "CLOUD_DNS", "clusterDnsDomain": "cluster.local", "clusterDnsScope": "CLUSTER_SCOPE"});
    let defaults = json!({
        "addonsConfig.gcpFilestoreCsiDriverConfig": {"enabled": true},
        "addonsConfig.gcsFuseCsiDriverConfig": {"enabled": true},
        "monitoringConfig.advancedDatapathObservabilityConfig": {"enableMetrics": true},
        "networkConfig.dnsConfig": dns,
        "networkConfig.gatewayApiConfig": {"channel": "CHANNEL_STANDARD"},
        "nodePoolDefaults.nodeConfigDefaults.gcfsConfig": {"enabled": true},
        "workloadIdentityConfig": {"workloadPool": format!("{}.svc.id.goog", place.project)},
    });
    assume(cluster, defaults);
    Ok(())
}

fn complete_network(cluster: &mut Value, place: &Place) -> Result<()> {
    assume(cluster, json!({"network": "default", "subnetwork": "default"}));
    let region = format!("regions/{}", place.scope.region().unwrap_or_default());
    for (field, scope) in [("network", "global"), ("subnetwork", &region)] {
        let given = text(&cluster[field]).to_owned();
        let in_own_project = format!("projects/{}/{scope}/{field}s/{}", place.project, last_segment(&given));
        cluster["networkConfig"][field] = json!(given.find("projects/").map_or(&*in_own_project, |at| &given[at..]));
        cluster[field] = json!(last_segment(&given));
    }
    let is_private = |setting: &Value| *setting == true;
    let private = &cluster["privateClusterConfig"];
    require(
        private.is_null()
            || is_private(&private["enablePrivateNodes"])
                == is_private(&cluster["networkConfig"]["defaultEnablePrivateNodes"]),
        "private_cluster_config.enable_private_nodes must match network_config.default_enable_private_nodes.",
    )?;

    let ranges = &cluster["ipAllocationPolicy"];
    let uses_routes = ranges["useRoutes"] == true;
    require(!uses_routes || ranges["useIpAliases"] != true, "use_routes and use_ip_aliases cannot both be true.")?;
    let pods = if uses_routes { &cluster["clusterIpv4Cidr"] } else { &ranges["clusterIpv4CidrBlock"] };
    let pods = allocate(pods, "10.76.0.0", "/14");
    let services = allocate(&ranges["servicesIpv4CidrBlock"], "34.118.224.0", "/20");
    cluster["clusterIpv4Cidr"] = json!(pods);
    cluster["servicesIpv4Cidr"] = json!(services);
    assume(cluster, json!({"networkConfig.defaultSnatStatus": {}, "networkConfig.serviceExternalIpsConfig": {}}));
    if uses_routes {
        return Ok(());
    }
    let name = format!("gke-{}-pods-{:08x}", text(&cluster["name"]), digest(&pods) >> 32);
    let ranges = &mut cluster["ipAllocationPolicy"];
    for (field, range) in [("clusterIpv4Cidr", &pods), ("servicesIpv4Cidr", &services)] {
        ranges[field] = json!(range);
        ranges[format!("{field}Block")] = json!(range);
    }
    ranges["useIpAliases"] = json!(true);
    let defaults = json!({
        "clusterSecondaryRangeName": name,
        "networkTierConfig": {"networkTier": "NETWORK_TIER_DEFAULT"},
        "podCidrOverprovisionConfig": {},
        "stackType": "IPV4",
    });
    assume(ranges, defaults);
    Ok(())
}

/// The range that was asked for, which may be only a size, or nothing.
fn allocate(asked: &Value, start: &str, size: &str) -> String {
    match text(asked) {
        "" => format!("{start}{size}"),
        size if size.starts_with('/') => format!("{start}{size}"),
        range => range.to_owned(),
    }
}

fn issue_certificates(cluster: &mut Value, place: &Place) {
    let name = format!("{}/clusters/{}", path_of(place), text(&cluster["name"]));
    let stand_in = |what| STANDARD.encode(format!("The stand-in for the {what} of {name}."));
    let mut auth = json!({"clientCertificateConfig": {}, "clusterCaCertificate": stand_in("CA")});
    if cluster["masterAuth"]["clientCertificateConfig"]["issueClientCertificate"] == true {
        fill(
            &mut auth,
            json!({"clientCertificate": stand_in("client certificate"), "clientKey": stand_in("client key")}),
        );
    }
    cluster["masterAuth"] = auth;
}

/// Brings a document to the form in which GKE keeps it, after a create and after each change.
pub fn settle(cluster: &mut Value) {
    let scopes =
        "devstorage.read_only logging.write monitoring service.management.readonly servicecontrol trace.append";
    let scopes = scopes.split(' ').map(|scope| format!("https://www.googleapis.com/auth/{scope}"));
    let defaults = json!({
        "autoscaling.autoprovisioningNodePoolDefaults.imageType": "COS_CONTAINERD",
        "autoscaling.autoprovisioningNodePoolDefaults.management": {"autoRepair": true, "autoUpgrade": true},
        "autoscaling.autoprovisioningNodePoolDefaults.oauthScopes": Vec::from_iter(scopes),
        "autoscaling.autoprovisioningNodePoolDefaults.serviceAccount": "default",
        "autoscaling.autoscalingProfile": "BALANCED",
        "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic": false,
        "controlPlaneEndpointsConfig.dnsEndpointConfig.enableK8sCertsViaDns": false,
        "controlPlaneEndpointsConfig.dnsEndpointConfig.enableK8sTokensViaDns": false,
        "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled": true,
    });
    assume(cluster, defaults);
    let addresses = &mut cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"];
    if addresses["enabled"] == true {
        let is_open = addresses["authorizedNetworksConfig"]["enabled"] != true;
        let defaults =
            json!({"enablePublicEndpoint": true, "authorizedNetworksConfig.gcpPublicCidrsAccessEnabled": is_open});
        assume(addresses, defaults);
    }
    let nodes = &mut cluster["autoscaling"]["autoprovisioningNodePoolDefaults"];
    if nodes["minCpuPlatform"] == "automatic" {
        take(nodes, "minCpuPlatform");
    }
    if cluster["releaseChannel"]["channel"] == "UNSPECIFIED" {
        cluster["releaseChannel"] = json!({});
    }

    // Unlike the many other fields of that name, this one shows when it is false.
    let has_addresses = cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]["enabled"].clone();
    drop_zeros(cluster);
    cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]["enabled"] = has_addresses;
    let empty = [
        ("", "networkPolicy"),
        ("", "resourceUsageExportConfig"),
        ("/maintenancePolicy", "window"),
        ("/ipAllocationPolicy", "additionalPodRangesConfig"),
    ];
    for (parent, block) in empty {
        if let Some(parent) = cluster.pointer_mut(parent).filter(|parent| parent[block] == json!({})) {
            take(parent, block);
        }
    }
}

pub fn check(cluster: &Value, place: &Place) -> Result<()> {
    check_zones(&cluster["locations"], place)?;
    let has_own_zone = items(&cluster["locations"]).any(|zone| zone == location_of(place));
    require(place.scope.is_regional() || has_own_zone, "Locations must include the cluster's primary zone.")?;
    for setting in OF_AUTOPILOT.into_iter().filter(|_| is_autopilot(cluster)) {
        let is_on = setting.split('.').fold(cluster, |block, key| &block[key]) == true;
        require(is_on, format!("{setting} is required to be true for Autopilot clusters."))?;
    }
    if cluster["networkPolicy"]["enabled"] == true {
        let has_addon = cluster["addonsConfig"]["networkPolicyConfig"]["disabled"] != true;
        require(has_addon, "The network policy addon must be enabled while the nodes enforce network policy.")?;
        let is_advanced = cluster["networkConfig"]["datapathProvider"] == "ADVANCED_DATAPATH";
        require(!is_advanced, "Enabling NetworkPolicy for clusters with ADVANCED_DATAPATH is not allowed.")?;
    }
    let scaling = &cluster["autoscaling"];
    let is_limited = |resource| items(&scaling["resourceLimits"]).any(|limit| limit["resourceType"] == resource);
    let has_limits = is_limited("cpu") && is_limited("memory");
    require(scaling["enableNodeAutoprovisioning"] != true || has_limits, "Must specify cpu and memory limits.")?;
    let encryption = &cluster["databaseEncryption"];
    require(encryption["state"] == "DECRYPTED" || encryption["keyName"].is_string(), "Encryption needs a key name.")?;
    let groups = &cluster["authenticatorGroupsConfig"];
    require(groups["enabled"].is_null() == groups["securityGroup"].is_null(), "A security group must be enabled.")?;
    let addresses = &cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"];
    let is_bare = *addresses == json!({"enabled": false});
    require(addresses["enabled"] == true || is_bare, "IP endpoints cannot be configured while they are disabled.")?;
    let networks = &addresses["authorizedNetworksConfig"];
    require(networks["enabled"] == true || networks["cidrBlocks"].is_null(), "Authorized networks must be enabled.")?;
    let window = &cluster["maintenancePolicy"]["window"];
    let kinds = ["dailyMaintenanceWindow", "recurringMaintenanceWindow", "recurringWindow"];
    require(kinds.iter().filter(|kind| window[kind].is_object()).count() < 2, "Only one window can be set.")
}
