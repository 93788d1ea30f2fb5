name: safe-release
runtime: yaml
description: Twelve VMs that get each new image in stages, and go back if it is bad.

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
      name: web
      region: us-central1
      baseInstanceName: web
      targetSize: 12
      versions:
        - instanceTemplate: ${template.selfLinkUnique}
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 180 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }
      waitForInstances: true
      rollout:
        stages:
          - { instances: 1, bakeSec: 300 }
          - { percent: 25, bakeSec: 600 }
        rollbackWindow: 1
