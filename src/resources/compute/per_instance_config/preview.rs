//! Tells a preview what a config will do to its VM.

use super::budget::ConfiguredVm;
use super::calls::{is_pending, listed};
use super::disruption::{Disruption, budget};
use crate::fleet::{Action, UpdatePolicy};
use crate::google::{Address, Api};
use crate::lifecycle::{Context, Definition, Notice, PREVIEW_TIMEOUT, PlannedChanges, Replacement, Update};
use crate::runtime::{Level, explain, lock};
use crate::value::Value;

pub async fn forecast(update: &mut Update) {
    let projection = update.projection();
    let api = update.run.api();
    let at = update.run.address();
    let changes_state = projection.changed.iter().any(|name| name == "preservedState");
    if update.is_resumed() || changes_state || is_stored_but_unapplied(api, at).await {
        say_disruption(update.run.context(), at, &projection.before, &projection.after).await;
    } else {
        api.task.reporter.say(Level::Info, "no VM is touched");
    }
}

/// Any update applies such a config.
async fn is_stored_but_unapplied(api: &Api, at: &Address) -> bool {
    let config = listed(&api.within(api.task.at_most(PREVIEW_TIMEOUT)), at).await;
    config.is_ok_and(|config| config.as_ref().is_some_and(is_pending))
}

/// A new config disturbs its VM only if the group has that VM already.
pub async fn forecast_create(definition: &Definition, context: &Context, wanted: &Value) {
    let group = definition.collection_at(wanted, &context.defaults).ok();
    if let Some((group, name)) = group.zip(wanted.get("name").as_str())
        && !wanted.get("preservedState").is_null()
    {
        say_disruption(context, &Address { name: name.into(), ..group }, &Value::Null, wanted).await;
    }
}

async fn say_disruption(context: &Context, at: &Address, before: &Value, after: &Value) {
    let api = &context.api;
    let reporter = &api.task.reporter;
    let target = match ConfiguredVm::read(&api.within(api.task.at_most(PREVIEW_TIMEOUT)), at).await {
        Ok(Some(target)) => target,
        Ok(None) => return,
        Err(error) => {
            let verb = Disruption::of(before, after, &UpdatePolicy::default()).action().verb();
            let line =
                format!("at least {verb} VM {}, if it runs; the group could not be read: {}", at.name, explain(&error));
            return reporter.say(Level::Info, &line);
        }
    };
    let disruption = Disruption::of(before, after, &target.group.update_policy);
    let mut lines = vec![format!(
        "{} 1 VM, {}. The group's configs go {} at a time, and each waits until its VM serves",
        disruption.action().verb(),
        at.name,
        budget(&target.group)
    )];
    let group_changes = lock(&context.memory.of::<PlannedChanges>().0).contains(&at.owner().to_string());
    if target.is_behind() && disruption.action() < Action::Replace {
        lines.push("at worst it replaces the VM, which also gets the version of the group that it lacks".into());
    } else if group_changes && disruption.action() < Action::Replace {
        lines.push(
            "at worst it replaces the VM, if this run gives the group another version, which the VM then gets too"
                .into(),
        );
    }
    reporter.say(Level::Info, &lines.join("\n"));
    for warning in disruption.excess_warning(after).iter().chain(&target.objection()) {
        reporter.warn(warning);
    }
}

pub fn replacement_notice(replacement: &Replacement) -> Notice {
    let outputs = replacement.outputs;
    let name = outputs.get("name").as_str().unwrap_or_default();
    if outputs.get("removeInstanceOnDestroy").is_true() {
        return Notice::warning(format!(
            "replaces the config, which deletes 1 VM, {name}, whether or not the new one serves"
        ));
    }
    if replacement.properties().iter().any(|name| ["instanceGroupManager", "regionInstanceGroupManager"].contains(name))
    {
        return Notice::warning(format!(
            "replaces the config. VM {name} is left in its old group, and goes when that does"
        ));
    }
    Notice::info(format!("replaces the config. VM {name} stays in its group, since removeInstanceOnDestroy is not set"))
}
