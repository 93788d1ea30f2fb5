//! The commands that a person runs by hand. They need no stack and no engine.

mod discover;

use std::io::{self, Write};

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Write a file for `pulumi import --file` with a project's groups and the templates, health checks and autoscalers
    /// that they use
    #[command(
        after_help = "It changes nothing at Google. Credentials come from the provider's environment variables, \
                            or else are the application default ones."
    )]
    Discover(discover::Options),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Discover(#[from] discover::Error),
}

impl Command {
    pub async fn run(&self) -> Result<(), Error> {
        match self {
            Self::Discover(options) => Ok(discover::run(options).await?),
        }
    }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn tell(text: &str) {
    writeln!(io::stderr(), "{text}").ok();
}
