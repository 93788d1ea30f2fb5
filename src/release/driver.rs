//! The loop of a release: look at the group, ask the machine, and do what it says.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::gates::Balancers;
use super::lockstep::Participant;
use super::{
    Command, Ending, Failure, Gate, Journal, Machine, Observation, Outcome, Port, Readings, Spec, Status, Verdict,
};
use crate::fleet::{Group, Vm};
use crate::google::{Condition, Error, Waiter, pages_for};
use crate::runtime::{Progress, Repeat, Retry, Retryable, Stopwatch, Task, explain, wait};

/// A request to change something is decided on one look, so it is not repeated for long. The next look decides again.
const MUTATION_RETRIES: Duration = Duration::from_secs(8);
/// For the stop after Ctrl-C, a timeout or an error. Pulumi waits for it.
const STOP_LIMIT: Duration = Duration::from_secs(30);
/// How often a stop is tried under the fingerprint, before it goes without.
const GUARDED_STOPS: usize = 2;
/// For a read around a stop, which can do without.
const STOP_READ_LIMIT: Duration = Duration::from_secs(2);
/// Looks that may follow each other without a pause, because the one before changed something.
const LOOKS_IN_A_ROW: usize = 4;
/// The pause between looks during a bake that is not about to end, if a tick is no longer than a second.
const QUIET_TICKS: u32 = 3;

/// How a run ended.
pub struct Report {
    pub began: jiff::Timestamp,
    /// An error is Ctrl-C, a timeout, or a request that Google refused or did not answer.
    pub ending: Result<Ending, Error>,
    /// Why the release failed, if it did.
    pub failure: Option<Failure>,
    /// The key under which it is to be refused from now on.
    pub refusal: Option<String>,
    pub status: Status,
    /// The latest measurement of each check.
    pub measurements: Vec<String>,
    /// `None` once the release is closed.
    pub journal: Option<Journal>,
    /// Why VMs may go on moving, up to the size of the current stage.
    pub unsent_stop: Option<Error>,
    /// Another run has taken the group over since the stop, so VMs may be moving again.
    pub has_successor: bool,
}

/// Carries out `spec` on the `group`, as it was last read. However that ends, no further VM begins to move afterwards.
/// A group that is released with others has its place `in_fleet`.
pub async fn drive(
    port: &mut Port,
    group: Group,
    spec: Spec,
    gates: Vec<Box<dyn Gate>>,
    in_fleet: Option<Participant>,
) -> Report {
    let api = port.api().clone();
    let began = spec.timing.began;
    let mut driver = Driver {
        waiter: api.join_shared_poll(port.address()),
        task: api.task.clone(),
        request_limit: spec.timing.progress_deadline.max(crate::http::REQUEST_TIMEOUT),
        port,
        gates,
        balancers: spec.balancer_wait.map(|_| Balancers::new(&spec.timing)),
        machine: Machine::new(spec),
        began: api.pace().scale.stopwatch(),
        group,
        vms: Vec::new(),
        in_fleet,
        rest: 1,
        next_look: Instant::now(),
        error: None,
    };
    let ending = wait(&api.task, api.pace(), &mut driver).await;
    if let Some(participant) = &driver.in_fleet {
        participant.note_end(ending.as_ref().ok().cloned());
    }
    let mut unsent_stop = None;
    if driver.machine.prepare_to_leave() {
        unsent_stop = driver.stop(&api.task.uncancellable(STOP_LIMIT)).await.err();
    }
    driver.pass_on_warnings();
    let Driver { machine, in_fleet, .. } = driver;
    if let Some(participant) = in_fleet {
        participant.note_status(machine.status());
    }
    Report {
        began,
        ending,
        failure: machine.failure(),
        refusal: machine.refusal(),
        status: machine.status(),
        journal: machine.journal(),
        measurements: machine.readings.measurements.clone(),
        unsent_stop,
        has_successor: machine.has_successor(),
    }
}

struct Driver<'a> {
    port: &'a mut Port,
    task: Task,
    /// For one request or operation.
    request_limit: Duration,
    gates: Vec<Box<dyn Gate>>,
    balancers: Option<Balancers>,
    machine: Machine,
    waiter: Waiter,
    began: Stopwatch,
    group: Group,
    vms: Vec<Vm>,
    /// The ticks between the previous look and this one.
    rest: u32,
    in_fleet: Option<Participant>,
    /// In a fleet, news from another group brings it forward.
    next_look: Instant,
    /// The latest that Google answered with.
    error: Option<Error>,
}

