name: node-pool
runtime: yaml
description: Adds an autoscaled pool of Spot nodes to a GKE cluster that exists.

config:
  cluster:
    type: string
    default: main

variables:
  found:
    fn::invoke:
      function: mig:container:getCluster
      arguments:
        name: ${cluster}
  offered:
    fn::invoke:
      function: mig:container:getEngineVersions
      arguments:
        versionPrefix: "1.33."

resources:
  batch:
    type: mig:container:NodePool
    properties:
      cluster: ${found.id}
      version: "1.33"
      nodeCount: 2
      autoscaling:
        minNodeCount: 0
        maxNodeCount: 5
      upgradeSettings:
        maxSurge: 2
        maxUnavailable: 0
      nodeConfig:
        machineType: e2-standard-2
        spot: true
        oauthScopes: [cloud-platform]
        labels: { workload: batch }
        taints:
          - { key: workload, value: batch, effect: NO_SCHEDULE }

outputs:
  groups: ${batch.instanceGroupUrls}
  version: ${batch.version}
  newestVersion: ${offered.latestNodeVersion}
  endpoint: ${found.endpoint}
