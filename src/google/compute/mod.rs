//! Compute Engine. Most of its mutations take a request id, and its operations offer a long poll.

mod balancers;
mod image;
mod lists;
mod operation;

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use reqwest::Method;

pub use self::balancers::Balancer;
pub use self::image::Image;
pub use self::lists::{list_everywhere, list_vms};
use self::operation::ComputeOperation;
pub use self::operation::RequestId;
use super::operation::{InsertEvidence, Operation, Receipt, Submission};
use super::service::{Protocol, Service};
use super::{Address, Api, Condition, Error, Reach, Refusal, Request, Scope};
use crate::http;
use crate::runtime::retry;

pub static COMPUTE: Service = Service {
    name: "compute",
    base_path: "compute/beta",
    endpoint_key: "computeCustomEndpoint",
    has_request_ids: true,
    precondition: (Method::PATCH, "fingerprint"),
    protocol: &Compute,
};

struct Compute;

#[async_trait]
impl Protocol for Compute {
    fn split_path<'a>(&self, path: &'a [&'a str]) -> Option<(Scope, &'a [&'a str])> {
        let (scope, rest) = match path {
            ["global", rest @ ..] => (Scope::Global, rest),
            ["regions", region, rest @ ..] => (Reach::Regional.at(region), rest),
            ["zones", zone, rest @ ..] => (Reach::Zonal.at(zone), rest),
            _ => return None,
        };
        // Only a group has objects below it.
        let is_object = matches!(rest, [_, _] | ["instanceGroupManagers", _, _] | ["instanceGroupManagers", _, _, _]);
        is_object.then_some((scope, rest))
    }

    async fn submit(&self, api: &Api, target: &Address, request: &Request) -> Submission {
        if request.is_exempt_from_request_id() {
            let reply = api.send_until_in_doubt::<ComputeOperation>(request).await.reply;
            return Submission { outcome: reply.map(|operation| operation.on(target)), receipt: None };
        }
        let id = RequestId::random();
        let (reply, may_have_arrived) = send_with_id(api, target, request, &id).await;
        Submission {
            outcome: reply.map(|operation| operation.on(target)),
            receipt: may_have_arrived.then_some(Receipt::RequestId(id)),
        }
    }

    fn has_long_polls(&self) -> bool {
        true
    }

    async fn poll(&self, api: &Api, operation: &Address) -> Result<Operation, Error> {
        let request = Request::post(operation, "wait").long_polling();
        let in_doubt = AtomicBool::new(false);
        let poll = async || match api.attempt::<ComputeOperation>(&request, &in_doubt).await {
            // A long poll may outlast a short `requestTimeout`, which is no fault.
            Err(Error::Http(http::Error::ReplyLost { timed_out: true, .. })) => Ok(Operation::named(&operation.name)),
            reply => reply.map(Operation::from),
        };
        retry(&api.task, &mut || poll()).await
    }

    async fn find_insert(
        &self,
        api: &Api,
        target: &Address,
        receipt: &Receipt,
    ) -> Result<(Option<Operation>, InsertEvidence), Error> {
        let Receipt::RequestId(id) = receipt else { return Ok((None, InsertEvidence::None)) };
        let Some(operation) = operation::find(api, target, id).await? else { return Ok((None, InsertEvidence::None)) };
        let operation = operation.on(target);
        let evidence = InsertEvidence::Id(operation.target_id.clone());
        Ok((Some(operation), evidence))
    }

    /// The default view of a template leaves out its partner metadata.
    fn full_view(&self, collection: &str) -> Option<(&'static str, &'static str)> {
        (collection == "instanceTemplates").then_some(("view", "FULL"))
    }

    fn advice(&self, refusal: &Refusal) -> Option<&'static str> {
        Some(match refusal.condition() {
            Condition::ApiDisabled => "Enable the API: gcloud services enable compute.googleapis.com",
            Condition::Autoscaled => "Remove targetSize from the program, or turn the autoscaler off.",
            Condition::Forbidden => {
                "Check the project, and grant the identity in use the permission that Google names. \
                 roles/compute.instanceAdmin.v1 covers groups, but not the use of a health check or of a Shared VPC."
            }
            Condition::Redirected => "Redirects are not followed. Check mig:computeCustomEndpoint and any proxy.",
            Condition::Other if refusal.is_foreign() => {
                "The reply was not Google's. Check any proxy, and that mig:computeCustomEndpoint ends in /compute/beta/."
            }
            _ => return None,
        })
    }
}

/// Also returns whether Google has accepted the request, or may have.
async fn send_with_id(
    api: &Api,
    target: &Address,
    request: &Request,
    id: &RequestId,
) -> (Result<ComputeOperation, Error>, bool) {
    let request = request.clone().with_query("requestId", id);
    let in_doubt = AtomicBool::new(false);
    let error = match retry(&api.task, &mut || api.attempt(&request, &in_doubt)).await {
        Ok(operation) => return (Ok(operation), true),
        Err(error) => error,
    };
    let in_doubt = in_doubt.load(Ordering::Relaxed);
    // What Google refuses may be just our repeat of a request that it took.
    let may_be_repeat = error.is(Condition::AlreadyExists) || (in_doubt && error.refusal().is_some());
    if !may_be_repeat {
        return (Err(error), in_doubt);
    }
    match operation::find(api, target, id).await {
        Ok(Some(operation)) => (Ok(operation), true),
        Ok(None) => (Err(error), false),
        Err(_) => (Err(error), in_doubt),
    }
}
