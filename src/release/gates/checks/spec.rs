//! One of `rollout.checks`, typed.

use std::time::Duration;

use crate::google::monitoring::PolicyName;

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub source: Source,
    pub interval: Duration,
    /// From the start of each bake to the first measurement.
    pub initial_delay: Duration,
    pub failure_limit: FailureLimit,
    /// It is measured and shown, and has no say.
    pub is_dry_run: bool,
    pub on_no_data: OnNoData,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// Without a `server`, Cloud Monitoring is asked.
    Prometheus {
        query: String,
        bounds: Bounds,
        server: Option<Server>,
    },
    Alerts(Vec<PolicyName>),
    Http(Server),
}

#[derive(Clone, Debug)]
pub struct Server {
    pub url: String,
    pub headers: Vec<(String, String)>,
}

/// Both are inclusive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// How many failed measurements one bake may have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureLimit {
    InAll(usize),
    InARow(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnNoData {
    Wait,
    Pass,
    Fail,
}

impl FailureLimit {
    pub fn count(self) -> usize {
        let (Self::InAll(count) | Self::InARow(count)) = self;
        count
    }
}

impl Check {
    /// For how long it can hold a bake up before it has either passed or failed the release.
    pub fn longest_wait(&self) -> Duration {
        let measurements = u32::try_from(self.failure_limit.count() + 1).unwrap_or(u32::MAX);
        if self.is_dry_run { Duration::ZERO } else { self.initial_delay + self.interval.saturating_mul(measurements) }
    }

    /// The longest that a bake waits before every check with a say has been measured.
    pub fn longest_initial_delay(checks: &[Self]) -> Duration {
        checks.iter().filter(|check| !check.is_dry_run).map(|check| check.initial_delay).max().unwrap_or_default()
    }

    pub fn server(&self) -> Option<&Server> {
        match &self.source {
            Source::Prometheus { server, .. } => server.as_ref(),
            Source::Http(server) => Some(server),
            Source::Alerts(_) => None,
        }
    }
}
