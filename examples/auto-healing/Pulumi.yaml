name: auto-healing
runtime: yaml
description: Two VMs behind a target pool, repaired when their health check fails.

config:
  template: { type: string } # best given as its selfLinkUnique
  healthCheck: { type: string }
  targetPool: { type: string }

resources:
  shop:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: shop
      targetSize: 2
      versions:
        - instanceTemplate: ${template}
      allInstancesConfig:
        metadata: { log-level: info }
        labels: { team: storefront }
      targetPools:
        - ${targetPool}
      namedPorts:
        - { name: customhttp, port: 8888 }
      autoHealingPolicies:
        healthCheck: ${healthCheck}
        initialDelaySec: 300

outputs:
  instanceGroup: ${shop.instanceGroup}
