//! Plays a scenario: the real provider against the real simulator, with state kept or dropped as the engine would.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use mig::plugin::Host;
use mig::plugin::proto::{ConfigureRequest, LogSeverity};
use serde_json::{Value as Json, json};
use tokio::time::{sleep, timeout};

use crate::planted::Planted;
use crate::program::{Amount, Kind, Program};
use crate::scenario::{End, Scenario, Step};
use crate::support::{Connection, Deployment, PROJECT, REGION, Saved, TEMPLATE, ZONE, bag, template};
use crate::trace::{BLOCKED_WAVE, Ended, Entry, Run, Trace};
use crate::world::{World, journal_of};

/// No run has a reason to last this long.
const FOR_EVER: Duration = Duration::from_secs(24 * 3600);

pub fn play(scenario: Scenario, planted: Option<Planted>) -> Trace {
    // The provider draws its jitter and its run ids from this thread's generator.
    fastrand::seed(scenario.seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let entries = runtime.block_on(async {
        let world = World::new(scenario.seed, &scenario.conditions, &scenario.first, planted).await;
        let mut stack = Stack {
            world,
            scenario: &scenario,
            saved: None,
            runs: 0,
            deployed: scenario.first.clone(),
            approval: None,
            error: Mutex::default(),
        };
        stack.create().await;
        for step in &scenario.steps {
            stack.take_step(step).await;
        }
        stack.converge().await;
        stack.world.take_entries().await
    });
    Trace { scenario, entries }
}

struct Stack<'a> {
    world: World,
    scenario: &'a Scenario,
    saved: Option<Saved>,
    runs: usize,
    /// The last program that succeeded.
    deployed: Program,
    /// The value that a run last asked for.
    approval: Option<String>,
    /// That of the run which ended last.
    error: Mutex<String>,
}

