//! The logs that the simulators of the other tests have left.

use std::path::PathBuf;

use crate::support::Json;

/// Each exchange whose line `is_wanted`, with the log that has it.
pub fn logged(is_wanted: fn(&str) -> bool) -> impl Iterator<Item = (PathBuf, Json)> {
    let folder = std::env::var("MIG_TRAFFIC").expect("MIG_TRAFFIC must name the simulator's logs: run `make test`");
    std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).flat_map(move |log| {
        let text = std::fs::read_to_string(&log).unwrap();
        let lines = text.lines().filter(|line| is_wanted(line));
        Vec::from_iter(lines.map(|line| (log.clone(), serde_json::from_str(line).unwrap())))
    })
}

pub fn is_with_yandex(line: &str) -> bool {
    line.contains(r#""path":"/yandex/"#)
}
