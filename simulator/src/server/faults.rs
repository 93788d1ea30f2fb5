//! Injected faults: which request each one strikes, and what it stands for.

use std::time::Duration;

use axum::http::HeaderValue;
use serde::{Deserialize, Serialize};

use crate::api::{ApiError, Mishap, Notice, Result};
use crate::clock::Clock;

const MAX_SLOW_SECONDS: f64 = 86_400.0;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    method: Option<String>,
    /// Any part of the path.
    path: Option<String>,
    /// How many matching requests pass first.
    #[serde(default)]
    skip: u64,
    /// 0 is for ever.
    #[serde(default = "once")]
    times: u64,
    fault: Fault,
    #[serde(skip_deserializing)]
    fired: u64,
    #[serde(skip)]
    skipped: u64,
}

fn once() -> u64 {
    1
}

/// `after` lets the request take effect first.
#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "kind", deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Fault {
    Status {
        code: u16,
        reason: Option<String>,
        message: Option<String>,
        retry_after: Option<u64>,
        #[serde(default)]
        after: bool,
    },
    Drop {
        #[serde(default)]
        after: bool,
    },
    Hang {
        #[serde(default)]
        after: bool,
    },
    Truncated,
    Garbage,
    Redirect {
        location: String,
    },
    OperationError {
        code: Option<String>,
        message: Option<String>,
    },
    OperationWarning {
        code: Option<String>,
        message: Option<String>,
    },
    OperationLost,
    OperationSlow {
        seconds: f64,
    },
}

impl Fault {
    /// Whether the request that it strikes is carried out.
    pub fn lets_through(&self) -> bool {
        match self {
            Self::Status { after, .. } | Self::Drop { after } | Self::Hang { after } => *after,
            Self::Redirect { .. } => false,
            _ => true,
        }
    }

    /// What it does to an operation, if it is a fault of that kind.
    fn mishap(&self, clock: &Clock) -> Option<Mishap> {
        let notice = |code: &Option<String>, message: &Option<String>, usual: [&str; 2]| Notice {
            code: code.as_deref().unwrap_or(usual[0]).to_owned(),
            message: message.as_deref().unwrap_or(usual[1]).to_owned(),
        };
        match self {
            Self::OperationError { code, message } => {
                Some(Mishap::Error(notice(code, message, ["INTERNAL_ERROR", INTERNAL_ERROR])))
            }
            Self::OperationWarning { code, message } => {
                Some(Mishap::Warning(notice(code, message, ["DEPRECATED_RESOURCE_USED", "A resource is deprecated."])))
            }
            Self::OperationLost => Some(Mishap::Lost),
            Self::OperationSlow { seconds } => Some(Mishap::Slow(clock.simulated(Duration::from_secs_f64(*seconds)))),
            _ => None,
        }
    }

    fn check(&self) -> Result<()> {
        let problem = match self {
            Self::Status { code, .. } if !(400..600).contains(code) => "A status code must be from 400 to 599.",
            Self::Redirect { location } if HeaderValue::from_str(location).is_err() => "The location is not a URL.",
            Self::OperationSlow { seconds } if !(0.0..=MAX_SLOW_SECONDS).contains(seconds) => {
                "An operation can take from 0 seconds to a day."
            }
            _ => return Ok(()),
        };
        Err(ApiError::bad_request(problem))
    }
}

const INTERNAL_ERROR: &str = "Internal error. Please try again or contact Google Support.";

/// The error of a `status` fault on `path`, with Google's usual reason and message where the fault gives none.
pub fn status_error(code: u16, reason: Option<String>, message: Option<String>, path: &str) -> ApiError {
    let resource = path.find("projects/").map_or(path, |start| &path[start..]);
    let usual = match (code, reason.as_deref()) {
        (_, Some("resourceNotReady")) => ApiError::not_ready(resource),
        (403, Some(reason)) if reason != "rateLimitExceeded" => {
            ApiError::new(code, reason, format!("Required permission is missing for '{resource}'"))
        }
        (401, _) => ApiError::invalid_token(),
        (403 | 429, _) => ApiError::rate_limited(code),
        (404, _) => ApiError::not_found(resource),
        (409, _) => ApiError::already_exists(resource),
        (412, _) => ApiError::stale_fingerprint(),
        (500, _) => ApiError::new(code, "internalError", INTERNAL_ERROR),
        (501.., _) => ApiError::new(code, "backendError", "The service is currently unavailable."),
        _ => ApiError::new(code, "invalid", "The request is invalid."),
    };
    ApiError { code, reason: reason.unwrap_or(usual.reason), message: message.unwrap_or(usual.message) }
}

#[derive(Default, Serialize)]
pub struct Faults {
    faults: Vec<Rule>,
}

impl Faults {
    pub fn add(&mut self, rule: Rule) -> Result<()> {
        rule.fault.check()?;
        self.faults.push(rule);
        Ok(())
    }

    /// The fault that strikes a request as it arrives.
    pub fn for_request(&mut self, method: &str, path: &str, clock: &Clock) -> Option<Fault> {
        self.fire(method, path, |fault| fault.mishap(clock).is_none().then(|| fault.clone()))
    }

    /// The fault that strikes a mutation which has been accepted.
    pub fn for_operation(&mut self, method: &str, path: &str, clock: &Clock) -> Option<Mishap> {
        self.fire(method, path, |fault| fault.mishap(clock))
    }

    /// Offers the request to each rule in turn, until one fires.
    fn fire<T>(&mut self, method: &str, path: &str, select: impl Fn(&Fault) -> Option<T>) -> Option<T> {
        self.faults.iter_mut().filter(|rule| rule.matches(method, path)).find_map(|rule| {
            let selected = select(&rule.fault)?;
            if rule.skipped < rule.skip {
                rule.skipped += 1;
                return None;
            }
            rule.fired += 1;
            Some(selected)
        })
    }
}

impl Rule {
    fn matches(&self, method: &str, path: &str) -> bool {
        (self.times == 0 || self.fired < self.times)
            && self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.path.as_ref().is_none_or(|part| path.contains(part))
    }
}
