//! A cluster: its pools, and the one operation that it runs at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::nodes::Nodes;
use super::operation::{Operation, uuid_of};
use super::pool::{Change, Pool};
use super::replies::{HOST, already_exists, list, location_of, not_found, path_of, require};
use super::settings::{self, check_gke_name, check_reserved, check_zones, drop_zeros, number, text};
use super::{shape, versions};
use crate::api::error::Result;
use crate::api::json::{children_mut, fill, take};
use crate::api::link::{Place, last_segment};
use crate::api::locations::default_zones;
use crate::api::request::Request;
use crate::api::store::{Cloud, Notice};

pub enum Answer {
    Reply(Value),
    /// For the cluster of this name.
    Start(String, Job),
}

/// How long an operation waits for nodes that cannot be created.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Cluster {
    place: Place,
    document: Value,
    pools: BTreeMap<String, Pool>,
    /// With the index of its operation.
    running: Option<(usize, Job)>,
}

pub enum Job {
    Found(Value),
    Dissolve,
    AddPool(Value),
    ChangePool(String, Change),
    RemovePool(String),
    /// An operation that is bound to fail.
    Nothing,
}

impl Job {
    pub fn operation_type(&self) -> &'static str {
        match self {
            Self::Found(_) => "CREATE_CLUSTER",
            Self::Dissolve => "DELETE_CLUSTER",
            Self::AddPool(_) => "CREATE_NODE_POOL",
            Self::ChangePool(_, change) => change.operation_type,
            Self::RemovePool(_) => "DELETE_NODE_POOL",
            Self::Nothing => "TYPE_UNSPECIFIED",
        }
    }

    pub fn target(&self, cluster: &str) -> String {
        format!("clusters/{cluster}{}", self.pool().map(|pool| format!("/nodePools/{pool}")).unwrap_or_default())
    }

    fn pool(&self) -> Option<&str> {
        match self {
            Self::AddPool(document) => document["name"].as_str(),
            Self::ChangePool(name, _) | Self::RemovePool(name) => Some(name),
            _ => None,
        }
    }

    fn concerns(&self, pool: &str) -> bool {
        matches!(self, Self::Found(_) | Self::Dissolve) || self.pool() == Some(pool)
    }
}

/// The name and the complete document of the cluster that a request asks for, with its pools.
pub fn definition(request: &Request, place: &Place) -> Result<(String, Value)> {
    let mut cluster = take(&mut request.read(&shape::CREATE_CLUSTER)?, "cluster");
    let name = text(&cluster["name"]).to_owned();
    check_gke_name("Cluster.name", &name)?;
    drop_zeros(&mut cluster);
    let version = cluster["initialClusterVersion"].as_str().filter(|asked| *asked != "-").unwrap_or(versions::DEFAULT);
    let version = versions::resolve(version, versions::ALL[0])?;
    cluster["currentMasterVersion"] = json!(version);
    cluster["initialClusterVersion"] = json!(version);
    let location = location_of(place);
    let zones = if place.scope.is_regional() { default_zones(location) } else { vec![location.to_owned()] };
    fill(&mut cluster, json!({"locations": zones, "network": "default", "subnetwork": "default"}));
    check_zones(&cluster["locations"], place)?;

    let mut pools = take(&mut cluster, "nodePools");
    if pools.is_null() {
        let size = number(&cluster["initialNodeCount"]);
        require(size > 0, "Cluster.initial_node_count must be greater than zero.")?;
        pools = json!([{"name": "default-pool", "initialNodeCount": size, "config": take(&mut cluster, "nodeConfig")}]);
    }
    for pool in children_mut(&mut pools, "") {
        check_reserved(&pool["config"])?;
        settings::complete(pool, place, &cluster)?;
    }
    cluster["nodePools"] = pools;
    Ok((name, cluster))
}

impl Cluster {
    pub fn found(cloud: &mut Cloud, place: Place, mut document: Value, operation: usize) -> Result<Self> {
        let mut pools = take(&mut document, "nodePools");
        document["createTime"] = json!(cloud.clock.wall(cloud.now).strftime("%FT%T+00:00").to_string());
        document["id"] = json!(uuid_of(("cluster", operation)).replace('-', ""));
        let running = Some((operation, Job::Found(Value::Null)));
        let mut cluster = Self { place, document, pools: BTreeMap::new(), running };
        children_mut(&mut pools, "").into_iter().try_for_each(|pool| cluster.add_pool(cloud, pool))?;
        Ok(cluster)
    }

