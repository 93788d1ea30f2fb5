//! The environment variables of a rehearsal. No I/O.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::Arguments;
use super::remote::URL_VARIABLE;

/// Variables that begin so hold credentials, endpoints or a backend.
const DROPPED: [&str; 6] = ["CLOUDSDK_", "GCE_", "GCLOUD_", "GOOGLE_", "PULUMI_", "YC_"];
const PROJECT: [&str; 4] = ["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"];
/// These make a shell run a file or a command, which may set the others again.
const SHELL_HOOKS: [&str; 2] = ["BASH_ENV", "PROMPT_COMMAND"];
/// Of those that are dropped, the ones that only say where a resource goes, or how a program is run.
const KEPT_ENDINGS: [&str; 4] = ["_PROJECT", "_REGION", "_ZONE", "PULUMI_PYTHON_CMD"];

pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    scratch: PathBuf,
}

impl Environment {
    /// `url` is the simulator's.
    pub fn new(
        inherited: impl Iterator<Item = (OsString, OsString)>,
        url: &str,
        scratch: &Path,
        arguments: &Arguments,
    ) -> Self {
        let variables = inherited.filter(|(name, _)| is_harmless(&name.to_string_lossy().to_uppercase())).collect();
        let mut environment = Self { variables, scratch: scratch.to_owned() };
        environment.set(URL_VARIABLE, url);
        environment.set("MIG_TIME_SCALE", arguments.speed.to_string());
        environment.set("PS1", "(rehearsal) $ ");
        // Even a script of zsh reads a file from there.
        environment.set("ZDOTDIR", scratch);
        environment.contain_pulumi();
        environment.point_google_at(url);
        environment.block_other_hosts(url, &arguments.allow);
        environment
    }

    /// Lets a program in `folder` be run by its name, unless the `PATH` has one already.
    pub fn append_to_path(&mut self, folder: PathBuf) {
        // Windows spells it `Path`.
        let Some((_, path)) = self.variables.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case("PATH")) else {
            return;
        };
        if let Ok(longer) = env::join_paths(env::split_paths(path).chain([folder])) {
            *path = longer;
        }
    }

    pub fn pulumi_home(&self) -> PathBuf {
        self.scratch.join("pulumi")
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env_clear().envs(&self.variables)
    }

    fn contain_pulumi(&mut self) {
        self.set("PULUMI_HOME", self.pulumi_home());
        self.set("PULUMI_BACKEND_URL", format!("file://{}", self.scratch.display()));
        self.set("PULUMI_CONFIG_PASSPHRASE", "rehearsal");
        for switch in [
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION",
            "PULUMI_DISABLE_REGISTRY_RESOLVE",
            "PULUMI_GCP_SKIP_REGION_VALIDATION",
            "PULUMI_IGNORE_AMBIENT_PLUGINS",
            "PULUMI_SKIP_UPDATE_CHECK",
        ] {
            self.set(switch, "true");
        }
    }

    /// Both providers read these.
    fn point_google_at(&mut self, url: &str) {
        self.set("GOOGLE_COMPUTE_CUSTOM_ENDPOINT", format!("{url}/compute/beta/"));
        self.set("GOOGLE_CONTAINER_CUSTOM_ENDPOINT", format!("{url}/container/v1beta1/"));
        self.set("GOOGLE_MONITORING_CUSTOM_ENDPOINT", format!("{url}/monitoring/"));
        self.set("GOOGLE_OAUTH_ACCESS_TOKEN", "token-of-a-rehearsal");
        self.set("GCE_METADATA_HOST", url.trim_start_matches("http://"));
        self.set("CLOUDSDK_CONFIG", self.scratch.join("gcloud"));
        let is_set = |name: &&str| self.variables.get(&OsString::from(name)).is_some_and(|value| !value.is_empty());
        if !PROJECT.iter().any(is_set) {
            self.set("GOOGLE_PROJECT", "rehearsal");
        }
    }

    /// The simulator is the proxy for every other host, and forwards nothing.
    fn block_other_hosts(&mut self, url: &str, allowed: &[String]) {
        let direct = ["127.0.0.1", "localhost"].into_iter().chain(allowed.iter().map(|host| host.trim()));
        let direct = direct.collect::<Vec<_>>().join(",");
        for (name, value) in [("HTTP_PROXY", url), ("HTTPS_PROXY", url), ("NO_PROXY", &direct)] {
            self.set(name, value);
            self.set(&name.to_lowercase(), value);
        }
    }
}

fn is_harmless(name: &str) -> bool {
    let is_dropped =
        DROPPED.iter().any(|start| name.starts_with(start)) || name.ends_with("_PROXY") || SHELL_HOOKS.contains(&name);
    !is_dropped || KEPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
