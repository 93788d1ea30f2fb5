//! The commands that a person runs by hand. They need no stack and no engine.

mod discover;
mod report;
pub mod rollout;
pub mod session;

use std::io::{self, Write};
use std::process::ExitCode;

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

    /// Look at a staged release, or steer it. It needs no stack and takes no lock
    #[command(subcommand)]
    Rollout(rollout::Verb),

    /// Render the file that MIG_REPORT named as Markdown, for a pull request
    Report(report::Options),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Discover(#[from] discover::Error),
    #[error(transparent)]
    Rollout(#[from] rollout::Error),
    #[error(transparent)]
    Report(#[from] report::Error),
}

impl Command {
    pub async fn run(&self) -> Result<ExitCode, Error> {
        match self {
            Self::Discover(options) => discover::run(options).await?,
            Self::Report(options) => report::run(options)?,
            Self::Rollout(verb) => return Ok(verb.run().await?),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn tell(text: &str) {
    writeln!(io::stderr(), "{text}").ok();
}
