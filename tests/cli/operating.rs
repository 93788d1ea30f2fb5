//! The person on call: the `rollout` command beside a real `pulumi up`, the way back, and the report for pipelines.

use std::process::{Child, Command, Stdio};

use crate::fleet::{Fleet, GROUP};
use crate::support::*;

const RUNNING: i32 = 3;
const WAITING: i32 = 4;
const FAILED: i32 = 5;

impl Fleet {
    fn tool(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROVIDER);
        command.env_clear().envs(self.stack.environment.iter().cloned()).current_dir(self.stack.folder());
        command.args(arguments);
        command
    }

    /// Its exit code, and all that it printed.
    fn call(&self, arguments: &[&str]) -> (i32, String) {
        let output = self.tool(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    fn steer(&self, verb: &str) -> String {
        let (code, printed) = self.call(&["rollout", verb, GROUP]);
        assert_eq!(code, 0, "{printed}");
        printed
    }

    fn standing(&self) -> (i32, Json) {
        let (code, printed) = self.call(&["rollout", "status", "--json", GROUP]);
        (code, serde_json::from_str(&printed).expect(&printed))
    }

    /// Returns the exit code of `status`.
    async fn reach(&self, phase: &str) -> i32 {
        eventually(phase, async || self.standing().1["phase"] == phase).await;
        self.standing().0
    }

    fn start_up(&self) -> Child {
        let log = std::fs::File::create(self.stack.folder().join("up.log")).unwrap();
        self.stack.command(&["up", "--skip-preview"]).stdout(log).stderr(Stdio::null()).spawn().unwrap()
    }

    fn history(&self) -> Vec<Json> {
        let group = self.stack.resources().into_iter().find(|resource| resource["type"] == REGIONAL).unwrap();
        group["outputs"]["rolloutHistory"].as_array().unwrap().clone()
    }

    fn report(&self) -> Vec<Json> {
        self.stack.read("report.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn baking_for_an_hour() -> Json {
    json!({ "stages": [{ "instances": 1, "bakeSec": 3600 }] })
}

#[tokio::test]
async fn a_running_release_is_paused_resumed_promoted_and_approved_from_another_terminal() {
    let stage = json!({ "instances": 1, "bakeSec": 3600, "requireApproval": true });
    let rollout = json!({ "stages": [stage], "approvalWaitSec": 3600 });
    let fleet = Fleet::deploy(&rollout).await;
    fleet.declare("two", &rollout);
    let mut up = fleet.start_up();
    assert_eq!(fleet.reach("BAKING").await, RUNNING);
    let watch = fleet.tool(&["rollout", "status", "web", "--watch"]).stdout(Stdio::piped()).spawn().unwrap();
    assert_mentions(&fleet.call(&["rollout", "status"]).1, &[GROUP, "stage 1/2: 1/6 updated"]);

    assert_mentions(&fleet.steer("pause"), &["The run has obeyed"]);
    let (code, paused) = fleet.standing();
    assert!(code == WAITING && paused["bakeLeftSec"].as_u64() > Some(3500), "{paused}");
    assert_mentions(&fleet.call(&["rollout", "promote", GROUP]).1, &["it is paused"]);
    fleet.steer("resume");
    assert_mentions(&fleet.steer("promote"), &["ends the bake of stage 1"]);
    assert_eq!((fleet.reach("AWAITING_APPROVAL").await, fleet.running("two").await), (WAITING, 1));
    assert_mentions(&fleet.steer("promote"), &["obeyed"]);

    assert!(up.wait().unwrap().success());
    assert_mentions(&fleet.stack.read("up.log"), &["has paused", "has resumed", "ended the bake", "approved stage 1"]);
    let watched = watch.wait_with_output().unwrap();
    assert_mentions(&String::from_utf8(watched.stdout).unwrap(), &["(last good)", "COMPLETE"]);
    assert_eq!((watched.status.code(), fleet.running("two").await), (Some(0), 6));
    let (code, complete) = fleet.standing();
    assert!(code == 0 && entries(&fleet.status()).all(|(field, _)| complete.get(field).is_some()), "{complete}");
    fleet.stack.assert_no_changes();
}

#[tokio::test]
async fn an_abort_rolls_back_and_fails_the_run_or_does_without_one() {
    let fleet = Fleet::deploy(&baking_for_an_hour()).await;
    fleet.declare("two", &baking_for_an_hour());
    let mut up = fleet.start_up();
    fleet.reach("BAKING").await;
    assert_mentions(&fleet.steer("abort"), &["The run has obeyed"]);
    assert!(!up.wait().unwrap().success());
    assert_eq!((fleet.running("one").await, &fleet.history()[0]["reason"]), (6, &json!("an operator aborted it")));
    assert_mentions(&fleet.stack.fail(&["up"]), &["was aborted by an operator"]);

    fleet.declare("three", &json!({ "stages": [{ "instances": 1, "requireApproval": true }] }));
    assert_mentions(&fleet.stack.fail(&["up", "--skip-preview"]), &["awaits approval", "rollout promote"]);
    assert_mentions(&fleet.steer("abort"), &["No run is alive", "is rolled back", "The next `pulumi up`"]);
    assert_eq!((fleet.standing().0, fleet.running("one").await), (FAILED, 6));
}

#[tokio::test]
async fn a_wrong_group_no_release_no_permission_or_a_damaged_journal_changes_nothing() {
    let fleet = Fleet::deploy(&baking_for_an_hour()).await;
    let refuse = async |group: &str, words: &str| {
        fleet.cloud.take_requests().await;
        let (code, printed) = fleet.call(&["rollout", "abort", group]);
        assert!(code == 1 && printed.contains(words), "{printed}");
        assert_eq!(fleet.cloud.take_mutations().await, [] as [Json; 0]);
    };
    refuse("shop/us-central1/wep", "there is no group").await;
    refuse(&template("web-v1"), "is not a group").await;
    refuse(&link(GROUP), "has no open release").await;

    fleet
        .cloud
        .mutate(reqwest::Method::PATCH, GROUP, json!({ "description": "[mig-release] {\"format\":1,\"rel" }))
        .await;
    refuse("web", "is damaged").await;
    let (code, printed) = fleet.call(&["rollout", "status"]);
    assert!(code == 1 && printed.contains("is damaged"), "{printed}");
    fleet.cloud.inject(json!({ "fault": { "kind": "status", "code": 403, "reason": "forbidden" } })).await;
    refuse(GROUP, "permission").await;
}

#[tokio::test]
async fn a_return_is_recognized_in_its_preview_and_skips_its_bake_within_the_window() {
    let mut fleet = Fleet::deploy(&json!({})).await;
    fleet.declare("two", &json!({}));
    fleet.stack.up();
    fleet.declare("one", &baking_for_an_hour());
    assert_mentions(&fleet.stack.run(&["preview"]), &["taking at least 1h", "with MIG_ROLLOUT=rollback"]);
    fleet.declare("one", &with(&baking_for_an_hour(), json!({ "rollbackWindow": 1 })));
    assert_mentions(&fleet.stack.run(&["up"]), &["within rollbackWindow"]);
    let history = fleet.history();
    assert_eq!(history[1]["reason"], format!("release {} went back from it", history[0]["id"].as_str().unwrap()));
    assert_mentions(&history[0].to_string(), &["template changed", "one-", "COMPLETE"]);

    fleet.declare("two", &with(&baking_for_an_hour(), json!({ "rollbackWindow": 1 })));
    fleet.stack.set_variable("MIG_ROLLOUT", "rollback:db");
    assert_mentions(&fleet.stack.run(&["preview"]), &["taking at least 1h"]);
    fleet.stack.set_variable("MIG_ROLLOUT", "rollback:web");
    fleet.stack.up();
    assert_eq!(fleet.running("two").await, 6);
}

#[tokio::test]
async fn a_pipeline_reads_the_report_and_approves_the_release() {
    let rollout = json!({ "stages": [{ "instances": 1, "bakeSec": 1, "requireApproval": true }] });
    let mut fleet = Fleet::deploy(&rollout).await;
    fleet.declare("two", &rollout);
    fleet.stack.set_variable("MIG_REPORT", "no-such-folder/report.jsonl");
    assert_mentions(&fleet.stack.fail(&["up", "--skip-preview"]), &["MIG_REPORT names"]);
    assert_eq!(fleet.running("two").await, 0);

    fleet.stack.set_variable("MIG_REPORT", "report.jsonl");
    fleet.stack.fail(&["up"]);
    let [preview, update] = fleet.report().try_into().unwrap();
    for line in [&preview, &update] {
        assert_eq!(
            (&line["vms"]["replaced"], &line["leastTimeSec"], &line["stages"][1]["vms"]),
            (&json!(6), &json!(1), &json!(6))
        );
    }
    assert_eq!((&preview["outcome"], &update["outcome"]), (&Json::Null, &json!("AWAITING_APPROVAL")));
    assert_mentions(
        &fleet.call(&["report", "report.jsonl"]).1,
        &["### `web`: update awaiting approval", "6 VMs replaced"],
    );

    assert_mentions(&fleet.steer("promote"), &["No run is alive", "Stage 1", "is approved"]);
    fleet.stack.up();
    fleet.stack.run(&["destroy", "--skip-preview"]);
    let [.., released, deleted] = &fleet.report()[..] else { panic!() };
    assert_eq!((&released["outcome"], &deleted["vms"]["deleted"]), (&json!("SUCCEEDED"), &json!(6)));
}
