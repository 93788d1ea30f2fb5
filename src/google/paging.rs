//! Lists, through all their pages.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Api, Error, Request};

pub(super) const MOST_PAGES: usize = 1000;
const PAGE_SIZE: usize = 500;

/// How many requests a list of this length takes.
pub fn pages_for(length: usize) -> u32 {
    length.div_ceil(PAGE_SIZE).clamp(1, MOST_PAGES) as u32
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<Items> {
    #[serde(default, alias = "managedInstances")]
    items: Items,
    #[serde(default)]
    next_page_token: String,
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

    async fn pages<Items: DeserializeOwned + Default + Send>(&self, first: &Request) -> Result<Vec<Items>, Error> {
        let mut pages = Vec::new();
        let mut request = first.clone();
        for _ in 0..MOST_PAGES {
            let page: Page<Items> = self.read(&request).await?;
            pages.push(page.items);
            if page.next_page_token.is_empty() {
                return Ok(pages);
            }
            request = first.clone().with_query("pageToken", page.next_page_token);
        }
        Err(Error::TooManyPages)
    }
}
