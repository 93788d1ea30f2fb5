//! The user's Pulumi project and stack configuration. They are only read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use yaml_rust2::Yaml;
use yaml_rust2::yaml::{Hash, LoadError, YamlDecoder};

use super::{Error, plugins};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// For a project in which no stack has a file.
const DEFAULT_STACK: &str = "rehearsal";

pub struct Project {
    pub name: String,
    pub stack: String,
    /// What the stack's file holds under `config`.
    pub config: Hash,
    /// The stack takes more values from Pulumi ESC.
    pub imports_environments: bool,
    /// Those of all its stacks.
    pub stack_files: Vec<PathBuf>,
}

impl Project {
    /// The project that `folder` lies in, if any. It is refused if it could lead a request past the simulator.
    pub fn find(folder: &Path, stack: Option<&str>) -> Result<Option<Self>, Error> {
        let Some((root, file)) = folder.ancestors().find_map(|root| Some((root, project_file_in(root)?))) else {
            return Ok(None);
        };
        let project = read(&file)?;
        let name = project["name"].as_str().ok_or_else(|| Error::Nameless(file.clone()))?.to_owned();
        refuse_own_plugins(&project, &file)?;
        refuse_own_endpoints(&project, &file)?;

        let folder = root.join(project["stackConfigDir"].as_str().unwrap_or_default());
        let stacks = stacks_in(&folder);
        let chosen = choose_stack(&stacks, stack)?;
        let mut settings = Yaml::Null;
        if let Some(stack) = &chosen {
            let missing = || Error::NoSuchStack(folder.join(format!("Pulumi.{stack}.yaml")));
            let (_, file) = stacks.iter().find(|(name, _)| name == stack).ok_or_else(missing)?;
            settings = read(file)?;
            refuse_own_endpoints(&settings, file)?;
        }
        Ok(Some(Self {
            name,
            stack: chosen.unwrap_or_else(|| DEFAULT_STACK.into()),
            config: settings["config"].as_hash().cloned().unwrap_or_default(),
            imports_environments: !settings["environment"].is_badvalue(),
            stack_files: stacks.into_iter().map(|(_, file)| file).collect(),
        }))
    }
}

pub fn read(file: &Path) -> Result<Yaml, Error> {
    let unreadable = |error| {
        let source = match error {
            LoadError::IO(error) => error.into(),
            LoadError::Scan(error) => error.into(),
            LoadError::Decode(problem) => problem.into(),
        };
        Error::Unreadable { file: file.to_owned(), source }
    };
    let opened = File::open(file).map_err(|error| unreadable(LoadError::IO(error)))?;
    Ok(YamlDecoder::read(opened).decode().map_err(unreadable)?.into_iter().next().unwrap_or(Yaml::Null))
}

/// The name of a setting of either provider, from a key such as `gcp:project`.
pub fn provider_setting(key: &Yaml) -> Option<&str> {
    let (provider, name) = key.as_str()?.split_once(':')?;
    plugins::is_simulated(provider).then(|| name.trim_start_matches("config:"))
}

fn project_file_in(folder: &Path) -> Option<PathBuf> {
    EXTENSIONS.iter().map(|extension| folder.join(format!("Pulumi.{extension}"))).find(|file| file.is_file())
}

/// Each stack that has a file there, with that file.
fn stacks_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut stacks: Vec<_> =
        files.filter_map(|file| Some((stack_of(file.file_name().to_str()?)?, file.path()))).collect();
    stacks.sort();
    stacks
}

/// `None` if none is named, and none has a file.
fn choose_stack(stacks: &[(String, PathBuf)], named: Option<&str>) -> Result<Option<String>, Error> {
    if let Some(named) = named {
        // A full name is ORGANIZATION/PROJECT/STACK.
        return Ok(named.trim().rsplit('/').next().map(str::to_owned));
    }
    let mut names: Vec<_> = stacks.iter().map(|(name, _)| name.clone()).collect();
    if names.len() > 1 { Err(Error::SeveralStacks(names)) } else { Ok(names.pop()) }
}

fn stack_of(file_name: &str) -> Option<String> {
    let (stack, extension) = file_name.strip_prefix("Pulumi.")?.rsplit_once('.')?;
    (EXTENSIONS.contains(&extension) && !stack.ends_with(".deploy")).then(|| stack.to_owned())
}

fn refuse_own_plugins(project: &Yaml, file: &Path) -> Result<(), Error> {
    let providers = project["plugins"]["providers"].as_vec().into_iter().flatten();
    match providers.filter_map(|provider| provider["name"].as_str()).find(|name| !plugins::is_simulated(name)) {
        Some(name) => Err(Error::OwnPlugin { file: file.to_owned(), name: name.to_owned() }),
        None => Ok(()),
    }
}

fn refuse_own_endpoints(settings: &Yaml, file: &Path) -> Result<(), Error> {
    let is_endpoint = |name: &str| name.ends_with("Endpoint") || name == "universeDomain";
    let mut keys = settings["config"].as_hash().into_iter().flat_map(Hash::keys);
    match keys.find(|key| provider_setting(key).is_some_and(is_endpoint)).and_then(Yaml::as_str) {
        Some(key) => Err(Error::OwnEndpoint { file: file.to_owned(), key: key.to_owned() }),
        None => Ok(()),
    }
}
