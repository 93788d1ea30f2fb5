//! The objects beside the group that a plan depends on.

use serde_json::Value as Json;

use super::plan::Purpose;
use super::proposal::Proposal;
use crate::google::{Address, Condition};
use crate::lifecycle::{Error, Run};
use crate::resources::compute::group::steering::surge_obstacle;
use crate::value::Value;

/// The plan does without an object that cannot be read.
pub struct Reader<'a> {
    pub run: &'a Run,
    pub purpose: Purpose,
}

pub enum Found {
    Object(Json),
    Absent,
    Unread,
}

impl Reader<'_> {
    pub async fn get(&self, link: &Value) -> Result<Found, Error> {
        let Some(address) = link.as_str().and_then(|link| Address::parse(link, None)) else { return Ok(Found::Unread) };
        match self.run.api().get(&address).await {
            Ok(object) => Ok(object.map_or(Found::Absent, Found::Object)),
            Err(error) if self.purpose == Purpose::Preview || error.is(Condition::Forbidden) => Ok(Found::Unread),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn template(&self, outputs: &Value) -> Result<Found, Error> {
        self.get(outputs.get("versions").item(0).get("instanceTemplate")).await
    }

    /// What keeps us from adding VMs in place of old ones. Google is asked only if that `is_needed`.
    pub async fn surge_obstacle(&self, proposal: &Proposal, is_needed: bool) -> Result<Option<&'static str>, Error> {
        let of_settings = proposal.change.surge_obstacle();
        if of_settings.is_some() || !is_needed {
            return Ok(of_settings);
        }
        match surge_obstacle(self.run).await {
            Err(_) if self.purpose == Purpose::Preview => Ok(None),
            found => found,
        }
    }
}

impl Found {
    pub fn object(&self) -> &Json {
        match self {
            Self::Object(object) => object,
            Self::Absent | Self::Unread => &Json::Null,
        }
    }
}
