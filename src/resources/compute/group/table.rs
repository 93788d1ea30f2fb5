//! The properties of a group.

use super::healing_check::HealingCheck;
use super::{flexibility, release, update_policy, versions};
use crate::google::{Link, Reach, SelfLink};
use crate::lifecycle::{NAME, ZONE, deletion_policy_row, identity_rows};
use crate::property::{Form, Property, Shaped, Table, Type};
use crate::resources::compute::self_link_row;
use crate::value::Value;

static BASE_NAME: Shaped = Shaped::new(
    r"[a-z](([-a-z0-9]{0,57})|([-a-z0-9]{0,51}-#{1,10}(\[[0-9]{1,10}\])?))",
    "up to 58 lower-case letters, digits and hyphens that start with a letter, such as web, web-### or web-###[100]",
);
static TARGET_POOL: Link = Link { collection: "targetPools", reaches: &[Reach::Regional] };
static RESOURCE_POLICY: Link = Link { collection: "resourcePolicies", reaches: &[Reach::Regional] };

pub const UP_TO_AN_HOUR: Type = Type::Integer(0..=3600);
const YES_OR_NO: Type = Type::Choice(&["YES", "NO"]);

pub fn table(reach: Reach) -> Table {
    let by_reach = match reach {
        Reach::Regional => distribution(),
        _ => vec![
            Property::new("operation", Type::Text, "Always empty. It is here for programs written for pulumi-gcp.")
                .output()
                .always(),
        ],
    };
    [
        identity_rows(reach),
        vms(reach),
        sizes(),
        state(),
        attachments(),
        by_reach,
        client_side(),
        release::table::rows(),
        outputs(),
    ]
    .concat()
}

fn vms(reach: Reach) -> Table {
    let healing = vec![
        Property::new("healthCheck", Type::Formatted(&HealingCheck), "The health check that each VM must pass.")
            .required(),
        Property::new(
            "initialDelaySec",
            UP_TO_AN_HOUR,
            "Seconds that a new VM has to start before a failed check counts.",
        )
        .required()
        .default(0),
    ];
    let overrides = vec![
        Property::new("labels", Type::Map, "Labels for every VM.").at("properties.labels"),
        Property::new("metadata", Type::Map, "Metadata for every VM.").at("properties.metadata"),
    ];
    let base_name = "How the names of its VMs begin. Four random characters follow, or a count in place of `#` signs.";
    vec![
        Property::new("description", Type::Text, "Free text about the group."),
        Property::new("baseInstanceName", Type::Formatted(&BASE_NAME), base_name).required().replaces(),
        versions::row(),
        update_policy::row(reach),
        Property::new("allInstancesConfig", Type::Object(overrides), "Settings laid over the template for all VMs."),
        Property::new("autoHealingPolicies", Type::Object(healing), "Repairs VMs whose application stops answering.")
            .form(Form::InList),
        Property::new("instanceLifecyclePolicy", Type::Object(repairs()), "What happens to a VM that fails.")
            .keeps_live()
            .always(),
    ]
}

fn repairs() -> Table {
    let on_repair = vec![
        Property::new("allowChangingZone", YES_OR_NO, "Whether the VM may come back in another zone.").default("NO"),
    ];
    let on_failure = Type::Choice(&["REPAIR", "DO_NOTHING", "DELETE"]);
    let on_unhealthy = Type::Choice(&["DEFAULT_ACTION", "REPAIR", "DO_NOTHING"]);
    vec![
        Property::new("defaultActionOnFailure", on_failure, "What the group does with a VM that has stopped working.")
            .default("REPAIR"),
        Property::new("forceUpdateOnRepair", YES_OR_NO, "Whether a repaired VM gets the group's latest configuration.")
            .default("NO"),
        Property::new(
            "onFailedHealthCheck",
            on_unhealthy,
            "What the group does with a VM that fails its health check.",
        )
        .default("DEFAULT_ACTION"),
        Property::new("onRepair", Type::Object(on_repair), "What a repair may change.").keeps_live(),
    ]
}

