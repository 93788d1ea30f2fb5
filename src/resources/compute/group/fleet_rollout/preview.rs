//! What a preview says of a fleet's release: the VMs that it affects and the least time that it takes, by wave.

use std::time::Duration;

use futures_util::future::join_all;

use super::fleet::Fleet;
use super::member::Member;
use super::messages::names;
use super::outcome::{self, Batch};
use crate::fleet::{Forecast, vms};
use crate::lifecycle::Error;
use crate::resources::compute::group::release::Staged;
use crate::resources::compute::group::report;
use crate::runtime::{Level, explain, span};

/// A larger wave gets a line for each group, and not all that its own preview would say.
const GROUPS_IN_FULL: usize = 3;

type Planned<'a> = (&'a Member, Forecast, Staged);

impl Fleet {
    /// It fails as the update would, before any VM moves.
    pub async fn preview(mut self) -> Result<(), Error> {
        self.look().await;
        self.make_plans().await;
        let refusal = if self.is_blocked() { outcome::of(&self, &Batch::default()) } else { Ok(()) };
        // A run that has something to finish must be allowed to start.
        let has_work = self.members.iter().any(|member| member.plan.is_some());
        let result = match refusal {
            Err(refusal) if !has_work => Err(refusal),
            refusal => {
                self.announce().await;
                let warning = refusal.err().map(|refusal| format!("the run will then fail: {}", refusal.in_full()));
                warning.inspect(|warning| self.context.reporter().warn(warning));
                Ok(())
            }
        };
        self.members.iter().for_each(|member| report::finish(member.context(), &result));
        self.messages.finish();
        result
    }

    async fn announce(&self) {
        let forecasts = join_all(Vec::from_iter(self.members.iter().map(Member::forecast))).await;
        let mut planned = Vec::new();
        let mut unread = Vec::new();
        for (member, forecast) in self.members.iter().zip(forecasts) {
            match (&member.outcome, forecast) {
                (Err(error), _) => unread.push((member, explain(error))),
                (_, Err(error)) => unread.push((member, explain(&error))),
                (_, Ok(forecast)) => planned.extend(forecast.map(|(forecast, staged)| (member, forecast, staged))),
            }
        }

        let say = |text: &str| self.context.reporter().say(Level::Info, text);
        let mut in_all = Duration::ZERO;
        for wave in 0..=self.wave_count {
            let of_wave: Vec<_> = planned.iter().filter(|(member, ..)| member.wave() == wave).collect();
            let unknown = self.unknown.iter().filter(|other| **other == wave).count()
                + unread.iter().filter(|(member, _)| member.wave() == wave).count();
            let least_time = of_wave.iter().map(|(_, _, staged)| staged.least_time).max().unwrap_or_default();
            in_all = in_all.saturating_add(least_time);
            if wave > 0 || !of_wave.is_empty() {
                say(&self.describe_wave(wave, &of_wave, unknown, least_time));
            }
        }
        if let Some(plan) = self.members.iter().find_map(Member::release_plan) {
            let time = if in_all.is_zero() { String::new() } else { format!(", taking at least {}", span(in_all)) };
            let on_failure = if plan.rolls_back { "rolls back" } else { "holds" };
            say(&format!(
                "in all: {}{time}; a failure anywhere {on_failure} every group",
                vms(planned.iter().map(moved).sum())
            ));
        }
        if self.is_guessed && self.wave_count > 1 {
            say(
                "this assumes that no group has changed its place in the waves, since their releases are not known yet",
            );
        }
        for (member, forecast, _) in &planned {
            forecast.warnings.iter().for_each(|warning| member.context().reporter().warn(warning));
        }
        for (member, cause) in unread {
            member.context().reporter().warn(&format!("nothing is known of its VMs: {cause}"));
        }
    }

    /// Wave 0 has the groups that leave. Of so many groups, the release is `unknown`.
    fn describe_wave(&self, wave: usize, planned: &[&Planned], unknown: usize, least_time: Duration) -> String {
        let title = if wave == 0 { "leaving the fleet".to_owned() } else { format!("wave {wave}") };
        let mut parts = Vec::new();
        if !planned.is_empty() {
            parts.push(format!("{} in {}", vms(planned.iter().copied().map(moved).sum()), groups(planned.len())));
        }
        parts.extend((!least_time.is_zero()).then(|| format!("taking at least {}", span(least_time))));
        parts.extend((unknown > 0).then(|| format!("{} not known yet, or still to be made", groups(unknown))));
        let is_skipped =
            |member: &&Member| member.wave() == wave && member.outcome.is_ok() && member.proposal.is_none();
        let skipped: Vec<_> = self.members.iter().filter(is_skipped).filter(|_| wave > 0).collect();
        let mut lines = Vec::new();
        if parts.is_empty() {
            let asks = skipped.iter().any(|member| member.entry.wave.is_some_and(|wave| wave.requires_approval));
            let approval = if asks && self.release.is_some() { ", so it asks for no approval" } else { "" };
            parts.push(format!("no VM is touched{approval}"));
        } else if !skipped.is_empty() {
            lines.push(format!(
                "  nothing to release: {}",
                names(&Vec::from_iter(skipped.iter().map(|member| &member.label)))
            ));
        }
        for (member, forecast, _) in planned {
            let shown = forecast.lines.iter().take(if planned.len() > GROUPS_IN_FULL { 1 } else { usize::MAX });
            let text = shown.cloned().collect::<Vec<_>>().join("\n    ");
            lines.push(member.context().reporter().safe(&format!("  {}: {text}", member.label)));
        }
        [vec![format!("{title}: {}", parts.join(", "))], lines].concat().join("\n")
    }
}

fn moved((_, forecast, _): &Planned) -> usize {
    forecast.affected.replaced + forecast.affected.restarted + forecast.affected.refreshed
}

fn groups(count: usize) -> String {
    if count == 1 { "1 group".into() } else { format!("{count} groups") }
}
