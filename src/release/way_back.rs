//! Whether a release goes back to something that was good before, and what that spares it. No I/O.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::digest;

/// The largest `rollbackWindow`.
pub const REMEMBERED_CONTENTS: usize = 20;

/// What a release brings to a VM, whatever its template is called. Each part is a digest, or `None` if it is not known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Content {
    /// Of the template's properties as Google has them.
    pub template: Option<String>,
    /// Of the inputs from which a program makes the template. A preview has only these for one that is yet to be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// Of the all-instances config.
    pub config: Option<String>,
}

impl Content {
    /// `properties` are as the API returns them, or null.
    pub fn digest_of(properties: &Json) -> Option<String> {
        properties.is_object().then(|| digest(&canonical(properties, false).to_string()))
    }

    /// False unless it is known.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let same_template = match (&self.template, &other.template) {
            (Some(own), Some(other)) => own == other,
            _ => self.inputs.is_some() && self.inputs == other.inputs,
        };
        same_template && self.config.is_some() && self.config == other.config
    }
}

/// Without what Google may report otherwise for the same template. Only disks and interfaces have an order that matters.
fn canonical(value: &Json, keeps_order: bool) -> Json {
    match value {
        Json::Object(members) => {
            let members = members.iter().filter(|(key, _)| !(*key == "fingerprint" && value.get("kind").is_some()));
            let is_ordered = |key: &str| matches!(key, "disks" | "networkInterfaces");
            members.map(|(key, member)| (key, canonical(member, is_ordered(key)))).collect()
        }
        Json::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|item| canonical(item, false)).collect();
            if !keeps_order {
                items.sort_by_cached_key(Json::to_string);
            }
            items.into()
        }
        other => other.clone(),
    }
}

/// Why a release counts as going back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WayBack {
    /// After a release that failed or was given up, the program has the last good content again, in another template.
    Restore,
    /// The operator says so.
    Declared,
    /// It has the content of a good release within `rollbackWindow`.
    InWindow,
    /// It has the content of an earlier good release, but nothing lets it skip a gate.
    Recognized,
}

impl WayBack {
    pub fn skips_bakes_and_checks(self) -> bool {
        self != Self::Recognized
    }

    /// Then a failure also holds, since a rollback would go to the release that is being left.
    pub fn skips_approvals(self) -> bool {
        matches!(self, Self::Restore | Self::Declared)
    }
}

/// The contents of the good releases before the current one, the latest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoodContents(Vec<Content>);

impl GoodContents {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` unless a change from `current` to `desired` is a return to one of them.
    pub fn way_back(&self, current: &Content, desired: &Content, window: usize) -> Option<WayBack> {
        let place = self.0.iter().position(|earlier| earlier.is_same_as(desired))?;
        let way_back = if place < window { WayBack::InWindow } else { WayBack::Recognized };
        (!current.is_same_as(desired)).then_some(way_back)
    }

    /// `new` has taken the place of `old`, which is no longer good if that was a way back. Nor is any that it went back past.
    pub fn complete(&mut self, old: &Content, new: &Content, is_way_back: bool) {
        if let Some(place) = self.0.iter().position(|earlier| earlier.is_same_as(new)) {
            self.0.drain(..place);
        }
        self.0.retain(|earlier| !earlier.is_same_as(new) && !earlier.is_same_as(old));
        if !is_way_back && !old.is_same_as(new) {
            self.0.insert(0, old.clone());
            self.0.truncate(REMEMBERED_CONTENTS);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn content(name: &str) -> Content {
        Content { template: Some(name.into()), inputs: None, config: Some("none".into()) }
    }

    fn after(releases: &[&str]) -> GoodContents {
        let mut good = GoodContents::default();
        for pair in releases.windows(2) {
            good.complete(&content(pair[0]), &content(pair[1]), false);
        }
        good
    }

    #[test]
    fn the_window_counts_good_releases_before_the_current_one_and_no_repeat_of_it() {
        let good = after(&["a", "b", "c", "c"]);
        let way_back = |name, window| good.way_back(&content("c"), &content(name), window);
        assert_eq!([way_back("b", 1), way_back("a", 2)], [Some(WayBack::InWindow); 2]);
        assert_eq!([way_back("b", 0), way_back("a", 1)], [Some(WayBack::Recognized); 2]);
        assert_eq!([way_back("c", 9), way_back("d", 9)], [None; 2]);
    }

    #[test]
    fn a_release_that_was_rolled_back_from_is_no_longer_good() {
        let mut good = after(&["a", "b", "c"]);
        good.complete(&content("c"), &content("b"), true);
        assert_eq!(good.way_back(&content("b"), &content("c"), 9), None);
        assert_eq!(good.way_back(&content("b"), &content("a"), 1), Some(WayBack::InWindow));

        let mut good = after(&["a", "b", "c"]);
        good.complete(&content("c"), &content("a"), true);
        assert!(good.is_empty());
    }

    #[test]
    fn what_is_not_known_is_never_the_same_and_google_outweighs_the_inputs() {
        assert!(!Content::default().is_same_as(&Content::default()));
        let made_from = |template: Option<&str>| Content {
            template: template.map(Into::into),
            inputs: Some("inputs".into()),
            ..content("")
        };
        assert!(made_from(None).is_same_as(&made_from(Some("a"))));
        assert!(!made_from(Some("b")).is_same_as(&made_from(Some("a"))));
    }

    #[test]
    fn the_order_of_disks_counts_and_that_of_metadata_does_not() {
        let of = |disks: [&str; 2], items: [&str; 2], fingerprint: &str| {
            let metadata = json!({ "kind": "compute#metadata", "fingerprint": fingerprint, "items": items });
            Content::digest_of(&json!({ "disks": disks, "metadata": metadata }))
        };
        assert_eq!(of(["a", "b"], ["x", "y"], "1"), of(["a", "b"], ["y", "x"], "2"));
        assert_ne!(of(["a", "b"], ["x", "y"], "1"), of(["b", "a"], ["x", "y"], "1"));
    }
}
