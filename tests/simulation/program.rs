//! A program for one group, in the terms that the oracle judges by.

use serde_json::{Value as Json, json};

use crate::support::{MARKER, REGIONAL, ZONAL, secret, with};

pub const ZONES: [&str; 3] = ["us-central1-b", "us-central1-c", "us-central1-f"];
pub const CHECK_URL: &str = "http://127.0.0.1:1/errors";

/// `v1` and `v2` differ in metadata alone, `v3` in its machine type, and `v4` and `v5` in their images.
pub const GOOD_TEMPLATES: [&str; 5] = ["v1", "v2", "v3", "v4", "v5"];
/// It has all the properties of `v1`.
pub const TWIN: &str = "v1-again";
/// Its VMs pass the group's health check, and never a load balancer's.
pub const NOT_READY: &str = "not-ready";
/// Its VMs pass a load balancer's check three minutes after they boot.
pub const WARMS_UP: &str = "warms-up";
/// `errors` stays healthy, and makes the check URL and every check fail.
pub const BAD_TEMPLATES: [&str; 5] = ["unhealthy", "sours", "bad-zone", "bad-image", "errors"];

/// What a group is for its whole life.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Plain,
    Stateful,
    Standby,
    Autoscaled,
    Flexible,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Fixed(usize),
    Percent(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub proactive: bool,
    pub action: &'static str,
    pub recreates: bool,
    pub surge: Amount,
    pub unavailable: Amount,
    pub min_ready: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollout {
    /// Each with its bake, in seconds.
    pub stages: Vec<(Amount, u64)>,
    pub bake: u64,
    /// In place of the stages: the first zone with a bake of a minute, and the second with an approval.
    pub follows_plan: bool,
    pub approval: Option<String>,
    pub first_stage_needs_approval: bool,
    pub approval_wait: u64,
    pub window: usize,
    pub has_check_url: bool,
    pub check: Option<Check>,
    pub asks_balancer: bool,
    pub max_unhealthy: usize,
    pub on_failure: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Check {
    pub kind: CheckKind,
    pub initial_delay: u64,
    pub is_dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckKind {
    CloudMonitoring,
    Prometheus,
    Alerts,
    Http,
}

/// What a release brings to a VM.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub template: &'static str,
    pub version_name: Option<&'static str>,
    pub label: Option<u32>,
    pub secret: Option<u32>,
    pub restart: Option<u32>,
    pub recreate: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub is_regional: bool,
    pub kind: Kind,
    pub content: Content,
    /// The template is given by its numeric id.
    pub by_number: bool,
    pub size: usize,
    pub description: Option<&'static str>,
    pub policy: Policy,
    pub health_check: Option<&'static str>,
    pub initial_delay: u64,
    pub repairs: bool,
    pub updates_on_repair: bool,
    pub scales_from_standby: bool,
    /// The delete rule of a stateful group's disk.
    pub deletes_disks: bool,
    pub rollout: Option<Rollout>,
    pub waits: bool,
}

/// One stage, as the oracle needs it.
#[derive(Clone, Debug)]
pub struct Stage {
    pub reach: Reach,
    pub bake: u64,
    pub needs_approval: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Share(Amount),
    /// So many of the zones, in order.
    Zones(usize),
    All,
}

impl Program {
    /// Six healed VMs in one zone, which surge by two and go in stages of 1, 3 and 6 with bakes of two minutes.
    pub fn usual() -> Self {
        let policy = Policy {
            proactive: true,
            action: "REPLACE",
            recreates: false,
            surge: Amount::Fixed(2),
            unavailable: Amount::Fixed(0),
            min_ready: 0,
        };
        let stages = vec![(Amount::Fixed(1), 120), (Amount::Percent(50), 120)];
        Self {
            is_regional: false,
            kind: Kind::Plain,
            content: Content { template: "v1", ..Content::default() },
            by_number: false,
            size: 6,
            description: None,
            policy,
            health_check: Some("alive"),
            initial_delay: 120,
            repairs: true,
            updates_on_repair: false,
            scales_from_standby: false,
            deletes_disks: false,
            rollout: Some(Rollout { stages, ..Rollout::default() }),
            waits: false,
        }
    }

    pub fn token(&self) -> &'static str {
        if self.is_regional { REGIONAL } else { ZONAL }
    }

    pub fn zone_count(&self) -> usize {
        if self.is_regional { ZONES.len() } else { 1 }
    }

    pub fn is_good(&self) -> bool {
        GOOD_TEMPLATES.contains(&self.content.template) || [TWIN, WARMS_UP].contains(&self.content.template)
    }

    pub fn asks_balancer(&self) -> bool {
        self.rollout.as_ref().is_some_and(|rollout| rollout.asks_balancer)
    }

    /// Whether a bake needs a pass from a check or the check URL.
    pub fn has_check(&self) -> bool {
        let has_say = |rollout: &Rollout| rollout.has_check_url || rollout.check.is_some_and(|check| !check.is_dry_run);
        self.rollout.as_ref().is_some_and(has_say)
    }

    pub fn needs_approval(&self) -> bool {
        self.stages().iter().any(|stage| stage.needs_approval)
    }

    pub fn stages(&self) -> Vec<Stage> {
        let rollout = self.rollout.clone().unwrap_or_default();
        let stage = |reach, bake, needs_approval| Stage { reach, bake, needs_approval };
        let mut stages: Vec<_> = match rollout.follows_plan {
            true => vec![stage(Reach::Zones(1), 60, false), stage(Reach::Zones(2), 0, true)],
            false => rollout.stages.iter().map(|(share, bake)| stage(Reach::Share(*share), *bake, false)).collect(),
        };
        if let Some(first) = stages.first_mut().filter(|_| !rollout.follows_plan) {
            first.needs_approval = rollout.first_stage_needs_approval;
        }
        stages.push(stage(Reach::All, rollout.bake, false));
        stages
    }

    /// `template` is its link, by name or by number.
    pub fn inputs(&self, template: &str) -> Json {
        let Content { version_name, label, restart, recreate, .. } = &self.content;
        let text = |number: &Option<u32>| number.map(|number| number.to_string());
        let labels = label.map(|label| json!({ "release": label.to_string() }));
        let metadata = self.content.secret.map(|number| json!({ "token": secret(format!("{MARKER}-{number}")) }));
        let delete_rule = if self.deletes_disks { "ON_PERMANENT_INSTANCE_DELETION" } else { "NEVER" };
        let mut inputs = json!({
            "name": "web",
            "baseInstanceName": "web",
            "description": self.description,
            "targetSize": self.size,
            "versions": [{ "instanceTemplate": template, "name": version_name }],
            "allInstancesConfig": { "labels": labels, "metadata": metadata },
            "restartTrigger": text(restart),
            "recreateTrigger": text(recreate),
            "updatePolicy": self.update_policy(),
            "autoHealingPolicies": self.health_check.map(|check| json!({ "healthCheck": check, "initialDelaySec": self.initial_delay })),
            "instanceLifecyclePolicy": {
                "defaultActionOnFailure": if self.repairs { "REPAIR" } else { "DO_NOTHING" },
                "forceUpdateOnRepair": if self.updates_on_repair { "YES" } else { "NO" },
            },
            "rollout": self.rollout.as_ref().map(Rollout::inputs),
            "waitForInstances": self.waits,
        });
        match self.kind {
            Kind::Plain | Kind::Autoscaled => {}
            Kind::Stateful => inputs["statefulDisks"] = json!([{ "deviceName": "data", "deleteRule": delete_rule }]),
            Kind::Standby => {
                inputs["targetStoppedSize"] = json!(2);
                inputs["standbyPolicy"] =
                    json!({ "mode": if self.scales_from_standby { "SCALE_OUT_POOL" } else { "MANUAL" } });
            }
            Kind::Flexible => {
                inputs["distributionPolicyTargetShape"] = json!("BALANCED");
                let selections = json!([{ "name": "any", "machineTypes": ["e2-small"] }]);
                inputs["instanceFlexibilityPolicy"] = json!({ "instanceSelections": selections });
            }
        }
        inputs
    }

    fn update_policy(&self) -> Json {
        let Policy { proactive, action, recreates, surge, unavailable, min_ready } = &self.policy;
        let mut policy = json!({
            "type": if *proactive { "PROACTIVE" } else { "OPPORTUNISTIC" },
            "minimalAction": action,
            "replacementMethod": if *recreates { "RECREATE" } else { "SUBSTITUTE" },
            "minReadySec": min_ready,
        });
        for (name, amount) in [("maxSurge", surge), ("maxUnavailable", unavailable)] {
            match amount {
                Amount::Fixed(count) => policy[format!("{name}Fixed")] = json!(count),
                Amount::Percent(percent) => policy[format!("{name}Percent")] = json!(percent),
            }
        }
        if self.is_regional && matches!(self.kind, Kind::Stateful | Kind::Flexible) {
            policy["instanceRedistributionType"] = json!("NONE");
        }
        policy
    }
}

/// The name of the first template that has this one's properties.
pub fn original(template: &str) -> &str {
    if template == TWIN { "v1" } else { template }
}

impl Content {
    /// Whether a VM could tell the two apart.
    pub fn is_like(&self, other: &Self) -> bool {
        (original(self.template), self.label, self.secret) == (original(other.template), other.label, other.secret)
    }
}

impl Rollout {
    fn inputs(&self) -> Json {
        let stage = |(share, bake): &(Amount, u64)| match share {
            Amount::Fixed(count) => json!({ "instances": count, "bakeSec": bake }),
            Amount::Percent(percent) => json!({ "percent": percent, "bakeSec": bake }),
        };
        let mut stages: Vec<_> = self.stages.iter().map(stage).collect();
        if let Some(first) = stages.first_mut() {
            first["requireApproval"] = json!(self.first_stage_needs_approval);
        }
        json!({
            "stages": (!self.follows_plan).then_some(stages),
            "approvalWaitSec": self.approval_wait,
            "rollbackWindow": self.window,
            "plan": self.follows_plan.then_some("waves"),
            "approval": self.approval,
            "bakeSec": self.bake,
            "checkUrls": self.has_check_url.then_some([CHECK_URL]),
            "checks": self.check.map(|check| [check.inputs()]),
            "loadBalancerHealth": self.asks_balancer.then_some(true),
            "maxUnhealthy": self.max_unhealthy,
            "onFailure": self.on_failure,
        })
    }
}

impl Check {
    pub fn of(kind: CheckKind) -> Self {
        Self { kind, initial_delay: 0, is_dry_run: false }
    }

    fn inputs(self) -> Json {
        let headers = json!({ "Authorization": secret(format!("Bearer {MARKER}-of-a-check")) });
        let query = json!({ "query": r#"errors{instance_name=~"{{newNames}}"}"#, "max": 0.01 });
        let own_server = json!({ "url": "http://127.0.0.1:1/prometheus", "headers": headers });
        let source = match self.kind {
            CheckKind::CloudMonitoring => json!({ "prometheus": query }),
            CheckKind::Prometheus => json!({ "prometheus": with(&query, own_server) }),
            CheckKind::Alerts => json!({ "alerts": { "policies": ["1"] } }),
            CheckKind::Http => json!({ "http": { "url": CHECK_URL, "headers": headers } }),
        };
        with(&source, json!({ "name": "errors", "initialDelaySec": self.initial_delay, "dryRun": self.is_dry_run }))
    }
}
