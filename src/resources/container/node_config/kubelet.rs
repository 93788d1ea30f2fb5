//! The kubelet's settings.

use crate::property::{Form, Format, Place, Property, Table, Type};
use crate::resources::container::rows::{amount, block, choice, filled_in, flag, long_amount, text, texts};

pub fn table() -> Table {
    [resources(), housekeeping(), evictions(), containers()].concat()
}

fn resources() -> Table {
    let memory = choice("policy", &["None", "Static"], "`Static` keeps a guaranteed pod's memory on few NUMA nodes.");
    let policies = &["none", "best-effort", "restricted", "single-numa-node"];
    let topology = vec![
        filled_in(choice("policy", policies, "How strictly they are aligned.")),
        filled_in(choice("scope", &["container", "pod"], "What they are aligned for.")),
    ];
    vec![
        choice("cpuManagerPolicy", &["none", "static"], "`static` gives guaranteed pods CPUs of their own.")
            .default("none"),
        filled_in(flag("cpuCfsQuota", "Enforces the CPU limits of containers.")).default(true),
        text("cpuCfsQuotaPeriod", "The period over which those limits count, such as `100ms`."),
        long_amount("podPidsLimit", "How many processes a pod may run."),
        block("memoryManager", "How memory is assigned.", vec![filled_in(memory)]).drops_by_member(),
        block("topologyManager", "How CPUs, memory and devices are aligned.", topology).drops_by_member(),
    ]
}

fn housekeeping() -> Table {
    let percent = |name, description| amount(name, description).of_type(Type::Integer(0..=100));
    vec![
        amount("containerLogMaxFiles", "How many log files a container keeps."),
        text("containerLogMaxSize", "The size at which a container's log is rotated, such as `10Mi`."),
        percent("imageGcHighThresholdPercent", "The disk usage above which unused images are deleted."),
        percent("imageGcLowThresholdPercent", "The disk usage at which that stops."),
        text("imageMinimumGcAge", "How long an unused image is kept at least, such as `2m`."),
        text("imageMaximumGcAge", "How long an unused image is kept at most, such as `24h`."),
        amount("maxParallelImagePulls", "How many images a node pulls at once.").keeps_live(),
    ]
}

fn evictions() -> Table {
    let signals = || {
        vec![
            text("memoryAvailable", "For free memory."),
            text("nodefsAvailable", "For free space in the node's file system."),
            text("nodefsInodesFree", "For free inodes there."),
            text("imagefsAvailable", "For free space in the file system of the images."),
            text("imagefsInodesFree", "For free inodes there."),
            text("pidAvailable", "For free process ids."),
        ]
    };
    let seconds = |name, description| filled_in(Property::new(name, Type::COUNT, description).default(0));
    vec![
        block("evictionSoft", "The levels below which pods are evicted, such as `200Mi` or `10%`.", signals()),
        block("evictionSoftGracePeriod", "How long each may be undercut before that, such as `90s`.", signals()),
        block("evictionMinimumReclaim", "How much an eviction frees at least, such as `5%`.", signals()),
        amount("evictionMaxPodGracePeriodSeconds", "The most time that such an eviction gives a pod to stop."),
        seconds("shutdownGracePeriodSeconds", "How long a node that shuts down waits for its pods."),
        seconds("shutdownGracePeriodCriticalPodsSeconds", "How much of that is kept for critical pods."),
    ]
}

fn containers() -> Table {
    let pause = text("maxContainerRestartPeriod", "The longest pause between restarts, such as `60s`.");
    let port = "`TRUE` opens the kubelet's port that needs no credentials; by default as in the cluster.";
    vec![
        texts("allowedUnsafeSysctls", "The unsafe sysctls that pods may set, such as `net.*`."),
        filled_in(flag("singleProcessOomKill", "Kills one process of a container that is out of memory, not all.")),
        block("crashLoopBackOff", "How a container that keeps failing is restarted.", vec![pause]),
        Property::new("insecureKubeletReadonlyPortEnabled", Type::Formatted(&TrueOrFalse), port)
            .form(Form::Flag)
            .keeps_live(),
    ]
}

/// A boolean that pulumi-gcp takes as text.
struct TrueOrFalse;

impl Format for TrueOrFalse {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        Some(text.to_ascii_uppercase()).filter(|word| word == "TRUE" || word == "FALSE")
    }

    fn expected(&self) -> String {
        "TRUE or FALSE".into()
    }

    fn stored(&self, text: &str, _place: &Place) -> String {
        text.to_ascii_uppercase()
    }
}
