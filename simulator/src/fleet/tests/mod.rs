//! The model on its own, in simulated time.

mod conditions;
mod incidents;

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;

use super::journal::{Event, EventKind};
use super::*;

/// Long enough for anything that can settle to settle.
const AGES: Duration = Duration::from_secs(5000);

fn template(id: u64, properties: Value) -> Arc<Template> {
    Arc::new(Template { id, path: format!("t{id}"), properties })
}

fn behaving(id: u64, behavior: &str) -> Arc<Template> {
    template(id, json!({"metadata": {"items": [{"key": "sim-behavior", "value": behavior}]}}))
}

fn healthy(id: u64) -> Arc<Template> {
    template(id, json!({}))
}

fn version(template: Arc<Template>, size: Option<Amount>) -> Version {
    let config = Config { template, version: None, all_instances: Value::Null };
    Version { config: Arc::new(config), size }
}

/// A proactive, health-checked group on template 1 that surges by one VM a zone and takes none down.
fn spec(zones: usize, running: usize) -> Spec {
    Spec {
        base_name: "vm".into(),
        zones: (0..zones).map(|zone| format!("zone-{zone}")).collect(),
        spread: Spread::Rebalanced,
        versions: vec![version(healthy(1), None)],
        running,
        stopped: 0,
        suspended: 0,
        scales_out_from_standby: false,
        standby_delay: Duration::ZERO,
        healing: Some(Healing { check: "check".into(), initial_delay: Duration::from_secs(300), repairs: true }),
        repairs_failures: true,
        updates_on_repair: false,
        policy: UpdatePolicy {
            proactive: true,
            least: Disruption::Replace,
            most: Disruption::Replace,
            substitutes: true,
            surge: Amount::Fixed(zones),
            unavailable: Amount::Fixed(0),
            min_ready: Duration::ZERO,
        },
    }
}

fn on(template: Arc<Template>, spec: &Spec) -> Spec {
    Spec { versions: vec![version(template, None)], ..spec.clone() }
}

fn settled(spec: &Spec) -> Fleet {
    let mut fleet = Fleet::new(spec.clone(), Conditions::default(), 1, Journal::default(), Time::ZERO);
    fleet.advance(AGES);
    fleet
}

/// Reconfigures the fleet, lets `duration` pass, and returns what happened meanwhile.
fn change(fleet: &mut Fleet, spec: Spec, duration: Duration) -> Vec<Event> {
    let seen = fleet.journal.events.len();
    fleet.reconfigure(spec);
    fleet.advance(fleet.now + duration);
    fleet.journal.events.iter().skip(seen).cloned().collect()
}

fn count(events: &[Event], kind: EventKind) -> usize {
    events.iter().filter(|event| event.kind == kind).count()
}

fn on_template(fleet: &Fleet, id: u64) -> usize {
    fleet.vms.iter().filter(|vm| vm.config.template.id == id).count()
}

fn names(fleet: &Fleet) -> HashSet<String> {
    fleet.vms.iter().map(|vm| vm.name.clone()).collect()
}

fn powered(fleet: &Fleet) -> [usize; 3] {
    [Power::Running, Power::Stopped, Power::Suspended]
        .map(|power| fleet.vms.iter().filter(|vm| vm.power == power).count())
}

fn by_zone(fleet: &Fleet) -> Vec<usize> {
    (0..fleet.spec.zones.len()).map(|zone| fleet.vms.iter().filter(|vm| vm.zone == zone).count()).collect()
}

/// The most VMs beyond `size`, and the most short of it, at any point of a change that began with `size` available.
fn extremes(events: &[Event], size: usize) -> (usize, usize) {
    let (mut existing, mut down, mut worst) = (size, HashSet::new(), (0, 0));
    for event in events {
        match event.kind {
            EventKind::Create => existing += 1,
            EventKind::Delete => existing -= 1,
            _ => {}
        }
        match event.kind {
            EventKind::Available | EventKind::Delete => down.remove(&event.instance),
            _ => down.insert(&event.instance),
        };
        let short = size.saturating_sub(existing - down.len());
        let extra = existing.saturating_sub(size);
        worst = (worst.0.max(extra), worst.1.max(short));
    }
    worst
}

