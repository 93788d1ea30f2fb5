//! The settings that `Cluster` has no property for: Check refuses them by name, and a replacement would lose them.

use serde_json::Value as Json;

use crate::value::{Path, Segment, Value};

/// pulumi-gcp's name, the place in the API's object, and the values that GKE gives its members unasked.
type Setting = (&'static str, &'static str, &'static str);

/// A name with a dot is one that pulumi-gcp lacks too. One without a place only steers pulumi-gcp's own calls.
const SETTINGS: [Setting; 47] = [
    ("addonsConfig.wizSensorConfig", "/addonsConfig/wizSensorConfig", ""),
    ("allowNetAdmin", "/autopilot/workloadPolicyConfig/allowNetAdmin", ""),
    ("anonymousAuthenticationConfig", "/anonymousAuthenticationConfig", "LIMITED ENABLED"),
    ("autopilotClusterPolicyConfig", "/autopilot/clusterPolicyConfig", ""),
    ("autopilotPrivilegedAdmissions", "/autopilot/privilegedAdmissionConfig", "gke://*"),
    ("binaryAuthorization.policyBindings", "/binaryAuthorization/policyBindings", ""),
    ("autoscaling.autoprovisioningRestrictionConfig", "/autoscaling/autoprovisioningRestrictionConfig", "DISABLED"),
    ("confidentialNodes", "/confidentialNodes", ""),
    ("controlPlaneEgress.mode", "/controlPlaneEgress/mode", "VIA_CONTROL_PLANE"),
    ("costManagementConfig", "/costManagementConfig", ""),
    ("dataplaneOptimizationMode", "/networkConfig/dataplaneV2Config", "DISABLED"),
    ("defaultSnatStatus", "/networkConfig/defaultSnatStatus", ""),
    ("desiredEmulatedVersion", "", ""),
    ("disableL4LbFirewallReconciliation", "/networkConfig/disableL4LbFirewallReconciliation", ""),
    ("dnsConfig", "/networkConfig/dnsConfig", "PLATFORM_DEFAULT KUBE_DNS"),
    ("enableCiliumClusterwideNetworkPolicy", "/networkConfig/enableCiliumClusterwideNetworkPolicy", ""),
    ("enableFqdnNetworkPolicy", "/networkConfig/enableFqdnNetworkPolicy", ""),
    ("enableK8sBetaApis", "/enableK8sBetaApis", ""),
    ("enableL4IlbSubsetting", "/networkConfig/enableL4ilbSubsetting", ""),
    ("enableMultiNetworking", "/networkConfig/enableMultiNetworking", ""),
    ("enterpriseConfig", "/enterpriseConfig", "STANDARD"),
    ("fleet", "/fleet", ""),
    ("gkeAutoUpgradeConfig", "/gkeAutoUpgradeConfig", ""),
    ("identityServiceConfig", "/identityServiceConfig", ""),
    ("ignoreNodeCountChanges", "", ""),
    ("inTransitEncryptionConfig", "/networkConfig/inTransitEncryptionConfig", "IN_TRANSIT_ENCRYPTION_DISABLED"),
    ("managedMachineLearningDiagnosticsConfig", "/managedMachineLearningDiagnosticsConfig", ""),
    ("managedOpentelemetryConfig", "/managedOpentelemetryConfig", "NONE"),
    ("meshCertificates", "/meshCertificates", ""),
    ("networkPerformanceConfig", "/networkConfig/networkPerformanceConfig", ""),
    ("nodeCreationConfig", "/nodeCreationConfig", "VIA_KUBELET"),
    ("nodePoolAutoConfig", "/nodePoolAutoConfig", "FALSE"),
    ("nodePoolDefaults", "/nodePoolDefaults", "DEFAULT FALSE"),
    ("notificationConfig", "/notificationConfig", ""),
    ("podAutoscaling", "/podAutoscaling", "PERFORMANCE"),
    ("privateIpv6GoogleAccess", "/networkConfig/privateIpv6GoogleAccess", "PRIVATE_IPV6_GOOGLE_ACCESS_DISABLED"),
    ("protectConfig", "/protectConfig", "auditMode=BASIC DISABLED"),
    ("rbacBindingConfig", "/rbacBindingConfig", "true"),
    ("rollbackSafeUpgrade", "/rollbackSafeUpgrade", ""),
    ("secretManagerConfig", "/secretManagerConfig", ""),
    ("secretSyncConfig", "/secretSyncConfig", ""),
    ("securityPostureConfig", "/securityPostureConfig", "BASIC VULNERABILITY_DISABLED"),
    ("serviceExternalIpsConfig", "/networkConfig/serviceExternalIpsConfig", ""),
    ("skipNodePoolRefresh", "", ""),
    ("tpuConfig", "/tpuConfig", ""),
    ("userManagedKeysConfig", "/userManagedKeysConfig", ""),
    ("workloadAltsConfig", "/workloadAltsConfig", ""),
];

/// GKE turns its members on by itself, so there a false is somebody's choice.
const ON_UNASKED: &str = "rbacBindingConfig";

/// What Autopilot sets besides.
const OF_AUTOPILOT: [(&str, &str); 3] = [
    ("autopilotClusterPolicyConfig", "true"),
    ("dnsConfig", "CLOUD_DNS CLUSTER_SCOPE clusterDnsDomain=cluster.local"),
    ("nodePoolDefaults", "enabled=true"),
];

pub fn includes(path: &Path) -> bool {
    matches!(path.segments(), [Segment::Key(key)] if SETTINGS.iter().any(|(name, ..)| name == key))
}

/// Those that a cluster has, as GKE returns it.
pub fn in_reply(cluster: &Json) -> Vec<&'static str> {
    let value = |(_, place, _): &Setting| cluster.pointer(place).cloned().unwrap_or_default();
    chosen(&value, cluster["autopilot"]["enabled"] == true)
}

