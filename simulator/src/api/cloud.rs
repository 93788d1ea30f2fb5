//! Everything that exists, and the only code that changes it.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::time::Duration;

use serde_json::{Value, json};

use super::Assumptions;
use super::collections::{Object, autoscalers, images};
use super::error::{ApiError, Result};
use super::groups::{Change, Definition, Group};
use super::json::digest;
use super::link::{Link, Place, Version};
use super::operations::{Mishap, Operation, Operations};
use super::request::Request;
use crate::clock::{Clock, Time};
use crate::fleet::Journal;

pub struct Cloud {
    pub(super) clock: Clock,
    pub(super) now: Time,
    pub(super) assumptions: Assumptions,
    pub(super) objects: BTreeMap<Link, Object>,
    pub(super) groups: BTreeMap<Link, Group>,
    pub(super) operations: Operations,
    /// The histories of groups that are gone.
    pub(super) past: BTreeMap<Link, Journal>,
    /// Counts the mutations, so that no id repeats.
    pub(super) serial: u64,
}

/// What tells an object from an earlier one of the same name.
#[derive(Clone, Copy)]
pub struct Identity {
    pub id: u64,
    pub created: Time,
}

/// A change that has passed every check. It must be committed before the cloud next advances.
pub struct Mutation {
    pub(super) operation_type: String,
    pub(super) target: Link,
    pub(super) identity: Identity,
    pub(super) effect: Effect,
}

pub(super) enum Effect {
    Store(Value),
    Remove,
    CreateGroup(Box<Definition>),
    /// The link is the manager's, which need not be the operation's target.
    ChangeGroup(Link, Change),
}

/// Beyond 2^53, as real ids are, so that a client which reads one as a float is found out.
pub fn numeric_id(seed: impl Hash) -> u64 {
    digest(seed) >> 1 | 1 << 62
}

/// The entries of one collection in one place, by name.
pub fn within<'m, T>(
    map: &'m BTreeMap<Link, T>,
    place: &Place,
    collection: &str,
) -> impl Iterator<Item = (&'m Link, &'m T)> + use<'m, T> {
    let first = place.link(collection, "");
    map.range(first.clone()..)
        .take_while(move |(link, _)| link.place == first.place && link.collection == first.collection)
}

/// Looks an object up by its name, or by its numeric id in place of the name.
fn find<'m, T>(map: &'m BTreeMap<Link, T>, link: &Link, id_of: impl Fn(&T) -> u64) -> Result<(&'m Link, &'m T)> {
    let found = match link.name.parse::<u64>() {
        Ok(id) => within(map, &link.place, &link.collection).find(|(_, entry)| id_of(entry) == id),
        Err(_) => map.get_key_value(link),
    };
    found.ok_or_else(|| ApiError::not_found(link))
}

impl Identity {
    pub fn stamp(self, reply: &mut Value, cloud: &Cloud) {
        reply["id"] = json!(self.id.to_string());
        reply["creationTimestamp"] = json!(cloud.clock.timestamp(self.created));
    }

    /// Adds the fields that every object has.
    pub fn describe(self, reply: &mut Value, cloud: &Cloud, kind: &str, link: &Link, version: Version) {
        self.stamp(reply, cloud);
        reply["kind"] = json!(kind);
        reply["name"] = json!(link.name);
        reply["selfLink"] = json!(version.url(link));
        if let Some(field) = link.place.scope.field() {
            reply[field] = json!(version.url(&link.place));
        }
    }
}

impl Cloud {
    pub fn new(clock: Clock) -> Self {
        let (objects, (groups, past)) = (images::public(), Default::default());
        Self {
            clock,
            now: Time::ZERO,
            assumptions: Assumptions::default(),
            objects,
            groups,
            operations: Operations::default(),
            past,
            serial: 0,
        }
    }

    /// Plays out everything that happens up to `now`.
    pub fn advance(&mut self, now: Time) {
        self.now = self.now.max(now);
        let now = self.now;
        let gone = self.groups.extract_if(.., |_, group| {
            group.fleet.advance(now);
            group.gone_at.is_some_and(|at| at <= now)
        });
        self.past.extend(gone.map(|(link, group)| (link, group.fleet.into_journal())));
    }

    /// Carries a mutation out, unless the mishap is an error, and returns its operation.
    pub fn commit(&mut self, request: &Request, mutation: Mutation, mishap: Option<Mishap>) -> Result<Value> {
        let Mutation { operation_type, target, identity, effect } = mutation;
        let request_id = request.request_id()?;
        self.serial += 1;
        let mut ends = self.now + self.operation_time(mishap.as_ref());
        if !matches!(mishap, Some(Mishap::Error(_))) {
            ends = self.apply(&target, identity, effect, ends);
        }
        let id = numeric_id(("operation", self.serial));
        let link = target.place.link("operations", &self.operation_name("operation", id));
        let (target_id, started) = (identity.id, self.now);
        let operation = Operation { link, id, operation_type, target, target_id, request_id, started, ends, mishap };
        let reply = operation.render(self, request.version);
        self.operations.add(operation);
        Ok(reply)
    }

    /// How long an operation lasts at least.
    pub(super) fn operation_time(&self, mishap: Option<&Mishap>) -> Duration {
        match mishap {
            Some(Mishap::Slow(duration)) => *duration,
            _ => self.assumptions.fleet.pace.operation(),
        }
    }

    pub(super) fn operation_name(&self, prefix: &str, id: u64) -> String {
        format!("{prefix}-{}-{:013x}-{id:x}", self.clock.wall(self.now).as_millisecond(), self.serial)
    }

    pub(super) fn object(&self, link: &Link) -> Result<(&Link, &Object)> {
        find(&self.objects, link, |object| object.identity.id)
    }

    pub(super) fn group(&self, link: &Link) -> Result<&Group> {
        find(&self.groups, link, |group| group.identity.id).map(|(_, group)| group)
    }

    /// The identity of an object created now.
    pub(super) fn new_identity(&self) -> Identity {
        Identity { id: numeric_id(("object", self.serial)), created: self.now }
    }

    /// Returns when the operation ends, which is no sooner than `ends`.
    fn apply(&mut self, target: &Link, identity: Identity, effect: Effect, ends: Time) -> Time {
        match effect {
            Effect::Store(document) => {
                self.objects.insert(target.clone(), Object { identity, document });
            }
            Effect::Remove => {
                self.objects.remove(target);
            }
            Effect::CreateGroup(definition) => {
                let journal = self.past.remove(target).unwrap_or_default().for_successor();
                let mut group =
                    Group::new(target.clone(), identity, *definition, self.assumptions.fleet, journal, ends);
                group.attach(autoscalers::of_group(&self.objects, target), &self.assumptions);
                self.groups.insert(target.clone(), group);
            }
            Effect::ChangeGroup(link, change) => {
                return self.groups.get_mut(&link).map_or(ends, |group| group.change(change, self.now, ends));
            }
        }
        if target.collection == autoscalers::COLLECTION.name {
            self.reattach(target);
        }
        ends
    }

    /// Tells the groups that `autoscaler` steers, or steered until now, about its change.
    fn reattach(&mut self, autoscaler: &Link) {
        let target = self.objects.get(autoscaler).and_then(autoscalers::target);
        for (link, group) in self.groups.iter_mut().filter(|(link, _)| link.place == autoscaler.place) {
            let was_steered = group.autoscaler.as_ref().is_some_and(|attached| attached.link == *autoscaler);
            if was_steered || target.as_ref() == Some(link) {
                group.attach(autoscalers::of_group(&self.objects, link), &self.assumptions);
            }
        }
    }
}
