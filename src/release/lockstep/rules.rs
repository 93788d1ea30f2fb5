//! What each group of a fleet may do, given how far all of them have got. No I/O.

/// How far one group has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    /// Its journal is on the group.
    pub has_opened: bool,
    pub passed: usize,
    /// The bake of its current stage is over.
    pub is_baked: bool,
    pub is_in_last_stage: bool,
    /// Nothing is left but to close the release.
    pub is_done: bool,
    /// It moves no VM until other groups have caught up.
    pub is_waiting: bool,
    /// No VM has the release any more, and nothing is left but to close it.
    pub is_rolled_back: bool,
    /// Its journal holds a refusal, which a kill must not lose.
    pub has_refusal: bool,
    /// What its own failure means for the others.
    pub halt: Option<Halt>,
    pub awaits_approval: bool,
    /// Its run is over.
    pub has_ended: bool,
}

/// A later one overrules an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    /// Nothing has failed, and the next run goes on.
    Stop,
    Hold,
    RollBack,
    Abort,
}

/// What one group may do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clearance {
    /// How many of its stages it may have begun.
    pub stages: usize,
    /// Every group is done. From then on the release is not taken back.
    pub may_complete: bool,
    pub may_close_rollback: bool,
    pub halt: Option<Halt>,
}

/// The groups of one run.
#[derive(Debug, Default)]
pub struct Fleet {
    /// Each with its wave.
    groups: Vec<(usize, Position)>,
    is_complete: bool,
    /// With the group that called for it.
    failure: Option<(Halt, usize)>,
}

impl Position {
    fn stages_baked(&self) -> usize {
        if self.is_baked && self.is_in_last_stage { usize::MAX } else { self.passed + usize::from(self.is_baked) }
    }
}

impl Fleet {
    pub fn new(waves: impl IntoIterator<Item = usize>) -> Self {
        Self { groups: waves.into_iter().map(|wave| (wave, Position::default())).collect(), ..Self::default() }
    }

    pub fn position(&self, group: usize) -> &Position {
        &self.groups[group].1
    }

    pub fn wave(&self, group: usize) -> usize {
        self.groups[group].0
    }

    pub fn failure(&self) -> Option<(Halt, usize)> {
        self.failure
    }

    pub fn update(&mut self, group: usize, position: Position) {
        if let Some(halt) = position.halt.filter(|_| !self.is_complete) {
            let (earlier, cause) = self.failure.unwrap_or((halt, group));
            self.failure = Some((halt.max(earlier), cause));
        }
        self.groups[group].1 = position;
        self.is_complete |= self.failure.is_none() && self.positions().all(|one| one.is_done && !one.has_ended);
    }

    pub fn clearance(&self, group: usize) -> Clearance {
        Clearance {
            stages: self.open_stages(self.wave(group)),
            may_complete: self.is_complete,
            may_close_rollback: self.may_close_rollback(self.position(group)),
            halt: self.failure.map(|(halt, _)| halt).or(self.must_stop(group).then_some(Halt::Stop)),
        }
    }

    fn positions(&self) -> impl Iterator<Item = &Position> {
        self.groups.iter().map(|(_, position)| position)
    }

    /// No VM moves before every group has its journal, which keeps its last good template and takes requests.
    fn open_stages(&self, wave: usize) -> usize {
        if self.is_complete {
            return usize::MAX;
        }
        let holds_up =
            |(other, position): &(usize, Position)| !position.has_opened || (*other < wave && !position.is_done);
        if self.groups.iter().any(holds_up) {
            return 0;
        }
        let of_wave = self.groups.iter().filter(|(other, _)| *other == wave);
        of_wave.map(|(_, position)| position.stages_baked()).min().unwrap_or_default().saturating_add(1)
    }

    /// The groups close together, so that the run after a kill still finds that the fleet was going back, and why.
    fn may_close_rollback(&self, own: &Position) -> bool {
        let is_ready = |other: &Position| other.is_rolled_back && (other.has_refusal || !own.has_refusal);
        self.positions().all(|other| other.has_ended || is_ready(other))
    }

