//! Staged rollouts: decides what an update is, and sees a release through to its end, good or bad.

mod check_urls;
mod driver;
mod preview;
pub mod table;

pub use preview::{Staged, staged};

use super::fleet::list_vms;
use crate::google::{Api, last_segment};
use crate::lifecycle::{Error, Resource, Run, Update};
use crate::property::{decode, normalize};
use crate::resources::rollout_plan::ROLLOUT_PLAN;
use crate::rollout::{
    Action, Course, Crossroads, Gate, Limits, Machine, Phase, RELEASED, Release, Retreat, RolloutRecord, RolloutStatus,
    Settings, Stage, Vm, first_stage, set_policy, skip_bakes, stages, unrecorded_release,
};
use crate::runtime::explain;
use crate::value::Value;
use driver::{Ending, advance, retreat};

const SWITCH: &str = "MIG_ROLLOUT";

/// What `MIG_ROLLOUT` asks of this run.
#[derive(Clone, Copy, Default)]
struct Switches {
    retry: bool,
    skip_bake: bool,
}

impl Switches {
    fn read() -> Result<Self, Error> {
        let mut switches = Self::default();
        for word in std::env::var(SWITCH).unwrap_or_default().split([',', ' ']).filter(|word| !word.is_empty()) {
            match word.to_ascii_lowercase().replace('_', "-").as_str() {
                "retry" => switches.retry = true,
                "skip-bake" => switches.skip_bake = true,
                _ => {
                    return Err(Error::Halted(format!(
                        "{SWITCH} must be retry, skip-bake, or both with a comma between"
                    )));
                }
            }
        }
        Ok(switches)
    }
}

/// The group's outputs as they were last good, as they are, and as the program would have them.
struct Outlook {
    good: Value,
    live: Value,
    desired: Value,
    wanted: Value,
    is_open: bool,
}

impl Outlook {
    fn of(update: &mut Update) -> Self {
        notice_unrecorded(&mut update.run);
        let good = update.run.last_good().clone();
        let projection = update.projection_from(&good, if good.is_null() { &[] } else { RELEASED });
        let (live, wanted) = (update.run.outputs(), update.run.wanted.clone());
        Self { good: projection.before, live, desired: projection.after, wanted, is_open: !good.is_null() }
    }

    fn roads(&self) -> Crossroads<'_> {
        let Self { good, live, desired, wanted, is_open } = self;
        Crossroads { good: Settings(good), live: Settings(live), desired: Settings(desired), wanted, is_open: *is_open }
    }

    fn limits(&self) -> Limits {
        let mut settings = self.desired.clone();
        settings.set("progressDeadlineSec", self.wanted.get("progressDeadlineSec").clone());
        Limits {
            max_unhealthy: self.wanted.at("rollout.maxUnhealthy").as_integer().unwrap_or_default() as usize,
            batch: self.roads().batch_limit().unwrap_or(1),
            progress_deadline: Settings(&settings).progress_deadline(true).unwrap_or_default(),
            approval: self.wanted.at("rollout.approval").as_str().map(|approval| approval.trim().to_owned()),
        }
    }

    /// Refuses, before any VM moves, what cannot work and what has failed before.
    fn admit(&self, release: &Release, record: &RolloutRecord, vms: &[Vm], switches: Switches) -> Result<(), Error> {
        if let Some(id) = release.id.as_ref().filter(|id| record.failed.contains(id) && !switches.retry) {
            return Err(Error::Halted(format!(
                "release {id} has failed its gate before. Fix it or revert the program, or try it again with {SWITCH}=retry"
            )));
        }
        self.roads().objection(release, vms).map_or(Ok(()), |objection| Err(Error::Halted(objection)))
    }

    async fn stages(&self, run: &Run, switches: Switches) -> Result<Vec<Stage>, Error> {
        let plan = match self.wanted.at("rollout.plan").as_str() {
            Some(link) => Some(read_plan(run, link).await?),
            None => None,
        };
        let zones: Vec<_> = self.live.get("distributionPolicyZones").items().iter().filter_map(Value::as_str).collect();
        let mut stages =
            stages(self.wanted.get("rollout"), plan.as_ref(), run.address(), &zones).map_err(Error::Halted)?;
        if switches.skip_bake {
            skip_bakes(&mut stages);
        }
        Ok(stages)
    }
}

