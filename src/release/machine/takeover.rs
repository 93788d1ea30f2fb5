//! The time between planning a run and the landing of its first patch, in which others still have the group.

use super::ownership::change_by_others;
use super::{Ending, Machine, Mode, Observation};
use crate::fleet::Group;
use crate::release::{Description, Failure, Journal, Method, Phase};

impl Machine {
    /// The earlier run may go on: it may move VMs, roll back or close its release.
    pub(super) fn follow_earlier_run(&mut self, look: &Observation, live: Option<&Journal>) {
        if self.written.has_taken_over() || !matches!(self.mode, Mode::Forward | Mode::RollingBack) {
            return;
        }
        if self.spec.follows_a_run || live.is_some() {
            self.distrust_lists(look.now);
        }
        let of_this_release = live.filter(|live| live.release == self.journal.release);
        if let Some(live) = of_this_release.cloned().map(Journal::with_abort_applied)
            && self.is_newly_refused(&live)
        {
            return self.adopt_failure(&live);
        }
        // The earlier run has finished with the superseded releases, and begun this one.
        if self.mode == Mode::RollingBack && self.rollback.rolls_back_superseded && self.is_live(look.group) {
            self.journal.method = of_this_release.map_or(self.journal.method, |live| live.method);
            self.enter(Mode::Forward);
        }
        let still_says_so = |live: &Journal| {
            live.passed >= self.spec.journal.passed && !matches!(live.phase, Phase::RollingBack | Phase::RolledBack)
        };
        if self.mode == Mode::Forward && self.has_inherited_stages && !live.is_some_and(still_says_so) {
            self.has_inherited_stages = false;
            self.restart_at(0);
        }
    }

    /// Whether a gate or an operator has condemned the release since it was planned.
    fn is_newly_refused(&self, live: &Journal) -> bool {
        let is_watching = self.spec.planned_for.is_some() && self.failure.is_none();
        is_watching && live.refusal.is_some() && live.refusal != self.found_journal().and_then(|found| found.refusal)
    }

    pub(super) fn follows_release_by_name(&self) -> bool {
        self.found_journal().is_some_and(|found| found.method == Method::ByName)
    }

    /// The journal that the group had when the release was planned.
    fn found_journal(&self) -> Option<Journal> {
        Description::parse(&self.spec.planned_for.as_ref()?.description).journal.map(Journal::with_abort_applied)
    }

    /// Goes on with the rollback or the hold that the earlier run has begun.
    fn adopt_failure(&mut self, live: &Journal) {
        self.journal.cause = live.cause;
        self.journal.refusal.clone_from(&live.refusal);
        self.journal.method = live.method;
        self.failure = Some(Failure { reason: live.message(), details: Vec::new(), blames_release: true });
        if matches!(live.phase, Phase::RollingBack | Phase::RolledBack) {
            self.begin_rollback();
        } else {
            self.begin_stop(Ending::Held);
        }
    }

    /// The same as `check_ownership`, until this run's first patch is known to have landed.
    pub(super) fn check_takeover(&mut self, group: &Group, live: &Description) -> Option<Ending> {
        let Some(live) = &live.journal else {
            let planned_for = self.spec.planned_for.as_ref().filter(|_| !self.spec.follows_a_run)?;
            let may_be_ours = self.written.may_have_given(group);
            return change_by_others(group, &planned_for.versions, planned_for.update_policy).filter(|_| !may_be_ours);
        };
        // If our patch has landed unseen, a run that has come since is the later one.
        let has_come_since =
            live.run.is_some() && ![&self.written.earlier_run, &self.spec.journal.run].contains(&&live.run);
        if has_come_since && self.written.may_have_landed {
            return Some(Ending::TakenOver);
        }
        self.written.earlier_run = live.run.clone().or(self.written.earlier_run.take());
        let is_expected =
            live.release == self.journal.release || Some(&live.release) == self.spec.found_release.as_ref();
        (!is_expected).then_some(Ending::TakenOver)
    }
}