#[test]
fn a_new_vm_is_created_then_verified_and_healthy_after_a_second() {
    let mut fleet = Fleet::new(spec(1, 1), Conditions::default(), 1, Journal::default(), Time::ZERO);
    let states = [0, 700, 1000].map(|millis| {
        fleet.advance(Duration::from_millis(millis));
        let progress = fleet.progress();
        (fleet.vms[0].action, progress.stable, progress.versions_reached)
    });
    assert_eq!(states, [(Action::Creating, false, true), (Action::Verifying, false, true), (Action::None, true, true)]);
}

#[test]
fn generated_rolls_keep_their_budgets_and_touch_each_vm_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (zones, size) = (random.usize(1..=3), random.usize(1..=20));
        let mut before = spec(zones, size);
        let substitutes = random.bool();
        let surge = if substitutes { zones * random.usize(0..3) } else { 0 };
        let unavailable = zones * random.usize(usize::from(surge == 0)..3);
        before.policy.substitutes = substitutes;
        before.policy.min_ready = Duration::from_secs(random.u64(0..3));
        (before.policy.surge, before.policy.unavailable) = (Amount::Fixed(surge), Amount::Fixed(unavailable));

        let mut fleet = settled(&before);
        let old_names = names(&fleet);
        let events = change(&mut fleet, on(healthy(2), &before), AGES);

        let (extra, short) = extremes(&events, size);
        assert!(extra <= surge && short <= unavailable, "{extra} extra and {short} short under {before:?}");
        assert_eq!(count(&events, if substitutes { EventKind::Create } else { EventKind::Recreate }), size);
        assert_eq!(names(&fleet).intersection(&old_names).count(), if substitutes { 0 } else { size });
        assert_eq!((on_template(&fleet, 2), fleet.vms.len()), (size, size));
        assert_eq!(fleet.progress(), Progress { stable: true, versions_reached: true, all_instances_effective: true });
    }
}

#[test]
fn any_series_of_interrupted_changes_ends_in_the_last_one() {
    let mut random = fastrand::Rng::with_seed(2);
    let templates = [healthy(1), healthy(2), behaving(3, "unhealthy"), behaving(4, "quota")];
    for round in 0..300 {
        let mut next = spec(random.usize(1..=3), 4);
        let mut fleet = Fleet::new(next.clone(), Conditions::default(), 1, Journal::default(), Time::ZERO);
        for remaining in (0..6).rev() {
            let primary = random.usize(..if remaining == 0 { 2 } else { 4 });
            next = on(Arc::clone(&templates[primary]), &next);
            if random.bool() {
                next.versions.push(version(healthy(5), Some(Amount::Fixed(random.usize(..4)))));
            }
            (next.running, next.stopped, next.suspended) = (random.usize(..9), random.usize(..3), random.usize(..3));
            next.scales_out_from_standby = random.bool();
            next.policy.substitutes = random.bool();
            next.policy.unavailable = Amount::Fixed(next.zones.len() * random.usize(..2));
            let pause = if remaining == 0 { AGES } else { Duration::from_millis(random.u64(..3000)) };
            change(&mut fleet, next.clone(), pause);
        }
        assert_eq!(powered(&fleet), [next.running, next.stopped, next.suspended], "round {round}");
        assert_eq!(on_template(&fleet, 3) + on_template(&fleet, 4), 0, "round {round}");
        assert!(fleet.progress().stable && fleet.progress().versions_reached, "round {round}");
    }
}

#[test]
fn the_outcome_does_not_depend_on_how_often_the_fleet_is_advanced() {
    let before = spec(3, 9);
    let (mut watched, mut unwatched) = (settled(&before), settled(&before));
    change(&mut unwatched, on(healthy(2), &before), Duration::from_secs(7));
    watched.reconfigure(on(healthy(2), &before));
    (1..=100).for_each(|step| watched.advance(AGES + Duration::from_millis(70 * step)));
    assert_eq!(watched.journal.events, unwatched.journal.events);
}

#[test]
fn a_bad_release_stalls_at_the_surge_and_its_rollback_keeps_the_old_vms() {
    let good = spec(1, 5);
    let mut fleet = settled(&good);
    let old_names = names(&fleet);
    let events = change(&mut fleet, on(behaving(2, "unhealthy"), &good), AGES);
    assert_eq!((count(&events, EventKind::Create), count(&events, EventKind::Delete)), (1, 0));
    assert!(!fleet.progress().stable);

    change(&mut fleet, good, AGES);
    assert_eq!(names(&fleet), old_names);
    assert!(fleet.progress().stable);
}

