//! Staged rollouts under the real engine, with a template that the same program replaces.

use std::process::{Command, Stdio};

use crate::support::*;

const GROUP: &str = "projects/shop/regions/us-central1/instanceGroupManagers/web";

struct Fleet {
    cloud: Cloud,
    stack: Stack,
    update_type: &'static str,
}

impl Fleet {
    async fn deploy(rollout: &Json) -> Self {
        let cloud = Cloud::at_speed(20.0).await;
        let stack = Stack::new(&cloud, "name: tests\nruntime: yaml\nconfig:\n  mig:pollInterval: { value: 50ms }\n");
        let fleet = Self { cloud, stack, update_type: "PROACTIVE" };
        fleet.declare("one", rollout);
        fleet.stack.up();
        fleet
    }

    /// The release `bad` never passes its health check.
    fn declare(&self, release: &str, rollout: &Json) {
        let behavior = (release == "bad").then_some(json!({ "sim-behavior": "unhealthy" }));
        let template = json!({
            "namePrefix": format!("{release}-"), "machineType": "e2-small",
            "metadata": with(&json!({ "release": release }), behavior.unwrap_or(json!({}))),
            "disks": [{ "sourceImage": "debian-cloud/debian-12" }], "networkInterfaces": [{ "network": "default" }],
        });
        let wave = json!({
            "selectors": [{ "locationSelector": { "includedLocations": ["us-central1-f"] } }], "validation": { "type": "manual" },
        });
        let web = group(json!({
            "name": "web", "targetSize": 6, "waitForInstances": true, "rollout": rollout,
            "versions": [{ "instanceTemplate": "${template.selfLinkUnique}" }],
            "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 20 },
            "updatePolicy": { "type": self.update_type, "minimalAction": "REPLACE", "maxSurgeFixed": 3, "maxUnavailableFixed": 3 },
        }));
        self.stack.program(&json!({ "resources": {
            "template": { "type": "mig:compute:InstanceTemplate", "properties": template },
            "plan": { "type": PLAN, "properties": { "waves": [wave] } },
            "web": { "type": REGIONAL, "properties": web },
        } }));
    }

    /// How many VMs run the release.
    async fn running(&self, release: &str) -> usize {
        let template = format!("/instanceTemplates/{release}-");
        self.cloud.vms(GROUP).await.iter().filter(|vm| vm["version"].to_string().contains(&template)).count()
    }

    /// The releases whose templates exist.
    async fn templates(&self) -> Vec<String> {
        let list = self.cloud.get("projects/shop/global/instanceTemplates").await;
        let names = list["items"].as_array().unwrap().iter().map(|template| template["name"].as_str().unwrap());
        names.filter_map(|name| Some(name.split_once('-')?.0.to_owned())).filter(|release| release != "web").collect()
    }

    /// By the very command that the guide gives to pipelines.
    fn status(&self) -> Json {
        let guide = include_str!("../../docs/rollouts.md");
        let command = guide.lines().find(|line| line.starts_with("pulumi stack export")).unwrap();
        let mut shell = Command::new("sh");
        shell.env_clear().envs(self.stack.environment.iter().cloned()).current_dir(self.stack.folder());
        let output = shell.args(["-c", command]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }
}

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
    assert_mentions(
        &fleet.stack.run(&["up"]),
        &["every VM rolls, even if the template is the last good one made again"],
    );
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
