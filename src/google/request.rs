//! A call to the API as data. The client alone turns it into a URL.

use reqwest::Method;
use serde_json::Value as Json;

use super::{Address, Scope};

const AGGREGATED: &str = "aggregated";
const ZONES: &str = "zones";

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub(super) method: Method,
    pub(super) project: String,
    pub(super) scope: Scope,
    /// The segments after the location.
    pub(super) path: Vec<String>,
    pub(super) query: Vec<(&'static str, String)>,
    pub body: Option<Json>,
    /// The server holds the reply back, for up to two minutes, until it has news.
    pub(super) long_poll: bool,
    pub(super) takes_id: bool,
}

impl Request {
    fn new(method: Method, address: &Address, rest: &[&str]) -> Self {
        let path = address.collection.split('/').chain(rest.iter().copied()).map(str::to_owned).collect();
        let Address { project, scope, .. } = address.clone();
        Self { method, project, scope, path, query: Vec::new(), body: None, long_poll: false, takes_id: true }
    }

    pub fn get(address: &Address) -> Self {
        let request = Self::new(Method::GET, address, &[&address.name]);
        // The default view of a template leaves out its partner metadata.
        if address.collection == "instanceTemplates" { request.with_query("view", "FULL") } else { request }
    }

    /// Lists the collection that holds `address`.
    pub fn list(address: &Address) -> Self {
        Self::new(Method::GET, address, &[])
    }

    /// Lists a project's zones, which lie in no location.
    pub fn zones(project: &str) -> Self {
        let zones =
            Address { project: project.into(), scope: Scope::Global, collection: ZONES.into(), name: String::new() };
        Self::list(&zones)
    }

    pub fn insert(address: &Address, body: Json) -> Self {
        Self::new(Method::POST, address, &[]).with_body(body)
    }

    /// Lists a collection in all of a project's locations.
    pub(super) fn aggregated(project: &str, collection: &str) -> Self {
        let all = Address {
            project: project.into(),
            scope: Scope::Global,
            collection: AGGREGATED.into(),
            name: collection.into(),
        };
        Self::new(Method::GET, &all, &[collection])
    }

    pub fn patch(address: &Address, body: Json) -> Self {
        Self::new(Method::PATCH, address, &[&address.name]).with_body(body)
    }

    /// For the objects that are patched at their collection's URL, with their name in a parameter.
    pub fn patch_in_collection(address: &Address, parameter: &'static str, body: Json) -> Self {
        Self::new(Method::PATCH, address, &[]).with_query(parameter, &address.name).with_body(body)
    }

    pub fn put(address: &Address, body: Json) -> Self {
        Self::new(Method::PUT, address, &[&address.name]).with_body(body)
    }

    /// A method of the object's own as GKE spells them: after a colon.
    pub fn custom(address: &Address, verb: &str, body: Json) -> Self {
        Self::new(Method::POST, address, &[&format!("{}:{verb}", address.name)]).with_body(body)
    }

    pub fn delete(address: &Address) -> Self {
        Self::new(Method::DELETE, address, &[&address.name])
    }

    /// A method of the object's own, such as `resize`.
    pub fn post(address: &Address, verb: &str) -> Self {
        Self::new(Method::POST, address, &[&address.name, verb])
    }

    pub fn get_part(address: &Address, verb: &str) -> Self {
        Self::new(Method::GET, address, &[&address.name, verb])
    }

    pub fn with_body(self, body: Json) -> Self {
        Self { body: Some(body), ..self }
    }

    /// For a mutation whose method has no `requestId`.
    pub fn without_id(self) -> Self {
        Self { takes_id: false, ..self }
    }

    pub fn with_query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    /// Makes a patch, or GKE's put, conditional on the `object` being as last read.
    pub fn guarded_by(mut self, object: &Json) -> Self {
        let key = match self.method {
            Method::PATCH => "fingerprint",
            Method::PUT => "etag",
            _ => return self,
        };
        if let (Some(Json::Object(body)), Some(mark)) = (&mut self.body, object[key].as_str()) {
            body.insert(key.into(), mark.into());
        }
        self
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        let path = self.path.iter().map(String::as_str);
        let is_nowhere = matches!(path.clone().next(), Some(AGGREGATED | ZONES));
        let location = if is_nowhere { Vec::new() } else { self.scope.segments() };
        ["projects", &self.project].into_iter().chain(location).chain(path).collect()
    }
}
