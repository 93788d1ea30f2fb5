//! Asks the load balancers of a group about its VMs. A VM that one of them does not call healthy is marked in the list,
//! and from there on all of the machine takes it for one that does not serve.

mod reports;

use std::time::Duration;

use futures_util::future::try_join_all;

use self::reports::Reports;
use crate::fleet::{Group, Vm};
use crate::google::compute::Balancer;
use crate::google::{Address, Api, Error};
use crate::release::Timing;
use crate::runtime::explain;

/// The run must go on watching the VMs, and answer an operator.
const ROUND_LIMIT: Duration = Duration::from_secs(8);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
/// How often to look for services that have been added or removed.
const SEARCH_INTERVAL: Duration = Duration::from_secs(60);
/// A target pool takes one request for each VM.
const POOL_REQUESTS_IN_ROUND: usize = 20;
/// For how long a rollback waits for balancers that cannot be asked, as a multiple of the list's lag.
const PATIENCE_IN_LAGS: u32 = 4;

pub const NO_BALANCER: &str = "the group is in no backend service, and in no target pool with a health check";

pub struct Balancers {
    found: Vec<Balancer>,
    searched: Option<Duration>,
    asked: Option<Duration>,
    reports: Reports,
    patience: Duration,
    /// Why they cannot be asked, and since when.
    problem: Option<(String, Duration)>,
    has_warned: bool,
}

impl Balancers {
    pub fn new(timing: &Timing) -> Self {
        Self {
            found: Vec::new(),
            searched: None,
            asked: None,
            reports: Reports::new(timing.balancer_lag()),
            patience: timing.list_lag * PATIENCE_IN_LAGS,
            problem: None,
            has_warned: false,
        }
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_ref().map(|(problem, _)| problem.as_str())
    }

    pub async fn ask_if_due(&mut self, api: &Api, address: &Address, group: &Group, vms: &[Vm], now: Duration) {
        self.reports.note_list(vms, now);
        let interval = (api.pace().program_tick() * 5).min(LONGEST_INTERVAL);
        if self.asked.is_some_and(|asked| now < asked + interval) {
            return;
        }
        self.asked = Some(now);
        let problem = match self.ask(api, address, group, vms, now).await {
            Ok(()) => self.found.is_empty().then(|| NO_BALANCER.to_owned()),
            Err(error) => Some(format!("the load balancers could not be asked: {}", explain(&error))),
        };
        let since = self.problem.as_ref().map_or(now, |(_, since)| *since);
        self.problem = problem.map(|problem| (problem, since));
    }

    async fn ask(
        &mut self,
        api: &Api,
        address: &Address,
        group: &Group,
        vms: &[Vm],
        now: Duration,
    ) -> Result<(), Error> {
        let limited = || api.within(api.task.at_most(ROUND_LIMIT).retrying_for(Duration::ZERO));
        if self.problem.is_some() || self.searched.is_none_or(|searched| now >= searched + SEARCH_INTERVAL) {
            let api = &limited();
            let services = Balancer::backend_services_of(api, address).await?;
            self.found = [services, Balancer::checked_pools(api, &group.target_pools).await?].concat();
            self.searched = Some(now);
            self.reports.set_balancers(self.found.iter().map(Balancer::to_string));
        }
        let api = &limited();
        for balancer in &self.found {
            let name = balancer.to_string();
            let (asked, health) = if balancer.is_target_pool() {
                let due = self.reports.due(&name, vms, POOL_REQUESTS_IN_ROUND, now);
                let replies = try_join_all(due.iter().map(|vm| balancer.health_of_vm(api, &vm.instance))).await?;
                (due, replies.into_iter().flatten().collect())
            } else {
                (vms.iter().collect(), balancer.health_of_group(api, address).await?)
            };
            for vm in asked {
                self.reports.record(&name, vm, health.get(vm.name()).copied(), now);
            }
        }
        Ok(())
    }

    /// A balancer that cannot be asked, or that finds no VM healthy, must not close the way back. Returns a warning when
    /// a rollback first does without one.
    pub fn mark(&mut self, vms: &mut [Vm], is_going_back: bool, now: Duration) -> Option<String> {
        self.reports.note_list(vms, now);
        let given_up = self.problem.as_ref().filter(|(_, since)| is_going_back && now >= *since + self.patience);
        for vm in vms.iter_mut().filter(|_| given_up.is_none()) {
            let unready = self.reports.unready(vm, self.problem.is_none());
            vm.unready = unready.filter(|unready| !is_going_back || unready.has_had_healthy_vm);
        }
        let (problem, _) = given_up.filter(|_| !std::mem::replace(&mut self.has_warned, true))?;
        Some(format!("the rollback goes by the group's own health check alone, since {problem}"))
    }
}
