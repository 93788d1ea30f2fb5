//! The pace, the late list, and the open questions both ways.

use super::*;

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn pass(fleet: &mut Fleet, duration: Duration) {
    fleet.advance(fleet.now + duration);
}

fn settled_under(spec: &Spec, conditions: Conditions) -> Fleet {
    let mut fleet = settled(spec);
    fleet.set_conditions(conditions);
    fleet
}

pub fn recreating(size: usize) -> Spec {
    let mut spec = spec(1, size);
    spec.policy.substitutes = false;
    spec.policy.surge = Amount::Fixed(0);
    spec.policy.unavailable = Amount::Fixed(1);
    spec
}

/// Each listed VM's name, template and status, by name.
fn list(fleet: &Fleet) -> Vec<(String, u64, Status)> {
    let entry = |vm: Listed| (vm.name.to_owned(), vm.config.template.id, vm.status);
    let mut list: Vec<_> = fleet.listed().into_iter().map(entry).collect();
    list.sort_by(|a, b| a.0.cmp(&b.0));
    list
}

fn first_status(fleet: &Fleet) -> Status {
    fleet.listed().remove(0).status
}

#[test]
fn at_googles_pace_each_vm_takes_its_own_time_and_the_seed_decides() {
    let ready_times = |seed| {
        let conditions = Conditions { pace: Pace::Google, seed, ..Conditions::default() };
        let mut fleet = Fleet::new(spec(1, 30), conditions, 1, Journal::default(), Time::ZERO);
        fleet.advance(AGES);
        assert!(fleet.vms.iter().all(|vm| (seconds(30)..=seconds(90)).contains(&vm.booted_at)));
        let ready = fleet.journal.events.iter().filter(|event| event.kind == EventKind::Available);
        let waited = |event: &Event| {
            let vm = fleet.vms.iter().find(|vm| vm.name == event.instance).unwrap();
            assert!((seconds(10)..=seconds(40)).contains(&(event.at - vm.booted_at)));
            event.at
        };
        ready.map(waited).collect::<HashSet<_>>()
    };
    assert_eq!(ready_times(1).len(), 30);
    assert_eq!(ready_times(1), ready_times(1));
    assert_ne!(ready_times(1), ready_times(2));
}

#[test]
fn at_googles_pace_a_slow_template_wins_and_retries_back_off_from_ten_seconds() {
    let conditions = Conditions { pace: Pace::Google, ..Conditions::default() };
    let mut fleet = Fleet::new(on(behaving(1, "slow:5"), &spec(1, 1)), conditions, 1, Journal::default(), Time::ZERO);
    fleet.obstruct(Some(Obstacle::Quota));
    fleet.advance(seconds(200));
    let failed_at: Vec<_> = fleet.journal.failures.iter().map(|failure| failure.event.at.as_secs()).collect();
    assert_eq!(failed_at, [5, 15, 35, 75, 135, 195]);
}

#[test]
fn a_late_list_shows_what_a_prompt_one_showed_that_long_ago() {
    const LAG: usize = 25;
    let prompt = Conditions {
        pace: Pace::Google,
        version_lead: seconds(5),
        new_vm_health: NewVmHealth::Unhealthy,
        ..Conditions::default()
    };
    let late = Conditions { list_lag: seconds(LAG as u64), ..prompt };
    let lists = |conditions| {
        let mut fleet = Fleet::new(spec(1, 3), conditions, 1, Journal::default(), Time::ZERO);
        let look = |second| {
            fleet.advance(seconds(second));
            match second {
                200 => fleet.reconfigure(on(healthy(2), &spec(1, 3))),
                700 => fleet.reconfigure(on(healthy(3), &recreating(2))),
                _ => {}
            }
            list(&fleet)
        };
        (0..1200).map(look).collect::<Vec<_>>()
    };
    let (prompt, late) = (lists(prompt), lists(late));
    assert!(late[..LAG].iter().all(Vec::is_empty));
    assert_eq!(late[LAG..], prompt[..prompt.len() - LAG]);
}

