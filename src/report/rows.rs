//! A conversion as rows with file names and lines, in an order that does not depend on timing.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic};
use crate::project::Project;
use crate::source::{SourceMap, Span};
use crate::translate::{LoopReport, Movement, Outcome, Translation};

pub struct Report<'t> {
    pub project: &'t Project,
    pub translation: &'t Translation,
    /// With the other constructs that hold parallel work.
    pub loops: Vec<LoopRow<'t>>,
    /// Those without a pragma that move. No total counts them.
    pub serial_loops: Vec<LoopRow<'t>>,
    /// Everything but the refusals in `loops`.
    pub findings: Vec<&'t Diagnostic>,
    pub host_accesses: Vec<MovementRow>,
    /// What is left off the start of file names.
    pub base: &'t Path,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

pub struct LoopRow<'t> {
    pub place: Place,
    pub report: &'t LoopReport,
    /// False for a task, sections or a bare region.
    pub is_loop: bool,
    pub data: Vec<MovementRow>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct MovementRow {
    #[serde(flatten)]
    pub place: Place,
    pub array: String,
    pub reads: bool,
    pub writes: bool,
    pub detail: String,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    pub device: usize,
    pub host: usize,
}

impl<'t> Report<'t> {
    pub fn new(project: &'t Project, translation: &'t Translation) -> Self {
        Report::seen_from(Path::new(""), project, translation)
    }

    pub fn seen_from(base: &'t Path, project: &'t Project, translation: &'t Translation) -> Self {
        let place = |span| Place::of(span, &project.sources, base);
        let loops = translation.loops.iter().map(|report| LoopRow::new(report, place));
        let others = translation.constructs.iter();
        let loops =
            loops.chain(others.map(|it| LoopRow { is_loop: false, ..LoopRow::new(it, place) }));
        let serial = translation.serial_loops.iter().map(|report| LoopRow::new(report, place));
        let refusals = loops.clone().filter_map(|row| row.refusal()).into_group_map_by(|d| d.span);
        let is_refusal = |d: &&Diagnostic| refusals.get(&d.span).is_some_and(|all| all.contains(d));
        let findings = project.diagnostics.iter().chain(&translation.diagnostics);
        let losses = translation.forecast.losses.iter().filter(|loss| loss.culprit.is_none());
        let findings = findings.chain(losses.map(|loss| &loss.diagnostic));
        let findings =
            findings.unique_by(|finding| (finding.span, finding.code.id, &finding.message));
        let accesses = translation.host_accesses.iter().map(|each| MovementRow::new(each, place));
        Report {
            base,
            project,
            translation,
            loops: loops.sorted_by_key(|row| row.place.clone()).collect(),
            serial_loops: serial.sorted_by_key(|row| row.place.clone()).collect(),
            findings: findings
                .filter(|finding| !is_refusal(finding))
                .sorted_by_cached_key(|finding| place(finding.span))
                .collect(),
            host_accesses: accesses.unique().sorted_by_key(|row| row.place.clone()).collect(),
        }
    }

    /// Loops with and without a pragma, in the order of the source.
    pub fn all_loops(&self) -> impl Iterator<Item = &LoopRow<'t>> {
        self.loops.iter().merge_by(&self.serial_loops, |a, b| a.place <= b.place)
    }

    pub fn place(&self, span: Span) -> Place {
        Place::of(span, &self.project.sources, self.base)
    }

    /// The estimated operations of a loop in a whole run.
    pub fn work(&self, row: &LoopRow) -> f64 {
        self.translation.forecast.work.get(&row.report.pragma).copied().unwrap_or_default()
    }

    pub fn refusals(&self) -> impl Iterator<Item = &'t Diagnostic> {
        self.loops.iter().filter_map(LoopRow::refusal)
    }

    pub fn totals(&self) -> Totals {
        let host = self.refusals().count();
        Totals { device: self.loops.len() - host, host }
    }

    pub fn totals_by_file(&self) -> BTreeMap<&str, Totals> {
        let mut files = BTreeMap::<_, Totals>::new();
        for row in &self.loops {
            let totals = files.entry(row.place.file.as_str()).or_default();
            *(if row.refusal().is_some() { &mut totals.host } else { &mut totals.device }) += 1;
        }
        files
    }

    /// The commonest reason comes first.
    pub fn totals_by_reason(&self) -> Vec<(&'static Code, usize)> {
        let codes = self.refusals().map(|refusal| refusal.code).sorted_by_key(|code| code.id);
        let counted =
            codes.dedup_with_count().sorted_by_key(|&(count, _)| std::cmp::Reverse(count));
        counted.map(|(count, code)| (code, count)).collect()
    }
}

impl<'t> LoopRow<'t> {
    fn new(report: &'t LoopReport, place: impl Fn(Span) -> Place + Copy) -> Self {
        let data = match &report.outcome {
            Outcome::Device(device) => &device.data[..],
            Outcome::Host(_) => &[],
        };
        let data = data.iter().map(|movement| MovementRow::new(movement, place)).collect();
        LoopRow { place: place(report.pragma), report, is_loop: true, data }
    }

    pub fn refusal(&self) -> Option<&'t Diagnostic> {
        match &self.report.outcome {
            Outcome::Device(_) => None,
            Outcome::Host(refusal) => Some(refusal),
        }
    }

    pub fn device(&self) -> Option<&'t crate::translate::DeviceLoop> {
        match &self.report.outcome {
            Outcome::Device(device) => Some(device),
            Outcome::Host(_) => None,
        }
    }

    pub fn status(&self) -> &'static str {
        if self.refusal().is_some() { "host" } else { "device" }
    }
}

impl MovementRow {
    fn new(movement: &Movement, place: impl Fn(Span) -> Place) -> Self {
        MovementRow {
            place: place(movement.span),
            array: movement.array.split_whitespace().join(" "),
            reads: movement.reads,
            writes: movement.writes,
            detail: movement.detail.clone(),
        }
    }

    pub fn verb(&self) -> &'static str {
        match (self.reads, self.writes) {
            (true, true) => "reads and writes",
            (false, true) => "writes",
            _ => "reads",
        }
    }
}

impl fmt::Display for MovementRow {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.detail.is_empty() { "" } else { ": " };
        write!(out, "{} {}{separator}{}", self.verb(), self.array, self.detail)
    }
}

impl Place {
    fn of(span: Span, sources: &SourceMap, base: &Path) -> Self {
        let file = sources.file(span.file);
        let path = file.path.strip_prefix(base).unwrap_or(&file.path);
        Place { file: path.display().to_string(), line: file.line(span.start) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}
