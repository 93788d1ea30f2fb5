//! `getZones`.

use async_trait::async_trait;
use serde::Deserialize;

use crate::google::{COMPUTE, Request, last_segment, region_of};
use crate::lifecycle::{Context, Error, Failure, Function, PROJECT, REGION, Signature};
use crate::property::{Property, Type};
use crate::value::Value;

pub struct GetZones(Signature);

#[derive(Deserialize)]
struct Zone {
    name: String,
    region: String,
    status: String,
}

impl GetZones {
    pub fn new() -> Self {
        let project = Property::new("project", Type::Formatted(&PROJECT), "The project; by default the provider's.");
        let region = Property::new("region", Type::Formatted(&REGION), "The region; by default the provider's.");
        let status = Property::new("status", Type::Choice(&["UP", "DOWN"]), "Lists only the zones in this state.");
        Self(Signature {
            token: "mig:compute/getZones:getZones",
            description: "Lists the zones of a region that a project can use.",
            arguments: vec![project.clone(), region.clone(), status.clone()],
            result: vec![
                Property::new("id", Type::Text, "The region's path from `projects/` on.").output().always(),
                Property::new("names", Type::list(Type::Text), "The zones' names, sorted.").output().always(),
                project.always(),
                region,
                status,
            ],
        })
    }

    async fn list(context: &Context, arguments: &Value) -> Result<Value, Error> {
        let setting = |key| arguments.get(key).or(context.defaults.get(key)).as_str().map(last_segment);
        let project = setting("project").ok_or(Error::Unplaced("project"))?;
        let region = setting("region").or(setting("zone").map(region_of)).ok_or(Error::Unplaced("region"))?;
        let status = arguments.get("status");

        let mut zones: Vec<Zone> = context.api.list(&Request::in_project(&COMPUTE, project, &["zones"])).await?;
        zones.retain(|zone| last_segment(&zone.region) == region);
        if zones.is_empty() {
            return Err(Error::NotFound);
        }
        zones.retain(|zone| status.is_null() || status.is(&zone.status));
        zones.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(Value::object([
            ("id", format!("projects/{project}/regions/{region}").into()),
            ("names", zones.into_iter().map(|zone| zone.name.into()).collect()),
            ("project", project.into()),
            ("region", region.into()),
            ("status", status.clone()),
        ]))
    }
}

#[async_trait]
impl Function for GetZones {
    fn signature(&self) -> &Signature {
        &self.0
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        Self::list(context, arguments).await.map_err(|cause| Failure::new("list the zones of the region".into(), cause))
    }
}
