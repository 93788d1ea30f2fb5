//! Writes the line of `MIG_REPORT` for one step on a group. The line is filled in as the step goes on.

use std::collections::{HashMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::sync::Mutex;

use crate::fleet::{Forecast, GroupSettings, vms};
use crate::google::Address;
use crate::lifecycle::{Context, Error};
use crate::release::{Ending, Report};
use crate::report::{Line, Operation, Outcome, PlannedStage, Step, VARIABLE};
use crate::runtime::lock;
use crate::value::Value;

/// By URN.
#[derive(Default)]
struct Drafts(Mutex<HashMap<String, (File, Line)>>);

/// The URNs whose line has counted the old group's VMs as deleted.
#[derive(Default)]
struct Replaced(Mutex<HashSet<String>>);

/// Opens the file, so that a step which could not be reported is never begun. Returns whether a report is wanted.
pub fn begin(context: &Context, step: Step, operation: Operation, group: Option<&Address>) -> Result<bool, Error> {
    let Some(path) = (context.environment)(VARIABLE).filter(|path| !path.trim().is_empty()) else { return Ok(false) };
    let file = OpenOptions::new().create(true).append(true).open(path.trim()).map_err(|error| {
        Error::Halted(format!("{VARIABLE} names {path}, which cannot be written: {error}. Choose another file"))
    })?;
    let line = Line {
        step,
        operation,
        name: context.logical_name.clone(),
        urn: context.urn.clone(),
        group: group.map(Address::id),
        ..Line::default()
    };
    lock(&context.memory.of::<Drafts>().0).insert(context.urn.clone(), (file, line));
    Ok(true)
}

/// Whether a line has been begun.
pub fn is_wanted(context: &Context) -> bool {
    lock(&context.memory.of::<Drafts>().0).contains_key(&context.urn)
}

pub fn amend(context: &Context, change: impl FnOnce(&mut Line)) {
    if let Some((_, line)) = lock(&context.memory.of::<Drafts>().0).get_mut(&context.urn) {
        change(line);
    }
}

pub fn note_forecast(context: &Context, forecast: &Forecast, stages: Vec<PlannedStage>) {
    amend(context, |line| {
        line.vms = forecast.affected;
        line.set_stages(stages);
        line.summary.clone_from(&forecast.lines);
        line.warnings.clone_from(&forecast.warnings);
    });
}

pub fn note_creation(context: &Context, wanted: &Value) {
    amend(context, |line| {
        line.vms.created = GroupSettings(wanted).total_size();
        line.summary = vec![format!("creates the group with {}", vms(line.vms.created))];
    });
}

pub fn note_deletion(context: &Context, outputs: &Value) {
    amend(context, |line| {
        line.vms.deleted = GroupSettings(outputs).total_size();
        line.summary = vec![format!("deletes the group with its {}, as state has them", vms(line.vms.deleted))];
    });
}

pub fn note_ending(context: &Context, report: &Report) {
    amend(context, |line| {
        line.rollout_status = Some(report.status.clone());
        line.outcome = match report.ending {
            Ok(Ending::AwaitsApproval) => Some(Outcome::AwaitingApproval),
            Ok(Ending::Paused | Ending::Stopped) if report.failure.is_none() => Some(Outcome::Paused),
            _ => None,
        };
    });
}

pub fn finish(context: &Context, result: &Result<(), Error>) {
    let Some((mut file, mut line)) = lock(&context.memory.of::<Drafts>().0).remove(&context.urn) else { return };
    match result {
        Ok(()) if is_counted_elsewhere(context, &line) => return,
        Ok(()) => line.outcome = (line.step == Step::Update).then_some(Outcome::Succeeded),
        Err(error) => {
            line.outcome.get_or_insert(Outcome::Failed);
            line.message = Some(error.in_full());
        }
    }
    let reporter = context.reporter();
    line.clean_texts(|text| reporter.safe(text));
    // One write to a file that is open for appending, so that the lines of many groups do not mix.
    let text = format!("{}\n", serde_json::json!(line));
    if let Err(error) = file.write_all(text.as_bytes()) {
        reporter.warn(&format!("the line of {VARIABLE} for this group could not be written: {error}"));
    }
}

/// The deletion of a group that is replaced is part of the replacement's line, whichever comes first.
fn is_counted_elsewhere(context: &Context, line: &Line) -> bool {
    let replaced = context.memory.of::<Replaced>();
    if line.operation == Operation::Replace {
        lock(&replaced.0).insert(context.urn.clone());
    }
    line.operation == Operation::Delete && (context.predecessor().is_some() || lock(&replaced.0).contains(&context.urn))
}
