//! `InstanceGroupManager` and `RegionInstanceGroupManager`, which share their rows and code.

mod calls;
mod creation_mark;
mod flexibility;
mod healing_check;
mod lists;
mod managed_instances;
mod preview;
mod release;
mod rules;
mod steering;
mod successor;
mod table;
mod update_policy;
mod versions;
mod waiting;

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::{Map as JsonMap, Value as Json};

use crate::fleet::Settings;
use crate::google::{Reach, Request};
use crate::lifecycle::{Call, Context, Definition, Error, Resource, Run, Steered, Update};
use crate::property::{Findings, Place, Sides};
use crate::value::{Path, Value};

pub use managed_instances::ManagedInstances;
pub use release::journal::check_not_last_good;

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
        let (timeout, table) = (Duration::from_secs(15 * 60), table::table(reach));
        Self(Definition {
            token,
            noun: "group",
            description,
            collection: "instanceGroupManagers",
            reach,
            timeout,
            table,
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

    fn judge(&self, settings: &Value, before: &Value, findings: &mut Findings) {
        rules::judge(self.0.reach, settings, before, findings);
        release::table::judge(settings, before, findings);
    }

    fn trim_import(&self, inputs: &mut Value) {
        let zone_count = inputs.get("distributionPolicyZones").items().len().max(1);
        inputs.set("updatePolicy", update_policy::without_defaults(inputs.get("updatePolicy").clone(), zone_count));
    }

    fn steered<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Steered, Error>> {
        steering::steered(run).boxed()
    }

    fn refine(&self, desired: &mut Value, sides: Sides, place: &Place) {
        versions::keep_live_names(desired, sides, place);
    }

    fn unfold(&self, decoded: &mut Value, _applied: &Value, _previous: &Value) {
        release::journal::hide(decoded);
    }

    fn calls(&self, run: &Run, mut patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        release::journal::carry_over(&mut patch, run.object());
        Ok(calls::calls(run.address(), patch, desired))
    }

    fn forecast_create<'a>(&'a self, context: &'a Context, wanted: &'a mut Value) -> BoxFuture<'a, ()> {
        successor::forecast(context, wanted).boxed()
    }

    fn create<'a>(&'a self, run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        successor::create(run).boxed()
    }

    fn insertion<'a>(&'a self, run: &'a Run, mut body: Json) -> BoxFuture<'a, Result<Request, Error>> {
        if run.has_generated_name {
            creation_mark::add(run, &mut body);
        }
        ready(Ok(Request::insert(run.address(), body))).boxed()
    }

    fn delete<'a>(&'a self, run: &'a mut Run, settings: Value) -> BoxFuture<'a, Result<(), Error>> {
        successor::delete(run, settings).boxed()
    }

    fn forecast<'a>(&'a self, update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        preview::forecast(update).boxed()
    }

    fn apply<'a>(&'a self, update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        release::apply(update).boxed()
    }

    fn possible_secrets(&self, run: &Run, saved: &Value, outputs: &Value) -> Vec<Path> {
        let mut paths = unexplained_metadata(saved, run.asked("allInstancesConfig"), outputs);
        paths.extend(release::journal::secret_paths(run, saved, outputs));
        paths
    }

    fn after_read<'a>(&'a self, run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        release::after_read(run).boxed()
    }

    fn retry_limit(&self, inputs: &Value) -> Duration {
        Settings(inputs).progress_deadline()
    }

    fn timeout(&self, inputs: &Value) -> Duration {
        if inputs.get("rollout").is_null() { self.0.timeout } else { release::table::NO_TIMEOUT }
    }

    fn settle<'a>(&'a self, run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        async {
            release::conclude(run)?;
            if !run.is_new {
                creation_mark::remove(run).await?;
            }
            waiting::wait_for_instances(run).await
        }
        .boxed()
    }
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
