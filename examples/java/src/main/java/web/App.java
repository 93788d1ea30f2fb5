package web;

import com.pulumi.Context;
import com.pulumi.Pulumi;
import com.pulumi.mig.compute.ComputeFunctions;
import com.pulumi.mig.compute.HealthCheck;
import com.pulumi.mig.compute.HealthCheckArgs;
import com.pulumi.mig.compute.InstanceGroupManager;
import com.pulumi.mig.compute.InstanceGroupManagerArgs;
import com.pulumi.mig.compute.InstanceTemplate;
import com.pulumi.mig.compute.InstanceTemplateArgs;
import com.pulumi.mig.compute.inputs.GetImageArgs;
import com.pulumi.mig.compute.inputs.HealthCheckHttpHealthCheckArgs;
import com.pulumi.mig.compute.inputs.InstanceGroupManagerAutoHealingPoliciesArgs;
import com.pulumi.mig.compute.inputs.InstanceGroupManagerVersionArgs;
import com.pulumi.mig.compute.inputs.InstanceTemplateDiskArgs;
import com.pulumi.mig.compute.inputs.InstanceTemplateNetworkInterfaceArgs;

public class App {
    public static void main(String[] args) {
        Pulumi.run(App::program);
    }

    private static void program(Context context) {
        var image = ComputeFunctions.getImage(GetImageArgs.builder()
                .family("debian-12")
                .project("debian-cloud")
                .build());

        var template = new InstanceTemplate("template", InstanceTemplateArgs.builder()
                .machineType("e2-small")
                .disks(InstanceTemplateDiskArgs.builder()
                        .sourceImage(image.applyValue(found -> found.selfLink()))
                        .build())
                .networkInterfaces(InstanceTemplateNetworkInterfaceArgs.builder().network("default").build())
                .metadataStartupScript("python3 -m http.server 8080 --directory /srv")
                .build());

        var alive = new HealthCheck("alive", HealthCheckArgs.builder()
                .httpHealthCheck(HealthCheckHttpHealthCheckArgs.builder().port(8080).build())
                .build());

        var web = new InstanceGroupManager("web", InstanceGroupManagerArgs.builder()
                .zone("us-central1-a")
                .baseInstanceName("web")
                .targetSize(3)
                .versions(InstanceGroupManagerVersionArgs.builder().instanceTemplate(template.selfLinkUnique()).build())
                .autoHealingPolicies(InstanceGroupManagerAutoHealingPoliciesArgs.builder()
                        .healthCheck(alive.id())
                        .initialDelaySec(120)
                        .build())
                .build());

        context.export("instanceGroup", web.instanceGroup());
    }
}
