//! The promises about how VMs move: 1 to 5.

use serde_json::Value as Json;

use super::model::{Model, number, release_of, text};
use super::require;
use crate::program::{Amount, Kind, Program, Reach, ZONES};
use crate::trace::{Entry, Request};
use crate::world::journal_of;

/// Each zone rounds for itself, and Google takes one VM a zone rather than none.
pub(super) fn most_of(amount: Amount, size: usize, zones: usize) -> usize {
    match amount {
        Amount::Fixed(count) => count,
        Amount::Percent(percent) => size * percent / 100 + zones,
    }
}

fn unavailable_budget(program: &Program, model: &Model, event: &Json) -> usize {
    // An action in place has no use for a surge. A later deletion may leave those VMs down, and no other.
    let down_in_place = model.running().filter(|vm| vm.is_owed && vm.is_owed_in_place).count();
    let least = if event["event"] == "delete" { down_in_place.min(program.zone_count()) } else { program.zone_count() };
    match program.policy.unavailable {
        Amount::Fixed(0) => least,
        Amount::Fixed(count) => count,
        Amount::Percent(percent) => (model.largest_size * percent / 100).max(program.zone_count()),
    }
}

pub fn capacity(model: &Model, entry: &Entry) -> Result<(), String> {
    let Entry::Vm(event) = entry else { return Ok(()) };
    // Google rolls an operator's change out under whatever budget it finds, which a rollback may have raised.
    let uses_raised_budget = model.has_outside_change && model.journal["phase"] == "ROLLING_BACK" && model.has_sickened;
    if model.is_overruled || model.is_unstaged() || uses_raised_budget {
        return Ok(());
    }
    if model.takes_down(event) && !model.finishes_substitution(event) {
        let budget = model.programs.iter().map(|program| unavailable_budget(program, model, event)).max().unwrap();
        // A VM that is down for reasons of its own is not one that we took down.
        let left = model.running().filter(|vm| !vm.is_owed).count() - 1;
        let taken = model.size.saturating_sub(left);
        return require(taken <= budget, || {
            format!("{taken} of {} VMs were taken down, of {budget} allowed", model.size)
        });
    }
    let adds_vm = event["event"] == "create" && model.replaced_by(event).is_none_or(|gone| !gone.runs);
    if adds_vm && event["targetStatus"] == "RUNNING" && model.is_move(event) {
        let surge = |program: &Program| most_of(program.policy.surge, model.largest_size, program.zone_count());
        let budget = model.programs.iter().map(surge).max().unwrap();
        let added = (model.running().count() + 1).saturating_sub(model.size);
        return require(added <= budget, || format!("{added} VMs were added, of {budget} allowed"));
    }
    Ok(())
}

fn share_of(share: Amount, size: usize) -> usize {
    match share {
        Amount::Fixed(count) => count,
        Amount::Percent(percent) => (size * percent).div_ceil(100),
    }
}

pub fn containment(model: &Model, entry: &Entry) -> Result<(), String> {
    let Entry::Vm(event) = entry else { return Ok(()) };
    let name = text(&event["instance"]);
    let had = model.vms.get(name).and_then(|vm| release_of(&vm.version));
    let gained = release_of(text(&event["version"])).filter(|id| model.open_releases.contains(*id) && had != Some(id));
    let (Some(id), Some(author)) = (gained.filter(|_| model.is_move(event)), &model.author) else { return Ok(()) };
    // Without `rollout`, and after an operator's patch, Google moves the VMs as it was told to.
    if model.is_overruled
        || model.has_outside_change
        || model.is_unstaged()
        || (model.journal.is_null() && model.has_lost_journal)
    {
        return Ok(());
    }
    // While a run waits for an approval, its stage is made whole again if it loses a VM.
    let waits = model.journal["phase"] == "AWAITING_APPROVAL" && model.journal["run"].is_string();
    let is_going_on =
        model.journal["release"] == id && (waits || ["UPDATING", "BAKING"].contains(&text(&model.journal["phase"])));
    require(is_going_on, || format!("{name} got release {id}, although the journal is {}", model.journal))?;

    let stages = author.stages();
    let stage = number(&model.journal["passed"]);
    match stages.get(stage).map_or(Reach::All, |stage| stage.reach) {
        Reach::All => Ok(()),
        _ if model.author_may_restore && model.journal["restores"] == true => Ok(()),
        Reach::Zones(zones) => {
            require(ZONES[..zones].contains(&text(&event["zone"])), || format!("{name} is outside wave {zones}"))
        }
        Reach::Share(share) => {
            // A release keeps the VMs that it had under other stages, and may make up for one that it has lost.
            let allowed = share_of(share, model.largest_size).max(1).max(model.most_vms.get(id).copied().unwrap_or(0));
            let given = model.with_release(id).filter(|vm| !vm.is_googles).count() + 1;
            let fits = given <= allowed && event["targetStatus"] == "RUNNING";
            require(fits, || format!("stage {} gave release {id} to {given} VMs, of {allowed} allowed", stage + 1))
        }
    }
}

