//! The Kubernetes Engine API: clusters and their node pools.
//!
//! GKE is a client of Compute Engine, so a pool's nodes are the VMs of ordinary groups in the [`Cloud`].

mod amendment;
mod cluster;
mod cluster_reply;
mod cluster_settings;
mod cluster_shape;
mod job;
mod node_config;
mod nodes;
mod operation;
mod pool;
mod replies;
mod settings;
mod shape;
mod versions;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::cluster::{Answer, Cluster};
use self::job::Job;
use self::operation::Operation;
use self::replies::{already_exists, error_info, in_version, list, not_found, path_of};
use super::error::{ApiError, Result};
use super::link::{Place, Scope};
use super::locations;
use super::request::Request;
use super::store::{Cloud, Mishap};

#[derive(Default)]
pub struct Gke {
    clusters: BTreeMap<(Place, String), Cluster>,
    /// Oldest first. A cluster knows the one that it is running by its index.
    operations: Vec<Operation>,
}

impl Gke {
    /// Takes running operations as far as the VMs of the `cloud` allow.
    pub fn advance(&mut self, cloud: &mut Cloud) {
        self.clusters.retain(|_, cluster| cluster.advance(cloud, &mut self.operations));
    }

    /// `mishap` is asked only for a mutation that has been accepted.
    pub fn serve(
        &mut self,
        cloud: &mut Cloud,
        request: &Request,
        mishap: impl FnOnce() -> Option<Mishap>,
    ) -> Result<Value> {
        let segments: Vec<_> = request.segments.iter().map(String::as_str).collect();
        let ["locations", location, path @ ..] = &segments[..] else { return Err(request.unserved()) };
        let place = place(&request.project, location)?;
        let (name, job) = match self.answer(cloud, request, &place, path)? {
            Answer::Reply(reply) => return Ok(super::reordering::as_set_up(cloud, in_version(reply, request.version))),
            Answer::Start(name, job) => (name, job),
        };
        let key = (place.clone(), name.clone());
        if let Some(running) = self.clusters.get(&key).and_then(Cluster::running) {
            let message = format!("Cluster is running incompatible operation {}.", self.operations[running].name);
            return Err(ApiError::new(400, "CLUSTER_ALREADY_HAS_OPERATION", message));
        }

        let index = self.operations.len();
        let operation = Operation::new(cloud, index, &place, job.operation_type(), job.target(&name), mishap());
        let job = if operation.is_doomed() { Job::Nothing } else { job };
        match job {
            Job::Found(document) => drop(self.clusters.insert(key, Cluster::found(cloud, place, document, index)?)),
            job => self.clusters.get_mut(&key).map_or(Ok(()), |cluster| cluster.start(cloud, job, index))?,
        }
        let mut reply = operation.render(cloud);
        if operation.is_for_pool() {
            reply["status"] = json!("PENDING");
        }
        self.operations.push(operation);
        Ok(in_version(reply, request.version))
    }

    fn answer(&self, cloud: &Cloud, request: &Request, place: &Place, path: &[&str]) -> Result<Answer> {
        let mut operations = self.operations.iter().filter(|operation| operation.is_listed_in(place));
        let reply = match (request.method.as_str(), path) {
            ("GET", ["serverConfig"]) => versions::server_config(),
            ("GET", ["operations"]) => list("operations", operations.map(|operation| operation.render(cloud))),
            ("GET", ["operations", name]) => {
                let found = operations.find(|operation| operation.name == *name);
                found.ok_or_else(|| not_found(&format!("{}/operations/{name}", path_of(place))))?.render(cloud)
            }
            ("GET", ["clusters"]) => {
                let clusters = self.clusters.iter().filter(|((own, _), _)| own == place);
                list(
                    "clusters",
                    clusters.map(|(_, cluster)| cluster_shape::CLUSTER.write(&cluster.render(cloud), request.version)),
                )
            }
            ("POST", ["clusters"]) => {
                let (name, document) = cluster::definition(request, place)?;
                if self.clusters.contains_key(&(place.clone(), name.clone())) {
                    return Err(already_exists(&format!("{}/clusters/{name}", path_of(place))));
                }
                return Ok(Answer::Start(name, Job::Found(document)));
            }
            (_, ["clusters", call, below @ ..]) => {
                let (name, verb) = call.split_once(':').map_or((*call, None), |(name, verb)| (name, Some(verb)));
                let cluster = self.clusters.get(&(place.clone(), name.to_owned()));
                let cluster = cluster.ok_or_else(|| not_found(&format!("{}/clusters/{name}", path_of(place))))?;
                return cluster.answer(cloud, request, verb, below);
            }
            _ => return Err(request.unserved()),
        };
        Ok(Answer::Reply(reply))
    }

    /// Unlike Compute Engine, GKE names the RPC status of every error.
    pub fn error_body(error: &ApiError) -> Value {
        let mut body = error.body();
        let is_busy = error.reason == "CLUSTER_ALREADY_HAS_OPERATION";
        body["error"]["status"] = json!(match error.code {
            400 if is_busy || error.reason == "failedPrecondition" => "FAILED_PRECONDITION",
            400 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            409 if error.reason == "aborted" => "ABORTED",
            409 => "ALREADY_EXISTS",
            412 => "FAILED_PRECONDITION",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            _ => "INTERNAL",
        });
        if is_busy {
            body["error"]["errors"][0]["reason"] = json!("failedPrecondition");
            body["error"]["details"] = json!([error_info(&error.reason)]);
        }
        body
    }
}

fn place(project: &str, location: &str) -> Result<Place> {
    let scopes = [Scope::Zone(location.to_owned()), Scope::Region(location.to_owned())];
    let scope = scopes.into_iter().find(|scope| locations::check(scope).is_ok());
    let scope = scope.ok_or_else(|| ApiError::bad_request(format!("Location \"{location}\" does not exist.")))?;
    Ok(Place { project: project.to_owned(), scope })
}
