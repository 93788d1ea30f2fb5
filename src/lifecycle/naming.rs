//! Names for resources that the program leaves unnamed.

use super::NAME;
use crate::property::{Property, Shaped, Type};
use crate::value::Value;

pub(super) const LONGEST_NAME: usize = 63;
const SUFFIX_DIGITS: usize = 7;
const DIGITS_AFTER_PREFIX: usize = 9;

static PREFIX: Shaped = Shaped::new(
    "[a-z][-a-z0-9]{0,53}",
    "1 to 54 lower-case letters, digits and hyphens that start with a letter, such as web-",
);

pub fn name_prefix_row() -> Property {
    let description = "The start of a generated name. Each replacement gets a new ending.";
    let row = Property::new("namePrefix", Type::Formatted(&PREFIX), description);
    row.client_side().excludes(&["name"]).replaces().keeps_live().always()
}

pub struct Naming {
    /// The same seed must give the same name, or a saved plan could not be followed.
    pub seed: Vec<u8>,
    pub mode: NamingMode,
}

/// The stack's `pulumi:autonaming` setting, as it applies to one resource.
pub enum NamingMode {
    Random,
    Proposed(String),
    Enforced(String),
    Disabled,
}

impl Naming {
    /// A valid name, or what to tell the user.
    pub(super) fn name(&self, logical_name: &str, longest: usize) -> Result<String, String> {
        match &self.mode {
            NamingMode::Random => Ok(made_valid(&format!("{logical_name}-{}", self.digits(SUFFIX_DIGITS)), longest)),
            NamingMode::Proposed(name) | NamingMode::Enforced(name) if NAME.matches(name) && name.len() <= longest => {
                Ok(name.clone())
            }
            NamingMode::Proposed(name) => Ok(made_valid(name, longest)),
            NamingMode::Enforced(_) => Err(format!(
                "is not set, and the name that pulumi:autonaming enforces is not one that Google takes: 1 to \
                 {longest} lower-case letters, digits and hyphens. Set name, or change the pattern"
            )),
            NamingMode::Disabled => Err("is required, since pulumi:autonaming is disabled for this resource".into()),
        }
    }

    /// Whether it gives this very name again, as a pattern without a random part does.
    pub(super) fn repeats(&self, name: &Value) -> bool {
        matches!(&self.mode, NamingMode::Proposed(own) | NamingMode::Enforced(own) if name.is(own))
    }

    /// A `namePrefix` is the program's own choice, so it wins over the stack's setting.
    pub(super) fn prefixed(&self, prefix: &Value) -> Value {
        prefix.as_str().map_or(Value::Unknown, |prefix| format!("{prefix}{}", self.digits(DIGITS_AFTER_PREFIX)).into())
    }

    fn digits(&self, count: usize) -> String {
        let bytes = self.seed.iter().copied().chain(std::iter::repeat_with(|| fastrand::u8(..)));
        bytes.take(count).map(|byte| format!("{:x}", byte % 16)).collect()
    }
}

/// Whether `name` has the form that a resource gets by default.
pub(super) fn looks_generated(name: &str, logical_name: &str, longest: usize) -> bool {
    let is_suffix = |text: &str| text.len() == SUFFIX_DIGITS && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let suffix = name.rsplit('-').next().filter(|suffix| is_suffix(suffix));
    suffix.is_some_and(|suffix| made_valid(&format!("{logical_name}-{suffix}"), longest) == name)
}

/// A name that is too long loses its middle, since its end is what makes it unique.
fn made_valid(wish: &str, longest: usize) -> String {
    let words: Vec<_> = wish.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let lead = words.first().is_none_or(|word| word.starts_with(|c: char| c.is_ascii_digit())).then_some("mig");
    let mut name = lead.into_iter().chain(words).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let kept_end = SUFFIX_DIGITS + 1;
    if name.len() > longest {
        name.replace_range(longest - kept_end..name.len() - kept_end, "");
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_logical_name_gives_a_valid_name_that_keeps_its_suffix() {
        let naming = Naming { seed: vec![1, 2, 3, 4, 5, 6, 0x1f], mode: NamingMode::Random };
        let long = "x".repeat(100);
        let shortened = format!("{}-123456f", "x".repeat(55));
        for (logical, name) in [
            ("web", "web-123456f"),
            ("Web_Tier 2", "web-tier-2-123456f"),
            ("3d", "mig-3d-123456f"),
            ("グループ", "mig-123456f"),
            (&long, &shortened),
        ] {
            assert_eq!(naming.name(logical, LONGEST_NAME).unwrap(), name);
            assert!(NAME.matches(name));
        }
    }
}
