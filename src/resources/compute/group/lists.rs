//! Reads about a group, its VMs and its templates.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::fleet::{Group, GroupStatus, Vm, VmError};
use crate::google::{Address, Api, Error, Request, compute, is_number};
use crate::http;

pub fn status_of(group: &Json) -> Result<GroupStatus, Error> {
    Ok(GroupStatus::deserialize(group).map_err(http::Error::Malformed)?)
}

pub fn group_of(reply: &Json) -> Result<Group, Error> {
    Ok(Group::from_reply(reply).map_err(http::Error::Malformed)?)
}

pub async fn list_vms(api: &Api, group: &Address) -> Result<Vec<Vm>, Error> {
    compute::list_vms(api, group).await
}

/// The path of the template that `link` gives by its numeric id. `None` if it gives a name, or there is no such template.
pub async fn template_numbered(api: &Api, link: &str) -> Result<Option<String>, Error> {
    let is_numbered = |address: &Address| is_number(&address.name);
    let Some(address) = Address::parse(link, None).filter(is_numbered) else { return Ok(None) };
    let name = api.get(&address).await?.and_then(|template| template["name"].as_str().map(str::to_owned));
    Ok(name.map(|name| Address { name, ..address }.to_string()))
}

pub async fn list_errors(api: &Api, group: &Address) -> Result<Vec<VmError>, Error> {
    api.list(&Request::get_part(group, "listErrors")).await
}
