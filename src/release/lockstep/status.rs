//! How a fleet's release stands, from how each group's does. No I/O.

use crate::release::{Phase, Status};

#[derive(Clone, Debug, Default)]
pub struct GroupStatus {
    pub wave: usize,
    pub status: Status,
    /// For other groups.
    pub is_waiting: bool,
    /// The fleet has failed because of this group.
    pub is_cause: bool,
}

/// The group whose stage stands for the fleet's, and the status with the VMs of all. `groups` are in the order of
/// their waves. `None` if there are none.
pub fn fleet_status(groups: &[GroupStatus]) -> Option<(usize, Status)> {
    let is_at_work = |group: &GroupStatus| !group.is_waiting && group.status.phase != Phase::Complete;
    let has_vms = |group: &GroupStatus| group.status.updated > 0;
    let lead = (groups.iter().position(|group| group.is_cause))
        .or_else(|| groups.iter().position(is_at_work))
        .or_else(|| groups.iter().rposition(has_vms))
        .or(groups.len().checked_sub(1))?;

    let any_has = |phase: &Phase| groups.iter().any(|group| group.status.phase == *phase);
    let unclosed = groups.iter().map(|group| group.status.phase).find(|phase| !phase.is_closed());
    let own = groups[lead].status.phase;
    let phase = [Phase::RollingBack, Phase::Held].into_iter().find(any_has).or(unclosed.filter(|_| own.is_closed()));
    let sum = |count: fn(&Status) -> usize| groups.iter().map(|group| count(&group.status)).sum();
    let status = Status {
        phase: phase.unwrap_or(own),
        updated: sum(|status| status.updated),
        healthy: sum(|status| status.healthy),
        total: sum(|status| status.total),
        ..groups[lead].status.clone()
    };
    Some((lead, status))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(phase: Phase, updated: usize, is_waiting: bool) -> GroupStatus {
        GroupStatus {
            status: Status { phase, updated, total: 4, ..Status::default() },
            is_waiting,
            ..GroupStatus::default()
        }
    }

    #[test]
    fn the_first_group_at_work_leads_and_the_vms_of_all_count() {
        let groups = [group(Phase::Baking, 4, true), group(Phase::Updating, 1, false), group(Phase::Updating, 0, true)];
        let (lead, status) = fleet_status(&groups).unwrap();
        assert_eq!((lead, status.phase, status.updated, status.total), (1, Phase::Updating, 5, 12));
    }

    #[test]
    fn a_fleet_is_not_rolled_back_while_one_group_is_not() {
        let cause = GroupStatus { is_cause: true, ..group(Phase::RolledBack, 0, false) };
        for phase in [Phase::Held, Phase::RollingBack, Phase::Interrupted, Phase::RolledBack] {
            let (lead, status) = fleet_status(&[group(phase, 4, false), cause.clone()]).unwrap();
            assert_eq!((lead, status.phase), (1, phase));
        }
    }
}
