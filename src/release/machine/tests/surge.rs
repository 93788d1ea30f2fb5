use super::Is::{Serving, Verifying};
use super::*;
use crate::release::Surge;

#[test]
fn an_old_vm_goes_only_once_the_one_that_was_added_for_it_serves() {
    let mut bench = Bench::new(spec(0), [vm("a", OLD, Serving)]);
    assert_eq!((bench.act().as_str(), bench.size()), ("wait", 2));
    assert_eq!(bench.journal().surge, Some(Surge { size: 1, added: 1 }));
    assert_eq!(bench.show("b", NEW, Verifying).after(A_WHILE).act(), "wait");
    assert_eq!(bench.show("b", NEW, Serving).after(A_WHILE).act(), "delete a");
}

#[test]
fn a_list_from_before_the_group_shrank_lets_no_vm_go() {
    let mut bench = Bench::new(spec(0), ["a", "b", "c", "d"].map(|name| vm(name, OLD, Serving)));
    bench.group["targetSize"] = json!(2);
    bench.group["currentActions"] = json!({ "deleting": 2 });
    assert_eq!((bench.act().as_str(), bench.size()), ("wait", 2));
}

#[test]
fn a_vm_that_is_verified_again_is_not_taken_for_the_one_that_an_earlier_run_added() {
    let mut spec = Spec { follows_a_run: true, changes_health_check: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    spec.journal.superseded = vec!["4567abcd".into()];
    let mut bench = Bench::new(spec, [vm("a", OLD, Verifying), vm("added", "mig-4567abcd", Verifying)]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.show("a", OLD, Serving).act(), "delete added");
}

#[test]
fn no_vm_is_added_while_a_surge_of_googles_is_unfinished() {
    let mut bench = Bench::new(spec(0), [vm("a", OLD, Serving), vm("googles", OLD, Serving)]);
    bench.group["targetSize"] = json!(1);
    assert_eq!((bench.act().as_str(), bench.size()), ("wait", 1));
}

#[test]
fn a_surge_is_not_forgotten_with_a_journal_that_someone_erases_at_once() {
    let mut bench = Bench::new(spec(0), [vm("a", OLD, Serving)]);
    let command = bench.next();
    bench.machine.record(&command, Outcome::Done, bench.now);
    let command = bench.next();
    bench.machine.record(&command, Outcome::Done, bench.now);
    let Command::Patch(body) = &command else { panic!("{command:?}") };
    merge(&mut bench.group, body);
    bench.group["description"] = json!("");
    bench.act();
    assert_eq!(bench.journal().surge, Some(Surge { size: 1, added: 1 }));
}

#[test]
fn a_release_that_is_no_longer_staged_gives_up_old_vms_for_its_surge() {
    let mut spec = Spec { goal: Goal::Unstage, follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("added", NEW, Serving), vm("a", OLD, Serving)]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "delete a");
}

#[test]
fn a_vm_that_someone_deletes_just_as_one_is_added_does_not_get_another_added() {
    let mut bench = Bench::new(spec(0), [vm("a", OLD, Serving), vm("b", OLD, Serving)]);
    assert_eq!((bench.act().as_str(), bench.size()), ("wait", 3));
    bench.group["targetSize"] = json!(2);
    assert_eq!((bench.act().as_str(), bench.size()), ("wait", 2));
}

