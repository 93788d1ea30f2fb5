//! Names, places and links. Links are stored as `projects/…` paths and get their host and version on the way out.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::error::{Result, ensure};

pub const MANAGERS: &str = "instanceGroupManagers";
pub const INSTANCE_GROUPS: &str = "instanceGroups";

const NAME_PATTERN: &str = "(?:[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    Beta,
}

impl Version {
    pub fn url(self, path: impl fmt::Display) -> String {
        // Room for most links, so that the string seldom grows.
        let mut url = String::with_capacity(160);
        url.push_str(match self {
            Self::V1 => "https://www.googleapis.com/compute/v1/",
            Self::Beta => "https://www.googleapis.com/compute/beta/",
        });
        // Writing to a string cannot fail.
        let _ = write!(url, "{path}");
        url
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Global,
    Region(String),
    Zone(String),
}

impl Scope {
    /// The scope that `segments` start with, and the rest of them.
    pub fn split<'a, 's>(segments: &'a [&'s str]) -> Option<(Self, &'a [&'s str])> {
        match segments {
            ["global", rest @ ..] => Some((Self::Global, rest)),
            ["regions", region, rest @ ..] => Some((Self::Region((*region).to_owned()), rest)),
            ["zones", zone, rest @ ..] => Some((Self::Zone((*zone).to_owned()), rest)),
            _ => None,
        }
    }

    pub fn region(&self) -> Option<&str> {
        match self {
            Self::Global => None,
            Self::Region(region) => Some(region),
            Self::Zone(zone) => zone.rsplit_once('-').map(|(region, _)| region),
        }
    }

    pub fn is_regional(&self) -> bool {
        matches!(self, Self::Region(_))
    }

    /// The field in which an object states this scope.
    pub fn field(&self) -> Option<&'static str> {
        match self {
            Self::Global => None,
            Self::Region(_) => Some("region"),
            Self::Zone(_) => Some("zone"),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global => f.write_str("global"),
            Self::Region(region) => write!(f, "regions/{region}"),
            Self::Zone(zone) => write!(f, "zones/{zone}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub project: String,
    pub scope: Scope,
}

impl Place {
    pub fn zone(project: &str, zone: &str) -> Self {
        Self { project: project.to_owned(), scope: Scope::Zone(zone.to_owned()) }
    }

    /// Reads a link to a zone or region itself.
    pub fn parse(text: &str, project: &str) -> Option<Self> {
        split(text, project).and_then(|(place, rest)| rest.is_empty().then_some(place))
    }

    pub fn link(&self, collection: &str, name: &str) -> Link {
        Link { place: self.clone(), collection: collection.to_owned(), name: name.to_owned() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "projects/{}/{}", self.project, self.scope)
    }
}

/// Ordered so that the objects of one collection in one place are neighbours, by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub place: Place,
    pub collection: String,
    pub name: String,
}

impl Link {
    /// Reads a URL on any host, a `projects/…` path, or a path within `project`.
    pub fn parse(text: &str, project: &str) -> Option<Self> {
        let (place, rest) = split(text, project)?;
        let [collection, name] = rest[..] else { return None };
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-').then(|| place.link(collection, name))
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.place, self.collection, self.name)
    }
}

fn split<'t>(text: &'t str, project: &str) -> Option<(Place, Vec<&'t str>)> {
    let segments: Vec<_> = text.split('/').collect();
    let path = match &segments[..] {
        ["https:" | "http:", "", _, "compute", "v1" | "beta" | "alpha", path @ ..] | ["", path @ ..] | path => path,
    };
    let (project, path) = match path {
        ["projects", project, path @ ..] => (*project, path),
        path => (project, path),
    };
    let (scope, rest) = Scope::split(path).filter(|_| !project.is_empty() && !path.contains(&""))?;
    Some((Place { project: project.to_owned(), scope }, rest.to_vec()))
}

pub fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A regular expression that must match a whole text.
pub fn whole(pattern: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(&format!("^(?:{pattern})$"))
}

pub fn check_name(field: &str, name: &str) -> Result<()> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| whole(NAME_PATTERN).expect("the pattern is valid"));
    ensure(NAME.is_match(name), field, name, format_args!("Must be a match of regex '{NAME_PATTERN}'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_link_gives_one_path() {
        for prefix in [
            "https://www.googleapis.com/compute/v1/projects/p/",
            "https://compute.googleapis.com/compute/beta/projects/p/",
            "http://127.0.0.1:8080/compute/v1/projects/p/",
            "projects/p/",
            "",
        ] {
            let link = Link::parse(&format!("{prefix}global/instanceTemplates/web"), "p");
            assert_eq!(link.map(|link| link.to_string()).as_deref(), Some("projects/p/global/instanceTemplates/web"));
        }
    }

    #[test]
    fn bare_names_queries_and_stray_segments_are_malformed() {
        for text in ["", "web", "global/t/web?uniqueId=1", "global/t/", "global/t/web/more", "projects//global/t/web"] {
            assert_eq!(Link::parse(text, "p"), None, "{text}");
        }
    }
}
