//! The store as a whole, and the mutations that change it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::autoscaler::{self, AUTOSCALERS};
use super::backends::BACKEND_SERVICES;
use super::flaws::Flaws;
use super::group::{Change, Definition, Group};
use super::object::{Identity, Object, find, numeric_id};
use super::operation::{Mishap, Operation, Operations};
use crate::api::assumptions::Assumptions;
use crate::api::error::Result;
use crate::api::link::Link;
use crate::api::request::Request;
use crate::clock::{Clock, Time};
use crate::fleet::Journal;

pub struct Cloud {
    pub(in crate::api) clock: Clock,
    pub(in crate::api) now: Time,
    pub(in crate::api) assumptions: Assumptions,
    pub(in crate::api) objects: BTreeMap<Link, Object>,
    pub(in crate::api) groups: BTreeMap<Link, Group>,
    pub(in crate::api) operations: Operations,
    /// The histories of groups that are gone.
    pub(in crate::api) past: BTreeMap<Link, Journal>,
    /// The objects that the lenient mode has invented.
    pub(in crate::api) stand_ins: BTreeSet<Link>,
    /// Those that it must not bring back.
    pub(in crate::api) deleted: BTreeSet<Link>,
    pub(in crate::api) flaws: Flaws,
    /// Counts the mutations, so that no id repeats.
    pub(in crate::api) serial: u64,
}

/// A change that has passed every check. It must be committed before the cloud next advances.
pub struct Mutation {
    pub(in crate::api) operation_type: String,
    pub(in crate::api) target: Link,
    pub(in crate::api) identity: Identity,
    pub(in crate::api) effect: Effect,
}

pub enum Effect {
    Store(Value),
    Remove,
    CreateGroup(Box<Definition>),
    /// The link is the manager's, which need not be the operation's target.
    ChangeGroup(Link, Change),
}

impl Cloud {
    pub(in crate::api) fn holding(objects: BTreeMap<Link, Object>, clock: Clock) -> Self {
        Self {
            clock,
            now: Time::ZERO,
            assumptions: Assumptions::default(),
            objects,
            groups: BTreeMap::new(),
            operations: Operations::default(),
            past: BTreeMap::new(),
            stand_ins: BTreeSet::new(),
            deleted: BTreeSet::new(),
            flaws: Flaws::default(),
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
        let target_id = identity.id;
        let started = self.now;
        let operation = Operation { link, id, operation_type, target, target_id, request_id, started, ends, mishap };
        let reply = operation.render(&self.clock, self.now, request.version);
        self.operations.add(operation);
        Ok(reply)
    }

    /// How long an operation lasts at least.
    pub(in crate::api) fn operation_time(&self, mishap: Option<&Mishap>) -> Duration {
        match mishap {
            Some(Mishap::Slow(duration)) => *duration,
            _ => self.assumptions.fleet.pace.operation(),
        }
    }

    pub(in crate::api) fn operation_name(&self, prefix: &str, id: u64) -> String {
        format!("{prefix}-{}-{:013x}-{id:x}", self.clock.wall(self.now).as_millisecond(), self.serial)
    }

    pub(in crate::api) fn object(&self, link: &Link) -> Result<(&Link, &Object)> {
        find(&self.objects, link, |object| object.identity.id)
    }

    pub(in crate::api) fn group(&self, link: &Link) -> Result<&Group> {
        find(&self.groups, link, |group| group.identity.id).map(|(_, group)| group)
    }

    /// The identity of an object created now.
    pub(in crate::api) fn new_identity(&self) -> Identity {
        Identity { id: numeric_id(("object", self.serial)), created: self.now }
    }

    /// Stores a stand-in, which no request has made.
    pub(in crate::api) fn invent(&mut self, link: Link, document: Value) {
        self.objects.insert(link.clone(), Object { identity: self.new_identity(), document });
        self.stand_ins.insert(link);
        self.serial += 1;
    }

    /// Returns when the operation ends, which is no sooner than `ends`.
    fn apply(&mut self, target: &Link, identity: Identity, effect: Effect, ends: Time) -> Time {
        match effect {
            Effect::Store(document) => {
                self.objects.insert(target.clone(), Object { identity, document });
            }
            Effect::Remove => {
                self.objects.remove(target);
                self.stand_ins.remove(target);
                self.deleted.insert(target.clone());
            }
            Effect::CreateGroup(definition) => {
                let journal = self.past.remove(target).unwrap_or_default().for_successor();
                let mut group =
                    Group::new(target.clone(), identity, *definition, self.assumptions.fleet, journal, ends);
                group.attach(autoscaler::of_group(&self.objects, target), &self.assumptions);
                group.fleet.set_flaws(self.flaws.given.clone());
                self.groups.insert(target.clone(), group);
            }
            Effect::ChangeGroup(link, change) => {
                if let Change::Redefine(definition) = &change {
                    self.flaw_release(&link, &definition.spec);
                }
                return self.groups.get_mut(&link).map_or(ends, |group| group.change(change, self.now, ends));
            }
        }
        if target.collection == AUTOSCALERS {
            self.reattach(target);
        }
        if target.collection == BACKEND_SERVICES {
            self.update_draining();
        }
        ends
    }

    /// Tells the groups that `autoscaler` steers, or steered until now, about its change.
    fn reattach(&mut self, autoscaler: &Link) {
        let target = self.objects.get(autoscaler).and_then(autoscaler::target);
        for (link, group) in self.groups.iter_mut().filter(|(link, _)| link.place == autoscaler.place) {
            let was_steered = group.autoscaler.as_ref().is_some_and(|attached| attached.link == *autoscaler);
            if was_steered || target.as_ref() == Some(link) {
                group.attach(autoscaler::of_group(&self.objects, link), &self.assumptions);
            }
        }
    }
}
