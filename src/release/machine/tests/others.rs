//! Earlier runs, later runs, and what Google does by itself meanwhile.

use super::Is::{Recreating, Serving, Settling, Starting, Unhealthy, Verifying};
use super::*;
use crate::release::Request;

fn resuming(spec: Spec) -> Spec {
    Spec { follows_a_run: true, ..spec }
}

#[test]
fn a_run_takes_the_group_over_again_from_an_earlier_one_that_missed_it() {
    let mut bench = Bench::new(resuming(spec(1)), [vm("a", OLD, Serving)]);
    let earlier = Journal { run: Some("earlier".into()), ..spec(1).journal };
    for _ in 0..2 {
        bench.set_journal(&earlier);
        assert_eq!((bench.act().as_str(), bench.journal().run.as_deref()), ("wait", Some("this-run")));
    }
    bench.set_journal(&Journal { run: Some("later".into()), ..earlier });
    assert_eq!(bench.act(), ended(Ending::TakenOver));
}

#[test]
fn a_run_that_has_let_go_does_not_write_over_what_another_has_left() {
    let mut bench = Bench::new(Spec { goal: Goal::Hold, ..resuming(spec(1)) }, [vm("a", NEW, Serving)]);
    assert_eq!((bench.act().as_str(), bench.journal().run), ("wait", None));
    bench.set_journal(&Journal { passed: 7, ..bench.journal() });
    assert_eq!((bench.after(A_WHILE).act(), bench.journal().passed), (ended(Ending::TakenOver), 7));
}

#[test]
fn no_canary_is_sized_by_a_list_that_may_lack_the_vms_of_an_earlier_run() {
    let mut spec = resuming(by_google(spec(1)));
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    let mut bench = Bench::new(spec, ["a", "b", "c"].map(|name| vm(name, OLD, Serving)));
    bench.act();
    assert_eq!(bench.group["updatePolicy"]["type"], "OPPORTUNISTIC");
    bench.show("a", NEW, Serving).show("b", NEW, Serving).after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 2);
}

#[test]
fn a_vm_of_another_wave_that_an_earlier_run_may_have_taken_down_counts_against_the_budget() {
    let mut spec = resuming(spec(1));
    spec.stages.insert(0, stage(Extent::Zones(["a".to_owned()].into()), 0));
    let mut elsewhere = vm("b", OLD, Verifying);
    elsewhere.instance = "zones/b/instances/b".into();
    let mut bench = Bench::new(spec, [vm("a", OLD, Verifying), elsewhere]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
}

#[test]
fn without_a_health_check_a_booting_vm_is_not_free_to_take() {
    let mut bench = Bench::new(Spec { health_check: None, ..spec(0) }, [vm("a", OLD, Recreating)]);
    bench.group["currentActions"] = json!({ "recreating": 1 });
    assert_eq!((bench.act().as_str(), bench.size()), ("wait", 2));
}

#[test]
fn a_way_back_takes_no_booting_vm_for_one_that_had_failed_before() {
    let mut good = vm("a", OLD, Starting);
    good.version.instance_template = "v1".into();
    let same_content = SameContent { templates: ["v1".to_owned()].into(), ..SameContent::default() };
    let mut bench = Bench::new(Spec { same_content, ..spec(1) }, [good, vm("b", "mig-4567abcd", Serving)]);
    bench.group["currentActions"] = json!({ "none": 1, "verifying": 1 });
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.show("a", NEW, Starting).after(A_WHILE).act(), "wait");
    assert_eq!(bench.after(60).act(), "update b");
}

#[test]
fn a_vm_that_has_passed_its_check_and_is_recreated_by_someone_else_gets_no_release_refused() {
    let mut bench = Bench::new(Spec { rolls_back: false, ..spec(1) }, [vm("a", OLD, Serving)]);
    bench.act();
    for is in [Starting, Settling, Recreating] {
        bench.show("a", NEW, is).act();
        bench.after(70);
    }
    assert!(!bench.machine.failure().unwrap().blames_release);
}

#[test]
fn stages_that_passed_in_an_empty_group_count_for_nothing_once_it_has_vms() {
    let mut spec = spec(1);
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    spec.journal = Journal { is_empty: true, passed: 1, ..spec.journal };
    let mut bench = Bench::new(spec, [vm("a", NEW, Serving)]);
    bench.act();
    assert_eq!((bench.journal().passed, bench.journal().is_empty), (0, false));
}

#[test]
fn a_resumed_rollback_keeps_the_last_serving_vm_while_none_serves_with_the_last_good_configuration() {
    for (other, expected) in [(Unhealthy, "wait"), (Serving, "update a")] {
        let mut spec = Spec { goal: Goal::RollBack, ..resuming(spec(1)) };
        spec.journal.phase = Phase::RollingBack;
        let mut bench = Bench::new(spec, [vm("a", NEW, Serving), vm("b", OLD, Unhealthy), vm("c", OLD, other)]);
        bench.act();
        assert_eq!(bench.after(A_WHILE).act(), expected);
    }
}

