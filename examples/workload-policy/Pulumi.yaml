name: workload-policy
runtime: yaml
description: An empty group whose VMs will be placed close together for throughput.

config:
  template: { type: string }
  workloadPolicy: { type: string }

resources:
  training:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-b
      description: GPU machines for training runs
      baseInstanceName: training
      targetSize: 0
      versions:
        - instanceTemplate: ${template}
      resourcePolicies:
        workloadPolicy: ${workloadPolicy}
