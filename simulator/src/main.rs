//! The `mig-sim` command.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use mig_sim::{Options, Simulator};

/// A stateful stand-in for the Compute Engine API that managed instance groups use.
///
/// Listens on loopback, prints its address as the first line, and runs until interrupted.
#[derive(Parser)]
#[command(name = "mig-sim", version)]
struct Arguments {
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// Divides every duration; at 1 an operation takes 0.2 s and a VM 1 s to become healthy
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    speed: f64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { port, speed } = Arguments::parse();
    match run(Options { port, speed }).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mig-sim: cannot serve on 127.0.0.1:{port}: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> io::Result<()> {
    // Whoever reads the address may send a signal at once, so the handlers come first.
    let interrupted = interruption()?;
    let simulator = Simulator::start(options).await?;
    writeln!(io::stdout(), "{}", simulator.url())?;
    interrupted.await;
    Ok(())
}

#[cfg(unix)]
fn interruption() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
