//! A fleet's release, case by case. The oracle judges each too.

use serde_json::json;

use super::oracle::{Oracle, is_move};
use super::program::{Program, SIZE};
use super::simulate;
use super::stack::{Event, Options, Run, Stack};
use super::world::Kill;
use crate::support::{assert_mentions, revealed};
use crate::world::journal_of;

pub const GOOD: [&str; 4] = ["good-1"; 4];
/// It fails in the second group of the second wave.
pub const BAD: [&str; 4] = ["good-1", "good-1", "errors-1", "good-1"];

impl Stack {
    pub async fn assert_sound(&self) {
        let breaches = Oracle::of(self).await.breaches();
        assert!(breaches.is_empty(), "{}\n{breaches:#?}", self.timeline().await);
    }

    /// How many moves each group has had since this run began.
    pub async fn moves_since(&self, run: &Run) -> Vec<usize> {
        let count = |(history, group): (Vec<serde_json::Value>, _)| {
            history.iter().filter(|event| event["atMs"].as_u64() >= Some(run.began) && is_move(event, group)).count()
        };
        self.histories().await.into_iter().zip(&self.first.groups).map(count).collect()
    }

    /// How many VMs of each group lack its first template.
    pub async fn spread(&self) -> Vec<usize> {
        self.snapshots()
            .await
            .iter()
            .map(|live| live.vms.iter().filter(|vm| vm["template"] != "good-0").count())
            .collect()
    }

    pub async fn journals(&self) -> usize {
        self.snapshots().await.iter().filter(|live| !journal_of(&live.group).is_null()).count()
    }
}

impl Run {
    #[track_caller]
    pub fn assert_succeeded(&self) {
        assert!(self.succeeded(), "{}{:?}", self.text(), self.outcome);
    }
}

pub fn during(events: &[(u64, Event)]) -> Options {
    Options { events: events.to_vec(), ..Options::default() }
}

#[tokio::test(start_paused = true)]
async fn a_good_release_goes_wave_by_wave_skips_a_group_without_a_change_and_leaves_no_diff() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let program = stack.first.on(["good-1", "good-1", "good-1", "good-0"]);
    let (preview, _) = stack.preview(&program).await.unwrap();
    assert_mentions(
        &preview,
        &[
            "leaves its release (template changed) to its FleetRollout",
            "wave 1: 6 VMs in 1 group, taking at least 4m 30s",
            "wave 2: 12 VMs in 2 groups, taking at least 4m 30s",
            "wave 3: no VM is touched",
            "in all: 18 VMs, taking at least 9m; a failure anywhere rolls back every group",
        ],
    );
    let run = stack.up(&program).await;
    run.assert_succeeded();
    assert_eq!(stack.moves_since(&run).await, [6, 6, 6, 0]);
    assert_mentions(&run.text(), &["wave 2/3, europe-west1-b/web and 1 more: stage 1/3"]);
    assert_eq!(["updated", "total", "wave", "waveCount"].map(|key| &run.status()[key]), [18, 18, 2, 3]);
    let history = revealed(&run.state[0]["outputs"]["rolloutHistory"]);
    assert_eq!([&history[0]["id"], &history[0]["template"]], [&run.status()["release"], &json!("good-1")]);

    assert!(!stack.preview(&program).await.unwrap().1);
    let refreshed = stack.up_with(&program, Options { refreshes: true, ..Options::default() }).await;
    assert!(!stack.preview(&program).await.unwrap().1);
    assert_eq!(refreshed.state[1]["outputs"]["description"], "ours");
    assert_eq!(stack.moves_since(&refreshed).await, [0; 4]);
    stack.assert_sound().await;
}

