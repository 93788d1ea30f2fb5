//! A staged group under the real engine, with a template that the same program replaces.

use std::process::Command;

use crate::support::*;

pub const GROUP: &str = "projects/shop/regions/us-central1/instanceGroupManagers/web";

pub struct Fleet {
    pub cloud: Cloud,
    pub stack: Stack,
    pub update_type: &'static str,
}

impl Fleet {
    pub async fn deploy(rollout: &Json) -> Self {
        let cloud = Cloud::at_speed(20.0).await;
        let stack = Stack::new(&cloud, "name: tests\nruntime: yaml\nconfig:\n  mig:pollInterval: { value: 50ms }\n");
        let fleet = Self { cloud, stack, update_type: "PROACTIVE" };
        fleet.declare("one", rollout);
        fleet.stack.up();
        fleet
    }

    /// The release `bad` never passes its health check, and `unready` never a load balancer's.
    pub fn declare(&self, release: &str, rollout: &Json) {
        let behavior = match release {
            "bad" => json!({ "sim-behavior": "unhealthy" }),
            "unready" => json!({ "sim-behavior": "not-ready" }),
            _ => json!({}),
        };
        let template = json!({
            "namePrefix": format!("{release}-"), "machineType": "e2-small",
            "metadata": with(&json!({ "release": release }), behavior),
            "disks": [{ "sourceImage": "debian-cloud/debian-12" }], "networkInterfaces": [{ "network": "default" }],
        });
        let wave = json!({
            "selectors": [{ "locationSelector": { "includedLocations": ["us-central1-f"] } }], "validation": { "type": "manual" },
        });
        let web = group(json!({
            "name": "web", "targetSize": 6, "waitForInstances": true, "rollout": rollout,
            "progressDeadlineSec": (release == "unready").then_some(12),
            "versions": [{ "instanceTemplate": "${template.selfLinkUnique}" }],
            "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 20 },
            "updatePolicy": { "type": self.update_type, "minimalAction": "REPLACE", "maxSurgeFixed": 3, "maxUnavailableFixed": 3 },
        }));
        self.stack.program(&json!({ "resources": {
            "template": { "type": "mig:compute:InstanceTemplate", "properties": template },
            "plan": { "type": PLAN, "properties": { "waves": [wave] } },
            "web": { "type": REGIONAL, "properties": web },
        } }));
    }

    /// How many VMs run the release.
    pub async fn running(&self, release: &str) -> usize {
        let template = format!("/instanceTemplates/{release}-");
        self.cloud.vms(GROUP).await.iter().filter(|vm| vm["version"].to_string().contains(&template)).count()
    }

    /// The releases whose templates exist.
    pub async fn templates(&self) -> Vec<String> {
        let list = self.cloud.get("projects/shop/global/instanceTemplates").await;
        let names = list["items"].as_array().unwrap().iter().map(|template| template["name"].as_str().unwrap());
        names.filter_map(|name| Some(name.split_once('-')?.0.to_owned())).filter(|release| release != "web").collect()
    }

    /// By the very command that the guide gives to pipelines.
    pub fn status(&self) -> Json {
        let guide = include_str!("../../docs/pipelines.md");
        let command = guide.lines().find(|line| line.starts_with("pulumi stack export")).unwrap();
        let mut shell = Command::new("sh");
        shell.env_clear().envs(self.stack.environment.iter().cloned()).current_dir(self.stack.folder());
        let output = shell.args(["-c", command]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }
}
