//! How a fleet's step has ended: for the user, and for `rolloutStatus` and `rolloutHistory`.

use std::collections::BTreeSet;

use super::fleet::Fleet;
use super::member::Member;
use super::messages::names;
use super::state::FleetStatus;
use crate::lifecycle::Error;
use crate::release::lockstep::{GroupStatus, Halt, fleet_status};
use crate::release::{Ending, Goal, Phase, Status};
use crate::resources::compute::group::release::history::{self, Entry, History, SUPERSEDED};

/// Of the groups with a problem beside the first. The others are only named.
const PROBLEMS_SHOWN: usize = 3;

/// The groups that ran together last.
#[derive(Default)]
pub struct Batch {
    /// Each with its index among the members.
    pub groups: Vec<(usize, GroupStatus)>,
    /// With the index of the member that failed first.
    pub failure: Option<(Halt, usize)>,
    pub is_release: bool,
}

impl Member {
    /// All that has gone wrong with it, without secrets.
    pub fn problem(&self) -> Option<String> {
        let reasons = self.refusal.iter().map(|refusal| refusal.reason.clone());
        let lines: Vec<_> = reasons.chain(self.outcome.as_ref().err().map(Error::in_full)).collect();
        (!lines.is_empty()).then(|| self.context().reporter().safe(&lines.join("\n")))
    }

    fn is_rolled_back(&self) -> bool {
        matches!(&self.ending, Some(Ending::RolledBack { unready }) if unready.is_empty())
    }

    /// It has only done as the rest of the fleet did.
    fn has_followed(&self) -> bool {
        self.refusal.is_none() && (self.is_rolled_back() || matches!(self.ending, Some(Ending::Held | Ending::Stopped)))
    }
}

pub fn of(fleet: &Fleet, batch: &Batch) -> Result<(), Error> {
    let troubled = || fleet.members.iter().filter(|member| member.problem().is_some());
    let cause = batch.failure.map(|(_, index)| &fleet.members[index]);
    let first = cause.or_else(|| troubled().find(|member| !member.has_followed())).or_else(|| troubled().next());
    let problem = match (first, &fleet.refusal) {
        (Some(member), _) if member.is_leaving() => {
            format!("group {}, which leaves: {}", member.label, member.problem().unwrap_or_default())
        }
        (Some(member), _) => {
            format!(
                "wave {} of {}, group {}: {}",
                member.wave(),
                fleet.wave_count,
                member.label,
                member.problem().unwrap_or_default()
            )
        }
        (None, Some(refusal)) => refusal.clone(),
        (None, None) => return Ok(()),
    };
    let others: Vec<_> =
        fleet.members.iter().filter(|member| first.is_none_or(|first| first.label != member.label)).collect();
    let is_final = first.is_none_or(|first| {
        first.refusal.is_some() || first.outcome.as_ref().is_err_and(|error| !error.can_be_resumed())
    });
    let error = if is_final { Error::Halted(problem) } else { Error::Unready(problem) };
    Err(error.with_details(describe_others(&others, first, batch)))
}

fn describe_others(others: &[&Member], first: Option<&Member>, batch: &Batch) -> Vec<String> {
    let is_going_back = |member: &Member| {
        let has_plan = member.plan.as_ref().is_some_and(|plan| plan.goal == Goal::RollBack);
        has_plan || batch.failure.is_some_and(|(halt, _)| halt >= Halt::RollBack)
    };
    // Ctrl-C, a timeout, a pause and an approval end each group alike.
    let kind = |member: &Member| (member.ending.clone(), member.refusal.as_ref().map(|refusal| refusal.has_failed));
    let is_alike = |member: &Member| first.is_some_and(|first| kind(first) == kind(member) && !is_going_back(member));
    let has_problem =
        |member: &Member| member.problem().is_some() && !member.has_followed() && !member.is_rolled_back();
    let mut lines = Vec::new();
    let mut list = |title: &str, test: &dyn Fn(&Member) -> bool| {
        let labels: Vec<_> = others.iter().filter(|member| test(member)).map(|member| &member.label).collect();
        lines.extend((!labels.is_empty()).then(|| format!("{title}: {}.", names(&labels))));
    };
    list("Not rolled back", &|member| has_problem(member) && is_going_back(member));
    list("Rolled back", &Member::is_rolled_back);
    list("Held", &|member| member.ending == Some(Ending::Held));
    list("Stopped where they are", &|member| member.ending == Some(Ending::Stopped));
    let is_made_whole = |member: &Member| member.entry.state.is_new() && member.proposal.is_none() && member.is_settled;
    list("New to the fleet, and left with the template that they came with", &is_made_whole);
    list("Also unfinished", &|member| has_problem(member) && !is_going_back(member));
    let needs_words = |member: &&&Member| has_problem(member) && (!is_alike(member) || member.ending.is_none());
    for member in others.iter().filter(needs_words).take(PROBLEMS_SHOWN) {
        lines.push(format!("Group {}: {}", member.label, member.problem().unwrap_or_default()));
    }
    lines
}

