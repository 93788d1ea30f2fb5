//! `rollout`: an operator looks at a release, or steers it through its journal.

mod alone;
mod fleet;
mod picture;
mod standing;
mod status;
mod steer;
mod target;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
pub use steer::steer;

use super::session::{self, Session};
use crate::release::Request;
use crate::release::operator::Objection;

#[derive(Subcommand)]
#[command(
    after_help = "Credentials come from the provider's environment variables, or else are the application default ones."
)]
pub enum Verb {
    /// Show a group's release, its stages and its VMs. Without a group, list the project's open releases
    #[command(
        after_help = "Exit codes for a group: 0 complete, 3 running, 4 waiting for a person, 5 failed. 1 is an error."
    )]
    Status(status::Options),
    /// Stop VMs from moving, and the clock of the bake
    Pause(Steering),
    /// Go on after a pause
    Resume(Steering),
    /// End the current bake, or give the approval that is due
    Promote(Steering),
    /// Roll the release back, and fail its run
    Abort(Steering),
}

#[derive(Args)]
pub struct Steering {
    /// The group's id or link, or its name in the project
    group: String,

    /// The project of a group that is given without one [default: that of GOOGLE_PROJECT]
    #[arg(long)]
    project: Option<String>,

    /// For how long a run gets to answer before it is taken for dead [default: 15, and more if it polls slowly]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    wait: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Session(#[from] session::Error),
    #[error(
        "{0:?} is not a group. Give an id such as projects/shop/zones/us-central1-a/instanceGroupManagers/web, a self link or a name"
    )]
    NotAGroup(String),
    #[error("there is no group {0}. To see those with an open release, run `rollout status` without a group")]
    NoSuchGroup(String),
    #[error("several groups have that name. Give one of their ids: {}", .0.join(", "))]
    Ambiguous(Vec<String>),
    #[error(
        "group {0} has no open release. To go back from one that is complete, revert the program and run MIG_ROLLOUT=rollback pulumi up"
    )]
    NoOpenRelease(String),
    #[error(
        "the journal in the description of group {0} is damaged, so nothing is known of its release. A running `pulumi \
         up` writes it anew, as does the next one. To stop VMs from moving now, make the update policy OPPORTUNISTIC"
    )]
    DamagedJournal(String),
    #[error("could not {verb} release {release}")]
    Objection { verb: &'static str, release: String, source: Objection },
    /// What was done, and what was not.
    #[error("{0}")]
    Unfinished(String),
    #[error("could not print")]
    Unprintable(#[from] io::Error),
}

impl Verb {
    pub async fn run(&self) -> Result<ExitCode, Error> {
        let (request, options) = match self {
            Self::Status(options) => return status::run(options).await,
            Self::Pause(options) => (Request::Pause, options),
            Self::Resume(options) => (Request::Resume, options),
            Self::Promote(options) => (Request::Promote, options),
            Self::Abort(options) => (Request::Abort, options),
        };
        let session = Session::open(options.project.as_deref(), Duration::MAX)?;
        // A rollback that the command carries out itself must be stopped in good order.
        let cancellation = session.cancellation.clone();
        tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| cancellation.cancel()) });

        let group = target::find(&session, &options.group).await?;
        let patience = options.wait.map(|seconds| Duration::from_secs(seconds.into()));
        let done = steer(&session, &group, request, patience).await?;
        writeln!(io::stdout(), "{}", session.reporter().safe(&done))?;
        Ok(ExitCode::SUCCESS)
    }
}