#[tokio::test(start_paused = true)]
async fn a_failure_rolls_back_earlier_waves_is_refused_and_its_revert_moves_no_vm() {
    for revert in ["good-0", "good-0-twin"] {
        let mut stack = Stack::deploy(0, &Program::usual()).await;
        let failed = stack.up(&stack.first.on(BAD)).await;
        assert_mentions(
            failed.error(),
            &[
                "wave 2 of 3, group other/asia-east1/web: release",
                "errors 0.072 > 0.01",
                "Rolled back: us-central1/web, europe-west1-b/web, third/us-central1-a/api.",
            ],
        );
        assert_eq!(
            (stack.moves_since(&failed).await, &failed.status()["phase"]),
            (vec![12, 2, 2, 0], &json!("ROLLED_BACK"))
        );

        assert_mentions(&stack.preview(&stack.first.on(BAD)).await.unwrap_err(), &["failed its gate before"]);
        let again = stack.up(&stack.first.on(BAD)).await;
        assert_mentions(again.error(), &["failed its gate before"]);
        let without_it = stack.first.on(BAD).edited(|program| program.groups[2].wave = 0);
        assert_mentions(stack.up(&without_it).await.error(), &["has left the fleet since"]);
        assert_eq!(stack.moves_since(&again).await, [0; 4]);

        let mut stack = Stack::deploy(0, &Program::usual()).await;
        stack.up(&stack.first.on(BAD)).await;
        let reverted = stack.up(&stack.first.on([revert; 4])).await;
        reverted.assert_succeeded();
        assert_eq!(stack.moves_since(&reverted).await, [0; 4], "{revert}");
        stack.assert_sound().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_in_a_finished_wave_stops_the_later_ones() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let failed = stack.up(&stack.first.on(["sours-1", "good-1", "good-1", "good-1"])).await;
    assert_mentions(failed.error(), &["wave 1 of 3", "failed at stage 3 of 3"]);
    assert!(stack.moves_since(&failed).await[1] > 0 && stack.spread().await == [0; 4]);
    stack.assert_sound().await;
}

#[tokio::test(start_paused = true)]
async fn a_hold_holds_all_and_the_revert_takes_all_back() {
    let mut stack = Stack::deploy(0, &Program { holds: true, ..Program::usual() }).await;
    let held = stack.up(&stack.first.on(BAD)).await;
    assert_mentions(held.error(), &["The release is held", "Held: us-central1/web, europe-west1-b/web, third/"]);
    assert_eq!(stack.spread().await, [SIZE, 1, 1, 0]);
    stack.up(&stack.first.clone()).await.assert_succeeded();
    stack.assert_sound().await;
}

#[tokio::test(start_paused = true)]
async fn a_group_without_a_way_back_is_named_and_the_others_go_back() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let first = stack.first.on(["good-0", "good-own", "good-0", "good-0"]);
    stack.up(&first).await.assert_succeeded();
    let bad = first.on(["good-1", "good-1", "good-1", "errors-1"]);
    let stopped = stack.up(&bad.edited(|program| program.approved_wave = Some(2))).await;
    let approved = bad.edited(|program| {
        program.approved_wave = Some(2);
        program.more = Some(json!({ "approval": stopped.status()["approval"] }));
    });
    let failed = stack.up_with(&approved, during(&[(80, Event::DeleteLastGoodTemplate(1))])).await;
    assert_mentions(failed.error(), &["Not rolled back: europe-west1-b/web.", "good-own, no longer exists"]);
    assert_eq!((stack.spread().await, &failed.status()["phase"]), (vec![0, SIZE, 0, 0], &json!("HELD")));
}

#[tokio::test(start_paused = true)]
async fn one_approval_covers_a_wave_and_no_later_run_repeats_a_bake() {
    let mut stack = Stack::deploy(0, &Program { approved_wave: Some(2), wave_bake: 3000, ..Program::usual() }).await;
    let program = stack.first.on(GOOD);
    for _ in 0..2 {
        let stopped = stack.up(&program).await;
        let value = format!("{}-wave-2", stopped.status()["release"].as_str().unwrap());
        assert_mentions(stopped.error(), &[&format!("set rollout.approval to {value}")]);
        assert_eq!((stack.spread().await, &stopped.status()["approval"]), (vec![SIZE, SIZE, SIZE, 0], &json!(value)));
    }
    assert_mentions(&stack.command("promote", 3).await.unwrap(), &["is approved"]);
    let last = stack.up(&program).await;
    last.assert_succeeded();
    assert!(last.ended - last.began < 2 * 3000 * 1000);
    stack.assert_sound().await;
}

#[tokio::test(start_paused = true)]
async fn a_command_on_any_group_acts_on_the_fleet() {
    let mut stack = Stack::deploy(0, &Program { wave_bake: 7200, ..Program::usual() }).await;
    let program = stack.first.on(["good-1", "good-1", "good-1", "good-0"]);
    // The last group has nothing to release, and the third waits for its wave.
    let command = |second, verb, group| (second, Event::Command(verb, group));
    let events =
        [command(200, "pause", 2), command(700, "resume", 3), command(2500, "promote", 3), command(5000, "abort", 0)];
    let run = stack.up_with(&program, during(&events)).await;
    assert_eq!(run.text().matches("Ok(\"The run has obeyed").count(), 4, "{}", run.text());
    assert_mentions(run.error(), &["an operator aborted it", "Rolled back: europe-west1-b/web, other/asia-east1/web."]);
    let is_in_pause = |event: &&serde_json::Value| {
        (run.began + 210_000..run.began + 700_000).contains(&event["atMs"].as_u64().unwrap())
    };
    assert!(!stack.histories().await[0].iter().filter(is_in_pause).any(|event| is_move(event, &program.groups[0])));
    assert_eq!(stack.moves_since(&run).await, [12, 12, 12, 0]);
    stack.assert_sound().await;
}