#[test]
fn each_change_gets_the_mildest_action_that_applies_it() {
    let disks = |boot: &str, data: u32| json!([{"boot": true, "image": boot}, {"size": data}]);
    let base = json!({"machineType": "small", "disks": disks("a", 1)});
    for (field, value, expected) in [
        ("labels", json!({"a": "b"}), EventKind::Refresh),
        ("disks", disks("a", 2), EventKind::Refresh),
        ("machineType", json!("large"), EventKind::Restart),
        ("disks", disks("b", 1), EventKind::Create),
        ("canIpForward", json!(true), EventKind::Create),
    ] {
        let mut before = on(template(1, base.clone()), &spec(1, 2));
        before.policy.least = Disruption::Refresh;
        let mut changed = base.clone();
        changed[field] = value;
        let events = change(&mut settled(&before), on(template(2, changed), &before), AGES);
        assert_eq!((events[0].kind, count(&events, expected)), (expected, 2), "{field}");
    }
}

#[test]
fn a_refresh_does_not_bring_out_a_templates_behavior_but_a_restart_does() {
    for (least, unhealthy) in [(Disruption::Refresh, 0), (Disruption::Restart, 1)] {
        let mut before = spec(1, 1);
        before.policy.least = least;
        let events = change(&mut settled(&before), on(behaving(2, "unhealthy"), &before), Duration::from_secs(10));
        assert_eq!(count(&events, EventKind::Unhealthy), unhealthy);
    }
}

#[test]
fn min_ready_delays_each_step_of_a_roll() {
    let mut before = spec(1, 2);
    before.policy.min_ready = Duration::from_secs(60);
    let events = change(&mut settled(&before), on(healthy(2), &before), AGES);
    let available = events.iter().filter(|event| event.kind == EventKind::Available);
    assert_eq!(available.map(|event| (event.at - AGES).as_secs()).collect::<Vec<_>>(), [61, 122]);
}

#[test]
fn a_canary_takes_its_share_and_promotion_leaves_it_alone() {
    let mut next = spec(3, 12);
    let mut fleet = settled(&next);
    next.versions.push(version(healthy(2), Some(Amount::Percent(25))));
    change(&mut fleet, next.clone(), AGES);
    assert_eq!((on_template(&fleet, 1), on_template(&fleet, 2), by_zone(&fleet)), (9, 3, vec![4, 4, 4]));

    let events = change(&mut fleet, on(healthy(2), &next), AGES);
    assert_eq!(count(&events, EventKind::Create), 9);
}

#[test]
fn an_opportunistic_group_gives_the_new_template_to_new_vms_only() {
    let mut before = spec(1, 3);
    before.policy.proactive = false;
    let mut fleet = settled(&before);
    change(&mut fleet, Spec { running: 4, ..on(healthy(2), &before) }, AGES);
    assert_eq!((on_template(&fleet, 1), on_template(&fleet, 2)), (3, 1));
    assert_eq!(fleet.progress(), Progress { stable: true, versions_reached: false, all_instances_effective: true });
}

#[test]
fn percent_surge_rounds_up_and_unavailable_down_in_each_zone() {
    let mut spec = spec(3, 10);
    (spec.policy.surge, spec.policy.unavailable) = (Amount::Percent(30), Amount::Percent(30));
    assert_eq!(spec.total_budget(), spec::Budget { surge: 4, unavailable: 1 });
    spec.policy.surge = Amount::Fixed(0);
    assert_eq!(spec.budget(1, 3), spec::Budget { surge: 0, unavailable: 1 });
}

