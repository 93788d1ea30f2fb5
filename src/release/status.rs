//! How a release stands, for people and pipelines.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::runtime::span;

/// The output `rolloutStatus`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Phase,
    pub release: String,
    /// From 1; 0 before any release.
    pub stage: usize,
    pub stage_count: usize,
    /// The running VMs that have the release or are getting it.
    pub updated: usize,
    pub healthy: usize,
    pub total: usize,
    pub bake_left_sec: u64,
    pub approval: String,
    pub message: String,
}

/// Coarser the longer it is, since a log without a terminal gets a line for each change.
pub fn time_left(left: Duration) -> String {
    let step = match left.as_secs() {
        0..=10 => 1,
        11..=120 => 10,
        _ => 60,
    };
    span(Duration::from_secs(whole_seconds(left).div_ceil(step).saturating_mul(step)))
}

pub(super) fn whole_seconds(duration: Duration) -> u64 {
    duration.as_secs_f64().ceil() as u64
}
