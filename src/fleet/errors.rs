//! The errors that Google met while working on a group's VMs, grouped for a person to read.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::vm::VmVersion;
use super::{GroupSettings, path_of, some_of, vms};
use crate::google::last_segment;

/// A grant that the same run made can take this long to reach Compute Engine.
const PERMISSION_DELAY: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Problems {
    pub errors: Vec<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Problem {
    pub code: String,
    pub message: String,
}

/// An entry of `listErrors`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VmError {
    error: Problem,
    pub timestamp: Timestamp,
    #[serde(default)]
    instance_action_details: Details,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Details {
    instance: String,
    version: VmVersion,
}

/// The errors of a group's VMs, by Google's code and message.
#[derive(Default)]
pub struct VmErrors(BTreeMap<(String, String), Occurrences>);

#[derive(Default)]
struct Occurrences {
    /// Empty if it is the whole group's.
    instances: BTreeSet<String>,
    first: Timestamp,
    last: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Quota,
    Stockout,
    Permission,
    /// An organization policy.
    Policy,
    Template,
    Other,
}

impl Problem {
    /// Google's words without the VM's name, so that the same error reads the same for all.
    pub fn reason(&self) -> &str {
        let named = self.message.strip_prefix("Instance '").and_then(|rest| rest.split_once(" failed: "));
        named.map_or(self.message.as_str(), |(_, reason)| reason).trim()
    }

    /// Whether trying again can never help.
    pub fn is_incurable(&self) -> bool {
        cause(&self.code) == Cause::Template
    }

    pub fn advice(&self) -> Option<&'static str> {
        cause(&self.code).advice()
    }
}

impl VmErrors {
    /// Those from `since` on, and of a template that the group still wants.
    pub fn of(errors: &[VmError], since: Timestamp, settings: GroupSettings) -> Self {
        let versions = settings.versions(0);
        let mut summary = Self::default();
        for VmError { error, timestamp, instance_action_details: details } in errors {
            let template = path_of(&details.version.instance_template);
            if *timestamp >= since && (template.is_empty() || versions.iter().any(|one| one.template == Some(template)))
            {
                let new = || Occurrences { instances: BTreeSet::new(), first: *timestamp, last: *timestamp };
                let occurrences = summary.0.entry((error.code.clone(), error.reason().to_owned())).or_insert_with(new);
                occurrences.instances.insert(last_segment(&details.instance).to_owned());
                occurrences.first = occurrences.first.min(*timestamp);
                occurrences.last = occurrences.last.max(*timestamp);
            }
        }
        summary
    }

    /// Sets the errors of the whole group, which name no VM.
    pub fn set_those_of_group(&mut self, problems: &[Problem]) {
        self.0.retain(|_, occurrences| !occurrences.instances.is_empty());
        for problem in problems {
            self.0.entry((problem.code.clone(), problem.reason().to_owned())).or_default();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them will not go away however often Google tries.
    pub fn are_incurable(&self) -> bool {
        self.0.iter().any(|((code, _), occurrences)| match cause(code) {
            Cause::Template | Cause::Policy => true,
            Cause::Permission => occurrences.last.duration_since(occurrences.first) >= PERMISSION_DELAY,
            _ => false,
        })
    }

    /// For each: a key that stays the same as it spreads, and a line that counts and names its VMs.
    pub fn lines(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().map(|((code, reason), Occurrences { instances, .. })| {
            let names = some_of(instances.iter().map(String::as_str));
            let hit =
                if instances.is_empty() { "the group".into() } else { format!("{} ({names})", vms(instances.len())) };
            (reason.as_str(), format!("{code} on {hit}: {reason}"))
        })
    }

    /// The one that hit most VMs, for the status line.
    pub fn headline(&self) -> Option<String> {
        let ((code, reason), occurrences) = self.0.iter().max_by_key(|(_, occurrences)| occurrences.instances.len())?;
        // More follows it in the line.
        let reason = reason.trim_end_matches('.');
        Some(match occurrences.instances.len() {
            0 => format!("{code}: {reason}"),
            count => format!("{} failed: {reason}", vms(count)),
        })
    }

    pub fn advice(&self) -> BTreeSet<&'static str> {
        self.0.keys().filter_map(|(code, _)| cause(code).advice()).collect()
    }
}

fn cause(code: &str) -> Cause {
    let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
    match code {
        _ if has(&["QUOTA", "IP_SPACE_EXHAUSTED"]) => Cause::Quota,
        _ if has(&["RESOURCE_POOL_EXHAUSTED"]) => Cause::Stockout,
        _ if has(&["PERMISSION", "ACCESS_DENIED"]) => Cause::Permission,
        "CONDITION_NOT_MET" => Cause::Policy,
        "RESOURCE_NOT_FOUND" | "INVALID_FIELD_VALUE" | "UNSUPPORTED_OPERATION" => Cause::Template,
        _ => Cause::Other,
    }
}

impl Cause {
    fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::Quota => "Raise or free that quota, or lower the size or the surge. Google keeps trying.",
            Self::Stockout => "Wait for capacity, or use another zone or machine type. Google keeps trying.",
            Self::Permission => "Grant that access to the project's Google APIs service agent, which creates the VMs.",
            Self::Policy => "Change the template to meet that organization policy, or ask for an exception.",
            Self::Template => "Correct what Google names in the template, or go back to the previous one.",
            Self::Other => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Value;

    fn summary(errors: &[(&str, &str, &str, i64)]) -> VmErrors {
        let error = |(vm, template, code, second): &(&str, &str, &str, i64)| {
            serde_json::from_value(json!({
                "error": { "code": code, "message": format!("Instance '{vm}' creation failed: No.") },
                "timestamp": Timestamp::from_second(*second).unwrap(),
                "instanceActionDetails": { "instance": vm, "version": { "instanceTemplate": template } },
            }))
            .unwrap()
        };
        let group = Value::from(json!({ "versions": [{ "instanceTemplate": "new" }] }));
        VmErrors::of(
            &errors.iter().map(error).collect::<Vec<_>>(),
            Timestamp::from_second(100).unwrap(),
            GroupSettings(&group),
        )
    }

    #[test]
    fn errors_are_grouped_by_vm_and_those_of_the_past_are_dropped() {
        let quota = |vm, second| (vm, "new", "QUOTA_EXCEEDED", second);
        let found = summary(&[
            quota("a", 101),
            quota("a", 102),
            quota("b", 102),
            quota("c", 99),
            ("d", "old", "RESOURCE_NOT_FOUND", 103),
        ]);
        assert_eq!(found.lines().map(|(_, line)| line).collect::<Vec<_>>(), ["QUOTA_EXCEEDED on 2 VMs (a, b): No."]);
        assert!(!found.are_incurable());
    }

    #[test]
    fn a_missing_permission_is_incurable_only_once_a_grant_would_have_arrived() {
        let denied = |second| ("a", "new", "PERMISSIONS_ERROR", second);
        assert!(!summary(&[denied(100), denied(200)]).are_incurable());
        assert!(summary(&[denied(100), denied(220)]).are_incurable());
    }
}
