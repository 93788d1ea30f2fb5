//! Lists, through all their pages.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Api, Error, Request};

pub(super) const MOST_PAGES: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    #[serde(default = "Vec::new", alias = "managedInstances")]
    items: Vec<T>,
    #[serde(default)]
    next_page_token: String,
}

impl Api {
    pub async fn list<T: DeserializeOwned + Send>(&self, first: &Request) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        let mut request = first.clone();
        for _ in 0..MOST_PAGES {
            let page: Page<T> = self.read(&request).await?;
            items.extend(page.items);
            if page.next_page_token.is_empty() {
                return Ok(items);
            }
            request = first.clone().with_query("pageToken", page.next_page_token);
        }
        Err(Error::TooManyPages)
    }
}
