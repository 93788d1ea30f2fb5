//! One check over one bake: when to measure, and what the measurements so far mean. No I/O.

use std::time::Duration;

use super::spec::{Check, FailureLimit, OnNoData};
use crate::release::gates::{Failure, Subject, Verdict};
use crate::release::time_left;

/// A measurement that tells nothing is repeated this soon, however long the check's interval.
const LONGEST_RETRY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub outcome: Outcome,
    /// Follows the check's name: `0.072 > 0.01`, or `has no data`.
    pub text: String,
    /// For the message of a failure.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Pass,
    Fail,
    /// It counts as failed, but says nothing of the release.
    FailWithoutBlame,
    NoData,
    Unanswered,
}

impl Outcome {
    fn has_failed(self) -> bool {
        matches!(self, Self::Fail | Self::FailWithoutBlame)
    }
}

impl Measurement {
    pub fn new(outcome: Outcome, text: impl Into<String>) -> Self {
        Self { outcome, text: text.into(), details: Vec::new() }
    }

    pub fn with_details(self, details: impl IntoIterator<Item = String>) -> Self {
        Self { details: details.into_iter().collect(), ..self }
    }
}

#[derive(Default)]
pub struct Tally {
    /// When the first measurement is due.
    starts: Option<Duration>,
    /// When the bake's time was up. The final measurement must be asked for after that.
    ended: Option<Duration>,
    /// With the time at which it was asked for.
    latest: Option<(Measurement, Duration)>,
    failures: usize,
    blamed_failures: usize,
    /// Also those that a pass has made up for.
    failures_in_bake: usize,
}

impl Tally {
    pub fn note_look(&mut self, check: &Check, subject: &Subject, now: Duration) {
        self.starts.get_or_insert(if subject.was_baked { now } else { now + check.initial_delay });
        if subject.is_time_up {
            self.ended.get_or_insert(now);
        }
    }

    pub fn is_due(&self, check: &Check, now: Duration) -> bool {
        let Some((latest, asked)) = &self.latest else { return self.starts.is_some_and(|starts| now >= starts) };
        let pause = match counted_as(check, latest.outcome) {
            Outcome::Pass if self.lacks_final_measurement() => Duration::ZERO,
            Outcome::NoData | Outcome::Unanswered => check.interval.min(LONGEST_RETRY),
            _ => check.interval,
        };
        now >= *asked + pause
    }

    pub fn record(&mut self, check: &Check, measurement: Measurement, asked: Duration) {
        let outcome = counted_as(check, measurement.outcome);
        self.failures_in_bake += usize::from(outcome.has_failed());
        match outcome {
            Outcome::Pass if matches!(check.failure_limit, FailureLimit::InARow(_)) => {
                self.failures = 0;
                self.blamed_failures = 0;
            }
            Outcome::Fail => {
                self.failures += 1;
                self.blamed_failures += 1;
            }
            Outcome::FailWithoutBlame => self.failures += 1,
            Outcome::Pass | Outcome::NoData | Outcome::Unanswered => {}
        }
        self.latest = Some((measurement, asked));
    }

    /// Such as `errors 0.003 <= 0.01`.
    pub fn reading(&self, check: &Check) -> Option<String> {
        let dry_run = if check.is_dry_run { " (dry run)" } else { "" };
        let Some((latest, _)) = &self.latest else {
            return self.is_missed(check).then(|| format!("{} was not measured{dry_run}", check.name));
        };
        let has_recovered = latest.outcome == Outcome::Pass && self.failures_in_bake > 0;
        let earlier = if has_recovered { format!(" ({} failed before)", self.failures_in_bake) } else { String::new() };
        Some(format!("{} {}{earlier}{dry_run}", check.name, latest.text))
    }

    /// No bake waits for a dry run, so one may end before its first measurement.
    pub fn is_missed(&self, check: &Check) -> bool {
        check.is_dry_run && self.ended.is_some() && self.latest.is_none()
    }

    pub fn verdict(&self, check: &Check, now: Duration) -> Verdict {
        if check.is_dry_run {
            return Verdict::Pass;
        }
        let Some((latest, _)) = &self.latest else {
            return Verdict::Pending(match self.starts.unwrap_or(now).saturating_sub(now) {
                Duration::ZERO => format!("asking check {}", check.name),
                left => format!("check {} starts in {}", check.name, time_left(left)),
            });
        };
        let reading = format!("check {} {}", check.name, latest.text);
        let limit = check.failure_limit.count();
        match counted_as(check, latest.outcome) {
            Outcome::Pass if self.lacks_final_measurement() => Verdict::Pending(format!("asking check {}", check.name)),
            Outcome::Pass => Verdict::Pass,
            Outcome::Fail | Outcome::FailWithoutBlame if self.failures > limit => {
                let times = if self.failures > 1 { format!(" {} times", self.failures) } else { String::new() };
                Verdict::Fail(Failure {
                    reason: format!("a check failed{times}: {} {}", check.name, latest.text),
                    details: latest.details.clone(),
                    blames_release: self.blamed_failures > limit,
                })
            }
            _ => Verdict::Pending(reading),
        }
    }

    /// What the user must hear of, since the verdict hides it.
    pub fn warning(&self, check: &Check) -> Option<String> {
        let (Measurement { outcome, text, .. }, _) = self.latest.as_ref()?;
        match outcome {
            Outcome::Pass => None,
            _ if check.is_dry_run => Some(format!("check {} {text}, which stops nothing in a dry run", check.name)),
            Outcome::NoData if check.on_no_data == OnNoData::Pass => {
                Some(format!("check {} {text}, and passes because its onNoData is PASS", check.name))
            }
            _ if counted_as(check, *outcome).has_failed() && self.failures <= check.failure_limit.count() => {
                Some(format!("check {} {text}, which is within its failureLimit", check.name))
            }
            _ => None,
        }
    }

