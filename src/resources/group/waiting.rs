//! `waitForInstances`: polls the group, and asks about its VMs only when there is something to explain.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::fleet::{list_errors, list_vms, status_of};
use crate::google::Api;
use crate::lifecycle::{Error, Run};
use crate::rollout::{Advance, Census, Goal, GroupStatus, Settings, Troubles, Vm};
use crate::runtime::{Progress, Repeat, explain, span, wait};

/// The pauses between lists, in beats of the pace. A list of VMs that the group's counters call for may come sooner.
const VMS_AT_MOST_EVERY: u32 = 2;
const VMS_AT_LEAST_EVERY: u32 = 20;
const ERRORS_EVERY: u32 = 4;

/// The lists only explain, so their failure must not hold the wait up.
const LIST_PATIENCE: Duration = Duration::from_secs(20);

pub async fn wait_for_instances(run: &mut Run) -> Result<(), Error> {
    if !run.wanted.get("waitForInstances").is_true() {
        return Ok(());
    }
    let api = run.api().clone();
    let mut watch = Watch::new(run);
    let outcome = wait(&api.task, api.pace(), &mut watch).await;
    outcome.map_err(|cause| {
        let outputs = watch.run.outputs();
        let census = Census { settings: Settings(&outputs), status: &watch.status, vms: watch.vms.as_deref() };
        cause.with_details(census.report(&watch.troubles))
    })
}

struct Watch<'a> {
    run: &'a mut Run,
    goal: Goal,
    began: Instant,
    is_fresh: bool,
    status: GroupStatus,
    status_changed: Instant,
    vms: Option<Vec<Vm>>,
    vms_listed: Option<Instant>,
    errors_listed: Option<Instant>,
    /// By Google's clock. If this run has changed nothing, the newest error at the first look.
    since: Option<Timestamp>,
    troubles: Troubles,
    warned_of: BTreeSet<String>,
    advance: Advance,
}

impl<'a> Watch<'a> {
    fn new(run: &'a mut Run) -> Self {
        Self {
            goal: if run.wanted.get("waitForInstancesStatus").is("UPDATED") { Goal::Updated } else { Goal::Stable },
            since: run.first_change,
            run,
            began: Instant::now(),
            is_fresh: true,
            status: GroupStatus::default(),
            status_changed: Instant::now(),
            vms: None,
            vms_listed: None,
            errors_listed: None,
            troubles: Troubles::default(),
            warned_of: BTreeSet::new(),
            advance: Advance::default(),
        }
    }

    fn is_due(&self, last: Option<Instant>, beats: u32) -> bool {
        last.is_none_or(|last| last.elapsed() >= self.run.api().pace().beat() * beats)
    }

    async fn list_vms_if_due(&mut self, api: &Api) {
        let is_news = self.vms_listed.is_none_or(|listed| listed < self.status_changed);
        if self.is_due(self.vms_listed, if is_news { VMS_AT_MOST_EVERY } else { VMS_AT_LEAST_EVERY }) {
            self.vms_listed = Some(Instant::now());
            match list_vms(api, self.run.address()).await {
                Ok(vms) => self.vms = Some(vms),
                Err(error) => tracing::debug!(cause = explain(&error), "no list of VMs"),
            }
        }
    }

    async fn list_errors_if_due(&mut self, api: &Api, settings: Settings<'_>) {
        let is_stuck = self.status.is_acting() && self.is_due(Some(self.status_changed), ERRORS_EVERY);
        let has_failed = self.vms.iter().flatten().any(|vm| vm.last_error().is_some());
        if !(is_stuck || has_failed || self.since.is_none()) {
            self.troubles = Troubles::default();
        } else if self.is_due(self.errors_listed, ERRORS_EVERY) {
            self.errors_listed = Some(Instant::now());
            match list_errors(api, self.run.address()).await {
                Ok(errors) => {
                    let newest = errors.iter().map(|error| error.timestamp).max().unwrap_or_default();
                    let since =
                        *self.since.get_or_insert(newest.saturating_add(Duration::from_nanos(1)).unwrap_or(newest));
                    self.troubles = Troubles::of(&errors, since, settings);
                }
                Err(error) => tracing::debug!(cause = explain(&error), "no list of errors"),
            }
        }
        for (key, line) in self.troubles.lines() {
            if self.warned_of.insert(key.to_owned()) && !self.troubles.are_incurable() {
                api.task.reporter.warn(&line);
            }
        }
    }
}

impl Repeat for Watch<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        if !std::mem::take(&mut self.is_fresh) {
            self.run.observe().await?;
        }
        let (outputs, status) = (self.run.outputs(), status_of(self.run.object())?);
        let settings = Settings(&outputs);
        if status.is_ready(self.goal, settings) {
            return Ok(Progress::Done(()));
        }
        if status != self.status {
            (self.status, self.status_changed) = (status, Instant::now());
        }
        let api = self.run.api().within(self.run.api().task.at_most(LIST_PATIENCE));
        self.list_vms_if_due(&api).await;
        self.list_errors_if_due(&api, settings).await;

        let census = Census { settings, status: &self.status, vms: self.vms.as_deref() };
        let stagnant = self.advance.stagnant_for(census.score(), self.began.elapsed());
        if self.troubles.are_incurable() {
            return Err(Error::Unready("its VMs fail with an error that trying again cannot cure".into()));
        }
        if let Some(deadline) =
            Settings(&self.run.wanted).progress_deadline(false).filter(|deadline| stagnant >= *deadline)
        {
            let problem =
                format!("nothing has advanced for {}, its progressDeadlineSec ({})", span(deadline), census.summary());
            return Err(Error::Unready(problem));
        }
        Ok(Progress::Pending(
            [census.summary()].into_iter().chain(self.troubles.headline()).collect::<Vec<_>>().join("; "),
        ))
    }
}
