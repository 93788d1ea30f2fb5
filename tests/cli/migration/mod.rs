//! Taking a stack over from pulumi-gcp by changing the package in its program.

mod fleet;
mod way_back;

use std::collections::BTreeSet;

use fleet::{DEPLOYED, Fleet, PLACE, REFRESHED, entries_mut, name_of};

use crate::support::*;

/// For each type that can be updated: a resource, an edit to the program, and the field at Google that then changes.
const EDITS: [(&str, &str, &str, &str); 11] = [
    ("alive", "unhealthyThreshold: 10", "unhealthyThreshold: 7", "/unhealthyThreshold"),
    ("ready", "port: 5432", "port: 7", "/tcpHealthCheck/port"),
    ("web", "maxSurgeFixed: 2", "maxSurgeFixed: 7", "/updatePolicy/maxSurge/fixed"),
    ("late", "targetSize: 1\n", "targetSize: 7\n", "/targetSize"),
    ("db", "maxUnavailableFixed: 2", "maxUnavailableFixed: 7", "/updatePolicy/maxUnavailable/fixed"),
    ("apiScaler", "maxReplicas: 9", "maxReplicas: 7", "/autoscalingPolicy/maxNumReplicas"),
    ("workersScaler", "maxReplicas: 4", "maxReplicas: 7", "/autoscalingPolicy/maxNumReplicas"),
    ("nodes", "maxNodeCount: 3", "maxNodeCount: 7", "/autoscaling/maxNodeCount"),
    ("apps", "office-1", "office-7", "/masterAuthorizedNetworksConfig/cidrBlocks/0/displayName"),
    ("dense", "packs the VMs", "'7'", "/description"),
    (
        "pool",
        "compute:TargetPool\n",
        "compute:TargetPool\n    properties:\n      instances: [us-central1-a/vm-7]\n",
        "/instances/0",
    ),
];

/// The same for each type that can only be replaced.
const REPLACEMENTS: [(&str, &str, &str, &str); 5] = [
    ("canary", "not-a-real-key", "not-a-real-key-7", "/properties/metadata/items/0/value"),
    ("worker", "namePrefix: worker-", "namePrefix: worker-\n      description: '7'", "/description"),
    ("burst", "resizeBy: 2", "resizeBy: 7", "/resizeBy"),
    ("nightly", "604800", "604797", "/requestedRunDuration/seconds"),
    ("plan", "displayName: first", "displayName: wave-7", "/waves/0/displayName"),
];

impl Fleet {
    /// The first `up`, and what it printed.
    async fn take_over(&self) -> String {
        let printed = self.stack.run(&["up", "--skip-preview", "--diff"]);
        assert!(!printed.contains(" updated") && !printed.contains(" replaced"), "{printed}");
        assert_eq!(self.cloud.take_requests().await, [] as [Json; 0]);
        let identity = |entry: &Json| format!("{} {}", entry["type"], entry["id"]).replace("gcp:", "mig:");
        let now: BTreeSet<_> = self.stack.resources().iter().map(identity).collect();
        assert_eq!(now, self.inherited().map(identity).collect());
        printed
    }

    /// Whatever consumes a link of pulumi-gcp's must go on seeing the same text.
    async fn refresh(&self) {
        self.stack.run(&["up", "--skip-preview", "--refresh", "--diff", "--expect-no-changes"]);
        assert_eq!(self.cloud.take_mutations().await, [] as [Json; 0]);
        for entry in self.stack.resources() {
            let text = entry.to_string();
            assert!(!["__meta", "__defaults", "__pulumi_raw"].iter().any(|key| text.contains(key)), "{text}");
            let before =
                self.inherited().find(|old| old["id"] == entry["id"]).map_or(&Json::Null, |old| &old["outputs"]);
            for link in ["selfLink", "selfLinkUnique", "instanceGroup", "managedInstanceGroupUrls"]
                .iter()
                .filter(|link| !before[link].is_null())
            {
                assert_eq!(entry["outputs"][link], before[link]);
            }
        }
        let labels = &self.cloud.get(self.id_of("stable")).await["properties"]["labels"];
        assert_eq!(*labels, json!({ "goog-pulumi-provisioned": "true", "team": "shop" }));
    }

