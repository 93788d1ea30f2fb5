//! A release's standing as a picture for a terminal. No I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use super::standing::{Health, Standing, State, VersionSummary};
use super::steer::verb;
use crate::fleet::vms;
use crate::google::last_segment;
use crate::release::{Journal, Phase, Status, time_left};
use crate::runtime::span;

/// The most marks in the row of one zone.
const WIDEST_ROW: usize = 40;

/// The parameters of a terminal's colour codes.
const GREEN: &str = "32";
const YELLOW: &str = "33";
const RED: &str = "31";
const DIM: &str = "2";
const BOLD: &str = "1";

#[derive(Clone, Copy)]
pub struct Painter {
    pub has_colour: bool,
}

impl Painter {
    /// `text` may be anybody's, so it loses its own control characters.
    fn paint(self, colour: &str, text: &str) -> String {
        let text = text.replace(char::is_control, " ");
        if self.has_colour { format!("\x1b[{colour}m{text}\x1b[0m") } else { text }
    }

    pub fn picture(self, standing: &Standing) -> String {
        let Some(fleet) = &standing.fleet else { return self.group(standing) };
        let row = |group: &Standing| {
            let Status { updated, total, .. } = group.status;
            let doing = match group.state {
                State::Complete => "no release is open".to_owned(),
                _ => format!("{updated}/{total} updated, {}", activity(group)),
            };
            format!("  wave {}  {}  {doing}", group.wave.unwrap_or_default(), group.group)
        };
        let mut blocks = vec![
            format!("{}\n{}", self.paint(BOLD, &format!("fleet {}", fleet.id)), self.headline(standing)),
            fleet.groups.iter().map(row).collect::<Vec<_>>().join("\n"),
        ];
        let at_work = fleet.groups.iter().find(|group| group.group == standing.group && group.state != State::Complete);
        blocks.extend(at_work.map(|group| self.group(group)));
        blocks.join("\n\n")
    }

    fn group(self, standing: &Standing) -> String {
        let mut blocks = vec![format!("{}\n{}", self.paint(BOLD, &standing.group), self.headline(standing))];
        if !standing.stages.is_empty() {
            blocks.push(self.stages(standing));
        }
        let most = standing.versions.iter().flat_map(|version| version.zones.values()).map(|zone| zone.values().sum());
        let per_mark = most.max().unwrap_or(0_usize).div_ceil(WIDEST_ROW).max(1);
        blocks.extend(standing.versions.iter().map(|version| self.version(standing, version, per_mark)));
        blocks.extend(advice(standing));
        blocks.join("\n\n")
    }

    /// For the list of a project's releases.
    pub fn line(self, standing: &Standing) -> String {
        format!("{}\n  {}", self.paint(BOLD, &standing.group), self.headline(standing))
    }

    fn headline(self, standing: &Standing) -> String {
        let status = &standing.status;
        let colour = match standing.state {
            State::Complete | State::Running => GREEN,
            State::Waiting => YELLOW,
            State::Failed => RED,
        };
        let phase = self.paint(colour, &status.phase.name());
        if standing.state == State::Complete {
            let runs =
                if status.release.is_empty() { String::new() } else { format!("; it runs release {}", status.release) };
            return format!("{phase}  no release is open{runs}: {}/{} healthy", status.healthy, status.total);
        }
        let wave = standing.wave.map(|wave| format!("wave {wave}, ")).unwrap_or_default();
        let mut parts = vec![format!(
            "release {}, {wave}stage {}/{}: {}/{} updated, {} healthy",
            standing.journal.as_ref().map_or(status.release.as_str(), Journal::public_id),
            status.stage,
            status.stage_count,
            status.updated,
            status.total,
            status.healthy
        )];
        if standing.least_time_left_sec > 0 {
            parts.push(format!("at least {} to go", time_left(Duration::from_secs(standing.least_time_left_sec))));
        }
        parts.extend((!status.message.is_empty()).then(|| status.message.clone()));
        parts.extend((standing.journal.is_some() && !standing.has_run).then(|| "no run is alive".to_owned()));
        format!("{phase}  {}", parts.join("; "))
    }

