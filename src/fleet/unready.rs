//! Why a VM that its group calls healthy gets no traffic.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BalancerHealth {
    Healthy,
    Unhealthy,
    /// The balancer's reply does not list the VM.
    Absent,
    /// There is no report that is known to be about the VM as it is.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Unready {
    /// Such as `backend service web`.
    pub balancer: String,
    pub health: BalancerHealth,
    /// Whether the balancer has called any VM of the group healthy. If not, the fault may well be its own.
    pub has_had_healthy_vm: bool,
}

impl Unready {
    pub fn is_verdict(&self) -> bool {
        self.health != BalancerHealth::Unknown
    }
}

impl fmt::Display for Unready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.health {
            BalancerHealth::Healthy => "HEALTHY in",
            BalancerHealth::Unhealthy => "UNHEALTHY in",
            BalancerHealth::Absent => "not listed by",
            BalancerHealth::Unknown => "no report yet from",
        };
        write!(f, "{state} {}", self.balancer)
    }
}
