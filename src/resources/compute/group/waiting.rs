//! `waitForInstances`: polls the group, and asks about its VMs only when there is something to explain. Each request
//! costs a tick of the pace, so a wait never sends more than one a second.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::lists::{list_errors, list_vms, status_of};
use super::release;
use crate::fleet::{Goal, GroupSettings, GroupStatus, Pool, Recoveries, Snapshot, StallTimer, Vm, VmErrors};
use crate::google::{Api, Waiter, pages_for};
use crate::lifecycle::{Error, Run};
use crate::runtime::{Interrupt, Progress, Repeat, explain, span, wait};
use crate::value::Value;

/// The pauses between lists, in ticks of the pace. A list of VMs that the group's counters call for may come sooner.
const VMS_AT_MOST_EVERY: u32 = 2;
const VMS_AT_LEAST_EVERY: u32 = 20;
const ERRORS_EVERY: u32 = 4;
/// In case the shared list lags far behind the group.
const READ_AT_LEAST_EVERY: u32 = 30;

/// The lists only feed the status line, so a slow one must not hold the wait up.
const LIST_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn wait_for_instances(run: &mut Run) -> Result<(), Error> {
    if !run.wanted.get("waitForInstances").is_true() {
        return Ok(());
    }
    let goal = if run.wanted.get("waitForInstancesStatus").is("UPDATED") { Goal::Updated } else { Goal::Stable };
    wait_for(run, goal).await
}

/// A group is also stable while a VM that has failed its check waits for its repair.
pub async fn wait_until_serving(run: &mut Run) -> Result<(), Error> {
    wait_for(run, Goal::Serving).await
}

async fn wait_for(run: &mut Run, goal: Goal) -> Result<(), Error> {
    let api = run.api().clone();
    let mut watch = Watch::new(run, goal);
    let Err(cause) = wait(&api.task, api.pace(), &mut watch).await else { return Ok(()) };
    let outputs = watch.run.outputs();
    let lacks_lists = watch.waiter.slowdown() > 1 || watch.vms_listed.is_none();
    if lacks_lists && api.task.interruption() != Some(Interrupt::Cancelled) {
        watch.list_now(&api.within(api.task.grace_period()), GroupSettings(&outputs)).await;
    }
    Err(cause.with_details(watch.snapshot(GroupSettings(&outputs)).report(&watch.errors)))
}

struct Watch<'a> {
    run: &'a mut Run,
    goal: Goal,
    /// The group's versions when the wait began.
    versions: Value,
    waiter: Waiter,
    began: Instant,
    is_fresh: bool,
    read: Instant,
    /// How many the current look has sent.
    requests: u32,
    status: GroupStatus,
    status_changed: Instant,
    vms: Option<Vec<Vm>>,
    vms_listed: Option<Instant>,
    errors_listed: Option<Instant>,
    /// Older errors are not this run's. It is when Google took the run's first change, or else just after the newest
    /// error at the first look.
    since: Option<Timestamp>,
    errors: VmErrors,
    warned_of: BTreeSet<String>,
    stall_timer: StallTimer,
    recoveries: Recoveries,
}

impl<'a> Watch<'a> {
    fn new(run: &'a mut Run, goal: Goal) -> Self {
        Self {
            goal,
            versions: run.outputs().get("versions").clone(),
            since: run.first_change,
            waiter: run.api().join_shared_poll(run.address()),
            run,
            began: Instant::now(),
            is_fresh: true,
            read: Instant::now(),
            requests: 0,
            status: GroupStatus::default(),
            status_changed: Instant::now(),
            vms: None,
            vms_listed: None,
            errors_listed: None,
            errors: VmErrors::default(),
            warned_of: BTreeSet::new(),
            stall_timer: StallTimer::default(),
            recoveries: Recoveries::default(),
        }
    }

    /// Even the first list waits a tick after the read before it, and longer when many groups wait, to spread their requests.
    fn is_due(&self, last: Option<Instant>, ticks: u32) -> bool {
        let tick = self.run.api().pace().tick();
        let slowdown = self.waiter.slowdown();
        match last {
            Some(last) => last.elapsed() >= tick * ticks * slowdown,
            None => self.began.elapsed() >= tick * (1 + ticks * (slowdown - 1)),
        }
    }

    fn snapshot<'b>(&'b self, settings: GroupSettings<'b>) -> Snapshot<'b> {
        Snapshot { settings, status: &self.status, vms: self.vms.as_deref() }
    }

    /// How the group stands, and whether that is from a read of its own. Only such a read can end the wait.
    async fn look_at_group(&mut self) -> Result<(GroupStatus, bool), Error> {
        if !std::mem::take(&mut self.is_fresh) {
            let is_unremarkable = |listed: &GroupStatus| !listed.is_stable() || *listed == self.status;
            let listed = self.waiter.read_from_list(self.run.api()).await?.filter(is_unremarkable);
            if let Some(status) = listed.filter(|_| !self.is_due(Some(self.read), READ_AT_LEAST_EVERY)) {
                return Ok((status, false));
            }
            self.run.observe().await?;
            self.read = Instant::now();
        }
        Ok((status_of(self.run.object())?, true))
    }

