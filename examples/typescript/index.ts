import * as mig from "pulumi-mig";

const image = mig.compute.getImageOutput({ family: "debian-12", project: "debian-cloud" });

const template = new mig.compute.InstanceTemplate("template", {
  machineType: "e2-small",
  disks: [{ sourceImage: image.selfLink }],
  networkInterfaces: [{ network: "default" }],
  metadataStartupScript: "python3 -m http.server 8080 --directory /srv",
});

const alive = new mig.compute.HealthCheck("alive", { httpHealthCheck: { port: 8080 } });

const web = new mig.compute.InstanceGroupManager("web", {
  zone: "us-central1-a",
  baseInstanceName: "web",
  targetSize: 3,
  versions: [{ instanceTemplate: template.selfLinkUnique }],
  autoHealingPolicies: { healthCheck: alive.id, initialDelaySec: 120 },
});

export const instanceGroup = web.instanceGroup;
