//! Turns the document that a client asks for into a group's complete, checked definition.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::rules::Proposal;
use super::shape::MANAGER;
use crate::api::collections::LEGACY_CHECKS;
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::{children_mut, digest, fill, items, take, view};
use crate::api::link::{Link, Place, Scope, last_segment};
use crate::api::locations::{default_zones, zones_of};
use crate::api::store::settings::{FixedOrPercent, GroupSettings};
use crate::api::store::{Cloud, Definition, Group, count};
use crate::fleet::{Amount, Config, Disruption, Healing, Spec, Spread, Template, UpdatePolicy, Version};

impl Definition {
    /// `current` is the group as it stands, unless it is being created.
    pub(super) fn new(cloud: &Cloud, link: &Link, mut document: Value, current: Option<&Group>) -> Result<Self> {
        MANAGER.tidy(&mut document);
        for field in ["targetSize", "versions"] {
            document.get(field).ok_or_else(|| ApiError::required(&format!("resource.{field}")))?;
        }
        let zones = settle_zones(&mut document, &link.place, current)?;
        fill_defaults(&mut document, link, zones.len());
        let templates = resolve_references(cloud, &mut document, &link.place)?;
        let settings: GroupSettings = view(&document)?;
        let assumptions = &cloud.assumptions;
        Proposal { link, document: &document, settings: &settings, templates: &templates, current, assumptions }
            .check()?;
        let spec = spec(&settings, zones, templates);
        Ok(Self { document, settings, spec })
    }
}

/// Returns the names of the group's zones, which are fixed for its life.
fn settle_zones(document: &mut Value, place: &Place, current: Option<&Group>) -> Result<Vec<String>> {
    const FIELD: &str = "resource.distributionPolicy.zones";
    let region = match &place.scope {
        Scope::Zone(zone) => {
            let policy = &document["distributionPolicy"];
            ensure(policy.is_null(), "resource.distributionPolicy", policy, "Only regional groups can have one.")?;
            return Ok(vec![zone.clone()]);
        }
        scope => scope.region().unwrap_or_default(),
    };
    let mut zones = Vec::new();
    for entry in items(&document["distributionPolicy"]["zones"]) {
        let zone = last_segment(entry["zone"].as_str().unwrap_or_default()).to_owned();
        ensure(zones_of(region).contains(&zone), FIELD, &zone, format_args!("Must be a zone of region {region}."))?;
        ensure(!zones.contains(&zone), FIELD, &zone, "A zone can be listed only once.")?;
        zones.push(zone);
    }
    if let Some(fixed) = current.map(|group| &group.fleet.spec().zones) {
        let is_same = zones.len() == fixed.len() && zones.iter().all(|zone| fixed.contains(zone));
        ensure(is_same, FIELD, zones.join(", "), "The zones of a regional managed instance group cannot be changed.")?;
        zones.clone_from(fixed);
    } else if zones.is_empty() {
        zones = default_zones(region);
    }
    document["distributionPolicy"]["zones"] =
        zones.iter().map(|zone| json!({"zone": Place::zone(&place.project, zone).to_string()})).collect();
    Ok(zones)
}

fn fill_defaults(document: &mut Value, link: &Link, zone_count: usize) {
    let project_number = 100_000_000_000 + digest(&link.place.project) % 900_000_000_000;
    let defaults = json!({
        "baseInstanceName": link.name,
        "instanceLifecyclePolicy": {
            "defaultActionOnFailure": "REPAIR",
            "forceUpdateOnRepair": "NO",
            "onFailedHealthCheck": "DEFAULT_ACTION",
        },
        "listManagedInstancesResults": "PAGELESS",
        "serviceAccount": format!("{project_number}@cloudservices.gserviceaccount.com"),
        "standbyPolicy": {"mode": "MANUAL"},
        "targetSizePolicy": {"mode": "INDIVIDUAL"},
        "targetStoppedSize": 0,
        "targetSuspendedSize": 0,
        "updatePolicy": {
            "type": "OPPORTUNISTIC",
            "minimalAction": "REPLACE",
            "replacementMethod": "SUBSTITUTE",
            "minReadySec": 0,
        },
    });
    fill(document, defaults);
    if link.place.scope.is_regional() {
        let defaults = json!({
            "distributionPolicy": {"targetShape": "EVEN"},
            "updatePolicy": {"instanceRedistributionType": "PROACTIVE"},
        });
        fill(document, defaults);
    }
    for budget in ["maxSurge", "maxUnavailable"] {
        if document["updatePolicy"][budget].is_null() {
            document["updatePolicy"][budget] = json!({"fixed": zone_count});
        }
    }
    for kind in ["disks", "internalIPs", "externalIPs"] {
        for entry in children_mut(document, &format!("/statefulPolicy/preservedState/{kind}")) {
            fill(entry, json!({"autoDelete": "NEVER"}));
        }
    }
    for version in children_mut(document, "/versions").into_iter().filter(|version| version["name"] == "") {
        take(version, "name");
    }
}

