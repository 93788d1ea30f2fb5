//! What a project already holds: the one listing behind both `discover` and the List RPC.

mod discovery;
mod import_file;

use serde_json::Value as Json;

pub use discovery::{Discovery, DiscoveryError, discover};

use crate::google::{self, Address, Api, Reach, Request, Scope, last_segment};
use crate::lifecycle::{Definition, Error};
use crate::property::Shaped;
use crate::resources::listing::{GROUPS, INCLUDE_GKE};
use crate::value::Value;

/// Nothing in a group says that GKE owns it, so its name has to. Autopilot's begin with `gk3`.
static GKE_NAME: Shaped = Shaped::new("gk[e3]-.+-[0-9a-f]{8}-grp", "the name of a node pool's group");

struct Listed {
    address: Address,
    object: Json,
}

impl Listed {
    fn belongs_to_gke(&self) -> bool {
        self.address.collection == GROUPS && GKE_NAME.matches(&self.address.name)
    }
}

/// The objects of one type that a checked List query selects, in the order of their ids.
pub async fn list(api: &Api, definition: &Definition, query: &Value, defaults: &Value) -> Result<Vec<Address>, Error> {
    let setting = |key| query.get(key).or(defaults.get(key)).as_str().map(last_segment).ok_or(Error::Unplaced(key));
    let (project, reach) = (setting("project")?, definition.reach);
    let scope = match reach.property() {
        Some(key) if definition.collection == GROUPS && query.get(key).is_null() => None,
        Some(key) => Some(reach.at(setting(key)?)),
        None => Some(Reach::Global.at("")),
    };
    let mut found = survey(api, project, scope, definition.collection).await?;
    found.retain(|one| one.address.scope.reach() == reach);
    found.retain(|one| query.get(INCLUDE_GKE).is_true() || !one.belongs_to_gke());
    Ok(found.into_iter().map(|one| one.address).collect())
}

/// A collection in one location or, without a `scope`, in all of them.
async fn survey(api: &Api, project: &str, scope: Option<Scope>, collection: &str) -> Result<Vec<Listed>, Error> {
    let objects: Vec<Json> = match scope {
        Some(scope) => {
            let any = Address { project: project.into(), scope, collection: collection.into(), name: String::new() };
            api.list(&Request::list(&any)).await?
        }
        None => api.list_everywhere(project, collection).await?,
    };
    let listed = |object: Json| {
        let address = object["selfLink"].as_str().and_then(|link| Address::parse(link, None));
        let unlinked = || google::Error::Malformed(serde::de::Error::custom("a listed object has no valid selfLink"));
        address.map(|address| Listed { address, object }).ok_or_else(unlinked)
    };
    let mut found = objects.into_iter().map(listed).collect::<Result<Vec<_>, _>>()?;
    found.sort_by_cached_key(|one| one.address.to_string());
    Ok(found)
}
