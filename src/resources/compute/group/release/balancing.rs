//! The load balancers in front of a group, as a plan needs them.

use std::time::Duration;

use super::plan::Purpose;
use super::proposal::Proposal;
use super::reader::Reader;
use crate::google::compute::Balancer;
use crate::google::{self, Api, last_segment};
use crate::lifecycle::Error;
use crate::release::NO_BALANCER;
use crate::runtime::{explain, span};
use crate::value::Value;

/// For how long an update retries the search.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Default)]
pub struct Balancing {
    /// The program has `loadBalancerHealth`.
    is_wanted: bool,
    pub balancers: Vec<Balancer>,
    /// The names of the target pools that have no health check.
    unchecked_pools: Vec<String>,
    /// Why the balancers are not known.
    error: Option<String>,
}

impl Balancing {
    pub async fn find(reader: &Reader<'_>, proposal: &Proposal) -> Result<Self, Error> {
        let is_wanted = proposal.wanted.at("rollout.loadBalancerHealth").is_true();
        let api = reader.run.api();
        let is_needed = reader.purpose == Purpose::Update;
        let task = match is_needed {
            true if is_wanted => api.task.retrying_for(PATIENCE),
            true => api.task.at_most(PATIENCE),
            false => api.task.at_most(Balancer::SEARCH_LIMIT).retrying_for(Duration::ZERO),
        };
        let pools = proposal.desired.get("targetPools").items().iter().filter_map(Value::as_str).map(str::to_owned);
        let pools: Vec<_> = pools.collect();
        match search(&api.within(task), reader, &pools).await {
            Ok(balancers) => {
                let is_found =
                    |name: &&str| balancers.iter().any(|one| one.is_target_pool() && one.address.name == *name);
                let unchecked = pools.iter().map(|link| last_segment(link)).filter(|name| !is_found(name));
                Ok(Self { is_wanted, unchecked_pools: unchecked.map(str::to_owned).collect(), balancers, error: None })
            }
            Err(error) if is_needed && api.task.interruption().is_some() => Err(error.into()),
            Err(error) => {
                let lines = [explain(&error)].into_iter().chain(error.advice().map(str::to_owned));
                Ok(Self { is_wanted, error: Some(lines.collect::<Vec<_>>().join(" ")), ..Self::default() })
            }
        }
    }

    /// Whether a VM serves only once they all call it healthy.
    pub fn is_watched(&self) -> bool {
        self.is_wanted && !self.balancers.is_empty()
    }

    /// Why the gate that the program asks for could have no evidence.
    pub fn obstacle(&self) -> Option<String> {
        let cause = match &self.error {
            Some(error) => format!("the group's load balancers could not be read: {}", error.trim_end_matches('.')),
            None => NO_BALANCER.to_owned(),
        };
        (self.is_wanted && self.balancers.is_empty()).then(|| format!("rollout.loadBalancerHealth is on, but {cause}"))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let warning = |pool| format!("target pool {pool} has no health check, so loadBalancerHealth does not ask it");
        let unknown_draining = self.error.as_ref().filter(|_| !self.is_wanted).map(|error| {
            format!("the progress deadline does not allow for connection draining, as no load balancer could be read: {error}")
        });
        self.unchecked_pools.iter().filter(|_| self.is_watched()).map(warning).chain(unknown_draining)
    }

    /// The least that draining adds to a release which replaces VMs.
    pub fn draining(&self) -> Duration {
        self.balancers.iter().map(|balancer| balancer.draining).max().unwrap_or_default()
    }

    /// For a preview. The release replaces its VMs in so many `batches`.
    pub fn describe(&self, batches: usize) -> Vec<String> {
        let names = self.balancers.iter().map(Balancer::to_string).collect::<Vec<_>>().join(" and ");
        let mut lines = Vec::new();
        if self.is_watched() {
            lines.push(format!("an updated VM serves once it is healthy in {names}"));
        } else if !names.is_empty() {
            lines.push(format!("the group is behind {names}; to gate on its health, set rollout.loadBalancerHealth"));
        }
        let delay = Balancer::longest_delay(&self.balancers);
        if !delay.is_zero() && batches > 0 {
            lines.push(format!(
                "connection draining holds each replaced VM for {} and up to a minute more, which can add {} in all",
                span(self.draining()),
                span(delay.saturating_mul(batches as u32))
            ));
        }
        lines
    }
}

async fn search(api: &Api, reader: &Reader<'_>, pools: &[String]) -> Result<Vec<Balancer>, google::Error> {
    let services = Balancer::backend_services_of(api, reader.run.address()).await?;
    Ok([services, Balancer::checked_pools(api, pools).await?].concat())
}