/// A run with a canary of one VM, whose first patch loses to one of the earlier run's.
fn about_to_take_over(mut spec: Spec, passed: usize) -> (Bench, Journal) {
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    spec.journal.passed = passed;
    spec.found_release = Some(RELEASE.into());
    let earlier = Journal { run: Some("earlier".into()), ..spec.journal.clone() };
    let mut bench = Bench::new(resuming(spec), [vm("a", NEW, Serving), vm("b", OLD, Serving), vm("c", OLD, Serving)]);
    bench.set_journal(&earlier);
    for outcome in [Outcome::Done, Outcome::Conflict("412".into())] {
        let command = bench.next();
        bench.machine.record(&command, outcome, bench.now);
    }
    bench.after(A_WHILE);
    (bench, earlier)
}

#[test]
fn the_vms_that_an_earlier_run_moves_just_before_a_late_takeover_are_not_moved_back() {
    let (mut bench, earlier) = about_to_take_over(by_google(spec(1)), 0);
    bench.set_journal(&Journal { passed: 1, ..earlier });
    bench.group["versions"] = json!([{ "instanceTemplate": "v2", "name": NEW }]);
    bench.act();
    assert_eq!(bench.group["updatePolicy"]["type"], "OPPORTUNISTIC");
    bench.show("b", NEW, Serving).after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 2);
}

#[test]
fn stages_stay_passed_only_if_the_journal_still_says_so_at_the_takeover() {
    for (phase, passed) in [(Some(Phase::Baking), 1), (Some(Phase::RollingBack), 0), (None, 0)] {
        let (mut bench, earlier) = about_to_take_over(spec(1), 1);
        match phase {
            Some(phase) => bench.set_journal(&Journal { phase, ..earlier }),
            None => bench.group["description"] = json!(""),
        }
        bench.act();
        assert_eq!(bench.journal().passed, passed, "{phase:?}");
    }
}

#[test]
fn a_canary_leaves_room_for_its_vm_that_an_unfinished_rollback_is_replacing() {
    let mut spec = resuming(by_google(spec(0)));
    spec.stages.insert(0, stage(Extent::Count(2), 60));
    let mut bench = Bench::new(spec, [vm("a", NEW, Serving), vm("b", OLD, Serving), vm("c", OLD, Serving)]);
    bench.show("substitute", OLD, Verifying).act();
    bench.after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 1);
    bench.vms.remove(0);
    bench.act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 2);
}

#[test]
fn a_wave_that_vms_outside_it_block_says_so_and_what_to_do() {
    let mut spec = Spec { rolls_back: false, ..spec(1) };
    spec.stages.insert(0, stage(Extent::Zones(["a".to_owned()].into()), 0));
    let mut elsewhere = vm("b", OLD, Unhealthy);
    elsewhere.instance = "zones/b/instances/b".into();
    let mut bench = Bench::new(spec, [vm("a", OLD, Serving), elsewhere]);
    assert_eq!(bench.act(), "wait");
    bench.after(600).act();
    assert!(bench.machine.failure().unwrap().details.concat().contains("Raise that above 1, or release without"));
}

#[test]
fn a_way_back_mends_the_vms_that_are_down_before_it_refreshes_others() {
    let mut good = vm("a", OLD, Serving);
    good.version.instance_template = "v1".into();
    let same_content = SameContent { templates: ["v1".to_owned()].into(), ..SameContent::default() };
    let mut spec = Spec { same_content, ..spec(1) };
    spec.journal.superseded = vec!["4567abcd".into()];
    let mut bench = Bench::new(spec, [good, vm("b", "mig-4567abcd", Unhealthy)]);
    bench.group["status"] = json!({ "allInstancesConfig": { "effective": false, "currentRevision": "an operator's" } });
    assert_eq!(bench.act(), "update b");
    assert_eq!(bench.show("b", NEW, Recreating).act(), "wait");
    assert_eq!(bench.show("b", NEW, Serving).act(), "update a");
}

#[test]
fn a_run_takes_over_an_empty_group_whose_stages_it_passes_at_once() {
    let mut spec = Spec { found_release: Some(RELEASE.into()), ..resuming(spec(1)) };
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    spec.journal.is_empty = true;
    let earlier = Journal { run: None, ..spec.journal.clone() };
    let mut bench = Bench::new(spec, []);
    bench.set_journal(&earlier);
    let search = bench.next();
    bench.machine.record(&search, Outcome::Done, bench.now);
    assert!(matches!(bench.next(), Command::Patch(_)));
}

