//! The engine changes a group's configs all at once. Here their VMs take turns, within the group's unavailable budget.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;

use super::CAP;
use super::calls::{apply, group_vms, is_pending, listed, own_vm};
use super::disruption::{Disruption, applies_configs, budget, is_known_down, unavailable};
use super::new_vm::wait_for_new_vm;
use crate::fleet::{DEFAULT_PROGRESS_DEADLINE, Group, GroupStatus, Pool, Version, Vm, describe_unready, some_of, vms};
use crate::google::{self, Address, Api, pages_for};
use crate::lifecycle::{Error, Run, Update, create_object, delete_object};
use crate::release::{Description, Timing};
use crate::resources::compute::group::must_prove_new_vms;
use crate::runtime::{Level, Progress, Repeat, Stopwatch, explain, lock, span, wait};
use crate::value::Value;

/// By the group's id.
#[derive(Default)]
struct Queues(Mutex<HashMap<String, Arc<Queue>>>);

#[derive(Default)]
struct Queue {
    /// Held by the config that is next, so that only one polls Google.
    first: tokio::sync::Mutex<()>,
    /// The VMs whose turn it is.
    moving: Mutex<BTreeSet<String>>,
    /// Those that did not come back.
    failed: Mutex<BTreeSet<String>>,
}

/// A config's VM and its group, before the change.
pub struct ConfiguredVm {
    pub group: Group,
    pub vm: Vm,
    /// For one VM to come back.
    deadline: Duration,
}

impl ConfiguredVm {
    /// `None` if there is no such VM yet.
    pub async fn read(api: &Api, at: &Address) -> Result<Option<Self>, Error> {
        let Some(vm) = own_vm(api, at).await? else {
            return Ok(None);
        };
        let Some(reply) = api.get(&at.owner()).await? else { return Ok(None) };
        let group =
            Group::from_reply(&reply).map_err(|error| google::Error::from(crate::http::Error::Malformed(error)))?;
        let initial_delay = reply["autoHealingPolicies"][0]["initialDelaySec"].as_u64().unwrap_or_default();
        let delays = Duration::from_secs(initial_delay.saturating_add(group.update_policy.min_ready_sec.into()));
        let deadline = DEFAULT_PROGRESS_DEADLINE.saturating_add(delays);
        Ok(Some(Self { group, vm, deadline }))
    }

    /// Applying a config gives the VM the group's version too.
    pub fn is_behind(&self) -> bool {
        let has = |version: &Version| version.name == self.vm.version.name && version.template == self.vm.template();
        !self.group.versions.iter().any(has) || self.group.status.has_older_settings(&self.vm)
    }

    /// Why the config must wait for the end of a release, if it must.
    pub fn objection(&self) -> Option<String> {
        let journal = Description::parse(&self.group.description).journal.filter(|_| self.is_behind())?;
        Some(format!(
            "applying the config would also move VM {}, outside the stages of release {}. Complete or revert that \
             release first",
            self.vm.name(),
            journal.release
        ))
    }
}

pub async fn create(run: &mut Run) -> Result<(), Error> {
    let target =
        ConfiguredVm::read(run.api(), run.address()).await?.filter(|_| run.wanted.get("preservedState").is_set());
    let turn = Turn::take_for_change(run, target, &Value::Null).await?;
    create_object(run).await?;
    match turn {
        Some(turn) => turn.finish_change(run, false).await,
        None if must_prove_new_vms(run.context(), &run.address().owner()) => wait_for_new_vm(run).await,
        None => Ok(()),
    }
}

pub async fn update(update: &mut Update) -> Result<(), Error> {
    let projection = update.projection();
    let is_resumed = update.is_resumed();
    let disrupts =
        is_resumed || is_pending(update.run.object()) || projection.changed.iter().any(|name| name == "preservedState");
    let run = &mut update.run;
    let target = if disrupts { ConfiguredVm::read(run.api(), run.address()).await? } else { None };
    let turn = Turn::take_for_change(run, target, &projection.before).await?;
    update.converge().await?;
    match turn {
        Some(turn) => turn.finish_change(&update.run, is_resumed).await,
        None => Ok(()),
    }
}

