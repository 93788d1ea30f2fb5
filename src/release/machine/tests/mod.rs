//! The machine alone: a test says what the list of VMs shows, and checks what the machine does next.

mod back;
mod balancers;
mod forward;
mod others;
mod requests;
mod surge;

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{Command, Ending, Machine, Observation, Outcome};
use crate::fleet::{Action, Amount, BalancerHealth, Group, Unready, UpdatePolicy, Version, Vm};
use crate::google::last_segment;
use crate::release::{
    Description, Extent, Goal, HealthCheck, Journal, Method, Phase, SameContent, Setup, Spec, Stage, Timing, Verdict,
};

const RELEASE: &str = "0123abcd";
const OLD: &str = "";
const NEW: &str = "mig-0123abcd";
/// Longer than a list can lag.
const A_WHILE: u64 = 20;

/// What the list shows of a VM.
#[derive(Clone, Copy)]
enum Is {
    Serving,
    Verifying,
    Unhealthy,
    Recreating,
    StockedOut,
    WithoutImage,
    /// It is being verified, and reads UNHEALTHY as a new VM may.
    Starting,
    /// It has passed the check, and waits out `minReadySec`.
    Settling,
    /// It is alive, and a load balancer calls it unhealthy.
    NotReady,
}

fn vm(name: &str, version: &str, is: Is) -> Vm {
    let (action, health) = match is {
        Is::Serving | Is::NotReady => ("NONE", Some("HEALTHY")),
        Is::Starting => ("VERIFYING", Some("UNHEALTHY")),
        Is::Settling => ("VERIFYING", Some("HEALTHY")),
        Is::Verifying => ("VERIFYING", Some("UNKNOWN")),
        Is::Unhealthy => ("NONE", Some("UNHEALTHY")),
        Is::Recreating | Is::StockedOut | Is::WithoutImage => ("RECREATING", None),
    };
    let mut vm = json!({ "instance": format!("zones/a/instances/{name}"), "currentAction": action });
    vm["version"] = json!({ "name": version });
    if let Some(health) = health {
        vm["id"] = json!(format!("{name}-{version}"));
        vm["instanceStatus"] = json!("RUNNING");
        vm["instanceHealth"] = json!([{ "detailedHealthState": health }]);
    }
    let error = match is {
        Is::StockedOut => Some("ZONE_RESOURCE_POOL_EXHAUSTED"),
        Is::WithoutImage => Some("RESOURCE_NOT_FOUND"),
        _ => None,
    };
    if let Some(code) = error {
        vm["lastAttempt"]["errors"]["errors"] = json!([{ "code": code, "message": "none" }]);
    }
    let mut vm: Vm = serde_json::from_value(vm).unwrap();
    let balancer = "backend service web".into();
    let unready = Unready { balancer, health: BalancerHealth::Unhealthy, has_had_healthy_vm: true };
    vm.unready = matches!(is, Is::NotReady).then_some(unready);
    vm
}

fn stage(extent: Extent, bake: u64) -> Stage {
    Stage { extent, bake: Duration::from_secs(bake), ..Stage::default() }
}

/// A release by name of one stage, with this unavailable budget and a surge of 1.
fn spec(unavailable: usize) -> Spec {
    let policy = UpdatePolicy {
        is_proactive: false,
        minimal_action: Action::Replace,
        most_disruptive_action: None,
        recreates: false,
        surge: Amount::Fixed(1),
        unavailable: Amount::Fixed(unavailable),
        min_ready_sec: 0,
    };
    let setup = |template: &str, name: &str| {
        let version = Version { template: template.into(), name: name.into(), size: None };
        Setup { versions: vec![version], policy, settings: vec![json!({})] }
    };
    let journal = Journal { release: RELEASE.into(), run: Some("this-run".into()), ..Journal::default() };
    Spec {
        goal: Goal::Release,
        journal: Journal { phase: Phase::Updating, undo: Action::Replace, ..journal },
        found_release: None,
        planned_for: None,
        follows_a_run: false,
        rolls_back_superseded: false,
        target: setup("v2", NEW),
        last_good: setup("v1", OLD),
        least_action: Action::Replace,
        most_action: Action::Replace,
        stages: vec![stage(Extent::All, 0)],
        approval: None,
        approval_wait: Duration::ZERO,
        same_content: SameContent::default(),
        superseded_restore: None,
        keeps_journal: false,
        rolls_back: true,
        most_unavailable: None,
        can_surge: unavailable == 0,
        can_name_vms: true,
        wants_no_vms: false,
        health_check: Some(HealthCheck { name: "alive".into(), initial_delay: Duration::from_secs(60) }),
        changes_health_check: false,
        is_preemptible: false,
        max_unhealthy: Amount::Fixed(0),
        balancer_wait: None,
        has_final_measurement: false,
        refusal_keys: vec!["health-key".into()],
        timing: Timing::new(jiff::Timestamp::UNIX_EPOCH, crate::runtime::Pace::default(), Duration::from_secs(600)),
    }
}

