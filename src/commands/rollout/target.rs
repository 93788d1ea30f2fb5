//! The group that a command is about: finding it from what a person typed, and reading it.

use serde_json::Value as Json;

use super::Error;
use crate::commands::session::Session;
use crate::fleet::{Group, Vm};
use crate::google::{self, Address, COMPUTE, Reach, compute, is_safe_segment};
use crate::http;
use crate::inventory::{Listed, all_groups};
use crate::release::{Description, Journal};
use crate::resources::listing::GROUPS;

/// A group as just read.
pub struct Target {
    pub address: Address,
    pub reply: Json,
    pub group: Group,
    /// `None` if no release is open.
    pub journal: Option<Journal>,
}

pub async fn find(session: &Session, typed: &str) -> Result<Address, Error> {
    let typed = typed.trim().trim_matches('/');
    if !is_safe_segment(typed) {
        let needs_project = || session.project().err().filter(|_| parse(typed, Some("any")).is_some());
        let error = || needs_project().map_or_else(|| Error::NotAGroup(typed.to_owned()), Error::from);
        return parse(typed, session.project().ok()).ok_or_else(error);
    }
    let mut named = list(session).await?;
    named.retain(|group| group.address.name == typed);
    if named.len() > 1 {
        return Err(Error::Ambiguous(named.iter().map(|group| group.address.id()).collect()));
    }
    let project = session.project()?;
    named.pop().map(|group| group.address).ok_or_else(|| Error::NoSuchGroup(format!("{typed} in project {project}")))
}

/// A link, a path, `PROJECT/LOCATION/NAME` or `LOCATION/NAME`.
fn parse(text: &str, project: Option<&str>) -> Option<Address> {
    let (project, location, name) = match text.split('/').collect::<Vec<_>>()[..] {
        [project, location, name] if project != "global" => (project, location, name),
        [location, name] => (project?, location, name),
        _ => {
            let is_group = |found: &Address| found.service == &COMPUTE && found.collection == GROUPS;
            return Address::parse(text, project).filter(|found| is_group(found) && found.scope.location().is_some());
        }
    };
    let is_zone = location.rsplit_once('-')?.1.len() == 1;
    let scope = if is_zone { Reach::Zonal } else { Reach::Regional }.at(location);
    let address =
        Address { service: &COMPUTE, project: project.into(), scope, collection: GROUPS.into(), name: name.into() };
    [project, location, name].into_iter().all(is_safe_segment).then_some(address)
}

pub async fn list(session: &Session) -> Result<Vec<Listed>, Error> {
    let project = session.project()?;
    let groups = all_groups(&session.api, project).await;
    Ok(groups.map_err(|cause| session.failure(format!("list the groups of project {project}"), cause))?)
}

impl Target {
    pub async fn read(session: &Session, address: &Address) -> Result<Self, Error> {
        let reply = session.api.get(address).await;
        let reply = reply.map_err(|cause| session.failure(format!("read group {address}"), cause))?;
        Self::from_reply(session, address.clone(), reply.ok_or_else(|| Error::NoSuchGroup(address.id()))?)
    }

    pub fn from_reply(session: &Session, address: Address, reply: Json) -> Result<Self, Error> {
        let malformed = |cause| google::Error::from(http::Error::Malformed(cause));
        let group = Group::from_reply(&reply)
            .map_err(|cause| session.failure(format!("read group {address}"), malformed(cause)))?;
        let Description { journal, has_line, .. } = Description::parse(&group.description);
        if has_line && journal.is_none() {
            return Err(Error::DamagedJournal(address.id()));
        }
        Ok(Self { address, reply, group, journal })
    }

    pub async fn vms(&self, session: &Session) -> Result<Vec<Vm>, Error> {
        let vms = compute::list_vms(&session.api, &self.address).await;
        Ok(vms.map_err(|cause| session.failure(format!("list the VMs of group {}", self.address), cause))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_group_gives_its_id() {
        for (kind, location) in [("zones", "us-central1-a"), ("regions", "us-central1")] {
            let path = format!("{kind}/{location}/instanceGroupManagers/web");
            let id = format!("projects/shop/{path}");
            let link = format!("https://www.googleapis.com/compute/v1/{id}");
            for text in [&id, &link, &path, &format!("shop/{location}/web"), &format!("{location}/web")] {
                assert_eq!(parse(text, Some("shop")).map(|address| address.id()).as_ref(), Some(&id), "{text}");
            }
        }
    }

    #[test]
    fn what_is_no_group_is_not_taken_for_one() {
        for text in ["projects/shop/global/instanceTemplates/web", "global/healthChecks/web", "shop/web", "a-b/..", ""]
        {
            assert_eq!(parse(text, Some("shop")), None, "{text}");
        }
    }
}
