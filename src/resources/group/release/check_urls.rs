//! A team's own checks. They have a client of their own, so no Google credential can reach them.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use crate::google::Error;
use crate::http;
use crate::runtime::{Task, explain};

/// Fewer in a row are a blip.
const FAILURES_TO_VETO: usize = 3;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct CheckUrls {
    /// `None` without URLs.
    http: Option<reqwest::Client>,
    /// Each with its failures in a row.
    urls: Vec<(String, usize)>,
    asked: Option<Instant>,
}

impl CheckUrls {
    pub fn new(urls: Vec<String>) -> Result<Self, Error> {
        let client =
            || reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE).build();
        let http = (!urls.is_empty()).then(client).transpose().map_err(http::Error::NoClient)?;
        Ok(Self { http, urls: urls.into_iter().map(|url| (url, 0)).collect(), asked: None })
    }

    /// Each bake starts afresh.
    pub fn forget(&mut self) {
        self.asked = None;
        self.urls.iter_mut().for_each(|(_, failures)| *failures = 0);
    }

    pub fn pass(&self) -> bool {
        self.urls.iter().all(|(_, failures)| self.asked.is_some() && *failures == 0)
    }

    /// Asks them all, unless that was done within `pause`. Returns the reason for a veto.
    pub async fn ask(&mut self, task: &Task, pause: Duration) -> Result<Option<String>, Error> {
        let Some(http) = self.http.as_ref().filter(|_| self.asked.is_none_or(|asked| asked.elapsed() >= pause)) else {
            return Ok(None);
        };
        let replies = task.bounded(join_all(self.urls.iter().map(|(url, _)| http.get(url).send()))).await?;
        self.asked = Some(Instant::now());
        let mut veto = None;
        for (index, ((_, failures), reply)) in self.urls.iter_mut().zip(replies).enumerate() {
            let problem = match reply {
                Ok(reply) => (!reply.status().is_success()).then(|| format!("it answered {}", reply.status())),
                // A URL may hold a token of the team's.
                Err(error) => Some(explain(&error.without_url())),
            };
            *failures = if problem.is_some() { *failures + 1 } else { 0 };
            let problem = problem.filter(|_| *failures >= FAILURES_TO_VETO);
            veto = veto.or(problem
                .map(|problem| format!("rollout.checkUrls[{index}] failed {failures} times in a row: {problem}")));
        }
        Ok(veto)
    }
}
