//! What a change of settings does to the VMs that a group has, in numbers.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{Action, GroupSettings, GroupStatus, Pool, TemplateChange, VersionShare, Vm, take_one};

pub struct Situation<'a> {
    pub before: GroupSettings<'a>,
    pub after: GroupSettings<'a>,
    /// The top-level properties that change.
    pub changed: &'a BTreeSet<&'a str>,
    /// The reasons for a release. `None` for an ordinary update.
    pub causes: Option<String>,
    /// Whether the all-instances config brings another startup script.
    pub changes_shared_script: bool,
    /// An earlier change, or a release that this one supersedes, has reached only some of the VMs.
    pub follows_unfinished_update: bool,
    pub vms: &'a [Vm],
    /// `None` if the VMs are only those that state implies.
    pub status: Option<&'a GroupStatus>,
    /// The `properties` of the templates that could be read, by path.
    pub templates: &'a BTreeMap<String, Json>,
}

#[derive(Default, PartialEq)]
pub(super) struct Resizing {
    /// By the pool that they leave or join.
    pub deleted: BTreeMap<Pool, usize>,
    pub created: BTreeMap<Pool, usize>,
    pub woken: BTreeMap<Pool, usize>,
    pub parked: BTreeMap<Pool, usize>,
}

/// A VM that stays in the group, and is not what the new settings want.
pub(super) struct Outdated<'a> {
    pub vm: &'a Vm,
    pub pool: Pool,
    /// `None` if a template is unknown or unread.
    pub needs: Option<Action>,
    pub changes_template: bool,
    pub changes_network: bool,
    pub changes_startup_script: bool,
}

pub(super) struct Impact<'a> {
    pub resizing: Resizing,
    pub kept_running: usize,
    pub outdated: Vec<Outdated<'a>>,
}

/// Google does not say which VMs leave a pool that shrinks, nor which version the new ones get in a pool that grows.
#[derive(Clone, Copy)]
pub(super) enum Case {
    /// Those leave that would have been updated, and new ones fill the canary.
    Best,
    Worst,
}

impl<'a> Situation<'a> {
    /// The templates whose content decides what is done to a VM.
    pub fn templates_at_stake(&self) -> BTreeSet<String> {
        let outdated = self.impact(Case::Worst).outdated;
        let old: BTreeSet<_> =
            outdated.iter().filter(|one| one.changes_template).map(|one| one.vm.template()).collect();
        let new: Vec<_> = self.after.versions(0).into_iter().filter_map(|version| version.template).collect();
        if old.is_empty() || new.is_empty() {
            BTreeSet::new()
        } else {
            old.into_iter().chain(new).map(str::to_owned).collect()
        }
    }

    /// If what each VM needs hangs on choices that are Google's to make: the most that one may need.
    pub(super) fn need_left_to_google(&self, impact: &Impact) -> Option<Action> {
        let Resizing { deleted, created, woken, parked } = &impact.resizing;
        let some = |counts: &BTreeMap<Pool, usize>| counts.values().any(|count| *count > 0);
        let members = || self.vms.iter().filter(|vm| vm.pool().is_some());
        let old = members().map(Vm::template).collect::<BTreeSet<_>>();
        let new = self.after.versions(0);
        let picks_among_unlike = match old.len() {
            0 | 1 => new.len() > 1 && created[&Pool::Running] > 0,
            _ => new.len() > 1 || some(deleted) || some(parked),
        };

        let pairs = old.iter().flat_map(|old| new.iter().map(|new| self.template_change(old, new.template)));
        let of_templates = pairs.map(|change| change.map_or(Action::Replace, |change| change.needs)).max();
        // A VM that is being woken cannot be refreshed.
        let least = if some(woken) { Action::Restart } else { Action::Refresh };
        of_templates
            .map(|need| need.max(least))
            .filter(|_| picks_among_unlike || self.may_undo_settings() || some(woken))
    }

    /// VMs that missed an earlier change may already have just what this one goes back to.
    pub(super) fn may_undo_settings(&self) -> bool {
        let some_have_missed_one = match self.causes {
            None => self.status.is_some_and(|status| self.vms.iter().any(|vm| status.has_older_settings(vm))),
            Some(_) => self.follows_unfinished_update && self.after.minimal_action() == Action::None,
        };
        self.changes_settings() && some_have_missed_one
    }

    /// The stateful policy does not count: Google applies it without touching a VM.
    fn changes_settings(&self) -> bool {
        self.changed.contains("allInstancesConfig")
    }

    /// An unknown size is taken to stay as it is.
    pub(super) fn new_size(&self, pool: Pool) -> usize {
        self.after.size(pool).or(self.before.size(pool)).unwrap_or_default()
    }

