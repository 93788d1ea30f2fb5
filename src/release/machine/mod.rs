//! The machine: from one look at the group, the next thing to do. It is pure, and time is an argument.
//!
//! At each look it works out how the group should be set up, journal included, and patches what differs. Only when
//! nothing differs does it move VMs or count bake time. So the journal is always written first, and a request whose
//! outcome is unknown needs no handling of its own: the next look shows whether it is still needed.

mod approval;
mod bake;
mod close;
mod failing;
mod forward;
mod layout;
mod lockstep;
mod messages;
mod moves;
mod ownership;
mod relabel;
mod requests;
mod rollback;
mod status;
mod stop;
mod successors;
mod takeover;
#[cfg(test)]
mod tests;
mod vm_list;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value as Json;

use self::failing::FailingVms;
use self::forward::StageProgress;
use self::lockstep::InFleet;
pub use self::messages::{Command, Ending, Observation, Outcome, Readings};
use self::ownership::Written;
use self::relabel::Relabelling;
use self::rollback::Rollback;
use self::vm_list::{Requested, VmList};
use super::gates::VmHealth;
use super::{Description, Failure, Goal, Journal, Method, Phase, Spec, Surge, Verdict, release_of};
use crate::fleet::{Group, StallTimer, UpdatePolicy, Vm};

/// How often in one stage something from outside may restart the progress deadline. Without a limit, an autoscaler
/// could keep a stuck release waiting for ever.
const MOST_EXTENSIONS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
enum Mode {
    Forward,
    RollingBack,
    Paused {
        since: Duration,
        resumes: Box<Mode>,
    },
    /// Stops the VMs from moving, removes any extra ones, and ends so.
    Stopping(Ending),
    /// Leaves the group as it should stay, without a journal, and ends so.
    Closing(Ending),
    Ended(Ending),
}

pub struct Machine {
    spec: Spec,
    mode: Mode,
    /// As it should be on the group.
    journal: Journal,
    /// The spec's, with the changes that others have made since.
    target_policy: UpdatePolicy,
    good_policy: UpdatePolicy,
    written: Written,
    requested: Requested,
    health: VmHealth,
    failing: FailingVms,
    /// The id of each VM that has served since it was last seen down, by its name.
    seen_serving: BTreeMap<String, String>,
    stage: StageProgress,
    relabelling: Relabelling,
    rollback: Rollback,
    in_fleet: InFleet,
    failure: Option<Failure>,
    /// Before this, a list may not yet show what was done to the VMs.
    lists_trusted_from: Duration,
    /// The extra VMs are an earlier run's, so it is not known which they are.
    has_inherited_surge: bool,
    /// It goes on from where the journal was that the spec found.
    has_inherited_stages: bool,
    found_vms_moving: bool,
    has_found_way_back: bool,
    has_stopped: bool,
    /// Another run has had the group since this one stopped it.
    is_retaken: bool,
    is_closed: bool,
    gives_up: bool,
    progress: StallTimer,
    extensions: usize,
    lost_journals: usize,
    /// Since when the goal has looked reached, by a list that may be behind.
    done_since: Option<Duration>,
    last_look: Duration,
    last_size: Option<usize>,
    /// The error of the latest read, if it failed.
    read_error: Option<String>,
    /// The error of the latest command, until something has succeeded.
    command_error: Option<String>,
    counts: Counts,
    /// What holds things up, if it is not plain from the counts.
    remark: Option<String>,
    /// Those of the latest bake.
    pub readings: Readings,
    warnings: Vec<String>,
}

/// Of the running VMs.
#[derive(Clone, Copy, Default)]
struct Counts {
    size: usize,
    serving: usize,
    with_release: usize,
    /// Those with the release that have booted.
    booted: usize,
    healthy: usize,
}

