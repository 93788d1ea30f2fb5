//! The failure that a user has planned for the next release.

use super::cloud::Cloud;
use crate::api::link::Link;
use crate::fleet::{Area, Behavior, Flaw, Spec};

#[derive(Default)]
pub struct Flaws {
    pub planned: Option<(Behavior, Area)>,
    /// The releases that have had their turn stay bad.
    pub given: Vec<Flaw>,
}

impl Cloud {
    /// Forgets the planned failure, and lets the VMs of flawed releases be well from their next boot.
    pub fn clear_flaws(&mut self) {
        self.flaws = Flaws::default();
        self.spread_flaws();
    }

    /// Gives the planned failure to what `next` brings to the group, if that is a release.
    pub(super) fn flaw_release(&mut self, group: &Link, next: &Spec) {
        if self.flaws.planned.is_none() {
            return;
        }
        let Some(release) = self.groups.get(group).and_then(|group| group.fleet.release_in(next)) else { return };
        let is_in_area = |(_, area): &mut (Behavior, Area)| next.zones.iter().any(|zone| area.has(zone));
        if let Some((behavior, area)) = self.flaws.planned.take_if(is_in_area) {
            self.flaws.given.push(Flaw { release: release.clone(), behavior, area });
            self.spread_flaws();
        }
    }

    fn spread_flaws(&mut self) {
        for group in self.groups.values_mut() {
            group.fleet.set_flaws(self.flaws.given.clone());
        }
    }
}