impl Stack<'_> {
    /// A provider process of its own, as each `pulumi` command has. `log` takes what it tells the user.
    async fn start(
        &self,
        token: &str,
        run: usize,
        switches: &'static str,
        log: impl Fn(String) + Send + Sync + 'static,
    ) -> Deployment {
        let world = self.world.clone();
        let switches = if world.planted == Some(Planted::SkipsBakes) { "skip-bake" } else { switches };
        let transport = world.transport(run);
        let environment = Arc::new(move |name: &str| (name == "MIG_ROLLOUT").then(|| switches.to_owned()));
        let host = Host::embedded(
            transport,
            environment,
            || jiff::Timestamp::UNIX_EPOCH,
            move |entry| {
                if entry.severity() != LogSeverity::Debug {
                    log(entry.message);
                }
            },
        );
        let mut client = Connection::embedded(host).client();
        let config = json!({
            "project": PROJECT, "region": REGION, "zone": ZONE, "accessToken": "token-of-the-provider",
            "computeCustomEndpoint": "http://127.0.0.1:1/compute/beta/",
            "monitoringCustomEndpoint": "http://127.0.0.1:1/monitoring/",
            "pollInterval": self.scenario.conditions.poll.map(|seconds| format!("{seconds}s")),
        });
        client.configure(ConfigureRequest { args: bag(&config) }).await.unwrap();
        Deployment { saved: self.saved.clone(), timeout: 0.0, ..Deployment::new(client, token, "web") }
    }

    async fn start_quietly(&self, token: &str) -> Deployment {
        self.start(token, 0, "", |_| {}).await
    }

    async fn create(&mut self) {
        let first = &self.scenario.first;
        let mut web = self.start_quietly(first.token()).await;
        web.up(&self.world.inputs(&Program { waits: false, ..first.clone() }).await).await.unwrap();
        self.world.add_autoscaler_if_any(first).await;
        if let Some(draining) = self.scenario.conditions.draining {
            self.world.add_backend_service(draining).await;
        }
        sleep(Duration::from_secs(900)).await;
        web.up(&self.world.inputs(first).await).await.unwrap();
        self.saved = web.saved;
        self.world.set_last_good(first.content.template);
    }

    async fn take_step(&mut self, step: &Step) -> bool {
        if step.refreshes_first {
            let mut web = self.start_quietly(step.program.token()).await;
            // A refresh that fails leaves state as it was.
            if web.refresh().await.is_ok() {
                self.saved = web.saved;
                self.world.note(Entry::Refreshed(self.state_of(&self.saved))).await;
            }
        }
        let mut program = step.program.clone();
        if let Some(rollout) = program.rollout.as_mut().filter(|_| step.approves && step.program.needs_approval()) {
            rollout.approval = self.approval.clone();
        }
        self.runs += 1;
        let number = self.runs;
        let events = step.events.iter().map(async |(moment, event)| {
            self.world.reach(*moment, number).await;
            self.world.cause(*event).await;
        });
        let end = tokio::select! {
            biased;
            end = self.run_to_its_end(step, &program, number) => end,
            () = async { join_all(events).await; std::future::pending().await } => unreachable!(),
        };
        let (saved, succeeded) = end;
        self.runs += usize::from(matches!(step.end, End::SecondRun(_)));
        self.saved = saved;
        let status = &self.saved.as_ref().unwrap().outputs["rolloutStatus"];
        self.approval =
            status["approval"].as_str().filter(|value| !value.is_empty()).map(str::to_owned).or(self.approval.take());
        if succeeded {
            self.world.set_last_good(program.content.template);
            self.deployed = program;
        }
        if let Some(verb) = step.then_command {
            crate::operator::run(&self.world, verb).await;
        }
        self.world.restore_templates().await;
        if step.deletes_template {
            self.delete_last_good_template().await;
        }
        sleep(Duration::from_secs(step.pause)).await;
        succeeded
    }

    /// Returns what state then holds, and whether the run succeeded.
    async fn run_to_its_end(&self, step: &Step, program: &Program, number: usize) -> (Option<Saved>, bool) {
        let End::SecondRun(moment) = step.end else { return self.run(step, program, number).await };
        let mut first = std::pin::pin!(self.run(step, program, number));
        tokio::select! {
            biased;
            end = &mut first => return end,
            () = self.world.reach(moment, number) => {}
        }
        // The lock on the stack was broken, so the later run's state is the one that stays.
        tokio::join!(biased; first, self.run(step, program, number + 1)).1
    }

    async fn run(&self, step: &Step, program: &Program, run: usize) -> (Option<Saved>, bool) {
        let world = &self.world;
        let inputs = world.inputs(program).await;
        let preview = self.preview(program, &inputs, step.switches).await;
        let (switches, was_refreshed, group) = (step.switches, step.refreshes_first, world.live_group().await);
        let is_second = run > self.runs;
        let began = Run { number: run, program: program.clone(), switches, was_refreshed, is_second, preview, group };
        world.note(Entry::RunBegan(Box::new(began))).await;

        let speaker = world.clone();
        let mut web =
            self.start(program.token(), run, switches, move |text| speaker.note_now(Entry::Said { run, text })).await;
        if let End::Timeout(seconds) = step.end {
            web.timeout = seconds as f64;
        }
        let mut client = web.client.clone();
        let interruption = async {
            let (End::CtrlC(moment) | End::Kill(moment)) = step.end else { return std::future::pending().await };
            world.reach(moment, run).await;
            let is_kill = matches!(step.end, End::Kill(_));
            world.note(Entry::Interrupted { run, is_kill }).await;
            if !is_kill {
                client.cancel(()).await.unwrap();
                std::future::pending::<()>().await;
            }
        };
        let up = async {
            let note_retry = async |error: &str| world.note(Entry::HookRetries { run, error: error.into() }).await;
            match step.end {
                End::HookRetry => web.up_with_retry(&inputs, note_retry).await,
                _ => web.up(&inputs).await,
            }
        };
        let outcome = tokio::select! {
            biased;
            () = interruption => None,
            outcome = timeout(FOR_EVER, up) => Some(outcome.unwrap_or(Err("THE RUN NEVER ENDED".into()))),
        };
        let succeeded = outcome == Some(Ok(()));
        *self.error.lock().unwrap() = outcome.clone().and_then(Result::err).unwrap_or_default();
        let (state, group, vms) = (self.state_of(&web.saved), world.live_group().await, world.vms().await);
        world.note(Entry::RunEnded(Box::new(Ended { run, outcome, state, group, vms }))).await;
        (web.saved, succeeded)
    }

    async fn preview(&self, program: &Program, inputs: &Json, switches: &'static str) -> Result<String, String> {
        let said = Arc::new(Mutex::new(Vec::new()));
        let log = said.clone();
        let web = self.start(program.token(), 0, switches, move |text| log.lock().unwrap().push(text)).await;
        web.preview(inputs).await?;
        Ok(said.lock().unwrap().join("\n"))
    }

    fn state_of(&self, saved: &Option<Saved>) -> Json {
        let Saved { inputs, outputs, .. } = saved.as_ref().unwrap();
        let state = json!({ "inputs": inputs, "outputs": outputs });
        if self.world.planted == Some(Planted::DropsSecretMarks) { crate::support::revealed(&state) } else { state }
    }

    async fn delete_last_good_template(&self) {
        let journal = journal_of(&self.world.live_group().await);
        let Some(path) = journal["lastGood"]["templates"][0].as_str() else { return };
        let mut resource = Deployment { saved: None, ..self.start_quietly(TEMPLATE).await };
        let outcome = match resource.import(path).await {
            Ok(_) => resource.destroy().await,
            Err(error) => Err(error),
        };
        let name = path.strip_prefix(&template("")).unwrap().to_owned();
        self.world.note(Entry::TemplateDeleted { name, outcome }).await;
    }

    /// Stops the faults, and brings the group to a program that nothing is wrong with.
    async fn converge(&mut self) {
        let mut program = self.scenario.last.clone().unwrap_or_else(|| self.deployed.clone());
        if !program.is_good() {
            program.content.template = "v5";
        }
        // Nothing takes a bad template off the VMs of an OPPORTUNISTIC group that has no `rollout`.
        program.waits &= program.policy.proactive || program.rollout.is_some();
        // What a preview refuses whatever the fleet does is not a valid program.
        let restarts = program.content.restart != self.deployed.content.restart;
        let always_goes = program.kind == Kind::Plain && program.policy.action == "REPLACE" && !restarts;
        if program.policy.unavailable == Amount::Fixed(0) && !always_goes {
            program.policy.unavailable = Amount::Fixed(program.zone_count());
        }
        self.world.calm_down(&program).await;
        // A check cannot tell the errors of the VMs that are left from those of a fix.
        if self.world.vms().await.iter().any(|vm| vm["template"] == "errors") || !self.deployed.is_good() {
            program.rollout.iter_mut().for_each(|rollout| (rollout.has_check_url, rollout.check) = (false, None));
        }
        let step = Step { switches: "retry", refreshes_first: true, approves: true, ..Step::up(&program) }
            .ending(End::Timeout(20 * 3600));
        let asked = self.approval.clone();
        if !self.take_step(&step).await && (self.approval != asked || self.approval.is_some()) {
            self.take_step(&step).await;
        }
        if self.error.lock().unwrap().contains(BLOCKED_WAVE) {
            program.rollout.iter_mut().for_each(|rollout| rollout.follows_plan = false);
            self.take_step(&Step { program: program.clone(), ..step }).await;
        }
        let web = self.start_quietly(program.token()).await;
        let plan = web.plan(&self.world.inputs(&self.deployed).await).await;
        self.world.note(Entry::FinalDiff(plan.is_ok_and(|plan| plan.changes))).await;
    }
}
