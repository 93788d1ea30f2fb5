name: look-up
runtime: yaml
description: Reads a regional group back, by name and by self link.

resources:
  machine:
    type: mig:compute:RegionInstanceTemplate
    properties:
      namePrefix: api-
      region: us-central1
      machineType: e2-small
      disks:
        - sourceImage: debian-cloud/debian-12
      networkInterfaces:
        - network: default

  api:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: api
      targetSize: 3
      versions:
        - instanceTemplate: ${machine.selfLink}
      allInstancesConfig:
        labels: { tier: api }

variables:
  byLink:
    fn::invoke:
      function: mig:compute:getRegionInstanceGroupManager
      arguments:
        selfLink: ${api.selfLink}
  # A preview knows api.name before the group exists, and would look it up too early.
  byName:
    fn::invoke:
      function: mig:compute:getRegionInstanceGroupManager
      arguments:
        name: ${byLink.name}
        region: us-central1

# In a result, every block is a list with a plural name.
outputs:
  updateType: ${byName.updatePolicies[0].type}
  standbyMode: ${byName.standbyPolicies[0].mode}
  labels: ${byLink.allInstancesConfigs[0].labels}
  isStateful: ${byLink.statuses[0].statefuls[0].hasStatefulConfig}
