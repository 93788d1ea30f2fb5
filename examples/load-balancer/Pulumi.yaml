name: load-balancer
runtime: yaml
description: A group whose releases are judged by its load balancer, its error rate and its alerts.

config:
  image: { type: string, default: shop-v1 }

resources:
  alive:
    type: mig:compute:HealthCheck
    properties:
      httpHealthCheck: { port: 8080, requestPath: /healthz }

  template:
    type: mig:compute:InstanceTemplate
    properties:
      machineType: e2-small
      disks: [{ sourceImage: "global/images/${image}" }]
      networkInterfaces: [{ network: default }]

  web:
    type: mig:compute:RegionInstanceGroupManager
    properties:
      region: us-central1
      baseInstanceName: web
      targetSize: 6
      versions:
        - instanceTemplate: ${template.selfLinkUnique}
      autoHealingPolicies: { healthCheck: "${alive.id}", initialDelaySec: 180 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 3 }
      waitForInstances: true
      namedPorts: [{ name: http, port: 8080 }]
      rollout:
        stages: [{ instances: 1, bakeSec: 600 }]
        loadBalancerHealth: true
        checks:
          - name: errors
            initialDelaySec: 240
            prometheus:
              max: 0.01
              query: |
                (sum(rate(http_requests_total{instance_name=~"{{newNames}}", code=~"5.."}[2m])) or vector(0))
                / sum(rate(http_requests_total{instance_name=~"{{newNames}}"}[2m]))
          - name: pages
            alerts: { policies: ["1234567890"] }
