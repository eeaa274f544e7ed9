//! What matters most about a conversion: how much moves, whether data stays, and what is in the way.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::rows::{LoopRow, Place, Report};
use super::style::count;
use crate::back::Part;
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::source::Span;
use crate::translate::{Loss, Stepping};

const PLACES_NAMED: usize = 3;
const LONGEST_QUOTE: usize = 96;

#[derive(Serialize)]
pub struct Summary {
    /// The estimated share of the parallel work that moves, from 0 to 1.
    pub device_share: f64,
    /// The same as a sentence.
    pub work: String,
    /// The busiest first.
    pub time_loops: Vec<TimeLoop>,
    /// The costliest first.
    pub obstacles: Vec<Obstacle>,
}

#[derive(Serialize)]
pub struct TimeLoop {
    #[serde(flatten)]
    pub place: Place,
    pub function: String,
    pub kernels: usize,
    /// No array is copied in its usual steps.
    pub is_resident: bool,
    pub verdict: String,
}

/// One cause, however many loops or copies it concerns.
#[derive(Serialize)]
pub struct Obstacle {
    /// Where the cause stands.
    #[serde(flatten)]
    pub place: Place,
    pub source: String,
    pub code: &'static str,
    pub cause: String,
    pub effect: String,
    pub remedy: String,
    /// The loops that it keeps on the CPU.
    pub loops: Vec<Place>,
}

/// The refusals and losses that have one cause.
#[derive(Default)]
struct Group<'r> {
    weight: f64,
    work: f64,
    loops: Vec<&'r LoopRow<'r>>,
    losses: Vec<&'r Loss>,
    /// Each with its weight.
    diagnostics: Vec<(&'r Diagnostic, f64)>,
}

impl Summary {
    pub fn new(report: &Report) -> Self {
        let work = |row: &LoopRow| report.work(row);
        let total: f64 = report.loops.iter().map(work).sum();
        let moved: f64 = report.loops.iter().filter(|row| row.device().is_some()).map(work).sum();
        let totals = report.totals();
        let device_share = if total > 0.0 { moved / total } else { f64::from(totals.device > 0) };
        let work = match (totals.device, totals.host) {
            (0, _) => "None of the parallel work moves to the device.".into(),
            (_, 0) => "All of the parallel work moves to the device.".into(),
            _ => format!(
                "By an estimate from the source, {} of the parallel work moves to the device.",
                percent(device_share)
            ),
        };
        let time_loops = &report.translation.forecast.time_loops;
        let groups = groups(report).into_iter().sorted_by(|a, b| b.weight.total_cmp(&a.weight));
        Summary {
            device_share,
            work,
            time_loops: time_loops.iter().map(|it| TimeLoop::new(it, report)).collect(),
            obstacles: groups.filter_map(|group| group.obstacle(total, report)).collect(),
        }
    }
}

impl TimeLoop {
    fn new(stepping: &Stepping, report: &Report) -> Self {
        let losses = report.translation.forecast.losses.iter();
        let copies =
            losses.filter(|loss| loss.time_loop == Some(stepping.span) && loss.copied.is_some());
        let (usual, minor): (Vec<_>, Vec<_>) =
            copies.partition(|it| it.diagnostic.severity > Severity::Note);
        let largest = |losses: &[&Loss]| losses.iter().filter_map(|loss| loss.copied).max();
        let verdict = match (largest(&usual), largest(&minor)) {
            (Some(_), _) if usual.iter().all(|loss| loss.is_conditional) => {
                let places = count(usual.len(), "place");
                format!("data stays on the device, unless a step reaches the copies at {places}")
            }
            (Some(part), _) if part >= Part::Everything => {
                "all data returns to the host in its steps".into()
            }
            (Some(_), _) => {
                format!("arrays are copied in its steps, at {}", count(usual.len(), "place"))
            }
            (_, Some(Part::Elements)) => {
                "data stays on the device, apart from a few elements".into()
            }
            (_, Some(_)) => "data stays on the device, except in occasional steps".into(),
            (None, None) => "data stays on the device".into(),
        };
        TimeLoop {
            place: report.place(stepping.span),
            function: stepping.function.clone(),
            kernels: stepping.kernels,
            is_resident: usual.is_empty(),
            verdict,
        }
    }
}

