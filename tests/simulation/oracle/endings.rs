//! The promises about how runs end, and what they say: 6 to 10.

use serde_json::Value as Json;

use super::model::{Model, RunState, number, release_of, text};
use super::moves::most_of;
use super::require;
use crate::program::{Kind, NOT_READY};
use crate::support::{MARKER, in_the_open};
use crate::trace::{BLOCKED_WAVE, Ended, Entry};

pub fn others_changes(model: &Model, entry: &Entry) -> Result<(), String> {
    match entry {
        Entry::Request(request) if request.landed => {
            let state = &model.runs[&request.run];
            let moves_vms = request.verb != "patch"
                || ["versions", "updatePolicy", "targetSize"].iter().any(|field| !request.body[field].is_null());
            // In an outage a request may be one that was decided before, and a stop may have to go out unseen.
            let knows = state.overruled.is_some_and(|since| since + 1000 < model.now && !model.had_outage_since(since));
            require(!(knows && moves_vms), || {
                format!("run {} went on after someone else had stepped in", request.run)
            })?;

            let label = |group: &Json| group["allInstancesConfig"]["properties"]["labels"]["operator"].is_string();
            let sets_labels =
                |program: &crate::program::Program| program.content.label.is_some() || program.content.secret.is_some();
            let has_own_config = model.runs.values().any(|run| sets_labels(&run.run.program));
            // A limit that docs/rollouts.md states: after a kill, only the journal tells whose change that was.
            let had_no_journal = model.journal.is_null() || crate::world::journal_of(&state.run.group).is_null();
            let is_unrecorded = model.runs.values().any(|run| run.was_killed) && had_no_journal;
            require(!label(&model.group) || label(&request.group) || has_own_config || is_unrecorded, || {
                "an operator's label was erased".into()
            })
        }
        Entry::RunEnded(end) if end.outcome.is_some() => {
            let state = &model.runs[&end.run];
            let Some(since) = state.overruled.filter(|since| !model.had_outage_since(*since)) else { return Ok(()) };
            // It may have been following an operation, and then writes to the journal that it has left.
            require(model.now - since <= 2 * model.delay + 10_000 || state.must_not_repeat, || {
                format!("run {} lasted {} s after someone else had stepped in", end.run, (model.now - since) / 1000)
            })?;
            let says_so = ["someone else", "later run"].iter().any(|words| end.error().contains(words));
            require(says_so || model.now - since <= model.delay, || {
                format!("run {} did not say that someone had stepped in", end.run)
            })
        }
        _ => Ok(()),
    }
}

pub fn fair_blame(model: &Model, entry: &Entry) -> Result<(), String> {
    let Entry::RunEnded(end) = entry else { return Ok(()) };
    let state = &model.runs[&end.run];
    let (program, error) = (&state.run.program, end.error());
    let has_evidence = !program.is_good() || model.has_sickened || model.has_failed_check_url || model.was_aborted;
    let is_refused = error.contains("refused from now on") || error.contains("has failed its gate before");
    // A refresh leaves a VM with what it booted, which may have been bad.
    let keeps_old_boot = ["NONE", "REFRESH"].contains(&program.policy.action)
        && model.runs.values().any(|run| !run.run.program.is_good());
    require(!is_refused || has_evidence || keeps_old_boot, || format!("a good release is refused: {error}"))?;

    let has_failed = error.contains("failed at stage");
    let all_are_good = model.runs.values().all(|run| run.run.program.is_good());
    require(!(has_failed && all_are_good && state.is_undisturbed), || {
        format!("a good release failed, with nothing in its way: {error}")
    })
}

