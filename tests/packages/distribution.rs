//! The ways in which the plugin and the simulator reach a machine that has no checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use axum::Router;
use axum::extract::Path as Route;
use axum::http::StatusCode;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use crate::support::*;
use crate::toolchain::{Project, assert_destroys, checkout, run_by_host, succeed};

/// The example that needs no configuration, and no plugin to run it with.
fn project_without_plugin(cloud: &Cloud) -> Project<'_> {
    let project = Project::example(cloud, "rollout-plan");
    project.stack.run(&["plugin", "rm", "resource", "mig"]);
    project
}

async fn assert_runs_the_example(cloud: &Cloud, stack: &Stack) {
    run_by_host(stack, "up");
    run_by_host(stack, "preview");
    assert_destroys(cloud, stack, "mig:", 1, || drop(run_by_host(stack, "destroy"))).await;
}

/// The command that `make dist` runs, on the programs of this build.
fn packer(project: &Project, url: &str) -> std::process::Command {
    let mut command = project.tool(checkout("tools/dist.sh"));
    command.arg(Path::new(PROVIDER).parent().unwrap()).arg("dist").env("PLUGIN_DOWNLOAD_URL", url);
    command
}

/// Returns the plugin's archive and the simulator's.
fn pack(project: &Project, url: &str) -> [String; 2] {
    let printed = succeed(&mut packer(project, url));
    printed.lines().map(str::to_owned).collect::<Vec<_>>().try_into().unwrap()
}

/// Serves the files of a folder on loopback, and returns its URL.
async fn host(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/releases", listener.local_addr().unwrap());
    let file = async move |Route(name): Route<String>| fs::read(folder.join(name)).map_err(|_| StatusCode::NOT_FOUND);
    tokio::spawn(
        axum::serve(listener, Router::new().route("/releases/{name}", axum::routing::get(file))).into_future(),
    );
    url
}

async fn assert_simulates(program: &Path) {
    let mut command = tokio::process::Command::new(program);
    let mut simulator = command.env_clear().stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let url = BufReader::new(simulator.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = http.get(format!("{url}/compute/v1/projects/{PROJECT}/global/instanceTemplates")).bearer_auth("any");
    let list: Json = request.send().await.unwrap().json().await.unwrap();
    assert_eq!(list["kind"], "compute#instanceTemplateList");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_archives_match_their_checksums_and_install_from_files() {
    let cloud = Cloud::empty(100.0).await;
    let project = project_without_plugin(&cloud);
    let [plugin, simulator] = pack(&project, "");
    for archive in [&plugin, &simulator] {
        let mut check = project.tool("shasum");
        succeed(check.current_dir(project.stack.folder().join("dist")).args(["-c", &format!("{archive}.sha256")]));
    }

    project.stack.run(&["plugin", "install", "resource", "mig", mig::VERSION, "--file", &plugin]);
    assert_runs_the_example(&cloud, &project.stack).await;
    succeed(project.tool("tar").args(["-xzf", &simulator]));
    assert_simulates(&project.stack.folder().join("mig-sim")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_plugin_cache_fills_itself_from_the_download_url() {
    let cloud = Cloud::empty(100.0).await;
    let mut project = project_without_plugin(&cloud);
    project.stack.set_variable("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "false");
    let stack = &project.stack;
    let url = host(stack.folder().join("dist")).await;
    pack(&project, &url);

    // The program does not name the URL: its SDK does.
    succeed(project.sdk_builder("python").env("PLUGIN_DOWNLOAD_URL", &url));
    project.install_wheel();
    stack.write("Pulumi.yaml", "name: web\nruntime: python\n");
    stack.write(
        "__main__.py",
        "import pulumi_mig\npulumi_mig.compute.HealthCheck('alive', tcp_health_check={'port': 22})\n",
    );
    stack.run(&["stack", "init", "dev"]);
    project.python_driver().run("up");

    // The downloaded plugin hands the URL on to the SDKs that are generated from it.
    let schema = stack.attempt(&["package", "get-schema", &format!("mig@{}", mig::VERSION)]);
    assert_eq!(serde_json::from_str::<Json>(&schema.stdout).expect(&schema.text)["pluginDownloadURL"], url);

    // State has it too.
    stack.run(&["plugin", "rm", "resource", "mig"]);
    assert_destroys(&cloud, stack, "mig:", 1, || drop(run_by_host(stack, "destroy"))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_download_url_that_pulumi_cannot_use_is_refused() {
    let cloud = Cloud::empty(1.0).await;
    let output = packer(&Project::example(&cloud, "yaml"), "example.com/plugins").output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["PLUGIN_DOWNLOAD_URL must start with https://"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the `cargo install --git` that `make test-slow` runs"]
async fn the_programs_that_cargo_installs_work() {
    let cloud = Cloud::empty(100.0).await;
    let mut project = project_without_plugin(&cloud);
    let programs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed/bin");
    project.stack.set_variable("PATH", &format!("{}:{}", programs.display(), checkout(".tools/bin").display()));
    assert_runs_the_example(&cloud, &project.stack).await;
    assert_simulates(&programs.join("mig-sim")).await;
}
