//! Combinations of settings that Google refuses. Each test is false for an unknown, so such a rule stays silent.

use super::update_policy::{SURGE, UNAVAILABLE};
use super::versions::TEMPLATE;
use crate::fleet::{Action, SMALLEST_FOR_PERCENT};
use crate::google::{Reach, Scope, last_segment, region_of};
use crate::property::{Findings, Place};
use crate::value::{Path, Value};

const DEFAULT_ZONE_COUNT: i64 = 3;
const ON_FAILURE: &str = "instanceLifecyclePolicy.defaultActionOnFailure";

pub fn validate(reach: Reach, group: &Value, before: &Value, findings: &mut Findings) {
    let mut rules = Rules { is_regional: reach == Reach::Regional, group, before, findings };
    rules.versions();
    rules.rollout_limits();
    rules.percentages();
    rules.actions();
    rules.state();
    rules.distribution();
    rules.flexibility();
    rules.selections();
    rules.repairs();
    rules.bulk();
    rules.size();
    rules.workload_policy();
}

/// False if a setting of the group rules out stopped and suspended VMs.
pub fn takes_standby_vms(group: &Value) -> bool {
    let rules = Rules { is_regional: false, group, before: &Value::Null, findings: &mut Findings::default() };
    !rules.is_flexible() && !rules.is_bulk() && !rules.is(ON_FAILURE, "DO_NOTHING")
}

struct Rules<'a> {
    is_regional: bool,
    group: &'a Value,
    before: &'a Value,
    findings: &'a mut Findings,
}

impl<'a> Rules<'a> {
    fn versions(&mut self) {
        let versions = self.group.get("versions").items();
        let sized = versions.iter().filter(|version| version.get("targetSize").is_set()).count();
        let unsized_ = versions.iter().filter(|version| version.get("targetSize").is_null()).count();
        if versions.len() > 2 {
            self.findings.refuse("versions", "takes one version, or two during a canary");
        } else if unsized_ > 1 {
            self.findings.refuse("versions", "needs a targetSize on one of its two versions, such as { fixed: 1 }");
        } else if sized > 0 && sized == versions.len() {
            self.findings.refuse("versions", "needs one version without a targetSize, which takes the remaining VMs");
        }
        if let [first, second] = versions
            && first.get("name").is_set()
            && first.get("name") == second.get("name")
        {
            self.findings.refuse(version_path(1).key("name"), "is that of versions[0] too; give each version its own");
        }

        for (index, version) in versions.iter().enumerate() {
            let template =
                version.get("instanceTemplate").as_str().and_then(|link| TEMPLATE.address(link, &Place::anywhere()));
            if let (Some(Scope::Region(its)), Some(own)) = (template.map(|template| template.scope), self.region())
                && its != own
            {
                let message = format!("is in another region; use a global template or one in {own}");
                self.findings.refuse(version_path(index).key("instanceTemplate"), message);
            }
        }

        let obstacles = [
            (self.is_uneven(), "distributionPolicyTargetShape is EVEN"),
            (self.is("standbyPolicy.mode", "SCALE_OUT_POOL"), "standbyPolicy.mode is MANUAL"),
            (self.is_flexible(), "there is no instanceFlexibilityPolicy"),
            (self.is_bulk(), "the target size mode is INDIVIDUAL"),
        ];
        for (_, condition) in obstacles.iter().filter(|(stands, _)| *stands && versions.len() == 2) {
            self.findings.refuse("versions", format!("can hold a second version only if {condition}"));
        }
    }

    /// Google's guide says so, but no refusal of its has been seen.
    fn workload_policy(&mut self) {
        const POLICY: &str = "resourcePolicies.workloadPolicy";
        let has_vms = self.before.get("targetSize").as_integer() > Some(0);
        let wanted = self.group.at(POLICY);
        if has_vms && !wanted.has_unknown() && wanted != self.before.at(POLICY) {
            self.findings.doubt(POLICY, "should change only while the group has no VMs");
        }
    }