impl Machine {
    pub fn new(spec: Spec) -> Self {
        let mut machine = Self {
            mode: Mode::Forward,
            journal: spec.journal.clone(),
            target_policy: spec.target.policy,
            good_policy: spec.last_good.policy,
            written: Written::default(),
            requested: Requested::default(),
            health: VmHealth::new(&spec),
            failing: FailingVms::default(),
            seen_serving: BTreeMap::new(),
            stage: StageProgress::resuming(&spec.journal),
            relabelling: Relabelling::new(&spec),
            rollback: Rollback::default(),
            in_fleet: InFleet::default(),
            failure: None,
            lists_trusted_from: if spec.follows_a_run { spec.timing.list_lag } else { Duration::ZERO },
            has_inherited_surge: true,
            has_inherited_stages: spec.found_release.as_ref() == Some(&spec.journal.release),
            found_vms_moving: false,
            has_found_way_back: false,
            has_stopped: false,
            is_retaken: false,
            is_closed: false,
            gives_up: false,
            progress: StallTimer::default(),
            extensions: 0,
            lost_journals: 0,
            done_since: None,
            last_look: Duration::ZERO,
            last_size: None,
            read_error: None,
            command_error: None,
            counts: Counts::default(),
            remark: None,
            readings: Readings::default(),
            warnings: Vec::new(),
            spec,
        };
        match machine.spec.goal {
            Goal::Release if machine.spec.rolls_back_superseded => machine.begin_rollback_of_superseded(),
            Goal::Release => {}
            Goal::RollBack => machine.begin_rollback(),
            Goal::Hold => machine.begin_stop(Ending::Held),
            Goal::Stop => machine.begin_stop(Ending::Paused),
            Goal::Unstage => machine.enter(Mode::Closing(Ending::Unstaged)),
        }
        machine
    }

    pub fn next(&mut self, look: &Observation) -> Command {
        let description = Description::parse(&look.group.description);
        if !self.is_closed && self.written.find_displaced(&description) && self.mode == Mode::Forward {
            self.start_over(look.now);
        }
        if !self.is_closed
            && let Some(ending) = self.check_ownership(look.group, &description)
        {
            return self.end(ending);
        }
        if self.gives_up {
            return Command::GiveUp;
        }
        if self.read_error.take().is_some() {
            self.extend_deadline();
        }
        if self.requested.find_landed(look.vms) {
            self.command_error = None;
        }
        self.follow_earlier_run(look, description.journal.as_ref());
        self.follow_journal(look, &description);
        self.follow_fleet(look.now);
        let is_first_look = self.last_size.is_none();
        let list = self.count_and_observe(look.group, look.vms, look.now);
        self.found_vms_moving |= is_first_look && !look.group.status.is_rolled_out();
        // VMs were moving before this run began, and the list may show as serving some that are down.
        let names_vms = self.journal.method == Method::ByName || !self.spec.same_content.templates.is_empty();
        if is_first_look && list.is_behind && names_vms {
            self.distrust_lists(look.now);
        }
        if is_first_look && list.extra > 0 {
            self.warnings.push(format!(
                "an earlier run left {} of a surge, so the group will go back to its size of {}",
                crate::fleet::vms(list.extra),
                list.size
            ));
        }
        self.last_look = look.now;
        self.remark = (look.now < self.lists_trusted_from).then(|| "letting the list of VMs catch up".into());
        // A mode that gives no command has handed over to another.
        loop {
            let command = match self.mode.clone() {
                Mode::Forward => self.go_forward(look, &list),
                Mode::RollingBack => self.roll_back(look, &list),
                Mode::Paused { since, .. } => self.stay_paused(since, look.now, &list),
                Mode::Stopping(ending) => Some(self.finish_stop(ending, look, &list)),
                Mode::Closing(Ending::Complete) if self.has_gained_untried_vms(&list) => {
                    self.enter(Mode::Forward);
                    None
                }
                Mode::Closing(ending) => Some(self.close(ending, look, &list)),
                Mode::Ended(ending) => Some(Command::End(ending)),
            };
            if let Some(command) = command {
                return command;
            }
        }
    }

    /// In place of `next`, when the group could not be read. Nothing is known, so nothing is sent and no time counts.
    pub fn next_unobserved(&mut self, outcome: Outcome, verdicts: &[Verdict], now: Duration) -> Command {
        self.read_error = outcome.into_error();
        self.stage.baking.interrupt();
        self.follow_fleet(now);
        if self.mode == Mode::Forward && !self.in_fleet.is_complete() {
            self.fail_if_any(&Verdict::Pass, verdicts);
        }
        let is_overdue = now.saturating_sub(self.last_look) >= self.spec.timing.progress_deadline;
        if is_overdue { Command::GiveUp } else { Command::Wait }
    }

