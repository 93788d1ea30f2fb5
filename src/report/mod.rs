//! The report for pipelines: a line of JSON for each step on a group, and its rendering for people. No I/O.

mod markdown;

pub use markdown::render;
use serde::{Deserialize, Serialize};

use crate::fleet::Affected;
use crate::release::Status;

/// It names the file.
pub const VARIABLE: &str = "MIG_REPORT";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    #[default]
    Preview,
    Update,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Create,
    #[default]
    Update,
    Replace,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Succeeded,
    AwaitingApproval,
    Paused,
    Failed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub step: Step,
    pub operation: Operation,
    /// The group's name in the program.
    pub name: String,
    pub urn: String,
    /// Its id. `None` in the preview of a new group.
    pub group: Option<String>,
    pub vms: Affected,
    pub stages: Vec<PlannedStage>,
    pub least_time_sec: u64,
    /// The words of the preview.
    pub summary: Vec<String>,
    pub warnings: Vec<String>,
    /// `None` for a preview that has not failed.
    pub outcome: Option<Outcome>,
    pub message: Option<String>,
    /// `None` unless the step has worked on a release.
    pub rollout_status: Option<Status>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedStage {
    /// Earlier stages included.
    pub vms: usize,
    pub bake_sec: u64,
    pub require_approval: bool,
}

impl Line {
    pub fn set_stages(&mut self, stages: Vec<PlannedStage>) {
        self.least_time_sec = stages.iter().map(|stage| stage.bake_sec).fold(0, u64::saturating_add);
        self.stages = stages;
    }

    /// Passes each text that may quote a user or Google through `clean`.
    pub fn clean_texts(&mut self, clean: impl Fn(&str) -> String) {
        let of_status = self.rollout_status.iter_mut().map(|status| &mut status.message);
        for text in self.summary.iter_mut().chain(&mut self.warnings).chain(&mut self.message).chain(of_status) {
            *text = clean(text);
        }
    }
}