/// A VM may never be healthy without its state, and that must not stop a `pulumi destroy`. So deletions take turns,
/// and no VM that is down holds them up.
pub async fn delete(run: &mut Run, mut settings: Value) -> Result<(), Error> {
    let keeps_vm = !settings.get("removeInstanceOnDestroy").is_true();
    let target = if keeps_vm { ConfiguredVm::read(run.api(), run.address()).await? } else { None };
    let Some(target) = target else {
        start_timeout(run, None);
        return delete_object(run, settings).await;
    };
    let policy = target.group.update_policy;
    let loses_state = policy.is_proactive || settings.get("removeInstanceStateOnDestroy").is_true();
    let has_state = !target.vm.preserved_state_from_config.is_empty();
    let stays = format!("VM {} stays in the group; removeInstanceOnDestroy would have deleted it", target.vm.name());
    let turn = if loses_state && has_state { Some(Turn::take(run, target, false).await?) } else { None };
    start_timeout(run, turn.as_ref());
    if applies_configs(&policy) {
        settings.set("removeInstanceStateOnDestroy", false);
    }
    delete_object(run, settings).await?;
    run.context().reporter().say(Level::Info, &stays);
    if let Some(turn) = turn
        && let Err(error) = turn.wait_for_recovery(run, false).await
    {
        run.context().reporter().warn(&explain(&error));
    }
    Ok(())
}

/// The wait for a turn does not count against the step's timeout, unless the program has set that.
fn start_timeout(run: &mut Run, turn: Option<&Turn>) {
    if run.api().task.is_unlimited() {
        let for_vm = turn.map_or(Duration::ZERO, |turn| turn.target.deadline.saturating_mul(2));
        run.limit_to(run.definition().timeout.saturating_add(for_vm));
    }
}

/// The right to take one VM down, until it is dropped.
struct Turn {
    target: ConfiguredVm,
    queue: Arc<Queue>,
    disruption: Option<Disruption>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.queue.moving).remove(self.target.vm.name());
    }
}

impl Turn {
    /// `target` is `None` if no VM is disturbed. The step's timeout starts when this returns.
    async fn take_for_change(
        run: &mut Run,
        target: Option<ConfiguredVm>,
        before: &Value,
    ) -> Result<Option<Self>, Error> {
        let mut turn = None;
        if let Some(target) = target {
            if let Some(objection) = target.objection() {
                return Err(Error::Halted(objection));
            }
            let disruption = Disruption::of(before, &run.wanted, &target.group.update_policy);
            if let Some(warning) = disruption.excess_warning(&run.wanted) {
                run.context().reporter().warn(&warning);
            }
            let mut taken = Self::take(run, target, true).await?;
            taken.disruption = Some(disruption);
            turn = Some(taken);
        }
        start_timeout(run, turn.as_ref());
        Ok(turn)
    }

    /// With `counts_all_down`, every VM that is down uses up the budget. Without it, only those that this run took down do.
    async fn take(run: &Run, target: ConfiguredVm, counts_all_down: bool) -> Result<Self, Error> {
        let api = run.api();
        let at = run.address();
        let queue = lock(&run.context().memory.of::<Queues>().0).entry(at.owner().id()).or_default().clone();
        if !is_known_down(&target.vm) {
            let _first = api.task.bounded(queue.first.lock()).await.map_err(google::Error::from)?;
            let mut line = BudgetWait {
                run,
                target: &target,
                queue: &queue,
                counts_all_down,
                last_move: api.pace().scale.stopwatch(),
                behind_since: None,
            };
            wait(&api.task, api.pace(), &mut line).await?;
            lock(&queue.moving).insert(at.name.clone());
        }
        Ok(Self { target, queue, disruption: None })
    }

    /// `is_resumed` says that an earlier attempt at the change may be why the VM is down.
    async fn finish_change(mut self, run: &Run, is_resumed: bool) -> Result<(), Error> {
        self.wait_for_recovery(run, is_resumed).await?;
        let left_undone = self.disruption.filter(|all| all.by_group.is_some()).and_then(|all| all.by_us);
        if let Some(action) = left_undone {
            self.target = ConfiguredVm::read(run.api(), run.address()).await?.ok_or(Error::Vanished)?;
            let request = apply(run.address(), &self.target.vm, &action.name().into(), run.wanted.get(CAP));
            run.api().mutate(run.address(), &request).await?;
            self.wait_for_recovery(run, is_resumed).await?;
        }
        Ok(())
    }

    async fn wait_for_recovery(&self, run: &Run, is_resumed: bool) -> Result<(), Error> {
        let api = run.api();
        let vm = &self.target.vm;
        let is_stopped = vm.pool() != Some(Pool::Running) || (vm.is_idle() && !vm.is_running());
        if is_stopped || (is_known_down(vm) && !is_resumed) {
            if vm.is_idle() && vm.is_failing_check() {
                api.task.reporter.warn(&format!("VM {} was failing its health check before this change", vm.name()));
            }
            return Ok(());
        }
        let mut recovery = RecoveryWait {
            run,
            target: &self.target,
            began: api.pace().scale.stopwatch(),
            has_moved: false,
            has_booted: false,
        };
        let outcome = wait(&api.task, api.pace(), &mut recovery).await;
        if outcome.is_err() {
            lock(&self.queue.failed).insert(vm.name().to_owned());
        }
        outcome
    }
}

