//! Whether an update is a release, and what it inherits from a release that is open.
//!
//! A release's version gets a name of its own and keeps it. That name alone says which VMs have the release, since
//! a template can be spelt by name or by number.

use std::collections::BTreeSet;

use super::{Journal, LastGood, Phase, Stage, digest_of_passed, is_digest};
use crate::fleet::{Action, Amount, UpdatePolicy, Version, Vm};
use crate::value::Value;

const MARK: &str = "mig-";
/// Keeps the journal short.
pub(super) const MOST_SUPERSEDED: usize = 12;

/// What decides a release in one configuration of a group. The `Value`s are only ever compared.
#[derive(Clone, Debug, Default)]
pub struct Configuration {
    pub versions: Vec<Version>,
    pub policy: UpdatePolicy,
    pub all_instances: Value,
    pub stateful_policy: Value,
    pub restart_trigger: Value,
    pub recreate_trigger: Value,
    pub is_stateful: bool,
    /// Whether Google lets it have a second version.
    pub takes_canary: bool,
    /// What keeps a VM that we add from standing in for an old one, such as "a standby pool".
    pub surge_obstacle: Option<&'static str>,
}

/// A group as it was last good, as it is, and as the program would have it.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub good: Configuration,
    pub live: Configuration,
    pub desired: Configuration,
    /// That of a release which an earlier run left open.
    pub open: Option<Journal>,
    /// Whether some VM lacks what the live group asks for.
    pub has_outdated_vms: bool,
    /// The program has `rollout`.
    pub is_staged: bool,
    pub follows_plan: bool,
    /// `rollout.onFailure`, if the program sets it.
    pub wants_rollback: Option<bool>,
    /// Whether the program sets an unavailable budget of its own.
    pub chooses_budget: bool,
}

#[derive(Debug, PartialEq)]
pub enum UpdateKind {
    /// An ordinary update.
    Plain,
    Release(Release),
    /// The program is back at the last good configuration, and some VMs may not be.
    Revert,
    /// The program still wants a change, and no longer wants it staged.
    Unstage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    pub causes: Vec<String>,
    pub least_action: Action,
    pub most_action: Action,
    /// Nothing changes but a trigger, so there is nothing to roll back.
    pub is_only_trigger: bool,
}

impl Change {
    pub fn update_kind(&self) -> UpdateKind {
        let mut causes = self.causes();
        let changes_vms = !causes.is_empty();
        let triggers = self.fired_triggers();
        let Some(trigger) = triggers.iter().map(|(_, action)| *action).max() else {
            return match (changes_vms, self.open.is_some()) {
                (true, _) if self.is_staged => UpdateKind::Release(self.release(causes, Action::None)),
                (true, true) => UpdateKind::Unstage,
                (false, true) => UpdateKind::Revert,
                (_, false) => UpdateKind::Plain,
            };
        };
        causes.extend(triggers.iter().map(|(name, _)| format!("{name} changed")));
        if changes_vms {
            return UpdateKind::Release(self.release(causes, trigger));
        }
        UpdateKind::Release(Release { causes, least_action: trigger, most_action: trigger, is_only_trigger: true })
    }

    fn release(&self, causes: Vec<String>, trigger: Action) -> Release {
        let policy = &self.desired.policy;
        let least_action = policy.minimal_action.max(trigger);
        let most_action = policy.most_disruptive_action.unwrap_or(Action::Replace).max(least_action);
        // A restart takes a VM down. Where none may be, a replacement is the way, if the program allows one.
        let must_replace = least_action == Action::Restart && self.takes_none_down();
        let least_action = if must_replace { most_action } else { least_action };
        Release { causes, least_action, most_action, is_only_trigger: false }
    }

    /// The stateful policy is not a cause: Google applies it without touching a VM.
    fn causes(&self) -> Vec<String> {
        let Self { good, desired, .. } = self;
        let differs =
            |part: fn(&Version) -> &String| good.versions.iter().map(part).ne(desired.versions.iter().map(part));
        let mut causes = Vec::new();
        if differs(|version| &version.template) {
            causes.push("template changed".to_owned());
        } else if differs(|version| &version.name) {
            causes.push("version renamed".to_owned());
        }
        if good.all_instances != desired.all_instances {
            causes.push("allInstancesConfig changed".to_owned());
        }
        let becomes_proactive = desired.policy.is_proactive && !good.policy.is_proactive;
        if causes.is_empty() && becomes_proactive && !self.was_rolled_out() {
            causes.push("the policy becomes PROACTIVE".to_owned());
        }
        causes
    }

    /// Whether every VM had the last good configuration before any release that is open.
    fn was_rolled_out(&self) -> bool {
        self.open.as_ref().map_or(!self.has_outdated_vms, |open| open.was_rolled_out)
    }

    fn fired_triggers(&self) -> Vec<(&'static str, Action)> {
        let Self { good, desired, .. } = self;
        let triggers = [
            ("restartTrigger", Action::Restart, &good.restart_trigger, &desired.restart_trigger),
            ("recreateTrigger", Action::Replace, &good.recreate_trigger, &desired.recreate_trigger),
        ];
        let fired = triggers.into_iter().filter(|(_, _, old, new)| !old.is_null() && !new.is_null() && old != new);
        fired.map(|(name, action, ..)| (name, action)).collect()
    }

    pub fn has_fired_trigger(&self) -> bool {
        !self.fired_triggers().is_empty()
    }

