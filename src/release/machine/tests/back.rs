use super::Is::{NotReady, Recreating, Serving, StockedOut, Unhealthy, Verifying};
use super::*;

/// A revert of a release that an earlier run left on the group, at the first look that may move a VM.
fn revert(spec: Spec, vms: impl Into<Vec<Vm>>) -> Bench {
    let mut bench = Bench::new(Spec { goal: Goal::RollBack, follows_a_run: true, ..spec }, vms);
    bench.group["versions"] = json!([{ "instanceTemplate": "v2", "name": NEW }]);
    assert_eq!(bench.act(), "wait");
    bench.after(A_WHILE);
    bench
}

fn rolled_back() -> String {
    ended(Ending::RolledBack { unready: Vec::new() })
}

#[test]
fn only_the_vms_of_the_open_release_go_back_and_the_rollback_ends_when_their_successors_serve() {
    let mut bench = revert(spec(1), [vm("a", NEW, Serving), vm("b", "mig-4567abcd", Serving), vm("c", OLD, Unhealthy)]);
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.show("a", OLD, Recreating).act(), "wait");
    bench.show("a", OLD, Serving).act();
    assert_eq!(bench.act(), rolled_back());
}

#[test]
fn a_vm_that_is_still_booting_counts_against_the_budget_although_it_never_had_the_release() {
    let mut bench = revert(spec(1), [vm("a", NEW, Serving), vm("b", OLD, Verifying)]);
    assert_eq!(bench.act(), "wait");
    assert_eq!(bench.show("b", OLD, Serving).act(), "update a");
}

#[test]
fn a_failed_canary_and_a_booting_vm_both_count_against_the_budget() {
    let mut bench = revert(spec(2), [vm("a", NEW, Unhealthy), vm("b", NEW, Serving), vm("c", OLD, Verifying)]);
    assert_eq!(bench.act(), "update a");
}

#[test]
fn a_vm_that_only_a_late_list_shows_as_booting_is_not_free_to_take() {
    let mut bench = revert(spec(1), [vm("a", NEW, Recreating), vm("b", NEW, Serving)]);
    bench.group["currentActions"] = json!({ "none": 2 });
    assert_eq!(bench.act(), "wait");
}

#[test]
fn a_successor_that_a_stockout_keeps_down_holds_the_rollback_up() {
    let mut bench = revert(spec(1), [vm("a", NEW, Recreating), vm("b", NEW, Serving)]);
    bench.group["currentActions"] = json!({ "none": 1, "recreating": 1 });
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.show("a", OLD, StockedOut).act(), "wait");
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.show("a", OLD, Verifying).act(), "wait");
    assert_eq!(bench.show("a", OLD, Serving).act(), "update b");
}

#[test]
fn no_serving_vm_is_taken_down_while_a_stockout_uses_the_budget_up() {
    let mut bench = revert(spec(1), [vm("a", NEW, Serving), vm("b", OLD, StockedOut)]);
    assert_eq!(bench.act(), "wait");
}

#[test]
fn a_vm_that_is_sick_with_the_release_and_without_it_does_not_close_the_way_back() {
    let mut bench = revert(spec(1), [vm("a", NEW, Unhealthy), vm("b", NEW, Serving)]);
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.show("a", OLD, Recreating).act(), "wait");
    assert_eq!(bench.show("a", OLD, Verifying).act(), "wait");
    assert_eq!(bench.show("a", OLD, Unhealthy).after(A_WHILE).act(), "update b");
}

#[test]
fn googles_budget_is_raised_for_a_sick_vm_and_not_for_one_that_is_booting() {
    for (other, budget) in [(Unhealthy, 2), (Verifying, 1)] {
        let mut bench = revert(by_google(spec(1)), [vm("a", NEW, Serving), vm("b", OLD, other)]);
        for _ in 0..4 {
            bench.after(A_WHILE).act();
        }
        assert_eq!(bench.unavailable_budget(), budget);
    }
}

#[test]
fn googles_budget_is_raised_also_when_the_vm_to_take_back_is_alive_and_not_ready() {
    let mut bench = revert(by_google(spec(1)), [vm("a", NEW, NotReady), vm("b", OLD, Unhealthy)]);
    for _ in 0..4 {
        bench.after(A_WHILE).act();
    }
    assert_eq!(bench.unavailable_budget(), 2);
}

#[test]
fn a_slow_rollback_has_not_stalled_although_its_own_patch_left_every_vm_behind() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
    let on_template = |mut vm: Vm, template: &str| {
        vm.version.instance_template = template.into();
        vm
    };
    let mut bench = revert(spec(1), names.map(|name| on_template(vm(name, NEW, Serving), "v2")));
    assert_eq!(bench.act(), "update a");
    bench.vms[0] = on_template(vm("a", OLD, Serving), "v1");
    assert_eq!(bench.after(400).act(), "update b");
    assert_eq!(bench.after(400).act(), "wait");
    assert_eq!(bench.journal().run.as_deref(), Some("this-run"));
}

