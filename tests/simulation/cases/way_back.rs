//! The way back is open.

use super::*;

#[test]
fn an_old_vm_that_is_sick_stops_neither_a_rollback_nor_a_revert() {
    let sickens = Event::Vm("sicken", Victim::Old);
    for mut first in Program::both_ways() {
        first.policy = Policy { surge: Amount::Fixed(0), unavailable: Amount::Fixed(1), ..first.policy };
        let kind = if first.policy.proactive { "PROACTIVE" } else { "OPPORTUNISTIC" };
        let step = Step::up(&first.on("v2")).with(Moment::Status("baking", 0), sickens);

        let aborted = step.clone().with(Moment::Status("baking", 90), Event::Operator(Edit::Request("abort")));
        let [rollback] = play(Scenario::of(first.clone(), [aborted]));
        rollback.assert_failed(&["It was rolled back"]);

        let cancelled = step.ending(End::CtrlC(Moment::Status("baking", 90)));
        let [_, revert] = play(Scenario::of(first.clone(), [cancelled, Step::up(&first)]));
        revert.assert_succeeded();

        for run in [rollback, revert] {
            assert_eq!((run.vms_on("v2"), &run.end.group["updatePolicy"]["type"]), (0, &json!(kind)));
        }
    }
}

#[test]
fn the_last_good_template_cannot_be_deleted_in_an_open_release() {
    let first = Program::by_name().staged(|rollout| rollout.on_failure = Some("HOLD"));
    let held = Step { deletes_template: true, ..Step::up(&first.on("unhealthy")) };
    let [held, revert] = play(Scenario::of(first.clone(), [held, Step::up(&first)]));
    assert!(held.entries.iter().any(|entry| matches!(entry, Entry::TemplateDeleted { outcome: Err(_), .. })));
    revert.assert_succeeded();
}

#[test]
fn a_trigger_that_changes_with_the_template_does_not_turn_a_rollback_into_a_hold() {
    let first = Program::usual().staged(|rollout| rollout.on_failure = Some("ROLLBACK"));
    let first = first.bringing(|content| content.recreate = Some(0));
    let next = first.on("unhealthy").bringing(|content| content.recreate = Some(1));
    let [run] = play(Scenario::of(first, [Step::up(&next)]));
    run.assert_failed(&["It was rolled back"]);
    assert_eq!(run.vms_on("v1"), 6);
}

#[test]
fn a_rollback_leaves_the_vms_of_an_older_release_alone() {
    let first = Program::by_name();
    // The VMs keep the first release, since nothing moves those of an OPPORTUNISTIC group without `rollout`.
    let unstaged = Program { rollout: None, ..first.on("v3") };
    let steps = [first.on("v2"), unstaged, first.on("unhealthy")].map(|program| Step::up(&program));
    let [_, _, run] = play(Scenario::of(first, steps));
    run.assert_failed(&["It was rolled back"]);
    assert_eq!((run.moves(), run.vms_on("v2")), (vec!["unhealthy", "v3"], 5));
}

#[test]
fn the_last_good_template_is_no_release_for_being_given_by_its_number() {
    let first = Program::usual();
    let [run] = play(Scenario::of(first.clone(), [Step::up(&Program { by_number: true, ..first })]));
    run.assert_succeeded();
    assert_eq!(run.moves(), [] as [&str; 0]);
}

#[test]
fn a_fix_goes_through_although_the_vms_that_it_is_for_use_the_budget_up() {
    let mut first = Program::usual();
    first.policy = Policy { recreates: true, surge: Amount::Fixed(0), unavailable: Amount::Fixed(2), ..first.policy };
    let unstaged = Step::up(&Program { rollout: None, ..first.on("unhealthy") }).then_pause(600);
    let [_, fix] = play(Scenario::of(first.clone(), [unstaged, Step::up(&first.on("v2"))]));
    fix.assert_succeeded();
    assert_eq!(fix.vms_on("v2"), 6);
}

