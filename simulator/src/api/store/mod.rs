//! Everything that exists, and the only code that changes it. The collections depend on it, and it on none of them.

mod autoscaler;
mod backends;
mod cloud;
mod flaws;
mod group;
mod object;
mod operation;
pub mod settings;

pub use self::autoscaler::AUTOSCALERS;
pub use self::backends::{BACKEND_SERVICES, backend_groups};
pub use self::cloud::{Cloud, Effect, Mutation};
pub use self::group::{Change, Definition, Group, ResizeRequest, count};
pub use self::object::{Identity, Object, numeric_id, within};
pub use self::operation::{Mishap, Notice, Operation};
