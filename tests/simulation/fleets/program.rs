//! A program with several groups and a FleetRollout.

use serde_json::{Value as Json, json};

use crate::support::{MARKER, REGIONAL, ZONAL, secret, with};

/// The VMs of each listed stage, and its bake in seconds.
pub const STAGES: [(usize, u64); 2] = [(1, 120), (3, 60)];
pub const SIZE: usize = 6;
/// Each group's project and location. Two share a name, a project or a region.
const PLACES: [(&str, &str, &str); 4] = [
    ("shop", "regions/us-central1", "web"),
    ("shop", "zones/europe-west1-b", "web"),
    ("other", "regions/asia-east1", "web"),
    ("third", "zones/us-central1-a", "api"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// PROACTIVE, and takes no VM down.
    #[default]
    Surging,
    /// PROACTIVE, and takes three down.
    Dipping,
    Opportunistic,
    /// As `Dipping`, with an autoscaler.
    Autoscaled,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub place: usize,
    pub kind: Kind,
    /// From 1. 0 leaves it out of the fleet.
    pub wave: usize,
    /// Made when it is first named. The start of its name says how its VMs behave.
    pub template: String,
    /// Of a secret in the all-instances config.
    pub secret: Option<u32>,
    /// Laid over its inputs.
    pub more: Option<Json>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub groups: Vec<Group>,
    pub wave_bake: u64,
    /// The wave after which the release needs an approval.
    pub approved_wave: Option<usize>,
    pub holds: bool,
    /// Laid over `rollout`.
    pub more: Option<Json>,
}

/// The `sim-behavior` of a template. `errors` stays healthy, and fails the check.
pub fn behavior_of(template: &str) -> Option<&'static str> {
    [("unhealthy", "unhealthy"), ("sours", "unhealthy-after:900")]
        .into_iter()
        .find(|(start, _)| template.starts_with(start))
        .map(|(_, behavior)| behavior)
}

pub fn is_good(template: &str) -> bool {
    behavior_of(template).is_none() && !template.starts_with("errors")
}

impl Group {
    pub fn project(&self) -> &'static str {
        PLACES[self.place].0
    }

    pub fn id(&self) -> String {
        let (project, location, name) = PLACES[self.place];
        format!("projects/{project}/{location}/instanceGroupManagers/{name}")
    }

    pub fn token(&self) -> &'static str {
        if PLACES[self.place].1.starts_with("regions") { REGIONAL } else { ZONAL }
    }

    pub fn unavailable(&self) -> usize {
        if self.kind == Kind::Surging { 0 } else { 3 }
    }

    pub fn policy_type(&self) -> &'static str {
        if self.kind == Kind::Opportunistic { "OPPORTUNISTIC" } else { "PROACTIVE" }
    }

    pub fn inputs(&self) -> Json {
        let (project, location, name) = PLACES[self.place];
        let (scope, location) = location.split_once('/').unwrap();
        let inputs = json!({
            "name": name, "project": project, scope.trim_end_matches('s'): location, "baseInstanceName": name,
            "description": "ours", "targetSize": SIZE, "releasedByFleet": true,
            "versions": [{ "instanceTemplate": format!("projects/{project}/global/instanceTemplates/{}", self.template) }],
            "allInstancesConfig": self.secret.map(|number| json!({ "metadata": { "token": secret(format!("{MARKER}-{number}")) } })),
            "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 120 },
            "updatePolicy": {
                "type": self.policy_type(), "minimalAction": "REPLACE",
                "maxSurgeFixed": 3 - self.unavailable(), "maxUnavailableFixed": self.unavailable(),
            },
        });
        with(&inputs, self.more.clone().unwrap_or(json!({})))
    }
}

impl Program {
    /// One group in the first wave, two in the second and one in the third, each of another kind.
    pub fn usual() -> Self {
        let layout = [(Kind::Surging, 1), (Kind::Opportunistic, 2), (Kind::Dipping, 2), (Kind::Surging, 3)];
        let group = |(place, (kind, wave))| Group { place, kind, wave, template: "good-0".into(), ..Group::default() };
        Self { groups: layout.into_iter().enumerate().map(group).collect(), wave_bake: 90, ..Self::default() }
    }

    /// Each group gets the template at its place.
    pub fn on(&self, templates: [&str; 4]) -> Self {
        self.edited(|program| {
            program.groups.iter_mut().for_each(|group| group.template = templates[group.place].into())
        })
    }

    pub fn edited(&self, edit: impl FnOnce(&mut Self)) -> Self {
        let mut program = self.clone();
        edit(&mut program);
        program
    }

    /// `releases` are the groups' outputs.
    pub fn fleet_inputs(&self, releases: &[Json]) -> Json {
        let wave = |number| {
            let groups: Vec<_> = self
                .groups
                .iter()
                .zip(releases)
                .filter(|(group, _)| group.wave == number)
                .map(|(_, release)| release)
                .collect();
            json!({ "groups": groups, "bakeSec": self.wave_bake, "requireApproval": self.approved_wave == Some(number) })
        };
        let last = self.groups.iter().map(|group| group.wave).max().unwrap();
        let query = json!({
            "query": r#"errors{instance_name=~"{{newNames}}"}"#, "max": 0.01, "url": "http://127.0.0.1:1/prometheus",
            "headers": { "Authorization": secret(format!("Bearer {MARKER}")) },
        });
        let rollout = json!({
            "stages": STAGES.map(|(instances, bake)| json!({ "instances": instances, "bakeSec": bake })),
            "checks": [{ "name": "errors", "prometheus": query }],
            "onFailure": self.holds.then_some("HOLD"),
        });
        json!({ "waves": (1..=last).map(wave).collect::<Vec<_>>(), "rollout": with(&rollout, self.more.clone().unwrap_or(json!({}))) })
    }
}
