//! The way back to the last good configuration: only VMs that a release has reached are touched.

use super::batch::Room;
use super::release::release_of;
use super::stages::Pacing;
use super::{Advance, Limits, Look, Pool, Step, Vm, vms};
use crate::runtime::span;

pub struct Retreat {
    limits: Limits,
    advance: Advance,
    calm_looks: usize,
    pub summary: String,
}

impl Retreat {
    pub fn new(limits: Limits) -> Self {
        Self { limits, advance: Advance::default(), calm_looks: 0, summary: String::new() }
    }

    /// The live group has the good versions again. If it is PROACTIVE, Google moves the VMs.
    pub fn next(&mut self, look: &Look) -> Step {
        let (versions, size) = (look.live.versions(0), look.live.size(Pool::Running).unwrap_or_default());
        let is_stray = |vm: &&Vm| {
            vm.pool().is_some()
                && vm.version_name().and_then(release_of).is_some()
                && !versions.iter().any(|good| good.is_run_by(vm))
        };
        let strays: Vec<_> = look.vms.iter().filter(is_stray).collect();
        let busy = look.vms.iter().filter(|vm| !vm.is_idle()).count();
        let serving = look.vms.iter().filter(|vm| vm.is_serving()).count();
        self.summary = format!("rolling back: {} to go, {serving}/{size} healthy", vms(strays.len()));

        self.calm_looks = if strays.is_empty() && busy == 0 && serving >= size { self.calm_looks + 1 } else { 0 };
        if self.calm_looks > 1 {
            return Step::Done;
        }
        let distance = 2 * strays.len() + size.saturating_sub(serving);
        let stagnant = self.advance.stagnant_for(-(distance as i64), look.now);
        // Looks can be further apart than the deadline, and a calm one only awaits the next.
        if self.calm_looks == 0 && stagnant >= self.limits.progress_deadline {
            return Step::Fail(format!(
                "nothing has advanced for {} ({})",
                span(self.limits.progress_deadline),
                self.summary
            ));
        }
        let batch = Room { vms: look.vms, size, limit: self.limits.batch.max(1) }.pick(
            &strays,
            strays.len(),
            &Pacing::default(),
        );
        match look.live.is_proactive() || batch.is_empty() {
            true => Step::Wait,
            false => Step::Name(batch.iter().map(|vm| vm.instance.clone()).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::rollout::Settings;

    #[test]
    fn a_group_that_has_come_to_rest_does_not_fail_for_how_late_it_was_seen() {
        let vm =
            |action| serde_json::from_value(json!({ "currentAction": action, "instanceStatus": "RUNNING" })).unwrap();
        let (vms, live): ([Vm; 2], _) = ([vm("NONE"), vm("DELETING")], json!({ "targetSize": 1 }).into());
        let progress_deadline = Duration::from_secs(60);
        let steps = |counts: [usize; 3]| {
            let mut retreat = Retreat::new(Limits { max_unhealthy: 0, progress_deadline, batch: 1, approval: None });
            let looks = (0..).zip(counts).map(|(index, count)| Look {
                live: Settings(&live),
                vms: &vms[..count],
                now: 2 * progress_deadline * index,
                urls_pass: true,
            });
            looks.map(|look| retreat.next(&look)).collect::<Vec<_>>()
        };
        assert_eq!(steps([2, 1, 1]), [Step::Wait, Step::Wait, Step::Done]);
        assert!(matches!(steps([2, 2, 2])[1], Step::Fail(_)));
    }
}
