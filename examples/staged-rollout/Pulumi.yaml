name: staged-rollout
runtime: yaml
description: A group whose releases go in stages, and wait for an approval after the first VM.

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

  web:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: web
      targetSize: 4
      versions:
        - instanceTemplate: ${template.selfLinkUnique}
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 120 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 1, maxUnavailableFixed: 0 }
      rollout:
        stages:
          - { instances: 1, bakeSec: 300, requireApproval: true }
          - { percent: 50, bakeSec: 600 }
        approvalWaitSec: 1800
        rollbackWindow: 1
