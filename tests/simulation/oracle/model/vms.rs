//! What the history says of each VM.

use serde_json::Value as Json;

use super::{Model, release_of, text};
use crate::program::BAD_TEMPLATES;

#[derive(Clone, Default)]
pub struct Vm {
    /// The name of its version.
    pub version: String,
    pub template: String,
    /// It is meant to run, not to stand by.
    pub runs: bool,
    pub serves: bool,
    /// It has failed its check, and only the check's removal has made it count as serving again.
    pub(super) has_failed: bool,
    /// An incident has made it sick, so it serves nobody even if no check says so.
    pub(super) is_sick: bool,
    /// Its template makes it fail after a while.
    pub(super) sours: bool,
    /// It does not serve yet, and stands for a VM that did, or was added for a surge.
    pub is_owed: bool,
    /// The VM that it stands for went down by an action in place, which has a budget of its own.
    pub is_owed_in_place: bool,
    /// It was there, and owed, when the latest release was closed.
    pub was_owed_at_close: bool,
    /// It was added for a surge, and stands for a VM that did not serve.
    is_excused: bool,
    /// Google gave it its version unasked, in a scale-out or a repair.
    pub is_googles: bool,
    /// A rollback has been under way since it got its version.
    pub is_recalled: bool,
}

impl Model {
    /// The VM that an update has deleted just before it makes this one.
    pub fn replaced_by(&self, event: &Json) -> Option<&Vm> {
        let deleted = self.deleted.as_ref().filter(|(at, _)| *at == self.now && event["cause"] == "update");
        deleted.map(|(_, vm)| vm)
    }

    pub(super) fn apply_vm_event(&mut self, event: &Json) {
        let (name, what) = (text(&event["instance"]), text(&event["event"]));
        let (is_move, takes_down, is_by_update) =
            (self.is_move(event), self.takes_down(event), self.is_by_update(event));
        let gone = self.replaced_by(event).cloned();
        self.deleted = None;
        if is_move {
            self.runs.values_mut().filter(|run| run.is_alive).for_each(|run| run.moves += 1);
        }
        if what == "delete" {
            let gone = self.vms.remove(name).unwrap_or_default();
            self.deleted = is_by_update.then(|| (self.now, gone.clone()));
            // The VM that was added for this one now stands for a VM that did not serve.
            if is_by_update && gone.runs && !gone.serves && !gone.is_owed && self.running().count() >= self.size {
                self.excuse_one_owed();
            }
            return;
        }
        if what == "available" && self.vms.get_mut(name).is_some_and(|vm| std::mem::take(&mut vm.is_excused)) {
            self.excuse_one_owed();
        }
        let vm = self.vms.entry(name.to_owned()).or_default();
        let version = text(&event["version"]);
        // It got that version without any action, and has served with it until now.
        let is_relabelled = !is_move && vm.version != version && what != "recreate";
        self.stage.has_served |= is_relabelled && vm.serves && release_of(version) == self.journal["release"].as_str();
        if is_move || what == "create" || vm.version != version {
            vm.is_googles = !is_move;
            vm.is_recalled = false;
        }
        vm.version = version.to_owned();
        vm.template = text(&event["template"]).to_owned();
        vm.runs = event["targetStatus"] == "RUNNING";
        vm.sours = event["template"] == "sours";
        vm.serves = what == "available";
        vm.has_failed =
            what == "unhealthy" || (vm.has_failed && vm.serves && BAD_TEMPLATES.contains(&text(&event["template"])));
        vm.is_owed = match what {
            "available" => false,
            "create" => is_by_update && vm.runs && gone.as_ref().is_none_or(|gone| gone.serves || gone.is_owed),
            _ => vm.is_owed || takes_down,
        };
        vm.is_owed_in_place = match what {
            "create" => gone.is_some_and(|gone| gone.is_owed_in_place),
            _ => vm.is_owed && (vm.is_owed_in_place || takes_down),
        };
    }

    /// History does not say which VM was added for which, so it is the last of them to serve that is not owed.
    fn excuse_one_owed(&mut self) {
        if let Some(vm) = self.vms.values_mut().find(|vm| vm.is_owed) {
            (vm.is_owed, vm.is_excused) = (false, true);
        }
    }
}