#[tokio::test(start_paused = true)]
async fn an_abort_without_a_run_rolls_back_each_group() {
    let mut stack = Stack::deploy(0, &Program { approved_wave: Some(2), ..Program::usual() }).await;
    stack.up(&stack.first.on(GOOD)).await;
    assert_mentions(&stack.command("abort", 3).await.unwrap(), &["is rolled back"]);
    assert_eq!(stack.spread().await, [0; 4]);
    let refused = stack.up(&stack.first.on(GOOD)).await;
    assert_mentions(refused.error(), &["aborted by an operator"]);
    assert_eq!((stack.moves_since(&refused).await, stack.journals().await), (vec![0; 4], 0));
    stack.assert_sound().await;
}

/// Only a mutation changes what the next run finds, so this stands for a kill between any two requests.
#[test]
fn after_a_kill_at_any_mutation_the_fleet_ends_all_new_or_all_old() {
    let first = Program::usual().edited(|program| program.groups.truncate(3));
    for templates in [GOOD, BAD] {
        let play = |mutation: u64| {
            simulate(mutation, async {
                let mut stack = Stack::deploy(0, &first).await;
                let kill = Options { kill: Some(Kill::AtMutation(mutation as usize)), ..Options::default() };
                let was_killed = stack.up_with(&first.on(templates), kill).await.outcome.is_none();
                // Each moment is followed by the same program or by its revert, in turn.
                let next = if mutation.is_multiple_of(2) || !was_killed { first.on(templates) } else { first.clone() };
                let run = stack.up(&next).await;
                let expected = if next == first.on(GOOD) { SIZE } else { 0 };
                assert!(run.succeeded() || next == first.on(BAD), "{}", stack.timeline().await);
                assert_eq!(
                    (stack.spread().await, stack.journals().await),
                    (vec![expected; 3], 0),
                    "{}",
                    stack.timeline().await
                );
                stack.assert_sound().await;
                was_killed
            })
        };
        let results = crate::on_every_core(1..50, play);
        let failed: Vec<_> = results.iter().filter(|(_, result)| result.is_none()).collect();
        assert!(failed.is_empty(), "{templates:?}: {failed:?}");
        let killed = results.iter().filter(|(_, was_killed)| *was_killed == Some(true)).count();
        assert!((20..49).contains(&killed), "{killed} runs were killed, so that is not every mutation");
    }
}

#[tokio::test(start_paused = true)]
async fn the_oracle_notices_a_fleet_that_is_out_of_order_or_half_released() {
    let mut stack = Stack::deploy(0, &Program::usual()).await;
    let run = stack.up_with(&stack.first.on(GOOD), Options { switches: "skip-bake", ..Options::default() }).await;
    assert_mentions(&Oracle::of(&stack).await.breaches().concat(), &["order: group 0 has not baked"]);
    stack.runs = vec![Run { program: stack.first.on(["good-1", "good-1", "good-1", "good-2"]), ..run }];
    assert_mentions(&Oracle::of(&stack).await.breaches().concat(), &["all or nothing: group 3"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_is_back_already_still_answers_for_the_run() {
    let play = async |events: &[(u64, Event)]| {
        let mut stack = Stack::deploy(0, &Program::usual()).await;
        let run = stack.up_with(&stack.first.on(BAD), during(events)).await;
        stack.assert_sound().await;
        run
    };
    let quiet = play(&[]).await;
    let failed = (quiet.said.iter().find(|(_, text)| text.contains("rolling back")).unwrap().0 - quiet.began) / 1000;
    let verbs = [(60, "pause"), (90, "resume"), (100, "abort")];
    let run = play(&verbs.map(|(delay, verb)| (failed + delay, Event::Command(verb, 3)))).await;
    assert_eq!(run.text().matches("Ok(\"The run has obeyed").count(), 3, "{}", run.text());
    assert_eq!(run.status()["phase"], "ROLLED_BACK");
}
