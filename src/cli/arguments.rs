//! The commands and their options.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use clap::{ArgMatches, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use itertools::Itertools;

use crate::back::Target;
use crate::front::preprocess::MacroFlag;
use crate::project::FloatingPoint;

/// Moves C and C++ programs with OpenMP pragmas onto GPUs
#[derive(Parser)]
#[command(
    name = "omp2gpu",
    version,
    after_help = "\
Examples:
  omp2gpu check src/                    which loops can move, and why not the others
  omp2gpu convert legacy.c --to cuda    write legacy-cuda/, ready to build
  omp2gpu verify src/ --to opencl       build both versions and compare their results

Exit status:
  0  done, also when some loops stay on the CPU
  1  verify found a difference, or --strict parallel work on the CPU
  2  bad usage or input"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say how much can move to the GPU, whether its data stays there, and what is in the way
    #[command(after_help = "\
Examples:
  omp2gpu check src/ -I include -DN=4096
  omp2gpu check -p build/compile_commands.json --format sarif > omp2gpu.sarif")]
    Check(Check),
    /// Write the converted program, with its runtime and build files
    #[command(after_help = "\
Examples:
  omp2gpu convert legacy.c --to opencl && make -C legacy-opencl -f omp2gpu.mk
  omp2gpu convert src/ --to cuda -o gpu --exclude tests")]
    Convert(Convert),
    /// Show each changed region beside the original, with its kernel and its data
    #[command(after_help = "\
Examples:
  omp2gpu diff legacy.c --to cuda
  omp2gpu diff . --to cuda --patch | git apply
  omp2gpu diff src/ --to opencl --html report.html")]
    Diff(Diff),
    /// Accept or skip the loops one by one; later commands follow the choices
    Review(Review),
    /// Convert, build and run
    #[command(after_help = "\
Examples:
  omp2gpu run legacy.c --to opencl -- --size 4096
  omp2gpu run src/ --to cuda --launcher 'mpirun -n 4' --make CFLAGS=-O3")]
    Run(Run),
    /// Compare the converted program with the original: its output, and each kernel with its loop
    #[command(after_help = "\
Examples:
  omp2gpu verify legacy.c --to opencl -- small
  omp2gpu verify src/ --to cuda --ignore '^Time' --compare result.dat --tolerance 1e-4")]
    Verify(Verify),
    /// Say which compilers and devices are there, and what to install
    Doctor,
    /// Restore the files that `convert --in-place` changed
    Undo(Undo),
    /// Explain a diagnostic code, or show how a directive splits into leaves
    #[command(after_help = "\
Examples:
  omp2gpu explain OG001
  omp2gpu explain 'parallel for simd reduction(+:sum) firstprivate(x)'")]
    Explain(Explain),
    /// Write the templates of the generated files, to edit them and use them with --templates
    Templates {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct Inputs {
    /// Source files and folders
    #[arg(value_name = "PATH", required_unless_present = "database")]
    pub paths: Vec<PathBuf>,
    /// What to convert to
    #[arg(long, value_name = "TARGET")]
    pub to: Option<Target>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = macro_flag)]
    defines: Vec<String>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME", value_parser = macro_flag)]
    undefines: Vec<String>,
    /// `defines` and `undefines`, in the order given.
    #[arg(skip)]
    pub macros: Vec<MacroFlag>,
    /// Link with this library
    #[arg(short = 'l', value_name = "NAME")]
    pub libraries: Vec<String>,
    /// Search this folder for libraries
    #[arg(short = 'L', value_name = "DIR")]
    pub library_dirs: Vec<String>,
    /// The C compiler to ask [default: the compile database's, else $CC, else cc]
    #[arg(long, value_name = "COMMAND")]
    pub cc: Option<String>,
    /// The C++ compiler to ask [default: the compile database's, else $CXX, else g++]
    #[arg(long, value_name = "COMMAND")]
    pub cxx: Option<String>,
    /// Compiler flags for every file; -std=, -O, -f, -m, -isystem and their kin may also stand alone
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub flags: Vec<String>,
    /// Compiler flags for C files
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub cflags: Vec<String>,
    /// Compiler flags for C++ files
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub cxxflags: Vec<String>,
    /// Linker flags
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub ldflags: Vec<String>,
    /// Take each file's compiler and flags from this compile_commands.json
    #[arg(short = 'p', value_name = "FILE")]
    pub database: Option<PathBuf>,
    /// Leave out the files and folders that match
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// How to round floating-point arithmetic [default: as the original's build does]
    #[arg(long, value_name = "MODE")]
    pub fp: Option<FloatingPoint>,
    /// Leave every loop without a pragma on the CPU, even if that costs copies
    #[arg(long)]
    pub keep_serial_loops: bool,
    /// Give each iteration its own random numbers, where the program's depend on its threads
    #[arg(long)]
    pub random_streams: bool,
    /// For testing omp2gpu: apply rewrites at random, and keep every result that is proven
    #[arg(long, hide = true, value_name = "SEED")]
    pub shuffle_rewrites: Option<u64>,
    /// A file that says what functions outside the input do with their arguments
    #[arg(long = "model", value_name = "FILE")]
    pub models: Vec<PathBuf>,
    /// Write the generated files from the templates in this folder, where it has them
    #[arg(long, value_name = "DIR")]
    pub templates: Option<PathBuf>,
    /// Exit with status 1 if a loop, or other parallel work, stays on the CPU
    #[arg(long)]
    pub strict: bool,
    /// How many files to work on at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
}

