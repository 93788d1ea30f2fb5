//! The stack in `tests/fixtures/pulumi-gcp`, brought to life: its objects in a simulator, and its state in a backend.

use reqwest::Method;

use crate::support::*;

macro_rules! fixture {
    ($file:literal) => {
        include_str!(concat!("../../fixtures/pulumi-gcp/", $file))
    };
}

pub const DEPLOYED: &str = fixture!("recorded/state.json");
pub const REFRESHED: &str = fixture!("recorded/state-refreshed.json");
const PROGRAM: &str = concat!(fixture!("recorded/Pulumi.yaml"), fixture!("derived/resources.yaml"));
const REQUESTS: [&str; 2] = [fixture!("recorded/requests.json"), fixture!("derived/requests.json")];

/// Where the stack's configuration puts things.
pub const PLACE: [(&str, &str); 3] = [("project", "example-project"), ("region", REGION), ("zone", ZONE)];

pub struct Fleet {
    pub cloud: Cloud,
    pub stack: Stack,
    /// As pulumi-gcp left it.
    pub state: Json,
    /// With `mig:` in place of `gcp:`, and no other change.
    pub program: String,
}

impl Fleet {
    /// Makes the objects. There is no `gcp` plugin, and only `gcp:` configuration names a project or a location.
    pub async fn new(recorded: &str) -> Self {
        let cloud = Cloud::empty(1000.0).await;
        let mut state: Json = serde_json::from_str(recorded).unwrap();
        let derived: Vec<Json> = serde_json::from_str(fixture!("derived/resources.json")).unwrap();
        entries_mut(&mut state).extend(derived);
        let state = make_objects(&cloud, state).await;

        let reach =
            [("GOOGLE_OAUTH_ACCESS_TOKEN", "token".into()), ("GOOGLE_COMPUTE_CUSTOM_ENDPOINT", cloud.endpoint())];
        let program = PROGRAM.replace("type: gcp:", "type: mig:");
        let stack = Stack::with_variables(reach.into_iter().chain(cloud.containment()).collect(), &program);
        let fleet = Self { cloud, stack, state, program };
        fleet.configure("gcp");
        fleet
    }

    pub fn configure(&self, package: &str) {
        let settings = PLACE.map(|(key, value)| format!("--plaintext={package}:{key}={value}"));
        self.stack.run(&["config", "set-all", &settings[0], &settings[1], &settings[2]]);
    }

    pub fn load_state(&self) {
        self.stack.write("state.json", &self.state.to_string());
        self.stack.run(&["stack", "import", "--file", "state.json"]);
    }

    /// pulumi-gcp's resources in the state that it left.
    pub fn inherited(&self) -> impl Iterator<Item = &Json> {
        let all = self.state["deployment"]["resources"].as_array().unwrap();
        all.iter().filter(|entry| entry["type"].as_str().unwrap().starts_with("gcp:"))
    }

    pub fn id_of(&self, name: &str) -> &str {
        let entry = self.inherited().find(|entry| entry["urn"].as_str().unwrap().ends_with(&format!("::{name}")));
        entry.unwrap()["id"].as_str().unwrap()
    }
}

pub fn entries_mut(state: &mut Json) -> &mut Vec<Json> {
    state["deployment"]["resources"].as_array_mut().unwrap()
}

/// Sends pulumi-gcp's requests, and gives `state` with the simulator's numeric ids and times in place of the old ones.
async fn make_objects(cloud: &Cloud, mut state: Json) -> Json {
    let mut numbers: Vec<(String, String)> = Vec::new();
    let renumbered = |json: &Json, numbers: &[(String, String)]| -> Json {
        serde_json::from_str(&numbers.iter().fold(json.to_string(), |text, (old, new)| text.replace(old, new))).unwrap()
    };
    for request in REQUESTS.iter().flat_map(|file| serde_json::from_str::<Vec<Json>>(file).unwrap()) {
        let path = request["path"].as_str().unwrap();
        cloud.mutate(Method::POST, path, renumbered(&request["body"], &numbers)).await;
        let Some(id) = request["body"]["name"].as_str().map(|name| format!("{path}/{name}")) else { continue };
        let object = cloud.get(&id).await;
        let outputs = &mut entries_mut(&mut state).iter_mut().find(|entry| entry["id"] == id).unwrap()["outputs"];
        if outputs.get("creationTimestamp").is_some_and(Json::is_string) {
            outputs["creationTimestamp"] = object["creationTimestamp"].clone();
        }
        if let Some(old) = outputs.get("numericId").and_then(Json::as_str) {
            numbers.push((old.into(), object["id"].as_str().unwrap().into()));
        }
    }
    renumbered(&state, &numbers)
}
