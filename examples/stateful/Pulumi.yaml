name: stateful
runtime: yaml
description: A regional group whose VMs keep a data disk and their addresses.

resources:
  alive:
    type: mig:compute:HealthCheck
    properties:
      tcpHealthCheck: { port: 22 }

  machine:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: db-
      machineType: e2-small
      disks:
        - sourceImage: debian-cloud/debian-12
        - { deviceName: data, diskSizeGb: 100, diskType: pd-ssd }
      networkInterfaces:
        - network: default
          accessConfigs: [{}] # an external address

  database:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: db
      targetSize: 3
      versions:
        - instanceTemplate: ${machine.selfLinkUnique}
      statefulDisks:
        - { deviceName: data, deleteRule: NEVER }
      statefulInternalIps:
        - { interfaceName: nic0, deleteRule: ON_PERMANENT_INSTANCE_DELETION }
      statefulExternalIps:
        - { interfaceName: nic0, deleteRule: NEVER }
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 300 }
      waitForInstances: true
      updatePolicy:
        type: OPPORTUNISTIC
        minimalAction: REFRESH
        replacementMethod: RECREATE
        instanceRedistributionType: NONE
      rollout:
        stages: [{ instances: 1, bakeSec: 600 }]
