//! gcloud or OpenTofu with a home of its own, and an environment that leads to one simulator and nowhere else.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::*;

pub struct Client {
    program: &'static str,
    home: TempDir,
    environment: Vec<(&'static str, String)>,
}

pub fn installation() -> PathBuf {
    let link = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/peers");
    link.canonicalize().expect("gcloud, OpenTofu and Prometheus are missing: run `make peers`")
}

fn only_entry(folder: &Path) -> PathBuf {
    let [entry] = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path())).try_into().unwrap();
    entry
}

impl Client {
    fn new(cloud: &Cloud, program: &'static str, settings: &[(&'static str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut environment = cloud.containment();
        environment.push(("HOME", home.path().display().to_string()));
        environment.push(("PATH", format!("{}/bin:/usr/bin:/bin", installation().display())));
        environment.extend(settings.iter().map(|(name, value)| (*name, (*value).to_owned())));
        Self { program, home, environment }
    }

    pub fn gcloud(cloud: &Cloud) -> Self {
        let (python, endpoint) = (installation().join("bin/python"), format!("{}/compute/v1/", cloud.url()));
        let settings = [
            ("CLOUDSDK_PYTHON", python.to_str().unwrap()),
            ("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", &endpoint),
            ("CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", "token"),
            ("CLOUDSDK_CORE_PROJECT", PROJECT),
            ("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false"),
            ("CLOUDSDK_CORE_DISABLE_PROMPTS", "true"),
            ("CLOUDSDK_CORE_DISABLE_USAGE_REPORTING", "true"),
            ("CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true"),
            ("CLOUDSDK_SURVEY_DISABLE_PROMPTS", "true"),
        ];
        let client = Self::new(cloud, "gcloud", &settings);
        client.write("token", "token-of-gcloud");
        client
    }

    pub fn tofu(cloud: &Cloud) -> Self {
        let endpoint = format!("{}/compute/v1/", cloud.url());
        let settings = [
            ("GOOGLE_COMPUTE_CUSTOM_ENDPOINT", endpoint.as_str()),
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "token-of-opentofu"),
            ("TF_CLI_CONFIG_FILE", "tofurc"),
            ("CHECKPOINT_DISABLE", "1"),
        ];
        let client = Self::new(cloud, "tofu", &settings);
        // With an override there is no `tofu init`, and so no registry.
        let plugins = installation().join("plugins");
        let plugin = only_entry(&only_entry(&only_entry(&plugins).join("hashicorp/google")));
        let overrides = format!("dev_overrides {{ \"hashicorp/google\" = {plugin:?} }}");
        let mirror = format!("filesystem_mirror {{ path = {plugins:?} }}");
        client.write("tofurc", &format!("provider_installation {{\n{overrides}\n{mirror}\n}}\n"));
        client
    }

    pub fn write(&self, file: &str, text: &str) {
        std::fs::write(self.home.path().join(file), text).unwrap();
    }

    /// The standard output of a command that must succeed. Spaces part the arguments.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let mut command = Command::new(installation().join("bin").join(self.program));
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(self.home.path());
        let output = command.args(arguments.split_whitespace()).stdin(Stdio::null()).output().unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{} {arguments}: {}\n{stdout}{stderr}", self.program, output.status);
        stdout.into_owned()
    }
}
