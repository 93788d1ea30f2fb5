//! The operator's side of a request: what to write into the journal, and what its next state means. No I/O.
//!
//! A run answers by rewriting the journal without the request. One that was killed never does, and only waiting tells.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{Description, Journal, Phase, Request};
use crate::fleet::{Group, UpdatePolicy};

/// Enough for a run at the usual pace, also if a check URL takes its full time.
const USUAL_PATIENCE: Duration = Duration::from_secs(15);

/// What to do next about a request.
#[derive(Debug, PartialEq)]
pub enum Next {
    Ask,
    Wait,
    Obeyed,
    /// No run is alive. This is the journal that the request leads to.
    ActAlone(Box<Journal>),
}

/// Why a request cannot be met.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Objection {
    #[error("it is not paused")]
    NotPaused,
    #[error("it is paused. Resume it first")]
    Paused,
    #[error("its stage has not begun to bake, so no bake or approval is due. Promote it when one is")]
    NothingDue,
    #[error("it has failed, so no bake or approval is due")]
    HasFailed,
    #[error("it has been aborted, and no run has answered yet. If none is alive, run `rollout abort` again")]
    Aborted,
    #[error("it has been rolled back already")]
    RolledBack,
    #[error(
        "it was complete before the request reached it. To go back, revert the program and run MIG_ROLLOUT=rollback pulumi up"
    )]
    Completed,
    #[error("it has moved on meanwhile. Look at its status, and ask again if you still want to")]
    MovedOn,
}

/// How far one request has got.
pub struct PendingRequest {
    pub request: Request,
    /// The journal as the operator found it.
    pub found: Journal,
    pub was_written: bool,
}

impl PendingRequest {
    pub fn new(request: Request, found: Journal) -> Self {
        Self { request, found, was_written: false }
    }

    /// For how long the run gets to answer.
    pub fn patience(&self) -> Duration {
        let own_pace = Duration::from_secs(self.found.poll_sec.unwrap_or_default().min(3600));
        USUAL_PATIENCE + 2 * own_pace
    }

    /// `live` is the group's journal now, and `is_overdue` says that the run has had its time.
    pub fn next(&self, live: &Journal, is_overdue: bool) -> Result<Next, Objection> {
        if live.release != self.found.release {
            return Err(Objection::MovedOn);
        }
        if self.was_written && live.request.is_none() && self.has_taken_effect(live) {
            return Ok(Next::Obeyed);
        }
        self.check(live)?;
        Ok(if live.run.is_none() || is_overdue {
            Next::ActAlone(Box::new(self.without_a_run(live)))
        } else if live.request.is_some() && self.was_written {
            Next::Wait
        } else {
            Next::Ask
        })
    }

    fn check(&self, live: &Journal) -> Result<(), Objection> {
        let is_as_found = (live.passed, live.phase) == (self.found.passed, self.found.phase);
        match (self.request, live.phase) {
            (_, Phase::RolledBack) => Err(Objection::RolledBack),
            (request, _) if live.request == Some(Request::Abort) && request != Request::Abort => {
                Err(Objection::Aborted)
            }
            (Request::Promote, _) if live.request == Some(Request::Pause) => Err(Objection::Paused),
            (Request::Resume, _) if !live.is_paused() => Err(Objection::NotPaused),
            (Request::Promote, _) if !is_as_found => Err(Objection::MovedOn),
            (Request::Promote, Phase::Baking | Phase::AwaitingApproval) => Ok(()),
            (Request::Promote, Phase::Paused) => Err(Objection::Paused),
            (Request::Promote, Phase::Held | Phase::RollingBack) => Err(Objection::HasFailed),
            (Request::Promote, _) => Err(Objection::NothingDue),
            _ => Ok(()),
        }
    }

    /// A run that ends also rewrites the journal, and may do so without having seen the request.
    fn has_taken_effect(&self, live: &Journal) -> bool {
        let has_run = live.run.is_some();
        match self.request {
            Request::Pause => live.is_paused(),
            Request::Resume => has_run && !live.is_paused(),
            Request::Promote => {
                let has_baked = self.found.phase == Phase::Baking && live.phase == Phase::AwaitingApproval;
                live.promoted || live.passed > self.found.passed || has_baked
            }
            Request::Abort => {
                has_run && live.phase == Phase::RollingBack && !live.is_paused() && live.refusal.is_some()
            }
        }
    }