    pub(super) fn impact(&self, case: Case) -> Impact<'a> {
        let mut members: Vec<_> = self.vms.iter().filter_map(|vm| Some((vm, vm.pool()?))).collect();
        // In the middle of a roll there are more VMs than the group keeps: the surge, which is not in service yet.
        let running = members.iter().filter(|(_, pool)| *pool == Pool::Running).count();
        let mut surge = running.saturating_sub(self.before.size(Pool::Running).unwrap_or(running));
        members.sort_by_key(|(vm, _)| vm.is_serving());
        members.retain(|(_, pool)| *pool != Pool::Running || !take_one(&mut surge));
        let outdated: BTreeSet<_> = self.outdated(&members, 0).iter().map(|one| std::ptr::from_ref(one.vm)).collect();
        let is_outdated = |vm: &Vm| outdated.contains(&std::ptr::from_ref(vm));
        // Those that come first are the ones that leave.
        match case {
            Case::Best => members.sort_by_key(|(vm, _)| !is_outdated(vm)),
            Case::Worst => members.sort_by_key(|(vm, _)| is_outdated(vm)),
        }
        let resizing = self.resize(&mut members);
        let kept_running = members.iter().filter(|(_, pool)| *pool == Pool::Running).count();
        let new_canaries = if matches!(case, Case::Best) { resizing.created[&Pool::Running] } else { 0 };
        Impact { resizing, kept_running, outdated: self.outdated(&members, new_canaries) }
    }

    /// A group wakes and parks VMs where it can, and only then deletes and creates. The first members go first.
    fn resize(&self, members: &mut Vec<(&Vm, Pool)>) -> Resizing {
        let mut sizes: BTreeMap<_, _> = Pool::ALL.map(|pool| (pool, self.before.size(pool).unwrap_or_default())).into();
        let mut resizing = Resizing::default();
        let mut shift = |sizes: &mut BTreeMap<Pool, usize>, from: Pool, to: Pool, reserve: usize| {
            let count = sizes[&from].saturating_sub(reserve).min(self.new_size(to).saturating_sub(sizes[&to]));
            for (_, pool) in members.iter_mut().filter(|(_, pool)| *pool == from).take(count) {
                *pool = to;
            }
            sizes.extend([(from, sizes[&from] - count), (to, sizes[&to] + count)]);
            count
        };
        let scales_from_standby = self.after.0.at("standbyPolicy.mode").is("SCALE_OUT_POOL");
        for pool in Pool::STANDBY {
            let reserve = if scales_from_standby { 0 } else { self.new_size(pool) };
            resizing.woken.insert(pool, shift(&mut sizes, pool, Pool::Running, reserve));
        }
        for pool in Pool::STANDBY {
            resizing.parked.insert(pool, shift(&mut sizes, Pool::Running, pool, self.new_size(Pool::Running)));
        }
        for (pool, size) in sizes {
            let mut surplus = size.saturating_sub(self.new_size(pool));
            resizing.deleted.insert(pool, surplus);
            resizing.created.insert(pool, self.new_size(pool).saturating_sub(size));
            members.retain(|(_, own)| *own != pool || !take_one(&mut surplus));
        }
        resizing
    }

    /// Each version keeps its VMs up to its share. The others go to a version that is short; a canary passes standby
    /// VMs by.
    fn outdated(&self, members: &[(&'a Vm, Pool)], new_canaries: usize) -> Vec<Outdated<'a>> {
        let mut versions = self.after.versions(self.new_size(Pool::Running));
        let mut stays = |vm: &Vm, pool: Pool| {
            let own = versions.iter_mut().find(|version| version.is_run_by(vm));
            own.is_some_and(|own| pool != Pool::Running || take_one(&mut own.share))
        };
        let placed: Vec<_> = members.iter().map(|(vm, pool)| (*vm, *pool, stays(vm, *pool))).collect();

        for canary in versions.iter_mut().filter(|version| version.is_canary) {
            canary.share = canary.share.saturating_sub(new_canaries);
        }

        let settings_change = self.changes_settings();
        let settings_differ = self.before.0.get("allInstancesConfig") != self.after.0.get("allInstancesConfig");
        let mut changes = BTreeMap::new();
        let mut outdated = Vec::new();
        for (vm, pool, stays) in placed {
            let is_behind = self.status.is_some_and(|status| status.has_older_settings(vm));
            let lacks_settings = settings_change || is_behind;
            // A VM that has the version of a release, or of a rollback, has its settings too.
            let has_settings = if self.causes.is_some() { !is_behind || settings_differ } else { !lacks_settings };
            if stays && has_settings {
                continue;
            }
            let template = if stays { Some(vm.template()) } else { destination(&mut versions, vm, pool) };
            let change = changes
                .entry((vm.template(), template))
                .or_insert_with(|| self.template_change(vm.template(), template));
            let least = if lacks_settings { Action::Refresh } else { Action::None };
            outdated.push(Outdated {
                vm,
                pool,
                needs: change.as_ref().map(|change| change.needs.max(least)),
                changes_template: template != Some(vm.template()),
                changes_network: change.as_ref().is_some_and(|change| change.changes_network),
                changes_startup_script: change.as_ref().is_some_and(|change| change.changes_startup_script),
            });
        }
        outdated
    }

    fn template_change(&self, old: &str, new: Option<&str>) -> Option<TemplateChange> {
        if new == Some(old) {
            return Some(TemplateChange::NONE);
        }
        Some(TemplateChange::between(self.templates.get(old)?, self.templates.get(new?)?))
    }
}

/// The template that `vm` moves to: by preference the one that it has.
fn destination<'a>(versions: &mut [VersionShare<'a>], vm: &Vm, pool: Pool) -> Option<&'a str> {
    let has_room =
        |version: &&mut VersionShare| if pool == Pool::Running { version.share > 0 } else { !version.is_canary };
    let preference = |version: &&mut VersionShare| (version.template == Some(vm.template()), version.is_canary);
    match versions.iter_mut().filter(has_room).max_by_key(preference) {
        Some(version) => {
            version.share -= usize::from(pool == Pool::Running);
            version.template
        }
        None => versions.iter().find(|version| !version.is_canary)?.template,
    }
}
