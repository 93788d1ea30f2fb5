//! A scenario from a seed.

use fastrand::Rng;
use serde_json::json;

use crate::program::{
    Amount, BAD_TEMPLATES, Check, CheckKind, Content, GOOD_TEMPLATES, Kind, NOT_READY, Policy, Program, Rollout, TWIN,
    WARMS_UP,
};
use crate::scenario::{Conditions, Edit, End, Event, Fault, Moment, Scenario, Step, Victim};

struct Dice(Rng);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.0.u32(..odds) == 0
    }
}

pub fn scenario(seed: u64) -> Scenario {
    let dice = &mut Dice(Rng::with_seed(seed));
    let conditions = conditions(dice);
    let first = first_program(dice);
    let (mut steps, mut programs) = (Vec::new(), vec![first.clone()]);
    for _ in 0..dice.0.usize(1..=3) {
        let program = next_program(dice, &programs);
        steps.push(step(dice, &program, conditions.is_spot));
        programs.push(program);
    }
    let mut last = programs.pop().unwrap();
    let last = match dice.0.u32(..3) {
        0 => None,
        1 if last.is_good() => Some(last),
        _ => {
            last.content.template = "v5";
            Some(last)
        }
    };
    let mut scenario = Scenario { seed, conditions, first, steps, last };
    add_ways_back(dice, &mut scenario);
    add_commands(dice, &mut scenario);
    add_checks(dice, &mut scenario);
    add_balancer(dice, &mut scenario);
    scenario
}

/// Programs that go back to the first one's content, with or without a window or the switch.
fn add_ways_back(dice: &mut Dice, scenario: &mut Scenario) {
    let window = dice.pick(&[0, 0, 1, 2]);
    let needs_approval = dice.one_in(6);
    let approval_wait = dice.pick(&[0, 200]);
    for (index, step) in scenario.steps.iter_mut().enumerate() {
        if index > 0 && dice.one_in(4) {
            step.program = scenario.first.clone();
            step.program.content.template = TWIN;
            step.switches = dice.pick(&["", "", "rollback"]);
        } else if dice.one_in(20) {
            step.switches = "rollback";
        }
        if let Some(rollout) = &mut step.program.rollout {
            rollout.window = window;
            rollout.first_stage_needs_approval = needs_approval;
            rollout.approval_wait = approval_wait;
        }
    }
}

fn add_commands(dice: &mut Dice, scenario: &mut Scenario) {
    const VERBS: [&str; 5] = ["pause", "resume", "promote", "promote", "abort"];
    for step in &mut scenario.steps {
        if dice.one_in(5) {
            let verb = dice.pick(&VERBS);
            step.events.push((moment(dice), Event::Command(verb)));
            if verb == "pause" {
                step.events
                    .push((Moment::Status("paused", 60), Event::Command(dice.pick(&["resume", "resume", "abort"]))));
            }
        }
        if dice.0.bool() {
            step.events.push((Moment::Status("awaiting approval", 30), Event::Command("promote")));
        }
        step.then_command = dice.one_in(4).then(|| dice.pick(&["pause", "resume", "promote", "abort", "abort"]));
    }
}

fn rollouts(scenario: &mut Scenario) -> impl Iterator<Item = &mut Rollout> {
    let programs = scenario.steps.iter_mut().map(|step| &mut step.program).chain(&mut scenario.last);
    programs.filter_map(|program| program.rollout.as_mut())
}

