use super::Is::{NotReady, Serving, Unhealthy};
use super::*;

const WAIT: u64 = 300;

fn watching(spec: Spec) -> Spec {
    Spec { balancer_wait: Some(Duration::from_secs(WAIT)), rolls_back: false, ..spec }
}

/// Whether the release is blamed, once `a` has had it for too long without becoming ready.
fn blame_beside(other: Is) -> bool {
    let mut bench = Bench::new(watching(spec(1)), [vm("b", OLD, other), vm("a", NEW, NotReady)]);
    bench.act();
    bench.after(A_WHILE).act();
    bench.after(WAIT - 1).act();
    assert!(bench.machine.failure().is_none());
    bench.after(1).act();
    bench.machine.failure().unwrap().blames_release
}

#[test]
fn a_vm_that_is_never_ready_is_blamed_on_the_release_unless_no_old_vm_is_ready_either() {
    assert_eq!([Serving, NotReady].map(blame_beside), [true, false]);
}

#[test]
fn the_old_vm_that_gets_no_traffic_goes_first_and_is_not_free_to_take() {
    let mut bench =
        Bench::new(watching(spec(1)), [vm("a", OLD, Serving), vm("b", OLD, NotReady), vm("c", OLD, NotReady)]);
    assert_eq!(bench.act(), "update b");
}

#[test]
fn nothing_moves_while_the_balancers_cannot_be_asked() {
    let mut bench = Bench::new(watching(spec(1)), [vm("a", OLD, Serving)]);
    bench.balancer_problem = Some("no answer");
    assert_eq!((bench.act().as_str(), bench.machine.status_line().starts_with("no answer; ")), ("wait", true));
    bench.balancer_problem = None;
    assert_eq!(bench.act(), "update a");
}

#[test]
fn a_second_version_grows_only_as_its_vms_become_ready() {
    let mut bench = Bench::new(watching(by_google(spec(1))), ["a", "b", "c"].map(|name| vm(name, OLD, Serving)));
    let mut share_with = |name, is| {
        bench.show(name, NEW, is).act();
        bench.after(A_WHILE).act();
        bench.group["versions"][1]["targetSize"]["fixed"].as_u64()
    };
    let shares =
        [share_with("a", NotReady), share_with("a", Serving), share_with("b", NotReady), share_with("b", Serving)];
    assert_eq!(shares, [Some(1), Some(2), Some(2), None]);
}

#[test]
fn a_percentage_of_failures_is_of_the_stage_and_rounds_down() {
    for (percent, has_failed) in [(24, true), (25, false)] {
        let mut spec = Spec { max_unhealthy: Amount::Percent(percent), rolls_back: false, ..by_google(spec(1)) };
        spec.stages.insert(0, stage(Extent::Count(4), 0));
        let mut bench = Bench::new(spec, Vec::from_iter((0..8).map(|number| vm(&number.to_string(), OLD, Serving))));
        bench.act();
        bench.show("0", NEW, Serving).act();
        bench.show("0", NEW, Unhealthy).act();
        assert_eq!(bench.machine.failure().is_some(), has_failed, "{percent}");
    }
}

#[test]
fn vms_that_an_autoscaler_added_earlier_excuse_none_of_the_stages_own() {
    let mut bench = Bench::new(watching(spec(2)), ["a", "b"].map(|name| vm(name, OLD, Serving)));
    assert_eq!(bench.act(), "update a b");
    bench.group["targetSize"] = json!(3);
    bench.show("a", NEW, Serving).show("c", OLD, Serving).show("b", OLD, Serving).after(A_WHILE).act();
    bench.show("b", NEW, NotReady).show("c", NEW, Serving).after(A_WHILE).act();
    assert_eq!([bench.after(A_WHILE).act(), bench.after(A_WHILE).act()], ["wait", "wait"]);
}
