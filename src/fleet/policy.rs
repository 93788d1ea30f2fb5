//! A group's update policy, and the budget that follows from it.

use serde::Deserialize;
use serde_json::{Map as JsonMap, Value as Json, json};

use super::Action;

/// Google takes no percentage for a regional group of fewer VMs.
pub const SMALLEST_FOR_PERCENT: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Fixed(usize),
    Percent(usize),
}

/// How many VMs an update may add for a time, and how many it may take down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub surge: usize,
    pub unavailable: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(from = "PolicyReply")]
pub struct UpdatePolicy {
    pub is_proactive: bool,
    pub minimal_action: Action,
    pub most_disruptive_action: Option<Action>,
    /// A replaced VM keeps its name, so it cannot have a substitute beside it.
    pub recreates: bool,
    pub surge: Amount,
    pub unavailable: Amount,
    pub min_ready_sec: u32,
}

impl Amount {
    /// A percentage of `size` rounds down.
    pub fn at_most_of(self, size: usize) -> usize {
        self.count(size, 1, |hundredths| hundredths / 100)
    }

    /// Each zone takes its own percentage, rounded with `round`.
    fn count(self, size: usize, zones: usize, round: fn(usize) -> usize) -> usize {
        let zone_size = |zone: usize| size / zones + usize::from(zone < size % zones);
        match self {
            Self::Fixed(count) => count,
            Self::Percent(percent) => (0..zones).map(|zone| round(zone_size(zone).saturating_mul(percent))).sum(),
        }
    }

    /// The member that is not in use is null, so that a patch clears it.
    fn to_patch(self) -> Json {
        match self {
            Self::Fixed(count) => json!({ "fixed": count, "percent": null }),
            Self::Percent(percent) => json!({ "fixed": null, "percent": percent }),
        }
    }
}

impl Budget {
    /// How many VMs can be on their way at once, if no more may be missing than the budget allows.
    pub fn window(self) -> usize {
        if self.unavailable > 0 { self.unavailable } else { self.surge.max(1) }
    }

    /// What we allow ourselves when we name VMs: we surge only if we may take none down. `most_unavailable` is a
    /// limit that replaces the policy's.
    pub fn by_name(self, most_unavailable: Option<usize>, can_surge: bool) -> Self {
        let unavailable = most_unavailable.unwrap_or(self.unavailable);
        if unavailable == 0 && self.surge > 0 && can_surge {
            return Self { surge: self.surge, unavailable };
        }
        // A percentage can round down to nothing, and a way back must stay open.
        Self { surge: 0, unavailable: unavailable.max(1) }
    }
}

impl UpdatePolicy {
    /// For `size` running VMs that are spread over `zones`.
    pub fn budget(&self, size: usize, zones: usize) -> Budget {
        let surge = self.surge.count(size, zones, |hundredths| hundredths.div_ceil(100));
        let unavailable = self.unavailable.count(size, zones, |hundredths| hundredths / 100);
        // Google never rounds so far that it could not go on.
        let is_rounded_away = surge == 0 && unavailable == 0 && self.unavailable != Amount::Fixed(0);
        Budget { surge, unavailable: if is_rounded_away { zones } else { unavailable } }
    }

    /// The same budget without percentages. A regional count must be 0, or at least one a zone.
    pub fn in_counts(self, size: usize, zones: usize) -> Self {
        let as_count = |amount: Amount, count: usize| match amount {
            Amount::Percent(_) if count == 0 => Amount::Fixed(0),
            Amount::Percent(_) => Amount::Fixed(count.max(zones)),
            fixed => fixed,
        };
        // Any percentage of an empty group is 0, and Google refuses a policy that allows nothing.
        let Budget { surge, unavailable } = self.budget(size.max(1), zones);
        let unavailable = if self.minimal_action == Action::Restart { unavailable.max(1) } else { unavailable };
        Self { surge: as_count(self.surge, surge), unavailable: as_count(self.unavailable, unavailable), ..self }
    }

