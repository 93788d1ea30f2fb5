//! Decides which VMs must change, and changes them within the surge and unavailable budgets.

use std::collections::HashMap;
use std::sync::Arc;

use super::spec::Budget;
use super::{Action, Cause, Config, Disruption, Fleet, Power, Spec, Target, Vm};

/// A VM that is not on the configuration it should have.
pub(super) struct Move {
    pub vm: usize,
    pub to: Arc<Config>,
}

/// A change to one VM, valid until the fleet next changes.
pub struct Update {
    pub(super) vm: usize,
    to: Arc<Config>,
    pub disruption: Disruption,
}

/// How many running VMs each version has, and how many it should have.
pub(super) struct Quotas {
    held: Vec<usize>,
    wanted: Vec<usize>,
}

impl Quotas {
    pub fn count(vms: &[Vm], spec: &Spec) -> Self {
        let mut held = vec![0; spec.versions.len()];
        let running = vms.iter().filter(|vm| vm.is_in(Target::Running));
        for version in running.filter_map(|vm| spec.version_of(&vm.config)) {
            held[version] += 1;
        }
        Self { held, wanted: spec.version_sizes() }
    }

    /// Takes a place in a version that is short of VMs: by preference one with the same template, else the canary.
    pub fn claim<'s>(&mut self, spec: &'s Spec, present: Option<&Config>) -> &'s Arc<Config> {
        let preference = |index: &usize| {
            let version = &spec.versions[*index];
            (present.is_some_and(|config| config.template == version.config.template), version.size.is_some())
        };
        let Some(index) = (0..self.held.len()).filter(|index| self.is_short(*index)).max_by_key(preference) else {
            return spec.primary();
        };
        self.held[index] += 1;
        &spec.versions[index].config
    }

    /// The configuration that `vm` should have, given the places taken so far. Canaries pass standby VMs by.
    fn place<'s>(&mut self, spec: &'s Spec, vm: &Vm) -> &'s Arc<Config> {
        if vm.target != Target::Running {
            return spec.latest_for(&vm.config);
        }
        if let Some(index) = spec.version_of(&vm.config) {
            if self.held[index] <= self.wanted[index] {
                return &spec.versions[index].config;
            }
            self.held[index] -= 1;
        }
        self.claim(spec, Some(&vm.config))
    }

    fn is_short(&self, index: usize) -> bool {
        self.held[index] < self.wanted[index]
    }
}

/// Every move that `spec` calls for. Unavailable VMs come first, since moving them costs nothing.
pub(super) fn pending_moves(vms: &[Vm], spec: &Spec) -> Vec<Move> {
    let mut quotas = Quotas::count(vms, spec);
    let mut moves = Vec::new();
    for available in [false, true] {
        for (index, vm) in vms.iter().enumerate().filter(|(_, vm)| vm.available == available && vm.is_member()) {
            let to = quotas.place(spec, vm);
            if *to != vm.config || (spec.policy.proactive && !vm.has_its_state()) {
                moves.push(Move { vm: index, to: Arc::clone(to) });
            }
        }
    }
    moves
}

/// Remembers the disruption between pairs of configurations: thousands of VMs share a handful.
#[derive(Default)]
struct Disruptions(Vec<(Arc<Config>, Arc<Config>, Disruption)>);

impl Disruptions {
    fn between(&mut self, from: &Arc<Config>, to: &Arc<Config>) -> Disruption {
        if let Some((.., known)) = self.0.iter().find(|(a, b, _)| Arc::ptr_eq(a, from) && Arc::ptr_eq(b, to)) {
            return *known;
        }
        let disruption = from.disruption_to(to);
        self.0.push((Arc::clone(from), Arc::clone(to), disruption));
        disruption
    }
}

/// The running VMs of one zone, against its budget.
struct Headroom {
    size: usize,
    available: usize,
    superseded: usize,
    budget: Budget,
}

impl Headroom {
    /// Counts `vm` as down, unless that would leave the zone more than `allowance` VMs short.
    fn take_down(&mut self, vm: &Vm, allowance: usize) -> bool {
        if !vm.available {
            return true;
        }
        let fits = self.available + allowance > self.size;
        self.available -= usize::from(fits);
        fits
    }
}

impl Fleet {
    /// The worst that a rolling update towards `spec` would have to do to a VM.
    pub fn disruption_for(&self, spec: &Spec) -> Disruption {
        let mut disruptions = Disruptions::default();
        let needs = |next: Move| disruptions.between(&self.vms[next.vm].config, &next.to);
        pending_moves(&self.vms, spec).into_iter().map(needs).max().unwrap_or(Disruption::None)
    }

    /// What updating the members at `indices` would do. Each gets at least `least`, even if it is up to date.
    pub fn plan_updates(&self, indices: impl IntoIterator<Item = usize>, least: Disruption) -> Vec<Update> {
        let mut quotas = Quotas::count(&self.vms, &self.spec);
        let mut disruptions = Disruptions::default();
        let plan = |index: usize| {
            let vm = &self.vms[index];
            let to = Arc::clone(quotas.place(&self.spec, vm));
            let needed = disruptions.between(&vm.config, &to).max(vm.state_disruption());
            Update { vm: index, disruption: least.max(needed), to }
        };
        indices.into_iter().filter(|index| self.vms[*index].is_member()).map(plan).collect()
    }

