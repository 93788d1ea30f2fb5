//! Waits on objects of one collection and location, which share one list in place of a read each.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::{Address, Api, Error, Request};
use crate::runtime::{Retry, Retryable, explain, lock};

/// Each waiter still reads its object at the end, so fewer would gain little.
const FEWEST_TO_SHARE: usize = 3;
/// Keeps the URL under 4 KB. More waiters list the whole collection.
const MOST_NAMES_IN_FILTER: usize = 50;
/// How many waiters may each use the whole pace for requests that cannot be shared.
const MOST_AT_FULL_PACE: usize = 8;
/// Longer than a quota's minute, or a throttled list would send every waiter off to read alone.
const LIST_TIMEOUT: Duration = Duration::from_secs(150);

/// By the collection's path.
#[derive(Default)]
pub(super) struct SharedPolls(Mutex<HashMap<String, Arc<SharedPoll>>>);

#[derive(Default)]
struct SharedPoll {
    /// With how many wait on each.
    names: Mutex<BTreeMap<String, usize>>,
    /// Held by the waiter that makes the next list.
    latest: tokio::sync::Mutex<Listing>,
}

#[derive(Default)]
struct Listing {
    /// Unparsed, which takes a tenth of the memory.
    objects: HashMap<String, Box<RawValue>>,
    made: Option<Instant>,
    next_due: Option<Instant>,
    is_refused: bool,
}

/// One wait's place in its shared poll, until it is dropped.
pub struct Waiter {
    poll: Arc<SharedPoll>,
    address: Address,
}

impl SharedPolls {
    pub(super) fn join(&self, address: &Address) -> Waiter {
        let poll = lock(&self.0).entry(address.sibling(&address.collection, "").to_string()).or_default().clone();
        *lock(&poll.names).entry(address.name.clone()).or_default() += 1;
        Waiter { poll, address: address.clone() }
    }
}

impl Waiter {
    /// By how much to slow the requests that it cannot share, so that the total of all waiters stays bounded. At least 1.
    pub fn slowdown(&self) -> u32 {
        u32::try_from(self.waiter_count().div_ceil(MOST_AT_FULL_PACE)).unwrap_or(u32::MAX)
    }

    fn waiter_count(&self) -> usize {
        lock(&self.poll.names).len()
    }

    /// The object as the next shared list shows it. A list may lag, so this is a hint on which nothing is concluded.
    /// `None` tells the caller to read the object itself.
    pub async fn read_from_list<T: DeserializeOwned>(&self, api: &Api) -> Result<Option<T>, Error> {
        if self.waiter_count() < FEWEST_TO_SHARE {
            return Ok(None);
        }
        let asked = Instant::now();
        let mut latest = api.task.bounded(self.poll.latest.lock()).await?;
        if !latest.is_refused && latest.made.is_none_or(|made| made < asked) {
            api.task.sleep(latest.next_due.unwrap_or(asked).saturating_duration_since(Instant::now())).await?;
            *latest = self.list(api).await?;
        }
        Ok(latest.objects.get(&self.address.name).and_then(|object| serde_json::from_str(object.get()).ok()))
    }

    /// Fails only if this waiter's own task has ended, which leaves the list to the next.
    async fn list(&self, api: &Api) -> Result<Listing, Error> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let request = match name_filter(&lock(&self.poll.names)) {
            Some(filter) => Request::list(&self.address).with_query("filter", filter),
            None => Request::list(&self.address),
        };
        let began = Instant::now();
        let limited = api.within(api.task.at_most(LIST_TIMEOUT));
        let (objects, is_refused) = match limited.list::<Box<RawValue>>(&request).await {
            Ok(objects) => (objects, false),
            Err(error) if api.task.interruption().is_some() => return Err(error),
            Err(error) => {
                tracing::debug!(cause = explain(&error), "no shared list");
                (Vec::new(), limited.task.interruption().is_none() && error.retry() == Retry::No)
            }
        };
        let next_due = began + api.pace().tick() * super::pages_for(objects.len());
        let names = lock(&self.poll.names);
        let awaited = |object: Box<RawValue>| {
            let Named { name } = serde_json::from_str(object.get()).ok()?;
            names.contains_key(&name).then_some((name, object))
        };
        let objects = objects.into_iter().filter_map(awaited).collect();
        Ok(Listing { objects, made: Some(Instant::now()), next_due: Some(next_due), is_refused })
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut names = lock(&self.poll.names);
        let waiters = names.remove(&self.address.name).unwrap_or_default();
        if waiters > 1 {
            names.insert(self.address.name.clone(), waiters - 1);
        }
    }
}

/// Google's names hold nothing that a regular expression would take for an operator.
fn name_filter(names: &BTreeMap<String, usize>) -> Option<String> {
    let alternatives = || names.keys().map(String::as_str).collect::<Vec<_>>().join("|");
    (names.len() <= MOST_NAMES_IN_FILTER).then(|| format!("name eq \"({})\"", alternatives()))
}