pub fn way_back(model: &Model, entry: &Entry) -> Result<(), String> {
    match entry {
        Entry::TemplateDeleted { name, outcome } => {
            require(outcome.is_err(), || format!("{name} was deleted in an open release"))
        }
        Entry::RunEnded(end) if end.error().contains("It was rolled back") => is_as_before(model, end),
        Entry::RunEnded(end) if end.error().contains("is unfinished") => {
            let state = &model.runs[&end.run];
            // A last good template that is bad itself, or a group that has no capacity, is no way back.
            let is_possible =
                model.runs.values().filter(|run| run.run.number < end.run).all(|run| run.run.program.is_good());
            let is_hindered = model.had_outage_since(state.began) || model.obstacle_until > state.began;
            let has_stalled = end.error().contains("is unfinished: nothing has advanced");
            require(!has_stalled || !is_possible || is_hindered || model.has_stuck_vm, || {
                format!("the rollback stalled: {}", end.error())
            })
        }
        _ => Ok(()),
    }
}

fn is_as_before(model: &Model, end: &Ended) -> Result<(), String> {
    if model.runs.values().any(|run| run.is_alive && run.run.number != end.run) || model.is_overruled {
        return Ok(());
    }
    let has_release = |vm: &&Json| {
        let version = text(&vm["version"]);
        let is_good = model.before_release["versions"][0]["name"] == version;
        vm["targetStatus"] != "DELETED"
            && !is_good
            && release_of(version).is_some_and(|id| model.open_releases.contains(id))
    };
    // Without a journal, a killed run leaves no word of the releases that it superseded.
    let left = end.vms.iter().filter(has_release).count();
    require(left == 0, || format!("{left} VMs still have a release that was rolled back"))?;
    let is_quiet =
        model.last_incident.is_none_or(|at| at < model.runs[&end.run].began) && model.runs[&end.run].began_at_rest;
    let google_goes_on = model.runs[&end.run].has_warned_of_vms_behind;
    let owed = model.running().filter(|vm| vm.is_owed && (vm.was_owed_at_close || !google_goes_on)).count();
    require(owed == 0 || !is_quiet || model.has_outside_change, || {
        format!("the rollback ended while {owed} of its VMs did not serve")
    })?;

    let (before, after) = (&model.before_release, &end.group);
    let mut fields = vec!["/versions/0/instanceTemplate", "/versions/0/name", "/versions/1", "/autoHealingPolicies"];
    fields.extend(["/statefulPolicy", "/instanceLifecyclePolicy", "/updatePolicy/type", "/updatePolicy/minimalAction"]);
    fields.extend(["/updatePolicy/replacementMethod", "/updatePolicy/minReadySec"]);
    // A group that has only just grown was too small for percentages when the release was closed.
    let has_just_changed = model.last_incident.is_some_and(|at| at + model.delay > model.now);
    if (number(&after["targetSize"]) >= 10 && !has_just_changed)
        || before["updatePolicy"]["maxUnavailable"]["percent"].is_null()
    {
        fields.extend(["/updatePolicy/maxUnavailable/fixed", "/updatePolicy/maxUnavailable/percent"]);
    }
    if !model.has_outside_change {
        fields
            .extend(["/allInstancesConfig/properties/labels/release", "/allInstancesConfig/properties/metadata/token"]);
    }
    // A limit that docs/rollouts.md states: nothing records the settings of a release whose run was killed as it closed.
    let is_unrecorded = model.runs.values().any(|run| run.was_killed && run.took_over.is_some())
        && crate::world::journal_of(&model.runs[&end.run].run.group).is_null();
    fields.retain(|field| !is_unrecorded || field.starts_with("/versions"));
    let differs = fields.into_iter().find(|field| before.pointer(field) != after.pointer(field));
    require(differs.is_none(), || format!("the rollback did not put back {}", differs.unwrap_or_default()))
}

pub fn truth(model: &Model, entry: &Entry) -> Result<(), String> {
    let is_hidden =
        |what: &str, text: &str| require(!text.contains(MARKER), || format!("{what} shows a secret: {text}"));
    let judge_state = |state: &Json| {
        is_hidden("state", &in_the_open(state).to_string())?;
        require(!text(&state["outputs"]["description"]).contains("[mig-release]"), || {
            "the outputs show the journal".into()
        })
    };
    match entry {
        Entry::Said { text, .. } => is_hidden("a message", text),
        Entry::Request(request) | Entry::Steered(request) => {
            is_hidden("the description", text(&request.group["description"]))
        }
        Entry::Refreshed(state) => judge_state(state),
        Entry::RunEnded(end) if end.outcome.is_some() => {
            judge_state(&end.state)?;
            is_hidden("an error", end.error())?;
            status_matches(model, end)?;
            preview_matches(model, end)
        }
        _ => Ok(()),
    }
}