    fn rollout_limits(&mut self) {
        let policy = self.group.get("updatePolicy");
        let is_zero = |(fixed, _): (&str, &str)| policy.get(fixed).as_integer() == Some(0);
        let recreates = policy.get("replacementMethod").is("RECREATE");
        let restarts = policy.get("minimalAction").is("RESTART");
        let zones = self.zone_count();
        if is_zero(UNAVAILABLE) {
            let reasons = [
                (recreates, "replacementMethod is RECREATE"),
                (restarts && policy.get("type").is("PROACTIVE"), "minimalAction is RESTART"),
                (is_zero(SURGE), "the surge is 0, or no VM could ever be updated"),
            ];
            if let Some((_, reason)) = reasons.iter().find(|(applies, _)| *applies) {
                let least = zones.unwrap_or(1);
                self.findings.refuse(policy_path(UNAVAILABLE.0), format!("must be at least {least} when {reason}"));
            } else if restarts {
                self.findings.doubt(policy_path(UNAVAILABLE.0), "should be above 0 when minimalAction is RESTART");
            }
        }
        for limit in [SURGE.0, SURGE.1].into_iter().filter(|limit| recreates && is_positive(policy.get(limit))) {
            self.findings.refuse(policy_path(limit), "must be 0 when replacementMethod is RECREATE");
        }
        for limit in [SURGE.0, UNAVAILABLE.0] {
            if let Some((count, zones)) = policy.get(limit).as_integer().zip(zones)
                && (1..zones).contains(&count)
            {
                self.findings
                    .refuse(policy_path(limit), format!("must be 0, or at least {zones}: the number of zones"));
            }
        }
    }

    fn percentages(&mut self) {
        if self.group.get("targetSize").as_integer().is_none_or(|size| size >= SMALLEST_FOR_PERCENT as i64) {
            return;
        }
        let canaries = (0..2).map(|index| version_path(index).key("targetSize").key("percent"));
        for path in [SURGE.1, UNAVAILABLE.1].map(policy_path).into_iter().chain(canaries) {
            // An autoscaler may have made an existing group larger than its program says, or shrunk it since.
            let now = self.group.find(&path);
            let before = self.before.find(&path);
            if is_positive(now) && !before.is_unknown() && before != now {
                let advice = format!("a group of at least {SMALLEST_FOR_PERCENT} VMs; use a fixed number");
                // A release sends counts in place of percentages, and must be able to go on or go back.
                let has_open_release =
                    self.before.at("rolloutStatus.phase").as_str().is_some_and(|phase| phase != "COMPLETE");
                if !self.is_regional || path.root() != "updatePolicy" {
                    self.findings.warn(path, format!("is documented only for {advice} if Google refuses it"));
                } else if !has_open_release {
                    self.findings.refuse(path, format!("needs {advice}"));
                }
            }
        }
    }

    fn actions(&mut self) {
        let action = |name| Action::named(self.group.get("updatePolicy").get(name));
        if let Some((least, most)) = action("minimalAction").zip(action("mostDisruptiveAllowedAction"))
            && most < least
        {
            let message = "is below minimalAction; raise it or lower that (NONE < REFRESH < RESTART < REPLACE)";
            self.findings.refuse(policy_path("mostDisruptiveAllowedAction"), message);
        }
    }

    fn state(&mut self) {
        if !self.is_stateful() {
            return;
        }
        if self.is("updatePolicy.type", "PROACTIVE") && self.is("updatePolicy.replacementMethod", "SUBSTITUTE") {
            let message = "must be RECREATE, with a surge of 0, for a PROACTIVE group with stateful disks or addresses";
            self.findings.refuse(policy_path("replacementMethod"), message);
        }
        self.require_no_redistribution("stateful disks or addresses");
    }

