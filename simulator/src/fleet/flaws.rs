//! Misbehaviour that a user has given to a release from outside, in place of its template's own.

use std::sync::Arc;

use super::{Behavior, Config, Fleet, Spec, Vm};

#[derive(Clone)]
pub struct Flaw {
    /// Any VM with the same content has the flaw.
    pub release: Arc<Config>,
    pub behavior: Behavior,
    pub area: Area,
}

/// A zone, a region, or with none everywhere.
#[derive(Clone)]
pub struct Area(pub Option<String>);

impl Area {
    pub fn has(&self, zone: &str) -> bool {
        let region = zone.rsplit_once('-').map(|(region, _)| region);
        self.0.as_deref().is_none_or(|area| area == zone || Some(area) == region)
    }
}

impl Fleet {
    pub fn set_flaws(&mut self, flaws: Vec<Flaw>) {
        self.flaws = flaws;
    }

    pub fn behavior_of(&self, vm: &Vm) -> Behavior {
        let zone = &self.spec.zones[vm.zone];
        let flaw = self.flaws.iter().rfind(|flaw| flaw.area.has(zone) && flaw.release.has_content_of(&vm.config));
        flaw.map_or_else(|| vm.config.template.behavior(), |flaw| flaw.behavior.clone())
    }

    /// The version of `next` whose content the group neither has nor asks for. Taking a canary back has none.
    pub fn release_in<'a>(&self, next: &'a Spec) -> Option<&'a Arc<Config>> {
        let asked_for = self.spec.versions.iter().map(|version| &version.config);
        let known = asked_for.chain(self.vms.iter().map(|vm| &vm.config));
        let is_new = |config: &&Arc<Config>| !known.clone().any(|known| known.has_content_of(config));
        let mut versions: Vec<_> = next.versions.iter().collect();
        // New all-instances settings change the old version too, but a canary is the one that has a size.
        versions.sort_by_key(|version| version.size.is_none());
        versions.into_iter().map(|version| &version.config).find(is_new)
    }

    /// As a VM does when it boots.
    pub(super) fn take_on_behavior(&mut self, index: usize) {
        let behavior = self.behavior_of(&self.vms[index]);
        let vm = &mut self.vms[index];
        vm.healthy_for = behavior.healthy_for(&self.spec.zones[vm.zone]);
        vm.ready_during = behavior.ready_during();
    }
}
