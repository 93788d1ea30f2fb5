//! Ordering, filtering and paging for every list.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::error::{ApiError, Result, ensure};
use super::filter::Filter;
use super::link::{Link, Scope};
use super::request::Request;
use crate::clock::Time;

pub const MAX_PAGE: usize = 500;

pub struct Page {
    pub items: Vec<Value>,
    pub next: Option<String>,
}

/// The page size that the client asks for.
pub fn requested_size(request: &Request) -> Result<usize> {
    let Some(text) = request.parameter("maxResults") else { return Ok(MAX_PAGE) };
    match text.parse() {
        Ok(0) => Ok(MAX_PAGE),
        Ok(size @ 1..=MAX_PAGE) => Ok(size),
        _ => Err(ApiError::invalid("maxResults", text, format_args!("Must be between 0 and {MAX_PAGE}."))),
    }
}

/// The key that puts an object in the order that the client asks for.
pub fn sort_key(request: &Request, name: &str, created: Time) -> String {
    match request.parameter("orderBy") {
        Some("creationTimestamp desc") => format!("{:039} {name}", u128::MAX - created.as_nanos()),
        _ => name.to_owned(),
    }
}

impl Page {
    /// A token holds the last key of its page, so entries that come and go never shift later pages.
    pub fn of<T>(
        request: &Request,
        size: usize,
        entries: impl Iterator<Item = (String, T)>,
        render: impl Fn(T) -> Value,
    ) -> Result<Self> {
        let filter = request.parameter("filter").map(Filter::parse).transpose()?;
        if let Some(order) = request.parameter("orderBy") {
            let is_known = matches!(order, "name" | "creationTimestamp desc");
            ensure(is_known, "orderBy", order, "Sorting is supported by 'name' and 'creationTimestamp desc' only.")?;
            ensure(filter.is_none(), "orderBy", order, "A list cannot be both sorted and filtered.")?;
        }
        Self::filtered(request, size, filter.unwrap_or_default(), entries, render)
    }

    /// For an API whose filters are not Compute Engine's.
    pub fn unfiltered(request: &Request, size: usize, entries: impl Iterator<Item = (String, Value)>) -> Result<Self> {
        Self::filtered(request, size, Filter::default(), entries, |entry| entry)
    }

    fn filtered<T>(
        request: &Request,
        size: usize,
        filter: Filter,
        entries: impl Iterator<Item = (String, T)>,
        render: impl Fn(T) -> Value,
    ) -> Result<Self> {
        let after = request.parameter("pageToken").map(read_token).transpose()?;
        let size = size.min(request.page_cap.unwrap_or(usize::MAX));

        let mut entries: Vec<_> = entries.filter(|(key, _)| after.as_ref().is_none_or(|after| key > after)).collect();
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut matching =
            entries.into_iter().map(|(key, entry)| (key, render(entry))).filter(|(_, item)| filter.accepts(item));
        let (keys, items): (Vec<_>, _) = matching.by_ref().take(size).unzip();
        let next = matching.next().and(keys.last()).map(|key| URL_SAFE_NO_PAD.encode(format!("after {key}")));
        Ok(Self { items, next })
    }

    /// The reply of a plain `list`.
    pub fn into_list(self, request: &Request, kind: Option<&str>) -> Value {
        let mut reply = self.into_reply("items");
        identify(&mut reply, request, kind);
        reply
    }

    /// An empty list is left out.
    pub fn into_reply(self, field: &str) -> Value {
        let mut reply = json!({});
        if !self.items.is_empty() {
            reply[field] = Value::Array(self.items);
        }
        if let Some(token) = self.next {
            reply["nextPageToken"] = json!(token);
        }
        reply
    }
}

/// The reply of an `aggregatedList`. Each of the `homes` that has nothing on the page gets a warning.
pub fn aggregated<'a, T>(
    request: &Request,
    collection: &str,
    kind: &str,
    homes: impl Iterator<Item = Scope>,
    entries: impl Iterator<Item = (&'a Link, Time, T)>,
    render: impl Fn(T) -> Value,
) -> Result<Value> {
    let key = |link: &Link, created| format!("{} {}", link.place.scope, sort_key(request, &link.name, created));
    let entries = entries.map(|(link, created, entry)| (key(link, created), entry));
    let mut page = Page::of(request, requested_size(request)?, entries, render)?;

    let mut scopes = serde_json::Map::new();
    for object in std::mem::take(&mut page.items) {
        let link = object["selfLink"].as_str().and_then(|url| Link::parse(url, &request.project));
        let scope = link.map(|link| link.place.scope.to_string()).unwrap_or_default();
        if let Value::Array(objects) = &mut scopes.entry(scope).or_insert_with(|| json!({collection: []}))[collection] {
            objects.push(object);
        }
    }
    for scope in homes.map(|scope| scope.to_string()) {
        let warning = json!({
            "code": "NO_RESULTS_ON_PAGE",
            "message": format!("No results for the scope '{scope}'."),
            "data": [{"key": "scope", "value": scope}],
        });
        scopes.entry(scope).or_insert(json!({"warning": warning}));
    }
    let mut reply = page.into_reply("items");
    reply["items"] = Value::Object(scopes);
    identify(&mut reply, request, Some(kind));
    Ok(reply)
}

/// Adds the fields by which a list names itself.
pub fn identify(reply: &mut Value, request: &Request, kind: Option<&str>) {
    reply["id"] = json!(request.path());
    reply["selfLink"] = json!(request.version.url(request.path()));
    if let Some(kind) = kind {
        reply["kind"] = json!(kind);
    }
}

fn read_token(token: &str) -> Result<String> {
    let text = URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.and_then(|text| text.strip_prefix("after ").map(str::to_owned))
        .ok_or_else(|| ApiError::invalid("pageToken", token, "Invalid page token."))
}
