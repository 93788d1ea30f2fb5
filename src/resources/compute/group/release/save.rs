//! From how a run has left a release to what state says of it.

use super::RELEASED;
use super::history::{self, Entry, History, SUPERSEDED};
use super::plan::Plan;
use super::proposal::Proposal;
use super::record::{Record, template_name, template_of};
use crate::lifecycle::Update;
use crate::release::{Ending, Goal, Phase, Report, Status};
use crate::resources::compute::template::replaced;
use crate::runtime::explain;

pub fn save(update: &mut Update, proposal: &Proposal, plan: &Plan, report: &Report) {
    let mut record = proposal.record.clone();
    record.failed.retain(|key| !plan.retried.contains(key));
    record.refuse(report.refusal.clone());
    let is_closed = report.journal.is_none() && report.status.phase.is_closed();
    let message = update.run.api().task.reporter.safe(&report.status.message);
    let status = Status { message, ..report.status.clone() };
    let has_begun = report.journal.is_some() || is_closed;
    if plan.goal != Goal::Release || has_begun {
        record.part_of.clone_from(&plan.journal.part_of);
    }
    if plan.goal != Goal::Release {
        let Status { stage, stage_count, message, .. } = record.status;
        let message = if message.is_empty() { plan.journal.message() } else { message };
        record.status = Status { stage, stage_count, message, ..status };
    } else if has_begun {
        record.status = status;
        note_contents(&mut record, proposal, plan);
    }

    if let Some(journal) = &report.journal {
        record.keep_open(journal);
        update.run.state.set_checkpoint(&proposal.good, RELEASED);
    } else if is_closed {
        record.forget_open();
        update.run.state.clear_checkpoint();
        if report.status.phase == Phase::Complete {
            record.failed.clear();
        }
        if report.status.phase == Phase::Complete || plan.is_revert {
            update.note_applied(RELEASED);
        }
    }
    record.store(&mut update.run);
    if has_begun {
        history_after(update, proposal, plan, report).store(&mut update.run);
    }
}

fn note_contents(record: &mut Record, proposal: &Proposal, plan: &Plan) {
    let direction = &plan.direction;
    if record.status.phase == Phase::Complete {
        record.earlier.complete(&direction.good, &direction.desired, direction.way_back.is_some());
    } else {
        record.last_good = Some(direction.good.clone());
        record.tried_template = proposal.template.as_deref().map(replaced::key);
        record.tried_inputs = super::replacement::key_of(&proposal.wanted);
    }
}

fn history_after(update: &Update, proposal: &Proposal, plan: &Plan, report: &Report) -> History {
    let run = &update.run;
    let now = run.api().now();
    let phase = report.status.phase;
    let mut history = History::of(run);
    let open = proposal.change.open.as_ref();
    if let Some(open) = open {
        let found = if open.run.is_some() { Phase::Interrupted } else { open.phase };
        history.note_found(open, found, template_of(run, open));
    }

    let mut outcome = phase.name();
    let mut reason = match (&report.failure, &report.ending) {
        (Some(failure), _) => failure.reason.clone(),
        (None, Err(error)) if plan.goal == Goal::Release => explain(error),
        (None, Ok(Ending::Overruled(change))) => format!("someone else {change}"),
        (None, Ok(Ending::TakenOver)) => "a later run has taken the group over".into(),
        (None, Ok(Ending::NoWayBack(_))) => "the last good template no longer exists".into(),
        (None, Ok(Ending::Paused)) => "an operator paused it".into(),
        _ => String::new(),
    };
    if plan.goal == Goal::Release {
        let is_resumed =
            open.is_some_and(|open| !matches!(open.phase, Phase::Held | Phase::RollingBack | Phase::RolledBack));
        let of_others = if plan.direction.restores { Phase::RolledBack.name() } else { SUPERSEDED.into() };
        history.begin(entry(update, proposal, plan, report), is_resumed, &of_others, now);
    } else if plan.goal == Goal::Unstage && phase == Phase::Complete {
        outcome = SUPERSEDED.into();
    } else if plan.is_revert && !history.latest_has_reason() {
        reason = "the program was reverted".into();
    }
    history.end_latest(&outcome, &run.context().reporter().safe(&reason), now);

    let has_left_content = !plan.direction.desired.is_same_as(&plan.direction.good);
    if phase == Phase::Complete && has_left_content && plan.direction.way_back.is_some() {
        history.note_way_back();
    }
    history
}

fn entry(update: &Update, proposal: &Proposal, plan: &Plan, report: &Report) -> Entry {
    let link = proposal.template.as_deref().unwrap_or_default();
    Entry {
        id: plan.journal.release.clone(),
        template: template_name(&update.run, link, update.has_secret_in("versions")),
        changes: plan.release.as_ref().map(|release| release.causes.join(", ")).unwrap_or_default(),
        started_at: history::time(report.began),
        measurements: update.run.context().reporter().safe(&report.measurements.join(", ")),
        ..Entry::default()
    }
}
