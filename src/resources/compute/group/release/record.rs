//! What state remembers of a group's latest release, and how an open one is found.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::plan::Plan;
use super::proposal::Proposal;
use super::{RELEASED, journal};
use crate::fleet::{Action, GroupSettings};
use crate::lifecycle::{Error, Run, Update};
use crate::release::{Goal, Journal, LastGood, Method, Phase, Report, Status, release_of};
use crate::resources::compute::group::lists::list_vms;
use crate::value::Value;

const REMEMBERED_FAILURES: usize = 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub status: Status,
    /// The keys of the releases that a gate has blamed since the last one passed. Version 0.1.0 kept bare ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
    /// What a rollback needs of the open release's journal, in case that is lost. It records no stage as passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<Journal>,
    /// All that version 0.1.0 kept in place of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    undo: Option<Action>,
}

impl Record {
    /// The record in state, plus any refusal that a killed run left in the group's journal.
    pub fn of(run: &Run) -> Result<Self, Error> {
        let stored = Option::<Self>::deserialize(run.state.memo()).map_err(Error::DamagedState)?;
        let mut record = stored.unwrap_or_default();
        record.refuse(journal::of(run.object()).and_then(|journal| journal.refusal));
        Ok(record)
    }

    fn refuse(&mut self, key: Option<String>) {
        let Some(key) = key else { return };
        self.failed.retain(|earlier| *earlier != key);
        self.failed.insert(0, key);
        self.failed.truncate(REMEMBERED_FAILURES);
    }

    pub fn has_failed(&self, id: &str) -> bool {
        self.failed.iter().any(|key| key.starts_with(id))
    }

    /// It includes the reason if the latest status is still that of this release.
    pub fn describe_failure(&self, id: &str) -> String {
        let Status { release, message, .. } = &self.status;
        let reason = if release == id && !message.is_empty() { format!(" ({message})") } else { String::new() };
        format!("release {id} has failed its gate before{reason}")
    }

    fn store(&self, run: &mut Run) {
        run.state.set_output("rolloutStatus", serde_json::to_value(&self.status).unwrap_or_default().into());
        run.state.set_memo(serde_json::to_value(self).unwrap_or_default());
    }

    fn keep_open(&mut self, journal: &Journal) {
        self.undo = None;
        self.open = Some(Journal {
            release: journal.release.clone(),
            content: journal.content.clone(),
            method: journal.method,
            undo: journal.undo,
            surge: journal.surge,
            was_rolled_out: journal.was_rolled_out,
            superseded: journal.superseded.clone(),
            changed: journal.changed,
            secret: journal.secret,
            // A template's link may be a secret.
            last_good: LastGood::default(),
            ..Journal::default()
        });
    }

    /// Whether version 0.1.0 left a release open, whose stages are then passed because this record says so.
    pub fn is_from_0_1_0(&self, run: &Run) -> bool {
        self.open.is_none() && !run.state.checkpoint().is_null() && journal::of(run.object()).is_none()
    }

    /// The journal of the open release: the group's own, or else what can be known without it.
    pub async fn open_journal(&self, run: &Run) -> Result<Option<Journal>, Error> {
        match (journal::of(run.object()), &self.open) {
            (Some(live), Some(kept)) => {
                Ok(Some(Journal { changed: live.changed | kept.changed, secret: live.secret | kept.secret, ..live }))
            }
            (Some(live), None) => Ok(Some(live)),
            (None, Some(kept)) => {
                Ok(Some(with_releases(Journal { phase: self.status.phase, ..kept.clone() }, new_versions(run))))
            }
            (None, None) => self.journal_from_traces(run).await,
        }
    }

    /// For a release that version 0.1.0 left open, or whose run was killed and whose journal is gone.
    async fn journal_from_traces(&self, run: &Run) -> Result<Option<Journal>, Error> {
        let saved = run.saved_outputs();
        let live = run.outputs();
        let is_recorded = !run.state.checkpoint().is_null();
        let mut releases = Vec::from_iter(is_recorded.then(|| self.status.release.clone()));
        releases.extend(new_versions(run));
        // In the middle of a rollback, only the VMs' version names still show the release.
        let has_strays = saved.get("rollout").is_set()
            && GroupSettings(&saved).versions(0) == GroupSettings(&live).versions(0)
            && GroupSettings(&saved).is_rolled_out()
            && !GroupSettings(&live).is_rolled_out();
        if !run.object().is_null() && (has_strays || !releases.is_empty()) {
            let vms = list_vms(run.api(), run.address()).await?;
            releases.extend(not_good(run, vms.iter().map(|vm| vm.version.name.as_str())));
        }
        if !is_recorded && releases.is_empty() {
            return Ok(None);
        }
        let live = GroupSettings(&live);
        let journal = Journal {
            phase: if is_recorded { self.status.phase } else { Phase::Interrupted },
            method: if live.is_proactive() { Method::SecondVersion } else { Method::ByName },
            undo: self.undo.unwrap_or(live.minimal_action()),
            changed: super::bits_of(|_| true),
            ..Journal::default()
        };
        let mut journal = with_releases(journal, releases);
        // A rollback may have left no trace of its release, and a journal needs an id.
        if journal.release.is_empty() {
            journal.release = crate::release::digest("");
        }
        Ok(Some(journal))
    }
}

