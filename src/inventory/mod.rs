//! What a project already holds: the one listing behind both `discover` and the List RPC.

pub mod gke;

use serde_json::Value as Json;

use crate::google::compute::list_everywhere;
use crate::google::{self, Address, Api, Request, last_segment};
use crate::http;
use crate::lifecycle::{Error, Resource};
use crate::resources::listing::{GROUPS, INCLUDE_GKE};
use crate::value::Value;

pub struct Listed {
    pub address: Address,
    pub object: Json,
}

/// The objects of one type that a checked List query selects, in the order of their ids.
pub async fn list(api: &Api, resource: &dyn Resource, query: &Value, defaults: &Value) -> Result<Vec<Address>, Error> {
    let definition = resource.definition();
    let mut found = if definition.collection == GROUPS {
        let setting = |key| query.get(key).or(defaults.get(key)).as_str().map(last_segment);
        let groups = match definition.reach.property().filter(|key| query.get(key).is_set()) {
            Some(_) => linked(api.list(&Request::list(&definition.collection_at(query, defaults)?)).await?)?,
            None => all_groups(api, setting("project").ok_or(Error::Unplaced("project"))?).await?,
        };
        let mut groups = Vec::from_iter(groups.into_iter().filter(|one| one.address.scope.reach() == definition.reach));
        if !query.get(INCLUDE_GKE).is_true() {
            groups = gke::split_by_owner(api, groups).await?.0;
        }
        groups.into_iter().map(|group| group.address).collect()
    } else {
        let collection = definition.collection_at(query, defaults)?;
        let objects = resource.requests().fetch_all(api, &collection).await?;
        let named = |object: &Json| Some(Address { name: object["name"].as_str()?.into(), ..collection.clone() });
        objects.iter().map(named).collect::<Option<Vec<_>>>().ok_or_else(|| lacking("name"))?
    };
    found.sort_by_cached_key(Address::id);
    Ok(found)
}

/// A project's zonal and regional groups.
pub async fn all_groups(api: &Api, project: &str) -> Result<Vec<Listed>, google::Error> {
    linked(list_everywhere(api, project, GROUPS).await?)
}

fn linked(objects: Vec<Json>) -> Result<Vec<Listed>, google::Error> {
    let listed = |object: Json| {
        let address = object["selfLink"].as_str().and_then(|link| Address::parse(link, None));
        address.map(|address| Listed { address, object }).ok_or_else(|| lacking("selfLink"))
    };
    objects.into_iter().map(listed).collect()
}

fn lacking(field: &str) -> google::Error {
    http::Error::Malformed(serde::de::Error::custom(format!("a listed object has no valid {field}"))).into()
}