fn sizes() -> Table {
    let size = |name, description| Property::new(name, Type::COUNT, description).keeps_live().always();
    let standby = vec![
        Property::new(
            "mode",
            Type::Choice(&["MANUAL", "SCALE_OUT_POOL"]),
            "Whether growing the group wakes standby VMs before it makes new ones (`SCALE_OUT_POOL`).",
        )
        .default("MANUAL")
        .keeps_live(),
        Property::new("initialDelaySec", UP_TO_AN_HOUR, "Seconds that a new VM runs before it is put on standby.")
            .default(0)
            .keeps_live(),
    ];
    let size_policy = vec![
        Property::new(
            "mode",
            Type::Choice(&["INDIVIDUAL", "BULK"]),
            "Whether VMs are made one by one, or all or none.",
        )
        .required()
        .default("INDIVIDUAL"),
    ];
    let listing = "Whether the API lists the group's VMs in pages, which doubles the size that it may reach.";
    vec![
        size(
            "targetSize",
            "How many VMs run. While an autoscaler is active, it is only the initial size. It never shrinks a group \
             that has per-instance configs or resize requests.",
        )
        .sent_default(0),
        size("targetStoppedSize", "How many stopped VMs are kept on standby.").default(0),
        size("targetSuspendedSize", "How many suspended VMs are kept on standby.").default(0),
        Property::new("standbyPolicy", Type::Object(standby), "How stopped and suspended VMs are used.")
            .keeps_live()
            .always(),
        Property::new("targetSizePolicies", Type::list_of(size_policy), "How the group reaches its size. One element.")
            .at("targetSizePolicy")
            .form(Form::OnlyElement)
            .default(Value::List(vec![Value::object([("mode", "INDIVIDUAL".into())])]))
            .replaces()
            .keeps_live()
            .always(),
        Property::new("listManagedInstancesResults", Type::Choice(&["PAGELESS", "PAGINATED"]), listing)
            .default("PAGELESS"),
    ]
}

