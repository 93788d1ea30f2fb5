name: changing-zones
runtime: yaml
description: A group that can move to other zones without losing capacity.

config:
  image: { type: string, default: shop-v1 }

resources:
  alive:
    type: mig:compute:HealthCheck
    properties:
      httpHealthCheck: { port: 8080, requestPath: /healthz }

  template:
    type: mig:compute:InstanceTemplate
    properties:
      machineType: e2-small
      disks: [{ sourceImage: "global/images/${image}" }]
      networkInterfaces: [{ network: default }]

  web:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: web
      targetSize: 6
      versions:
        - instanceTemplate: ${template.selfLinkUnique}
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 180 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }
      waitForInstances: true
      distributionPolicyZones: [us-central1-a, us-central1-b]
      rollout: { bakeSec: 300 }
