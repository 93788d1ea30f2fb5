//! A release's id, and the keys under which one that has failed is refused.

use serde_json::Value as Json;

use super::proposal::Proposal;
use crate::fleet::{GroupSettings, STATEFUL_LISTS};
use crate::release::digest;
use crate::value::Value;

/// The parts of a health check that say nothing of what it does.
const NOT_BEHAVIOUR: [&str; 6] = ["creationTimestamp", "description", "id", "kind", "logConfig", "selfLink"];

pub struct Identity {
    pub id: String,
    pub content: String,
}

impl Proposal {
    /// `None` while something that it depends on is unknown.
    pub fn identity(&self) -> Option<Identity> {
        let content = self.digest(self.template.as_deref()?, &[])?;
        let as_spelt = GroupSettings(&self.desired).versions(0).first()?.template?;
        // Neither the stateful policy nor the template's spelling may make another release of the one that is open.
        let open = self.change.open.as_ref().filter(|open| open.content == content);
        let id = open.map_or_else(|| self.id_with(as_spelt), |open| Some(open.release.clone()))?;
        Some(Identity { id, content })
    }

    /// The id that a new release of the program would have, if it named this template.
    pub fn id_with(&self, template: &str) -> Option<String> {
        self.digest(template, &STATEFUL_LISTS)
    }

    /// The same change to the same last good configuration gives the same digest. Version names and approvals hold it, so
    /// another formula would roll VMs again.
    fn digest(&self, template: &str, stateful_lists: &[&str]) -> Option<String> {
        let Self { good, desired, wanted, .. } = self;
        let overlays = ["allInstancesConfig"].iter().chain(stateful_lists).map(|name| desired.get(name));
        let triggers = [wanted.get("restartTrigger"), wanted.get("recreateTrigger")];
        let names = [good, wanted].map(|group| group.get("versions").item(0).get("name"));
        let parts = overlays.chain(triggers).chain(names).cloned().chain([template.into()]);
        Some(digest(&parts.collect::<Value>().to_json()?.to_string()))
    }

    /// One for each gate, VM health first. A release that a gate has blamed is refused until that gate changes, since
    /// the gate may have been what was wrong. `health_check` is as the API returns it, or null.
    pub fn refusal_keys(&self, id: &str, health_check: &Json) -> Vec<String> {
        let members = health_check.as_object().into_iter().flatten();
        let behaviour: Json = members
            .filter(|(name, _)| !NOT_BEHAVIOUR.contains(&name.as_str()))
            .map(|(name, value)| (name, value.clone()))
            .collect();
        let rollout = self.wanted.get("rollout");
        let mut health = vec![
            behaviour.into(),
            self.desired.at("autoHealingPolicies.initialDelaySec").clone(),
            rollout.get("maxUnhealthy").or(&0.into()).clone(),
        ];
        // These join only if they are in use, so that the keys in state stay valid.
        if rollout.get("maxUnhealthyPercent").is_set() {
            health.push(rollout.get("maxUnhealthyPercent").clone());
        }
        if rollout.get("loadBalancerHealth").is_true() {
            health.extend([true.into(), self.wanted.get("progressDeadlineSec").clone()]);
        }
        let mut gates = vec![Value::List(health)];
        gates.extend(Some(rollout.get("checkUrls").clone()).filter(|urls| !urls.items().is_empty()));
        gates.extend(rollout.get("checks").items().iter().cloned().map(without_headers));
        gates.iter().map(|gate| format!("{id}-{}", digest(&gate.to_json().unwrap_or_default().to_string()))).collect()
    }
}

/// A token that is minted for each run must not lift a refusal.
fn without_headers(mut check: Value) -> Value {
    for kind in ["prometheus", "http"] {
        if let Some(source) = check.get_mut(kind) {
            source.set("headers", Value::Null);
        }
    }
    check
}
