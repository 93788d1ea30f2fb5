use super::Is::{Recreating, Serving, StockedOut, Unhealthy, Verifying};
use super::*;
use crate::release::Request;

fn two_old_vms() -> [Vm; 2] {
    [vm("a", OLD, Serving), vm("b", OLD, Serving)]
}

pub fn with_canary(spec: Spec, bake: u64) -> Spec {
    Spec { stages: vec![stage(Extent::Count(1), bake), stage(Extent::All, 0)], ..spec }
}

#[test]
fn the_journal_is_on_the_group_before_a_vm_is_named_and_gone_when_all_have_the_release() {
    let mut bench = Bench::new(spec(1), two_old_vms());
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.journal().release, RELEASE);
    assert_eq!(bench.show("a", NEW, Serving).act(), "update b");
    assert_eq!(bench.show("b", NEW, Serving).act(), ended(Ending::Complete));
    assert_eq!(bench.group["description"], "");
}

#[test]
fn a_vm_that_a_late_list_still_shows_as_it_was_is_not_named_again() {
    let mut bench = Bench::new(spec(1), two_old_vms());
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.after(A_WHILE).act(), "wait");
}

#[test]
fn time_in_which_the_group_could_not_be_read_is_no_bake_time() {
    let mut bench = Bench::new(with_canary(spec(1), 60), two_old_vms());
    bench.act();
    bench.show("a", NEW, Serving).act();
    bench.act();
    bench.after(10).act();
    assert_eq!(bench.machine.bake_left().as_secs(), 50);

    bench.after(100);
    bench.machine.next_unobserved(Outcome::Unknown("503".into()), &[], bench.now);
    assert_eq!(bench.after(1).act(), "wait");
    assert_eq!(bench.machine.bake_left().as_secs(), 50);
}

#[test]
fn a_stockout_fails_the_release_without_condemning_it() {
    let mut bench = Bench::new(Spec { rolls_back: false, ..spec(1) }, two_old_vms());
    bench.act();
    bench.show("a", NEW, StockedOut).act();
    assert_eq!(bench.journal().phase, Phase::Held);
    assert_eq!(bench.machine.refusal(), None);
}

#[test]
fn a_vm_that_is_verified_again_just_before_its_update_has_not_gone_down_with_the_release() {
    let spec = Spec { changes_health_check: true, ..by_google(with_canary(spec(1), 60)) };
    let mut bench = Bench::new(spec, two_old_vms());
    bench.act();
    // The list has its new version already, and the rest as it was.
    bench.vms[0] = vm("a", OLD, Verifying);
    bench.vms[0].version.name = NEW.into();
    bench.act();
    bench.after(3).show("a", NEW, Recreating).act();
    assert!(bench.machine.failure().is_none());
}

#[test]
fn of_vms_that_are_being_verified_the_one_that_never_served_goes_first() {
    let vms = [vm("a", OLD, Serving), vm("b", OLD, Verifying)];
    let mut bench = Bench::new(Spec { changes_health_check: true, follows_a_run: true, ..spec(1) }, vms);
    assert_eq!(bench.act(), "wait");
    bench.vms[0] = vm("a", OLD, Verifying);
    assert_eq!(bench.after(A_WHILE).act(), "update b");
}

#[test]
fn a_pause_that_an_earlier_run_left_unanswered_does_not_pause_this_one() {
    let mut bench = Bench::new(spec(1), two_old_vms());
    bench.set_journal(&Journal { run: None, request: Some(Request::Pause), ..spec(1).journal });
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "update a");
    assert_eq!(bench.journal().request, None);
}