#[test]
fn a_raised_budget_whose_reply_was_lost_is_not_taken_for_an_operators() {
    let mut bench = revert(by_google(spec(1)), [vm("a", NEW, Serving), vm("b", OLD, Unhealthy)]);
    let command = bench.after(2 * A_WHILE).next();
    let Command::Patch(body) = &command else { panic!("{command:?}") };
    merge(&mut bench.group, body);
    bench.machine.record(&command, Outcome::Unknown("no reply".into()), bench.now);
    bench.act();
    assert_eq!(bench.unavailable_budget(), 2);

    bench.show("a", OLD, Serving).act();
    assert_eq!(bench.after(A_WHILE).act(), rolled_back());
    assert_eq!(bench.unavailable_budget(), 1);
}

#[test]
fn a_rollback_has_not_stalled_while_google_moves_other_vms_first() {
    let older = "mig-4567abcd";
    let mut bench =
        revert(by_google(spec(1)), [vm("a", older, Serving), vm("b", older, Serving), vm("c", NEW, Serving)]);
    for name in ["a", "b"] {
        assert_eq!(bench.after(400).show(name, OLD, Serving).act(), "wait");
    }
    assert_eq!(bench.group["updatePolicy"]["type"], "PROACTIVE");
}

#[test]
fn a_budget_of_none_is_raised_above_the_one_vm_that_google_updates_in_place_anyway() {
    let mut spec = by_google(spec(0));
    spec.journal.undo = Action::Refresh;
    let mut bench = revert(spec, [vm("a", NEW, Serving), vm("b", OLD, Unhealthy)]);
    bench.after(2 * A_WHILE).act();
    assert_eq!(bench.unavailable_budget(), 2);
}

#[test]
fn a_new_vm_that_reads_unhealthy_for_a_moment_does_not_raise_googles_budget() {
    let mut booting = vm("b", OLD, Unhealthy);
    booting.current_action = "VERIFYING".into();
    let mut bench = revert(by_google(spec(1)), [vm("a", NEW, Serving), booting]);
    bench.after(A_WHILE).act();
    bench.show("b", OLD, Verifying).after(2 * A_WHILE).act();
    assert_eq!(bench.unavailable_budget(), 1);
}

#[test]
fn google_rolls_back_a_group_in_which_an_unstaged_update_has_left_vms_down() {
    for (template, expected) in [("v1", ("update a", "OPPORTUNISTIC")), ("unstaged", ("wait", "PROACTIVE"))] {
        let mut spec = by_google(spec(1));
        spec.journal.method = Method::ByName;
        let mut down = vm("b", OLD, Unhealthy);
        down.version.instance_template = template.into();
        let mut bench = revert(spec, [vm("a", NEW, Serving), down]);
        assert_eq!((bench.act().as_str(), bench.group["updatePolicy"]["type"].as_str().unwrap()), expected);
    }
}

#[test]
fn a_rollback_has_not_stalled_while_google_works_through_other_vms() {
    let others = ["b", "c", "d"];
    let mut vms = Vec::from(others.map(|name| vm(name, OLD, Serving)));
    vms.push(vm("a", NEW, Serving));
    let mut bench = revert(by_google(spec(1)), vms);
    for name in others {
        assert_eq!(bench.show(name, OLD, Recreating).after(200).act(), "wait");
        assert_eq!(bench.show(name, OLD, Serving).after(200).act(), "wait");
    }
    assert_eq!(bench.group["updatePolicy"]["type"], "PROACTIVE");
}

#[test]
fn a_vm_that_was_only_relabelled_and_then_falls_sick_does_not_hold_a_rollback_up() {
    let mut spec = spec(1);
    spec.journal.restores = true;
    spec.journal.superseded = vec!["4567abcd".into()];
    let mut bench = revert(spec, [vm("a", NEW, Serving), vm("b", "mig-4567abcd", Serving)]);
    assert_eq!(bench.act(), "update a");
    assert_eq!(bench.show("a", OLD, Unhealthy).act(), "update b");
}

#[test]
fn google_rolls_a_canary_back_if_the_revert_is_opportunistic_and_allows_no_vm_down() {
    for (can_surge, undo) in [(false, Action::Replace), (true, Action::Refresh)] {
        let mut spec = Spec { can_surge, ..spec(0) };
        spec.journal = Journal { method: Method::SecondVersion, undo, ..spec.journal };
        let mut bench = revert(spec, [vm("a", NEW, Serving)]);
        assert_eq!((bench.act().as_str(), &bench.group["updatePolicy"]["type"]), ("wait", &json!("PROACTIVE")));
        bench.show("a", OLD, Serving).act();
        assert_eq!(bench.after(A_WHILE).act(), rolled_back());
        assert_eq!(bench.group["updatePolicy"]["type"], "OPPORTUNISTIC");
    }
}