async fn read_plan(run: &Run, link: &str) -> Result<Value, Error> {
    let (table, place) = (&ROLLOUT_PLAN.definition().table, run.address().place());
    let missing = || Error::Halted(format!("the rollout plan {} does not exist", last_segment(link)));
    let plan = run.api().get(&table::PLAN.address(link, &place).ok_or_else(missing)?).await?.ok_or_else(missing)?;
    Ok(normalize(table, &decode(table, &plan, &place)?, &place))
}

/// A killed run saved nothing. State then still holds the last good configuration, and must not lose it to a read.
pub fn notice_unrecorded(run: &mut Run) {
    let (known, live) = (run.saved_outputs(), run.outputs());
    if let Some(release) = unrecorded_release(Settings(&known), Settings(&live)).filter(|_| run.last_good().is_null()) {
        run.open_release(&known, RELEASED);
        run.rollout().status =
            RolloutStatus { phase: Phase::Interrupted, release: release.into(), ..Default::default() };
    }
}

pub async fn apply(update: &mut Update) -> Result<(), Error> {
    let outlook = Outlook::of(update);
    match outlook.roads().course() {
        Course::Plain => update.converge().await?,
        Course::Release(release) => carry_out(update, &outlook, &release).await?,
        Course::Revert => {
            update.hold_back(RELEASED);
            update.converge().await?;
            roll_back(update, &outlook, &outlook.desired).await?;
        }
        Course::Unstage(release) => {
            update.hold_back(RELEASED);
            update.converge().await?;
            // The VMs that have the release already keep it under its name.
            let is_begun = release.is_in(Settings(&outlook.live)) && outlook.desired.get("versions").items().len() == 1;
            update.put(&if is_begun { release.outcome(Settings(&outlook.desired)) } else { outlook.desired }).await?;
        }
    }
    update.close_release();
    Ok(())
}

/// A step has succeeded, so nothing is under way.
pub fn conclude(run: &mut Run) {
    let is_staged = ["rollout", "restartTrigger", "recreateTrigger"].iter().any(|name| !run.wanted.get(name).is_null());
    if !is_staged {
        run.forget_rollout();
    } else if run.rollout().status.phase != Phase::Complete {
        run.rollout().status = RolloutStatus::default();
    }
}

async fn carry_out(update: &mut Update, outlook: &Outlook, release: &Release) -> Result<(), Error> {
    let (switches, desired) = (Switches::read()?, Settings(&outlook.desired));
    let vms = list_vms(update.run.api(), update.run.address()).await?;
    if let Err(refusal) = outlook.admit(release, update.run.rollout(), &vms, switches) {
        if update.run.rollout().status.phase == Phase::RollingBack {
            roll_back(update, outlook, &outlook.good).await?;
        }
        return Err(refusal);
    }
    let stages = outlook.stages(&update.run, switches).await?;

    update.hold_back(RELEASED);
    update.converge().await?;
    let first = first_stage(release, &stages, &update.run.rollout().status, Settings(&outlook.live));
    let gate = Gate::new(desired.health_check().map(|check| (check.to_owned(), desired.healing_delay())));
    let mut machine = Machine::new(release.clone(), stages, first, outlook.limits(), gate);
    update.run.open_release(&outlook.good, RELEASED);
    let undo = if release.changes_vms { release.least } else { Action::None };
    let record = update.run.rollout();
    record.undo = Action::named(&record.undo.as_deref().unwrap_or_default().into())
        .max(Some(undo))
        .map(|most| most.name().into());

    let urls = outlook.wanted.at("rollout.checkUrls").items().iter().filter_map(Value::as_str).map(str::to_owned);
    let urls = urls.filter(|_| !switches.skip_bake).collect();
    let (reason, details) = match advance(update, outlook, release, &mut machine, urls).await? {
        Ending::Done => {
            update.put(&release.outcome(desired)).await?;
            let status = RolloutStatus { phase: Phase::Complete, ..machine.status };
            *update.run.rollout() = RolloutRecord { status, ..Default::default() };
            return Ok(());
        }
        Ending::AwaitsApproval => {
            let RolloutStatus { release, approval, updated, total, .. } = &machine.status;
            return Err(Error::Halted(format!(
                "release {release} is on {updated} of {total} VMs and awaits approval. To go on, set rollout.approval to \
                 {approval} and run `pulumi up`; to go back, revert the program"
            )));
        }
        Ending::Failed { reason, details } => (reason, details),
    };
    Err(after_failure(update, outlook, release, reason, details).await)
}

