//! One program in each language, against the SDK that is generated for it.

use std::collections::BTreeSet;

use crate::support::*;
use crate::toolchain::{Project, assert_destroys, checkout, run_by_host, succeed};

/// Takes the example through up, a preview with no changes, a takeover from pulumi-gcp, and destroy.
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

    // Only the SDK's aliases tell the engine that these are the program's resources.
    let state = stack.export().to_string();
    let as_gcp = state.replace("mig:compute/", "gcp:compute/").replace("providers:mig", "providers:gcp");
    stack.write("state.json", &as_gcp);
    stack.run(&["stack", "import", "--file", "state.json"]);
    assert_eq!(stack.resources(), [] as [Json; 0]);
    cloud.take_requests().await;
    run("up");
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);

    assert_destroys(cloud, stack, "mig:", 3, || drop(run("destroy"))).await;
}

/// Checks that the code in an SDK's folder names the twin of every resource that has one.
fn assert_aliased(project: &Project, folder: &str) {
    let named = succeed(project.tool("grep").args(["-rhoE", r#""gcp:[a-z]+/[A-Za-z]+:[A-Za-z]+""#, folder]));
    let schema = mig::resources::schema();
    let resources = schema["resources"].as_object().unwrap().values();
    let aliases = resources.flat_map(|resource| resource["aliases"].as_array().into_iter().flatten());
    let twins: BTreeSet<_> = aliases.map(|alias| alias["type"].to_string()).collect();
    assert_eq!(named.lines().map(str::to_owned).collect::<BTreeSet<_>>(), twins);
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
    assert_aliased(&project, "node_modules/pulumi-mig");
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
    assert_aliased(&project, "site/pulumi_mig");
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
    assert_aliased(&project, "sdks/go");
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
#[ignore = "needs Java: make test-slow"]
async fn java() {
    let cloud = Cloud::empty(100.0).await;
    let project = Project::example(&cloud, "java");
    project.install_java_host();
    project.stack.run(&["package", "add", &format!("mig@{}", mig::VERSION)]);
    assert_described(&project.stack, "sdks/mig/src/main/java/com/pulumi/mig/compute/InstanceGroupManager.java");
    assert_aliased(&project, "sdks/mig/src");
    let repository = format!("-Dmaven.repo.local={}", checkout(".tools/maven").display());
    succeed(project.tool("mvn").args(["--batch-mode", "--quiet", "--offline", &repository, "package"]));
    live_whole_life(&cloud, &project.stack, |verb| run_by_host(&project.stack, verb)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Java: make test-slow"]
async fn the_sdks_take_the_names_under_which_a_team_publishes_them() {
    let cloud = Cloud::empty(1.0).await;
    let project = Project::example(&cloud, "yaml");
    let url = format!("{}/plugins", cloud.url());
    let names = [("NPM_PACKAGE", "@team/mig"), ("GO_MODULE", "example.org/team/sdk"), ("MAVEN_GROUP", "org.example")];
    succeed(project.sdk_builder("nodejs").args(["go", "java"]).envs(names).env("PLUGIN_DOWNLOAD_URL", &url));

    let (stack, version) = (&project.stack, mig::VERSION);
    let npm_package = format!("sdks/nodejs/team-mig-{version}.tgz");
    assert_mentions(
        &succeed(project.tool("tar").args(["-xzOf", &npm_package, "package/package.json"])),
        &["@team/mig"],
    );
    assert_mentions(&stack.read("sdks/go/go.mod"), &["module example.org/team/sdk\n"]);
    assert_mentions(&stack.read("sdks/go/mig/compute/init.go"), &["example.org/team/sdk/mig/internal"]);
    assert_mentions(&stack.read(&format!("sdks/java/pulumi-mig-{version}.pom")), &["<groupId>org.example<"]);
    let (class, plugin) = ("com/pulumi/mig/compute/InstanceGroupManager.class", "com/pulumi/mig/plugin.json");
    succeed(project.tool("jar").args(["-xf", &format!("sdks/java/pulumi-mig-{version}.jar"), class, plugin]));
    assert!(stack.folder().join(class).exists());
    let plugin: Json = serde_json::from_str(&stack.read(plugin)).unwrap();
    assert_eq!(plugin, json!({ "resource": true, "name": "mig", "version": version, "server": url }));
}