fn status_matches(model: &Model, end: &Ended) -> Result<(), String> {
    let (status, state) = (end.status(), &model.runs[&end.run]);
    let is_alone = model.runs.values().all(|run| !run.is_alive || run.run.number == end.run);
    let is_settled = model.last_incident.is_none_or(|at| at + 2 * model.delay < model.now) && is_alone;
    let is_at_rest = end.error().contains("The release is held") || end.error().contains("awaits approval");
    if is_at_rest && is_settled && !model.had_outage_since(state.began) && !state.must_not_repeat {
        let (claimed, count) = (number(&status["updated"]), model.with_release(text(&status["release"])).count());
        // A repair may give a VM the release at any time.
        let is_true = claimed == count || state.run.program.updates_on_repair;
        require(is_true && number(&status["total"]) == model.size, || {
            format!("{count} of {} VMs have the release, not {status}", model.size)
        })?;
        require(model.extra == 0, || format!("the run left {} extra VMs", model.extra))?;
    }
    let claims_release =
        end.succeeded() && state.took_over.is_some() && status["release"] != "" && state.run.program.rollout.is_some();
    if claims_release && is_alone && !model.is_overruled {
        let lacks =
            |vm: &&Json| vm["targetStatus"] != "DELETED" && vm["template"] != state.run.program.content.template;
        let behind = end.vms.iter().filter(lacks).count();
        require(behind == 0, || format!("the release succeeded, and {behind} VMs lack it"))?;
    }
    Ok(())
}

/// For a run that nothing disturbed, on a group that keeps its size.
fn preview_matches(model: &Model, end: &Ended) -> Result<(), String> {
    let state = &model.runs[&end.run];
    let keeps_size = state.run.group["targetSize"] == end.group["targetSize"];
    let is_staged = state.took_over.is_some() && state.run.program.rollout.is_some();
    let is_plain = end.succeeded() && state.is_undisturbed && state.began_at_rest && keeps_size && is_staged;
    let is_plain = is_plain && !model.has_outside_change;
    let Some(preview) = state.run.preview.as_ref().ok().filter(|_| is_plain) else { return Ok(()) };
    let phrase =
        r"(?:replaces|restarts|refreshes) (up to )?(\d+) of \d+ VMs?(?: and (\d+) on standby)?|rolls back the (\d+) VM";
    let (mut foretold, mut is_bound) = (0, preview.contains("at worst"));
    // A repair may give a VM the release first, or be under way when it is named.
    is_bound |= state.run.program.updates_on_repair || state.began_with_bad_vms;
    for found in regex_lite::Regex::new(phrase).unwrap().captures_iter(preview) {
        foretold +=
            [2, 3, 4].iter().filter_map(|group| found.get(*group)?.as_str().parse::<usize>().ok()).sum::<usize>();
        // Going back first changes what each VM then needs.
        is_bound |= found.get(1).is_some() || found.get(4).is_some();
    }
    let left = left_to_google(state, end);
    let moves = state.moves + left;
    // A VM whose substitute is on its way counts twice.
    let fewest = moves - left.min(model.running().count().saturating_sub(model.size));
    let matches = (fewest..=moves).contains(&foretold)
        || (is_bound && (fewest <= foretold || state.run.program.policy.action == "NONE"));
    require(matches, || format!("{moves} VMs moved, and the preview said: {preview}"))
}

/// The VMs that are still behind in a PROACTIVE group, if the run has said that Google goes on with them.
fn left_to_google(state: &RunState, end: &Ended) -> usize {
    let (version, config) = (&end.group["versions"][0], &end.group["allInstancesConfig"]);
    let is_behind = |vm: &&Json| {
        let has_template = text(&version["instanceTemplate"]).ends_with(text(&vm["template"]));
        let has_version = has_template && text(&vm["version"]) == text(&version["name"]);
        let has_config = ["/properties/labels/release", "/properties/labels/operator", "/properties/metadata/token"]
            .iter()
            .all(|place| vm["allInstancesConfig"].pointer(place) == config.pointer(place));
        vm["targetStatus"] != "DELETED" && !(has_version && has_config)
    };
    let goes_on = state.has_warned_of_vms_behind && end.group["updatePolicy"]["type"] == "PROACTIVE";
    if goes_on { end.vms.iter().filter(is_behind).count() } else { 0 }
}