    /// When one group's run ends, the others stop too. A group that needs the same approval stops by itself, once it has
    /// asked for that.
    fn must_stop(&self, group: usize) -> bool {
        let (wave, own) = &self.groups[group];
        let shares_approval = |(other_wave, other): &&(usize, Position)| {
            other.awaits_approval && (other_wave, other.passed) == (wave, own.passed) && own.is_baked && !own.is_done
        };
        !self.is_complete && self.groups.iter().filter(|(_, other)| other.has_ended).any(|one| !shares_approval(&one))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(passed: usize, is_baked: bool) -> Position {
        Position { has_opened: true, passed, is_baked, is_in_last_stage: passed == 1, ..Position::default() }
    }

    fn done() -> Position {
        Position { is_done: true, ..at(1, true) }
    }

    /// One group in the first wave, and two in the second.
    fn fleet(positions: [Position; 3]) -> Fleet {
        let mut fleet = Fleet::new([1, 2, 2]);
        positions.into_iter().enumerate().for_each(|(group, position)| fleet.update(group, position));
        fleet
    }

    fn of_each<T>(fleet: &Fleet, part: fn(Clearance) -> T) -> [T; 3] {
        [0, 1, 2].map(|group| part(fleet.clearance(group)))
    }

    #[test]
    fn a_stage_opens_once_the_earlier_waves_are_done_and_the_own_wave_has_baked_the_last() {
        let stages = |positions| of_each(&fleet(positions), |clearance| clearance.stages);
        assert_eq!(stages([at(0, false), at(0, false), Position::default()]), [0, 0, 0]);
        assert_eq!(stages([at(1, true), at(0, false), at(0, false)]), [usize::MAX, 0, 0]);
        assert_eq!(stages([done(), at(0, true), at(0, false)])[1..], [1, 1]);
        assert_eq!(stages([done(), at(0, true), at(1, false)])[1..], [2, 2]);
    }

    #[test]
    fn the_fleet_completes_or_fails_and_never_both() {
        let failed = || Position { halt: Some(Halt::RollBack), ..at(1, false) };
        let mut late = fleet([done(), done(), done()]);
        late.update(0, failed());
        assert_eq!(of_each(&late, |one| (one.may_complete, one.halt)), [(true, None); 3]);

        let mut early = fleet([failed(), done(), done()]);
        early.update(0, done());
        assert_eq!(of_each(&early, |one| (one.may_complete, one.halt)), [(false, Some(Halt::RollBack)); 3]);
    }

    #[test]
    fn an_abort_overrules_a_hold_and_the_first_failure_stays_the_cause() {
        let halting = |halt| Position { halt: Some(halt), ..at(0, false) };
        let fleet = fleet([done(), halting(Halt::Hold), halting(Halt::Abort)]);
        assert_eq!(fleet.failure(), Some((Halt::Abort, 1)));
    }

    #[test]
    fn a_run_that_ends_stops_all_groups_but_those_that_have_yet_to_ask_for_the_same_approval() {
        let ended = |awaits_approval| Position { has_ended: true, awaits_approval, ..at(0, true) };
        let halts = |ended| of_each(&fleet([done(), ended, at(0, true)]), |clearance| clearance.halt);
        assert_eq!([halts(ended(true))[0], halts(ended(true))[2]], [Some(Halt::Stop), None]);
        assert_eq!(halts(ended(false))[2], Some(Halt::Stop));
    }

    #[test]
    fn rollbacks_close_when_all_are_over_and_one_with_a_refusal_closes_last() {
        let back = |has_refusal| Position { is_rolled_back: true, has_refusal, ..at(0, false) };
        let ended = || Position { has_ended: true, ..at(0, false) };
        let may_close = |positions| of_each(&fleet(positions), |clearance| clearance.may_close_rollback);
        assert_eq!(may_close([back(false), back(true), at(0, false)]), [false; 3]);
        assert_eq!(may_close([back(false), back(true), ended()])[..2], [true, false]);
        assert!(may_close([ended(), back(true), ended()])[1]);
    }
}
