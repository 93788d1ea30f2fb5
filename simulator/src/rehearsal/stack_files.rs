//! The user's `Pulumi.STACK.yaml` files. Commands such as `pulumi stack rm` change them even in a rehearsal, so each is
//! put back at its end.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Error, say};

/// Each with its content.
pub struct StackFiles(Vec<(PathBuf, Vec<u8>)>);

impl StackFiles {
    pub fn save(files: &[PathBuf]) -> Result<Self, Error> {
        let save = |file: &PathBuf| Ok((file.clone(), fs::read(file).map_err(failed_to("read", file))?));
        files.iter().map(save).collect::<Result<_, _>>().map(Self)
    }

    /// Tries every file. One that has changed may hold the user's own edit, so that version is kept beside it.
    pub fn restore(self) -> Result<(), Error> {
        let outcomes: Vec<_> = self.0.iter().map(|(file, saved)| restore(file, saved)).collect();
        outcomes.into_iter().collect()
    }
}

fn restore(file: &Path, saved: &[u8]) -> Result<(), Error> {
    let change = match fs::read(file) {
        Ok(found) if found == saved => return Ok(()),
        Ok(found) => {
            let aside = file.with_added_extension("rehearsed");
            fs::write(&aside, found).map_err(failed_to("write", &aside))?;
            format!("changed. That version is now {}", aside.display())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => "removed".to_owned(),
        Err(error) => return Err(failed_to("read", file)(error)),
    };
    fs::write(file, saved).map_err(failed_to("restore", file))?;
    say(&format!("mig-sim: {} is put back, since it was {change}.", file.display()));
    Ok(())
}

fn failed_to(verb: &str, file: &Path) -> impl FnOnce(std::io::Error) -> Error + use<> {
    Error::io(format!("{verb} {}", file.display()))
}
