//! A project and stack under the real `pulumi`, with a home, a backend and a plugin cache of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Cloud, PROJECT, PROVIDER, REGION, ZONE};

pub struct Stack {
    home: TempDir,
    pub environment: Vec<(String, OsString)>,
}

pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    /// Standard output, then standard error.
    pub text: String,
}

impl Stack {
    /// `project` is the text of `Pulumi.yaml`. The provider's settings come from the environment.
    pub fn new(cloud: &Cloud, project: &str) -> Self {
        let google = [
            ("GOOGLE_PROJECT", PROJECT.into()),
            ("GOOGLE_REGION", REGION.into()),
            ("GOOGLE_ZONE", ZONE.into()),
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "token-from-the-environment".into()),
            ("GOOGLE_COMPUTE_CUSTOM_ENDPOINT", cloud.endpoint()),
        ];
        Self::with_variables(google.into_iter().chain(cloud.containment()).collect(), project)
    }

    /// `variables` alone say which cloud the provider reaches.
    pub fn with_variables(variables: Vec<(&'static str, String)>, project: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/bin");
        assert!(tools.join("pulumi").exists(), "the Pulumi CLI is missing: run `make tools`");
        let settings = [
            ("PATH", format!("{}:/usr/bin:/bin", tools.display())),
            ("HOME", home.path().display().to_string()),
            // The CLI takes its default home from the user database, not from HOME.
            ("PULUMI_HOME", home.path().join("pulumi").display().to_string()),
            ("PULUMI_BACKEND_URL", format!("file://{}", home.path().display())),
            ("PULUMI_CONFIG_PASSPHRASE", "fixture".into()),
            ("PULUMI_SKIP_UPDATE_CHECK", "true".into()),
            ("PULUMI_SKIP_CONFIRMATIONS", "true".into()),
            ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true".into()),
            ("PULUMI_DISABLE_REGISTRY_RESOLVE", "true".into()),
        ];
        let environment = settings.into_iter().chain(variables).map(|(name, value)| (name.into(), value.into()));
        let stack = Self { home, environment: environment.collect() };
        std::fs::create_dir(stack.folder()).unwrap();
        stack.write("Pulumi.yaml", project);
        stack.run(&["plugin", "install", "resource", "mig", mig::VERSION, "--file", PROVIDER]);
        stack.run(&["stack", "init", "dev"]);
        stack
    }

    /// A project whose program is `Main.yaml`, which `program` writes.
    pub fn blank(cloud: &Cloud) -> Self {
        Self::new(cloud, "name: tests\nruntime: yaml\n")
    }

    /// JSON is YAML too.
    pub fn program(&self, program: &Json) {
        self.write("Main.yaml", &format!("{program:#}"));
    }

    /// A program with one resource, called `web`.
    pub fn declare(&self, token: &str, properties: &Json, options: Json) {
        self.program(
            &json!({ "resources": { "web": { "type": token, "properties": properties, "options": options } } }),
        );
    }

    pub fn folder(&self) -> PathBuf {
        self.home.path().join("project")
    }

    pub fn write(&self, file: &str, text: &str) {
        std::fs::write(self.folder().join(file), text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder().join(file)).unwrap()
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.environment.push((name.into(), value.into()));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("pulumi");
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(self.folder());
        command.args(["--non-interactive", "--color=never"]).args(arguments).stdin(Stdio::null());
        command
    }

    pub fn attempt(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let text = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
        Outcome { succeeded: output.status.success(), stdout, text }
    }

    /// A command that must succeed, and what it printed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let outcome = self.attempt(arguments);
        assert!(outcome.succeeded, "pulumi {arguments:?} failed:\n{}", outcome.text);
        outcome.text
    }

    /// A command that must fail, and what it printed.
    #[track_caller]
    pub fn fail(&self, arguments: &[&str]) -> String {
        let outcome = self.attempt(arguments);
        assert!(!outcome.succeeded, "pulumi {arguments:?} should have failed:\n{}", outcome.text);
        outcome.text
    }

    #[track_caller]
    pub fn up(&self) -> String {
        self.run(&["up", "--skip-preview"])
    }

    #[track_caller]
    pub fn assert_no_changes(&self) {
        self.run(&["preview", "--diff", "--expect-no-changes"]);
    }

    /// Imports an object into a blank project as `web`, makes the generated code its program, and returns that code.
    #[track_caller]
    pub fn import(&self, token: &str, id: &str) -> String {
        self.program(&json!({ "resources": {} }));
        let printed =
            self.run(&["import", "--skip-preview", "--protect=false", "--out", "generated", token, "web", id]);
        assert!(!printed.contains("warning"), "{printed}");
        self.write("Main.yaml", &self.read("generated"));
        self.read("generated")
    }

    pub fn export(&self) -> Json {
        serde_json::from_str(&self.attempt(&["stack", "export"]).stdout).unwrap()
    }

    /// The provider's resources in state.
    pub fn resources(&self) -> Vec<Json> {
        let all = self.export()["deployment"]["resources"].as_array().cloned().unwrap_or_default();
        all.into_iter().filter(|resource| resource["type"].as_str().unwrap().starts_with("mig:")).collect()
    }

    pub fn outputs(&self) -> Json {
        serde_json::from_str(&self.attempt(&["stack", "output", "--json"]).stdout).unwrap()
    }
}