#[derive(Args)]
pub struct Check {
    #[arg(long, default_value = "text")]
    pub format: CheckFormat,
    /// Also print each loop with its data, every diagnostic, and every host access
    #[arg(short, long)]
    pub verbose: bool,
    /// Print the result of one stage as JSON instead; its form may change between versions
    #[arg(long, value_name = "STAGE", conflicts_with = "format")]
    pub dump: Option<Stage>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Convert {
    /// Where to write [default: NAME-TARGET, in the current folder]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Change the inputs themselves, again if they have been edited since; `omp2gpu undo` restores them
    #[arg(long, conflicts_with = "output")]
    pub in_place: bool,
    /// Overwrite files that omp2gpu did not write, or that were edited since
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Diff {
    /// Print a patch for `git apply`, to be run in the input folder
    #[arg(long)]
    pub patch: bool,
    /// Write one self-contained page instead
    #[arg(long, value_name = "FILE", conflicts_with = "patch")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Review {
    /// Also ask about the loops that were decided before
    #[arg(long)]
    pub again: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub execution: Execution,
}

#[derive(Args)]
pub struct Verify {
    /// The relative difference allowed between numbers that are not both integers
    #[arg(long, value_name = "X", default_value = "1e-6", value_parser = tolerance)]
    pub tolerance: f64,
    /// Leave out the lines that match
    #[arg(long, value_name = "REGEX")]
    pub ignore: Vec<regex::bytes::Regex>,
    /// Compare standard error too
    #[arg(long)]
    pub stderr: bool,
    /// Compare this file too, which the program writes
    #[arg(long, value_name = "FILE")]
    pub compare: Vec<PathBuf>,
    /// Give this file to both programs as standard input
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    /// In which of its runs each kernel is compared with its loop
    #[arg(long, value_name = "RUNS", default_value = "some")]
    pub kernels: Kernels,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub execution: Execution,
}

#[derive(Args)]
#[command(next_help_heading = "Building and running")]
pub struct Execution {
    /// Keep the converted program in this folder, and rebuild only what has changed
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Build the --output folder as it is, with your edits, instead of converting into it
    #[arg(long, requires = "output")]
    pub as_is: bool,
    /// Build with the project's own command, such as `make -j8`, in a copy of the current folder
    #[arg(long, value_name = "COMMAND", requires = "program")]
    pub build: Option<String>,
    /// Which program, if several files have a `main`; with --build, the file that it makes
    #[arg(long, value_name = "NAME")]
    pub program: Option<PathBuf>,
    /// Pass this variable to make
    #[arg(long, value_name = "VAR=VALUE")]
    pub make: Vec<String>,
    /// Start the program through this command
    #[arg(long, value_name = "COMMAND", value_parser = words)]
    pub launcher: Option<Words>,
    /// The program's own arguments
    #[arg(last = true, value_name = "PROGRAM_ARGS")]
    pub arguments: Vec<OsString>,
}

#[derive(Clone)]
pub struct Words(pub Vec<String>);

#[derive(Args)]
pub struct Undo {
    /// The folder that was converted
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Discard the edits made since the conversion
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Explain {
    #[arg(value_name = "CODE|DIRECTIVE", required_unless_present = "all")]
    pub subject: Vec<String>,
    /// Print every diagnostic code
    #[arg(long, conflicts_with = "subject")]
    pub all: bool,
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kernels {
    /// The first ones, and later ever fewer
    Some,
    /// Every one, which may take long
    All,
    /// Compare only the output
    None,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Stage {
    /// Each unit's tokens and pragmas
    Preprocess,
    /// The typed and linked program
    Sema,
    /// The rewrites tried on each loop, with their results or their reasons
    Passes,
    /// Verdicts, kernels, edits and data movements
    Translate,
}

impl Command {
    pub fn inputs(&mut self) -> Option<&mut Inputs> {
        match self {
            Command::Check(Check { inputs, .. })
            | Command::Convert(Convert { inputs, .. })
            | Command::Diff(Diff { inputs, .. })
            | Command::Review(Review { inputs, .. })
            | Command::Run(Run { inputs, .. })
            | Command::Verify(Verify { inputs, .. }) => Some(inputs),
            _ => None,
        }
    }
}

impl Cli {
    /// As with a compiler, the last `-D` or `-U` of a macro wins.
    pub fn order_macros(&mut self, matches: &ArgMatches) {
        let (Some(inputs), Some((_, matches))) = (self.command.inputs(), matches.subcommand())
        else {
            return;
        };
        let positions = |id| matches.indices_of(id).into_iter().flatten();
        let defines = positions("defines").zip(inputs.defines.drain(..).map(MacroFlag::Define));
        let undefines =
            positions("undefines").zip(inputs.undefines.drain(..).map(MacroFlag::Undefine));
        let ordered = defines.merge_by(undefines, |left, right| left.0 < right.0);
        inputs.macros = ordered.map(|(_, flag)| flag).collect();
    }
}

/// Turns the compiler's flags that stand alone, such as `-std=c99`, into values of `--flags`.
pub fn with_compiler_flags(mut words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    const WHOLE: [&str; 9] =
        ["-std=", "-stdlib=", "-ansi", "-O", "-f", "-m", "-W", "-pthread", "--sysroot="];
    const WITH_VALUE: [&str; 6] =
        ["-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-x"];
    let options =
        Cli::command().get_subcommands().flat_map(|it| it.get_arguments().cloned()).collect_vec();
    let takes_value = |word: &str| {
        let mut valued = options.iter().filter(|option| option.get_action().takes_values());
        valued.any(|option| {
            word.strip_prefix("--").is_some_and(|name| option.get_long() == Some(name))
        })
    };
    let mut rewritten = Vec::new();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        if WHOLE.iter().chain(&WITH_VALUE).any(|flag| text.starts_with(flag)) {
            let value = WITH_VALUE.contains(&&*text).then(|| words.next()).flatten();
            let parts = std::iter::once(word).chain(value);
            let quoted = parts.map(|part| quoted(&part.to_string_lossy())).join(" ");
            rewritten.push(format!("--flags={quoted}").into());
        } else {
            let untouched = if text == "--" { usize::MAX } else { usize::from(takes_value(&text)) };
            rewritten.extend(std::iter::once(word).chain(words.by_ref().take(untouched)));
        }
    }
    rewritten
}

/// One word, as a shell and `--flags` read it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..1.0).contains(value))
        .ok_or("give a number from 0 to below 1")
}

fn words(text: &str) -> Result<Words, &'static str> {
    shlex::split(text).map(Words).ok_or("a quote is not closed")
}

fn macro_flag(text: &str) -> Result<String, &'static str> {
    let has_name = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    has_name.then(|| text.to_owned()).ok_or("a macro's name begins with a letter or an underscore")
}