/// In place of the check URL, so that the oracle knows which gate has passed.
fn add_checks(dice: &mut Dice, scenario: &mut Scenario) {
    use CheckKind::{Alerts, CloudMonitoring, Http, Prometheus};
    if !dice.one_in(4) {
        return;
    }
    let kind = dice.pick(&[CloudMonitoring, Prometheus, Alerts, Http]);
    let check = Check { kind, initial_delay: dice.pick(&[0, 0, 45]), is_dry_run: dice.one_in(8) };
    for rollout in rollouts(scenario) {
        (rollout.check, rollout.has_check_url) = (Some(check), false);
    }
    for step in &mut scenario.steps {
        if !step.program.is_good() && dice.0.bool() {
            step.program.content.template = "errors";
        }
        let seconds = dice.pick(&[60, 3000]);
        let event = dice.pick(&[Event::NoData(seconds), Event::Outage("query", Fault::Status(503), seconds)]);
        if dice.one_in(3) {
            step.events.push((if dice.one_in(3) { Moment::Second(0) } else { moment(dice) }, event));
        }
    }
}

fn add_balancer(dice: &mut Dice, scenario: &mut Scenario) {
    if !dice.one_in(5) {
        return;
    }
    let conditions = &mut scenario.conditions;
    conditions.draining = Some(dice.pick(&[0, 0, 30, 300]));
    conditions.settings["balancerLagSec"] = json!(dice.pick(&[0, 10]));
    conditions.settings["downVmAtBalancer"] = json!(dice.pick(&["absent", "unhealthy"]));
    if dice.one_in(5) {
        return;
    }
    rollouts(scenario).for_each(|rollout| rollout.asks_balancer = true);
    for step in scenario.steps.iter_mut().filter(|step| step.program.rollout.is_some()) {
        if step.program.content.template != TWIN && dice.0.bool() {
            step.program.content.template = if step.program.is_good() { WARMS_UP } else { NOT_READY };
        }
        if dice.one_in(6) {
            step.events.push((moment(dice), Event::Outage("getHealth", Fault::Status(503), dice.pick(&[60, 3000]))));
        }
    }
}

fn conditions(dice: &mut Dice) -> Conditions {
    let settings = json!({
        "listLagSec": dice.pick(&[0, 0, 3, 10]),
        "versionLeadSec": dice.pick(&[0, 0, 4]),
        "firstHealthReportSec": dice.pick(&[0, 600]),
        "newVmHealth": dice.pick(&["unknown", "unhealthy"]),
        "recreateKeepsId": dice.0.bool(),
        "oneTemplateTwice": dice.pick(&["accept", "refuse"]),
        "scaleInOrder": dice.pick(&["newest", "oldest"]),
        "autoscaledSizePatch": dice.pick(&["accept", "refuse"]),
        "autoscalingChangesFingerprint": dice.0.bool(),
        "repeatedRequestId": dice.pick(&["first-operation", "conflict"]),
        "pageSize": dice.pick(&[None, None, None, None, Some(7)]),
    });
    // The provider's own pace takes ten times the requests.
    let poll = if dice.one_in(25) { None } else { Some(dice.pick(&[5, 10, 15, 20, 20])) };
    Conditions { poll, is_spot: dice.one_in(4), draining: None, settings }
}

fn first_program(dice: &mut Dice) -> Program {
    use Kind::{Autoscaled, Flexible, Plain, Standby, Stateful};
    let kind = dice.pick(&[Plain, Plain, Plain, Stateful, Standby, Autoscaled, Autoscaled, Flexible]);
    let mut program = Program {
        is_regional: kind == Flexible || dice.0.bool(),
        kind,
        content: Content {
            template: "v1",
            version_name: dice.pick(&[None, None, Some("blue")]),
            restart: dice.pick(&[None, Some(0)]),
            recreate: dice.pick(&[None, Some(0)]),
            ..Content::default()
        },
        size: dice.pick(&[0, 1, 2, 3, 3, 4, 4, 5, 6, 7, 10, 10]),
        description: dice.pick(&[None, Some("the shop's\nfront end")]),
        health_check: dice.pick(&[Some("alive"), Some("alive"), Some("alive"), Some("alive"), None]),
        initial_delay: dice.pick(&[60, 120]),
        repairs: matches!(kind, Standby | Autoscaled) || !dice.one_in(4),
        updates_on_repair: dice.one_in(5),
        scales_from_standby: kind == Standby && dice.0.bool(),
        waits: dice.0.bool(),
        ..Program::usual()
    };
    program.policy = policy(dice, &program);
    program.rollout = Some(rollout(dice, &program));
    program
}

