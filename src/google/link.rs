//! Inputs that refer to other objects, in all the spellings that people and Google use.

use super::address::path_segments;
use super::{Address, COMPUTE, Reach, Scope, is_safe_segment, last_segment};
use crate::property::{Format, Place, Shaped};

/// A reference to an object of one collection: a link, a relative path or a bare name.
pub struct Link {
    pub collection: &'static str,
    /// Where such objects can be. A bare name is looked for in the first.
    pub reaches: &'static [Reach],
}

/// A link's object, and the id from a `?uniqueId=` suffix.
struct Target<'a> {
    address: Address,
    unique_id: Option<&'a str>,
}

impl Link {
    pub fn address(&self, text: &str, place: &Place) -> Option<Address> {
        self.target(text, place).map(|target| target.address)
    }

    fn target<'a>(&self, text: &'a str, place: &Place) -> Option<Target<'a>> {
        let (link, unique_id) = text.split_once("?uniqueId=").map_or((text, None), |(link, id)| (link, Some(id)));
        let address = if is_safe_segment(link) {
            let scope = match self.reaches.first()? {
                Reach::Global => Scope::Global,
                Reach::Regional => Scope::Region(place.region.clone()?),
                Reach::Zonal => Scope::Zone(place.zone.clone()?),
                Reach::Located => return None,
            };
            let project = place.project.clone();
            Address { service: &COMPUTE, project, scope, collection: self.collection.into(), name: link.into() }
        } else {
            Address::parse(link, Some(&place.project))?
        };
        let fits = address.collection == self.collection && self.reaches.contains(&address.scope.reach());
        (fits && unique_id.is_none_or(is_number)).then_some(Target { address, unique_id })
    }
}

impl Format for Link {
    /// The API knows nothing of `?uniqueId=`, but takes the id in place of the name.
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        let Target { address, unique_id } = self.target(text, place)?;
        Some(Address { name: unique_id.map_or(address.name, str::to_owned), ..address }.to_string())
    }

    fn expected(&self) -> String {
        let scope = match self.reaches.first() {
            Some(Reach::Regional) => "regions/REGION",
            Some(Reach::Zonal) => "zones/ZONE",
            _ => "global",
        };
        format!("a name, an id or a self link, such as projects/PROJECT/{scope}/{}/NAME", self.collection)
    }

    fn stored(&self, text: &str, place: &Place) -> String {
        v1_link(text, self.address(text, place))
    }

    /// An applied number is taken to be whichever name Google reports, which may now be that of another object.
    fn in_doubt(&self, applied: &str, place: &Place) -> String {
        match self.address(applied, place).filter(|address| is_number(&address.name)) {
            Some(address) => Address { name: "unknown".into(), ..address }.to_string(),
            None => applied.to_owned(),
        }
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, place: &Place) -> bool {
        let (Some(own), Some(seen)) = (self.target(wanted, place), self.target(seen, place)) else {
            return wanted == seen;
        };
        let applied = applied.and_then(|applied| self.target(applied, place));
        let as_applied = applied.as_ref().is_none_or(|applied| applied.address == own.address);
        let ids = own.unique_id.zip(applied.and_then(|applied| applied.unique_id));
        let remade = as_applied && ids.is_some_and(|(own, applied)| own != applied);
        !remade && (own.address == seen.address || (as_applied && may_be_reported_as(&own.address, &seen.address)))
    }
}

/// An output that links to an object of any collection.
pub struct SelfLink;

impl Format for SelfLink {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        Address::parse(text, None).map(|address| address.to_string())
    }

    fn expected(&self) -> String {
        "a self link".into()
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        v1_link(text, Address::parse(text, None))
    }
}

/// Keeps the host of another universe.
fn v1_link(text: &str, address: Option<Address>) -> String {
    let host = text.split_once("/compute/").map(|(host, _)| host).filter(|host| host.starts_with("https://www."));
    let host = host.unwrap_or("https://www.googleapis.com");
    address.map_or_else(|| text.to_owned(), |address| format!("{host}/compute/v1/{address}"))
}

