//! Releases: changes that disrupt VMs, and how they are brought in and taken back. Nothing here knows of Pulumi.
//!
//! [`Change`] decides what an update is, and a [`Spec`] says how to carry it out. The [`Machine`] turns each look at
//! the group into the next [`Command`], and keeps its place in a [`Journal`] on the group. All of that is pure.
//! [`drive`] does the I/O, through a [`Port`] and the [`Gate`]s. docs/rollouts.md lists the promises that they keep.
//! The machines of a fleet's groups are kept in step by [`lockstep`].

mod change;
mod driver;
mod gates;
mod journal;
pub mod lockstep;
mod machine;
mod membership;
mod method;
pub mod operator;
mod port;
mod spec;
mod stages;
mod status;
mod way_back;

pub use change::{Change, Configuration, Release, UpdateKind, release_of, version_name};
pub use driver::{Report, drive};
pub use gates::{CheckUrls, Failure, Gate, NO_BALANCER, OwnServers, Subject, Verdict, checks};
pub use journal::{Cause, Description, Journal, LastGood, Phase, Request, Surge};
pub use machine::{Command, Ending, Machine, Observation, Outcome, Readings};
pub use membership::Membership;
pub use method::Circumstances;
pub use port::Port;
pub use spec::{Goal, HealthCheck, Method, SameContent, Setup, Spec, Timing};
pub use stages::{Approval, Delay, Extent, Pacing, Stage, describe, digest_of_passed, skip_bakes, total_bake};
pub use status::{Status, time_left};
pub use way_back::{Content, GoodContents, REMEMBERED_CONTENTS, WayBack};

/// Eight hexadecimal digits that stand for `content`.
pub fn digest(content: &str) -> String {
    let mut digits = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, content.as_bytes()).simple().to_string();
    digits.truncate(DIGEST_LENGTH);
    digits
}

const DIGEST_LENGTH: usize = 8;

fn is_digest(text: &str) -> bool {
    text.len() == DIGEST_LENGTH && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}
