//! `discover`: a project's groups, and what they use.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use super::gke::{self, Evidence};
use super::import_file::{Entry, import_file};
use super::{Listed, all_groups};
use crate::google::{Address, Api, Client};
use crate::http::EndpointError;
use crate::http::Transport;
use crate::lifecycle::{Error, Failure};
use crate::property::Finding;
use crate::resources::configuration::Configuration;
use crate::resources::listing::definition_at;
use crate::runtime::{Reporter, Task};
use crate::value::Value;

const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);

pub struct Discovery {
    /// For `pulumi import --file`.
    pub file: Json,
    pub resources: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum DiscoveryError {
    #[error("no project is named. Pass --project, or set GOOGLE_PROJECT")]
    NoProject,
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("; "))]
    Settings(Vec<Finding>),
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    /// In words that hold no credential.
    #[error("{0}")]
    Listing(String),
}

/// Only reads. Credentials come from the environment, and `reporter` hears of all that is left out.
pub async fn discover(
    project: Option<&str>,
    include_gke: bool,
    reporter: &Reporter,
) -> Result<Discovery, DiscoveryError> {
    let given = Value::object(project.map(|project| ("project", project.into())));
    let environment = |name: &str| std::env::var(name).ok();
    let configuration = Configuration::read(&given, &environment).map_err(DiscoveryError::Settings)?;
    let project = configuration.values.get("project").as_str().ok_or(DiscoveryError::NoProject)?;
    let task = Task::new(reporter.clone(), CancellationToken::new(), TIME_LIMIT);
    let api = Api::new(Arc::new(Client::new(configuration.settings()?, Transport::default())), task);

    let groups = wanted_groups(&api, project, include_gke, reporter).await.map_err(|cause| {
        let failure = Failure::new(format!("list the groups of project {project}"), cause);
        DiscoveryError::Listing(reporter.safe(&failure.message()))
    })?;
    let entries = entries(&groups, reporter);
    Ok(Discovery { file: import_file(&entries), resources: entries.len() })
}

async fn wanted_groups(api: &Api, project: &str, include_gke: bool, reporter: &Reporter) -> Result<Vec<Listed>, Error> {
    let groups = all_groups(api, project).await?;
    if include_gke {
        return Ok(groups);
    }
    let (own, gkes) = gke::sift(api, groups).await?;
    for (group, evidence) in gkes {
        let reason = match evidence {
            Evidence::NameAndTemplate => "which GKE owns",
            Evidence::NameAlone => "which is named like GKE's, and whose template could not be read to make sure",
        };
        reporter.warn(&format!("left out {group}, {reason}. Pass --include-gke to take it"));
    }
    Ok(own)
}

/// Each object once, however many groups use it.
fn entries(groups: &[Listed], reporter: &Reporter) -> Vec<Entry> {
    let mut entries = BTreeMap::new();
    for group in groups {
        let id = group.address.to_string();
        for link in links_of(&group.object).chain([id.as_str()]) {
            let address = Address::parse(link, Some(&group.address.project));
            match address.and_then(|address| Some(Entry { definition: definition_at(&address)?, address })) {
                Some(entry) => _ = entries.insert(entry.address.to_string(), entry),
                None => reporter.warn(&format!("left out {link}, which {id} uses: mig has no resource for it")),
            }
        }
    }
    entries.into_values().collect()
}

/// A group's templates, health checks and autoscaler.
fn links_of(group: &Json) -> impl Iterator<Item = &str> {
    let each = |list: &str, member: &'static str| {
        group[list].as_array().into_iter().flatten().map(move |element| &element[member])
    };
    let links = each("versions", "instanceTemplate").chain(each("autoHealingPolicies", "healthCheck"));
    let links = links.chain([&group["instanceTemplate"], &group["status"]["autoscaler"]]);
    links.filter_map(Json::as_str).filter(|link| !link.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_cannot_be_imported_is_named_and_left_out() {
        let legacy = "projects/shop/global/httpHealthChecks/old";
        let address = Address::parse("projects/shop/zones/us-east1-b/instanceGroupManagers/web", None).unwrap();
        let group = Listed { address, object: json!({ "autoHealingPolicies": [{ "healthCheck": legacy }, {}] }) };
        let (sender, said) = std::sync::mpsc::channel();
        let found = entries(&[group], &Reporter::new(move |_, text| sender.send(text).unwrap()));
        assert!(matches!(&found[..], [only] if only.address.name == "web"));
        assert!(matches!(&said.try_iter().collect::<Vec<_>>()[..], [only] if only.contains(legacy)));
    }
}
