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

/// What the runtime writes to `OMP2GPU_STATS`. Of plain directives, only the kernels are counted.
#[derive(Deserialize)]
pub struct Statistics {
    launches: u64,
    to_device_bytes: Option<u64>,
    to_host_bytes: Option<u64>,
    host_fallbacks: u64,
    device: Option<String>,
}

/// What became of a run in which the host's stale data was poisoned.
pub struct StaleRead {
    /// Those that were poisoned, each with a loop that writes it.
    pub arrays: Vec<(String, String)>,
    pub difference: Option<Difference>,
    pub status: ExitStatus,
}

pub fn agree(wanted: &Trial, got: &Trial, comparison: &Comparison) -> bool {
    comparison.difference.is_none() && wanted.status.success() && got.status.success()
}

pub fn text(
    wanted: &Trial,
    got: &Trial,
    comparison: &Comparison,
    statistics: Option<&Statistics>,
) -> String {
    let outcome = match &comparison.difference {
        _ if !wanted.status.success() => failure(
            &format!("Nothing was verified: the original ends with {}.", wanted.status),
            last_lines(&wanted.errors)
                + "Give it its arguments after `--`, or its input with --stdin.\n",
        ),
        _ if wanted.status != got.status => endings(wanted, got),
        Some(difference) => describe(difference),
        None if !statistics.is_some_and(Statistics::has_launches) => failure(
            "Nothing was verified: no kernel ran on a device.",
            last_lines(&got.errors)
                + "Use an input that reaches the loops; `omp2gpu doctor` lists the devices.\n",
        ),
        None => agreement(comparison),
    };
    let (before, after) = (wanted.seconds, got.seconds);
    let times = format!(
        "Whole run: {before:.2} s before, {after:.2} s after, with the device's start-up: speed-up {:.2}.\n",
        before / after
    );
    match statistics.filter(|statistics| statistics.has_launches()) {
        Some(statistics) => {
            let doubts = doubts(got, comparison, statistics).map(style::warning).join("");
            outcome + &times + &statistics.line() + &doubts
        }
        None => outcome,
    }
}

/// `run` is the one that gave the findings.
pub fn of_kernels(findings: &Findings, report: &Report, run: &Trial) -> String {
    if findings.differ() || run.status.success() {
        return findings.text(report);
    }
    let heading =
        format!("With each loop run on both sides, the program ends with {}.", run.status);
    failure(&heading, last_lines(&run.errors))
}

pub fn of_stale_read(found: Option<&StaleRead>, outputs_agree: bool) -> String {
    let Some(StaleRead { arrays, difference, status }) = found else {
        let advice = "So the output differs because small differences add up, or because the host \
                      changes\na kernel's array without omp2gpu_host_writes or its kin.\n";
        let heading = paint(GOOD.bold(), "No output depends on stale data");
        return format!("{heading}.\n{}", if outputs_agree { "" } else { advice });
    };
    let names = arrays.iter().map(|(name, place)| format!("`{name}`, which {place} writes"));
    let effect = match difference {
        Some(Difference { stream, line, wanted, got, .. }) if status.success() => {
            format!("line {line} of {stream} changes:\n    from: {wanted}\n    to:   {got}")
        }
        _ => format!("the program ends with {status}."),
    };
    failure(
        &format!("The host reads stale data of {}.", names.format(", or of ")),
        format!(
            "When that is poisoned, {effect}\n\
             A copy is missing: host code uses the array without omp2gpu_host_reads or its kin.\n"
        ),
    )
}

pub(super) fn failure(heading: &str, details: String) -> String {
    format!("{}\n{}", paint(BAD.bold(), heading), paint(PLAIN, details))
}

fn endings(wanted: &Trial, got: &Trial) -> String {
    let (before, after, errors) = (wanted.status, got.status, last_lines(&got.errors));
    let details = format!("    original:  {before}\n    converted: {after}\n{errors}");
    failure("The programs end differently.", details)
}

fn describe(difference: &Difference) -> String {
    let Difference { stream, line, wanted, got, gap } = difference;
    let error = gap.map(|gap| format!("The relative difference is {:.1e}. ", gap.relative_error));
    let advice = if gap.is_some_and(|gap| gap.varies) {
        "The original varies here too, but only with several threads:\nit has a race, or shows its \
         schedule. --ignore leaves out such lines."
    } else {
        "--tolerance allows more, and --ignore leaves out lines."
    };
    failure(
        &format!("The results differ, first in line {line} of {stream}."),
        format!(
            "    original:  {wanted}\n    converted: {got}\n{}{advice}\n",
            error.unwrap_or_default()
        ),
    )
}

fn agreement(comparison: &Comparison) -> String {
    let (lines, error) = (count(comparison.lines, "line"), comparison.largest_error);
    let heading = paint(GOOD.bold(), "The results agree");
    let notes = [
        ("Numbers that vary between runs of the original were not compared", &comparison.unsteady),
        ("Numbers differ by no more than the original's own rounding error", &comparison.rounded),
    ];
    let notes = notes.iter().filter(|(_, lines)| !lines.is_empty()).map(|(note, lines)| {
        let shown = lines.iter().take(LINES_SHOWN).join("\n    ");
        paint(PLAIN, format!("{note}, in {}:\n    {shown}\n", count(lines.len(), "line")))
    });
    format!("{heading}: {lines}, largest relative difference {error:.1e}.\n{}", notes.format(""))
}

/// The ways in which an agreement may prove little.
fn doubts(
    got: &Trial,
    comparison: &Comparison,
    statistics: &Statistics,
) -> impl Iterator<Item = String> {
    let is_silent = comparison.lines == 0 && comparison.difference.is_none();
    let silence =
        is_silent.then(|| "there was no output to compare; see --stderr and --compare".into());
    let times = count(statistics.host_fallbacks as usize, "time");
    let fallbacks = (statistics.host_fallbacks > 0)
        .then(|| format!("a converted loop ran on the CPU {times}\n{}", last_lines(&got.errors)));
    silence.into_iter().chain(fallbacks)
}

fn last_lines(text: &str) -> String {
    text.lines().tail(LINES_SHOWN).map(|line| format!("    | {line}\n")).collect()
}

impl Statistics {
    pub fn plus(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b: Option<u64>| Some(a? + b?);
        Statistics {
            launches: self.launches + other.launches,
            to_device_bytes: sum(self.to_device_bytes, other.to_device_bytes),
            to_host_bytes: sum(self.to_host_bytes, other.to_host_bytes),
            host_fallbacks: self.host_fallbacks + other.host_fallbacks,
            device: self.device.or(other.device),
        }
    }

    pub fn has_launches(&self) -> bool {
        self.launches > 0
    }

    fn line(&self) -> String {
        let device = self.device.as_deref().filter(|name| !name.is_empty()).unwrap_or("the device");
        let moved = self.to_device_bytes.zip(self.to_host_bytes).map(|(up, down)| {
            format!("; moved {} to it and {} back", HumanBytes(up), HumanBytes(down))
        });
        let kernels = count(self.launches as usize, "kernel");
        paint(PLAIN, format!("Ran {kernels} on {device}{}.\n", moved.unwrap_or_default()))
    }
}