#[test]
fn a_fix_goes_through_although_googles_surge_is_taken_by_vms_that_cannot_be_made() {
    let first = Program::usual();
    let unstaged = Step::up(&Program { rollout: None, ..first.on("bad-image") }).then_pause(600);
    let [_, fix] = play(Scenario::of(first.clone(), [unstaged, Step::up(&first.on("v2"))]));
    fix.assert_succeeded();
    assert_eq!((fix.vms_on("v2"), fix.moves_to("bad-image")), (6, 0));
}

#[test]
fn a_plan_first_rolls_back_the_failed_vms_that_its_first_wave_cannot_reach() {
    let mut first = Program { is_regional: true, size: 9, ..Program::by_name() };
    first.policy = Policy { surge: Amount::Fixed(0), unavailable: Amount::Fixed(3), ..first.policy };
    let first = first.staged(|rollout| *rollout = Rollout { on_failure: Some("HOLD"), ..Rollout::default() });
    let fix = first.on("v2").staged(|rollout| rollout.follows_plan = true);
    let [_, fix] = play(Scenario::of(first.clone(), [Step::up(&first.on("unhealthy")), Step::up(&fix)]));
    assert_mentions(fix.previewed(), &["first it rolls back the 3 VMs"]);
    fix.assert_failed(&["is on 6 of 9 VMs and awaits approval"]);
}

#[test]
fn a_revert_that_keeps_the_policy_proactive_moves_only_the_vms_of_the_release() {
    let first = Program::by_name();
    let proactive = Program { policy: Policy { proactive: true, ..first.policy.clone() }, ..first.clone() };
    let cancelled = Step::up(&proactive.on("v2")).ending(End::CtrlC(IN_A_BAKE));
    let [_, revert] = play(Scenario::of(first, [cancelled, Step::up(&proactive)]));
    revert.assert_succeeded();
    assert_eq!((revert.moves(), &revert.end.group["updatePolicy"]["type"]), (vec!["v1"], &json!("PROACTIVE")));
}

#[test]
fn a_group_that_has_shrunk_takes_a_new_description_and_gets_its_percentage_back() {
    let first = Program::with_percentage();
    let shrunk = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Vm("delete", Victim::Old));
    for end in [End::Kill, End::CtrlC] {
        let stopped = shrunk.clone().ending(end(Moment::Status("baking", 21)));
        let next = Step::up(&Program { description: Some("web"), ..first.on("v3") }).refreshed();
        let [_, run] = play(Scenario::of(first.clone(), [stopped, next]));
        run.assert_succeeded();
        let group = &run.end.group;
        assert_eq!((&group["description"], &group["targetSize"]), (&json!("web"), &json!(10)));
        assert_eq!(group["updatePolicy"]["maxUnavailable"]["percent"], 40);
    }
}

#[test]
fn a_release_that_has_lost_its_only_vm_gets_the_vms_of_the_program_to_be_tried_on() {
    let first = Program { size: 1, ..Program::by_name() };
    let emptied = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Vm("delete", Victim::Released));
    let steps = [emptied.ending(End::CtrlC(Moment::Status("baking", 30))), Step::up(&first.on("v2")).refreshed()];
    let [emptied, run] = play(Scenario::of(first, steps));
    assert_eq!(emptied.end.group["targetSize"], 0);
    run.assert_succeeded();
    assert_eq!(run.vms_on("v2"), 1);
}

#[test]
fn a_template_that_is_given_by_its_number_is_put_back_after_an_update_whose_end_was_not_seen() {
    let first = Program { by_number: true, rollout: None, ..Program::usual() };
    let unseen = Step::up(&first.on("v2")).ending(End::CtrlC(Moment::Mutation(1)));
    let [_, revert] = play(Scenario::of(first.clone(), [unseen, Step::up(&first)]));
    assert_mentions(revert.end.group["versions"][0]["instanceTemplate"].as_str().unwrap(), &["/v1"]);
}

