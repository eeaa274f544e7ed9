//! The verdict on each loop, as text.

use itertools::Itertools;

use super::diagnostics;
use super::rows::{LoopRow, Report};
use super::style::{self, BOLD, CAUTION, GOOD, PLAIN, count, paint};
use crate::diagnostic::Severity;

/// All that `check` prints.
pub fn text(report: &Report) -> String {
    let sources = &report.project.sources;
    let mut text = String::new();
    text.extend(report.findings.iter().map(|finding| diagnostics::render(finding, sources)));
    for row in report.all_loops() {
        text += &verdict(row);
        text += &row.refusal().map_or("\n".into(), |refusal| diagnostics::render(refusal, sources));
    }
    text + &host_accesses(report) + &totals(report) + &headline(report) + "\n"
}

/// What every command that converts must tell: warnings, errors and loops left on the CPU.
pub fn warnings(report: &Report) -> String {
    let refusals = report.refusals().map(|each| diagnostics::render(each, &report.project.sources));
    findings(report) + &refusals.collect::<String>()
}

/// The warnings and errors that are no verdict on a loop.
pub fn findings(report: &Report) -> String {
    let findings = report.findings.iter().filter(|each| each.severity > Severity::Note);
    let rendered = findings.map(|finding| diagnostics::render(finding, &report.project.sources));
    problems_with_files(report) + &rendered.collect::<String>()
}

pub fn problems_with_files(report: &Report) -> String {
    let project = report.project;
    let notices = project.notices.iter().cloned().chain(project.lapsed_choices());
    project.unreadable.iter().map(style::error).chain(notices.map(style::warning)).collect()
}

pub fn headline(report: &Report) -> String {
    let totals = report.totals();
    if report.loops.is_empty() {
        return paint(BOLD, "Found no active OpenMP loop.");
    }
    let loops = count(report.loops.len(), "loop");
    let serial = match report.serial_loops.len() {
        0 => String::new(),
        moved => format!(" {} can join them on the device.", count(moved, "serial loop")),
    };
    paint(
        BOLD,
        format!("{loops}: {} on the device, {} on the CPU.{serial}", totals.device, totals.host),
    )
}

/// Where the loop runs and, on the device, how and with which data.
pub fn verdict(row: &LoopRow) -> String {
    let heading = paint(BOLD, format!("{} in {}", row.place, row.report.function));
    let Some(device) = row.device() else {
        return format!("{heading}: {}\n", paint(CAUTION, "stays on the CPU"));
    };
    let data = row.data.iter().map(|movement| format!("    {movement}\n")).join("");
    let details = paint(PLAIN, format!("    threads: {}\n{data}", device.mapping));
    let outcome = match row.report.is_serial {
        true => "has no pragma, and runs on the device when that saves copies",
        false => "runs on the device",
    };
    format!("{heading}: {}\n{details}", paint(GOOD, outcome))
}

pub fn host_accesses(report: &Report) -> String {
    let lines = report.host_accesses.iter().map(|access| format!("{} {access}", access.place));
    section("Host code that makes data move, if the other side has changed it:", lines.collect())
}

fn totals(report: &Report) -> String {
    let files = report.totals_by_file();
    let by_file = files.iter().filter(|_| files.len() > 1).map(|(file, totals)| {
        format!("{:>4} of {:<4} {file}", totals.device, totals.device + totals.host)
    });
    let by_reason = report.totals_by_reason().into_iter();
    let by_reason = by_reason.map(|(code, count)| format!("{count:>4} {} {}", code.id, code.title));
    section("Loops on the device, by file:", by_file.collect())
        + &section("Loops on the CPU, by reason:", by_reason.collect())
}

pub fn section(title: &str, lines: Vec<String>) -> String {
    if lines.is_empty() {
        return String::new();
    }
    format!("{}\n    {}\n\n", paint(BOLD, title), paint(PLAIN, lines.join("\n    ")))
}
