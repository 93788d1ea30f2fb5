//! `getCluster`.

use async_trait::async_trait;
use futures_util::future::try_join_all;

use super::formats::NAME;
use super::{address_in, groups, placing_rows, table};
use crate::google::Address;
use crate::lifecycle::{Context, Error, Failure, Function, Signature};
use crate::property::{Property, Table, Type, decode, lookup_result, lookup_table};
use crate::value::Value;

pub struct GetCluster {
    signature: Signature,
    /// A cluster in the manner of a resource.
    table: Table,
}

impl GetCluster {
    pub fn new() -> Self {
        let name = Property::new("name", Type::Formatted(&NAME), "The cluster's name.").required();
        let arguments: Table = placing_rows().into_iter().chain([name]).collect();
        let table: Table = arguments.iter().cloned().chain(rows()).collect();
        let signature = Signature {
            token: "mig:container/getCluster:getCluster",
            description: "Reads a GKE cluster: how to reach it, and its node pools with their groups.",
            arguments,
            result: lookup_table(&table, &|name| name == "project" || name == "location"),
        };
        Self { signature, table }
    }

    async fn read(&self, context: &Context, address: &Address) -> Result<Value, Error> {
        let mut cluster = context.api.get(address).await?.ok_or(Error::NotFound)?;
        let pools = cluster["nodePools"].as_array().into_iter().flatten();
        cluster["nodePools"] =
            try_join_all(pools.map(|pool| groups::completed(&context.api, pool.clone()))).await?.into();

        let location = address.scope.location().unwrap_or_default();
        let mut outputs = decode(&self.table, &cluster, &address.place())?;
        let others = outputs.get("nodeLocations").items().iter().filter(|zone| !zone.is(location));
        outputs.set("nodeLocations", others.cloned().collect::<Value>());
        outputs.set("id", address.to_string());
        outputs.set("project", address.project.as_str());
        outputs.set("location", location);
        Ok(lookup_result(&self.table, &outputs))
    }
}

fn rows() -> Table {
    let text = |name, description| Property::new(name, Type::Text, description);
    let block = |name, member, description| Property::new(name, Type::Object(vec![member]), description);
    let pool = [text("name", "The pool's name.")].into_iter().chain(table::settings()).collect();
    vec![
        text("id", "Its path from `projects/` on.").derived(),
        text("selfLink", "Its full URL in the GKE API.")
            .read_with(|link| Some(link.as_str()?.replacen("/v1beta1/", "/v1/", 1).into())),
        text("description", "Its description."),
        text("endpoint", "The IP address of its control plane."),
        block(
            "masterAuth",
            text("clusterCaCertificate", "The certificate of its CA, in PEM and then Base64."),
            "What a client needs to trust the control plane.",
        ),
        text("masterVersion", "The Kubernetes version of its control plane.").at("currentMasterVersion"),
        text("nodeVersion", "The oldest Kubernetes version among its nodes.").at("currentNodeVersion"),
        block(
            "releaseChannel",
            text("channel", "The channel's name, such as `REGULAR`."),
            "The release channel that it follows.",
        ),
        text("network", "The id of its network.").at("networkConfig.network"),
        text("subnetwork", "The id of its subnetwork.").at("networkConfig.subnetwork"),
        text("clusterIpv4Cidr", "The address range of its pods."),
        text("servicesIpv4Cidr", "The address range of its services."),
        Property::new(
            "nodeLocations",
            Type::list(Type::Text),
            "The zones of its nodes, other than a zonal cluster's own.",
        )
        .at("locations"),
        Property::new("enableAutopilot", Type::Bool, "Whether GKE manages its nodes altogether.")
            .at("autopilot.enabled"),
        block(
            "workloadIdentityConfig",
            text("workloadPool", "The pool of its pods' identities."),
            "Its Workload Identity.",
        ),
        Property::new("nodePools", Type::list_of(pool), "Its node pools."),
    ]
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
