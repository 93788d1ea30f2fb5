//! What every stored object has, and how one is found.

use std::collections::BTreeMap;
use std::hash::Hash;

use serde_json::{Value, json};

use crate::api::error::{ApiError, Result};
use crate::api::json::digest;
use crate::api::link::{Link, Place, Version};
use crate::clock::{Clock, Time};

pub struct Object {
    pub identity: Identity,
    pub document: Value,
}

/// What tells an object from an earlier one of the same name.
#[derive(Clone, Copy)]
pub struct Identity {
    pub id: u64,
    pub created: Time,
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
pub fn find<'m, T>(map: &'m BTreeMap<Link, T>, link: &Link, id_of: impl Fn(&T) -> u64) -> Result<(&'m Link, &'m T)> {
    let found = match link.name.parse::<u64>() {
        Ok(id) => within(map, &link.place, &link.collection).find(|(_, entry)| id_of(entry) == id),
        Err(_) => map.get_key_value(link),
    };
    found.ok_or_else(|| ApiError::not_found(link))
}

impl Identity {
    pub fn add_to(self, reply: &mut Value, clock: &Clock) {
        reply["id"] = json!(self.id.to_string());
        reply["creationTimestamp"] = json!(clock.timestamp(self.created));
    }

    /// Adds the fields that every object has.
    pub fn describe(self, reply: &mut Value, clock: &Clock, kind: &str, link: &Link, version: Version) {
        self.add_to(reply, clock);
        reply["kind"] = json!(kind);
        reply["name"] = json!(link.name);
        reply["selfLink"] = json!(version.url(link));
        if let Some(field) = link.place.scope.field() {
            reply[field] = json!(version.url(&link.place));
        }
    }
}
