//! The pinned Python packages, and the scripts that read them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::DeserializeOwned;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn python(arguments: &[&str]) -> String {
    let python = Path::new(ROOT).join(".tools/python/bin/python");
    assert!(python.exists(), "the Python packages are missing: run `make python`");
    let output = Command::new(python).env_clear().current_dir(ROOT).args(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn folder(package: &str) -> PathBuf {
    Path::new(python(&["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]).trim_end()).join(package)
}

/// The JSON that a script in `python/` prints, given the package's folder and then `arguments`.
pub fn read<T: DeserializeOwned>(package: &str, script: &str, arguments: &[&str]) -> T {
    let (script, folder) = (format!("tests/references/python/{script}"), folder(package));
    serde_json::from_str(&python(&[&[&script, folder.to_str().unwrap()], arguments].concat())).unwrap()
}