    fn stages(self, standing: &Standing) -> String {
        let current = standing.status.stage;
        let mut rows = Vec::new();
        for (number, stage) in (1..).zip(&standing.stages) {
            let mut plan = vec![vms(stage.vms)];
            plan.extend((stage.bake_sec > 0).then(|| format!("bake {}", span(Duration::from_secs(stage.bake_sec)))));
            plan.extend(stage.require_approval.then(|| "approval".to_owned()));
            let (colour, mark, note) = match number.cmp(&current) {
                std::cmp::Ordering::Less => (GREEN, '✓', "passed".to_owned()),
                std::cmp::Ordering::Equal if standing.state == State::Failed => (RED, '✗', activity(standing)),
                std::cmp::Ordering::Equal => (YELLOW, '▶', activity(standing)),
                std::cmp::Ordering::Greater => (DIM, '·', String::new()),
            };
            let row = format!("  {mark} stage {number}  {:<32}{note}", plan.join(", ") + "  ");
            rows.push(self.paint(colour, row.trim_end()));
        }
        rows.join("\n")
    }

    fn version(self, standing: &Standing, version: &VersionSummary, per_mark: usize) -> String {
        let good = standing.journal.as_ref().map(|journal| &journal.last_good);
        let is_good = good.is_some_and(|good| {
            good.version == version.name && good.templates.iter().any(|path| last_segment(path) == version.template)
        });
        let name = if version.name.is_empty() { String::new() } else { format!(", version {}", version.name) };
        let role = match (version.has_release, is_good) {
            (true, _) => " (the release)",
            (_, true) => " (last good)",
            _ => "",
        };
        let mut rows = vec![self.paint(BOLD, &format!("{}{name}{role}", version.template))];
        rows.extend(version.zones.iter().map(|(zone, counts)| self.zone(zone, counts, per_mark)));
        rows.join("\n")
    }

    fn zone(self, zone: &str, counts: &BTreeMap<Health, usize>, per_mark: usize) -> String {
        let mut marks = String::new();
        let mut words = Vec::new();
        for (health, count) in counts {
            let (colour, mark, word) = match health {
                Health::Healthy => (GREEN, "●", "healthy"),
                Health::Starting => (YELLOW, "◐", "starting"),
                Health::Unhealthy => (RED, "✗", "unhealthy"),
                Health::Standby => (DIM, "○", "on standby"),
                Health::Leaving => (DIM, "·", "leaving"),
            };
            marks += &self.paint(colour, &mark.repeat(count.div_ceil(per_mark)));
            words.push(format!("{count} {word}"));
        }
        format!("  {}  {marks}  {}", self.paint(DIM, zone), words.join(", "))
    }
}

/// What is happening in the current stage.
fn activity(standing: &Standing) -> String {
    let left = Duration::from_secs(standing.status.bake_left_sec);
    let is_promoted = standing.journal.as_ref().is_some_and(|journal| journal.promoted);
    let is_paused = standing.journal.as_ref().is_some_and(|journal| journal.is_paused());
    match standing.status.phase {
        Phase::Paused if !left.is_zero() => format!("paused, {} of the bake left", span(left)),
        Phase::RollingBack if is_paused => "rollback paused".into(),
        Phase::Updating | Phase::Baking | Phase::AwaitingApproval if standing.waits_for_others() => {
            "waiting for other groups".into()
        }
        Phase::AwaitingApproval if is_promoted => "approved".into(),
        Phase::Baking if is_promoted => "promoted".into(),
        Phase::Updating | Phase::Baking if !standing.has_run => "stopped".into(),
        Phase::Baking if left.is_zero() => "baking, until the gates have passed for the whole time".into(),
        Phase::Baking => format!("baking, {} left", time_left(left)),
        phase => phase.name().to_lowercase().replace('_', " "),
    }
}

