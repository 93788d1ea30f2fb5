//! Which groups GKE owns. No field says so. A group whose name has GKE's form is confirmed by its template.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value as Json;

use super::Listed;
use crate::google::{self, Address, Api, Condition};
use crate::property::Shaped;

/// Autopilot's begin with `gk3`.
static NAME: Shaped = Shaped::new("gk[e3]-.+-[0-9a-f]{8}-grp", "the name of a node pool's group");
const NODE_LABEL: &str = "goog-gke-node";
const NODE_METADATA: &str = "kube-env";
const READS_AT_ONCE: usize = 8;

/// Why a group is taken to be GKE's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    NameAndTemplate,
    /// Its template cannot be read. To import a node pool's group by mistake is worse than to leave one's own out.
    NameAlone,
}

/// Splits groups into those that GKE does not own, and those that it does.
pub async fn split_by_owner(
    api: &Api,
    groups: Vec<Listed>,
) -> Result<(Vec<Listed>, Vec<(Address, Evidence)>), google::Error> {
    let checked = groups.into_iter().map(|group| with_evidence(api, group));
    let checked: Vec<_> = stream::iter(Vec::from_iter(checked)).buffered(READS_AT_ONCE).try_collect().await?;
    let mut own = Vec::new();
    let mut gkes = Vec::new();
    for (group, evidence) in checked {
        match evidence {
            Some(evidence) => gkes.push((group.address, evidence)),
            None => own.push(group),
        }
    }
    Ok((own, gkes))
}

async fn with_evidence(api: &Api, group: Listed) -> Result<(Listed, Option<Evidence>), google::Error> {
    if !NAME.matches(&group.address.name) {
        return Ok((group, None));
    }
    let evidence = match template_of(api, &group).await? {
        Some(template) => makes_nodes(&template["properties"]).then_some(Evidence::NameAndTemplate),
        None => Some(Evidence::NameAlone),
    };
    Ok((group, evidence))
}

/// `None` if it is gone, or not ours to read.
async fn template_of(api: &Api, group: &Listed) -> Result<Option<Json>, google::Error> {
    let link = group.object["versions"][0]["instanceTemplate"].as_str().or(group.object["instanceTemplate"].as_str());
    let Some(address) = link.and_then(|link| Address::parse(link, Some(&group.address.project))) else {
        return Ok(None);
    };
    match api.get(&address).await {
        Err(error) if error.is(Condition::Forbidden) => Ok(None),
        read => read,
    }
}

fn makes_nodes(properties: &Json) -> bool {
    let mut metadata = properties["metadata"]["items"].as_array().into_iter().flatten();
    properties["labels"].get(NODE_LABEL).is_some() || metadata.any(|item| item["key"] == NODE_METADATA)
}
