//! `report`: the lines that `MIG_REPORT` collected, as Markdown.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use crate::report::{Line, VARIABLE, render};

#[derive(Args)]
pub struct Options {
    /// The file that previews and updates have appended to
    file: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not read {}, which is made only when a group changes while {VARIABLE} names it", .0.display())]
    Unreadable(PathBuf, #[source] io::Error),
    #[error("line {number} of {} is not one that {VARIABLE} wrote", file.display())]
    Malformed { file: PathBuf, number: usize, source: serde_json::Error },
    #[error("could not print")]
    Unprintable(#[from] io::Error),
}

pub fn run(Options { file }: &Options) -> Result<(), Error> {
    let text = std::fs::read_to_string(file).map_err(|cause| Error::Unreadable(file.clone(), cause))?;
    let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let parse = |(number, line)| {
        serde_json::from_str(line).map_err(|source| Error::Malformed { file: file.clone(), number, source })
    };
    let lines: Vec<Line> = numbered.filter(|(_, line)| !line.trim().is_empty()).map(parse).collect::<Result<_, _>>()?;
    Ok(write!(io::stdout(), "{}", render(&lines))?)
}
