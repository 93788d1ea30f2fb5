//! The gate of VM health: which of a release's VMs have proved themselves and which have failed, from one look after
//! another.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Failure, Verdict};
use crate::fleet::{Amount, Unready, Vm, describe_unready, health_advice, vms};
use crate::release::{HealthCheck, Spec};
use crate::runtime::span;

/// The time that a VM gets to recover from a failed check that is old or not yet final, as a multiple of the list's lag.
const GRACE_IN_LAGS: u32 = 4;

pub struct VmHealth {
    rules: Rules,
    watched: BTreeMap<String, Watched>,
    /// How each VM was when it last lacked the release.
    earlier: BTreeMap<String, Earlier>,
    /// By VM. One that the group has healed since still counts, or a crash loop would pass.
    failures: BTreeMap<String, VmFailure>,
    last_look: Option<Duration>,
}

struct Rules {
    check: Option<HealthCheck>,
    is_preemptible: bool,
    max_unhealthy: Amount,
    /// How long a VM has to become healthy in a load balancer, and how long it may then cease to be.
    balancer_wait: Duration,
    balancer_lag: Duration,
    version_lead: Duration,
    grace: Duration,
}

#[derive(Default)]
struct Earlier {
    id: String,
    was_unhealthy: bool,
    was_moving: bool,
    error: Option<String>,
}

#[derive(Default)]
struct Watched {
    first_seen: Duration,
    /// Whether what the list says of the VM is about the release. At first it may be about what the VM had before.
    is_current: bool,
    /// An error from before, which Google goes on showing until its next attempt.
    old_error: Option<String>,
    was_unhealthy_before: bool,
    /// `None` while it is down.
    boot: Option<Boot>,
    has_served: bool,
    failed_boots: usize,
    /// It has come up and failed, as opposed to not coming up.
    is_sick: bool,
    /// It is down for a reason that says nothing of the release.
    outside_cause: Option<&'static str>,
}

struct Boot {
    id: String,
    /// The latest time at which Google's initial delay may have begun.
    since: Duration,
    was_verifying: bool,
    is_verifying: bool,
    has_served: bool,
    has_failed_check: bool,
    rejected_since: Option<Duration>,
}

struct VmFailure {
    reason: String,
    advice: Option<String>,
    blames_release: bool,
}

impl VmHealth {
    pub fn new(spec: &Spec) -> Self {
        let rules = Rules {
            check: spec.health_check.clone(),
            is_preemptible: spec.is_preemptible,
            max_unhealthy: spec.max_unhealthy,
            balancer_wait: spec.balancer_wait.unwrap_or_default(),
            balancer_lag: spec.timing.balancer_lag(),
            version_lead: spec.timing.version_lead,
            grace: spec.timing.list_lag * GRACE_IN_LAGS,
        };
        Self { rules, watched: BTreeMap::new(), earlier: BTreeMap::new(), failures: BTreeMap::new(), last_look: None }
    }

    /// One look at the running VMs that have the release, and at the others.
    pub fn observe(&mut self, updated: &[&Vm], others: &[&Vm], now: Duration) {
        for vm in others {
            // If it gets the release again, it is watched afresh.
            self.watched.remove(vm.name());
            let earlier = self.earlier.entry(vm.name().to_owned()).or_default();
            let is_unhealthy = vm.is_failing_check() || vm.rejection().is_some() || vm.current_action == "RECREATING";
            earlier.was_unhealthy = is_unhealthy || (earlier.was_unhealthy && !vm.is_serving());
            earlier.was_moving = is_moving(vm);
            earlier.id.clone_from(&vm.id);
            earlier.error = vm.last_error().map(|error| error.message.clone());
        }
        let rejects_all_others = !others.is_empty() && others.iter().all(|vm| vm.rejection().is_some());
        for vm in updated {
            self.observe_updated(vm, rejects_all_others, now);
        }
        self.last_look = Some(now);
    }

