// The configurations that pulumi-gcp's documentation teaches, for its published SDK. Nothing here knows of mig.

import * as gcp from "@pulumi/gcp";

const zone = "us-central1-a";
const region = "us-central1";
const image = gcp.compute.getImageOutput({ family: "debian-11", project: "debian-cloud" });

function template(name: string): gcp.compute.InstanceTemplate {
  return new gcp.compute.InstanceTemplate(name, {
    machineType: "e2-small",
    disks: [{ sourceImage: image.selfLink }, { deviceName: "data", diskSizeGb: 10 }],
    networkInterfaces: [{ network: "default", accessConfigs: [{}] }],
  });
}

const current = template("current");
const next = template("next");

const alive = new gcp.compute.HealthCheck("alive", {
  checkIntervalSec: 5,
  timeoutSec: 5,
  healthyThreshold: 2,
  unhealthyThreshold: 10,
  httpHealthCheck: { requestPath: "/healthz", port: 8080 },
});
new gcp.compute.InstanceGroupManager("healing", {
  zone,
  baseInstanceName: "healing",
  targetSize: 2,
  versions: [{ instanceTemplate: current.selfLinkUnique }],
  allInstancesConfig: { metadata: { "log-level": "info" }, labels: { team: "storefront" } },
  targetPools: [new gcp.compute.TargetPool("pool").id],
  namedPorts: [{ name: "customhttp", port: 8888 }],
  autoHealingPolicies: { healthCheck: alive.id, initialDelaySec: 300 },
});

new gcp.compute.InstanceGroupManager("canary", {
  zone,
  baseInstanceName: "canary",
  targetSize: 5,
  versions: [
    { name: "current", instanceTemplate: current.selfLinkUnique },
    { name: "next", instanceTemplate: next.selfLinkUnique, targetSize: { fixed: 1 } },
  ],
});

new gcp.compute.InstanceGroupManager("standby", {
  zone,
  baseInstanceName: "standby",
  versions: [{ instanceTemplate: current.selfLink }],
  targetSize: 5,
  targetSuspendedSize: 2,
  targetStoppedSize: 1,
  standbyPolicy: { mode: "MANUAL", initialDelaySec: 30 },
});

const fast = new gcp.compute.ResourcePolicy("fast", { region, workloadPolicy: { type: "HIGH_THROUGHPUT" } });
const gpu = new gcp.compute.InstanceTemplate("gpu", {
  machineType: "a4-highgpu-8g",
  canIpForward: false,
  tags: ["gpu", "training"],
  scheduling: { onHostMaintenance: "TERMINATE" },
  disks: [{ boot: true, autoDelete: true, diskType: "hyperdisk-balanced", sourceImage: image.selfLink }],
  networkInterfaces: [{ network: "default" }],
  serviceAccount: { scopes: ["userinfo-email", "compute-ro", "storage-ro"] },
});
new gcp.compute.InstanceGroupManager("training", {
  zone: "us-central1-b",
  description: "GPU machines for training runs",
  baseInstanceName: "training",
  targetSize: 0,
  versions: [{ instanceTemplate: gpu.selfLink }],
  resourcePolicies: { workloadPolicy: fast.selfLink },
});

const stateful = new gcp.compute.RegionInstanceGroupManager("stateful", {
  region,
  baseInstanceName: "stateful",
  targetSize: 3,
  versions: [{ instanceTemplate: current.selfLink }],
  statefulDisks: [{ deviceName: "data", deleteRule: "NEVER" }],
  statefulInternalIps: [{ interfaceName: "nic0", deleteRule: "ON_PERMANENT_INSTANCE_DELETION" }],
  statefulExternalIps: [{ interfaceName: "nic0", deleteRule: "NEVER" }],
  updatePolicy: {
    type: "OPPORTUNISTIC",
    minimalAction: "REFRESH",
    replacementMethod: "RECREATE",
    instanceRedistributionType: "NONE",
  },
});

const byLink = gcp.compute.getRegionInstanceGroupManagerOutput({ selfLink: stateful.selfLink });
const byName = gcp.compute.getRegionInstanceGroupManagerOutput({ name: byLink.apply((group) => group.name!), region });
export const replacementMethod = byName.updatePolicies[0].replacementMethod;
export const isStateful = byLink.statuses[0].statefuls[0].hasStatefulConfig;

// An explicit provider sends its settings in other forms than the stack's configuration does.
const provider = new gcp.Provider("explicit", {
  project: "shop",
  scopes: ["https://www.googleapis.com/auth/compute"],
  batching: { enableBatching: false },
  storageCustomEndpoint: "http://127.0.0.1/unused/",
});
new gcp.compute.RolloutPlan(
  "careful",
  {
    description: "One zone first",
    locationScope: "ZONAL",
    waves: [
      {
        displayName: "first zone",
        selectors: [{ locationSelector: { includedLocations: [zone] } }],
        validation: { type: "manual" },
      },
    ],
  },
  { provider },
);
