//! A seed's fleet, and all that happens to it.

use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use super::program::{Group, Kind, Program};
use super::stack::{Event, Options, Stack};
use super::world::Kill;

fn first_program(random: &mut Rng) -> Program {
    let kinds = [Kind::Surging, Kind::Dipping, Kind::Opportunistic, Kind::Autoscaled];
    let mut wave = 0;
    let mut groups = Vec::new();
    for place in 0..random.usize(2..=4) {
        wave += usize::from(place == 0 || random.bool());
        groups.push(Group {
            place,
            wave,
            kind: random.choice(kinds).unwrap(),
            template: "good-0".into(),
            ..Group::default()
        });
    }
    let approved_wave = (random.u8(..4) == 0).then(|| random.usize(1..=wave));
    Program {
        groups,
        wave_bake: random.choice([0, 90]).unwrap(),
        approved_wave,
        holds: random.u8(..4) == 0,
        more: None,
    }
}

/// Most groups get a new template, and one may get a bad one.
fn release(random: &mut Rng, good: &Program, number: u32) -> Program {
    let bad = random
        .bool()
        .then(|| (random.usize(..good.groups.len()), random.choice(["unhealthy", "errors", "sours"]).unwrap()));
    let has_secret = random.u8(..4) == 0;
    good.edited(|program| {
        for (index, group) in program.groups.iter_mut().enumerate() {
            let kind = bad.filter(|(place, _)| *place == index).map(|(_, kind)| kind);
            if kind.is_some() || random.u8(..5) > 0 {
                group.template = format!("{}-{number}", kind.unwrap_or("good"));
                group.secret = has_secret.then_some(number).or(group.secret);
            }
        }
    })
}

fn options(random: &mut Rng, groups: usize) -> Options {
    let (second, group) = (random.u64(1..2500), random.usize(..groups));
    let mut options = Options { refreshes: random.bool(), ..Options::default() };
    match random.u8(..10) {
        0 | 1 => options.kill = Some(Kill::AtRequest(random.usize(1..6000))),
        2 => options.kill = Some(Kill::AtMutation(random.usize(1..50))),
        3 => options.events.push((second, Event::CtrlC)),
        4 => {
            options.events.push((second, Event::Command(random.choice(["abort", "promote", "pause"]).unwrap(), group)))
        }
        5 => {
            let resume = Event::Command("resume", random.usize(..groups));
            options.events.extend([(second, Event::Command("pause", group)), (second + 200, resume)]);
        }
        6 => options.events.push((second, Event::Outage(group, random.choice([40, 400]).unwrap()))),
        _ => {}
    }
    options.events.push((random.u64(1..2500), Event::Scale(random.usize(..groups), random.usize(6..10))));
    options
}

/// Ends with a good program, which must go through. Returns why it did not, too.
pub async fn play(seed: u64) -> (Stack, Option<String>) {
    let mut random = Rng::with_seed(seed);
    let mut good = first_program(&mut random);
    let mut stack = Stack::deploy(seed, &good).await;
    let mut program = release(&mut random, &good, 1);
    let groups = good.groups.len();
    for number in 2..random.u32(3..6) {
        let options = options(&mut random, groups);
        let run = stack.up_with(&program, options).await;
        sleep(Duration::from_secs(random.choice([1, 500]).unwrap())).await;
        if run.succeeded() {
            // VMs that turn unhealthy only after their release are no fault of the provider's, and no good base.
            if program.groups.iter().any(|group| group.template.starts_with("sours")) {
                return (stack, None);
            }
            good = program.clone();
        } else if run.status()["phase"] == "AWAITING_APPROVAL" || random.u8(..6) == 0 {
            stack.command(random.choice(["promote", "promote", "abort"]).unwrap(), random.usize(..groups)).await.ok();
        }
        program = match random.u8(..4) {
            _ if run.succeeded() => release(&mut random, &good, number),
            0 => good.clone(),
            1 => release(&mut random, &good, number),
            _ => program,
        };
    }

    sleep(Duration::from_secs(500)).await;
    let last =
        if random.bool() { good } else { good.on(["good-last"; 4]) }.edited(|program| program.approved_wave = None);
    let run = stack.up_with(&last, Options { refreshes: true, ..Options::default() }).await;
    let problem = match stack.preview(&last).await {
        _ if !run.succeeded() => Some(format!("convergence: {}", run.error())),
        Ok((_, false)) => None,
        other => Some(format!("convergence: the last preview gives {other:?}")),
    };
    (stack, problem)
}
