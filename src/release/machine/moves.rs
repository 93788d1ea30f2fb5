//! Moving VMs by name: which to update, add or delete next, within the budget.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::Layout;
use super::vm_list::{VmList, is_in_service};
use super::{Command, Machine, Observation};
use crate::fleet::{Action, Budget, Group, Vm, vms};
use crate::release::{Goal, Pacing, Phase};

/// Google's limit for one request.
pub const LARGEST_BATCH: usize = 1000;

/// What taking a VM down would cost, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    /// It stands by, or is known to be down.
    Nothing,
    /// Its health is unknown or being verified, so it may be serving. This run has not seen it serve since it was last down.
    Unlikely,
    /// The same, and it has served before.
    Perhaps,
    Serving,
}

pub struct Need<'a> {
    /// The VMs that may move.
    pub outdated: &'a [&'a Vm],
    /// How many more may begin to.
    pub wanted: usize,
    /// Running VMs that have moved, and do not serve yet.
    pub in_flight: usize,
    /// Running VMs that are not known to serve, for whatever reason, as far as they count against the budget.
    pub unavailable: usize,
    pub budget: Budget,
    pub pacing: &'a Pacing,
}

pub enum Move<'a> {
    Update(Vec<&'a Vm>),
    Add(usize),
    Delete(Vec<&'a Vm>),
    Wait,
}

impl Machine {
    pub(super) fn budget(&self, group: &Group, list: &VmList, replaces: bool) -> Budget {
        let of_policy = self.target_policy.budget(list.size, group.zones_in_use());
        of_policy.by_name(self.spec.most_unavailable, replaces && self.spec.can_surge)
    }

    pub(super) fn choose_move<'a>(&mut self, need: &Need<'a>, list: &VmList<'a>) -> Move<'a> {
        // The group has shrunk, and the list still shows VMs that are gone.
        if list.surplus > 0 && list.is_behind {
            return Move::Wait;
        }
        let replaceable: Vec<_> = need.outdated.iter().copied().filter(|vm| is_in_service(vm)).collect();
        if list.extra > 0 && replaceable.is_empty() && list.unseen() == 0 {
            return Move::Delete(self.choose_for_deletion(list.running().collect(), list.extra, list));
        }
        // A VM may go once the one that was added for it serves, or if it serves nobody.
        let down = replaceable.iter().filter(|vm| self.cost(vm) == Cost::Nothing).count();
        let deletable = list.extra.saturating_sub(need.in_flight).max(down).min(list.extra).min(replaceable.len());
        if self.might_delete_serving_vm(&replaceable, deletable) {
            return Move::Wait;
        }
        // Beside a surge of Google's, a deletion lets Google remove a VM too. So first every VM must come to serve.
        let is_risky = deletable > 0 && list.surplus > 0;
        if is_risky && (need.in_flight > 0 || list.running().any(is_booting)) {
            return Move::Wait;
        }

        let mut batch = self.pick(need);
        // A VM that a late list shows as booting may be serving by now.
        batch.retain(|vm| !(list.is_behind && is_in_service(vm) && !vm.is_running() && is_booting(vm)));
        // One that is failing its verification will soon be free to update.
        let will_be_free = |vm: &&Vm| vm.is_verifying() && vm.is_failing_check();
        if is_risky && batch.is_empty() && need.wanted > 0 && replaceable.iter().any(will_be_free) {
            return Move::Wait;
        }
        if deletable > 0 && (!is_risky || batch.is_empty()) {
            return Move::Delete(self.choose_for_deletion(replaceable, deletable, list));
        }
        if !batch.is_empty() {
            return Move::Update(batch);
        }
        let growth = need.wanted.min(need.budget.surge.saturating_sub(list.extra));
        // Beside a surge of Google's, the list would not tell when our own VMs have come.
        if growth > 0 && list.surplus == 0 {
            return Move::Add(growth);
        }
        if need.wanted > 0 && need.in_flight == 0 && need.budget.unavailable > 0 {
            let down = vms(need.unavailable);
            let allowed = need.budget.unavailable;
            self.remark = Some(format!("{down} already unavailable, of {allowed} allowed"));
        }
        Move::Wait
    }

    /// A VM that an earlier run has only just added cannot be told from one that serves and is being verified again.
    fn might_delete_serving_vm(&self, candidates: &[&Vm], count: usize) -> bool {
        let is_failing = |vm: &Vm| vm.is_failing_check() || (vm.rejection().is_some() && self.failing.contains(vm));
        let may_serve = |vm: &Vm| matches!(self.cost(vm), Cost::Unlikely | Cost::Perhaps) && !is_failing(vm);
        let down = candidates.iter().filter(|vm| self.cost(vm) == Cost::Nothing).count();
        let unverified = candidates.iter().filter(|vm| may_serve(vm)).count();
        self.has_inherited_surge && down < count && down + unverified > count
    }

    /// Sees that the group has the `layout`, and then makes the move.
    pub(super) fn make_move(
        &mut self,
        next: Move,
        layout: Layout,
        group: &Group,
        actions: [Action; 2],
    ) -> Option<Command> {
        let growth = if let Move::Add(count) = next { count } else { 0 };
        if let Some(patch) = self.patch_towards(Layout { growth, ..layout }, group) {
            return Some(patch);
        }
        let [least, most] = actions;
        match next {
            Move::Update(batch) => {
                Some(Command::Update { vms: self.requested.note_update(&batch, group), least, most })
            }
            Move::Delete(batch) => Some(Command::Delete(self.requested.note_deletion(&batch))),
            Move::Add(_) | Move::Wait => None,
        }
    }

    /// Stops the group, and takes back the VMs of a surge that will not go on.
    pub(super) fn remove_extra_vms(&mut self, look: &Observation, list: &VmList) -> Command {
        let is_list_complete = look.now >= self.lists_trusted_from && list.unseen() == 0;
        let running: Vec<_> = list.running().collect();
        let next = if is_list_complete && !self.might_delete_serving_vm(&running, list.extra) {
            Move::Delete(self.choose_for_deletion(running, list.extra, list))
        } else {
            Move::Wait
        };
        let layout = Layout::unchanged(look.group, &self.journal).stopped();
        self.make_move(next, layout, look.group, [Action::None; 2]).unwrap_or(Command::Wait)
    }

    /// Whether this release, or an earlier update, may have taken it down, and it has yet to serve again.
    pub(super) fn may_be_on_its_way_back(&self, vm: &Vm) -> bool {
        let may_be_ours = self.spec.follows_a_run || self.found_vms_moving || self.has_release(vm);
        let has_failed = self.failing.contains(vm) || (vm.is_failing_check() && self.health.has_failed(vm));
        may_be_ours && !vm.is_serving() && !self.has_served(vm) && !has_failed
    }

    fn cost(&self, vm: &Vm) -> Cost {
        let has_failed_check = vm.is_failing_check() && vm.is_idle() && !self.spec.changes_health_check;
        let has_failed_gate = vm.is_failing_check() && self.health.has_failed(vm);
        // Without a health check a VM serves as soon as it runs, which a list shows late.
        let may_be_up = vm.is_running() || (self.spec.health_check.is_none() && is_booting(vm));
        if !is_in_service(vm) || !may_be_up || has_failed_check || has_failed_gate {
            Cost::Nothing
        } else if vm.is_serving() {
            Cost::Serving
        } else if self.has_served(vm) {
            Cost::Perhaps
        } else {
            Cost::Unlikely
        }
    }

    /// The cheapest VMs go first, and the others are spread over the zones.
    fn pick<'a>(&self, need: &Need<'a>) -> Vec<&'a Vm> {
        let Need { outdated, pacing, budget, .. } = need;
        let mut turns: BTreeMap<&str, usize> = BTreeMap::new();
        let mut queue = Vec::new();
        for vm in *outdated {
            let turn = turns.entry(vm.zone()).or_default();
            queue.push((self.cost(vm), *turn, *vm));
            *turn += 1;
        }
        queue.sort_by_key(|(cost, turn, vm)| (*cost, *turn, vm.zone()));

        let locations: BTreeSet<_> = outdated.iter().map(|vm| pacing.location_of(vm)).collect();
        let open_locations = locations.into_iter().take(pacing.locations.unwrap_or(usize::MAX));
        let mut taken: BTreeMap<_, _> = open_locations.map(|location| (location, 0)).collect();
        let mut in_flight = need.in_flight;
        let mut unavailable = need.unavailable;
        let is_doubtful = |vm: &Vm| self.cost(vm) == Cost::Unlikely && self.may_be_on_its_way_back(vm);
        let mut doubtful = outdated.iter().filter(|vm| is_doubtful(vm)).count();
        let mut batch = Vec::new();
        for (cost, _, vm) in queue {
            let fits_budget = match cost {
                Cost::Nothing => true,
                // It counts as unavailable already.
                Cost::Unlikely | Cost::Perhaps => {
                    in_flight + doubtful - usize::from(is_doubtful(vm)) < budget.unavailable
                }
                Cost::Serving => in_flight.max(unavailable) < budget.unavailable,
            };
            let Some(taken) = taken.get_mut(pacing.location_of(vm)) else { continue };
            if fits_budget && pacing.per_location.is_none_or(|most| *taken < most) {
                *taken += 1;
                doubtful -= usize::from(is_doubtful(vm));
                in_flight += usize::from(is_in_service(vm));
                unavailable += usize::from(cost == Cost::Serving);
                batch.push(vm);
            }
        }
        batch.truncate(need.wanted.min(LARGEST_BATCH));
        batch
    }

    /// First the VMs that are least likely to serve, then those that would have to move, then those of the fullest zone.
    fn choose_for_deletion<'a>(&self, mut candidates: Vec<&'a Vm>, count: usize, list: &VmList) -> Vec<&'a Vm> {
        let mut zones = zone_sizes(list);
        let is_released = |vm: &Vm| self.journal.is_open_version(&vm.version.name);
        let is_wanted = |vm: &Vm| match self.spec.goal {
            // The surge of a rollback has the last good version.
            Goal::Unstage if self.spec.journal.phase == Phase::RollingBack => is_released(vm),
            Goal::Unstage => self.spec.target.versions.iter().any(|version| version.name == vm.version.name),
            _ => !is_released(vm),
        };
        let mut chosen = Vec::new();
        while chosen.len() < count.min(LARGEST_BATCH) {
            let rank = |vm: &Vm| {
                let fullness = std::cmp::Reverse(zones.get(vm.zone()).copied());
                (self.cost(vm), vm.is_alive(), is_wanted(vm), fullness)
            };
            let Some(index) = (0..candidates.len()).min_by_key(|index| rank(candidates[*index])) else { break };
            let vm = candidates.swap_remove(index);
            zones.entry(vm.zone().to_owned()).and_modify(|size| *size -= 1);
            chosen.push(vm);
        }
        chosen
    }
}

fn is_booting(vm: &Vm) -> bool {
    !vm.is_idle() && vm.last_error().is_none() && !vm.is_failing_check()
}

fn zone_sizes(list: &VmList) -> BTreeMap<String, usize> {
    let mut sizes = BTreeMap::new();
    for vm in list.running() {
        *sizes.entry(vm.zone().to_owned()).or_default() += 1;
    }
    sizes
}

/// Google chooses the zone of a VM that we add, so a surge can leave the zones less even than it found them.
pub fn uneven_zones(group: &Group, list: &VmList) -> Option<String> {
    let sizes = zone_sizes(list);
    let most = sizes.values().copied().max()?;
    let fewest = if sizes.len() < group.zones_in_use() { 0 } else { sizes.values().copied().min()? };
    let wants_even = group.distribution_policy.as_ref().is_some_and(|policy| policy.target_shape == "EVEN");
    (wants_even && most > fewest + 1).then(|| {
        format!(
            "the surge has left the zones uneven, with from {fewest} to {} each. Google evens them out unless \
             instanceRedistributionType is NONE",
            vms(most)
        )
    })
}
