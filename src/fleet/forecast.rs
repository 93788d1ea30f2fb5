//! What a preview says of a change to a group.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::impact::{Case, Impact, Outdated, Resizing};
use super::{Action, Budget, GroupSettings, Pool, Situation, some_of, vms};
use crate::google::last_segment;
use crate::value::Value;

#[derive(Debug, Default)]
pub struct Forecast {
    /// The effect on the VMs. Never empty.
    pub lines: Vec<String>,
    /// What would disturb the VMs less. It applies to many a normal release, so it is no warning.
    pub hint: Option<String>,
    pub warnings: Vec<String>,
    pub affected: Affected,
}

impl Forecast {
    const NO_EFFECT: &str = "no VM is touched";

    /// Adds a line about VMs that something else will touch.
    pub fn add_effect(&mut self, line: String) {
        self.lines.retain(|line| line != Self::NO_EFFECT);
        self.lines.push(line);
    }
}

/// How many VMs a change affects, by what it does to them. Standby VMs count too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affected {
    pub created: usize,
    /// Without a successor.
    pub deleted: usize,
    pub replaced: usize,
    pub restarted: usize,
    pub refreshed: usize,
    pub stopped: usize,
    pub suspended: usize,
    pub woken: usize,
}

impl Situation<'_> {
    pub fn forecast(&self) -> Forecast {
        // Beside a canary, an outdated VM that is parked still needs its update, and another takes its place.
        let best = self.impact(Case::Best);
        let worst = self.impact(Case::Worst);
        let (impact, other) = if best.outdated.len() > worst.outdated.len() { (best, worst) } else { (worst, best) };
        let mut lines = Vec::from_iter(self.resizing_line(&impact.resizing));
        if self.after.is_proactive() {
            lines.extend(self.rolling_line(&impact, &other));
        } else if let Some(staying) = self.staying_line(&impact, &other) {
            lines.push(if lines.is_empty() { format!("no VM is touched now; {staying}") } else { staying });
        }
        lines.extend(self.side_effects());
        if lines.is_empty() {
            lines.push(Forecast::NO_EFFECT.into());
        }

        let warnings = [
            self.network_warning(&impact),
            self.blocked_warning(&impact),
            self.startup_script_warning(&impact),
            self.pools_warning(&impact),
            self.endless_wait_warning(&impact),
            self.unpreserved_warning(),
        ];
        let warnings = warnings.into_iter().flatten().collect();
        Forecast { lines, hint: self.excess_hint(&impact), warnings, affected: self.affected(&impact) }
    }

    /// The most that the change may do, as the lines have it.
    fn affected(&self, impact: &Impact) -> Affected {
        let Resizing { deleted, created, woken, parked } = &impact.resizing;
        let is_size_known = Pool::ALL.iter().all(|pool| self.after.size(*pool).is_some());
        let mut affected = Affected {
            created: created.values().sum(),
            deleted: if is_size_known { deleted.values().sum() } else { self.before.total_size() },
            stopped: parked[&Pool::Stopped],
            suspended: parked[&Pool::Suspended],
            woken: woken.values().sum(),
            ..Affected::default()
        };
        if self.after.is_proactive() && !impact.outdated.iter().any(|one| self.is_blocked(one)) {
            for (action, (running, standby)) in self.counts(impact, self.ceiling(impact)) {
                let count = match action {
                    Action::Replace => &mut affected.replaced,
                    Action::Restart | Action::RestartInPlace => &mut affected.restarted,
                    Action::Refresh | Action::None => &mut affected.refreshed,
                };
                *count += running + standby;
            }
        }
        affected
    }

    /// The action that any VM may get, if Google's choices decide that.
    fn ceiling(&self, impact: &Impact) -> Option<Action> {
        let need = self.need_left_to_google(impact)?.min(self.after.most_disruptive_action());
        (need > self.after.minimal_action()).then_some(need)
    }

    /// What is done to a VM that is rolled; the worst that is allowed if its need is unknown.
    fn action(&self, outdated: &Outdated) -> Action {
        outdated.needs.unwrap_or(self.after.most_disruptive_action()).max(self.after.minimal_action())
    }

    fn is_blocked(&self, outdated: &Outdated) -> bool {
        self.action(outdated) > self.after.most_disruptive_action()
    }

    fn resizing_line(&self, resizing: &Resizing) -> Option<String> {
        let before = self.before.size(Pool::Running).unwrap_or_default();
        if Pool::ALL.iter().any(|pool| self.after.size(*pool).is_none()) {
            return Some(format!("a size is not known yet; at worst it deletes all {}", vms(self.before.total_size())));
        }
        let Resizing { deleted, created, woken, parked } = resizing;
        let standby = |counts: &BTreeMap<Pool, usize>| Pool::STANDBY.iter().map(|pool| counts[pool]).sum::<usize>();
        let of_running = |verb: &str, count: usize| (count, format!("{verb} {count} of {}", vms(before)));
        let on_standby =
            |verb: &str, count: usize| (count, format!("{verb} {}", vms(count).replace("VM", "standby VM")));
        let parts = [
            of_running("deletes", deleted[&Pool::Running]),
            of_running("suspends", parked[&Pool::Suspended]),
            of_running("stops", parked[&Pool::Stopped]),
            on_standby("wakes", standby(woken)),
            (created[&Pool::Running], format!("creates {}", vms(created[&Pool::Running]))),
            on_standby("creates", standby(created)),
            on_standby("deletes", standby(deleted)),
        ];
        let parts: Vec<_> = parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, words)| words).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// `other` is the impact if Google's choices go the other way.
    fn rolling_line(&self, impact: &Impact, other: &Impact) -> Option<String> {
        if impact.outdated.iter().any(|one| self.is_blocked(one)) {
            return None;
        }
        let ceiling = self.ceiling(impact);
        let counts = self.counts(impact, ceiling);
        let worst = *counts.keys().next_back()?;
        let is_exact = ceiling.is_none() && !self.may_undo_settings() && counts == self.counts(other, None);
        let bound = if is_exact { "" } else { "up to " };
        let phrase = |(action, (running, standby)): (&Action, &(usize, usize))| {
            let verb = action.verb();
            let standby = if *standby > 0 { format!(" and {standby} on standby") } else { String::new() };
            format!("{verb} {bound}{running} of {}{standby}", vms(impact.kept_running))
        };
        let phrases: Vec<_> = counts.iter().rev().map(phrase).collect();
        let pace = match self.after.budget(self.new_size(Pool::Running)) {
            None => String::new(),
            Some(Budget { surge, unavailable }) if worst == Action::Replace => {
                format!(", up to {surge} extra and {unavailable} unavailable at a time")
            }
            // An action in place has no use for a surge, and takes one VM a zone if it may take none.
            Some(budget) if budget.unavailable == 0 => format!(", up to {} at a time", self.after.zone_count()),
            Some(budget) => format!(", up to {} at a time", budget.unavailable),
        };
        let is_guess =
            impact.outdated.iter().any(|one| one.needs.is_none() && self.action(one) > self.after.minimal_action());
        let lead = if is_guess { "at worst " } else { "" };
        Some(format!("{lead}{}{pace} ({})", phrases.join(", "), self.causes(impact, is_guess)))
    }

    /// For each action that disturbs a VM: how many running VMs get it, and how many on standby.
    fn counts(&self, impact: &Impact, for_all: Option<Action>) -> BTreeMap<Action, (usize, usize)> {
        let mut counts: BTreeMap<_, (usize, usize)> = BTreeMap::new();
        let action = |one| for_all.unwrap_or(self.action(one));
        for one in impact.outdated.iter().filter(|one| action(one) != Action::None) {
            let (running, standby) = counts.entry(action(one)).or_default();
            *(if one.pool == Pool::Running { running } else { standby }) += 1;
        }
        counts
    }

    fn causes(&self, impact: &Impact, is_guess: bool) -> String {
        let guess = "the template's content is not known yet";
        if let Some(causes) = &self.causes {
            return if is_guess { format!("{causes}, {guess}") } else { causes.clone() };
        }
        let old = self.before.versions(0);
        let new = self.after.versions(0);
        let versions = match (old.len(), new.len()) {
            (1, 2) => "canary added",
            (2, 1) => "canary ended",
            _ if new.iter().any(|one| old.iter().all(|other| one.template != other.template)) => "template changed",
            _ if impact.outdated.iter().any(|one| one.changes_template) => "canary changed",
            _ => "version renamed",
        };
        let causes = [
            (self.changed.contains("versions"), versions),
            (self.changed.contains("allInstancesConfig"), "allInstancesConfig changed"),
            (!self.before.is_proactive(), "the policy becomes PROACTIVE"),
            (is_guess, guess),
        ];
        let causes: Vec<_> = causes.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words).collect();
        if causes.is_empty() { "they are behind their version".into() } else { causes.join(", ") }
    }

    fn staying_line(&self, impact: &Impact, other: &Impact) -> Option<String> {
        let count = impact.outdated.len();
        let is_exact = count == other.outdated.len() && !self.may_undo_settings();
        let bound = if is_exact { "" } else { "up to " };
        let on_older = impact.outdated.iter().filter(|one| one.changes_template);
        let templates: BTreeSet<_> = on_older.map(|one| last_segment(one.vm.template())).collect();
        let ending = if count == 1 { "s" } else { "" };
        let effect = if templates.is_empty() {
            format!("keep{ending} the old configuration")
        } else {
            format!("stay{ending} on {}", some_of(templates.into_iter()))
        };
        (count > 0).then(|| format!("{bound}{count} {effect} because the policy is OPPORTUNISTIC"))
    }

    fn side_effects(&self) -> Vec<String> {
        let running = self.vms.iter().filter(|vm| vm.pool() == Some(Pool::Running)).count();
        let has_vms = self.vms.iter().any(|vm| vm.pool().is_some());
        let new_check = self.after.health_check().filter(|check| Some(*check) != self.before.health_check());
        let is_unknown = self.after.0.at("autoHealingPolicies.healthCheck").is_unknown();
        let new_check =
            new_check.map(|name| format!("health check {name}")).or(is_unknown.then(|| "the new health check".into()));
        let evens_out = |settings: GroupSettings| {
            settings.0.get("distributionPolicyTargetShape").is("EVEN")
                && !settings.policy("instanceRedistributionType").is("NONE")
        };
        let effects = [
            new_check.map(|check| format!("recreates any VM that fails {check}, at worst all {running} at once")),
            (evens_out(self.after) && !evens_out(self.before)).then(|| "may replace VMs to even out the zones".into()),
        ];
        effects.into_iter().flatten().filter(|_| has_vms).collect()
    }

    fn network_warning(&self, impact: &Impact) -> Option<String> {
        let warning =
            "Google will refuse this: the new template has another network or subnetwork, which needs a new group";
        impact.outdated.iter().any(|one| one.changes_network).then(|| warning.into())
    }

    fn blocked_warning(&self, impact: &Impact) -> Option<String> {
        let limit = self.after.most_disruptive_action();
        let outdated = || impact.outdated.iter().filter(|_| self.after.is_proactive() && limit < Action::Replace);
        let setting = format!("mostDisruptiveAllowedAction {}", limit.name());
        match outdated().filter(|one| self.is_blocked(one)).map(|one| self.action(one)).max() {
            Some(needed) => Some(format!("{setting} will block this change, which needs {}; raise it", needed.name())),
            None => outdated()
                .any(|one| one.needs.is_none())
                .then(|| format!("{setting} will block this change if the new template needs more")),
        }
    }

    /// A change that needs nothing is a request for the minimal action, as a renamed version is.
    fn excess_hint(&self, impact: &Impact) -> Option<String> {
        let needed = impact.outdated.iter().map(|one| one.needs.unwrap_or(Action::Replace)).max()?;
        let needed = if self.changes_startup_script(impact) { needed.max(Action::Restart) } else { needed };
        let least = self.after.minimal_action();
        (self.after.is_proactive() && Action::None < needed && needed < least).then(|| {
            format!("minimalAction {} does more than this change needs: {} would do", least.name(), needed.name())
        })
    }

    fn changes_startup_script(&self, impact: &Impact) -> bool {
        self.changes_shared_script || impact.outdated.iter().any(|one| one.changes_startup_script)
    }

    fn startup_script_warning(&self, impact: &Impact) -> Option<String> {
        let least = self.after.minimal_action();
        if !self.after.is_proactive() || least > Action::Refresh {
            return None;
        }
        let is_only_refreshed = |one: &Outdated| self.action(one) <= Action::Refresh;
        if self.changes_startup_script(impact) && impact.outdated.iter().any(is_only_refreshed) {
            return Some(startup_script_warning(least, true));
        }
        let is_unknown = impact.outdated.iter().any(|one| one.needs.is_none());
        (is_unknown && self.causes.is_some()).then(|| startup_script_warning(least, false))
    }

    fn pools_warning(&self, impact: &Impact) -> Option<String> {
        let is_replaced = |one: &&Outdated| {
            self.after.is_proactive() && one.pool == Pool::Running && self.action(one) == Action::Replace
        };
        let staying = impact.kept_running - impact.outdated.iter().filter(is_replaced).count();
        (self.changed.contains("targetPools") && staying > 0)
            .then(|| format!("the change of targetPools reaches only new VMs, not the {} that run now", vms(staying)))
    }

    fn endless_wait_warning(&self, impact: &Impact) -> Option<String> {
        let count = impact.outdated.len();
        (self.after.waits_until_updated() && !self.after.is_proactive() && count > 0).then(|| {
            format!(
                "waiting for UPDATED can never end by itself: the policy is OPPORTUNISTIC, so nothing updates the {} \
                 left behind. Make it PROACTIVE, or wait for STABLE",
                vms(count)
            )
        })
    }

    fn unpreserved_warning(&self) -> Option<String> {
        let kinds = [
            ("statefulDisks", "deviceName", "disk"),
            ("statefulInternalIps", "interfaceName", "the internal address of"),
            ("statefulExternalIps", "interfaceName", "the external address of"),
        ];
        let mut dropped = Vec::new();
        for (list, key, noun) in kinds.into_iter().filter(|(list, ..)| !self.after.0.get(list).has_unknown()) {
            let names = |settings: GroupSettings| {
                settings.0.get(list).items().iter().map(|one| one.get(key).clone()).collect::<Vec<_>>()
            };
            let old = names(self.before);
            let new = names(self.after);
            dropped.extend(
                old.iter()
                    .filter(|name| !new.contains(name))
                    .filter_map(Value::as_str)
                    .map(|name| format!("{noun} {name}")),
            );
        }
        let verb = if dropped.len() == 1 { "is" } else { "are" };
        (!dropped.is_empty()).then(|| {
            format!("{} {verb} no longer preserved when a VM is repaired, updated or deleted", dropped.join(" and "))
        })
    }
}

/// A script runs when a VM boots, so after a refresh it is untried, and takes effect at some later restart.
pub fn startup_script_warning(least: Action, is_certain: bool) -> String {
    let change = if is_certain { "the startup script changes, but" } else { "if the startup script changes," };
    format!(
        "{change} no VM will run it: minimalAction {} does not reboot them, so no health check or stage can judge \
         it. Set minimalAction to RESTART",
        least.name()
    )
}
