//! Groups and their VMs as typed values: what they are doing, and what a change will do to them. No I/O.

mod action;
mod errors;
mod forecast;
mod group;
mod impact;
mod policy;
mod progress;
mod readiness;
mod settings;
mod unready;
mod vm;

pub use action::{Action, TemplateChange, is_startup_script, makes_spot_vms};
pub use errors::{VmError, VmErrors};
pub use forecast::{Affected, Forecast, startup_script_warning};
pub use group::{Distribution, Group, Version};
pub use impact::Situation;
pub use policy::{Amount, Budget, SMALLEST_FOR_PERCENT, UpdatePolicy};
pub use progress::{Recoveries, Snapshot, StallTimer, describe_unready, health_advice};
pub use readiness::{Goal, GroupStatus};
pub use settings::{DEFAULT_PROGRESS_DEADLINE, GroupSettings, STATEFUL_LISTS, VersionShare, count};
pub use unready::{BalancerHealth, Unready};
pub use vm::{Pool, Vm};

/// `1 VM`, `2 VMs`.
pub fn vms(count: usize) -> String {
    format!("{count} VM{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// False if none is left.
fn take_one(left: &mut usize) -> bool {
    let has_one = *left > 0;
    *left = left.saturating_sub(1);
    has_one
}

/// A link from `projects/` on, which is the same in every API version.
pub fn path_of(link: &str) -> &str {
    link.find("projects/").map_or(link, |start| &link[start..])
}
