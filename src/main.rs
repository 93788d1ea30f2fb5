//! The plugin's executable.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use mig::commands::{self, Command, tell};
use mig::plugin::{Package, ServeError, serve};
use mig::runtime::explain;

/// The Pulumi provider for Compute Engine managed instance groups. Pulumi starts it; run by hand without a command, it
/// prints a port and waits for an engine to attach through PULUMI_DEBUG_PROVIDERS=mig:PORT.
#[derive(Parser)]
#[command(name = "pulumi-resource-mig", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    /// Print the package schema and exit
    #[arg(long)]
    schema: bool,

    /// What the engine passes: logging flags, which are ignored, and last its own address
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    from_engine: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0:?} is neither a command nor an engine's address. See --help")]
    UnknownCommand(String),
    #[error("could not print")]
    Unprintable(#[from] io::Error),
    #[error(transparent)]
    Command(#[from] commands::Error),
    #[error(transparent)]
    Serve(#[from] ServeError),
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(code) => code,
        Err(error) => {
            tell(&format!("pulumi-resource-mig: {}", explain(&error)));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let package = Package::of_this_process();
    if arguments.schema {
        writeln!(io::stdout(), "{:#}", package.derived_schema())?;
        return Ok(ExitCode::SUCCESS);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ServeError::from)?;
    let outcome = runtime.block_on(async {
        match &arguments.command {
            Some(command) => Ok(command.run().await?),
            None => Ok(serve(package, engine_address(&arguments.from_engine)?).await.map(|()| ExitCode::SUCCESS)?),
        }
    });
    // A thread may be blocked on standard input, and nothing else is left to finish.
    runtime.shutdown_background();
    outcome
}

/// A mistyped command must not start a server that waits for ever.
fn engine_address(words: &[String]) -> Result<Option<&str>, Error> {
    // The engine's arguments are flags, and then its address.
    let has_port = |word: &str| word.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let starts_with_command = words.len() > 1 && !words[0].starts_with('-');
    let is_address = |word: &&String| has_port(word) && !word.starts_with('-') && !starts_with_command;
    let address = words.last().filter(is_address).map(String::as_str);
    if address.is_none() && words.iter().any(|word| !is_logging_flag(word)) {
        return Err(Error::UnknownCommand(words.join(" ")));
    }
    Ok(address)
}

fn is_logging_flag(word: &str) -> bool {
    ["logtostderr", "logflow", "v=", "tracing"].iter().any(|flag| word.trim_start_matches('-').starts_with(flag))
}
