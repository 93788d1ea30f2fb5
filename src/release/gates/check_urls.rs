//! The gate of `rollout.checkUrls`.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use reqwest::Method;
use tokio::time::Instant;

use super::{Failure, Gate, OwnServers, Subject, Verdict};
use crate::http;
use crate::runtime::{Interrupt, Task, explain};

/// Fewer failures in a row only stop the bake's clock.
const FAILURES_TO_VETO: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

pub struct CheckUrls {
    servers: OwnServers,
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
    pub fn new(urls: Vec<String>, servers: OwnServers, tick: Duration) -> Self {
        Self {
            servers,
            checks: urls.into_iter().map(|url| Check { url, failures_in_a_row: 0, problem: String::new() }).collect(),
            interval: (tick * 5).min(LONGEST_INTERVAL),
            asked: None,
        }
    }

    async fn problem_with(&self, url: &str) -> Option<String> {
        match self.servers.send(self.servers.request(Method::GET, url, TIMEOUT)).await {
            Ok(reply) => (!reply.status().is_success()).then(|| format!("it answered {}", reply.status())),
            Err(http::Error::Unreachable { source, .. } | http::Error::Unsendable(source)) => Some(explain(&source)),
            Err(error) => Some(explain(&error)),
        }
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

#[async_trait]
impl Gate for CheckUrls {
    fn reset(&mut self) {
        self.asked = None;
        for check in &mut self.checks {
            check.failures_in_a_row = 0;
        }
    }

    async fn ask(&mut self, task: &Task, _subject: &Subject) -> Result<Verdict, Interrupt> {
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
}
