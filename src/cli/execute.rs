//! `run` and `verify`.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use super::arguments::{Inputs, Run, Verify};
use super::workshop::Workshop;
use super::{Error, Result, Status, console};
use crate::project::{Output, Placement, Project, at};
use crate::report::compare::{self, Rules, Stream};
use crate::report::verdict::{self, Statistics, Trial};
use crate::report::{Report, check};

pub fn run(arguments: &Run) -> Result<Status> {
    let (_, output, status) = convert(&arguments.inputs)?;
    if status == Status::FellShort {
        return Ok(status);
    }
    let workshop = Workshop::new(&arguments.execution)?;
    let mut command = workshop.command(&workshop.build_converted(&output)?);
    let ended = command.status().map_err(at(command.get_program().as_ref()))?;
    let by_signal = ended.signal().map(|signal| 128 + signal);
    Ok(Status::Program(ended.code().or(by_signal).unwrap_or(1) as u8))
}

pub fn verify(arguments: &Verify) -> Result<Status> {
    let (project, output, status) = convert(&arguments.inputs)?;
    let workshop = Workshop::new(&arguments.execution)?;
    let original = workshop.build_original(&Output::original(&project)?)?;
    let converted = workshop.build_converted(&output)?;
    let wanted = trial(arguments, &workshop, &original, "original")?;
    let got = trial(arguments, &workshop, &converted, "converted")?;
    let statistics = statistics(workshop.scratch.path());
    let rules = Rules { tolerance: arguments.tolerance, ignored: &arguments.ignore };
    let mut comparison = compare::compare(&wanted.streams, &got.streams, None, &rules);
    if comparison.difference.is_some() && wanted.status == got.status {
        // Timings differ from run to run of the original too, and so give themselves away.
        let again = trial(arguments, &workshop, &original, "original once more")?;
        comparison = compare::compare(&wanted.streams, &got.streams, Some(&again.streams), &rules);
    }
    console::print(&verdict::text(&wanted, &got, &comparison, statistics.as_ref()))?;
    let agrees = comparison.difference.is_none() && wanted.status == got.status;
    Ok(if agrees { status } else { Status::FellShort })
}

fn convert(inputs: &Inputs) -> Result<(Project, Output, Status)> {
    let (project, target) = inputs.load(Placement::Mirror)?;
    let translation = project.translate(target)?;
    let report = Report::new(&project, &translation);
    console::tell(&format!("{}{}\n", check::warnings(&report), check::headline(&report)));
    let (output, status) =
        (Output::converted(&project, &translation, target)?, inputs.status(&report));
    Ok((project, output, status))
}

fn trial(arguments: &Verify, workshop: &Workshop, program: &Path, which: &str) -> Result<Trial> {
    console::tell(&format!("Running the {which}\n"));
    let input = arguments.stdin.as_ref().map(|path| File::open(path).map_err(at(path)));
    let mut command = workshop.command(program);
    command.stdin(input.transpose()?.map_or(Stdio::null(), Stdio::from));
    command.env("OMP2GPU_STATS", workshop.scratch.path().join(STATISTICS));
    // A loop that the runtime judged too small for the device would go untested.
    command.env("OMP2GPU_OFFLOAD", std::env::var_os("OMP2GPU_OFFLOAD").unwrap_or("always".into()));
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
