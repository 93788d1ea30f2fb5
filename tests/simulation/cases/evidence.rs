//! A gate passes only on evidence.

use super::*;

#[test]
fn a_tolerated_failure_of_the_only_canary_passes_no_stage() {
    let first = Program::usual().staged(|rollout| rollout.max_unhealthy = 1);
    let step = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Vm("sicken", Victim::Released));
    let [run] = play(Scenario::of(first, [step]));
    run.assert_failed(&["failed at stage 1 of 3"]);
    assert_eq!((run.moves_to("v2"), run.vms_on("v2")), (1, 0));
}

#[test]
fn a_canary_that_stops_passes_no_stage() {
    let first = Program { repairs: false, ..Program::usual() };
    let step = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Vm("stop", Victim::Released));
    let [run] = play(Scenario::of(first, [step]));
    run.assert_failed(&["failed at stage 1 of 3", ": stopped"]);
    assert_eq!(run.moves_to("v2"), 1);
}

#[test]
fn a_canary_that_is_deleted_is_made_up_for_and_baked_anew() {
    for first in Program::both_ways() {
        let step = Step::up(&first.on("v2")).with(Moment::Status("baking", 90), Event::Vm("delete", Victim::Released));
        let [run] = play(Scenario::of(first, [step]));
        run.assert_succeeded();
        let said = run.said();
        let bakes = said.lines().filter(|line| line.starts_with("stage 1/3: 1/5") && line.contains("baking, 2m left"));
        assert!(bakes.count() > 0);
    }
}

#[test]
fn a_group_that_is_scaled_to_nothing_passes_no_stage() {
    let first = Program { kind: Kind::Autoscaled, ..Program::usual() };
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Scale(0))]));
    run.assert_failed(&["failed at stage 1 of 3", "scaled to no VM"]);
}

#[test]
fn a_check_url_is_heard_while_google_is_not() {
    let first = Program::usual().staged(|rollout| rollout.has_check_url = true);
    let outage = Event::Outage("", Fault::Status(503), 200);
    let [run] =
        play(Scenario::of(first.clone(), [Step::up(&first.on("errors")).with(Moment::Status("baking", 0), outage)]));
    run.assert_failed(&["failed at stage 1 of 3", "checkUrls[0]", "rolled back"]);
    assert_eq!(run.moves_to("errors"), 1);
}

#[test]
fn a_scale_in_between_two_runs_skips_no_bake() {
    let stages = vec![(Amount::Percent(20), 300), (Amount::Percent(40), 300)];
    let first =
        Program { kind: Kind::Autoscaled, size: 10, ..Program::usual() }.staged(|rollout| rollout.stages = stages);
    let next = first.on("v2");
    let cancelled = Step::up(&next).with(IN_A_BAKE, Event::Scale(5)).ending(End::CtrlC(IN_A_BAKE)).then_pause(120);
    let scenario = Scenario::of(first, [cancelled, Step::up(&next)]).under(json!({ "scaleInOrder": "oldest" }));
    let [_, run] = play(scenario);
    run.assert_succeeded();
    assert_mentions(&run.said(), &["stage 1/3: 2/5 updated, 2 healthy, baking"]);
    assert!(run.seconds >= 600);
}

#[test]
fn a_startup_script_that_no_vm_will_run_is_warned_of() {
    let mut first = Program::usual();
    first.policy = Policy { action: "REFRESH", unavailable: Amount::Fixed(1), ..first.policy };
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("script"))]));
    for text in [run.previewed(), &run.said()] {
        assert_mentions(text, &["startup script", "RESTART"]);
    }
}

#[test]
fn an_approval_that_nothing_asks_for_is_warned_of() {
    let first = Program::usual();
    let next = first.on("v2").staged(|rollout| rollout.approval = Some("yes".into()));
    let [run] = play(Scenario::of(first, [Step::up(&next)]));
    assert_mentions(run.previewed(), &["rollout.approval"]);
}

#[test]
fn dropping_rollout_to_send_out_a_release_that_has_failed_is_warned_of() {
    for on_failure in ["HOLD", "ROLLBACK"] {
        let first = Program::usual().staged(|rollout| rollout.on_failure = Some(on_failure));
        let bad = first.on("sours");
        let [_, run] = play(Scenario::of(first, [Step::up(&bad), Step::up(&Program { rollout: None, ..bad })]));
        for text in [run.previewed(), &run.said()] {
            assert_mentions(
                text,
                &["has failed its gate before (1 VM with the release failed)", "no gate will stop it"],
            );
        }
    }
}