#[test]
fn a_pause_stops_the_group_and_a_resume_goes_on() {
    let mut bench = Bench::new(by_google(spec(1)), two_old_vms());
    bench.act();
    for (request, phase, kind) in
        [(Request::Pause, Phase::Paused, "OPPORTUNISTIC"), (Request::Resume, Phase::Updating, "PROACTIVE")]
    {
        bench.set_journal(&Journal { request: Some(request), ..bench.journal() });
        bench.act();
        bench.after(A_WHILE).act();
        assert_eq!((bench.journal().phase, &bench.group["updatePolicy"]["type"]), (phase, &json!(kind)));
    }
}

#[test]
fn a_change_of_the_type_by_someone_else_ends_the_run_at_the_next_look() {
    let mut bench = Bench::new(by_google(spec(1)), two_old_vms());
    bench.act();
    bench.group["updatePolicy"]["type"] = json!("OPPORTUNISTIC");
    assert_eq!(bench.act(), ended(Ending::Overruled("made the update policy OPPORTUNISTIC".into())));
}

#[test]
fn a_later_run_ends_this_one() {
    let mut bench = Bench::new(spec(1), two_old_vms());
    bench.act();
    bench.set_journal(&Journal { run: Some("later".into()), ..bench.journal() });
    assert_eq!(bench.act(), ended(Ending::TakenOver));
}

#[test]
fn no_vm_is_named_by_a_list_that_does_not_show_an_earlier_update_yet() {
    let mut bench = Bench::new(spec(1), two_old_vms());
    bench.group["currentActions"] = json!({ "recreating": 1 });
    assert_eq!(bench.act(), "wait");
    assert_eq!(bench.show("b", OLD, Recreating).after(A_WHILE).act(), "update b");
}

fn wave(zone: &str, manual_wave: Option<usize>) -> Stage {
    Stage {
        approval: manual_wave.map(crate::release::Approval::Wave),
        ..stage(Extent::Zones([zone.to_owned()].into()), 60)
    }
}

#[test]
fn a_wave_whose_only_vm_is_deleted_in_its_bake_does_not_pass() {
    let mut vms = two_old_vms();
    vms[1].instance = "zones/b/instances/b".into();
    let mut bench = Bench::new(Spec { stages: vec![wave("a", None), stage(Extent::All, 0)], ..spec(1) }, vms);
    assert_eq!(bench.act(), "update a");
    bench.show("a", NEW, Serving).act();
    bench.vms.retain(|vm| vm.name() != "a");
    bench.group["targetSize"] = json!(1);
    assert_eq!((bench.after(A_WHILE).act().as_str(), bench.journal().passed), ("wait", 0));
}

#[test]
fn an_empty_group_skips_no_approval() {
    let stages = vec![wave("a", Some(1)), stage(Extent::All, 0)];
    let mut bench = Bench::new(Spec { stages, wants_no_vms: true, ..spec(1) }, []);
    assert_eq!(bench.act(), ended(Ending::AwaitsApproval));
}

fn superseding() -> Spec {
    let mut spec = Spec { rolls_back_superseded: true, ..by_google(spec(1)) };
    spec.journal.superseded = vec!["4567abcd".into()];
    spec
}

#[test]
fn a_release_goes_by_name_if_the_one_before_it_cannot_be_rolled_back() {
    let mut bench = Bench::new(superseding(), [vm("a", "mig-4567abcd", Serving)]);
    assert_eq!(bench.act(), "wait");
    assert_eq!(bench.after(600).act(), "update a");
    assert_eq!((bench.journal().method, bench.journal().superseded.len()), (Method::ByName, 1));
}

#[test]
fn the_new_id_of_a_vm_that_was_being_repaired_is_not_taken_for_the_releases() {
    let mut bench = Bench::new(by_google(with_canary(spec(1), 60)), [vm("a", OLD, Unhealthy), vm("b", OLD, Serving)]);
    bench.act();
    // The repair has ended, and the list has the new version before the update has begun.
    bench.show("a", NEW, Serving).after(1).act();
    assert!(!bench.machine.is_baking());
    bench.show("a", NEW, Recreating).after(1).act();
    assert!(bench.machine.failure().is_none());
}