pub fn evidence(model: &Model, entry: &Entry) -> Result<(), String> {
    let Entry::Request(request) = entry else { return Ok(()) };
    let (before, after) = (&model.journal, journal_of(&request.group));
    let program = &model.runs[&request.run].run.program;
    let release = before["release"].as_str().filter(|_| request.landed && before["phase"] != "ROLLING_BACK");
    let Some(release) = release else {
        let is_new =
            request.landed && before["release"] != after["release"] && model.size > 0 && !model.has_lost_journal;
        return require(!is_new || number(&after["passed"]) == 0 || after["phase"] == "ROLLING_BACK", || {
            "a release began with stages passed".into()
        });
    };
    if model.runs[&request.run].may_restore && before["restores"] == true {
        return Ok(());
    }
    let stages = program.stages();
    let has_release = |version: &Json| release_of(text(&version["name"])) == Some(release);
    let completes = after.is_null() && has_release(&request.group["versions"][0]) && program.rollout.is_some();
    let reached = match &after["release"] {
        _ if completes => stages.len(),
        id if id == release => number(&after["passed"]),
        _ => 0,
    };
    let passed = stages.get(number(&before["passed"])..reached).unwrap_or_default();
    // A group that is empty from the start passes, as does one whose program wants no VM.
    if passed.is_empty()
        || (model.size == 0 && (model.largest_size == 0 || before["isEmpty"] == true || program.size == 0))
    {
        return Ok(());
    }
    judge_stages(model, request, program, number(&before["passed"]), passed.len())
}

fn runs_in(vm: &Json, zone: &str) -> bool {
    vm["targetStatus"] == "RUNNING" && vm["zone"].as_str().unwrap() == zone
}

fn judge_stages(model: &Model, request: &Request, program: &Program, first: usize, count: usize) -> Result<(), String> {
    let (watch, release) = (&model.stage, text(&model.journal["release"]));
    let runs: Vec<_> = watch.runs.iter().chain([&request.run]).map(|run| &model.runs[run].run).collect();
    let is_way_back = model.runs[&request.run].run.switches == "rollback";
    let skips_bakes = runs
        .iter()
        .any(|run| ["skip-bake", "rollback"].contains(&run.switches) || model.runs[&run.number].may_be_in_window);
    let mut needed = 0;
    for (index, stage) in program.stages().iter().enumerate().skip(first).take(count) {
        let approval = program.rollout.as_ref().and_then(|rollout| rollout.approval.as_deref());
        let is_given =
            ["wave", "stage"].iter().any(|kind| approval == Some(&format!("{release}-{kind}-{}", index + 1)));
        let is_approved = is_given || is_way_back || (watch.is_approved && index == first);
        require(!stage.needs_approval || is_approved, || format!("stage {} passed without its approval", index + 1))?;

        let vms = match stage.reach {
            Reach::Share(share) => share_of(share, watch.smallest_size).min(watch.smallest_size),
            // A wave may have no VM to try, as often in a small group.
            Reach::Zones(zones) if !request.vms_before.iter().any(|vm| runs_in(vm, ZONES[zones - 1])) => continue,
            Reach::Zones(zones) if watch.smallest_size < 2 * zones + 2 => continue,
            Reach::Zones(_) => 1,
            Reach::All => watch.smallest_size,
        };
        // A stage without a bake can be over before any list shows that its VM has fallen sick.
        let looks_well = model.last_served.get(release).is_some_and(|at| at + model.delay > model.now);
        let has_tried = (watch.has_served || (looks_well && (skips_bakes || stage.bake == 0))) && watch.most_vms >= vms;
        require(has_tried, || {
            format!("stage {} passed with {} of its {vms} VMs, or none that served", index + 1, watch.most_vms)
        })?;
        let has_check = program.has_check() && !skips_bakes;
        require(!has_check || watch.has_passed_check, || {
            format!("stage {} passed without a pass from its check", index + 1)
        })?;
        let is_waived = watch.is_bake_waived && index == first;
        needed += runs
            .iter()
            .filter(|_| !is_waived)
            .filter_map(|run| Some(run.program.stages().get(index)?.bake))
            .min()
            .unwrap_or(0);
    }
    // Each thing that went wrong may have been seen late.
    let slack = if model.is_calm { 1000 } else { 2 * model.delay };
    let is_baked = skips_bakes || watch.watched + slack >= 1000 * needed;
    require(is_baked, || format!("stage {} passed on {} s of evidence, of {needed} s", first + 1, watch.watched / 1000))
}

