//! Only evidence about a release condemns it.

use super::*;

#[test]
fn a_long_min_ready_is_no_stall() {
    for mut first in Program::both_ways() {
        first.policy.min_ready = 700;
        let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("v2")).ending(End::Timeout(3 * 3600))]));
        run.assert_succeeded();
    }
}

#[test]
fn a_new_vm_that_reads_unhealthy_until_it_is_verified_has_not_failed() {
    for first in Program::both_ways() {
        let scenario = Scenario::of(first.clone(), [Step::up(&first.on("v2"))]);
        let [run] = play(scenario.under(json!({ "newVmHealth": "unhealthy" })));
        run.assert_succeeded();
    }
}

#[test]
fn an_outage_or_a_stockout_is_named_and_gets_no_release_refused() {
    let outage = Event::Outage("applyUpdates", Fault::Status(503), 1500);
    for (event, name) in [(outage, "503"), (Event::Obstacle("stockout", 300), "ZONE_RESOURCE_POOL_EXHAUSTED")] {
        let first = Program::by_name();
        let hindered = Step::up(&first.on("v2")).with(Moment::Mutation(1), event).then_pause(1500);
        let [hindered, again] = play(Scenario::of(first.clone(), [hindered, Step::up(&first.on("v2"))]));
        hindered.assert_failed(&[name]);
        again.assert_succeeded();
    }
}

#[test]
fn a_release_that_has_failed_is_tried_again_under_another_health_check() {
    let first = Program::usual();
    let next = first.on("v2");
    let condemned = Step::up(&next).with(IN_A_BAKE, Event::Vm("sicken", Victim::Released));
    let mended = Step::up(&Program { health_check: Some("ready"), ..next.clone() });
    let [_, refused, mended] = play(Scenario::of(first, [condemned, Step::up(&next), mended]));
    refused.assert_failed(&["has failed its gate before"]);
    mended.assert_succeeded();
}

#[test]
fn a_scale_in_during_a_stage_is_no_stall() {
    let mut first = Program { kind: Kind::Autoscaled, size: 12, ..Program::usual() };
    first.policy.min_ready = 300;
    let step = Step::up(&first.on("v2")).with(Moment::Status("stage 3/3: 10/12", 0), Event::Scale(4));
    let [run] = play(Scenario::of(first, [step.ending(End::Timeout(3 * 3600))]));
    run.assert_succeeded();
    assert_eq!(run.vms_on("v2"), 4);
}
