//! What a change of a config does to its VM, and when the VM may go. No I/O.

use std::collections::BTreeSet;

use super::CAP;
use crate::fleet::{Action, Amount, Group, Pool, UpdatePolicy, Vm};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Disruption {
    /// What a PROACTIVE group does to the VM by itself.
    pub by_group: Option<Action>,
    /// What we ask for.
    pub by_us: Option<Action>,
}

impl Disruption {
    /// `before` and `after` are the config's settings. `policy` is the group's.
    pub fn of(before: &Value, after: &Value, policy: &UpdatePolicy) -> Self {
        let needed = if moves_internal_address(before, after) { Action::Replace } else { Action::Refresh };
        let own = needed.max(Action::named(after.get("minimalAction")).unwrap_or_default());
        let of_group = needed.max(policy.minimal_action);
        let is_allowed = of_group <= policy.most_disruptive_action.unwrap_or(Action::Replace);
        let by_group = (policy.is_proactive && is_allowed).then_some(of_group);
        Self { by_group, by_us: Some(own).filter(|own| Some(*own) > by_group) }
    }

    pub fn action(self) -> Action {
        self.by_group.max(self.by_us).unwrap_or_default()
    }

    /// If the group does more than the config with these `settings` allows.
    pub fn excess_warning(self, settings: &Value) -> Option<String> {
        let (action, cap) = self.by_group.zip(Action::named(settings.get(CAP))).filter(|(action, cap)| action > cap)?;
        Some(format!(
            "the group is PROACTIVE, so Google applies this with {} although {CAP} is {}. Lower the group's \
             minimalAction, or make it OPPORTUNISTIC",
            action.name(),
            cap.name()
        ))
    }
}

/// Whether a group with this policy is sure to apply any change of a config by itself.
pub fn applies_configs(policy: &UpdatePolicy) -> bool {
    policy.is_proactive && policy.most_disruptive_action.is_none_or(|most| most == Action::Replace)
}

pub fn moves_internal_address(before: &Value, after: &Value) -> bool {
    let [old, new] = [before, after].map(|config| config.at("preservedState.internalIps"));
    let same =
        |one: &Value, other: &Value| ["interfaceName", "ipAddress"].iter().all(|key| one.get(key) == other.get(key));
    let is_kept = |entry: &Value| new.items().iter().any(|other| same(entry, other));
    !new.has_unknown() && (old.items().len() != new.items().len() || !old.items().iter().all(is_kept))
}

/// How many VMs may be down at once. One a zone is Google's default, which could be all of a database.
pub fn budget(group: &Group) -> usize {
    match group.update_policy.unavailable {
        Amount::Fixed(count) if count == group.zone_count() => 1,
        _ => group.update_policy.budget(group.target_size, group.zones_in_use()).unavailable.max(1),
    }
}

/// Whether nothing is lost by disrupting it. One that is still being verified may be serving.
pub fn is_known_down(vm: &Vm) -> bool {
    vm.pool() != Some(Pool::Running) || !vm.is_running() || (vm.is_idle() && vm.is_failing_check())
}

/// The VMs other than `own` that count against the budget. `moving` are those that this run has taken down.
pub fn unavailable<'a>(vms: impl Iterator<Item = &'a Vm>, own: &str, moving: &BTreeSet<String>) -> Vec<&'a Vm> {
    let others = vms.filter(|vm| vm.name() != own && vm.pool() == Some(Pool::Running));
    others.filter(|vm| !vm.is_serving() || moving.contains(vm.name())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn disruption(own: &str, policy: serde_json::Value) -> (Option<Action>, Option<Action>) {
        let policy = serde_json::from_value(policy).unwrap();
        let found = Disruption::of(&Value::Null, &json!({ "minimalAction": own }).into(), &policy);
        (found.by_group, found.by_us)
    }

    #[test]
    fn a_proactive_group_acts_by_itself_and_we_add_only_what_it_leaves_undone() {
        let proactive = |least| json!({ "type": "PROACTIVE", "minimalAction": least });
        assert_eq!(disruption("NONE", json!({})), (None, Some(Action::Refresh)));
        assert_eq!(disruption("RESTART", proactive("REPLACE")), (Some(Action::Replace), None));
        assert_eq!(disruption("RESTART", proactive("NONE")), (Some(Action::Refresh), Some(Action::Restart)));
    }

    #[test]
    fn the_budget_is_one_unless_the_group_has_chosen_more() {
        let regional = |unavailable| {
            let policy = json!({ "maxUnavailable": unavailable });
            let group =
                json!({ "targetSize": 30, "updatePolicy": policy, "distributionPolicy": { "zones": [1, 2, 3] } });
            budget(&Group::from_reply(&group).unwrap())
        };
        let amounts = [json!({ "fixed": 0 }), json!({ "fixed": 3 }), json!({ "fixed": 4 }), json!({ "percent": 20 })];
        assert_eq!(amounts.map(regional), [1, 1, 4, 6]);
    }
}
