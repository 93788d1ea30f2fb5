//! `InstanceGroupManager` and `RegionInstanceGroupManager`, which share their rows and code.

mod calls;
mod creation_mark;
mod fleet_rollout;
mod flexibility;
mod healing_check;
mod lists;
mod managed_instances;
mod preview;
mod release;
mod report;
mod rules;
mod steering;
mod successor;
mod successor_bake;
mod table;
mod update_policy;
mod versions;
mod waiting;

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json};

use self::release::member;
use crate::fleet::GroupSettings;
use crate::google::{COMPUTE, Reach, Request};
use crate::lifecycle::{
    Call, Context, Definition, Error, Mapping, Notice, Options, Preview, Projection, Replacement, Requests, Resource,
    Run, Steering, TimeLimits, Update, Workflow,
};
use crate::property::{Findings, Place, Sides};
use crate::report::{Operation, Step};
use crate::runtime::{Level, explain};
use crate::value::{Path, Value};

pub use fleet_rollout::FleetRollout;
pub(super) use managed_instances::ManagedInstances;
pub use release::journal::check_not_last_good;
pub use release::properties_of as released_properties;
pub use successor::must_prove_new_vms;

pub struct Group(Definition);

pub static ZONAL: LazyLock<Group> = LazyLock::new(|| {
    Group::new(
        Reach::Zonal,
        "mig:compute/instanceGroupManager:InstanceGroupManager",
        "A managed instance group in one zone: VMs that Compute Engine makes from a template and keeps running.",
    )
});

pub static REGIONAL: LazyLock<Group> = LazyLock::new(|| {
    Group::new(
        Reach::Regional,
        "mig:compute/regionInstanceGroupManager:RegionInstanceGroupManager",
        "A managed instance group whose VMs are spread over the zones of a region.",
    )
});

impl Group {
    fn new(reach: Reach, token: &'static str, description: &'static str) -> Self {
        let options = Options {
            short_id_has_project: reach == Reach::Zonal,
            steering: Steering::ByLookUp(|run| Box::pin(steering::steered(run))),
            ..Options::default()
        };
        Self(Definition {
            token,
            noun: "group",
            description,
            service: &COMPUTE,
            collection: "instanceGroupManagers",
            reach,
            timeout: Duration::from_mins(15),
            table: table::table(reach),
            options,
        })
    }
}

impl Resource for Group {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn complete(&self, inputs: &mut Value) {
        if let Some(policy) = inputs.get_mut("updatePolicy") {
            update_policy::complete(policy);
        }
    }

    fn validate(&self, settings: &Value, before: &Value, findings: &mut Findings) {
        rules::validate(self.0.reach, settings, before, findings);
        release::table::validate(settings, before, findings);
    }

    fn mapping(&self) -> &dyn Mapping {
        self
    }

    fn requests(&self) -> &dyn Requests {
        self
    }

    fn preview(&self) -> &dyn Preview {
        self
    }

    fn workflow(&self) -> &dyn Workflow {
        self
    }
}

impl Mapping for Group {
    fn unfold(&self, decoded: &mut Value, _applied: &Value, _previous: &Value, _defaults: &Value) {
        release::journal::hide(decoded);
    }

    fn overlay_delegated(&self, outputs: &mut Value) {
        member::overlay(outputs);
    }

    fn refine(&self, desired: &mut Value, sides: Sides, place: &Place) {
        versions::keep_live_names(desired, sides, place);
    }

    fn trim_import(&self, inputs: &mut Value) {
        let zone_count = inputs.get("distributionPolicyZones").items().len().max(1);
        inputs.set("updatePolicy", update_policy::without_defaults(inputs.get("updatePolicy").clone(), zone_count));
    }

    fn possible_secrets(&self, run: &Run, saved: &Value, outputs: &Value) -> Vec<Path> {
        let mut paths = unexplained_metadata(saved, run.asked("allInstancesConfig"), outputs);
        paths.extend(release::journal::secret_paths(run, saved, outputs));
        paths.extend(member::secret_paths(outputs));
        paths
    }
}

#[async_trait]
impl Requests for Group {
    async fn insertion(&self, run: &Run, mut body: Json) -> Result<Request, Error> {
        if run.has_generated_name {
            creation_mark::add(run, &mut body);
        }
        Ok(Request::insert(run.address(), body))
    }

    fn calls(&self, run: &Run, mut patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        release::journal::carry_over(&mut patch, run.object());
        Ok(calls::calls(run.address(), patch, desired))
    }
}

