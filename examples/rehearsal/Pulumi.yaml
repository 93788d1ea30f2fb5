name: shop
runtime: yaml
description: Three regions behind a load balancer, with an image of their own and bakes of ten minutes.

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
      disks: [{ sourceImage: "projects/shop-images/global/images/${image}" }]
      networkInterfaces: [{ network: shop }]

  eu:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      name: eu
      region: europe-west1
      baseInstanceName: web
      targetSize: 3
      namedPorts: [{ name: http, port: 8080 }]
      waitForInstances: true
      releasedByFleet: true
      versions: [{ instanceTemplate: "${template.selfLinkUnique}" }]
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 120 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }

  us:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      name: us
      region: us-central1
      baseInstanceName: web
      targetSize: 3
      namedPorts: [{ name: http, port: 8080 }]
      waitForInstances: true
      releasedByFleet: true
      versions: [{ instanceTemplate: "${template.selfLinkUnique}" }]
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 120 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }

  asia:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      name: asia
      region: asia-east1
      baseInstanceName: web
      targetSize: 3
      namedPorts: [{ name: http, port: 8080 }]
      waitForInstances: true
      releasedByFleet: true
      versions: [{ instanceTemplate: "${template.selfLinkUnique}" }]
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 120 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }

  release:
    type: mig:compute:FleetRollout
    properties:
      waves:
        - groups: ["${eu.release}"]
        - groups: ["${us.release}", "${asia.release}"]
      rollout:
        stages: [{ instances: 1, bakeSec: 600 }]
        loadBalancerHealth: true
        checks:
          - name: errors
            prometheus: { query: 'sum(rate(errors_total{instance_name=~"{{newNames}}"}[2m]))', max: 0.01 }
          - name: pages
            alerts: { policies: ["1234567890"] }

outputs:
  phase: ${release.rolloutStatus.phase}
