//! Earlier runs, later runs, and what Google does by itself meanwhile.

use super::Is::{Recreating, Serving, Settling, Starting, Unhealthy, Verifying};
use super::*;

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
