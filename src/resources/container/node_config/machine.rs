//! The VM under a node: its hardware, and where and for how long it runs.

use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::accelerator;
use crate::resources::compute::template::formats::{LastName, is_automatic};
use crate::resources::container::formats::Keyword;
use crate::resources::container::rows::{
    amount, block, choice, enabled, feature, filled_in, flag, required_choice, span, text, texts,
};

static GPU_DIRECT: Keyword = Keyword { example: "RDMA", spelling: str::to_ascii_uppercase };

pub fn table() -> Table {
    changing().into_iter().chain(fixed().into_iter().map(Property::replaces)).collect()
}

fn changing() -> Table {
    let technology = choice("confidentialInstanceType", &["SEV", "SEV_SNP", "TDX"], "The technology that does it.");
    let confidential = vec![enabled(), technology.default("SEV").computed().keeps_live().replaces()];
    vec![
        Property::new(
            "machineType",
            Type::Formatted(&LastName),
            "The machine type; by default `e2-medium`. A change recreates the nodes.",
        )
        .keeps_live(),
        accelerator::row(gpu(), "The GPUs of each node. Another model, count or partition size replaces the pool.")
            .chosen_by_google()
            .at("accelerators")
            .replaces_on_removal(),
        block("confidentialNodes", "Encrypts the nodes' memory. A change recreates the nodes.", confidential)
            .keeps_live(),
        filled_in(feature("gvnic", "Google's virtual network card. A change recreates the nodes.")),
        feature("fastSocket", "NCCL Fast Socket, which needs `gvnic`. A change recreates the nodes."),
    ]
}

pub fn shielding() -> Table {
    vec![
        flag("enableSecureBoot", "Boots only signed software."),
        Property::new("enableIntegrityMonitoring", Type::Bool, "Compares each boot with a baseline.")
            .sent_default(true)
            .unreported_means(false),
    ]
}

fn fixed() -> Table {
    vec![
        flag("preemptible", "Uses preemptible VMs, which last a day at most."),
        flag("spot", "Uses Spot VMs, which Google may take back at any time."),
        flag("flexStart", "Uses flex-start VMs, which start when there is capacity and last a week at most."),
        filled_in(span("maxRunDuration", "How long a node runs before it is deleted.")),
        Property::new(
            "minCpuPlatform",
            Type::Text,
            "The oldest CPU platform that a node may get, such as `Intel Ice Lake`.",
        )
        .none_if(is_automatic)
        .keeps_live(),
        Property::new("gpudirectStrategy", Type::Formatted(&GPU_DIRECT), "How GPUs reach others, such as `RDMA`.")
            .none_if_unspecified()
            .at("gpuDirectConfig.gpuDirectStrategy"),
        block("shieldedInstanceConfig", "Shielded VM features.", shielding()).keeps_live(),
        filled_in(block("advancedMachineFeatures", "Features of the CPU.", cpu())),
        filled_in(block("reservationAffinity", "The reservations that the nodes use.", reservations())),
        text("nodeGroup", "The sole-tenant node group that the nodes run on."),
        block("soleTenantConfig", "The sole-tenant hosts that the nodes may run on.", sole_tenancy()),
        filled_in(block("hostMaintenancePolicy", "When Google maintains the nodes' hosts.", host_maintenance())),
    ]
}

fn gpu() -> Table {
    let versions = Type::Choice(&["DEFAULT", "LATEST", "INSTALLATION_DISABLED", "GPU_DRIVER_VERSION_UNSPECIFIED"]);
    let driver = Property::new("gpuDriverVersion", versions, "Which driver GKE installs.").required();
    let sharing = vec![
        Property::new("gpuSharingStrategy", Type::Choice(&["TIME_SHARING", "MPS"]), "How containers share a GPU.")
            .required(),
        Property::new("maxSharedClientsPerGpu", Type::COUNT, "How many containers may share one.")
            .required()
            .form(Form::Int64),
    ];
    vec![
        Property::new("count", Type::COUNT, "How many a node has; 0 for none.")
            .replaces()
            .required()
            .at("acceleratorCount")
            .form(Form::Int64),
        Property::new(
            "gpuPartitionSize",
            Type::Text,
            "The size of the partitions that each is split into, such as `1g.5gb`.",
        )
        .replaces(),
        block("gpuSharingConfig", "Lets several containers use one GPU.", sharing),
        block("gpuDriverInstallationConfig", "The GPU driver.", vec![driver]).keeps_live(),
    ]
}

fn cpu() -> Table {
    let levels = &["ARCHITECTURAL", "STANDARD", "ENHANCED"];
    vec![
        Property::new("threadsPerCore", Type::COUNT, "1 turns multithreading off, and 0 leaves it to the CPU.")
            .required()
            .zero_means_unset()
            .form(Form::Int64),
        flag("enableNestedVirtualization", "Lets a node run VMs of its own."),
        // pulumi-gcp takes `STANDARD` for a pool that has none.
        choice("performanceMonitoringUnit", levels, "Which performance counters a node can read.").remembered(),
    ]
}

fn reservations() -> Table {
    let kinds =
        &["UNSPECIFIED", "NO_RESERVATION", "ANY_RESERVATION", "SPECIFIC_RESERVATION", "ANY_RESERVATION_THEN_FAIL"];
    vec![
        required_choice("consumeReservationType", kinds, "Which ones they may use."),
        text("key", "The label that picks them, such as `compute.googleapis.com/reservation-name`."),
        texts("values", "The values of that label."),
    ]
}

fn sole_tenancy() -> Table {
    let affinity = vec![
        text("key", "A label of the hosts.").required(),
        choice("operator", &["IN", "NOT_IN"], "Whether a host must have one of the values, or none.").required(),
        texts("values", "The values of that label.").required(),
    ];
    vec![
        Property::new("nodeAffinities", Type::set(Type::Object(affinity)), "What a host must match.").required(),
        amount("minNodeCpus", "The vCPUs that a node is sure of. Setting it lets the host overcommit."),
    ]
}

fn host_maintenance() -> Table {
    let intervals = &["MAINTENANCE_INTERVAL_UNSPECIFIED", "AS_NEEDED", "PERIODIC"];
    let opportunistic = vec![
        span("nodeIdleTimeWindow", "How long a node must have been idle.").required(),
        span("maintenanceAvailabilityWindow", "How long before its due date maintenance may begin.").required(),
        Property::new("minNodesPerPool", Type::COUNT, "The nodes that must keep running.")
            .required()
            .default(0)
            .form(Form::Int64),
    ];
    vec![
        required_choice("maintenanceInterval", intervals, "Whether updates come singly or in batches."),
        block("opportunisticMaintenanceStrategy", "Maintains a host early, while its node is idle.", opportunistic),
    ]
}