/// Holds or rolls back, and says which VMs failed, why, and what runs now.
async fn after_failure(
    update: &mut Update,
    outlook: &Outlook,
    release: &Release,
    reason: String,
    mut details: Vec<String>,
) -> Error {
    let message = update.run.api().task.reporter.safe(&reason);
    let record = update.run.rollout();
    record.note_failure();
    (record.status.phase, record.status.message, record.status.bake_left_sec) = (Phase::Held, message, 0);
    let RolloutStatus { release: id, stage, stage_count, updated, total, .. } = record.status.clone();

    let good = outlook.good_templates().into_iter().map(last_segment).collect::<Vec<_>>().join(" and ");
    let held =
        format!("The release is held: {updated} of {total} VMs have it. Reverting the program takes it off them.");
    let outcome = match outlook.roads().rolls_back(release) {
        false => Ok(held),
        true => match outlook.lost_template(update.run.api()).await {
            Ok(Some(lost)) => Ok(format!("{lost} {held}")),
            Ok(None) => roll_back(update, outlook, &outlook.good).await.map(|()| {
                format!(
                    "It was rolled back: the group has its last good configuration again, with {good}, and is healthy."
                )
            }),
            Err(error) => Err(error),
        },
    };
    details.push(outcome.unwrap_or_else(|error| format!("The rollback to {good} is unfinished: {}.", explain(&error))));
    details.push(format!("This release is refused from now on, unless a run has {SWITCH}=retry."));
    Error::Halted(format!("release {id} failed at stage {stage} of {stage_count}: {reason}")).with_details(details)
}

/// Takes every open release off the VMs, waits for health, and leaves the group with the `settings`.
async fn roll_back(update: &mut Update, outlook: &Outlook, settings: &Value) -> Result<(), Error> {
    update.hold_back(RELEASED);
    let record = update.run.rollout();
    record.status.phase = Phase::RollingBack;
    let least = Action::named(&record.undo.as_deref().unwrap_or_default().into())
        .unwrap_or(Settings(&outlook.live).minimal_action());

    // The VMs go back in the way in which they came.
    let (live, mut meanwhile) = (update.run.outputs(), settings.clone());
    match Settings(&live).is_proactive() {
        true => meanwhile.set("updatePolicy", live.get("updatePolicy").clone()),
        false => set_policy(&mut meanwhile, "type", "OPPORTUNISTIC"),
    }
    update.put(&meanwhile).await?;
    retreat(update, Retreat::new(outlook.limits()), least).await?;
    update.put(settings).await?;
    update.close_release();
    let status = &mut update.run.rollout().status;
    (status.phase, status.updated, status.healthy) = (Phase::RolledBack, 0, 0);
    Ok(())
}

impl Outlook {
    fn good_templates(&self) -> Vec<&str> {
        Settings(&self.good).versions(0).into_iter().filter_map(|version| version.template).collect()
    }

    /// A sentence if the template that a rollback needs has been deleted.
    async fn lost_template(&self, api: &Api) -> Result<Option<String>, Error> {
        for template in self.good_templates().into_iter().filter_map(|path| crate::google::Address::parse(path, None)) {
            if api.get(&template).await?.is_none() {
                return Ok(Some(format!(
                    "The last good template, {}, no longer exists, so there is no way back.",
                    template.name
                )));
            }
        }
        Ok(None)
    }
}
