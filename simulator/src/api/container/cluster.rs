//! A cluster: its pools, and the one operation that it runs at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::amendment::{Amendment, one_change};
use super::cluster_settings::{self, is_autopilot};
use super::job::Job;
use super::nodes::Nodes;
use super::operation::{Operation, uuid_of};
use super::pool::{Change, Pool};
use super::replies::{HOST, already_exists, list, not_found, path_of, require};
use super::settings::{self, check_gke_name, check_reserved, drop_zeros, number, text};
use super::{cluster_reply, cluster_shape, shape, versions};
use crate::api::error::Result;
use crate::api::json::{children_mut, fill, items, take};
use crate::api::link::Place;
use crate::api::request::Request;
use crate::api::store::{Cloud, Notice};

pub enum Answer {
    Reply(Value),
    /// For the cluster of this name.
    Start(String, Job),
}

/// How long an operation waits for nodes that cannot be created.
const PATIENCE: Duration = Duration::from_secs(5);

const AUTOPILOTS_POOLS: &str = "Autopilot node pools cannot be accessed or modified.";

pub struct Cluster {
    place: Place,
    document: Value,
    pools: BTreeMap<String, Pool>,
    /// With the index of its operation.
    running: Option<(usize, Job)>,
}

/// The name and the complete document of the cluster that a request asks for, with its pools.
pub fn definition(request: &Request, place: &Place) -> Result<(String, Value)> {
    let mut cluster = take(&mut request.read(&cluster_shape::CREATE_CLUSTER)?, "cluster");
    let name = text(&cluster["name"]).to_owned();
    check_gke_name("Cluster.name", &name)?;
    let asked = Some(text(&cluster["initialClusterVersion"])).filter(|asked| !["", "-"].contains(asked));
    let version = versions::resolve(asked.unwrap_or(versions::DEFAULT), versions::ALL[0])?;
    cluster["currentMasterVersion"] = json!(version);
    cluster["initialClusterVersion"] = json!(version);
    let (mut pools, config) = (take(&mut cluster, "nodePools"), take(&mut cluster, "nodeConfig"));
    cluster_settings::complete(&mut cluster, place)?;

    let size = number(&cluster["initialNodeCount"]);
    if is_autopilot(&cluster) {
        require(items(&pools).next().is_none(), AUTOPILOTS_POOLS)?;
        let limits = json!({"autoprovisioned": true, "enabled": true, "maxNodeCount": 1000});
        pools = json!([{"name": "default-pool", "autoscaling": limits, "config": {"machineType": "e2-small"}}]);
    } else if items(&pools).next().is_none() {
        require(size > 0, "Cluster.initial_node_count must be greater than zero.")?;
        pools = json!([{"name": "default-pool", "initialNodeCount": size, "config": config}]);
    } else {
        require(size == 0 && config.is_null(), "node_pools excludes initial_node_count and node_config.")?;
        let names: BTreeSet<_> = items(&pools).map(|pool| text(&pool["name"])).collect();
        require(names.len() == items(&pools).count(), "The names of node pools must differ.")?;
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

    /// `verb` follows a colon after the cluster's name, and `below` is the rest of the path.
    pub(super) fn answer(
        &self,
        cloud: &Cloud,
        request: &Request,
        verb: Option<&str>,
        below: &[&str],
    ) -> Result<Answer> {
        require(below.is_empty() || !is_autopilot(&self.document), AUTOPILOTS_POOLS)?;
        let link = format!("{HOST}/{}", self.path());
        let render = |pool: &Pool| shape::POOL.write(&pool.render(&link), request.version);
        let job = match (request.method.as_str(), below) {
            ("POST", []) => {
                Job::Amend(Amendment::call(&self.document, verb.unwrap_or_default(), request, &self.place)?)
            }
            _ if verb.is_some() => return Err(request.unserved()),
            ("GET", []) => {
                return Ok(Answer::Reply(cluster_shape::CLUSTER.write(&self.render(cloud), request.version)));
            }
            ("GET", ["nodePools"]) => {
                return Ok(Answer::Reply(list("nodePools", self.pools.values().map(render))));
            }
            ("GET", ["nodePools", name]) => return Ok(Answer::Reply(render(self.pool(name)?))),
            ("DELETE", []) => Job::Dissolve,
            ("PUT", []) => self.update(one_change(&self.document, request)?)?,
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

    fn update(&self, mut update: Value) -> Result<Job> {
        let Some(name) = update["desiredNodePoolId"].as_str().map(str::to_owned) else {
            let amendment = Amendment::update(&self.document, &update, &self.place)?;
            // The pools must be able to live with the new settings.
            for pool in self.pools.values() {
                settings::complete(&mut pool.document.clone(), &self.place, &amendment.document)?;
            }
            return Ok(Job::Amend(amendment));
        };
        let pool = self.pool(&name)?;
        let change = match take(&mut update, "desiredNodeVersion") {
            Value::Null => {
                pool.setting("UPDATE_CLUSTER", "autoscaling", take(&mut update, "desiredNodePoolAutoscaling"))?
            }
            version => Change { recreates: true, ..pool.setting("UPGRADE_NODES", "version", version)? },
        };
        self.change(&name, change)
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
                Job::Amend(amendment) if amendment.moves_nodes => {
                    pool.document["locations"] = amendment.document["locations"].clone();
                    pool.nodes.spread(cloud, &pool.document)?;
                }
                Job::Amend(_) => pool.nodes.recreate(cloud, &pool.document, false)?,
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
        if let (Job::Amend(amendment), None) = (&job, &failure) {
            self.document.clone_from(&amendment.document);
        }
        operation.end(cloud.now, failure);
        if let Job::RemovePool(name) = &job {
            self.pools.remove(name);
        }
        !matches!(job, Job::Dissolve)
    }

    pub fn render(&self, cloud: &Cloud) -> Value {
        let mut reply = self.document.clone();
        cluster_reply::derive(&mut reply, &self.place);
        let link = format!("{HOST}/{}", self.path());
        let pools: Vec<_> = self.pools.values().map(|pool| pool.render(&link)).collect();
        let groups = || self.pools.values().flat_map(|pool| pool.nodes.groups());
        let sizes = groups().filter_map(|link| cloud.groups.get(link)).map(|group| group.settings.target_size);
        let status = match self.running {
            Some((_, Job::Found(_))) => "PROVISIONING",
            Some((_, Job::Amend(_))) => "RECONCILING",
            Some((_, Job::Dissolve)) => "STOPPING",
            _ => "RUNNING",
        };
        let mut computed = json!({
            "currentNodeCount": sizes.sum::<i64>(),
            "currentNodeVersion": self.pools.values().map(|pool| text(&pool.document["version"])).min(),
            "instanceGroupUrls": Vec::from_iter(pools.iter().flat_map(|pool| items(&pool["instanceGroupUrls"]))),
            "selfLink": link,
            "status": status,
        });
        drop_zeros(&mut computed);
        fill(&mut reply, computed);
        if let Some(first) = pools.first() {
            reply["nodeConfig"] = first["config"].clone();
            reply["nodePools"] = pools.into();
        }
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
