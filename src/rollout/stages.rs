//! The stages of a release: from `rollout.stages`, or from the waves of a RolloutPlan.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::SignedDuration;

use super::settings::count;
use super::{Pool, Vm, vms};
use crate::google::{Address, Scope, last_segment, region_of};
use crate::runtime::span;
use crate::value::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Extent {
    /// Of the whole group, earlier stages included.
    Count(usize),
    Percent(usize),
    Zones(BTreeSet<String>),
    /// Standby VMs too.
    #[default]
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub extent: Extent,
    pub bake: Duration,
    /// The number of the wave that a person must approve.
    pub manual_wave: Option<usize>,
    pub pacing: Pacing,
}

/// A wave's `orchestrationOptions`.
#[derive(Clone, Debug, Default)]
pub struct Pacing {
    /// The plan counts the group's whole region as one location.
    pub by_region: bool,
    pub locations: Option<usize>,
    pub per_location: Option<usize>,
    pub delays: Vec<Delay>,
}

#[derive(Clone, Debug)]
pub struct Delay {
    pub length: Duration,
    /// It follows only a batch that finishes a location.
    pub between_locations: bool,
    /// It counts from the batch's start, not from its end.
    pub is_minimum: bool,
}

impl Extent {
    /// How many running VMs have the release once this stage has moved. A percentage rounds up.
    pub fn target(&self, size: usize, vms: &[Vm]) -> usize {
        match self {
            Self::Count(count) => size.min(*count),
            Self::Percent(percent) => (size * percent).div_ceil(100),
            Self::Zones(_) => vms.iter().filter(|vm| self.holds(vm)).count(),
            Self::All => size,
        }
    }

    pub fn holds(&self, vm: &Vm) -> bool {
        match (self, vm.pool()) {
            (Self::All, pool) => pool.is_some(),
            (Self::Zones(zones), pool) => pool == Some(Pool::Running) && zones.contains(vm.zone()),
            (_, pool) => pool == Some(Pool::Running),
        }
    }

    pub fn of(stage: &Value) -> Option<Self> {
        count(stage.get("instances")).map(Self::Count).or(count(stage.get("percent")).map(Self::Percent))
    }
}

/// Always ends with a stage for the whole group. `plan` holds the outputs of the plan that `rollout.plan` names.
pub fn stages(rollout: &Value, plan: Option<&Value>, group: &Address, zones: &[&str]) -> Result<Vec<Stage>, String> {
    let seconds = |stage: &Value| Duration::from_secs(count(stage.get("bakeSec")).unwrap_or_default() as u64);
    let listed = |stage: &Value| Stage {
        extent: Extent::of(stage).unwrap_or_default(),
        bake: seconds(stage),
        ..Stage::default()
    };
    let mut stages = match plan {
        Some(plan) => waves(plan, group, zones)?,
        None => rollout.get("stages").items().iter().map(listed).collect(),
    };
    stages.push(Stage { bake: seconds(rollout), ..Stage::default() });
    Ok(stages)
}

/// For a hotfix. An approval is not a wait for time, so it stays.
pub fn skip_bakes(stages: &mut [Stage]) {
    for stage in stages {
        (stage.bake, stage.pacing.delays) = (Duration::ZERO, Vec::new());
    }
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
            manual_wave: validation.get("type").is("manual").then_some(number),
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
    let is_number = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
    let is_open = selector.get("includedFolders").is_set()
        || selector.get("includedOrganizations").is_set()
        || projects.iter().any(|other| is_number(other) != is_number(project));
    if selector.is_null() || projects.contains(&project) { Some(true) } else { (!is_open).then_some(false) }
}

fn pacing(options: &Value, by_region: bool) -> Pacing {
    let limit = |name| count(options.get(name)).filter(|limit| *limit > 0);
    let delay = |delay: &Value| {
        let (delimiter, kind) = (delay.get("delimiter"), delay.get("type"));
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

/// For a preview: the stages from the one at `first` on, with their VMs and the least time that they take.
pub fn describe(stages: &[Stage], first: usize, size: usize, fleet: &[Vm]) -> String {
    let stage = |stage: &Stage| {
        let count = vms(stage.extent.target(size, fleet));
        let mut words = vec![match &stage.extent {
            Extent::All => format!("all {count}"),
            Extent::Zones(zones) => format!("{count} in {}", zones.iter().cloned().collect::<Vec<_>>().join(" and ")),
            _ => count,
        }];
        words.extend((!stage.bake.is_zero()).then(|| format!("bake {}", span(stage.bake))));
        words.extend(stage.manual_wave.map(|_| "await approval".into()));
        words.join(", ")
    };
    let ahead = stages.get(first..).unwrap_or_default();
    let lead = match (first, stages.len()) {
        (0, 1) => "in one stage".into(),
        (0, count) => format!("in {count} stages"),
        (_, count) => format!("from stage {} of {count}", first + 1),
    };
    let least = ahead.iter().fold(Duration::ZERO, |sum, stage| sum.saturating_add(stage.bake));
    let time = if least.is_zero() { String::new() } else { format!(", taking at least {}", span(least)) };
    format!("{lead}{time}: {}", ahead.iter().map(stage).collect::<Vec<_>>().join("; "))
}
