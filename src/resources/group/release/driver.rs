//! Looks at the group, asks the machine what to do, and does it.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::Outlook;
use super::check_urls::CheckUrls;
use crate::google::{Address, Member, Request, pages_for};
use crate::lifecycle::{Error, Run, Update};
use crate::resources::group::fleet::{list_vms, status_of};
use crate::rollout::{
    Action, Census, GroupStatus, Look, Machine, Phase, Release, Retreat, Settings, Step, Troubles, Vm,
};
use crate::runtime::{Progress, Repeat, Retry, wait};

/// During a bake, in beats of the pace.
const LOOK_CLOSELY_EVERY: u32 = 5;

pub enum Ending {
    Done,
    AwaitsApproval,
    Failed { reason: String, details: Vec<String> },
}

pub async fn advance(
    update: &mut Update,
    outlook: &Outlook,
    release: &Release,
    machine: &mut Machine,
    urls: Vec<String>,
) -> Result<Ending, Error> {
    let api = update.run.api().clone();
    let sight = Sight::new(&update.run);
    let mut forward = Forward { update, outlook, release, machine, urls: CheckUrls::new(urls)?, sight };
    wait(&api.task, api.pace(), &mut forward).await
}

pub async fn retreat(update: &mut Update, retreat: Retreat, least: Action) -> Result<(), Error> {
    let api = update.run.api().clone();
    let sight = Sight::new(&update.run);
    wait(&api.task, api.pace(), &mut Backward { run: &mut update.run, retreat, least, sight }).await
}

struct Sight {
    member: Member,
    began: Instant,
    status: GroupStatus,
    vms: Vec<Vm>,
    listed: Instant,
}

impl Sight {
    fn new(run: &Run) -> Self {
        let (member, now) = (run.api().join_crowd(run.address()), Instant::now());
        Self { member, began: now, status: GroupStatus::default(), vms: Vec::new(), listed: now }
    }

    /// A release is judged by its own VMs, which no other wait can list for it. So a large group, or one of many, looks
    /// less often.
    fn rest<T>(&self, status: String) -> Progress<T> {
        Progress::Resting(status, pages_for(self.vms.len()).saturating_mul(self.member.slowdown()))
    }

    /// The list of VMs may be up to `staleness` old, as long as the group says that nothing has changed.
    async fn renew(&mut self, run: &mut Run, staleness: Duration) -> Result<(), Error> {
        run.observe().await?;
        let status = status_of(run.object())?;
        if status != self.status || self.listed.elapsed() >= staleness {
            (self.vms, self.listed, self.status) = (list_vms(run.api(), run.address()).await?, Instant::now(), status);
        }
        Ok(())
    }

    fn look<'a>(&'a self, live: Settings<'a>, urls_pass: bool) -> Look<'a> {
        Look { live, vms: &self.vms, now: self.began.elapsed(), urls_pass }
    }

    fn unready_vms(&self, live: Settings) -> Vec<String> {
        Census { settings: live, status: &self.status, vms: Some(&self.vms) }.report(&Troubles::default())
    }
}

struct Forward<'a> {
    update: &'a mut Update,
    outlook: &'a Outlook,
    release: &'a Release,
    machine: &'a mut Machine,
    urls: CheckUrls,
    sight: Sight,
}

