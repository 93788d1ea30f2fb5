//! Check, diff, create, read, update and delete, written once for any table.

mod check;
mod checkpoint;
mod converge;
mod create;
mod delete;
mod diff;
mod error;
mod identity;
mod inherited;
mod lookup;
mod naming;
mod read;
mod resolve;
mod resource;
mod run;
mod state;
mod steps;
mod unnumbered;
mod update;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

pub use check::{Checked, check};
pub use create::{create, preview_create};
pub use delete::{DELETION_POLICIES, delete, deletion_policy_row};
pub use diff::{Difference, Replacement, Views, diff};
pub use error::{Error, Failure};
pub use identity::{LOCATION, NAME, PROJECT, REGION, ZONE, group_row, identity_rows};
pub use lookup::{Lookup, search, search_rows};
pub use naming::{Naming, name_prefix_row};
pub use read::{Found, read};
pub use resource::{Call, Definition, Function, Resource, Signature, Steered};
pub use run::Run;
pub use state::{Existing, Saved};
pub use steps::Step;
pub use update::{Projection, Update, preview_update, update};

use crate::google::Api;
use crate::runtime::Reporter;
use crate::value::Value;
use crate::yandex;

/// Tells the time of day.
pub type Clock = fn() -> jiff::Timestamp;

/// Looks up an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// The ids of the objects that this preview has so far found a change to. Google still has them as they were.
pub type PlannedChanges = Arc<Mutex<HashSet<String>>>;

/// What one call from the engine has to work with.
#[derive(Clone)]
pub struct Context {
    pub api: Api,
    pub yandex: Arc<yandex::Client>,
    /// The provider's `project`, `region`, `zone` (also as `location`), `deletionPolicy` and `defaultLabels`.
    pub defaults: Arc<Value>,
    /// The resource's name in the program.
    pub logical_name: String,
    pub environment: Environment,
    pub clock: Clock,
    pub planned: PlannedChanges,
}

impl Context {
    pub fn reporter(&self) -> &Reporter {
        &self.api.task.reporter
    }
}
