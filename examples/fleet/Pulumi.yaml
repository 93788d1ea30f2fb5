name: fleet
runtime: yaml
description: Three regions that get each release in two waves, and are all rolled back if it fails in one.

resources:
  alive:
    type: mig:compute:HealthCheck
    properties:
      tcpHealthCheck: { port: 22 }

  template:
    type: mig:compute:InstanceTemplate
    properties:
      machineType: e2-micro
      disks: [{ sourceImage: debian-cloud/debian-12 }]
      networkInterfaces: [{ network: default }]
      metadata: { release: "1" }

  eu:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: europe-west1
      baseInstanceName: web
      targetSize: 3
      releasedByFleet: true
      versions: [{ instanceTemplate: "${template.selfLinkUnique}" }]
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 120 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }

  us:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: web
      targetSize: 3
      releasedByFleet: true
      versions: [{ instanceTemplate: "${template.selfLinkUnique}" }]
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 120 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }

  asia:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: asia-east1
      baseInstanceName: web
      targetSize: 3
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

outputs:
  phase: ${release.rolloutStatus.phase}
