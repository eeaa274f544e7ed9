//! The command line.

mod arguments;
mod console;
mod convert;
mod doctor;
mod error;
mod execute;
mod explain;
mod inspect;
mod load;
mod own_build;
mod review;
mod verify;
mod workshop;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::report::style;
use arguments::{Cli, Command};
use error::{Error, Result};

/// Every stage recurses over nested code, up to the nesting limits.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done,
    /// `--strict` found a loop on the CPU, or `verify` a difference.
    FellShort,
    BadInput,
    /// The status of the user's program.
    Program(u8),
}

/// Runs the command that the process's arguments give, and returns its exit status.
pub fn run() -> ExitCode {
    let matches =
        Cli::command().get_matches_from(arguments::with_compiler_flags(std::env::args_os()));
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.order_macros(&matches);
    let status = in_thread_pool(cli).unwrap_or_else(|error| {
        console::tell(&style::error(error));
        Status::BadInput
    });
    ExitCode::from(match status {
        Status::Done => 0,
        Status::FellShort => 1,
        Status::BadInput => 2,
        Status::Program(status) => status,
    })
}

fn in_thread_pool(mut cli: Cli) -> Result<Status> {
    let jobs = cli.command.inputs().and_then(|inputs| inputs.jobs).map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build()?;
    pool.install(|| dispatch(cli.command))
}

fn dispatch(command: Command) -> Result<Status> {
    match command {
        Command::Convert(arguments) => convert::convert(&arguments),
        Command::Undo(arguments) => convert::undo(&arguments),
        Command::Check(arguments) => inspect::check(&arguments),
        Command::Diff(arguments) => inspect::diff(&arguments),
        Command::Review(arguments) => review::review(&arguments),
        Command::Run(arguments) => execute::run(&arguments),
        Command::Verify(arguments) => verify::verify(&arguments),
        Command::Doctor => doctor::doctor(),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Completions { shell } => explain::completions(shell),
        Command::Templates { folder } => convert::templates(&folder),
        Command::Man => explain::man_page(),
    }
}
