//! Ctrl-C and `kill -9` under the real engine. Each recovery here is one that docs/guarantees.md gives.

use std::process::{Child, Command, Stdio};

use reqwest::Method;

use crate::support::*;

const UP: &[&str] = &["up", "--skip-preview"];
const DESTROY: &[&str] = &["destroy", "--skip-preview"];

/// The place of the insert among a create's requests. It follows a look for a group that a killed run has left.
const INSERT: usize = 1;

/// A command that is stuck on a request which Google has carried out and not answered.
struct Stuck {
    engine: Child,
    /// The engine may run a second one, only to load the schema.
    providers: Vec<u32>,
    /// The language host, which outlives a killed engine.
    others: Vec<u32>,
}

impl Stuck {
    async fn at(request: usize, cloud: &Cloud, stack: &Stack, arguments: &[&str]) -> Self {
        cloud.inject(json!({ "skip": request, "fault": { "kind": "hang", "after": true } })).await;
        let engine = stack.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let has_fired = async || cloud.control(Method::GET, "faults", Json::Null).await["faults"][0]["fired"] == 1;
        eventually("the request hangs", has_fired).await;
        cloud.clear_faults().await;

        let providers = children(engine.id(), &["-f", "pulumi-resource-mig"]);
        assert!(!providers.is_empty());
        let others = children(engine.id(), &[]).into_iter().filter(|child| !providers.contains(child)).collect();
        Self { engine, providers, others }
    }

    async fn end(&mut self) {
        eventually("the engine has exited", async || self.engine.try_wait().unwrap().is_some()).await;
        eventually("the provider has exited", async || !self.providers.iter().copied().any(is_running)).await;
    }
}

impl Drop for Stuck {
    fn drop(&mut self) {
        self.engine.kill().ok();
        self.engine.wait().ok();
        self.others.iter().filter(|child| is_running(**child)).for_each(|child| signal("KILL", *child));
    }
}

fn printed(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

fn children(parent: u32, filter: &[&str]) -> Vec<u32> {
    let listed = printed(Command::new("pgrep").args(["-P", &parent.to_string()]).args(filter));
    listed.lines().map(|line| line.parse().unwrap()).collect()
}

/// A process that has exited stays listed, as a zombie, until something reaps it.
fn is_running(process: u32) -> bool {
    let state = printed(Command::new("ps").args(["-o", "stat=", "-p", &process.to_string()]));
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

fn signal(name: &str, process: u32) {
    Command::new("kill").args([format!("-{name}"), process.to_string()]).output().unwrap();
}

/// Its update is a patch, a change of named ports and a resize.
fn program(round: usize) -> Json {
    let ports = json!([{ "name": "http", "port": 8000 + round }]);
    group(json!({ "description": format!("round {round}"), "namedPorts": ports, "targetSize": round % 2 + 1 }))
}

/// Runs a command, and counts its requests.
async fn requests_of(cloud: &Cloud, stack: &Stack, arguments: &[&str]) -> usize {
    cloud.take_requests().await;
    stack.run(arguments);
    cloud.take_requests().await.len()
}

async fn assert_in_state(cloud: &Cloud, stack: &Stack) -> String {
    let [resource] = stack.resources().try_into().unwrap();
    let id = resource["id"].as_str().unwrap().to_owned();
    assert!(cloud.groups().await.iter().all(|group| *group == id));
    id
}

async fn assert_applied(cloud: &Cloud, id: &str, program: &Json) {
    assert_eq!(cloud.groups().await, [id]);
    let live = cloud.get(id).await;
    for property in ["description", "namedPorts", "targetSize"] {
        assert_eq!(live[property], program[property]);
    }
}

/// The request hangs for two minutes, so the engine exits only if the provider gives it up. How soon it does so is tested
/// on the virtual clock, in `tests/grpc/faults`.
async fn press_ctrl_c(request: usize, cloud: &Cloud, stack: &Stack, arguments: &[&str]) -> String {
    let mut stuck = Stuck::at(request, cloud, stack, arguments).await;
    signal("INT", stuck.engine.id());
    stuck.end().await;
    assert_in_state(cloud, stack).await
}

#[tokio::test]
async fn ctrl_c_at_each_request_of_a_create_and_a_delete() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    stack.declare(ZONAL, &program(0), json!({}));
    let (to_create, to_delete) = (requests_of(&cloud, &stack, UP).await, requests_of(&cloud, &stack, DESTROY).await);
    let mut before_the_insert = Stuck::at(0, &cloud, &stack, UP).await;
    signal("INT", before_the_insert.engine.id());
    before_the_insert.end().await;
    assert!(cloud.groups().await.is_empty() && stack.resources().is_empty());

    for request in 0..to_delete.max(to_create - INSERT) {
        let id = press_ctrl_c(INSERT + request % (to_create - INSERT), &cloud, &stack, UP).await;
        stack.up();
        assert_applied(&cloud, &id, &program(0)).await;

        press_ctrl_c(request % to_delete, &cloud, &stack, DESTROY).await;
        stack.run(DESTROY);
        assert!(cloud.groups().await.is_empty());
    }
}

#[tokio::test]
async fn ctrl_c_at_each_request_of_an_update() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    stack.declare(REGIONAL, &program(0), json!({}));
    stack.up();
    stack.declare(REGIONAL, &program(1), json!({}));
    for request in 0..requests_of(&cloud, &stack, UP).await {
        stack.declare(REGIONAL, &program(request + 2), json!({}));
        let id = press_ctrl_c(request, &cloud, &stack, UP).await;
        stack.up();
        assert_applied(&cloud, &id, &program(request + 2)).await;
    }
}

