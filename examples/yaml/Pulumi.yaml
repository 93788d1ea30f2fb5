name: web
runtime: yaml
description: Three web servers from their own template, repaired when their health check fails.

variables:
  image:
    fn::invoke:
      function: mig:compute:getImage
      arguments: { family: debian-12, project: debian-cloud }

resources:
  template:
    type: mig:compute:InstanceTemplate
    properties:
      machineType: e2-small
      disks: [{ sourceImage: "${image.selfLink}" }]
      networkInterfaces: [{ network: default }]
      metadataStartupScript: python3 -m http.server 8080 --directory /srv
  alive:
    type: mig:compute:HealthCheck
    properties:
      httpHealthCheck: { port: 8080 }
  web:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: web
      targetSize: 3
      versions:
        - instanceTemplate: ${template.selfLinkUnique}
      autoHealingPolicies:
        healthCheck: ${alive.id}
        initialDelaySec: 120

outputs:
  instanceGroup: ${web.instanceGroup}
