//! `Autoscaler` and `RegionAutoscaler`.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json};

use crate::fleet::{self, vms};
use crate::google::{Address, Api, COMPUTE, Link, Reach, Request};
use crate::lifecycle::{
    Call, Context, Definition, Error, Mapping, Options, PREVIEW_TIMEOUT, Preview, Projection, ReplacementOrder,
    Requests, Resource, Run, Update, deletion_policy_row, identity_rows,
};
use crate::property::{Findings, Form, Property, Table, Type};
use crate::resources::compute::{creation_timestamp_row, self_link_row};
use crate::runtime::Level;
use crate::value::{Path, Value};

const MOST_SCHEDULES: usize = 128;
const ONE_PER_GROUP: ReplacementOrder = ReplacementOrder::OnePer(&["target", "project", "region", "zone"]);

static ZONAL_GROUP: Link = Link { collection: "instanceGroupManagers", reaches: &[Reach::Zonal] };
static REGIONAL_GROUP: Link = Link { collection: "instanceGroupManagers", reaches: &[Reach::Regional] };

pub struct Autoscaler(Definition);

pub static ZONAL: LazyLock<Autoscaler> = LazyLock::new(|| {
    let description = "Sets the size of a zonal group by its load or by the clock.";
    Autoscaler::new(Reach::Zonal, "mig:compute/autoscaler:Autoscaler", description)
});

pub static REGIONAL: LazyLock<Autoscaler> = LazyLock::new(|| {
    let description = "Sets the size of a regional group by its load or by the clock.";
    Autoscaler::new(Reach::Regional, "mig:compute/regionAutoscaler:RegionAutoscaler", description)
});

impl Autoscaler {
    fn new(reach: Reach, token: &'static str, description: &'static str) -> Self {
        Self(Definition {
            token,
            noun: "autoscaler",
            description,
            service: &COMPUTE,
            collection: "autoscalers",
            reach,
            timeout: Duration::from_mins(20),
            table: table(reach),
            options: Options { replacement_order: ONE_PER_GROUP, ..Options::default() },
        })
    }

    /// Says how many VMs an autoscaler with these `settings` deletes whatever their load.
    async fn forecast_size(&self, api: &Api, own: &Address, settings: &Value) {
        let policy = settings.get("autoscalingPolicy");
        let most = fleet::count(policy.get("maxReplicas")).filter(|_| policy.get("mode").or(&"ON".into()).is("ON"));
        let group =
            settings.get("target").as_str().and_then(|link| group_link(self.0.reach).address(link, &own.place()));
        let Some((most, group)) = most.zip(group) else { return };
        let line = match api.within(api.task.at_most(PREVIEW_TIMEOUT)).get(&group).await {
            Ok(live) => {
                let size = live.and_then(|live| live["targetSize"].as_u64()).unwrap_or_default() as usize;
                (size > most).then(|| format!("deletes {} of the {} of {}", size - most, vms(size), group.name))
            }
            Err(_) => Some(format!("deletes any VMs of {} beyond {most}; the group could not be read", group.name)),
        };
        if let Some(line) = line {
            api.task.reporter.say(Level::Info, &line);
        }
    }
}

impl Resource for Autoscaler {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn validate(&self, autoscaler: &Value, before: &Value, findings: &mut Findings) {
        let policy = autoscaler.get("autoscalingPolicy");
        let at = |member| Path::from("autoscalingPolicy").key(member);
        let least = policy.get("minReplicas").as_integer();
        let most = policy.get("maxReplicas").as_integer();
        if least.zip(most).is_some_and(|(least, most)| least > most) {
            findings.refuse(at("maxReplicas"), "must not be below minReplicas");
        }
        if matches!(*policy.at("cpuUtilization.target"), Value::Number(share) if share <= 0.0 || share > 1.0) {
            findings.refuse(at("cpuUtilization").key("target"), "must be above 0 and at most 1, such as 0.6 for 60%");
        }
        let mut targets = vec![at("loadBalancingUtilization").key("target")];
        for index in 0..policy.get("metrics").items().len() {
            targets.extend(["target", "singleInstanceAssignment"].map(|member| at("metrics").index(index).key(member)));
        }
        for path in targets {
            if matches!(*autoscaler.find(&path), Value::Number(target) if target <= 0.0) {
                findings.refuse(path, "must be above 0");
            }
        }
        for (index, metric) in policy.get("metrics").items().iter().enumerate().filter(|_| before.is_null()) {
            if metric.get("type").is_set() && metric.get("singleInstanceAssignment").is_set() {
                findings.refuse(at("metrics").index(index).key("type"), "cannot be set with singleInstanceAssignment");
            }
        }
        if policy.get("scalingSchedules").items().len() > MOST_SCHEDULES {
            findings.refuse(at("scalingSchedules"), format!("takes {MOST_SCHEDULES} schedules at most"));
        }
    }