    /// Changes a resource of every type, and returns the new program. A replacement needs a project of our own.
    async fn update(&self) -> String {
        let configs = [("role: primary", "role: seventh"), ("shard: one", "shard: seventh")];
        let edits = EDITS.iter().chain(&REPLACEMENTS).map(|(_, old, new, _)| (*old, *new)).chain(configs);
        let program = edits.fold(self.program.clone(), |program, (old, new)| {
            assert_eq!(program.matches(old).count(), 1, "{old}");
            program.replace(old, new)
        });
        self.write_program(&program);
        self.configure("mig");
        let printed = self.stack.up();
        assert_mentions(&printed, &["14 updated", "5 replaced"]);
        for entry in self.inherited() {
            let kind = format!(":{} ", entry["type"].as_str().unwrap().rsplit(':').next().unwrap());
            let is_change = |line: &str| line.contains(" updated") || line.contains(" replaced");
            assert!(printed.lines().any(|line| line.contains(&kind) && is_change(line)), "no edit for {kind}");
        }

        let now = self.stack.resources();
        for (name, _, _, field) in EDITS.into_iter().chain(REPLACEMENTS) {
            let id = now.iter().find(|entry| name_of(entry) == name).unwrap()["id"].as_str().unwrap();
            let object = self.cloud.get(id).await;
            assert!(object.pointer(field).unwrap().to_string().trim_matches('"').ends_with('7'), "{object}");
        }
        for (name, ..) in REPLACEMENTS {
            assert_eq!(self.cloud.get(self.id_of(name)).await, Json::Null, "{name}");
        }
        for group in ["db", "cache"] {
            let list = format!("compute/beta/{}/listPerInstanceConfigs", self.id_of(group));
            assert_mentions(
                &self.cloud.call(reqwest::Method::POST, &list, Json::Null).await.1.to_string(),
                &["seventh"],
            );
        }
        // pulumi-gcp sent this 0 for a value that the program omits.
        assert_eq!(self.cloud.get(self.id_of("web")).await["updatePolicy"]["maxUnavailable"]["fixed"], 0);
        self.cloud.take_requests().await;
        program
    }

    async fn destroy(&self) {
        let entries = self.stack.resources();
        self.stack.run(&["destroy", "--skip-preview"]);
        // A per-instance config has no URL, and goes with its group.
        for id in entries.iter().map(|entry| entry["id"].as_str().unwrap()).filter(|id| id.starts_with("projects/")) {
            assert_eq!(self.cloud.get(id).await, Json::Null, "{id}");
        }
    }
}

#[tokio::test]
async fn every_resource_is_taken_over_untouched_and_then_updated_refreshed_and_destroyed() {
    let fleet = Fleet::new(DEPLOYED).await;
    let covered: BTreeSet<_> = fleet.inherited().map(|entry| entry["type"].to_string()).collect();
    let schema = mig::resources::schema();
    // pulumi-gcp has no twin of a fleet, and a registry is refused.
    let twins = schema["resources"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(token, _)| ![FLEET, REGISTRY].contains(&token.as_str()));
    let aliases = twins.map(|(_, one)| one["aliases"][0]["type"].to_string());
    assert_eq!(covered, aliases.collect(), "each resource needs an entry in tests/fixtures/pulumi-gcp/derived");

    fleet.load_state();
    fleet.stack.assert_no_changes();
    let printed = fleet.take_over().await;
    assert!(!printed.contains("mig does not read"), "{printed}");
    fleet.update().await;
    fleet.refresh().await;
    fleet.destroy().await;
}

#[tokio::test]
async fn refreshed_state_moves_between_explicit_providers_with_one_warning_of_a_lost_identity() {
    let mut fleet = Fleet::new(REFRESHED).await;
    let provider = entries_mut(&mut fleet.state).iter_mut().find(|entry| entry["type"] == "pulumi:providers:gcp");
    let provider = provider.unwrap();
    for side in ["inputs", "outputs"] {
        provider[side]["impersonateServiceAccount"] = "deploy@example-project.iam.gserviceaccount.com".into();
        provider[side]["billingProject"] = "payer".into();
    }
    fleet.state = serde_json::from_str(&fleet.state.to_string().replace(":gcp::default", ":gcp::deployer")).unwrap();
    fleet.program = fleet.program.replace("type: mig:", "options: { provider: \"${deployer}\" }\n    type: mig:");
    let explicit = json!({ "type": "pulumi:providers:mig", "properties": Json::from_iter(PLACE) });
    fleet.program += &format!("  deployer: {explicit}\n");
    fleet.stack.write("Pulumi.yaml", &fleet.program);

    fleet.load_state();
    let printed = fleet.take_over().await;
    assert_eq!(printed.matches("Set mig:impersonateServiceAccount, mig:billingProject").count(), 1, "{printed}");
    fleet.refresh().await;
    fleet.update().await;
    fleet.destroy().await;
}

#[tokio::test]
async fn every_resource_inside_a_component_is_taken_over_and_then_updated_refreshed_and_destroyed() {
    let mut fleet = Fleet::new(DEPLOYED).await;
    let component = fleet.move_into_component();
    fleet.load_state();
    fleet.take_over().await;
    assert!(fleet.stack.resources().iter().all(|child| child["parent"] == component));
    fleet.update().await;
    fleet.refresh().await;
    fleet.destroy().await;
}
