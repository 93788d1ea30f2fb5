name: standby
runtime: yaml
description: Five running VMs, with two suspended and one stopped in reserve.

config:
  template: { type: string }

resources:
  workers:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-a
      baseInstanceName: worker
      versions:
        - instanceTemplate: ${template}
      targetSize: 5
      targetSuspendedSize: 2
      targetStoppedSize: 1
      standbyPolicy:
        mode: MANUAL
        initialDelaySec: 30
