//! Whether an update is a release, how its VMs are to be moved, and what it inherits from a release that is open.
//!
//! A release's version gets a name of its own and keeps it. That name alone says which VMs have the release, since
//! a template can be spelt by name or by number.

use std::collections::BTreeSet;

use super::{Journal, LastGood, Method, Phase, Stage, digest_of_passed, is_digest};
use crate::fleet::{Action, Amount, Pool, UpdatePolicy, Version, Vm, vms};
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
pub enum Course {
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
    pub fn course(&self) -> Course {
        let mut causes = self.causes();
        let changes_vms = !causes.is_empty();
        let triggers = self.fired_triggers();
        let Some(trigger) = triggers.iter().map(|(_, action)| *action).max() else {
            return match (changes_vms, self.open.is_some()) {
                (true, _) if self.is_staged => Course::Release(self.release(causes, Action::None)),
                (true, true) => Course::Unstage,
                (false, true) => Course::Revert,
                (_, false) => Course::Plain,
            };
        };
        causes.extend(triggers.iter().map(|(name, _)| format!("{name} changed")));
        if changes_vms {
            return Course::Release(self.release(causes, trigger));
        }
        Course::Release(Release { causes, least_action: trigger, most_action: trigger, is_only_trigger: true })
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
        if causes.is_empty() && becomes_proactive && (self.open.is_some() || self.has_outdated_vms) {
            causes.push("the policy becomes PROACTIVE".to_owned());
        }
        causes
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

    /// `id` is `None` while it is unknown. `has_base` says that the last good template still exists.
    pub fn method(&self, release: &Release, id: Option<&str>, fleet: &[Vm], has_base: bool) -> Method {
        let Self { good, live, desired, .. } = self;
        // A second version has the same overlays as the first.
        let takes_canary = |one: &Configuration| {
            one.takes_canary
                && one.all_instances == desired.all_instances
                && one.stateful_policy == desired.stateful_policy
        };
        // Google would at once roll every VM that lacks the last good version, unless it is doing so already.
        let is_good = |live: &Version| good.versions.iter().any(|good| good.name == live.name);
        let is_rolling_anyway = good.policy.is_proactive && live.versions.iter().any(is_good);
        let rolls_nothing_else = is_rolling_anyway || !fleet.iter().any(|vm| self.is_older(vm));
        // Rolling another release back first would downgrade a VM's data.
        let supersedes = self.open.as_ref().is_some_and(|open| open.open_releases().any(|other| Some(other) != id));
        let downgrades = supersedes && self.is_stateful();
        let only_restarts = release.is_only_trigger && release.least_action == Action::Restart;

        let fits = [good, live, desired].into_iter().all(takes_canary) && good.versions.len() == 1 && has_base;
        let suits =
            rolls_nothing_else && !downgrades && !only_restarts && !self.follows_plan && !self.is_blocked(fleet);
        if desired.policy.is_proactive && fits && suits { Method::SecondVersion } else { Method::ByName }
    }

    /// Whether old VMs that are down use up some zone's part of the budget, so that Google might move none. By name,
    /// they go first.
    fn is_blocked(&self, fleet: &[Vm]) -> bool {
        let running = || fleet.iter().filter(|vm| vm.pool() == Some(Pool::Running));
        let zones: BTreeSet<_> = running().map(Vm::zone).collect();
        let budget = self.desired.policy.budget(running().count(), zones.len().max(1));
        let is_down = |vm: &&Vm| !vm.is_serving() && !self.has_open_release(vm);
        let down_in = |zone: &str| running().filter(is_down).filter(|vm| vm.zone() == zone).count();
        budget.surge == 0 && zones.iter().any(|zone| down_in(zone) >= (budget.unavailable / zones.len()).max(1))
    }

    /// Whether it has neither a last good version nor an open release.
    fn is_older(&self, vm: &Vm) -> bool {
        let is_good = |good: &Version| good.name == vm.version.name && good.template == vm.template();
        vm.pool().is_some() && !self.good.versions.iter().any(is_good) && !self.has_open_release(vm)
    }

    pub fn has_open_release(&self, vm: &Vm) -> bool {
        let id = release_of(&vm.version.name);
        self.open.iter().flat_map(Journal::open_releases).any(|open| Some(open) == id)
    }

    /// Only the live group shows per-instance configs.
    fn is_stateful(&self) -> bool {
        self.good.is_stateful || self.live.is_stateful || self.desired.is_stateful
    }

    /// A stateful group goes one VM at a time, unless the program says otherwise.
    pub fn most_unavailable(&self) -> Option<usize> {
        (self.is_stateful() && !self.chooses_budget).then_some(1)
    }

    fn takes_none_down(&self) -> bool {
        self.desired.policy.unavailable == Amount::Fixed(0) && self.most_unavailable().is_none()
    }

    pub fn rolls_back(&self, release: &Release) -> bool {
        !release.is_only_trigger && self.wants_rollback.unwrap_or(!self.is_stateful())
    }

    /// What in the group's own settings keeps us from adding VMs in place of old ones.
    pub fn surge_obstacle(&self) -> Option<&'static str> {
        let of_settings = [&self.good, &self.live, &self.desired].into_iter().find_map(|one| one.surge_obstacle);
        let stateful = self.is_stateful().then_some("stateful VMs");
        let recreates = self.desired.policy.recreates.then_some("replacementMethod RECREATE");
        stateful.or(recreates).or(of_settings)
    }

