//! The bodies that the group methods take.

use crate::api::disk::DISK;
use crate::api::shape::Shape::{
    self, Beta, Bool, Enum, InputOnly, Int32, Int64, LinkTo, List, MapOf, Object, OutputOnly, Text, ZoneLink,
};
use crate::api::shape::{TEXT_MAP, TEXTS};

const TEMPLATE: Shape = LinkTo("instanceTemplates");
const DISRUPTION: Shape = Enum(&["NONE", "REFRESH", "RESTART", "REPLACE"]);
const YES_OR_NO: Shape = Enum(&["NO", "YES"]);
const FIXED_OR_PERCENT: Shape = Object(&[("fixed", Int32), ("percent", Int32), ("calculated", OutputOnly)]);
const NAMED_PORTS: Shape = List(&Object(&[("name", Text), ("port", Int32)]));
const AUTO_DELETE: (&str, Shape) = ("autoDelete", Enum(&["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]));
const PRESERVED: Shape = MapOf(&Object(&[AUTO_DELETE]));

pub const MANAGER: Shape = Object(&[
    ("allInstancesConfig", Object(&[("properties", Object(&[("labels", TEXT_MAP), ("metadata", TEXT_MAP)]))])),
    ("autoHealingPolicies", List(&Object(&[("healthCheck", HEALING_CHECK), ("initialDelaySec", Int32)]))),
    ("baseInstanceName", Text),
    ("description", Text),
    ("distributionPolicy", DISTRIBUTION_POLICY),
    ("failoverAction", Beta(&Enum(&["NO_FAILOVER", "UNKNOWN"]))),
    ("fingerprint", Text),
    ("instanceFlexibilityPolicy", Object(&[("instanceSelections", MapOf(&INSTANCE_SELECTION))])),
    ("instanceLifecyclePolicy", LIFECYCLE_POLICY),
    ("instanceTemplate", TEMPLATE),
    ("listManagedInstancesResults", Enum(&["PAGELESS", "PAGINATED"])),
    ("name", Text),
    ("namedPorts", NAMED_PORTS),
    ("params", Beta(&InputOnly(&Object(&[("resourceManagerTags", TEXT_MAP)])))),
    ("resourcePolicies", Object(&[("workloadPolicy", LinkTo("resourcePolicies"))])),
    ("serviceAccount", Beta(&Text)),
    ("standbyPolicy", Object(&[("initialDelaySec", Int32), ("mode", Enum(&["MANUAL", "SCALE_OUT_POOL"]))])),
    ("statefulPolicy", STATEFUL_POLICY),
    ("targetPools", List(&LinkTo("targetPools"))),
    ("targetSize", Int32),
    ("targetSizePolicy", Object(&[("mode", Enum(&["BULK", "INDIVIDUAL"]))])),
    ("targetStoppedSize", Int32),
    ("targetSuspendedSize", Int32),
    ("updatePolicy", UPDATE_POLICY),
    ("versions", List(&Object(&[("instanceTemplate", TEMPLATE), ("name", Text), ("targetSize", FIXED_OR_PERCENT)]))),
    ("creationTimestamp", OutputOnly),
    ("currentActions", OutputOnly),
    ("id", OutputOnly),
    ("instanceGroup", OutputOnly),
    ("kind", OutputOnly),
    ("region", OutputOnly),
    ("satisfiesPzi", OutputOnly),
    ("satisfiesPzs", OutputOnly),
    ("selfLink", OutputOnly),
    ("status", OutputOnly),
    ("zone", OutputOnly),
]);

const DISTRIBUTION_POLICY: Shape = Object(&[
    ("targetShape", Enum(&["ANY", "ANY_SINGLE_ZONE", "BALANCED", "EVEN"])),
    ("zones", List(&Object(&[("zone", ZoneLink)]))),
]);

const INSTANCE_SELECTION: Shape =
    Object(&[("disks", List(&DISK)), ("machineTypes", TEXTS), ("minCpuPlatform", Text), ("rank", Int32)]);

const LIFECYCLE_POLICY: Shape = Object(&[
    ("defaultActionOnFailure", Enum(&["DO_NOTHING", "REPAIR"])),
    ("forceUpdateOnRepair", YES_OR_NO),
    ("onFailedHealthCheck", Enum(&["DEFAULT_ACTION", "DO_NOTHING", "REPAIR"])),
    ("onRepair", Object(&[("allowChangingZone", YES_OR_NO)])),
]);

const STATEFUL_POLICY: Shape = Object(&[(
    "preservedState",
    Object(&[("disks", PRESERVED), ("externalIPs", PRESERVED), ("internalIPs", PRESERVED)]),
)]);

const UPDATE_POLICY: Shape = Object(&[
    ("instanceRedistributionType", Enum(&["NONE", "PROACTIVE"])),
    ("maxSurge", FIXED_OR_PERCENT),
    ("maxUnavailable", FIXED_OR_PERCENT),
    ("minReadySec", Beta(&Int32)),
    ("minimalAction", DISRUPTION),
    ("mostDisruptiveAllowedAction", DISRUPTION),
    ("replacementMethod", Enum(&["RECREATE", "SUBSTITUTE"])),
    ("type", Enum(&["OPPORTUNISTIC", "PROACTIVE"])),
]);

pub const SET_NAMED_PORTS: Shape = Object(&[("fingerprint", Text), ("namedPorts", NAMED_PORTS)]);

pub const SET_INSTANCE_TEMPLATE: Shape = Object(&[("instanceTemplate", TEMPLATE)]);

pub const APPLY_UPDATES: Shape = Object(&[
    ("allInstances", Bool),
    ("instances", List(&LinkTo("instances"))),
    ("minimalAction", DISRUPTION),
    ("mostDisruptiveAllowedAction", DISRUPTION),
]);

pub const CREATE_INSTANCES: Shape = Object(&[("instances", CONFIGS)]);

pub const DELETE_INSTANCES: Shape = Object(&[("instances", List(&LinkTo("instances")))]);

pub const UPDATE_CONFIGS: Shape = Object(&[("perInstanceConfigs", CONFIGS)]);

pub const DELETE_CONFIGS: Shape = Object(&[("names", TEXTS)]);

const CONFIGS: Shape = List(&Object(&[
    ("fingerprint", Text),
    ("name", Text),
    ("preservedState", PRESERVED_STATE),
    ("status", OutputOnly),
]));

pub const PRESERVED_STATE: Shape = Object(&[
    (
        "disks",
        MapOf(&Object(&[AUTO_DELETE, ("mode", Enum(&["READ_ONLY", "READ_WRITE"])), ("source", LinkTo("disks"))])),
    ),
    ("externalIPs", PRESERVED_ADDRESSES),
    ("internalIPs", PRESERVED_ADDRESSES),
    ("metadata", TEXT_MAP),
]);

const PRESERVED_ADDRESSES: Shape =
    MapOf(&Object(&[AUTO_DELETE, ("ipAddress", Object(&[("address", LinkTo("addresses")), ("literal", Text)]))]));

pub const RESIZE_REQUEST: Shape = Object(&[
    ("description", Text),
    ("name", Text),
    ("requestedRunDuration", Object(&[("nanos", Int32), ("seconds", Int64)])),
    ("resizeBy", Int32),
    ("region", OutputOnly),
    ("state", OutputOnly),
    ("status", OutputOnly),
    ("zone", OutputOnly),
]);

const HEALING_CHECK: Shape = LinkTo("healthChecks|httpHealthChecks|httpsHealthChecks");
