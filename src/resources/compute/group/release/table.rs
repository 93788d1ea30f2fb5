//! The rows and the offline rules of staged rollouts.

use std::time::Duration;

use super::checks;
use super::member::is_member;
use super::stages::extent_of;
use crate::fleet::{Amount, GroupSettings, Pool, count};
use crate::google::{Link, Reach};
use crate::property::{Findings, Format, Place, Property, Table, Type};
use crate::release::{Description, Extent, Membership, REMEMBERED_CONTENTS};
use crate::value::{Path, Value};

pub static PLAN: Link = Link { collection: "rolloutPlans", reaches: &[Reach::Global] };

/// With `rollout`, only `customTimeouts` limits a run.
pub const NO_TIMEOUT: Duration = Duration::MAX;

pub const NO_HEALTH_CHECK: &str =
    "has no health check to go by, so healthy only means running; set autoHealingPolicies";

pub fn rows() -> Table {
    let trigger = |name, description| Property::new(name, Type::Text, description).client_side();
    let description = "Moves the VMs to each new release in stages, watching their health, and rolls back if it fails.";
    vec![
        Property::new("rollout", Type::Object(rollout()), description).client_side().counts_when_empty(),
        trigger("restartTrigger", "Any text. A new value restarts the VMs; adding or removing it does nothing."),
        trigger("recreateTrigger", "Any text. A new value replaces the VMs; adding or removing it does nothing."),
        Property::new("releasedByFleet", Type::Bool, "Whether it leaves its releases to a `FleetRollout`.")
            .client_side()
            .default(false),
        Property::new(
            "release",
            Type::Text,
            "With `releasedByFleet`: the value to list in a wave of the `FleetRollout`.",
        )
        .not_in_body()
        .output()
        .always(),
        status_row(status()),
        history_row(),
    ]
}

pub fn status_row(members: Table) -> Property {
    Property::new("rolloutStatus", Type::Object(members), "How the latest release stands.").not_in_body().volatile()
}

pub fn history_row() -> Property {
    let description = "The last ten releases, the newest first.";
    Property::new("rolloutHistory", Type::list_of(history()), description).not_in_body().volatile()
}

pub fn rollout() -> Table {
    let bake = |description| Property::new("bakeSec", Type::COUNT, description).default(0);
    let stage = vec![
        Property::new(
            "instances",
            Type::Integer(1..=i32::MAX.into()),
            "How many VMs have the release by the end of the stage.",
        )
        .excludes(&["percent"]),
        Property::new("percent", Type::Integer(1..=100), "The same as a percentage of the group, rounded up."),
        bake("Seconds for which the stage's VMs are watched once they are healthy."),
        Property::new(
            "requireApproval",
            Type::Bool,
            "Whether the release stops after the stage's bake until it is approved.",
        )
        .default(false),
    ];
    let on_failure = "What follows a failed gate or a stall. By default `ROLLBACK`, and `HOLD` for a stateful group.";
    vec![
        Property::new(
            "stages",
            Type::list_of(stage),
            "The stages, each counting those before it. The rest of the VMs follow.",
        ),
        Property::new("plan", Type::Formatted(&PLAN), "A rollout plan whose waves are the stages.")
            .excludes(&["stages"]),
        Property::new(
            "approval",
            Type::Text,
            "The value that a run printed when it stopped for an approval.",
        ),
        Property::new("approvalWaitSec", Type::COUNT, "Seconds for which a run waits for `rollout promote` before it stops for an approval.")
            .default(0),
        Property::new(
            "rollbackWindow",
            Type::Integer(0..=REMEMBERED_CONTENTS as i64),
            "A return to the content of one of so many good releases before the current one skips its bakes and checks.",
        )
        .default(0),
        bake("Seconds for which the whole group is watched at the end."),
        Property::new("maxUnhealthy", Type::COUNT, "How many updated VMs may fail before the release does.").default(0),
        Property::new("maxUnhealthyPercent", Type::Integer(0..=100), "The same as a percentage of the stage's VMs, rounded down.")
            .excludes(&["maxUnhealthy"]),
        Property::new(
            "loadBalancerHealth",
            Type::Bool,
            "Whether an updated VM serves only once every backend service and target pool of the group calls it healthy.",
        )
        .default(false),
        Property::new("checks", Type::list_of(checks::rows()), "Metrics, alerts and URLs that must pass during each bake."),
        Property::new(
            "checkUrls",
            Type::list(Type::Formatted(&WebUrl)),
            "URLs that must keep answering 2xx during each bake.",
        ),
        Property::new("onFailure", Type::Choice(&["ROLLBACK", "HOLD"]), on_failure),
    ]
}

/// `wanted` are a group's inputs.
pub fn max_unhealthy(wanted: &Value) -> Amount {
    let fixed = Amount::Fixed(count(wanted.at("rollout.maxUnhealthy")).unwrap_or_default());
    count(wanted.at("rollout.maxUnhealthyPercent")).map_or(fixed, Amount::Percent)
}

