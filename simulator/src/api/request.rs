//! A request to the API, free of HTTP.

use std::collections::BTreeMap;

use serde_json::Value;

use super::error::{ApiError, Result, ensure};
use super::link::{Link, Place, Version};
use super::shape::{Reader, Shape};
use crate::clock::Time;

pub struct Request {
    pub method: String,
    pub version: Version,
    pub project: String,
    /// The decoded path after `projects/PROJECT/`.
    pub segments: Vec<String>,
    pub query: BTreeMap<String, String>,
    /// An empty object if none was sent.
    pub body: Value,
    pub arrived: Time,
    /// A limit on pages beyond the one that the client sets.
    pub page_cap: Option<usize>,
}

impl Request {
    pub fn parse(method: &str, path: &str, query: BTreeMap<String, String>, body: &[u8], now: Time) -> Result<Self> {
        let segments: Vec<_> = path.split('/').collect();
        let (version, project, rest) = match &segments[..] {
            ["", "compute", "v1", "projects", project, rest @ ..] => (Version::V1, project, rest),
            ["", "compute", "beta", "projects", project, rest @ ..] => (Version::Beta, project, rest),
            ["", "container", "v1", "projects", project, rest @ ..] => (Version::V1, project, rest),
            ["", "container", "v1beta1", "projects", project, rest @ ..] => (Version::Beta, project, rest),
            ["", "monitoring", "v1" | "v3", "projects", project, rest @ ..] => (Version::V1, project, rest),
            _ => return Err(unserved(method, path)),
        };
        let project = percent_decode(project);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
        ensure(!project.is_empty() && project.chars().all(is_plain), "project", &project, "Must be a project ID.")?;
        let body = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
            .map_err(|error| ApiError::new(400, "parseError", format!("Invalid JSON payload received. {error}")))?;
        let segments = rest.iter().copied().map(percent_decode).collect();
        Ok(Self { method: method.to_owned(), version, project, segments, query, body, arrived: now, page_cap: None })
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The body in canonical form, with its nulls.
    pub fn read(&self, shape: &Shape) -> Result<Value> {
        Reader { project: &self.project, version: self.version }.read(shape, &self.body, "resource")
    }

    /// The `requestId`, if the method takes one.
    pub fn request_id(&self) -> Result<Option<String>> {
        let verb = self.segments.last().map_or("", String::as_str);
        let takes_one = self.method != "GET"
            && !matches!(
                verb,
                "wait"
                    | "getHealth"
                    | "listManagedInstances"
                    | "listPerInstanceConfigs"
                    | "applyUpdatesToInstances"
                    | "deletePerInstanceConfigs"
            );
        let Some(id) = self.query.get("requestId").filter(|_| takes_one) else { return Ok(None) };
        let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let is_zero = id.bytes().all(|byte| matches!(byte, b'0' | b'-'));
        ensure(is_uuid && !is_zero, "requestId", id, "Must be a valid UUID other than the zero UUID.")?;
        Ok(Some(id.clone()))
    }

    /// The path from `projects/` on.
    pub fn path(&self) -> String {
        format!("projects/{}/{}", self.project, self.segments.join("/"))
    }

    pub fn unserved(&self) -> ApiError {
        unserved(&self.method, &self.path())
    }
}

fn unserved(method: &str, path: &str) -> ApiError {
    ApiError::new(404, "notFound", format!("The simulator does not serve {method} {path}"))
}

fn percent_decode(segment: &str) -> String {
    let mut pieces = segment.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A request to `PLACE/collection[/name[/verb]]`.
pub struct Call<'a> {
    pub request: &'a Request,
    pub place: Place,
    pub collection: &'a str,
    pub name: Option<&'a str>,
    pub verb: Option<&'a str>,
}

impl Call<'_> {
    pub fn route(&self) -> (&str, Option<&str>, Option<&str>) {
        (&self.request.method, self.name, self.verb)
    }

    pub fn link(&self, name: &str) -> Link {
        self.place.link(self.collection, name)
    }
}