fn state() -> Table {
    let preserved = |name, field, key_name, key: Property, description| {
        let rules = Type::Choice(&["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]);
        let delete_rule =
            Property::new("deleteRule", rules, "When it is deleted after all.").at("autoDelete").sent_default("NEVER");
        Property::new(name, Type::set_by(key_name, vec![key, delete_rule]), description)
            .at(field)
            .form(Form::Keyed(key_name))
    };
    let addresses = |name, field, description| {
        let interface = Property::new("interfaceName", Type::Formatted(&DEVICE), "The network interface that has it.");
        preserved(name, field, "interfaceName", interface.sent_default("nic0"), description)
    };
    vec![
        preserved(
            "statefulDisks",
            "statefulPolicy.preservedState.disks",
            "deviceName",
            Property::new("deviceName", Type::Formatted(&DEVICE), "The disk's device name in the template.").required(),
            "Disks that each VM keeps when it is repaired, updated or made again.",
        ),
        addresses(
            "statefulInternalIps",
            "statefulPolicy.preservedState.internalIPs",
            "Internal addresses that each VM keeps.",
        ),
        addresses(
            "statefulExternalIps",
            "statefulPolicy.preservedState.externalIPs",
            "External addresses that each VM keeps.",
        ),
    ]
}

static DEVICE: Shaped = Shaped::new(r"\S+", "a device's name, without spaces");

fn attachments() -> Table {
    let port = vec![
        Property::new("name", Type::Formatted(&NAME), "The name that a backend service asks for.").required(),
        Property::new("port", Type::Integer(1..=65535), "The port on the VMs.").required(),
    ];
    let policies = vec![Property::new(
        "workloadPolicy",
        Type::Formatted(&RESOURCE_POLICY),
        "The policy that places the VMs on hosts.",
    )];
    let tags = "Resource Manager tags to bind, as `tagKeys/ID` to `tagValues/ID`.";
    vec![
        Property::new("namedPorts", Type::set_by("name", port), "Ports that load balancers can refer to by name."),
        Property::new("targetPools", Type::set(Type::Formatted(&TARGET_POOL)), "Target pools that new VMs join."),
        Property::new("resourcePolicies", Type::Object(policies), "Resource policies of the group.")
            .replaces_on_removal(),
        Property::new(
            "params",
            Type::Object(vec![Property::new("resourceManagerTags", Type::Map, tags).write_only()]),
            "Settings that apply when the group is made, and that Google never returns.",
        )
        .write_only()
        .replaces(),
    ]
}

fn distribution() -> Table {
    let shapes = Type::Choice(&["EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE"]);
    vec![
        Property::new(
            "distributionPolicyZones",
            Type::set(Type::Formatted(&ZONE)),
            "The zones for its VMs. Without any, Google picks three.",
        )
        .at("distributionPolicy.zones")
        .form(Form::Wrapped("zone"))
        .replaces()
        .keeps_live()
        .always(),
        Property::new("distributionPolicyTargetShape", shapes, "How the VMs are shared out among the zones.")
            .at("distributionPolicy.targetShape")
            .default("EVEN")
            .keeps_live()
            .always(),
        flexibility::row(),
    ]
}

fn client_side() -> Table {
    let goal = "What to wait for: `STABLE`, when no VM has an action under way, or `UPDATED`, when every VM also has the \
                latest configuration.";
    let deadline = "Seconds after which a wait fails if no VM has got any further. With `rollout` it defaults to 600 more than the \
                    delays that the group declares; otherwise only the timeout ends a wait.";
    vec![
        deletion_policy_row(),
        Property::new("waitForInstances", Type::Bool, "Whether a create or an update waits for the VMs.")
            .default(false)
            .client_side(),
        Property::new("waitForInstancesStatus", Type::Choice(&["STABLE", "UPDATED"]), goal)
            .default("STABLE")
            .client_side(),
        Property::new("progressDeadlineSec", Type::Integer(1..=i32::MAX.into()), deadline).client_side(),
    ]
}

fn outputs() -> Table {
    let output = |name, kind, description| Property::new(name, kind, description).output().always();
    vec![
        self_link_row(),
        output(
            "instanceGroup",
            Type::Formatted(&SelfLink),
            "The instance group that holds its VMs, for a backend service.",
        ),
        output("instanceGroupManagerId", Type::Number, "Its numeric id, rounded. `uniqueId` is exact.").at("id"),
        output("creationTimestamp", Type::Text, "When it was made, in RFC 3339."),
        output("fingerprint", Type::Text, "A hash that changes with its settings.").volatile(),
        output("statuses", Type::list_of(status()), "How its VMs stood when it was last read. One element.")
            .at("status")
            .form(Form::OnlyElement)
            .volatile(),
    ]
}

fn status() -> Table {
    let flag = |name, description| Property::new(name, Type::Bool, description).output().default(false);
    let block = |name, field, members, description| {
        Property::new(name, Type::list_of(members), description).output().at(field).form(Form::OnlyElement)
    };
    let config = vec![
        flag("effective", "Whether every VM has it."),
        Property::new("currentRevision", Type::Text, "When it last changed.").output(),
    ];
    let per_instance = vec![flag("allEffective", "Whether every one has been applied to its VM.")];
    let stateful = vec![
        flag("hasStatefulConfig", "Whether it has a stateful policy or a per-instance config."),
        block("perInstanceConfigs", "perInstanceConfigs", per_instance, "How its per-instance configs stand."),
    ];
    let version_target = vec![flag("isReached", "Whether every VM has, or is being given, its intended version.")];
    vec![
        flag("isStable", "Whether no VM has an action under way or scheduled."),
        block("versionTargets", "versionTarget", version_target, "How its versions stand."),
        block("allInstancesConfigs", "allInstancesConfig", config, "How its all-instances config stands."),
        block("statefuls", "stateful", stateful, "How its preserved state stands."),
    ]
}
