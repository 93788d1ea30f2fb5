//! In the lenient mode, the collections that are not modelled, such as networks and URL maps. Their objects are kept as
//! they come, and nothing is checked but the name.

use serde_json::{Value, json};

use crate::api::answer::Answer;
use crate::api::error::{ApiError, Result};
use crate::api::json::{fill, fingerprint, merge_patch, required_text};
use crate::api::link::{Link, check_name};
use crate::api::listing::{Page, requested_size, sort_key};
use crate::api::request::Call;
use crate::api::store::{Cloud, Effect, Identity, Mutation, Object, within};

/// Clients send these fingerprints back with a change.
const FINGERPRINTED: [&str; 6] =
    ["forwardingRules", "securityPolicies", "subnetworks", "targetHttpProxies", "targetHttpsProxies", "urlMaps"];
const LABELLED: [&str; 4] = ["addresses", "disks", "forwardingRules", "securityPolicies"];

pub fn answer(cloud: &Cloud, call: &Call) -> Result<Answer> {
    let request = call.request;
    let kind = kind_of(call.collection);
    let render = |(link, object): (&Link, &Object)| {
        let mut reply = object.document.clone();
        fill(&mut reply, allocated(link, object.identity));
        if FINGERPRINTED.contains(&call.collection) {
            reply["fingerprint"] = json!(fingerprint(&object.document));
        }
        if LABELLED.contains(&call.collection) {
            reply["labelFingerprint"] = json!(fingerprint(&object.document["labels"]));
        }
        object.identity.describe(&mut reply, &cloud.clock, &kind, link, request.version);
        reply
    };
    let mutation = |verb: &str, link: &Link, identity, effect| {
        Answer::from(Mutation { operation_type: verb.to_owned(), target: link.clone(), identity, effect })
    };
    if !request.body.is_object() {
        return Err(ApiError::bad_request("The body must be an object."));
    }
    Ok(match call.route() {
        ("GET", Some(name), None) => Answer::Reply(render(cloud.object(&call.link(name))?)),
        ("GET", None, None) => {
            let entries = within(&cloud.objects, &call.place, call.collection)
                .map(|(link, object)| (sort_key(request, &link.name, object.identity.created), (link, object)));
            Answer::Reply(Page::of(request, requested_size(request)?, entries, render)?.into_list(request, None))
        }
        ("POST", None, None) => {
            let link = call.link(required_text(&request.body, "name")?);
            check_name("resource.name", &link.name)?;
            if cloud.objects.contains_key(&link) {
                return Err(ApiError::already_exists(link));
            }
            mutation("insert", &link, cloud.new_identity(), Effect::Store(request.body.clone()))
        }
        ("DELETE", Some(name), None) => {
            let (link, object) = cloud.object(&call.link(name))?;
            mutation("delete", link, object.identity, Effect::Remove)
        }
        ("PUT", Some(name), None) => {
            let (link, object) = cloud.object(&call.link(name))?;
            mutation("update", link, object.identity, Effect::Store(request.body.clone()))
        }
        // The body of a method such as setTarget holds the field that it sets.
        ("PATCH", Some(name), verb @ None) | ("POST", Some(name), verb @ Some(_)) => {
            let (link, object) = cloud.object(&call.link(name))?;
            let mut document = object.document.clone();
            if verb == Some("setLabels") {
                document["labels"] = Value::Null;
            }
            merge_patch(&mut document, request.body.clone());
            mutation(verb.unwrap_or("patch"), link, object.identity, Effect::Store(document))
        }
        _ => return Err(request.unserved()),
    })
}

fn kind_of(collection: &str) -> String {
    let singular = match collection {
        "addresses" => "address".to_owned(),
        _ if collection.ends_with("ies") => collection.replace("ies", "y"),
        _ => collection.trim_end_matches('s').to_owned(),
    };
    format!("compute#{singular}")
}

/// What Google allocates, and a program may pass on. The addresses are from a range that is kept for documentation.
fn allocated(link: &Link, identity: Identity) -> Value {
    let address = format!("203.0.113.{}", 1 + identity.id % 254);
    match link.collection.as_str() {
        "addresses" => json!({"address": address, "status": "RESERVED"}),
        "forwardingRules" => json!({"IPAddress": address}),
        _ => json!({}),
    }
}