    fn observe_updated(&mut self, vm: &Vm, rejects_all_others: bool, now: Duration) {
        let earlier = self.earlier.get(vm.name());
        let is_first_look = self.last_look.is_none();
        let watched = self.watched.entry(vm.name().to_owned()).or_insert_with(|| Watched {
            first_seen: now,
            old_error: match earlier {
                Some(earlier) => earlier.error.clone(),
                None => vm.last_error().filter(|_| is_first_look).map(|error| error.message.clone()),
            },
            was_unhealthy_before: earlier.is_some_and(|earlier| earlier.was_unhealthy),
            ..Watched::default()
        });
        // A repair gives a new id too.
        let has_new_id = earlier.is_some_and(|earlier| earlier.id != vm.id && !earlier.was_unhealthy);
        // What it was doing before may go on for a moment under the new version's name.
        let has_begun = (is_moving(vm) || has_new_id) && !earlier.is_some_and(|earlier| earlier.was_moving);
        watched.is_current |= has_begun || now - watched.first_seen >= self.rules.version_lead;
        if !watched.is_current {
            return;
        }
        if let Some(mut failure) = watched.observe(vm, &self.rules, self.last_look.unwrap_or(now), now) {
            watched.is_sick |= vm.last_error().is_none();
            if watched.was_unhealthy_before && !watched.has_served && failure.blames_release {
                failure.reason += ", but it was unhealthy before it got the release";
                failure.blames_release = false;
            } else if vm.rejection().is_some_and(|rejection| rejects_all_others || !rejection.has_had_healthy_vm) {
                failure.reason += ", where no VM without the release is healthy either";
                failure.blames_release = false;
            }
            self.failures.entry(vm.name().to_owned()).or_insert(failure);
        }
    }

    /// Whether it serves with the release.
    pub fn is_healthy(&self, vm: &Vm) -> bool {
        vm.is_serving() && self.is_current(vm)
    }

    /// Whether what the list says of it is about the version that it names.
    pub fn is_current(&self, vm: &Vm) -> bool {
        self.watched.get(vm.name()).is_some_and(|watched| watched.is_current)
    }

    pub fn was_unhealthy_before(&self, vm: &Vm) -> bool {
        self.watched.get(vm.name()).is_some_and(|watched| watched.was_unhealthy_before)
    }

    pub fn is_sick(&self, vm: &Vm) -> bool {
        self.watched.get(vm.name()).is_some_and(|watched| watched.is_sick)
    }

    pub fn has_failed(&self, vm: &Vm) -> bool {
        self.failures.contains_key(vm.name())
    }

    /// Whether it serves with the release, and has never failed with it.
    pub fn is_evidence(&self, vm: &Vm) -> bool {
        self.is_healthy(vm) && !self.has_failed(vm)
    }

    /// Whether a stage need not wait for it.
    pub fn is_settled(&self, vm: &Vm) -> bool {
        self.is_healthy(vm) || self.has_failed(vm) || self.outside_cause(vm).is_some()
    }

    /// Why it is down, if that says nothing of the release.
    pub fn outside_cause(&self, vm: &Vm) -> Option<&'static str> {
        self.watched.get(vm.name())?.outside_cause
    }

    pub fn failure_count(&self) -> usize {
        self.failures.len()
    }

    pub fn blames_release(&self) -> bool {
        self.failures.values().any(|failure| failure.blames_release)
    }

    /// The stage gives the release to `stage_size` VMs.
    pub fn verdict(&self, updated: &[&Vm], stage_size: usize) -> Verdict {
        let tolerated = self.rules.max_unhealthy.at_most_of(stage_size.max(updated.len()));
        if self.failures.len() > tolerated {
            let blamed = self.failures.values().filter(|failure| failure.blames_release).count();
            return Verdict::Fail(Failure {
                reason: format!("{} with the release failed", vms(self.failures.len())),
                details: self.report(),
                blames_release: blamed > tolerated,
            });
        }
        if updated.iter().any(|vm| self.is_evidence(vm)) {
            return Verdict::Pass;
        }
        Verdict::Pending("no healthy VM has the release".into())
    }

    /// Lines that name the failed VMs, grouped by why, and then what to do.
    pub fn report(&self) -> Vec<String> {
        let reasons = self.failures.iter().map(|(name, failure)| (name.as_str(), failure.reason.clone()));
        let mut lines = describe_unready(reasons);
        lines.extend(self.failures.values().find_map(|failure| failure.advice.clone()));
        lines
    }
}

/// Verifying does not count: another health check may have begun that for the VM as it was.
fn is_moving(vm: &Vm) -> bool {
    !vm.is_idle() && !vm.is_verifying()
}

