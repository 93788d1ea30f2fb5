//! The `yandex` module: `getComputeInstanceGroup`.

mod group;
mod instance;
mod rows;
mod template;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use crate::lifecycle::{Context, Error, Failure, Function, Signature};
use crate::property::{Place, Property, Shaped, Type, decode};
use crate::value::Value;

const ARGUMENT: &str = "instanceGroupId";

static ID: Shaped = Shaped::new("[A-Za-z0-9][-A-Za-z0-9_]{0,49}", "a group's id, such as cl1e5v9qk2r7n0d4hb8s");

pub struct GetComputeInstanceGroup(Signature);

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
        let (client, task) = (&context.yandex, &context.api.task);
        let mut reply = client.instance_group(task, id).await?;
        reply["instances"] = Json::from(client.instances(task, id).await?);
        group::join_balancers(&mut reply);
        Ok(decode(&self.0.result, &reply, &Place::anywhere())?)
    }
}

impl Function for GetComputeInstanceGroup {
    fn signature(&self) -> &Signature {
        &self.0
    }

    fn call<'a>(&'a self, context: &'a Context, arguments: &'a Value) -> BoxFuture<'a, Result<Value, Failure>> {
        let id = arguments.get(ARGUMENT).as_str().unwrap_or_default();
        let failure = move |cause| Failure::new(format!("look up Yandex Cloud instance group {id}"), cause);
        self.read(context, id).map(move |found| found.map_err(failure)).boxed()
    }
}
