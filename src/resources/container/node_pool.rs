//! `NodePool`.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Map as JsonMap, Value as Json, json};

use super::node_config::{ALIASES, join_aliases};
use super::{additions, calls, formats, groups, old_state, preview, rules, successor, table};
use crate::google::{self, Address, Api, CONTAINER, Reach, Request};
use crate::lifecycle::{
    Call, Context, Definition, Error, Mapping, NextStep, Notice, Options, Preview, Projection, Replacement, Requests,
    Resource, Run, Steered, Steering, Update, Views, Workflow,
};
use crate::property::{Findings, Place, Sides};
use crate::resources::compute::template::formats::{GKE_SCOPES, with_scope_sets_expanded};
use crate::value::{Path, Secrets, Value};

pub struct NodePool(Definition);

pub static NODE_POOL: LazyLock<NodePool> = LazyLock::new(|| {
    NodePool(Definition {
        token: "mig:container/nodePool:NodePool",
        noun: "node pool",
        description: "A node pool of a GKE cluster: a managed instance group in each of its zones, which GKE runs.",
        service: &CONTAINER,
        collection: "clusters/{cluster}/nodePools",
        reach: Reach::Located,
        timeout: Duration::from_mins(60),
        table: table::table(),
        options: Options {
            longest_name: formats::LONGEST_NAME,
            unseen: old_state::unseen,
            parent_placeholder: "CLUSTER",
            steering: Steering::BySettings(steered),
            progress: Some(|api, pool| Box::pin(groups::progress(api, pool))),
            ..Options::default()
        },
    })
});

impl Resource for NodePool {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn complete(&self, inputs: &mut Value) {
        rules::place_by_cluster(inputs);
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

impl Mapping for NodePool {
    fn fold(&self, inputs: &mut Value, _place: &Place, _defaults: &Value) {
        let mut config = inputs.get("nodeConfig").clone();
        if config.get("oauthScopes").is_null() {
            config.set("oauthScopes", with_scope_sets_expanded(Value::List(vec![GKE_SCOPES.into()])));
        }
        inputs.set("nodeConfig", config);
    }

    /// GKE does not say whether it made the range. A program that never said so either is believed.
    fn align(&self, views: &mut Views, _place: &Place, _defaults: &Value) {
        let input = "networkConfig.createPodRange";
        views.applied.set_at(input, views.applied.at(input).or(views.wanted.at(input)).clone());
    }

    fn copies_of(&self, secrets: &Secrets) -> Vec<Path> {
        let aliases = ALIASES.into_iter().flat_map(|[one, other]| [[one, other], [other, one]]);
        let copies = aliases.chain([["nodeConfig.taints", "nodeConfig.effectiveTaints"]]);
        copies
            .filter(|[source, _]| secrets.around(&Path::from(*source)).is_some())
            .map(|[_, copy]| copy.into())
            .collect()
    }

    fn refine(&self, desired: &mut Value, sides: Sides, _place: &Place) {
        rules::drop_other_strategy(desired, sides);
        join_aliases(desired, sides.live);
    }

    fn trim_import(&self, inputs: &mut Value) {
        inputs.set("initialNodeCount", Value::Null);
        // A program that names the version would undo each of GKE's upgrades.
        if *inputs.at("management.autoUpgrade") != false.into() {
            inputs.set("version", Value::Null);
        }
        if let Some(settings) = inputs.get_mut("upgradeSettings") {
            let is_blue_green = settings.get("strategy").is("BLUE_GREEN");
            let idle: &[_] = if is_blue_green { &["maxSurge", "maxUnavailable"] } else { &["blueGreenSettings"] };
            for name in idle {
                settings.set(name, Value::Null);
            }
        }
        // Without `createPodRange`, the name of the range says it all.
        inputs.set_at("networkConfig.podIpv4CidrBlock", Value::Null);
        for [_, repeated] in ALIASES {
            inputs.set_at(repeated, Value::Null);
        }
        if let Some(config) = inputs.get_mut("nodeConfig") {
            additions::remove(config, &Value::Null);
            config.set("bootDisk", config.get("bootDisk").clone().unless_empty());
            // GKE reports its own image too, which changes with each upgrade.
            if !config.get("imageType").as_str().is_some_and(|kind| kind.starts_with("CUSTOM")) {
                config.set("nodeImageConfigs", Value::Null);
            }
            if let Some(sandbox) = config.get_mut("sandboxConfig") {
                sandbox.set("sandboxType", Value::Null);
            }
        }
    }
}

#[async_trait]
impl Requests for NodePool {
    async fn fetch(&self, api: &Api, address: &Address) -> Result<Option<Json>, google::Error> {
        let Some(pool) = api.get(address).await? else { return Ok(None) };
        groups::completed(api, pool).await.map(Some)
    }

