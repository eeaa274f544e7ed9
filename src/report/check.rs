//! What `check` prints: a verdict that fits a screen, and on request every detail.

use itertools::Itertools;

use super::diagnostics;
use super::rows::{LoopRow, Report};
use super::style::{self, BOLD, CAUTION, DIM, GOOD, PLAIN, count, paint};
use super::summary::{Obstacle, Summary};
use crate::diagnostic::{Diagnostic, Severity, codes};

const OBSTACLES_SHOWN: usize = 5;
const TIME_LOOPS_SHOWN: usize = 3;
/// No more loops than this are listed one by one, and no more diagnostics are shown whole.
const FEW: usize = 8;

pub fn overview(report: &Report) -> String {
    let summary = Summary::new(report);
    let loops = report.all_loops().map(brief_verdict).collect_vec();
    let loops = if loops.len() <= FEW { loops } else { Vec::new() };
    let hint =
        "`--verbose` shows every loop, copy and diagnostic; `omp2gpu explain CODE` explains one.";
    [
        errors(report),
        opening(report, &summary),
        obstacles(&summary),
        section("Loops:", loops),
        other_findings(report, &summary, Severity::Note),
        paint(DIM, hint) + "\n",
    ]
    .concat()
}

pub fn details(report: &Report) -> String {
    let (sources, summary) = (&report.project.sources, Summary::new(report));
    let mut text = opening(report, &summary) + &obstacles(&summary);
    text.extend(report.findings.iter().map(|finding| diagnostics::render(finding, sources)));
    for row in report.all_loops() {
        text += &verdict(row);
        text += &row.refusal().map_or("\n".into(), |refusal| diagnostics::render(refusal, sources));
    }
    (text + &host_accesses(report) + &totals(report)).trim_end().to_owned() + "\n"
}

/// What every command that converts must tell: warnings, errors and work left on the CPU.
pub fn warnings(report: &Report) -> String {
    let serious = report.findings.iter().filter(|each| each.severity > Severity::Note);
    if serious.count() + report.totals().host <= FEW {
        let refusals = report.refusals().map(|it| diagnostics::render(it, &report.project.sources));
        return findings(report) + &refusals.collect::<String>();
    }
    let summary = Summary::new(report);
    [
        problems(report, &summary),
        obstacles(&summary),
        paint(DIM, "`omp2gpu check --verbose` shows every diagnostic.") + "\n",
    ]
    .concat()
}

/// The errors and warnings that are no obstacle.
pub(super) fn problems(report: &Report, summary: &Summary) -> String {
    problems_with_files(report)
        + &errors(report)
        + &other_findings(report, summary, Severity::Warning)
}

fn opening(report: &Report, summary: &Summary) -> String {
    let mut lines = vec![headline(report)];
    lines.extend((!report.loops.is_empty()).then(|| paint(PLAIN, &summary.work)));
    lines.extend(summary.time_loops.iter().take(TIME_LOOPS_SHOWN).map(|it| {
        let (place, kernels) = (&it.place, count(it.kernels, "kernel"));
        let verdict = paint(if it.is_resident { GOOD } else { CAUTION }, &it.verdict);
        paint(PLAIN, format!("The time loop at {place} runs {kernels}: ")) + &verdict + "."
    }));
    let others = summary.time_loops.get(TIME_LOOPS_SHOWN..).filter(|rest| !rest.is_empty());
    lines.extend(others.map(|others| {
        let copying = others.iter().filter(|it| !it.is_resident).count();
        format!("Arrays are copied in {copying} of {}.", count(others.len(), "other time loop"))
    }));
    lines.join("\n") + "\n\n"
}

fn obstacles(summary: &Summary) -> String {
    let describe = |(index, it): (usize, &Obstacle)| {
        let heading = paint(BOLD, format!("{}. {}", index + 1, it.cause));
        let (code, source) = (paint(DIM, format!("[{}]", it.code)), paint(CAUTION, &it.source));
        let (place, effect) = (paint(PLAIN, &it.place), paint(PLAIN, &it.effect));
        let remedy = paint(PLAIN, &it.remedy);
        format!("{heading} {code}\n   {place}: {source}\n   {effect}\n   Remedy: {remedy}\n\n")
    };
    let title = match summary.obstacles.len() {
        0 => return String::new(),
        1..=OBSTACLES_SHOWN => "Obstacles, the costliest first:".into(),
        all => format!("The {OBSTACLES_SHOWN} costliest of {all} obstacles:"),
    };
    let shown = summary.obstacles.iter().take(OBSTACLES_SHOWN).enumerate().map(describe);
    format!("{}\n\n{}", paint(BOLD, title), shown.format(""))
}