    /// Starts every step of a rolling update that the budgets allow now.
    pub(super) fn roll(&mut self) {
        let policy = self.spec.policy;
        let mut moves = if policy.proactive { pending_moves(&self.vms, &self.spec) } else { Vec::new() };
        self.reinstate(&mut moves);
        let mut zones = self.headroom();
        self.retire_superseded(&mut zones);

        let mut disruptions = Disruptions::default();
        for Move { vm: index, to } in moves {
            let vm = &self.vms[index];
            let disruption = policy.least.max(disruptions.between(&vm.config, &to)).max(vm.state_disruption());
            if disruption > policy.most {
                continue;
            }
            let zone = &mut zones[vm.zone];
            let can_surge = disruption == Disruption::Replace && self.substitutes(vm);
            // An action in place has no use for surge, so it needs one VM of room to get anywhere.
            let allowance = if can_surge { zone.budget.unavailable } else { zone.budget.unavailable.max(1) };
            if disruption == Disruption::None || vm.target != Target::Running || zone.take_down(vm, allowance) {
                self.perform_with_state(Update { vm: index, to, disruption });
            } else if can_surge && zone.superseded < zone.budget.surge {
                zone.superseded += 1;
                let substitute = self.anonymous_vm(vm.zone, to, Target::Running);
                self.vms[index].superseded = true;
                self.create(substitute, Cause::Update);
            }
        }
    }

    /// An update applies the VM's per-instance config too.
    pub(super) fn perform_with_state(&mut self, update: Update) {
        let index = update.vm;
        self.perform(update);
        self.vms[index].take_on_state();
    }

    pub(super) fn perform(&mut self, Update { vm: index, to, disruption }: Update) {
        let vm = &self.vms[index];
        if disruption == Disruption::Replace && self.substitutes(vm) {
            let substitute = self.anonymous_vm(vm.zone, to, vm.target);
            self.delete(index, Cause::Update);
            return self.create(substitute, Cause::Update);
        }
        let former = self.reported_status(vm);
        let vm = &mut self.vms[index];
        vm.config = to;
        vm.setbacks = 0;
        vm.obstacle = None;
        let action = match disruption {
            Disruption::Replace => Action::Recreating,
            // There is nothing to refresh or restart yet, so the creation under way picks the change up.
            _ if vm.power == Power::Absent => return self.retry_creation(index),
            Disruption::None => return,
            Disruption::Refresh if !matches!(vm.action, Action::Restarting | Action::Starting) => Action::Refreshing,
            Disruption::Refresh | Disruption::Restart => Action::Restarting,
        };
        self.begin(index, action, Cause::Update);
        let lead = self.conditions.version_lead;
        if !lead.is_zero() {
            self.vms[index].misreport.former = Some((former, self.now + lead));
        }
    }

    fn substitutes(&self, vm: &Vm) -> bool {
        self.spec.policy.substitutes && vm.preserved.is_none() && vm.state.is_none()
    }

    /// After a rollback a superseded VM may be just what is wanted: it trades places with one that would have to move.
    fn reinstate(&mut self, moves: &mut Vec<Move>) {
        let mut spares: HashMap<_, Vec<_>> = HashMap::new();
        for (index, vm) in self.vms.iter().enumerate().filter(|(_, vm)| vm.superseded) {
            if self.spec.version_of(&vm.config).is_some() {
                spares.entry((vm.zone, Arc::as_ptr(&vm.config))).or_default().push(index);
            }
        }
        if spares.is_empty() {
            return;
        }
        moves.retain(|next| {
            let vm = &self.vms[next.vm];
            let candidates = spares.get_mut(&(vm.zone, Arc::as_ptr(&next.to)));
            let Some(spare) = candidates.filter(|_| vm.target == Target::Running).and_then(Vec::pop) else {
                return true;
            };
            self.vms[spare].superseded = false;
            self.vms[next.vm].superseded = true;
            false
        });
    }

    fn retire_superseded(&mut self, zones: &mut [Headroom]) {
        for index in 0..self.vms.len() {
            let vm = &self.vms[index];
            let zone = &mut zones[vm.zone];
            if vm.superseded && zone.take_down(vm, zone.budget.unavailable) {
                zone.superseded -= 1;
                self.delete(index, Cause::Update);
            }
        }
    }

    fn headroom(&self) -> Vec<Headroom> {
        let mut counts = vec![(0, 0, 0); self.spec.zones.len()];
        for vm in self.vms.iter().filter(|vm| vm.target == Target::Running) {
            let (size, available, superseded) = &mut counts[vm.zone];
            *(if vm.superseded { superseded } else { size }) += 1;
            *available += usize::from(vm.available);
        }
        let zone = |(index, (size, available, superseded))| Headroom {
            size,
            available,
            superseded,
            budget: self.spec.budget(index, size),
        };
        counts.into_iter().enumerate().map(zone).collect()
    }
}