    async fn fetch_all(&self, api: &Api, address: &Address) -> Result<Vec<Json>, google::Error> {
        #[derive(Deserialize)]
        struct Listed {
            #[serde(default, rename = "nodePools")]
            pools: Vec<Json>,
        }
        Ok(api.read::<Listed>(&Request::list(address)).await?.pools)
    }

    fn recognizes(&self, known: &Value, object: &Json) -> Option<bool> {
        groups::are_those_of(known, object)
    }

    async fn insertion(&self, run: &Run, body: Json) -> Result<Request, Error> {
        Ok(Request::insert(run.address(), json!({ "nodePool": calls::new_pool(body) })))
    }

    fn calls(&self, run: &Run, _patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        calls::calls(run.address(), run.object(), &run.live(), desired, &run.wanted)
    }

    fn work_under_way(&self, pool: &Json) -> Option<String> {
        busy_status(pool).map(|status| format!("the pool is {status}"))
    }

    /// An operation of which we lost track may still be at work.
    async fn follow_up(&self, run: &Run) -> Result<NextStep, Error> {
        Ok(match busy_status(run.object()) {
            Some(status) => waiting(run, status).await,
            None => NextStep::Done,
        })
    }

    async fn removal(&self, run: &Run, object: Option<&Json>, _settings: &Value) -> Result<NextStep, Error> {
        Ok(match object {
            None => NextStep::Done,
            Some(pool) if pool["status"] == "STOPPING" => waiting(run, "STOPPING").await,
            Some(_) => NextStep::Last(Request::delete(run.address())),
        })
    }
}

#[async_trait]
impl Preview for NodePool {
    async fn announce_update(&self, update: &mut Update) -> Result<(), Error> {
        preview::forecast(update).await
    }

    fn predict(&self, projection: Projection) -> Value {
        preview::predict(projection)
    }

    async fn announce_replacement(
        &self,
        context: &Context,
        replacement: &Replacement<'_>,
    ) -> Result<Option<Notice>, Error> {
        let live = successor::remember_old_pool(context, replacement).await;
        Ok(Some(Notice::warning(preview::replacement_notice(replacement, live))))
    }
}

#[async_trait]
impl Workflow for NodePool {
    async fn create(&self, run: &mut Run) -> Result<(), Error> {
        successor::create(run).await
    }

    async fn after_change(&self, run: &mut Run) -> Result<(), Error> {
        check_status(run.api(), run.object())
    }
}

/// An autoscaler that the program has never mentioned is somebody else's, and stays.
pub fn steered(wanted: &Value, applied: &Value, seen: &Value) -> Steered {
    let has_autoscaling = |pool: &Value| pool.get("autoscaling").is_set();
    let mut steered = Steered::new();
    if has_autoscaling(wanted) || (has_autoscaling(seen) && !has_autoscaling(applied)) {
        steered.insert("nodeCount".into(), "the cluster autoscaler".into());
    }
    steered
}

/// That of a pool or a cluster on which an operation is at work.
pub fn busy_status(object: &Json) -> Option<&str> {
    object["status"].as_str().filter(|status| ["PROVISIONING", "RECONCILING"].contains(status))
}

async fn waiting(run: &Run, status: &str) -> NextStep {
    let news = groups::progress(run.api(), run.address()).await.map(|news| format!(": {news}"));
    NextStep::Wait(format!("the pool is {status}{}", news.unwrap_or_default()))
}

/// Of a pool or a cluster.
pub fn check_status(api: &Api, object: &Json) -> Result<(), Error> {
    let conditions = object["conditions"].as_array().into_iter().flatten().map(|condition| &condition["message"]);
    let cause = conditions.chain([&object["statusMessage"]]).find_map(Json::as_str).unwrap_or("it gives no reason");
    match object["status"].as_str() {
        Some("ERROR") => {
            let advice = "Remove the cause; if GKE does not recover, replace it with `pulumi up --replace URN`.";
            Err(Error::Unready(format!("GKE reports the status ERROR: {cause}")).with_details(vec![advice.into()]))
        }
        Some(status @ ("RUNNING_WITH_ERROR" | "DEGRADED")) => {
            api.task.reporter.warn(&format!("GKE reports the status {status}: {cause}"));
            Ok(())
        }
        _ => Ok(()),
    }
}