fn policy(dice: &mut Dice, group: &Program) -> Policy {
    let amount = |dice: &mut Dice| match group.size >= 10 && dice.0.bool() {
        true => Amount::Percent(dice.pick(&[20, 40])),
        false => Amount::Fixed(group.zone_count() + dice.pick(&[0, 0, 1])),
    };
    let action = dice.pick(&["REPLACE", "REPLACE", "REPLACE", "REPLACE", "RESTART", "REFRESH", "NONE"]);
    let recreates = group.kind == Kind::Stateful || dice.one_in(4);
    let takes_none_down = !recreates && action != "RESTART" && dice.0.bool();
    let surges = takes_none_down || (!recreates && dice.0.bool());
    Policy {
        proactive: group.kind != Kind::Flexible && !dice.one_in(3),
        action,
        recreates,
        surge: if surges { amount(dice) } else { Amount::Fixed(0) },
        unavailable: if takes_none_down { Amount::Fixed(0) } else { amount(dice) },
        min_ready: dice.pick(&[0, 0, 0, 0, 0, 0, 30, 700]),
    }
}

fn rollout(dice: &mut Dice, group: &Program) -> Rollout {
    use Amount::{Fixed, Percent};
    let shares = dice.pick(&[&[][..], &[Fixed(1)], &[Fixed(1), Percent(50)], &[Percent(20)], &[Fixed(1), Fixed(3)]]);
    let mut bake = || dice.pick(&[0, 60, 150]);
    let (stages, bake) = (shares.iter().map(|share| (*share, bake())).collect(), bake());
    Rollout {
        stages,
        bake,
        follows_plan: group.is_regional && group.policy.unavailable != Fixed(0) && dice.one_in(4),
        has_check_url: dice.0.bool(),
        max_unhealthy: dice.pick(&[0, 0, 0, 1]),
        on_failure: dice.pick(&[None, None, Some("ROLLBACK"), Some("HOLD")]),
        ..Rollout::default()
    }
}

/// The same program again, an earlier one, or one with a change or two.
fn next_program(dice: &mut Dice, earlier: &[Program]) -> Program {
    let mut program = earlier.last().unwrap().clone();
    match dice.0.u32(..6) {
        0 | 1 if earlier.len() > 1 => {}
        2 if earlier.len() > 1 => program = earlier[earlier.len() - 2].clone(),
        _ if dice.one_in(8) => {}
        _ => change_content(dice, &mut program),
    }
    while dice.one_in(3) {
        change_setting(dice, &mut program);
    }
    program
}

fn change_content(dice: &mut Dice, program: &mut Program) {
    let content = &mut program.content;
    let next = |number: Option<u32>| Some(number.map_or(1, |number| number + 1));
    match dice.0.u32(..12) {
        0..=3 => {
            content.template = dice.pick(&GOOD_TEMPLATES[..4]);
            program.by_number = dice.one_in(4);
        }
        4..=7 => content.template = dice.pick(&BAD_TEMPLATES),
        8 => content.label = dice.pick(&[next(content.label), None]),
        9 => content.secret = next(content.secret),
        10 => content.recreate = next(content.recreate),
        _ if dice.0.bool() => content.restart = next(content.restart),
        _ => content.version_name = dice.pick(&[None, Some("blue"), Some("green")]),
    }
    if dice.one_in(4) {
        change_content(dice, program);
    }
}

