//! Whether an update is a release, and how its VMs are to be moved.
//!
//! A release is any change that disrupts VMs. Its version gets a name of its own and keeps it, so the name alone says
//! which VMs have the release, also after a run that left no record.

use std::collections::BTreeSet;

use super::settings::{STATEFUL_LISTS, count};
use super::{Action, Pool, Settings, Vm, path_of};
use crate::value::Value;

/// What a release brings in together and a rollback restores together. Sizes, ports and pools do not wait for it.
pub const RELEASED: &[&str] = &[
    "versions",
    "allInstancesConfig",
    "statefulDisks",
    "statefulInternalIps",
    "statefulExternalIps",
    "updatePolicy",
    "autoHealingPolicies",
    "instanceLifecyclePolicy",
    "instanceFlexibilityPolicy",
    "distributionPolicyTargetShape",
    "standbyPolicy",
    "restartTrigger",
    "recreateTrigger",
];

const TRIGGERS: [(&str, Action); 2] = [("restartTrigger", Action::Restart), ("recreateTrigger", Action::Replace)];
const MARK: &str = "mig-";
const ID_DIGITS: usize = 8;

/// A group's outputs at three points.
#[derive(Clone, Copy)]
pub struct Crossroads<'a> {
    /// The last good configuration.
    pub good: Settings<'a>,
    pub live: Settings<'a>,
    pub desired: Settings<'a>,
    /// The program's inputs.
    pub wanted: &'a Value,
    /// An earlier run left a release half done.
    pub is_open: bool,
}

pub enum Course {
    /// An ordinary update.
    Plain,
    Release(Release),
    /// The program is back at the last good configuration, and some VMs are not.
    Revert,
    /// The program still wants a change, and no longer wants it staged.
    Unstage(Release),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// The release is a canary that grows, and Google moves the VMs.
    SecondVersion,
    /// The group is OPPORTUNISTIC for the time being, and we say which VMs move.
    NamingVms,
}

#[derive(Clone, Debug)]
pub struct Release {
    /// `None` while something that it depends on is unknown.
    pub id: Option<String>,
    /// The element of `versions` that VMs move to.
    pub version: Value,
    pub method: Method,
    pub least: Action,
    pub most: Action,
    pub causes: Vec<String>,
    /// The action of a trigger that fires.
    pub trigger: Option<Action>,
    /// Whether there is more to it than a trigger.
    pub changes_vms: bool,
}

