//! A group as the API returns it: the parts that decide which VMs move.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::policy::AmountReply;
use super::{Amount, GroupStatus, UpdatePolicy, Vm, path_of};
use crate::google::{is_number, last_segment};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Group {
    pub id: String,
    pub fingerprint: String,
    pub description: String,
    pub versions: Vec<Version>,
    pub update_policy: UpdatePolicy,
    pub target_size: usize,
    pub target_pools: Vec<String>,
    /// `None` for a zonal group.
    pub distribution_policy: Option<Distribution>,
    #[serde(skip)]
    pub status: GroupStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Distribution {
    pub zones: Vec<serde::de::IgnoredAny>,
    pub target_shape: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "VersionReply")]
pub struct Version {
    /// Its path from `projects/`.
    pub template: String,
    /// Empty if it has none.
    pub name: String,
    /// `None` for the version that takes the remaining VMs.
    pub size: Option<Amount>,
}

impl Group {
    pub fn from_reply(reply: &Json) -> Result<Self, serde_json::Error> {
        Ok(Self { status: GroupStatus::deserialize(reply)?, ..Self::deserialize(reply)? })
    }

    pub fn zone_count(&self) -> usize {
        self.distribution_policy.as_ref().map_or(1, |policy| policy.zones.len().max(1))
    }

    /// Over how many zones its VMs are spread.
    pub fn zones_in_use(&self) -> usize {
        let has_one = self.distribution_policy.as_ref().is_some_and(|policy| policy.target_shape == "ANY_SINGLE_ZONE");
        if has_one { 1 } else { self.zone_count() }
    }

    /// Whether Google would refuse any patch that leaves a percentage in the update policy.
    pub fn refuses_percentages(&self) -> bool {
        self.distribution_policy.is_some() && self.target_size < super::SMALLEST_FOR_PERCENT
    }

    /// Whether it has just these versions, in any order.
    pub fn has_versions(&self, versions: &[Version]) -> bool {
        let is_live = |version: &Version| self.versions.iter().any(|live| version.is_reported_as(live));
        versions.len() == self.versions.len() && versions.iter().all(is_live)
    }
}

impl Version {
    pub fn is_run_by(&self, vm: &Vm) -> bool {
        self.name == vm.version.name && self.template == vm.template()
    }

    /// Google answers with names where it was given the number of a template or of a project.
    fn is_reported_as(&self, live: &Self) -> bool {
        let template = last_segment(&self.template);
        self.name == live.name
            && self.size == live.size
            && (is_number(template) || template == last_segment(&live.template))
    }

    pub fn to_request(&self) -> Json {
        let mut version = json!({ "instanceTemplate": self.template });
        if !self.name.is_empty() {
            version["name"] = json!(self.name);
        }
        match self.size {
            Some(Amount::Fixed(count)) => version["targetSize"] = json!({ "fixed": count }),
            Some(Amount::Percent(percent)) => version["targetSize"] = json!({ "percent": percent }),
            None => {}
        }
        version
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VersionReply {
    instance_template: String,
    name: String,
    target_size: AmountReply,
}

impl From<VersionReply> for Version {
    fn from(reply: VersionReply) -> Self {
        let template = path_of(&reply.instance_template).to_owned();
        Self { template, name: reply.name, size: reply.target_size.amount() }
    }
}
