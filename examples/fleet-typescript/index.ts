import * as mig from "pulumi-mig";

const alive = new mig.compute.HealthCheck("alive", { tcpHealthCheck: { port: 22 } });

const template = new mig.compute.InstanceTemplate("template", {
  machineType: "e2-micro",
  disks: [{ sourceImage: "debian-cloud/debian-12" }],
  networkInterfaces: [{ network: "default" }],
  metadata: { release: "1" },
});

function group(name: string, region: string): mig.compute.RegionInstanceGroupManager {
  return new mig.compute.RegionInstanceGroupManager(name, {
    region,
    baseInstanceName: "web",
    targetSize: 3,
    releasedByFleet: true,
    versions: [{ instanceTemplate: template.selfLinkUnique }],
    autoHealingPolicies: { healthCheck: alive.id, initialDelaySec: 120 },
    updatePolicy: { type: "PROACTIVE", minimalAction: "REPLACE", maxSurgeFixed: 3, maxUnavailableFixed: 0 },
  });
}

const eu = group("eu", "europe-west1");
const us = group("us", "us-central1");
const asia = group("asia", "asia-east1");

const release = new mig.compute.FleetRollout("release", {
  waves: [{ groups: [eu.release] }, { groups: [us.release, asia.release] }],
  rollout: { stages: [{ instances: 1, bakeSec: 600 }] },
});

export const phase = release.rolloutStatus.phase;
