//! A group as it was last good, as it is, and as the program would have it: as property trees, and typed.

use std::time::Duration;

use super::identity::Identity;
use super::record::Record;
use super::{RELEASED, bits_of, is_staged, properties_of};
use crate::fleet::{
    Action, Amount, Group, GroupSettings, Pool, SMALLEST_FOR_PERCENT, STATEFUL_LISTS, Version, count, path_of,
};
use crate::lifecycle::{Error, Run, Update};
use crate::release::{Change, Configuration, Journal, Method, release_of};
use crate::resources::compute::group::lists::{group_of, template_numbered};
use crate::value::Value;

/// Stands for a template or a name that a preview does not know. It equals no real one.
const UNKNOWN: &str = "?";

pub struct Proposal {
    /// Outputs.
    pub good: Value,
    pub live: Value,
    pub desired: Value,
    /// The program's inputs.
    pub wanted: Value,
    /// The path of the desired template, by name if that can be known.
    pub template: Option<String>,
    pub change: Change,
    /// `None` if a preview could not read it.
    pub group: Option<Group>,
    pub record: Record,
    /// If a fleet releases the group.
    pub wave: Option<Wave>,
}

#[derive(Clone, Copy)]
pub struct Wave {
    /// From 1.
    pub number: usize,
    pub requires_approval: bool,
}

impl Proposal {
    pub async fn of(update: &Update) -> Result<Self, Error> {
        let record = Record::of(&update.run)?;
        let open = record.open_journal(&update.run).await?;
        let proposal = Self::with_open_release(open, record, update).await?;

        let Some(changed) = proposal.narrower_guess() else { return Ok(proposal) };
        let is_resumed = proposal.is_the_open_release();
        let open = proposal.change.open.map(|open| Journal { changed, ..open });
        let mut proposal = Self::with_open_release(open, proposal.record, update).await?;
        if let Some((identity, open)) = proposal.identity().zip(proposal.change.open.as_mut()).filter(|_| is_resumed) {
            open.content = identity.content;
        }
        Ok(proposal)
    }

    fn is_the_open_release(&self) -> bool {
        self.identity().zip(self.change.open.as_ref()).is_some_and(|(identity, open)| identity.id == open.release)
    }

    /// Without its journal, a release is taken to have changed every property, and a rollback would also undo what
    /// others have set. Returns the bits of fewer properties if the release's id rules some out.
    fn narrower_guess(&self) -> Option<u32> {
        let open = self.change.open.as_ref().filter(|open| open.content.is_empty())?;
        if self.is_the_open_release() {
            return Some(Journal::POLICY | bits_of(|name| self.good.get(name) != self.desired.get(name)));
        }
        let is_its_template = |version: &Version| self.id_with(&version.template).as_ref() == Some(&open.release);
        let keeps_config = self.change.good.all_instances == self.change.desired.all_instances;
        (keeps_config && self.change.live.versions.iter().any(is_its_template))
            .then(|| open.changed & bits_of(|name| name != "allInstancesConfig"))
    }

    async fn with_open_release(open: Option<Journal>, record: Record, update: &Update) -> Result<Self, Error> {
        let run = &update.run;
        let live = run.outputs();
        let wanted = run.wanted.clone();
        let projection = match &open {
            Some(journal) => {
                let (earlier, properties) = before_release(run, journal, &live);
                update.projection_from(&earlier, &properties)
            }
            None => update.projection(),
        };
        let good = projection.before;
        let mut desired = projection.after;
        let is_staged = is_staged(&wanted);
        let mut template = GroupSettings(&desired).versions(0).first().and_then(|one| one.template).map(str::to_owned);
        if let Some(link) = template.as_deref().filter(|_| !run.object().is_null() && (is_staged || open.is_some())) {
            template = template_numbered(run.api(), link).await?.or(template);
        }
        // If the program gives the last good template by its number, that is no change.
        let good_template = good.get("versions").item(0).get("instanceTemplate");
        if template.is_some() && template.as_deref() == good_template.as_str().map(path_of) {
            let first = desired.get_mut("versions").and_then(|versions| versions.items_mut().first_mut());
            if let Some(version) = first {
                version.set("instanceTemplate", good_template.clone());
            }
        }

        let policy = wanted.get("updatePolicy");
        let change = Change {
            good: configuration(&good, &good),
            live: configuration(&live, &live),
            desired: configuration(&desired, &wanted),
            open,
            has_outdated_vms: !GroupSettings(&live).is_rolled_out(),
            is_staged,
            follows_plan: !wanted.at("rollout.plan").is_null(),
            wants_rollback: wanted.at("rollout.onFailure").as_str().map(|choice| choice == "ROLLBACK"),
            chooses_budget: !policy.get("maxUnavailableFixed").or(policy.get("maxUnavailablePercent")).is_null(),
        };
        let group = (!run.object().is_null()).then(|| group_of(run.object())).transpose()?;
        Ok(Self { good, live, desired, wanted, template, change, group, record, wave: None })
    }

    /// Whether the desired policy allows no unavailable VM.
    pub fn needs_surge(&self) -> bool {
        let desired = GroupSettings(&self.desired);
        desired.budget(desired.size(Pool::Running).unwrap_or_default()).is_some_and(|budget| budget.unavailable == 0)
    }

    /// Whether a rollback of the open second version would take a VM down unless Google carries it out.
    pub fn needs_google_to_roll_back(&self, journal: &Journal, can_surge: bool) -> bool {
        let surges_by_name = can_surge && journal.undo == Action::Replace;
        journal.method == Method::SecondVersion && self.needs_surge() && !surges_by_name
    }

    pub fn approval_wait(&self) -> Duration {
        Duration::from_secs(count(self.wanted.at("rollout.approvalWaitSec")).unwrap_or_default() as u64)
    }

