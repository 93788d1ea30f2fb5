name: canary
runtime: yaml
description: Five VMs, one of which tries the next template.

config:
  template: { type: string }
  nextTemplate: { type: string }

resources:
  shop:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: shop
      targetSize: 5
      versions:
        - name: current
          instanceTemplate: ${template}
        - name: next
          instanceTemplate: ${nextTemplate}
          targetSize: { fixed: 1 }
