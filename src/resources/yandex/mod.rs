//! The `yandex` module: `getComputeInstanceGroup`.

mod group;
mod instance;
mod rows;
mod template;

use async_trait::async_trait;
use serde_json::Value as Json;

use crate::lifecycle::{Context, Error, Failure, Function, Signature};
use crate::property::{Place, Property, Shaped, Type, decode};
use crate::value::Value;
use crate::yandex;

const ARGUMENT: &str = "instanceGroupId";

static ID: Shaped = Shaped::new("[A-Za-z0-9][-A-Za-z0-9_]{0,49}", "a group's id, such as cl1e5v9qk2r7n0d4hb8s");

pub fn functions() -> Vec<Box<dyn Function>> {
    vec![Box::new(GetComputeInstanceGroup::new())]
}

impl From<yandex::Error> for Error {
    fn from(error: yandex::Error) -> Self {
        Self::OtherCloud { advice: error.advice(), cause: Box::new(error) }
    }
}

struct GetComputeInstanceGroup(Signature);

impl GetComputeInstanceGroup {
    pub fn new() -> Self {
        Self(Signature {
            token: "mig:yandex/getComputeInstanceGroup:getComputeInstanceGroup",
            description: "Reads an instance group in Yandex Cloud, with all of its VMs.",
            arguments: vec![Property::new(ARGUMENT, Type::Formatted(&ID), "The group's id, not its name.").required()],
            result: group::table(),
        })
    }

    async fn read(&self, context: &Context, id: &str) -> Result<Value, Error> {
        let client = context.memory.get::<yandex::Client>();
        let client = client.ok_or_else(|| Error::Halted("the provider has not been configured".into()))?;
        let mut reply = client.instance_group(&context.api.task, id).await?;
        reply["instances"] = Json::from(client.instances(&context.api.task, id).await?);
        group::join_balancers(&mut reply);
        Ok(decode(&self.0.result, &reply, &Place::anywhere())?)
    }
}

#[async_trait]
impl Function for GetComputeInstanceGroup {
    fn signature(&self) -> &Signature {
        &self.0
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let id = arguments.get(ARGUMENT).as_str().unwrap_or_default();
        let failure = |cause| Failure::new(format!("look up Yandex Cloud instance group {id}"), cause);
        self.read(context, id).await.map_err(failure)
    }
}
