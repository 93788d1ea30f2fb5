//! Runs a fleet's programs as the engine would, and keeps what the oracle needs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mig::plugin::Host;
use mig::plugin::proto::{ConfigureRequest, LogSeverity};
use serde_json::{Value as Json, json};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::program::Program;
use super::world::{Kill, Snapshot, World};
use crate::support::{Client, Connection, Deployment, FLEET, PROJECT, Saved, bag};

/// No run has a reason to last this long.
const FOR_EVER: Duration = Duration::from_secs(12 * 3600);

/// What happens so many seconds into a run. A group is given by its index.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    CtrlC,
    Command(&'static str, usize),
    Outage(usize, u64),
    Scale(usize, usize),
    DeleteLastGoodTemplate(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kill: Option<Kill>,
    pub events: Vec<(u64, Event)>,
    pub switches: &'static str,
    pub refreshes: bool,
}

#[derive(Clone)]
pub struct Run {
    pub program: Program,
    pub options: Options,
    pub began: u64,
    pub ended: u64,
    /// `None` if it was killed.
    pub outcome: Option<Result<(), String>>,
    /// All that it and its commands said, with the time.
    pub said: Vec<(u64, String)>,
    /// The outputs and inputs of the fleet, and then of each group.
    pub state: Json,
    pub groups: Vec<Snapshot>,
}

pub struct Stack {
    pub world: World,
    pub groups: Vec<Option<Saved>>,
    pub fleet: Option<Saved>,
    pub first: Program,
    pub runs: Vec<Run>,
    /// When an operator promoted or aborted a release, between the runs or during them.
    pub commands: Vec<(u64, &'static str)>,
}

type Said = Arc<Mutex<Vec<(u64, String)>>>;

impl Run {
    pub fn status(&self) -> &Json {
        &self.state[0]["outputs"]["rolloutStatus"]
    }

    pub fn error(&self) -> &str {
        self.outcome.as_ref().and_then(|outcome| outcome.as_ref().err()).map_or("", String::as_str)
    }

    pub fn succeeded(&self) -> bool {
        self.outcome == Some(Ok(()))
    }

    pub fn text(&self) -> String {
        self.said.iter().map(|(_, text)| format!("{text}\n")).collect()
    }
}

impl Stack {
    /// Returns once the VMs of the `first` program serve.
    pub async fn deploy(seed: u64, first: &Program) -> Self {
        let world = World::new(seed).await;
        let groups = vec![None; first.groups.len()];
        let mut stack =
            Self { world, groups, fleet: None, first: first.clone(), runs: Vec::new(), commands: Vec::new() };
        let run = stack.up(first).await;
        assert!(run.succeeded(), "{}", run.error());
        for group in &first.groups {
            stack.world.add_autoscaler_if_any(group).await;
        }
        sleep(Duration::from_secs(900)).await;
        stack.runs.clear();
        stack
    }

    /// A provider process of its own, as each `pulumi` command has.
    async fn start(&self, options: &Options) -> (Client, Said, CancellationToken) {
        let (said, killed, switches) = (Said::default(), CancellationToken::new(), options.switches);
        let (log, world) = (said.clone(), self.world.clone());
        let host = Host::embedded(
            self.world.transport(options.kill, killed.clone()),
            Arc::new(move |name: &str| (name == "MIG_ROLLOUT").then(|| switches.to_owned())),
            || jiff::Timestamp::UNIX_EPOCH,
            move |entry| {
                log.lock()
                    .unwrap()
                    .extend((entry.severity() != LogSeverity::Debug).then(|| (world.now(), entry.message)))
            },
        );
        let mut client = Connection::embedded(host).client();
        let config = json!({ "project": PROJECT, "accessToken": "token-of-the-provider", "computeCustomEndpoint": "http://127.0.0.1:1/compute/beta/" });
        client.configure(ConfigureRequest { args: bag(&config) }).await.unwrap();
        (client, said, killed)
    }

    /// The groups, and the fleet.
    fn resources(&self, client: &Client, program: &Program) -> (Vec<Deployment>, Deployment) {
        let resource = |token, name: &str, saved: &Option<Saved>| Deployment {
            saved: saved.clone(),
            timeout: 0.0,
            ..Deployment::new(client.clone(), token, name)
        };
        let groups = program.groups.iter().zip(&self.groups);
        let groups = groups.map(|(group, saved)| resource(group.token(), &format!("group-{}", group.place), saved));
        (groups.collect(), resource(FLEET, "release", &self.fleet))
    }

    /// For steps of a test's own. Nothing is saved.
    pub async fn open(&self, program: &Program) -> (Vec<Deployment>, Deployment, impl Fn() -> String + use<>) {
        let (client, said, _) = self.start(&Options::default()).await;
        let (groups, fleet) = self.resources(&client, program);
        (groups, fleet, move || said.lock().unwrap().iter().map(|(_, text)| format!("{text}\n")).collect())
    }

    /// What `pulumi preview` says, or why it fails, and whether it shows a change.
    pub async fn preview(&self, program: &Program) -> Result<(String, bool), String> {
        for group in &program.groups {
            self.world.prepare(group).await;
        }
        let (groups, fleet, said) = self.open(program).await;
        let (mut releases, mut changes) = (Vec::new(), false);
        for (resource, group) in groups.iter().zip(&program.groups) {
            changes |= resource.plan(&group.inputs()).await?.changes;
            releases.push(resource.preview(&group.inputs()).await?["release"].clone());
        }
        let inputs = program.fleet_inputs(&releases);
        changes |= fleet.saved.is_none() || fleet.plan(&inputs).await?.changes;
        fleet.preview(&inputs).await?;
        Ok((said(), changes))
    }

    pub async fn up(&mut self, program: &Program) -> Run {
        self.up_with(program, Options::default()).await
    }

    pub async fn up_with(&mut self, program: &Program, options: Options) -> Run {
        for group in &program.groups {
            self.world.prepare(group).await;
        }
        let (client, said, killed) = self.start(&options).await;
        let (mut groups, mut fleet) = self.resources(&client, program);
        let (world, began, commands) = (&self.world, self.world.now(), Mutex::new(Vec::new()));
        let steps = async {
            for resource in
                groups.iter_mut().chain([&mut fleet]).filter(|resource| options.refreshes && resource.saved.is_some())
            {
                resource.refresh().await?;
            }
            for (resource, group) in groups.iter_mut().zip(&program.groups) {
                resource.up(&group.inputs()).await?;
            }
            let releases: Vec<_> = groups.iter().map(|group| group.outputs()["release"].clone()).collect();
            fleet.up(&program.fleet_inputs(&releases)).await
        };
        let cause = async |(second, event): &(u64, Event)| {
            sleep(Duration::from_secs(*second)).await;
            let group = |index: &usize| &program.groups[*index];
            match event {
                Event::CtrlC => drop(client.clone().cancel(()).await),
                Event::Outage(index, seconds) => world.begin_outage(group(index), *seconds),
                Event::Scale(index, size) => drop(
                    world.call("POST", &format!("/sim/autoscale/{}", group(index).id()), json!({ "size": size })).await,
                ),
                Event::DeleteLastGoodTemplate(index) => {
                    let journal = crate::world::journal_of(&world.snapshot(group(index)).await.group);
                    assert_eq!(
                        world
                            .compute("DELETE", journal["lastGood"]["templates"][0].as_str().unwrap(), Json::Null)
                            .await
                            .0,
                        200
                    );
                }
                Event::Command(verb, index) => {
                    commands.lock().unwrap().push((world.now(), *verb));
                    let answer = world.command(verb, group(index)).await;
                    said.lock().unwrap().push((world.now(), format!("COMMAND {verb}: {answer:?}")));
                }
            }
        };
        let run = async {
            let outcome = timeout(FOR_EVER, killed.run_until_cancelled(steps)).await.expect("the run has an end");
            (outcome.filter(|_| !killed.is_cancelled()), world.now(), snapshots(world, program).await)
        };
        let ((outcome, ended, snapshots), _) =
            tokio::join!(run, futures_util::future::join_all(options.events.iter().map(cause)));

        self.commands.extend(commands.into_inner().unwrap());
        self.groups = groups.into_iter().map(|group| group.saved).collect();
        self.fleet = fleet.saved;
        let saved = [&self.fleet].into_iter().chain(&self.groups);
        let state = saved
            .map(|saved| json!(saved.as_ref().map(|saved| json!({ "outputs": saved.outputs, "inputs": saved.inputs }))))
            .collect();
        let said = said.lock().unwrap().clone();
        let run = Run { program: program.clone(), options, began, ended, outcome, said, state, groups: snapshots };
        self.runs.push(run.clone());
        run
    }

    /// When no run is alive.
    pub async fn command(&mut self, verb: &'static str, group: usize) -> Result<String, String> {
        self.commands.push((self.world.now(), verb));
        self.world.command(verb, &self.first.groups[group]).await
    }

    pub async fn snapshots(&self) -> Vec<Snapshot> {
        snapshots(&self.world, &self.first).await
    }

    /// Of each group.
    pub async fn histories(&self) -> Vec<Vec<Json>> {
        let mut histories = Vec::new();
        for group in &self.first.groups {
            histories.push(self.world.history(group).await);
        }
        histories
    }

    pub async fn timeline(&self) -> String {
        let mut lines = Vec::new();
        for run in &self.runs {
            lines.push((run.began, format!("RUN {:?}\n{:?}", run.options, run.program)));
            lines.extend(run.said.iter().cloned());
            lines.push((run.ended, format!("END {:?}\n{}", run.outcome, run.status())));
        }
        lines.extend(self.commands.iter().map(|(at, verb)| (*at, format!("COMMAND {verb}"))));
        for (index, history) in self.histories().await.iter().enumerate() {
            let line = |event: &Json| {
                ["instance", "event", "cause", "template"].map(|key| event[key].as_str().unwrap_or("-")).join(" ")
            };
            lines.extend(
                history
                    .iter()
                    .map(|event| (event["atMs"].as_u64().unwrap(), format!("    group {index}: {}", line(event)))),
            );
        }
        lines.sort_by_key(|(at, _)| *at);
        lines.iter().map(|(at, line)| format!("{:>6}  {line}\n", at / 1000)).collect()
    }
}

async fn snapshots(world: &World, program: &Program) -> Vec<Snapshot> {
    let mut all = Vec::new();
    for group in &program.groups {
        all.push(world.snapshot(group).await);
    }
    all
}
