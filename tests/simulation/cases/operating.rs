//! The operator's verbs, approvals, and ways back to earlier content.

use super::*;

fn then(step: Step, verb: &'static str) -> Step {
    Step { then_command: Some(verb), ..step }
}

fn vetoing() -> Program {
    Program::usual().staged(|rollout| rollout.has_check_url = true)
}

#[test]
fn an_abort_after_a_kill_rolls_back_without_a_run_and_the_release_stays_refused() {
    let surging = Program { policy: Policy { proactive: false, ..Program::usual().policy }, ..Program::usual() };
    for first in [Program::usual(), Program::by_name(), surging] {
        let killed = then(Step::up(&first.on("v2")).ending(End::Kill(Moment::Status("stage 2/", 5))), "abort");
        let [killed, again] = play(Scenario::of(first.clone(), [killed, Step::up(&first.on("v2"))]));
        assert_mentions(killed.answer().as_ref().unwrap(), &["No run has answered", "is rolled back"]);
        again.assert_failed(&["was aborted by an operator"]);
        assert_eq!((again.moves().len(), again.vms_on("v1"), &again.end.group["targetSize"]), (0, 6, &json!(6)));
        assert_eq!(again.end.state["outputs"]["rolloutHistory"][0]["reason"], "an operator aborted it");
    }
}

#[test]
fn an_abort_without_a_run_leaves_to_the_next_one_what_only_state_knows() {
    let first = Program::by_name();
    let next = first.bringing(|content| content.secret = Some(1));
    let stopped = then(Step::up(&next).ending(End::CtrlC(IN_A_BAKE)), "abort");
    let [stopped, again] = play(Scenario::of(first, [stopped, Step::up(&next)]));
    assert_mentions(stopped.answer().as_ref().unwrap(), &["not rolled back", "allInstancesConfig"]);
    assert_eq!((again.moves().len(), &again.end.status()["phase"]), (1, &json!("ROLLED_BACK")));
}

#[test]
fn a_pause_in_a_group_that_has_shrunk_costs_it_neither_its_run_nor_its_percentage() {
    let mut first = Program::with_percentage();
    first.policy.proactive = true;
    let step = Step::up(&first.on("v2"))
        .with(IN_A_BAKE, Event::Vm("delete", Victim::Old))
        .with(Moment::Status("baking", 21), Event::Command("pause"))
        .with(Moment::Status("paused", 200), Event::Command("resume"));
    let [run, grown] = play(Scenario::of(first.clone(), [step, Step::up(&first.on("v2")).refreshed()]));
    run.assert_succeeded();
    assert_mentions(&run.said(), &["an operator has paused", "an operator has resumed"]);
    assert_eq!(grown.end.group["updatePolicy"]["maxUnavailable"]["percent"], 40);
}

#[test]
fn an_approval_that_is_given_without_a_run_counts_only_for_the_stage_that_was_baked() {
    let first = Program::usual().staged(|rollout| rollout.first_stage_needs_approval = true);
    let next = first.on("v2");
    let larger = next.clone().staged(|rollout| rollout.stages[0].0 = Amount::Fixed(2));
    for (program, is_approved) in [(&next, true), (&larger, false)] {
        let [asked, run] = play(Scenario::of(first.clone(), [then(Step::up(&next), "promote"), Step::up(program)]));
        asked.assert_failed(&["awaits approval", "-stage-1"]);
        assert_eq!(run.end.succeeded(), is_approved, "{}", run.end.error());
    }
}

#[test]
fn reverting_to_a_template_that_is_made_again_moves_only_the_vms_of_the_failed_release() {
    for mut first in Program::both_ways() {
        first.policy = Policy { surge: Amount::Fixed(0), unavailable: Amount::Fixed(1), ..first.policy };
        for (on_failure, moves) in [("ROLLBACK", 0), ("HOLD", 1)] {
            let first = first.clone().staged(|rollout| rollout.on_failure = Some(on_failure));
            let steps = [Step::up(&first.on("unhealthy")), Step::up(&first.on(TWIN))];
            let [_, revert] = play(Scenario::of(first, steps));
            revert.assert_succeeded();
            assert_eq!((revert.moves().len(), revert.vms_on(TWIN)), (moves, 6));
            assert_mentions(revert.previewed(), &["already have this content"]);
            assert!(!revert.said().contains("baking"));
        }
    }
}

#[test]
fn the_same_content_rolls_through_its_gates_if_nothing_has_failed() {
    let first = Program::usual().staged(|rollout| rollout.window = 2);
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on(TWIN))]));
    assert_eq!(run.moves(), [TWIN; 6]);
    assert_mentions(&run.said(), &["baking"]);
}

