//! Whether the group is still as this run left it, or someone else has stepped in.

use super::layout::{Layout, SettingsSent};
use super::{Ending, Machine};
use crate::fleet::{Group, UpdatePolicy, Version};
use crate::release::operator::policy_with_request;
use crate::release::{Description, Journal};

/// What this run has written to the group.
#[derive(Default)]
pub struct Written {
    /// `None` until the run has taken the group over.
    known: Option<Layout>,
    /// The patches that have been sent since. Their fingerprint lets at most one of them land.
    unconfirmed: Vec<Layout>,
    settings: Option<SettingsSent>,
    /// The run that had the group before this one.
    pub earlier_run: Option<String>,
    pub may_have_landed: bool,
}

impl Written {
    pub fn send(&mut self, layout: Layout) {
        self.unconfirmed.push(layout);
    }

    /// The group has this layout.
    pub fn accept(&mut self, layout: Layout) {
        self.settings = layout.settings.or(self.settings);
        self.known = Some(layout);
    }

    /// The last patch has succeeded. Returns whether it closed the release.
    pub fn confirm_last(&mut self) -> bool {
        let Some(layout) = self.unconfirmed.pop() else { return false };
        let closes = layout.journal.is_none();
        self.confirm(layout);
        closes
    }

    fn confirm(&mut self, layout: Layout) {
        self.unconfirmed.clear();
        self.may_have_landed = true;
        self.accept(layout);
    }

    pub fn has_taken_over(&self) -> bool {
        self.known.is_some()
    }

    /// Whether the group has the versions and the policy of a patch that is in doubt.
    pub fn may_have_given(&self, group: &Group) -> bool {
        self.unconfirmed.iter().any(|sent| has_shape(group, sent))
    }

    pub fn settings(&self) -> Option<SettingsSent> {
        self.settings
    }

    /// Whether a patch is on its way, or was when we last heard.
    pub fn is_in_doubt(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    pub fn may_be_proactive(&self) -> bool {
        self.known.iter().chain(&self.unconfirmed).any(|layout| layout.policy.is_proactive)
    }

    pub fn journal(&self) -> Option<&Journal> {
        self.known.as_ref()?.journal.as_ref()
    }

    /// Forgets the journal that we left on the group. Returns whether there was one.
    pub fn take_journal(&mut self) -> bool {
        self.known.as_mut().and_then(|known| known.journal.take()).is_some()
    }

    /// If the journal is lost before the earlier run has seen it, that run writes its own again. Then this forgets all
    /// that it knew, so as to take the group over once more. Returns whether that has happened.
    pub fn find_displaced(&mut self, live: &Description) -> bool {
        let run = live.journal.as_ref().and_then(|journal| journal.run.as_ref());
        let is_displaced = self.known.is_some() && run.is_some() && run == self.earlier_run.as_ref();
        if is_displaced {
            self.known = None;
            self.unconfirmed.clear();
        }
        is_displaced
    }

    /// Finds the patch that landed although we did not hear so. Returns whether there was one.
    fn find_landed(&mut self, group: &Group, live: &Description) -> bool {
        let has_landed = |sent: &Layout| match &self.known {
            // Someone has erased the journal, and only the size still shows the surge.
            _ if live.journal.is_none() && has_grown_by(group, sent) => true,
            Some(known) if known.journal != sent.journal && live.journal == sent.journal => true,
            Some(known) => has_shape(group, sent) && !has_shape(group, known),
            None => is_same_run(live.journal.as_ref(), sent.journal.as_ref()),
        };
        let landed = self.unconfirmed.iter().rev().find(|sent| has_landed(sent)).cloned();
        let Some(layout) = landed else { return false };
        self.confirm(layout);
        true
    }
}

fn is_same_run(live: Option<&Journal>, sent: Option<&Journal>) -> bool {
    live.zip(sent).is_some_and(|(live, sent)| sent.run.is_some() && live.run == sent.run)
}

fn has_grown_by(group: &Group, layout: &Layout) -> bool {
    let surge = layout.journal.as_ref().and_then(|journal| journal.surge).filter(|_| layout.growth > 0);
    surge.is_some_and(|surge| group.target_size == surge.size + surge.added)
}

fn has_shape(group: &Group, layout: &Layout) -> bool {
    group.has_versions(&layout.versions) && group.update_policy == layout.policy
}

/// How a run ends that expects these versions, and the type of this policy, if the group has others.
pub fn change_by_others(group: &Group, versions: &[Version], policy: UpdatePolicy) -> Option<Ending> {
    if !group.has_versions(versions) {
        return Some(Ending::Overruled("changed the group's versions".into()));
    }
    let is_proactive = group.update_policy.is_proactive;
    let kind = if is_proactive { "PROACTIVE" } else { "OPPORTUNISTIC" };
    (is_proactive != policy.is_proactive).then(|| Ending::Overruled(format!("made the update policy {kind}")))
}

impl Machine {
    /// How the run must end, if the group is no longer ours. Others' changes to the rest of the policy are kept.
    pub(super) fn check_ownership(&mut self, group: &Group, live: &Description) -> Option<Ending> {
        if self.written.find_landed(group, live) {
            self.command_error = None;
        }
        let Some(known) = &mut self.written.known else { return self.check_takeover(group, live) };

        let own_run = known.journal.as_ref().and_then(|journal| journal.run.as_ref());
        // Once this run has let go, any other journal is that of a run or a command that has come and gone.
        let is_others = |journal: &Journal| match own_run {
            Some(_) => journal.run.as_ref() != own_run,
            None => journal.run.is_some() || known.journal.as_ref().is_some_and(|own| own != journal),
        };
        if live.journal.as_ref().is_some_and(is_others) {
            return Some(Ending::TakenOver);
        }
        if let Some(request) = live.journal.as_ref().and_then(|journal| journal.request) {
            // The patch that brought the request may have changed the policy, which is no change to keep.
            let expected = policy_with_request(request, known.policy, group, self.journal.extra_vms(group.target_size));
            if expected == group.update_policy {
                known.policy = expected;
                self.journal.changed |= live.journal.as_ref().map_or(0, |journal| journal.changed & Journal::POLICY);
            }
        }
        if let Some(ending) = change_by_others(group, &known.versions, known.policy) {
            return Some(ending);
        }
        self.target_policy.adopt_changes(&known.policy, &group.update_policy);
        self.good_policy.adopt_changes(&known.policy, &group.update_policy);
        known.policy = group.update_policy;
        None
    }
}
