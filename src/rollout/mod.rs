//! What a group's VMs are doing and will do, as pure functions. No I/O.

mod action;
mod batch;
mod forecast;
mod gate;
mod impact;
mod machine;
mod progress;
mod readiness;
mod record;
mod release;
mod retreat;
mod settings;
mod stages;
mod troubles;
mod vm;

pub use action::{Action, TemplateChange};
pub use forecast::{Forecast, replacement_notice};
pub use gate::Gate;
pub use impact::Situation;
pub use machine::{Limits, Look, Machine, Step, first_stage};
pub use progress::{Advance, Census};
pub use readiness::{Goal, GroupStatus};
pub use record::{Phase, RolloutRecord, RolloutStatus};
pub use release::{Course, Crossroads, Method, RELEASED, Release, set_policy, unrecorded_release};
pub use retreat::Retreat;
pub use settings::{Settings, Version};
pub use stages::{Extent, Stage, describe, skip_bakes, stages};
pub use troubles::{Troubles, VmError};
pub use vm::{Pool, Vm};

/// `1 VM`, `2 VMs`.
pub fn vms(count: usize) -> String {
    format!("{count} VM{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// False if none is left.
fn take_one(left: &mut usize) -> bool {
    left.checked_sub(1).inspect(|rest| *left = *rest).is_some()
}

/// A link from `projects/` on, which is the same in every API version.
fn path_of(link: &str) -> &str {
    link.find("projects/").map_or(link, |start| &link[start..])
}
