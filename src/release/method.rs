//! How a release's VMs are to be moved, and why they sometimes cannot be.

use std::collections::BTreeSet;

use super::{Change, Configuration, Method, Release, release_of};
use crate::fleet::{Action, Pool, Vm, vms};

/// What is known of a release beyond the group's settings.
pub struct Circumstances<'a> {
    /// `None` while it is unknown.
    pub id: Option<&'a str>,
    pub fleet: &'a [Vm],
    /// The last good template still exists.
    pub has_base: bool,
    /// We may add VMs, and delete the ones that they stand in for.
    pub can_surge: bool,
    /// VMs must be healthy in a load balancer, which Google does not wait for, and no autoscaler adds any.
    pub prefers_names: bool,
    /// Some VM lacks the group's all-instances config.
    pub has_older_settings: bool,
}

impl Change {
    pub fn method(&self, release: &Release, circumstances: &Circumstances) -> Method {
        let takes_second_version = self.desired.policy.is_proactive
            && circumstances.has_base
            && self.fits_two_versions()
            && !self.must_name_vms(release, circumstances)
            && !(self.can_name_vms(release, circumstances.can_surge) && self.is_better_by_name(circumstances));
        if takes_second_version { Method::SecondVersion } else { Method::ByName }
    }

    /// Whether naming VMs keeps to the policy's budget.
    pub fn can_name_vms(&self, release: &Release, can_surge: bool) -> bool {
        !self.takes_none_down() || (can_surge && release.least_action == Action::Replace)
    }

    /// A second version has the same overlays as the first.
    fn fits_two_versions(&self) -> bool {
        let Self { good, live, desired, .. } = self;
        let takes_canary = |one: &Configuration| {
            one.takes_canary
                && one.all_instances == desired.all_instances
                && one.stateful_policy == desired.stateful_policy
        };
        [good, live, desired].into_iter().all(takes_canary) && good.versions.len() == 1
    }

    fn must_name_vms(&self, release: &Release, circumstances: &Circumstances) -> bool {
        let Circumstances { id, fleet, .. } = *circumstances;
        // Google would at once roll every VM that lacks the last good version.
        let is_good = |name: &String| self.good.versions.iter().any(|good| good.name == *name);
        let is_rolling_anyway =
            self.good.policy.is_proactive && self.live.versions.iter().any(|live| is_good(&live.name));
        let rolls_older_vms = !is_rolling_anyway && fleet.iter().any(|vm| self.is_older(vm));
        // Rolling another release back first would downgrade a VM's data.
        let downgrades = self.supersedes(id) && self.is_stateful();
        let only_restarts = release.is_only_trigger && release.least_action == Action::Restart;
        rolls_older_vms || downgrades || only_restarts || self.follows_plan || self.is_blocked(fleet)
    }

    fn is_better_by_name(&self, circumstances: &Circumstances) -> bool {
        let Circumstances { id, fleet, .. } = *circumstances;
        // Google may have refused its second version.
        let began_so =
            self.open.as_ref().is_some_and(|open| Some(open.release.as_str()) == id && open.method == Method::ByName);
        // Google would move older VMs twice, and first to a template that may be what the release is to fix.
        let has_older_vms = circumstances.has_older_settings || fleet.iter().any(|vm| self.is_older(vm));
        // Google divides the budget among the zones, and would not count the VMs that we named in another one.
        let was_by_name = self.open.as_ref().is_some_and(|open| open.method == Method::ByName);
        let has_named_vms = was_by_name && fleet.iter().any(|vm| self.has_open_release(vm) && !vm.is_idle());
        began_so || has_older_vms || has_named_vms || circumstances.prefers_names
    }

    /// Whether old VMs that are down use up some zone's part of the budget, so that Google might move none. By name,
    /// they go first.
    fn is_blocked(&self, fleet: &[Vm]) -> bool {
        let running = || fleet.iter().filter(|vm| vm.pool() == Some(Pool::Running));
        let zones: BTreeSet<_> = running().map(Vm::zone).collect();
        let budget = self.desired.policy.budget(running().count(), zones.len().max(1));
        let is_down = |vm: &&Vm| !vm.is_serving() && !self.has_open_release(vm);
        let down_in = |zone: &str| running().filter(is_down).filter(|vm| vm.zone() == zone).count();
        budget.surge == 0 && zones.iter().any(|zone| down_in(zone) >= (budget.unavailable / zones.len()).max(1))
    }

    /// Whether it has neither a last good version nor an open release.
    fn is_older(&self, vm: &Vm) -> bool {
        let is_good = self.good.versions.iter().any(|good| good.is_run_by(vm));
        vm.pool().is_some() && !is_good && !self.has_open_release(vm)
    }

    fn supersedes(&self, id: Option<&str>) -> bool {
        self.open.as_ref().is_some_and(|open| open.open_releases().any(|other| Some(other) != id))
    }

    /// Whether the releases that this one supersedes are rolled back before it begins.
    pub fn rolls_back_superseded(&self, method: Method, circumstances: &Circumstances) -> bool {
        let Circumstances { id, fleet, .. } = *circumstances;
        if !self.supersedes(id) || id.is_some_and(|id| self.is_live(id)) {
            return false;
        }
        let has_release = |vm: &Vm| id.is_some() && release_of(&vm.version.name) == id;
        let is_superseded = |vm: &Vm| self.has_open_release(vm) && !has_release(vm);
        // Google's guide says to roll a canary back before starting another. A release that is taken up again keeps its VMs.
        if method == Method::SecondVersion {
            return fleet.iter().any(is_superseded) || !fleet.iter().any(has_release);
        }
        // A wave cannot reach the VMs that are down in a later one, and they use up its budget.
        let is_down = |vm: &Vm| vm.pool() == Some(Pool::Running) && !vm.is_serving();
        self.follows_plan && !self.is_stateful() && fleet.iter().any(|vm| is_superseded(vm) && is_down(vm))
    }

