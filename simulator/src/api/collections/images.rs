//! Images and their families, with a few of Google's public ones from the start.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result};
use crate::api::json::{fill, fingerprint};
use crate::api::link::{Link, Place, Scope, check_name};
use crate::api::shape::Shape::{self, Enum, InputOnly, Int64, LinkTo, List, Text};
use crate::api::shape::TEXT_MAP;
use crate::api::store::{Cloud, Identity, Object, numeric_id, within};
use crate::clock::Time;

pub const COLLECTION: Collection = Collection {
    name: "images",
    kind: "compute#image",
    noun: "image",
    homes: &[Home::Global(Some("compute#imageList"))],
    insert_operation: "insert",
    patching: Patching::Never,
    shape: Shape::Object(&[
        ("name", Text),
        ("description", Text),
        ("deprecated", Shape::Object(&[("state", Enum(&["ACTIVE", "DELETED", "DEPRECATED", "OBSOLETE"]))])),
        ("diskSizeGb", Int64),
        ("family", Text),
        ("labels", TEXT_MAP),
        ("licenses", List(&LinkTo("licenses"))),
        ("rawDisk", InputOnly(&Shape::Object(&[("source", Text)]))),
        ("sourceDisk", LinkTo("disks")),
    ]),
    complete,
};

/// Project, family, name and size in GB. The dates in the names are made up.
const PUBLIC: [(&str, &str, &str, u32); 9] = [
    ("centos-cloud", "centos-stream-9", "centos-stream-9-v20260101", 20),
    ("cos-cloud", "cos-stable", "cos-stable-121-18867-0-1", 10),
    ("debian-cloud", "debian-11", "debian-11-bullseye-v20260101", 10),
    ("debian-cloud", "debian-12", "debian-12-bookworm-v20260101", 10),
    ("debian-cloud", "debian-13", "debian-13-trixie-v20260101", 10),
    ("rocky-linux-cloud", "rocky-linux-9", "rocky-linux-9-v20260101", 20),
    ("ubuntu-os-cloud", "ubuntu-2204-lts", "ubuntu-2204-jammy-v20260101", 10),
    ("ubuntu-os-cloud", "ubuntu-2404-lts-amd64", "ubuntu-2404-noble-amd64-v20260101", 10),
    ("windows-cloud", "windows-2022", "windows-server-2022-dc-v20260101", 50),
];

pub fn public() -> BTreeMap<Link, Object> {
    let entry = |(project, family, name, size): (&str, &str, &str, u32)| {
        let link = Place { project: project.to_owned(), scope: Scope::Global }.link(COLLECTION.name, name);
        let licenses = [link.place.link("licenses", family).to_string()];
        let mut document =
            json!({"name": name, "family": family, "diskSizeGb": size.to_string(), "licenses": licenses});
        fill_defaults(&mut document);
        (link, Object { identity: Identity { id: numeric_id(name), created: Time::ZERO }, document })
    };
    PUBLIC.into_iter().map(entry).collect()
}

fn complete(image: &mut Value, _: &Link, _: &Cloud) -> Result<()> {
    image["family"].as_str().map_or(Ok(()), |family| check_name("resource.family", family))?;
    fill_defaults(image);
    Ok(())
}

fn fill_defaults(image: &mut Value) {
    let labels = fingerprint(&image["labels"]);
    let defaults =
        json!({"status": "READY", "diskSizeGb": "10", "archiveSizeBytes": "2500000000", "labelFingerprint": labels});
    fill(image, defaults);
}

/// The newest image of a family that is not deprecated.
pub fn newest<'c>(cloud: &'c Cloud, place: &Place, family: &str) -> Result<(&'c Link, &'c Object)> {
    let is_current = |image: &Value| image["deprecated"]["state"].as_str().is_none_or(|state| state == "ACTIVE");
    within(&cloud.objects, place, COLLECTION.name)
        .filter(|(_, image)| image.document["family"] == family && is_current(&image.document))
        .max_by_key(|(_, image)| image.identity.created)
        .ok_or_else(|| ApiError::not_found(format_args!("{place}/images/family/{family}")))
}

/// The image that the link in `field` means.
pub fn referred_to<'c>(cloud: &'c Cloud, field: &str, text: &str, project: &str) -> Result<&'c Value> {
    let link = parse(field, text, project)?;
    let found = if is_family(text) { newest(cloud, &link.place, &link.name) } else { cloud.object(&link) };
    let missing = |_| ApiError::invalid(field, text, "The referenced image resource cannot be found.");
    found.map(|(_, image)| &image.document).map_err(missing)
}

pub fn is_family(text: &str) -> bool {
    text.contains("/images/family/")
}

/// The link to any object. For a family, it is to an image of the family's name.
pub fn link_of(text: &str, project: &str) -> Option<Link> {
    Link::parse(&text.replacen("/images/family/", "/images/", 1), project)
}

/// The API takes none of the short forms that its clients do.
fn parse(field: &str, text: &str, project: &str) -> Result<Link> {
    link_of(text, project)
        .filter(|link| link.collection == COLLECTION.name)
        .ok_or_else(|| ApiError::malformed_link(field, text))
}
