//! Inputs that were added to a resource after its state was written. The outputs say nothing of them, so each counts as
//! it was last applied, and the object is read before a change to one is planned.

use super::diff::differences;
use super::state::State;
use super::{Error, PREVIEW_TIMEOUT, Run};
use crate::property::Change;
use crate::value::{Path, Pattern};

impl State {
    /// The unseen inputs that `changes` lead into.
    pub(super) fn unseen_among(&self, changes: &[Change]) -> Vec<&'static str> {
        let is_changed = |input: &&str| changes.iter().any(|change| change.path.starts_with(&Path::from(*input)));
        self.unseen.iter().copied().filter(is_changed).collect()
    }
}

/// For Diff. The object may well have the value already, so without an answer there is no plan.
pub(super) async fn look_at_unseen(run: &mut Run, ignored: &[Pattern]) -> Result<(), Error> {
    if run.state.unseen.is_empty() {
        return Ok(());
    }
    let inputs = run.state.unseen_among(&differences(run, ignored).0.changes);
    if inputs.is_empty() {
        return Ok(());
    }
    run.limit_to(PREVIEW_TIMEOUT);
    run.observe().await.map_err(|cause| {
        let advice = format!("State is too old to know {}. Try again, or run `pulumi refresh`.", inputs.join(", "));
        cause.with_details(vec![advice])
    })?;
    let live = run.outputs();
    for input in &inputs {
        run.state.outputs.set_at(input, live.at(input).clone());
    }
    run.state.unseen.retain(|input| !inputs.contains(input));
    Ok(())
}
