//! Carries out what is planned for a fleet: first all that goes back, and then the release.

use std::collections::HashSet;
use std::sync::Mutex;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::fleet::{Fleet, Step, as_work, await_turn};
use super::member::Member;
use super::outcome::{self, Batch};
use super::state::{Blame, FleetState};
use crate::lifecycle::{Context, Error};
use crate::release::Ending;
use crate::release::lockstep::{Halt, Lockstep};
use crate::resources::compute::group::release::member::{lock_handovers, published_in_this_run};
use crate::resources::compute::group::release::record::Record;
use crate::resources::compute::group::report;
use crate::runtime::lock;

/// The ids of the fleets that this run has created or updated. A replacement has the id of the fleet that it replaces.
#[derive(Default)]
struct Applied(Mutex<HashSet<String>>);

pub fn note_applied(context: &Context, id: &str) {
    lock(&context.memory.of::<Applied>().0).insert(id.to_owned());
}

pub fn was_replaced(context: &Context, id: &str) -> bool {
    lock(&context.memory.of::<Applied>().0).contains(id)
}

/// What a step leaves, however it ends.
pub struct Finished {
    pub state: FleetState,
    /// Some group says that it is in this fleet.
    pub has_groups: bool,
    pub outcome: Result<(), Error>,
}

impl Fleet {
    pub async fn apply(mut self) -> Finished {
        let handover = lock_handovers(&self.context).await;
        let has_groups = self.claim().await;
        let handover = self.members.iter().any(Member::is_leaving).then_some(handover);
        self.make_plans().await;
        let is_reported = |member: &Member| report::is_wanted(member.context());
        let forecast = &as_work(|member| Box::pin(async move { member.forecast().await.map(drop).or(Ok(())) }));
        self.for_each(Step { applies: &is_reported, requests: 3, work: forecast }).await;
        let has_no_release = |member: &Member| member.proposal.is_none() && !member.is_leaving();
        self.for_each(Step { applies: &has_no_release, requests: 0, work: &|member| Box::pin(member.converge()) })
            .await;

        let mut batch = self.run_batch(|member| member.release_plan().is_none()).await;
        self.let_go().await;
        drop(handover);
        if self.release.is_some() && !self.is_blocked() {
            batch = self.run_release().await;
        }

        let outcome = outcome::of(&self, &batch);
        outcome::record(&mut self, &batch, &outcome);
        self.messages.finish();
        let mut state = self.state;
        state.groups = join_all(self.members.into_iter().map(Member::finish)).await.into_iter().flatten().collect();
        state.is_unfinished = outcome.is_err();
        Finished { state, has_groups, outcome }
    }

    /// Reads the groups, and marks them as this fleet's if all can be had. Returns whether any may be marked so.
    async fn claim(&mut self) -> bool {
        self.look().await;
        if self.is_blocked() {
            return self.members.iter().any(Member::is_marked);
        }
        self.mark(|member| !member.is_leaving()).await;
        true
    }

    async fn mark(&mut self, applies: fn(&Member) -> bool) {
        let id = self.state.id.clone();
        let work = &as_work(move |member| {
            let id = id.clone();
            Box::pin(async move { member.mark(&id).await })
        });
        self.for_each(Step { applies: &|member| applies(member) && !member.is_marked(), requests: 3, work }).await;
    }

    async fn let_go(&mut self) {
        for member in
            self.members.iter().filter(|member| member.is_leaving() && !member.is_settled && member.outcome.is_ok())
        {
            let latest = published_in_this_run(&self.context, &member.entry.state.existing.id);
            if latest.as_ref().unwrap_or(&member.entry.publication).is_pending(&member.update.run) {
                let warning =
                    "it leaves the fleet without the release that it has published, which nothing carries out now";
                member.context().reporter().warn(warning);
            }
        }
        self.forgive_leavers();
        self.mark(Member::is_leaving).await;
        self.forgive_leavers();
        for member in self.members.iter_mut().filter(|member| member.is_leaving()) {
            member.is_settled = member.outcome.is_ok();
        }
    }