/// What a person can do next, if the release waits for one.
fn advice(standing: &Standing) -> Option<String> {
    let journal = standing.journal.as_ref()?;
    if let Some(request) = standing.request {
        return Some(format!("The run has yet to answer a request to {}. If it is dead, ask again.", verb(request)));
    }
    let advice = match (journal.phase, standing.has_run) {
        (Phase::AwaitingApproval, true) => "To go on: rollout promote. To go back: rollout abort.",
        (Phase::AwaitingApproval, false) if !journal.promoted => {
            "To go on: rollout promote, and then pulumi up. To go back: rollout abort."
        }
        (_, true) if journal.is_paused() => "To go on: rollout resume. To go back: rollout abort.",
        (_, true) => return None,
        (Phase::Held, false) => "To go on: fix the release, and run pulumi up. To go back: rollout abort.",
        (Phase::RollingBack, false) => "To finish the rollback: rollout abort, or pulumi up.",
        (Phase::RolledBack, false) => "The next pulumi up closes the release.",
        (_, false) => "To go on: pulumi up. To go back: rollout abort.",
    };
    Some(advice.into())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;
    use crate::fleet::{Group, Vm};
    use crate::release::LastGood;

    fn vm(zone: &str, template: &str, version: &str, action: &str) -> Vm {
        let vm = json!({
            "instance": format!("zones/{zone}/instances/web"), "currentAction": action, "instanceStatus": "RUNNING",
            "version": { "name": version, "instanceTemplate": template },
        });
        serde_json::from_value(vm).unwrap()
    }

    fn baking() -> Standing {
        let journal = Journal {
            release: "0123abcd".into(),
            run: Some("a-run".into()),
            phase: Phase::Baking,
            passed: 1,
            stages: vec![1, 2, 4],
            bakes: vec![60, 600, 300],
            approvals: vec![2],
            bake_ends: Some(Timestamp::from_second(90).unwrap()),
            last_good: LastGood { templates: vec!["v1".into()], version: "\x1b[2J".into(), proactive: true },
            ..Journal::default()
        };
        let new = |zone, action| vm(zone, "v2", "mig-0123abcd", action);
        let old = vm("b", "v1", "\x1b[2J", "NONE");
        let vms = [old.clone(), old, new("a", "NONE"), new("a", "VERIFYING")];
        let group = Group { target_size: 4, ..Group::default() };
        Standing::of("web".into(), &group, Some(journal), &vms, Timestamp::UNIX_EPOCH, Default::default())
    }

    #[test]
    fn a_bake_shows_its_stages_its_time_and_its_vms_and_no_escape_of_a_users() {
        let expected = "\
web
BAKING  release 0123abcd, stage 2/3: 2/4 updated, 1 healthy; at least 7m to go

  ✓ stage 1  1 VM, bake 1m                   passed
  ▶ stage 2  2 VMs, bake 10m, approval       baking, 1m 30s left
  · stage 3  4 VMs, bake 5m

v2, version mig-0123abcd (the release)
  a  ●◐  1 healthy, 1 starting

v1, version  [2J (last good)
  b  ●●  2 healthy";
        assert_eq!(Painter { has_colour: false }.picture(&baking()), expected);
        assert!(Painter { has_colour: true }.picture(&baking()).contains("\x1b[32m●\x1b[0m"));
    }

    #[test]
    fn a_release_whose_journal_and_version_have_gone_was_rolled_back() {
        let closed =
            Standing::of("web".into(), &Group::default(), None, &[], Timestamp::UNIX_EPOCH, Default::default());
        assert_eq!(closed.state, State::Complete);
        let Standing { state, status, .. } = closed.after(&baking());
        assert_eq!((state, status.phase, &*status.release), (State::Failed, Phase::RolledBack, "0123abcd"));
    }
}
