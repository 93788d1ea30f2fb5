//! `waitForInstances`.

use serde::Deserialize;

use crate::google;
use crate::lifecycle::{Error, Run};
use crate::rollout::{Goal, GroupStatus};
use crate::runtime::{Progress, Repeat, wait};

pub async fn wait_for_instances(run: &mut Run) -> Result<(), Error> {
    if !run.wanted.get("waitForInstances").is_true() {
        return Ok(());
    }
    let goal = if run.wanted.get("waitForInstancesStatus").is("UPDATED") { Goal::Updated } else { Goal::Stable };
    let api = run.api().clone();
    wait(&api.task, api.pace(), &mut Watch { run, goal, is_fresh: true }).await
}

struct Watch<'a> {
    run: &'a mut Run,
    goal: Goal,
    is_fresh: bool,
}

impl Repeat for Watch<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        if !std::mem::take(&mut self.is_fresh) {
            self.run.observe().await?;
        }
        let status = GroupStatus::deserialize(self.run.object()).map_err(google::Error::Malformed)?;
        Ok(if status.is_ready(self.goal) { Progress::Done(()) } else { Progress::Pending(status.summary()) })
    }
}
