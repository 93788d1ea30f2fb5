//! Switches for the whole simulator, and the checks that they put before every request.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use crate::api::{ApiError, Assumptions, Result};
use crate::clock::Time;
use crate::fleet::{Conditions, DownVmAtBalancer, NewVmHealth, Pace, ScaleInOrder};

const MAX_SECONDS: f64 = 86_400.0;

#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub repeated_request_id: RepeatedRequestId,
    pub requests_per_minute: Option<u64>,
    pub expired_tokens: Vec<String>,
    pub page_size: Option<NonZeroUsize>,
    lenient: bool,
    pace: Pace,
    /// Wide enough for both signed and unsigned 64-bit numbers.
    seed: i128,
    list_lag_sec: Seconds,
    first_health_report_sec: Seconds,
    new_vm_health: NewVmHealth,
    recreate_keeps_id: bool,
    version_lead_sec: Seconds,
    one_template_twice: Response,
    scale_in_order: ScaleInOrder,
    autoscaled_size_patch: Response,
    autoscaling_changes_fingerprint: bool,
    fills_in: bool,
    balancer_lag_sec: Seconds,
    down_vm_at_balancer: DownVmAtBalancer,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            repeated_request_id: RepeatedRequestId::default(),
            requests_per_minute: None,
            expired_tokens: Vec::new(),
            page_size: None,
            lenient: false,
            pace: Pace::default(),
            seed: 0,
            list_lag_sec: Seconds::default(),
            first_health_report_sec: Seconds::default(),
            new_vm_health: NewVmHealth::default(),
            recreate_keeps_id: false,
            version_lead_sec: Seconds::default(),
            one_template_twice: Response::Accept,
            scale_in_order: ScaleInOrder::default(),
            autoscaled_size_patch: Response::Accept,
            autoscaling_changes_fingerprint: true,
            fills_in: false,
            balancer_lag_sec: Seconds::default(),
            down_vm_at_balancer: DownVmAtBalancer::default(),
        }
    }
}

/// What the API does with a request that Google may or may not allow.
#[derive(PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Response {
    Accept,
    Refuse,
}

/// A duration of simulated time, of at most a day.
#[derive(Default, Deserialize)]
#[serde(try_from = "f64")]
struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds <= MAX_SECONDS);
        duration.map(Self).ok_or_else(|| format!("a duration must be from 0 to {MAX_SECONDS} seconds, not {seconds}"))
    }
}

/// Whole seconds are written without a fraction.
impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_nanos() as f64 / 1e9),
        }
    }
}

/// Google does not say which of these it does, so a client has to cope with both.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RepeatedRequestId {
    #[default]
    FirstOperation,
    Conflict,
}

impl Settings {
    pub fn assumptions(&self) -> Assumptions {
        Assumptions {
            fleet: Conditions {
                pace: self.pace,
                seed: self.seed as u64,
                list_lag: self.list_lag_sec.0,
                first_health_report: self.first_health_report_sec.0,
                new_vm_health: self.new_vm_health,
                recreate_keeps_id: self.recreate_keeps_id,
                version_lead: self.version_lead_sec.0,
                scale_in_order: self.scale_in_order,
                balancer_lag: self.balancer_lag_sec.0,
                down_vm_at_balancer: self.down_vm_at_balancer,
            },
            is_lenient: self.lenient,
            fills_in: self.fills_in,
            refuses_one_template_twice: self.one_template_twice == Response::Refuse,
            refuses_autoscaled_size_patch: self.autoscaled_size_patch == Response::Refuse,
            autoscaling_keeps_fingerprint: !self.autoscaling_changes_fingerprint,
        }
    }

    pub fn authenticate(&self, authorization: Option<&str>) -> Result<()> {
        match authorization.ok_or_else(ApiError::missing_token)?.split_once(' ') {
            Some((scheme, token))
                if scheme.eq_ignore_ascii_case("bearer") && !self.expired_tokens.iter().any(|old| old == token) =>
            {
                Ok(())
            }
            _ => Err(ApiError::invalid_token()),
        }
    }
}

/// The requests counted in the current minute of simulated time.
#[derive(Default)]
pub struct Quota {
    minute: u64,
    used: u64,
}

impl Quota {
    pub fn spend(&mut self, per_minute: Option<u64>, now: Time) -> Result<()> {
        let Some(limit) = per_minute else { return Ok(()) };
        let minute = now.as_secs() / 60;
        if minute != self.minute {
            *self = Self { minute, used: 0 };
        }
        if self.used >= limit {
            return Err(ApiError::rate_limited(403));
        }
        self.used += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quota_refills_at_the_minute_boundary() {
        let mut quota = Quota::default();
        let admitted = [30, 58, 59, 60].map(|second| quota.spend(Some(2), Time::from_secs(second)).is_ok());
        assert_eq!(admitted, [true, true, false, true]);
    }
}
