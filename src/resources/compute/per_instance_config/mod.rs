//! `PerInstanceConfig` and `RegionPerInstanceConfig`. Google gives them no URL: all goes through the group's methods.

mod budget;
mod calls;
mod disruption;
mod new_vm;
mod preview;
mod table;

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json};

pub use self::calls::is_deleted;
use self::calls::{LIST_CONFIGS, application, fetch, insertion, removal, store};
use self::disruption::moves_internal_address;
use crate::fleet::Action;
use crate::google::{self, Address, Api, COMPUTE, Reach, Request};
use crate::lifecycle::{
    Call, Context, Definition, Error, NextStep, Notice, Options, Preview, Replacement, Requests, Resource, Run,
    TimeLimits, Update, Workflow,
};
use crate::property::{Findings, encode};
use crate::value::{Path, Value};

const CAP: &str = "mostDisruptiveAllowedAction";

pub struct PerInstanceConfig(Definition);

pub static ZONAL: LazyLock<PerInstanceConfig> = LazyLock::new(|| {
    PerInstanceConfig(Definition {
        token: "mig:compute/perInstanceConfig:PerInstanceConfig",
        noun: "per-instance config",
        description: "One named VM of a zonal group, and what it keeps. The VM is added unless it is a member already.",
        service: &COMPUTE,
        collection: "instanceGroupManagers/{instanceGroupManager}",
        reach: Reach::Zonal,
        timeout: Duration::from_mins(20),
        table: table::table(Reach::Zonal, "instanceGroupManager"),
        options: Options { parent_placeholder: "GROUP", ..Options::default() },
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

    fn validate(&self, config: &Value, before: &Value, findings: &mut Findings) {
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

#[async_trait]
impl Requests for PerInstanceConfig {
    async fn fetch(&self, api: &Api, address: &Address) -> Result<Option<Json>, google::Error> {
        fetch(api, address).await
    }

    async fn fetch_all(&self, api: &Api, address: &Address) -> Result<Vec<Json>, google::Error> {
        let configs: Vec<Json> = api.list(&Request::post(&address.owner(), LIST_CONFIGS)).await?;
        Ok(configs.into_iter().filter(|config| !is_deleted(config)).collect())
    }

    async fn insertion(&self, run: &Run, body: Json) -> Result<Request, Error> {
        insertion(run, body).await
    }

    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let mut config = encode(&self.0.table, desired, &run.address().place())?;
        if let Some(fingerprint) = run.object().get("fingerprint") {
            config["fingerprint"] = fingerprint.clone();
        }
        Ok(Call::covering(patch, |_| store(run.address(), &config)).into_iter().collect())
    }

    async fn follow_up(&self, run: &Run) -> Result<NextStep, Error> {
        application(run).await
    }

    async fn removal(&self, run: &Run, config: Option<&Json>, settings: &Value) -> Result<NextStep, Error> {
        removal(run.api(), run.address(), config.is_some(), settings).await
    }
}

#[async_trait]
impl Preview for PerInstanceConfig {
    async fn announce_create(&self, context: &Context, wanted: &mut Value) {
        preview::forecast_create(&self.0, context, wanted).await;
    }

    async fn announce_update(&self, update: &mut Update) -> Result<(), Error> {
        preview::forecast(update).await;
        Ok(())
    }

    async fn announce_replacement(
        &self,
        _context: &Context,
        replacement: &Replacement<'_>,
    ) -> Result<Option<Notice>, Error> {
        Ok(Some(preview::replacement_notice(replacement)))
    }
}

#[async_trait]
impl Workflow for PerInstanceConfig {
    async fn create(&self, run: &mut Run) -> Result<(), Error> {
        budget::create(run).await
    }

    async fn update(&self, update: &mut Update) -> Result<(), Error> {
        budget::update(update).await
    }

    async fn delete(&self, run: &mut Run, settings: Value) -> Result<(), Error> {
        budget::delete(run, settings).await
    }

    /// The wait for its turn has a deadline of its own, which starts anew with each VM that goes before it.
    fn time_limits(&self, _inputs: &Value, usual: Duration) -> TimeLimits {
        TimeLimits { step: Duration::MAX, retries: usual }
    }
}