    /// What to add to the message of a stall.
    pub fn advice(&self, check: &Check) -> Vec<String> {
        let latest = self.latest.iter().map(|(latest, _)| latest);
        let holding = latest.filter(|latest| !check.is_dry_run && counted_as(check, latest.outcome) != Outcome::Pass);
        let lines =
            |latest: &Measurement| [vec![format!("The check {} {}.", check.name, latest.text)], latest.details.clone()];
        holding.flat_map(lines).flatten().collect()
    }

    fn lacks_final_measurement(&self) -> bool {
        self.ended.zip(self.latest.as_ref()).is_some_and(|(ended, (_, asked))| *asked < ended)
    }
}

fn counted_as(check: &Check, outcome: Outcome) -> Outcome {
    match (outcome, check.on_no_data) {
        (Outcome::NoData, OnNoData::Pass) => Outcome::Pass,
        (Outcome::NoData, OnNoData::Fail) => Outcome::FailWithoutBlame,
        _ => outcome,
    }
}

#[cfg(test)]
mod tests {
    use super::super::spec::Source;
    use super::*;

    fn check() -> Check {
        Check {
            name: "errors".into(),
            source: Source::Alerts(Vec::new()),
            interval: at(60),
            initial_delay: Duration::ZERO,
            failure_limit: FailureLimit::InAll(0),
            is_dry_run: false,
            on_no_data: OnNoData::Wait,
        }
    }

    fn at(second: u64) -> Duration {
        Duration::from_secs(second)
    }

    fn after(check: &Check, outcomes: &[Outcome]) -> Tally {
        let mut tally = Tally::default();
        tally.note_look(check, &Subject::default(), at(0));
        outcomes.iter().for_each(|outcome| tally.record(check, Measurement::new(*outcome, "so"), at(0)));
        tally
    }

    /// `None` while it is pending or passes.
    fn blame(check: &Check, outcomes: &[Outcome]) -> Option<bool> {
        let Verdict::Fail(failure) = after(check, outcomes).verdict(check, at(0)) else { return None };
        Some(failure.blames_release)
    }

    #[test]
    fn a_limit_counts_all_failures_of_a_bake_unless_it_is_for_those_in_a_row() {
        let flapping = [Outcome::Fail, Outcome::Pass, Outcome::Fail];
        assert_eq!(blame(&Check { failure_limit: FailureLimit::InAll(1), ..check() }, &flapping), Some(true));
        assert_eq!(blame(&Check { failure_limit: FailureLimit::InAll(2), ..check() }, &flapping), None);
        assert_eq!(blame(&Check { failure_limit: FailureLimit::InARow(1), ..check() }, &flapping), None);
    }

    #[test]
    fn no_data_does_what_the_program_says_and_never_blames_the_release() {
        let with = |on_no_data| Check { on_no_data, ..check() };
        let tally = after(&check(), &[Outcome::NoData]);
        assert_eq!(tally.verdict(&with(OnNoData::Wait), at(0)), Verdict::Pending("check errors so".into()));
        assert_eq!(tally.verdict(&with(OnNoData::Pass), at(0)), Verdict::Pass);
        assert!(tally.warning(&with(OnNoData::Pass)).is_some());
        assert_eq!(blame(&with(OnNoData::Fail), &[Outcome::NoData]), Some(false));
    }

    #[test]
    fn a_check_that_cannot_be_asked_waits_whatever_no_data_would_do() {
        for on_no_data in [OnNoData::Pass, OnNoData::Fail] {
            let check = Check { on_no_data, ..check() };
            let tally = after(&check, &[Outcome::Pass, Outcome::Unanswered]);
            assert!(matches!(tally.verdict(&check, at(0)), Verdict::Pending(_)));
            assert!(tally.is_due(&check, LONGEST_RETRY));
        }
    }

    #[test]
    fn nothing_is_measured_or_passed_within_the_initial_delay() {
        let check = Check { initial_delay: at(240), ..check() };
        let tally = after(&check, &[]);
        assert_eq!([239, 240].map(|second| tally.is_due(&check, at(second))), [false, true]);
        assert_eq!(tally.verdict(&check, at(60)), Verdict::Pending("check errors starts in 3m".into()));
    }

    #[test]
    fn a_bake_that_is_shorter_than_the_interval_ends_on_a_new_measurement() {
        let check = check();
        let mut tally = after(&check, &[Outcome::Pass]);
        assert!(!tally.is_due(&check, at(30)));
        tally.note_look(&check, &Subject { is_time_up: true, ..Subject::default() }, at(30));
        assert!(tally.is_due(&check, at(30)) && tally.verdict(&check, at(30)) != Verdict::Pass);
        tally.record(&check, Measurement::new(Outcome::Pass, "so"), at(30));
        assert!(!tally.is_due(&check, at(31)) && tally.verdict(&check, at(31)) == Verdict::Pass);
    }

    #[test]
    fn a_dry_run_passes_and_warns() {
        let check = Check { is_dry_run: true, ..check() };
        let tally = after(&check, &[Outcome::Fail]);
        assert_eq!(tally.verdict(&check, at(0)), Verdict::Pass);
        assert_eq!(tally.warning(&check).unwrap(), "check errors so, which stops nothing in a dry run");
    }
}
