//! What `MIG_ROLLOUT` asks of this run.

use crate::google::Address;
use crate::lifecycle::{Context, Error};

pub const VARIABLE: &str = "MIG_ROLLOUT";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Switches {
    pub retry: bool,
    pub skip_bake: bool,
    pub rollback: bool,
    /// Some word is limited to another group, which may be a typing error.
    pub names_other_group: bool,
}

impl Switches {
    pub fn for_group(context: &Context, group: &Address) -> Result<Self, Error> {
        let text = (context.environment)(VARIABLE).unwrap_or_default();
        Self::parse(&text, &[&context.logical_name, &group.name, &group.id()]).map_err(Error::Halted)
    }

    /// A word that names a group counts only if that is one of `names`.
    fn parse(text: &str, names: &[&str]) -> Result<Self, String> {
        let text = text.split(':').map(str::trim).collect::<Vec<_>>().join(":");
        let mut switches = Self::default();
        for item in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty()) {
            let (word, group) = item.split_once(':').map_or((item, None), |(word, group)| (word, Some(group)));
            let switch = match word.to_ascii_lowercase().replace('_', "-").as_str() {
                _ if group == Some("") => return Err(format!("{VARIABLE} has no group after {item:?}")),
                "retry" => &mut switches.retry,
                "skip-bake" => &mut switches.skip_bake,
                "rollback" => &mut switches.rollback,
                _ => {
                    return Err(format!(
                        "{VARIABLE} must be retry, skip-bake, rollback, or several with commas between, and not \
                         {word:?}. To limit a word to one group, write it as in skip-bake:web"
                    ));
                }
            };
            let applies = group.is_none_or(|group| names.contains(&group));
            *switch |= applies;
            switches.names_other_group |= !applies;
        }
        Ok(switches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_with_a_group_counts_for_that_group_alone() {
        for text in ["retry,skip-bake:web,rollback:db", " Retry, SKIP_BAKE: web-1a2b3c4\trollback :db\n"] {
            let expected = Switches { retry: true, skip_bake: true, rollback: false, names_other_group: true };
            assert_eq!(Switches::parse(text, &["web", "web-1a2b3c4"]), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_wrong_word_is_refused_also_if_it_is_for_another_group() {
        for text in ["roll-back", "skipbake:db", "rollback:", "rollback:web,db"] {
            assert!(Switches::parse(text, &["web"]).is_err(), "{text}");
        }
    }
}
