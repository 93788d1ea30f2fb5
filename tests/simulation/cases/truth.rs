//! State, messages and previews match the fleet, and every wait has an end.

use super::*;

#[test]
fn a_secret_that_a_failed_or_killed_run_has_sent_stays_secret_through_a_refresh() {
    for end in [End::Kill, End::CtrlC] {
        let first = Program::by_name();
        let next = first.bringing(|content| content.secret = Some(1));
        let steps = [Step::up(&next).ending(end(IN_A_BAKE)), Step::up(&next).refreshed()];
        let [run, _] = play(Scenario::of(first, steps));
        let shows_it = |entry: &Entry| matches!(entry, Entry::Refreshed(state) if state.to_string().contains("token"));
        assert!(run.entries.iter().any(shows_it));
    }
}

#[test]
fn a_hold_counts_a_vm_that_is_being_recreated() {
    let first = Program { size: 3, ..Program::by_name() }.staged(|rollout| rollout.on_failure = Some("HOLD"));
    let [run] = play(Scenario::of(first.clone(), [Step::up(&first.on("unhealthy"))]));
    run.assert_failed(&["held: 1 of 3 VMs have it"]);
}

#[test]
fn a_preview_in_an_open_release_counts_the_vms_that_are_left() {
    let changes: [fn(&mut Content); 2] = [|content| content.template = "v3", |content| content.label = Some(1)];
    for (change, action, verb) in [(changes[0], "REPLACE", "replaces"), (changes[1], "NONE", "refreshes")] {
        let mut first = Program { size: 5, ..Program::by_name() };
        first.policy.action = action;
        let first = first.staged(|rollout| rollout.stages = vec![(Amount::Fixed(2), 120)]);
        let next = first.bringing(change);
        let cancelled = Step::up(&next).ending(End::CtrlC(IN_A_BAKE));
        for (program, count) in [(&next, 3), (&first, 2)] {
            let [_, run] = play(Scenario::of(first.clone(), [cancelled.clone(), Step::up(program).refreshed()]));
            assert_mentions(run.previewed(), &[&format!("{verb} {count} of 5 VMs")]);
            assert_eq!(run.moves().len(), count);
        }
    }
}

#[test]
fn an_error_hook_does_not_send_a_release_out_again() {
    let first = Program::usual();
    let aborted = Step::up(&first.on("v2")).with(IN_A_BAKE, Event::Operator(Edit::Request("abort")));
    for step in [Step::up(&first.on("unhealthy")), aborted] {
        let template = step.program.content.template;
        let [run] = play(Scenario::of(first.clone(), [step.ending(End::HookRetry)]));
        assert!(run.entries.iter().any(|entry| matches!(entry, Entry::HookRetries { .. })));
        run.assert_failed(&["It was rolled back"]);
        assert_eq!(run.moves_to(template), 1);
    }
}

#[test]
fn a_run_ends_when_google_stays_unreachable() {
    for moment in [Moment::Mutation(1), IN_A_BAKE] {
        let first = Program::usual();
        let step = Step::up(&first.on("v2")).with(moment, Event::Outage("", Fault::DropRequest, 100_000));
        let [run] = play(Scenario::of(first, [step]));
        run.assert_failed(&["could not be stopped"]);
        assert!(run.seconds < 3600);
    }
}

#[test]
fn a_preview_gives_a_bound_where_vms_may_never_have_got_what_the_release_takes_away() {
    let mut first = Program::by_name();
    first.policy.action = "NONE";
    let unstaged = Program { rollout: None, ..first.bringing(|content| content.label = Some(1)) };
    let [_, run] = play(Scenario::of(first.clone(), [Step::up(&unstaged), Step::up(&first)]));
    assert_mentions(run.previewed(), &["refreshes up to 6 of 6 VMs"]);
}

#[test]
fn a_retry_that_cannot_reach_the_group_still_says_that_the_release_was_not_stopped() {
    let first = Program::usual();
    let outage = Event::Outage("", Fault::Status(503), 3000);
    let step = Step::up(&first.on("v2")).with(Moment::Mutation(1), outage).ending(End::HookRetry);
    let [run] = play(Scenario::of(first, [step]));
    run.assert_failed(&["An earlier attempt failed too", "The release could not be stopped"]);
}

