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
mod memory;
mod naming;
mod read;
mod replacement;
mod resolve;
mod resource;
mod run;
mod state;
mod steps;
mod unnumbered;
mod update;

use std::sync::Arc;

pub use check::{Checked, check};
pub use create::{create, preview_create};
pub use delete::{DELETION_POLICIES, delete, deletion_policy_row};
pub use diff::{Difference, Notice, Replacement, Views, diff};
pub use error::{Error, Failure};
pub use identity::{LOCATION, NAME, PROJECT, REGION, ZONE, group_row, identity_rows};
pub use lookup::{Lookup, search, search_rows};
pub use memory::{Memory, PlannedChanges};
pub use naming::{Naming, NamingMode, name_prefix_row};
pub use read::{Found, read};
pub use replacement::Predecessor;
pub use resource::{Call, Definition, Function, Resource, Signature, Steered};
pub use run::Run;
pub use state::{Existing, Saved};
pub use steps::Step;
pub use update::{Projection, Update, preview_update, update};

use crate::google::Api;
use crate::runtime::Reporter;
use crate::value::Value;
use crate::yandex;

/// How long a preview waits for Google. It is worth more promptly than exactly.
pub const PREVIEW_PATIENCE: std::time::Duration = std::time::Duration::from_secs(4);

/// Tells the time of day.
pub type Clock = fn() -> jiff::Timestamp;

/// Looks up an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// What one call from the engine has to work with.
#[derive(Clone)]
pub struct Context {
    pub api: Api,
    pub yandex: Arc<yandex::Client>,
    /// The provider's `project`, `region`, `zone` (also as `location`), `deletionPolicy` and `defaultLabels`.
    pub defaults: Arc<Value>,
    /// Empty for a function.
    pub urn: String,
    /// The resource's name in the program.
    pub logical_name: String,
    pub environment: Environment,
    pub clock: Clock,
    pub memory: Memory,
}

impl Context {
    pub fn reporter(&self) -> &Reporter {
        &self.api.task.reporter
    }
}
