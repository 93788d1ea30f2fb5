//! The engine tells neither Create nor Delete that it is part of a replacement, so the calls before them take notes.
//!
//! Under `--replace`, a taint or `replacementTrigger` there is no Diff, and only Delete learns of the replacement.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{Context, Error};
use crate::google::{Address, last_segment};
use crate::runtime::lock;
use crate::value::{Path, Pattern, Value};

/// The object that a Create is to replace.
#[derive(Clone)]
pub struct Predecessor {
    pub address: Address,
    /// Its outputs that are neither lists nor objects.
    pub outputs: Value,
    /// The same of the inputs that were last applied to it. Null if a change among them was withheld.
    pub applied: Value,
    pub ignored: Vec<Pattern>,
    /// The top-level properties that force the replacement. Without any, only `replaceOnChanges` makes it one.
    pub causes: Vec<String>,
    /// It has the id that the new object needs, or is otherwise in its way.
    pub goes_first: bool,
    /// Its `deletionProtection` is on.
    pub is_protected: bool,
}

impl Predecessor {
    /// Whether `ignoreChanges` covers the property. The engine does not apply that option to a replacement.
    pub fn ignores(&self, property: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.covers(&Path::from(property)))
    }
}

#[derive(Default)]
struct Notes {
    predecessor: Option<Predecessor>,
    /// What the new object takes from the provider's configuration, by placing input.
    defaulted: Vec<(&'static str, Value)>,
    successor: Option<Address>,
    /// A new object has been checked for this URN.
    is_renewed: bool,
    /// Diff has found a replacement, and so has had its say.
    is_announced: bool,
    /// Read has come after the last Check.
    is_refreshing: bool,
    /// Diff has seen the resource at this address, with a program that turns `deletionProtection` off.
    unprotected: Option<Address>,
}

/// By URN.
#[derive(Default)]
struct Replacements(Mutex<HashMap<String, Notes>>);

impl Context {
    fn with_notes<T>(&self, work: impl FnOnce(&mut Notes) -> T) -> T {
        work(lock(&self.memory.of::<Replacements>().0).entry(self.urn.clone()).or_default())
    }

    pub fn predecessor(&self) -> Option<Predecessor> {
        self.with_notes(|notes| notes.predecessor.clone())
    }

    /// `None` if the resource is not being replaced.
    pub(super) fn note_predecessor(&self, predecessor: Option<Predecessor>) {
        let is_refreshing = self.is_refreshing();
        let is_announced = !is_refreshing && predecessor.as_ref().is_some_and(|old| !old.causes.is_empty());
        self.with_notes(|notes| {
            let unprotected = notes.unprotected.take();
            *notes = Notes { predecessor, is_announced, is_refreshing, unprotected, ..Notes::default() };
        });
    }

    pub(super) fn note_unprotected(&self, address: Option<&Address>) {
        self.with_notes(|notes| notes.unprotected = address.cloned());
    }

    /// Whether an earlier run has replaced this object, and the program now turns the protection off. No update can
    /// reach the state of such an object.
    pub(super) fn has_unprotected_successor(&self, address: &Address) -> bool {
        self.with_notes(|notes| notes.unprotected.as_ref().is_some_and(|successor| successor != address))
    }

    pub(super) fn note_refresh(&self, is_refreshing: bool) {
        self.with_notes(|notes| notes.is_refreshing = is_refreshing);
    }

    /// Whether a Diff is that of a refresh, which only shows drift. Each plan begins with a Check.
    pub(super) fn is_refreshing(&self) -> bool {
        self.with_notes(|notes| notes.is_refreshing)
    }

    /// Whether the deletion of this object is part of a replacement that Diff did not find.
    pub fn is_replaced_unannounced(&self, address: &Address) -> bool {
        self.with_notes(|notes| notes.is_renewed && !notes.is_announced && notes.successor.as_ref() != Some(address))
    }

    pub(super) fn note_defaulted(&self, defaulted: Vec<(&'static str, Value)>) {
        self.with_notes(|notes| {
            notes.defaulted = defaulted;
            notes.is_renewed = true;
        });
    }

    pub(super) fn note_created(&self, address: &Address) {
        self.with_notes(|notes| {
            notes.predecessor = None;
            notes.successor = Some(address.clone());
        });
    }

    /// Keeps the object with these `outputs` if its successor goes elsewhere, and the program did not ask for that.
    pub(super) fn refuse_to_finish_move(&self, address: &Address, outputs: &Value) -> Result<(), Error> {
        self.with_notes(|notes| {
            let moved = notes.defaulted.iter().find_map(|(key, configured)| Move::between(key, outputs, configured));
            match (moved, &notes.successor) {
                (None, _) => Ok(()),
                // Under `deleteBeforeReplace` the successor has been checked, and is yet to be made.
                (Some(moved), None) => Err(Error::WouldMove(moved)),
                (Some(_), Some(successor)) if successor == address => Ok(()),
                (Some(moved), Some(successor)) => Err(Error::HasMoved { moved, successor: successor.to_string() }),
            }
        })
    }
}

/// A replacement would take another project or location from the provider than the old object has.
#[derive(Debug)]
pub struct Move {
    pub key: &'static str,
    pub current: String,
    pub configured: String,
}

impl Move {
    pub(super) fn between(key: &'static str, outputs: &Value, configured: &Value) -> Option<Self> {
        let current = outputs.get(key).as_str().filter(|current| !current.is_empty())?;
        let configured = configured.as_str().map(last_segment).filter(|other| *other != current)?;
        Some(Self { key, current: current.into(), configured: configured.into() })
    }
}

impl std::fmt::Display for Move {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the provider's {} {} in place of {}", self.key, self.configured, self.current)
    }
}