#[test]
fn a_template_that_is_given_by_its_number_is_put_back_after_drift() {
    let first = Program { by_number: true, rollout: None, ..Program::usual() };
    let killed = Step::up(&first.on("v2")).ending(End::Kill(Moment::Mutation(1))).then_pause(1200);
    let described = Program { description: Some("new"), ..first.clone() };
    // A refresh finds the drift, or an update of something else does.
    for finds_it in [Step::up(&first).refreshed(), Step::up(&described)] {
        let again = Step::up(&finds_it.program);
        let [_, _, run] = play(Scenario::of(first.clone(), [killed.clone(), finds_it, again]));
        assert_mentions(run.end.group["versions"][0]["instanceTemplate"].as_str().unwrap(), &["/v1"]);
    }
}

#[test]
fn a_way_back_takes_vms_that_lack_the_all_instances_config_through_its_stages() {
    let first = Program::by_name().bringing(|content| content.label = Some(1));
    let unstaged = Program { rollout: None, ..Program::by_name() };
    let back = Step { switches: "rollback", ..Step::up(&Program::by_name().on(TWIN)) };
    let [_, run] = play(Scenario::of(first, [Step::up(&unstaged), back]));
    assert!(!run.previewed().contains("already have this content"));
    assert_eq!(run.sent("applyUpdatesToInstances")[0]["instances"].as_array().unwrap().len(), 1);
}

#[test]
fn a_revert_takes_vms_that_lack_the_all_instances_config_through_its_stages() {
    let labelled = Program::by_name().bringing(|content| content.label = Some(1));
    let unstaged = Program { rollout: None, ..labelled.clone() };
    let steps = [Step::up(&unstaged), Step::up(&labelled.on("unhealthy")), Step::up(&labelled.on(TWIN))];
    let [_, _, revert] = play(Scenario::of(Program::by_name(), steps));
    assert_mentions(revert.previewed(), &["replaces 5 of 6 VMs", "in 3 stages", "1 VM already has this content"]);
    assert_eq!(revert.moves().len(), 5);
}

#[test]
fn a_template_that_is_given_by_its_number_is_put_back_after_drift_that_follows_a_rollback() {
    let first = Program { by_number: true, ..Program::usual() };
    let unstaged = Program { rollout: None, ..first.on("v2") };
    let killed = Step::up(&unstaged).ending(End::Kill(Moment::Mutation(1))).then_pause(1200);
    let [_, _, revert] =
        play(Scenario::of(first.clone(), [Step::up(&first.on("unhealthy")), killed, Step::up(&first)]));
    assert_eq!(revert.vms_on("v1"), 6);
}

#[test]
fn a_revert_grows_the_group_only_after_it_has_taken_off_what_a_killed_run_brought() {
    let first = Program::by_name();
    let cancelled = Step::up(&first.on("v2")).ending(End::CtrlC(IN_A_BAKE));
    let killed = Step::up(&Program { rollout: None, ..first.on("v3") }).ending(End::Kill(Moment::Closed(0)));
    let larger = Step::up(&Program { size: 8, ..first.clone() }).refreshed();
    let [_, _, revert] = play(Scenario::of(first, [cancelled, killed, larger]));
    assert_eq!(revert.vms_on("v1"), 8);
}

#[test]
fn a_release_that_is_taken_up_again_in_an_empty_group_does_not_wait_for_vms_that_wait_for_it() {
    let first = Program { size: 0, ..Program::by_name() };
    let steps = [
        Step::up(&first.on("v2")).ending(End::CtrlC(Moment::Mutation(1))),
        Step::up(&first.on("v3")).ending(End::Kill(Moment::Closed(0))),
        Step::up(&Program { size: 2, ..first.on("v2") }).refreshed(),
    ];
    let [_, _, run] = play(Scenario::of(first, steps));
    run.assert_succeeded();
    assert_eq!(run.vms_on("v2"), 2);
}
