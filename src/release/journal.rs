//! The journal: one line at the end of a group's description that says how far its open release has got.
//!
//! It is written in the same patch as the change that it describes, or before it. So it is never behind the group,
//! whatever becomes of the run. Anyone who may patch the group can edit it, so it is parsed as input.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Method, is_digest, release_of};
use crate::fleet::{Action, Pool, Vm};

const MARKER: &str = "[mig-release]";
const FORMAT: u32 = 1;
const LONGEST_LINE: usize = 999;
/// Far above the size of any group, and far below an overflow.
const LARGEST_COUNT: usize = 1_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Phase {
    #[default]
    Complete,
    Updating,
    Baking,
    AwaitingApproval,
    Paused,
    Held,
    RollingBack,
    RolledBack,
    /// A run ended without a word, or someone else took the group over.
    Interrupted,
}

impl Phase {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Complete | Self::RolledBack)
    }

    /// As `rolloutStatus` spells it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// What an operator asks of the run that has the release.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Pause,
    Resume,
    Promote,
    Abort,
}

/// Why a release has failed. The journal has no room for the message, which might also quote a secret.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    VmHealth,
    Check,
    Stall,
    Abort,
    OtherGroup,
}

impl Cause {
    pub fn describe(self) -> &'static str {
        match self {
            Self::VmHealth => "VMs with the release failed",
            Self::Check => "a check failed",
            Self::Stall => "nothing advanced within the progress deadline",
            Self::Abort => "an operator aborted it",
            Self::OtherGroup => "another group of its fleet failed",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Journal {
    pub release: String,
    /// A digest of what the release brings to a VM. Unlike the id, it leaves out the stateful policy.
    pub content: String,
    /// The id of the fleet's release that this one is part of, if it is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub part_of: String,
    pub phase: Phase,
    /// It moves no VM until other groups of its fleet have caught up.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waits: bool,
    /// The run that has the release. A run that ends in good order leaves none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    /// How many VMs each stage has, for people to read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<usize>,
    /// The bake of each stage, in seconds, for people to read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bakes: Vec<u64>,
    /// The stages that end in an approval, from 1, for people to read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<usize>,
    pub passed: usize,
    /// Stands for the stages that were passed, so that a program with other stages does not inherit them.
    pub passed_digest: String,
    /// The same with the current stage, so that another stage does not inherit its bake or its approval.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stage_digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bake_ends: Option<Timestamp>,
    /// In seconds, while a bake is paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bake_left: Option<u64>,
    /// The end of the value that gives the approval which is due, such as `stage-2`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub approval: String,
    /// The bake or the approval that the phase names is over: an operator has ended it, or the group waits for its fleet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub promoted: bool,
    /// An operator has paused the rollback. The phase goes on saying which way the release is going.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rollback_paused: bool,
    /// The seconds between the run's looks, if it is slower than usual. An operator must wait that much longer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub poll_sec: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// It only brings the last good content back, in another template.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restores: bool,
    /// A VM serves only once the load balancers call it healthy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub asks_balancers: bool,
    pub method: Method,
    /// The least action that takes the open releases off a VM again.
    pub undo: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surge: Option<Surge>,
    /// The group has had no running VM since the release began.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_empty: bool,
    /// Every VM had the last good configuration when the first of the open releases began.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_rolled_out: bool,
    /// Earlier releases that were still open when this one began. A rollback takes them back too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<String>,
    /// The key under which the release is refused, once a gate has blamed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// A bit for each of the caller's settings that an open release has changed.
    pub changed: u32,
    /// The same for the settings that it gave a secret.
    pub secret: u32,
    pub last_good: LastGood,
}

/// What can be put back without the stack's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastGood {
    /// Paths from `projects/`. The first is that of the main version.
    pub templates: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub proactive: bool,
}

/// VMs that were added to stand in for those that a release replaces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surge {
    /// The group's own size.
    pub size: usize,
    pub added: usize,
}

impl Surge {
    /// How many are left in a group whose target size is now `live`. Deleting a VM lowers that size before the journal
    /// can follow. A size outside the range is somebody else's choice, and has no extra VMs in it.
    pub fn extra(self, live: usize) -> usize {
        live.checked_sub(self.size).filter(|extra| *extra <= self.added).unwrap_or(0)
    }
}

#[derive(Serialize, Deserialize)]
struct Line<J> {
    format: u32,
    #[serde(flatten)]
    journal: J,
}

impl Journal {
    /// The bit of `changed` for the update policy, apart from its type.
    pub const POLICY: u32 = 1;

    pub fn new_run_id() -> String {
        format!("{:08x}", fastrand::u32(..))
    }

