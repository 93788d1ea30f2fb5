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
    is_component: bool,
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
        let fleet = Self { cloud, stack, state, program, is_component: false };
        fleet.configure("gcp");
        fleet
    }

    pub fn configure(&self, package: &str) {
        let settings = PLACE.map(|(key, value)| format!("--plaintext={package}:{key}={value}"));
        self.stack.run(&["config", "set-all", &settings[0], &settings[1], &settings[2]]);
    }

    /// Makes the program's resources, and those of the state, the children of a component. Returns its URN.
    pub fn move_into_component(&mut self) -> String {
        let prefix = "urn:pulumi:dev::fleet::parts:index:Fleet";
        let mut text = self.state.to_string();
        for entry in self.inherited() {
            let (old, kind) = (entry["urn"].as_str().unwrap(), entry["type"].as_str().unwrap());
            text = text.replace(&format!("\"{old}\""), &format!("\"{prefix}${kind}::shop-{}\"", name_of(entry)));
        }
        self.state = serde_json::from_str(&text).unwrap();
        let (entries, urn) = (entries_mut(&mut self.state), format!("{prefix}::shop"));
        let parent = json!({ "urn": urn, "type": "parts:index:Fleet", "parent": entries[0]["urn"] });
        entries.iter_mut().skip(2).for_each(|child| child["parent"] = urn.clone().into());
        entries.insert(2, parent);

        let program = json!({
            "name": "fleet", "runtime": "yaml", "plugins": { "providers": [{ "name": "parts", "path": "parts" }] },
            "resources": { "shop": { "type": "parts:index:Fleet" } },
        });
        self.stack.write("Pulumi.yaml", &program.to_string());
        std::fs::create_dir(self.stack.folder().join("parts")).unwrap();
        self.is_component = true;
        self.write_program(&self.program);
        urn
    }

    pub fn write_program(&self, program: &str) {
        if !self.is_component {
            return self.stack.write("Pulumi.yaml", program);
        }
        let (_, resources) = program.split_once("resources:\n").unwrap();
        let resources: String = resources.lines().map(|line| format!("    {line}\n")).collect();
        let component = format!("name: parts\nruntime: yaml\ncomponents:\n  Fleet:\n    resources:\n{resources}");
        self.stack.write("parts/PulumiPlugin.yaml", &component);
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
        self.inherited().find(|entry| name_of(entry) == name).unwrap()["id"].as_str().unwrap()
    }
}

/// What the program calls the resource.
pub fn name_of(entry: &Json) -> &str {
    entry["urn"].as_str().unwrap().rsplit("::").next().unwrap().trim_start_matches("shop-")
}

pub fn entries_mut(state: &mut Json) -> &mut Vec<Json> {
    state["deployment"]["resources"].as_array_mut().unwrap()
}

/// Sends pulumi-gcp's requests, and gives `state` with the simulator's numeric ids, times and generated names in place of the old ones.
async fn make_objects(cloud: &Cloud, mut state: Json) -> Json {
    let mut numbers: Vec<(String, String)> = Vec::new();
    let renumbered = |json: &Json, numbers: &[(String, String)]| -> Json {
        serde_json::from_str(&numbers.iter().fold(json.to_string(), |text, (old, new)| text.replace(old, new))).unwrap()
    };
    for request in REQUESTS.iter().flat_map(|file| serde_json::from_str::<Vec<Json>>(file).unwrap()) {
        let path = request["path"].as_str().unwrap();
        cloud.mutate(Method::POST, path, renumbered(&request["body"], &numbers)).await;
        if request["body"]["cluster"]["name"] == "apps" {
            cloud.delete(&format!("{path}/apps/nodePools/default-pool")).await;
        }
        if let Some(pool) = request["body"]["nodePool"]["name"].as_str() {
            let id = format!("{path}/{pool}");
            let outputs = &entries_mut(&mut state).iter().find(|entry| entry["id"] == id).unwrap()["outputs"];
            let group = |pool: &Json| pool["instanceGroupUrls"][0].as_str().unwrap().rsplit('/').next().unwrap().into();
            numbers.push((group(outputs), group(&cloud.get(&id).await)));
        }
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