#[test]
fn an_abort_is_obeyed_while_an_earlier_release_is_still_being_cleared_away() {
    let mut bench = Bench::new(superseding(), [vm("a", "mig-4567abcd", Serving)]);
    bench.act();
    bench.set_journal(&Journal { request: Some(Request::Abort), ..bench.journal() });
    bench.act();
    assert_eq!(bench.journal().phase, Phase::RollingBack);
}

#[test]
fn a_lost_reply_is_no_excuse_for_a_canary_that_then_never_comes_up() {
    let mut bench = Bench::new(spec(1), two_old_vms());
    let naming = bench.act_until_vms_are_concerned();
    bench.machine.record(&naming, Outcome::Unknown("no reply".into()), bench.now);
    bench.show("a", NEW, Recreating).act();
    bench.after(600).act();
    assert_eq!(bench.journal().phase, Phase::RollingBack);
}

#[test]
fn a_journal_that_keeps_being_erased_ends_the_run_with_the_group_stopped() {
    let mut bench = Bench::new(by_google(spec(1)), two_old_vms());
    for _ in 0..3 {
        assert_eq!(bench.after(A_WHILE).act(), "wait");
        bench.group["description"] = json!("");
    }
    bench.act();
    assert!(bench.after(A_WHILE).act().contains("kept erasing the journal"));
    assert_eq!(bench.group["updatePolicy"]["type"], "OPPORTUNISTIC");
}

#[test]
fn a_closing_patch_that_failed_is_sent_again_although_the_group_never_had_a_journal() {
    let mut bench = Bench::new(Spec { goal: Goal::Unstage, ..spec(1) }, two_old_vms());
    let patch = bench.next();
    bench.machine.record(&patch, Outcome::Unknown("503".into()), bench.now);
    assert_eq!(bench.next(), patch);
}

#[test]
fn a_scale_in_lowers_the_second_version_to_the_stages_share() {
    let stages = vec![stage(Extent::Percent(50), 60), stage(Extent::All, 0)];
    let vms: Vec<_> = (0..10).map(|number| vm(&number.to_string(), OLD, Serving)).collect();
    let mut bench = Bench::new(Spec { stages, ..by_google(spec(1)) }, vms);
    bench.act();
    bench.vms.truncate(4);
    bench.group["targetSize"] = json!(4);
    bench.show("0", NEW, Serving).act();
    assert_eq!(bench.group["updatePolicy"]["type"], "OPPORTUNISTIC");
    bench.after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"], json!({ "fixed": 2 }));
    assert_eq!(bench.group["updatePolicy"]["type"], "PROACTIVE");
}

#[test]
fn after_an_earlier_run_no_vm_is_taken_while_several_have_yet_to_be_verified() {
    let vms = [vm("a", OLD, Verifying), vm("b", OLD, Verifying)];
    let mut bench = Bench::new(Spec { follows_a_run: true, ..spec(1) }, vms);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.show("a", OLD, Serving).act(), "update b");
}

#[test]
fn a_group_that_grows_before_its_empty_release_is_closed_must_still_pass_the_gates() {
    let mut spec = Spec { stages: vec![stage(Extent::All, 60)], ..spec(1) };
    spec.journal.is_empty = true;
    let mut bench = Bench::new(spec, []);
    let closes = |command: &Command| matches!(command, Command::Patch(body) if body["description"] == "");
    loop {
        let command = bench.next();
        if closes(&command) {
            bench.machine.record(&command, Outcome::Unknown("no answer".into()), bench.now);
            break;
        }
        if let Command::Patch(body) = &command {
            merge(&mut bench.group, body);
        }
        bench.machine.record(&command, Outcome::Done, bench.now);
    }
    bench.group["targetSize"] = json!(1);
    assert_eq!(bench.show("a", NEW, Is::Verifying).act(), "wait");
}

