//! Lists, through all their pages.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Api, Error, Request};
use crate::http::{MOST_PAGES, all_pages};

const PAGE_SIZE: usize = 500;

/// How many requests a list of this length takes.
pub fn pages_for(length: usize) -> u32 {
    length.div_ceil(PAGE_SIZE).clamp(1, MOST_PAGES) as u32
}

impl Api {
    pub async fn list<T: DeserializeOwned + Send>(&self, first: &Request) -> Result<Vec<T>, Error> {
        Ok(self.pages::<Vec<T>>(first).await?.into_iter().flatten().collect())
    }

    /// A collection's objects in every location. It fails rather than leave a location out.
    pub async fn list_everywhere(&self, project: &str, collection: &str) -> Result<Vec<Json>, Error> {
        let pages = self.pages::<BTreeMap<String, Json>>(&Request::aggregated(project, collection)).await?;
        let mut objects = Vec::new();
        for (location, part) in pages.into_iter().flatten() {
            if part["warning"]["code"] == "UNREACHABLE" {
                return Err(Error::PartialList(location));
            }
            objects.extend(part[collection].as_array().into_iter().flatten().cloned());
        }
        Ok(objects)
    }

    async fn pages<Items: DeserializeOwned + Default + Send>(&self, first: &Request) -> Result<Vec<Items>, Error>
    where
        for<'a> &'a Items: IntoIterator,
    {
        all_pages(|token| async move {
            match token {
                Some(token) => self.read(&first.clone().with_query("pageToken", token)).await,
                None => self.read(first).await,
            }
        })
        .await
    }
}
