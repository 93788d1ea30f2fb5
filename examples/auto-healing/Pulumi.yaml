name: auto-healing
runtime: yaml
description: Two VMs behind a target pool, repaired when their health check fails.

resources:
  machine:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: shop-
      machineType: e2-small
      disks:
        - sourceImage: debian-cloud/debian-12
      networkInterfaces:
        - network: default

  alive:
    type: mig:compute:HealthCheck
    properties:
      checkIntervalSec: 5
      timeoutSec: 5
      healthyThreshold: 2
      unhealthyThreshold: 10
      httpHealthCheck: { requestPath: /healthz, port: 8080 }

  pool:
    type: mig:compute:TargetPool
    properties:
      region: us-central1

  shop:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: shop
      targetSize: 2
      versions:
        - instanceTemplate: ${machine.selfLinkUnique}
      allInstancesConfig:
        metadata: { log-level: info }
        labels: { team: storefront }
      targetPools:
        - ${pool.id}
      namedPorts:
        - { name: customhttp, port: 8888 }
      autoHealingPolicies:
        healthCheck: ${alive.id}
        initialDelaySec: 300

outputs:
  instanceGroup: ${shop.instanceGroup}