pub fn convergence(model: &Model, entry: &Entry) -> Result<(), String> {
    match entry {
        Entry::RunEnded(end) if end.error() == "THE RUN NEVER ENDED" => Err(format!("run {} never ended", end.run)),
        Entry::RunEnded(end) if model.is_last_run => has_converged(model, end),
        Entry::FinalDiff(changes) => {
            require(!changes || !model.has_converged, || "the program still shows a change".into())
        }
        Entry::Request(request) if request.landed && model.runs[&request.run].must_not_repeat => {
            Err(format!("an error hook made run {} go on after its release had ended", request.run))
        }
        _ => Ok(()),
    }
}

fn has_converged(model: &Model, end: &Ended) -> Result<(), String> {
    let program = &model.runs[&end.run].run.program;
    let approval = program.rollout.as_ref().and_then(|rollout| rollout.approval.as_deref());
    let lacks_approval =
        end.error().contains("awaits approval") && approval.is_none_or(|given| !end.error().contains(given));
    // A limit that docs/rollouts.md states. The next run follows the advice, and must converge.
    let has_vms_down = model.running().any(|vm| !vm.serves) || end.vms.iter().any(|vm| vm["template"] == NOT_READY);
    let is_wave_blocked = program.kind == Kind::Stateful && has_vms_down && end.error().contains(BLOCKED_WAVE);
    if lacks_approval || is_wave_blocked || end.error().contains("a restart would also update") {
        return Ok(());
    }
    require(end.succeeded(), || format!("the last run failed: {}", end.error()))?;
    let group = &end.group;
    // State knows nothing of what a killed run has set, so a program that leaves the property out does not clear it.
    let description = text(&group["description"]);
    let is_unsaved =
        |run: &RunState| run.was_killed || model.runs.get(&(run.run.number + 1)).is_some_and(|next| next.run.is_second);
    let is_left_over = |run: &RunState| is_unsaved(run) && run.run.program.description == Some(description);
    let is_right = description == program.description.unwrap_or_default()
        || (program.description.is_none() && model.runs.values().any(is_left_over));
    require(is_right, || format!("the description is {description:?}"))?;
    let has_one_version = group["versions"][1].is_null()
        && text(&group["versions"][0]["instanceTemplate"]).ends_with(program.content.template);
    require(has_one_version, || format!("the versions are {}", group["versions"]))?;
    let kind = if program.policy.proactive { "PROACTIVE" } else { "OPPORTUNISTIC" };
    require(group["updatePolicy"]["type"] == kind, || format!("the policy is {}", group["updatePolicy"]))?;
    require(number(&group["targetSize"]) == program.size || program.kind == Kind::Autoscaled, || {
        format!("the size is {}", group["targetSize"])
    })?;

    let is_staged = model.runs[&end.run].took_over.is_some() && program.rollout.is_some();
    let kept = release_of(text(&group["versions"][0]["name"]));
    let is_stray =
        |version: &str| release_of(version).is_some_and(|id| Some(id) != kept && model.open_releases.contains(id));
    let strays = model.vms.values().filter(|vm| is_stray(&vm.version)).count();
    require(strays == 0 || program.rollout.is_none(), || format!("{strays} VMs have a release that was given up"))?;
    let running = model.running().count();
    let surge = most_of(program.policy.surge, model.size, program.zone_count());
    let substitutes = left_to_google(&model.runs[&end.run], end).min(surge);
    let has_size = (model.size..=model.size + substitutes).contains(&running);
    require(has_size || !is_staged || model.has_outside_change, || {
        format!("{running} VMs run, in a group of {}", model.size)
    })
}