    fn mapping(&self) -> &dyn Mapping {
        self
    }

    fn requests(&self) -> &dyn Requests {
        self
    }

    fn preview(&self) -> &dyn Preview {
        self
    }
}

impl Mapping for Autoscaler {
    /// Google gives this signal to a policy that has none.
    fn trim_import(&self, inputs: &mut Value) {
        let others = ["loadBalancingUtilization", "metrics"];
        if let Some(policy) = inputs.get_mut("autoscalingPolicy")
            && others.iter().all(|signal| policy.get(signal).is_null())
            && *policy.get("cpuUtilization") == Value::object([("target", Value::Number(0.6))])
        {
            policy.set("cpuUtilization", Value::Null);
        }
    }
}

impl Requests for Autoscaler {
    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, _desired: &Value) -> Result<Vec<Call>, Error> {
        let request = |mut body: Json| {
            body["name"] = run.address().name.as_str().into();
            drop_leftover_types(&mut body, &run.wanted);
            Request::patch_in_collection(run.address(), "autoscaler", body)
        };
        Ok(Call::covering(patch, request).into_iter().collect())
    }
}

/// A metric keeps a `type` that somebody else gave it, which Google refuses once it has a `singleInstanceAssignment`.
fn drop_leftover_types(body: &mut Json, wanted: &Value) {
    let sent = body.pointer_mut("/autoscalingPolicy/customMetricUtilizations").and_then(Json::as_array_mut);
    for (sent, wanted) in sent.into_iter().flatten().zip(wanted.at("autoscalingPolicy.metrics").items()) {
        if wanted.get("singleInstanceAssignment").is_set()
            && wanted.get("type").is_null()
            && let Some(members) = sent.as_object_mut()
        {
            members.remove("utilizationTargetType");
        }
    }
}

#[async_trait]
impl Preview for Autoscaler {
    async fn announce_create(&self, context: &Context, wanted: &mut Value) {
        if let Ok(address) = self.0.collection_at(wanted, &context.defaults) {
            self.forecast_size(&context.api, &address, wanted).await;
        }
    }

    async fn announce_update(&self, update: &mut Update) -> Result<(), Error> {
        let Projection { after, changed, .. } = update.projection();
        if changed.iter().any(|name| name == "autoscalingPolicy" || name == "target") {
            self.forecast_size(update.run.api(), update.run.address(), &after).await;
        }
        Ok(())
    }
}

fn group_link(reach: Reach) -> &'static Link {
    if reach == Reach::Zonal { &ZONAL_GROUP } else { &REGIONAL_GROUP }
}

fn table(reach: Reach) -> Table {
    let group = Type::Formatted(group_link(reach));
    let mut rows = identity_rows(reach);
    rows.extend([
        Property::new("description", Type::Text, "Free text about the autoscaler."),
        Property::new("target", group, "The group to scale. It must be in the autoscaler's location.").required(),
        Property::new(
            "autoscalingPolicy",
            Type::Object(policy(reach)),
            "Bounds and signals. The signal that asks for the most VMs wins; with none, Google aims at 60% CPU.",
        )
        .required(),
        creation_timestamp_row(),
        deletion_policy_row(),
        self_link_row(),
    ]);
    rows
}

fn count(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::COUNT, description)
}

fn target(description: &'static str) -> Property {
    Property::new("target", Type::Number, description).at("utilizationTarget")
}

