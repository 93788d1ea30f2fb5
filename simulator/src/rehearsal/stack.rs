//! The scratch stack of a rehearsal: empty, with the name of the user's stack and a copy of its configuration.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use tokio::process::Command;
use yaml_rust2::yaml::Hash;
use yaml_rust2::{Yaml, YamlEmitter};

use super::Error;
use super::environment::Environment;
use super::project::{self, Project};

/// The value of every secret, since the real ones are encrypted. It will do for a number too.
const PLACEHOLDER: &str = "12345678";
/// Settings that would sign in to something real, or overrule the rehearsal's speed.
const LEFT_OUT: [&str; 8] = [
    "accessToken",
    "credentials",
    "externalCredentials",
    "impersonateServiceAccount",
    "impersonateServiceAccountDelegates",
    "timeScale",
    "yandexServiceAccountKeyFile",
    "yandexToken",
];

/// Makes and selects the stack. `pulumi config` and `pulumi up` then use the copy in place of the user's file.
pub async fn prepare(project: &Project, scratch: &Path, environment: &mut Environment) -> Result<(), Error> {
    let folder = scratch.join("project");
    fs::create_dir(&folder).map_err(Error::io("make a scratch project"))?;
    write(&folder.join("Pulumi.yaml"), &json!({"name": project.name, "runtime": "yaml"}).to_string())?;
    pulumi(environment, &folder, &["stack", "init", &project.stack]).await?;
    pulumi(environment, &folder, &["config", "set", "--secret", "scratch:placeholder", PLACEHOLDER]).await?;

    let file = folder.join(format!("Pulumi.{}.yaml", project.stack));
    let made = project::read(&file)?;
    let config = without_secrets(&project.config, &made["config"]["scratch:placeholder"]);
    let mut settings = made.into_hash().unwrap_or_default();
    settings.insert(Yaml::String("config".into()), config);
    let mut text = String::new();
    YamlEmitter::new(&mut text).dump(&Yaml::Hash(settings)).map_err(|error| Error::Stack(error.to_string()))?;
    write(&file, &text)?;

    pulumi(environment, Path::new("."), &["stack", "select", &project.stack]).await?;
    environment.set("PULUMI_OPTION_CONFIG_FILE", file);
    if project.imports_environments {
        eprintln!("mig-sim: the stack's ESC environments are left out. Give their values with `pulumi config set`.");
    }
    Ok(())
}

/// `placeholder` is a secret that the scratch stack can decrypt.
fn without_secrets(config: &Hash, placeholder: &Yaml) -> Yaml {
    let is_left_out = |key| project::provider_setting(key).is_some_and(|name| LEFT_OUT.contains(&name));
    let kept = config.iter().filter(|(key, _)| !is_left_out(key));
    Yaml::Hash(kept.map(|(key, value)| (key.clone(), replace_secrets(value, placeholder))).collect())
}

fn replace_secrets(value: &Yaml, placeholder: &Yaml) -> Yaml {
    let replace = |value| replace_secrets(value, placeholder);
    match value {
        Yaml::Hash(members) if members.len() == 1 && value["secure"].as_str().is_some() => placeholder.clone(),
        Yaml::Hash(members) => Yaml::Hash(members.iter().map(|(key, value)| (key.clone(), replace(value))).collect()),
        Yaml::Array(items) => Yaml::Array(items.iter().map(replace).collect()),
        _ => value.clone(),
    }
}

fn write(file: &Path, text: &str) -> Result<(), Error> {
    fs::write(file, text).map_err(Error::io(format!("write {}", file.display())))
}

async fn pulumi(environment: &Environment, folder: &Path, arguments: &[&str]) -> Result<(), Error> {
    let mut command = Command::new("pulumi");
    environment.apply(&mut command).arg("--non-interactive").args(arguments).current_dir(folder).stdin(Stdio::null());
    let output = command.output().await.map_err(Error::io("run pulumi, which must be on the PATH"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::Stack(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
}
