//! What a group's VMs are doing and will do, as pure functions. No I/O.

mod action;
mod forecast;
mod impact;
mod progress;
mod readiness;
mod settings;
mod troubles;
mod vm;

pub use action::{Action, TemplateChange};
pub use forecast::{Forecast, replacement_notice};
pub use impact::Situation;
pub use progress::{Advance, Census};
pub use readiness::{Goal, GroupStatus};
pub use settings::{Settings, Version};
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

/// A link from `projects/` on, which is the same in every API version.
fn path_of(link: &str) -> &str {
    link.find("projects/").map_or(link, |start| &link[start..])
}