#[test]
fn a_hold_waits_for_the_list_to_show_the_last_vm_that_google_began_on() {
    let mut bench = Bench::new(Spec { rolls_back: false, ..by_google(spec(1)) }, two_old_vms());
    bench.act();
    bench.group["status"] = json!({ "versionTarget": { "isReached": false } });
    bench.group["currentActions"] = json!({ "none": 1, "recreating": 1 });
    assert_eq!(bench.show("a", NEW, StockedOut).act(), "wait");
    assert_eq!(bench.show("b", NEW, Verifying).after(A_WHILE).act(), ended(Ending::Held));
    assert_eq!(bench.machine.status().updated, 2);
}

#[test]
fn a_release_has_not_stalled_although_its_first_list_lacked_the_vms_of_a_resize() {
    let mut bench = Bench::new(spec(1), [vm("a", OLD, Serving)]);
    bench.group["targetSize"] = json!(6);
    bench.act();
    for name in ["b", "c", "d", "e", "f"] {
        bench.show(name, OLD, Serving);
    }
    assert_eq!(bench.after(A_WHILE).act(), "update a");
    bench.show("a", NEW, Recreating).act();
    bench.show("a", NEW, Serving).after(400).act();
    bench.after(400).act();
    assert!(bench.machine.failure().is_none());
}

#[test]
fn a_vm_that_a_change_of_settings_may_have_restarted_counts_against_the_budget() {
    let mut bench = Bench::new(spec(1), [vm("a", OLD, Verifying), vm("b", OLD, Verifying)]);
    bench.group["status"] = json!({ "allInstancesConfig": { "effective": false } });
    bench.group["currentActions"] = json!({ "verifying": 2 });
    assert_eq!(bench.act(), "wait");
}

#[test]
fn a_vm_is_not_named_again_when_a_late_list_shows_the_update_before_ours() {
    let mut bench = Bench::new(spec(1), [vm("a", OLD, Serving)]);
    assert_eq!(bench.act(), "update a");
    bench.group["currentActions"] = json!({ "recreating": 1 });
    assert_eq!(bench.show("a", "unstaged", Recreating).after(2).act(), "wait");
}

#[test]
fn a_stage_whose_first_patch_is_held_up_takes_the_size_that_the_group_has_by_then() {
    let mut spec = by_google(spec(1));
    spec.stages.insert(0, stage(Extent::Count(2), 60));
    let mut bench = Bench::new(spec, [vm("a", OLD, Serving)]);
    for outcome in [Outcome::Done, Outcome::Conflict("412".into())] {
        let command = bench.next();
        bench.machine.record(&command, outcome, bench.now);
    }
    bench.group["targetSize"] = json!(3);
    bench.show("b", OLD, Serving).show("c", OLD, Serving).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 2);
}

#[test]
fn a_release_that_starts_over_counts_its_vms_only_after_its_stop_has_landed() {
    let mut spec = by_google(spec(1));
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    let mut bench = Bench::new(spec, [vm("a", NEW, Serving), vm("b", OLD, Serving), vm("c", OLD, Serving)]);
    bench.act();
    bench.group["description"] = json!("");
    for _ in 0..4 {
        let command = bench.after(10).next();
        let outcome =
            if matches!(command, Command::Patch(_)) { Outcome::Conflict("412".into()) } else { Outcome::Done };
        bench.machine.record(&command, outcome, bench.now);
    }
    bench.show("b", NEW, Serving).act();
    bench.after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 2);
}

#[test]
fn a_vm_that_ends_its_earlier_boot_under_the_new_versions_name_has_not_gone_down() {
    let mut bench = Bench::new(spec(1), [vm("a", OLD, Is::Recreating)]);
    bench.group["currentActions"] = json!({ "recreating": 1 });
    assert_eq!(bench.act(), "update a");
    for is in [Is::Recreating, Verifying, Is::Recreating] {
        bench.show("a", NEW, is).after(1).act();
    }
    assert!(bench.machine.failure().is_none());
}
