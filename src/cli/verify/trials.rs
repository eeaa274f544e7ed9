//! Runs the two programs for `verify`, each time under the libraries of `runtime/preload`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use crate::cli::arguments::{Kernels, Verify};
use crate::cli::workshop::Workshop;
use crate::cli::{Error, Result, console};
use crate::project::at;
use crate::report::compare::Stream;
use crate::report::kernels::Findings;
use crate::report::verdict::{Statistics, Trial};

const SOURCES: [(&str, &str); 4] = [
    ("preload.h", include_str!("../../../runtime/preload/preload.h")),
    ("ranks.h", include_str!("../../../runtime/core/base/ranks.h")),
    ("trial.c", include_str!("../../../runtime/preload/trial.c")),
    ("rounding.c", include_str!("../../../runtime/preload/rounding.c")),
];
const STATISTICS: &str = "statistics.json";
const FINDINGS: &str = "findings.jsonl";

/// Perturbed programs may never end. They get this many times an ordinary run, and some seconds.
const PATIENCE: (f64, f64) = (10.0, 30.0);

pub struct Trials<'a> {
    pub arguments: &'a Verify,
    pub workshop: &'a Workshop<'a>,
    pub original: PathBuf,
    pub converted: PathBuf,
    /// Otherwise it has only plain `target` directives.
    pub has_runtime: bool,
}

/// A further run of the original.
#[derive(Clone, Copy, Default)]
pub struct Probe {
    pub is_serial: bool,
    /// The clock is wrong inside parallel regions.
    pub is_skewed: bool,
    /// A direction and a scope, as `rounding.c` names them.
    pub rounding: Option<(&'static str, &'static str)>,
}

