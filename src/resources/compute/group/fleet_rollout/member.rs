//! One group during a step of its fleet. It is planned, released and saved by the code that does so for a single group.

use super::messages::Messages;
use super::roster::Entry;
use super::state::GroupState;
use crate::fleet::{Forecast, Vm};
use crate::google::{Address, Scope};
use crate::lifecycle::{Context, Error, Existing, Failure, Resource, Update};
use crate::release::lockstep::Participant;
use crate::release::{Ending, Goal, Journal, UpdateKind};
use crate::report::{Operation, Step};
use crate::resources::compute::group::lists::{list_vms, status_of};
use crate::resources::compute::group::release::member::{check_no_other_fleet, membership, set_membership};
use crate::resources::compute::group::release::plan::{Admission, Plan, Purpose};
use crate::resources::compute::group::release::proposal::Proposal;
use crate::resources::compute::group::release::publication::Publication;
use crate::resources::compute::group::release::{self, Staged};
use crate::resources::compute::group::{REGIONAL, ZONAL, preview, report};
use crate::value::Pattern;

pub struct Member {
    pub entry: Entry,
    /// What messages call it, in a form that the `rollout` command takes.
    pub label: String,
    pub update: Update,
    /// `None` unless it has a release, or has one open.
    pub proposal: Option<Proposal>,
    /// What this run does to its VMs.
    pub plan: Option<Box<Plan>>,
    pub refusal: Option<Refusal>,
    /// How its latest plan has ended. `None` after an error, and before any.
    pub ending: Option<Ending>,
    pub outcome: Result<(), Error>,
    /// It is as the program asks, or has left the fleet.
    pub is_settled: bool,
    /// Something may have been done to it, which state must follow.
    pub must_be_saved: bool,
}

pub struct Refusal {
    pub reason: String,
    /// It is refused because it has failed before.
    pub has_failed: bool,
}

pub fn resource_of(group: &Address) -> &'static dyn Resource {
    if matches!(group.scope, Scope::Zone(_)) { &*ZONAL } else { &*REGIONAL }
}

