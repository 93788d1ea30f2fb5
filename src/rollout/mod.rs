//! What a group's VMs are doing and will do, as pure functions. No I/O.

mod action;
mod readiness;

pub use action::Action;
pub use readiness::{Goal, GroupStatus};