fn with_releases(mut journal: Journal, releases: Vec<String>) -> Journal {
    for id in releases.into_iter().filter(|id| !id.is_empty()) {
        if journal.release.is_empty() {
            journal.release = id;
        } else if !journal.open_releases().any(|open| open == id) {
            journal.superseded.push(id);
        }
    }
    journal
}

/// The releases among the live versions that the last good configuration lacks.
fn new_versions(run: &Run) -> Vec<String> {
    let live = run.outputs();
    not_good(run, live.get("versions").items().iter().filter_map(|version| version.get("name").as_str()))
}

fn not_good<'a>(run: &Run, version_names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let saved = run.saved_outputs();
    let good = run.state.checkpoint().or(&saved).get("versions").items();
    // An import knows no versions, and takes the group as it is.
    let is_new = |name: &&str| !good.is_empty() && good.iter().all(|version| !version.get("name").is(name));
    version_names.filter(is_new).filter_map(release_of).map(str::to_owned).collect()
}

/// A killed run saved nothing. State then still holds the last good configuration, and must not lose it to a refresh.
pub async fn after_read(run: &mut Run) -> Result<(), Error> {
    let saved = run.saved_outputs();
    let live = journal::of(run.object());
    if saved.get("versions").is_null() {
        if let Some(journal) = live {
            run.api().task.reporter.warn(&format!(
                "release {} of this group is still open, so its versions and update policy are not those that it will \
                 keep. Complete or revert the release first",
                journal.release
            ));
        }
        return Ok(());
    }
    let mut record = Record::of(run)?;
    let is_recorded = !run.state.checkpoint().is_null();
    if is_recorded && live.is_none() {
        return Ok(());
    }
    let Some(open) = record.open_journal(run).await? else { return Ok(()) };
    if !is_recorded {
        run.state.set_checkpoint(&saved, RELEASED);
    }
    let is_at_rest = live.is_some() && open.run.is_none();
    if !(is_recorded && is_at_rest && record.status.release == open.release && record.status.phase == open.phase) {
        record.status = Status {
            phase: if is_at_rest { open.phase } else { Phase::Interrupted },
            release: open.release.clone(),
            stage: open.passed + 1,
            stage_count: open.stages.len(),
            ..Status::default()
        };
    }
    record.keep_open(&open);
    record.store(run);
    Ok(())
}

/// Notes in state how a run has left the release.
pub fn save(update: &mut Update, proposal: &Proposal, plan: &Plan, report: &Report) {
    let mut record = proposal.record.clone();
    record.failed.retain(|key| !plan.retried.contains(key));
    record.refuse(report.refusal.clone());
    let is_closed = report.journal.is_none() && matches!(report.status.phase, Phase::Complete | Phase::RolledBack);
    let message = update.run.api().task.reporter.safe(&report.status.message);
    let status = Status { message, ..report.status.clone() };
    if plan.goal != Goal::Release {
        let Status { stage, stage_count, message, .. } = record.status;
        record.status = Status { stage, stage_count, message, ..status };
    } else if report.journal.is_some() || is_closed {
        record.status = status;
    }

    if let Some(journal) = &report.journal {
        record.keep_open(journal);
        update.run.state.set_checkpoint(&proposal.good, RELEASED);
    } else if is_closed {
        record.open = None;
        record.undo = None;
        update.run.state.clear_checkpoint();
        if report.status.phase == Phase::Complete {
            record.failed.clear();
        }
        if report.status.phase == Phase::Complete || plan.is_revert {
            update.note_applied(RELEASED);
        }
    }
    record.store(&mut update.run);
}

/// The group is as the program asks, so no release is under way.
pub fn conclude(run: &mut Run) -> Result<(), Error> {
    let is_staged = ["rollout", "restartTrigger", "recreateTrigger"].iter().any(|name| !run.wanted.get(name).is_null());
    if !is_staged {
        run.state.set_memo(Json::Null);
        run.state.set_output("rolloutStatus", Value::Null);
        return Ok(());
    }
    let mut record = Record::of(run)?;
    if record.status.phase != Phase::Complete {
        record.status = Status::default();
    }
    record.store(run);
    Ok(())
}
