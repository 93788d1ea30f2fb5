name: stateful
runtime: yaml
description: A regional group whose VMs keep a data disk and their addresses.

config:
  template: { type: string } # with a disk whose device name is "data"

resources:
  database:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: db
      targetSize: 3
      versions:
        - instanceTemplate: ${template}
      statefulDisks:
        - { deviceName: data, deleteRule: NEVER }
      statefulInternalIps:
        - { interfaceName: nic0, deleteRule: ON_PERMANENT_INSTANCE_DELETION }
      statefulExternalIps:
        - { interfaceName: nic0, deleteRule: NEVER }
      updatePolicy:
        type: OPPORTUNISTIC
        minimalAction: REFRESH
        replacementMethod: RECREATE
        instanceRedistributionType: NONE