#[test]
fn a_rollback_says_if_the_policy_that_it_puts_back_moves_other_vms() {
    for (is_proactive, warnings) in [(true, 1), (false, 0)] {
        let mut spec = spec(1);
        spec.last_good.policy.is_proactive = is_proactive;
        let mut vms = [vm("a", OLD, Serving), vm("b", "an-operators", Serving)];
        vms.iter_mut().for_each(|vm| vm.version.instance_template = "v1".into());
        let mut bench = revert(spec, vms);
        assert_eq!(bench.act(), rolled_back());
        let said = bench.machine.take_warnings();
        assert_eq!(said.iter().filter(|warning| warning.contains("goes on to update 1 VM")).count(), warnings);
    }
}

#[test]
fn a_rollback_waits_for_a_vm_that_got_the_release_and_lost_it_before_any_list_showed_so() {
    let mut bench = Bench::new(by_google(spec(2)), [vm("a", OLD, Serving), vm("b", OLD, Serving)]);
    bench.act();
    bench.group["status"] = json!({ "versionTarget": { "isReached": false } });
    bench.show("a", NEW, StockedOut).act();
    bench.group["status"] = json!({});
    bench.show("b", OLD, Verifying).after(5).act();
    bench.show("a", OLD, Serving).after(A_WHILE).act();
    bench.group["currentActions"] = json!({ "none": 1, "verifying": 1 });
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    bench.group["currentActions"] = json!({ "none": 2 });
    assert_eq!(bench.show("b", OLD, Serving).act(), rolled_back());
}

#[test]
fn an_abort_waits_for_the_list_to_show_the_vms_that_have_just_been_relabelled() {
    let same_content = SameContent { templates: [String::new()].into(), ..SameContent::default() };
    let mut spec = Spec { same_content, ..by_google(spec(1)) };
    spec.journal.restores = true;
    let mut bench = Bench::new(spec, [vm("a", OLD, Serving)]);
    assert_eq!(bench.act(), "update a");
    bench.set_journal(&Journal { request: Some(crate::release::Request::Abort), ..bench.journal() });
    assert_eq!((bench.act().as_str(), &bench.group["updatePolicy"]["type"]), ("wait", &json!("OPPORTUNISTIC")));
    assert_eq!(bench.show("a", NEW, Serving).act(), "update a");
}

#[test]
fn a_sick_vm_that_was_between_two_repairs_when_the_rollback_began_does_not_close_the_way_back() {
    let spec = Spec { max_unhealthy: Amount::Fixed(1), stages: vec![stage(Extent::All, 900)], ..by_google(spec(1)) };
    let mut bench = Bench::new(spec, [vm("a", NEW, Unhealthy), vm("b", NEW, Serving)]);
    bench.act();
    for is in [Unhealthy, Unhealthy, Verifying] {
        bench.show("a", NEW, is).after(100).act();
    }
    bench.set_journal(&Journal { request: Some(crate::release::Request::Abort), ..bench.journal() });
    bench.act();
    for is in [Recreating, Verifying, Unhealthy, Unhealthy, Unhealthy] {
        bench.show("a", OLD, is).after(2 * A_WHILE).act();
    }
    assert_eq!(bench.unavailable_budget(), 2);
}

#[test]
fn googles_budget_is_not_raised_for_a_vm_that_the_last_good_template_cannot_make() {
    let mut bench = revert(by_google(spec(1)), [vm("a", NEW, Serving), vm("b", OLD, Is::WithoutImage)]);
    for _ in 0..4 {
        bench.after(A_WHILE).act();
    }
    assert_eq!(bench.unavailable_budget(), 1);
}

#[test]
fn google_rolls_a_superseded_release_back_only_when_the_vms_that_were_named_are_back() {
    let mut spec = Spec { rolls_back_superseded: true, follows_a_run: true, ..by_google(spec(1)) };
    spec.journal.superseded = vec!["4567abcd".into()];
    let mut bench = Bench::new(spec, [vm("a", "mig-4567abcd", Serving), vm("b", OLD, Recreating)]);
    bench.group["updatePolicy"]["type"] = json!("OPPORTUNISTIC");
    bench.set_journal(&Journal { release: RELEASE.into(), method: Method::ByName, ..Journal::default() });
    bench.machine.spec.planned_for = Group::from_reply(&bench.group).ok();
    for (is, kind) in [(Recreating, "OPPORTUNISTIC"), (Serving, "PROACTIVE")] {
        bench.show("b", OLD, is).after(A_WHILE).act();
        assert_eq!(bench.group["updatePolicy"]["type"], kind);
    }
}

#[test]
fn a_way_back_goes_on_without_the_vms_that_google_will_not_relabel_beside_their_substitutes() {
    let same_content = SameContent { templates: [String::new()].into(), ..SameContent::default() };
    let mut bench = Bench::new(Spec { same_content, ..by_google(spec(1)) }, [vm("a", OLD, Serving)]);
    let mut substitute = vm("substitute", OLD, Recreating);
    substitute.version.instance_template = "unstaged".into();
    bench.vms.push(substitute);
    bench.group["currentActions"] = json!({ "none": 1, "recreating": 1 });
    assert_eq!(bench.act(), "update a");
    bench.after(A_WHILE).act();
    bench.act();
    assert_eq!(bench.group["updatePolicy"]["type"], "PROACTIVE");
}
