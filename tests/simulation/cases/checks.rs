//! `rollout.checks`.

use super::*;

fn checking(check: Check) -> Program {
    Program::usual().staged(|rollout| rollout.check = Some(check))
}

fn history(run: &Played) -> &Json {
    &run.end.state["outputs"]["rolloutHistory"][0]
}

#[test]
fn each_kind_of_check_passes_a_good_release_and_stops_one_that_serves_errors_at_its_canary() {
    for (kind, pass, failure) in [
        (CheckKind::CloudMonitoring, "errors 0.003 <= 0.01", "errors 0.072 > 0.01"),
        (CheckKind::Prometheus, "errors 0.003 <= 0.01", "errors 0.072 > 0.01"),
        (CheckKind::Alerts, "errors has no open alert", r#"errors has an open alert of policy "Errors""#),
        (CheckKind::Http, "errors answered 204", "errors answered 500"),
    ] {
        let first = checking(Check::of(kind));
        let steps = ["v2", "errors", "errors"].map(|template| Step::up(&first.on(template)));
        let [good, bad, again] = play(Scenario::of(first, steps));
        good.assert_succeeded();
        assert_mentions(&good.said(), &[&format!("left, {pass}")]);
        assert_eq!(history(&good)["measurements"], pass);

        bad.assert_failed(&["failed at stage 1 of 3", failure, "It was rolled back"]);
        assert_mentions(history(&bad)["reason"].as_str().unwrap(), &[failure]);
        assert_eq!((bad.moves_to("errors"), bad.vms_on("v2")), (1, 6));
        again.assert_failed(&["has failed its gate before"]);
    }
}

#[test]
fn a_check_without_data_or_without_an_answer_is_named_at_the_deadline_and_gets_no_release_refused() {
    for (kind, event, words) in [
        (CheckKind::CloudMonitoring, Event::NoData(3000), "The check errors has no data."),
        (CheckKind::Alerts, Event::NoData(3000), r#"policy "Errors" is snoozed"#),
        (CheckKind::Prometheus, Event::Outage("query", Fault::Status(503), 3000), "errors could not be asked"),
        (CheckKind::CloudMonitoring, Event::Outage("query", Fault::Hang, 3000), "errors could not be asked"),
    ] {
        let first = checking(Check::of(kind));
        let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("v2")).with(IN_A_BAKE, event)]));
        run.assert_failed(&["failed at stage 1 of 3: nothing has advanced", words, "tries it again"]);
        assert_eq!(run.moves_to("v2"), 1);
    }
}

#[test]
fn a_query_that_hangs_keeps_no_operator_waiting() {
    let first = checking(Check::of(CheckKind::Prometheus));
    let step = Step::up(&first.on("v2"))
        .with(IN_A_BAKE, Event::Outage("query", Fault::Hang, 3000))
        .with(Moment::Status("baking", 32), Event::Command("abort"));
    let [run] = play(Scenario::of(first, [step]));
    assert_mentions(run.answer().as_ref().unwrap(), &["The run has obeyed"]);
}

#[test]
fn an_initial_delay_is_added_to_each_bake_and_is_no_stall() {
    let first = checking(Check { initial_delay: 1800, ..Check::of(CheckKind::CloudMonitoring) });
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("v2"))]));
    assert_mentions(run.previewed(), &["taking at least 1h 34m", "each bake checks: errors"]);
    run.assert_succeeded();
    assert!(run.seconds > 94 * 60, "{}", run.seconds);
}

#[test]
fn a_dry_run_says_what_it_has_seen_and_stops_nothing() {
    let first = checking(Check { is_dry_run: true, ..Check::of(CheckKind::CloudMonitoring) });
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("errors"))]));
    run.assert_succeeded();
    assert_mentions(&run.said(), &["check errors 0.072 > 0.01, which stops nothing in a dry run"]);
}

#[test]
fn an_alert_about_the_canary_of_a_killed_run_rolls_it_back_and_one_about_a_held_release_stops_its_fix() {
    let first = checking(Check::of(CheckKind::Alerts));
    let killed = Step::up(&first.on("errors")).ending(End::Kill(Moment::Mutation(1))).then_pause(300);
    let [_, resumed] = play(Scenario::of(first.clone(), [killed, Step::up(&first.on("errors"))]));
    resumed.assert_failed(&["has an open alert", "It was rolled back"]);

    let first = first.staged(|rollout| rollout.on_failure = Some("HOLD"));
    let hotfix = Step { switches: "skip-bake", ..Step::up(&first.on("v2")) };
    let steps = [Step::up(&first.on("errors")), Step::up(&first.on("v2")), hotfix];
    let [_, fix, hotfix] = play(Scenario::of(first, steps));
    fix.assert_failed(&["has moved no VM", "has an open alert", "MIG_ROLLOUT=skip-bake"]);
    assert_eq!(fix.moves(), [""; 0]);
    hotfix.assert_succeeded();
}
