//! The stages of a release: from `rollout.stages`, or from the waves of a RolloutPlan.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::SignedDuration;

use super::proposal::Wave;
use super::table::PLAN;
use crate::fleet::count;
use crate::google::{Address, Scope, is_number_and_name, last_segment, region_of};
use crate::lifecycle::{Error, Resource, Run};
use crate::property::{decode, normalize};
use crate::release::{Approval, Delay, Extent, Pacing, Stage};
use crate::resources::compute::rollout_plan::ROLLOUT_PLAN;
use crate::value::Value;

/// Always ends with a stage for the whole group.
pub async fn read_stages(run: &Run, wanted: &Value, live: &Value) -> Result<Vec<Stage>, Error> {
    let rollout = wanted.get("rollout");
    let bake = |stage: &Value| Duration::from_secs(count(stage.get("bakeSec")).unwrap_or_default() as u64);
    let listed = |(number, stage): (usize, &Value)| Stage {
        extent: extent_of(stage).unwrap_or_default(),
        bake: bake(stage),
        approval: stage.get("requireApproval").is_true().then_some(Approval::Stage(number)),
        ..Stage::default()
    };
    let mut stages = match rollout.get("plan").as_str() {
        Some(link) => {
            let zones: Vec<_> = live.get("distributionPolicyZones").items().iter().filter_map(Value::as_str).collect();
            waves(&read_plan(run, link).await?, run.address(), &zones).map_err(Error::Halted)?
        }
        None => (1..).zip(rollout.get("stages").items()).map(listed).collect(),
    };
    stages.push(Stage { bake: bake(rollout), ..Stage::default() });
    Ok(stages)
}

/// In a fleet, each wave has approvals of its own.
pub fn place_in_wave(stages: &mut [Stage], wave: Wave) {
    for (number, stage) in (1..).zip(stages.iter_mut()) {
        stage.approval = stage.approval.map(|_| Approval::StageOfWave { wave: wave.number, stage: number });
    }
    if let Some(last) = stages.last_mut().filter(|_| wave.requires_approval) {
        last.approval = Some(Approval::Wave(wave.number));
    }
}

pub fn extent_of(stage: &Value) -> Option<Extent> {
    count(stage.get("instances")).map(Extent::Count).or(count(stage.get("percent")).map(Extent::Percent))
}

async fn read_plan(run: &Run, link: &str) -> Result<Value, Error> {
    let table = &ROLLOUT_PLAN.definition().table;
    let place = run.address().place();
    let missing = || Error::Halted(format!("the rollout plan {} does not exist", last_segment(link)));
    let plan = run.api().get(&PLAN.address(link, &place).ok_or_else(missing)?).await?.ok_or_else(missing)?;
    Ok(normalize(table, &decode(table, &plan, &place)?, &place))
}

/// A zone belongs to the first wave that selects it, and a wave that gets none is dropped.
fn waves(plan: &Value, group: &Address, zones: &[&str]) -> Result<Vec<Stage>, String> {
    let mut left: BTreeSet<_> = zones.iter().copied().collect();
    if let Scope::Zone(zone) = &group.scope {
        left.insert(zone);
    }
    let mut stages = Vec::new();
    for (number, wave) in (1..).zip(plan.get("waves").items()) {
        let selectors = wave.get("selectors").items();
        let located =
            |zone: &&str| selectors.iter().all(|selector| selects_location(selector.get("locationSelector"), zone));
        let zones: BTreeSet<_> = left.iter().copied().filter(located).map(str::to_owned).collect();
        let verdicts: Vec<_> =
            selectors.iter().map(|one| selects_project(one.get("resourceHierarchySelector"), &group.project)).collect();
        if zones.is_empty() || verdicts.contains(&Some(false)) {
            continue;
        }
        if verdicts.contains(&None) {
            return Err(format!(
                "wave {number} of rollout.plan selects by folder, organization or project number, which cannot be \
                 evaluated here; list the project as projects/{}",
                group.project
            ));
        }
        left.retain(|zone| !zones.contains(*zone));
        let validation = wave.get("validation");
        stages.push(Stage {
            extent: Extent::Zones(zones),
            bake: duration(validation.at("timeBasedValidationMetadata.waitDuration"))
                .filter(|_| validation.get("type").is("time"))
                .unwrap_or_default(),
            approval: validation.get("type").is("manual").then_some(Approval::Wave(number)),
            pacing: pacing(wave.get("orchestrationOptions"), plan.get("locationScope").is("REGIONAL")),
        });
    }
    Ok(stages)
}

fn selects_location(selector: &Value, zone: &str) -> bool {
    let mut locations =
        selector.get("includedLocations").items().iter().filter_map(Value::as_str).map(|one| last_segment(one.trim()));
    selector.is_null() || locations.any(|location| location == zone || location == region_of(zone))
}

/// `None` if it takes Resource Manager to tell.
fn selects_project(selector: &Value, project: &str) -> Option<bool> {
    let projects: Vec<_> = selector
        .get("includedProjects")
        .items()
        .iter()
        .filter_map(Value::as_str)
        .map(|one| last_segment(one.trim()))
        .collect();
    let is_open = selector.get("includedFolders").is_set()
        || selector.get("includedOrganizations").is_set()
        || projects.iter().any(|other| is_number_and_name(other, project));
    if selector.is_null() || projects.contains(&project) { Some(true) } else { (!is_open).then_some(false) }
}

fn pacing(options: &Value, by_region: bool) -> Pacing {
    let limit = |name| count(options.get(name)).filter(|limit| *limit > 0);
    let delay = |delay: &Value| {
        let delimiter = delay.get("delimiter");
        let kind = delay.get("type");
        let applies = !delimiter.is("DELIMITER_UNSPECIFIED") && !kind.is("TYPE_UNSPECIFIED");
        let length = duration(delay.get("duration")).filter(|_| applies)?;
        Some(Delay {
            length,
            between_locations: delimiter.is("DELIMITER_LOCATION"),
            is_minimum: kind.is("TYPE_MINIMUM"),
        })
    };
    Pacing {
        by_region,
        locations: limit("maxConcurrentLocations"),
        per_location: limit("maxConcurrentResourcesPerLocation"),
        delays: options.get("delays").items().iter().filter_map(delay).collect(),
    }
}

fn duration(text: &Value) -> Option<Duration> {
    text.as_str()?.parse::<SignedDuration>().ok()?.try_into().ok()
}
