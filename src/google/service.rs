//! What differs between Google's APIs. To add one, implement [`Protocol`] in a folder beside this file, and list it in
//! [`SERVICES`].

use std::fmt;

use async_trait::async_trait;
use reqwest::Method;

use super::monitoring::MONITORING;
use super::operation::{InsertEvidence, Operation, Receipt, Submission};
use super::{Address, Api, COMPUTE, CONTAINER, Condition, Error, Refusal, Request, Scope};

/// A link belongs to the first of these that knows its path.
pub static SERVICES: [&Service; 3] = [&CONTAINER, &COMPUTE, &MONITORING];

pub struct Service {
    /// The first label of its host.
    pub name: &'static str,
    /// What follows the host, without the outer slashes. Empty if each request names its version.
    pub base_path: &'static str,
    /// The key of the provider's configuration that gives another endpoint.
    pub endpoint_key: &'static str,
    /// Whether its operations name the request that started them. If not, a create first checks that its name is free,
    /// so that an object which has the name afterwards can be taken for its own.
    pub has_request_ids: bool,
    /// The method that can be made conditional on the object being as last read, and the field that does so.
    pub(super) precondition: (Method, &'static str),
    pub(super) protocol: &'static dyn Protocol,
}

#[async_trait]
pub(super) trait Protocol: Sync {
    /// Splits what follows the project in one of its links into the location and the rest.
    fn split_path<'a>(&self, path: &'a [&'a str]) -> Option<(Scope, &'a [&'a str])>;

    /// Sends a mutation to `target`. It is never carried out twice.
    async fn submit(&self, api: &Api, target: &Address, request: &Request) -> Submission;

    /// Reads an operation once more.
    async fn poll(&self, api: &Api, operation: &Address) -> Result<Operation, Error>;

    /// Finds the operation that an insert of `target` has started, and what it proves if it has made an object.
    async fn find_insert(
        &self,
        api: &Api,
        target: &Address,
        receipt: &Receipt,
    ) -> Result<(Option<Operation>, InsertEvidence), Error>;

    /// Whether `poll` holds its request open until the operation ends. If not, the first poll comes after a pause.
    fn has_long_polls(&self) -> bool {
        false
    }

    /// The query by which a read of this collection returns all of an object.
    fn full_view(&self, _collection: &str) -> Option<(&'static str, &'static str)> {
        None
    }

    /// For the refusals that only this service gives.
    fn classify(&self, _refusal: &Refusal) -> Option<Condition> {
        None
    }

    /// Whether `message` names the object otherwise than by its path.
    fn mentions(&self, _message: &str, _address: &Address) -> bool {
        false
    }

    /// What the user can do about a refusal, where that depends on the service.
    fn advice(&self, refusal: &Refusal) -> Option<&'static str>;
}

impl Service {
    /// The path of its endpoint, with both slashes.
    pub fn endpoint_path(&self) -> String {
        format!("/{}/", self.base_path).replace("//", "/")
    }
}

impl PartialEq for Service {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
