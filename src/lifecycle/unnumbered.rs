//! Mutations in an API without request ids, as GKE's is, and what stands in for the id as proof of ownership.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::create::{Inserted, PendingInsert};
use super::{Error, Run};
use crate::google::{self, Condition, Request};
use crate::property::{Sides, decode, normalize};

/// How far our clock may be from Google's, and how late a request may take effect after its connection broke.
const SLACK: SignedDuration = SignedDuration::from_secs(10);
/// For so long we count on Google to list an operation.
const MEMORY: SignedDuration = SignedDuration::from_hours(24);

/// An insert that Google has accepted, or may have. The name was free just before it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Attempt {
    sent: Timestamp,
    ended: Timestamp,
    /// From Google's reply, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    operation: Option<String>,
}

impl Attempt {
    /// Whether it can be what made the object, given the name and start of the `latest` operation to create one.
    fn accounts_for(&self, latest: Option<(&str, Timestamp)>, now: Timestamp) -> bool {
        let is_earlier = |started: Timestamp| self.sent.duration_since(started) > SLACK;
        match (&self.operation, latest) {
            (Some(own), Some((name, _))) if own == name => true,
            // Google has lost ours, and would still know of a later one.
            (Some(_), _) => {
                now.duration_since(self.sent) < MEMORY && latest.is_none_or(|(_, started)| started < self.sent)
            }
            (None, Some((_, started))) => !is_earlier(started) && started.duration_since(self.ended) <= SLACK,
            (None, None) => false,
        }
    }
}

impl Run {
    /// Sends a mutation and waits for its outcome. A doubt is an error that calls for a new plan.
    pub(super) async fn mutate_unnumbered(&self, request: &Request) -> Result<Timestamp, google::Error> {
        let operation = self.api().dispatch(request).await.outcome?;
        self.follow(&operation.name).await.map(|()| operation.start_time)
    }

    pub(super) async fn follow(&self, operation: &str) -> Result<(), google::Error> {
        self.api().follow(self.address(), operation, &|| self.resource.progress(self.api(), self.address())).await
    }

    pub(super) async fn insert_unnumbered(&mut self, request: &Request) -> Result<(), Error> {
        // An earlier request that got no answer may yet arrive, so it stays on record until another takes its place.
        let straggler = match self.unfinished().insert.take() {
            Some(PendingInsert::Unnumbered(attempt)) if attempt.operation.is_none() => Some(attempt),
            _ => None,
        };
        self.unfinished().insert = straggler.clone().map(PendingInsert::Unnumbered);
        if self.fetch().await?.is_some() {
            return self.find_name_taken(straggler).await;
        }

        let dispatch = self.api().dispatch(request).await;
        if dispatch.in_doubt || dispatch.outcome.is_ok() {
            let operation = dispatch.outcome.as_ref().ok().map(|operation| operation.name.clone());
            let attempt = Attempt { sent: dispatch.sent, ended: Timestamp::now(), operation };
            self.unfinished().insert = Some(PendingInsert::Unnumbered(attempt));
        }
        let operation = match dispatch.outcome {
            Err(error) if error.is(Condition::AlreadyExists) => return self.find_name_taken(straggler).await,
            outcome => outcome?,
        };
        match self.follow(&operation.name).await {
            Err(error) if error.is(Condition::AlreadyExists) => return Err(self.name_taken(error)),
            outcome => outcome?,
        }
        self.observe().await?;
        self.unfinished().insert = None;
        Ok(())
    }

    async fn find_name_taken(&mut self, straggler: Option<Attempt>) -> Result<(), Error> {
        let Some(attempt) = straggler else { return Err(self.name_in_use()) };
        if self.confirm_attempt(&attempt).await? == Inserted::Ours { Ok(()) } else { Err(self.unproven()) }
    }

    /// If Google's reply was lost, the object is ours only if its creation began while our request was on its way, and
    /// it has the settings that we sent.
    pub(super) async fn confirm_attempt(&mut self, attempt: &Attempt) -> Result<Inserted, Error> {
        let latest = self.api().latest_creation(self.address()).await?;
        let fits = attempt.accounts_for(latest.as_ref().map(|one| (&*one.name, one.start_time)), Timestamp::now());
        if let Some(operation) = latest.filter(|_| fits) {
            match self.follow(&operation.name).await {
                Err(error) if error.is(Condition::AlreadyExists) => return Ok(Inserted::Unproven),
                Err(error) if !error.ended_operation() => return Err(error.into()),
                _ => {}
            }
        }
        let Some(object) = self.fetch().await? else { return Ok(Inserted::Absent) };
        if !fits || (attempt.operation.is_none() && !self.is_as_applied(&object)?) {
            return Ok(Inserted::Unproven);
        }
        self.accept(object)?;
        self.unfinished().insert = None;
        Ok(Inserted::Ours)
    }

    fn is_as_applied(&mut self, object: &Json) -> Result<bool, Error> {
        let (definition, state) = (self.definition(), &mut self.state);
        let mut found = decode(&definition.table, object, &state.place)?;
        definition.stamp(&mut found, &state.address);
        let (live, applied) = (&normalize(&definition.table, &found, &state.place), &state.applied.clone());
        state.note_steering(self.resource, applied);
        let sides = Sides { wanted: applied, applied, seen: live, live };
        Ok(state.compare(&[], |comparison| comparison.merge(&definition.table, sides)).changes.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn attempt(operation: Option<&str>) -> Attempt {
        Attempt { sent: at(100), ended: at(105), operation: operation.map(str::to_owned) }
    }

    #[test]
    fn without_a_reply_only_a_creation_during_the_request_counts() {
        let counts = |second| attempt(None).accounts_for(Some(("any", at(second))), at(9000));
        assert_eq!([80, 95, 103, 114, 120].map(counts), [false, true, true, true, false]);
        assert!(!attempt(None).accounts_for(None, at(106)));
    }

    #[test]
    fn an_accepted_request_counts_until_a_later_creation_may_have_happened() {
        let (accepted, next_week) = (attempt(Some("ours")), at(7 * 86_400));
        assert!(accepted.accounts_for(Some(("ours", at(101))), next_week));
        assert!(!accepted.accounts_for(Some(("theirs", at(102))), at(200)));
        assert!(accepted.accounts_for(Some(("older", at(50))), at(200)) && accepted.accounts_for(None, at(200)));
        assert!(!accepted.accounts_for(None, next_week));
    }
}
