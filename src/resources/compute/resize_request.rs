//! `ResizeRequest` and `RegionResizeRequest`. Google cannot update one, so every change replaces it.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value as Json;

use crate::google::{COMPUTE, Reach, Request};
use crate::lifecycle::{
    Definition, Error, NextStep, Options, Requests, Resource, Run, deletion_policy_row, identity_rows,
};
use crate::property::{Form, Format, Place, Property, Table, Type};
use crate::resources::compute::{creation_timestamp_row, group_row};
use crate::value::{MAX_EXACT_INTEGER, Value};

pub struct ResizeRequest(Definition);

pub static ZONAL: LazyLock<ResizeRequest> = LazyLock::new(|| {
    let description = "Asks for more VMs in a zonal group. They are made all at once, when Google has room for them.";
    ResizeRequest::new(Reach::Zonal, "mig:compute/resizeRequest:ResizeRequest", description)
});

pub static REGIONAL: LazyLock<ResizeRequest> = LazyLock::new(|| {
    let description =
        "Asks for more VMs in a regional group. They are made all at once, when Google has room for them.";
    ResizeRequest::new(Reach::Regional, "mig:compute/regionResizeRequest:RegionResizeRequest", description)
});

impl ResizeRequest {
    fn new(reach: Reach, token: &'static str, description: &'static str) -> Self {
        Self(Definition {
            token,
            noun: "resize request",
            description,
            service: &COMPUTE,
            collection: "instanceGroupManagers/{instanceGroupManager}/resizeRequests",
            reach,
            timeout: Duration::from_mins(20),
            table: table(reach),
            options: Options { parent_placeholder: "GROUP", ..Options::default() },
        })
    }
}

impl Resource for ResizeRequest {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn requests(&self) -> &dyn Requests {
        self
    }
}

#[async_trait]
impl Requests for ResizeRequest {
    /// Google deletes only a request that has ended, and cancels only one that is queued.
    async fn removal(&self, run: &Run, request: Option<&Json>, _settings: &Value) -> Result<NextStep, Error> {
        let Some(request) = request else { return Ok(NextStep::Done) };
        Ok(match request["state"].as_str() {
            Some("ACCEPTED") => NextStep::Prepare(Request::post(run.address(), "cancel"), "cancelling the request"),
            Some(state @ ("CREATING" | "PROVISIONING")) => NextStep::Wait(format!("the request is {state}")),
            _ => NextStep::Last(Request::delete(run.address())),
        })
    }
}

fn table(reach: Reach) -> Table {
    let duration = vec![
        Property::new("seconds", Type::Formatted(&RunSeconds), "Whole seconds, from 600 to 604800.").required(),
        Property::new("nanos", Type::Integer(0..=999_999_999), "Nanoseconds on top of those.").default(0),
    ];
    let mut rows = identity_rows(reach);
    rows.extend([
        group_row("instanceGroupManager"),
        Property::new("resizeBy", Type::Integer(1..=i32::MAX.into()), "How many VMs to add.").required().replaces(),
        Property::new("requestedRunDuration", Type::Object(duration), "How long they run before Google deletes them.")
            .replaces(),
        Property::new("description", Type::Text, "Free text about the request.").replaces(),
        text("state", "How far it had come when it was last read, such as `ACCEPTED` or `SUCCEEDED`.")
            .volatile()
            .always(),
        single("statuses", "status", status(), "What has gone wrong with it.").volatile().always(),
        creation_timestamp_row(),
        deletion_policy_row(),
    ]);
    rows
}

fn text(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Text, description)
}

/// An object of Google's, which pulumi-gcp shows as a list of one.
fn single(name: &'static str, field: &'static str, members: Table, description: &'static str) -> Property {
    Property::new(name, Type::list_of(members), description).at(field).form(Form::OnlyElement)
}

fn status() -> Table {
    let errors = |description| {
        let each = Property::new("errors", Type::list_of(error()), "Each thing that went wrong.");
        single("errors", "error", vec![each], description)
    };
    vec![
        errors("Why the request failed for good."),
        single("lastAttempts", "lastAttempt", vec![errors("Why that attempt failed.")], "The latest try to fulfil it."),
    ]
}

fn error() -> Table {
    let amount = |name, description| Property::new(name, Type::Integer(0..=MAX_EXACT_INTEGER), description);
    let cause = vec![
        text("reason", "A constant that names the cause."),
        text("domain", "The service that defines the reason."),
        Property::new("metadatas", Type::Map, "More facts about the cause."),
    ];
    let quota = vec![
        text("metricName", "What the quota counts."),
        text("limitName", "The name of the limit."),
        Property::new("dimensions", Type::Map, "Where the limit applies."),
        amount("limit", "The limit now."),
        amount("futureLimit", "The limit that is being rolled out."),
        text("rolloutStatus", "How far that rollout is."),
    ];
    let link = vec![text("description", "What the page offers."), text("url", "Its address.")];
    let help = vec![Property::new("links", Type::list_of(link), "Pages that explain the error.")];
    let translation = vec![text("locale", "The language, such as `en-US`."), text("message", "The text in it.")];
    let detail = vec![
        single("errorInfos", "errorInfo", cause, "The cause, for programs to read."),
        single("quotaInfos", "quotaInfo", quota, "The quota that was exceeded."),
        single("helps", "help", help, "Where to read more."),
        single("localizedMessages", "localizedMessage", translation, "The message in one language."),
    ];
    vec![
        text("code", "The kind of error, such as `QUOTA_EXCEEDED`."),
        text("location", "The field of the request that caused it."),
        text("message", "The error in words."),
        Property::new("errorDetails", Type::list_of(detail), "More about it."),
    ]
}

/// A number in a string, as the API has it.
struct RunSeconds;

impl Format for RunSeconds {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.parse::<u32>().ok().filter(|seconds| (600..=604_800).contains(seconds)).map(|seconds| seconds.to_string())
    }

    fn expected(&self) -> String {
        "a number of seconds from 600 to 604800".into()
    }
}