    /// Tells the machine what became of its last command.
    pub fn record(&mut self, command: &Command, outcome: Outcome, now: Duration) {
        match (command, &outcome) {
            (Command::Patch(_), Outcome::Done) => {
                self.requested.note_patch();
                self.is_closed = self.written.confirm_last();
            }
            (Command::Patch(_), Outcome::Unknown(_)) => self.written.may_have_landed = true,
            (Command::Patch(body), Outcome::Refused(_)) => self.gives_up = !self.fall_back_to_names(body),
            (Command::Stop, Outcome::Done) => self.has_stopped = true,
            (Command::Stop, Outcome::Refused(_)) => self.gives_up = true,
            (Command::Update { .. } | Command::Delete(_), _) => {
                let is_refused = self.requested.record(&outcome, now + self.spec.timing.list_lag);
                self.gives_up = !self.give_up_relabelling(&outcome, is_refused) && is_refused;
            }
            // Someone who may not read templates can still roll back to one.
            (Command::FindTemplates(_), Outcome::Done | Outcome::Refused(_)) => self.has_found_way_back = true,
            (Command::FindTemplates(_), Outcome::Missing(name)) => self.begin_stop(Ending::NoWayBack(name.clone())),
            _ => {}
        }
        self.command_error = outcome.into_error();
    }

    /// The group is gone.
    pub fn vanish(&mut self) -> Ending {
        self.mode = Mode::Ended(Ending::Vanished);
        Ending::Vanished
    }

    fn end(&mut self, ending: Ending) -> Command {
        if matches!(ending, Ending::Overruled(_) | Ending::TakenOver) && self.journal.phase != Phase::RollingBack {
            self.journal.phase = Phase::Interrupted;
        }
        self.mode = Mode::Ended(ending.clone());
        Command::End(ending)
    }

    fn enter(&mut self, mode: Mode) {
        self.mode = mode;
        self.restart_deadline();
    }

    /// Takes from the group's journal what may have changed without us: the surge, and an operator's request.
    fn follow_journal(&mut self, look: &Observation, description: &Description) {
        let size = look.group.target_size;
        let live = description.journal.as_ref();
        let extra = live.or(self.written.journal()).unwrap_or(&self.journal).extra_vms(size);
        self.journal.surge = (extra > 0).then(|| Surge { size: size - extra, added: extra });

        let added = self.written.journal().and_then(|journal| journal.surge).map_or(0, |surge| surge.added);
        // Someone else has removed a VM, so the size no longer tells which of ours the list has yet to show.
        if extra < added && !self.requested.has_just_deleted() {
            self.distrust_lists(look.now);
        }
        // If a stage or its bake has passed without a VM, `go_forward` clears the mark and starts the stages again.
        let has_passed = self.journal.passed > 0 || self.stage.passed_empty || self.stage.baking.was_baked();
        self.journal.is_empty &= size == 0 || has_passed;
        self.has_inherited_surge &= extra > 0;

        if live.is_none() && self.written.take_journal() && self.mode == Mode::Forward {
            self.start_over(look.now);
        }
        // A pause that an earlier run left unanswered is overruled by starting this one. An abort never gets this far.
        if let Some(live) = live.filter(|live| live.run == self.spec.journal.run) {
            self.in_fleet.request = live.request.map(|_| live.clone());
            self.obey(live, look.now);
        }
    }

