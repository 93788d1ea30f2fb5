//! `addonsConfig`.

use crate::property::{Form, Property, Table, Type};
use crate::resources::container::rows::{block, choice, enabled, feature, flag};

const SWITCHES: [(&str, &str); 15] = [
    ("agentSandboxConfig", "Sandboxes for the code of AI agents."),
    ("configConnectorConfig", "Config Connector, which manages Google Cloud resources as Kubernetes objects."),
    ("dnsCacheConfig", "A DNS cache on each node. A change recreates all nodes."),
    ("gcePersistentDiskCsiDriverConfig", "The CSI driver for persistent disks, which a new cluster has."),
    ("gcpFilestoreCsiDriverConfig", "The CSI driver for Filestore."),
    ("gcsFuseCsiDriverConfig", "The CSI driver that mounts Cloud Storage buckets."),
    ("gkeBackupAgentConfig", "The agent of Backup for GKE."),
    ("highScaleCheckpointingConfig", "Checkpoints in several tiers for large training jobs."),
    ("kalmConfig", "The Kubernetes Application Lifecycle Manager, which GKE has deprecated."),
    ("nodeReadinessConfig", "The controller that keeps pods off a node until it meets your conditions."),
    ("parallelstoreCsiDriverConfig", "The CSI driver for Parallelstore."),
    ("podSnapshotConfig", "Snapshots of running pods."),
    ("sliceControllerConfig", "The controller of TPU slices."),
    ("slurmOperatorConfig", "The operator for Slurm."),
    ("statefulHaConfig", "Faster failover for stateful workloads."),
];

pub fn row() -> Property {
    let switches = SWITCHES.into_iter().map(|(name, description)| feature(name, description));
    let addons = switches.chain(others()).map(Property::keeps_live).collect();
    block("addonsConfig", "The components that GKE runs in the cluster.", addons).keeps_live().always()
}

/// `unless_reported` is how the addon stands in a cluster that does not mention it.
fn disabled(unless_reported: bool) -> Property {
    Property::new("disabled", Type::Bool, "Whether it is off.")
        .required()
        .default(unless_reported)
        .unreported_means(false)
}

fn others() -> Table {
    let balancers = &["LOAD_BALANCER_TYPE_EXTERNAL", "LOAD_BALANCER_TYPE_INTERNAL"];
    let balancer = choice("loadBalancerType", balancers, "The load balancer before its services.")
        .default("LOAD_BALANCER_TYPE_EXTERNAL");
    let auth =
        choice("auth", &["AUTH_NONE", "AUTH_MUTUAL_TLS"], "How services prove who they are.").default("AUTH_NONE");
    let lustre = vec![
        enabled(),
        flag("disableMultiNic", "Keeps its traffic to a node's first network interface."),
        flag("enableLegacyLustrePort", "Uses port 6988, as older instances do."),
    ];
    let ray = vec![
        enabled(),
        feature("rayClusterLoggingConfig", "Sends the logs of Ray clusters to Cloud Logging.").keeps_live(),
        feature("rayClusterMonitoringConfig", "Sends their metrics to Cloud Monitoring.").keeps_live(),
    ];
    vec![
        block("cloudrunConfig", "Knative serving.", vec![disabled(true), balancer]).at("cloudRunConfig"),
        block("horizontalPodAutoscaling", "Adjusts the number of pods to their load.", vec![disabled(false)]),
        block("httpLoadBalancing", "The controller that makes load balancers for Ingresses.", vec![disabled(false)]),
        block("istioConfig", "Istio, which GKE has deprecated.", vec![disabled(true), auth]),
        block("lustreCsiDriverConfig", "The CSI driver for Managed Lustre. A change may recreate all nodes.", lustre),
        block("networkPolicyConfig", "The control plane's part of `networkPolicy`.", vec![disabled(true)]),
        Property::new("rayOperatorConfigs", Type::list_of(ray), "The operator for Ray, as a list of one.")
            .at("rayOperatorConfig")
            .form(Form::OnlyElement),
    ]
}
