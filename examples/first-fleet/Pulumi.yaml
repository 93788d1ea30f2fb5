name: first-fleet
runtime: yaml
description: Three VMs in one region, from one template.

resources:
  template:
    type: mig:compute:InstanceTemplate
    properties:
      machineType: e2-micro
      disks: [{ sourceImage: debian-cloud/debian-12 }]
      networkInterfaces: [{ network: default }]

  web:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: web
      targetSize: 3
      versions:
        - instanceTemplate: ${template.selfLinkUnique}
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }
      waitForInstances: true
