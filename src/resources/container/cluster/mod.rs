//! `Cluster`.

mod addons;
mod autoscaling;
mod formats;
mod labels;
mod maintenance;
mod network;
mod pool_changes;
pub(super) mod pools;
mod preview;
mod replacement;
mod rules;
mod steps;
mod table;
mod telemetry;
mod unoffered;
mod versions;
mod views;
pub(super) mod wire;

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json, json};

use super::formats::LONGEST_NAME;
use super::groups;
use super::node_pool::{busy_status, check_status};
use crate::google::{self, Address, Api, CONTAINER, Reach, Request};
use crate::lifecycle::{
    Call, Context, Definition, Error, Mapping, NextStep, Notice, Options, Preview, Projection, Replacement, Requests,
    Resource, Run, Update, Workflow,
};
use crate::property::{Findings, apply_patch};
use crate::value::Value;

pub struct Cluster(Definition);

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    Cluster(Definition {
        token: "mig:container/cluster:Cluster",
        noun: "cluster",
        description: "A GKE cluster, Standard or Autopilot.",
        service: &CONTAINER,
        collection: "clusters",
        reach: Reach::Located,
        timeout: Duration::from_mins(90),
        table: table::table(),
        options: Options {
            longest_name: LONGEST_NAME,
            is_unsupported: unoffered::includes,
            progress: Some(|api, cluster| Box::pin(groups::progress(api, cluster))),
            ..Options::default()
        },
    })
});

impl Resource for Cluster {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn validate(&self, settings: &Value, before: &Value, findings: &mut Findings) {
        rules::validate(settings, before, findings);
    }

    fn mapping(&self) -> &dyn Mapping {
        self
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
impl Requests for Cluster {
    async fn fetch(&self, api: &Api, address: &Address) -> Result<Option<Json>, google::Error> {
        wire::fetch(api, address).await
    }

    async fn fetch_all(&self, api: &Api, address: &Address) -> Result<Vec<Json>, google::Error> {
        let listed: Json = api.read(&Request::list(address)).await?;
        Ok(wire::items(&listed["clusters"]).cloned().collect())
    }

    async fn insertion(&self, run: &Run, body: Json) -> Result<Request, Error> {
        Ok(Request::insert(run.address(), wire::insertion(body, run.address())))
    }

    fn calls(&self, run: &Run, _patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        steps::calls(run, desired)
    }

    /// An update of the cluster holds its etag among the changes, and one of a pool holds the pool's.
    fn guarded(&self, run: &Run, mut request: Request) -> Request {
        let cluster = run.object();
        if let Some(update) = request.body.as_mut().and_then(|body| body.get_mut("update")) {
            apply_patch(update, &json!({ "etag": cluster["etag"] }));
        }
        let is_target = |name| request.is_for(&pool_changes::address(run.address(), name));
        match wire::items(&cluster["nodePools"]).find(|pool| pool["name"].as_str().is_some_and(is_target)) {
            Some(pool) => request.guarded_by(pool),
            None => request,
        }
    }

    fn work_under_way(&self, cluster: &Json) -> Option<String> {
        let of_pool = |pool: &Json| Some(format!("pool {} is {}", pool["name"].as_str()?, busy_status(pool)?));
        let of_cluster = busy_status(cluster).map(|status| format!("the cluster is {status}"));
        of_cluster.or_else(|| wire::items(&cluster["nodePools"]).find_map(of_pool))
    }

    /// An operation of which we lost track may still be at work.
    async fn follow_up(&self, run: &Run) -> Result<NextStep, Error> {
        Ok(match busy_status(run.object()) {
            Some(status) => NextStep::Wait(format!("the cluster is {status}")),
            None => NextStep::Done,
        })
    }

    async fn removal(&self, run: &Run, object: Option<&Json>, _settings: &Value) -> Result<NextStep, Error> {
        let Some(cluster) = object else { return Ok(NextStep::Done) };
        if cluster["status"] == "STOPPING" {
            return Ok(NextStep::Wait("the cluster is STOPPING".into()));
        }
        replacement::refuse_silent_loss(run, cluster)?;
        Ok(NextStep::Last(Request::delete(run.address())))
    }
}

#[async_trait]
impl Preview for Cluster {
    async fn announce_update(&self, update: &mut Update) -> Result<(), Error> {
        preview::forecast(update).await;
        Ok(())
    }

    fn predict(&self, projection: Projection) -> Value {
        preview::predict(projection)
    }

    async fn announce_replacement(
        &self,
        context: &Context,
        replacement: &Replacement<'_>,
    ) -> Result<Option<Notice>, Error> {
        Ok(Some(replacement::notice(context, replacement).await))
    }
}

#[async_trait]
impl Workflow for Cluster {
    async fn after_change(&self, run: &mut Run) -> Result<(), Error> {
        check_status(run.api(), run.object())
    }
}
