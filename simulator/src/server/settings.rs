//! Switches for the whole simulator, and the checks that they put before every request.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::api::{ApiError, Result};
use crate::clock::Time;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub repeated_request_id: RepeatedRequestId,
    pub requests_per_minute: Option<u64>,
    pub expired_tokens: Vec<String>,
    pub page_size: Option<NonZeroUsize>,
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
