//! `getEngineVersions`.

use async_trait::async_trait;
use serde::Deserialize;

use super::{address_in, placing_rows};
use crate::google::Request;
use crate::lifecycle::{Context, Error, Failure, Function, Signature};
use crate::property::{Property, Table, Type};
use crate::value::Value;

pub struct GetEngineVersions(Signature);

/// Each list has the newest version first.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServerConfig {
    default_cluster_version: String,
    valid_master_versions: Vec<String>,
    valid_node_versions: Vec<String>,
    channels: Vec<Channel>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Channel {
    channel: String,
    default_version: String,
    upgrade_target_version: String,
    valid_versions: Vec<String>,
}

impl GetEngineVersions {
    pub fn new() -> Self {
        let prefix = "Keeps only the valid and latest versions that start with this text, such as `1.33.`.";
        let arguments: Table =
            placing_rows().into_iter().chain([Property::new("versionPrefix", Type::Text, prefix)]).collect();
        let found = [
            ("id", Type::Text, "The path of the location's list, from `projects/` on."),
            ("defaultClusterVersion", Type::Text, "The version that a new cluster gets."),
            ("validMasterVersions", Type::list(Type::Text), "The versions for a control plane, newest first."),
            ("validNodeVersions", Type::list(Type::Text), "The versions for nodes, newest first."),
            ("latestMasterVersion", Type::Text, "The first of those for a control plane, or empty."),
            ("latestNodeVersion", Type::Text, "The first of those for nodes, or empty."),
            (
                "releaseChannelDefaultVersion",
                Type::Map,
                "For each release channel, the version that a new cluster gets.",
            ),
            ("releaseChannelLatestVersion", Type::Map, "For each release channel, its newest version."),
            (
                "releaseChannelUpgradeTargetVersion",
                Type::Map,
                "For each release channel, the version that GKE upgrades to.",
            ),
        ];
        let found = found.map(|(name, kind, description)| Property::new(name, kind, description).output().always());
        Self(Signature {
            token: "mig:container/getEngineVersions:getEngineVersions",
            description: "Lists the Kubernetes versions that GKE offers in a location.",
            result: arguments.iter().cloned().chain(found).collect(),
            arguments,
        })
    }

    async fn list(context: &Context, arguments: &Value) -> Result<Value, Error> {
        let address = address_in(arguments, &context.defaults, "serverConfig", "")?;
        let config: ServerConfig = context.api.read(&Request::list(&address)).await?;

        let prefix = arguments.get("versionPrefix").as_str().unwrap_or_default().trim();
        let matching = |all: &[String]| -> Value {
            all.iter().filter(|one| one.starts_with(prefix)).map(|one| one.as_str().into()).collect()
        };
        let latest = |all: &[String]| matching(all).item(0).clone();
        let by_channel = |version: &dyn Fn(&Channel) -> Value| {
            Value::object(config.channels.iter().map(|channel| (&channel.channel, version(channel))))
        };
        Ok(Value::object([
            ("id", address.to_string().trim_end_matches('/').into()),
            ("project", address.project.as_str().into()),
            ("location", address.scope.location().unwrap_or_default().into()),
            ("versionPrefix", arguments.get("versionPrefix").clone()),
            ("defaultClusterVersion", config.default_cluster_version.as_str().into()),
            ("validMasterVersions", matching(&config.valid_master_versions)),
            ("validNodeVersions", matching(&config.valid_node_versions)),
            ("latestMasterVersion", latest(&config.valid_master_versions).or(&"".into()).clone()),
            ("latestNodeVersion", latest(&config.valid_node_versions).or(&"".into()).clone()),
            ("releaseChannelDefaultVersion", by_channel(&|channel| channel.default_version.as_str().into())),
            ("releaseChannelLatestVersion", by_channel(&|channel| latest(&channel.valid_versions))),
            (
                "releaseChannelUpgradeTargetVersion",
                by_channel(&|channel| channel.upgrade_target_version.as_str().into()),
            ),
        ]))
    }
}

#[async_trait]
impl Function for GetEngineVersions {
    fn signature(&self) -> &Signature {
        &self.0
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        Self::list(context, arguments).await.map_err(|cause| Failure::new("list GKE's versions".into(), cause))
    }
}
