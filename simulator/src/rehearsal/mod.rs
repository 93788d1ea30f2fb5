//! `mig-sim run`: a user's own Pulumi program against a simulator, cut off from real clouds and stacks.

mod environment;
mod error;
mod plugins;
mod project;
mod remote;
mod shell;
mod stack;
mod stack_files;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use mig_sim::{Options, Simulator};
use tokio::process::Command;

use self::environment::Environment;
pub use self::error::Error;
use self::project::Project;
pub use self::remote::Remote;
use self::stack_files::StackFiles;
use crate::signals::{Signal, Signals};

#[derive(clap::Args)]
pub struct Arguments {
    /// How many simulated seconds pass in a real one, from 1 to 1000
    #[arg(long, value_name = "X", default_value_t = 120, value_parser = clap::value_parser!(u16).range(1..=1000))]
    speed: u16,
    /// The stack whose configuration to use. By default the only one that has a file
    #[arg(long, short, value_name = "NAME")]
    stack: Option<String>,
    /// The value that PromQL queries get while no release fails
    #[arg(long, value_name = "VALUE", default_value_t = 0.0, allow_negative_numbers = true)]
    metric: f64,
    /// A host that the command may reach, such as that of a check's URL. May be repeated
    #[arg(long, value_name = "HOST")]
    allow: Vec<String>,
    /// By default your shell
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// Unlike `eprintln!`, it does not panic when the terminal has been closed.
fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Returns the command's own exit code.
pub async fn run(arguments: Arguments) -> Result<ExitCode, Error> {
    let mut signals = Signals::listen().map_err(Error::io("listen for signals"))?;
    let folder = env::current_dir().map_err(Error::io("find the current folder"))?;
    let project = Project::find(&folder, arguments.stack.as_deref())?;

    let options = Options { port: 0, speed: arguments.speed.into() };
    let simulator = Simulator::start(options).await.map_err(|source| Error::Serve { port: 0, source })?;
    let remote = Remote::at(simulator.url())?;
    remote.prepare(arguments.metric).await?;

    let mut scratch = tempfile::Builder::new();
    #[cfg(unix)]
    scratch.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let scratch = scratch.prefix("mig-sim-").tempdir().map_err(Error::io("make a scratch folder"))?;
    let mut environment = Environment::new(env::vars_os(), simulator.url(), scratch.path(), &arguments);
    // The commands `pulumi-resource-mig rollout` and `mig-sim fail` must be at hand.
    for folder in plugins::install(&environment.pulumi_home())? {
        environment.append_to_path(folder);
    }
    match &project {
        Some(project) => stack::prepare(project, scratch.path(), &mut environment).await?,
        None => eprintln!("mig-sim: {} is in no Pulumi project, so no stack is prepared.", folder.display()),
    }

    let stack_files = StackFiles::save(project.as_ref().map_or(&[], |project| &project.stack_files))?;
    let code = run_command(&arguments, &environment, &mut signals).await;
    stack_files.restore()?;
    let code = code?;
    say(&format!("\n{}", remote.timeline().await?.trim_end()));
    Ok(code)
}

async fn run_command(
    arguments: &Arguments,
    environment: &Environment,
    signals: &mut Signals,
) -> Result<ExitCode, Error> {
    let shell = shell::command(env::var_os("SHELL"));
    let (program, rest) = arguments.command.split_first().unwrap_or((&shell[0], &shell[1..]));
    if arguments.command.is_empty() {
        eprintln!(
            "This shell is a rehearsal at {} times real speed. Try `pulumi up`, `mig-sim fail unhealthy` and \
             `mig-sim timeline`. `exit` ends it.",
            arguments.speed
        );
    }
    let failed = || Error::io(format!("run {}", Path::new(program).display()));
    let mut child = environment.apply(Command::new(program).args(rest)).spawn().map_err(failed())?;
    loop {
        tokio::select! {
            status = child.wait() => {
                let code = status.map_err(failed())?.code().and_then(|code| u8::try_from(code).ok());
                return Ok(code.map_or(ExitCode::FAILURE, ExitCode::from));
            }
            signal = signals.next() => match signal {
                // The command has got it too, and needs the simulator to stop its release.
                Signal::Interrupt => {}
                // An interactive shell ignores any other.
                _ if arguments.command.is_empty() => Signal::HangUp.pass_on(&mut child),
                _ => signal.pass_on(&mut child),
            }
        }
    }
}
