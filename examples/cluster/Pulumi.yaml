name: cluster
runtime: yaml
description: A GKE cluster with private nodes, and a node pool in place of its default one.

resources:
  main:
    type: mig:container:Cluster
    properties:
      initialNodeCount: 1
      removeDefaultNodePool: true
      releaseChannel: { channel: REGULAR }
      privateClusterConfig: { enablePrivateNodes: true }
      maintenancePolicy:
        dailyMaintenanceWindow: { startTime: "03:00" }
      # Leave this out for a cluster that matters.
      deletionProtection: false
  work:
    type: mig:container:NodePool
    properties:
      cluster: ${main.id}
      nodeCount: 2
      nodeConfig: { machineType: e2-standard-2 }

outputs:
  endpoint: ${main.endpoint}
  certificate: ${main.masterAuth.clusterCaCertificate}