/// Checks that everything the group links to exists, respells ids as names, and returns each version's template.
fn resolve_references(cloud: &Cloud, document: &mut Value, place: &Place) -> Result<Vec<Arc<Template>>> {
    let resolve = |field: &str, reference: &mut Value| {
        let link = reference.as_str().and_then(|path| Link::parse(path, &place.project));
        let (link, object) = cloud.object(&link.ok_or_else(|| ApiError::required(field))?)?;
        let is_in_reach = link.place.scope == Scope::Global || link.place.scope.region() == place.scope.region();
        ensure(is_in_reach, field, link, "Must be in the same region as the managed instance group.")?;
        *reference = json!(link.to_string());
        Ok::<_, ApiError>((link, object))
    };
    for (index, policy) in children_mut(document, "/autoHealingPolicies").into_iter().enumerate() {
        let is_legacy =
            |check: &Value| LEGACY_CHECKS.iter().any(|kind| check.to_string().contains(&format!("/{kind}/")));
        if let Some(check) = policy.get_mut("healthCheck").filter(|check| !is_legacy(check)) {
            resolve(&format!("resource.autoHealingPolicies[{index}].healthCheck"), check)?;
        }
    }
    for (index, pool) in children_mut(document, "/targetPools").into_iter().enumerate() {
        resolve(&format!("resource.targetPools[{index}]"), pool)?;
    }
    if let Some(policy) = document.pointer_mut("/resourcePolicies/workloadPolicy") {
        resolve("resource.resourcePolicies.workloadPolicy", policy)?;
    }
    let template = |(index, version): (usize, &mut Value)| {
        let field = format!("resource.versions[{index}].instanceTemplate");
        let (link, object) = resolve(&field, &mut version["instanceTemplate"])?;
        let properties = object.document["properties"].clone();
        Ok(Arc::new(Template { id: object.identity.id, path: link.to_string(), properties }))
    };
    children_mut(document, "/versions").into_iter().enumerate().map(template).collect()
}

fn seconds(number: i64) -> Duration {
    Duration::from_secs(number.unsigned_abs())
}

fn amount(value: FixedOrPercent) -> Amount {
    value.percent.map_or(Amount::Fixed(count(value.number())), |percent| Amount::Percent(count(percent)))
}

fn spec(settings: &GroupSettings, zones: Vec<String>, templates: Vec<Arc<Template>>) -> Spec {
    let versions = settings.versions.iter().zip(templates).map(|(version, template)| Version {
        size: version.target_size.map(amount),
        config: Arc::new(Config {
            template,
            version: version.name.clone(),
            all_instances: settings.all_instances_config.clone(),
        }),
    });
    let repairs = match settings.instance_lifecycle_policy.on_failed_health_check.as_str() {
        "DEFAULT_ACTION" => settings.repairs_failures(),
        action => action == "REPAIR",
    };
    let healing = settings.auto_healing_policies.first().and_then(|policy| {
        Some(Healing {
            check: policy.health_check.as_deref()?.into(),
            initial_delay: seconds(policy.initial_delay_sec),
            repairs,
        })
    });
    let policy = &settings.update_policy;
    Spec {
        base_name: settings.base_instance_name.clone(),
        zones,
        spread: match settings.shape() {
            None | Some("ANY_SINGLE_ZONE") => Spread::SingleZone,
            Some("EVEN") if settings.redistributes() => Spread::Rebalanced,
            Some(_) => Spread::Even,
        },
        versions: versions.collect(),
        running: count(settings.target_size),
        stopped: count(settings.target_stopped_size),
        suspended: count(settings.target_suspended_size),
        scales_out_from_standby: settings.standby_policy.mode == "SCALE_OUT_POOL",
        standby_delay: seconds(settings.standby_policy.initial_delay_sec),
        healing,
        repairs_failures: settings.repairs_failures(),
        updates_on_repair: settings.updates_on_repair(),
        policy: UpdatePolicy {
            proactive: settings.is_proactive(),
            least: policy.minimal_action,
            most: policy.most_disruptive_allowed_action.unwrap_or(Disruption::Replace),
            substitutes: policy.replacement_method == "SUBSTITUTE",
            surge: amount(policy.max_surge),
            unavailable: amount(policy.max_unavailable),
            min_ready: seconds(policy.min_ready_sec),
        },
    }
}
