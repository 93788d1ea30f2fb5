//! One of Google's discovery documents: which method a request calls, and whether a value fits a schema.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use crate::packages;
use crate::support::*;

pub struct Document {
    root: Json,
    /// By the last fixed segment of their path, since trying all of them on every exchange takes minutes.
    methods: HashMap<String, Vec<Json>>,
}

/// In a PATCH, null removes a member. Google itself leaves out what is not set.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    Allowed,
    Refused,
}

impl Document {
    /// `name` is such as `compute.beta`.
    pub fn load(name: &str) -> Self {
        let file = packages::folder("googleapiclient").join(format!("discovery_cache/documents/{name}.json"));
        let root = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let mut methods = HashMap::<_, Vec<_>>::new();
        for method in methods_within(&root) {
            let fixed = template(&method).rsplit('/').find(|segment| !segment.contains('{')).unwrap().to_owned();
            methods.entry(fixed).or_default().push(method);
        }
        Self { root, methods }
    }

    /// Of the methods that fit, the one with the fewest variables in its path.
    pub fn method(&self, verb: &str, path: &str) -> Option<&Json> {
        // An API that has a host to itself lies below its name in the simulator.
        let path = match self.root["servicePath"].as_str()? {
            "" => path.strip_prefix('/')?.strip_prefix(self.root["name"].as_str()?)?.strip_prefix('/')?,
            base => path.strip_prefix('/')?.strip_prefix(base)?,
        };
        let candidates = path.split('/').filter_map(|segment| self.methods.get(segment)).flatten();
        let fitting = candidates.filter(|method| method["httpMethod"] == verb && fits(template(method), path));
        fitting.min_by_key(|method| template(method).matches('{').count())
    }

    pub fn check_query(&self, method: &Json, query: &Json, problems: &mut Vec<String>) {
        let declared = || {
            let all = entries(&method["parameters"]).chain(entries(&self.root["parameters"]));
            all.filter(|(_, parameter)| parameter["location"] == "query")
        };
        for (name, _) in declared().filter(|(name, parameter)| parameter["required"] == true && query[name].is_null()) {
            problems.push(format!("?{name} is required"));
        }
        for (name, text) in entries(query) {
            let Some((_, parameter)) = declared().find(|(known, _)| *known == name) else {
                problems.push(format!("?{name} is not a parameter"));
                continue;
            };
            let typed = text.as_str().filter(|_| parameter["type"] != "string").and_then(|text| text.parse().ok());
            self.check(parameter, typed.as_ref().unwrap_or(text), &format!("?{name}"), Nulls::Refused, problems);
        }
    }

    pub fn check(&self, schema: &Json, value: &Json, path: &str, nulls: Nulls, problems: &mut Vec<String>) {
        let schema = schema["$ref"].as_str().map_or(schema, |name| &self.root["schemas"][name]);
        let (kind, format) = (schema["type"].as_str().unwrap(), schema["format"].as_str());
        match (kind, value) {
            ("object", Json::Object(members)) => {
                for (name, member) in members {
                    let path = format!("{path}.{name}");
                    match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                        None => problems.push(format!("{path} is not a field")),
                        Some(_) if member.is_null() && nulls == Nulls::Allowed => {}
                        Some(field) => self.check(field, member, &path, nulls, problems),
                    }
                }
            }
            ("array", Json::Array(items)) => {
                items.iter().for_each(|item| self.check(&schema["items"], item, &format!("{path}[]"), nulls, problems));
            }
            _ if !is_scalar(kind, format, value) => {
                problems.push(format!("{path} must be {kind} ({}), not {value}", format.unwrap_or("plain")));
            }
            _ if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) => {
                problems.push(format!("{path} has no value {value}"));
            }
            _ => {}
        }
    }
}

fn methods_within(resource: &Json) -> Vec<Json> {
    let own = entries(&resource["methods"]).map(|(_, method)| method.clone());
    own.chain(entries(&resource["resources"]).flat_map(|(_, child)| methods_within(child))).collect()
}

fn template(method: &Json) -> &str {
    method["flatPath"].as_str().or(method["path"].as_str()).unwrap()
}

fn fits(template: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    let takes = |pattern: &str, segment: &str| match pattern.split_once('}') {
        Some((_, verb)) => segment.strip_suffix(verb).is_some_and(|name| !name.is_empty()),
        None => pattern == segment,
    };
    template.split('/').all(|pattern| segments.next().is_some_and(|segment| takes(pattern, segment)))
        && segments.next().is_none()
}

fn is_scalar(kind: &str, format: Option<&str>, value: &Json) -> bool {
    match (kind, format, value) {
        ("string", Some("int64"), Json::String(text)) => text.parse::<i64>().is_ok(),
        ("string", Some("uint64"), Json::String(text)) => text.parse::<u64>().is_ok(),
        ("string", Some("byte"), Json::String(text)) => URL_SAFE.decode(text).or(STANDARD.decode(text)).is_ok(),
        ("string", Some("google-datetime"), Json::String(text)) => text.parse::<jiff::Timestamp>().is_ok(),
        ("string", Some("google-duration"), Json::String(text)) => {
            text.strip_suffix('s').is_some_and(|seconds| seconds.parse::<f64>().is_ok())
        }
        ("integer", Some("uint32"), _) => value.as_u64().is_some_and(|number| u32::try_from(number).is_ok()),
        ("integer", _, _) => value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()),
        ("string", _, Json::String(_)) | ("number", _, Json::Number(_)) | ("boolean", _, Json::Bool(_)) => true,
        _ => kind == "any",
    }
}