/// The same, where Google moves the VMs to a second version.
fn by_google(mut spec: Spec) -> Spec {
    spec.journal.method = Method::SecondVersion;
    spec.target.policy.is_proactive = true;
    spec.last_good.policy.is_proactive = true;
    spec
}

/// A group that takes every patch, and whose VMs change only when the test says so.
struct Bench {
    machine: Machine,
    group: Json,
    vms: Vec<Vm>,
    now: Duration,
    balancer_problem: Option<&'static str>,
}

impl Bench {
    fn new(spec: Spec, vms: impl Into<Vec<Vm>>) -> Self {
        let vms = vms.into();
        let policy = spec.last_good.policy;
        let (Amount::Fixed(surge), Amount::Fixed(unavailable)) = (policy.surge, policy.unavailable) else { panic!() };
        let group = json!({
            "targetSize": vms.len(),
            "versions": [{ "instanceTemplate": "v1" }],
            "updatePolicy": {
                "type": if policy.is_proactive { "PROACTIVE" } else { "OPPORTUNISTIC" },
                "minimalAction": "REPLACE",
                "maxSurge": { "fixed": surge },
                "maxUnavailable": { "fixed": unavailable },
            },
        });
        Self { machine: Machine::new(spec), group, vms, now: Duration::ZERO, balancer_problem: None }
    }

    /// One look.
    fn next(&mut self) -> Command {
        let group = Group::from_reply(&self.group).unwrap();
        let verdicts: &[Verdict] = &[];
        let usual_gap = Duration::from_secs(A_WHILE);
        let Self { vms, now, balancer_problem, .. } = self;
        self.machine.next(&Observation {
            group: &group,
            vms,
            verdicts,
            balancer_problem: *balancer_problem,
            now: *now,
            usual_gap,
        })
    }

    /// Carries out commands up to the first that is about VMs, a wait or the end, which it returns.
    fn act_until_vms_are_concerned(&mut self) -> Command {
        loop {
            let command = self.next();
            match &command {
                Command::Patch(body) => merge(&mut self.group, body),
                Command::Stop => self.stop(),
                Command::FindTemplates(_) => {}
                _ => return command,
            }
            self.machine.record(&command, Outcome::Done, self.now);
        }
    }

    /// The same, but it carries that command out too, and returns it in words.
    fn act(&mut self) -> String {
        let command = self.act_until_vms_are_concerned();
        let names = |links: &[String]| links.iter().map(|link| last_segment(link)).collect::<Vec<_>>().join(" ");
        let words = match &command {
            Command::Update { vms, .. } => format!("update {}", names(vms)),
            Command::Delete(vms) => {
                self.group["targetSize"] = json!(self.size() - vms.len());
                format!("delete {}", names(vms))
            }
            other => return format!("{other:?}").to_lowercase(),
        };
        self.machine.record(&command, Outcome::Done, self.now);
        words
    }

    fn stop(&mut self) {
        let group = Group::from_reply(&self.group).unwrap();
        if let Some(body) = self.machine.stop_patch(&group, &self.vms, true) {
            merge(&mut self.group, &body);
            self.machine.confirm_stop();
        }
    }

    fn after(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        self
    }

    /// The list shows this VM so from now on.
    fn show(&mut self, name: &str, version: &str, is: Is) -> &mut Self {
        self.vms.retain(|other| other.name() != name);
        self.vms.push(vm(name, version, is));
        self
    }

    fn size(&self) -> usize {
        self.group["targetSize"].as_u64().unwrap() as usize
    }

    fn journal(&self) -> Journal {
        Description::parse(self.group["description"].as_str().unwrap()).journal.unwrap()
    }

    fn set_journal(&mut self, journal: &Journal) {
        self.group["description"] = json!(Description::compose("", Some(journal)));
    }

    fn unavailable_budget(&self) -> &Json {
        &self.group["updatePolicy"]["maxUnavailable"]["fixed"]
    }
}

fn merge(object: &mut Json, patch: &Json) {
    match patch.as_object() {
        Some(members) => members.iter().for_each(|(key, value)| merge(&mut object[key], value)),
        None => object.clone_from(patch),
    }
}

fn ended(ending: Ending) -> String {
    format!("{:?}", Command::End(ending)).to_lowercase()
}
