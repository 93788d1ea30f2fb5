//! The backend services and target pools that send traffic to a group, and what they say of its VMs.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::list_everywhere;
use crate::google::{Address, Api, Error, Request, last_segment};

/// By how much Google may hold a VM beyond its draining timeout.
const DRAINING_OVERRUN: Duration = Duration::from_secs(60);
const LONGEST_DRAINING_SEC: u64 = 3600;

#[derive(Clone, Debug, PartialEq)]
pub struct Balancer {
    pub address: Address,
    /// For how long it holds back the deletion or recreation of a VM.
    pub draining: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HealthReply {
    #[serde(default)]
    health_status: Vec<HealthStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HealthStatus {
    instance: String,
    health_state: Option<String>,
    ipv6_health_state: Option<String>,
}

impl Balancer {
    /// For a search that its caller can do without.
    pub const SEARCH_LIMIT: Duration = Duration::from_secs(3);

    /// Nothing in a group refers to them, so all of its project's are read.
    pub async fn backend_services_of(api: &Api, group: &Address) -> Result<Vec<Self>, Error> {
        let services = list_everywhere(api, &group.project, "backendServices").await?;
        Ok(services.iter().filter_map(|service| Self::if_it_uses(service, group)).collect())
    }

    fn if_it_uses(service: &Json, group: &Address) -> Option<Self> {
        let backends = service["backends"].as_array()?.iter();
        let mut groups = backends.filter_map(|backend| Address::parse(backend["group"].as_str()?, None));
        groups.find(|one| one.collection == "instanceGroups" && one.scope == group.scope && one.name == group.name)?;
        let seconds = service["connectionDraining"]["drainingTimeoutSec"].as_u64().unwrap_or_default();
        Some(Self {
            address: Address::parse(service["selfLink"].as_str()?, None)?,
            draining: Duration::from_secs(seconds.min(LONGEST_DRAINING_SEC)),
        })
    }

    /// The target pools at these links. One without a health check knows nothing of its VMs, and is left out.
    pub async fn checked_pools(api: &Api, links: &[String]) -> Result<Vec<Self>, Error> {
        let mut pools = Vec::new();
        for address in links.iter().filter_map(|link| Address::parse(link, None)) {
            if api.get(&address).await?.is_some_and(|pool| pool["healthChecks"][0].is_string()) {
                pools.push(Self { address, draining: Duration::ZERO });
            }
        }
        Ok(pools)
    }

    /// The most that draining can add to the replacement of a VM.
    pub fn longest_delay(balancers: &[Self]) -> Duration {
        let longest = balancers.iter().map(|balancer| balancer.draining).max().unwrap_or_default();
        if longest.is_zero() { longest } else { longest + DRAINING_OVERRUN }
    }

    pub fn is_target_pool(&self) -> bool {
        self.address.collection == "targetPools"
    }

    /// For a backend service: whether each VM of the group that it lists is healthy, by name.
    pub async fn health_of_group(&self, api: &Api, group: &Address) -> Result<BTreeMap<String, bool>, Error> {
        self.health(api, json!({ "group": group.sibling("instanceGroups", &group.name).to_string() })).await
    }

    /// The same for a target pool, which tells of one VM at a time.
    pub async fn health_of_vm(&self, api: &Api, link: &str) -> Result<BTreeMap<String, bool>, Error> {
        self.health(api, json!({ "instance": link })).await
    }

    /// A VM has an entry for each address and port, and all of them must be healthy.
    async fn health(&self, api: &Api, body: Json) -> Result<BTreeMap<String, bool>, Error> {
        let reply: HealthReply = api.read(&Request::post(&self.address, "getHealth").with_body(body)).await?;
        let mut health = BTreeMap::new();
        for status in reply.health_status {
            let states: Vec<_> = [status.health_state, status.ipv6_health_state].into_iter().flatten().collect();
            let is_healthy = !states.is_empty() && states.iter().all(|state| state == "HEALTHY");
            *health.entry(last_segment(&status.instance).to_owned()).or_insert(true) &= is_healthy;
        }
        Ok(health)
    }
}

/// Such as `backend service web`.
impl fmt::Display for Balancer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_target_pool() { "target pool" } else { "backend service" };
        write!(f, "{kind} {}", self.address.name)?;
        match self.address.scope.location() {
            Some(region) if !self.is_target_pool() => write!(f, " in {region}"),
            _ => Ok(()),
        }
    }
}
