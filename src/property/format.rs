//! Text with more than one spelling, or with a shape that it must have.

use std::sync::OnceLock;

use regex_lite::Regex;

/// Where a resource lives: what a bare name or a relative link in its inputs is relative to.
#[derive(Clone, Debug)]
pub struct Place {
    pub project: String,
    /// None for a global resource.
    pub region: Option<String>,
    /// None unless the resource is zonal.
    pub zone: Option<String>,
}

impl Place {
    /// For validating a spelling where the real place is unknown or does not matter.
    pub fn anywhere() -> Self {
        Self { project: "project".into(), region: Some("region".into()), zone: Some("zone".into()) }
    }
}

pub trait Format: Sync {
    /// The spelling that is sent to Google, or `None` if the text is not valid.
    fn canonical(&self, text: &str, place: &Place) -> Option<String>;

    /// Completes "must be …", with an example.
    fn expected(&self) -> String;

    /// The spelling in outputs.
    fn stored(&self, text: &str, _place: &Place) -> String {
        text.to_owned()
    }

    /// Whether the text alone leaves open which object it means.
    fn is_short(&self, _text: &str) -> bool {
        false
    }

    /// The paths that a short text may stand for. The first of them that exists is sent; without any, the text is.
    fn candidates(&self, _text: &str, _place: &Place) -> Vec<String> {
        Vec::new()
    }

    /// What counts as applied while a change away from `applied` is in doubt.
    fn in_doubt(&self, applied: &str, _place: &Place) -> String {
        applied.to_owned()
    }

    /// Whether `seen` is what `wanted` asks for. `applied` settles what a reply cannot show.
    fn same(&self, wanted: &str, seen: &str, _applied: Option<&str>, place: &Place) -> bool {
        wanted == seen || self.canonical(wanted, place).is_some_and(|own| Some(own) == self.canonical(seen, place))
    }
}

/// Text that must match a regular expression as a whole.
pub struct Shaped {
    pattern: &'static str,
    expected: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

impl Shaped {
    pub const fn new(pattern: &'static str, expected: &'static str) -> Self {
        Self { pattern, expected, compiled: OnceLock::new() }
    }

    pub fn matches(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&format!("^(?:{})$", self.pattern)).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

impl Format for Shaped {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        self.matches(text).then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        self.expected.to_owned()
    }
}
