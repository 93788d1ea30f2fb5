//! The plugin's executable.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use mig::plugin::{ServeError, serve};

/// The Pulumi provider for Compute Engine managed instance groups. Pulumi starts it; run by hand, it prints a port and
/// waits for an engine to attach through PULUMI_DEBUG_PROVIDERS=mig:PORT.
#[derive(Parser)]
#[command(name = "pulumi-resource-mig", version)]
struct Arguments {
    /// Print the package schema and exit
    #[arg(long)]
    schema: bool,

    /// What the engine passes: logging flags, which are ignored, and last its own address
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    from_engine: Vec<String>,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "pulumi-resource-mig: {}", mig::runtime::explain(&*error)).ok();
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn std::error::Error>> {
    if arguments.schema {
        return Ok(writeln!(io::stdout(), "{:#}", mig::resources::schema())?);
    }
    let engine_address = arguments.from_engine.last().filter(|last| !last.starts_with('-'));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ServeError::from)?;
    let served = runtime.block_on(serve(engine_address.map(String::as_str)));
    // A thread is blocked on standard input, and nothing else is left to finish.
    runtime.shutdown_background();
    Ok(served?)
}