    fn without_a_run(&self, live: &Journal) -> Journal {
        let mut journal = Journal { run: None, request: None, poll_sec: None, ..live.clone() };
        match self.request {
            // These are at rest already, and their phase says what the next run must know.
            Request::Pause if matches!(live.phase, Phase::Held | Phase::AwaitingApproval) => {}
            Request::Pause => journal.mark_paused(),
            Request::Resume => journal.mark_resumed(),
            Request::Promote => journal.promoted = true,
            Request::Abort => journal.mark_aborted(),
        }
        journal
    }

    /// The patch that hands the request to the run. For a pause or an abort it also stops the group, so that no VM
    /// begins to move while the run has yet to look.
    pub fn patch(&self, group: &Group, live: &Journal) -> Json {
        let policy = policy_with_request(self.request, group.update_policy, group, live.extra_vms(group.target_size));
        let members = policy.patch_from(&group.update_policy);
        let mut journal = Journal { request: Some(self.request), ..live.clone() };
        if members.keys().any(|member| member != "type") {
            journal.changed |= Journal::POLICY;
        }
        let text = Description::parse(&group.description).text;
        let description = Description::compose(&text, Some(&journal.shortened()));
        let mut body = json!({ "description": description, "fingerprint": group.fingerprint });
        if !members.is_empty() {
            body["updatePolicy"] = members.into();
        }
        body
    }
}

/// What the patch with a request makes of the update policy. The group has `extra` VMs of a surge.
pub(super) fn policy_with_request(request: Request, policy: UpdatePolicy, group: &Group, extra: usize) -> UpdatePolicy {
    let stops = matches!(request, Request::Pause | Request::Abort);
    let policy = UpdatePolicy { is_proactive: policy.is_proactive && !stops, ..policy };
    if group.refuses_percentages() { policy.in_counts(group.target_size - extra, group.zone_count()) } else { policy }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn running(phase: Phase) -> Journal {
        Journal { release: "0123abcd".into(), run: Some("a-run".into()), phase, ..Journal::default() }
    }

    fn written(request: Request, found: Phase) -> PendingRequest {
        PendingRequest { was_written: true, ..PendingRequest::new(request, running(found)) }
    }

    #[test]
    fn a_request_is_written_awaited_and_then_carried_out_without_the_run() {
        let baking = running(Phase::Baking);
        assert_eq!(PendingRequest::new(Request::Pause, baking.clone()).next(&baking, false), Ok(Next::Ask));
        let asked = Journal { request: Some(Request::Pause), ..baking };
        assert_eq!(written(Request::Pause, Phase::Baking).next(&asked, false), Ok(Next::Wait));
        let paused = Journal { run: None, ..running(Phase::Paused) };
        assert_eq!(written(Request::Pause, Phase::Baking).next(&asked, true), Ok(Next::ActAlone(paused.into())));
    }

    #[test]
    fn a_request_that_is_gone_without_its_effect_is_not_taken_for_obeyed() {
        let abort = written(Request::Abort, Phase::Baking);
        assert_eq!(abort.next(&running(Phase::Updating), false), Ok(Next::Ask));
        let cancelled = Journal { run: None, ..running(Phase::Baking) };
        let Ok(Next::ActAlone(journal)) = abort.next(&cancelled, false) else { panic!() };
        assert_eq!((journal.phase, journal.refusal.as_deref()), (Phase::RollingBack, Some("0123abcd-aborted")));
        assert_eq!(abort.next(&Journal { run: Some("a-run".into()), ..*journal }, false), Ok(Next::Obeyed));
    }

    #[test]
    fn a_promotion_is_only_for_what_the_operator_saw() {
        let promote = PendingRequest::new(Request::Promote, running(Phase::Baking));
        for later in [Journal { passed: 1, ..running(Phase::Baking) }, running(Phase::AwaitingApproval)] {
            assert_eq!(promote.next(&later, false), Err(Objection::MovedOn));
        }
    }

    #[test]
    fn a_promotion_overwrites_no_abort_or_pause_that_waits_for_the_run() {
        for (request, objection) in [(Request::Abort, Objection::Aborted), (Request::Pause, Objection::Paused)] {
            let asked = Journal { request: Some(request), ..running(Phase::Baking) };
            assert_eq!(PendingRequest::new(Request::Promote, asked.clone()).next(&asked, true), Err(objection));
        }
    }

    #[test]
    fn an_abort_gets_a_release_refused_that_has_failed_without_blame() {
        let held = Journal { run: None, cause: Some(crate::release::Cause::Stall), ..running(Phase::Held) };
        let Ok(Next::ActAlone(journal)) = PendingRequest::new(Request::Abort, held.clone()).next(&held, false) else {
            panic!()
        };
        assert_eq!((journal.cause, journal.refusal.as_deref()), (held.cause, Some("0123abcd-aborted")));
    }
}
