//! Yandex Cloud's instance groups, read-only, and the IAM service that admits their readers. No I/O.

mod group;
mod iam;
mod instances;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use self::group::Group;
use crate::api::{ApiError, Result};

/// Yandex Cloud's paths begin with `/compute/v1/`, as Google's do, so here they lie below this one.
const ROOT: &str = "/yandex/";

/// The id of the group that is there from the start.
const SAMPLE_ID: &str = "cl1sample00000000000";
const USUAL_PAGE_SIZE: usize = 100;
const LARGEST_PAGE_SIZE: usize = 1000;

pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a BTreeMap<String, String>,
    pub host: &'a str,
    pub authorization: Option<&'a str>,
    pub body: &'a [u8],
    pub expired_tokens: &'a [String],
    pub page_cap: Option<usize>,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct Yandex {
    groups: BTreeMap<String, Group>,
    tokens_issued: u64,
}

impl Yandex {
    /// Makes or replaces a group: the sample, with `fields` in place of its own. Returns it.
    pub fn put_group(&mut self, id: &str, fields: Map<String, Value>) -> Result<Value> {
        let group = Group::new(id, fields)?;
        let shown = group.full();
        self.groups.insert(id.to_owned(), group);
        Ok(shown)
    }

    pub fn answer(&mut self, request: &Request) -> Result<Value> {
        let segments: Vec<_> = request.path.strip_prefix(ROOT).unwrap_or_default().split('/').collect();
        match (request.method, &segments[..]) {
            ("POST", ["iam", "v1", "tokens"]) => {
                self.tokens_issued += 1;
                iam::issue(request, self.tokens_issued)
            }
            ("GET", ["compute", "v1", "instanceGroups", id]) => {
                let group = self.admit(request, id, &["view"])?;
                match request.query.get("view").map(String::as_str) {
                    None | Some("BASIC") => Ok(group.basic()),
                    Some("FULL") => Ok(group.full()),
                    Some(other) => Err(ApiError::bad_request(format!("view: '{other}' is not a valid value"))),
                }
            }
            ("GET", ["compute", "v1", "instanceGroups", id, "instances"]) => {
                page(&self.admit(request, id, &["pageSize", "pageToken"])?.instances, request)
            }
            _ => Err(ApiError::new(
                501,
                "notImplemented",
                "Of Yandex Cloud, the simulator serves GET /yandex/compute/v1/instanceGroups/ID, its /instances, and \
                 POST /yandex/iam/v1/tokens.",
            )),
        }
    }

    /// The group, for a request that has a valid token and none but these `parameters`.
    fn admit(&mut self, request: &Request, id: &str, parameters: &[&str]) -> Result<&Group> {
        iam::authenticate(request)?;
        if let Some(name) = request.query.keys().find(|name| !parameters.contains(&name.as_str())) {
            return Err(ApiError::bad_request(format!("The simulator does not take the parameter '{name}'")));
        }
        if id == SAMPLE_ID && !self.groups.contains_key(id) {
            self.put_group(id, Map::new())?;
        }
        self.groups.get(id).ok_or_else(|| ApiError::new(404, "notFound", format!("Instance group {id} not found")))
    }
}

fn page(instances: &[Value], request: &Request) -> Result<Value> {
    let given = |name| request.query.get(name).filter(|text| !text.is_empty());
    let size = match given("pageSize").map(|size| size.parse()) {
        None | Some(Ok(0)) => USUAL_PAGE_SIZE,
        Some(Ok(size @ ..=LARGEST_PAGE_SIZE)) => size,
        Some(_) => return Err(ApiError::bad_request(format!("page_size: must be from 0 to {LARGEST_PAGE_SIZE}"))),
    };
    let start = given("pageToken").map_or(Some(0), |token| token.strip_prefix("from+")?.parse().ok());
    let start = start.ok_or_else(|| ApiError::bad_request("page_token: is not valid"))?.min(instances.len());
    let end = instances.len().min(start + size.min(request.page_cap.unwrap_or(size)));
    let mut page = json!({});
    if start < end {
        page["instances"] = instances[start..end].into();
    }
    if end < instances.len() {
        page["nextPageToken"] = format!("from+{end}").into();
    }
    Ok(page)
}

/// An error as a `google.rpc.Status`, with the gRPC code that its HTTP status stands for.
pub fn error_body(error: &ApiError) -> Value {
    let code = match error.code {
        400 => 3,
        401 => 16,
        403 => 7,
        404 => 5,
        409 => 6,
        429 => 8,
        500 => 13,
        501 => 12,
        503 => 14,
        504 => 4,
        _ => 2,
    };
    json!({ "code": code, "message": error.message })
}
