//! The `mig-sim` command.

mod rehearsal;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use mig_sim::{Options, Simulator};

use crate::rehearsal::{Error, Remote};
use crate::signals::{Signal, Signals};

/// A stateful stand-in for the Compute Engine API that managed instance groups use.
///
/// Without a command it listens on loopback, prints its address as the first line, and runs until interrupted.
#[derive(Parser)]
#[command(name = "mig-sim", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// Divides every duration; at 1 an operation takes 0.2 s and a VM 1 s to become healthy
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    speed: f64,
}

#[derive(Subcommand)]
enum Command {
    /// Rehearse the Pulumi program in this folder: run a command, or a shell, against a simulator and a scratch backend
    Run(rehearsal::Arguments),
    /// In a rehearsal: make the next release fail
    Fail {
        /// unhealthy, unhealthy-after:SECONDS, not-ready, not-ready-after:SECONDS, metric:VALUE, alert, quota, stockout,
        /// bad-image, or none to take back every failure
        how: String,
        /// Fail only in this zone or region
        #[arg(long = "in", value_name = "PLACE")]
        area: Option<String>,
    },
    /// In a rehearsal: put every group behind a backend service, in place of a load balancer that another stack makes
    AddBalancer,
    /// In a rehearsal: show which versions have served, and when
    Timeline,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { command, port, speed } = Arguments::parse();
    let succeeded = |()| ExitCode::SUCCESS;
    let outcome = match command {
        None => serve(Options { port, speed }).await.map(succeeded).map_err(|source| Error::Serve { port, source }),
        Some(Command::Run(arguments)) => rehearsal::run(arguments).await,
        Some(Command::Fail { how, area }) => fail(how.trim(), area.as_deref()).await.map(succeeded),
        Some(Command::AddBalancer) => add_balancer().await.map(succeeded),
        Some(Command::Timeline) => timeline().await.map(succeeded),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("mig-sim: {error}");
        ExitCode::FAILURE
    })
}

async fn serve(options: Options) -> io::Result<()> {
    // Whoever reads the address may send a signal at once, so the handlers come first.
    let mut signals = Signals::listen()?;
    let simulator = Simulator::start(options).await?;
    writeln!(io::stdout(), "{}", simulator.url())?;
    // It may have been started with nohup.
    while signals.next().await == Signal::HangUp {}
    Ok(())
}

async fn fail(how: &str, area: Option<&str>) -> Result<(), Error> {
    let remote = Remote::of_rehearsal()?;
    if how == "none" {
        remote.clear_failures().await?;
        eprintln!("No release will fail from now on.");
        return Ok(());
    }
    remote.plan_failure(how, area).await?;
    eprintln!("The next release will fail in {}: {how}.", area.unwrap_or("every zone"));
    Ok(())
}

async fn add_balancer() -> Result<(), Error> {
    Remote::of_rehearsal()?.add_balancer().await?;
    eprintln!("Every group is now a backend of the service `rehearsal`.");
    Ok(())
}

async fn timeline() -> Result<(), Error> {
    let timeline = Remote::of_rehearsal()?.timeline().await?;
    write!(io::stdout(), "{timeline}").map_err(Error::io("print the timeline"))
}
