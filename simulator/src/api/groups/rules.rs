//! The rules that a group's configuration must keep. The first one broken is the error, as at Google.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;
use serde_json::Value;

use crate::api::assumptions::Assumptions;
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::items;
use crate::api::link::{Link, check_name, whole};
use crate::api::store::Group;
use crate::api::store::settings::{FixedOrPercent, GroupSettings};
use crate::fleet::{Disruption, Template};

const BASE_NAME_PATTERN: &str = r"[a-z](([-a-z0-9]{0,57})|([-a-z0-9]{0,51}-#{1,10}(\[[0-9]{1,10}\])?))";
const DELAYS: RangeInclusive<i64> = 0..=3600;
const COUNTS: RangeInclusive<i64> = 0..=i32::MAX as i64;
const SMALLEST_GROUP_FOR_PERCENTS: i64 = 10;

/// A configuration that a client asks for.
pub struct Proposal<'a> {
    pub link: &'a Link,
    pub document: &'a Value,
    pub settings: &'a GroupSettings,
    /// One for each version.
    pub templates: &'a [Arc<Template>],
    /// The group as it stands, unless it is being created.
    pub current: Option<&'a Group>,
    pub assumptions: &'a Assumptions,
}

fn check_range(field: &str, value: i64, range: RangeInclusive<i64>) -> Result<()> {
    let (least, most) = range.into_inner();
    ensure(value >= least, field, value, format_args!("Must be greater than or equal to {least}"))?;
    ensure(value <= most, field, value, format_args!("Must be less than or equal to {most}"))
}

pub fn check_named_ports(ports: &Value) -> Result<()> {
    items(ports).enumerate().try_for_each(|(index, port)| {
        check_name(&format!("resource.namedPorts[{index}].name"), port["name"].as_str().unwrap_or_default())?;
        check_range(&format!("resource.namedPorts[{index}].port"), port["port"].as_i64().unwrap_or(0), 1..=65535)
    })
}

/// Checks that a group with `settings` may go from `present` running VMs to `size`.
pub fn check_size(link: &Link, settings: &GroupSettings, field: &str, present: i64, size: i64) -> Result<()> {
    check_range(field, size, COUNTS)?;
    let limit = settings.size_limit();
    if size + settings.target_stopped_size + settings.target_suspended_size > limit {
        let problem = format!("Exceeded limit 'MAX_INSTANCES_IN_INSTANCE_GROUP' on resource '{}'.", link.name);
        return Err(ApiError::new(400, "limitExceeded", format!("{problem} Limit: {limit}.0")));
    }
    let grows_in_bulk = settings.is_bulk() && present > 0 && size > present;
    ensure(!grows_in_bulk, field, size, "A group with target size mode BULK can grow only from size 0.")
}

/// Checks that a per-instance config leaves the all-instances metadata alone.
pub fn check_no_shared_metadata(settings: &GroupSettings, preserved: &Value) -> Result<()> {
    let shared = &settings.all_instances_config["properties"]["metadata"];
    preserved["metadata"].as_object().into_iter().flatten().try_for_each(|(key, _)| {
        let detail = "A key cannot be set in both the all-instances config and a per-instance config.";
        ensure(shared.get(key).is_none(), "resource.allInstancesConfig.properties.metadata", key, detail)
    })
}