    /// Counts the VMs for the status, and shows them to the health gate.
    fn count_and_observe<'a>(&mut self, group: &Group, vms: &'a [Vm], now: Duration) -> VmList<'a> {
        let extra = self.journal.extra_vms(group.target_size);
        let list = self.requested.corrected_list(group, vms, extra, now, self.spec.timing.list_lag);
        let (updated, others): (Vec<_>, Vec<_>) = list.running().partition(|vm| self.has_release(vm));
        self.relabelling.forget_recovered(&updated);
        let watched: Vec<_> = updated.iter().copied().filter(|vm| !self.relabelling.was_down(vm)).collect();
        self.health.observe(&watched, &others, now);
        let initial_delay = self.spec.health_check.as_ref().map_or(Duration::ZERO, |check| check.initial_delay);
        self.failing.observe(&list, initial_delay, self.spec.balancer_wait.unwrap_or_default(), now);
        for vm in list.named.iter().chain(&list.members).filter(|vm| !vm.is_idle() && !vm.is_verifying()) {
            self.seen_serving.remove(vm.name());
        }
        self.seen_serving
            .extend(list.running().filter(|vm| vm.is_serving()).map(|vm| (vm.name().to_owned(), vm.id.clone())));
        let counts = Counts {
            size: list.size,
            serving: list.running().filter(|vm| vm.is_serving()).count(),
            with_release: updated.len(),
            booted: updated.iter().filter(|vm| vm.is_idle() || vm.is_verifying()).count(),
            healthy: updated.iter().filter(|vm| vm.is_serving()).count(),
        };
        let is_resized = self.last_size.replace(list.size).is_some_and(|size| size != list.size);
        let has_lost_vms = counts.with_release < self.counts.with_release || counts.healthy < self.counts.healthy;
        if is_resized || (has_lost_vms && self.mode == Mode::Forward && self.health.failure_count() == 0) {
            self.extend_deadline();
        }
        self.counts = counts;
        list
    }

    /// For the status after a stop. An operator's command may have taken the group over as soon as this run let go.
    pub fn observe_after_stop(&mut self, group: &Group, vms: &[Vm], now: Duration) {
        let run = Description::parse(&group.description).journal.and_then(|journal| journal.run);
        self.is_retaken = run.is_some() && run != self.spec.journal.run;
        if !vms.is_empty() {
            self.count_and_observe(group, vms, now);
        }
    }

    fn has_served(&self, vm: &Vm) -> bool {
        self.seen_serving.get(vm.name()) == Some(&vm.id)
    }

    fn has_release(&self, vm: &Vm) -> bool {
        release_of(&vm.version.name) == Some(&self.journal.release)
    }

    /// Whether the release is among the group's versions.
    fn is_live(&self, group: &Group) -> bool {
        group.versions.iter().any(|live| release_of(&live.name) == Some(&self.journal.release))
    }

    /// Whether the `score` has not exceeded its best within the progress deadline.
    fn is_stalled(&mut self, score: usize, penalty: usize, now: Duration) -> bool {
        let stagnant = self.progress.stagnant_for(score as i64 - penalty as i64, now);
        stagnant >= self.spec.timing.progress_deadline
    }

    fn restart_deadline(&mut self) {
        self.progress = StallTimer::default();
        self.extensions = 0;
        self.done_since = None;
    }

    /// What was lost to a scale-in, a preemption or an outage takes time to make up, which is no stall.
    fn extend_deadline(&mut self) {
        if self.extensions < MOST_EXTENSIONS {
            self.extensions += 1;
            self.progress = StallTimer::default();
        }
    }

    /// Something has happened to the VMs that a list may take its time to show.
    fn distrust_lists(&mut self, now: Duration) {
        self.lists_trusted_from = now + self.spec.timing.list_lag;
    }

    /// Whether a goal that `looks_done` is. The list must agree with the group's own counts, or have had time to.
    fn is_surely_done(&mut self, looks_done: bool, list: &VmList, now: Duration) -> bool {
        if !looks_done {
            self.done_since = None;
            return false;
        }
        let waited = now - *self.done_since.get_or_insert(now);
        now >= self.lists_trusted_from && (!list.is_behind || waited >= self.spec.timing.list_lag)
    }

    /// `recreateTrigger` sends two versions with one template, which Google may not take.
    fn fall_back_to_names(&mut self, refused: &Json) -> bool {
        let templates = [0, 1].map(|index| refused["versions"][index]["instanceTemplate"].as_str());
        let repeats_template = matches!(templates, [Some(base), Some(canary)] if base == canary);
        let falls_back = repeats_template && self.spec.can_name_vms && self.journal.method == Method::SecondVersion;
        if falls_back {
            self.journal.method = Method::ByName;
        }
        falls_back
    }

    pub fn is_baking(&self) -> bool {
        self.mode == Mode::Forward && self.stage.baking.has_begun()
    }

    pub fn bake_left(&self) -> Duration {
        if self.is_baking() { self.stage.baking.left() } else { Duration::ZERO }
    }

    /// Whether Google's errors are what holds the run up.
    pub fn is_blocked_by_errors(&self) -> bool {
        self.read_error.is_some() || self.command_error.is_some()
    }

    pub fn has_successor(&self) -> bool {
        self.is_retaken || self.mode == Mode::Ended(Ending::TakenOver)
    }

    pub fn failure(&self) -> Option<Failure> {
        self.failure.clone()
    }

    /// The key under which the release is to be refused, if a gate has blamed it.
    pub fn refusal(&self) -> Option<String> {
        self.journal.refusal.clone()
    }

    /// `None` if the release is closed, or was never opened.
    pub fn journal(&self) -> Option<Journal> {
        (self.has_opened() && !self.is_closed).then(|| self.journal.clone())
    }

    fn has_opened(&self) -> bool {
        self.spec.follows_a_run || self.written.may_have_landed
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}