    fn distribution(&mut self) {
        for shape in ["BALANCED", "ANY_SINGLE_ZONE"] {
            if self.has_shape(&[shape]) && !self.is_stateful() {
                self.require_no_redistribution(&format!("the target shape {shape}"));
            }
        }
        for (index, zone) in self.group.get("distributionPolicyZones").items().iter().enumerate() {
            if let Some((zone, region)) = zone.as_str().zip(self.region())
                && region_of(last_segment(zone)) != region
            {
                self.findings
                    .refuse(Path::from("distributionPolicyZones").index(index), format!("must be a zone of {region}"));
            }
        }
        let is_numbered = self.group.get("baseInstanceName").as_str().is_some_and(|base| base.contains('#'));
        if is_numbered
            && self.has_shape(&["EVEN", "BALANCED", "ANY"])
            && self.zone_count().is_some_and(|zones| zones > 1)
        {
            let message =
                "cannot number VMs with # across several zones; drop the #, list one zone, or use ANY_SINGLE_ZONE";
            self.findings.refuse("baseInstanceName", message);
        }
    }

    fn flexibility(&mut self) {
        let needs = [
            (self.has_shape(&["EVEN"]), "a distributionPolicyTargetShape of BALANCED, ANY or ANY_SINGLE_ZONE"),
            (self.is("updatePolicy.type", "PROACTIVE"), "an updatePolicy.type of OPPORTUNISTIC"),
            (self.has_standby_vms(), "targetStoppedSize and targetSuspendedSize to be 0"),
        ];
        let is_flexible = self.is_flexible();
        for (_, need) in needs.iter().filter(|(unmet, _)| *unmet && is_flexible) {
            self.findings.refuse("instanceFlexibilityPolicy", format!("needs {need}"));
        }
    }

    /// These rules hold once a selection overrides more than the machine type.
    fn selections(&mut self) {
        const SELECTIONS: &str = "instanceFlexibilityPolicy.instanceSelections";
        let selections = self.group.at(SELECTIONS).items();
        if !selections
            .iter()
            .any(|selection| selection.get("disks").is_set() || selection.get("minCpuPlatform").is_set())
        {
            return;
        }
        self.require_update_on_repair("a selection sets disks or minCpuPlatform");
        let stateful = self.group.get("statefulDisks").items();
        for (index, selection) in selections.iter().enumerate() {
            let path = Path::from(SELECTIONS).index(index);
            let earlier_types = || selections[..index].iter().flat_map(|earlier| earlier.get("machineTypes").items());
            if selection
                .get("machineTypes")
                .items()
                .iter()
                .any(|own| own.is_set() && earlier_types().any(|other| other == own))
            {
                let message =
                    "repeats a machine type of an earlier selection; with disks or minCpuPlatform, list each once";
                self.findings.refuse(path.key("machineTypes"), message);
            }
            for (at, device) in selection.get("disks").items().iter().map(|disk| disk.get("deviceName")).enumerate() {
                if device.is_set() && stateful.iter().any(|disk| disk.get("deviceName") == device) {
                    self.findings.refuse(
                        path.key("disks").index(at),
                        "cannot be stateful; remove it here or from statefulDisks",
                    );
                }
            }
        }
    }

    fn repairs(&mut self) {
        const ZONE_CHANGE: &str = "instanceLifecyclePolicy.onRepair.allowChangingZone";
        if self.is(ZONE_CHANGE, "YES") {
            if !self.is_regional || self.is_stateful() || self.has_shape(&["EVEN", "ANY_SINGLE_ZONE"]) {
                self.findings
                    .refuse(ZONE_CHANGE, "must be NO, but for a stateless regional group of shape BALANCED or ANY");
            }
            self.require_update_on_repair("allowChangingZone is YES");
        }
        if self.is(ON_FAILURE, "DO_NOTHING") && self.has_standby_vms() {
            self.findings.refuse(ON_FAILURE, "must be REPAIR for a group with stopped or suspended VMs");
        }
    }

