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
