//! References to images and image families, in all the forms that people type.

use serde_json::Value as Json;

use crate::google::address::path_segments;
use crate::google::{Address, Api, Condition, Error, Request};
use crate::property::{Format, Place};

/// The project of the public images that have this in their names. The first that fits wins.
const PUBLISHERS: [(&str, &str); 12] = [
    ("almalinux", "almalinux-cloud"),
    ("centos", "centos-cloud"),
    ("debian", "debian-cloud"),
    ("fedora-coreos", "fedora-coreos-cloud"),
    ("opensuse", "opensuse-cloud"),
    ("rhel", "rhel-cloud"),
    ("rocky-linux", "rocky-linux-cloud"),
    ("sles", "suse-cloud"),
    ("ubuntu", "ubuntu-os-cloud"),
    ("sql-", "windows-sql-cloud"),
    ("windows", "windows-cloud"),
    ("cos-", "cos-cloud"),
];

/// An image or a family: a link, a relative path, `PROJECT/NAME`, `family/NAME` or a bare name.
pub struct Image;

/// One thing that a reference may mean.
#[derive(PartialEq)]
struct Meaning<'a> {
    project: &'a str,
    is_family: bool,
    name: &'a str,
}

impl Meaning<'_> {
    fn path(&self) -> String {
        let Self { project, is_family, name } = self;
        format!("projects/{project}/global/images/{}{name}", if *is_family { "family/" } else { "" })
    }
}

/// In order of precedence: an image before a family, and one's own project before a public one.
fn meanings<'a>(text: &'a str, own: &'a str) -> Vec<Meaning<'a>> {
    let own_or_public = |name: &str| {
        let publisher = PUBLISHERS.iter().find(|(word, _)| name.contains(word));
        [own].into_iter().chain(publisher.map(|(_, project)| *project)).collect()
    };
    let (projects, kinds, name): (Vec<_>, &[bool], _) = match path_segments(text).unwrap_or_default()[..] {
        ["projects", project, "global", "images", "family", name] => (vec![project], &[true], name),
        ["projects", project, "global", "images", name] => (vec![project], &[false], name),
        ["global", "images", "family", name] => (vec![own], &[true], name),
        ["global", "images", name] => (vec![own], &[false], name),
        ["family", name] => (own_or_public(name), &[true], name),
        [project, name] => (vec![project], &[false, true], name),
        [name] => (own_or_public(name), &[false, true], name),
        _ => return Vec::new(),
    };
    let of_kind = |&is_family| projects.iter().map(move |project| Meaning { project, is_family, name });
    kinds.iter().flat_map(of_kind).collect()
}

impl Format for Image {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        match &meanings(text, &place.project)[..] {
            [] => None,
            [only] => Some(only.path()),
            _ => Some(text.to_owned()),
        }
    }

    fn expected(&self) -> String {
        "an image or a family, such as debian-cloud/debian-12 or projects/PROJECT/global/images/NAME".into()
    }

    fn stored(&self, text: &str, place: &Place) -> String {
        self.canonical(text, place).unwrap_or_else(|| text.to_owned())
    }

    fn is_short(&self, text: &str) -> bool {
        meanings(text, "").len() > 1
    }

    fn candidates(&self, text: &str, place: &Place) -> Vec<String> {
        meanings(text, &place.project).iter().map(Meaning::path).collect()
    }

    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, place: &Place) -> bool {
        let [own, reported, applied] =
            [wanted, seen, applied.unwrap_or_default()].map(|text| meanings(text, &place.project));
        // Google may answer for a family with the image that was its newest then.
        let was_resolved = |family: &Meaning| {
            family.is_family
                && applied.contains(family)
                && reported.iter().all(|image| !image.is_family && image.project == family.project)
        };
        wanted == seen || own.iter().any(|meaning| reported.contains(meaning) || was_resolved(meaning))
    }
}

impl Api {
    /// The object at a path from `projects/`, which for a family is its newest image.
    pub async fn find(&self, path: &str) -> Result<Option<Json>, Error> {
        let request = match path.rsplit_once("/images/family/") {
            Some((place, name)) => {
                Address::parse(&format!("{place}/images/family"), None).map(|family| Request::get_part(&family, name))
            }
            None => Address::parse(path, None).map(|address| Request::get(&address)),
        };
        let Some(request) = request else { return Ok(None) };
        match self.read(&request).await {
            Err(error) if error.is(Condition::NotFound) => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAMILY: &str = "projects/debian-cloud/global/images/family/debian-12";
    const DATED: &str = "projects/debian-cloud/global/images/debian-12-bookworm-v20260101";

    #[test]
    fn a_bare_name_is_an_image_before_a_family_and_ones_own_before_a_public_one() {
        assert_eq!(
            Image.candidates("debian-12", &Place::anywhere()),
            [
                "projects/project/global/images/debian-12",
                "projects/debian-cloud/global/images/debian-12",
                "projects/project/global/images/family/debian-12",
                FAMILY,
            ]
        );
    }

    #[test]
    fn a_family_equals_one_of_its_images_only_where_it_was_applied() {
        let same = |wanted, applied| Image.same(wanted, DATED, applied, &Place::anywhere());
        assert!(same(FAMILY, Some("debian-cloud/debian-12")));
        assert!(!same(FAMILY, Some(DATED)));
        assert!(!same(FAMILY, None));
        assert!(!same("debian-cloud/debian-13", Some(FAMILY)));
    }
}
