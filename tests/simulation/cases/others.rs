//! Other people's changes are neither overwritten nor fought.

use super::*;

#[test]
fn an_operator_who_makes_the_group_opportunistic_ends_the_run() {
    let first = Program::usual();
    let step = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Operator(Edit::FlipType));
    let [run] = play(Scenario::of(first, [step]));
    run.assert_failed(&["someone else made the update policy OPPORTUNISTIC"]);
    assert_eq!((run.moves().len(), &run.end.group["updatePolicy"]["type"]), (1, &json!("OPPORTUNISTIC")));
}

#[test]
fn an_operator_who_puts_the_old_template_back_ends_the_run() {
    for first in Program::both_ways() {
        let step = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Operator(Edit::OldTemplate));
        let [run] = play(Scenario::of(first, [step]));
        run.assert_failed(&["someone else changed the group's versions"]);
        assert_eq!(run.moves_to("v2"), 1);
    }
}

fn operators_label(run: &Played) -> &Json {
    &run.end.group["allInstancesConfig"]["properties"]["labels"]["operator"]
}

#[test]
fn an_operators_all_instances_config_outlives_a_resize() {
    let first = Program::by_name();
    let labelled = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Operator(Edit::Label));
    let [_, resize] = play(Scenario::of(first.clone(), [labelled, Step::up(&Program { size: 8, ..first.on("v2") })]));
    resize.assert_succeeded();
    assert_eq!(operators_label(&resize), "yes");
}

#[test]
fn an_operators_all_instances_config_outlives_a_run_that_was_killed_after_its_release() {
    let first = Program::by_name();
    let next = first.on("v2");
    let killed = Step::up(&next).with(IN_A_BAKE, Event::Operator(Edit::Label)).ending(End::Kill(Moment::Closed(0)));
    for (program, moves) in [(&next, 0), (&first, 6)] {
        let [_, run] = play(Scenario::of(first.clone(), [killed.clone(), Step::up(program).refreshed()]));
        run.assert_succeeded();
        assert_eq!((operators_label(&run), run.moves().len()), (&json!("yes"), moves));
    }
}

#[test]
fn a_release_after_an_operators_own_rollback_moves_each_vm_once() {
    let first = Program::usual().bringing(|content| content.version_name = Some("blue"));
    let overruled = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Operator(Edit::OldTemplate)).then_pause(1200);
    let [_, run] = play(Scenario::of(first.clone(), [overruled, Step::up(&first.on("v3")).refreshed()]));
    run.assert_succeeded();
    assert_eq!(run.moves(), ["v3"; 6]);
}

#[test]
fn a_run_that_is_taken_over_in_its_final_wait_does_not_succeed() {
    let first = Program { waits: true, ..Program::usual() };
    let step = Step::up(&first.on("v2"))
        .with(Moment::Closed(0), Event::Vm("stop", Victim::Released))
        .ending(End::SecondRun(Moment::Closed(1)));
    let trace = crate::play::play(Scenario::of(first, [step]), None);
    let first_end = trace.entries.iter().find_map(|(_, entry)| match entry {
        Entry::RunEnded(end) if end.run == 1 => Some(end),
        _ => None,
    });
    assert_mentions(first_end.unwrap().error(), &["a later run has taken the group over while this run was waiting"]);
}

#[test]
fn an_overruled_run_leaves_the_percentages_of_a_group_that_has_shrunk_alone() {
    let first = Program::with_percentage();
    let step = Step::up(&first.on("v2"))
        .with(IN_A_BAKE, Event::Vm("delete", Victim::Old))
        .with(Moment::Status("baking", 19), Event::Operator(Edit::OldTemplate));
    let mut scenario = Scenario::of(first, [step]);
    scenario.conditions.poll = Some(15);
    let [run] = play(scenario);
    run.assert_failed(&["someone else changed the group's versions"]);
    assert_eq!(run.end.group["updatePolicy"]["maxUnavailable"]["percent"], 40);
}

#[test]
fn an_operators_all_instances_config_outlives_a_second_killed_run_too() {
    let first = Program::by_name();
    let next = first.on("v2");
    let killed = Step::up(&next).with(IN_A_BAKE, Event::Operator(Edit::Label)).ending(End::Kill(Moment::Closed(0)));
    let killed_again = Step::up(&next).refreshed().ending(End::Kill(IN_A_BAKE));
    let unstaged = Step::up(&Program { rollout: None, ..next }).refreshed();
    let [_, _, run] = play(Scenario::of(first, [killed, killed_again, unstaged]));
    assert_eq!(operators_label(&run), "yes");
}
