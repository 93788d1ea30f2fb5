//! `NodePool`.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde::Deserialize;
use serde_json::{Map as JsonMap, Value as Json};

use super::{additions, calls, formats, groups, preview, rules, table, unoffered};
use crate::google::{self, Address, Api, Reach, Request};
use crate::lifecycle::{
    Call, Definition, Error, Notice, Projection, Replacement, Resource, Run, Steered, Step, Update,
};
use crate::property::{Findings, Place, Sides, encode};
use crate::resources::template::formats::{GKE_SCOPES, with_scope_sets_expanded};
use crate::value::{Path, Value};

pub struct NodePool(Definition);

pub static NODE_POOL: LazyLock<NodePool> = LazyLock::new(|| {
    NodePool(Definition {
        token: "mig:container/nodePool:NodePool",
        noun: "node pool",
        description: "A node pool of a GKE cluster: a managed instance group in each of its zones, which GKE runs.",
        collection: "clusters/{cluster}/nodePools",
        reach: Reach::Located,
        timeout: Duration::from_secs(60 * 60),
        table: table::table(),
    })
});

impl Resource for NodePool {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn leaves_out(&self, path: &Path) -> bool {
        unoffered::includes(path)
    }

    fn longest_name(&self) -> usize {
        formats::LONGEST_NAME
    }

    fn complete(&self, inputs: &mut Value) {
        rules::place_by_cluster(inputs);
    }

    fn judge(&self, settings: &Value, before: &Value, findings: &mut Findings) {
        rules::judge(settings, before, findings);
    }

    fn fold(&self, inputs: &mut Value, _place: &Place, _defaults: &Value) {
        let mut config = inputs.get("nodeConfig").clone();
        if config.get("oauthScopes").is_null() {
            config.set("oauthScopes", with_scope_sets_expanded(Value::List(vec![GKE_SCOPES.into()])));
        }
        inputs.set("nodeConfig", config);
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
            idle.iter().for_each(|name| settings.set(name, Value::Null));
        }
        if let Some(config) = inputs.get_mut("nodeConfig") {
            additions::remove(config, &Value::Null);
            config.get_mut("sandboxConfig").into_iter().for_each(|sandbox| sandbox.set("sandboxType", Value::Null));
        }
    }

    /// An autoscaler that the program has never mentioned is somebody else's, and stays.
    fn steered_by_settings(&self, wanted: &Value, applied: &Value, seen: &Value) -> Option<Steered> {
        let [is_wanted, was_applied, is_live] = [wanted, applied, seen].map(|pool| pool.get("autoscaling").is_set());
        let steers = is_wanted || (is_live && !was_applied);
        Some(steers.then(|| ("nodeCount".into(), "the cluster autoscaler".into())).into_iter().collect())
    }

    fn recognises(&self, known: &Value, object: &Json) -> Option<bool> {
        groups::are_those_of(known, object)
    }

    fn progress<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Option<String>> {
        groups::progress(api, at).boxed()
    }

    fn refine(&self, desired: &mut Value, sides: Sides, _place: &Place) {
        rules::drop_other_strategy(desired, sides);
    }

    fn fetch<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Option<Json>, google::Error>> {
        let fetch = async {
            let Some(pool) = api.get(at).await? else { return Ok(None) };
            groups::completed(api, pool).await.map(Some)
        };
        fetch.boxed()
    }

    fn fetch_all<'a>(&'a self, api: &'a Api, at: &'a Address) -> BoxFuture<'a, Result<Vec<Json>, google::Error>> {
        #[derive(Deserialize)]
        struct Listed {
            #[serde(default, rename = "nodePools")]
            pools: Vec<Json>,
        }
        async { Ok(api.read::<Listed>(&Request::list(at)).await?.pools) }.boxed()
    }

    fn insertion<'a>(&'a self, run: &'a Run, body: Json) -> BoxFuture<'a, Result<Request, Error>> {
        ready(Ok(calls::insertion(run.address(), body))).boxed()
    }

    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let mut own = desired.clone();
        own.get_mut("nodeConfig").into_iter().for_each(|config| additions::remove(config, run.asked("nodeConfig")));
        let desired = &encode(&self.0.table, &own, &run.address().place())?;
        Ok(calls::Change { pool: run.address(), live: run.object(), desired, patch: &patch.into() }.calls())
    }

    /// An operation of which we lost track may still be at work.
    fn follow_up<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Step, Error>> {
        match run.object()["status"].as_str() {
            Some(status @ ("PROVISIONING" | "RECONCILING")) => waiting(run, status).map(Ok).boxed(),
            _ => ready(Ok(Step::Done)).boxed(),
        }
    }

    fn removal<'a>(
        &'a self,
        run: &'a Run,
        object: Option<&'a Json>,
        _settings: &'a Value,
    ) -> BoxFuture<'a, Result<Step, Error>> {
        match object {
            None => ready(Ok(Step::Done)).boxed(),
            Some(pool) if pool["status"] == "STOPPING" => waiting(run, "STOPPING").map(Ok).boxed(),
            Some(_) => ready(Ok(Step::Last(Request::delete(run.address())))).boxed(),
        }
    }

    fn replacement_notice(&self, replacement: &Replacement) -> Option<Notice> {
        Some(Notice::warning(preview::replacement_notice(replacement)))
    }

    fn predict(&self, projection: Projection) -> Value {
        preview::predict(projection)
    }

    fn forecast<'a>(&'a self, update: &'a mut Update) -> BoxFuture<'a, Result<(), Error>> {
        preview::forecast(update).boxed()
    }

    fn settle<'a>(&'a self, run: &'a mut Run) -> BoxFuture<'a, Result<(), Error>> {
        ready(judge_health(run)).boxed()
    }
}

async fn waiting(run: &Run, status: &str) -> Step {
    let news = groups::progress(run.api(), run.address()).await.map(|news| format!(": {news}"));
    Step::Wait(format!("the pool is {status}{}", news.unwrap_or_default()))
}

fn judge_health(run: &Run) -> Result<(), Error> {
    let pool = run.object();
    let conditions = pool["conditions"].as_array().into_iter().flatten().map(|condition| &condition["message"]);
    let cause = conditions.chain([&pool["statusMessage"]]).find_map(Json::as_str).unwrap_or("it gives no reason");
    match pool["status"].as_str() {
        Some("ERROR") => {
            let advice = "Remove the cause; if GKE does not recover, replace the pool with `pulumi up --replace URN`.";
            Err(Error::Unready(format!("GKE reports the status ERROR: {cause}")).with_details(vec![advice.into()]))
        }
        Some("RUNNING_WITH_ERROR") => {
            run.api().task.reporter.warn(&format!("GKE reports the status RUNNING_WITH_ERROR: {cause}"));
            Ok(())
        }
        _ => Ok(()),
    }
}
