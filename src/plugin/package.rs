//! The Pulumi package that this process serves. Everything below the gRPC edge knows only `mig`.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use regex_lite::Regex;
use serde_json::Value as Json;
use tonic::Status;

use super::replies;
use crate::lifecycle::{Function, Lifecycle, Resource};
use crate::resources::compute::group::FleetRollout;
use crate::resources::{self, WithdrawnRegistry};

/// The release of pulumi-gcp whose names and shapes we follow. The engine warns of a plugin older than the SDK.
const GCP_VERSION: &str = "10.2.0";

/// A release archive holds this file beside the executable, so that one build can be hosted anywhere.
const DOWNLOAD_URL_FILE: &str = "plugin-download-url";
const URL_KEY: &str = "pluginDownloadURL";

/// Deriving the schema would take ten times as long as all the rest of a start. A test keeps the two equal.
const STORED_SCHEMA: &str = include_str!(concat!(env!("OUT_DIR"), "/schema.json"));

/// `mig:` at the start of a token or a configuration key, and not at the end of a name such as `web-mig:`.
static OWN_PREFIX: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(^|[^-\w])mig:([a-z`])").ok());

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Package {
    #[default]
    Mig,
    /// In the place of pulumi-gcp's plugin, for programs that use its SDK.
    Gcp,
}

impl Package {
    /// Goes by the name under which the process was started, so that a link serves as well as a copy.
    pub fn of_this_process() -> Self {
        let program = env::args_os().next().unwrap_or_default();
        if Path::new(&program).file_stem().is_some_and(|name| name == "pulumi-resource-gcp") {
            Self::Gcp
        } else {
            Self::Mig
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Mig => "mig",
            Self::Gcp => "gcp",
        }
    }

    pub fn version(self) -> &'static str {
        match self {
            Self::Mig => crate::VERSION,
            Self::Gcp => GCP_VERSION,
        }
    }

    /// What GetSchema answers.
    pub fn schema(self) -> String {
        match (self, download_url()) {
            (Self::Mig, None) => STORED_SCHEMA.into(),
            (Self::Mig, Some(url)) if !STORED_SCHEMA.contains(URL_KEY) => {
                STORED_SCHEMA.replacen('{', &format!("{{\"{URL_KEY}\":{},", Json::from(url)), 1)
            }
            _ => self.derived_schema().to_string(),
        }
    }

    /// From the tables.
    pub fn derived_schema(self) -> Json {
        let mut schema = resources::schema();
        match self {
            Self::Mig => {
                if let Some(url) = download_url() {
                    schema[URL_KEY] = url.into();
                }
            }
            Self::Gcp => {
                schema = self.reword_schema(schema);
                schema["name"] = self.name().into();
                schema["version"] = self.version().into();
            }
        }
        schema
    }

    /// Whether this package has the token or configuration key that `mig` spells so. pulumi-gcp has nothing of Yandex's.
    fn offers(self, own_name: &str) -> bool {
        self == Self::Mig || !own_name.trim_start_matches("mig:").starts_with("yandex")
    }

    /// Aliases are dropped, since each would name its own resource.
    fn reword_schema(self, node: Json) -> Json {
        match node {
            Json::String(text) => self.reword(&text).into(),
            Json::Object(members) => (members.into_iter())
                .filter(|(key, value)| self.offers(key) && !(key == "aliases" && value.is_array()))
                .map(|(key, value)| (self.reword(&key), self.reword_schema(value)))
                .collect(),
            other => other,
        }
    }

    /// Spells the tokens and configuration keys in a message as the user has to write them.
    pub fn reword(self, text: &str) -> String {
        match (self, &*OWN_PREFIX) {
            (Self::Gcp, Some(prefix)) => prefix.replace_all(text, "${1}gcp:${2}").into_owned(),
            _ => text.to_owned(),
        }
    }

    pub fn lifecycle(self, token: &str) -> Result<Box<dyn Lifecycle>, Status> {
        if token == self.reword(FleetRollout::TOKEN) {
            return Ok(Box::new(FleetRollout));
        }
        Ok(Box::new(self.resource(token)?))
    }

    /// One that has an object at Google.
    pub fn resource(self, token: &str) -> Result<&'static dyn Resource, Status> {
        self.find("resource type", token, resources::resources(), |resource| resource.definition().token)
    }

    pub fn function(self, token: &str) -> Result<&'static dyn Function, Status> {
        let functions = resources::functions().iter().map(Box::as_ref);
        let functions = functions.filter(|function| self.offers(function.signature().token)).collect();
        self.find("function", token, functions, |function| function.signature().token)
    }

    fn find<T: Copy>(self, kind: &str, token: &str, all: Vec<T>, own: fn(T) -> &'static str) -> Result<T, Status> {
        let member = token.strip_prefix(self.name()).and_then(|rest| rest.strip_prefix(':'));
        let found = all.iter().find(|one| member.is_some() && own(**one).strip_prefix("mig:") == member);
        found.copied().ok_or_else(|| {
            let missing = format!("has no {kind} {token:?}");
            if member == WithdrawnRegistry::TOKEN.strip_prefix("mig:") {
                return replies::invalid(&format!("mig does not offer {token:?}: {}", WithdrawnRegistry::REASON));
            }
            if self == Self::Mig {
                return replies::invalid(&format!("mig {missing}"));
            }
            let names: Vec<_> = all.iter().filter_map(|one| own(*one).rsplit(':').next()).collect();
            replies::invalid(&format!(
                "the gcp plugin in use is mig {}, which {missing}. It has only these: {}. \
                 For anything else, install pulumi-gcp's own plugin and use the mig package beside it",
                crate::VERSION,
                names.join(", "),
            ))
        })
    }
}

fn download_url() -> Option<String> {
    let text = fs::read_to_string(env::current_exe().ok()?.with_file_name(DOWNLOAD_URL_FILE)).ok()?;
    Some(text.trim().to_owned()).filter(|url| !url.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_and_keys_are_reworded_and_names_are_not() {
        let text = "mig:credentials of web-mig:a, group mig: run `pulumi import mig:compute/x:X`";
        let reworded = "gcp:credentials of web-mig:a, group mig: run `pulumi import gcp:compute/x:X`";
        assert_eq!([Package::Mig.reword(text), Package::Gcp.reword(text)], [text, reworded]);
    }

    #[test]
    fn the_gcp_package_has_no_yandex_module() {
        let refusal =
            Package::Gcp.function("gcp:yandex/getComputeInstanceGroup:getComputeInstanceGroup").err().unwrap();
        assert_eq!(refusal.message().matches("getComputeInstanceGroup").count(), 2, "it is offered: {refusal}");
        let schema = Package::Gcp.derived_schema().to_string();
        assert!(schema.contains("gcp:compute/") && !schema.contains("yandex"));
    }

    #[test]
    fn each_package_answers_only_to_its_own_tokens() {
        let tokens = ["mig", "gcp"].map(|package| format!("{package}:compute/rolloutPlan:RolloutPlan"));
        let answers = |package: Package| tokens.each_ref().map(|token| package.resource(token).is_ok());
        assert_eq!([answers(Package::Mig), answers(Package::Gcp)], [[true, false], [false, true]]);
    }
}