    pub fn running(&self) -> Option<usize> {
        self.running.as_ref().map(|(operation, _)| *operation)
    }

    fn name(&self) -> &str {
        text(&self.document["name"])
    }

    fn path(&self) -> String {
        format!("{}/clusters/{}", path_of(&self.place), self.name())
    }

    fn pool(&self, name: &str) -> Result<&Pool> {
        self.pools.get(name).ok_or_else(|| not_found(&format!("node pool \"{name}\" not found")))
    }

    /// `below` is the path after the cluster's name.
    pub(super) fn answer(&self, cloud: &Cloud, request: &Request, below: &[&str]) -> Result<Answer> {
        let link = format!("{HOST}/{}", self.path());
        let render = |pool: &Pool| shape::POOL.write(&pool.render(&link), request.version);
        let job = match (request.method.as_str(), below) {
            ("GET", []) => return Ok(Answer::Reply(shape::CLUSTER.write(&self.render(cloud), request.version))),
            ("GET", ["nodePools"]) => {
                return Ok(Answer::Reply(list("nodePools", self.pools.values().map(render))));
            }
            ("GET", ["nodePools", name]) => return Ok(Answer::Reply(render(self.pool(name)?))),
            ("DELETE", []) => Job::Dissolve,
            ("PUT", []) => {
                let mut update = take(&mut request.read(&shape::UPDATE_CLUSTER)?, "update");
                let limits = take(&mut update, "desiredNodePoolAutoscaling");
                let name = text(&update["desiredNodePoolId"]);
                self.change(name, self.pool(name)?.setting("UPDATE_CLUSTER", "autoscaling", limits)?)?
            }
            ("POST", ["nodePools"]) => self.addition(request)?,
            ("PUT", ["nodePools", name]) => self.change(name, self.pool(name)?.update(request)?)?,
            ("POST", ["nodePools", call]) => {
                let (name, verb) = call.split_once(':').ok_or_else(|| request.unserved())?;
                self.change(name, self.pool(name)?.call(verb, request)?)?
            }
            ("DELETE", ["nodePools", name]) => Job::RemovePool(self.pool(name)?.nodes.pool.clone()),
            _ => return Err(request.unserved()),
        };
        Ok(Answer::Start(self.name().to_owned(), job))
    }

    fn addition(&self, request: &Request) -> Result<Job> {
        let mut pool = take(&mut request.read(&shape::CREATE_POOL)?, "nodePool");
        check_reserved(&pool["config"])?;
        settings::complete(&mut pool, &self.place, &self.document)?;
        match text(&pool["name"]) {
            name if self.pools.contains_key(name) => Err(already_exists(&format!("{}/nodePools/{name}", self.path()))),
            _ => Ok(Job::AddPool(pool)),
        }
    }

    fn change(&self, name: &str, mut change: Change) -> Result<Job> {
        settings::complete(&mut change.document, &self.place, &self.document)?;
        Ok(Job::ChangePool(name.to_owned(), change))
    }

    fn add_pool(&mut self, cloud: &mut Cloud, document: &Value) -> Result<()> {
        let mut nodes = Nodes::new(&self.place, self.name(), text(&document["name"]));
        nodes.recreate(cloud, document, true)?;
        self.pools.insert(
            nodes.pool.clone(),
            Pool { document: document.clone(), nodes, status: "PROVISIONING", trouble: None },
        );
        Ok(())
    }

    pub fn start(&mut self, cloud: &mut Cloud, job: Job, operation: usize) -> Result<()> {
        if let Job::AddPool(document) = &job {
            self.add_pool(cloud, document)?;
        }
        for (_, pool) in self.pools.iter_mut().filter(|(name, _)| job.concerns(name)) {
            match &job {
                Job::ChangePool(_, Change { document, recreates, size, .. }) => {
                    match size {
                        Some(size) => pool.nodes.resize(cloud, *size)?,
                        None if *recreates && *document != pool.document => {
                            let differs = |field| document.pointer(field) != pool.document.pointer(field);
                            let follows_strategy = differs("/version") || differs("/config/imageType");
                            pool.nodes.recreate(cloud, document, follows_strategy)?;
                        }
                        None => pool.nodes.spread(cloud, document)?,
                    }
                    pool.status = "RECONCILING";
                }
                Job::RemovePool(_) | Job::Dissolve => {
                    pool.nodes.dissolve();
                    pool.status = "STOPPING";
                }
                _ => continue,
            }
            pool.nodes.settle(cloud);
        }
        self.running = Some((operation, job));
        Ok(())
    }

