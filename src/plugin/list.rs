//! The List RPC: its query, and its pages.

use super::proto::list_response::{self, Computed, Continuation, Response};
use super::proto::{ListRequest, ListResponse};
use super::wire::from_struct;
use crate::google::Address;
use crate::inventory;
use crate::lifecycle::{Context, Error, Failure, Resource};
use crate::property::{self, Findings};
use crate::resources::listing::query_rows;
use crate::value::Secrets;

pub async fn list(
    context: &Context,
    resource: &dyn Resource,
    request: ListRequest,
) -> Result<Vec<ListResponse>, Failure> {
    let definition = resource.definition();
    let failure = |cause| Failure::new(format!("list {}", definition.token), cause);
    let rows = query_rows(definition);
    let mut findings = Findings::default();
    let query = property::check(&rows, &Secrets::split(from_struct(request.query)).0, &mut findings);
    let cursor = Cursor::read(&request.continuation_token, request.limit);
    if cursor.is_none() {
        findings.refuse("continuation_token", "is not one that this provider gave out. Start the list again");
    }
    let Some(cursor) = cursor.filter(|_| findings.errors.is_empty()) else {
        return Err(failure(Error::Invalid(findings.errors)));
    };
    let replies = if query.has_unknown() {
        vec![Response::Computed(Computed {})]
    } else {
        let found = inventory::list(&context.api, resource, &query, &context.defaults).await.map_err(failure)?;
        cursor.page(found, bound(request.page_size))
    };
    Ok(replies.into_iter().map(|reply| ListResponse { response: Some(reply) }).collect())
}

/// Where a list goes on. It holds an id and no position, so objects that come and go never shift a later page.
struct Cursor {
    after: String,
    /// What is left of the limit.
    allowance: usize,
}

impl Cursor {
    fn read(token: &str, limit: i64) -> Option<Self> {
        if token.is_empty() {
            return Some(Self { after: String::new(), allowance: bound(limit) });
        }
        let (allowance, after) = token.split_once(' ')?;
        Some(Self { after: after.into(), allowance: bound(limit).min(allowance.parse().ok()?) })
    }

    /// `found` is in the order of its ids.
    fn page(&self, found: Vec<Address>, size: usize) -> Vec<Response> {
        let results = found.into_iter().map(|one| list_response::Result { id: one.id(), name: one.name });
        let mut due = results.filter(|result| result.id > self.after).take(self.allowance);
        let page: Vec<_> = due.by_ref().take(size).collect();
        let has_more = due.next().is_some();
        let token = page.last().filter(|_| has_more).map(|last| format!("{} {}", self.allowance - page.len(), last.id));
        let continuation = token.map(|continuation_token| Response::Continuation(Continuation { continuation_token }));
        page.into_iter().map(Response::Result).chain(continuation).collect()
    }
}

/// A number below 1 sets no bound.
fn bound(number: i64) -> usize {
    usize::try_from(number).ok().filter(|number| *number > 0).unwrap_or(usize::MAX)
}
