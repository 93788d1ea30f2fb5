//! Properties that something else controls for now, such as a size under an autoscaler. Diff and Update leave them alone.

use super::state::State;
use super::{Definition, Error, PREVIEW_TIMEOUT, Run, Steered, Steering};
use crate::runtime::explain;
use crate::value::Value;

/// What is steered, given the object as the run last read it.
pub(super) async fn steered(run: &Run) -> Result<Steered, Error> {
    match run.definition().options.steering {
        Steering::None => Ok(Steered::new()),
        Steering::BySettings(find) => {
            let applied = &run.state.applied;
            Ok(find(run.wanted.or(applied), applied, &run.outputs()))
        }
        Steering::ByLookUp(find) => find(run).await,
    }
}

/// The run that withheld a change may have removed the controller afterwards, and state cannot know that. So Diff asks
/// Google. Without an answer, the change stays withheld.
pub(super) async fn look_for_end_of_steering(run: &mut Run) {
    run.limit_to(PREVIEW_TIMEOUT);
    let look = async {
        run.observe().await?;
        steered(run).await
    };
    let steered = match look.await {
        Ok(steered) => steered,
        Err(error) => return tracing::debug!(cause = explain(&error), "could not find out what steers the object"),
    };
    let live = run.outputs();
    for property in run.state.record.steered.keys().filter(|key| !steered.contains_key(*key)) {
        run.state.outputs.set(property, live.get(property).clone());
    }
    run.state.record.steered = steered;
}

impl State {
    /// What was last found to control the property.
    pub fn steered_by(&self, property: &str) -> Option<&str> {
        self.record.steered.get(property).map(String::as_str)
    }

    /// Whether the last step failed, or this one has begun to change the object.
    pub fn is_unfinished(&self) -> bool {
        self.record.unfinished.is_some()
    }

    /// Where the resource's own settings say what is steered, they know better than the record.
    pub(super) fn note_steering(&mut self, definition: &Definition, wanted: &Value) {
        if let Steering::BySettings(find) = definition.options.steering {
            self.record.steered = find(wanted, &self.applied, &self.outputs);
        }
    }
}
