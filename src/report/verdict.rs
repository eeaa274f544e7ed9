//! What `verify` found.

use std::process::ExitStatus;

use indicatif::HumanBytes;
use itertools::Itertools;
use serde::Deserialize;

use super::compare::{Comparison, Difference, Stream};
use super::kernels::Findings;
use super::rows::Report;
use super::style::{self, BAD, GOOD, PLAIN, count, paint};

const LINES_SHOWN: usize = 10;

/// One run of one version.
pub struct Trial {
    pub status: ExitStatus,
    pub seconds: f64,
    pub streams: Vec<Stream>,
    pub errors: String,
}

/// What the runtime writes to `OMP2GPU_STATS`.
#[derive(Deserialize)]
pub struct Statistics {
    launches: u64,
    to_device_bytes: u64,
    to_host_bytes: u64,
    host_fallbacks: u64,
    device: Option<String>,
}

/// Two failures without any output show nothing.
pub fn agree(wanted: &Trial, got: &Trial, comparison: &Comparison) -> bool {
    comparison.difference.is_none()
        && wanted.status == got.status
        && (wanted.status.success() || comparison.lines > 0)
}

pub fn text(
    wanted: &Trial,
    got: &Trial,
    comparison: &Comparison,
    statistics: Option<&Statistics>,
) -> String {
    let outcome = match &comparison.difference {
        _ if wanted.status != got.status => endings(wanted, got),
        Some(difference) => describe(difference),
        None if !agree(wanted, got, comparison) => {
            format!("{}\n", paint(BAD.bold(), "Both programs fail, and print nothing."))
        }
        None => agreement(comparison),
    };
    let (before, after) = (wanted.seconds, got.seconds);
    let times = format!(
        "Whole run: {before:.2} s before, {after:.2} s after, with the device's start-up: speed-up {:.2}.\n",
        before / after
    );
    let doubts =
        doubts(wanted, got, comparison, statistics).into_iter().map(style::warning).join("");
    outcome + &times + &statistics.map(Statistics::line).unwrap_or_default() + &doubts
}

/// `run` is the one that gave the findings.
pub fn of_kernels(
    findings: &Findings,
    report: &Report,
    run: &std::process::Output,
    outputs_agree: bool,
) -> String {
    if findings.is_empty() && !run.status.success() {
        let errors = last_lines(&String::from_utf8_lossy(&run.stderr));
        return style::warning(format!("no kernel was compared: {}\n{errors}", run.status));
    }
    let advice = "So the output differs because rounding adds up, or because a copy is missing: \
                  host code\nuses a kernel's array without omp2gpu_host_reads or its kin.\n";
    findings.text(report) + if findings.agree() && !outputs_agree { advice } else { "" }
}

fn endings(wanted: &Trial, got: &Trial) -> String {
    let heading = paint(BAD.bold(), "The programs end differently.");
    let (before, after) = (wanted.status, got.status);
    let details =
        format!("    original:  {before}\n    converted: {after}\n{}", last_lines(&got.errors));
    format!("{heading}\n{}", paint(PLAIN, details))
}

fn describe(difference: &Difference) -> String {
    let Difference { stream, line, wanted, got, relative_error } = difference;
    let heading =
        paint(BAD.bold(), format!("The results differ, first in line {line} of {stream}."));
    let error = relative_error.map(|error| format!("The relative difference is {error:.1e}. "));
    let advice = "--tolerance allows more rounding, and --ignore leaves out lines such as timings.";
    let details = format!("    original:  {wanted}\n    converted: {got}\n");
    format!("{heading}\n{}{}{advice}\n", paint(PLAIN, details), error.unwrap_or_default())
}

fn agreement(comparison: &Comparison) -> String {
    let (lines, error) = (count(comparison.lines, "line"), comparison.largest_error);
    let heading = paint(GOOD.bold(), "The results agree");
    let mut text = format!("{heading}: {lines}, largest relative difference {error:.1e}.\n");
    if !comparison.unsteady.is_empty() {
        let shown = comparison.unsteady.iter().take(LINES_SHOWN).join("\n    ");
        let lines = count(comparison.unsteady.len(), "line");
        let note = format!(
            "Numbers that vary between runs of the original were not compared, in {lines}:"
        );
        text += &paint(PLAIN, format!("{note}\n    {shown}\n"));
    }
    text
}

/// The ways in which an agreement may prove little.
fn doubts(
    wanted: &Trial,
    got: &Trial,
    comparison: &Comparison,
    statistics: Option<&Statistics>,
) -> Vec<String> {
    let mut doubts = Vec::new();
    if !wanted.status.success() {
        doubts.push(format!(
            "the original ended with {}\n{}",
            wanted.status,
            last_lines(&wanted.errors)
        ));
    }
    if comparison.lines == 0 && comparison.difference.is_none() {
        doubts.push("there was no output to compare; see --stderr and --compare".into());
    }
    if statistics.is_none_or(|statistics| statistics.launches == 0) {
        doubts.push("no kernel ran, so this says nothing about the device".into());
    }
    if let Some(fallbacks @ 1..) = statistics.map(|statistics| statistics.host_fallbacks) {
        let times = count(fallbacks as usize, "time");
        doubts
            .push(format!("a converted loop ran on the CPU {times}\n{}", last_lines(&got.errors)));
    }
    doubts
}

fn last_lines(text: &str) -> String {
    text.lines().tail(LINES_SHOWN).map(|line| format!("    | {line}\n")).collect()
}

impl Statistics {
    pub fn plus(self, other: Self) -> Self {
        Statistics {
            launches: self.launches + other.launches,
            to_device_bytes: self.to_device_bytes + other.to_device_bytes,
            to_host_bytes: self.to_host_bytes + other.to_host_bytes,
            host_fallbacks: self.host_fallbacks + other.host_fallbacks,
            device: self.device.or(other.device),
        }
    }

    pub fn has_launches(&self) -> bool {
        self.launches > 0
    }

    fn line(&self) -> String {
        let device = self.device.as_deref().filter(|name| !name.is_empty()).unwrap_or("the device");
        let (up, down) = (HumanBytes(self.to_device_bytes), HumanBytes(self.to_host_bytes));
        let kernels = count(self.launches as usize, "kernel");
        paint(PLAIN, format!("Ran {kernels} on {device}; moved {up} to it and {down} back.\n"))
    }
}
