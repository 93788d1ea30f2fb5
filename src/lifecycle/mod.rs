//! Check, diff, create, read, update and delete, written once for any table.

mod check;
mod checkpoint;
mod converge;
mod create;
mod definition;
mod delegation;
mod delete;
mod diff;
mod dispatch;
mod drift;
mod error;
mod function;
mod identity;
mod lookup;
mod memory;
mod naming;
mod ownership;
mod protection;
mod read;
mod replacement;
mod resolve;
mod resource;
mod run;
mod state;
mod steering;
mod steps;
mod unseen;
mod update;

use std::sync::Arc;

pub use check::{Checked, check};
pub use checkpoint::patch_between;
pub use converge::Call;
pub use create::{create, create_object, create_object_with, discard_object, preview_create};
pub use definition::{Definition, Options, ReplacementOrder, Steered, Steering};
pub use delete::{DELETION_POLICIES, delete, delete_object, deletion_policy_row};
pub use diff::{Difference, Notice, Replacement, Views, diff, outside_secrets};
pub use dispatch::Lifecycle;
pub use error::{Error, Failure};
pub use function::{Function, Signature};
pub use identity::{LOCATION, NAME, PROJECT, REGION, ZONE, identity_rows, parent_row};
pub use lookup::{Lookup, search, search_rows};
pub use memory::{Memory, PlannedChanges};
pub use naming::{Naming, NamingMode, name_prefix_row};
pub use ownership::name_taken;
pub use protection::deletion_protection_row;
pub use read::{Found, read};
pub use replacement::Predecessor;
pub use resource::{Mapping, Preview, Requests, Resource, TimeLimits, Workflow, time_limits};
pub use run::Run;
pub use state::{Existing, RECORD, RECORD_VERSION, Saved};
pub use steps::NextStep;
pub use update::{Projection, Update, preview_update, update};

use crate::google::Api;
use crate::runtime::Reporter;
use crate::value::Value;

/// How long a preview waits for Google. A quick preview from state is better than a slow exact one.
pub const PREVIEW_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(4);

/// Looks up an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// What one call from the engine has to work with.
#[derive(Clone)]
pub struct Context {
    pub api: Api,
    /// The provider's `project`, `region`, `zone` (also as `location`), `deletionPolicy` and `defaultLabels`.
    pub defaults: Arc<Value>,
    /// Empty for a function.
    pub urn: String,
    /// The resource's name in the program.
    pub logical_name: String,
    pub environment: Environment,
    pub memory: Memory,
}

impl Context {
    pub fn reporter(&self) -> &Reporter {
        &self.api.task.reporter
    }
}