#[async_trait]
impl Preview for Group {
    async fn announce_create(&self, context: &Context, wanted: &mut Value) {
        if let Err(error) = report::begin(context, Step::Preview, Operation::Create, None) {
            context.reporter().warn(&explain(&error));
        }
        report::note_creation(context, wanted);
        successor::forecast(context, wanted).await;
        report::finish(context, &Ok(()));
    }

    async fn announce_update(&self, update: &mut Update) -> Result<(), Error> {
        report::begin(update.run.context(), Step::Preview, Operation::Update, Some(update.run.address()))?;
        let result = match member::before_preview(update).await {
            Ok(left_to_fleet) => preview::forecast(update, left_to_fleet).await,
            Err(error) => Err(error),
        };
        report::finish(update.run.context(), &result);
        result
    }

    fn predict(&self, Projection { mut after, changed, .. }: Projection) -> Value {
        // A member's outputs show a release only once its fleet has carried it out.
        let is_member = member::is_member(&after);
        for name in changed.iter().filter(|name| is_member && release::RELEASED.contains(&name.as_str())) {
            after.set(name, Value::Unknown);
        }
        after.set("release", after.get("release").or(&"".into()).clone());
        after
    }

    async fn remind(&self, run: &mut Run) -> Option<Notice> {
        member::remind(run).await
    }

    /// It is announced with the create, which knows the new group's size.
    async fn announce_replacement(
        &self,
        context: &Context,
        replacement: &Replacement<'_>,
    ) -> Result<Option<Notice>, Error> {
        let open = successor::remember_old_group(context, replacement.address).await;
        release::check_replacement(context, replacement, open.as_ref())?;
        Ok(None)
    }
}

#[async_trait]
impl Workflow for Group {
    async fn create(&self, run: &mut Run) -> Result<(), Error> {
        report::begin(run.context(), Step::Update, Operation::Create, Some(run.address()))?;
        report::note_creation(run.context(), &run.wanted);
        let result = successor::create(run).await;
        report::finish(run.context(), &result);
        result
    }

    async fn update(&self, update: &mut Update) -> Result<(), Error> {
        let is_reported =
            report::begin(update.run.context(), Step::Update, Operation::Update, Some(update.run.address()))?;
        let result = change(update, is_reported).await;
        // After a success, the outcome is that of `after_change`.
        if result.is_err() {
            report::finish(update.run.context(), &result);
        }
        result
    }

    async fn delete(&self, run: &mut Run, settings: Value) -> Result<(), Error> {
        report::begin(run.context(), Step::Update, Operation::Delete, Some(run.address()))?;
        report::note_deletion(run.context(), &run.saved_outputs());
        let result = successor::delete(run, settings).await;
        report::finish(run.context(), &result);
        result
    }

    async fn after_change(&self, run: &mut Run) -> Result<(), Error> {
        let result = settle(run).await;
        if !run.is_new {
            report::finish(run.context(), &result);
        }
        result
    }

    async fn after_read(&self, run: &mut Run) -> Result<(), Error> {
        release::after_read(run).await
    }

    fn time_limits(&self, inputs: &Value, usual: Duration) -> TimeLimits {
        let step = if inputs.get("rollout").is_null() { usual } else { release::table::NO_TIMEOUT };
        TimeLimits { step, retries: GroupSettings(inputs).progress_deadline() }
    }
}

async fn change(update: &mut Update, is_reported: bool) -> Result<(), Error> {
    member::leave_fleet(update).await?;
    let left_to_fleet = member::before_update(update).await?;
    if let Some(line) = &left_to_fleet {
        update.run.context().reporter().say(Level::Info, line);
    }
    if is_reported {
        preview::forecast_for_report(update, left_to_fleet).await;
    }
    release::apply(update).await
}

async fn settle(run: &mut Run) -> Result<(), Error> {
    match member::is_member(&run.wanted) {
        true if run.is_new => member::after_create(run),
        true => {}
        false => release::conclude(run)?,
    }
    if !run.is_new {
        creation_mark::remove(run).await?;
    }
    // The pending release may be what makes the VMs serve.
    if member::is_pending(run) { Ok(()) } else { waiting::wait_for_instances(run).await }
}

/// The all-instances metadata that neither state nor the program accounts for. An import has no state to go by.
fn unexplained_metadata(saved: &Value, asked: &Value, outputs: &Value) -> Vec<Path> {
    const METADATA: &str = "allInstancesConfig.metadata";
    if saved.get("versions").is_null() {
        return Vec::new();
    }
    let is_known =
        |key: &str, value: &Value| saved.at(METADATA).get(key) == value || asked.get("metadata").get(key) == value;
    let unexplained = outputs.at(METADATA).members().iter().filter(|(key, value)| !is_known(key, value));
    unexplained.map(|(key, _)| Path::from(METADATA).key(key)).collect()
}