impl Proposal<'_> {
    pub fn check(&self) -> Result<()> {
        self.names_and_sizes()?;
        self.versions()?;
        self.budgets()?;
        self.actions()?;
        self.distribution()?;
        self.state()?;
        self.flexibility()?;
        self.repairs()?;
        self.standby()?;
        self.bulk()?;
        self.networks()?;
        self.current.map_or(Ok(()), |current| self.changes(current))
    }

    /// Refuses the field at the dotted `path` if the rule is `broken`.
    fn refuse_if(&self, broken: bool, path: &str, detail: &str) -> Result<()> {
        if !broken {
            return Ok(());
        }
        let value = path.split('.').fold(self.document, |parent, field| &parent[field]);
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Err(ApiError::invalid(&format!("resource.{path}"), text, detail))
    }

    fn is_regional(&self) -> bool {
        self.link.place.scope.is_regional()
    }

    fn is_stateful(&self) -> bool {
        self.settings.has_stateful_policy() || self.current.is_some_and(Group::has_per_instance_configs)
    }

    fn zone_count(&self) -> usize {
        self.settings.distribution_policy.as_ref().map_or(1, |policy| policy.zones.len())
    }

    fn names_and_sizes(&self) -> Result<()> {
        static BASE_NAME: LazyLock<Regex> = LazyLock::new(|| whole(BASE_NAME_PATTERN).expect("the pattern is valid"));
        let settings = self.settings;
        let detail = format!("Must be a match of regex '{BASE_NAME_PATTERN}'");
        self.refuse_if(!BASE_NAME.is_match(&settings.base_instance_name), "baseInstanceName", &detail)?;
        check_named_ports(&self.document["namedPorts"])?;
        check_range("resource.targetStoppedSize", settings.target_stopped_size, COUNTS)?;
        check_range("resource.targetSuspendedSize", settings.target_suspended_size, COUNTS)?;
        let present = self.current.map_or(0, |group| group.settings.target_size);
        check_size(self.link, settings, "resource.targetSize", present, settings.target_size)
    }

    fn amount(&self, path: &str, amount: FixedOrPercent) -> Result<()> {
        let field = |member: &str| format!("resource.{path}.{member}");
        check_range(&field("fixed"), amount.fixed.unwrap_or(0), COUNTS)?;
        let Some(percent) = amount.percent else { return Ok(()) };
        check_range(&field("percent"), percent, 0..=100)?;
        ensure(amount.fixed.is_none(), &field("percent"), percent, "Only one of fixed and percent can be set.")
    }

    fn budget(&self, path: &str, amount: FixedOrPercent) -> Result<()> {
        self.amount(path, amount)?;
        let percent = amount.percent.unwrap_or(0);
        let is_too_small = self.is_regional() && percent > 0 && self.settings.target_size < SMALLEST_GROUP_FOR_PERCENTS;
        let detail = format!(
            "Percent {path} for regional managed instance group is only allowed for regional managed instance groups \
             with size at least {SMALLEST_GROUP_FOR_PERCENTS}."
        );
        ensure(!is_too_small, &format!("resource.{path}.percent"), percent, detail)
    }

    fn versions(&self) -> Result<()> {
        let versions = &self.settings.versions;
        self.refuse_if(versions.len() > 2, "versions", "A group can have at most two versions.")?;
        let without_size = versions.iter().filter(|version| version.target_size.is_none()).count();
        self.refuse_if(without_size != 1, "versions", "Exactly one version must leave targetSize unset.")?;
        if let ([first, second], [one, other]) = (&versions[..], self.templates) {
            let is_repeated = first.name == second.name && (first.name.is_some() || one == other);
            self.refuse_if(is_repeated, "versions", "Version names must be unique.")?;
            let is_refused = one == other && self.assumptions.refuses_one_template_twice;
            self.refuse_if(is_refused, "versions", "Each version must have a different instance template.")?;
        }
        let mut sizes = versions.iter().enumerate().filter_map(|(index, version)| Some((index, version.target_size?)));
        sizes.try_for_each(|(index, size)| self.amount(&format!("versions[{index}].targetSize"), size))
    }

    fn budgets(&self) -> Result<()> {
        let policy = &self.settings.update_policy;
        for (name, budget) in [("maxSurge", policy.max_surge), ("maxUnavailable", policy.max_unavailable)] {
            self.budget(&format!("updatePolicy.{name}"), budget)?;
            let fixed = budget.fixed.and_then(|fixed| usize::try_from(fixed).ok()).unwrap_or(0);
            let detail = format!(
                "Fixed updatePolicy.{name} for regional managed instance group has to be either 0 or at least equal \
                 to the number of zones."
            );
            self.refuse_if(fixed > 0 && fixed < self.zone_count(), &format!("updatePolicy.{name}.fixed"), &detail)?;
        }
        let surges = policy.max_surge.number() > 0;
        let takes_down = policy.max_unavailable.number() > 0;
        self.refuse_if(!surges && !takes_down, "updatePolicy", "maxSurge and maxUnavailable cannot both be 0.")?;
        let detail = "maxSurge must be equal to 0 when replacement method is set to RECREATE";
        self.refuse_if(policy.replacement_method == "RECREATE" && surges, "updatePolicy", detail)?;
        let detail = "maxUnavailable must be greater than 0 when minimal action is set to RESTART";
        self.refuse_if(policy.minimal_action == Disruption::Restart && !takes_down, "updatePolicy", detail)
    }

    fn actions(&self) -> Result<()> {
        let policy = &self.settings.update_policy;
        check_range("resource.updatePolicy.minReadySec", policy.min_ready_sec, DELAYS)?;
        let is_inverted = policy.most_disruptive_allowed_action.is_some_and(|most| most < policy.minimal_action);
        let detail = "Must not be less disruptive than updatePolicy.minimalAction.";
        self.refuse_if(is_inverted, "updatePolicy.mostDisruptiveAllowedAction", detail)
    }

    fn distribution(&self) -> Result<()> {
        const REDISTRIBUTION: &str = "updatePolicy.instanceRedistributionType";
        let settings = self.settings;
        let Some(shape) = settings.shape() else {
            let is_set = settings.update_policy.instance_redistribution_type.is_some();
            return self.refuse_if(is_set, REDISTRIBUTION, "Only regional groups can redistribute instances.");
        };
        let is_numbered = settings.base_instance_name.contains('#');
        let detail = "Numbered instance names are not supported in a group that spans several zones.";
        self.refuse_if(is_numbered && self.zone_count() > 1 && shape != "ANY_SINGLE_ZONE", "baseInstanceName", detail)?;
        let detail = format!("Must be NONE when the target shape is {shape}.");
        let needs_none = matches!(shape, "BALANCED" | "ANY_SINGLE_ZONE");
        self.refuse_if(needs_none && settings.redistributes(), REDISTRIBUTION, &detail)?;
        let detail = format!("A group with target shape {shape} can have only one version.");
        self.refuse_if(shape != "EVEN" && settings.has_canary(), "versions", &detail)
    }

    fn state(&self) -> Result<()> {
        let settings = self.settings;
        if self.is_stateful() {
            check_fit_for_state(settings)?;
        }
        for (device, rule) in settings.preserved("disks") {
            let field = "resource.statefulPolicy.preservedState.disks";
            for template in self.templates {
                let disk = disk_named(template, device).ok_or_else(|| {
                    ApiError::invalid(
                        field,
                        device,
                        format_args!("No such disk in instance template '{}'.", template.path),
                    )
                })?;
                let is_deletable = disk["mode"] != "READ_ONLY" || rule["autoDelete"] == "NEVER";
                ensure(is_deletable, field, device, "A read-only disk cannot be deleted automatically.")?;
            }
        }
        Ok(())
    }

    fn flexibility(&self) -> Result<()> {
        const FIELD: &str = "instanceFlexibilityPolicy";
        let settings = self.settings;
        if !settings.is_flexible() {
            return Ok(());
        }
        let detail = "Instance flexibility policy is supported only for RMIGs with target shapes ANY, ANY_SINGLE_ZONE \
                      and BALANCED.";
        // The policy can hold encryption keys, so it is not quoted back.
        let refuse_if = |broken: bool, detail: &str| ensure(!broken, &format!("resource.{FIELD}"), "", detail);
        refuse_if(matches!(settings.shape(), None | Some("EVEN")), detail)?;
        refuse_if(settings.is_proactive(), "Instance flexibility is not supported with PROACTIVE updates.")?;
        refuse_if(settings.has_standby_vms(), "Instance flexibility is not supported with standby instances.")?;

        let selections = || settings.instance_flexibility_policy.instance_selections.values();
        refuse_if(
            selections().any(|selection| selection.machine_types.is_empty()),
            "Each selection needs machineTypes.",
        )?;
        if selections().all(|selection| selection.disks.is_empty() && selection.min_cpu_platform.is_empty()) {
            return Ok(());
        }
        refuse_if(
            !settings.updates_on_repair(),
            "Overriding disks or minCpuPlatform requires forceUpdateOnRepair YES.",
        )?;
        let mut seen = HashSet::new();
        let repeats = !selections().flat_map(|selection| &selection.machine_types).all(|machine| seen.insert(machine));
        refuse_if(repeats, "A machine type can appear in only one selection.")?;
        let is_preserved = |disk: &Value| settings.preserved("disks").any(|(device, _)| disk["deviceName"] == **device);
        let overrides_state = selections().flat_map(|selection| &selection.disks).any(is_preserved);
        refuse_if(overrides_state, "A disk that a selection overrides cannot be stateful.")
    }

    fn repairs(&self) -> Result<()> {
        let settings = self.settings;
        let policies = &settings.auto_healing_policies;
        self.refuse_if(policies.len() > 1, "autoHealingPolicies", "A group can have only one auto-healing policy.")?;
        for policy in policies {
            check_range("resource.autoHealingPolicies[0].initialDelaySec", policy.initial_delay_sec, DELAYS)?;
        }
        let may_move =
            matches!(settings.shape(), Some("BALANCED" | "ANY")) && !self.is_stateful() && settings.updates_on_repair();
        self.refuse_if(
            settings.instance_lifecycle_policy.on_repair["allowChangingZone"] == "YES" && !may_move,
            "instanceLifecyclePolicy.onRepair.allowChangingZone",
            "Requires a stateless regional group with target shape BALANCED or ANY, and forceUpdateOnRepair YES.",
        )
    }

    fn standby(&self) -> Result<()> {
        let settings = self.settings;
        check_range("resource.standbyPolicy.initialDelaySec", settings.standby_policy.initial_delay_sec, DELAYS)?;
        let scales_out = settings.standby_policy.mode == "SCALE_OUT_POOL";
        self.refuse_if(scales_out && settings.has_canary(), "standbyPolicy.mode", "Requires a single version.")?;
        self.refuse_if(
            settings.has_standby_vms() && !settings.repairs_failures(),
            "instanceLifecyclePolicy.defaultActionOnFailure",
            "Not supported in a group with stopped or suspended instances.",
        )?;
        self.refuse_if(
            settings.target_suspended_size > 0 && !self.templates.iter().all(|template| can_suspend(template)),
            "targetSuspendedSize",
            "Instances with GPUs, bare metal, Confidential VM or customer-supplied keys cannot be suspended.",
        )
    }

    fn bulk(&self) -> Result<()> {
        let settings = self.settings;
        let refuse_if = |broken, detail| self.refuse_if(settings.is_bulk() && broken, "targetSizePolicy.mode", detail);
        refuse_if(
            settings.shape().is_some_and(|shape| shape != "ANY_SINGLE_ZONE"),
            "Requires target shape ANY_SINGLE_ZONE.",
        )?;
        refuse_if(settings.is_flexible(), "Not supported with instance flexibility.")?;
        refuse_if(settings.has_canary(), "Requires a single version.")?;
        refuse_if(settings.has_standby_vms(), "Not supported with stopped or suspended instances.")
    }

    fn networks(&self) -> Result<()> {
        let settings = self.settings;
        let running = self.current.map(|group| &group.fleet.spec().primary().template);
        let mut all = self.templates.iter().chain(running).map(|template| networks(template));
        let first = all.next();
        let detail = "Networks specified in new and old network interfaces must be the same.";
        self.refuse_if(all.any(|other| Some(other) != first), "versions", detail)?;

        let mut interfaces = self.templates.iter().filter_map(|template| template.fixed_interfaces().next());
        let needs_ipv4 = !settings.auto_healing_policies.is_empty()
            || !settings.target_pools.is_empty()
            || settings.preserved("internalIPs").chain(settings.preserved("externalIPs")).next().is_some();
        let detail = "IPv6-only instances do not support auto-healing, stateful IP addresses or target pools.";
        self.refuse_if(needs_ipv4 && interfaces.any(|first| first["stackType"] == "IPV6_ONLY"), "versions", detail)
    }

    fn changes(&self, current: &Group) -> Result<()> {
        let settings = self.settings;
        for (field, detail) in [
            ("name", "The name cannot be changed."),
            ("namedPorts", "Named ports can be changed only with the instance group's setNamedPorts method."),
        ] {
            self.refuse_if(self.document[field] != current.document[field], field, detail)?;
        }
        let mode_differs = settings.is_bulk() != current.settings.is_bulk();
        self.refuse_if(mode_differs, "targetSizePolicy.mode", "The target size mode cannot be changed.")?;
        if let (Some(feature), Some(_)) = (settings.obstacle_to_autoscaling(false), &current.autoscaler) {
            return Err(ApiError::bad_request(format!("An autoscaled group cannot have {feature}.")));
        }
        for preserved in current.fleet.vms().iter().filter_map(|vm| vm.preserved.as_ref()) {
            check_no_shared_metadata(settings, preserved)?;
        }
        let was_preserved = |device: &&String| current.settings.preserved("disks").any(|(known, _)| known == *device);
        for device in settings.preserved("disks").map(|(device, _)| device).filter(was_preserved) {
            let old = source_image(&current.fleet.spec().primary().template, device);
            let is_kept = self.templates.iter().all(|template| source_image(template, device) == old);
            let detail = "The source image of a stateful disk cannot be changed.";
            ensure(is_kept, "resource.statefulPolicy.preservedState.disks", device, detail)?;
        }
        Ok(())
    }
}

