name: workload-policy
runtime: yaml
description: An empty group whose VMs will be placed close together for throughput.

variables:
  debian:
    fn::invoke:
      function: mig:compute:getImage
      arguments: { family: debian-11, project: debian-cloud }

resources:
  close:
    type: mig:compute:ResourcePolicy
    properties:
      region: us-central1
      workloadPolicy: { type: HIGH_THROUGHPUT }

  machine:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: training-
      machineType: a4-highgpu-8g
      canIpForward: false
      tags: [training, gpu]
      disks:
        - boot: true
          autoDelete: true
          diskType: hyperdisk-balanced
          sourceImage: ${debian.selfLink}
      networkInterfaces:
        - network: default
      serviceAccount:
        scopes: [userinfo-email, compute-ro, storage-ro]

  training:
    type: mig:compute:InstanceGroupManager
    properties:
      zone: us-central1-b
      description: GPU machines for training runs
      baseInstanceName: training
      targetSize: 0
      versions:
        - instanceTemplate: ${machine.selfLinkUnique}
      resourcePolicies:
        workloadPolicy: ${close.selfLink}
