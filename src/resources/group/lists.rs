//! Reads about a group's VMs.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::fleet::{Group, GroupStatus, Vm, VmError};
use crate::google::{Address, Api, Error, Request};
use crate::http;

pub fn status_of(group: &Json) -> Result<GroupStatus, Error> {
    Ok(GroupStatus::deserialize(group).map_err(http::Error::Malformed)?)
}

pub fn group_of(reply: &Json) -> Result<Group, Error> {
    Ok(Group::from_reply(reply).map_err(http::Error::Malformed)?)
}

pub async fn list_vms(api: &Api, group: &Address) -> Result<Vec<Vm>, Error> {
    api.list(&Request::post(group, "listManagedInstances")).await
}

pub async fn list_errors(api: &Api, group: &Address) -> Result<Vec<VmError>, Error> {
    api.list(&Request::get_part(group, "listErrors")).await
}
