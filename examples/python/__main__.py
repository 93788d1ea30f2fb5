import pulumi
import pulumi_mig as mig

image = mig.compute.get_image_output(family="debian-12", project="debian-cloud")

template = mig.compute.InstanceTemplate(
    "template",
    machine_type="e2-small",
    disks=[{"source_image": image.self_link}],
    network_interfaces=[{"network": "default"}],
    metadata_startup_script="python3 -m http.server 8080 --directory /srv",
)

alive = mig.compute.HealthCheck("alive", http_health_check={"port": 8080})

web = mig.compute.InstanceGroupManager(
    "web",
    zone="us-central1-a",
    base_instance_name="web",
    target_size=3,
    versions=[{"instance_template": template.self_link_unique}],
    auto_healing_policies={"health_check": alive.id, "initial_delay_sec": 120},
)

pulumi.export("instanceGroup", web.instance_group)
