//! `ResourcePolicy`: a workload, placement, schedule or consistency policy.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::{Map as JsonMap, Value as Json, json};

use crate::google::{self, Address, Api, COMPUTE, Reach, Request};
use crate::lifecycle::{
    Call, Definition, Error, NAME, Options, Requests, Resource, Run, deletion_policy_row, identity_rows,
};
use crate::property::{Findings, Form, Format, Place, Property, Table, Type, encode};
use crate::resources::compute::self_link_row;
use crate::value::{Path, Value};

/// Google's object for it is empty, where a program says `{ enabled: true }`.
const CONSISTENCY: &str = "diskConsistencyGroupPolicy";

pub struct ResourcePolicy(Definition);

pub static RESOURCE_POLICY: LazyLock<ResourcePolicy> = LazyLock::new(|| {
    ResourcePolicy(Definition {
        token: "mig:compute/resourcePolicy:ResourcePolicy",
        noun: "resource policy",
        description: "One rule for groups, VMs or disks: where VMs are placed, when they run, or when disks are saved.",
        service: &COMPUTE,
        collection: "resourcePolicies",
        reach: Reach::Regional,
        timeout: Duration::from_mins(20),
        table: table(),
        options: Options::default(),
    })
});

impl Resource for ResourcePolicy {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn complete(&self, inputs: &mut Value) {
        if *inputs.get(CONSISTENCY).get("enabled") == false.into() {
            inputs.set(CONSISTENCY, Value::Null);
        }
    }

    fn validate(&self, policy: &Value, _before: &Value, findings: &mut Findings) {
        let schedule = policy.get("instanceSchedulePolicy");
        let workload = policy.get("workloadPolicy");
        if schedule.is_set() && schedule.get("vmStartSchedule").or(schedule.get("vmStopSchedule")).is_null() {
            findings.refuse("instanceSchedulePolicy.vmStartSchedule", "or vmStopSchedule is required");
        }
        for member in ["acceleratorTopology", "acceleratorTopologyMode", "maxTopologyDistance"] {
            if workload.get("type").is("HIGH_AVAILABILITY") && workload.get(member).is_set() {
                findings.doubt(Path::from("workloadPolicy").key(member), "should have the type HIGH_THROUGHPUT");
            }
        }
    }

    fn requests(&self) -> &dyn Requests {
        self
    }
}

#[async_trait]
impl Requests for ResourcePolicy {
    async fn fetch(&self, api: &Api, address: &Address) -> Result<Option<Json>, google::Error> {
        let found = api.get(address).await?;
        Ok(found.map(|policy| with_consistency(policy, json!({ "enabled": true }))))
    }

    async fn insertion(&self, run: &Run, body: Json) -> Result<Request, Error> {
        Ok(Request::insert(run.address(), with_consistency(body, json!({}))))
    }

    /// This PATCH merges nothing: it replaces what its mask names.
    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let masked = |(field, change): (&String, &Json)| match change.as_object() {
            Some(members) => members.keys().map(|member| format!("{field}.{member}")).collect(),
            None => vec![field.clone()],
        };
        let mask = patch.iter().flat_map(masked).collect::<Vec<_>>().join(",");
        let body = with_consistency(encode(&self.0.table, desired, &run.address().place())?, json!({}));
        let request = Request::patch(run.address(), body).with_query("updateMask", mask);
        Ok(Call::covering(patch, |_| request).into_iter().collect())
    }
}

fn with_consistency(mut policy: Json, form: Json) -> Json {
    if let Some(block) = policy.get_mut(CONSISTENCY).filter(|block| block.is_object()) {
        *block = form;
    }
    policy
}

fn block(name: &'static str, members: Table, description: &'static str) -> Property {
    Property::new(name, Type::Object(members), description)
}

fn positive(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Integer(1..=i32::MAX.into()), description)
}

fn table() -> Table {
    let enabled = Property::new("enabled", Type::Bool, "Whether the policy is of this kind.").required();
    let kinds = [
        ("workloadPolicy", workload(), "How the VMs of a group that uses the policy are laid out."),
        ("groupPlacementPolicy", placement(), "Keeps VMs close together, or apart."),
        (CONSISTENCY, vec![enabled], "Replicates the disks that use the policy in step with each other."),
        ("instanceSchedulePolicy", instance_schedule(), "Starts and stops VMs at set times."),
        ("snapshotSchedulePolicy", snapshot_schedule(), "Takes snapshots of disks at set times."),
    ];
    let names = kinds.each_ref().map(|(name, ..)| *name);
    let mut rows = identity_rows(Reach::Regional);
    rows.extend(kinds.into_iter().enumerate().map(|(index, (name, members, description))| {
        let kind = block(name, members, description).excludes(&names[..index]);
        if name.ends_with("SchedulePolicy") { kind.replaces_on_removal() } else { kind.replaces() }
    }));
    rows.extend([
        Property::new("description", Type::Text, "Free text about the policy."),
        deletion_policy_row(),
        self_link_row(),
    ]);
    rows
}

