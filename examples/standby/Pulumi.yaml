name: standby
runtime: yaml
description: Five running VMs, with two suspended and one stopped in reserve.

resources:
  machine:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: worker-
      machineType: e2-small
      disks:
        - sourceImage: debian-cloud/debian-12
      networkInterfaces:
        - network: default

  workers:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: worker
      versions:
        - instanceTemplate: ${machine.selfLink}
      targetSize: 5
      targetSuspendedSize: 2
      targetStoppedSize: 1
      standbyPolicy:
        mode: MANUAL
        initialDelaySec: 30
