//! The simulation of fleets: several groups and a FleetRollout, with an oracle for what must hold across groups.

mod cases;
mod generate;
mod membership;
mod oracle;
mod program;
mod stack;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use self::oracle::Oracle;

const FIXED_SEEDS: Range<u64> = 0..100;

/// On a virtual clock of its own.
fn simulate<T>(seed: u64, scenario: impl Future<Output = T>) -> T {
    fastrand::seed(seed);
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(scenario)
}

/// Returns the first breach, the phase in which each run ended, and the timeline.
fn play(seed: u64) -> (Option<String>, Vec<String>, String) {
    simulate(seed, async {
        let (stack, problem) = generate::play(seed).await;
        let breach = Oracle::of(&stack).await.breaches().into_iter().next().or(problem);
        let ending = |run: &stack::Run| {
            run.outcome.as_ref().map_or("killed", |_| run.status()["phase"].as_str().unwrap()).to_owned()
        };
        (breach, stack.runs.iter().map(ending).collect(), stack.timeline().await)
    })
}

fn hunt(seeds: Range<u64>) -> BTreeSet<String> {
    let (mut endings, mut failures) = (BTreeSet::new(), Vec::new());
    let without_timeline = |seed| {
        let (breach, endings, _) = play(seed);
        (breach, endings)
    };
    for (seed, result) in crate::on_every_core(seeds, without_timeline) {
        let (breach, of_seed) = result.unwrap_or((Some("it panicked".into()), Vec::new()));
        endings.extend(of_seed);
        failures.extend(breach.map(|breach| format!("fleet seed {seed}: {}", breach.replace('\n', " "))));
    }
    crate::assert_none(&failures);
    endings
}

#[test]
fn the_fixed_seeds_break_no_promise_and_reach_each_ending() {
    let endings = hunt(FIXED_SEEDS);
    for ending in ["COMPLETE", "ROLLED_BACK", "HELD", "AWAITING_APPROVAL", "PAUSED", "killed"] {
        assert!(endings.contains(ending), "{ending} is not among {endings:?}");
    }
}

/// As the soak of single groups.
#[test]
#[ignore = "make soak runs it"]
fn soak() {
    if let Some(seed) = crate::variable("MIG_SEED") {
        let (breach, _, timeline) = play(seed);
        println!("{timeline}");
        return assert_eq!(breach, None);
    }
    println!("{:?}", hunt(crate::fresh_seeds(200)));
}