    fn bulk(&mut self) {
        let size = |group: &Value| group.get("targetSize").as_integer();
        let grows_from_some = size(self.before).zip(size(self.group)).is_some_and(|(old, new)| 0 < old && old < new);
        let needs = [
            (self.has_shape(&["EVEN", "BALANCED", "ANY"]), "a distributionPolicyTargetShape of ANY_SINGLE_ZONE"),
            (self.is_flexible(), "a group without an instanceFlexibilityPolicy"),
            (
                self.has_standby_vms() || self.is("standbyPolicy.mode", "SCALE_OUT_POOL"),
                "a group without a standby pool",
            ),
            (grows_from_some, "targetSize to go to 0 before it grows"),
        ];
        let is_bulk = self.is_bulk();
        for (_, need) in needs.iter().filter(|(unmet, _)| *unmet && is_bulk) {
            self.findings.refuse(Path::from("targetSizePolicies").index(0).key("mode"), format!("BULK needs {need}"));
        }
    }

    /// Only a warning, since Google can raise the limit for a project.
    fn size(&mut self) {
        let pageless_limit = if self.is_regional { 2000 } else { 1000 };
        let limit =
            if self.is("listManagedInstancesResults", "PAGELESS") { pageless_limit } else { 2 * pageless_limit };
        if self.group.get("targetSize").as_integer().is_some_and(|size| size > limit) && !self.before.is_unknown() {
            let message = format!(
                "is above Google's usual limit of {limit}: it is {pageless_limit}, and twice that if \
                 listManagedInstancesResults is PAGINATED"
            );
            self.findings.warn("targetSize", message);
        }
    }

    fn require_no_redistribution(&mut self, feature: &str) {
        if self.is("updatePolicy.instanceRedistributionType", "PROACTIVE") {
            self.findings
                .refuse(policy_path("instanceRedistributionType"), format!("must be NONE for a group with {feature}"));
        }
    }

    fn require_update_on_repair(&mut self, reason: &str) {
        const SETTING: &str = "instanceLifecyclePolicy.forceUpdateOnRepair";
        if self.is(SETTING, "NO") {
            self.findings.refuse(SETTING, format!("must be YES when {reason}"));
        }
    }

    fn is(&self, setting: &str, value: &str) -> bool {
        self.group.at(setting).is(value)
    }

    fn has_shape(&self, shapes: &[&str]) -> bool {
        shapes.iter().any(|shape| self.is("distributionPolicyTargetShape", shape))
    }

    fn is_uneven(&self) -> bool {
        self.has_shape(&["BALANCED", "ANY", "ANY_SINGLE_ZONE"])
    }

    fn is_stateful(&self) -> bool {
        ["statefulDisks", "statefulInternalIps", "statefulExternalIps"].iter().any(|list| self.group.get(list).is_set())
    }

    fn is_flexible(&self) -> bool {
        self.group.at("instanceFlexibilityPolicy.instanceSelections").is_set()
    }

    fn is_bulk(&self) -> bool {
        self.group.get("targetSizePolicies").item(0).get("mode").is("BULK")
    }

    fn has_standby_vms(&self) -> bool {
        is_positive(self.group.get("targetStoppedSize")) || is_positive(self.group.get("targetSuspendedSize"))
    }

    fn region(&self) -> Option<&'a str> {
        let location = |key| self.group.get(key).as_str().map(last_segment);
        location("region").or(location("zone").map(region_of))
    }

    fn zone_count(&self) -> Option<i64> {
        match self.group.get("distributionPolicyZones") {
            _ if !self.is_regional => Some(1),
            Value::Null => Some(DEFAULT_ZONE_COUNT),
            Value::List(zones) => {
                let names = zones.iter().map(|zone| zone.as_str().map(last_segment));
                Some(names.collect::<Option<std::collections::BTreeSet<_>>>()?.len() as i64)
            }
            _ => None,
        }
    }
}

fn is_positive(value: &Value) -> bool {
    value.as_integer().is_some_and(|number| number > 0)
}

fn policy_path(member: &str) -> Path {
    Path::from("updatePolicy").key(member)
}

fn version_path(index: usize) -> Path {
    Path::from("versions").index(index)
}
