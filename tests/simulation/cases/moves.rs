//! Capacity, containment, stopping, and moving each VM once.

use super::*;

#[test]
fn a_new_health_check_does_not_make_every_vm_free_to_take() {
    let first = Program::by_name();
    let next = Program { health_check: Some("ready"), ..first.on("v2") };
    let [run] = play(Scenario::of(first, [Step::up(&next)]));
    run.assert_succeeded();
    let batches =
        run.sent("applyUpdatesToInstances").into_iter().map(|body| body["instances"].as_array().unwrap().len());
    assert_eq!(batches.collect::<Vec<_>>(), [1; 6]);
}

#[test]
fn a_fix_after_an_interrupted_last_stage_is_not_built_on_the_bad_version() {
    let first = Program::usual();
    let bad = Step::up(&first.on("errors")).ending(End::CtrlC(Moment::Status("stage 3/3", 10)));
    let [bad, fix] = play(Scenario::of(first.clone(), [bad, Step::up(&first.on("v2"))]));
    assert_eq!(bad.end.status()["stage"], 3);
    fix.assert_succeeded();
    assert_eq!((fix.moves_to("errors"), fix.vms_on("v2")), (0, 6));
}

#[test]
fn a_hold_in_the_last_stage_stops_a_proactive_group() {
    let first = Program { size: 12, ..Program::usual() }.staged(|rollout| rollout.on_failure = Some("HOLD"));
    let sickens = Event::Vm("sicken", Victim::Released);
    let step = Step::up(&first.on("v2")).with(Moment::Status("stage 3/3", 0), sickens).then_pause(3600);
    let [run] = play(Scenario::of(first, [step]));
    run.assert_failed(&["failed at stage 3", &format!("held: {} of 12", run.moves_to("v2"))]);
    assert!(run.moves_to("v2") < 12);
}

#[test]
fn a_release_whose_final_wait_was_cancelled_does_not_run_again_and_can_be_taken_back() {
    let changes: [fn(&mut Content); 3] = [
        |content| content.version_name = Some("green"),
        |content| content.recreate = Some(1),
        |content| content.label = Some(1),
    ];
    let first = Program { waits: true, ..Program::usual() }.bringing(|content| content.recreate = Some(0));
    for change in changes {
        let next = first.bringing(change);
        // A VM that is deleted as the release closes keeps the final wait going.
        let cancelled = Step::up(&next)
            .with(Moment::Closed(0), Event::Vm("delete", Victim::Old))
            .ending(End::CtrlC(Moment::Closed(15)));
        let [run, again] = play(Scenario::of(first.clone(), [cancelled.clone(), Step::up(&next)]));
        run.assert_failed(&["cancelled"]);
        again.assert_succeeded();
        // The one VM makes up for the deleted one.
        assert_eq!((run.moves().len(), again.moves().len()), (6, 1));

        let [_, revert] = play(Scenario::of(first.clone(), [cancelled, Step::up(&first)]));
        revert.assert_succeeded();
        assert_eq!(revert.end.group["allInstancesConfig"]["properties"]["labels"], Json::Null);
    }
}

#[test]
fn a_template_that_is_given_by_its_number_reaches_each_vm_once() {
    for first in Program::both_ways() {
        let next = Program { by_number: true, ..first.on("v2") };
        let [run] = play(Scenario::of(first, [Step::up(&next)]));
        run.assert_succeeded();
        assert_eq!(run.moves(), ["v2"; 6]);
    }
}

#[test]
fn a_late_list_moves_no_vm_twice() {
    for lag in [1.5, 12.0] {
        let mut first = Program::by_name();
        (first.policy.recreates, first.policy.surge) = (true, Amount::Fixed(0));
        let mut scenario = Scenario::of(first.clone(), [Step::up(&first.on("v2"))]).under(json!({ "listLagSec": lag }));
        scenario.conditions.poll = None;
        let [run] = play(scenario);
        run.assert_succeeded();
        assert_eq!(run.moves(), ["v2"; 6]);
    }
}

#[test]
fn a_disks_delete_rule_changes_in_place_and_the_preview_says_so() {
    let mut staged = Program { kind: Kind::Stateful, ..Program::by_name() };
    staged.policy = Policy { proactive: true, recreates: true, surge: Amount::Fixed(0), ..staged.policy };
    for first in [Program { rollout: None, ..staged.clone() }, staged] {
        let next = Program { deletes_disks: true, ..first.clone() };
        let [run] = play(Scenario::of(first, [Step::up(&next).then_pause(600)]));
        run.assert_succeeded();
        assert_mentions(run.previewed(), &["no VM is touched"]);
        assert_eq!(run.moves(), [] as [&str; 0]);
    }
}

