//! The one loop over the pages of a list.

use serde::Deserialize;

use super::Error;

pub const MOST_PAGES: usize = 1000;
pub(super) const MOST_ITEMS: usize = 200_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<Items> {
    #[serde(default)]
    pub items: Items,
    #[serde(default)]
    pub next_page_token: String,
}

/// The items of each page. `fetch` is given the page's token, which the first lacks.
pub async fn all_pages<Items, E: From<Error>, Fetch>(fetch: impl Fn(Option<String>) -> Fetch) -> Result<Vec<Items>, E>
where
    Fetch: Future<Output = Result<Page<Items>, E>>,
    for<'a> &'a Items: IntoIterator,
{
    let mut pages = Vec::new();
    let mut token = None;
    let mut count = 0;
    for _ in 0..MOST_PAGES {
        let page = fetch(token).await?;
        count += (&page.items).into_iter().count();
        if count > MOST_ITEMS {
            return Err(Error::TooManyItems.into());
        }
        pages.push(page.items);
        if page.next_page_token.is_empty() {
            return Ok(pages);
        }
        token = Some(page.next_page_token);
    }
    Err(Error::TooManyPages.into())
}