impl Crossroads<'_> {
    pub fn course(self) -> Course {
        let release = self.release();
        let is_staged = !self.wanted.get("rollout").is_null();
        match (release.changes_vms, self.is_open) {
            _ if release.trigger.is_some() => Course::Release(release),
            (true, _) if is_staged => Course::Release(release),
            (true, true) => Course::Unstage(release),
            (false, true) => Course::Revert,
            (_, false) => Course::Plain,
        }
    }

    fn release(self) -> Release {
        let Self { good, desired, .. } = self;
        let mut causes = Vec::new();
        let identity = |settings: Settings| {
            settings.versions(0).iter().map(|one| (one.template.map(str::to_owned), one.name.clone())).unzip()
        };
        let ((old_templates, old_names), (new_templates, new_names)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
            (identity(good), identity(desired));
        causes.extend(match (old_templates != new_templates, old_names != new_names) {
            (true, _) => Some("template changed".to_owned()),
            (_, renamed) => renamed.then(|| "version renamed".into()),
        });
        causes.extend(
            overlays().filter(|name| good.0.get(name) != desired.0.get(name)).map(|name| format!("{name} changed")),
        );
        if causes.is_empty()
            && desired.is_proactive()
            && !good.is_proactive()
            && (self.is_open || !self.live.is_rolled_out())
        {
            causes.push("the policy becomes PROACTIVE".into());
        }
        let changes_vms = !causes.is_empty();

        let fired = TRIGGERS.iter().filter(|(name, _)| {
            let (old, new) = (good.0.get(name), self.wanted.get(name));
            !old.is_null() && !new.is_null() && old != new
        });
        causes.extend(fired.clone().map(|(name, _)| format!("{name} changed")));
        let trigger = fired.map(|(_, action)| *action).max();
        let (least, most) = match trigger {
            Some(action) if !changes_vms => (action, action),
            _ => {
                let least = desired.minimal_action().max(trigger.unwrap_or(Action::None));
                (least, desired.most_disruptive_action().max(least))
            }
        };
        let id = self.id();
        let method = if least != Action::Restart || changes_vms { self.method() } else { Method::NamingVms };
        Release { version: self.version(id.as_deref()), id, method, least, most, causes, trigger, changes_vms }
    }

    /// The same for the same change to the same last good configuration, and for no other.
    fn id(self) -> Option<String> {
        let template = self.desired.versions(0).first()?.template?;
        let names = [self.good.0.get("versions").item(0).get("name"), self.wanted.get("versions").item(0).get("name")];
        let parts =
            overlays().map(|name| self.desired.0.get(name)).chain(TRIGGERS.map(|(name, _)| self.wanted.get(name)));
        let content = parts.chain(names).cloned().chain([template.into()]).collect::<Value>().to_json()?.to_string();
        let mut id = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, content.as_bytes()).simple().to_string();
        id.truncate(ID_DIGITS);
        Some(id)
    }

    fn version(self, id: Option<&str>) -> Value {
        let own_name = self.wanted.get("versions").item(0).get("name").as_str().map(without_mark).unwrap_or_default();
        let lead = if own_name.is_empty() { String::new() } else { format!("{own_name}-") };
        let name = id.map_or(Value::Unknown, |id| format!("{lead}{MARK}{id}").into());
        let template = self.desired.0.get("versions").item(0).get("instanceTemplate").clone();
        Value::object([("instanceTemplate", template), ("name", name)])
    }

    fn method(self) -> Method {
        let Self { good, live, desired, .. } = self;
        let takes_canary = |settings: Settings| {
            let group = settings.0;
            group.get("distributionPolicyTargetShape").or(&"EVEN".into()).is("EVEN")
                && !group.at("standbyPolicy.mode").is("SCALE_OUT_POOL")
                && !group.get("targetSizePolicies").item(0).get("mode").is("BULK")
                && overlays().all(|name| group.get(name) == desired.0.get(name))
        };
        // Turning PROACTIVE would at once roll every VM that is behind.
        let nothing_else_rolls = live.is_proactive() || (live.is_rolled_out() && !self.is_open);
        let fits = desired.is_proactive() && nothing_else_rolls && [good, live, desired].into_iter().all(takes_canary);
        match fits && good.versions(0).len() == 1 && self.wanted.at("rollout.plan").is_null() {
            true => Method::SecondVersion,
            false => Method::NamingVms,
        }
    }

    /// How many VMs may be down at once when we name them.
    pub fn batch_limit(self) -> Option<usize> {
        let policy = self.wanted.get("updatePolicy");
        let is_chosen = !policy.get("maxUnavailableFixed").is_null() || !policy.get("maxUnavailablePercent").is_null();
        if self.is_stateful() && !is_chosen {
            return Some(1);
        }
        let (_, unavailable) = self.desired.budgets(self.desired.size(Pool::Running).unwrap_or_default())?;
        // A percentage may round down to nothing in a group that has shrunk.
        let is_share = count(self.desired.policy("maxUnavailablePercent")).is_some_and(|percent| percent > 0);
        Some(unavailable.max(usize::from(is_share)))
    }

    /// Why the release cannot be carried out, if it cannot.
    pub fn objection(self, release: &Release, vms: &[Vm]) -> Option<String> {
        let versions = self.desired.versions(0);
        let is_older = |vm: &&Vm| vm.pool().is_some() && versions.iter().all(|one| one.template != Some(vm.template()));
        let older: BTreeSet<_> = vms.iter().filter(is_older).map(Vm::name).collect();
        if versions.len() > 1 {
            Some("a trigger needs a single version; end the canary first".into())
        } else if release.method == Method::NamingVms && self.batch_limit() == Some(0) {
            let least = self.desired.zone_count();
            Some(format!(
                "this release ({}) moves VMs by name, which cannot surge; set updatePolicy.maxUnavailableFixed to {least} or more",
                release.causes.join(", ")
            ))
        } else if release.trigger == Some(Action::Restart) && !release.changes_vms && !older.is_empty() {
            let count = super::vms(older.len());
            Some(format!(
                "a restart would also update the {count} on an older template; use recreateTrigger, or update them first"
            ))
        } else {
            None
        }
    }

    pub fn rolls_back(self, release: &Release) -> bool {
        let policy = self.wanted.at("rollout.onFailure");
        release.trigger.is_none() && (policy.is("ROLLBACK") || (policy.is_null() && !self.is_stateful()))
    }

    /// Only the live group shows per-instance configs.
    fn is_stateful(self) -> bool {
        [self.good, self.live, self.desired].into_iter().any(Settings::is_stateful)
    }
}

