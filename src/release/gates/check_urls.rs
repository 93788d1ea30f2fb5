//! A team's own checks. They have a client of their own, so no Google credential can reach them.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::time::Instant;

use super::{Failure, Gate, Verdict};
use crate::http::{self, Transport};
use crate::runtime::{Interrupt, Task, explain};

/// Fewer failures in a row only stop the bake's clock.
const FAILURES_TO_VETO: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

pub struct CheckUrls {
    client: reqwest::Client,
    transport: Transport,
    checks: Vec<Check>,
    interval: Duration,
    asked: Option<Instant>,
}

struct Check {
    url: String,
    failures_in_a_row: usize,
    problem: String,
}

impl CheckUrls {
    /// `tick` is the pause between two looks at the group.
    pub fn new(urls: Vec<String>, transport: Transport, tick: Duration) -> Result<Self, http::Error> {
        let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // Loading the system's certificates takes longer than all else here.
        if urls.iter().all(|url| url.starts_with("http://")) {
            builder = builder.tls_certs_only([]);
        }
        Ok(Self {
            client: builder.build().map_err(http::Error::NoClient)?,
            transport,
            checks: urls.into_iter().map(|url| Check { url, failures_in_a_row: 0, problem: String::new() }).collect(),
            interval: (tick * 5).min(LONGEST_INTERVAL),
            asked: None,
        })
    }

    /// A URL may hold a token of the team's, so no message quotes it.
    async fn problem_with(&self, url: &str) -> Option<String> {
        let request = match self.client.get(url).timeout(TIMEOUT).build() {
            Ok(request) => request,
            Err(error) => return Some(explain(&error.without_url())),
        };
        match self.transport.send(&self.client, request).await {
            Ok(reply) => (!reply.status().is_success()).then(|| format!("it answered {}", reply.status())),
            Err(http::Error::Unreachable { source, .. }) => Some(explain(&source.without_url())),
            Err(error) => Some(explain(&error)),
        }
    }

    async fn ask_if_due(&mut self, task: &Task) -> Result<Verdict, Interrupt> {
        let pause = if self.verdict() == Verdict::Pass { self.interval } else { self.interval * 2 / 5 };
        if self.asked.is_none_or(|asked| asked.elapsed() >= pause) {
            let problems =
                task.bounded(join_all(self.checks.iter().map(|check| self.problem_with(&check.url)))).await?;
            self.asked = Some(Instant::now());
            for (check, problem) in self.checks.iter_mut().zip(problems) {
                check.failures_in_a_row = if problem.is_some() { check.failures_in_a_row + 1 } else { 0 };
                check.problem = problem.unwrap_or_default();
            }
        }
        Ok(self.verdict())
    }

    fn verdict(&self) -> Verdict {
        let worst = self.checks.iter().enumerate().rev().max_by_key(|(_, check)| check.failures_in_a_row);
        let Some((index, Check { failures_in_a_row, problem, .. })) = worst else { return Verdict::Pass };
        match *failures_in_a_row {
            0 => Verdict::Pass,
            failures if failures < FAILURES_TO_VETO => {
                Verdict::Pending(format!("rollout.checkUrls[{index}]: {problem}"))
            }
            failures => Verdict::Fail(Failure {
                reason: format!("rollout.checkUrls[{index}] failed {failures} times in a row: {problem}"),
                details: Vec::new(),
                blames_release: true,
            }),
        }
    }
}

impl Gate for CheckUrls {
    fn reset(&mut self) {
        self.asked = None;
        for check in &mut self.checks {
            check.failures_in_a_row = 0;
        }
    }

    fn ask<'a>(&'a mut self, task: &'a Task) -> BoxFuture<'a, Result<Verdict, Interrupt>> {
        self.ask_if_due(task).boxed()
    }
}
