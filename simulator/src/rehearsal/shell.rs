//! The shell of a rehearsal. No I/O.

use std::ffi::OsString;
use std::path::Path;

/// The user's `shell` without its start-up files, which may set a real backend or real credentials again.
pub fn command(shell: Option<OsString>) -> Vec<OsString> {
    let shell = shell.unwrap_or_default();
    let option = match Path::new(&shell).file_stem().and_then(|name| name.to_str()) {
        Some("bash") => "--norc",
        Some("zsh") => "--no-rcs",
        Some("fish") => "--no-config",
        _ if cfg!(windows) => return vec!["cmd".into(), "/d".into()],
        _ => return ["env", "-u", "ENV", "sh"].map(OsString::from).into(),
    };
    vec![shell, option.into()]
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_shell_that_cannot_be_told_to_skip_its_files_is_not_used() {
        assert_eq!(command(Some("/opt/bin/zsh".into())), ["/opt/bin/zsh", "--no-rcs"]);
        assert_eq!(command(Some("/bin/tcsh".into())), ["env", "-u", "ENV", "sh"]);
        assert_eq!(command(None), ["env", "-u", "ENV", "sh"]);
    }
}