impl Release {
    /// The group's settings while the release is under way. `share` is the size of a second version, if it has one.
    pub fn settings(&self, desired: Settings, live: Settings, share: Option<usize>) -> Value {
        let mut settings = desired.0.clone();
        let mut versions = vec![self.version.clone()];
        if let Some((base, share)) = self.base(live).zip(share) {
            versions[0].set("targetSize", Value::object([("fixed", Value::from(share as i64))]));
            versions.insert(0, base.clone());
        }
        settings.set("versions", Value::List(versions));
        match self.method {
            Method::NamingVms => set_policy(&mut settings, "type", "OPPORTUNISTIC"),
            Method::SecondVersion if self.trigger.is_some() => {
                set_policy(&mut settings, "minimalAction", self.least.name());
                set_policy(&mut settings, "mostDisruptiveAllowedAction", self.most.name());
            }
            Method::SecondVersion => {}
        }
        settings
    }

    /// The settings that the release leaves behind.
    pub fn outcome(&self, desired: Settings) -> Value {
        let mut settings = desired.0.clone();
        settings.set("versions", Value::List(vec![self.version.clone()]));
        settings
    }

    /// The live version that takes the VMs that the release does not have yet.
    fn base<'a>(&self, live: Settings<'a>) -> Option<&'a Value> {
        let unsized_ = live.0.get("versions").items().iter().find(|version| version.get("targetSize").is_null());
        unsized_.filter(|version| version.get("name") != self.version.get("name"))
    }

    /// How many VMs the live group gives the release: 0 if it is not there yet.
    pub fn share(&self, live: Settings) -> usize {
        let versions = live.versions(live.size(Pool::Running).unwrap_or_default());
        versions.iter().find(|version| version.name == self.version.get("name")).map_or(0, |version| version.share)
    }

    pub fn is_promoted(&self, live: Settings) -> bool {
        self.base(live).is_none()
    }

    pub fn is_in(&self, live: Settings) -> bool {
        live.versions(0).iter().any(|version| version.name == self.version.get("name"))
    }

    pub fn is_on(&self, vm: &Vm) -> bool {
        let template = self.version.get("instanceTemplate").as_str().map(path_of).unwrap_or_default();
        // Google may spell the project otherwise, and the name is the release's alone.
        vm.version_name() == self.version.get("name").as_str()
            && vm.template().rsplit('/').next() == template.rsplit('/').next()
    }
}

pub fn set_policy(settings: &mut Value, member: &str, value: &str) {
    if let Some(policy) = settings.get_mut("updatePolicy") {
        policy.set(member, value);
    }
}

/// The id of the release that gave a version this name.
pub fn release_of(version_name: &str) -> Option<&str> {
    let (_, id) = version_name.rsplit_once(MARK)?;
    (id.len() == ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(id)
}

/// An import copies the name that a release gave into the program.
fn without_mark(name: &str) -> &str {
    release_of(name).map_or(name, |id| name[..name.len() - MARK.len() - id.len()].trim_end_matches('-'))
}

/// A release that a run began, and was killed before it could say so. Its id is empty if only its VMs are left, as in
/// the middle of a rollback.
pub fn unrecorded_release<'a>(known: Settings, live: Settings<'a>) -> Option<&'a str> {
    let (before, now) = (known.versions(0), live.versions(0));
    let is_new = |name: &&Value| !before.is_empty() && before.iter().all(|version| version.name != *name);
    let has_strays = known.0.get("rollout").is_set() && before == now && known.is_rolled_out() && !live.is_rolled_out();
    let named = now.iter().map(|version| version.name).filter(is_new).find_map(|name| release_of(name.as_str()?));
    named.or(has_strays.then_some(""))
}

/// What is laid over a template.
fn overlays() -> impl Iterator<Item = &'static str> + Clone {
    ["allInstancesConfig"].into_iter().chain(STATEFUL_LISTS)
}