#[test]
fn no_vm_goes_back_for_an_inherited_surge_whose_vm_is_still_being_verified() {
    let mut spec = Spec { goal: Goal::RollBack, follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", NEW, Is::Serving), vm("b", OLD, Is::Verifying)]);
    bench.group["versions"] = json!([{ "instanceTemplate": "v1", "name": "an-operators" }]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.show("b", OLD, Is::Serving).act(), "delete a");
}

#[test]
fn a_run_that_has_closed_its_release_leaves_a_later_runs_surge_alone() {
    let mut bench = Bench::new(Spec { goal: Goal::Unstage, ..spec(0) }, [vm("a", OLD, Is::Serving)]);
    let closing = bench.next();
    bench.machine.record(&closing, Outcome::Done, bench.now);
    bench.set_journal(&Journal { surge: Some(Surge { size: 1, added: 1 }), ..spec(0).journal });
    bench.group["targetSize"] = json!(2);
    assert_eq!(bench.show("b", NEW, Is::Verifying).act(), ended(Ending::Unstaged));
}

#[test]
fn nothing_is_deleted_beside_a_surge_of_googles_until_the_added_vm_serves() {
    let mut spec = Spec { follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", OLD, Is::Serving), vm("b", NEW, Is::Verifying)]);
    bench.show("substitute", OLD, Is::StockedOut).group["currentActions"] = json!({ "recreating": 1, "verifying": 1 });
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    bench.group["currentActions"] = json!({ "recreating": 1 });
    assert_eq!(bench.show("b", NEW, Is::Serving).act(), "update substitute");
    bench.show("substitute", NEW, Is::Serving).group["currentActions"] = json!({});
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "delete a");
}

#[test]
fn nothing_is_deleted_beside_a_surge_of_googles_while_old_vms_are_booting() {
    let mut spec = Spec { follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", NEW, Serving), vm("added", OLD, Is::Recreating)]);
    bench.show("substitute", OLD, Is::Recreating).group["currentActions"] = json!({ "recreating": 2 });
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
}

#[test]
fn vms_that_are_down_beside_a_surge_of_googles_are_mended_before_any_is_deleted() {
    let mut spec = Spec { follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", OLD, Serving), vm("added", OLD, Is::StockedOut)]);
    bench.show("substitute", OLD, Is::StockedOut).group["currentActions"] = json!({ "recreating": 2 });
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "update added substitute");
}

#[test]
fn a_stop_removes_an_inherited_surge_only_once_it_is_known_which_vms_serve() {
    let mut spec = Spec { goal: Goal::Stop, follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", NEW, Verifying), vm("added", OLD, Verifying)]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.show("a", NEW, Serving).act(), "delete added");
}

#[test]
fn vms_that_a_load_balancer_has_rejected_for_long_do_not_keep_an_inherited_surge() {
    let mut spec = Spec { follows_a_run: true, balancer_wait: Some(Duration::from_secs(300)), ..spec(0) };
    spec.journal.surge = Some(Surge { size: 2, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", OLD, Is::NotReady), vm("b", OLD, Is::NotReady), vm("c", OLD, Serving)]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.after(300).act(), "delete a");
}

#[test]
fn a_surge_ends_with_the_vm_that_fails_its_check_before_one_that_only_a_load_balancer_rejects() {
    let mut spec = Spec { goal: Goal::Hold, follows_a_run: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", NEW, Is::NotReady), vm("b", OLD, Is::Starting)]);
    bench.act();
    assert_eq!(bench.after(A_WHILE).act(), "delete b");
}

#[test]
fn beside_a_surge_of_googles_no_vm_is_deleted_while_a_failing_one_may_yet_be_updated() {
    let mut spec = Spec { goal: Goal::RollBack, changes_health_check: true, ..spec(0) };
    spec.journal.surge = Some(Surge { size: 1, added: 1 });
    let mut bench = Bench::new(spec, [vm("a", OLD, Serving), vm("b", NEW, Is::Starting)]);
    bench.group["currentActions"] = json!({ "none": 1, "verifying": 2 });
    bench.show("c", NEW, Is::Starting).act();
    assert_eq!(bench.after(A_WHILE).act(), "wait");
    assert_eq!(bench.size(), 2);
}

#[test]
fn a_surge_is_remembered_although_its_reply_was_lost_and_its_journal_erased() {
    let mut spec = spec(0);
    spec.stages.insert(0, stage(Extent::Count(1), 0));
    let mut bench = Bench::new(spec, [vm("a", NEW, Serving), vm("b", OLD, Serving)]);
    while bench.size() == 2 {
        let command = bench.after(A_WHILE).next();
        if let Command::Patch(body) = &command {
            merge(&mut bench.group, body);
        }
        let outcome = if bench.size() == 2 { Outcome::Done } else { Outcome::Unknown("no reply".into()) };
        bench.machine.record(&command, outcome, bench.now);
        assert!(bench.now.as_secs() < 300, "it has not surged");
    }
    bench.group["description"] = json!("");
    bench.act();
    assert_eq!(bench.journal().surge, Some(Surge { size: 2, added: 1 }));
}
