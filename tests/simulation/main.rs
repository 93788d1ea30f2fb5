//! Deterministic simulation of releases: the provider's real Diff, Update and Read against the real simulator, in one
//! process and on a virtual clock. A seed chooses the scenario, and an oracle judges it. See docs/contributing/testing.md.

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod coverage;
mod fleets;
mod generate;
mod operator;
mod oracle;
mod planted;
mod play;
mod program;
mod scenario;
mod speed;
mod trace;
mod world;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use coverage::Coverage;
use planted::Planted;

const FIXED_SEEDS: Range<u64> = 0..400;

/// The result for each seed, or `None` where it panicked.
fn on_every_core<T: Send>(seeds: Range<u64>, play: impl Fn(u64) -> T + Sync) -> Vec<(u64, Option<T>)> {
    let (next, results) = (AtomicU64::new(seeds.start), Mutex::new(Vec::new()));
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds.end)
        {
            let result = catch_unwind(AssertUnwindSafe(|| play(seed))).ok();
            results.lock().unwrap().push((seed, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    results.into_inner().unwrap()
}

/// Returns what occurred, and a line for each seed that breaks a promise.
fn hunt(seeds: Range<u64>) -> (Coverage, Vec<String>) {
    let coverage = Mutex::new(Coverage::default());
    let results = on_every_core(seeds, |seed| {
        let trace = play::play(generate::scenario(seed), None);
        coverage.lock().unwrap().count(&trace);
        oracle::judge(&trace).first().map(ToString::to_string)
    });
    let failure = |(seed, breach): (u64, Option<Option<String>>)| {
        Some(format!("seed {seed}: {}", breach.unwrap_or(Some("it panicked".into()))?.replace('\n', " ")))
    };
    (coverage.into_inner().unwrap(), results.into_iter().filter_map(failure).collect())
}

fn variable(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.replace([',', '_'], "").parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn fresh_seeds(usual_count: u64) -> Range<u64> {
    let first = variable("MIG_FIRST_SEED").unwrap_or_else(|| fastrand::u64(FIXED_SEEDS.end..1 << 40));
    let seeds = first..first + variable("MIG_SEEDS").unwrap_or(usual_count);
    println!("seeds {seeds:?}");
    seeds
}

#[track_caller]
fn assert_none(failures: &[String]) {
    assert!(
        failures.is_empty(),
        "{}\n{} seeds failed. To replay one: make soak SEED=N, and for a fleet add OF=fleets",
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
    if let Some(seed) = variable("MIG_SEED") {
        let trace = play::play(generate::scenario(seed), None);
        println!("{}", trace.timeline());
        return assert_none(&oracle::judge(&trace).iter().map(ToString::to_string).collect::<Vec<_>>());
    }
    let (coverage, failures) = hunt(fresh_seeds(2000));
    println!("{coverage}");
    assert_none(&failures);
}