    /// For an update without `rollout` that brings in a release which has failed its gate before.
    pub fn failed_before_warning(&self) -> Option<String> {
        let Identity { id, .. } = self.identity().filter(|_| !self.change.is_staged)?;
        let failure = self.record.has_failed(&id).then(|| self.record.describe_failure(&id))?;
        Some(format!("{failure}, and without `rollout` no gate will stop it"))
    }

    /// The sizes that grow while a new VM would get what this run is to take off the group.
    pub fn sizes_that_must_wait(&self, release: Option<&str>) -> Vec<&'static str> {
        // The `release` that this run takes up needs VMs to be tried on.
        if GroupSettings(&self.live).size(Pool::Running) == Some(0) && release.is_some_and(|id| self.change.is_live(id))
        {
            return Vec::new();
        }
        let is_exposed = self.change.exposes_new_vms();
        let grows = |pool: &Pool| GroupSettings(&self.desired).size(*pool) > GroupSettings(&self.live).size(*pool);
        Pool::ALL.into_iter().filter(|pool| is_exposed && grows(pool)).map(Pool::property).collect()
    }

    /// Whether a killed run has left a canary moving that is not the `release` of this run. Google would give it other
    /// VMs in place of any that go.
    pub fn must_stop_before_shrinking(&self, release: Option<&str>) -> bool {
        let Change { live, open, .. } = &self.change;
        let is_given_up = open.as_ref().is_some_and(|open| Some(open.release.as_str()) != release);
        let shrinks = GroupSettings(&self.desired).size(Pool::Running) < GroupSettings(&self.live).size(Pool::Running);
        self.change.is_staged && is_given_up && live.policy.is_proactive && live.versions.len() > 1 && shrinks
    }

    /// Whether Google refuses every patch until the release has turned the policy's percentages into counts. It does
    /// in a regional group that has shrunk, unless the patch lets it grow again. `waiting` are the sizes that must not.
    pub fn is_locked_by_percentages(&self, waiting: &[&str]) -> bool {
        let is_small =
            |outputs| GroupSettings(outputs).size(Pool::Running).is_some_and(|size| size < SMALLEST_FOR_PERCENT);
        let stays_small = is_small(&self.desired) || waiting.contains(&Pool::Running.property());
        GroupSettings(&self.live).needs_size_for_percentages() && is_small(&self.live) && stays_small
    }
}

/// The outputs from before the open release, and the properties that it has changed. All others are somebody else's.
fn before_release(run: &Run, journal: &Journal, live: &Value) -> (Value, Vec<&'static str>) {
    let mut earlier = run.state.checkpoint().or(&run.saved_outputs()).clone();
    let mut kind = earlier.at("updatePolicy.type").clone();
    // State that was imported in the middle of the release has never seen the group without it.
    let is_open = |version: &Value| {
        journal.open_releases().any(|id| version.get("name").as_str().and_then(release_of) == Some(id))
    };
    if let Some(template) =
        journal.last_good.templates.first().filter(|_| earlier.get("versions").items().iter().any(is_open))
    {
        let name = Value::from(journal.last_good.version.as_str()).unless_empty();
        earlier.set(
            "versions",
            Value::List(vec![Value::object([("instanceTemplate", template.as_str().into()), ("name", name)])]),
        );
        kind = if journal.last_good.proactive { "PROACTIVE" } else { "OPPORTUNISTIC" }.into();
    }
    let mut policy = if journal.changed & Journal::POLICY == 0 { live } else { &earlier }.get("updatePolicy").clone();
    policy.set("type", kind);
    earlier.set("updatePolicy", policy);

    let always = ["updatePolicy", "versions", "restartTrigger", "recreateTrigger"];
    let changed: Vec<_> = properties_of(journal.changed).collect();
    (earlier, RELEASED.iter().copied().filter(|name| always.contains(name) || changed.contains(name)).collect())
}

fn configuration(outputs: &Value, triggers: &Value) -> Configuration {
    let scales_from_standby = outputs.at("standbyPolicy.mode").is("SCALE_OUT_POOL");
    let is_bulk = outputs.get("targetSizePolicies").item(0).get("mode").is("BULK");
    let is_even = outputs.get("distributionPolicyTargetShape").or(&"EVEN".into()).is("EVEN");
    let obstacles = [(scales_from_standby, "a standby pool that it scales out from"), (is_bulk, "the size mode BULK")];
    Configuration {
        versions: versions(outputs.get("versions")),
        policy: GroupSettings(outputs).update_policy(),
        all_instances: outputs.get("allInstancesConfig").clone(),
        stateful_policy: Value::object(STATEFUL_LISTS.map(|list| (list, outputs.get(list).clone()))),
        restart_trigger: triggers.get("restartTrigger").clone(),
        recreate_trigger: triggers.get("recreateTrigger").clone(),
        is_stateful: GroupSettings(outputs).is_stateful(),
        takes_canary: is_even && !scales_from_standby && !is_bulk,
        surge_obstacle: obstacles.into_iter().find_map(|(stands, obstacle)| stands.then_some(obstacle)),
    }
}

fn versions(listed: &Value) -> Vec<Version> {
    let text = |value: &Value| if value.is_unknown() { UNKNOWN } else { value.as_str().unwrap_or_default() }.to_owned();
    let version = |version: &Value| {
        let percent = count(version.at("targetSize.percent")).map(Amount::Percent);
        Version {
            template: path_of(&text(version.get("instanceTemplate"))).to_owned(),
            name: text(version.get("name")),
            size: count(version.at("targetSize.fixed")).map(Amount::Fixed).or(percent),
        }
    };
    if listed.is_unknown() { vec![version(listed)] } else { listed.items().iter().map(version).collect() }
}