/// The wait until the unavailable budget allows one more VM.
struct BudgetWait<'a> {
    run: &'a Run,
    target: &'a ConfiguredVm,
    queue: &'a Queue,
    counts_all_down: bool,
    last_move: Stopwatch,
    behind_since: Option<Stopwatch>,
}

impl BudgetWait<'_> {
    /// The group's own counts are never late. A list that shows fewer VMs at work may hide one that an earlier run took down.
    fn must_let_list_catch_up(&mut self, busy: usize, listed: &[Vm]) -> bool {
        if busy <= listed.iter().filter(|vm| !vm.is_idle()).count() {
            self.behind_since = None;
            return false;
        }
        let pace = self.run.api().pace();
        self.behind_since.get_or_insert(pace.scale.stopwatch()).elapsed() < Timing::list_lag(pace.program_tick())
    }
}

impl Repeat for BudgetWait<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let at = self.run.address();
        let allowed = budget(&self.target.group);
        let moving = lock(&self.queue.moving).clone();
        if !moving.is_empty() {
            self.last_move = self.run.api().pace().scale.stopwatch();
        }
        if moving.len() >= allowed {
            return Ok(Progress::Pending(format!("waiting for {}", some_of(moving.iter().map(String::as_str)))));
        }
        if !self.counts_all_down {
            return Ok(Progress::Done(()));
        }
        let group = self.run.api().get(&at.owner()).await?.unwrap_or_default();
        let busy = GroupStatus::deserialize(group).map_or(0, |status| status.busy_count());
        let listed = group_vms(self.run.api(), at).await?;
        if self.must_let_list_catch_up(busy, &listed) {
            return Ok(Progress::Pending("letting the list of VMs catch up".into()));
        }
        let down = unavailable(listed.iter(), &at.name, &moving);
        let has_failed = down.iter().any(|vm| lock(&self.queue.failed).contains(vm.name()));
        let status = format!("{} already unavailable, of {allowed} allowed", vms(down.len()));
        let problem = if has_failed {
            "a VM has not come back from the change of its own config".to_owned()
        } else if down.len() < allowed {
            return Ok(Progress::Done(()));
        } else if self.last_move.elapsed() >= self.target.deadline {
            format!("{status}, for {}", span(self.target.deadline))
        } else {
            return Ok(Progress::PendingFor(status, pages_for(listed.len())));
        };
        let mut details = describe_unready(down.iter().map(|vm| (vm.name(), vm.condition())));
        details.push("Mend that first, or raise the group's updatePolicy.maxUnavailableFixed.".into());
        Err(Error::Unready(format!("VM {} is left as it is: {problem}", at.name)).with_details(details))
    }
}

/// The wait for a VM to have its config, and to serve again.
struct RecoveryWait<'a> {
    run: &'a Run,
    target: &'a ConfiguredVm,
    began: Stopwatch,
    /// The list has shown the change, so it is no longer about the VM as it was.
    has_moved: bool,
    has_booted: bool,
}

impl Repeat for RecoveryWait<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let api = self.run.api();
        let at = self.run.address();
        let waited = self.began.elapsed();
        let status = listed(api, at).await?.map(|mut config| config["status"].take()).unwrap_or_default();
        let all = group_vms(api, at).await?;
        let Some(vm) = all.iter().find(|vm| vm.name() == at.name) else {
            return Ok(Progress::Done(()));
        };
        self.has_moved |= !vm.is_idle() || vm.preserved_state_from_config != self.target.vm.preserved_state_from_config;
        let is_current = self.has_moved || waited >= Timing::list_lag(api.pace().program_tick());
        let is_applied = !matches!(status.as_str(), Some("UNAPPLIED" | "APPLYING" | "UNAPPLIED_DELETION" | "DELETING"));
        if is_current && is_applied && vm.is_serving() {
            return Ok(Progress::Done(()));
        }

        let is_repaired = self.has_booted && vm.current_action == "RECREATING";
        self.has_booted |= self.has_moved && is_applied && vm.is_verifying();
        let has_failed = is_repaired || (self.has_moved && is_applied && vm.is_idle() && vm.is_failing_check());
        let condition = if is_applied || !vm.is_idle() { vm.condition() } else { "yet to be updated".into() };
        if has_failed || waited >= self.target.deadline {
            return Err(Error::Unready(format!("VM {} does not serve after the change: it is {condition}", at.name)));
        }
        Ok(Progress::PendingFor(format!("{}: {condition}", at.name), 1 + pages_for(all.len())))
    }
}