#[tokio::test]
async fn after_the_engine_is_killed() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    let kill = async |request, arguments| {
        let mut stuck = Stuck::at(request, &cloud, &stack, arguments).await;
        stuck.engine.kill().unwrap();
        stuck.end().await;
        stack.run(&["cancel"]);
    };

    stack.declare(ZONAL, &program(0), json!({}));
    kill(INSERT, UP).await;
    let pending = &stack.export()["deployment"]["pending_operations"][0]["resource"];
    let name = pending["inputs"]["name"].as_str().unwrap();
    stack.run(&["refresh", "--skip-preview", "--clear-pending-creates"]);
    stack.run(&["import", "--skip-preview", "--protect=false", ZONAL, "web", name]);
    stack.up();
    let id = assert_in_state(&cloud, &stack).await;
    assert!(id.ends_with(name));

    recover_from_update_and_delete(&cloud, &stack, &id, kill).await;
}

#[tokio::test]
async fn after_the_provider_is_killed() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    let kill = async |request, arguments| {
        let mut stuck = Stuck::at(request, &cloud, &stack, arguments).await;
        stuck.providers.iter().for_each(|provider| signal("KILL", *provider));
        stuck.end().await;
    };

    stack.declare(ZONAL, &program(0), json!({}));
    kill(INSERT, UP).await;
    // The engine takes the broken call for a create that made nothing, so only Google knows the name.
    assert!(stack.resources().is_empty() && stack.export()["deployment"]["pending_operations"].is_null());
    let [id] = cloud.groups().await.try_into().unwrap();
    assert!(id.contains("/web-"));
    stack.run(&["import", "--skip-preview", "--protect=false", ZONAL, "web", &id]);
    stack.up();
    assert_eq!(assert_in_state(&cloud, &stack).await, id);

    recover_from_update_and_delete(&cloud, &stack, &id, kill).await;
}

/// For these, running the command again is all that it takes.
async fn recover_from_update_and_delete(
    cloud: &Cloud,
    stack: &Stack,
    id: &str,
    kill: impl AsyncFn(usize, &'static [&'static str]),
) {
    stack.declare(ZONAL, &program(1), json!({}));
    kill(1, UP).await;
    stack.up();
    assert_applied(cloud, id, &program(1)).await;
    stack.assert_no_changes();

    kill(1, DESTROY).await;
    stack.run(DESTROY);
    assert!(cloud.groups().await.is_empty() && stack.resources().is_empty());
}