pub fn status() -> Table {
    const PHASES: &[&str] = &[
        "COMPLETE",
        "UPDATING",
        "BAKING",
        "AWAITING_APPROVAL",
        "PAUSED",
        "HELD",
        "ROLLING_BACK",
        "ROLLED_BACK",
        "INTERRUPTED",
    ];
    [
        ("phase", Type::Choice(PHASES), "Where the last run left it."),
        ("release", Type::Text, "Its id, with which the name of its version ends. Empty before the first."),
        ("stage", Type::COUNT, "The stage that it reached, from 1."),
        ("stageCount", Type::COUNT, "How many stages it has, with the last one for the whole group."),
        ("updated", Type::COUNT, "How many running VMs have it, or are getting it."),
        ("healthy", Type::COUNT, "How many of those are healthy."),
        ("total", Type::COUNT, "How many VMs the group should run."),
        ("bakeLeftSec", Type::COUNT, "Seconds that were left of the bake in progress."),
        ("approval", Type::Text, "While it awaits approval: the value for `rollout.approval`."),
        ("message", Type::Text, "Why it failed, if it did."),
    ]
    .map(|(name, kind, description)| Property::new(name, kind, description).output().always())
    .into()
}

fn history() -> Table {
    [
        ("id", "The release's id."),
        ("template", "The name of its template."),
        ("changes", "What made it a release, such as `template changed`."),
        ("startedAt", "When its first run began, in RFC 3339."),
        ("endedAt", "When its last run ended. Empty if that run was killed."),
        ("outcome", "The phase in which it was left, as in `rolloutStatus`, or `SUPERSEDED`."),
        ("reason", "Why it did not complete, or which release went back from it."),
        ("measurements", "What each check last measured, such as `errors 0.003 <= 0.01`."),
    ]
    .map(|(name, description)| Property::new(name, Type::Text, description).output().always())
    .into()
}

pub fn validate(group: &Value, before: &Value, findings: &mut Findings) {
    for marker in [Description::MARKER, Membership::MARKER] {
        if group.get("description").as_str().is_some_and(|text| text.contains(marker)) {
            findings.refuse(
                "description",
                format!("holds {marker}, which marks a line that mig keeps there; remove that line"),
            );
        }
    }
    let rollout = group.get("rollout");
    if rollout.is_set() && is_member(group) {
        findings.refuse("rollout", "cannot be set together with releasedByFleet; move it to the FleetRollout");
    }
    if group.get("versions").items().len() > 1 && (rollout.is_set() || is_member(group)) {
        let name = if rollout.is_set() { "rollout" } else { "releasedByFleet" };
        findings.refuse(name, "needs a single version, since it makes its own canary; remove one or the other");
    }
    if !rollout.is_set() {
        return;
    }
    if rollout.get("plan").is_set() && group.at("updatePolicy.maxUnavailableFixed").as_integer() == Some(0) {
        let message = "must be above 0: a plan moves VMs zone by zone, and a surge cannot choose the zone of a new VM";
        findings.refuse("updatePolicy.maxUnavailableFixed", message);
    }
    let asks_balancers = rollout.get("loadBalancerHealth").is_true();
    if group.get("autoHealingPolicies").is_null() && !asks_balancers && before.get("rollout").is_null() {
        findings.warn("rollout", NO_HEALTH_CHECK);
    }
    // An autoscaler may have made an existing group another size than its program says.
    let size = GroupSettings(group).size(Pool::Running).filter(|size| *size > 0 && !before.is_unknown());
    validate_rollout(rollout, size, rollout.get("plan"), findings);
}

/// `size` is the group's, if it is known. `waves` are a plan, or those of a fleet, or null.
pub fn validate_rollout(rollout: &Value, size: Option<usize>, waves: &Value, findings: &mut Findings) {
    checks::validate(rollout, findings);
    let may_ask = |stage: &Value| stage.get("requireApproval").is_true() || stage.get("requireApproval").is_unknown();
    let stages = rollout.get("stages");
    let is_opaque = |list: &Value| !list.is_null() && !matches!(list, Value::List(_));
    let needs_approval = [stages, waves].iter().any(|list| is_opaque(list) || list.items().iter().any(may_ask));
    let waits = rollout.get("approvalWaitSec").as_integer().is_some_and(|seconds| seconds > 0);
    for (name, is_set) in [("approval", rollout.get("approval").is_set()), ("approvalWaitSec", waits)] {
        if is_set && !needs_approval {
            let message = "is set, but nothing asks for an approval, so no release will stop for one; set \
                           requireApproval on a stage";
            findings.warn(Path::from("rollout").key(name), message);
        }
    }

    let mut earlier: Vec<Extent> = Vec::new();
    for (index, stage) in rollout.get("stages").items().iter().enumerate() {
        let path = Path::from("rollout.stages").index(index);
        if stage.get("instances").is_null() && stage.get("percent").is_null() {
            findings.refuse(path.clone(), "needs instances or percent, such as { percent: 25 }");
        }
        let Some(extent) = extent_of(stage) else { continue };
        let shrinks = |earlier: &Extent| match (earlier, &extent) {
            (Extent::Count(old), Extent::Count(new)) | (Extent::Percent(old), Extent::Percent(new)) => new < old,
            _ => size.is_some_and(|size| extent.target(size, &[]) < earlier.target(size, &[])),
        };
        if earlier.iter().any(shrinks) {
            findings.refuse(path, "has fewer VMs than an earlier stage; each stage counts those before it too");
        }
        earlier.push(extent);
    }
}

pub(super) struct WebUrl;

impl Format for WebUrl {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(|_| text.to_owned())
    }

    fn expected(&self) -> String {
        "an http or https URL".into()
    }
}
