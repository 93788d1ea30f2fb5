//! Situations that once hurt a fleet, each as a scripted scenario. The oracle judges them like any other, and each test
//! adds what must have happened for its scenario to mean anything.

mod balancers;
mod blame;
mod checks;
mod evidence;
mod moves;
mod operating;
mod others;
mod truth;
mod way_back;

use serde_json::{Value as Json, json};

use crate::program::{Amount, Check, CheckKind, Content, Kind, NOT_READY, Policy, Program, Rollout, TWIN, WARMS_UP};
use crate::scenario::{Edit, End, Event, Fault, Moment, Scenario, Step, Victim};
use crate::support::assert_mentions;
use crate::trace::{Ended, Entry, Trace};

const IN_A_BAKE: Moment = Moment::Status("baking", 20);

impl Program {
    /// The usual one, but OPPORTUNISTIC, and with one VM down at a time.
    fn by_name() -> Self {
        let policy = Policy { proactive: false, unavailable: Amount::Fixed(1), ..Self::usual().policy };
        Self { policy, ..Self::usual() }
    }

    /// Ten VMs in a region, with a percentage that Google refuses for nine.
    fn with_percentage() -> Self {
        let policy = Policy { surge: Amount::Fixed(0), unavailable: Amount::Percent(40), ..Self::by_name().policy };
        Self { is_regional: true, size: 10, policy, ..Self::by_name() }
    }

    fn both_ways() -> [Self; 2] {
        [Self::usual(), Self::by_name()]
    }

    fn on(&self, template: &'static str) -> Self {
        self.bringing(|content| content.template = template)
    }

    fn bringing(&self, change: impl FnOnce(&mut Content)) -> Self {
        let mut program = self.clone();
        change(&mut program.content);
        program
    }

    fn staged(mut self, change: impl FnOnce(&mut Rollout)) -> Self {
        change(self.rollout.as_mut().unwrap());
        self
    }
}

/// One run, as the trace has it. Its entries go on up to the next run.
struct Played {
    preview: Result<String, String>,
    end: Ended,
    seconds: u64,
    entries: Vec<Entry>,
}

/// The runs of the scenario's steps, once the oracle has found no breach.
#[track_caller]
fn play<const RUNS: usize>(scenario: Scenario) -> [Played; RUNS] {
    let trace = crate::play::play(scenario, None);
    // It is shown if the test fails.
    println!("{}", trace.timeline());
    let breaches: Vec<_> = crate::oracle::judge(&trace).iter().map(ToString::to_string).collect();
    assert_eq!(breaches, [] as [String; 0]);
    std::array::from_fn(|index| Played::of(&trace, index + 1))
}

impl Played {
    fn of(trace: &Trace, number: usize) -> Self {
        let begins = |entry: &Entry| matches!(entry, Entry::RunBegan(run) if run.number == number);
        let mut rest = trace.entries.iter().skip_while(|(_, entry)| !begins(entry));
        let Some((began, Entry::RunBegan(run))) = rest.next() else { panic!("there is no run {number}") };
        let own: Vec<_> = rest.take_while(|(_, entry)| !matches!(entry, Entry::RunBegan(_) | Entry::Calm)).collect();
        let Some((ended, Entry::RunEnded(end))) = own.iter().find(|(_, entry)| matches!(entry, Entry::RunEnded(_)))
        else {
            panic!("run {number} has no end")
        };
        let entries = own.iter().map(|(_, entry)| entry.clone()).collect();
        Self { preview: run.preview.clone(), end: (**end).clone(), seconds: (ended - began) / 1000, entries }
    }

    /// The template of each VM that an update or a resize has given a configuration.
    fn moves(&self) -> Vec<&str> {
        let is_move = |event: &Json| {
            ["update", "resize"].contains(&event["cause"].as_str().unwrap())
                && ["create", "recreate", "restart", "refresh"].contains(&event["event"].as_str().unwrap())
        };
        let templates = self.entries.iter().filter_map(|entry| match entry {
            Entry::Vm(event) if is_move(event) => event["template"].as_str(),
            _ => None,
        });
        templates.collect()
    }

    fn moves_to(&self, template: &str) -> usize {
        self.moves().into_iter().filter(|other| *other == template).count()
    }

    /// The bodies of the mutations of this kind that Google has carried out.
    fn sent(&self, verb: &str) -> Vec<&Json> {
        let bodies = self.entries.iter().filter_map(|entry| match entry {
            Entry::Request(request) if request.landed && request.verb == verb => Some(&request.body),
            _ => None,
        });
        bodies.collect()
    }

    fn said(&self) -> String {
        let texts = self.entries.iter().filter_map(|entry| match entry {
            Entry::Said { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// What the last `rollout` command in or after this run said.
    fn answer(&self) -> &Result<String, String> {
        let mut answers = self.entries.iter().filter_map(|entry| match entry {
            Entry::Answered { outcome, .. } => Some(outcome),
            _ => None,
        });
        answers.next_back().unwrap()
    }

    fn previewed(&self) -> &str {
        self.preview.as_ref().unwrap()
    }

    /// How many VMs had the template when the run ended.
    fn vms_on(&self, template: &str) -> usize {
        self.end.vms.iter().filter(|vm| vm["targetStatus"] != "DELETED" && vm["template"] == template).count()
    }

    #[track_caller]
    fn assert_succeeded(&self) {
        assert_eq!(self.end.outcome, Some(Ok(())));
    }

    #[track_caller]
    fn assert_failed(&self, phrases: &[&str]) {
        assert_mentions(self.end.error(), phrases);
    }
}
