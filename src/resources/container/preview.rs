//! Tells a preview what a change will do to the nodes.

use super::calls::{self, SETTINGS, size};
use super::formats::Version;
use super::groups::nodes;
use super::old_state;
use super::steps::{Due, Effect};
use super::successor::OldPool;
use crate::lifecycle::{Error, PREVIEW_TIMEOUT, Projection, Replacement, Update};
use crate::property::{Place, normalize};
use crate::runtime::{Level, explain};
use crate::value::Value;

pub async fn forecast(update: &mut Update) -> Result<(), Error> {
    update.run.limit_to(PREVIEW_TIMEOUT);
    let planned = update.projection();
    let touches_nodes = plan(&planned.before, &planned.after).iter().any(|due| due.step.effect != Effect::None);
    let is_state_old = !old_state::unseen(&planned.before).is_empty();
    let read_error = if touches_nodes || is_state_old { update.look().await.err() } else { None };

    let projection = update.projection();
    let total = update.run.object()["totalNodeCount"].as_u64().or(size(&projection.before));
    let mut lines = lines(&projection.before, &projection.after, total.unwrap_or(0));
    lines.extend(
        read_error.map(|error| format!("this is from state, as the pool could not be read: {}", explain(&error))),
    );
    let reporter = &update.run.api().task.reporter;
    reporter.say(Level::Info, &lines.join("\n"));

    let versions = projection.after.get("version").as_str().zip(projection.before.get("version").as_str());
    if versions.is_some_and(|(wanted, live)| Version::is_older(wanted, live)) {
        reporter.warn("version is older than the one that the nodes run, so this downgrades them. If GKE upgraded them by itself, raise version or remove it");
    }
    Ok(())
}

/// The outputs, without those that only the update itself will show.
pub fn predict(projection: Projection) -> Value {
    let plan = plan(&projection.before, &projection.after);
    let is_changed = |input| plan.iter().any(|due| due.inputs.contains(&input));
    let keeps_groups =
        !has(&plan, Effect::UpgradesNodes) || projection.after.at("upgradeSettings.strategy").is("SURGE");
    let mut open = Vec::new();
    if is_changed("nodeLocations") || !keeps_groups {
        open.extend(["instanceGroupUrls", "managedInstanceGroupUrls"]);
    }
    if is_changed("version") {
        open.push("version");
    }
    if has(&plan, Effect::UpgradesNodes) {
        open.push("nodeConfig.nodeImageConfigs");
    }
    if is_changed("nodeCount") {
        open.push("initialNodeCount");
    }
    if ["nodeConfig.taints", "nodeConfig.taintConfig", "nodeConfig.machineType"].into_iter().any(is_changed) {
        open.push("nodeConfig.effectiveTaints");
    }
    if is_changed("maintenancePolicies") {
        open.push("maintenancePolicies");
    }
    let mut outputs = projection.after;
    for path in open {
        outputs.set_at(path, Value::Unknown);
    }
    outputs
}

/// Without the `live` pool it goes by state.
pub fn replacement_notice(replacement: &Replacement, live: Option<OldPool>) -> String {
    let causes: Vec<_> = replacement.causes.iter().map(ToString::to_string).collect();
    let count = live.map(|pool| pool.nodes).or(size(replacement.outputs)).map_or_else(|| "nodes".into(), nodes);
    let inherited = live.and_then(|pool| pool.inherited_count(replacement.wanted, replacement.applied));
    let start = inherited.map_or_else(String::new, |count| format!(", and starts with {} in each zone", nodes(count)));
    let order = if replacement.keeps_id {
        "first, since the name is fixed, so its pods have no place in this pool until the new one is ready"
    } else if replacement.properties().contains(&"cluster") {
        "once the new pool is ready, or first if its cluster is replaced under the same name"
    } else {
        "once the new pool is ready"
    };
    format!(
        "{} replaces the node pool. It is deleted with its {count} {order}. The new pool has only what the program sets{start}",
        causes.join(", ")
    )
}

/// The steps between two sets of a pool's outputs.
pub fn plan(before: &Value, after: &Value) -> Vec<Due> {
    let [before, after] = [before, after].map(|outputs| normalize(&SETTINGS, outputs, &Place::anywhere()));
    calls::plan(&before, &after)
}

fn has(plan: &[Due], effect: Effect) -> bool {
    plan.iter().any(|due| due.step.effect == effect)
}

/// What happens to the nodes between two sets of a pool's outputs. `total` is how many there are now.
pub fn lines(before: &Value, after: &Value, total: u64) -> Vec<String> {
    let mut passes = plan(before, after);
    let later = if has(&passes, Effect::Resizes) { size(after) } else { Some(total) };
    passes.retain(|due| matches!(due.step.effect, Effect::RecreatesNodes | Effect::UpgradesNodes));
    let recreated = later.map_or(total, |later| later.min(total));
    let mut lines = vec![match passes.len() {
        count if count == 0 || recreated == 0 => "no node is recreated".to_owned(),
        count => {
            let times = if count == 1 { String::new() } else { format!(" {count} times over") };
            let causes: Vec<_> = passes.iter().flat_map(|due| due.inputs.iter().copied()).collect();
            format!("recreates {}{times} for {}, {}", nodes(recreated), causes.join(", "), pace(after, &passes))
        }
    }];
    lines.extend(match later {
        None => Some("the number of nodes is not known yet".to_owned()),
        Some(later) if later > total => Some(format!("adds {} ({total} → {later})", nodes(later - total))),
        Some(later) if later < total => Some(format!("removes {} ({total} → {later})", nodes(total - later))),
        Some(_) => None,
    });
    let zones = after.get("nodeLocations");
    let left = before.get("nodeLocations").items().iter().filter(|zone| !zones.items().contains(zone));
    let left: Vec<_> = left.filter_map(Value::as_str).filter(|_| !zones.has_unknown()).collect();
    if !left.is_empty() {
        lines.push(format!("deletes every node in {}", left.join(", ")));
    }
    lines
}

fn pace(pool: &Value, passes: &[Due]) -> String {
    let settings = pool.get("upgradeSettings");
    let whole_set = "with a whole new set beside the old (BLUE_GREEN)";
    match (
        settings.get("strategy").as_str(),
        settings.get("maxSurge").as_integer(),
        settings.get("maxUnavailable").as_integer(),
    ) {
        (Some("SURGE"), Some(surge), Some(unavailable)) => {
            format!("{} at a time (maxSurge {surge}, maxUnavailable {unavailable})", surge.saturating_add(unavailable))
        }
        (Some("BLUE_GREEN"), ..) if !has(passes, Effect::RecreatesNodes) => whole_set.into(),
        (Some("BLUE_GREEN"), ..) if !has(passes, Effect::UpgradesNodes) => {
            "by a surge upgrade, although the strategy is blue-green".into()
        }
        (Some("BLUE_GREEN"), ..) => {
            format!("{whole_set} for the version or image, and by a surge upgrade for the rest")
        }
        _ => "as upgradeSettings say".into(),
    }
}
