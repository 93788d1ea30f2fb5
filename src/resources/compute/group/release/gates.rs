//! From a plan to the gates that ask something outside the group, and their trial before any VM moves.

use futures_util::future::join_all;

use super::plan::Plan;
use super::switches::VARIABLE;
use crate::fleet::Vm;
use crate::google;
use crate::lifecycle::{Error, Run};
use crate::release::checks::{CheckGate, Probe, try_out};
use crate::release::{CheckUrls, Gate, OwnServers, Subject};

impl Plan {
    /// In the order of the refusal keys, which begin with that of VM health.
    pub fn gates(&self, run: &Run) -> Result<Vec<Box<dyn Gate>>, Error> {
        let mut gates: Vec<Box<dyn Gate>> = Vec::new();
        let Some(probe) = self.probe(run)? else { return Ok(gates) };
        if !self.check_urls.is_empty() {
            let tick = run.api().pace().tick();
            gates.push(Box::new(CheckUrls::new(self.check_urls.clone(), probe.own_servers.clone(), tick)));
        }
        for check in &self.checks {
            gates.push(Box::new(CheckGate::new(check.clone(), probe.clone())));
        }
        Ok(gates)
    }

    /// Why the release must not begin, if a check could not judge it. A dry run only warns.
    pub async fn try_checks(&self, run: &Run, vms: &[Vm]) -> Result<Option<String>, Error> {
        let Some(probe) = self.probe(run)? else { return Ok(None) };
        let subject = Subject::of(&run.address().name, &self.journal, vms);
        let size = subject.new.len() + subject.old.len();
        let target = self.stages.get(self.journal.passed).map_or(size, |stage| stage.extent.target(size, vms));
        let resumes_bake = subject.new.len() >= target.max(1);
        let trials = join_all(self.checks.iter().map(|check| try_out(check, &probe, &subject, resumes_bake)));
        let outcomes = run.api().task.bounded(trials).await.map_err(google::Error::from)?;
        let mut problems = Vec::new();
        for (check, problem) in self.checks.iter().zip(outcomes) {
            match problem {
                Some(problem) if check.is_dry_run => run.api().task.reporter.warn(&format!("dry run: {problem}")),
                problem => problems.extend(problem),
            }
        }
        Ok((!problems.is_empty()).then(|| {
            format!(
                "release {} has moved no VM in this run, since its checks failed their trial\n{}\nMend the check or close the alert, or release \
                 without bakes and checks: {VARIABLE}=skip-bake",
                self.journal.release,
                problems.join("\n")
            )
        }))
    }

    /// `None` if there is nothing to ask.
    fn probe(&self, run: &Run) -> Result<Option<Probe>, Error> {
        if self.check_urls.is_empty() && self.checks.is_empty() {
            return Ok(None);
        }
        let of_checks = self.checks.iter().filter_map(|check| Some(&check.server()?.url));
        let urls = self.check_urls.iter().chain(of_checks).map(String::as_str);
        let own_servers = OwnServers::new(urls, run.api().transport().clone()).map_err(google::Error::from)?;
        Ok(Some(Probe { api: run.api().clone(), project: run.address().project.clone(), own_servers }))
    }
}
