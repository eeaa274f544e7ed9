//! `verify`: compares the two programs' output, and then each kernel with its loop.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use super::arguments::{Kernels, Verify};
use super::execute::{self, Conversion};
use super::workshop::Workshop;
use super::{Error, Result, Status, console};
use crate::project::{Output, at};
use crate::report::Report;
use crate::report::compare::{self, Rules, Stream};
use crate::report::kernels::Findings;
use crate::report::verdict::{self, Statistics, Trial};

pub fn verify(arguments: &Verify) -> Result<Status> {
    let Conversion { project, translation, output, status } = execute::convert(&arguments.inputs)?;
    let workshop = Workshop::new(&arguments.execution)?;
    let original = workshop.build_original(&Output::original(&project)?)?;
    let converted = workshop.build_converted(&output, &["VERIFY_KERNELS=1"])?;
    let (outputs_agree, statistics) = compare_outputs(arguments, &workshop, &original, &converted)?;
    let has_run = statistics.is_none_or(|all| all.has_launches());
    let kernels_agree = match arguments.kernels {
        Kernels::None => true,
        _ if !translation.needs_runtime || !has_run => true,
        _ => {
            let report = Report::new(&project, &translation);
            compare_kernels(arguments, &workshop, &converted, &report, outputs_agree)?
        }
    };
    Ok(if outputs_agree && kernels_agree { status } else { Status::FellShort })
}

/// Whether they agree, and what the converted program counted.
fn compare_outputs(
    arguments: &Verify,
    workshop: &Workshop,
    original: &Path,
    converted: &Path,
) -> Result<(bool, Option<Statistics>)> {
    let wanted = trial(arguments, workshop, original, "original")?;
    let got = trial(arguments, workshop, converted, "converted program")?;
    let statistics = statistics(workshop.scratch.path());
    let rules = Rules { tolerance: arguments.tolerance, ignored: &arguments.ignore };
    let mut comparison = compare::compare(&wanted.streams, &got.streams, None, &rules);
    if comparison.difference.is_some() && wanted.status == got.status {
        // Timings differ from run to run of the original too, and so give themselves away.
        let again = trial(arguments, workshop, original, "original once more")?;
        comparison = compare::compare(&wanted.streams, &got.streams, Some(&again.streams), &rules);
    }
    console::print(&verdict::text(&wanted, &got, &comparison, statistics.as_ref()))?;
    Ok((verdict::agree(&wanted, &got, &comparison), statistics))
}

fn compare_kernels(
    arguments: &Verify,
    workshop: &Workshop,
    program: &Path,
    report: &Report,
    outputs_agree: bool,
) -> Result<bool> {
    console::tell("Running each loop on both sides\n");
    let path = workshop.scratch.path().join("kernels.jsonl");
    // As `runtime/core/findings.c` reads it.
    let every_run = u8::from(arguments.kernels == Kernels::All);
    let mut request = OsString::from(format!("{:x} {every_run} ", arguments.tolerance.to_bits()));
    request.push(&path);
    let mut command = command(arguments, workshop, program)?;
    command.env("OMP2GPU_VERIFY", request).stdout(Stdio::null());
    let done = command.output().map_err(at(command.get_program().as_ref()))?;
    let findings = Findings::read(&fs::read(&path).unwrap_or_default());
    console::print(&verdict::of_kernels(&findings, report, &done, outputs_agree))?;
    Ok(!findings.differ())
}

fn command(arguments: &Verify, workshop: &Workshop, program: &Path) -> Result<Command> {
    let input = arguments.stdin.as_ref().map(|path| File::open(path).map_err(at(path)));
    let mut command = workshop.command(program);
    command.stdin(input.transpose()?.map_or(Stdio::null(), Stdio::from));
    // A loop that the runtime judged too small for the device would go untested.
    command.env("OMP2GPU_OFFLOAD", std::env::var_os("OMP2GPU_OFFLOAD").unwrap_or("always".into()));
    Ok(command)
}

fn trial(arguments: &Verify, workshop: &Workshop, program: &Path, which: &str) -> Result<Trial> {
    console::tell(&format!("Running the {which}\n"));
    let mut command = command(arguments, workshop, program)?;
    command.env("OMP2GPU_STATS", workshop.scratch.path().join(STATISTICS));
    let before: Vec<_> = arguments.compare.iter().map(|path| modified(path)).collect();
    let start = Instant::now();
    let done = command.output().map_err(at(command.get_program().as_ref()))?;
    let seconds = start.elapsed().as_secs_f64();
    let mut streams = vec![Stream::new("standard output", &done.stdout)];
    streams.extend(arguments.stderr.then(|| Stream::new("standard error", &done.stderr)));
    for (path, before) in arguments.compare.iter().zip(before).filter(|_| done.status.success()) {
        streams.push(written_file(path, before)?);
    }
    let errors = String::from_utf8_lossy(&done.stderr).into_owned();
    Ok(Trial { status: done.status, seconds, streams, errors })
}

/// A file left by the other version would compare equal to itself.
fn written_file(path: &Path, before: Option<std::time::SystemTime>) -> Result<Stream> {
    if modified(path) == before {
        return Err(Error::NotWritten(path.to_owned()));
    }
    Ok(Stream::new(&path.display().to_string(), &fs::read(path).map_err(at(path))?))
}

fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

const STATISTICS: &str = "statistics.json";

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
