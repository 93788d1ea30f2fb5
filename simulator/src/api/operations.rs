//! The collection of operations: reading, listing and the long poll.

use std::time::Duration;

use super::answer::Answer;
use super::error::{ApiError, Result};
use super::listing::{Page, requested_size, sort_key};
use super::request::Call;
use super::store::{Cloud, within};

const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub fn answer(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let request = call.request;
    let find = |name| {
        let link = call.link(name);
        cloud.operations.all.get(&link).filter(|found| !found.is_lost()).ok_or_else(|| ApiError::not_found(link))
    };
    let reply = match call.route() {
        ("GET", Some(name), None) => find(name)?.render(&cloud.clock, cloud.now, request.version),
        ("POST", Some(name), Some("wait")) => {
            let operation = find(name)?;
            let deadline = operation.ends.min(request.arrived + LONGEST_WAIT);
            if cloud.now < deadline {
                return Ok(Answer::NotBefore(deadline));
            }
            operation.render(&cloud.clock, cloud.now, request.version)
        }
        ("GET", None, None) => {
            let entries = within(&cloud.operations.all, &call.place, call.collection)
                .filter(|(_, operation)| !operation.is_lost())
                .map(|(link, operation)| (sort_key(request, &link.name, operation.started), operation));
            Page::of(request, requested_size(request)?, entries, |operation| {
                operation.render(&cloud.clock, cloud.now, request.version)
            })?
            .into_list(request, Some("compute#operationList"))
        }
        _ => return Err(request.unserved()),
    };
    Ok(Answer::Reply(reply))
}
