//! `PerInstanceConfig` and `RegionPerInstanceConfig`. Google gives them no URL: all goes through the group's methods.

mod budget;
mod calls;
mod disruption;
mod preview;
mod table;

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Map as JsonMap, Value as Json};

use self::calls::{LIST_CONFIGS, application, fetch, insertion, is_deleted, removal, store};
use self::disruption::moves_internal_address;
use crate::fleet::Action;
use crate::google::{self, Address, Api, Reach, Request};
use crate::lifecycle::{Call, Context, Definition, Error, Notice, Replacement, Resource, Run, Step, Update};
use crate::property::{Findings, encode};
use crate::value::{Path, Value};

const CAP: &str = "mostDisruptiveAllowedAction";

pub struct PerInstanceConfig(Definition);

pub static ZONAL: LazyLock<PerInstanceConfig> = LazyLock::new(|| {
    PerInstanceConfig(Definition {
        token: "mig:compute/perInstanceConfig:PerInstanceConfig",
        noun: "per-instance config",
        description: "One named VM of a zonal group, and what it keeps. The VM is added unless it is a member already.",
        collection: "instanceGroupManagers/{instanceGroupManager}",
        reach: Reach::Zonal,
        timeout: Duration::from_secs(20 * 60),
        table: table::table(Reach::Zonal, "instanceGroupManager"),
    })
});

pub static REGIONAL: LazyLock<PerInstanceConfig> = LazyLock::new(|| {
    PerInstanceConfig(Definition {
        token: "mig:compute/regionPerInstanceConfig:RegionPerInstanceConfig",
        description: "One named VM of a regional group, and what it keeps. The VM is added unless it is a member already.",
        collection: "instanceGroupManagers/{regionInstanceGroupManager}",
        reach: Reach::Regional,
        table: table::table(Reach::Regional, "regionInstanceGroupManager"),
        ..ZONAL.0
    })
});

impl Resource for PerInstanceConfig {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn judge(&self, config: &Value, before: &Value, findings: &mut Findings) {
        let cap = Action::named(config.get(CAP));
        if Action::named(config.get("minimalAction")).zip(cap).is_some_and(|(least, cap)| least > cap) {
            findings.refuse(CAP, "must not be milder than minimalAction");
        }
        for (index, disk) in config.at("preservedState.disks").items().iter().enumerate() {
            if disk.get("mode").is("READ_ONLY") && disk.get("deleteRule").is("ON_PERMANENT_INSTANCE_DELETION") {
                let path = Path::from("preservedState.disks").index(index).key("deleteRule");
                findings.refuse(path, "must be NEVER for a READ_ONLY disk");
            }
        }
        // Google would store the config and refuse only to apply it, which leaves it for the next repair to apply.
        if before.is_set() && moves_internal_address(before, config) {
            let path = "preservedState.internalIps";
            match cap {
                Some(Action::Replace) => findings.warn(path, "changes, which recreates the VM"),
                Some(_) => findings.refuse(path, format!("changes, which needs the action REPLACE; raise {CAP}")),
                None => {}
            }
        }
    }

    fn fetch<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Option<Json>, google::Error>> {
        fetch(api, at).boxed()
    }

    fn fetch_all<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Vec<Json>, google::Error>> {
        async {
            let configs: Vec<Json> = api.list(&Request::post(&at.owner(), LIST_CONFIGS)).await?;
            Ok(configs.into_iter().filter(|config| !is_deleted(config)).collect())
        }
        .boxed()
    }

    /// The wait for its turn has a deadline of its own, which starts anew with each VM that goes before it.
    fn timeout(&self, _inputs: &Value) -> Duration {
        Duration::MAX
    }

    fn forecast_create<'a>(&'a self, context: &'a Context, wanted: &'a mut Value) -> BoxFuture<'a, ()> {
        preview::forecast_create(&self.0, context, wanted).boxed()
    }

    fn forecast<'a>(&'a self, update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        preview::forecast(update).map(Ok).boxed()
    }

    fn replacement_notice(&self, replacement: &Replacement) -> Option<Notice> {
        Some(preview::replacement_notice(replacement.outputs))
    }

    fn create<'a>(&'a self, run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        budget::create(run).boxed()
    }

    fn apply<'a>(&'a self, update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        budget::update(update).boxed()
    }

    fn delete<'a>(&'a self, run: &'a mut Run, settings: Value) -> BoxFuture<'a, Result<(), Error>> {
        budget::delete(run, settings).boxed()
    }

    fn insertion<'a>(&'a self, run: &'a Run, body: Json) -> BoxFuture<'a, Result<Request, Error>> {
        insertion(run, body).boxed()
    }

    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let mut config = encode(&self.0.table, desired, &run.address().place())?;
        if let Some(fingerprint) = run.object().get("fingerprint") {
            config["fingerprint"] = fingerprint.clone();
        }
        Ok(Call::covering(patch, |_| store(run.address(), &config)).into_iter().collect())
    }

    fn follow_up<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Step, Error>> {
        application(run).boxed()
    }

    fn removal<'a>(
        &'a self,
        run: &'a Run,
        config: Option<&'a Json>,
        settings: &'a Value,
    ) -> BoxFuture<'a, Result<Step, Error>> {
        removal(run.api(), run.address(), config.is_some(), settings).boxed()
    }
}