    /// Why the release cannot be carried out, if it cannot. `surge_obstacle` includes those outside the group.
    pub fn objection(
        &self,
        release: &Release,
        method: Method,
        surge_obstacle: Option<&str>,
        zones: usize,
        fleet: &[Vm],
    ) -> Option<String> {
        if self.desired.versions.len() > 1 {
            return Some("a trigger needs a single version; end the canary first".into());
        }
        if method == Method::SecondVersion && release.least_action == Action::Restart && self.takes_none_down() {
            return Some(format!(
                "a restart takes a VM down, and the policy allows neither that nor a replacement; set \
                 updatePolicy.maxUnavailableFixed to {zones} or more"
            ));
        }
        if method == Method::ByName && self.takes_none_down() {
            let in_place = format!("the action {}, which changes a VM in place", release.least_action.name());
            let in_place = (release.least_action < Action::Replace).then_some(in_place.as_str());
            let plan = self.follows_plan.then_some("a rollout plan");
            if let Some(obstacle) = plan.or(surge_obstacle).or(in_place) {
                return Some(format!(
                    "this release ({}) moves VMs by name, which cannot surge with {obstacle}; set \
                     updatePolicy.maxUnavailableFixed to {zones} or more",
                    release.causes.join(", ")
                ));
            }
        }
        let has_template = |vm: &Vm| self.desired.versions.iter().any(|version| version.template == vm.template());
        let older = fleet.iter().filter(|vm| vm.pool().is_some() && !has_template(vm)).count();
        (release.is_only_trigger && release.least_action == Action::Restart && older > 0).then(|| {
            let older = vms(older);
            format!("a restart would also update the {older} on an older template; use recreateTrigger, or update them first")
        })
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
            ..Journal::default()
        };
        if inherited.release == id {
            journal.is_empty = inherited.is_empty;
            if self.stages_still_count(&inherited, stages) {
                journal.passed = inherited.passed;
                // Its bake is over, and only the approval is due.
                if inherited.phase == Phase::AwaitingApproval {
                    journal.phase = Phase::AwaitingApproval;
                }
            }
        }
        journal.passed_digest = digest_of_passed(stages, journal.passed);
        journal
    }

    /// They do not once the release has been taken off the group, or the program has changed them.
    fn stages_still_count(&self, open: &Journal, stages: &[Stage]) -> bool {
        let are_same = open.passed < stages.len() && open.passed_digest == digest_of_passed(stages, open.passed);
        self.is_live(&open.release) && are_same && open.phase != Phase::RollingBack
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
