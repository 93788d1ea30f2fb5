//! A command on any group of a fleet acts on the whole fleet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;

use super::steer::{Answer, ask};
use super::target::Target;
use super::{Error, alone};
use crate::commands::session::Session;
use crate::inventory::{Listed, all_groups};
use crate::release::operator::{Next, PendingRequest};
use crate::release::{Journal, Membership, Phase, Request};
use crate::runtime::explain;

/// The groups of the fleet that `known` is in, each with its wave, in the order of their waves.
pub async fn groups_of(session: &Session, known: &Target, own: &Membership) -> Result<Vec<(usize, Target)>, Error> {
    let mut groups = Vec::new();
    let mut searched = BTreeSet::new();
    let mut due = vec![known.address.project.clone()];
    while let Some(project) = due.pop() {
        if !searched.insert(project.clone()) {
            continue;
        }
        let listed = all_groups(&session.api, &project).await;
        let action = || format!("list the groups of fleet {} in project {project}", own.fleet);
        for Listed { address, object } in listed.map_err(|cause| session.failure(action(), cause))? {
            let found = object["description"].as_str().and_then(Membership::find);
            if let Some(membership) = found.filter(|found| found.fleet == own.fleet) {
                due.extend(membership.next_project);
                groups.push((membership.wave, Target::from_reply(session, address, object)?));
            }
        }
    }
    groups.sort_by_key(|(wave, group)| (*wave, group.address.id()));
    Ok(groups)
}

/// A run hears the request from one group, and passes it on. Without a run, each group is dealt with.
pub async fn steer(
    session: &Session,
    named: Target,
    membership: &Membership,
    request: Request,
    patience: Option<Duration>,
) -> Result<String, Error> {
    let has_run = named.journal.as_ref().is_some_and(|journal| journal.run.is_some());
    // A stop must not wait for lists, or depend on them.
    let chosen = if has_run && request != Request::Promote {
        named
    } else {
        let groups = groups_of(session, &named, membership).await?;
        let open = groups.iter().filter_map(|(_, group)| Some((group, group.journal.as_ref()?)));
        let best = open.min_by_key(|(_, journal)| (!applies(request, journal), journal.run.is_none()));
        Target::read(session, &best.map_or(&named, |(group, _)| group).address).await?
    };
    let (asked, waited) = match ask(session, chosen, request, patience).await? {
        Answer::Obeyed(text) if request == Request::Promote => {
            return Ok(format!("{text}\nThat holds for each group of the wave that has got as far."));
        }
        Answer::Obeyed(text) => return Ok(format!("{text}\nThat holds for the whole fleet {}.", membership.fleet)),
        Answer::NoRun { target, waited, .. } => (target, waited),
    };

    let groups = groups_of(session, &asked, membership).await?;
    let wave_of_asked = groups.iter().find(|(_, group)| group.address == asked.address).map(|(wave, _)| *wave);
    let place = |group: &Target| group.journal.as_ref().map(|journal| (journal.passed, journal.phase));
    let is_meant = |(wave, group): &&(usize, Target)| {
        request != Request::Promote || (Some(*wave), place(group)) == (wave_of_asked, place(&asked))
    };
    let acts: Vec<_> =
        groups.iter().filter(is_meant).map(|(_, group)| act_alone(session, group, request, waited)).collect();
    summarize(join_all(acts).await)
}

/// A group that waits for others moves no VM, and has no bake or approval due.
fn applies(request: Request, journal: &Journal) -> bool {
    let is_over = journal.waits || (journal.promoted && journal.phase == Phase::AwaitingApproval);
    let is_idle = is_over && matches!(request, Request::Pause | Request::Promote);
    !is_idle && PendingRequest::new(request, journal.clone()).next(journal, true).is_ok()
}

/// With the group's id. `None` if the request means nothing to it.
async fn act_alone(
    session: &Session,
    listed: &Target,
    request: Request,
    waited: Option<Duration>,
) -> (String, Result<Option<String>, Error>) {
    let act = async {
        let target = Target::read(session, &listed.address).await?;
        let Some(live) = target.journal.clone().filter(|journal| applies(request, journal)) else { return Ok(None) };
        let Ok(Next::ActAlone(journal)) = PendingRequest::new(request, live.clone()).next(&live, true) else {
            return Ok(None);
        };
        alone::act(session, target, request, *journal, waited).await.map(Some)
    };
    (listed.address.id(), act.await)
}

/// A paragraph for each outcome, under the groups that have it.
fn summarize(outcomes: Vec<(String, Result<Option<String>, Error>)>) -> Result<String, Error> {
    let has_failed = outcomes.iter().any(|(_, outcome)| outcome.is_err());
    let mut by_text: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (group, outcome) in outcomes {
        if let Some(text) = outcome.unwrap_or_else(|error| Some(explain(&error))) {
            by_text.entry(text).or_default().push(group);
        }
    }
    let paragraphs: Vec<_> = by_text.iter().map(|(text, groups)| format!("{}\n{text}", groups.join("\n"))).collect();
    match has_failed {
        true => Err(Error::Unfinished(format!("not every group of the fleet is done.\n{}", paragraphs.join("\n\n")))),
        false if paragraphs.is_empty() => {
            Ok("No run is alive, and no group of the fleet has anything to do for that.".into())
        }
        false => Ok(paragraphs.join("\n\n")),
    }
}