impl Watched {
    fn observe(&mut self, vm: &Vm, rules: &Rules, last_look: Duration, now: Duration) -> Option<VmFailure> {
        let is_up = vm.is_running() && (vm.is_idle() || vm.is_verifying() || vm.current_action == "REFRESHING");
        if let Some(boot) = self.boot.take_if(|boot| !is_up || boot.id != vm.id) {
            return self.went_down(vm, &boot, rules, now);
        }
        if !is_up {
            return self.is_down(vm, rules);
        }

        self.old_error = None;
        let boot = self.boot.get_or_insert_with(|| Boot::new(vm, last_look));
        // Another health check has the VM verified afresh.
        if vm.is_verifying() && !boot.is_verifying {
            *boot = Boot::new(vm, last_look);
        }
        boot.is_verifying = vm.is_verifying();
        boot.has_failed_check = vm.is_failing_check() || (boot.has_failed_check && vm.health() != Some("HEALTHY"));
        if vm.is_serving() {
            boot.has_served = true;
            boot.has_failed_check = false;
            self.has_served = true;
            self.outside_cause = None;
        }

        boot.rejected_since = vm.rejection().map(|_| boot.rejected_since.unwrap_or(now));
        if let Some((rejection, since)) = vm.rejection().zip(boot.rejected_since) {
            // A balancer notices a preemption or a deletion before the list shows it.
            let limit = if boot.has_served { rules.balancer_lag } else { rules.balancer_wait };
            return (now - since >= limit).then(|| rejected(rejection, boot.has_served, limit));
        }

        let check = rules.check.as_ref().filter(|_| vm.is_failing_check())?;
        // A new VM reads UNHEALTHY until it has been verified, so only the end of verification makes that a verdict.
        let has_failed = if vm.is_idle() {
            boot.has_served || boot.was_verifying || now - boot.since >= rules.grace
        } else {
            now - boot.since >= check.initial_delay + rules.grace
        };
        let reason = format!("{} on health check {}", vm.health().unwrap_or_default(), check.name);
        has_failed.then(|| rules.unhealthy(vm, reason))
    }

    fn went_down(&mut self, vm: &Vm, boot: &Boot, rules: &Rules, now: Duration) -> Option<VmFailure> {
        // Auto-healing recreates a VM, and does not leave it stopped.
        let is_stopped = vm.is_idle() && !vm.is_running();
        let may_be_repair = boot.has_failed_check && !is_stopped;
        if let Some(check) = rules.check.as_ref().filter(|_| may_be_repair) {
            self.failed_boots += 1;
            // Once, and before its time was up or on a Spot VM, it may have been anything.
            let had_its_time = now - boot.since >= check.initial_delay && !rules.is_preemptible;
            let reason = "never became healthy, and the group is recreating it".to_owned();
            return (had_its_time || self.failed_boots > 1).then(|| rules.unhealthy(vm, reason));
        }
        if rules.is_preemptible {
            self.outside_cause = Some("preempted");
            return None;
        }
        let reason = if is_stopped { "stopped" } else { "went down, and the group is recreating it" };
        Some(VmFailure { reason: reason.into(), advice: None, blames_release: false })
    }

    fn is_down(&mut self, vm: &Vm, rules: &Rules) -> Option<VmFailure> {
        if vm.is_idle() && !vm.id.is_empty() {
            self.outside_cause.get_or_insert(if rules.is_preemptible { "preempted" } else { "stopped" });
        }
        let error = vm.last_error().filter(|error| self.old_error.as_ref() != Some(&error.message))?;
        // Google takes a Spot VM back when it is short of them, so it may well have none to recreate it with.
        if self.outside_cause == Some("preempted") && !error.is_incurable() {
            return None;
        }
        Some(VmFailure {
            reason: format!("{}: {}", error.code, error.reason()),
            advice: error.advice().map(str::to_owned),
            blames_release: error.is_incurable(),
        })
    }
}

fn rejected(rejection: &Unready, has_served: bool, limit: Duration) -> VmFailure {
    let advice = "A VM has half of the progress deadline to become healthy in a load balancer. To allow more, raise \
                  progressDeadlineSec.";
    VmFailure {
        reason: format!("{rejection} for {}", span(Duration::from_secs(limit.as_secs().max(1)))),
        advice: (!has_served).then(|| advice.to_owned()),
        blames_release: true,
    }
}

impl Boot {
    fn new(vm: &Vm, since: Duration) -> Self {
        let is_verifying = vm.is_verifying();
        Self {
            id: vm.id.clone(),
            since,
            was_verifying: is_verifying,
            is_verifying,
            has_served: false,
            has_failed_check: false,
            rejected_since: None,
        }
    }
}

impl Rules {
    fn unhealthy(&self, vm: &Vm, reason: String) -> VmFailure {
        let advice = self.check.as_ref().map(|check| health_advice(&check.name, vm));
        VmFailure { reason, advice, blames_release: true }
    }
}