    /// The ids of this release and of those that it supersedes.
    pub fn open_releases(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.release).chain(&self.superseded).map(String::as_str)
    }

    /// Whether a version of this name belongs to one of the open releases.
    pub fn is_open_version(&self, name: &str) -> bool {
        self.open_releases().any(|id| release_of(name) == Some(id))
    }

    /// The id by which people know the release, and which its approvals hold.
    pub fn public_id(&self) -> &str {
        if self.part_of.is_empty() { &self.release } else { &self.part_of }
    }

    /// The value for `rollout.approval`, or nothing if no approval is due.
    pub fn approval_value(&self) -> String {
        let is_due = self.phase == Phase::AwaitingApproval && !self.approval.is_empty();
        if is_due { format!("{}-{}", self.public_id(), self.approval) } else { String::new() }
    }

    /// Why it has failed, or nothing if it has not.
    pub fn message(&self) -> String {
        self.cause.map_or("", Cause::describe).to_owned()
    }

    /// Whether a stage or its bake has passed without any VM, in a group that now runs some of these `vms`.
    pub fn was_passed_empty(&self, vms: &[Vm]) -> bool {
        let has_passed = self.passed > 0 || self.promoted || self.phase == Phase::AwaitingApproval;
        self.is_empty && has_passed && vms.iter().any(|vm| vm.pool() == Some(Pool::Running))
    }

    pub fn is_paused(&self) -> bool {
        self.phase == Phase::Paused || self.rollback_paused
    }

    pub(super) fn mark_paused(&mut self) {
        if self.phase == Phase::RollingBack {
            self.rollback_paused = true;
        } else {
            self.phase = Phase::Paused;
        }
    }

    pub(super) fn mark_resumed(&mut self) {
        self.rollback_paused = false;
        self.bake_left = None;
        if self.phase == Phase::Paused {
            self.phase = Phase::Updating;
        }
    }

    /// A release that has already failed keeps the cause that it has.
    pub fn mark_aborted(&mut self) {
        self.cause.get_or_insert(Cause::Abort);
        self.refusal = Some(Self::abort_key(&self.release));
        self.mark_resumed();
        self.promoted = false;
        self.waits = false;
        self.phase = Phase::RollingBack;
    }

    /// An abort stands even if no run has answered it.
    pub fn with_abort_applied(mut self) -> Self {
        if self.request == Some(Request::Abort) {
            self.mark_aborted();
        }
        self
    }

    /// The key under which the release `id` is refused after an abort. No change to a gate lifts that.
    pub fn abort_key(id: &str) -> String {
        format!("{id}-aborted")
    }

    pub fn extra_vms(&self, target_size: usize) -> usize {
        self.surge.map_or(0, |surge| surge.extra(target_size))
    }

    fn parse(text: &str) -> Option<Self> {
        // Whatever someone has typed after it does not spoil it.
        let Line::<Self> { format, journal } = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
        let ids_are_sound = journal.open_releases().all(is_digest);
        let counts =
            [journal.passed].into_iter().chain(journal.surge.iter().flat_map(|surge| [surge.size, surge.added]));
        let counts_are_sound = counts.max().is_some_and(|count| count <= LARGEST_COUNT);
        (format == FORMAT && ids_are_sound && counts_are_sound).then_some(journal)
    }

    /// Without what is only there for people to read, if the line would otherwise be too long.
    pub(super) fn shortened(mut self) -> Self {
        if self.line().len() > LONGEST_LINE {
            self.stages.clear();
            self.bakes.clear();
            self.approvals.clear();
        }
        if self.line().len() > LONGEST_LINE {
            self.began = None;
            self.bake_ends = None;
            self.bake_left = None;
            self.cause = None;
            self.approval.clear();
            self.waits = false;
            self.part_of.clear();
        }
        if self.line().len() > LONGEST_LINE {
            self.last_good.version.clear();
            self.poll_sec = None;
        }
        self
    }

    fn line(&self) -> String {
        let json = serde_json::to_string(&Line { format: FORMAT, journal: self }).unwrap_or_default();
        format!("{MARKER} {json}")
    }
}

/// A group's description, taken apart.
#[derive(Debug, Default, PartialEq)]
pub struct Description {
    /// What the user wrote.
    pub text: String,
    /// `None` if there is none, or if it is damaged.
    pub journal: Option<Journal>,
    /// Whether there is a line of ours, damaged or not.
    pub has_line: bool,
}

impl Description {
    pub const MARKER: &str = MARKER;