    /// A rollback that cannot be done must not keep a group in the fleet, and no error may keep a stack from being destroyed.
    fn forgive_leavers(&mut self) {
        let is_deleted = self.wave_count == 0 && self.context.api.task.interruption().is_none();
        for member in self.members.iter_mut().filter(|member| member.is_leaving()) {
            if let Some(error) = member.outcome.as_ref().err().filter(|_| is_deleted || member.ending.is_some()) {
                member.context().reporter().warn(&format!(
                    "it leaves the fleet, and any release of it stays unfinished: {}\nUnless the group is deleted too, remove \
                     releasedByFleet, and then complete or revert the release",
                    error.in_full()
                ));
                member.outcome = Ok(());
            }
        }
    }

    /// Carries out the plans that are `chosen`, in lockstep.
    async fn run_batch(&mut self, chosen: impl Fn(&Member) -> bool) -> Batch {
        let is_due = |member: &Member| member.plan.is_some() && member.outcome.is_ok() && chosen(member);
        let mut members: Vec<_> = self.members.iter_mut().enumerate().filter(|(_, member)| is_due(member)).collect();
        let groups = members.iter().map(|(_, member)| (member.wave(), member.label.clone())).collect();
        let (lockstep, participants) = Lockstep::new(groups, self.wave_count);

        let (context, began) = (&self.context, Instant::now());
        let mut runs = Vec::new();
        for (turn, ((_, member), participant)) in (0..).zip(members.iter_mut().zip(participants)) {
            runs.push(async move {
                member.outcome = match await_turn(context, began, turn, 8).await {
                    Ok(()) => Box::pin(member.carry_out(participant)).await,
                    interrupted => interrupted,
                };
            });
        }
        join_all(runs).await;

        let mut batch = Batch::default();
        for (place, (index, member)) in members.into_iter().enumerate() {
            member.ending = lockstep.ending(place);
            batch.groups.push((index, lockstep.status(place)));
        }
        batch.failure = lockstep.failure().map(|(halt, place)| (halt, batch.groups[place].0));
        batch
    }

    async fn run_release(&mut self) -> Batch {
        let releases = self.release_ids();
        let mut batch = self.run_batch(|member| member.release_plan().is_some()).await;
        batch.is_release = true;
        let is_complete = batch.groups.iter().all(|(index, _)| self.members[*index].ending == Some(Ending::Complete));
        if is_complete {
            self.state.blame = None;
            return batch;
        }
        // The last good configurations advance together. The next run finds the release on a group that has closed it.
        for (index, _) in &batch.groups {
            let member = &mut self.members[*index];
            member.must_be_saved &= member.ending != Some(Ending::Complete);
            member.is_settled = false;
        }
        let Some((halt, cause)) = batch.failure else { return batch };
        let member = &self.members[cause];
        let has_failed = |id: &String| Record::of(&member.update.run).is_ok_and(|record| record.has_failed(id));
        if releases.iter().any(has_failed) {
            self.state.blame = Some(Blame { group: member.entry.state.existing.id.clone(), releases });
        }
        if halt >= Halt::RollBack {
            self.roll_back_stopped_groups(&mut batch).await;
        }
        batch
    }

    /// Their runs had ended, as for an approval, just before another group failed.
    async fn roll_back_stopped_groups(&mut self, batch: &mut Batch) {
        let is_at_rest = |ending: &Ending| {
            matches!(ending, Ending::AwaitsApproval | Ending::Paused | Ending::Stopped | Ending::Held)
        };
        let mut late = HashSet::new();
        for (index, _) in batch.groups.iter().filter(|(_, status)| !status.is_cause) {
            let member = &mut self.members[*index];
            if member.ending.as_ref().is_some_and(is_at_rest) {
                member.outcome = member.plan_late_rollback().await;
                late.insert(member.label.clone());
            }
        }
        for (index, status) in self.run_batch(|member| late.contains(&member.label)).await.groups {
            batch.groups.iter_mut().filter(|(other, _)| *other == index).for_each(|(_, old)| *old = status.clone());
        }
    }
}
