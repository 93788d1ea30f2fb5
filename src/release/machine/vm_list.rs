//! The group's VMs as they must be by now: the list, corrected for what we have asked since it was made.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Outcome;
use crate::fleet::{Group, Pool, Vm};

pub struct VmList<'a> {
    /// How many VMs should run, without those that were added for a surge.
    pub size: usize,
    pub extra: usize,
    /// The VMs that stay, and that the list is right about.
    pub members: Vec<&'a Vm>,
    /// Those that we have asked to update, and that the list still shows as they were.
    pub named: Vec<&'a Vm>,
    /// Running VMs that the group's size calls for, and that the list lacks.
    pub unlisted: usize,
    pub leaving: usize,
    /// Running VMs beyond the group's size: those of a surge of Google's, or those that a late list still shows.
    pub surplus: usize,
    /// It does not show as many VMs at work as the group counts.
    pub is_behind: bool,
}

impl<'a> VmList<'a> {
    /// The members, and those that have just been named.
    pub fn listed(&self) -> impl Iterator<Item = &'a Vm> {
        self.members.iter().chain(&self.named).copied()
    }

    pub fn running(&self) -> impl Iterator<Item = &'a Vm> {
        self.members.iter().copied().filter(|vm| is_in_service(vm))
    }

    /// Running VMs that are on their way, and that the list does not show so.
    pub fn unseen(&self) -> usize {
        self.unlisted + self.named.iter().filter(|vm| is_in_service(vm)).count()
    }
}

/// Whether the group means it to run, as opposed to standing by or leaving.
pub fn is_in_service(vm: &Vm) -> bool {
    vm.pool() == Some(Pool::Running)
}

/// Whether Google may have begun on VMs that the list still shows as they were.
pub fn is_moving_vms(group: &Group, list: &VmList) -> bool {
    group.update_policy.is_proactive && (list.is_behind || !group.status.has_reached_versions())
}

/// The VMs that we have asked to update or delete. A list can lag behind that, and a VM that is named again would be
/// disrupted again.
#[derive(Default)]
pub struct Requested {
    by_name: BTreeMap<String, Entry>,
    /// The names in the latest request.
    latest: Vec<String>,
    /// Those in the latest that Google refused.
    refused: Vec<String>,
    /// Those in the latest, if it got no answer.
    in_doubt: Vec<String>,
    has_deleted: bool,
    /// The journal has not been written since.
    has_just_deleted: bool,
}

struct Entry {
    /// The name of the version that the VM had. The list is late for as long as it shows that.
    version: String,
    /// That of the version that it is to get. `None` if it is deleted.
    target: Option<String>,
    /// Until then the list may also show some version that the VM got just before.
    settled: Duration,
    /// Set if the request may not have arrived, or once the list has shown its effect.
    expires: Option<Duration>,
}

impl Entry {
    /// Whether the list has yet to show the request's effect on the `vm`.
    fn is_unseen(&self, vm: &Vm, now: Duration) -> bool {
        let listed = &vm.version.name;
        *listed == self.version || (now < self.settled && Some(listed) != self.target.as_ref())
    }
}

impl Requested {
    /// Returns their links.
    pub fn note_update(&mut self, vms: &[&Vm], group: &Group) -> Vec<String> {
        self.note(vms, Some(group.versions.first().map(|version| version.name.clone()).unwrap_or_default()))
    }

    /// Returns their links.
    pub fn note_deletion(&mut self, vms: &[&Vm]) -> Vec<String> {
        self.has_deleted = true;
        self.has_just_deleted = true;
        self.note(vms, None)
    }

    fn note(&mut self, vms: &[&Vm], target: Option<String>) -> Vec<String> {
        self.latest = vms.iter().map(|vm| vm.name().to_owned()).collect();
        for vm in vms {
            let entry = Entry {
                version: vm.version.name.clone(),
                target: target.clone(),
                settled: Duration::ZERO,
                expires: None,
            };
            self.by_name.insert(vm.name().to_owned(), entry);
        }
        vms.iter().map(|vm| vm.instance.clone()).collect()
    }

    /// Takes the outcome of the latest request. If that failed, its VMs are left alone until any list must show what
    /// became of them: `settled`. Returns whether Google has now refused the same VMs twice. Once may only mean that an
    /// autoscaler took one of them away.
    pub fn record(&mut self, outcome: &Outcome, settled: Duration) -> bool {
        let latest = std::mem::take(&mut self.latest);
        for name in &latest {
            if let Some(entry) = self.by_name.get_mut(name) {
                entry.settled = settled;
                entry.expires = (*outcome != Outcome::Done).then_some(settled);
            }
        }
        self.in_doubt = if matches!(outcome, Outcome::Unknown(_)) { latest.clone() } else { Vec::new() };
        let refused = if matches!(outcome, Outcome::Refused(_)) { latest } else { Vec::new() };
        let is_repeated = refused.iter().any(|name| self.refused.contains(name)) && refused.len() >= self.refused.len();
        self.refused = refused;
        is_repeated
    }

    /// Whether the list now shows that a request which got no answer has arrived.
    pub fn find_landed(&mut self, vms: &[Vm]) -> bool {
        let has_moved = |name: &String| {
            let listed = vms.iter().find(|vm| vm.name() == name && vm.pool().is_some());
            self.by_name.get(name).is_some_and(|entry| listed.is_none_or(|vm| vm.version.name != entry.version))
        };
        let has_landed = self.in_doubt.iter().any(has_moved);
        if has_landed {
            self.in_doubt.clear();
        }
        has_landed
    }

    /// Forgets the requests if any list must show their effect by now. Returns whether it has.
    pub fn forget_settled(&mut self, now: Duration) -> bool {
        let are_settled = !self.by_name.is_empty() && self.by_name.values().all(|entry| entry.settled <= now);
        if are_settled {
            self.by_name.clear();
        }
        are_settled
    }

    pub fn note_patch(&mut self) {
        self.has_just_deleted = false;
    }

    pub fn has_just_deleted(&self) -> bool {
        self.has_just_deleted
    }

    pub fn has_deleted(&self) -> bool {
        self.has_deleted
    }

    pub fn corrected_list<'a>(
        &mut self,
        group: &Group,
        vms: &'a [Vm],
        extra: usize,
        now: Duration,
        lag: Duration,
    ) -> VmList<'a> {
        self.by_name.retain(|_, entry| entry.expires.is_none_or(|expires| now < expires));
        let mut members = Vec::new();
        let mut named = Vec::new();
        let mut leaving = 0;
        for vm in vms {
            match self.by_name.get_mut(vm.name()) {
                _ if vm.pool().is_none() => leaving += 1,
                Some(entry) if entry.is_unseen(vm, now) && entry.target.is_none() => leaving += 1,
                Some(entry) if entry.is_unseen(vm, now) => named.push(vm),
                Some(entry) => {
                    entry.expires.get_or_insert(now + lag);
                    members.push(vm);
                }
                None => members.push(vm),
            }
        }
        let listed = members.iter().chain(&named).filter(|vm| is_in_service(vm)).count();
        VmList {
            size: group.target_size - extra,
            extra,
            members,
            named,
            unlisted: group.target_size.saturating_sub(listed),
            leaving,
            surplus: listed.saturating_sub(group.target_size),
            is_behind: group.status.busy_count() != vms.iter().filter(|vm| !vm.is_idle()).count(),
        }
    }
}
