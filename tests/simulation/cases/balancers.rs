//! `loadBalancerHealth`, and connection draining.

use super::*;

/// One group for each way in which VMs then move: a surge by name, by name in place, and a second version in steps.
fn watching() -> [Program; 3] {
    let autoscaled = |program| Program { kind: Kind::Autoscaled, ..program };
    let mut in_steps = autoscaled(Program::usual());
    in_steps.policy.unavailable = Amount::Fixed(1);
    [Program::usual(), Program::by_name(), in_steps].map(|one| one.staged(|rollout| rollout.asks_balancer = true))
}

fn without_stages(program: Program) -> Program {
    program.staged(|rollout| rollout.stages.clear())
}

#[test]
fn a_release_that_is_alive_but_not_ready_gets_no_more_vms_than_the_budget_although_it_has_no_stages() {
    for (first, budget) in watching().map(without_stages).into_iter().zip([2, 1, 1]) {
        let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on(NOT_READY))]).behind_balancer(0));
        run.assert_failed(&["UNHEALTHY in backend service front for 6m", "It was rolled back", "refused from now on"]);
        assert_eq!((run.moves_to(NOT_READY), run.vms_on("v1")), (budget, 6));
    }
}

#[test]
fn without_the_setting_the_same_release_takes_the_group_and_the_preview_has_said_how_to_stop_that() {
    let first = Program::usual();
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on(NOT_READY))]).behind_balancer(0));
    assert_mentions(run.previewed(), &["behind backend service front", "set rollout.loadBalancerHealth"]);
    assert_eq!(run.vms_on(NOT_READY), 6);
}

#[test]
fn vms_that_take_minutes_to_warm_up_are_waited_for_whatever_the_balancer_says_of_their_earlier_boot() {
    for mut first in watching() {
        if first.policy.unavailable != Amount::Fixed(0) {
            (first.policy.recreates, first.policy.surge) = (true, Amount::Fixed(0));
        }
        let scenario = Scenario::of(first.clone(), [Step::up(&first.on(WARMS_UP))]).behind_balancer(0);
        let [run] = play(scenario.under(json!({ "balancerLagSec": 60, "recreateKeepsId": true })));
        run.assert_succeeded();
        assert_mentions(&run.said(), &["1 VM UNHEALTHY in backend service front; stage 1/3"]);
        assert!(run.end.vms.iter().all(|vm| vm["ready"] == true), "{:?}", run.end.vms);
    }
}

#[test]
fn the_preview_warns_where_only_google_can_surge() {
    let first = Program { kind: Kind::Autoscaled, ..Program::usual() }.staged(|rollout| rollout.asks_balancer = true);
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("v2"))]).behind_balancer(0));
    assert_mentions(run.previewed(), &["before a load balancer sends it traffic; set updatePolicy.minReadySec"]);
    run.assert_succeeded();
}

#[test]
fn draining_that_outlasts_the_usual_deadline_is_no_stall_and_is_in_the_preview() {
    let mut first = Program::by_name();
    (first.policy.recreates, first.policy.surge) = (true, Amount::Fixed(0));
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("v2"))]).behind_balancer(1200));
    assert_mentions(
        run.previewed(),
        &["taking at least 24m", "holds each replaced VM for 20m and up to a minute more, which can add 2h 6m"],
    );
    run.assert_succeeded();
    assert!(run.seconds > 6 * 1200, "{}", run.seconds);
}

#[test]
fn no_release_begins_while_no_balancer_uses_the_group_but_a_hotfix_does() {
    let [first, ..] = watching();
    let hotfix = Step { switches: "skip-bake", ..Step::up(&first.on("v2")) };
    let without = first.clone().staged(|rollout| rollout.asks_balancer = false);
    let scenario = Scenario::of(first.clone(), [Step::up(&first.on("v2")), hotfix]);
    let [refused, hotfix] = play(Scenario { last: Some(without), ..scenario });
    refused.assert_failed(&["the group is in no backend service"]);
    assert_eq!(refused.moves(), [""; 0]);
    hotfix.assert_succeeded();
    assert_mentions(&hotfix.said(), &["so this release does without it"]);
}

#[test]
fn a_balancer_that_cannot_be_asked_holds_the_release_up_blames_nothing_and_lets_it_go_back() {
    for first in watching() {
        let outage = |seconds| Event::Outage("getHealth", Fault::Status(503), seconds);
        let brief = Step::up(&first.on("v2")).with(IN_A_BAKE, outage(100));
        let lasting = Step::up(&first.on("v3")).with(IN_A_BAKE, outage(9000));
        let [brief, lasting] = play(Scenario::of(first, [brief, lasting]).behind_balancer(0));
        brief.assert_succeeded();
        lasting.assert_failed(&["the load balancers could not be asked", "It was rolled back", "tries it again"]);
        assert_eq!((lasting.moves_to("v3"), lasting.vms_on("v2")), (1, 6));
    }
}

#[test]
fn a_preempted_vm_fails_no_release_although_the_balancer_sees_it_first_and_there_is_none_to_replace_it() {
    for first in watching() {
        let step = Step::up(&first.on("v2"))
            .with(IN_A_BAKE, Event::Vm("preempt", Victim::Released))
            .with(IN_A_BAKE, Event::Obstacle("stockout", 300));
        let mut scenario = Scenario::of(first, [step]).behind_balancer(0);
        scenario.conditions.is_spot = true;
        let [run] = play(scenario.under(json!({ "listLagSec": 10, "downVmAtBalancer": "unhealthy" })));
        run.assert_succeeded();
        assert_mentions(&run.said(), &["1 VM preempted"]);
    }
}
