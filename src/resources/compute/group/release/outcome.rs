//! What the user is told of how a release has ended.

use super::plan::Plan;
use super::switches::VARIABLE;
use crate::fleet::vms;
use crate::google::last_segment;
use crate::lifecycle::Error;
use crate::release::{Cause, Ending, Failure, Goal, Method, Phase, Report, Status};
use crate::runtime::explain;

/// `group` is the group's id.
pub fn of(report: Report, plan: &Plan, group: &str) -> Result<(), Error> {
    let goal = plan.goal;
    let last_good = &plan.journal.last_good.templates;
    let Report { ending, failure, status, unsent_stop, journal, has_successor, .. } = report;
    let release = plan.journal.public_id();
    let Status { stage, stage_count, updated, total, approval, .. } = &status;
    let good = last_good.iter().map(|path| last_segment(path)).collect::<Vec<_>>().join(" and ");
    let spread = format!("{updated} of {total} VMs have it");
    let mut held = format!("The release is held: {spread}. Reverting the program takes it off them.");
    if journal.as_ref().is_some_and(|journal| journal.method == Method::ByName) {
        held += " Until then it is the group's only version, which any VM that Google adds will get.";
    }
    let unsent_stop = unsent_stop.map(|error| {
        format!(
            "The release could not be stopped, so VMs may go on moving, up to the size of the current stage: {}. To \
             stop them, make the group's update policy OPPORTUNISTIC.",
            clause(&error)
        )
    });

    let (error, mut details) = match ending {
        Ok(Ending::Complete | Ending::Unstaged) => return Ok(()),
        Ok(Ending::Held) if goal == Goal::Hold => return Ok(()),
        Ok(Ending::RolledBack { unready }) if unready.is_empty() && goal == Goal::RollBack => return Ok(()),
        Ok(Ending::RolledBack { unready }) if unready.is_empty() => {
            (None, vec![format!("It was rolled back: the group has its last good configuration again, with {good}.")])
        }
        Ok(Ending::RolledBack { unready }) => {
            let problem = format!("it was rolled back to {good}, but some VMs do not serve");
            (Some(Error::Unready(problem)), unready)
        }
        Ok(Ending::Held) => (None, vec![held]),
        Ok(Ending::NoWayBack(template)) => {
            let lost = format!("The last good template, {template}, no longer exists, so there is no way back.");
            match (&failure, goal) {
                (Some(_), _) => (None, vec![format!("{lost} {held}")]),
                (None, Goal::Release) => (
                    Some(Error::Halted(format!("release {release} is held before stage {stage}"))),
                    vec![format!("{lost} To go on without one, set rollout.onFailure to HOLD.")],
                ),
                (None, _) => (Some(Error::Halted(format!("release {release} is held"))), vec![lost]),
            }
        }
        Ok(Ending::AwaitsApproval) => {
            let problem = format!(
                "release {release} is on {updated} of {total} VMs and awaits approval. To go on, set rollout.approval to \
                 {approval} and run `pulumi up`; to go back, revert the program"
            );
            let command =
                format!("To approve it without a change to the program: pulumi-resource-mig rollout promote {group}");
            (Some(Error::Halted(problem)), vec![command])
        }
        Ok(Ending::Paused) if status.phase == Phase::RollingBack => {
            let problem = format!("the rollback was paused by an operator, and not resumed: {spread}");
            (Some(Error::Halted(problem)), vec!["The next `pulumi up` finishes it.".into()])
        }
        Ok(Ending::Paused) => {
            let problem = format!("release {release} was paused by an operator, and not resumed: {spread}");
            (Some(Error::Halted(problem)), vec!["To go on, run `pulumi up`; to go back, revert the program.".into()])
        }
        Ok(Ending::Stopped) => (Some(Error::Unready(format!("release {release} is stopped: {spread}"))), Vec::new()),
        Ok(Ending::Stalled { reason, details }) => (Some(Error::Unready(reason)), details),
        Ok(Ending::Overruled(change)) if journal.is_none() => {
            let problem =
                format!("someone else {change} while release {release} was about to begin, so it has not begun");
            (Some(Error::Halted(problem)), vec!["To release it all the same, run `pulumi up` again.".into()])
        }
        Ok(Ending::Overruled(change)) => {
            let problem =
                format!("someone else {change} during release {release}, so this run has left the group to them");
            let advice =
                "To release it all the same, run `pulumi up` again; to take it off the VMs, revert the program.";
            (Some(Error::Halted(problem)), vec![advice.into()])
        }
        Ok(Ending::TakenOver) => {
            (Some(Error::Halted(format!("a later run has taken the group over from release {release}"))), Vec::new())
        }
        Ok(Ending::Vanished) => (Some(Error::Vanished), Vec::new()),
        Err(error) if has_successor => {
            (Some(error.into()), vec!["Since then, a later run has taken the group over.".into()])
        }
        Err(error) => {
            let stopped = journal.filter(|journal| journal.run.is_none() && unsent_stop.is_none());
            let stop = match goal {
                Goal::Release if failure.is_none() => Some(format!("Release {release} is stopped: {spread}.")),
                Goal::RollBack => Some(format!("The rollback of release {release} is stopped: {spread}.")),
                _ => None,
            };
            let surge = stopped.as_ref().and_then(|journal| journal.surge).map(|surge| {
                format!("A surge has left the group with {} too many, until the next run.", vms(surge.added))
            });
            (Some(error.into()), stopped.and(stop).into_iter().chain(surge).collect())
        }
    };
    details.extend(unsent_stop);

    // The fleet tells of the group that failed, and of this one only what went wrong besides.
    let failure = failure.filter(|failure| failure.reason != Cause::OtherGroup.describe());
    let Some(Failure { reason, details: evidence, blames_release }) = failure else {
        return Err(error
            .unwrap_or_else(|| Error::Halted(format!("release {release} has ended")))
            .with_details(details));
    };
    let unfinished = error.map(|error| match status.phase {
        Phase::RollingBack => format!("The rollback to {good} is unfinished: {}.", clause(&error)),
        _ => format!("Then {}.", clause(&error)),
    });
    let next_time = if blames_release {
        format!("This release is refused from now on, unless a run has {VARIABLE}=retry.")
    } else {
        "Nothing shows that the release itself is bad, so the next `pulumi up` tries it again.".into()
    };
    let lines = evidence
        .into_iter()
        .chain(unfinished)
        .chain(details)
        .chain([next_time])
        .chain(plan.direction.advice())
        .collect();
    Err(Error::Halted(format!("release {release} failed at stage {stage} of {stage_count}: {reason}"))
        .with_details(lines))
}

/// Google's own words may end in a full stop.
fn clause(error: &(dyn std::error::Error + 'static)) -> String {
    explain(error).trim_end_matches('.').to_owned()
}