impl Trials<'_> {
    pub fn original(&self) -> Result<Trial> {
        console::tell("Running the original\n");
        self.run(self.command(&self.original, &[])?.env("OMP2GPU_TRIAL_CLOCK", "record"), true)
    }

    pub fn converted(&self) -> Result<(Trial, Option<Statistics>)> {
        console::tell("Running the converted program\n");
        let counter = if self.has_runtime { "OMP2GPU_STATS" } else { "OMP2GPU_TRIAL_STATS" };
        let mut command = self.command(&self.converted, &[])?;
        let trial = self.run(command.env(counter, self.scratch().join(STATISTICS)), true)?;
        Ok((trial, statistics(self.scratch())))
    }

    /// A run that fails shows nothing.
    pub fn probe(&self, probe: Probe, ordinary: &Trial) -> Result<Vec<Stream>> {
        let mut command =
            self.command(&self.original, probe.rounding.map(|_| "rounding").as_slice())?;
        let mut seconds = ordinary.seconds;
        if probe.is_serial {
            command.env("OMP_NUM_THREADS", "1").env("OMP_THREAD_LIMIT", "1");
            seconds *= std::thread::available_parallelism().map_or(1, usize::from) as f64;
        }
        if let Some((direction, scope)) = probe.rounding {
            command.env("OMP2GPU_TRIAL_ROUNDING", direction).env("OMP2GPU_TRIAL_SCOPE", scope);
        }
        command.envs(probe.is_skewed.then_some(("OMP2GPU_TRIAL_CLOCK", "skew")));
        let trial = self.run(with_limit(&mut command, seconds), false)?;
        Ok(if trial.status.success() { trial.streams } else { Vec::new() })
    }

    pub fn on_both_sides(&self) -> Result<(Trial, Findings)> {
        self.with_findings(&mut self.command(&self.converted, &[])?)
    }

    /// `sign` is `+` or `-`. With no `arrays` named, all are poisoned.
    pub fn poisoned(
        &self,
        sign: char,
        arrays: &[&str],
        ordinary: &Trial,
    ) -> Result<(Trial, Findings)> {
        let request = arrays.iter().fold(sign.to_string(), |so_far, name| so_far + name + "\t");
        let mut command = self.command(&self.converted, &[])?;
        self.with_findings(with_limit(command.env("OMP2GPU_POISON", request), ordinary.seconds))
    }

    fn with_findings(&self, command: &mut Command) -> Result<(Trial, Findings)> {
        let path = self.scratch().join(FINDINGS);
        fs::write(&path, "").map_err(at(&path))?;
        // As `runtime/core/verify/findings.c` reads it.
        let (tolerance, every_run) =
            (self.arguments.tolerance, self.arguments.kernels == Kernels::All);
        let mut request =
            OsString::from(format!("{:x} {} ", tolerance.to_bits(), u8::from(every_run)));
        request.push(&path);
        let trial = self.run(command.env("OMP2GPU_VERIFY", request), false)?;
        Ok((trial, Findings::read(&fs::read(&path).map_err(at(&path))?)))
    }

    fn command(&self, program: &Path, libraries: &[&str]) -> Result<Command> {
        let input = self.arguments.stdin.as_ref().map(|path| File::open(path).map_err(at(path)));
        let mut command = self.workshop.command(program);
        command.stdin(input.transpose()?.map_or(Stdio::null(), Stdio::from));
        // A loop that the runtime judged too small for the device would go untested.
        command
            .env("OMP2GPU_OFFLOAD", std::env::var_os("OMP2GPU_OFFLOAD").unwrap_or("always".into()));
        let built = libraries.iter().chain(&["trial"]).map(|name| self.library(name));
        let built = built.collect::<Result<Vec<_>>>()?.join(OsStr::new(":"));
        command.env("LD_PRELOAD", followed_by("LD_PRELOAD", built));
        command.env("ASAN_OPTIONS", followed_by("ASAN_OPTIONS", "verify_asan_link_order=0".into()));
        command.env("OMP2GPU_TRIAL_PROGRAM", program);
        command.env("OMP2GPU_TRIAL_TAPE", self.scratch().join("tape"));
        Ok(command)
    }

    fn library(&self, name: &str) -> Result<OsString> {
        let library = self.scratch().join(name).with_extension("so");
        if library.exists() {
            return Ok(library.into());
        }
        for (name, text) in SOURCES {
            fs::write(self.scratch().join(name), text).map_err(at(self.scratch()))?;
        }
        let mut compile = Command::new("sh");
        let script =
            r#"${CC:-cc} -shared -fPIC -O1 -fno-builtin "$0.c" -o "$0.so" -lm -ldl -lrt -pthread"#;
        let done = compile.args(["-c", script, name]).current_dir(self.scratch()).output();
        let done = done.map_err(at(Path::new("sh")))?;
        let log = String::from_utf8_lossy(&done.stderr).into_owned();
        if done.status.success() {
            Ok(library.into())
        } else {
            Err(Error::Build { which: "helper", log })
        }
    }

    fn run(&self, command: &mut Command, must_write: bool) -> Result<Trial> {
        let Verify { compare: files, ignore, stderr, .. } = self.arguments;
        let before: Vec<_> = files.iter().map(|path| modified(path)).collect();
        let start = Instant::now();
        let done = command.output().map_err(at(command.get_program().as_ref()))?;
        let seconds = start.elapsed().as_secs_f64();
        let mut streams = vec![Stream::new("standard output", &done.stdout, ignore)];
        streams.extend(stderr.then(|| Stream::new("standard error", &done.stderr, ignore)));
        for (path, before) in files.iter().zip(before).filter(|_| done.status.success()) {
            // A file left by another run would compare equal to itself.
            let bytes = match modified(path) == before {
                true if must_write => return Err(Error::NotWritten(path.clone())),
                true => Vec::new(),
                false => fs::read(path).map_err(at(path))?,
            };
            streams.push(Stream::new(&path.display().to_string(), &bytes, ignore));
        }
        let errors = String::from_utf8_lossy(&done.stderr).into_owned();
        Ok(Trial { status: done.status, seconds, streams, errors })
    }

    fn scratch(&self) -> &Path {
        self.workshop.scratch.path()
    }
}

fn with_limit(command: &mut Command, ordinary_seconds: f64) -> &mut Command {
    let (times, extra) = PATIENCE;
    command.env("OMP2GPU_TRIAL_SECONDS", format!("{:.0}", times * ordinary_seconds + extra))
}

/// A list of ours, and then the user's from this variable.
fn followed_by(variable: &str, ours: OsString) -> OsString {
    Vec::from_iter([ours].into_iter().chain(std::env::var_os(variable))).join(OsStr::new(":"))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Under MPI each rank writes a file, whose name begins with the one given.
fn statistics(folder: &Path) -> Option<Statistics> {
    let is_statistics = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(STATISTICS))
    };
    let files =
        fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).filter(is_statistics);
    let read = |path| serde_json::from_slice::<Statistics>(&fs::read(path).ok()?).ok();
    files.filter_map(read).reduce(Statistics::plus)
}
