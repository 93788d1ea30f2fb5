//! `getCluster`.

use async_trait::async_trait;

use super::cluster::{CLUSTER, pools, wire};
use super::formats::NAME;
use super::rows::text;
use super::{address_in, placing_rows, table};
use crate::google::Address;
use crate::lifecycle::{Context, Error, Failure, Function, Resource, Signature};
use crate::property::{Property, Table, Type, decode, lookup_result, lookup_table};
use crate::value::{Path, Secrets, Value};

/// The blocks that the result lacks while GKE has no value for this member.
const ABSENT_WITHOUT: [(&str, &str); 2] = [("releaseChannel", "channel"), ("workloadIdentityConfig", "workloadPool")];

pub struct GetCluster {
    signature: Signature,
    /// The resource's, with the id, and with all of each pool.
    table: Table,
}

impl GetCluster {
    pub fn new() -> Self {
        let name = Property::new("name", Type::Formatted(&NAME), "The cluster's name.").required();
        let arguments: Table = placing_rows().into_iter().chain([name]).collect();
        let adapted = |row: &Property| match row.name.as_str() {
            "nodePools" => pools::list_row(table::settings()).described("All of its node pools."),
            "nodeVersion" => row.clone().described("The oldest Kubernetes version among its nodes."),
            name => arguments.iter().find(|argument| argument.name == name).unwrap_or(row).clone(),
        };
        let id = text("id", "Its path from `projects/` on.").derived();
        let table: Table = CLUSTER.definition().table.iter().map(adapted).chain([id]).collect();
        let signature = Signature {
            token: "mig:container/getCluster:getCluster",
            description: "Reads a GKE cluster: how to reach it, its settings, and its node pools with their groups.",
            arguments,
            result: lookup_table(&table, &|name| name == "project" || name == "location"),
        };
        Self { signature, table }
    }

    async fn read(&self, context: &Context, address: &Address) -> Result<Value, Error> {
        let cluster = wire::fetch(&context.api, address).await?.ok_or(Error::NotFound)?;
        let mut outputs = decode(&self.table, &cluster, &address.place())?;
        for (block, _) in ABSENT_WITHOUT.into_iter().filter(|(block, member)| cluster[block][member].is_null()) {
            outputs.set(block, Value::Null);
        }
        // Programs have this link from when the provider called v1.
        outputs.set("selfLink", outputs.get("selfLink").as_str().unwrap_or_default().replace("/v1beta1/", "/v1/"));
        outputs.set("id", address.to_string());
        outputs.set("project", address.project.as_str());
        outputs.set("location", address.scope.location().unwrap_or_default());

        // In a program, one secret makes the whole result secret. So a key that is empty is not marked.
        let key = Path::from("masterAuths").index(0).key("clientKey");
        let secrets: Secrets = outputs.at("masterAuth.clientKey").is_set().then_some(key).into_iter().collect();
        Ok(secrets.mark(lookup_result(&self.table, &outputs)))
    }
}

#[async_trait]
impl Function for GetCluster {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let name = arguments.get("name").as_str().unwrap_or_default();
        let address = address_in(arguments, &context.defaults, "clusters", name);
        let address = address.map_err(|cause| Failure::new("look up the cluster".into(), cause))?;
        self.read(context, &address).await.map_err(|cause| Failure::new(format!("look up cluster {address}"), cause))
    }
}