#[test]
fn a_veto_of_a_return_names_the_switch_and_the_switch_overrides_it() {
    let first = vetoing();
    let bad = Step { switches: "skip-bake", ..Step::up(&first.on("errors")) };
    let back = Step { switches: "rollback", ..Step::up(&first.on(TWIN)) };
    let steps = [bad, Step::up(&first.on(TWIN)), Step::up(&first.on(TWIN)), back];
    let [_, vetoed, refused, back] = play(Scenario::of(first, steps));
    assert_mentions(vetoed.previewed(), &["MIG_ROLLOUT=rollback"]);
    vetoed.assert_failed(&["rollout.checkUrls", "MIG_ROLLOUT=rollback"]);
    refused.assert_failed(&["has failed its gate before", "MIG_ROLLOUT=rollback"]);
    back.assert_succeeded();
    assert_eq!(back.vms_on(TWIN), 6);
}

#[test]
fn a_return_within_the_window_skips_its_checks_and_the_release_that_it_left_does_not() {
    let first = vetoing().staged(|rollout| rollout.window = 2);
    let bad = Step { switches: "skip-bake", ..Step::up(&first.on("errors")) };
    let [_, back, again] =
        play(Scenario::of(first.clone(), [bad, Step::up(&first.on(TWIN)), Step::up(&first.on("errors"))]));
    back.assert_succeeded();
    assert!(!back.said().contains("baking"));
    again.assert_failed(&["rollout.checkUrls"]);
}

#[test]
fn a_way_back_keeps_the_health_gate_and_holds_when_that_fails() {
    let first = Program::usual();
    let [run] = play(Scenario::of(first.clone(), [Step { switches: "rollback", ..Step::up(&first.on("unhealthy")) }]));
    run.assert_failed(&["The release is held"]);
    assert_eq!(run.moves(), ["unhealthy"]);
}

#[test]
fn at_the_default_pace_a_run_obeys_within_five_seconds() {
    let first = Program::usual().staged(|rollout| rollout.stages[0].1 = 900);
    for delay in 400..404 {
        let step = Step::up(&first.on("v2")).with(Moment::Status("baking", delay), Event::Command("pause"));
        let mut scenario = Scenario::of(first.clone(), [step]);
        scenario.conditions.poll = None;
        let trace = crate::play::play(scenario, None);
        let time = |is_meant: fn(&Entry) -> bool| trace.entries.iter().find(|(_, entry)| is_meant(entry)).unwrap().0;
        let asked = time(|entry| matches!(entry, Entry::Steered(_)));
        let obeyed = time(|entry| matches!(entry, Entry::Said { text, .. } if text.contains("an operator has paused")));
        assert!(obeyed - asked < 5000, "{} ms", obeyed - asked);
    }
}

#[test]
fn a_revert_keeps_to_the_budget_for_vms_that_also_get_an_operators_label() {
    let first = Program::by_name();
    let failed = Step::up(&first.on("unhealthy")).with(Moment::Status("rolling back", 5), Event::Operator(Edit::Label));
    let [_, revert] = play(Scenario::of(first.clone(), [failed, Step::up(&first.on(TWIN))]));
    revert.assert_succeeded();
    assert!(revert.sent("applyUpdatesToInstances").len() >= 5);
}

#[test]
fn a_revert_that_is_interrupted_and_then_taken_back_disrupts_no_vm_either() {
    for first in Program::both_ways() {
        let cancelled = Step::up(&first.on(TWIN)).ending(End::CtrlC(Moment::Mutation(2)));
        let steps = [Step::up(&first.on("unhealthy")), then(cancelled, "abort"), Step::up(&first)];
        let [_, aborted, revert] = play(Scenario::of(first, steps));
        assert_eq!(aborted.vms_on(TWIN), 6);
        assert_eq!((aborted.moves().len(), revert.moves().len(), revert.vms_on("v1")), (0, 0, 6));
    }
}

#[test]
fn a_way_back_that_supersedes_an_unfinished_one_moves_each_vm_once() {
    let first = Program::usual();
    let cancelled = Step::up(&first.on(TWIN)).ending(End::CtrlC(IN_A_BAKE));
    let back = Step { switches: "rollback", ..Step::up(&first) };
    let [_, cancelled, back] = play(Scenario::of(first.clone(), [Step::up(&first.on("v4")), cancelled, back]));
    back.assert_succeeded();
    assert_eq!((cancelled.moves(), back.moves()), (vec![TWIN], vec!["v1"; 5]));
}
