name: canary
runtime: yaml
description: Five VMs, one of which tries the next template.

resources:
  current:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: shop-
      machineType: e2-small
      disks:
        - sourceImage: debian-cloud/debian-12
      networkInterfaces:
        - network: default

  next:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: shop-
      machineType: e2-small
      disks:
        - sourceImage: debian-cloud/debian-13
      networkInterfaces:
        - network: default

  shop:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: shop
      targetSize: 5
      versions:
        - name: current
          instanceTemplate: ${current.selfLinkUnique}
        - name: next
          instanceTemplate: ${next.selfLinkUnique}
          targetSize: { fixed: 1 }
