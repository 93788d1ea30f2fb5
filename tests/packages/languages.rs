//! One program in each language, against the SDK that is generated for it.

use crate::support::*;
use crate::toolchain::{Project, assert_destroys, run_by_host, succeed};

/// Takes the example through up, a preview with no changes, and destroy.
async fn live_whole_life(cloud: &Cloud, stack: &Stack, run: impl Fn(&str) -> String) {
    let printed = run("up");
    assert!(!printed.contains("warning"), "{printed}");
    let [id] = cloud.groups().await.try_into().unwrap();
    let group = cloud.get(&id).await;
    let linked = async |link: &Json| cloud.get(path_of(link.as_str().unwrap())).await;
    let template = linked(&group["versions"][0]["instanceTemplate"]).await;
    let check = linked(&group["autoHealingPolicies"][0]["healthCheck"]).await;
    assert_eq!([&group["targetSize"], &group["autoHealingPolicies"][0]["initialDelaySec"]], [3, 120]);
    assert_eq!(check["httpHealthCheck"]["port"], 8080);
    assert_mentions(&template["properties"].to_string(), &["e2-small", "/images/debian-12", "http.server 8080"]);
    assert_eq!(stack.outputs()["instanceGroup"], link(path_of(group["instanceGroup"].as_str().unwrap())));

    run("preview");
    assert_destroys(cloud, stack, "mig:", 3, || drop(run("destroy"))).await;
}

/// Checks that an SDK's file for zonal groups has the schema's words for a property.
fn assert_described(stack: &Stack, file: &str) {
    let description = &mig::resources::schema()["resources"][ZONAL]["properties"]["creationTimestamp"]["description"];
    assert_mentions(&stack.read(file), &[description.as_str().unwrap()]);
}

#[tokio::test(flavor = "multi_thread")]
async fn typescript() {
    let cloud = Cloud::empty(100.0).await;
    let project = Project::example(&cloud, "typescript");
    succeed(&mut project.sdk_builder("nodejs"));
    project.install_npm_package();
    assert_described(&project.stack, "node_modules/pulumi-mig/compute/instanceGroupManager.d.ts");
    let driver = project.typescript_driver();
    live_whole_life(&cloud, &project.stack, |verb| driver.run(verb)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn python() {
    let cloud = Cloud::empty(100.0).await;
    let project = Project::example(&cloud, "python");
    succeed(&mut project.sdk_builder("python"));
    project.install_wheel();
    assert_described(&project.stack, "site/pulumi_mig/compute/instance_group_manager.py");
    let driver = project.python_driver();
    project.check_python("mypy-mig");
    live_whole_life(&cloud, &project.stack, |verb| driver.run(verb)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn go() {
    let cloud = Cloud::empty(100.0).await;
    let project = Project::example(&cloud, "go");
    succeed(&mut project.sdk_builder("go"));
    assert_described(&project.stack, "sdks/go/mig/compute/instanceGroupManager.go");
    let driver = project.go_driver();
    live_whole_life(&cloud, &project.stack, |verb| driver.run(verb)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "vet first analyses all of Pulumi's SDK: make test-slow"]
async fn the_go_example_passes_vet() {
    let cloud = Cloud::empty(1.0).await;
    let project = Project::example(&cloud, "go");
    succeed(&mut project.sdk_builder("go"));
    project.go_driver();
    succeed(project.tool("go").args(["vet", "."]));
}

#[tokio::test(flavor = "multi_thread")]
async fn yaml() {
    let cloud = Cloud::empty(100.0).await;
    let Project { stack, .. } = Project::example(&cloud, "yaml");
    stack.run(&["package", "add", &format!("mig@{}", mig::VERSION)]);
    assert_mentions(&stack.read("Pulumi.yaml"), &["packages:", mig::VERSION]);
    live_whole_life(&cloud, &stack, |verb| run_by_host(&stack, verb)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "builds the npm package a second time: make test-slow"]
async fn the_sdks_take_the_names_under_which_a_team_publishes_them() {
    let cloud = Cloud::empty(1.0).await;
    let project = Project::example(&cloud, "yaml");
    let names = [("NPM_PACKAGE", "@team/mig"), ("GO_MODULE", "example.org/team/sdk")];
    succeed(project.sdk_builder("nodejs").arg("go").envs(names));

    let (stack, version) = (&project.stack, mig::VERSION);
    let npm_package = format!("sdks/nodejs/team-mig-{version}.tgz");
    assert_mentions(
        &succeed(project.tool("tar").args(["-xzOf", &npm_package, "package/package.json"])),
        &["@team/mig"],
    );
    assert_mentions(&stack.read("sdks/go/go.mod"), &["module example.org/team/sdk\n"]);
    assert_mentions(&stack.read("sdks/go/mig/compute/init.go"), &["example.org/team/sdk/mig/internal"]);
}
