//! Tells a preview what an update will do to the control plane and to the nodes.

use super::pool_changes::{self, count_nodes};
use super::{pools, steps};
use crate::lifecycle::{PREVIEW_TIMEOUT, Projection, Run, Update};
use crate::property::normalize;
use crate::resources::container::formats::Version;
use crate::resources::container::groups::nodes;
use crate::resources::container::preview as pool_preview;
use crate::resources::container::steps::{Due, Effect};
use crate::runtime::{Level, explain};
use crate::value::Value;

const HARMLESS: &str = "no node is recreated, and the control plane is not interrupted";

/// For each input, the outputs that only the update itself will show.
const OPENS: [(&str, &[&str]); 10] = [
    ("controlPlaneEndpointsConfig", &["endpoint", "privateClusterConfig"]),
    ("maintenancePolicy", &["maintenancePolicy"]),
    ("minMasterVersion", &["masterVersion"]),
    ("nodeConfig", &["nodeConfig", "nodePools"]),
    ("nodeLocations", &["nodePools"]),
    ("nodePools", &["nodeConfig", "nodePools", "nodeVersion"]),
    ("nodeVersion", &["nodeConfig", "nodePools", "nodeVersion"]),
    ("privateClusterConfig", &["endpoint", "privateClusterConfig"]),
    ("removeDefaultNodePool", &["nodeConfig", "nodePools", "nodeVersion"]),
    ("resourceLabels", &["resourceLabels"]),
];

pub fn predict(Projection { mut after, changed, .. }: Projection) -> Value {
    for (_, outputs) in OPENS.iter().filter(|(input, _)| changed.iter().any(|name| name == input)) {
        for output in *outputs {
            after.set(output, Value::Unknown);
        }
    }
    after
}

pub async fn forecast(update: &mut Update) {
    update.run.limit_to(PREVIEW_TIMEOUT);
    let is_harmless = lines(update) == [HARMLESS];
    let read_error = if is_harmless { None } else { update.look().await.err() };
    let mut lines = lines(update);
    lines.extend(
        read_error.map(|error| format!("this is from state, as the cluster could not be read: {}", explain(&error))),
    );
    update.run.api().task.reporter.say(Level::Info, &lines.join("\n"));
}

fn lines(update: &Update) -> Vec<String> {
    let Projection { before, after, .. } = update.projection();
    let (table, place) = (&update.run.definition().table, update.run.address().place());
    let [before, after] = [before, after].map(|outputs| normalize(table, &outputs, &place));
    let plan = steps::plan(&before, &after);
    let control_plane = of_control_plane(&update.run, &plan, &before, &after);
    let nodes = of_nodes(&update.run, &plan, &before, &after);
    match (control_plane.is_empty(), nodes.is_empty()) {
        (true, true) => vec![HARMLESS.into()],
        (false, true) => [control_plane, vec!["no node is recreated".into()]].concat(),
        _ => [control_plane, nodes].concat(),
    }
}

fn inputs_with(plan: &[Due], effects: &[Effect]) -> Vec<&'static str> {
    plan.iter().filter(|due| effects.contains(&due.step.effect)).flat_map(|due| due.inputs.clone()).collect()
}

fn of_control_plane(run: &Run, plan: &[Due], before: &Value, after: &Value) -> Vec<String> {
    let causes = inputs_with(plan, &[Effect::InterruptsControlPlane, Effect::RecreatesNodes]);
    let (upgrades, others): (Vec<_>, Vec<_>) = causes.into_iter().partition(|input| *input == "minMasterVersion");
    let mut lines = Vec::new();
    if !upgrades.is_empty() {
        let [from, to] = [before.get("masterVersion"), after.get("minMasterVersion")].map(Value::as_str);
        let to = to.unwrap_or("a version that is not known yet");
        lines.push(format!("upgrades the control plane from {} to {to}", from.unwrap_or_default()));
    }
    if !others.is_empty() {
        lines.push(format!("may restart the control plane for {}", others.join(", ")));
    }
    let consequence = match run.address().place().zone {
        Some(_) => "the cluster is zonal, so its API is down meanwhile, and pods keep running",
        None => "the cluster is regional, so its API stays up",
    };
    lines.extend((!lines.is_empty()).then(|| consequence.to_owned()));
    lines
}

fn of_nodes(run: &Run, plan: &[Due], before: &Value, after: &Value) -> Vec<String> {
    let count = |pool: Option<&str>| count_nodes(run.object(), before, pool);
    let mut lines = Vec::new();
    for due in plan.iter().filter(|due| due.step.effect == Effect::RecreatesNodes) {
        let causes = due.inputs.join(", ");
        lines.push(format!(
            "recreates {} for {causes}, in all pools. GKE may wait for a maintenance window",
            nodes(count(None))
        ));
    }
    let privacy = "privateClusterConfig.enablePrivateNodes";
    if before.get("enableAutopilot").is_true() && inputs_with(plan, &[Effect::None]).contains(&privacy) {
        lines.push(format!("may move every pod to a new node for {privacy}, as Autopilot replaces its pools"));
    }
    if !inputs_with(plan, &[Effect::Resizes]).is_empty() {
        lines.extend(of_zones(before, after));
    }
    for change in
        pool_changes::changes(before, after, &run.wanted).iter().filter(|change| change.before != change.after)
    {
        let name = change.name();
        let plan = pool_preview::plan(&change.before, &change.after);
        if plan.iter().any(|due| due.step.effect != Effect::None) {
            let own = pool_preview::lines(&change.before, &change.after, count(Some(name)));
            lines.extend(
                own.iter().filter(|line| *line != "no node is recreated").map(|line| format!("{name}: {line}")),
            );
        }
        let versions = change.after.get("version").as_str().zip(change.before.get("version").as_str());
        if versions.is_some_and(|(wanted, live)| Version::is_older(wanted, live)) {
            lines.push(format!(
                "{name}: this is a downgrade. If GKE upgraded the pool by itself, raise its version or remove that"
            ));
        }
    }
    if after.get("nodePools").is_unknown() {
        lines.push("what happens to nodePools is not known yet".into());
    }
    if pool_changes::removes_default(before, after) {
        lines.push(format!("deletes {} with its {}", pools::DEFAULT, nodes(count(Some(pools::DEFAULT)))));
    }
    lines
}

/// GKE gives every pool the cluster's new zones, also one that had zones of its own.
fn of_zones(before: &Value, after: &Value) -> Vec<String> {
    let Some(zones) = pool_changes::new_zones(before, after) else {
        return vec!["the zones of the nodes are not known yet".into()];
    };
    let in_use = before.get("nodePools").items().iter().flat_map(|pool| pool.get("nodeLocations").items());
    let mut left: Vec<_> = in_use.filter(|zone| !zones.items().contains(zone)).filter_map(Value::as_str).collect();
    left.sort_unstable();
    left.dedup();
    let all: Vec<_> = zones.items().iter().filter_map(Value::as_str).collect();
    let deletion = (!left.is_empty()).then(|| format!("deletes every node in {}", left.join(", ")));
    [format!("gives every pool nodes in {}", all.join(", "))].into_iter().chain(deletion).collect()
}
