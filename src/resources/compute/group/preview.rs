//! Tells a preview what a change will do to the VMs.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use serde_json::Value as Json;

use super::lists::{list_vms, status_of, template_numbered};
use super::release::{Staged, changes_shared_script, staged};
use super::report;
use crate::fleet::{Forecast, GroupSettings, GroupStatus, Situation, Vm};
use crate::google::{Address, Api};
use crate::lifecycle::{Error, PREVIEW_TIMEOUT, Update};
use crate::runtime::{Level, explain};
use crate::value::Value;

/// A change of only these touches no VM, so its preview needs no request.
const HARMLESS: [&str; 5] =
    ["deletionPolicy", "description", "listManagedInstancesResults", "namedPorts", "progressDeadlineSec"];

/// `left_to_fleet` says which release the update does not carry out.
pub async fn forecast(update: &mut Update, left_to_fleet: Option<String>) -> Result<(), Error> {
    update.run.limit_to(PREVIEW_TIMEOUT);
    // A killed run may have left a release open, which any update takes up.
    let may_have_release = update.is_resumed() || !update.run.saved_outputs().get("rolloutStatus").is_null();
    let is_harmless = !may_have_release
        && !update.asks_for_steered()
        && update.projection().changed.iter().all(|name| HARMLESS.contains(&name.as_str()));
    let mut live = None;
    let mut read_error = None;
    if !is_harmless {
        match look(update).await {
            Ok(found) => live = Some(found),
            Err(error) => read_error = Some(error),
        }
    }

    let forecast = predict(update, live, read_error, left_to_fleet).await?;
    let reporter = &update.run.api().task.reporter;
    reporter.say(Level::Info, &forecast.lines.join("\n"));
    for warning in &forecast.warnings {
        reporter.warn(warning);
    }
    Ok(())
}

/// Puts into the report of a real update what a preview would say now. The update meets any error itself.
pub async fn forecast_for_report(update: &Update, left_to_fleet: Option<String>) {
    let run = &update.run;
    let live = status_of(run.object()).ok().zip(list_vms(run.api(), run.address()).await.ok());
    predict(update, live, None, left_to_fleet).await.ok();
}

/// Without the `live` group it goes by state. It also fills in the report.
async fn predict(
    update: &Update,
    live: Option<(GroupStatus, Vec<Vm>)>,
    read_error: Option<Error>,
    left_to_fleet: Option<String>,
) -> Result<Forecast, Error> {
    let implied = || (None, Vm::implied_by(GroupSettings(&update.projection().before)));
    let (status, vms) = live.map_or_else(implied, |(status, vms)| (Some(status), vms));
    let mut warnings = Vec::new();
    let staged = staged(update, &vms, &mut warnings).await?;
    let mut forecast = forecast_of(update, status, &vms, staged.as_ref()).await;
    if let Some(release) = left_to_fleet {
        forecast.add_effect(release);
    }
    forecast.lines.extend(
        read_error.map(|error| format!("this is from state, as the group could not be read: {}", explain(&error))),
    );
    forecast.warnings.extend(warnings);
    report::note_forecast(update.run.context(), &forecast, staged.map(|staged| staged.stages).unwrap_or_default());
    Ok(forecast)
}

/// `status` is `None` if the group could not be read.
pub async fn forecast_of(
    update: &Update,
    status: Option<GroupStatus>,
    vms: &[Vm],
    staged: Option<&Staged>,
) -> Forecast {
    let projection = update.projection();
    let before = GroupSettings(&projection.before);
    let mut after = staged.map_or(&projection.after, |staged| &staged.as_if).clone();
    if status.is_some() {
        name_templates(update.run.api(), &mut after).await;
    }
    let after = GroupSettings(&after);
    let moves_others = staged.is_none_or(|staged| staged.moves_others);
    let causes = staged.map(|staged| staged.causes.clone());
    let mut changed: BTreeSet<_> = projection.changed.iter().map(String::as_str).collect();
    if staged.is_some_and(|staged| staged.changes_shared_config) {
        changed.insert("allInstancesConfig");
    }
    let mut situation = Situation {
        before,
        after,
        changed: &changed,
        causes,
        changes_shared_script: staged.map_or_else(
            || changes_shared_script(&projection.before, &projection.after),
            |staged| staged.changes_shared_script,
        ),
        follows_unfinished_update: staged.is_some_and(|staged| staged.follows_unfinished_update),
        vms: staged.map_or(vms, |staged| &staged.vms),
        status: status.as_ref().filter(|_| moves_others),
        templates: &BTreeMap::new(),
    };
    let at_stake =
        if status.is_some() && after.is_proactive() { situation.templates_at_stake() } else { BTreeSet::new() };
    let templates = read_templates(update.run.api(), at_stake).await;
    situation.templates = &templates;

    let mut forecast = situation.forecast();
    if let Some(Staged { lines, warnings, goes_back, .. }) = staged {
        if *goes_back {
            forecast.warnings.clear();
            forecast.hint = None;
        }
        forecast.lines.extend_from_slice(lines);
        forecast.warnings.extend_from_slice(warnings);
    }
    forecast.lines.extend(forecast.hint.take());
    forecast
}

async fn look(update: &mut Update) -> Result<(GroupStatus, Vec<Vm>), Error> {
    update.look().await?;
    let run = &update.run;
    Ok((status_of(run.object())?, list_vms(run.api(), run.address()).await?))
}

/// VMs report their templates by name.
async fn name_templates(api: &Api, outputs: &mut Value) {
    for version in outputs.get_mut("versions").map_or(&mut [][..], Value::items_mut) {
        let link = version.get("instanceTemplate").as_str().unwrap_or_default();
        if let Ok(Some(path)) = template_numbered(api, link).await {
            version.set("instanceTemplate", path);
        }
    }
}

/// One that cannot be read is left out, and the forecast then assumes the worst of it.
async fn read_templates(api: &Api, paths: BTreeSet<String>) -> BTreeMap<String, Json> {
    let read = async |path: String| {
        let mut template = api.get(&Address::parse(&path, None)?).await.ok()??;
        Some((path, template["properties"].take()))
    };
    join_all(paths.into_iter().map(read)).await.into_iter().flatten().collect()
}
