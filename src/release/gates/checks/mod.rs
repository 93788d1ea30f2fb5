//! The gates of `rollout.checks`: PromQL, alerts and HTTP.

mod alerts;
pub mod placeholders;
mod probe;
mod prometheus;
mod spec;
mod tally;

use std::time::Duration;

use async_trait::async_trait;
use tokio::task::JoinSet;
use tokio::time::timeout;

pub use self::probe::Probe;
pub use self::spec::{Bounds, Check, FailureLimit, OnNoData, Server, Source};
use self::tally::{Measurement, Outcome, Tally};
use super::{Gate, Subject, Verdict};
use crate::runtime::{Interrupt, Stopwatch, Task};

/// How long a look waits for a measurement. A slower one goes on meanwhile, so that the VMs are still watched.
const WAIT_IN_LOOK: Duration = Duration::from_secs(1);
/// For how long the trial retries a failure that may pass.
const TRIAL_PATIENCE: Duration = Duration::from_secs(20);

pub struct CheckGate {
    check: Check,
    probe: Probe,
    began: Stopwatch,
    tally: Tally,
    /// At most one measurement, with the time at which it was asked for.
    under_way: JoinSet<(Measurement, Duration)>,
    /// The kinds of measurement that this bake has warned of.
    warned: Vec<Outcome>,
    /// In this bake or an earlier one.
    was_measured: bool,
}

impl CheckGate {
    pub fn new(check: Check, probe: Probe) -> Self {
        let (tally, under_way, warned) = Default::default();
        let began = probe.api.pace().scale.stopwatch();
        Self { check, probe, began, tally, under_way, warned, was_measured: false }
    }

    fn record(&mut self, task: &Task, (measurement, asked): (Measurement, Duration)) {
        let outcome = measurement.outcome;
        self.was_measured = true;
        self.tally.record(&self.check, measurement, asked);
        if let Some(warning) = self.tally.warning(&self.check).filter(|_| !self.warned.contains(&outcome)) {
            task.reporter.warn(&warning);
            self.warned.push(outcome);
        }
    }
}

#[async_trait]
impl Gate for CheckGate {
    fn reset(&mut self) {
        (self.tally, self.under_way, self.warned) = Default::default();
    }

    async fn ask(&mut self, task: &Task, subject: &Subject) -> Result<Verdict, Interrupt> {
        let now = self.began.elapsed();
        self.tally.note_look(&self.check, subject, now);
        // The machine must hear of a failure before a later measurement can take its place.
        if let Some(Ok(measured)) = self.under_way.try_join_next() {
            self.record(task, measured);
        }
        let has_failed = matches!(self.tally.verdict(&self.check, now), Verdict::Fail(_));
        if !has_failed && self.under_way.is_empty() && self.tally.is_due(&self.check, now) {
            let measurement = self.probe.measure(&self.check.source, subject, Duration::ZERO);
            self.under_way.spawn(async move { (measurement.await, now) });
            if let Ok(Some(Ok(measured))) = task.bounded(timeout(WAIT_IN_LOOK, self.under_way.join_next())).await? {
                self.record(task, measured);
            }
        }
        if self.tally.is_missed(&self.check) && !self.was_measured && !self.warned.contains(&Outcome::Unanswered) {
            task.reporter
                .warn(&format!("the bake has ended before the dry run of check {} was measured", self.check.name));
            self.warned.push(Outcome::Unanswered);
        }
        Ok(self.tally.verdict(&self.check, now))
    }

    fn reading(&self) -> Option<String> {
        self.tally.reading(&self.check)
    }

    fn advice(&self) -> Vec<String> {
        self.tally.advice(&self.check)
    }
}

/// Asks a check once before any VM moves, and returns what would keep it from judging the release. Values are ignored.
/// `resumes_bake` says that the stage's VMs have the release already.
pub async fn try_out(check: &Check, probe: &Probe, subject: &Subject<'_>, resumes_bake: bool) -> Option<String> {
    if matches!(check.source, Source::Http(_)) {
        return None;
    }
    let Measurement { outcome, text, details } = probe.measure(&check.source, subject, TRIAL_PATIENCE).await;
    let is_obstacle = match (&check.source, outcome) {
        (_, Outcome::Unanswered) | (Source::Alerts(_), Outcome::NoData) => true,
        // The bake sees the alert before another VM moves, and takes the release back.
        (Source::Alerts(_), Outcome::Fail) => !resumes_bake,
        _ => false,
    };
    is_obstacle.then(|| [vec![format!("The check {} {text}.", check.name)], details].concat().join(" "))
}