impl Repeat for Forward<'_> {
    type Output = Result<Progress<Ending>, Error>;

    async fn once(&mut self) -> Self::Output {
        let api = self.update.run.api().clone();
        let (beat, status) = (api.pace().beat(), &self.machine.status);
        let is_baking = status.phase == Phase::Baking;
        // The end of a bake is judged on fresh evidence.
        let is_quiet = is_baking
            && Duration::from_secs(status.bake_left_sec) > (beat * LOOK_CLOSELY_EVERY).max(Duration::from_secs(1));
        let staleness = if is_quiet { beat * LOOK_CLOSELY_EVERY } else { Duration::ZERO };
        if !is_baking {
            self.urls.forget();
        } else if let Some(reason) =
            self.urls.ask(&api.task, if self.urls.pass() { staleness } else { beat * 2 }).await?
        {
            return Ok(Progress::Done(Ending::Failed { reason, details: Vec::new() }));
        }
        self.sight.renew(&mut self.update.run, staleness).await?;

        let live = self.update.run.outputs();
        let step = self.machine.next(&self.sight.look(Settings(&live), self.urls.pass()));
        self.update.run.rollout().status = self.machine.status.clone();
        match step {
            Step::Begin => self.require_way_back().await?,
            Step::Share(share) => {
                self.update
                    .put(&self.release.settings(Settings(&self.outlook.desired), Settings(&live), share))
                    .await?;
            }
            Step::Name(instances) => {
                name_vms(&self.update.run, &instances, self.release.least, self.release.most).await?
            }
            Step::Wait => {}
            Step::AwaitApproval => return Ok(Progress::Done(Ending::AwaitsApproval)),
            Step::Done => return Ok(Progress::Done(Ending::Done)),
            Step::Fail(reason) => {
                let failed = Some(self.machine.gate.report()).filter(|lines| !lines.is_empty());
                let details = failed.unwrap_or_else(|| self.sight.unready_vms(Settings(&live)));
                return Ok(Progress::Done(Ending::Failed { reason, details }));
            }
        }
        Ok(self.sight.rest(self.machine.summary()))
    }
}

impl Forward<'_> {
    async fn require_way_back(&mut self) -> Result<(), Error> {
        if self.outlook.roads().rolls_back(self.release)
            && let Some(lost) = self.outlook.lost_template(self.update.run.api()).await?
        {
            let status = &mut self.update.run.rollout().status;
            (status.phase, status.message) = (Phase::Held, "the last good template no longer exists".into());
            let problem = format!("release {} is held before stage {}", status.release, status.stage);
            return Err(Error::Halted(problem)
                .with_details(vec![format!("{lost} To go on without one, set rollout.onFailure to HOLD.")]));
        }
        Ok(())
    }
}

struct Backward<'a> {
    run: &'a mut Run,
    retreat: Retreat,
    least: Action,
    sight: Sight,
}

impl Repeat for Backward<'_> {
    type Output = Result<Progress<()>, Error>;

    async fn once(&mut self) -> Self::Output {
        self.sight.renew(self.run, Duration::ZERO).await?;
        let live = self.run.outputs();
        match self.retreat.next(&self.sight.look(Settings(&live), true)) {
            Step::Done => return Ok(Progress::Done(())),
            Step::Fail(reason) => {
                return Err(Error::Unready(reason).with_details(self.sight.unready_vms(Settings(&live))));
            }
            Step::Name(instances) => name_vms(self.run, &instances, self.least, Action::Replace).await?,
            _ => {}
        }
        Ok(self.sight.rest(self.retreat.summary.clone()))
    }
}

/// The call takes no request id. Whatever became of it, the next list of VMs tells.
async fn name_vms(run: &Run, instances: &[String], least: Action, most: Action) -> Result<(), Error> {
    let paths: Vec<_> =
        instances.iter().filter_map(|link| Address::parse(link, None)).map(|vm| vm.to_string()).collect();
    let body = json!({ "instances": paths, "minimalAction": least.name(), "mostDisruptiveAllowedAction": most.name() });
    let (api, group) = (run.api(), run.address());
    match api.mutate_unrepeated(group, &Request::post(group, "applyUpdatesToInstances").with_body(body)).await {
        Ok(true) => return Ok(()),
        Err(error) if error.calls_for_new_plan() == Retry::No => {
            // An autoscaler may have taken one of them away since the list.
            let left = list_vms(api, group).await?;
            if instances.iter().all(|link| left.iter().any(|vm| vm.instance == *link && vm.pool().is_some())) {
                return Err(error.into());
            }
        }
        _ => {}
    }
    // A request that is still on its way should land before that list.
    Ok(api.task.sleep(api.pace().beat() * LOOK_CLOSELY_EVERY).await.map_err(crate::google::Error::from)?)
}