    pub fn parse(description: &str) -> Self {
        let (text, line) = take_line(description, MARKER);
        Self { text, journal: line.and_then(Journal::parse), has_line: line.is_some() }
    }

    /// The description of a group with this text and journal.
    pub fn compose(text: &str, journal: Option<&Journal>) -> String {
        match journal {
            None => text.to_owned(),
            Some(journal) if text.is_empty() => journal.line(),
            Some(journal) => format!("{text}\n{}", journal.line()),
        }
    }
}

/// `description` without the lines that begin with `marker`, and the rest of the first such line.
pub(super) fn take_line<'a>(description: &'a str, marker: &str) -> (String, Option<&'a str>) {
    let Some((before, rest)) = description.split_once(marker) else { return (description.to_owned(), None) };
    let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
    // An editor for one line turns the line break before the marker into a space.
    let before = before.strip_suffix(['\n', ' ']).unwrap_or(before);
    let (after, _) = take_line(after, marker);
    let separator = if before.is_empty() || after.is_empty() { "" } else { "\n" };
    (format!("{before}{separator}{after}"), Some(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn journal() -> Journal {
        Journal { release: "0123abcd".into(), phase: Phase::Baking, passed: 1, ..Journal::default() }
    }

    #[test]
    fn any_text_comes_back_as_it_was_written() {
        for text in ["", "web", "two\nlines", "ends in a break\n", "ends in a space ", " "] {
            let description = Description::compose(text, Some(&journal()));
            assert_eq!(
                Description::parse(&description),
                Description { text: text.into(), journal: Some(journal()), has_line: true }
            );
        }
    }

    #[test]
    fn an_edit_around_the_line_keeps_both_the_journal_and_the_text() {
        let description = Description::compose("web", Some(&journal()));
        for (edited, text) in [
            (description.replace('\n', " "), "web"),
            (format!("{description}\nask the web team"), "web\nask the web team"),
            (format!("{description}\r\n"), "web"),
            (format!("{description}\n{}", journal().line()), "web"),
        ] {
            let parsed = Description::parse(&edited);
            assert_eq!((parsed.text.as_str(), parsed.journal), (text, Some(journal())), "{edited:?}");
        }
    }

    #[test]
    fn a_damaged_line_is_no_journal_and_no_part_of_the_text() {
        let description = Description::compose("web", Some(&journal()));
        for damaged in [
            description[..description.len() - 9].to_owned(),
            description.replace("\"format\":1", "\"format\":2"),
            description.replace("\"passed\":1", "\"passed\":-1"),
            description.replace("0123abcd", "../../x"),
            format!("web\n{MARKER}"),
        ] {
            assert_eq!(Description::parse(&damaged), Description { text: "web".into(), journal: None, has_line: true });
        }
    }

    #[test]
    fn the_fullest_journal_stays_under_a_thousand_bytes() {
        let template =
            format!("projects/{}/regions/northamerica-northeast1/instanceTemplates/{}", "p".repeat(30), "t".repeat(63));
        let id = || "0123abcd".to_owned();
        let fullest = Journal {
            release: id(),
            content: id(),
            part_of: id(),
            waits: true,
            phase: Phase::AwaitingApproval,
            run: Some(id()),
            request: Some(Request::Promote),
            stages: vec![4000; 300],
            bakes: vec![3600; 300],
            approvals: vec![1; 300],
            stage_digest: id(),
            began: Some(Timestamp::from_second(2_000_000_000).unwrap()),
            bake_left: Some(3600),
            approval: "stage-300".into(),
            promoted: true,
            rollback_paused: true,
            poll_sec: Some(3600),
            cause: Some(Cause::VmHealth),
            restores: true,
            asks_balancers: true,
            passed: 299,
            passed_digest: id(),
            bake_ends: Some(Timestamp::from_second(2_000_000_000).unwrap()),
            method: Method::SecondVersion,
            undo: Action::RestartInPlace,
            surge: Some(Surge { size: 4000, added: 4000 }),
            is_empty: true,
            was_rolled_out: true,
            superseded: vec![id(); crate::release::change::MOST_SUPERSEDED],
            refusal: Some(format!("{}-{}", id(), id())),
            changed: 0xffff,
            secret: 0xffff,
            last_good: LastGood { templates: vec![template; 2], version: "v".repeat(500), proactive: false },
        };
        assert!(fullest.shortened().line().len() < 1000);
    }

    #[test]
    fn a_size_that_the_surge_cannot_explain_has_no_extra_vms() {
        let surge = Surge { size: 12, added: 3 };
        assert_eq!([8, 12, 14, 15, 20].map(|live| surge.extra(live)), [0, 0, 2, 3, 0]);
    }
}
