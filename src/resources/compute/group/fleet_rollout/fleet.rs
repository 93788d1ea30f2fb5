//! A fleet during one step: its groups, and what is planned for them as a whole. A preview and an update plan alike.

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::member::Member;
use super::messages::Messages;
use super::roster::Roster;
use super::state::FleetState;
use crate::lifecycle::{Context, Error, Failure};
use crate::release::{Goal, Phase, digest};
use crate::resources::compute::group::release::Switches;
use crate::resources::compute::group::release::plan::{Purpose, clean_up};
use crate::value::Value;

const GROUPS_AT_ONCE: usize = 16;
/// An update sends so many requests at once, and then so many in each tick. That keeps it within Google's usual quota.
const REQUESTS_AT_ONCE: u32 = 100;
const REQUESTS_IN_TICK: u32 = 15;

pub struct Fleet {
    pub context: Context,
    pub state: FleetState,
    pub members: Vec<Member>,
    pub messages: Messages,
    pub wave_count: usize,
    /// These two are as in the roster.
    pub unknown: Vec<usize>,
    pub is_guessed: bool,
    pub purpose: Purpose,
    /// The id of this run's release, if it has one.
    pub release: Option<String>,
    /// Why the release is refused, although each group would take it.
    pub refusal: Option<String>,
}

/// Something to do for each group.
pub struct Step<'a> {
    pub applies: &'a (dyn Fn(&Member) -> bool + Sync),
    /// About how many requests it takes for one group.
    pub requests: u32,
    pub work: &'a (dyn for<'m> Fn(&'m mut Member) -> BoxFuture<'m, Result<(), Error>> + Sync),
}

/// Waits until the group with this `turn` may send its `requests`.
pub async fn await_turn(context: &Context, began: Instant, turn: u32, requests: u32) -> Result<(), Error> {
    let delay = context.api.pace().tick() * (turn * requests).saturating_sub(REQUESTS_AT_ONCE) / REQUESTS_IN_TICK;
    let rest = delay.saturating_sub(began.elapsed());
    if !rest.is_zero() {
        context.api.task.sleep(rest).await.map_err(crate::google::Error::from)?;
    }
    Ok(())
}

impl Fleet {
    /// `inputs` are null for a fleet that is deleted.
    pub fn open(context: &Context, mut state: FleetState, inputs: &Value, purpose: Purpose) -> Result<Self, Failure> {
        let Roster { entries, wave_count, unknown, is_guessed } = Roster::of(context, &state, inputs);
        state.groups.clear();
        let messages = Messages::new(context.reporter().clone());
        let members =
            entries.into_iter().map(|entry| Member::open(context, entry, &messages)).collect::<Result<_, _>>()?;
        let context = context.clone();
        Ok(Self {
            context,
            state,
            members,
            messages,
            wave_count,
            unknown,
            is_guessed,
            purpose,
            release: None,
            refusal: None,
        })
    }

    /// Takes the step for each group that is neither settled nor has met an error.
    pub async fn for_each(&mut self, step: Step<'_>) {
        let (context, began) = (&self.context, Instant::now());
        let requests = if self.purpose == Purpose::Update { step.requests } else { 0 };
        let mut turns = Vec::new();
        for member in &mut self.members {
            if member.outcome.is_ok() && !member.is_settled && (step.applies)(member) {
                let turn = turns.len() as u32;
                turns.push(async move {
                    member.outcome = match await_turn(context, began, turn, requests).await {
                        Ok(()) => (step.work)(member).await,
                        interrupted => interrupted,
                    };
                });
            }
        }
        stream::iter(turns).buffer_unordered(GROUPS_AT_ONCE).count().await;
    }

    pub async fn look(&mut self) {
        let id = self.state.id.clone();
        let work = &as_work(move |member| {
            let id = id.clone();
            Box::pin(async move { member.look(&id).await })
        });
        self.for_each(Step { applies: &|_| true, requests: 2, work }).await;
    }