    pub fn has_open_release(&self, vm: &Vm) -> bool {
        self.open.as_ref().is_some_and(|open| open.is_open_version(&vm.version.name))
    }

    /// Only the live group shows per-instance configs.
    pub(super) fn is_stateful(&self) -> bool {
        self.good.is_stateful || self.live.is_stateful || self.desired.is_stateful
    }

    /// A stateful group goes one VM at a time, unless the program says otherwise.
    pub fn most_unavailable(&self) -> Option<usize> {
        (self.is_stateful() && !self.chooses_budget).then_some(1)
    }

    pub(super) fn takes_none_down(&self) -> bool {
        self.desired.policy.unavailable == Amount::Fixed(0) && self.most_unavailable().is_none()
    }

    pub fn rolls_back(&self, release: &Release) -> bool {
        !release.is_only_trigger && self.wants_rollback.unwrap_or(!self.is_stateful())
    }

    /// The journal with which a run takes up the release `id`: a new one, or the open one carried on.
    pub fn journal_for(&self, id: &str, release: &Release, stages: &[Stage], fleet: &[Vm]) -> Journal {
        let inherited = self.inherited_journal();
        let undo = if release.is_only_trigger { Action::None } else { release.least_action };
        let mut journal = Journal {
            release: id.to_owned(),
            phase: Phase::Updating,
            undo: undo.max(inherited.undo),
            superseded: superseded(&inherited, id, fleet),
            surge: inherited.surge,
            changed: inherited.changed,
            secret: inherited.secret,
            last_good: inherited.last_good.clone(),
            is_empty: true,
            was_rolled_out: self.was_rolled_out(),
            ..Journal::default()
        };
        if inherited.release == id {
            // Growth then waits for this release, so an empty group must be allowed to pass.
            journal.is_empty = inherited.is_empty || (!self.is_live(id) && self.exposes_new_vms());
            journal.began = inherited.began;
            if self.stages_still_count(&inherited, stages) && !inherited.was_passed_empty(fleet) {
                journal.passed = inherited.passed;
                if is_baked(&inherited, stages) {
                    journal.phase = inherited.phase;
                    journal.promoted = inherited.promoted;
                    journal.approval = inherited.approval;
                }
            }
        }
        journal.passed_digest = digest_of_passed(stages, journal.passed);
        journal
    }

    /// Passed stages no longer count once the release has been taken off the group, or the program has changed them.
    fn stages_still_count(&self, open: &Journal, stages: &[Stage]) -> bool {
        let are_same = open.passed < stages.len() && open.passed_digest == digest_of_passed(stages, open.passed);
        self.is_live(&open.release) && are_same && open.phase != Phase::RollingBack
    }

    /// Whether a release is open, and a VM that is made now would get it, or anything but the last good template.
    pub fn exposes_new_vms(&self) -> bool {
        let (Some(open), [only]) = (&self.open, &self.live.versions[..]) else { return false };
        open.is_open_version(&only.name) || self.good.versions.iter().all(|good| good.template != only.template)
    }

    /// Whether the group has the version of this release.
    pub fn is_live(&self, id: &str) -> bool {
        self.live.versions.iter().any(|version| release_of(&version.name) == Some(id))
    }

    /// The open release's journal, or an empty one, with what a rollback would now put back.
    pub fn inherited_journal(&self) -> Journal {
        let mut versions: Vec<_> = self.good.versions.iter().collect();
        versions.sort_by_key(|version| version.size.is_some());
        let last_good = LastGood {
            templates: versions.iter().map(|version| version.template.clone()).collect(),
            version: versions.first().map(|version| version.name.clone()).unwrap_or_default(),
            proactive: self.good.policy.is_proactive,
        };
        Journal { last_good, ..self.open.clone().unwrap_or_default() }
    }
}

/// Whether an earlier run, or an operator, has ended the bake of the stage that is next in `stages`.
fn is_baked(open: &Journal, stages: &[Stage]) -> bool {
    // Earlier versions of the provider wrote no such digest.
    let is_same_stage = open.stage_digest.is_empty() || open.stage_digest == digest_of_passed(stages, open.passed + 1);
    is_same_stage && (open.phase == Phase::AwaitingApproval || (open.phase == Phase::Baking && open.promoted))
}

/// The open releases other than `id`. If they are too many, those that no VM has are dropped first.
fn superseded(open: &Journal, id: &str, fleet: &[Vm]) -> Vec<String> {
    let on_vms: BTreeSet<_> = fleet.iter().filter_map(|vm| release_of(&vm.version.name)).collect();
    let mut others: Vec<_> = open.open_releases().filter(|other| *other != id && !other.is_empty()).collect();
    others.sort_by_key(|other| !on_vms.contains(other));
    others.into_iter().take(MOST_SUPERSEDED).map(str::to_owned).collect()
}

/// The name of a release's version, after any name that the program gives it.
pub fn version_name(own_name: &str, id: &str) -> String {
    // An import copies the name that a release gave into the program.
    let earlier_mark = release_of(own_name).map_or(0, |id| MARK.len() + id.len());
    let own_name = match earlier_mark {
        0 => own_name,
        length => own_name[..own_name.len() - length].trim_end_matches('-'),
    };
    if own_name.is_empty() { format!("{MARK}{id}") } else { format!("{own_name}-{MARK}{id}") }
}

/// The id of the release that gave a version this name.
pub fn release_of(version_name: &str) -> Option<&str> {
    version_name.rsplit_once(MARK).map(|(_, id)| id).filter(|id| is_digest(id))
}
