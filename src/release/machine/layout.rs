//! How the group should be set up at one moment of a release, and the patch that gets it there.

use serde_json::{Map as JsonMap, Value as Json, json};

use super::{Command, Machine};
use crate::fleet::{Group, UpdatePolicy, Version};
use crate::release::{Description, Journal, Setup, Surge};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Target,
    LastGood,
}

/// How many of the patches with one side's other settings have been sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SettingsSent {
    pub side: Side,
    pub patches: usize,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub versions: Vec<Version>,
    pub policy: UpdatePolicy,
    /// `None` leaves them as they are.
    pub settings: Option<SettingsSent>,
    /// How many VMs to add for a surge.
    pub growth: usize,
    pub journal: Option<Journal>,
}

impl Layout {
    /// The group as it is, with this journal.
    pub fn unchanged(group: &Group, journal: &Journal) -> Self {
        Self {
            versions: group.versions.clone(),
            policy: group.update_policy,
            settings: None,
            growth: 0,
            journal: Some(journal.clone()),
        }
    }

    /// Google has no stop command: a group stops when it becomes OPPORTUNISTIC.
    pub fn stopped(mut self) -> Self {
        self.policy.is_proactive = false;
        self
    }
}

impl Machine {
    fn setup(&self, side: Side) -> &Setup {
        match side {
            Side::Target => &self.spec.target,
            Side::LastGood => &self.spec.last_good,
        }
    }

    /// The versions and settings of one side, under this policy.
    pub(super) fn layout(&self, side: Side, policy: UpdatePolicy) -> Layout {
        let setup = self.setup(side);
        Layout {
            versions: setup.versions.clone(),
            policy,
            settings: Some(SettingsSent { side, patches: setup.settings.len() }),
            growth: 0,
            journal: Some(self.journal.clone()),
        }
    }

    /// `None` if the group has this layout.
    pub(super) fn patch_towards(&mut self, layout: Layout, group: &Group) -> Option<Command> {
        self.patch_body(layout, group).map(Command::Patch)
    }

    /// Brings the journal up to date, and otherwise leaves the group as it is.
    pub(super) fn wait_unchanged(&mut self, group: &Group) -> Command {
        self.patch_towards(Layout::unchanged(group, &self.journal), group).unwrap_or(Command::Wait)
    }

    pub(super) fn patch_body(&mut self, mut layout: Layout, group: &Group) -> Option<Json> {
        let mut body = JsonMap::new();
        if let Some(SettingsSent { side, patches }) = layout.settings {
            let sent = self.written.settings().filter(|sent| sent.side == side).map_or(0, |sent| sent.patches);
            if sent + 1 < patches {
                let settings = Some(SettingsSent { side, patches: sent + 1 });
                layout = Layout { settings, ..Layout::unchanged(group, &self.journal) };
            }
            body.extend(self.setup(side).settings.get(sent).and_then(Json::as_object).cloned().unwrap_or_default());
        }
        if !group.has_versions(&layout.versions) {
            body.insert("versions".into(), layout.versions.iter().map(Version::to_request).collect());
        }
        self.add_policy(&mut body, &mut layout, group);
        if layout.growth > 0 {
            let extra = self.journal.extra_vms(group.target_size);
            let surge = Surge { size: group.target_size - extra, added: extra + layout.growth };
            if let Some(journal) = &mut layout.journal {
                journal.surge = Some(surge);
            }
            body.insert("targetSize".into(), json!(group.target_size + layout.growth));
        }

        layout.journal = layout.journal.map(Journal::shortened);
        let live = Description::parse(&group.description);
        if live.journal != layout.journal || live.has_line != layout.journal.is_some() {
            body.insert("description".into(), json!(Description::compose(&live.text, layout.journal.as_ref())));
        }
        if body.is_empty() {
            self.written.accept(layout);
            return None;
        }
        body.insert("fingerprint".into(), json!(group.fingerprint));
        self.written.send(layout);
        Some(body.into())
    }

    pub(super) fn add_policy(&mut self, body: &mut JsonMap<String, Json>, layout: &mut Layout, group: &Group) {
        if group.refuses_percentages() {
            let size = group.target_size - self.journal.extra_vms(group.target_size);
            layout.policy = layout.policy.in_counts(size, group.zone_count());
        }
        let members = layout.policy.patch_from(&group.update_policy);
        if members.keys().any(|member| member != "type") {
            self.journal.changed |= Journal::POLICY;
            if let Some(journal) = &mut layout.journal {
                journal.changed |= Journal::POLICY;
            }
        }
        for (member, value) in members {
            body.entry("updatePolicy").or_insert(json!({}))[member] = value;
        }
    }
}
