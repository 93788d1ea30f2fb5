//! An operator's requests, approvals, and the relabelling on a way back.

use super::forward::with_canary;
use super::*;
use crate::release::{Approval, Request};

/// Its canary has begun a bake of ten minutes, which ends in an approval that the run waits a minute for.
fn baking() -> Bench {
    let mut spec = Spec { approval_wait: Duration::from_secs(60), ..with_canary(spec(1), 600) };
    spec.stages[0].approval = Some(Approval::Stage(1));
    let mut bench = Bench::new(spec, [vm("a", OLD, Is::Serving), vm("b", OLD, Is::Serving)]);
    assert_eq!(bench.act(), "update a");
    bench.show("a", NEW, Is::Serving).after(A_WHILE).act();
    bench.after(1).act();
    assert_eq!(bench.journal().phase, Phase::Baking);
    bench
}

impl Bench {
    fn ask(&mut self, request: Request) -> &mut Self {
        self.set_journal(&Journal { request: Some(request), ..self.journal() });
        self
    }
}

#[test]
fn one_promotion_ends_the_bake_and_a_second_gives_the_approval() {
    let mut bench = baking();
    assert_eq!(bench.ask(Request::Promote).act(), "wait");
    let journal = bench.journal();
    assert_eq!((journal.phase, journal.promoted, &*journal.approval), (Phase::AwaitingApproval, false, "stage-1"));
    assert_eq!(bench.after(30).ask(Request::Promote).act(), "update b");
}

#[test]
fn a_promotion_that_was_meant_for_the_bake_gives_no_approval() {
    let mut bench = baking();
    let seen = bench.journal();
    bench.ask(Request::Promote).act();
    bench.set_journal(&Journal { request: Some(Request::Promote), ..seen });
    assert_eq!((bench.act(), bench.journal().phase), ("wait".into(), Phase::AwaitingApproval));
    assert_eq!(bench.after(60).act(), ended(Ending::AwaitsApproval));
}

#[test]
fn a_vm_that_fails_while_the_run_waits_for_the_approval_fails_the_release() {
    let mut bench = baking();
    bench.ask(Request::Promote).act();
    bench.show("a", NEW, Is::Unhealthy).after(1).act();
    assert_eq!(bench.journal().phase, Phase::RollingBack);
}

#[test]
fn a_pause_stops_the_clock_of_the_bake_and_a_second_one_is_answered() {
    let mut bench = baking();
    bench.ask(Request::Pause).act();
    let left = bench.journal().bake_left.unwrap();
    bench.after(300).ask(Request::Pause).act();
    assert_eq!((bench.journal().request, bench.journal().bake_left), (None, Some(left)));
    bench.ask(Request::Resume).act();
    assert_eq!((bench.journal().phase, bench.machine.bake_left().as_secs()), (Phase::Baking, left));
}

#[test]
fn a_vm_that_fails_during_a_pause_gets_the_release_held_and_refused_even_if_it_recovers() {
    let mut bench = baking();
    bench.ask(Request::Pause).act();
    assert_eq!(bench.show("a", NEW, Is::Unhealthy).after(5).act(), "wait");
    assert_eq!((bench.journal().phase, bench.journal().refusal.as_deref()), (Phase::Paused, Some("health-key")));
    assert_eq!(bench.show("a", NEW, Is::Serving).after(600).act(), ended(Ending::Held));
}

/// Its VMs have the release's content, and it may take one down at a time.
fn going_back(second: Is) -> Bench {
    let same_content = SameContent { templates: [String::new()].into(), ..SameContent::default() };
    Bench::new(Spec { same_content, ..spec(1) }, [vm("a", OLD, Is::Serving), vm("b", OLD, second)])
}

#[test]
fn vms_with_the_same_content_are_relabelled_at_once_and_a_sick_one_fails_nothing() {
    let mut bench = going_back(Is::Unhealthy);
    assert_eq!(bench.act(), "update a b");
    bench.show("a", NEW, Is::Serving).show("b", NEW, Is::Unhealthy).act();
    assert_eq!(bench.after(10 * A_WHILE).act(), ended(Ending::Complete));
}

#[test]
fn if_google_refuses_to_relabel_them_they_roll_within_the_budget() {
    let mut bench = going_back(Is::Serving);
    for _ in 0..2 {
        let command = bench.act_until_vms_are_concerned();
        assert!(matches!(command, Command::Update { least: Action::None, most: Action::Refresh, .. }), "{command:?}");
        bench.machine.record(&command, Outcome::Refused("needs REPLACE".into()), bench.now);
        bench.after(A_WHILE);
    }
    assert_eq!(bench.act(), "update a");
    assert!(bench.machine.take_warnings().concat().contains("so they roll as usual: needs REPLACE"));
}
