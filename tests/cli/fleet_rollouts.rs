//! The person on call for a fleet: `rollout status`, an approval and the report, beside the real `pulumi`.

use std::process::Command;

use crate::support::*;

fn program(template: &str) -> Json {
    let member = |name: &str| {
        let settings = json!({
            "name": name, "targetSize": 2, "releasedByFleet": true, "waitForInstances": true,
            "versions": [{ "instanceTemplate": template }],
            "allInstancesConfig": { "metadata": { "token": { "fn::secret": format!("{MARKER}-{template}") } } },
            "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 20 },
        });
        json!({ "type": ZONAL, "properties": group(settings) })
    };
    let waves = json!([{ "groups": ["${a.release}"], "requireApproval": true }, { "groups": ["${b.release}"] }]);
    json!({ "resources": { "a": member("a"), "b": member("b"), "release": { "type": FLEET, "properties": { "waves": waves } } } })
}

fn rollout(stack: &Stack, arguments: &[&str]) -> (i32, String) {
    let output = Command::new(PROVIDER)
        .env_clear()
        .envs(stack.environment.iter().cloned())
        .arg("rollout")
        .args(arguments)
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn any_group_shows_the_fleet_and_takes_its_approval() {
    let cloud = Cloud::at_speed(50.0).await;
    let mut stack = Stack::blank(&cloud);
    stack.set_variable("MIG_REPORT", "report.jsonl");
    stack.run(&["config", "set", "mig:pollInterval", "50ms"]);
    stack.program(&program("web-v1"));
    stack.up();
    stack.program(&program("web-v2"));
    let stopped = stack.fail(&["up"]);
    assert_mentions(&stopped, &["wave 1 of 2, group us-central1-a/a: release", "awaits approval"]);

    let (code, picture) = rollout(&stack, &["status", "b"]);
    assert_mentions(
        &picture,
        &["fleet release-", "wave 1, stage 1/1: 2/4 updated", "0/2 updated, waiting for other groups"],
    );
    let standing: Json = serde_json::from_str(&rollout(&stack, &["status", "--json", "b"]).1).unwrap();
    assert!(code == 4 && stopped.contains(standing["approval"].as_str().unwrap()), "{picture}");
    assert_eq!([&standing["phase"], &standing["fleet"]["groups"][1]["wave"]], [&json!("AWAITING_APPROVAL"), &json!(2)]);
    assert_mentions(&stack.read("report.jsonl"), &["AWAITING_APPROVAL", r#""replaced":2"#]);
    assert!(!format!("{stopped}{}{}", stack.export(), stack.read("report.jsonl")).contains(MARKER));

    assert_mentions(&rollout(&stack, &["promote", "b"]).1, &["is approved"]);
    stack.up();
    assert_eq!(rollout(&stack, &["status", "a"]).0, 0);
    stack.run(&["refresh", "--skip-preview"]);
    stack.assert_no_changes();
    assert!(!stack.export().to_string().contains(MARKER));
}