fn surging(kind: Kind) -> Program {
    let usual = Program::usual();
    let policy = Policy { proactive: false, surge: Amount::Fixed(3), ..usual.policy.clone() };
    Program { is_regional: kind == Kind::Flexible, kind, policy, ..usual }
}

#[test]
fn a_release_by_name_goes_through_at_full_capacity() {
    let labelled = Program::usual().bringing(|content| content.label = Some(1));
    let [plain, flexible] = [Kind::Plain, Kind::Flexible].map(surging);
    for (next, first) in [(labelled, Program::usual()), (plain.on("v2"), plain), (flexible.on("v2"), flexible)] {
        let [run] = play(Scenario::of(first, [Step::up(&next)]));
        run.assert_succeeded();
        assert_eq!((run.moves().len(), &run.end.group["targetSize"]), (6, &json!(6)));
        assert!(run.sent("applyUpdatesToInstances").is_empty());
    }
}

#[test]
fn a_surge_that_is_interrupted_at_any_request_leaves_no_extra_vm_after_the_next_run() {
    let first = surging(Kind::Plain);
    for request in 1..=8 {
        for end in [End::Kill, End::CtrlC] {
            for next in [first.on("v2"), first.clone()] {
                let cut_off = Step::up(&first.on("v2")).ending(end(Moment::Mutation(request)));
                let [_, run] = play(Scenario::of(first.clone(), [cut_off, Step::up(&next).refreshed()]));
                run.assert_succeeded();
                assert_eq!((run.vms_on(next.content.template), &run.end.group["targetSize"]), (6, &json!(6)));
            }
        }
    }
}

#[test]
fn a_release_that_can_neither_surge_nor_take_a_vm_down_is_refused_in_preview() {
    let from_standby = Program { scales_from_standby: true, ..surging(Kind::Standby) };
    let mut in_place = surging(Kind::Plain);
    in_place.policy.action = "REFRESH";
    let scenario_of = |first: Program| Scenario::of(first.clone(), [Step::up(&first.on("v2"))]);
    for (first, cause) in
        [(surging(Kind::Autoscaled), "autoscaler"), (from_standby, "standby pool"), (in_place, "in place")]
    {
        let [run] = play(scenario_of(first));
        assert_mentions(run.preview.as_ref().unwrap_err(), &[cause, "set updatePolicy.maxUnavailableFixed to 1"]);
        run.assert_failed(&[cause]);
        assert!(run.sent("patch").is_empty());
    }
}

#[test]
fn dropping_rollout_during_a_rollback_brings_in_a_template_that_is_given_by_its_number() {
    let first = Program::usual();
    let next = Program { by_number: true, ..first.on("v4") };
    let failing = Step::up(&next)
        .with(IN_A_BAKE, Event::Operator(Edit::Request("abort")))
        .ending(End::CtrlC(Moment::Status("rolling back", 5)));
    let unstaged = Step::up(&Program { rollout: None, waits: true, ..next });
    let [_, run] = play(Scenario::of(first, [failing, unstaged]));
    run.assert_succeeded();
    assert_mentions(run.end.group["versions"][0]["instanceTemplate"].as_str().unwrap(), &["/v4"]);
}

#[test]
fn a_release_that_follows_an_unfinished_update_moves_no_vm_to_that_update_first() {
    let first = Program::usual();
    let unstaged = Step::up(&Program { rollout: None, ..first.on("v2") });
    let [_, run] = play(Scenario::of(first.clone(), [unstaged, Step::up(&first.on("v3"))]));
    run.assert_succeeded();
    assert_eq!((run.moves_to("v2"), run.vms_on("v3")), (0, 6));
}

#[test]
fn a_canary_that_a_killed_run_left_is_stopped_before_a_revert_shrinks_the_group() {
    let first = Program::usual();
    let killed = Step::up(&first.on("v2")).ending(End::Kill(IN_A_BAKE));
    let revert = Step::up(&Program { size: 2, ..first.clone() }).refreshed();
    let [_, revert] = play(Scenario::of(first, [killed, revert]));
    revert.assert_succeeded();
    assert_eq!(revert.sent("patch")[0]["updatePolicy"]["type"], "OPPORTUNISTIC");
    assert_eq!(revert.moves_to("v2"), 0);
}
