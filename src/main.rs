//! The plugin's executable.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use mig::inventory::{Discovery, DiscoveryError, discover};
use mig::plugin::{Package, ServeError, serve};
use mig::runtime::{Reporter, explain};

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

#[derive(Subcommand)]
enum Command {
    /// Write a file for `pulumi import --file` with a project's groups and the templates, health checks and autoscalers
    /// that they use
    #[command(
        after_help = "It changes nothing at Google. Credentials come from the provider's environment variables, \
                            or else are the application default ones."
    )]
    Discover(Discover),
}

#[derive(Args)]
struct Discover {
    /// The project to look in [default: that of GOOGLE_PROJECT]
    #[arg(long)]
    project: Option<String>,

    /// Also take the groups that GKE owns
    #[arg(long)]
    include_gke: bool,

    /// The file to write, which must not exist, or - for standard output
    #[arg(long, value_name = "FILE", default_value = "import.json")]
    out: PathBuf,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0:?} is neither a command nor an engine's address. See --help")]
    UnknownCommand(String),
    #[error("could not write {}. Choose another file with --out", .0.display())]
    Unwritable(PathBuf, #[source] io::Error),
    #[error("could not print")]
    Unprintable(#[from] io::Error),
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    #[error(transparent)]
    Serve(#[from] ServeError),
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("pulumi-resource-mig: {}", explain(&error)));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Error> {
    let package = Package::of_this_process();
    if arguments.schema {
        return Ok(writeln!(io::stdout(), "{:#}", package.derived_schema())?);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ServeError::from)?;
    let outcome = runtime.block_on(async {
        match &arguments.command {
            Some(Command::Discover(options)) => write_import_file(options).await,
            None => Ok(serve(package, engine_address(&arguments.from_engine)?).await?),
        }
    });
    // A thread may be blocked on standard input, and nothing else is left to finish.
    runtime.shutdown_background();
    outcome
}

/// A mistyped command must not start a server that waits for ever.
fn engine_address(words: &[String]) -> Result<Option<&str>, Error> {
    // The engine's arguments are flags, and then its address.
    let is_address = |word: &&String| word.contains(':') && !word.starts_with('-');
    let address = words.last().filter(is_address).map(String::as_str);
    if address.is_none() && words.iter().any(|word| !is_logging_flag(word)) {
        return Err(Error::UnknownCommand(words.join(" ")));
    }
    Ok(address)
}

fn is_logging_flag(word: &str) -> bool {
    ["logtostderr", "logflow", "v=", "tracing"].iter().any(|flag| word.trim_start_matches('-').starts_with(flag))
}

async fn write_import_file(options: &Discover) -> Result<(), Error> {
    let Discover { project, include_gke, out } = options;
    let reporter = Reporter::new(|_, text| tell(&text));
    let Discovery { file, resources } = discover(project.as_deref(), *include_gke, &reporter).await?;
    if out == Path::new("-") {
        return Ok(writeln!(io::stdout(), "{file:#}")?);
    }
    let written = File::create_new(out).and_then(|mut new| new.write_all(format!("{file:#}\n").as_bytes()));
    written.map_err(|cause| Error::Unwritable(out.clone(), cause))?;
    let out = out.display();
    tell(&match resources {
        0 => format!("Found no group to import, so {out} lists nothing."),
        _ => format!("Wrote {resources} resources to {out}. Next: pulumi import --file {out}"),
    });
    Ok(())
}

fn tell(text: &str) {
    writeln!(io::stderr(), "{text}").ok();
}
