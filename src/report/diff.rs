//! Each changed region, the original beside the result.

use std::ops::Range;

use anstyle::Style;
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::rows::{LoopRow, Report};
use super::style::{BAD, BOLD, DIM, GOOD, PLAIN, paint};
use super::{check, patch};
use crate::back::{self, Edit};
use crate::source::{FileId, SourceMap, Span};

const CONTEXT_LINES: usize = 2;
/// A narrower terminal gets one column.
const WIDTH_FOR_TWO_COLUMNS: usize = 120;

/// One line of the original beside one of the result; either may be missing.
#[derive(Serialize)]
pub struct Pair {
    pub old: Option<Line>,
    pub new: Option<Line>,
    pub is_changed: bool,
}

#[derive(Serialize)]
pub struct Line {
    pub number: u32,
    pub text: String,
}

/// A file before and after its edits.
pub struct Comparison {
    pub file: FileId,
    pub pairs: Vec<Pair>,
}

pub fn text(report: &Report, width: usize) -> String {
    let sources = &report.project.sources;
    let mut text = String::new();
    for comparison in Comparison::all(report) {
        text.extend(comparison.loops(report).map(|row| region(row, &comparison, sources, width)));
        for rows in comparison.changes_outside_loops(report) {
            let path = sources.file(comparison.file).path.display().to_string();
            text += &paint(BOLD, format!("{path}: support and data transfers\n"));
            text += &(table(&comparison.pairs[rows], width) + "\n");
        }
    }
    text + &check::host_accesses(report)
}

/// One converted loop: its verdict, its edits and its kernel.
pub fn region(row: &LoopRow, comparison: &Comparison, sources: &SourceMap, width: usize) -> String {
    let pairs = &comparison.pairs[comparison.around(row.report.span, sources)];
    let kernel = row.device().map_or("", |device| &device.kernel_text);
    let kernel = kernel.lines().map(|line| format!("    {line}\n")).join("");
    let (title, kernel) = (paint(BOLD, "  kernel:"), paint(PLAIN, kernel));
    format!("{}\n{}\n{title}\n{kernel}\n", check::verdict(row), table(pairs, width))
}

impl Comparison {
    /// The edited files, by path.
    pub fn all(report: &Report) -> Vec<Self> {
        let sources = &report.project.sources;
        let files = report.translation.edits.iter().map(|edit| edit.span.file).unique();
        let files = files.sorted_by_cached_key(|&file| sources.file(file).path.clone());
        files.map(|file| Comparison::new(file, &report.translation.edits, sources)).collect()
    }

    pub fn new(file: FileId, edits: &[Edit], sources: &SourceMap) -> Self {
        let source = sources.file(file);
        let edits = edits.iter().filter(|edit| edit.span.file == file).cloned().collect_vec();
        let edited = back::apply(&source.bytes, &edits);
        let (old, new) = (patch::lines(&source.bytes), patch::lines(&edited));
        let mut pairs = Vec::new();
        for step in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
            let sides = step.old_range().zip_longest(step.new_range());
            pairs.extend(sides.map(EitherOrBoth::left_and_right).map(|(left, right)| Pair {
                old: left.map(|index| Line::new(index, old[index])),
                new: right.map(|index| Line::new(index, new[index])),
                is_changed: step.tag() != DiffTag::Equal,
            }));
        }
        Comparison { file, pairs }
    }

    /// The pairs that hold `span`, with the changes that touch it.
    pub fn around(&self, span: Span, sources: &SourceMap) -> Range<usize> {
        let source = sources.file(self.file);
        let lines = source.line(span.start)..=source.line(span.end.saturating_sub(1));
        let holds = |pair: &Pair| pair.old.as_ref().is_some_and(|old| lines.contains(&old.number));
        let first = self.pairs.iter().position(holds).unwrap_or_default();
        let end = self.pairs.iter().rposition(holds).map_or(first, |last| last + 1);
        let is_inserted = |pair: &&Pair| pair.old.is_none();
        let before = self.pairs[..first].iter().rev().take_while(is_inserted).count();
        first - before..end + self.pairs[end..].iter().take_while(is_inserted).count()
    }

    /// The file's converted loops.
    fn loops<'r>(&self, report: &'r Report) -> impl Iterator<Item = &'r LoopRow<'r>> {
        report
            .all_loops()
            .filter(|row| row.report.pragma.file == self.file && row.device().is_some())
    }

    /// The other changes, with some context.
    pub fn changes_outside_loops(&self, report: &Report) -> Vec<Range<usize>> {
        let mut shown = vec![false; self.pairs.len()];
        for row in self.loops(report) {
            shown[self.around(row.report.span, &report.project.sources)].fill(true);
        }
        let changed = (0..self.pairs.len()).filter(|&at| self.pairs[at].is_changed && !shown[at]);
        changed
            .map(|at| {
                at.saturating_sub(CONTEXT_LINES)..self.pairs.len().min(at + 1 + CONTEXT_LINES)
            })
            .coalesce(|a, b| if b.start <= a.end { Ok(a.start..b.end) } else { Err((a, b)) })
            .collect()
    }
}

impl Line {
    fn new(index: usize, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes.trim_ascii_end()).replace('\t', "    ");
        Line { number: index as u32 + 1, text }
    }
}

fn table(pairs: &[Pair], width: usize) -> String {
    if width < WIDTH_FOR_TWO_COLUMNS {
        return pairs.iter().map(one_column).collect();
    }
    pairs.iter().map(|pair| two_columns(pair, (width - 3) / 2 - GUTTER)).collect()
}

const GUTTER: usize = 8;

fn one_column(pair: &Pair) -> String {
    let line = |line: &Option<Line>, (style, sign)| {
        line.iter().map(|line| cell(Some(line.number), &line.text, style, sign) + "\n").join("")
    };
    let (old, new) = pair.looks();
    let removed = if pair.is_changed { line(&pair.old, old) } else { String::new() };
    removed + &line(&pair.new, new)
}

/// Long lines are wrapped.
fn two_columns(pair: &Pair, width: usize) -> String {
    let cells = |line: &Option<Line>, (style, sign), pad: usize| -> Vec<String> {
        let Some(line) = line else { return Vec::new() };
        let characters = line.text.chars().pad_using(1, |_| ' ').collect_vec();
        let pieces = characters.chunks(width).map(String::from_iter).enumerate();
        let number = |index| (index == 0).then_some(line.number);
        pieces
            .map(|(index, text)| cell(number(index), &format!("{text:pad$}"), style, sign))
            .collect()
    };
    let (old, new) = pair.looks();
    let sides = cells(&pair.old, old, width).into_iter().zip_longest(cells(&pair.new, new, 0));
    let sides = sides.map(|sides| sides.or(" ".repeat(width + GUTTER), String::new()));
    sides.map(|(left, right)| format!("{left} {} {right}\n", paint(DIM, '|'))).collect()
}

impl Pair {
    fn looks(&self) -> ((Style, char), (Style, char)) {
        if self.is_changed { ((BAD, '-'), (GOOD, '+')) } else { ((PLAIN, ' '), (PLAIN, ' ')) }
    }
}

fn cell(number: Option<u32>, text: &str, style: Style, sign: char) -> String {
    let number = number.map(|number| number.to_string()).unwrap_or_default();
    paint(DIM, format!("{number:>5}")) + &paint(style, format!(" {sign} {text}"))
}