    /// Takes over each member but the type that is different in `after` from what it was in `before`.
    pub fn adopt_changes(&mut self, before: &Self, after: &Self) {
        fn adopt<T: Copy + PartialEq>(own: &mut T, before: T, after: T) {
            if before != after {
                *own = after;
            }
        }
        adopt(&mut self.minimal_action, before.minimal_action, after.minimal_action);
        adopt(&mut self.most_disruptive_action, before.most_disruptive_action, after.most_disruptive_action);
        adopt(&mut self.recreates, before.recreates, after.recreates);
        adopt(&mut self.surge, before.surge, after.surge);
        adopt(&mut self.unavailable, before.unavailable, after.unavailable);
        adopt(&mut self.min_ready_sec, before.min_ready_sec, after.min_ready_sec);
    }

    /// The members of a patch that turns `live` into this policy.
    pub fn patch_from(&self, live: &Self) -> JsonMap<String, Json> {
        if self == live {
            return JsonMap::new();
        }
        let changed = self.members().into_iter().zip(live.members()).filter(|(own, live)| own != live);
        changed.map(|((name, value), _)| (name.to_owned(), value)).collect()
    }

    fn members(&self) -> [(&'static str, Json); 7] {
        [
            ("type", json!(if self.is_proactive { "PROACTIVE" } else { "OPPORTUNISTIC" })),
            ("minimalAction", json!(self.minimal_action)),
            ("mostDisruptiveAllowedAction", json!(self.most_disruptive_action)),
            ("replacementMethod", json!(if self.recreates { "RECREATE" } else { "SUBSTITUTE" })),
            ("maxSurge", self.surge.to_patch()),
            ("maxUnavailable", self.unavailable.to_patch()),
            ("minReadySec", json!(self.min_ready_sec)),
        ]
    }
}

impl Default for UpdatePolicy {
    fn default() -> Self {
        PolicyReply::default().into()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PolicyReply {
    r#type: String,
    minimal_action: Option<Action>,
    most_disruptive_allowed_action: Option<Action>,
    replacement_method: String,
    max_surge: AmountReply,
    max_unavailable: AmountReply,
    min_ready_sec: u32,
}

#[derive(Default, Deserialize)]
pub(super) struct AmountReply {
    fixed: Option<u32>,
    percent: Option<u32>,
}

impl AmountReply {
    pub fn amount(&self) -> Option<Amount> {
        let percent = self.percent.map(|percent| Amount::Percent(percent as usize));
        percent.or(self.fixed.map(|count| Amount::Fixed(count as usize)))
    }
}

impl From<PolicyReply> for UpdatePolicy {
    fn from(reply: PolicyReply) -> Self {
        Self {
            is_proactive: reply.r#type == "PROACTIVE",
            minimal_action: reply.minimal_action.unwrap_or(Action::Replace),
            most_disruptive_action: reply.most_disruptive_allowed_action,
            recreates: reply.replacement_method == "RECREATE",
            surge: reply.max_surge.amount().unwrap_or(Amount::Fixed(1)),
            unavailable: reply.max_unavailable.amount().unwrap_or(Amount::Fixed(1)),
            min_ready_sec: reply.min_ready_sec,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percents(surge: usize, unavailable: usize) -> UpdatePolicy {
        UpdatePolicy { surge: Amount::Percent(surge), unavailable: Amount::Percent(unavailable), ..Default::default() }
    }

    #[test]
    fn each_zone_rounds_its_surge_up_and_its_unavailable_vms_down() {
        assert_eq!(percents(10, 30).budget(12, 3), Budget { surge: 3, unavailable: 3 });
        assert_eq!(percents(10, 10).budget(12, 3), Budget { surge: 3, unavailable: 0 });
        assert_eq!(percents(0, 10).budget(12, 3), Budget { surge: 0, unavailable: 3 });
    }

    #[test]
    fn counts_in_place_of_percentages_are_ones_that_a_regional_group_takes() {
        let counted = percents(10, 10).in_counts(2, 3);
        assert_eq!((counted.surge, counted.unavailable), (Amount::Fixed(3), Amount::Fixed(0)));
        let patch = json!(counted.patch_from(&percents(10, 10)));
        assert_eq!(patch["maxSurge"], json!({ "fixed": 3, "percent": null }));
        assert!(patch.get("type").is_none());
    }

    #[test]
    fn the_counts_of_an_empty_group_still_let_a_vm_move() {
        let policy = UpdatePolicy { unavailable: Amount::Fixed(0), ..percents(40, 0) };
        assert_eq!(policy.in_counts(0, 3).surge, Amount::Fixed(3));
    }
}
