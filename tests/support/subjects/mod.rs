//! What the suites for faults, diffs and secrets need to know of each resource. A new resource is one more entry.

mod autoscalers;
mod clusters;
mod dice;
mod groups;
mod health_checks;
mod members;
mod node_configs;
mod node_pools;
mod plans;
mod policies;
mod pools;
mod templates;

use std::collections::{BTreeMap, BTreeSet};

use dice::Dice;
use reqwest::Method;

use super::*;

/// Text that is valid nearly anywhere. `Subject::cloud` has an object of this name in each collection.
pub const MARKER: &str = "hush-7f3a9c";

pub const IN_THE_ID: [&str; 7] = [
    "/name",
    "/namePrefix",
    "/project",
    "/location",
    "/cluster",
    "/instanceGroupManager",
    "/regionInstanceGroupManager",
];

/// A generator that has not produced what a test needs after so many seeds never will.
const MOST_SEEDS: u64 = 5000;

/// While working on one, set `MIG_SUBJECTS` to a pattern for its token. The test that counts them then fails.
pub fn subjects() -> Vec<Subject> {
    let chosen = regex_lite::Regex::new(&std::env::var("MIG_SUBJECTS").unwrap_or_default()).unwrap();
    let all = [
        groups::zonal(),
        groups::regional(),
        plans::rollout_plan(),
        templates::global(),
        templates::regional(),
        health_checks::global(),
        health_checks::regional(),
        autoscalers::zonal(),
        autoscalers::regional(),
        pools::target_pool(),
        policies::resource_policy(),
        members::zonal_config(),
        members::regional_config(),
        members::zonal_request(),
        members::regional_request(),
        node_pools::node_pool(),
        clusters::cluster(),
    ];
    all.into_iter().filter(|subject| chosen.is_match(subject.token)).collect()
}

pub struct Subject {
    pub token: &'static str,
    /// The path that lists its objects.
    pub collection: String,
    /// Two programs that name no object, between which the resource makes as many calls as it can.
    pub before: Json,
    pub after: Json,
    /// A program that is often valid. Those that Check refuses are passed over, and every input must turn up.
    generate: fn(&Dice) -> Json,
    /// Inputs whose removal leaves the live value, each with its place in the API's object.
    pub kept: &'static [(&'static str, &'static str)],
    /// Inputs that something else may change without causing a diff, without list indexes.
    pub yielding: &'static [&'static str],
    /// Fields of the API's object, at any depth, that differ between two objects made from one program.
    incidental: &'static [&'static str],
    /// Fields, at any depth, with the value that Google assumes if they are absent.
    assumed: Json,
}

impl Subject {
    /// A simulator with all that the programs refer to.
    pub async fn cloud() -> Cloud {
        let cloud = Cloud::at_speed(1000.0).await;
        cloud.add_template(MARKER, json!({})).await;
        let check = json!({ "name": MARKER, "type": "TCP", "tcpHealthCheck": { "port": 80 } });
        cloud.insert("global/healthChecks", check).await;
        let validation = json!({ "type": "time", "timeBasedValidationMetadata": { "waitDuration": "0s" } });
        let wave =
            json!({ "selectors": [{ "locationSelector": { "includedLocations": [ZONE] } }], "validation": validation });
        for name in [MARKER, "waves"] {
            cloud.insert("global/rolloutPlans", json!({ "name": name, "waves": [wave] })).await;
        }
        cloud.insert(&format!("regions/{REGION}/targetPools"), json!({ "name": MARKER })).await;
        let policy = json!({ "name": MARKER, "workloadPolicy": { "type": "HIGH_THROUGHPUT" } });
        cloud.insert(&format!("regions/{REGION}/resourcePolicies"), policy).await;
        cloud.add_faulty_template("scarce", "stockout").await;
        for location in [format!("zones/{ZONE}"), format!("regions/{REGION}")] {
            members::add_groups(&cloud, &location).await;
            for name in ["scaled-a", "scaled-b", "scaled-c"] {
                cloud.add_empty_group(&format!("projects/{PROJECT}/{location}"), name).await;
            }
        }
        cloud.add_cluster(CLUSTER).await;
        cloud
    }

    /// Whether Check takes it without doubt.
    pub async fn is_valid(&self, plugin: &Plugin, program: &Json) -> bool {
        plugin.take_log();
        let is_taken = plugin.resource(self.token, "web").check(program).await.is_ok();
        is_taken && !plugin.take_diagnostics().contains("Google may refuse it")
    }

    pub fn candidates(&self) -> impl Iterator<Item = Json> {
        (0..MOST_SEEDS).map(|seed| pruned(&(self.generate)(&Dice::new(seed)), &|_, value| value.is_null()))
    }

    /// Valid programs, the same on every run.
    pub async fn programs(&self, plugin: &Plugin, count: usize) -> Vec<Json> {
        let (mut candidates, mut valid) = (self.candidates(), Vec::new());
        while valid.len() < count {
            let program = candidates.next().expect("Check accepts enough of the generated programs");
            if self.is_valid(plugin, &program).await {
                valid.push(program);
            }
        }
        valid
    }

