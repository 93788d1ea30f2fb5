//! The engine changes a group's configs all at once. Here their VMs take turns, within the group's unavailable budget.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map as JsonMap, Value as Json};
use tokio::time::Instant;

use super::CAP;
use super::calls::{Member, apply, listed, members};
use super::disruption::{Disruption, applies_configs, budget, is_known_down, unavailable};
use crate::fleet::{Group, RELEASE_PATIENCE, Version, Vm, describe_unready, some_of, vms};
use crate::google::{self, Address, Api, pages_for};
use crate::lifecycle::{Error, Run, Update};
use crate::release::{Description, Timing};
use crate::runtime::{Level, Progress, Repeat, explain, lock, span, wait};
use crate::value::Value;

/// By the group's id.
#[derive(Default)]
struct Queues(Mutex<HashMap<String, Arc<Queue>>>);

#[derive(Default)]
struct Queue {
    /// Only the first in line asks Google.
    first: tokio::sync::Mutex<()>,
    /// The VMs whose turn it is.
    moving: Mutex<BTreeSet<String>>,
    /// Those that did not come back.
    failed: Mutex<BTreeSet<String>>,
}

/// A config's VM and its group, before the change.
pub struct Site {
    pub group: Group,
    pub vm: Vm,
    held_state: JsonMap<String, Json>,
    /// For one VM to come back.
    deadline: Duration,
}

impl Site {
    /// `None` if there is no such VM yet.
    pub async fn read(api: &Api, at: &Address) -> Result<Option<Self>, Error> {
        let Some(own) = members(api, at).await?.into_iter().find(|member| member.vm.name() == at.name) else {
            return Ok(None);
        };
        let Some(reply) = api.get(&at.owner()).await? else { return Ok(None) };
        let group =
            Group::from_reply(&reply).map_err(|error| google::Error::from(crate::http::Error::Malformed(error)))?;
        let initial_delay = reply["autoHealingPolicies"][0]["initialDelaySec"].as_u64().unwrap_or_default();
        let delays = Duration::from_secs(initial_delay.saturating_add(group.update_policy.min_ready_sec.into()));
        let deadline = RELEASE_PATIENCE.saturating_add(delays);
        Ok(Some(Self { group, vm: own.vm, held_state: own.preserved_state_from_config, deadline }))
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
    let site = Site::read(run.api(), run.address()).await?.filter(|_| run.wanted.get("preservedState").is_set());
    let turn = Turn::take_for_change(run, site, &Value::Null).await?;
    run.make().await?;
    match turn {
        Some(turn) => turn.finish_change(run).await,
        None => Ok(()),
    }
}

pub async fn update(update: &mut Update) -> Result<(), Error> {
    let projection = update.projection();
    let is_pending = matches!(update.run.object()["status"].as_str(), Some("UNAPPLIED" | "APPLYING"));
    let disrupts = is_pending || projection.changed.iter().any(|name| name == "preservedState");
    let run = &mut update.run;
    let site = if disrupts { Site::read(run.api(), run.address()).await? } else { None };
    let turn = Turn::take_for_change(run, site, &projection.before).await?;
    update.converge().await?;
    match turn {
        Some(turn) => turn.finish_change(&update.run).await,
        None => Ok(()),
    }
}

/// A VM may never be healthy without its state, and that must not stop a `pulumi destroy`. So deletions take turns,
/// and no VM that is down holds them up.
pub async fn delete(run: &mut Run, mut settings: Value) -> Result<(), Error> {
    if settings.get("removeInstanceOnDestroy").is_true() {
        return run.remove(settings).await;
    }
    let Some(site) = Site::read(run.api(), run.address()).await? else { return run.remove(settings).await };
    let policy = site.group.update_policy;
    let loses_state = policy.is_proactive || settings.get("removeInstanceStateOnDestroy").is_true();
    let stays = format!("VM {} stays in the group; removeInstanceOnDestroy would have deleted it", site.vm.name());
    let turn =
        if loses_state && !site.held_state.is_empty() { Some(Turn::take(run, site, false).await?) } else { None };
    if applies_configs(&policy) {
        settings.set("removeInstanceStateOnDestroy", false);
    }
    run.remove(settings).await?;
    run.context().reporter().say(Level::Info, &stays);
    if let Some(turn) = turn
        && let Err(error) = turn.await_return(run).await
    {
        run.context().reporter().warn(&explain(&error));
    }
    Ok(())
}

/// The right to take one VM down, until it is dropped.
struct Turn {
    site: Site,
    queue: Arc<Queue>,
    disruption: Option<Disruption>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.queue.moving).remove(self.site.vm.name());
    }
}

impl Turn {
    /// `site` is `None` if no VM is disturbed. From here on the step has its usual time.
    async fn take_for_change(run: &mut Run, site: Option<Site>, before: &Value) -> Result<Option<Self>, Error> {
        let mut turn = None;
        if let Some(site) = site {
            site.objection().map_or(Ok(()), |objection| Err(Error::Halted(objection)))?;
            let disruption = Disruption::of(before, &run.wanted, &site.group.update_policy);
            disruption.excess_warning(&run.wanted).iter().for_each(|warning| run.context().reporter().warn(warning));
            turn.insert(Self::take(run, site, true).await?).disruption = Some(disruption);
        }
        if run.api().task.is_unlimited() {
            let for_vm = turn.as_ref().map_or(Duration::ZERO, |turn| turn.site.deadline.saturating_mul(2));
            run.limit_to(run.definition().timeout.saturating_add(for_vm));
        }
        Ok(turn)
    }