#[test]
fn a_preview_gives_a_bound_if_a_superseded_release_has_brought_some_vms_its_settings() {
    let mut first = Program::by_name();
    first.policy.action = "NONE";
    let labelled = first.bringing(|content| content.label = Some(1));
    let renamed = labelled.bringing(|content| content.version_name = Some("green"));
    let [_, run] = play(Scenario::of(first, [Step::up(&labelled).ending(End::CtrlC(IN_A_BAKE)), Step::up(&renamed)]));
    assert_mentions(run.previewed(), &["refreshes up to 6 of 6 VMs"]);
    assert_eq!(run.moves().len(), 5);
}

#[test]
fn the_preview_of_a_revert_gives_a_bound_if_only_the_latest_release_brought_settings() {
    let mut first = Program::by_name();
    first.policy.action = "NONE";
    let renamed = first.bringing(|content| content.version_name = Some("green"));
    let labelled = first.bringing(|content| content.label = Some(1));
    let steps = [
        Step::up(&renamed).ending(End::CtrlC(Moment::Status("stage 2/3: 3/6", 20))),
        Step::up(&labelled).ending(End::CtrlC(IN_A_BAKE)),
        Step::up(&first),
    ];
    let [_, _, revert] = play(Scenario::of(first, steps));
    assert_mentions(revert.previewed(), &["refreshes up to 3 of 6 VMs"]);
    assert_eq!(revert.moves().len(), 1);
}

#[test]
fn a_revert_that_cannot_surge_by_name_says_what_it_does_instead() {
    let by_google = Program { kind: Kind::Autoscaled, ..Program::usual() };
    let first = Program { policy: Policy { proactive: false, ..by_google.policy.clone() }, ..by_google.clone() };
    let by_name = Program { kind: Kind::Autoscaled, ..Program::by_name() };
    let cases = [(by_google, "replaces 6 of 6 VMs", "is PROACTIVE until"), (by_name, "replaces 1 of 6", "one VM down")];
    for (release, count, warning) in cases {
        let mut cancelled = Step::up(&release.on("v2")).ending(End::CtrlC(IN_A_BAKE));
        cancelled.events.push((Moment::Status("baking", 19), Event::Operator(Edit::Label)));
        let [_, revert] = play(Scenario::of(release, [cancelled, Step::up(&first)]));
        assert_mentions(revert.previewed(), &[count, warning]);
        assert_mentions(&revert.said(), &[warning]);
    }
}

#[test]
fn an_interrupted_surge_and_an_interrupted_revert_say_how_they_leave_the_group() {
    let first = Program::usual();
    let labelled = first.bringing(|content| content.label = Some(1));
    let steps = [&labelled, &first].map(|program| Step::up(program).ending(End::CtrlC(Moment::Second(10))));
    let [surge, revert] = play(Scenario::of(first, steps));
    surge.assert_failed(&["is stopped", "1 VM too many"]);
    revert.assert_failed(&["The rollback of release", "is stopped"]);
}

#[test]
fn a_preview_shows_the_bake_again_that_has_passed_in_an_empty_group() {
    let first = Program { kind: Kind::Autoscaled, size: 0, ..Program::by_name() };
    let next =
        first.on("v2").staged(|rollout| (rollout.first_stage_needs_approval, rollout.approval_wait) = (true, 200));
    let waiting = |seconds| Moment::Status("awaiting approval", seconds);
    let killed = Step::up(&next).with(waiting(1), Event::Scale(3)).ending(End::Kill(waiting(2))).then_pause(60);
    let [_, run] = play(Scenario::of(first, [killed, Step::up(&next)]));
    assert_mentions(run.previewed(), &["1 VM, bake 2m, await approval", "starts again at the first stage"]);
}

#[test]
fn the_preview_of_a_revert_counts_the_vms_that_have_the_releases_config_without_its_version() {
    let mut first = Program { kind: Kind::Autoscaled, ..Program::usual() };
    first.policy.unavailable = Amount::Fixed(1);
    let overruled = Step::up(&first.bringing(|content| content.label = Some(1)))
        .with(Moment::Mutation(1), Event::Operator(Edit::OldTemplate))
        .with(Moment::Second(1), Event::Scale(9))
        .then_pause(300);
    let [_, revert] = play(Scenario::of(first.clone(), [overruled, Step::up(&first).refreshed()]));
    assert_mentions(revert.previewed(), &["replaces 3 of 9 VMs"]);
}