impl Repeat for Driver<'_> {
    type Output = Result<Progress<Ending>, Error>;

    async fn once(&mut self) -> Self::Output {
        let began = Instant::now();
        if self.in_fleet.as_ref().is_some_and(|participant| began < self.next_look && !participant.has_news()) {
            return Ok(self.pending());
        }
        for _ in 0..LOOKS_IN_A_ROW {
            let command = self.look().await?;
            self.pass_on_warnings();
            match command {
                Command::Wait => break,
                Command::End(ending) => return Ok(Progress::Done(ending)),
                Command::GiveUp => return self.error.take().map_or(Ok(Progress::Done(Ending::Vanished)), Err),
                _ if self.carry_out(&command).await? => {}
                _ => break,
            }
        }
        // A release needs its own list of VMs, which cannot be shared. So when many run at once, each looks less often.
        let pace = self.port.api().pace();
        let tick = pace.program_tick();
        let is_quiet = tick <= Duration::from_secs(1) && self.machine.bake_left() > tick * (QUIET_TICKS + 1);
        let slowdown = self.in_fleet.as_ref().map_or(1, Participant::slowdown).max(self.waiter.slowdown());
        let cost = pages_for(self.vms.len()).saturating_mul(slowdown);
        self.rest = cost.max(if is_quiet { QUIET_TICKS } else { 1 });
        self.next_look = began + pace.tick() * self.rest;
        Ok(self.pending())
    }
}