fn errors(report: &Report) -> String {
    let errors = report.findings.iter().filter(|each| each.severity == Severity::Error);
    let shown = errors.clone().take(FEW).map(|it| diagnostics::render(it, &report.project.sources));
    let rest = errors.skip(FEW).count();
    let rest = (rest > 0).then(|| style::error(format!("and {rest} more")) + "\n");
    shown.chain(rest).collect()
}

/// A line for each kind of finding that is no error and no obstacle.
fn other_findings(report: &Report, summary: &Summary, least: Severity) -> String {
    let is_told = |it: &Diagnostic| {
        summary.obstacles.iter().any(|obstacle| obstacle.code == it.code.id)
            || it.code == &codes::forecast::COPY_IN_EVERY_STEP
    };
    let others = report
        .findings
        .iter()
        .filter(|it| (least..Severity::Error).contains(&it.severity) && !is_told(it));
    let by_code = others.into_group_map_by(|finding| finding.code.id).into_values();
    let ranked =
        by_code.sorted_by_key(|alike| (std::cmp::Reverse(alike[0].severity), alike[0].code.id));
    let lines = ranked.map(|alike| {
        let (first, others) = (alike[0], alike.len() - 1);
        let more = if others > 0 { format!(", and {others} more like it") } else { String::new() };
        format!("{}: {} [{}]{more}", report.place(first.span), first.message, first.code.id)
    });
    section("Other findings:", lines.collect())
}

fn brief_verdict(row: &LoopRow) -> String {
    let how = row.device().map(|device| device.mapping.as_str());
    let detail = how.or(row.refusal().map(|refusal| refusal.code.id)).unwrap_or_default();
    format!("{} in {}: {} ({detail})", row.place, row.report.function, outcome(row))
}

fn outcome(row: &LoopRow) -> &'static str {
    match row.device() {
        None => "stays on the CPU",
        Some(_) if row.report.is_serial => {
            "has no pragma, and runs on the device when that saves copies"
        }
        Some(_) => "runs on the device",
    }
}

/// The warnings and errors that are no verdict on a loop.
fn findings(report: &Report) -> String {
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
    let (device, others) = (report.totals().device, report.translation.constructs.len());
    let mut sentences = vec![match report.loops.len() - others {
        0 if report.project.has_bad_input() => {
            "Found no OpenMP loop in the files that could be read.".into()
        }
        0 => "Found no active OpenMP loop.".into(),
        all => {
            format!("{}: {device} on the device, {} on the CPU.", count(all, "loop"), all - device)
        }
    }];
    if !report.serial_loops.is_empty() {
        let loops = count(report.serial_loops.len(), "serial loop");
        sentences.push(format!("{loops} can join them on the device."));
    }
    if others > 0 {
        sentences
            .push(format!("The work of {} stays on the CPU.", count(others, "other construct")));
    }
    paint(BOLD, sentences.join(" "))
}

/// Where the loop runs and, on the device, how and with which data.
pub fn verdict(row: &LoopRow) -> String {
    let heading = paint(BOLD, format!("{} in {}", row.place, row.report.function));
    let Some(device) = row.device() else {
        return format!("{heading}: {}\n", paint(CAUTION, outcome(row)));
    };
    let data = row.data.iter().map(|movement| format!("    {movement}\n")).join("");
    let fused = device.fused_at.map(|line| {
        format!(
            "    fused: in one kernel from line {line} on, if the loops are large or run often\n"
        )
    });
    let details = format!("    threads: {}\n{}{data}", device.mapping, fused.unwrap_or_default());
    let details = paint(PLAIN, details);
    format!("{heading}: {}\n{details}", paint(GOOD, outcome(row)))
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
