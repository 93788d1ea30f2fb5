name: yandex
runtime: yaml
description: Reads an instance group in Yandex Cloud. It needs no Google project or credentials.

config:
  groupId:
    type: string
    default: cl1sample00000000000 # the simulator's sample group

variables:
  group:
    fn::invoke:
      function: mig:yandex:getComputeInstanceGroup
      arguments:
        instanceGroupId: ${groupId}

# In the result, a block is a list of one.
outputs:
  status: ${group.status}
  zones: ${group.allocationPolicies[0].zones}
  memoryGib: ${group.instanceTemplates[0].resources[0].memory}
  firstVm: ${group.instances[0].fqdn}
  firstAddress: ${group.instances[0].networkInterfaces[0].ipAddress}
