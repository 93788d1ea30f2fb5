//! The one way by which a release reaches its group.

use serde_json::{Value as Json, json};

use crate::fleet::{Action, Group, Vm};
use crate::google::{Address, Api, Error, Request, compute};
use crate::http;
use crate::runtime::Task;

pub struct Port {
    api: Api,
    address: Address,
    /// The group as Google last returned it.
    latest: Option<Json>,
}

impl Port {
    pub fn new(api: Api, address: Address) -> Self {
        Self { api, address, latest: None }
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn into_latest(self) -> Option<Json> {
        self.latest
    }

    /// `None` if the group with this numeric id is gone.
    pub async fn read(&mut self, task: &Task, id: &str) -> Result<Option<Group>, Error> {
        let reply = self.within(task).get(&self.address).await?;
        let Some(reply) = reply.filter(|reply| reply["id"].as_str().unwrap_or_default() == id) else { return Ok(None) };
        let group = Group::from_reply(&reply).map_err(http::Error::Malformed)?;
        self.latest = Some(reply);
        Ok(Some(group))
    }

    pub async fn list_vms(&self, task: &Task) -> Result<Vec<Vm>, Error> {
        compute::list_vms(&self.within(task), &self.address).await
    }

    pub async fn patch(&self, task: &Task, body: &Json) -> Result<(), Error> {
        self.within(task).mutate(&self.address, &Request::patch(&self.address, body.clone())).await.map(drop)
    }

    /// The call takes no request id, so it is never repeated once it may have arrived.
    pub async fn update_vms(&self, task: &Task, links: &[String], least: Action, most: Action) -> Result<(), Error> {
        let body = json!({ "instances": paths(links), "minimalAction": least, "mostDisruptiveAllowedAction": most });
        let request = Request::post(&self.address, "applyUpdatesToInstances").with_body(body).without_id();
        self.within(task).mutate(&self.address, &request).await.map(drop)
    }

    /// Google lowers the group's size by as many.
    pub async fn delete_vms(&self, task: &Task, links: &[String]) -> Result<(), Error> {
        let request = Request::post(&self.address, "deleteInstances").with_body(json!({ "instances": paths(links) }));
        self.within(task).mutate(&self.address, &request).await.map(drop)
    }

    /// The first of these templates that no longer exists.
    pub async fn missing_template(&self, task: &Task, templates: &[String]) -> Result<Option<String>, Error> {
        for template in templates.iter().filter_map(|path| Address::parse(path, None)) {
            if self.within(task).get(&template).await?.is_none() {
                return Ok(Some(template.name));
            }
        }
        Ok(None)
    }

    fn within(&self, task: &Task) -> Api {
        self.api.within(task.clone())
    }
}

fn paths(links: &[String]) -> Vec<String> {
    links.iter().filter_map(|link| Address::parse(link, None)).map(|vm| vm.to_string()).collect()
}
