//! What state remembers of a group's latest release.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::value::Value;

const REMEMBERED_FAILURES: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Phase {
    #[default]
    Complete,
    Updating,
    Baking,
    AwaitingApproval,
    Held,
    RollingBack,
    RolledBack,
    /// A run was killed, and only the live group shows how far it got.
    Interrupted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutRecord {
    pub status: RolloutStatus,
    /// The releases that have failed their gate since the last one that passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
    /// The least action that takes the open release off a VM again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
}

/// The output `rolloutStatus`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStatus {
    pub phase: Phase,
    pub release: String,
    /// From 1; 0 before any release.
    pub stage: usize,
    pub stage_count: usize,
    pub updated: usize,
    pub healthy: usize,
    pub total: usize,
    pub bake_left_sec: u64,
    pub approval: String,
    pub message: String,
}

impl RolloutRecord {
    pub fn public(&self) -> Value {
        serde_json::to_value(&self.status).unwrap_or(Json::Null).into()
    }

    pub fn note_failure(&mut self) {
        self.failed.retain(|earlier| *earlier != self.status.release);
        self.failed.insert(0, self.status.release.clone());
        self.failed.truncate(REMEMBERED_FAILURES);
    }
}