#[test]
fn a_bake_that_has_passed_in_an_empty_group_is_repeated_once_the_group_has_vms() {
    // The second is how a group waits for the others of its fleet.
    for (phase, promoted) in [(Phase::AwaitingApproval, false), (Phase::Baking, true)] {
        let mut spec = spec(1);
        spec.stages.insert(0, stage(Extent::Count(1), 60));
        spec.journal = Journal { is_empty: true, phase, promoted, ..spec.journal };
        let mut bench = Bench::new(spec, [vm("a", NEW, Serving)]);
        bench.act();
        bench.after(A_WHILE).act();
        bench.act();
        assert_eq!((bench.journal().passed, bench.machine.bake_left().as_secs()), (0, 60));
    }
}

#[test]
fn a_release_that_an_earlier_run_begins_just_before_a_late_takeover_is_not_rolled_back() {
    let spec = Spec { rolls_back_superseded: true, ..by_google(spec(1)) };
    let (mut bench, earlier) = about_to_take_over(spec, 0);
    bench.set_journal(&earlier);
    let canary = json!({ "instanceTemplate": "v2", "name": NEW, "targetSize": { "fixed": 1 } });
    bench.group["versions"] = json!([{ "instanceTemplate": "v1" }, canary]);
    bench.act();
    assert_eq!(bench.group["versions"][1], canary);
}

#[test]
fn a_canary_keeps_its_vm_that_was_still_being_made_when_the_run_before_was_stopped() {
    let mut spec = resuming(by_google(spec(0)));
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    let mut bench = Bench::new(spec, [vm("a", OLD, Serving), vm("b", OLD, Serving)]);
    bench.show("substitute", NEW, Verifying).act();
    bench.after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 1);
}

/// A release whose first patch has had this outcome.
fn planned(outcome: Outcome) -> Bench {
    let mut bench = Bench::new(by_google(spec(1)), [vm("a", OLD, Serving), vm("b", OLD, Serving)]);
    bench.machine.spec.planned_for = Group::from_reply(&bench.group).ok();
    for outcome in [Outcome::Done, outcome] {
        let command = bench.next();
        bench.machine.record(&command, outcome, bench.now);
    }
    bench
}

#[test]
fn a_change_by_someone_else_before_the_first_patch_ends_the_run_and_opens_no_release() {
    let mut bench = planned(Outcome::Unknown("503".into()));
    bench.group["versions"] = json!([{ "instanceTemplate": "v9" }]);
    assert_eq!(bench.act(), ended(Ending::Overruled("changed the group's versions".into())));
    bench.stop();
    assert_eq!(bench.group["description"], Json::Null);
}

#[test]
fn a_release_that_is_condemned_just_before_a_late_takeover_stays_so() {
    let blamed = |phase| Journal { phase, refusal: Some("health-key".into()), ..spec(1).journal };
    let aborted = Journal { request: Some(Request::Abort), ..spec(1).journal };
    let cases = [
        (blamed(Phase::Held), Phase::Held),
        (blamed(Phase::RollingBack), Phase::RollingBack),
        (aborted, Phase::RollingBack),
    ];
    for (live, phase) in cases {
        let mut bench = planned(Outcome::Conflict("412".into()));
        bench.set_journal(&Journal { run: Some("earlier".into()), ..live });
        bench.show("a", NEW, Serving).act();
        assert_eq!((bench.journal().phase, bench.journal().refusal.is_some()), (phase, true));
    }
}

#[test]
fn a_canary_keeps_the_vms_that_an_unfinished_rollback_has_not_begun_to_replace() {
    let mut spec = resuming(by_google(spec(0)));
    spec.stages.insert(0, stage(Extent::Count(1), 60));
    let mut bench = Bench::new(spec, ["a", "b", "c"].map(|name| vm(name, NEW, Serving)));
    bench.show("substitute", OLD, Verifying).act();
    bench.after(A_WHILE).act();
    assert_eq!(bench.group["versions"][1]["targetSize"]["fixed"], 2);
}

#[test]
fn a_run_whose_first_patch_got_no_answer_gives_way_to_one_that_has_come_since() {
    let mut bench = planned(Outcome::Unknown("no reply".into()));
    bench.set_journal(&Journal { run: Some("later".into()), ..spec(1).journal });
    assert_eq!(bench.act(), ended(Ending::TakenOver));
}

#[test]
fn a_vm_that_a_superseded_release_has_left_down_with_the_same_content_uses_the_budget_up() {
    let mut down = vm("a", "mig-4567abcd", Unhealthy);
    down.version.instance_template = "v2".into();
    let same_content = SameContent { templates: ["v2".to_owned()].into(), ..SameContent::default() };
    let mut spec = Spec { same_content, max_unhealthy: Amount::Fixed(1), ..spec(1) };
    spec.journal.superseded = vec!["4567abcd".into()];
    let mut bench = Bench::new(spec, [down, vm("b", OLD, Serving)]);
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.show("a", NEW, Unhealthy).after(A_WHILE).act(), "wait");
}
