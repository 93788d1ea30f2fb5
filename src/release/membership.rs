//! The line in a group's description that says which fleet releases it. It keeps a second fleet away, and leads the
//! `rollout` command from any group to the others.

use serde::{Deserialize, Serialize};

use super::journal::take_line;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Membership {
    /// The FleetRollout's id.
    pub fleet: String,
    /// From 1.
    pub wave: usize,
    /// If the fleet has several projects: the one after the group's own. The last leads back to the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_project: Option<String>,
}

impl Membership {
    pub const MARKER: &str = "[mig-fleet]";

    /// The `text` of a description without the line, and what the line says unless it is damaged.
    pub fn split(text: &str) -> (String, Option<Self>) {
        let (rest, line) = take_line(text, Self::MARKER);
        (rest, line.and_then(|line| serde_json::Deserializer::from_str(line).into_iter().next()?.ok()))
    }

    /// Of a whole description.
    pub fn find(description: &str) -> Option<Self> {
        Self::split(description).1
    }

    pub fn join(text: &str, membership: Option<&Self>) -> String {
        let Some(membership) = membership else { return text.to_owned() };
        let separator = if text.is_empty() { "" } else { "\n" };
        format!("{text}{separator}{} {}", Self::MARKER, serde_json::json!(membership))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::release::{Description, Journal};

    #[test]
    fn the_text_the_line_and_the_journal_come_apart_also_after_an_edit_on_one_line() {
        let membership = Membership { fleet: "release-0123abcd".into(), wave: 2, next_project: Some("shop".into()) };
        let journal = Journal { release: "0123abcd".into(), ..Journal::default() };
        for text in ["", "web"] {
            let whole = Description::compose(&Membership::join(text, Some(&membership)), Some(&journal));
            for whole in [whole.replace('\n', " "), whole] {
                let parsed = Description::parse(&whole);
                assert_eq!(parsed.journal.as_ref(), Some(&journal));
                assert_eq!(Membership::split(&parsed.text), (text.into(), Some(membership.clone())));
                assert_eq!(Membership::find(&whole).as_ref(), Some(&membership));
            }
        }
    }
}