#[test]
fn a_longer_lag_never_takes_the_list_back_and_none_brings_it_up_to_date() {
    let lagging = |lag| Conditions { list_lag: seconds(lag), ..Conditions::default() };
    let mut fleet = settled_under(&spec(1, 1), lagging(5));
    change(&mut fleet, spec(1, 2), seconds(10));
    fleet.set_conditions(lagging(100));
    change(&mut fleet, spec(1, 3), seconds(10));
    assert_eq!(list(&fleet).len(), 2);
    fleet.set_conditions(lagging(0));
    assert_eq!(list(&fleet).len(), 3);
}

#[test]
fn a_new_health_check_is_silent_at_first_while_the_vms_serve_on() {
    let checked = on(behaving(1, "unhealthy"), &spec(1, 1));
    let conditions = Conditions { first_health_report: seconds(600), ..Conditions::default() };
    let mut fleet = settled_under(&Spec { healing: None, ..checked.clone() }, conditions);
    assert_eq!(change(&mut fleet, checked, seconds(599)), []);
    let status = first_status(&fleet);
    assert_eq!((status.action, status.health), (Action::Verifying, Health::Unknown));
    assert!(fleet.vms[0].is_serving());
    pass(&mut fleet, seconds(1));
    assert_eq!(first_status(&fleet).health, Health::Unhealthy);
}

#[test]
fn a_new_groups_vms_read_unknown_until_its_check_first_reports() {
    let conditions = Conditions {
        first_health_report: seconds(600),
        new_vm_health: NewVmHealth::Unhealthy,
        ..Conditions::default()
    };
    let mut fleet = Fleet::new(spec(1, 1), conditions, 1, Journal::default(), Time::ZERO);
    let healths = [1, 599, 600].map(|second| {
        fleet.advance(seconds(second));
        first_status(&fleet).health
    });
    assert_eq!(healths, [Health::Unknown, Health::Unknown, Health::Healthy]);
}

#[test]
fn a_new_vm_can_read_unhealthy_without_being_so() {
    let conditions = Conditions { new_vm_health: NewVmHealth::Unhealthy, ..Conditions::default() };
    let mut fleet = Fleet::new(spec(1, 1), conditions, 1, Journal::default(), Time::ZERO);
    let healths = [600, 799, 800, 1000].map(|millis| {
        fleet.advance(Time::from_millis(millis));
        first_status(&fleet).health
    });
    assert_eq!(healths, [Health::Unhealthy, Health::Unhealthy, Health::Unknown, Health::Healthy]);
    let kinds: Vec<_> = fleet.journal.events.iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [EventKind::Create, EventKind::Available]);
}

#[test]
fn a_recreated_vm_keeps_its_id_only_on_request() {
    for recreate_keeps_id in [false, true] {
        let mut fleet = settled_under(&recreating(1), Conditions { recreate_keeps_id, ..Conditions::default() });
        let id = fleet.vms[0].id;
        change(&mut fleet, on(healthy(2), &recreating(1)), AGES);
        assert_eq!(fleet.vms[0].id == id, recreate_keeps_id);
    }
}

#[test]
fn the_listed_version_can_lead_the_action() {
    let conditions = Conditions { pace: Pace::Google, version_lead: seconds(8), ..Conditions::default() };
    let mut fleet = settled_under(&recreating(1), conditions);
    let (name, _, former) = list(&fleet).remove(0);
    change(&mut fleet, on(healthy(2), &recreating(1)), seconds(7));
    assert_eq!(list(&fleet), [(name, 2, former)]);
    assert!(!fleet.vms[0].is_serving());
    pass(&mut fleet, seconds(1));
    assert_eq!(first_status(&fleet).action, Action::Recreating);
}

#[test]
fn shrinking_takes_the_newest_or_the_oldest() {
    for (scale_in_order, kept) in [(ScaleInOrder::Newest, 0), (ScaleInOrder::Oldest, 2)] {
        let mut fleet = settled_under(&spec(1, 3), Conditions { scale_in_order, ..Conditions::default() });
        let survivor = fleet.vms[kept].name.clone();
        change(&mut fleet, spec(1, 1), AGES);
        assert_eq!(names(&fleet), HashSet::from([survivor]));
    }
}

#[test]
fn a_template_can_be_unhealthy_in_one_zone() {
    let fleet = settled(&on(behaving(1, "unhealthy-in:zone-1"), &spec(3, 6)));
    assert!(fleet.vms.iter().all(|vm| vm.is_serving() == (vm.zone != 1)));
}
