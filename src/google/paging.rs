//! Lists, through all their pages.

use serde::de::DeserializeOwned;

use super::{Api, Error, Request};
use crate::http::{MOST_PAGES, Page, all_pages};

const PAGE_SIZE: usize = 500;

/// How many requests a list of this length takes.
pub fn pages_for(length: usize) -> u32 {
    length.div_ceil(PAGE_SIZE).clamp(1, MOST_PAGES) as u32
}

impl Api {
    pub async fn list<T: DeserializeOwned + Send>(&self, first: &Request) -> Result<Vec<T>, Error> {
        let pages = self.pages::<Page<Vec<T>>, Vec<T>>(first).await?;
        Ok(pages.into_iter().flatten().collect())
    }

    /// The items of each page. A `Reply` is a page as the method returns it.
    pub(super) async fn pages<Reply, Items>(&self, first: &Request) -> Result<Vec<Items>, Error>
    where
        Reply: DeserializeOwned + Send + Into<Page<Items>>,
        for<'a> &'a Items: IntoIterator,
    {
        all_pages(|token| async move {
            let reply: Reply = match token {
                Some(token) => self.read(&first.clone().with_query("pageToken", token)).await?,
                None => self.read(first).await?,
            };
            Ok(reply.into())
        })
        .await
    }
}