fn policy(reach: Reach) -> Table {
    let modes = Type::Choice(&["ON", "OFF", "ONLY_SCALE_OUT", "ONLY_UP"]);
    let methods = Type::Choice(&["NONE", "OPTIMIZE_AVAILABILITY"]);
    let cpu = vec![
        target("The average CPU use to aim at, above 0 and at most 1.").required(),
        Property::new("predictiveMethod", methods, "Whether to grow ahead of the load that history predicts.")
            .sent_default("NONE"),
    ];
    let serving = vec![target("The share of the backend's capacity to aim at, such as 0.8.").required()];
    vec![
        count("minReplicas", "The fewest VMs that it keeps.").at("minNumReplicas").required(),
        count("maxReplicas", "The most VMs that it asks for.").at("maxNumReplicas").required(),
        count("cooldownPeriod", "Seconds after a VM's start during which its load is not counted.")
            .at("coolDownPeriodSec")
            .sent_default(60),
        count("stabilizationPeriod", "Seconds for which the load must have been lower before the group shrinks.")
            .at("stabilizationPeriodSec")
            .default(600),
        Property::new("mode", modes, "Whether it may resize the group, and in which directions.").sent_default("ON"),
        Property::new("cpuUtilization", Type::Object(cpu), "Scales by CPU use."),
        Property::new("loadBalancingUtilization", Type::Object(serving), "Scales by what a load balancer sends."),
        Property::new("metrics", Type::list_of(metric(reach)), "Scales by metrics from Cloud Monitoring.")
            .at("customMetricUtilizations"),
        Property::new("scaleInControl", shrinking("maxScaledInReplicas"), "Limits how fast the group shrinks."),
        Property::new("scaleDownControl", shrinking("maxScaledDownReplicas"), "The older form of `scaleInControl`.")
            .chosen_by_google(),
        Property::new("scalingSchedules", Type::set_by("name", schedule()), "Raises the minimum at set times.")
            .form(Form::Keyed("name")),
    ]
}

fn metric(reach: Reach) -> Table {
    let types = Type::Choice(&["GAUGE", "DELTA_PER_SECOND", "DELTA_PER_MINUTE"]);
    let filter = Property::new("filter", Type::Text, "A Cloud Monitoring filter that picks the time series.");
    vec![
        Property::new("name", Type::Text, "The metric's type in Cloud Monitoring.").at("metric").required(),
        target("The value to aim at, for a metric that falls as VMs are added."),
        Property::new("type", types, "Whether `target` is a level or a rate.").at("utilizationTargetType"),
        Property::new("singleInstanceAssignment", Type::Number, "How much of a group-wide total one VM handles.")
            .excludes(&["target"]),
        // pulumi-gcp spells out Google's default for a zonal autoscaler alone.
        if reach == Reach::Zonal { filter.sent_default("resource.type = gce_instance") } else { filter },
    ]
}

fn shrinking(limit: &'static str) -> Type {
    let amount = vec![
        count("fixed", "As a number of VMs.").excludes(&["percent"]),
        Property::new("percent", Type::Integer(0..=100), "As a percentage of that peak."),
    ];
    Type::Object(vec![
        Property::new(limit, Type::Object(amount), "How far the size may fall below its peak in the window."),
        count("timeWindowSec", "How many seconds back the window reaches."),
    ])
}

fn schedule() -> Table {
    vec![
        Property::new("name", Type::Text, "What tells it from the autoscaler's other schedules.").required(),
        Property::new("schedule", Type::Text, "When it starts, as a cron expression with an optional year.").required(),
        Property::new("durationSec", Type::Integer(300..=i32::MAX.into()), "How long it lasts, at least 300 seconds.")
            .required(),
        count("minRequiredReplicas", "The fewest VMs while it lasts.").required(),
        Property::new("timeZone", Type::Text, "The IANA time zone of `schedule`.").sent_default("UTC"),
        Property::new("disabled", Type::Bool, "Whether it is kept without taking effect.").default(false),
        Property::new("description", Type::Text, "Free text about the schedule."),
    ]
}
