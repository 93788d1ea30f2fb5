//! All that can be said of a resource without running code.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::naming::LONGEST_NAME;
use super::{Error, Run};
use crate::google::{DescribeProgress, Reach, Service};
use crate::property::Table;
use crate::value::{Path, Value};

pub struct Definition {
    pub token: &'static str,
    /// What messages call it.
    pub noun: &'static str,
    pub description: &'static str,
    pub service: &'static Service,
    /// The path to its objects within a location. `{property}` stands for the input that names their parent.
    pub collection: &'static str,
    pub reach: Reach,
    /// For each of create, update and delete, unless the program sets `customTimeouts`.
    pub timeout: Duration,
    pub table: Table,
    pub options: Options,
}

/// A plain resource needs none of these.
#[derive(Clone, Copy)]
pub struct Options {
    /// The limit for a generated name.
    pub longest_name: usize,
    /// Whether pulumi-gcp has an input at this path that the table lacks.
    pub is_unsupported: fn(&Path) -> bool,
    /// The inputs, as dotted paths, that the table did not have when these outputs were written.
    pub unseen: fn(outputs: &Value) -> &'static [&'static str],
    /// What stands for the parent's name where the forms of an id are shown.
    pub parent_placeholder: &'static str,
    /// Whether an import id of two parts starts with the project. Otherwise it starts with the location.
    pub short_id_has_project: bool,
    pub replacement_order: ReplacementOrder,
    pub steering: Steering,
    /// For the status line, while an operation without a long poll runs.
    pub progress: Option<DescribeProgress>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            longest_name: LONGEST_NAME,
            is_unsupported: |_| false,
            unseen: |_| &[],
            parent_placeholder: "PARENT",
            short_id_has_project: false,
            replacement_order: ReplacementOrder::Usual,
            steering: Steering::None,
            progress: None,
        }
    }
}

/// When the old object is deleted before its replacement is made.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplacementOrder {
    /// Only if the two would have one id.
    Usual,
    /// Never, since other objects use it until they have the replacement.
    CreateFirst,
    /// Also whenever none of these properties changes, since Google allows one such object for them.
    OnePer(&'static [&'static str]),
}

/// Top-level properties whose live value something else controls, each with what that is, such as `autoscaler web`.
pub type Steered = BTreeMap<String, String>;

/// How a resource finds out which of its properties are steered.
#[derive(Clone, Copy)]
pub enum Steering {
    None,
    /// From what is wanted, what was applied and what was seen, so that Diff can know it offline.
    BySettings(fn(wanted: &Value, applied: &Value, seen: &Value) -> Steered),
    /// By asking Google about the object as the run last read it. State remembers the answer for Diff.
    ByLookUp(for<'a> fn(&'a Run) -> BoxFuture<'a, Result<Steered, Error>>),
}
