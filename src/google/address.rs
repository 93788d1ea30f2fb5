//! An object's address, from which its id, its links and its request paths are made.

use std::fmt;

use super::{SERVICES, Service};
use crate::property::Place;

/// Where a kind of object can live.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Global,
    Regional,
    Zonal,
    /// In a zone or a region, as GKE's objects are.
    Located,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Global,
    Region(String),
    Zone(String),
    Location(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub service: &'static Service,
    pub project: String,
    pub scope: Scope,
    /// For what has a parent, a path that starts with the parent's own: `instanceGroupManagers/web/resizeRequests`.
    pub collection: String,
    pub name: String,
}

impl Reach {
    /// The input that names the location.
    pub fn property(self) -> Option<&'static str> {
        match self {
            Self::Global => None,
            Self::Regional => Some("region"),
            Self::Zonal => Some("zone"),
            Self::Located => Some("location"),
        }
    }

    pub fn at(self, location: &str) -> Scope {
        match self {
            Self::Global => Scope::Global,
            Self::Regional => Scope::Region(location.to_owned()),
            Self::Zonal => Scope::Zone(location.to_owned()),
            Self::Located => Scope::Location(location.to_owned()),
        }
    }
}

impl Scope {
    pub fn reach(&self) -> Reach {
        match self {
            Self::Global => Reach::Global,
            Self::Region(_) => Reach::Regional,
            Self::Zone(_) => Reach::Zonal,
            Self::Location(_) => Reach::Located,
        }
    }

    pub fn location(&self) -> Option<&str> {
        match self {
            Self::Global => None,
            Self::Region(location) | Self::Zone(location) | Self::Location(location) => Some(location),
        }
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        match self {
            Self::Global => vec!["global"],
            Self::Region(region) => vec!["regions", region],
            Self::Zone(zone) => vec!["zones", zone],
            Self::Location(location) => vec!["locations", location],
        }
    }
}

impl Address {
    /// Reads a full link on any host or a path from `projects/`; given a `project`, also a path that starts after it.
    pub fn parse(text: &str, project: Option<&str>) -> Option<Self> {
        let segments = path_segments(text)?;
        let (project, rest) = match segments.as_slice() {
            ["projects", project, rest @ ..] => (*project, rest),
            rest => (project?, rest),
        };
        let split = |service: &&'static Service| Some((*service, service.protocol.split_path(rest)?));
        let (service, (scope, path)) = SERVICES.iter().find_map(split)?;
        let (name, collection) = path.split_last()?;
        Some(Self { service, project: project.into(), scope, collection: collection.join("/"), name: (*name).into() })
    }

    /// The name of the group, or the cluster, that it belongs to.
    pub fn parent_name(&self) -> Option<&str> {
        self.collection.split('/').nth(1)
    }

    /// The group or cluster that it belongs to, or else the object itself.
    pub fn owner(&self) -> Self {
        let owners = self.collection.split('/').next().unwrap_or_default();
        self.parent_name().map_or_else(|| self.clone(), |owner| self.sibling(owners, owner))
    }

    /// Whether it is only an entry in its parent, with no URL of its own.
    pub(super) fn is_entry(&self) -> bool {
        self.collection.split('/').count() == 2
    }

    /// The Pulumi id, which is pulumi-gcp's.
    pub fn id(&self) -> String {
        match self.scope.location().zip(self.parent_name()) {
            Some((location, parent)) if self.is_entry() => {
                format!("{}/{location}/{parent}/{}", self.project, self.name)
            }
            _ => self.to_string(),
        }
    }

    /// Another object in the same project and location.
    pub fn sibling(&self, collection: &str, name: &str) -> Self {
        Self { collection: collection.into(), name: name.into(), ..self.clone() }
    }

    pub fn place(&self) -> Place {
        let (region, zone) = match &self.scope {
            Scope::Global => (None, None),
            Scope::Region(region) => (Some(region.clone()), None),
            Scope::Location(region) if is_region(region) => (Some(region.clone()), None),
            Scope::Zone(zone) | Scope::Location(zone) => (Some(region_of(zone).to_owned()), Some(zone.clone())),
        };
        Place { project: self.project.clone(), region, zone }
    }
}

/// The path from `projects/`.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "projects/{}/{}/{}/{}", self.project, self.scope.segments().join("/"), self.collection, self.name)
    }
}

/// The segments of a link after its host and API version; `None` if one could change the meaning of a URL.
pub(super) fn path_segments(link: &str) -> Option<Vec<&str>> {
    if link.contains(['?', '#', '%']) || link.contains("/..") {
        return None;
    }
    let has_host = ["https://", "http://", "//"].iter().any(|scheme| link.starts_with(scheme));
    let has_prefix = has_host || link.starts_with("/compute/");
    let path = if has_prefix { &link[link.find("/projects/")?..] } else { link };
    let segments: Vec<_> = path.trim_matches('/').split('/').collect();
    segments.iter().all(|segment| is_safe_segment(segment)).then_some(segments)
}

/// Whether text can be a project, location or name. A project may be scoped by a domain: `example.com:shop`.
pub fn is_safe_segment(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | ':'))
}

pub fn last_segment(link: &str) -> &str {
    link.trim_end_matches('/').rsplit('/').next().unwrap_or(link)
}

/// As opposed to a zone, which ends in a letter.
pub fn is_region(location: &str) -> bool {
    location.ends_with(|c: char| c.is_ascii_digit())
}

pub fn region_of(zone: &str) -> &str {
    zone.rsplit_once('-').map_or(zone, |(region, _)| region)
}