/// Those that state knows of, whether we wrote it or pulumi-gcp did.
pub fn in_state(outputs: &Value) -> Vec<&str> {
    let listed = outputs.get("unmanagedSettings").items().iter().filter_map(Value::as_str);
    let value = |(name, ..): &Setting| outputs.get(name).to_json().unwrap_or_default();
    listed.chain(chosen(&value, outputs.get("enableAutopilot").is_true())).collect()
}

fn chosen(value: &dyn Fn(&Setting) -> Json, is_autopilot: bool) -> Vec<&'static str> {
    let is_chosen = |setting @ (name, place, usual): &&Setting| {
        let more = OF_AUTOPILOT.iter().filter(|(own, _)| is_autopilot && own == name).map(|(_, more)| *more);
        let words: Vec<_> = [*usual].into_iter().chain(more).flat_map(str::split_whitespace).collect();
        !place.is_empty() && !is_usual("", &value(setting), &words, *name == ON_UNASKED)
    };
    SETTINGS.iter().filter(is_chosen).map(|(name, ..)| *name).collect()
}

/// Each of the `words` is a value, or `member=value`. A false says nothing, unless GKE turns the setting on by itself.
fn is_usual(key: &str, value: &Json, words: &[&str], is_on_unasked: bool) -> bool {
    let text = match value {
        Json::Null => return true,
        Json::Bool(false) => return !is_on_unasked,
        Json::Array(items) => return items.iter().all(|item| is_usual(key, item, words, is_on_unasked)),
        Json::Object(members) => {
            return members.iter().all(|(key, member)| is_usual(key, member, words, is_on_unasked));
        }
        Json::String(text) => text.clone(),
        other => other.to_string(),
    };
    let is_zero = ["", "0"].contains(&text.as_str()) || text.ends_with("_UNSPECIFIED");
    is_zero || words.iter().any(|word| *word == text || word.split_once('=') == Some((key, &text)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_default_that_is_turned_off_is_a_setting() {
        let binding = |allowed| json!({ "rbacBindingConfig": { "enableInsecureBindingSystemAuthenticated": allowed } });
        assert_eq!([true, false].map(|allowed| in_reply(&binding(allowed))), [vec![], vec!["rbacBindingConfig"]]);
    }

    #[test]
    fn cloud_dns_is_a_setting_only_of_a_standard_cluster() {
        let dns = json!({ "dnsConfig": { "clusterDns": "CLOUD_DNS", "clusterDnsDomain": "cluster.local" } });
        let found = |autopilot| in_reply(&json!({ "autopilot": { "enabled": autopilot }, "networkConfig": dns }));
        assert_eq!([true, false].map(found), [vec![], vec!["dnsConfig"]]);
    }
}