    /// Plans each group. If any cannot take the release, none does, and only what an earlier run began is finished.
    pub async fn make_plans(&mut self) {
        let purpose = self.purpose;
        self.for_each(Step { applies: &|_| true, requests: 7, work: &|member| Box::pin(member.make_plan(purpose)) })
            .await;
        self.refusal = self.refusal_after_blamed_group_left();
        if self.is_blocked() { self.plan_clean_up().await } else { self.join_plans() }
    }

    /// A preview does without a group that it cannot read.
    pub fn is_blocked(&self) -> bool {
        let stands = |error: &Error| self.purpose == Purpose::Update || !error.can_be_resumed();
        let blocks = |member: &Member| member.refusal.is_some() || member.outcome.as_ref().is_err_and(stands);
        self.refusal.is_some() || self.members.iter().any(blocks)
    }

    pub fn release_ids(&self) -> Vec<String> {
        self.members.iter().filter_map(|member| Some(member.release_plan()?.journal.release.clone())).collect()
    }

    fn refusal_after_blamed_group_left(&self) -> Option<String> {
        let blame = self.state.blame.as_ref()?;
        let has_left =
            self.members.iter().all(|member| member.is_leaving() || member.entry.state.existing.id != blame.group);
        let is_forced = |switches: Switches| switches.retry || switches.rollback;
        let is_retried = self.members.iter().filter_map(Member::release_plan).any(|plan| is_forced(plan.switches));
        let ids = self.release_ids();
        let is_same = !ids.is_empty() && ids.iter().all(|id| blame.releases.contains(id));
        (has_left && is_same && !is_retried).then(|| {
            format!(
                "this release has failed in group {}, which has left the fleet since. Fix it or revert the program, or \
                 try it again with MIG_ROLLOUT=retry",
                blame.group
            )
        })
    }

    /// Gives the groups' releases one id, and one answer to a failure.
    fn join_plans(&mut self) {
        // With the waves in it, an approval lapses when a group changes its wave.
        let in_wave = |member: &Member| Some(format!("{}:{}", member.wave(), member.release_plan()?.journal.release));
        let mut ids: Vec<_> = self.members.iter().filter_map(in_wave).collect();
        ids.sort();
        self.release = (!ids.is_empty()).then(|| digest(&ids.concat()));

        // A release that only restarts VMs has nothing to roll back, and so has no say.
        let plans = self.members.iter().filter_map(Member::release_plan);
        let choices = plans.filter(|plan| !plan.release.as_ref().is_some_and(|release| release.is_only_trigger));
        let rolls_back = choices.map(|plan| plan.rolls_back).min().unwrap_or(false);
        let plans = self.members.iter_mut().filter_map(|member| member.plan.as_mut());
        for plan in plans.filter(|plan| plan.goal == Goal::Release) {
            plan.journal.part_of = self.release.clone().unwrap_or_default();
            plan.rolls_back = rolls_back;
        }
    }

    async fn plan_clean_up(&mut self) {
        let purpose = self.purpose;
        let is_own_plan =
            |member: &Member| member.is_leaving() || member.plan.as_ref().is_some_and(|plan| plan.is_revert);
        // A run that was killed may have rolled back the group that failed, and not yet the others.
        let shows_rollback = |member: &Member| match member.open_release() {
            Some(open) => matches!(open.phase, Phase::RollingBack | Phase::RolledBack),
            None => member.refusal.as_ref().is_some_and(|refusal| refusal.has_failed),
        };
        let is_going_back = self.members.iter().any(|member| !is_own_plan(member) && shows_rollback(member));
        let work = &as_work(move |member| {
            Box::pin(async move {
                member.plan = None;
                let own = member.proposal.as_ref().and_then(|proposal| clean_up(&member.update.run, proposal));
                match (is_going_back && member.open_release().is_some()).then_some(Goal::RollBack).or(own) {
                    Some(goal) => member.plan_to_end(goal, purpose).await,
                    None => Ok(()),
                }
            })
        });
        self.for_each(Step { applies: &|member| !is_own_plan(member), requests: 2, work }).await;
    }
}

/// Tells the compiler that a closure's future borrows the member.
pub fn as_work<Work>(work: Work) -> Work
where
    Work: for<'m> Fn(&'m mut Member) -> BoxFuture<'m, Result<(), Error>>,
{
    work
}