fn workload() -> Table {
    let types = Type::Choice(&["HIGH_AVAILABILITY", "HIGH_THROUGHPUT"]);
    let modes = Type::Choice(&["AUTO_CONNECT", "PROVISION_ONLY"]);
    let distances = Type::Choice(&["BLOCK", "CLUSTER", "SUBBLOCK"]);
    vec![
        Property::new("type", types, "Whether VMs are spread out or packed together.").required(),
        Property::new("acceleratorTopology", Type::Text, "The shape in which accelerators are linked, such as `1x72`."),
        Property::new("acceleratorTopologyMode", modes, "Whether accelerators are linked at once or on demand.")
            .chosen_by_google(),
        Property::new("maxTopologyDistance", distances, "The largest part of the network that the VMs may span.")
            .excludes(&["acceleratorTopology"]),
    ]
}

fn placement() -> Table {
    vec![
        positive("availabilityDomainCount", "Over how many separate sets of hardware the VMs are spread.")
            .none_if_zero(),
        Property::new("collocation", Type::Choice(&["COLLOCATED"]), "Puts the VMs on one low-latency network."),
        positive("vmCount", "The exact number of VMs that the policy is for.").none_if_zero(),
        positive("maxDistance", "The most network switches between any two of the VMs.").none_if_zero(),
        Property::new("gpuTopology", Type::Text, "The shape of the GPU slice, such as `1x72`.")
            .excludes(&["maxDistance"]),
        Property::new("tpuTopology", Type::Text, "The shape of the TPU slice, such as `4x4`."),
    ]
}

fn instance_schedule() -> Table {
    let cron = || vec![Property::new("schedule", Type::Text, "A cron expression, such as `0 8 * * 1-5`.").required()];
    vec![
        block("vmStartSchedule", cron(), "When the VMs start."),
        block("vmStopSchedule", cron(), "When the VMs stop."),
        Property::new("timeZone", Type::Text, "The IANA time zone of both schedules.").required(),
        Property::new("startTime", Type::Formatted(&Instant), "When the policy takes effect, in RFC 3339."),
        Property::new("expirationTime", Type::Formatted(&Instant), "When the policy ends, in RFC 3339."),
    ]
}

fn snapshot_schedule() -> Table {
    let start = || Property::new("startTime", Type::Formatted(&Hour), "The hour in UTC, such as `04:00`.").required();
    let days = Type::Choice(&["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]);
    let day = vec![Property::new("day", days, "The day of the week.").required(), start()];
    let weekly = Property::new("dayOfWeeks", Type::set_by("day", day), "The days, each with its hour.").required();
    let hourly = vec![positive("hoursInCycle", "Hours between snapshots.").required(), start()];
    let daily = vec![positive("daysInCycle", "Days between snapshots.").required(), start()];
    let schedule = vec![
        block("hourlySchedule", hourly, "Every few hours."),
        block("dailySchedule", daily, "Every day.").excludes(&["hourlySchedule"]),
        block("weeklySchedule", vec![weekly], "On certain days.").excludes(&["hourlySchedule", "dailySchedule"]),
    ];
    let choices = Type::Choice(&["KEEP_AUTO_SNAPSHOTS", "APPLY_RETENTION_POLICY"]);
    let retention = vec![
        positive("maxRetentionDays", "The age in days at which a snapshot is deleted.").required(),
        Property::new("onSourceDiskDelete", choices, "Whether snapshots still expire once their disk is gone.")
            .sent_default("KEEP_AUTO_SNAPSHOTS"),
    ];
    let properties = vec![
        Property::new("chainName", Type::Formatted(&NAME), "The chain that the snapshots join."),
        Property::new("guestFlush", Type::Bool, "Whether the guest is asked to flush its writes first.").default(false),
        Property::new("labels", Type::Map, "The labels of each snapshot."),
        Property::new("storageLocations", Type::Text, "The one region or multi-region that stores them.")
            .form(Form::InList),
    ];
    vec![
        block("schedule", schedule, "When snapshots are taken.").required(),
        block("retentionPolicy", retention, "How long they are kept."),
        block("snapshotProperties", properties, "What each snapshot is like."),
    ]
}

/// A whole hour of the day, with or without a leading zero.
struct Hour;

impl Format for Hour {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        let hour = text.strip_suffix(":00")?.parse::<u8>().ok().filter(|hour| *hour < 24)?;
        Some(format!("{hour:02}:00"))
    }

    fn expected(&self) -> String {
        "a whole hour from 00:00 to 23:00".into()
    }
}

/// A moment, which Google may return with another offset.
struct Instant;

impl Format for Instant {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.parse::<Timestamp>().ok().map(|instant| instant.to_string())
    }

    fn expected(&self) -> String {
        "a time in RFC 3339, such as 2030-01-31T08:00:00Z".into()
    }
}