pub fn stop(model: &Model, entry: &Entry) -> Result<(), String> {
    match entry {
        Entry::Vm(event) if model.is_move(event) && !model.is_overruled => {
            let is_stopped = model.stopped.is_some() || ["PAUSED", "HELD"].contains(&text(&model.journal["phase"]));
            require(!is_stopped, || format!("{} began to move after the stop", event["instance"]))
        }
        Entry::Answered { verb: "pause", outcome: Ok(_), group } if !model.is_overruled => {
            let journal = journal_of(group);
            let is_paused =
                journal["phase"] == "PAUSED" || journal["rollbackPaused"] == true || journal["run"].is_null();
            require(is_paused && group["updatePolicy"]["type"] == "OPPORTUNISTIC", || {
                "the pause has not stopped the group".into()
            })
        }
        Entry::Answered { verb: "abort", outcome: Ok(done), group } => {
            let journal = journal_of(group);
            let phase = &journal["phase"];
            let is_gone = release_of(text(&group["versions"][0]["name"])).is_none_or(|kept| !done.contains(kept));
            let is_refused = ["ROLLING_BACK", "ROLLED_BACK"].contains(&text(phase)) && journal["refusal"].is_string();
            require(if journal.is_null() { is_gone } else { is_refused }, || format!("the abort has left it {phase}"))
        }
        Entry::RunEnded(end) if end.error().contains("is stopped:") && model.runs[&end.run].took_over.is_some() => {
            let is_alone = model.runs.values().all(|run| !run.is_alive || run.run.number == end.run);
            let is_stopped = end.group["updatePolicy"]["type"] == "OPPORTUNISTIC" || journal_of(&end.group).is_null();
            require(is_stopped || !is_alone || model.is_overruled, || {
                "the run says that it has stopped a group that is PROACTIVE".into()
            })
        }
        Entry::RunEnded(end) if end.error().contains("could not be stopped") => {
            let began = model.runs[&end.run].began;
            require(model.had_outage_since(began), || {
                "the stop was not sent, although Google would have taken it".into()
            })
        }
        _ => Ok(()),
    }
}

pub fn once(model: &Model, entry: &Entry) -> Result<(), String> {
    let Entry::Vm(event) = entry else { return Ok(()) };
    let (name, version) = (text(&event["instance"]), text(&event["version"]));
    let is_disrupted =
        model.is_by_update(event) && ["delete", "recreate", "restart", "refresh"].contains(&text(&event["event"]));
    let Some(vm) = model.vms.get(name).filter(|_| is_disrupted && !model.has_outside_change && !model.is_overruled)
    else {
        return Ok(());
    };
    let is_spared = model.runs.values().any(|run| run.is_alive && run.must_move_nothing && run.is_undisturbed);
    require(!is_spared, || format!("{name} was disrupted for the content that it had"))?;
    // A repair has given it the release a moment before, which no list showed yet.
    if vm.is_googles && !vm.serves && model.group["instanceLifecyclePolicy"]["forceUpdateOnRepair"] == "YES" {
        return Ok(());
    }
    let Some(author) = model.author.as_ref().filter(|_| model.journal.is_object()) else {
        return undisturbed_by_settings(model, name);
    };
    let (open, had) = (text(&model.journal["release"]), release_of(&vm.version));
    let goes_back = model.journal["phase"] == "ROLLING_BACK";
    if event["event"] != "delete" {
        require(vm.version != version || event["template"] != vm.template, || {
            format!("{name} was given the version that it had")
        })?;
        let had_open_release = had.is_some_and(|id| model.open_releases.contains(id));
        let is_by_name = model.group["updatePolicy"]["type"] == "OPPORTUNISTIC";
        require(!goes_back || had_open_release || !is_by_name, || {
            format!("a rollback moved {name}, which never had the release")
        })?;
    }
    // The VM of a surge that will not go on is deleted, and that is no second disruption.
    let is_surplus = event["cause"] == "resize" || vm.is_recalled || model.finishes_substitution(event);
    require(goes_back || is_surplus || had != Some(open), || {
        format!("{name} had release {open}, and was disrupted again")
    })?;
    let is_same_again = had.is_some_and(|id| id != open && model.contents.get(id) == Some(&author.content));
    let is_finished = had.is_some_and(|id| !model.open_releases.contains(id));
    require(
        goes_back
            || !is_same_again
            || !is_finished
            || model.before_release["status"]["versionTarget"]["isReached"] != true,
        || format!("{name} had all that release {open} brings"),
    )
}

/// A change of the stateful policy alone touches no VM.
fn undisturbed_by_settings(model: &Model, name: &str) -> Result<(), String> {
    let [.., before, after] = &model.programs[..] else { return Ok(()) };
    let only_state = Program { deletes_disks: after.deletes_disks, ..before.clone() } == *after;
    let was_done = model.has_converged && model.before_release["status"]["versionTarget"]["isReached"] == true;
    let was_done = was_done && model.runs.values().last().is_some_and(|run| run.began_at_rest);
    let was_done = was_done && model.before_release["status"]["allInstancesConfig"]["effective"] == true;
    require(!(only_state && was_done && after.kind == Kind::Stateful), || {
        format!("{name} was disrupted for the stateful policy")
    })
}
