package main

import (
	"example.com/pulumi-mig/sdk/go/mig/compute"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(program)
}

func program(ctx *pulumi.Context) error {
	image := compute.GetImageOutput(ctx, compute.GetImageOutputArgs{
		Family:  pulumi.String("debian-12"),
		Project: pulumi.String("debian-cloud"),
	})

	template, err := compute.NewInstanceTemplate(ctx, "template", &compute.InstanceTemplateArgs{
		MachineType: pulumi.String("e2-small"),
		Disks: compute.InstanceTemplateDiskArray{
			compute.InstanceTemplateDiskArgs{SourceImage: image.SelfLink()},
		},
		NetworkInterfaces: compute.InstanceTemplateNetworkInterfaceArray{
			compute.InstanceTemplateNetworkInterfaceArgs{Network: pulumi.String("default")},
		},
		MetadataStartupScript: pulumi.String("python3 -m http.server 8080 --directory /srv"),
	})
	if err != nil {
		return err
	}

	alive, err := compute.NewHealthCheck(ctx, "alive", &compute.HealthCheckArgs{
		HttpHealthCheck: compute.HealthCheckHttpHealthCheckArgs{Port: pulumi.Int(8080)},
	})
	if err != nil {
		return err
	}

	web, err := compute.NewInstanceGroupManager(ctx, "web", &compute.InstanceGroupManagerArgs{
		Zone:             pulumi.String("us-central1-a"),
		BaseInstanceName: pulumi.String("web"),
		TargetSize:       pulumi.Int(3),
		Versions: compute.InstanceGroupManagerVersionArray{
			compute.InstanceGroupManagerVersionArgs{InstanceTemplate: template.SelfLinkUnique},
		},
		AutoHealingPolicies: compute.InstanceGroupManagerAutoHealingPoliciesArgs{
			HealthCheck:     alive.ID(),
			InitialDelaySec: pulumi.Int(120),
		},
	})
	if err != nil {
		return err
	}

	ctx.Export("instanceGroup", web.InstanceGroup)
	return nil
}