/// Checks the update policy of a group that has, or is about to get, stateful configuration.
pub fn check_fit_for_state(settings: &GroupSettings) -> Result<()> {
    let method = &settings.update_policy.replacement_method;
    let detail = "A stateful group with PROACTIVE updates requires replacement method RECREATE.";
    ensure(
        !settings.is_proactive() || method == "RECREATE",
        "resource.updatePolicy.replacementMethod",
        method,
        detail,
    )?;
    let detail = "A stateful regional group requires instance redistribution type NONE.";
    ensure(!settings.redistributes(), "resource.updatePolicy.instanceRedistributionType", "PROACTIVE", detail)
}

fn disk_named<'t>(template: &'t Template, device: &str) -> Option<&'t Value> {
    template.disks().find(|disk| disk["deviceName"] == device)
}

fn source_image<'t>(template: &'t Template, device: &str) -> Option<&'t str> {
    disk_named(template, device)?["initializeParams"]["sourceImage"].as_str()
}

fn networks(template: &Template) -> Vec<(&Value, &Value)> {
    template.fixed_interfaces().map(|interface| (&interface["network"], &interface["subnetwork"])).collect()
}

fn can_suspend(template: &Template) -> bool {
    let properties = &template.properties;
    let confidential = &properties["confidentialInstanceConfig"];
    let machine = properties["machineType"].as_str().unwrap_or_default();
    let has_own_key =
        |disk: &Value| ["rawKey", "rsaEncryptedKey"].iter().any(|key| disk["diskEncryptionKey"].get(key).is_some());
    properties["guestAccelerators"].is_null()
        && !machine.contains("gpu")
        && !machine.ends_with("-metal")
        && confidential["enableConfidentialCompute"] != true
        && confidential["confidentialInstanceType"].is_null()
        && !template.disks().any(has_own_key)
}
