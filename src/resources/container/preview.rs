//! Tells a preview what a change will do to the nodes.

use super::calls::PASSES;
use super::formats::Version;
use super::groups::nodes;
use super::successor::OldPool;
use crate::lifecycle::{Error, PREVIEW_TIMEOUT, Projection, Replacement, Update};
use crate::runtime::{Level, explain};
use crate::value::Value;

/// GKE follows the strategy BLUE_GREEN only for these. For any other change it surges.
const FOLLOW_STRATEGY: [&str; 2] = ["version", "nodeConfig.imageType"];

pub async fn forecast(update: &mut Update) -> Result<(), Error> {
    update.run.limit_to(PREVIEW_TIMEOUT);
    let planned = update.projection();
    let touches_nodes = !passes(&planned).is_empty() || is_resized(&planned);
    let read_error = if touches_nodes { update.look().await.err() } else { None };

    let projection = update.projection();
    let total = update.run.object()["totalNodeCount"].as_u64().or(size(&projection.before));
    let mut lines = lines(&projection, total.unwrap_or(0));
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
    let is_changed = |name| projection.changed.iter().any(|changed| changed == name);
    let keeps_groups = !passes(&projection).concat().iter().any(|cause| FOLLOW_STRATEGY.contains(cause))
        || projection.after.at("upgradeSettings.strategy").is("SURGE");
    let mut open = Vec::new();
    if is_changed("nodeLocations") || !keeps_groups {
        open.extend(["instanceGroupUrls", "managedInstanceGroupUrls"]);
    }
    if is_changed("version") {
        open.push("version");
    }
    if is_changed("nodeCount") {
        open.push("initialNodeCount");
    }
    let mut outputs = projection.after;
    for name in open {
        outputs.set(name, Value::Unknown);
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
    } else {
        "once the new pool is ready"
    };
    format!(
        "{} replaces the node pool. It is deleted with its {count} {order}. The new pool has only what the program sets{start}",
        causes.join(", ")
    )
}

/// For each time that the nodes are recreated, the inputs that cause it.
fn passes(Projection { before, after, .. }: &Projection) -> Vec<Vec<&'static str>> {
    let causes = |inputs: &[&'static str]| {
        Vec::from_iter(inputs.iter().copied().filter(|input| before.at(input) != after.at(input)))
    };
    PASSES.into_iter().map(causes).filter(|causes| !causes.is_empty()).collect()
}

fn is_resized(projection: &Projection) -> bool {
    projection.changed.iter().any(|name| name == "nodeCount" || name == "nodeLocations")
}

fn size(outputs: &Value) -> Option<u64> {
    let zones = Some(outputs.get("nodeLocations")).filter(|zones| zones.is_set() && !zones.has_unknown())?;
    u64::try_from(outputs.get("nodeCount").as_integer()?).ok()?.checked_mul(zones.items().len() as u64)
}

/// `total` is how many nodes there are now.
fn lines(projection: &Projection, total: u64) -> Vec<String> {
    let Projection { before, after, .. } = projection;
    let passes = passes(projection);
    let later = if is_resized(projection) { size(after) } else { Some(total) };
    let recreated = later.map_or(total, |later| later.min(total));
    let mut lines = vec![match passes.len() {
        count if count == 0 || recreated == 0 => "no node is recreated".to_owned(),
        count => {
            let times = if count == 1 { String::new() } else { format!(" {count} times over") };
            let causes = passes.concat();
            format!("recreates {}{times} for {}, {}", nodes(recreated), causes.join(", "), pace(after, &causes))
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

fn pace(pool: &Value, causes: &[&str]) -> String {
    let settings = pool.get("upgradeSettings");
    let follows_strategy = causes.iter().filter(|cause| FOLLOW_STRATEGY.contains(cause)).count();
    let whole_set = "with a whole new set beside the old (BLUE_GREEN)";
    match (
        settings.get("strategy").as_str(),
        settings.get("maxSurge").as_integer(),
        settings.get("maxUnavailable").as_integer(),
    ) {
        (Some("SURGE"), Some(surge), Some(unavailable)) => {
            format!("{} at a time (maxSurge {surge}, maxUnavailable {unavailable})", surge.saturating_add(unavailable))
        }
        (Some("BLUE_GREEN"), ..) if follows_strategy == causes.len() => whole_set.into(),
        (Some("BLUE_GREEN"), ..) if follows_strategy == 0 => {
            "by a surge upgrade, although the strategy is blue-green".into()
        }
        (Some("BLUE_GREEN"), ..) => {
            format!("{whole_set} for the version or image, and by a surge upgrade for the rest")
        }
        _ => "as upgradeSettings say".into(),
    }
}