    /// Valid programs, each with pointers into it, that between them reach each input in the schema once.
    pub async fn every_input(&self, plugin: &Plugin) -> Vec<(Json, Vec<String>)> {
        let schema = mig::resources::schema();
        let mut missing = declared(&schema, &schema["resources"][self.token]["inputProperties"]);
        missing.retain(|place| self.token != GKE_CLUSTER || !clusters::is_left_out(place));
        let (mut found, mut reached) = (Vec::new(), BTreeSet::new());
        for program in self.candidates() {
            let mut places = pointers(&program);
            let adds = places.iter().any(|place| missing.contains(&without_indexes(place)));
            if adds && self.is_valid(plugin, &program).await {
                places.retain(|place| reached.insert((without_indexes(place), place.ends_with(char::is_numeric))));
                places.iter().for_each(|place| _ = missing.remove(&without_indexes(place)));
                found.push((program, places));
            }
            if missing.is_empty() {
                return found;
            }
        }
        panic!("the generator for {} never sets {missing:#?}", self.token);
    }

    /// The ids of its objects at Google, other than the supporting ones in `present`.
    pub async fn objects(&self, cloud: &Cloud, present: &[String]) -> Vec<String> {
        self.list(cloud).await.into_keys().filter(|id| !present.contains(id)).collect()
    }

    /// The path from `projects/` to its zone, its region or `global`.
    pub fn location(&self) -> String {
        let length = if self.collection.contains("/global/") { 3 } else { 4 };
        self.collection.split('/').take(length).collect::<Vec<_>>().join("/")
    }

    pub fn is_gkes(&self) -> bool {
        self.token.starts_with("mig:container/")
    }

    /// Such a subject's collection is its group.
    fn is_config(&self) -> bool {
        [CONFIG, REGION_CONFIG].contains(&self.token)
    }

    /// Its objects by id.
    async fn list(&self, cloud: &Cloud) -> BTreeMap<String, Json> {
        let (list, prefix) = if self.is_config() {
            let path = format!("compute/beta/{}/listPerInstanceConfigs", self.collection);
            let names: Vec<_> = self.collection.split('/').skip(1).step_by(2).collect();
            (cloud.call(Method::POST, &path, Json::Null).await.1, names.join("/"))
        } else {
            (cloud.get(&self.collection).await, self.collection.clone())
        };
        let key = if self.is_gkes() { self.collection.rsplit('/').next().unwrap() } else { "items" };
        let items = list[key].as_array().into_iter().flatten();
        items.map(|item| (format!("{prefix}/{}", item["name"].as_str().unwrap()), item.clone())).collect()
    }

    /// Deletes an object as another user would.
    pub async fn delete(&self, cloud: &Cloud, id: &str) {
        if self.is_config() {
            let path = format!("{}/deletePerInstanceConfigs", self.collection);
            return cloud.mutate(Method::POST, &path, json!({ "names": [id.rsplit('/').next()] })).await;
        }
        if cloud.get(id).await["state"] == "ACCEPTED" {
            cloud.mutate(Method::POST, &format!("{id}/cancel"), Json::Null).await;
        }
        cloud.delete(id).await;
    }

    /// What Google holds for an object, less its identity and whatever is empty.
    pub async fn settings(&self, cloud: &Cloud, id: &str) -> Json {
        let mut object =
            if self.is_config() { self.list(cloud).await.remove(id).unwrap_or_default() } else { cloud.get(id).await };
        assert!(object.is_object(), "{id} does not exist");
        ["id", "name", "creationTimestamp", "selfLink", "selfLinkWithId"].iter().for_each(|key| _ = object[key].take());
        // A staged release adds its id to the name of its version.
        let release = regex_lite::Regex::new("-?mig-[0-9a-f]{8}").unwrap();
        let object = serde_json::from_str(&release.replace_all(&object.to_string(), "")).unwrap();
        self.significant(&pruned(&object, &|key, value| self.assumed[key] == *value))
    }

    pub fn significant(&self, object: &Json) -> Json {
        let empty = [Json::Null, json!(""), json!([]), json!({})];
        pruned(object, &|key, value| self.incidental.contains(&key) || empty.contains(value))
    }
}

pub fn without_indexes(pointer: &str) -> String {
    pointer.split('/').filter(|step| step.parse::<usize>().is_err()).collect::<Vec<_>>().join("/")
}

fn declared(schema: &Json, properties: &Json) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (name, property) in properties.as_object().into_iter().flatten() {
        found.insert(format!("/{name}"));
        if let Some(reference) = property["$ref"].as_str().or(property["items"]["$ref"].as_str()) {
            let members = &schema["types"][reference.trim_start_matches("#/types/")]["properties"];
            found.extend(declared(schema, members).iter().map(|inner| format!("/{name}{inner}")));
        }
    }
    // Pulumi gives a block one type for input and output, so the schema cannot show that Google sets this.
    found.remove("/waves/number");
    found.retain(|place| !templates::NESTED_OUTPUTS.contains(&place.as_str()));
    found.retain(|place| !node_pools::NESTED_OUTPUTS.iter().any(|output| place.contains(output)));
    found
}