impl Driver<'_> {
    fn pending(&self) -> Progress<Ending> {
        let line = self.machine.status_line();
        match &self.in_fleet {
            Some(participant) => Progress::Pending(participant.status_line(self.task.reporter.safe(&line))),
            None => Progress::PendingFor(line, self.rest),
        }
    }

    async fn look(&mut self) -> Result<Command, Error> {
        // The gates come first, so that they can fail a release even while Google does not answer.
        let asking = Instant::now();
        let verdicts = self.ask_gates().await?;
        let pace = self.port.api().pace();
        let pause = pace.longest_pause(self.rest);
        let usual_gap = pace.scale.to_program(pause * 2 + asking.elapsed() + Duration::from_secs(1));

        // A read that fails is a gap in the evidence, so the machine hears of it and nothing retries it unseen.
        let task = self.task.at_most(self.request_limit).retrying_for(Duration::ZERO);
        match self.read(&task).await {
            Ok(false) => Ok(Command::End(self.machine.vanish())),
            Ok(true) => {
                self.ask_balancers().await;
                let observation = Observation {
                    group: &self.group,
                    vms: &self.vms,
                    verdicts: &verdicts,
                    balancer_problem: self.balancers.as_ref().and_then(Balancers::problem),
                    now: self.began.elapsed(),
                    usual_gap,
                };
                Ok(decide(&mut self.machine, self.in_fleet.as_ref(), |machine| machine.next(&observation)))
            }
            Err(error) => match self.classify(error)? {
                Outcome::Refused(_) => Ok(Command::GiveUp),
                outcome => Ok(decide(&mut self.machine, self.in_fleet.as_ref(), |machine| {
                    machine.next_unobserved(outcome, &verdicts, self.began.elapsed())
                })),
            },
        }
    }

    /// Returns whether the group is still there.
    async fn read(&mut self, task: &Task) -> Result<bool, Error> {
        let Some(group) = self.port.read(task, &self.group.id).await? else { return Ok(false) };
        self.group = group;
        self.vms = self.port.list_vms(task).await?;
        Ok(true)
    }

    async fn ask_gates(&mut self) -> Result<Vec<Verdict>, Error> {
        if !self.machine.is_baking() {
            self.gates.iter_mut().for_each(|gate| gate.reset());
            return Ok(vec![Verdict::Pending("checking".into()); self.gates.len()]);
        }
        let subject = self.machine.subject(&self.port.address().name, &self.vms);
        let verdicts = try_join_all(self.gates.iter_mut().map(|gate| gate.ask(&self.task, &subject))).await?;
        self.machine.readings = Readings {
            measurements: self.gates.iter().filter_map(|gate| gate.reading()).collect(),
            advice: self.gates.iter().flat_map(|gate| gate.advice()).collect(),
        };
        Ok(verdicts)
    }

    async fn ask_balancers(&mut self) {
        let Some(balancers) = &mut self.balancers else { return };
        let now = self.began.elapsed();
        balancers.ask_if_due(self.port.api(), self.port.address(), &self.group, &self.vms, now).await;
        self.mark_vms();
    }

    fn mark_vms(&mut self) {
        let Some(balancers) = &mut self.balancers else { return };
        if let Some(warning) = balancers.mark(&mut self.vms, self.machine.is_going_back(), self.began.elapsed()) {
            self.task.reporter.warn(&warning);
        }
    }

    /// Returns whether the command succeeded.
    async fn carry_out(&mut self, command: &Command) -> Result<bool, Error> {
        let task = self.task.at_most(self.request_limit).retrying_for(MUTATION_RETRIES);
        let done = |()| Outcome::Done;
        let result = match command {
            Command::Patch(body) => self.port.patch(&task, body).await.map(done),
            Command::Stop => self.stop(&task).await.map(done),
            Command::Update { vms, least, most } => self.port.update_vms(&task, vms, *least, *most).await.map(done),
            Command::Delete(vms) => self.port.delete_vms(&task, vms).await.map(done),
            Command::FindTemplates(templates) => {
                let missing = self.port.missing_template(&task, templates).await;
                missing.map(|missing| missing.map_or(Outcome::Done, Outcome::Missing))
            }
            Command::Wait | Command::End(_) | Command::GiveUp => Ok(Outcome::Done),
        };
        let outcome = result.or_else(|error| self.classify(error))?;
        let succeeded = outcome == Outcome::Done;
        self.machine.record(command, outcome, self.began.elapsed());
        Ok(succeeded)
    }

    /// Keeps the error for the report. Only the end of the whole run is passed up.
    fn classify(&mut self, error: Error) -> Result<Outcome, Error> {
        if self.task.interruption().is_some() {
            // A run that ends in an outage should say so.
            return Err(match (error.bare_interrupt(), self.error.take()) {
                (Some(interrupt), Some(cause)) if self.machine.is_blocked_by_errors() => cause.cut_short(interrupt),
                _ => error,
            });
        }
        let cause = explain(&error);
        let may_pass = error.retry() == Retry::Yes
            || error.calls_for_new_plan() != Retry::No
            || error.is_internal()
            || matches!(error, Error::Unanswered(_) | Error::Interrupted(_) | Error::Following { .. })
            || matches!(error, Error::Stalled(_) | Error::Http(crate::http::Error::Malformed(_)));
        let outcome = if error.is(Condition::StaleFingerprint) {
            Outcome::Conflict(cause)
        } else if may_pass {
            Outcome::Unknown(cause)
        } else {
            Outcome::Refused(cause)
        };
        self.error = Some(error);
        Ok(outcome)
    }

    /// Tries hard to stop the VMs from moving, unless the group is no longer ours to stop.
    async fn stop(&mut self, task: &Task) -> Result<(), Error> {
        for _ in 0..GUARDED_STOPS {
            let is_fresh = self.read_if_possible(task).await;
            let Some(body) = self.machine.stop_patch(&self.group, &self.vms, is_fresh) else { return Ok(()) };
            match self.port.patch(&task.at_most(STOP_LIMIT / 2), &body).await {
                Ok(()) => return self.confirm_stop(task).await,
                Err(error) if error.is(Condition::StaleFingerprint) => {}
                Err(_) => break,
            }
        }
        let is_fresh = self.read_if_possible(task).await;
        let Some(body) = self.machine.bare_stop(&self.group, is_fresh) else { return Ok(()) };
        self.port.patch(task, &body).await?;
        self.confirm_stop(task).await
    }

    async fn confirm_stop(&mut self, task: &Task) -> Result<(), Error> {
        self.machine.confirm_stop();
        if self.read_if_possible(task).await {
            self.machine.observe_after_stop(&self.group, &self.vms, self.began.elapsed());
        }
        Ok(())
    }

    /// Returns whether the group, at least, was read.
    async fn read_if_possible(&mut self, task: &Task) -> bool {
        let task = task.at_most(STOP_READ_LIMIT);
        let Ok(Some(group)) = self.port.read(&task, &self.group.id).await else { return false };
        self.group = group;
        if let Ok(vms) = self.port.list_vms(&task).await {
            self.vms = vms;
            self.mark_vms();
        }
        true
    }

    fn pass_on_warnings(&mut self) {
        for warning in self.machine.take_warnings() {
            self.task.reporter.warn(&warning);
        }
    }
}

fn decide(
    machine: &mut Machine,
    in_fleet: Option<&Participant>,
    next: impl FnOnce(&mut Machine) -> Command,
) -> Command {
    match in_fleet {
        Some(participant) => participant.decide(machine, next),
        None => next(machine),
    }
}