/// Brings the fleet's status and history up to date.
pub fn record(fleet: &mut Fleet, batch: &Batch, outcome: &Result<(), Error>) {
    let now = fleet.context.api.now();
    let stays = |(index, _): &&(usize, GroupStatus)| !fleet.members[*index].is_leaving();
    let (indices, statuses): (Vec<_>, Vec<_>) = batch.groups.iter().filter(stays).cloned().unzip();
    let earlier = fleet.state.status.clone();
    let mut status = earlier.clone();

    if let Some((lead, summary)) = fleet_status(&statuses) {
        let member = &fleet.members[indices[lead]];
        let release = member.plan.as_ref().map(|plan| plan.journal.public_id().to_owned()).unwrap_or_default();
        let message = member.context().reporter().safe(&summary.message);
        status = FleetStatus { status: Status { release, message, ..summary }, wave: member.wave(), wave_count: 0 };
        if batch.is_release {
            let is_resumed = !matches!(earlier.status.phase, Phase::Held | Phase::RollingBack | Phase::RolledBack);
            let restores = member.plan.as_ref().is_some_and(|plan| plan.direction.restores);
            let of_others = if restores { Phase::RolledBack.name() } else { SUPERSEDED.into() };
            let entry = entry(fleet, &indices, member, &status.status.release);
            let reason =
                History::of(&member.update.run).latest().map(|latest| latest.reason.clone()).unwrap_or_default();
            let reason = if reason.is_empty() { reason } else { format!("{}: {reason}", member.label) };
            fleet.state.history.begin(entry, is_resumed, &of_others, now);
            fleet.state.history.end_latest(&status.status.phase.name(), &reason, now);
        } else {
            if earlier.status.release == status.status.release {
                let Status { stage, stage_count, message, .. } = earlier.status;
                status = FleetStatus { status: Status { stage, stage_count, message, ..status.status }, ..earlier };
            }
            let history = &mut fleet.state.history;
            if history.latest().is_some_and(Entry::is_open) {
                let reason =
                    if outcome.is_ok() && !history.latest_has_reason() { "the program was reverted" } else { "" };
                history.end_latest(&status.status.phase.name(), reason, now);
            }
        }
    }
    if outcome.is_ok() && status.status.phase != Phase::Complete {
        status = FleetStatus::default();
    }
    fleet.state.status = FleetStatus { wave_count: fleet.wave_count, ..status };
}

/// From the entries that the groups with these `indices` have just made.
fn entry(fleet: &Fleet, indices: &[usize], lead: &Member, id: &str) -> Entry {
    let latest = |member: &Member| History::of(&member.update.run).latest().cloned().unwrap_or_default();
    let entries: Vec<_> = indices.iter().map(|index| latest(&fleet.members[*index])).collect();
    let distinct = |part: fn(&Entry) -> &String| {
        let texts: BTreeSet<_> = entries.iter().map(part).filter(|text| !text.is_empty()).collect();
        names(&Vec::from_iter(texts))
    };
    let started = entries.iter().map(|entry| &entry.started_at).filter(|time| !time.is_empty()).min();
    Entry {
        id: id.to_owned(),
        template: distinct(|entry| &entry.template),
        changes: distinct(|entry| &entry.changes),
        started_at: started.cloned().unwrap_or_else(|| history::time(fleet.context.api.now())),
        measurements: latest(lead).measurements,
        ..Entry::default()
    }
}
