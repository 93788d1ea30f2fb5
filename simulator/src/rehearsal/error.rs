//! Why the command failed.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot serve on 127.0.0.1:{port}: {source}")]
    Serve { port: u16, source: io::Error },
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("cannot read {}: {source}", file.display())]
    Unreadable { file: PathBuf, source: Box<dyn std::error::Error> },
    #[error("{} gives the project no name", .0.display())]
    Nameless(PathBuf),
    #[error("the project has several stacks: {}. Choose whose configuration to use with --stack", .0.join(", "))]
    SeveralStacks(Vec<String>),
    #[error("there is no {}, so the stack has no configuration to use. Check --stack, or leave it out", .0.display())]
    NoSuchStack(PathBuf),
    #[error(
        "{} sets {key}, which would send requests past the simulator. Remove it, or rehearse another stack with --stack",
        file.display()
    )]
    OwnEndpoint { file: PathBuf, key: String },
    #[error(
        "{} brings its own plugin for the provider {name}, which would reach a real cloud. Remove it to rehearse",
        file.display()
    )]
    OwnPlugin { file: PathBuf, name: String },
    #[error("cannot prepare the scratch stack: {0}")]
    Stack(String),
    #[error("this works only within `mig-sim run`, or with the simulator's address in MIG_SIM_URL")]
    NoRehearsal,
    #[error("the simulator does not answer, so the rehearsal may have ended: {0}")]
    Unanswered(#[from] reqwest::Error),
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// `action` completes "cannot".
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }
}