    /// What in the group's own settings keeps us from adding VMs in place of old ones.
    pub fn surge_obstacle(&self) -> Option<&'static str> {
        let of_settings = [&self.good, &self.live, &self.desired].into_iter().find_map(|one| one.surge_obstacle);
        let stateful = self.is_stateful().then_some("stateful VMs");
        let recreates = self.desired.policy.recreates.then_some("replacementMethod RECREATE");
        stateful.or(recreates).or(of_settings)
    }

    /// Why the release cannot be carried out, if it cannot. `surge_obstacle` includes those outside the group.
    pub fn objection(
        &self,
        release: &Release,
        method: Method,
        surge_obstacle: Option<&str>,
        zones: usize,
        fleet: &[Vm],
    ) -> Option<String> {
        if self.desired.versions.len() > 1 {
            return Some("a trigger needs a single version; end the canary first".into());
        }
        if method == Method::SecondVersion && release.least_action == Action::Restart && self.takes_none_down() {
            return Some(format!(
                "a restart takes a VM down, and the policy allows neither that nor a replacement; set \
                 updatePolicy.maxUnavailableFixed to {zones} or more"
            ));
        }
        if method == Method::ByName && self.takes_none_down() {
            let in_place = format!("the action {}, which changes a VM in place", release.least_action.name());
            let in_place = (release.least_action < Action::Replace).then_some(in_place.as_str());
            let plan = self.follows_plan.then_some("a rollout plan");
            if let Some(obstacle) = plan.or(surge_obstacle).or(in_place) {
                return Some(format!(
                    "this release ({}) moves VMs by name, which cannot surge with {obstacle}; set \
                     updatePolicy.maxUnavailableFixed to {zones} or more",
                    release.causes.join(", ")
                ));
            }
        }
        let has_template = |vm: &Vm| self.desired.versions.iter().any(|version| version.template == vm.template());
        let older = fleet.iter().filter(|vm| vm.pool().is_some() && !has_template(vm)).count();
        (release.is_only_trigger && release.least_action == Action::Restart && older > 0).then(|| {
            let older = vms(older);
            format!("a restart would also update the {older} on an older template; use recreateTrigger, or update them first")
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fleet::{Amount, UpdatePolicy, Version};
    use crate::release::{Journal, UpdateKind};

    const ID: &str = "0123abcd";

    /// From template `v1` to `v2`, in a PROACTIVE group that may have one VM down.
    fn change() -> Change {
        let on = |template: &str| Configuration {
            versions: vec![Version { template: template.into(), ..Version::default() }],
            policy: UpdatePolicy {
                is_proactive: true,
                minimal_action: Action::Replace,
                surge: Amount::Fixed(1),
                unavailable: Amount::Fixed(1),
                ..UpdatePolicy::default()
            },
            takes_canary: true,
            ..Configuration::default()
        };
        Change { good: on("v1"), live: on("v1"), desired: on("v2"), is_staged: true, ..Change::default() }
    }

    fn vm(template: &str) -> Vm {
        let version = json!({ "instanceTemplate": template });
        serde_json::from_value(json!({ "currentAction": "NONE", "instanceStatus": "RUNNING", "version": version }))
            .unwrap()
    }

    /// The method, and whether it first rolls back.
    fn decide(change: &Change, fleet: &[Vm]) -> (Method, bool) {
        let UpdateKind::Release(release) = change.update_kind() else { panic!("no release") };
        let circumstances = Circumstances {
            id: Some(ID),
            fleet,
            has_base: true,
            can_surge: false,
            prefers_names: false,
            has_older_settings: false,
        };
        let method = change.method(&release, &circumstances);
        (method, change.rolls_back_superseded(method, &circumstances))
    }

    #[test]
    fn a_template_goes_through_a_second_version_and_an_overlay_by_name() {
        let mut change = change();
        assert_eq!(decide(&change, &[vm("v1")]), (Method::SecondVersion, false));
        change.desired.all_instances = "other".into();
        assert_eq!(decide(&change, &[vm("v1")]), (Method::ByName, false));
    }

    #[test]
    fn vms_that_are_behind_are_named_unless_that_would_exceed_the_budget() {
        let mut change = change();
        assert_eq!(decide(&change, &[vm("v0")]).0, Method::ByName);
        change.desired.policy.unavailable = Amount::Fixed(0);
        assert_eq!(decide(&change, &[vm("v0")]).0, Method::SecondVersion);
    }

    #[test]
    fn a_superseded_release_is_rolled_back_first_unless_that_would_downgrade_stateful_vms() {
        let mut change = change();
        change.open = Some(Journal { release: "4567abcd".into(), ..Journal::default() });
        assert_eq!(decide(&change, &[vm("v1")]), (Method::SecondVersion, true));
        let mut taken_up_again = vm("v2");
        taken_up_again.version.name = format!("mig-{ID}");
        change.open.as_mut().unwrap().superseded = vec![ID.into()];
        assert_eq!(decide(&change, &[vm("v1"), taken_up_again]), (Method::SecondVersion, false));
        change.live.is_stateful = true;
        assert_eq!(decide(&change, &[vm("v1")]), (Method::ByName, false));
    }
}