fn groups<'r>(report: &'r Report) -> Vec<Group<'r>> {
    let key = |it: &'r Diagnostic| (it.code.id, it.message.as_str());
    let mut groups = IndexMap::<_, Group>::new();
    let mut by_pragma = HashMap::new();
    for row in &report.loops {
        let Some(refusal) = true_cause(row, report) else { continue };
        let (group, work) = (groups.entry(key(refusal)).or_default(), report.work(row));
        (group.weight, group.work) = (group.weight + work, group.work + work);
        group.loops.push(row);
        group.diagnostics.push((refusal, work));
        by_pragma.insert(row.report.pragma, key(refusal));
    }
    let losses = report.translation.forecast.losses.iter();
    let losses = losses.filter(|loss| loss.diagnostic.severity > Severity::Note);
    for loss in losses.sorted_by_cached_key(|loss| report.place(loss.diagnostic.span)) {
        let culprit = loss.culprit.and_then(|pragma| by_pragma.get(&pragma).copied());
        let group =
            groups.entry(culprit.unwrap_or((loss.diagnostic.code.id, &loss.subject))).or_default();
        group.weight += loss.weight;
        group.losses.push(loss);
        group.diagnostics.extend(culprit.is_none().then_some((&loss.diagnostic, loss.weight)));
    }
    groups.into_values().collect()
}

/// A loop that stays only because the construct around it does has that one's cause.
fn true_cause<'r>(row: &LoopRow<'r>, report: &Report<'r>) -> Option<&'r Diagnostic> {
    let own = row.refusal()?;
    if own.code != &codes::loops::NESTED {
        return Some(own);
    }
    let outer = report.loops.iter().filter(|outer| outer.report.span.contains(row.report.span));
    outer.filter_map(LoopRow::refusal).next()
}

impl Group<'_> {
    fn obstacle(&self, total: f64, report: &Report) -> Option<Obstacle> {
        let (heaviest, _) = self.diagnostics.iter().min_by(|a, b| b.1.total_cmp(&a.1))?;
        let span = cause(heaviest, report);
        Some(Obstacle {
            place: report.place(span),
            source: quote(span, report),
            code: heaviest.code.id,
            cause: heaviest.message.clone(),
            effect: self.effect(total, span, report),
            remedy: heaviest.remedy().to_owned(),
            loops: self.loops.iter().map(|row| row.place.clone()).collect(),
        })
    }

    fn effect(&self, total: f64, shown: Span, report: &Report) -> String {
        if self.loops.is_empty() {
            let causes = self.diagnostics.iter().map(|(it, _)| report.place(cause(it, report)));
            let others = causes.unique().filter(|it| *it != report.place(shown)).collect_vec();
            let also = if others.is_empty() {
                String::new()
            } else {
                format!(" The same holds at {}.", places(&others))
            };
            let time_loop =
                self.losses.iter().find_map(|loss| loss.time_loop).map(|it| report.place(it));
            return format!("This slows the time loop at {}.{also}", time_loop.iter().format(""));
        }
        let kept = self.loops.iter().map(|row| row.place.clone()).collect_vec();
        let noun = if self.loops.iter().all(|row| row.is_loop) { "loop" } else { "construct" };
        let share = match total > 0.0 && report.loops.len() > kept.len() {
            true => format!(", {} of the work", percent(self.work / total)),
            false => String::new(),
        };
        let copies =
            if self.losses.is_empty() { "" } else { " Arrays are copied for that in each step." };
        format!(
            "This keeps {} on the CPU ({}){share}.{copies}",
            count(kept.len(), noun),
            places(&kept)
        )
    }
}

/// A finding that stands at its loop may point to what is in the way.
fn cause(diagnostic: &Diagnostic, report: &Report) -> Span {
    let is_at_loop = report.all_loops().any(|row| {
        (row.report.span.file, row.report.span.start)
            == (diagnostic.span.file, diagnostic.span.start)
    });
    diagnostic.related.first().filter(|_| is_at_loop).map_or(diagnostic.span, |(span, _)| *span)
}

/// The line on which `span` starts.
fn quote(span: Span, report: &Report) -> String {
    let file = report.project.sources.file(span.file);
    let rest = &file.bytes[file.line_start(span.start) as usize..];
    let line = rest.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let line = String::from_utf8_lossy(line).split_whitespace().join(" ");
    console::truncate_str(&line, LONGEST_QUOTE, "...").into_owned()
}

fn places(places: &[Place]) -> String {
    let named = places.iter().take(PLACES_NAMED).join(", ");
    match places.len().saturating_sub(PLACES_NAMED) {
        0 => named,
        rest => format!("{named} and {rest} more"),
    }
}

/// No finer than the estimate is.
fn percent(share: f64) -> String {
    match (share * 10.0).round() as u32 * 10 {
        0 => "under 5%".into(),
        100 => "over 95%".into(),
        tenths => format!("about {tenths}%"),
    }
}
