//! Which of a release's VMs have proved themselves and which have failed, from one look after another.

use std::collections::BTreeMap;
use std::time::Duration;

use super::progress::health_advice;
use super::{Vm, some_of};

#[derive(Default)]
pub struct Gate {
    /// The name of the group's health check, and how long a new VM has to pass it.
    check: Option<(String, Duration)>,
    watched: BTreeMap<String, Watched>,
    /// The errors that VMs had before they got the release, which Google may go on showing.
    inherited: BTreeMap<String, String>,
    /// By VM. One that the group has healed since still counts, or a crash loop would pass.
    failures: BTreeMap<String, Failure>,
}

#[derive(Default)]
struct Watched {
    /// The VM's id and the time when it was first seen up, with the release on it.
    up: Option<(String, Duration)>,
    serving_looks: usize,
    has_served: bool,
    has_been_verifying: bool,
    has_failed_check: bool,
}

struct Failure {
    reason: String,
    advice: Option<String>,
}

/// Google names a VM's intended version, so one look could show the health that it had before.
const LOOKS_TO_TRUST: usize = 2;

impl Gate {
    pub fn new(check: Option<(String, Duration)>) -> Self {
        Self { check, ..Self::default() }
    }

    /// One look at the running VMs that have the release, and at the others.
    pub fn note(&mut self, updated: &[&Vm], others: &[&Vm], now: Duration) {
        let errors = others.iter().filter_map(|vm| Some((vm.name().to_owned(), vm.last_error()?.message.clone())));
        self.inherited.extend(errors);
        updated.iter().for_each(|vm| self.note_updated(vm, now));
    }

    fn note_updated(&mut self, vm: &Vm, now: Duration) {
        let failure = self.failure_of(vm, now);
        self.failures.extend(failure.filter(|_| !self.has_failed(vm)).map(|failure| (vm.name().to_owned(), failure)));

        let watched = self.watched.entry(vm.name().to_owned()).or_default();
        watched.serving_looks = if vm.is_serving() { watched.serving_looks + 1 } else { 0 };
        watched.has_served |= watched.serving_looks >= LOOKS_TO_TRUST;
        watched.has_been_verifying |= vm.is_verifying();
        watched.has_failed_check |= vm.is_verifying() && vm.is_failing_check();
        if vm.is_verifying() || vm.is_idle() {
            watched.up.get_or_insert((vm.id.clone(), now));
        } else if !watched.has_served && !watched.has_been_verifying {
            watched.up = None;
        }
    }

    fn failure_of(&self, vm: &Vm, now: Duration) -> Option<Failure> {
        if let Some(error) = vm.last_error().filter(|error| self.inherited.get(vm.name()) != Some(&error.message)) {
            return Some(Failure {
                reason: format!("{}: {}", error.code, error.reason()),
                advice: error.advice().map(str::to_owned),
            });
        }
        let watched = self.watched.get(vm.name())?;
        let (id, since) = watched.up.as_ref()?;
        let has_run = watched.has_served || watched.has_been_verifying;
        let is_overdue = self.check.as_ref().is_some_and(|(_, grace)| now.saturating_sub(*since) >= *grace);
        let starts_over = watched.has_failed_check && !vm.is_failing_check() && vm.health() != Some("HEALTHY");
        let reason = if vm.is_failing_check() && (watched.has_served || is_overdue || (has_run && vm.is_idle())) {
            format!("{} on health check {}", vm.health()?, self.check.as_ref().map_or("", |(name, _)| name))
        } else if has_run && (vm.current_action == "RECREATING" || *id != vm.id || starts_over) {
            let fault = if watched.has_failed_check { "never became healthy" } else { "went down" };
            format!("{fault}, and the group is recreating it")
        } else {
            return None;
        };
        Some(Failure { reason, advice: self.check.as_ref().map(|(check, _)| health_advice(check, vm)) })
    }

    pub fn is_proven(&self, vm: &Vm) -> bool {
        self.watched.get(vm.name()).is_some_and(|watched| watched.serving_looks >= LOOKS_TO_TRUST)
    }

    pub fn has_failed(&self, vm: &Vm) -> bool {
        self.failures.contains_key(vm.name())
    }

    pub fn failure_count(&self) -> usize {
        self.failures.len()
    }

    /// Lines that name the failed VMs, grouped by why, and then what to do.
    pub fn report(&self) -> Vec<String> {
        let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.failures
            .iter()
            .for_each(|(name, failure)| by_reason.entry(&failure.reason).or_default().push(name.as_str()));
        let lines = by_reason.iter().map(|(reason, names)| format!("  {}: {reason}", some_of(names.iter().copied())));
        lines.chain(self.failures.values().find_map(|failure| failure.advice.clone())).collect()
    }
}
