//! Spellings that only GKE has.

use std::net::IpAddr;

use crate::google::{Address, last_segment};
use crate::property::{Format, Place, Shaped};

pub const LONGEST_NAME: usize = 40;

pub static NAME: Shaped = Shaped::new(
    "[a-z]([-a-z0-9]{0,38}[a-z0-9])?",
    "1 to 40 lower-case letters, digits and hyphens that start with a letter and do not end in a hyphen, such as web-1",
);
pub static PREFIX: Shaped = Shaped::new(
    "[a-z][-a-z0-9]{0,30}",
    "1 to 31 lower-case letters, digits and hyphens that start with a letter, such as web-",
);
pub static ZONE_NAME: Shaped = Shaped::new("[a-z][a-z0-9-]*[0-9]-[a-z][a-z0-9]*", "a zone, such as us-central1-a");

/// A cluster's name, id or self link. Outputs hold the name.
pub struct Cluster;

impl Cluster {
    /// `None` for a bare name.
    pub fn address(text: &str) -> Option<Address> {
        Address::parse(text, None).filter(|address| address.collection == "clusters")
    }
}

impl Format for Cluster {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        Some(Self::address(text).map_or_else(|| text.to_owned(), |address| address.name))
            .filter(|name| NAME.matches(name))
    }

    fn expected(&self) -> String {
        "a cluster's name or id, such as projects/PROJECT/locations/LOCATION/clusters/NAME".into()
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        last_segment(text).to_owned()
    }
}

/// A Kubernetes version: in full, by its first parts, or as an alias that GKE resolves.
pub struct Version;

/// Two digits, since YAML reads an unquoted 1.30 as 1.3.
static NUMBERED: Shaped = Shaped::new(r"[0-9]+\.[0-9]{2,}(\.[0-9]+(-gke\.[0-9]+(\+[a-z0-9.]+)?)?)?", "a version");

impl Version {
    pub fn is_alias(text: &str) -> bool {
        matches!(text, "latest" | "-")
    }

    /// Whether `wanted` is `version`, or the start of it up to the end of a part.
    pub fn covers(wanted: &str, version: &str) -> bool {
        version.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
    }

    pub fn is_older(wanted: &str, version: &str) -> bool {
        let numbers = |text: &str| Vec::from_iter(text.split(['.', '-']).filter_map(|part| part.parse::<u64>().ok()));
        !Self::is_alias(wanted) && !Self::covers(wanted, version) && numbers(wanted) < numbers(version)
    }
}

impl Format for Version {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        (Self::is_alias(text) || NUMBERED.matches(text)).then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "a version in quotes, such as \"1.30\", \"1.33.5\" or \"1.33.5-gke.1201000\", or latest".into()
    }

    fn is_short(&self, text: &str) -> bool {
        !text.contains("-gke.")
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, _place: &Place) -> bool {
        Self::covers(wanted, seen) || (Self::is_alias(wanted) && applied.is_none_or(|applied| applied == wanted))
    }
}

/// A word of a list that grows, which GKE takes and returns in capitals.
pub struct Keyword {
    pub example: &'static str,
    /// How outputs spell it.
    pub spelling: fn(&str) -> String,
}

impl Format for Keyword {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then(|| text.to_ascii_uppercase())
    }

    fn expected(&self) -> String {
        format!("one word, such as {}", self.example)
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        (self.spelling)(text)
    }
}

/// An address range, or only its size, which leaves the place to GKE.
pub struct Range;

impl Format for Range {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        let (address, size) = text.split_once('/')?;
        let is_valid = size.parse::<u8>().is_ok() && (address.is_empty() || address.parse::<IpAddr>().is_ok());
        is_valid.then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "an address range, such as 10.96.0.0/14".into()
    }

    fn is_short(&self, text: &str) -> bool {
        text.starts_with('/')
    }

    fn same(&self, wanted: &str, seen: &str, _applied: Option<&str>, _place: &Place) -> bool {
        wanted == seen || (self.is_short(wanted) && seen.ends_with(wanted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIVE: &str = "1.33.5-gke.1201000";

    #[test]
    fn a_short_version_equals_the_full_one_only_part_by_part() {
        let same = |wanted| Version.same(wanted, LIVE, None, &Place::anywhere());
        assert_eq!(
            ["1.33", "1.33.5", LIVE, "1.3", "1.33.5-gke.12", "1.34"].map(same),
            [true, true, true, false, false, false]
        );
    }

    #[test]
    fn an_alias_is_a_change_only_in_place_of_another_spelling() {
        let same = |applied| Version.same("latest", LIVE, applied, &Place::anywhere());
        assert_eq!([None, Some("latest"), Some("1.33")].map(same), [true, true, false]);
    }

    #[test]
    fn a_size_equals_any_range_of_that_size() {
        let same = |wanted| Range.same(wanted, "10.96.0.0/14", None, &Place::anywhere());
        assert_eq!(["/14", "/4", "10.96.0.0/14", "10.0.0.0/14"].map(same), [true, false, true, false]);
    }

    #[test]
    fn versions_are_ordered_by_number() {
        let older = ["1.32", "1.33.4", "1.33", "1.33.10", "latest"].map(|wanted| Version::is_older(wanted, LIVE));
        assert_eq!(older, [true, true, false, false, false]);
    }
}