    async fn serves_if_it_must(&mut self, settings: GroupSettings<'_>) -> Result<bool, Error> {
        if self.goal != Goal::Serving {
            return Ok(true);
        }
        self.vms_listed = Some(Instant::now());
        let vms = self.vms.insert(list_vms(self.run.api(), self.run.address()).await?);
        Ok(Some(vms.iter().filter(|vm| vm.is_serving()).count()) >= settings.size(Pool::Running))
    }

    /// When many groups wait, their lists can be minutes old. A failure, and its explanation, need fresh ones.
    async fn list_now(&mut self, api: &Api, settings: GroupSettings<'_>) {
        let is_recent = |listed: Instant| listed.elapsed() < api.pace().tick() * VMS_AT_MOST_EVERY;
        if !self.vms_listed.is_some_and(is_recent) {
            self.list_vms(api).await;
        }
        if self.has_failed_vm() && !self.errors_listed.is_some_and(is_recent) {
            self.list_errors(api, settings).await;
        }
    }

    fn has_failed_vm(&self) -> bool {
        self.vms.iter().flatten().any(|vm| vm.last_error().is_some())
    }

    async fn list_vms(&mut self, api: &Api) {
        self.vms_listed = Some(Instant::now());
        match list_vms(api, self.run.address()).await {
            Ok(vms) => self.vms = Some(vms),
            Err(error) => tracing::debug!(cause = explain(&error), "no list of VMs"),
        }
        self.requests += pages_for(self.vms.as_ref().map_or(0, Vec::len));
    }

    async fn list_errors(&mut self, api: &Api, settings: GroupSettings<'_>) {
        self.errors_listed = Some(Instant::now());
        self.requests += 1;
        match list_errors(api, self.run.address()).await {
            Ok(errors) => {
                let newest = errors.iter().map(|error| error.timestamp).max().unwrap_or_default();
                let since = *self.since.get_or_insert(newest.saturating_add(Duration::from_nanos(1)).unwrap_or(newest));
                self.errors = VmErrors::of(&errors, since, settings);
            }
            Err(error) => tracing::debug!(cause = explain(&error), "no list of errors"),
        }
    }

    async fn list_vms_if_due(&mut self, api: &Api) {
        let is_news = self.vms_listed.is_none_or(|listed| listed < self.status_changed);
        if self.is_due(self.vms_listed, if is_news { VMS_AT_MOST_EVERY } else { VMS_AT_LEAST_EVERY }) {
            self.list_vms(api).await;
        }
    }

    async fn list_errors_if_due(&mut self, api: &Api, settings: GroupSettings<'_>) {
        let is_stuck = self.status.is_acting() && self.is_due(Some(self.status_changed), ERRORS_EVERY);
        if !(is_stuck || self.has_failed_vm() || self.since.is_none()) {
            self.errors = VmErrors::default();
        } else if self.is_due(self.errors_listed, ERRORS_EVERY) {
            self.list_errors(api, settings).await;
        }
        self.errors.set_those_of_group(self.status.bulk_errors());
        for (key, line) in self.errors.lines() {
            if self.warned_of.insert(key.to_owned()) && !self.errors.are_incurable() {
                api.task.reporter.warn(&line);
            }
        }
    }

    /// The `progressDeadlineSec`, if nothing has advanced for that long.
    fn missed_deadline(&mut self, settings: GroupSettings) -> Option<Duration> {
        if self.recoveries.finds_new(self.vms.as_deref().unwrap_or_default()) {
            self.stall_timer = StallTimer::default();
        }
        let waited = self.run.api().pace().scale.to_program(self.began.elapsed());
        let stagnant = self.stall_timer.stagnant_for(self.snapshot(settings).score(), waited);
        let deadline = settings.progress_deadline();
        (settings.has_progress_deadline() && stagnant >= deadline).then_some(deadline)
    }
}

impl Repeat for Watch<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        self.requests = 1;
        let (status, is_own_read) = self.look_at_group().await?;
        let outputs = self.run.outputs();
        let settings = GroupSettings(&outputs);
        release::check_left_alone(self.run, &self.versions)?;
        if is_own_read && status.is_ready(self.goal, settings) && self.serves_if_it_must(settings).await? {
            return Ok(Progress::DoneWithStatus((), "stable".into()));
        }
        if status != self.status {
            self.status = status;
            self.status_changed = Instant::now();
        }
        let api = self.run.api().within(self.run.api().task.at_most(LIST_TIMEOUT));
        self.list_vms_if_due(&api).await;
        self.list_errors_if_due(&api, settings).await;
        if self.waiter.slowdown() > 1 && self.missed_deadline(settings).is_some() {
            self.list_now(&api, settings).await;
        }

        let summary = self.snapshot(settings).summary();
        if self.errors.are_incurable() {
            return Err(Error::Unready("its VMs fail with an error that trying again cannot cure".into()));
        }
        if let Some(deadline) = self.missed_deadline(settings) {
            let problem = format!("nothing has advanced for {}, its progressDeadlineSec ({summary})", span(deadline));
            return Err(Error::Unready(problem));
        }
        let line = self.errors.headline().into_iter().chain([summary]).collect::<Vec<_>>().join("; ");
        Ok(Progress::PendingFor(line, self.requests))
    }
}