fn change_setting(dice: &mut Dice, program: &mut Program) {
    let uses_percent =
        |policy: &Policy| [policy.surge, policy.unavailable].iter().any(|one| matches!(one, Amount::Percent(_)));
    match dice.0.u32(..9) {
        0 if uses_percent(&program.policy) => program.size = dice.pick(&[10, 12]),
        0 => program.size = dice.pick(&[0, 2, 4, 6, 8]),
        1 => {
            program.policy = policy(dice, program);
            program.rollout = program.rollout.is_some().then(|| rollout(dice, program));
        }
        2 => program.rollout = Some(rollout(dice, program)),
        3 => program.rollout = program.rollout.take().filter(|_| dice.0.bool()),
        4 => program.health_check = dice.pick(&[Some("alive"), Some("ready"), Some("ready"), None]),
        5 => program.description = dice.pick(&[None, Some("web"), Some("ends with a break\n")]),
        6 => program.updates_on_repair ^= true,
        _ => program.deletes_disks ^= true,
    }
}

fn step(dice: &mut Dice, program: &Program, is_spot: bool) -> Step {
    let mut events = Vec::new();
    for _ in 0..dice.pick(&[0, 0, 1, 1, 2, 3]) {
        let (moment, event) = (moment(dice), event(dice, program, is_spot));
        events.push((moment, event));
        if event == Event::Operator(Edit::Request("pause")) && !dice.one_in(3) {
            events.push((Moment::Status("paused", 90), Event::Operator(Edit::Request("resume"))));
        }
    }
    let end = match dice.0.u32(..12) {
        0 | 1 => End::CtrlC(moment(dice)),
        2..=4 => End::Kill(moment(dice)),
        5 => End::Timeout(dice.0.u64(20..500)),
        6 => End::HookRetry,
        7 => End::SecondRun(moment(dice)),
        _ => End::ByItself,
    };
    Step {
        program: program.clone(),
        switches: dice.pick(&["", "", "", "", "", "", "retry", "skip-bake"]),
        refreshes_first: dice.0.bool(),
        approves: !dice.one_in(4),
        events,
        end,
        then_command: None,
        deletes_template: dice.one_in(3),
        pause: dice.pick(&[0, 0, 5, 200]),
    }
}

fn moment(dice: &mut Dice) -> Moment {
    match dice.0.u32(..9) {
        _ if dice.one_in(16) => Moment::Closed(0),
        0 | 1 => Moment::Mutation(dice.0.usize(1..=8)),
        2 | 3 => Moment::Status("baking", dice.0.u64(..60)),
        4 => Moment::Status("rolling back", dice.0.u64(..60)),
        // Soon after a stage has been passed, many VMs are about to move.
        5 | 6 => Moment::Status("stage 2/", dice.0.u64(..20)),
        _ => Moment::Second(dice.0.u64(..400)),
    }
}

fn event(dice: &mut Dice, program: &Program, is_spot: bool) -> Event {
    let victim = dice.pick(&[Victim::Released, Victim::Old]);
    match dice.0.u32(..10) {
        _ if program.kind == Kind::Autoscaled && dice.0.bool() => Event::Scale(dice.pick(&[0, 1, 2, 4, 6, 9, 12])),
        0..=2 => Event::Vm(dice.pick(&[if is_spot { "preempt" } else { "stop" }, "sicken", "delete"]), victim),
        3 => Event::Obstacle(dice.pick(&["stockout", "quota"]), dice.pick(&[100, 2000])),
        4..=6 => {
            let requests =
                dice.pick(&["", "", "PATCH", "applyUpdates", "deleteInstances", "listManaged", "operations"]);
            let faults =
                [Fault::Status(503), Fault::Status(503), Fault::Status(429), Fault::DropRequest, Fault::DropReply];
            let fault = if dice.one_in(4) { dice.pick(&[Fault::Hang, Fault::Conflict]) } else { dice.pick(&faults) };
            Event::Outage(requests, fault, dice.pick(&[10, 60, 200, 3000]))
        }
        _ if dice.one_in(4) => Event::Operator(Edit::DeleteTemplate),
        _ => Event::Operator(dice.pick(&[
            Edit::FlipType,
            Edit::OldTemplate,
            Edit::Label,
            Edit::EraseJournal,
            Edit::DamageJournal,
            Edit::Request("pause"),
            Edit::Request("abort"),
        ])),
    }
}
