//! What the user is told before a cluster is replaced.

use serde_json::Value as Json;

use super::pools::named;
use super::{pool_changes, unoffered, wire};
use crate::lifecycle::{Context, Error, Notice, PREVIEW_TIMEOUT, Replacement, Run};
use crate::resources::container::groups::nodes;
use crate::runtime::explain;
use crate::value::Value;

/// If the cluster cannot be read, it goes by state.
pub async fn notice(context: &Context, replacement: &Replacement<'_>) -> Notice {
    let api = context.api.within(context.api.task.at_most(PREVIEW_TIMEOUT));
    let read = wire::fetch(&api, replacement.address).await;
    let live = read.as_ref().ok().and_then(Option::as_ref);
    let lost = match live {
        Some(cluster) => unoffered::in_reply(cluster),
        None => unoffered::in_state(replacement.outputs),
    };

    let causes: Vec<_> = replacement.causes.iter().map(ToString::to_string).collect();
    let order = if replacement.keeps_id { "first, since the name is fixed" } else { "once the new one is ready" };
    let mut lines = vec![format!(
        "{} replaces the cluster. It is deleted {order}, with all its pools, its {} and every workload. The new \
         cluster is empty, and has only what the program sets",
        causes.join(", "),
        nodes(pool_changes::count_nodes(live.unwrap_or(&Json::Null), replacement.outputs, None)),
    )];
    lines.extend(pools_only_in(replacement.before, replacement.after).map(|names| format!("nodePools loses {names}")));
    lines.extend(pools_only_in(replacement.after, replacement.before).map(|names| {
        format!("nodePools has {names}, which the cluster lacks. A NodePool would add that without a replacement")
    }));
    if !lost.is_empty() {
        lines.push(format!("The new cluster will lack {}, which this one has and mig does not offer", lost.join(", ")));
    }
    if *replacement.applied.get("deletionProtection") != false.into() {
        lines.push(
            "Its deletionProtection is on, and stops the replacement. But by then Pulumi may have deleted the \
             NodePools that depend on it"
                .into(),
        );
    }
    lines.extend(
        read.err().map(|error| format!("This is from state, as the cluster could not be read: {}", explain(&error))),
    );
    Notice::warning(lines.join(".\n"))
}

fn pools_only_in(one: &Value, other: &Value) -> Option<String> {
    let names = one.get("nodePools").items().iter().map(|pool| pool.get("name"));
    let names: Vec<_> = names.filter(|name| named(other, name).is_null()).filter_map(Value::as_str).collect();
    (!names.is_empty() && !other.get("nodePools").is_unknown()).then(|| names.join(", "))
}

/// Under `--replace` there is no Diff and so no notice. Only the deletion learns of the replacement, and can stop it.
pub fn refuse_silent_loss(run: &Run, cluster: &Json) -> Result<(), Error> {
    let lost = unoffered::in_reply(cluster);
    if lost.is_empty() || !run.context().is_replaced_unannounced(run.address()) {
        return Ok(());
    }
    Err(Error::Halted(format!(
        "it was kept, because it has {}, which mig does not offer and its replacement lacks. If the replacement has \
         been made, the next `pulumi up` deletes this one. If not, `pulumi destroy --target URN` does",
        lost.join(", ")
    )))
}
