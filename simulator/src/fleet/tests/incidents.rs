//! VMs that stop or sicken for reasons of their own, and groups that lack capacity.

use super::conditions::{pass, recreating, seconds};
use super::*;
use crate::fleet::incidents::Inapplicable;

/// Inflicts `incident`, lets `duration` pass, and returns what happened meanwhile.
fn inflict(fleet: &mut Fleet, index: usize, incident: Incident, duration: Duration) -> Vec<(EventKind, Cause)> {
    let seen = fleet.journal.events.len();
    fleet.inflict(index, incident).unwrap();
    pass(fleet, duration);
    fleet.journal.events.iter().skip(seen).map(|event| (event.kind, event.cause)).collect()
}

fn without_repairs(mut spec: Spec) -> Spec {
    spec.repairs_failures = false;
    spec.healing = spec.healing.map(|healing| Healing { repairs: false, ..healing });
    spec
}

#[test]
fn a_preempted_vm_is_recreated_and_updated_only_when_forced() {
    for (updates_on_repair, repaired_to) in [(false, 1), (true, 2)] {
        let mut before = Spec { updates_on_repair, ..spec(1, 1) };
        before.policy.proactive = false;
        let mut fleet = settled(&before);
        fleet.reconfigure(on(healthy(2), &before));
        let expected = [
            (EventKind::Preempted, Cause::Outside),
            (EventKind::Recreate, Cause::Repair),
            (EventKind::Available, Cause::Repair),
        ];
        assert_eq!(inflict(&mut fleet, 0, Incident::Preempt, AGES), expected);
        assert_eq!(on_template(&fleet, repaired_to), 1);
    }
}

#[test]
fn without_repairs_a_stopped_vm_waits_to_be_started() {
    let mut fleet = settled(&without_repairs(spec(1, 1)));
    assert_eq!(fleet.inflict(0, Incident::Start), Err(Inapplicable::NotHalted));
    assert_eq!(inflict(&mut fleet, 0, Incident::Stop, Duration::ZERO), [(EventKind::Stop, Cause::Outside)]);
    assert_eq!(fleet.inflict(0, Incident::Start), Err(Inapplicable::Busy));
    pass(&mut fleet, AGES);
    assert_eq!((fleet.vms[0].power, fleet.vms[0].action), (Power::Stopped, Action::None));
    assert_eq!(fleet.inflict(0, Incident::Stop), Err(Inapplicable::NotRunning));
    let expected = [(EventKind::Start, Cause::Outside), (EventKind::Available, Cause::Outside)];
    assert_eq!(inflict(&mut fleet, 0, Incident::Start, AGES), expected);
}

#[test]
fn turning_repairs_on_revives_a_stopped_vm() {
    let mut fleet = settled(&without_repairs(spec(1, 1)));
    inflict(&mut fleet, 0, Incident::Stop, AGES);
    change(&mut fleet, spec(1, 1), AGES);
    assert!(fleet.vms[0].is_serving());
}

#[test]
fn a_refresh_leaves_a_stopped_vm_stopped_and_other_updates_boot_it() {
    for (least, serves) in [(Disruption::Refresh, false), (Disruption::Restart, true), (Disruption::Replace, true)] {
        let mut before = without_repairs(recreating(1));
        before.policy.least = least;
        let mut fleet = settled(&before);
        inflict(&mut fleet, 0, Incident::Stop, AGES);
        change(&mut fleet, on(healthy(2), &before), AGES);
        assert_eq!((on_template(&fleet, 2), fleet.vms[0].is_serving()), (1, serves), "{least:?}");
    }
}

#[test]
fn a_stopped_vm_moves_first_and_within_the_budget() {
    let before = without_repairs(recreating(3));
    let mut fleet = settled(&before);
    inflict(&mut fleet, 2, Incident::Stop, AGES);
    let events = change(&mut fleet, on(healthy(2), &before), AGES);
    assert_eq!(events[0].instance, fleet.vms[2].name);
    assert_eq!((extremes(&events, 3), on_template(&fleet, 2)), ((0, 1), 3));
}

#[test]
fn a_sick_vm_stays_sick_through_repairs_until_it_is_cured() {
    let mut fleet = settled(&spec(1, 1));
    let events = inflict(&mut fleet, 0, Incident::Sicken, seconds(400));
    let kinds: Vec<_> = events.into_iter().map(|(kind, _)| kind).collect();
    let (unhealthy, recreate) = (EventKind::Unhealthy, EventKind::Recreate);
    assert_eq!(kinds, [unhealthy, recreate, unhealthy, recreate, unhealthy]);
    assert_eq!(inflict(&mut fleet, 0, Incident::Cure, AGES), [(EventKind::Available, Cause::Repair)]);
    assert_eq!(fleet.inflict(0, Incident::Cure), Err(Inapplicable::NotSick));
}