/// Google answers with names where it was given the number of a project or of an object.
fn may_be_reported_as(given: &Address, reported: &Address) -> bool {
    let agree = |given: &str, reported: &str| given == reported || (is_number(given) && !is_number(reported));
    given.scope == reported.scope && agree(&given.project, &reported.project) && agree(&given.name, &reported.name)
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether one is a number and the other a name, so that they may mean the same object.
pub fn is_number_and_name(one: &str, other: &str) -> bool {
    is_number(one) ^ is_number(other)
}

/// A zone or region, by name or by link. Outputs hold the name.
pub struct Location {
    collection: &'static str,
    name: Shaped,
}

impl Location {
    pub const fn zone() -> Self {
        let name = Shaped::new("[a-z][a-z0-9-]*[0-9]-[a-z][a-z0-9]*", "a zone, such as us-central1-a");
        Self { collection: "zones", name }
    }

    pub const fn region() -> Self {
        Self {
            collection: "regions",
            name: Shaped::new("[a-z][a-z0-9]*(-[a-z]+)+[0-9]+", "a region, such as us-central1"),
        }
    }
}

impl Format for Location {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        let name = match path_segments(text)?[..] {
            [name] => name,
            [collection, name] | ["projects", _, collection, name] if collection == self.collection => name,
            _ => return None,
        };
        self.name.matches(name).then(|| format!("{}/{name}", self.collection))
    }

    fn expected(&self) -> String {
        self.name.expected()
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        last_segment(text).to_owned()
    }
}

/// A reference that is sent as typed, and that Google may expand to a full link.
pub struct Reference;

impl Format for Reference {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        path_segments(text).map(|_| text.to_owned())
    }

    fn expected(&self) -> String {
        "a name, an id or a self link".into()
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, _place: &Place) -> bool {
        let (Some(own), Some(other)) = (path_segments(wanted), path_segments(seen)) else { return wanted == seen };
        // A short form fits many links, so it means this one only if nothing longer was applied in its place.
        let as_applied = applied.and_then(path_segments).is_none_or(|applied| applied == own);
        // Google answers with a project's id for its number, and with a bare name for a zonal disk.
        let agree = |(one, other): (&&str, &&str)| one == other || is_number_and_name(one, other);
        let ends_alike = own.last() == other.last() && own.iter().rev().zip(other.iter().rev()).all(agree);
        own == other || (as_applied && ends_alike)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: Link = Link { collection: "instanceTemplates", reaches: &[Reach::Global, Reach::Regional] };
    const WEB: &str = "https://www.googleapis.com/compute/v1/projects/shop/global/instanceTemplates/web";

    fn place() -> Place {
        Place { project: "shop".into(), region: Some("us-central1".into()), zone: None }
    }

    #[test]
    fn every_spelling_of_a_link_names_the_same_object() {
        for spelling in [
            WEB,
            "https://compute.googleapis.com/compute/beta/projects/shop/global/instanceTemplates/web",
            "//compute.googleapis.com/projects/shop/global/instanceTemplates/web",
            "projects/shop/global/instanceTemplates/web",
            "/projects/shop/global/instanceTemplates/web/",
            "global/instanceTemplates/web",
            "web",
            "web?uniqueId=12",
        ] {
            assert_eq!(TEMPLATE.stored(spelling, &place()), WEB, "{spelling}");
            assert!(TEMPLATE.same(spelling, WEB, None, &place()), "{spelling}");
        }
    }

    #[test]
    fn what_could_change_a_url_is_no_link() {
        for text in
            ["..", "a/../b", "web?x=1", "web#x", "web%2F", "global/instanceTemplates/..", "global/healthChecks/web"]
        {
            assert_eq!(TEMPLATE.canonical(text, &place()), None, "{text}");
        }
    }

    #[test]
    fn a_template_remade_under_its_old_name_is_another() {
        assert_eq!(TEMPLATE.canonical("web?uniqueId=2", &place()).unwrap(), "projects/shop/global/instanceTemplates/2");
        assert!(!TEMPLATE.same("web?uniqueId=2", WEB, Some("web?uniqueId=1"), &place()));
        assert!(TEMPLATE.same("web?uniqueId=2", WEB, Some("web"), &place()));
    }

    #[test]
    fn a_project_number_equals_the_reported_project_only_once_applied() {
        let numbered = "projects/123/global/instanceTemplates/web";
        assert!(TEMPLATE.same(numbered, WEB, Some(numbered), &place()));
        assert!(!TEMPLATE.same(numbered, WEB, Some(WEB), &place()));
    }

    #[test]
    fn a_zone_is_not_a_region() {
        let zone_link = "https://www.googleapis.com/compute/v1/projects/shop/zones/us-central1-a";
        assert_eq!(Location::zone().canonical(zone_link, &place()).unwrap(), "zones/us-central1-a");
        assert_eq!(Location::zone().canonical("us-central1", &place()), None);
        assert_eq!(Location::region().canonical("us-central1-a", &place()), None);
        assert!(Location::region().canonical("u-germany-northeast1", &place()).is_some());
    }
}
