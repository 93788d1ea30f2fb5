//! The plugin folder of a rehearsal. It has two providers, and whatever runs the program's language.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Error;

const PROVIDERS: [&str; 2] = ["mig", "gcp"];
const OWN_PLUGIN: &str = concat!("resource-mig-v", env!("CARGO_PKG_VERSION"));

pub fn is_simulated(provider: &str) -> bool {
    PROVIDERS.contains(&provider)
}

/// Links the user's installed plugins into `home`. The provider that lies beside this command wins over its own version.
/// Returns the folders of this command and of that version of the provider.
pub fn install(home: &Path) -> Result<[PathBuf; 2], Error> {
    let command = env::current_exe().and_then(fs::canonicalize).map_err(Error::io("find this command's file"))?;
    let own_folder = command.parent().unwrap_or(&command);
    let plugins = home.join("plugins");
    link_all(own_folder, &plugins).map_err(Error::io("link the plugins into the scratch folder"))?;
    Ok([own_folder.to_owned(), plugins.join(OWN_PLUGIN)])
}

fn link_all(own_folder: &Path, plugins: &Path) -> io::Result<()> {
    fs::create_dir_all(plugins)?;
    let beside = own_folder.join(format!("pulumi-resource-mig{}", env::consts::EXE_SUFFIX));
    if beside.is_file() {
        link_files([beside], &plugins.join(OWN_PLUGIN))?;
    }
    let Some(installed) = users_plugins().filter(|folder| folder.is_dir()) else { return Ok(()) };
    for plugin in entries_of(&installed.canonicalize()?)? {
        let name = plugin.file_name().unwrap_or_default();
        if plugin.is_dir() && is_wanted(&name.to_string_lossy()) && !plugins.join(name).exists() {
            link_files(entries_of(&plugin)?, &plugins.join(name))?;
        }
    }
    Ok(())
}

fn users_plugins() -> Option<PathBuf> {
    let chosen = env::var_os("PULUMI_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".pulumi")))?.join("plugins"))
}

/// A plugin's folder is called KIND-NAME-vVERSION.
fn is_wanted(folder: &str) -> bool {
    let provider = folder.strip_prefix("resource-").and_then(|rest| rest.split_once("-v"));
    let is_version = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    folder.starts_with("language-") || provider.is_some_and(|(name, rest)| is_simulated(name) && is_version(rest))
}

fn entries_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// Pulumi overlooks a plugin whose folder is itself a link.
fn link_files(files: impl IntoIterator<Item = PathBuf>, folder: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    for file in files {
        let link = folder.join(file.file_name().unwrap_or_default());
        #[cfg(unix)]
        std::os::unix::fs::symlink(file, link)?;
        // Links need a privilege there.
        #[cfg(windows)]
        if file.is_file() {
            fs::copy(file, link)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_two_providers_and_languages_are_wanted() {
        for folder in ["resource-gcp-v9.30.0", "resource-mig-v0.1.0-alpha.1", "language-java-v1.0.0"] {
            assert!(is_wanted(folder), "{folder}");
        }
        for folder in ["resource-aws-v7.0.0", "resource-gcp-vault-v1.0.0", "resource-google-native-v0.32.0"] {
            assert!(!is_wanted(folder), "{folder}");
        }
    }
}
