//! Deterministic simulation of releases: the provider's real Diff, Update and Read against the real simulator, in one
//! process and on a virtual clock. A seed chooses the scenario, and an oracle judges it. See docs/architecture.md.

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod coverage;
mod generate;
mod operator;
mod oracle;
mod planted;
mod play;
mod program;
mod scenario;
mod trace;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use coverage::Coverage;
use planted::Planted;

const FIXED_SEEDS: Range<u64> = 0..400;

/// Plays the seeds on every core. Returns what occurred, and a line for each seed that breaks a promise.
fn hunt(seeds: Range<u64>) -> (Coverage, Vec<String>) {
    let (next, found) = (AtomicU64::new(seeds.start), Mutex::new((Coverage::default(), Vec::new())));
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds.end)
        {
            let trace = catch_unwind(|| play::play(generate::scenario(seed), None));
            let breach = trace
                .as_ref()
                .map_or(Some("it panicked".into()), |trace| oracle::judge(trace).first().map(ToString::to_string));
            let (coverage, failures) = &mut *found.lock().unwrap();
            trace.iter().for_each(|trace| coverage.count(trace));
            failures.extend(breach.map(|breach| format!("seed {seed}: {}", breach.replace('\n', " "))));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    found.into_inner().unwrap()
}

#[track_caller]
fn assert_none(failures: &[String]) {
    assert!(
        failures.is_empty(),
        "{}\n{} seeds failed. To replay one: make soak SEED=N",
        failures.join("\n"),
        failures.len()
    );
}

#[test]
fn the_fixed_seeds_break_no_promise_and_reach_every_phase_event_and_ending() {
    let (coverage, failures) = hunt(FIXED_SEEDS);
    println!("{coverage}");
    assert_none(&failures);
    assert_eq!(coverage.missing(), [] as [&str; 0]);
}

#[test]
fn the_fixed_seeds_catch_a_fault_against_each_promise() {
    for (fault, invariant) in Planted::ALL {
        let catches = |seed: &u64| {
            let trace = play::play(generate::scenario(*seed), Some(fault));
            oracle::judge(&trace).iter().any(|breach| breach.invariant == invariant)
        };
        let seed = FIXED_SEEDS.clone().find(catches).unwrap_or_else(|| panic!("no seed catches {fault:?}"));
        println!("seed {seed} catches {fault:?} as a breach of {invariant:?}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in FIXED_SEEDS.step_by(40) {
        let [first, again] = [(); 2].map(|()| play::play(generate::scenario(seed), None).timeline());
        assert!(first == again && first.contains("RUN 1"), "seed {seed}");
    }
}

/// `MIG_SEED` replays one seed and prints its timeline. Otherwise `MIG_SEEDS` fresh ones run, from `MIG_FIRST_SEED`.
#[test]
#[ignore = "make soak runs it"]
fn soak() {
    let variable = |name: &str| {
        let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
        Some(text.replace([',', '_'], "").parse::<u64>().unwrap_or_else(|_| panic!("{name} must be a whole number")))
    };
    if let Some(seed) = variable("MIG_SEED") {
        let trace = play::play(generate::scenario(seed), None);
        println!("{}", trace.timeline());
        return assert_none(&oracle::judge(&trace).iter().map(ToString::to_string).collect::<Vec<_>>());
    }
    let first = variable("MIG_FIRST_SEED").unwrap_or_else(|| fastrand::u64(FIXED_SEEDS.end..1 << 40));
    let seeds = first..first + variable("MIG_SEEDS").unwrap_or(2000);
    println!("seeds {seeds:?}");
    let (coverage, failures) = hunt(seeds);
    println!("{coverage}");
    assert_none(&failures);
}
