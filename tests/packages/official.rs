//! The plugin as `pulumi-resource-gcp`, with pulumi-gcp's published SDKs for its clients.

use crate::support::*;
use crate::toolchain::{Driver, Project, assert_destroys, succeed};

/// The versions that `tools/` pins. The plugin cache must have the plugin under the SDK's own.
const NPM_VERSION: &str = "10.1.0";
const PYPI_VERSION: &str = "10.2.0";

fn install_as_gcp(stack: &Stack, version: &str) {
    stack.run(&["plugin", "rm", "resource", "mig"]);
    stack.run(&["plugin", "install", "resource", "gcp", version, "--file", PROVIDER]);
}

async fn run_reference_programs(cloud: &Cloud, stack: &Stack, driver: Driver<'_>) {
    stack.run(&["config", "set", "gcp:accessToken", "token-from-gcp-config", "--secret"]);
    let printed = driver.run("up");
    assert!(!printed.contains("warning"), "{printed}");
    assert_eq!(stack.outputs(), json!({ "replacementMethod": "RECREATE", "isStateful": true }));

    for request in cloud.take_mutations().await {
        let is_explicit = request["path"].as_str().unwrap().ends_with("/rolloutPlans");
        let token = if is_explicit { "Bearer token-from-the-environment" } else { "Bearer token-from-gcp-config" };
        assert_eq!(request["headers"]["authorization"], token, "{request}");
    }
    let groups = cloud.groups().await;
    for (name, field, value) in [
        ("healing", "/autoHealingPolicies/0/initialDelaySec", json!(300)),
        ("healing", "/namedPorts/0/port", json!(8888)),
        ("canary", "/versions/0/targetSize/calculated", json!(4)),
        ("standby", "/targetSuspendedSize", json!(2)),
        ("training", "/targetSize", json!(0)),
        ("stateful", "/statefulPolicy/preservedState/disks/data/autoDelete", json!("NEVER")),
    ] {
        let id = groups.iter().find(|id| id.contains(&format!("/{name}-"))).unwrap();
        assert_eq!(cloud.get(id).await.pointer(field), Some(&value), "{name}");
    }

    driver.run("preview");
    assert_destroys(cloud, stack, "gcp:", 12, || drop(driver.run("destroy"))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn typescript_programs_run_unchanged() {
    let cloud = Cloud::empty(100.0).await;
    let project = Project::new(&cloud, "typescript", "tests/packages/official/index.ts");
    install_as_gcp(&project.stack, NPM_VERSION);
    run_reference_programs(&cloud, &project.stack, project.typescript_driver()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn python_programs_run_unchanged() {
    let cloud = Cloud::empty(100.0).await;
    let project = Project::new(&cloud, "python", "tests/packages/official/__main__.py");
    install_as_gcp(&project.stack, PYPI_VERSION);
    let driver = project.python_driver();
    project.check_python("mypy-gcp");
    run_reference_programs(&cloud, &project.stack, driver).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn through_a_link_the_schema_and_the_messages_say_gcp() {
    let cloud = Cloud::start().await;
    let project = Project::new(&cloud, "yaml", "examples/yaml/Pulumi.yaml");
    succeed(project.tool("mkdir").arg("plugins"));
    succeed(project.tool("ln").args(["-s", PROVIDER, "plugins/pulumi-resource-gcp"]));
    let mut stack = project.stack;
    stack.write("Pulumi.yaml", "name: web\nruntime: yaml\nplugins: { providers: [{ name: gcp, path: ./plugins }] }\n");
    let token = ZONAL.replace("mig:", "gcp:");
    cloud
        .insert(&format!("zones/{ZONE}/instanceGroupManagers"), group(json!({ "name": "taken", "targetSize": 0 })))
        .await;
    stack.declare(&token, &group(json!({ "name": "taken" })), json!({}));
    assert_mentions(&stack.fail(&["up", "--skip-preview"]), &[&format!("pulumi import {token}")]);

    stack.set_variable("GOOGLE_ZONE", "");
    assert_mentions(&stack.fail(&["preview"]), &["pulumi config set gcp:zone"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_type_or_function_that_is_missing_is_explained() {
    let cloud = Cloud::empty(1.0).await;
    let project = Project::new(&cloud, "python", "examples/python/Pulumi.yaml");
    install_as_gcp(&project.stack, PYPI_VERSION);
    let driver = project.python_driver();
    for (call, missing, offered) in [
        ("pubsub.Topic('news')", r#"resource type "gcp:pubsub/topic:Topic""#, "RegionInstanceGroupManager"),
        ("pubsub.get_topic('news')", r#"function "gcp:pubsub/getTopic:getTopic""#, "getInstanceGroupManager"),
    ] {
        project.stack.write("__main__.py", &format!("import pulumi_gcp\npulumi_gcp.{call}\n"));
        let output = driver.command("up").output().unwrap();
        assert!(!output.status.success());
        let printed = String::from_utf8_lossy(&output.stdout);
        assert_mentions(&printed, &["the gcp plugin in use is mig", missing, offered, "pulumi-gcp's own plugin"]);
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}
