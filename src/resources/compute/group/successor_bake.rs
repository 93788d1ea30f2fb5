//! With `rollout`, a group that replaces another is watched for a while before the old one goes.

use std::collections::BTreeMap;
use std::time::Duration;

use super::lists::list_vms;
use super::release::{Switches, max_unhealthy};
use crate::fleet::{Pool, Vm, count, describe_unready, makes_spot_vms, vms};
use crate::google::{Address, Condition, pages_for};
use crate::lifecycle::{Error, Run};
use crate::release::time_left;
use crate::runtime::{Progress, Repeat, Stopwatch, wait};
use crate::value::Value;

/// The program's longest bake. All VMs are new at once, so one bake is as good as a bake for each stage.
pub fn length(wanted: &Value) -> Duration {
    let rollout = wanted.get("rollout");
    let bakes = rollout.get("stages").items().iter().chain([rollout]).filter_map(|stage| count(stage.get("bakeSec")));
    Duration::from_secs(bakes.max().unwrap_or_default() as u64)
}

/// For a group whose VMs all serve. It fails if more than `maxUnhealthy` of them come to fail the health check.
/// `old` is the group that it replaces.
pub async fn bake(run: &Run, old: &Address) -> Result<(), Error> {
    let length = length(&run.wanted);
    if length.is_zero() {
        return Ok(());
    }
    let switches = Switches::for_group(run.context(), old)?;
    if switches.skip_bake || switches.rollback {
        return Ok(());
    }
    let mut bake = Bake {
        run,
        length,
        is_preemptible: is_preemptible(run).await?,
        began: run.api().pace().scale.stopwatch(),
        failed: BTreeMap::new(),
    };
    wait(&run.api().task, run.api().pace(), &mut bake).await
}

async fn is_preemptible(run: &Run) -> Result<bool, Error> {
    let link = run.object()["versions"][0]["instanceTemplate"].as_str().unwrap_or_default();
    let Some(address) = Address::parse(link, None) else { return Ok(false) };
    match run.api().get(&address).await {
        Err(error) if error.is(Condition::Forbidden) => Ok(false),
        template => Ok(template?.is_some_and(|template| makes_spot_vms(&template))),
    }
}

struct Bake<'a> {
    run: &'a Run,
    length: Duration,
    is_preemptible: bool,
    began: Stopwatch,
    /// The condition of each VM that has failed. One that has been healed since still counts.
    failed: BTreeMap<String, String>,
}

impl Repeat for Bake<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        let left = self.length.saturating_sub(self.began.elapsed());
        let listed = list_vms(self.run.api(), self.run.address()).await?;
        let running = listed.iter().filter(|vm| vm.pool() == Some(Pool::Running)).count();
        if running == 0 {
            return Ok(Progress::Done(()));
        }
        // Auto-healing may begin between two looks, so a VM that it recreates has failed too, unless it was preempted.
        let is_repaired = |vm: &Vm| vm.current_action == "RECREATING" && !self.is_preemptible;
        let failing = listed.iter().filter(|vm| is_repaired(vm) || (vm.is_failing_check() && !vm.is_verifying()));
        let failing: Vec<_> = failing.collect();
        self.failed.extend(failing.iter().map(|vm| (vm.name().to_owned(), vm.condition())));
        if self.failed.len() > max_unhealthy(&self.run.wanted).at_most_of(running) {
            let details = describe_unready(self.failed.iter().map(|(name, condition)| (&**name, condition.clone())));
            return Err(
                Error::Unready(format!("{} failed during its bake", vms(self.failed.len()))).with_details(details)
            );
        }
        if left.is_zero() {
            return Ok(Progress::DoneWithStatus((), "baked".into()));
        }
        Ok(Progress::PendingFor(format!("baking, {} left", time_left(left)), pages_for(listed.len())))
    }
}