    /// `minds_others` says that a VM which is down for any reason uses up the budget.
    async fn take(run: &Run, site: Site, minds_others: bool) -> Result<Self, Error> {
        let (api, at) = (run.api(), run.address());
        let queue = lock(&run.context().memory.of::<Queues>().0).entry(at.owner().id()).or_default().clone();
        if !is_known_down(&site.vm) {
            let _first = api.task.bounded(queue.first.lock()).await.map_err(google::Error::from)?;
            let mut line = Line { run, site: &site, queue: &queue, minds_others, last_move: Instant::now() };
            wait(&api.task, api.pace(), &mut line).await?;
            lock(&queue.moving).insert(at.name.clone());
        }
        Ok(Self { site, queue, disruption: None })
    }

    async fn finish_change(mut self, run: &Run) -> Result<(), Error> {
        self.await_return(run).await?;
        let left_undone = self.disruption.filter(|all| all.by_group.is_some()).and_then(|all| all.by_us);
        if let Some(action) = left_undone {
            self.site = Site::read(run.api(), run.address()).await?.ok_or(Error::Vanished)?;
            let request = apply(run.address(), &self.site.vm, &action.name().into(), run.wanted.get(CAP));
            run.api().mutate_once(run.address(), &request).await?;
            self.await_return(run).await?;
        }
        Ok(())
    }

    async fn await_return(&self, run: &Run) -> Result<(), Error> {
        let (api, vm) = (run.api(), &self.site.vm);
        if is_known_down(vm) {
            if vm.is_idle() && vm.is_failing_check() {
                api.task.reporter.warn(&format!("VM {} was failing its health check before this change", vm.name()));
            }
            return Ok(());
        }
        let mut comeback =
            Comeback { run, site: &self.site, began: Instant::now(), has_moved: false, has_booted: false };
        let outcome = wait(&api.task, api.pace(), &mut comeback).await;
        lock(&self.queue.failed).extend(outcome.is_err().then(|| vm.name().to_owned()));
        outcome
    }
}

/// The wait for room in the budget.
struct Line<'a> {
    run: &'a Run,
    site: &'a Site,
    queue: &'a Queue,
    minds_others: bool,
    last_move: Instant,
}

impl Repeat for Line<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let (at, allowed) = (self.run.address(), budget(&self.site.group));
        let moving = lock(&self.queue.moving).clone();
        if !moving.is_empty() {
            self.last_move = Instant::now();
        }
        if moving.len() >= allowed {
            return Ok(Progress::Pending(format!("waiting for {}", some_of(moving.iter().map(String::as_str)))));
        }
        if !self.minds_others {
            return Ok(Progress::Done(()));
        }
        let listed = members(self.run.api(), at).await?;
        let down = unavailable(listed.iter().map(|member| &member.vm), &at.name, &moving);
        let has_failed = down.iter().any(|vm| lock(&self.queue.failed).contains(vm.name()));
        let standing = format!("{} already unavailable, of {allowed} allowed", vms(down.len()));
        let problem = match () {
            () if has_failed => "a VM has not come back from the change of its own config".to_owned(),
            () if down.len() < allowed => return Ok(Progress::Done(())),
            () if self.last_move.elapsed() >= self.site.deadline => {
                format!("{standing}, for {}", span(self.site.deadline))
            }
            () => return Ok(Progress::Resting(standing, pages_for(listed.len()))),
        };
        let mut details = describe_unready(down.iter().map(|vm| (vm.name(), vm.condition())));
        details.push("Mend that first, or raise the group's updatePolicy.maxUnavailableFixed.".into());
        Err(Error::Unready(format!("VM {} is left as it is: {problem}", at.name)).with_details(details))
    }
}

/// The wait for a VM to have its config, and to serve again.
struct Comeback<'a> {
    run: &'a Run,
    site: &'a Site,
    began: Instant,
    /// The list has shown the change, so it is no longer about the VM as it was.
    has_moved: bool,
    has_booted: bool,
}

impl Repeat for Comeback<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let (api, at, waited) = (self.run.api(), self.run.address(), self.began.elapsed());
        let status = listed(api, at).await?.map(|mut config| config["status"].take()).unwrap_or_default();
        let all = members(api, at).await?;
        let Some(Member { vm, preserved_state_from_config }) = all.iter().find(|member| member.vm.name() == at.name)
        else {
            return Ok(Progress::Done(()));
        };
        self.has_moved |= !vm.is_idle() || *preserved_state_from_config != self.site.held_state;
        let is_current = self.has_moved || waited >= Timing::list_lag(api.pace().beat());
        let is_applied = !matches!(status.as_str(), Some("UNAPPLIED" | "APPLYING" | "UNAPPLIED_DELETION" | "DELETING"));
        if is_current && is_applied && vm.is_serving() {
            return Ok(Progress::Done(()));
        }

        let is_repaired = self.has_booted && vm.current_action == "RECREATING";
        self.has_booted |= self.has_moved && is_applied && vm.is_verifying();
        let has_failed = is_repaired || (self.has_moved && is_applied && vm.is_idle() && vm.is_failing_check());
        let condition = if is_applied || !vm.is_idle() { vm.condition() } else { "yet to be updated".into() };
        if has_failed || waited >= self.site.deadline {
            return Err(Error::Unready(format!("VM {} does not serve after the change: it is {condition}", at.name)));
        }
        Ok(Progress::Resting(format!("{}: {condition}", at.name), 1 + pages_for(all.len())))
    }
}