#[test]
fn repairs_wait_for_the_initial_delay_and_update_only_when_forced() {
    for (updates_on_repair, repaired_to) in [(false, 2), (true, 1)] {
        let mut next = Spec { updates_on_repair, ..spec(1, 1) };
        next.policy.proactive = false;
        let mut fleet = Fleet::new(
            on(behaving(2, "unhealthy-after:20"), &next),
            Conditions::default(),
            1,
            Journal::default(),
            Time::ZERO,
        );
        let events = change(&mut fleet, next, Duration::from_secs(301));
        let seen: Vec<_> = events.iter().map(|event| (event.kind, event.at.as_secs())).collect();
        assert_eq!(seen, [(EventKind::Available, 1), (EventKind::Unhealthy, 20), (EventKind::Recreate, 300)]);
        assert_eq!((events[2].cause, events[2].config.template.id), (Cause::Repair, repaired_to));
    }
}

#[test]
fn removing_a_failing_health_check_lets_the_group_settle() {
    let checked = on(behaving(1, "unhealthy"), &spec(1, 2));
    let unchecked = Spec { healing: None, ..checked.clone() };
    let mut fleet = settled(&unchecked);
    let stable = [checked, unchecked].map(|spec| {
        change(&mut fleet, spec, Duration::from_secs(10));
        fleet.progress().stable
    });
    assert_eq!(stable, [false, true]);
}

#[test]
fn failed_creations_are_retried_with_backoff() {
    let mut fleet =
        Fleet::new(on(behaving(1, "stockout"), &spec(1, 1)), Conditions::default(), 1, Journal::default(), Time::ZERO);
    fleet.advance(Duration::from_secs(200));
    let seconds: Vec<_> = fleet.journal.failures.iter().map(|failure| failure.event.at.as_secs()).collect();
    assert_eq!(seconds, [0, 1, 3, 7, 15, 31, 63, 123, 183]);
}

#[test]
fn a_scale_out_pool_resumes_then_starts_then_creates_and_is_refilled() {
    let before = Spec { stopped: 1, suspended: 1, scales_out_from_standby: true, ..spec(1, 1) };
    let mut fleet = settled(&before);
    let events = change(&mut fleet, Spec { running: 4, ..before }, AGES);
    let first: Vec<_> = events[..3].iter().map(|event| event.kind).collect();
    assert_eq!(first, [EventKind::Resume, EventKind::Start, EventKind::Create]);
    assert_eq!(powered(&fleet), [4, 1, 1]);
}

#[test]
fn trading_running_vms_for_standby_ones_parks_them() {
    let before = spec(1, 3);
    let events = change(&mut settled(&before), Spec { running: 1, stopped: 1, suspended: 1, ..before }, AGES);
    assert_eq!(events.iter().map(|event| event.kind).collect::<Vec<_>>(), [EventKind::Suspend, EventKind::Stop]);
}

#[test]
fn zones_stay_even_through_shrinking_and_a_change_of_shape() {
    let even = spec(3, 7);
    let mut fleet = settled(&Spec { spread: Spread::SingleZone, ..even.clone() });
    assert_eq!(by_zone(&fleet), [7, 0, 0]);
    change(&mut fleet, even.clone(), AGES);
    assert_eq!(by_zone(&fleet), [3, 2, 2]);
    change(&mut fleet, Spec { running: 3, ..even }, AGES);
    assert_eq!(by_zone(&fleet), [1, 1, 1]);
}

#[test]
fn shrinking_spares_vms_with_a_per_instance_config() {
    let mut fleet = settled(&spec(1, 2));
    fleet.add_named(vec![("primary".into(), Some(json!({"metadata": {"role": "primary"}})))]);
    change(&mut fleet, spec(1, 1), AGES);
    assert_eq!(names(&fleet), HashSet::from(["primary".to_owned()]));
}

#[test]
fn four_thousand_vms_roll() {
    let mut before = spec(3, 4000);
    before.policy.surge = Amount::Percent(2);
    let mut fleet = settled(&before);
    let events = change(&mut fleet, on(healthy(2), &before), AGES);
    assert_eq!((on_template(&fleet, 2), extremes(&events, 4000)), (4000, (81, 0)));
}

#[test]
fn a_slow_vm_takes_its_time_to_be_created() {
    let spec = Spec { healing: None, ..on(behaving(1, "slow:42.5"), &spec(1, 1)) };
    let mut fleet = Fleet::new(spec, Conditions::default(), 1, Journal::default(), Time::ZERO);
    let running_at = [42_499, 42_500].map(|millis| {
        fleet.advance(Time::from_millis(millis));
        powered(&fleet)[0]
    });
    assert_eq!(running_at, [0, 1]);
}
