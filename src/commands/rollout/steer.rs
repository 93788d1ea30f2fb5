//! Writes an operator's request into the journal, and waits until the run has obeyed or has had its time.

use std::time::Duration;

use tokio::time::Instant;

use super::target::Target;
use super::{Error, alone, fleet};
use crate::commands::session::Session;
use crate::fleet::{Version, Vm};
use crate::google::{self, Address, Condition};
use crate::release::operator::{Next, Objection, PendingRequest};
use crate::release::{Journal, Membership, Phase, Request, release_of};
use crate::runtime::span;

const POLL: Duration = Duration::from_millis(250);
/// A run that is alive has usually answered by then.
const SILENCE: Duration = Duration::from_secs(5);

pub(super) enum Answer {
    Obeyed(String),
    /// `journal` is what the request leads to. `waited` is the time in which a run that it named did not answer.
    NoRun {
        target: Box<Target>,
        journal: Box<Journal>,
        waited: Option<Duration>,
    },
}

/// Returns what was done, in sentences. `patience` overrides the time that a run gets to answer.
pub async fn steer(
    session: &Session,
    address: &Address,
    request: Request,
    patience: Option<Duration>,
) -> Result<String, Error> {
    let target = Target::read(session, address).await?;
    if let Some(membership) = Membership::find(&target.group.description) {
        return fleet::steer(session, target, &membership, request, patience).await;
    }
    match ask(session, target, request, patience).await? {
        Answer::Obeyed(text) => Ok(text),
        Answer::NoRun { target, journal, waited } => alone::act(session, *target, request, *journal, waited).await,
    }
}

pub(super) async fn ask(
    session: &Session,
    mut target: Target,
    request: Request,
    patience: Option<Duration>,
) -> Result<Answer, Error> {
    let address = &target.address.clone();
    let found = target.journal.clone().ok_or_else(|| Error::NoOpenRelease(address.id()))?;
    let release = found.public_id().to_owned();
    let objected = |source| Error::Objection { verb: verb(request), release: release.clone(), source };
    let failed = |cause| session.failure(format!("{} release {release}", verb(request)), cause);

    let mut run = found.run.clone();
    let mut pending = PendingRequest::new(request, found);
    let patience = patience.unwrap_or(pending.patience());
    let mut since = Instant::now();
    loop {
        let Some(live) = &target.journal else {
            let vms = target.vms(session).await?;
            return after_closing(&pending, &target.group.versions, &vms).map(Answer::Obeyed).map_err(objected);
        };
        // A run that has just taken the release over gets its own time to answer.
        if std::mem::replace(&mut run, live.run.clone()) != live.run {
            since = Instant::now();
        }
        match pending.next(live, since.elapsed() >= patience).map_err(objected)? {
            Next::Obeyed => return Ok(Answer::Obeyed(obeyed(&pending))),
            Next::ActAlone(journal) => {
                let waited = live.run.is_some().then_some(patience);
                return Ok(Answer::NoRun { target: Box::new(target), journal, waited });
            }
            Next::Ask => {
                let patch = google::Request::patch(address, pending.patch(&target.group, live));
                match session.api.mutate(address, &patch).await {
                    Ok(_) if !pending.was_written => {
                        pending.was_written = true;
                        since = Instant::now();
                    }
                    Err(error) if !error.is(Condition::StaleFingerprint) => return Err(failed(error).into()),
                    _ => {}
                }
            }
            Next::Wait if since.elapsed() >= SILENCE => {
                session.reporter().status(&format!("Waiting up to {} for the run to answer.", span(patience)));
            }
            Next::Wait => {}
        }
        let pause = POLL.max(since.elapsed() / 8);
        let look_again = async {
            session.api.task.sleep(pause).await.map_err(|interrupt| failed(interrupt.into()))?;
            Target::read(session, address).await
        };
        target = look_again.await.inspect_err(|_| {
            if pending.was_written {
                session
                    .reporter()
                    .warn("The request is in the journal, and a run may yet obey it. See `rollout status`.");
            }
        })?;
    }
}

pub(super) fn verb(request: Request) -> &'static str {
    match request {
        Request::Pause => "pause",
        Request::Resume => "resume",
        Request::Promote => "promote",
        Request::Abort => "abort",
    }
}

fn obeyed(pending: &PendingRequest) -> String {
    let Journal { passed, phase, .. } = &pending.found;
    let release = pending.found.public_id();
    let stage = passed + 1;
    let effect = match pending.request {
        Request::Pause if *phase == Phase::RollingBack => "is paused in its rollback, so VMs may keep it".into(),
        Request::Pause => {
            "is paused. VMs that were moving finish, and no other begins to. Unless it is resumed within \
                           the progress deadline, the run ends"
                .to_owned()
        }
        Request::Resume => "goes on".into(),
        Request::Promote if *phase == Phase::Baking => format!("is promoted, which ends the bake of stage {stage}"),
        Request::Promote => format!("is promoted, which approves stage {stage}"),
        Request::Abort => "is aborted, and the run rolls it back".into(),
    };
    format!("The run has obeyed: release {release} {effect}.")
}

/// The journal has gone while the command waited.
fn after_closing(pending: &PendingRequest, versions: &[Version], vms: &[Vm]) -> Result<String, Objection> {
    let of_vms = vms.iter().filter(|vm| vm.pool().is_some()).map(|vm| &vm.version.name);
    let names: Vec<_> = versions.iter().map(|version| &version.name).chain(of_vms).collect();
    let with_release = names.iter().filter(|name| release_of(name) == Some(&pending.found.release)).count();
    let is_complete = with_release == names.len();
    // The release is neither everywhere nor gone, so someone has erased the journal.
    if !is_complete && with_release > 0 {
        return Err(Objection::MovedOn);
    }
    let release = pending.found.public_id();
    match (pending.request, is_complete) {
        (Request::Promote | Request::Resume, true) => {
            Ok(format!("The run has obeyed, and release {release} is complete."))
        }
        (Request::Abort | Request::Resume, false) => {
            Ok(format!("The run has obeyed, and release {release} is rolled back."))
        }
        (_, true) => Err(Objection::Completed),
        (_, false) => Err(Objection::RolledBack),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_that_is_gone_says_nothing_while_only_some_vms_have_the_release() {
        let abort = PendingRequest::new(Request::Abort, Journal { release: "0123abcd".into(), ..Journal::default() });
        let answer = |version: &str, of_vm: &str| {
            let mut vm = Vm::default();
            vm.version.name = of_vm.into();
            after_closing(&abort, &[Version { name: version.into(), ..Version::default() }], &[vm])
        };
        assert!(answer("", "").unwrap().ends_with("is rolled back."));
        assert_eq!(answer("mig-0123abcd", "mig-0123abcd"), Err(Objection::Completed));
        assert_eq!(answer("", "mig-0123abcd"), Err(Objection::MovedOn));
        assert_eq!(answer("mig-0123abcd", ""), Err(Objection::MovedOn));
    }
}
