//! The examples of a fleet, under the real engine.

use std::process::{Command, Output};

use crate::support::*;
use crate::toolchain::{Project, succeed};

const FIRST: &str = r#"release: "1""#;
const SECOND: &str = r#"release: "2""#;
const BAD_IN_SECOND_REGION: &str = r#""sim-behavior": "unhealthy-in:us-central1-c""#;

/// The ids of the groups in Europe, the US and Asia.
async fn groups(cloud: &Cloud) -> [String; 3] {
    let all = cloud.groups().await;
    ["europe", "us-", "asia"]
        .map(|region| all.iter().find(|id| id.contains(&format!("regions/{region}"))).unwrap().clone())
}

/// The templates that the VMs have, and how many events their histories have.
async fn templates_and_events(cloud: &Cloud) -> (Vec<String>, Vec<usize>) {
    let (mut templates, mut events) = (Vec::new(), Vec::new());
    for group in groups(cloud).await {
        templates.extend(cloud.vms(&group).await.iter().map(|vm| vm["version"]["instanceTemplate"].to_string()));
        let history = cloud.history(&group).await;
        events.push(history.iter().filter(|event| event["event"] != "available").count());
    }
    assert_eq!(templates.len(), 9);
    templates.dedup();
    (templates, events)
}

/// With `--diff`, Pulumi prints a provider's messages on standard error.
fn printed(output: Output) -> String {
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn poll_quickly(stack: &Stack) {
    stack.run(&["config", "set", "mig:pollInterval", "50ms"]);
}

/// `file` holds the program, and `command` makes the one for a verb of the drivers.
async fn release_fail_and_revert(cloud: &Cloud, stack: &Stack, file: &str, command: impl Fn(&str) -> Command) {
    let program = stack.read(file).replace("bakeSec: 600", "bakeSec: 1");
    let declare = |metadata| stack.write(file, &program.replace(FIRST, metadata));
    declare(FIRST);
    assert!(!succeed(&mut command("up")).contains("warning"));
    for group in groups(cloud).await {
        cloud.settle(&group).await;
    }
    let (first, _) = templates_and_events(cloud).await;

    declare(SECOND);
    let preview = printed(command("preview").output().unwrap());
    assert_mentions(&preview, &["wave 1: 3 VMs in 1 group, taking at least 1s", "wave 2: 6 VMs in 2 groups"]);
    succeed(&mut command("up"));
    let (good, before) = templates_and_events(cloud).await;
    assert!(good.len() == 1 && good != first && stack.outputs()["phase"] == "COMPLETE");
    succeed(&mut command("preview"));

    declare(BAD_IN_SECOND_REGION);
    let failed = command("up").output().unwrap();
    assert!(!failed.status.success());
    assert_mentions(&printed(failed), &["wave 2 of 2, group us-central1/us-", "Rolled back: europe-west1/eu-"]);
    let (templates, events) = templates_and_events(cloud).await;
    assert!(templates == good && events[0] >= before[0] + 12, "{templates:?} {events:?}");

    declare(SECOND);
    succeed(&mut command("up"));
    for (group, skip) in groups(cloud).await.iter().zip(events) {
        let history = cloud.history(group).await;
        let since: Vec<_> = history.iter().filter(|event| event["event"] != "available").skip(skip).collect();
        assert!(since.iter().all(|event| event["event"] == "refresh"), "{since:?}");
    }
    stack.run(&["refresh", "--skip-preview"]);
    succeed(&mut command("preview"));
    succeed(&mut command("destroy"));
    assert!(cloud.groups().await.is_empty() && stack.resources().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn yaml() {
    let cloud = Cloud::empty(50.0).await;
    let Project { stack, .. } = Project::example(&cloud, "fleet");
    poll_quickly(&stack);
    let command = |verb: &str| stack.command(&[verb, if verb == "preview" { "--expect-no-changes" } else { "--yes" }]);
    release_fail_and_revert(&cloud, &stack, "Pulumi.yaml", command).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn typescript() {
    let cloud = Cloud::empty(50.0).await;
    let project = Project::example(&cloud, "fleet-typescript");
    poll_quickly(&project.stack);
    succeed(&mut project.sdk_builder("nodejs"));
    project.install_npm_package();
    let driver = project.typescript_driver();
    release_fail_and_revert(&cloud, &project.stack, "bin/index.js", |verb| driver.command(verb)).await;
}
