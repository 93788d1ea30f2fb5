//! A file that keeps the request log after the simulator has stopped, one JSON object a line.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, thread};

use serde_json::Value;

const FOLDER_VARIABLE: &str = "MIG_SIM_LOG_DIR";

pub struct Archive {
    file: File,
    path: PathBuf,
}

impl Archive {
    /// The file is named after the calling thread, which in a Rust test is named after the test.
    pub fn from_environment() -> io::Result<Option<Self>> {
        let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) else { return Ok(None) };
        let owner = thread::current().name().unwrap_or("unnamed").replace(|c: char| !c.is_alphanumeric(), "_");
        let path = PathBuf::from(&folder).join(format!("{owner}-{:016x}.jsonl", fastrand::u64(..)));
        match fs::create_dir_all(folder).and_then(|()| File::create_new(&path)) {
            Ok(file) => Ok(Some(Self { file, path })),
            Err(error) => Err(io::Error::new(error.kind(), format!("{FOLDER_VARIABLE}: {}: {error}", path.display()))),
        }
    }

    pub fn append(&mut self, entry: &Value) {
        if let Err(error) = self.file.write_all(format!("{entry}\n").as_bytes()) {
            eprintln!("mig-sim: cannot write to {}: {error}", self.path.display());
        }
    }
}
