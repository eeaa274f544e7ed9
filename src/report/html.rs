//! A conversion as one page that needs no other file.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::diff::{Comparison, Pair};
use super::rows::{LoopRow, MovementRow, Report, Totals};
use super::summary::Summary;
use super::{check, diagnostics};
use crate::back::Purpose;
use crate::project::Result;

const PAGE: &str = include_str!("../../templates/report/page.html");
const STYLE: &str = include_str!("../../templates/report/page.css");
const SCRIPT: &str = include_str!("../../templates/report/page.js");

#[derive(Serialize)]
struct Page<'r> {
    title: String,
    headline: String,
    summary: Summary,
    percent_on_device: f64,
    /// The warnings and errors that the summary does not hold.
    problems: String,
    reasons: Vec<Reason>,
    folders: Vec<Folder>,
    files: Vec<File<'r>>,
    style: &'static str,
    script: &'static str,
}

#[derive(Serialize)]
struct Reason {
    id: &'static str,
    title: &'static str,
    count: usize,
}

#[derive(Serialize)]
struct Folder {
    name: String,
    files: Vec<Leaf>,
}

#[derive(Serialize)]
struct Leaf {
    path: String,
    name: String,
    totals: Totals,
}

#[derive(Default, Serialize)]
struct File<'r> {
    name: String,
    loops: Vec<Card<'r>>,
    copies: Vec<HostCopy<'r>>,
    /// The changes outside its loops.
    edits: Vec<Vec<Row<'r>>>,
}

/// A place where host code needs its data current.
#[derive(Serialize)]
struct HostCopy<'r> {
    line: u32,
    array: &'r str,
    direction: &'static str,
    detail: &'r str,
}

#[derive(Serialize)]
struct Card<'r> {
    line: u32,
    function: &'r str,
    status: &'static str,
    code: &'static str,
    is_serial: bool,
    mapping: &'r str,
    reads: String,
    writes: String,
    diagnostic: String,
    rows: Vec<Row<'r>>,
    kernel: &'r str,
    tuned: &'r str,
}

/// A line of a unified diff, with its number in the original.
#[derive(Serialize)]
struct Row<'r> {
    number: Option<u32>,
    change: &'static str,
    text: &'r str,
}

pub fn page(report: &Report) -> Result<String> {
    let comparisons = Comparison::all(report);
    let files = files(report, &comparisons);
    let reasons = report.totals_by_reason().into_iter();
    let summary = Summary::new(report);
    let page = Page {
        title: report.project.name().to_string_lossy().into_owned(),
        headline: plain(&check::headline(report)),
        percent_on_device: (summary.device_share * 100.0).round(),
        problems: plain(&check::problems(report, &summary)),
        summary,
        reasons: reasons
            .map(|(code, count)| Reason { id: code.id, title: code.title, count })
            .collect(),
        folders: folders(report, &files),
        files,
        style: STYLE,
        script: SCRIPT,
    };
    Ok(tera::Tera::one_off(PAGE, &tera::Context::from_serialize(&page)?, true)?)
}

/// A file that only gains an `#include` is left out.
fn files<'r>(report: &'r Report, comparisons: &'r [Comparison]) -> Vec<File<'r>> {
    let mut files = BTreeMap::<String, File>::new();
    for row in report.all_loops() {
        let comparison = comparisons.iter().find(|each| each.file == row.report.pragma.file);
        files
            .entry(row.place.file.clone())
            .or_default()
            .loops
            .push(Card::new(row, comparison, report));
    }
    for access in &report.host_accesses {
        files.entry(access.place.file.clone()).or_default().copies.push(HostCopy::new(access));
    }
    for comparison in comparisons {
        let mut edits =
            report.translation.edits.iter().filter(|it| it.span.file == comparison.file);
        let Some(edit) = edits.find(|edit| edit.purpose != Purpose::Support) else { continue };
        let changes = comparison.changes_outside_loops(report).into_iter();
        let file = files.entry(report.place(edit.span).file).or_default();
        file.edits.extend(changes.map(|at| rows(&comparison.pairs[at])));
    }
    let has_no_loops = |(_, file): &(String, File)| file.loops.is_empty();
    files
        .into_iter()
        .sorted_by_key(has_no_loops)
        .map(|(name, file)| File { name, ..file })
        .collect()
}

fn folders(report: &Report, files: &[File]) -> Vec<Folder> {
    let totals = report.totals_by_file();
    let mut folders = indexmap::IndexMap::<&str, Vec<Leaf>>::new();
    for file in files {
        let (folder, name) = file.name.rsplit_once('/').unwrap_or((".", &file.name));
        let totals = totals.get(file.name.as_str()).copied().unwrap_or_default();
        let leaf = Leaf { path: file.name.clone(), name: name.to_owned(), totals };
        folders.entry(folder).or_default().push(leaf);
    }
    folders.into_iter().map(|(name, files)| Folder { name: name.to_owned(), files }).collect()
}

fn rows(pairs: &[Pair]) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for run in pairs.chunk_by(|a, b| a.is_changed == b.is_changed) {
        let change = if run[0].is_changed { "removed" } else { "kept" };
        let old = run.iter().filter_map(|pair| pair.old.as_ref());
        rows.extend(old.map(|line| Row { number: Some(line.number), change, text: &line.text }));
        let new = run.iter().filter(|pair| pair.is_changed).filter_map(|pair| pair.new.as_ref());
        rows.extend(new.map(|line| Row { number: None, change: "added", text: &line.text }));
    }
    rows
}

impl<'r> Card<'r> {
    fn new(row: &LoopRow<'r>, comparison: Option<&'r Comparison>, report: &Report) -> Self {
        let sources = &report.project.sources;
        let changed = comparison.filter(|_| row.device().is_some());
        let names = |writes: bool| {
            row.data.iter().filter(|it| it.writes == writes).map(|it| &it.array).unique().join(", ")
        };
        let diagnostic = row
            .refusal()
            .map(|refusal| plain(&diagnostics::render_from(report.base, refusal, sources)));
        Card {
            line: row.place.line,
            function: &row.report.function,
            status: row.status(),
            code: row.refusal().map_or("", |refusal| refusal.code.id),
            is_serial: row.report.is_serial,
            mapping: row.device().map_or("", |device| &device.mapping),
            reads: names(false),
            writes: names(true),
            diagnostic: diagnostic.unwrap_or_default(),
            rows: rows(changed.map_or(&[], |all| &all.pairs[all.around(row.report.span, sources)])),
            kernel: row.device().map_or("", |device| &device.kernel_text),
            tuned: row.device().map_or("", |device| &device.tuned_text),
        }
    }
}

impl<'r> HostCopy<'r> {
    fn new(access: &'r MovementRow) -> Self {
        let direction = match (access.reads, access.writes) {
            (true, true) => "to the host, later back",
            (true, false) => "to the host",
            (false, _) => "later to the device",
        };
        HostCopy {
            line: access.place.line,
            array: &access.array,
            direction,
            detail: &access.detail,
        }
    }
}

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string().trim_end().to_owned()
}