    /// Ends the running operation if its work is done. Returns whether the cluster still exists.
    pub fn advance(&mut self, cloud: &mut Cloud, operations: &mut [Operation]) -> bool {
        let Some((index, job)) = self.running.take_if(|(index, _)| operations[*index].is_due(cloud.now)) else {
            return true;
        };
        let operation = &mut operations[index];
        let mut failure = None;
        for (_, pool) in self.pools.iter_mut().filter(|(name, _)| job.concerns(name)) {
            if !pool.nodes.settle(cloud) {
                failure = shortage(pool).filter(|_| operation.age(cloud.now) >= PATIENCE);
                if failure.is_none() {
                    self.running = Some((index, job));
                    return true;
                }
            }
        }
        for (_, pool) in self.pools.iter_mut().filter(|(name, _)| job.concerns(name)) {
            pool.trouble.clone_from(&failure);
            pool.status = if failure.is_some() { "ERROR" } else { "RUNNING" };
            if let (Job::ChangePool(_, change), None) = (&job, &failure) {
                pool.document.clone_from(&change.document);
            }
        }
        operation.end(cloud.now, failure);
        if let Job::RemovePool(name) = &job {
            self.pools.remove(name);
        }
        !matches!(job, Job::Dissolve)
    }

    pub fn render(&self, cloud: &Cloud) -> Value {
        let mut reply = self.document.clone();
        let link = format!("{HOST}/{}", self.path());
        let [network, subnetwork] = ["network", "subnetwork"].map(|field| last_segment(text(&self.document[field])));
        let project = &self.place.project;
        let region = self.place.scope.region().unwrap_or_default();
        let groups = || self.pools.values().flat_map(|pool| pool.nodes.groups());
        let sizes = groups().filter_map(|link| cloud.groups.get(link)).map(|group| group.settings.target_size);
        let status = match self.running {
            Some((_, Job::Found(_))) => "PROVISIONING",
            Some((_, Job::Dissolve)) => "STOPPING",
            _ => "RUNNING",
        };
        reply["network"] = json!(network);
        reply["subnetwork"] = json!(subnetwork);
        let computed = json!({
            "clusterIpv4Cidr": "10.76.0.0/14",
            "currentNodeCount": sizes.sum::<i64>(),
            "currentNodeVersion": self.pools.values().map(|pool| text(&pool.document["version"])).min(),
            "endpoint": "192.0.2.1",
            "location": location_of(&self.place),
            "masterAuth": {"clusterCaCertificate": STANDARD.encode(format!("The stand-in for the CA of {}.", self.path()))},
            "networkConfig": {
                "network": format!("projects/{project}/global/networks/{network}"),
                "subnetwork": format!("projects/{project}/regions/{region}/subnetworks/{subnetwork}"),
            },
            "nodePools": Vec::from_iter(self.pools.values().map(|pool| pool.render(&link))),
            "selfLink": link,
            "servicesIpv4Cidr": "34.118.224.0/20",
            "status": status,
            "zone": location_of(&self.place),
        });
        fill(&mut reply, computed);
        drop_zeros(&mut reply);
        reply
    }
}

/// What keeps the nodes of a pool from ever being created, if anything does.
fn shortage(pool: &Pool) -> Option<Notice> {
    let (code, cause) = match text(&pool.document["config"]["metadata"]["sim-behavior"]) {
        _ if pool.status == "STOPPING" => return None,
        "stockout" => ("GCE_STOCKOUT", "The zone does not have enough resources available to fulfill the request."),
        "quota" => ("GCE_QUOTA_EXCEEDED", "Quota 'CPUS' exceeded."),
        "bad-image" => ("GCE_INVALID_IMAGE", "The image cannot be used."),
        _ => return None,
    };
    Some(Notice {
        code: code.into(),
        message: format!("Google Compute Engine: Not all instances running in IGM. [{code}]: {cause}"),
    })
}
