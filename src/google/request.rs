//! A call to the API as data. The client alone turns it into a URL.

use reqwest::Method;
use serde_json::Value as Json;

use super::{Address, Scope, Service};

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub(super) service: &'static Service,
    pub(super) method: Method,
    /// For a service whose endpoint has none.
    version: Option<&'static str>,
    pub(super) project: String,
    /// `None` for what lies directly in the project.
    pub(super) scope: Option<Scope>,
    /// The segments after the location.
    path: Vec<String>,
    pub(super) query: Vec<(&'static str, String)>,
    pub body: Option<Json>,
    /// The server holds the reply back, for up to two minutes, until it has news.
    pub(super) is_long_poll: bool,
    is_exempt_from_request_id: bool,
}

impl Request {
    /// Reads what lies in no location, such as the project's zones.
    pub fn in_project(service: &'static Service, project: &str, path: &[&str]) -> Self {
        Self {
            service,
            method: Method::GET,
            version: None,
            project: project.into(),
            scope: None,
            path: path.iter().copied().map(str::to_owned).collect(),
            query: Vec::new(),
            body: None,
            is_long_poll: false,
            is_exempt_from_request_id: false,
        }
    }

    fn new(method: Method, address: &Address, rest: &[&str]) -> Self {
        let path: Vec<_> = address.collection.split('/').chain(rest.iter().copied()).collect();
        let scope = Some(address.scope.clone());
        Self { method, scope, ..Self::in_project(address.service, &address.project, &path) }
    }

    pub fn get(address: &Address) -> Self {
        let request = Self::new(Method::GET, address, &[&address.name]);
        match address.service.protocol.full_view(&address.collection) {
            Some((name, value)) => request.with_query(name, value),
            None => request,
        }
    }

    /// Lists the collection that holds `address`.
    pub fn list(address: &Address) -> Self {
        Self::new(Method::GET, address, &[])
    }

    pub fn insert(address: &Address, body: Json) -> Self {
        Self::new(Method::POST, address, &[]).with_body(body)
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

    /// A method of the object's own, as newer APIs spell them: after a colon.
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

    pub(super) fn in_version(self, version: &'static str) -> Self {
        Self { version: Some(version), ..self }
    }

    pub(super) fn posting(self, body: Json) -> Self {
        Self { method: Method::POST, ..self.with_body(body) }
    }

    pub fn with_body(self, body: Json) -> Self {
        Self { body: Some(body), ..self }
    }

    /// For a mutation whose method takes no `requestId`, although most of its service do.
    pub fn without_id(self) -> Self {
        Self { is_exempt_from_request_id: true, ..self }
    }

    pub fn is_exempt_from_request_id(&self) -> bool {
        self.is_exempt_from_request_id
    }

    pub(super) fn long_polling(self) -> Self {
        Self { is_long_poll: true, ..self }
    }

    pub fn with_query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    /// Makes it conditional on the `object` being as last read, if its method allows that.
    pub fn guarded_by(mut self, object: &Json) -> Self {
        let (method, field) = &self.service.precondition;
        if self.method == method
            && let Some(Json::Object(body)) = &mut self.body
            && let Some(version) = object[field].as_str()
        {
            body.insert((*field).into(), version.into());
        }
        self
    }

    /// Whether it goes to the object's own URL.
    pub fn is_for(&self, address: &Address) -> bool {
        self.segments() == Self::get(address).segments()
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        let location = self.scope.iter().flat_map(Scope::segments);
        let path = self.path.iter().map(String::as_str);
        self.version.into_iter().chain(["projects", &self.project]).chain(location).chain(path).collect()
    }
}