#[test]
fn a_sick_vm_is_replaced_first_and_its_substitute_is_well() {
    let before = without_repairs(spec(1, 3));
    let mut fleet = settled(&before);
    let sick = fleet.vms[1].name.clone();
    inflict(&mut fleet, 1, Incident::Sicken, AGES);
    let events = change(&mut fleet, on(healthy(2), &before), AGES);
    assert_eq!((events[0].kind, &events[0].instance), (EventKind::Delete, &sick));
    assert!(fleet.vms.iter().all(Vm::is_serving));
}

#[test]
fn a_sick_vm_serves_without_a_check_and_fails_any_other() {
    let checked = without_repairs(spec(1, 1));
    let mut fleet = settled(&checked);
    inflict(&mut fleet, 0, Incident::Sicken, AGES);
    change(&mut fleet, Spec { healing: None, ..checked.clone() }, AGES);
    assert!(fleet.vms[0].is_serving());
    assert_eq!(fleet.inflict(0, Incident::Sicken), Err(Inapplicable::NoHealthCheck));
    let other = checked.healing.clone().map(|healing| Healing { check: "other".into(), ..healing });
    change(&mut fleet, Spec { healing: other, ..checked }, AGES);
    assert!(!fleet.vms[0].is_serving());
}

#[test]
fn an_obstacle_fails_creations_and_recreations_until_it_is_lifted() {
    let mut fleet = settled(&recreating(1));
    fleet.obstruct(Some(Obstacle::Stockout));
    fleet.reconfigure(on(healthy(2), &recreating(1)));
    change(&mut fleet, on(healthy(2), &recreating(2)), AGES);
    assert!(fleet.vms.iter().all(|vm| vm.obstacle == Some(Obstacle::Stockout)));
    fleet.obstruct(None);
    pass(&mut fleet, seconds(61));
    assert!(fleet.vms.iter().all(Vm::is_serving));
}

/// The VMs whose latest event is `available`.
fn serving_by_history(fleet: &Fleet) -> HashSet<&str> {
    let mut serving = HashSet::new();
    for event in &fleet.journal.events {
        match event.kind {
            EventKind::Available => assert!(serving.insert(event.instance.as_str()), "available twice"),
            _ => drop(serving.remove(event.instance.as_str())),
        }
    }
    serving
}

fn random_spec(random: &mut fastrand::Rng) -> Spec {
    let mut next = on(healthy(random.u64(1..3)), &spec(2, random.usize(1..6)));
    next.stopped = random.usize(..2);
    next.suspended = random.usize(..2);
    next.policy.proactive = random.bool();
    next.policy.substitutes = random.bool();
    next.policy.least = [Disruption::Refresh, Disruption::Restart, Disruption::Replace][random.usize(..3)];
    next.policy.min_ready = seconds(random.u64(..30));
    let check = ["check", "other"][random.usize(..2)].into();
    next.healing = next.healing.filter(|_| random.u8(..4) > 0).map(|healing| Healing { check, ..healing });
    if random.bool() { without_repairs(next) } else { next }
}

#[test]
fn under_any_incidents_the_history_says_who_serves_and_the_fleet_recovers() {
    const INCIDENTS: [Incident; 5] =
        [Incident::Preempt, Incident::Stop, Incident::Start, Incident::Sicken, Incident::Cure];
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let first_health_report = seconds(random.u64(..2) * 100);
        let conditions = Conditions { pace: Pace::Google, seed, first_health_report, ..Conditions::default() };
        let mut fleet = Fleet::new(random_spec(&mut random), conditions, 1, Journal::default(), Time::ZERO);
        for _ in 0..60 {
            match random.u8(..10) {
                0 | 1 => fleet.reconfigure(random_spec(&mut random)),
                2 => fleet.obstruct((random.u8(..4) == 0).then_some(Obstacle::Quota)),
                _ => drop(fleet.inflict(random.usize(..fleet.vms.len()), INCIDENTS[random.usize(..5)])),
            }
            pass(&mut fleet, seconds(random.u64(..40)));
            let serving = || fleet.vms.iter().filter(|vm| vm.is_serving());
            assert!(serving().all(Vm::is_up), "seed {seed}");
            assert_eq!(serving_by_history(&fleet), serving().map(|vm| vm.name.as_str()).collect(), "seed {seed}");
        }
        fleet.obstruct(None);
        (0..fleet.vms.len()).for_each(|index| drop(fleet.inflict(index, Incident::Cure)));
        change(&mut fleet, Spec { stopped: 1, ..spec(2, 4) }, AGES);
        assert_eq!((powered(&fleet), serving_by_history(&fleet).len()), ([4, 1, 0], 4), "seed {seed}");
        assert!(fleet.progress().stable, "seed {seed}");
    }
}
