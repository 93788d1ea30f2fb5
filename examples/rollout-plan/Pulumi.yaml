name: rollout-plan
runtime: yaml
description: A plan with one wave, which a person has to approve.

resources:
  careful:
    type: mig:compute:RolloutPlan
    properties:
      description: One zone first
      locationScope: ZONAL
      waves:
        - displayName: first zone
          selectors:
            - locationSelector:
                includedLocations: [us-central1-a]
          validation:
            type: manual