pub fn label_of(context: &Context, group: &Address) -> String {
    let project = Some(&group.project).filter(|project| !context.defaults.get("project").is(project));
    let parts = [project.map(String::as_str), group.scope.location(), Some(&group.name)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

/// The group has a line of its own in the report, and its messages carry its name.
pub fn context_for(context: &Context, group: &Address, messages: &Messages) -> Context {
    let mut context = context.clone();
    context.urn = format!("{}#{group}", context.urn);
    context.api.task.reporter = messages.reporter_for(&label_of(&context, group));
    context
}

/// The inputs that the group does not leave to its fleet.
pub fn kept_by_group(publication: &Publication) -> impl Iterator<Item = &'static str> + use<> {
    let delegated = [publication.properties(), vec!["rollout", "progressDeadlineSec"]].concat();
    let inputs = resource_of(&publication.group).definition().table.iter().filter(|row| row.is_input());
    inputs.map(|row| row.name.as_str()).filter(move |name| !delegated.contains(name))
}

/// All that the group keeps to itself, and its own `ignoreChanges`.
pub fn ignored(publication: &Publication) -> Vec<Pattern> {
    kept_by_group(publication).filter_map(Pattern::parse).chain(publication.ignored.iter().cloned()).collect()
}

impl Member {
    pub fn open(context: &Context, entry: Entry, messages: &Messages) -> Result<Self, Failure> {
        let group = &entry.publication.group;
        let update = Update::open(
            &context_for(context, group, messages),
            resource_of(group),
            entry.state.existing.clone(),
            entry.news.clone(),
            &ignored(&entry.publication),
        )?;
        Ok(Self {
            label: label_of(context, group),
            entry,
            update,
            proposal: None,
            plan: None,
            refusal: None,
            ending: None,
            outcome: Ok(()),
            is_settled: false,
            must_be_saved: false,
        })
    }

    pub fn context(&self) -> &Context {
        self.update.run.context()
    }

    pub fn is_leaving(&self) -> bool {
        self.entry.wave.is_none()
    }

    /// 0 for a group that leaves.
    pub fn wave(&self) -> usize {
        self.entry.wave.map_or(0, |wave| wave.number)
    }

    pub fn open_release(&self) -> Option<&Journal> {
        self.proposal.as_ref()?.change.open.as_ref()
    }

    pub fn release_plan(&self) -> Option<&Plan> {
        self.plan.as_deref().filter(|plan| plan.goal == Goal::Release)
    }

    /// Reads the group. One that leaves is settled if it is gone, or is no longer the `fleet`'s.
    pub async fn look(&mut self, fleet: &str) -> Result<(), Error> {
        let Entry { state, publication, .. } = &self.entry;
        // The group itself may have applied some of its changes.
        if !state.is_new() && state.publication.inputs != publication.inputs {
            self.update.note_in_doubt(&publication.properties());
        }
        match self.update.look().await {
            Err(Error::Vanished | Error::OtherObject) if self.is_leaving() => self.is_settled = true,
            Err(error) => return Err(error),
            Ok(()) if self.is_leaving() => {
                self.is_settled = membership(&self.update.run).is_none_or(|found| found.fleet != fleet);
            }
            Ok(()) => check_no_other_fleet(&self.update.run, fleet)?,
        }
        if state.is_new() && !self.is_settled {
            publication.rebase(&mut self.update);
        }
        Ok(())
    }

    /// Whether the group, as last read, says what `mark` would write.
    pub fn is_marked(&self) -> bool {
        membership(&self.update.run) == self.entry.membership
    }

    /// Says on the group that it is in the `fleet`, or no longer is.
    pub async fn mark(&mut self, fleet: &str) -> Result<(), Error> {
        set_membership(&mut self.update.run, Some(fleet), self.entry.membership.as_ref()).await
    }

    pub async fn make_plan(&mut self, purpose: Purpose) -> Result<(), Error> {
        let proposal = Proposal { wave: self.entry.wave, ..Proposal::of(&self.update).await? };
        let kind = proposal.change.update_kind();
        if kind == UpdateKind::Plain || (self.is_leaving() && proposal.change.open.is_none()) {
            return Ok(());
        }
        let step = if purpose == Purpose::Preview { Step::Preview } else { Step::Update };
        report::begin(self.context(), step, Operation::Update, Some(self.update.run.address()))?;
        if self.is_leaving() {
            self.proposal = Some(proposal);
            return self.plan_to_end(Goal::RollBack, purpose).await;
        }
        match Plan::make(&self.update, &proposal, &kind, &self.vms().await?, purpose).await? {
            Admission::Admitted(plan) => self.plan = Some(plan),
            Admission::Refused { reason, has_failed, .. } => self.refusal = Some(Refusal { reason, has_failed }),
        }
        self.proposal = Some(proposal);
        Ok(())
    }

    /// Plans a rollback or a hold of the open release, in place of what the program asks for.
    pub async fn plan_to_end(&mut self, goal: Goal, purpose: Purpose) -> Result<(), Error> {
        self.plan = None;
        if let Some(proposal) = &self.proposal {
            self.plan = Some(Box::new(Plan::to_end_open_release(&self.update, proposal, goal, purpose).await?));
        }
        Ok(())
    }

    /// For a group whose run had ended when the fleet failed.
    pub async fn plan_late_rollback(&mut self) -> Result<(), Error> {
        self.plan = None;
        self.ending = None;
        self.update.look().await?;
        self.proposal = Some(Proposal::of(&self.update).await?).filter(|proposal| proposal.change.open.is_some());
        self.plan_to_end(Goal::RollBack, Purpose::Update).await
    }

    async fn vms(&self) -> Result<Vec<Vm>, Error> {
        Ok(list_vms(self.update.run.api(), self.update.run.address()).await?)
    }

    /// What its plan does to the VMs. It also fills in the report.
    pub async fn forecast(&self) -> Result<Option<(Forecast, Staged)>, Error> {
        let Some((proposal, plan)) = self.proposal.as_ref().zip(self.plan.as_ref()) else { return Ok(None) };
        let vms = self.vms().await?;
        let mut staged = Staged::of(proposal, plan, &vms);
        let status = status_of(self.update.run.object())?;
        let forecast = preview::forecast_of(&self.update, Some(status), &vms, Some(&staged)).await;
        report::note_forecast(self.context(), &forecast, staged.stages.clone());
        staged.vms = Vec::new();
        Ok(Some((forecast, staged)))
    }

    /// For a group without a release: the changes that disrupt no VM.
    pub async fn converge(&mut self) -> Result<(), Error> {
        self.must_be_saved = true;
        self.update.converge().await?;
        self.is_settled = true;
        Ok(())
    }

    pub async fn carry_out(&mut self, participant: Participant) -> Result<(), Error> {
        let Some((proposal, plan)) = self.proposal.as_ref().zip(self.plan.as_ref()) else { return Ok(()) };
        self.must_be_saved = true;
        if plan.goal != Goal::Release && !plan.is_revert {
            return release::carry_out(&mut self.update, proposal, plan, Some(participant)).await;
        }
        release::carry_out_with_rest(&mut self.update, proposal, plan, Some(participant)).await?;
        self.is_settled = true;
        Ok(())
    }

    /// What the fleet's state is to hold of the group. `None` once it has left.
    pub async fn finish(mut self) -> Option<GroupState> {
        let unsettled = || Error::Halted("its fleet's release is not complete".into());
        let outcome = match (self.outcome, self.refusal) {
            (Ok(()), Some(refusal)) => Err(Error::Halted(refusal.reason)),
            (Ok(()), None) if self.is_settled => release::conclude(&mut self.update.run),
            (outcome, _) => outcome.and(Err(unsettled())),
        };
        report::finish(self.update.run.context(), &outcome);
        let Entry { state, publication, news, wave, .. } = self.entry;
        if wave.is_none() && self.is_settled {
            return None;
        }
        if !self.must_be_saved {
            return Some(state);
        }
        let (outputs, inputs) = match self.update.finish(outcome).await {
            Ok(saved) => (saved.outputs, news),
            Err(Failure { saved: Some(saved), .. }) => (saved.outputs, state.existing.inputs),
            Err(_) => return Some(state),
        };
        Some(GroupState { existing: Existing { id: publication.group.id(), outputs, inputs }, publication })
    }
}
