//! What state remembers of a group's latest release, and how an open one is found.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::history::History;
use super::{RELEASED, bits_of, journal, member};
use crate::fleet::{Action, GroupSettings};
use crate::google::last_segment;
use crate::lifecycle::{Error, Run};
use crate::release::{Content, GoodContents, Journal, LastGood, Method, Phase, Status, release_of};
use crate::resources::compute::group::lists::list_vms;
use crate::value::Value;

const REMEMBERED_FAILURES: usize = 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub status: Status,
    /// What its fleet calls that release.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub part_of: String,
    /// The keys of the releases that a gate has blamed since the last one passed. Version 0.1.0 kept bare ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
    /// What a rollback needs of the open release's journal, in case that is lost. It records no stage as passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<Journal>,
    /// All that version 0.1.0 kept in place of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    undo: Option<Action>,
    #[serde(skip_serializing_if = "GoodContents::is_empty")]
    pub earlier: GoodContents,
    /// These two are kept until a release completes, so that a preview can tell a revert of the program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<Content>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried_template: Option<String>,
    /// A digest of the inputs of the latest release until it completes, so that a replacement of the group can tell
    /// that it brings that release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried_inputs: Option<String>,
}

impl Record {
    /// The record in state, plus any refusal that a killed run left in the group's journal.
    pub fn of(run: &Run) -> Result<Self, Error> {
        let stored = Option::<Self>::deserialize(run.state.memo()).map_err(Error::DamagedState)?;
        let mut record = stored.unwrap_or_default();
        record.refuse(journal::of(run.object()).and_then(|journal| journal.refusal));
        Ok(record)
    }

    pub fn refuse(&mut self, key: Option<String>) {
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
        let name = if release == id && !self.part_of.is_empty() { &self.part_of } else { id };
        if self.failed.contains(&Journal::abort_key(id)) {
            return format!("release {name} was aborted by an operator");
        }
        let reason = if release == id && !message.is_empty() { format!(" ({message})") } else { String::new() };
        format!("release {name} has failed its gate before{reason}")
    }

    pub fn store(&self, run: &mut Run) {
        run.state.set_output("rolloutStatus", serde_json::to_value(&self.status).unwrap_or_default().into());
        run.state.set_memo(serde_json::to_value(self).unwrap_or_default());
    }

    pub fn forget_open(&mut self) {
        self.open = None;
        self.undo = None;
    }

    pub fn keep_open(&mut self, journal: &Journal) {
        self.undo = None;
        self.open = Some(Journal {
            release: journal.release.clone(),
            content: journal.content.clone(),
            method: journal.method,
            undo: journal.undo,
            surge: journal.surge,
            was_rolled_out: journal.was_rolled_out,
            restores: journal.restores,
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
                // A journal without `content` was rebuilt from traces, and only guesses what its release has changed.
                let is_guess = kept.content.is_empty() && !live.content.is_empty();
                let changed = if is_guess { live.changed } else { live.changed | kept.changed };
                Ok(Some(Journal { changed, secret: live.secret | kept.secret, ..live }))
            }
            (Some(live), None) => Ok(Some(live)),
            (None, Some(kept)) => {
                let mut journal = Journal { phase: self.status.phase, ..kept.clone() };
                let releases = new_versions(run);
                // A run that state knows nothing of may have made the changes that the program asks for.
                if releases.iter().any(|id| kept.open_releases().all(|known| known != id)) {
                    journal.changed |= bits_of(|name| run.asked(name) != run.state.applied().get(name));
                }
                Ok(Some(with_releases(journal, releases)))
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
        // While the group has the release, what it still has from before is nothing that the release changed.
        let is_live = !new_versions(run).is_empty();
        let good = run.state.checkpoint().or(&saved);
        let changed = Journal::POLICY | bits_of(|name| !is_live || good.get(name) != live.get(name));
        let live = GroupSettings(&live);
        let journal = Journal {
            phase: if is_recorded { self.status.phase } else { Phase::Interrupted },
            method: if live.is_proactive() { Method::SecondVersion } else { Method::ByName },
            undo: self.undo.unwrap_or(live.minimal_action()),
            changed,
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
    if let Some(publication) = member::published(&saved) {
        member::after_read(run, &publication);
        return Ok(());
    }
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
            approval: if is_at_rest { open.approval_value() } else { String::new() },
            message: open.message(),
            ..Status::default()
        };
    }
    let mut history = History::of(run);
    history.note_found(&open, record.status.phase, template_of(run, &open));
    history.store(run);
    record.keep_open(&open);
    record.store(run);
    Ok(())
}

/// The name of the open release's template, for the history. Empty if the group no longer has it.
pub fn template_of(run: &Run, open: &Journal) -> String {
    let live = run.outputs();
    let is_its = |version: &&Value| version.get("name").as_str().and_then(release_of) == Some(&open.release);
    let link =
        live.get("versions").items().iter().find(is_its).and_then(|version| version.get("instanceTemplate").as_str());
    let is_secret = open.secret & bits_of(|name| name == "versions") != 0;
    link.map(|link| template_name(run, link, is_secret)).unwrap_or_default()
}

/// For a place that is not secret, as the link may be. `is_secret` says that the release has made it one.
pub fn template_name(run: &Run, link: &str, is_secret: bool) -> String {
    let is_secret = is_secret || run.state.has_secret_in("versions");
    if is_secret { "[secret]".into() } else { run.context().reporter().safe(last_segment(link)) }
}

/// The group is as the program asks, so no release is under way.
pub fn conclude(run: &mut Run) -> Result<(), Error> {
    let is_staged = ["rollout", "restartTrigger", "recreateTrigger"].iter().any(|name| !run.wanted.get(name).is_null());
    if !is_staged {
        run.state.set_memo(Json::Null);
        run.state.set_output("rolloutStatus", Value::Null);
        History::remove(run);
        return Ok(());
    }
    let mut record = Record::of(run)?;
    if record.status.phase != Phase::Complete {
        record.status = Status::default();
    }
    record.last_good = None;
    record.tried_template = None;
    record.tried_inputs = None;
    record.store(run);
    History::of(run).store(run);
    Ok(())
}
