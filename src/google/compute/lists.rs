//! The lists of Compute Engine whose pages have a form of their own.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::COMPUTE;
use crate::google::{Address, Api, Error, Request};
use crate::http::Page;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VmPage<Vm> {
    #[serde(default = "Vec::new")]
    managed_instances: Vec<Vm>,
    #[serde(default)]
    next_page_token: String,
}

impl<Vm> From<VmPage<Vm>> for Page<Vec<Vm>> {
    fn from(page: VmPage<Vm>) -> Self {
        Self { items: page.managed_instances, next_page_token: page.next_page_token }
    }
}

/// The VMs of a managed instance group. `Vm` is `fleet::Vm`, which lies in a layer above.
pub async fn list_vms<Vm: DeserializeOwned + Send>(api: &Api, group: &Address) -> Result<Vec<Vm>, Error> {
    let pages = api.pages::<VmPage<Vm>, Vec<Vm>>(&Request::post(group, "listManagedInstances")).await?;
    Ok(pages.into_iter().flatten().collect())
}

/// A collection's objects in every location. It fails rather than leave a location out.
pub async fn list_everywhere(api: &Api, project: &str, collection: &str) -> Result<Vec<Json>, Error> {
    type ByLocation = BTreeMap<String, Json>;
    let request = Request::in_project(&COMPUTE, project, &["aggregated", collection]);
    let pages = api.pages::<Page<ByLocation>, ByLocation>(&request).await?;
    let mut objects = Vec::new();
    for (location, part) in pages.into_iter().flatten() {
        if part["warning"]["code"] == "UNREACHABLE" {
            return Err(Error::PartialList(location));
        }
        objects.extend(part[collection].as_array().into_iter().flatten().cloned());
    }
    Ok(objects)
}
