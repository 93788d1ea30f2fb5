"""The configurations that pulumi-gcp's documentation teaches, for its published SDK. Nothing here knows of mig."""

import pulumi
import pulumi_gcp as gcp

ZONE = "us-central1-a"
REGION = "us-central1"
image = gcp.compute.get_image_output(family="debian-11", project="debian-cloud")


def template(name: str) -> gcp.compute.InstanceTemplate:
    return gcp.compute.InstanceTemplate(
        name,
        machine_type="e2-small",
        disks=[{"source_image": image.self_link}, {"device_name": "data", "disk_size_gb": 10}],
        network_interfaces=[{"network": "default", "access_configs": [{}]}],
    )


current = template("current")
upcoming = template("next")

alive = gcp.compute.HealthCheck(
    "alive",
    check_interval_sec=5,
    timeout_sec=5,
    healthy_threshold=2,
    unhealthy_threshold=10,
    http_health_check={"request_path": "/healthz", "port": 8080},
)
gcp.compute.InstanceGroupManager(
    "healing",
    zone=ZONE,
    base_instance_name="healing",
    target_size=2,
    versions=[{"instance_template": current.self_link_unique}],
    all_instances_config={"metadata": {"log-level": "info"}, "labels": {"team": "storefront"}},
    target_pools=[gcp.compute.TargetPool("pool").id],
    named_ports=[{"name": "customhttp", "port": 8888}],
    auto_healing_policies={"health_check": alive.id, "initial_delay_sec": 300},
)

gcp.compute.InstanceGroupManager(
    "canary",
    zone=ZONE,
    base_instance_name="canary",
    target_size=5,
    versions=[
        {"name": "current", "instance_template": current.self_link_unique},
        {"name": "next", "instance_template": upcoming.self_link_unique, "target_size": {"fixed": 1}},
    ],
)

gcp.compute.InstanceGroupManager(
    "standby",
    zone=ZONE,
    base_instance_name="standby",
    versions=[{"instance_template": current.self_link}],
    target_size=5,
    target_suspended_size=2,
    target_stopped_size=1,
    standby_policy={"mode": "MANUAL", "initial_delay_sec": 30},
)

fast = gcp.compute.ResourcePolicy("fast", region=REGION, workload_policy={"type": "HIGH_THROUGHPUT"})
gpu = gcp.compute.InstanceTemplate(
    "gpu",
    machine_type="a4-highgpu-8g",
    can_ip_forward=False,
    tags=["gpu", "training"],
    scheduling={"on_host_maintenance": "TERMINATE"},
    disks=[{"boot": True, "auto_delete": True, "disk_type": "hyperdisk-balanced", "source_image": image.self_link}],
    network_interfaces=[{"network": "default"}],
    service_account={"scopes": ["userinfo-email", "compute-ro", "storage-ro"]},
)
gcp.compute.InstanceGroupManager(
    "training",
    zone="us-central1-b",
    description="GPU machines for training runs",
    base_instance_name="training",
    target_size=0,
    versions=[{"instance_template": gpu.self_link}],
    resource_policies={"workload_policy": fast.self_link},
)

stateful = gcp.compute.RegionInstanceGroupManager(
    "stateful",
    region=REGION,
    base_instance_name="stateful",
    target_size=3,
    versions=[{"instance_template": current.self_link}],
    stateful_disks=[{"device_name": "data", "delete_rule": "NEVER"}],
    stateful_internal_ips=[{"interface_name": "nic0", "delete_rule": "ON_PERMANENT_INSTANCE_DELETION"}],
    stateful_external_ips=[{"interface_name": "nic0", "delete_rule": "NEVER"}],
    update_policy={
        "type": "OPPORTUNISTIC",
        "minimal_action": "REFRESH",
        "replacement_method": "RECREATE",
        "instance_redistribution_type": "NONE",
    },
)

by_link = gcp.compute.get_region_instance_group_manager_output(self_link=stateful.self_link)
by_name = gcp.compute.get_region_instance_group_manager_output(name=by_link.name, region=REGION)
pulumi.export("replacementMethod", by_name.apply(lambda group: group.update_policies[0].replacement_method))
pulumi.export("isStateful", by_link.apply(lambda group: group.statuses[0].statefuls[0].has_stateful_config))

# An explicit provider sends its settings in other forms than the stack's configuration does.
provider = gcp.Provider(
    "explicit",
    project="shop",
    scopes=["https://www.googleapis.com/auth/compute"],
    batching={"enable_batching": False},
    storage_custom_endpoint="http://127.0.0.1/unused/",
)
gcp.compute.RolloutPlan(
    "careful",
    description="One zone first",
    location_scope="ZONAL",
    waves=[
        {
            "display_name": "first zone",
            "selectors": [{"location_selector": {"included_locations": [ZONE]}}],
            "validation": {"type": "manual"},
        }
    ],
    opts=pulumi.ResourceOptions(provider=provider),
)
