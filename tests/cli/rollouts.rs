//! Staged rollouts under the real engine.

use std::process::{Command, Stdio};

use crate::fleet::{Fleet, GROUP};
use crate::support::*;

#[tokio::test]
async fn a_bad_release_rolls_back_to_the_template_that_the_run_replaced() {
    let rollout = json!({ "stages": [{ "instances": 1 }] });
    let fleet = Fleet::deploy(&rollout).await;
    fleet.declare("bad", &rollout);
    let printed = fleet.stack.fail(&["up"]);
    assert_mentions(
        &printed,
        &["replaces 6 of 6 VMs", "in 2 stages: 1 VM; all 6 VMs", "failed at stage 1 of 2", "rolled back"],
    );
    assert_eq!((fleet.running("one").await, &fleet.status()["phase"]), (6, &json!("ROLLED_BACK")));
    assert_mentions(&fleet.stack.fail(&["up"]), &["has failed its gate before"]);

    fleet.declare("one", &rollout);
    let events = fleet.cloud.history(GROUP).await.len();
    assert_mentions(&fleet.stack.run(&["up"]), &["no VM is touched", "6 VMs already have this content"]);
    assert_eq!(fleet.cloud.history(GROUP).await.len(), events);
    assert_eq!((fleet.running("one").await, fleet.templates().await), (6, vec!["one".to_owned()]));
    fleet.stack.assert_no_changes();
}

#[tokio::test]
async fn no_flag_of_the_engines_gets_the_last_good_template_deleted() {
    let rollout = json!({ "stages": [{ "instances": 1 }], "onFailure": "HOLD" });
    let mut fleet = Fleet::deploy(&rollout).await;
    // The release then goes by name, and the group no longer refers to the old template.
    fleet.update_type = "OPPORTUNISTIC";
    fleet.declare("bad", &rollout);
    assert_mentions(&fleet.stack.fail(&["up", "--continue-on-error"]), &["The release is held"]);

    let template = "urn:pulumi:dev::tests::mig:compute/instanceTemplate:InstanceTemplate::template";
    for flags in [&["--continue-on-error"][..], &["--target", template]] {
        let printed = fleet.stack.fail(&[&["up", "--skip-preview"], flags].concat());
        assert_mentions(&printed, &["it is the last good template of group web"]);
        assert_eq!(fleet.templates().await, ["bad", "one"]);
    }
}

#[tokio::test]
async fn a_release_is_resumed_after_ctrl_c_and_a_refresh() {
    let rollout = json!({ "stages": [{ "percent": 50, "bakeSec": 3600 }] });
    let mut fleet = Fleet::deploy(&rollout).await;
    fleet.declare("two", &rollout);
    let mut up =
        fleet.stack.command(&["up", "--skip-preview"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("half of the VMs have the release", async || fleet.running("two").await == 3).await;
    assert!(Command::new("kill").args(["-INT", &up.id().to_string()]).status().unwrap().success());
    assert!(!up.wait().unwrap().success());

    fleet.stack.run(&["refresh", "--skip-preview"]);
    assert_mentions(&fleet.stack.fail(&["preview", "--expect-no-changes"]), &["taking at least 1h"]);
    assert_eq!(fleet.templates().await, ["one", "two"]);
    fleet.stack.set_variable("MIG_ROLLOUT", "skip-bake");
    fleet.stack.up();
    assert_eq!((fleet.running("two").await, fleet.templates().await), (6, vec!["two".to_owned()]));
    let history = fleet.cloud.history(GROUP).await;
    assert_eq!(history.iter().filter(|event| event["event"] == "create" && event["cause"] == "update").count(), 6);
    fleet.stack.assert_no_changes();
}

#[tokio::test]
async fn a_manual_wave_stops_the_run_until_its_approval_is_in_the_program() {
    let rollout = json!({ "plan": "${plan.id}" });
    let fleet = Fleet::deploy(&rollout).await;
    fleet.declare("two", &rollout);
    let printed = fleet.stack.fail(&["up"]);
    let status = fleet.status();
    assert_eq!((fleet.running("two").await, &status["phase"]), (2, &json!("AWAITING_APPROVAL")));
    assert_mentions(&printed, &["2 VMs in us-central1-f, await approval", status["approval"].as_str().unwrap()]);

    fleet.declare("two", &with(&rollout, json!({ "approval": status["approval"] })));
    fleet.stack.up();
    assert_eq!((fleet.running("two").await, &fleet.status()["phase"]), (6, &json!("COMPLETE")));
    fleet.stack.assert_no_changes();
}
